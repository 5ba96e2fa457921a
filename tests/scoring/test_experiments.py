"""Several test sets, training runs, the examples that a difference needs, and the gate."""

import csv
import io
import json

import numpy as np
import pytest

import textgauge as tg
from benchmarks.experiments import Design, power_as_planned
from tests.shared import lines
from textgauge.errors import import_extra
from textgauge.scoring.files import inputs
from textgauge.stats.experiments import Noise, RunSpread
from textgauge.text.languages import languages_in

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")

JSON = ("--format", "json")
LONG = ("--systems", "system", "--sets", "set")
WORDS = ["red", "green", "blue", "cats", "dogs", "birds", "run", "sleep"]


def table(sets=("x", "y"), seeds=(None,), size=40, rates=lambda system, name: 0.6):
    """Rows of two systems, whose ids repeat in every set and run."""
    generator, rows = np.random.default_rng(0), []
    for name in sets:
        references = [generator.choice(WORDS, 6) for _ in range(size)]
        for system in "ab":
            for seed in seeds:
                for number, words in enumerate(references):
                    kept = np.where(generator.random(6) < rates(system, name), words, "oops")
                    row = {"id": number, "set": name, "system": system, "doc": number // 2, "topic": "pq"[number % 2]}
                    row |= {"prediction": " ".join(kept), "reference": " ".join(words)}
                    rows.append(row if seed is None else {**row, "seed": seed})
    return rows


def having(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


def column(rows, name):
    return [row[name] for row in rows]


def test_each_wmt_pair_equals_its_own_run(cli, write):
    rows = []
    for pair, other in (("en-de", "PROMT"), ("en-zh", "DLUT"), ("en-ja", "KYB")):
        references = lines(f"translation/wmt22.{pair}/ref.A.txt")[:150]
        for system, name in (("a", "Online-B"), ("b", other)):
            texts = zip(lines(f"translation/wmt22.{pair}/systems/{name}.txt"), references, strict=False)
            common = {"set": pair, "system": system}
            rows += [{"id": n, **common, "prediction": x, "reference": y} for n, (x, y) in enumerate(texts)]
    together = cli("compare", write("all.jsonl", rows), *LONG, *JSON).json
    for pair, differences in together["sets"].items():
        own = cli("compare", write("own.jsonl", having(rows, set=pair)), *LONG[:2], "--lang", pair, *JSON).json
        assert differences == own["differences"]
        assert [system["sets"][pair] for system in together["systems"]] == column(own["systems"], "scores")
    first = together["systems"][0]
    assert first["scores"]["bleu"]["value"] == pytest.approx(
        np.mean([x["bleu"]["value"] for x in first["sets"].values()])
    )
    assert "tokenize" not in first["scores"]["bleu"]["signature"]
    assert "--sets" in cli("score", write("a.jsonl", having(rows, system="a")), "-m", "bleu").error


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_interleaved_sets_keep_their_examples_places(test):
    generator = np.random.default_rng(1)
    old, new, sets = generator.random(90), generator.random(90), np.array(["x", "y", "y"] * 30)
    new[40], topics = 9, np.arange(90) % 2
    result = tg.compare("mean", {"old": old, "new": new}, sets=sets, by=topics, test=test)

    def macro(values, among=True):
        return np.mean([values[(sets == name) & among].mean() for name in "xy"])

    difference = result["new"]["mean"]
    assert difference.delta == pytest.approx(macro(new - old))
    assert result.slices["group"][1]["new"]["mean"].delta == pytest.approx(macro(new - old, topics == 1))
    assert difference.most_improved(1)[0].index == result.sets["y"]["new"]["mean"].most_improved(1)[0].label == 40
    assert result.scores["new"]["mean"].per_example == new.tolist()
    own = tg.compare("mean", {"old": old[sets == "y"], "new": new[sets == "y"]}, test=test)["new"]["mean"]
    assert result.sets["y"]["new"]["mean"].p_value == own.p_value


def test_the_macro_interval_is_stratified():
    """The gap between the sets is no noise, and sets of one size are still resampled apart."""
    noise = np.random.default_rng(2).normal(size=400)
    low, high = tg.evaluate("mean", [*noise, *noise + 100], sets=[1] * 400 + [2] * 400)["mean"].interval()
    assert (high - low) / 2 == pytest.approx(1.96 * noise.std() / np.sqrt(800), rel=0.15)


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
@pytest.mark.parametrize("shared_by", ["inputs", "clusters", "both"])
def test_copies_of_a_set_are_no_more_evidence_than_one(test, shared_by):
    old, new = np.random.default_rng(4).normal(size=(2, 120))
    new[7] = np.nan
    order = np.concatenate([np.arange(120), np.arange(120)[::-1], np.roll(np.arange(120), 9)])
    sets, texts = np.repeat(["x", "y", "z"], 120), [f"text {n // 2 if n < 4 else n}" for n in order]
    documents = {"inputs": None, "clusters": order // 2, "both": order // 2 + np.arange(360) // 120 * 1000}[shared_by]
    given = {"inputs": None if shared_by == "clusters" else texts, "clusters": documents, "by": order < 60}
    thrice = tg.compare("mean", {"old": old[order], "new": new[order]}, sets=sets, test=test, **given)
    clusters = None if documents is None else documents[:120]
    once = tg.compare("mean", {"old": old, "new": new}, clusters=clusters, by=order[:120] < 60, test=test)
    assert thrice.scores["old"].to_dict()["shared_sets"] == [["x", "y", "z"]]
    for ours, theirs in ((thrice, once), (thrice.slices["group"][True], once.slices["group"][True])):
        assert ours["new"]["mean"].p_value == pytest.approx(theirs["new"]["mean"].p_value, abs=0.04)
        assert ours["new"]["mean"].detectable == pytest.approx(theirs["new"]["mean"].detectable, rel=0.08)
        assert np.ptp(ours.scores["old"]["mean"].interval()) == pytest.approx(
            np.ptp(theirs.scores["old"]["mean"].interval()), rel=0.1
        )


def test_a_set_that_stands_apart_keeps_its_weight():
    shared, apart = np.random.default_rng(5).normal(size=(2, 400))
    texts = [*map(str, range(400)), *map(str, range(400)), *map(str, range(390, 790))]
    result = tg.evaluate("mean", [*shared, *shared, *apart + 3], sets=np.repeat(list("xyz"), 400), inputs=texts)
    assert result.shared_sets == [["x", "y"]]
    reach = 1.96 * np.sqrt((4 * shared.var() + apart.var()) / 400) / 3
    assert result["mean"].interval() == pytest.approx(result["mean"].value + np.array([-reach, reach]), abs=reach / 6)
    assert not tg.evaluate("mean", shared, sets=[0, 1] * 200, inputs=["Translate."] * 400).shared_sets


def test_a_mean_of_passes_stays_between_0_and_1():
    runs = tg.Runs([np.arange(40) < passes for passes in (20, 36, 39)])
    low, high = tg.score("mean", runs).interval()
    assert 0 <= low < high <= 1


def test_a_name_does_not_make_an_extra_necessary(cli, write, monkeypatch):
    from textgauge.text import segmenters

    def lacking(rule):
        return import_extra("no_such_mecab", "languages", rule)

    monkeypatch.setattr(segmenters, "mecab", lacking)
    name = write("a.jsonl", having(table(("en-ja", "en-zh", "news"), size=3), system="a"))
    command = ("score", name, "--sets", "set", "-m", "bleu:order=3", "--lang", "news=de")
    result = cli(*command, *JSON)
    assert result.json["systems"][0]["languages"] == {
        "en-ja": {"language": None, "source": "name"},
        "en-zh": {"language": "zh", "source": "name"},
        "news": {"language": "de", "source": "given"},
    }
    assert ".[languages]" in result.err
    assert "--lang en-ja=none" in result.err
    assert "The language of en-zh is zh, from its name." in cli(*command, "--format", "latex").out
    assert ".[languages]" not in cli(*command, "--lang", "en-ja=none").err
    assert ".[languages]" in cli(*command, "--lang", "en-ja=ja").error


def test_a_list_shows_the_outputs_of_scores_in_sets_and_has_a_header_without_any(cli, write):
    rows = [row | {"comet": row["id"] + (row["system"] == "b")} for row in table(size=3)]
    command = ("compare", write("all.jsonl", rows), *LONG, "--value", "comet", "--format", "csv", "--list")
    wins = cli(*command, "wins").out
    assert column(csv.DictReader(io.StringIO(wins)), "prediction") == column(having(rows, system="b"), "prediction")
    assert cli(*command, "losses").out.splitlines() == wins.splitlines()[:1]


def test_each_set_is_fitted_to_its_own_labels():
    gold, said = ["a", "b", "c", "u", "v", "v"], ["a", "b", "b", "u", "u", "v"]
    seen = []
    result = tg.evaluate("f1", said, gold, sets=list("xxxyyy"), per_example=lambda index, _: seen.append(index))
    assert result.sets["y"]["f1"].to_dict() == tg.score("f1", said[3:], gold[3:]).to_dict()
    assert seen == list(range(6))


def test_gaps_are_paired_within_sets_and_runs():
    values = np.random.default_rng(3).random((4, 40))
    values[1, 3] = values[2, 30] = np.nan
    systems = {"a": tg.Runs(values[:2]), "b": tg.Runs(values[2:]), "c": values[0]}
    result = tg.compare("mean", systems, sets=[0] * 20 + [1] * 20)
    kept = np.delete(values, [3, 30], axis=1)
    assert result["b"]["mean"].n_paired == 38
    assert result["b"]["mean"].delta == pytest.approx(kept[2:].mean() - kept[:2].mean())
    assert any("only one run of c" in warning for warning in result.warnings)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("names", "languages"),
    [
        (["en-zh", "wmt22.de-en", "eng_Latn-jpn_Jpan", "en-uk", "zh_cn"], ["zh", "en", "ja", "uk", "zh"]),
        (["zh", "German", "pt-BR", "news"], ["zh", "de", "pt", None]),
        (["it", "law", "dev", "rte", "in-it", "cat"], [None] * 6),
        (["it", "fr"], ["it", "fr"]),
    ],
)
def test_names_of_sets_that_state_a_language(names, languages):
    assert list(map(languages_in(names).get, names)) == languages


def test_a_sets_language_is_its_own_then_the_common_one_then_its_name(cli, write):
    name = write("a.jsonl", having(table(("en-de", "news"), size=3), system="a"))

    def languages(*flags, spec="rouge1:stem=true"):
        sets = cli("score", name, "--sets", "set", "-m", spec, *flags, *JSON).json["systems"][0]["sets"]
        return [own[spec]["signature"].partition("lang=")[2][:2] for own in sets.values()]

    assert languages() == ["de", "en"]
    assert languages("--lang", "news=fr") == ["de", "fr"]
    assert languages("--lang", "es", "--lang", "news=fr") == ["es", "fr"]
    assert languages(spec="rouge1:stem=true,lang=it") == ["it", "it"]
    assert "no test set" in cli("score", name, "--sets", "set", "--lang", "new=fr").error
    result = tg.evaluate_files("rouge1:stem=true", name, sets="set", languages={"news": "fr"})
    assert "lang=fr" in result.sets["news"]["rouge1:stem=true"].signature


def test_every_layout_of_files_gives_the_librarys_numbers(cli, write, monkeypatch):
    rows = table(seeds=(1, 2, 3))
    first = having(rows, system="a", seed=1)
    systems = {x: tg.Runs([column(having(rows, system=x, seed=n), "prediction") for n in (1, 2, 3)]) for x in "ab"}
    wanted = tg.compare("chrf", systems, column(first, "reference"), sets=column(first, "set"))["b"]["chrf"]

    def check(*arguments):
        outcome = cli("compare", *arguments, "--sets", "set", "--runs", "seed", "-m", "chrf", *JSON)
        found = outcome.json["differences"]["b"]["chrf"]
        assert [found["delta"], found["p_value"], *found["interval"]] == pytest.approx(
            [wanted.delta, wanted.p_value, *wanted.interval()]
        )
        return outcome

    check(write("all.jsonl", rows), "--systems", "system")
    check(write("a.jsonl", having(rows, system="a")), write("b.jsonl", having(rows, system="b")[::-1]))
    check("all.jsonl", "--systems", "system", "-r", write("ref.txt", column(first, "reference")))
    for name in "xy":
        write(f"shards/{name}.jsonl", having(rows, set=name))
    check("shards", "--systems", "system")
    pairs = zip(having(rows, system="a"), having(rows, system="b"), strict=True)
    check(
        write("wide.jsonl", [{**x, "a": x["prediction"], "b": y["prediction"]} for x, y in pairs]),
        "--field",
        "prediction=a,b",
    )
    monkeypatch.setattr(inputs, "HELD_LINES", 10)
    assert "read whole into memory" in check("all.jsonl", "--systems", "system").err


def test_tables_records_and_examples_name_sets_and_runs(cli, write, tmp_path):
    rows = table(seeds=(7, 8, 9))
    command = ("compare", write("all.jsonl", rows), *LONG, "--runs", "seed", "-m", "rouge1", "--by", "topic")
    command += ("--cluster", "doc", "--detect", "0.2")
    report = cli(*command, "--per-example", "examples.jsonl").out
    assert all(text in report for text in ("macro average of 2 sets", "By set", "Training runs", "x: By topic"))
    examples = list(map(json.loads, (tmp_path / "examples.jsonl").read_text().splitlines()))
    assert len(examples) == len(rows)
    by_run = [np.mean(column(having(examples, system="b", set="y", run=run), "rouge1")) for run in "789"]
    records = list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out)))
    (record,) = having(records, system="b", set="y", by="")
    assert [float(record["value"]), float(record["sd"])] == pytest.approx([np.mean(by_run), np.std(by_run, ddof=1)])
    assert int(record["examples_needed"]) % 2 == 0  # whole clusters
    score = cli("score", *command[1:-2], *JSON).json["systems"][1]["sets"]["y"]["rouge1"]
    assert score["runs"] == pytest.approx(dict(zip("789", by_run, strict=True)))


