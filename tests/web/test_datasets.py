import io
import json
import random
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

from tests.models.fixtures import isolated  # noqa: F401
from tests.shared import shared_path
from tests.web.rating import with_judge
from tests.web.server import MARKUP
from tests.web.uploading import Desk
from textgauge import web
from textgauge.core import registry
from textgauge.core.plug_ins import Registered
from textgauge.core.spec import parse_spec
from textgauge.metrics import ExactMatch
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets.offers import TASKS, offers

SAMPLES = Path(web.__file__).parent / "static/datasets/samples"
TICKETS = {"tickets.csv": (SAMPLES / "tickets.csv").read_bytes()}
TRANSLATIONS = {name: (SAMPLES / name).read_bytes() for name in ("hasty.txt", "careful.txt")}
REFERENCE = {"reference.txt": (SAMPLES / "reference.txt").read_bytes()}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def saved(method):
    file = io.BytesIO()
    getattr(pd.read_csv(SAMPLES / "tickets.csv"), method)(file, index=False)
    return file.getvalue()


BY_MODEL = {"task": "classification", "systems": "model", "by": ["channel"]}
AB = [("a", 0), ("b", 0.5)]
BY_SET = {"systems": "system", "sets": "pair", "runs": "seed"}
EXPERIMENT = {"experiment.csv": (SAMPLES / "experiment.csv").read_bytes()}
PAIRS = {
    "p.csv": "pair,topic,output,reference\nen-zh,pets,猫坐在垫子上,猫坐在地毯上\nen-zh,news,今天下雨了,今天下雪了\n"
    "en-de,pets,die Katze sitzt auf der Matte,die Katze sitzt auf dem Sofa\nen-de,pets,ein Hund,der Hund\n"
}
PASSES = {"s.csv": "task_id,passed\n" + "".join(f"t{task},{n < task}\n" for task in range(6) for n in range(5))}
CALLS = {"c.jsonl": lines(*({"tool_calls": [{"name": x}], "expected_calls": [{"name": "a"}]} for x in "aab"))}
RAG = {"r.jsonl": lines({"question": "When?", "contexts": ["At noon."], "answer": "noon", "ground_truth": "at noon"})}
CASES = {
    "translation": (TRANSLATIONS, REFERENCE, {"task": "translation", "lang": "en", "level": 0.9, "seed": 7}),
    "comparison": (
        TRANSLATIONS,
        REFERENCE,
        {"metrics": ["ter", "rougeL:stem=true,part=recall"], "baseline": "careful", "test": "randomization"},
    ),
    "long file": (TICKETS, {}, {**BY_MODEL, "metrics": ["f1", "accuracy"], "baseline": "keywords", "cluster": "id"}),
    "xlsx": ({"t.xlsx": saved("to_excel")}, {}, {**BY_MODEL, "metrics": ["recall"]}),
    "parquet": ({"t.parquet": saved("to_parquet")}, {}, {**BY_MODEL, "metrics": ["precision"]}),
    # Alone, each of these cells would read as another label than it does among the rest.
    "mixed labels": ({"l.csv": "gold,pred\n1,1\n1,a\n007,7\ntrue,true\n2,2.0\n"}, {}, {"task": "classification"}),
    "label sets": (
        {"l.jsonl": lines({"gold": [0, 1], "pred": [1]}, {"gold": [], "pred": []}, {"gold": [2], "pred": [0, 1, 2]})},
        {},
        {"task": "classification"},
    ),
    "probabilities": ({"p.csv": "gold,p_1,p_x\n1,.8,.2\nx,.6,.4\nx,.1,.9\n"}, {}, {"metrics": ["log_loss", "brier"]}),
    "speech": (TRANSLATIONS, REFERENCE, {"task": "speech"}),
    "captions": (TRANSLATIONS, REFERENCE, {"task": "captioning", "metrics": ["cider"]}),
    "diversity": ({"r.txt": "i do not know\ni do not care\nask me again\n"}, {}, {"task": "diversity"}),
    "counts": ({"c": "tp=8 fp=2 fn=4 tn=6"}, {}, {"input_format": "counts"}),
    "extraction": (
        {"e.jsonl": lines({"gold": {"a": 1, "b": "x"}, "out": {"a": 1}}, {"gold": {"a": 2}, "out": {"a": 3}})},
        {},
        {"task": "extraction", "fields": ["prediction=out"]},
    ),
    "qa": (
        {"q.csv": "answer,response\nCafé Rouge,the café\n1815,1815\n".encode("cp1252")},
        {},
        {"task": "qa", "encoding": "cp1252"},
    ),
    "encodings and a key": (
        {"a.csv": "custom_id,prediction\n2,系统\n1,学习\n".encode("gbk")},
        {"r.csv": "custom_id,reference\n1,学习\n2,系统\n".encode()},
        {"metrics": ["chrf"], "encoding": ["a.csv=gbk"]},
    ),
    "ranking": (
        {"a.run": "1 Q0 d1 1 2.0 a\n1 Q0 d2 2 1.0 a\n2 Q0 d3 1 1.0 a\n"},
        {"qrels.txt": "1 0 d2 1\n2 0 d3 2\n3 0 d4 1\n"},
        {"task": "ranking"},
    ),
    "sets, seeds and given scores": (EXPERIMENT, {}, {**BY_SET, "task": "scores", "values": ["quality"]}),
    "sets and seeds compared": (EXPERIMENT, {}, {**BY_SET, "values": ["quality"], "baseline": "small"}),
    "sets with languages": (PAIRS, {}, {"task": "translation", "sets": "pair", "by": ["topic"]}),
    "samples": (PASSES, {}, {"task": "sampling", "values": ["passed"]}),
    "tool calls": (CALLS, {}, {"task": "tools"}),
    "rag without its model": (RAG, {}, {"task": "rag", "metrics": ["token_f1"]}),
    "tagging": ({"n.conll": "Ann B-PER B-PER\nLee I-PER O\n\nin O O\nOslo B-LOC B-LOC\n"}, {}, {}),
}


