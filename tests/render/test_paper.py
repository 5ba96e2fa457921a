"""The paper's table, the list of wins and losses, kept columns and the bare number."""

import csv
import io
import json
from pathlib import Path

import pytest

import textgauge as tg
from tests.manual.samples import ROOT

GUIDE = [str(ROOT / "examples/paper/outputs.csv"), "-r", str(ROOT / "examples/paper/references.csv")]
GUIDE += ["--systems", "system", "--sets", "domain", "--runs", "seed"]
LONG = "and so on " * 30


def first_table(markdown):
    return next(block for block in markdown.split("\n\n") if block.startswith("|"))


@pytest.fixture
def files(write):
    references = [f"train {n} leaves at noon {LONG}" for n in range(40)]
    write("ref.txt", references)
    write("source.txt", [f"Zug {n}" for n in range(40)])
    write("old.txt", references[:10] + [f"a bus {LONG}"] * 30)
    write("new.txt", [f"a car {LONG}"] * 7 + references[7:])
    return "old.txt", "new.txt", "-r", "ref.txt"


def test_the_guide_shows_the_table_that_its_command_writes(cli):
    names = ["base=Baseline", "ours=Ours", "small=Distilled", "bleu=BLEU", "chrf=chrF"]
    written = cli("compare", *GUIDE, *(f"--name={name}" for name in names), "-f", "markdown").out
    assert first_table(written) in (ROOT / "docs/guides/paper.md").read_text()


def test_each_cell_has_its_own_sets_figures_and_a_mark_that_follows_the_metric(cli):
    arguments = "compare", *GUIDE, "-m", "ter", "-m", "chrf"
    records = csv.DictReader(io.StringIO(cli(*arguments, "-f", "csv").out))
    head, _, *rows = (
        line[2:-2].split(" | ") for line in first_table(cli(*arguments, "-f", "markdown").out).split("\n")
    )
    cells = {
        (row[0], name.strip(" ↓")): cell.replace("*", "") for row in rows for name, cell in zip(head, row, strict=True)
    }
    for record in records:
        mark = {"better": "△", "worse": "▽"}.get(record["verdict"], "")
        expected = f"{100 * float(record['value']):.1f} ± {100 * float(record['sd']):.1f}{mark}"
        assert cells[record["system"], f"{record['set'] or 'Average'} {record['metric']}"] == expected
    assert cells["ours", "news ter"].endswith("△")


def test_latex_is_one_table_with_escaped_names(cli):
    options = "-m", "bleu:order=2", "--name", "bleu:order=2=B=2", "--name", "news=R&D_1", "--label", "tab:a_b"
    outcome = cli("compare", *GUIDE, *options, "--detect", "0.02", "-f", "latex")
    assert outcome.out.count(r"\begin{tabular}") == 1
    for piece in (r"{c}{R\&D\_1}", "System & B=2 & ", r"\label{tab:a_b}", "significantly worse than base"):
        assert piece in outcome.out
    assert outcome.out.isascii()
    assert "note: " in outcome.err


def test_intervals_and_the_other_tables_are_optional(cli, files):
    plain, bare, full = (
        cli("compare", *files, "-f", "latex", *more).out for more in ([], ["--no-intervals"], ["--full-report"])
    )
    assert ("scriptsize [" in plain, "scriptsize [" in bare) == (True, False)
    assert ("verdict" in plain, "verdict" in full) == (False, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--name", "nwe=Ours", "-f", "latex"], '"nwe"'),
        (["--name", "new=Ours"], "LaTeX and Markdown only"),
        (["--label", "a}b", "-f", "latex"], "cannot be a label"),
        (["--keep", "topic"], "--per-example"),
        (["--list", "wins", "--source", "short.txt"], "1 line for 40 examples"),
        (["--list", "wins", "--source", "source.txt", "-o", "source.txt"], "overwrite"),
    ],
)
def test_refusals(cli, files, write, options, said):
    write("short.txt", ["Zug"])
    assert said in cli("compare", *files, *options).error


def test_all_losses_are_listed_in_full(cli, files):
    arguments = "compare", *files, "-m", "ter", "--list", "losses", "--source", "source.txt"
    listed = cli(*arguments, "--list", "wins", "-f", "json").json["examples"]
    assert [example["outcome"] for example in listed] == ["loss"] * 7 + ["win"] * 30
    for example in listed:
        assert example["source"] == f"Zug {example['example'] - 1}"
        assert example["reference"] == example["prediction" if example["outcome"] == "win" else "baseline_prediction"]
    assert cli(*arguments).out.count(f"a car {LONG}".strip()) == 7


def test_tags_are_listed_with_their_words(cli, write):
    write("old.conll", ["Ann B-PER B-PER", "left O O", "Rome B-LOC B-LOC"])
    write("new.conll", ["Ann B-PER B-PER", "left O O", "Rome B-LOC B-PER"])
    assert "Ann/B-PER left/O ⟦Rome/B-PER⟧" in cli("compare", "old.conll", "new.conll", "--list", "losses").out


@pytest.mark.parametrize("words", [{"tokens": ["Ann", "left"]}, {"words": "Ann left"}])
def test_tags_in_a_table_are_listed_with_its_tokens(cli, write, words):
    for name, tag in (("old.jsonl", "B-PER"), ("new.jsonl", "B-LOC")):
        write(name, [{**words, "prediction": [tag, "O"], "reference": ["B-PER", "O"]}])
    listed = cli("compare", "old.jsonl", "new.jsonl", "--task", "tagging", "--list", "losses").out
    assert "⟦Ann/B-LOC⟧ left/O" in listed


def test_latex_has_no_quotes_that_its_default_encoding_lacks(cli, write):
    files = write("old.txt", ["„ja“ «oui»"]), write("new.txt", ["nein"])
    listed = cli("compare", *files, "-r", "old.txt", "-m", "chrf", "--list", "losses", "--format", "latex").out
    assert r"\UseTextSymbol{T1}{\quotedblbase}ja“ \UseTextSymbol{T1}{\guillemotleft}oui" in listed


@pytest.mark.parametrize("given", ["all.jsonl", "shards"])
def test_chosen_columns_and_the_cluster_are_kept(cli, write, given):
    rows = [{"id": n, "prediction": "a b", "reference": "a c", "doc": n // 2, "chrf": f"x{n}"} for n in range(8)]
    rows[7]["rare"] = "yes"
    Path("shards").mkdir()
    for name, own in (("all.jsonl", rows), ("shards/1.jsonl", rows[:4]), ("shards/2.jsonl", rows[4:])):
        Path(name).write_text("\n".join(map(json.dumps, own)))
    arguments = "score", given, "-m", "chrf", "--cluster", "doc", "--per-example", "each.jsonl"
    assert cli(*arguments, "--keep", "chrf", "--keep", "rare").status == 0
    kept = map(json.loads, Path("each.jsonl").read_text().splitlines())
    assert [(x["doc"], x["kept chrf"], x["rare"]) for x in kept] == [(x["doc"], x["chrf"], x.get("rare")) for x in rows]
    assert "--keep" in cli(*arguments, "--keep", "absent").error
    assert "--list needs all the examples" in cli("compare", "shards", given, "--list", "wins").error


def test_the_bare_number(cli, files):
    lines = [Path(name).read_text().splitlines() for name in ("new.txt", "ref.txt")]
    assert float(cli("score", *files[1:], "-m", "bleu", "--score-only").out) == tg.score("bleu", *lines).value
    assert [len(line.split("\t")) for line in cli("score", *files, "-b", "--digits", "2").out.splitlines()] == [2, 2]