@pytest.mark.parametrize("task", ["classification", "qa", "summarization"])
@pytest.mark.parametrize("runs", [(), ("--runs", "seed")])
def test_a_tasks_report_takes_sets_and_runs(cli, write, task, runs):
    rows = table(seeds=(1, 2) if runs else (1,), size=8)
    rows = [{**row, "prediction": row["prediction"][:3], "reference": row["reference"][:3]} for row in rows]
    for format in ("table", "csv", "json"):
        outcome = cli("score", write("all.jsonl", rows), *LONG, *runs, "--task", task, "--format", format)
        assert outcome.status == 0, outcome.err


def test_refusals(cli, write):
    rows = table(seeds=(1, 2), size=4)
    flags = (*LONG, "--runs", "seed")
    gap = [row for row in rows if (row["set"], row["system"], row["seed"]) != ("y", "b", 2)]
    assert 'set "y": there are no outputs of "b, run 2"' in cli("compare", write("gap.jsonl", gap), *flags).error
    name = write("all.jsonl", rows)
    assert "--test randomization" in cli("compare", name, *flags, "--test", "randomization").error
    assert "give 0.01" in cli("compare", name, *flags, "--detect", "1").error
    assert "--detect" in cli("compare", name, *flags, "--detect", "0").error
    assert "--by seed: this field names the training runs" in cli("compare", name, *flags, "--by", "seed").error
    assert 'no field "sed" (--runs)' in cli("compare", name, *LONG, "--runs", "sed").error
    assert 'no field "st" (--sets)' in cli("compare", name, "--sets", "st").error
    with pytest.raises(tg.InputError, match=r"sets\[1\]"):
        tg.evaluate("mean", [1, 2], sets=["x", None])
    with pytest.raises(tg.InputError, match=r"predictions\[2\]"):
        tg.evaluate("mean", [1, 2, "bad"], sets=["x", "y", "y"])
    with pytest.raises(tg.InputError, match="run 2"):
        tg.score("mean", tg.Runs([[1, 2], [1]]))