@pytest.fixture
def desk(client):
    return Desk(client())


@pytest.mark.parametrize(("outputs", "references", "asked"), CASES.values(), ids=CASES)
def test_the_command_gives_the_same_numbers_and_each_explanation_the_lists(
    desk, cli, write, outputs, references, asked
):
    answer = desk.score(outputs, references, **asked)
    for name, content in (outputs | references).items():
        write(name, content)
    command = shlex.split(answer["command"])[1:]
    assert answer["result"] == cli(*command, "--format", "json", "--per-example", "each.jsonl").json
    assert desk.get(answer, "/examples/export", format="jsonl").text == Path("each.jsonl").read_text()

    system = answer["result"]["systems"][-1]
    for spec in system["scores"]:
        chosen = {"system": system["name"], "metric": spec}
        for example in desk.get(answer, "/examples", limit=5, **chosen).json()["examples"]:
            opened = desk.get(answer, f"/examples/{example['index']}", **chosen).json()
            assert opened["example"] == example
            assert opened["explanation"]["value"] == pytest.approx(example["value"])


def test_the_page_names_the_join_and_takes_an_encoding_for_each_file(desk):
    outputs, references, asked = CASES["encodings and a key"]
    answer = desk.score(outputs, references, **asked)
    assert answer["result"]["systems"][0]["scores"]["chrf"]["value"] == 1
    assert "a.csv is joined to r.csv on" in answer["html"]["summary"]
    assert "a.csv is joined to r.csv on" in desk.get(answer, "/export", format="html").text
    assert "does not say which" in desk.score(outputs, references, status=422, encoding="gbk")["error"]["cause"]


def table(desk, answer):
    return pd.read_csv(io.StringIO(desk.get(answer, "/export", format="csv").text))


@pytest.mark.parametrize("asked", [{}, {"metrics": ["f1"]}, {"baseline": "keywords"}])
def test_the_csv_has_each_class(desk, asked):
    rows = table(desk, desk.score(TICKETS, task="classification", systems="model", **asked))
    recalls = rows[(rows.metric == "per_class.recall") & (rows.system == "trained")]
    tickets = pd.read_csv(SAMPLES / "tickets.csv").query("model == 'trained'")
    expected = (tickets.prediction == tickets.reference).groupby(tickets.reference).mean()
    assert dict(zip(recalls.label, recalls.value, strict=True)) == pytest.approx(dict(expected))


def test_downloads(desk, cli, write):
    answer = desk.score(TICKETS, **BY_MODEL, metrics=["accuracy"], baseline="keywords")
    write("tickets.csv", TICKETS["tickets.csv"])
    command = shlex.split(answer["command"])[1:]
    assert desk.get(answer, "/export", format="json").text == cli(*command, "-f", "json").out
    printed = pd.read_csv(io.StringIO(cli(*command, "-f", "csv").out))
    pd.testing.assert_frame_equal(table(desk, answer)[: len(printed)][printed.columns], printed, check_dtype=False)
    assert "Confusion matrix" in desk.get(answer, "/export", format="html").text
    pages = PdfReader(io.BytesIO(desk.get(answer, "/export", format="pdf").content)).pages
    assert "trained is better than keywords" in "".join(page.extract_text() for page in pages)
    assert len(pd.read_csv(io.BytesIO(desk.get(answer, "/examples/export").content))) == 80


def test_each_tab_has_its_own_charts(desk):
    html = desk.score(TICKETS, **BY_MODEL, metrics=["accuracy"], baseline="keywords")["html"]
    assert "trained is better than keywords on accuracy" in html["verdict"]
    assert "accuracy by system" in html["summary"]
    assert "channel</" not in html["summary"]
    assert "<figcaption>accuracy by channel</" in html["slices"]
    assert "accuracy by channel: difference from keywords" in html["slices"]
    assert "by system" not in html["slices"]
    assert '<figure class="chart"><figcaption>Confusion matrix' in html["details"]


def values(desk, answer, key="value", **asked):
    return [example[key] for example in desk.get(answer, "/examples", limit=200, **asked).json()["examples"]]


def test_the_worst_follow_the_metrics_direction(desk):
    answer = desk.score(TRANSLATIONS, REFERENCE, metrics=["chrf", "ter"], baseline="careful")
    for spec, sign in (("chrf", 1), ("ter", -1)):
        chosen = {"system": "hasty", "metric": spec}
        listed = values(desk, answer, **chosen)
        assert len(set(listed)) > 10
        assert listed == sorted(listed, key=lambda value: sign * value)
        assert values(desk, answer, order="best", **chosen) == listed[::-1]
        changes = [sign * delta for delta in values(desk, answer, "delta", order="worsened", **chosen)]
        assert changes == sorted(changes)
        assert changes[-1] < 0
        assert len(changes) == answer["result"]["differences"]["hasty"][spec]["losses"]
    assert "no baseline" in desk.get(answer, "/examples", 422, order="worsened", system="careful").text


def test_calls_and_samples_are_listed_as_their_metrics_read_them(desk):
    made = [{"type": "function", "function": {"name": "find", "arguments": '{"id": 1}'}}]
    expected = [{"name": "find", "arguments": {"id": 2}}, {"name": "cancel"}]
    calls = lines(*({"tool_calls": own, "expected_calls": expected} for own in (made, [], None)))
    samples = lines(*({"task_id": task, "passed": at == 0} for task in "ab" for at in range(12)))
    rows = [{"id": 1, "seed": seed, "tool_calls": made, "expected_calls": expected} for seed in (1, 2)]
    for content, asked, shown in (
        (lines(*rows), {"task": "tools", "runs": "seed"}, ["find(id=1)"]),
        (calls, {"task": "tools"}, ["find(id=1)", "find(id=2), cancel", "(no calls)"]),
        (samples, {"task": "sampling", "values": ["passed"]}, ["1 of 12 samples passed"]),
    ):
        answer = desk.score({"x.jsonl": content}, **asked)
        for html in (answer["html"]["details"], desk.get(answer, "/examples").json()["html"]):
            assert [text for text in shown if f">{text}<" not in html] == []