def test_runs_give_a_mean_a_deviation_and_students_interval():
    score = tg.score("mean", tg.Runs({seed: np.linspace(0, 0.01, 50) + seed for seed in (1, 2, 3)}))
    assert (score.value, score.sd, score.runs["3"].value) == pytest.approx((2.005, 1, 3.005))
    assert score.interval() == pytest.approx((2.005 - 4.303 / 3**0.5, 2.005 + 4.303 / 3**0.5), abs=0.01)


def test_identical_runs_are_no_extra_examples():
    old, new = np.random.default_rng(4).normal(size=(2, 200))
    once = tg.compare("mean", {"a": old, "b": new})["b"]["mean"]
    thrice = tg.compare("mean", {"a": tg.Runs([old] * 3), "b": tg.Runs([new] * 3)})["b"]["mean"]
    assert thrice.interval() == pytest.approx(once.interval())
    assert thrice.p_value == pytest.approx(once.p_value, abs=0.04)


@pytest.mark.parametrize("runs", [(3, 3), (2, 6), (1, 3)])
@pytest.mark.parametrize("luck", [0, 1, 4, 100])
def test_the_test_of_runs_keeps_false_alarms_under_six_in_a_hundred(runs, luck):
    """On normal scores, where a run's examples give it a variance of 1."""
    generator, trials, alarms = np.random.default_rng(5), 2500, 0
    for _ in range(trials):
        sides = [generator.normal(size=count) * np.sqrt(1 + luck) for count in runs]
        spreads = [RunSpread(len(x), x.var(ddof=1), 1, 1 / len(x) + runs.count(1)) for x in sides if len(x) > 1]
        noise = Noise(1 / runs[0] + 1 / runs[1], 1000, spreads)
        alarms += noise.p_value(sides[1].mean() - sides[0].mean()) <= 0.05
    assert alarms / trials <= 0.06