def test_slices_and_pages(desk):
    answer = desk.score(TICKETS, **BY_MODEL, metrics=["accuracy"])
    chosen = {"by": "channel", "slice": "email", "order": "file"}
    assert values(desk, answer, "label", **chosen) == [str(number) for number in range(3, 41, 3)]
    page = desk.get(answer, "/examples", offset=10, limit=2, **chosen).json()
    assert (page["total"], [example["label"] for example in page["examples"]]) == (13, ["33", "36"])
    assert desk.get(answer, "/examples", offset=99).json()["examples"] == []
    for asked in ({"by": "channel", "slice": "post"}, {"by": "id"}, {"system": "x"}, {"metric": "bleu"}):
        desk.get(answer, "/examples", 422, **asked)
    for index in (-1, 40):
        desk.get(answer, f"/examples/{index}", 422)


def test_an_unscored_example_comes_last_with_its_reason(desk):
    rows = lines({"probabilities": []}, {"probabilities": [0.5]}, {"probabilities": [0.1, 0.1]})
    answer = desk.score({"p.jsonl": rows}, metrics=["perplexity"])
    assert values(desk, answer) == [pytest.approx(10), pytest.approx(2), None]
    (reason,) = answer["result"]["systems"][0]["scores"]["perplexity"]["unscored"]
    listed = desk.get(answer, "/examples", order="unscored").json()
    assert (listed["unscored"], [example["unscored"] for example in listed["examples"]]) == ({reason: 1}, [reason])
    assert reason in listed["html"]
    opened = desk.get(answer, "/examples/0").json()
    assert opened["explanation"] is None
    assert f"Not scored: {reason}" in opened["html"]


def test_the_choices_are_what_the_files_hold(desk):
    found = desk.inspect(TICKETS, systems="model")
    assert (found["task"], found["systems"], found["problem"]) == ("classification", ["keywords", "trained"], None)
    assert {column["name"]: column["values"] for column in found["files"][0]["columns"]}["channel"] == 2
    assert [offer["spec"] for offer in found["metrics"] if offer["ticked"]] == found["usual"]
    assert desk.inspect(TRANSLATIONS, REFERENCE)["task"] == "translation"
    assert desk.inspect(*CASES["ranking"][:2])["task"] == "ranking"

    nested = {"a.jsonl": lines({"reply": "a", "gold": "a", "meta": {"topic": "x"}})}
    found = desk.inspect(nested, task="translation")
    assert [column["name"] for column in found["files"][0]["columns"]] == ["reply", "gold", "meta", "meta.topic"]
    assert found["problem"]["place"] == "a.jsonl:1"
    assert found["problem"]["fix"] == 'call its column "prediction", or name it with “Prediction column”.'
    assert desk.inspect(nested, fields=["prediction=reply"])["problem"] is None


def test_a_slow_metric_is_offered_but_not_ticked(desk):
    offered = {offer["spec"]: offer["ticked"] for offer in desk.inspect(TICKETS, task="generation")["metrics"]}
    assert (offered["bleu"], offered["bertscore"]) == (True, False)


def test_a_model_that_the_server_offers_is_one_choice(client):
    offered = Desk(client(metrics=["bertscore:model=mine"])).inspect(TRANSLATIONS, REFERENCE)["metrics"]
    assert [offer["label"] for offer in offered if "bertscore" in offer["spec"]] == ["BERTScore (slow)"]


def graded(n):
    return {"a.jsonl": lines(*({"input": f"Question {at}?", "output": f"Of quality {at % 5 + 1}."} for at in range(n)))}


def test_a_judge_keeps_to_the_servers_cap(client, tmp_path):
    desk = Desk(client(metrics=[f"judge:model={with_judge(tmp_path)}"], limits={"max_calls": 8}))
    answer = desk.score(graded(5), metrics=["judge"])
    assert [score["value"] for score in answer["result"]["systems"][0]["scores"].values()] == [3]
    assert desk.get(answer, "/examples/0").json()["explanation"]["value"] == 1
    assert "budget of 8 calls" in desk.score(graded(5), status=502, metrics=["judge"])["error"]["cause"]


def test_scoring_is_followed_and_stopped(client, tmp_path):
    (tmp_path / "hold").touch()
    with client(metrics=[f"judge:model={with_judge(tmp_path)}"]) as http, ThreadPoolExecutor() as pool:
        asked = {"outputs": [Desk(http).upload(graded(200))["files"][0]["id"]], "metrics": ["judge"]}
        answer, deadline = pool.submit(http.post, "/api/datasets/results?job=mine", json=asked), time.monotonic() + 60
        try:
            while not (done := http.get("/api/datasets/jobs/mine").json()["done"]):
                assert time.monotonic() < deadline
                time.sleep(0.02)
            assert http.delete("/api/datasets/jobs/mine").status_code == 204
        finally:
            (tmp_path / "hold").unlink()
        assert (done < 0.2, answer.result().status_code) == (True, 409)
        assert len((tmp_path / "calls").read_text()) < 200
        assert http.get("/api/datasets/jobs/mine").json() == {"done": None}


@pytest.mark.parametrize(
    ("outputs", "references", "asked", "place", "words"),
    [
        ({"my out.txt": "a\nb\n"}, {"ref.txt": "a\n"}, {}, "my out.txt:2", "my out.txt has 2 lines, but ref.txt has 1"),
        ({"a.jsonl": '{"pred": "a", "ref": "a"}\n{"pred": 1, "ref": "a"}'}, {}, {}, "a.jsonl:2", "1"),
        ({"a.txt": b"a\ncaf\xe9"}, {"b.txt": "a\nb"}, {}, "a.txt:2", "“Western (Windows)” under “Encoding”"),
        ({"a.txt": "a"}, {}, {}, "a.txt", "with “References”"),
        ({"a.txt": ""}, {}, {}, "a.txt", "no examples"),
        ({"a.xlsx": b"PK\x03\x04 and no more"}, {}, {}, "a.xlsx", "not a readable xlsx"),
        ({"a.parquet": b"PAR1 PAR1"}, {}, {}, "a.parquet", "not a readable Parquet"),
        (TICKETS, {}, {"metrics": ["blue"]}, None, "Otherwise tick one under “Metrics”."),
        (EXPERIMENT, {}, {"sets": "seed", "runs": "seed"}, "“Test set column”", "names the training runs"),
        (EXPERIMENT, {}, {"systems": "system", "values": ["quality"]}, "experiment.csv:32", "“Training run column”"),
        (TICKETS, {}, {"by": ["topic"]}, "tickets.csv", "Slice by"),
        (TRANSLATIONS, REFERENCE, {"baseline": "carefull"}, "“Baseline”", 'did you mean "careful"'),
    ],
)
def test_an_error_names_the_users_file_and_the_pages_controls(desk, outputs, references, asked, place, words):
    error = desk.score(outputs, references, status=422, **asked)["error"]
    assert error["place"] == place
    assert words in f"{error['cause']} {error['fix']}"
    assert "--" not in str(error)
    assert "textgauge-" not in str(error)


def test_the_second_systems_fault_names_the_second_file(desk):
    outputs = {"a.jsonl": '"x"\n"y"\n', "b.jsonl": '"x"\nnull\n'}
    assert desk.score(outputs, {"r.txt": "x\ny\n"}, status=422)["error"]["place"] == "b.jsonl:2"


@pytest.mark.parametrize("spec", ["perplexity:train=tickets.csv", "rouge1:stopwords=tickets.csv", "bertscore:model=x"])
def test_a_spec_cannot_name_a_file_or_a_model(desk, spec):
    assert "--" not in str(desk.score(TRANSLATIONS, REFERENCE, status=403, metrics=[spec]))


def test_users_text_stays_text(desk):
    rows = lines(*({"id": f"{MARKUP}{n}", "pred": MARKUP, "gold": MARKUP, MARKUP: f"{MARKUP}{n}"} for n in range(2)))
    answer = desk.score({"a.jsonl": rows}, metrics=["accuracy", "rouge1"], by=[MARKUP])
    pieces = [
        *answer["html"].values(),
        *(desk.get(answer, path).json()["html"] for path in ("/examples", "/examples/0")),
    ]
    assert "<img" not in "".join(pieces)
    assert "&lt;img" in pieces[-1]
    assert shlex.split(answer["command"])[-1] == MARKUP