@pytest.mark.parametrize("design", [Design((40,), (1, 3), (1, 1)), Design((20, 30), (3, 3), (1, 1))])
def test_lucky_runs_raise_few_alarms_and_real_gains_are_found(design):
    assert design.found(0, 40) <= 0.1
    assert design.found(7, 10) >= 0.8


def test_the_examples_needed_find_the_difference_four_times_in_five():
    needed, found = power_as_planned(Design((1000,)), 0.5, trials=200, pilots=3)
    assert needed == pytest.approx(2 * (2.8 / 0.5) ** 2, rel=0.15)
    assert 0.72 <= found <= 0.88


@pytest.mark.parametrize("design", [Design(), Design(clustered=True), Design((60, 40)), Design(runs=(3, 3))])
def test_the_detectable_difference_needs_the_examples_that_there_are(design):
    difference = design.draw(0, np.random.default_rng(6))
    assert difference.examples_needed(difference.detectable) == 100


def test_no_number_of_examples_makes_up_for_few_runs():
    difference = Design(runs=(3, 3), luck=(2, 2)).draw(0, np.random.default_rng(7))
    assert difference.examples_needed(0.1) is None
    assert "add runs" in difference.needs_sentence(0.1)


@pytest.mark.parametrize(
    ("rates", "metrics", "status"),
    [
        ({"bx": 0.9, "by": 0.9}, ["ter"], 0),
        ({"bx": 0.3, "by": 0.3}, ["ter"], 1),
        ({}, ["rouge1", "ter"], 0),
        ({"bx": 1.0, "by": 0.35}, ["rouge1"], 1),  # the average rises, but one set falls
    ],
)
def test_the_gate(cli, write, rates, metrics, status):
    name = write("all.jsonl", table(rates=lambda system, name: rates.get(system + name, 0.6)))
    command = ("compare", name, *LONG, *(f"-m{spec}" for spec in metrics), *JSON)
    outcome = cli(*command, "--fail-if-worse")
    assert (outcome.status, "is worse than a" in outcome.err) == (status, bool(status))
    assert json.loads(outcome.out) == cli(*command).json


def test_the_gate_fails_on_any_system_and_where_there_is_no_test(cli, write):
    values = np.random.default_rng(8).random(40)
    old, up, down = (write(f"by{n}.txt", list(map(str, values + n))) for n in (0, 1, -1))
    assert cli("compare", old, up, "-m", "mean", "--fail-if-worse").status == 0
    assert cli("compare", old, up, down, "-m", "mean", "--fail-if-worse").status == 1
    assert cli("compare", old, up, "-m", "mean", "-m", "mean:higher_is_better=false", "--fail-if-worse").status == 1
    for gaps, status in ((1, 0), (10, 1)):
        failing = write("gaps.txt", ["nan"] * gaps + list(map(str, values[gaps:])))
        assert cli("compare", old, failing, "-m", "mean", "--fail-if-worse").status == status
    assert cli("compare", old, write("none.txt", ["nan"] * 40), "-m", "mean", "--fail-if-worse").status == 1