def test_the_command_spells_out_control_codes(desk):
    name = "top\x1b[2Jic's\x07"
    command = desk.score({"a.jsonl": lines({"pred": "a", "gold": "a", name: "x"})}, by=[name])["command"]
    assert command.isprintable()
    words = subprocess.run(["bash", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True, check=True)
    assert words.stdout.split("\n")[-2] == name


def labelled(gold, predictions):
    return {"l.jsonl": lines(*({"gold": x, "pred": y} for x, y in zip(gold, predictions, strict=True)))}


def mostly_right(labels, size):
    gold, dice = sorted(labels[at % len(labels)] for at in range(size)), random.Random(1)
    return labelled(gold, [dice.choice(labels) if at % 4 == 0 else label for at, label in enumerate(gold)])


INTENTS = [f"balance_not_updated_after_cheque_or_cash_deposit_{n}" for n in range(77)]
GUESSES = {
    "Y and N": (mostly_right("YN", 20), "classification"),
    "A, B and C": (mostly_right("ABC", 5), "classification"),
    "77 intents": (mostly_right(INTENTS, 100), "classification"),
    "77 intents, sorted": (mostly_right(INTENTS, 3080), "classification"),
    "77 intents in words": (mostly_right([name.replace("_", " ") for name in INTENTS], 77), "classification"),
    "77 numbered classes": (mostly_right(range(77), 100), "classification"),
    "a failed prediction": (labelled(["spam", "ham"] * 3, [None, "ham"] * 3), "classification"),
    "replies that choose": (labelled("ABCA", [f"The answer is {x}." for x in "ABBA"]), "qa"),
    "options, or none": (labelled("ABCD", ["A", None, "C", "C"]), "qa"),
    "worked solutions": (labelled(["3 + 4 = 7\n#### 7", "It is \\boxed{x}."], ["7", "y"]), "math"),
    "short answers": (labelled(["Paris", "1815", "Ann Lee"], ["in Paris", "1815", "Bo"]), "qa"),
    "sums": (labelled([18, 3, 70000, 18], ["It is 18.", "3", "7", "18"]), "math"),
    "sentences": (labelled([f"the cat sat on mat number {n}" for n in range(9)], ["a cat sat"] * 9), "generation"),
    "given scores": (EXPERIMENT, "scores"),
    "samples": (PASSES, "sampling"),
    "tool calls": (CALLS, "tools"),
    "passages": (RAG, "rag"),
}


@pytest.mark.parametrize(("files", "task"), GUESSES.values(), ids=GUESSES)
def test_the_task_is_guessed(desk, files, task):
    assert desk.inspect(files)["task"] == task


def test_given_scores_are_found_but_not_seeds_or_ids(desk):
    found = desk.inspect(EXPERIMENT, **BY_SET)
    assert (found["values"], found["systems"], found["problem"]) == (["quality"], ["small", "large"], None)
    assert desk.inspect(PASSES)["usual"] == ["pass@1", "pass@5", "all_pass@5"]
    assert "“Score columns”" in desk.inspect(EXPERIMENT, **BY_SET, task="scores", values=[])["problem"]["fix"]


def test_each_set_and_run_has_its_own_examples(desk):
    answer = desk.score(EXPERIMENT, **BY_SET, values=["quality"], baseline="small", by=["id"])
    rows = pd.read_csv(SAMPLES / "experiment.csv").query("pair == 'en-fi' and seed == 2")
    before, after = (rows[rows.system == name].quality.to_numpy() for name in ("small", "large"))
    chosen = {"system": "large", "test_set": "en-fi", "run": "2"}
    assert values(desk, answer, order="file", **chosen) == list(after)
    assert values(desk, answer, "delta", order="worsened", **chosen) == sorted((after - before)[after < before])
    assert values(desk, answer, by="id", slice="3", **chosen) == [after[2]]
    desk.get(answer, "/examples", 422, run="4")
    for title in ("By set", "Training runs"):
        assert (title in answer["html"]["summary"], title in answer["html"]["slices"]) == (True, False)


@pytest.mark.parametrize(
    "names",
    [
        ["lm-eval-samples-gsm8k-a.jsonl", "lm-eval-samples-gsm8k-b.jsonl"],
        ["inspect-epochs.eval"],
        ["inspect-arc.json.gz"],
    ],
)
def test_another_tools_log_gives_its_own_scores(desk, cli, names):
    paths = [shared_path(f"logs/{name}") for name in names]
    files = {path.name: path.read_bytes() for path in paths}
    found = desk.inspect(files)
    assert (found["task"], found["problem"]) == ("scores", None)
    answer = desk.score(files, task="scores")
    expected = cli("score", *map(str, paths), "-f", "json").json["systems"]
    assert [own["scores"] for own in answer["result"]["systems"]] == [own["scores"] for own in expected]
    assert "output" in desk.get(answer, "/examples/0").json()["html"]


def test_a_log_without_scores_has_its_texts_scored(desk):
    files = {"a.eval": shared_path("logs/inspect-unscored.eval").read_bytes()}
    assert (
        desk.score(files, task=desk.inspect(files)["task"])["result"]["systems"][0]["scores"]["accuracy"]["value"]
        == 0.8
    )
    assert desk.inspect(files, task="scores")["problem"]["cause"] == "this log has no scores."


def test_rag_tells_which_stage_is_at_fault(desk):
    row = {"question": "When?", "contexts": ["It is red."], "answer": "never", "ground_truth": "at noon"}
    details = desk.score({"r.jsonl": lines(row)}, task="rag", metrics=["token_f1"])["html"]["details"]
    assert "At fault over all examples: retrieval 1." in details


def test_a_report_words_its_advice_as_the_pages_controls(desk):
    answer = desk.score({"a.csv": "id,pred,gold\n1,a,a\n1,b,a\n"}, metrics=["accuracy"])
    pages = PdfReader(io.BytesIO(desk.get(answer, "/export", format="pdf").content)).pages
    for text in (answer["html"]["summary"], " ".join(page.extract_text() for page in pages)):
        assert "add “System column”" in " ".join(text.split())


class Mine(ExactMatch):
    """A plug-in."""

    name = "mine"


def test_every_metric_of_the_registry_is_offered_under_some_task(monkeypatch):
    plug_in = Registered("mine", f"{__name__}:Mine", registry=registry._METRICS)
    monkeypatch.setattr(registry._METRICS, "_plug_ins", lambda: {"mine": plug_in})
    offered = {parse_spec(offer["spec"]).name for task in TASKS for offer in offers(task, [], AllowedMetrics())}
    need_a_judge = {"judge", "context_precision", "context_recall", "answer_relevance"}
    assert {entry.name for entry in registry.entries()} - offered == need_a_judge
    assert [offer["spec"] for offer in offers("qa", ["token_f1"], AllowedMetrics()) if offer["featured"]] == [
        "token_f1",
        "mine",
    ]


def test_the_headline_tells_every_metrics_verdict(desk):
    rows = lines(*({"id": n, "s": s, "same": n % 2, "up": n + up, "down": n - up} for n in range(40) for s, up in AB))

    def headline(*columns):
        return desk.score({"a.jsonl": rows}, systems="s", baseline="a", values=columns)["html"]["verdict"]

    assert "b is worse than a on down. Cannot tell on same." in headline("same", "down")
    assert "b is worse than a on down, but better on up.<" in headline("up", "down")
    assert "the difference is +0.5" in headline("up")


def test_the_headline_tells_of_examples_that_a_system_failed(desk):
    rows = lines(*({"id": n, "s": s, "q": None if up and n > 9 else n / 7} for n in range(40) for s, up in AB))
    answer = desk.score({"a.jsonl": rows}, systems="s", baseline="a", values=["q"])
    assert "b has no q score for 30 examples" in answer["html"]["verdict"]
