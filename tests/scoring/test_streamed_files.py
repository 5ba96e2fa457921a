"""A file that is streamed gives the results, warnings and errors that it gives when it is read whole."""

import csv
import gzip
import io
import json
import random
import sys
from contextlib import redirect_stdout
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textgauge as tg
from tests.streams import alike, few_buckets, sentences, stream_files
from textgauge.cli.files import write_out
from textgauge.scoring import summary
from textgauge.scoring.files import request, stream
from textgauge.scoring.summary import Measured

SIZE = 150
REFERENCES = sentences(SIZE, 0)
OLD, NEW = ([text if n % 41 else "" for n, text in enumerate(sentences(SIZE, seed))] for seed in (1, 2))
TEXT = ("-m", "bleu", "-m", "rouge1")


def records(predictions=OLD, **more):
    return [
        {"prediction": ours, "reference": theirs, "topic": "abc"[n % 7 % 3], "doc": f"d{n // 3}"}
        | {name: value(n) for name, value in more.items()}
        for n, (ours, theirs) in enumerate(zip(predictions, REFERENCES, strict=True))
    ]


def table(rows, delimiter=","):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), data := io.BytesIO(), row_group_size=50)
    return data.getvalue()


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.fixture
def both(cli, monkeypatch):
    """Run a command on whole files, then on streams. `streams` says whether the second must get to its end."""
    few_buckets(monkeypatch)

    def call(*arguments, stdin=b"", streams=True):
        whole, finished, real = cli(*arguments, stdin=stdin), [], request._streamed
        with monkeypatch.context() as patch:
            stream_files(patch)
            patch.setattr(request, "_streamed", lambda *each: finished.append(real(*each)) or finished[0])
            streamed = cli(*arguments, stdin=stdin)
        assert bool(finished) == (streams and whole.status == 0), streamed.err
        return whole, streamed

    return call


@pytest.fixture
def same(both):
    def call(*arguments, **settings):
        whole, streamed = both(*arguments, "-f", "json", **settings)
        assert streamed.json == alike(whole.json)
        return streamed.json

    return call


QUOTED = [row | {"prediction": f'{row["prediction"]}, "so"\nand\ton'} for row in records()]
SPELLINGS = {
    "a.jsonl": lines(records()),
    "ids.jsonl": lines(records(id=lambda n: f"e{n}")),
    "blank.jsonl": "\ufeff\n\n" + lines(records()).replace("\n", "\r\n\n") + "\n" * 900,
    "indented.jsonl": lines(records()[:1]) + "".join(json.dumps(row, indent=1) + "\n" for row in records()[1:]),
    "lines.json": lines(records()),
    "unnamed": lines(records()),
    "late.jsonl": lines([{k: x for k, x in row.items() if k != "topic" or n > 99} for n, row in enumerate(records())]),
    "a.jsonl.gz": gzip.compress(lines(records()).encode()),
    "utf16.jsonl": lines(records()).encode("utf-16"),
    "a.csv": table(records()),
    "titled.csv": 'My "results\n\n' + table(records(), ";"),
    "joined.csv": table(records()[:90]) + "\ufeff" + table(records()[90:]),
    "quoted.csv": table(QUOTED),
    "lists.csv": table(records([*OLD[:-1], '["a"]'], reference=lambda n: '["a cat", "the dog"]')),
    "stray.csv": table(QUOTED).replace(",d1\r", ',d1"\r'),
    "utf16.csv": table(QUOTED).encode("utf-16"),
    "quoted.tsv": table(QUOTED, "\t"),
    "plain.tsv": table(records(), "\t").replace(OLD[5], '"a, cat"').replace(OLD[140], 'a "cat'),
    "a.parquet": parquet(records()),
    "a.parquet.gz": gzip.compress(parquet(records())),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_format_streams(same, write, name):
    (system,) = same("score", write(name, SPELLINGS[name]), *TEXT, "--by", "topic")["systems"]
    assert system["n"] == SIZE


@pytest.mark.parametrize(("name", "spell"), [("a.csv", table), ("a.jsonl", lines), ("a.parquet", parquet)])
def test_a_column_for_each_system_streams(same, write, name, spell):
    path = write(name, spell(records(new=NEW.__getitem__)))
    result = same("compare", path, "--field", "prediction=prediction,new", *TEXT, "--by", "topic")
    assert result["baseline"] == "prediction"


@pytest.mark.parametrize("name", ["a.jsonl", "quoted.csv", "a.jsonl.gz", "a.parquet"])
def test_standard_input_streams(same, name):
    data = SPELLINGS[name]
    same("score", "-", *TEXT, stdin=data if isinstance(data, bytes) else data.encode())


def test_a_named_encoding_streams(same, write):
    same("score", write("a.csv", table(records()).replace("猫", "ü").encode("cp1252")), *TEXT, "--encoding", "cp1252")


def test_text_files_give_the_same_ranking_and_name_the_same_lines(same, write):
    files = [write("old.txt", OLD), write("new.txt", "\r\n".join(NEW)), write("same.txt", OLD)]
    result = same("score", *files, "-r", write("ref.txt", REFERENCES), "-r", write("b.txt", sentences(SIZE, 9)), *TEXT)
    assert any("4 of 150 examples (line 1, 42, 83, ...)" in warning for warning in result["warnings"])


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
@pytest.mark.parametrize("more", [(), ("--cluster", "doc"), ("--cluster", "topic"), ("--baseline", "new")])
def test_comparisons_are_the_same(same, write, test, more):
    files = write("old.jsonl", records(id=str)), write("new.csv", table(records(NEW, id=str)))
    same("compare", *files, *TEXT, "--by", "topic", "--test", test, "--resamples", 200, *more)


@pytest.mark.parametrize("order", [lambda row: row["id"], lambda row: row["model"]])
def test_a_long_file_streams_with_its_systems_in_turn_or_one_after_another(same, write, order):
    rows = records(id=int, model=lambda n: "a") + records(NEW, id=int, model=lambda n: "b")
    rows[200]["reference"] = rows[290]["reference"] = "another"
    result = same("compare", write("all.jsonl", sorted(rows, key=order)), "--systems", "model", *TEXT)
    assert "references differ in 2 of 150 examples" in result["warnings"][0]


def labels(seed, choices="012"):
    return random.Random(seed).choices(choices, k=SIZE)


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_labels_that_show_late_are_fitted_and_type_the_earlier_ones(same, write, test):
    files = write("a.txt", labels(1)), write("b.txt", [*labels(2)[:-1], "n/a"])
    gold = write("gold.txt", sorted(labels(0)))
    same("compare", *files, "-r", gold, "-m", "f1", "-m", "accuracy", "-m", "kappa:labels=[0,1]", "--test", test)


TASKS = {
    "classification": [{"prediction": a, "label": b} for a, b in zip(labels(1, "abc"), labels(0, "abc"), strict=True)],
    "qa": [{"prediction": a, "answer": b} for a, b in zip(labels(1, "ABC"), labels(0, "ABC"), strict=True)],
    "tagging": [
        {"prediction": ["O", a], "reference": ["O", b]}
        for a, b in zip(*(labels(seed, ["O", "B-X", "B-Y"]) for seed in (0, 1)), strict=True)
    ],
    "summarization": records(),
}


@pytest.mark.parametrize("task", TASKS)
def test_the_report_of_a_task_is_the_same(both, write, task):
    whole, streamed = both("score", write("a.jsonl", TASKS[task]), "--task", task)
    assert (whole.status, streamed.out) == (0, whole.out)


LATE = {
    "classification": [{"prediction": n // 45, "label": n // 50} for n in range(SIZE)],
    "tagging": [{"prediction": ["O"], "reference": ["O"]}] * SIZE + TASKS["tagging"][:20],
}


@pytest.mark.parametrize("task", LATE)
def test_a_task_goes_by_the_labels_of_the_whole_file(same, write, task):
    (system,) = same("score", write("a.jsonl", LATE[task]), "--task", task)["systems"]
    assert "f1:average=macro" not in system["scores"]
    assert ("entity_f1" in system["scores"]) == (task == "tagging")


def test_a_late_answer_among_choices_is_refused(cli, write, monkeypatch):
    stream_files(monkeypatch)
    file = write("a.jsonl", [*TASKS["qa"], {"prediction": "Paris", "answer": "Paris"}])
    assert "a.jsonl:151" in cli("score", file, "--task", "qa").error


def test_a_late_example_past_a_limit_is_refused_before_a_model_is_run(both, write, monkeypatch):
    monkeypatch.setattr(tg.metrics.Ter, "traits", replace(tg.metrics.Ter.traits, runs_a_model=True))
    monkeypatch.setattr(summary, "Measured", None)
    file = write("a.jsonl", [*records(), {"prediction": "a " * 400_001, "reference": "a"}])
    whole, streamed = both("score", file, "-m", "bleu", "-m", "ter")
    assert streamed.error == whole.error
    assert "a.jsonl:151" in streamed.error


@pytest.mark.parametrize("failure", [KeyboardInterrupt, tg.ModelError("it is down.")])
def test_a_run_that_stops_midway_leaves_the_old_scores_and_nothing_else(cli, write, tmp_path, monkeypatch, failure):
    def failing(self, threads, measure=Measured.measure):
        if self.start:
            raise failure
        measure(self, threads)

    stream_files(monkeypatch)
    monkeypatch.setattr(Measured, "measure", failing)
    assert cli("score", write("a.jsonl", records()), "--per-example", write("each.csv", "old")).status in (3, 130)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "each.csv"]
    assert (tmp_path / "each.csv").read_text() == "old"


@pytest.mark.parametrize("command", ["score", "compare", "task"])
def test_the_page_to_share_is_the_same(both, write, command):
    files = write("a.jsonl", records()), write("b.jsonl", records(NEW))
    arguments = command, *files, *TEXT, "--by", "topic"
    if command == "task":
        arguments = "score", write("c.jsonl", TASKS["classification"]), "--task", "classification"
    whole, streamed = both(*arguments, "-f", "html")
    assert (whole.status, streamed.out) == (0, whole.out)


def test_the_movers_come_with_their_texts(both, write):
    whole, streamed = both("compare", write("a.txt", OLD), write("b.txt", NEW), "-r", write("r.txt", REFERENCES), *TEXT)
    assert "Moved most" in streamed.out
    assert streamed.out == whole.out


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_each_example_goes_to_its_file(cli, write, monkeypatch, tmp_path, suffix):
    files = [
        write(f"{x}.csv", table([{"prediction": p, "label": g} for p, g in zip(labels(x), labels(0), strict=True)]))
        for x in (1, 2)
    ]
    arguments = "score", *files, "-m", "accuracy", "-m", "kappa:labels=[0,1]", "--by", "label", "--per-example"
    assert cli(*arguments, f"whole.{suffix}").status == 0
    stream_files(monkeypatch)
    assert cli(*arguments, f"streamed.{suffix}").status == 0
    assert (tmp_path / f"streamed.{suffix}").read_text() == (tmp_path / f"whole.{suffix}").read_text()
    assert len(list(tmp_path.iterdir())) == 4


def broken(row, line):
    return lines(records()[:row]) + line + "\n" + lines(records()[row:])


FAULTS = {
    "cut.jsonl": (broken(120, '{"prediction": "a", '), "cut.jsonl:12"),
    "null.jsonl": (broken(120, '{"prediction": null, "reference": "a"}'), "null.jsonl:121"),
    "lacks.jsonl": (broken(120, '{"prediction": "a"}'), "lacks.jsonl:121"),
    "list.jsonl": (broken(120, "[1]"), "list.jsonl:121"),
    "byte.jsonl": (broken(120, "@").encode().replace(b"@", b"\xff"), "byte.jsonl:121"),
    "wide.csv": (table(QUOTED) + "a,b,c,d,e\n", "wide.csv, row 152"),
    "open.csv": (table(records()).replace(OLD[99], '"' + OLD[99]), "open.csv:101"),
    "short.jsonl.gz": (SPELLINGS["a.jsonl.gz"][:-40], "short.jsonl.gz"),
    "deep.jsonl": (broken(0, '{"prediction": ' + "[" * 5000 + "]" * 5000 + "}"), "deep.jsonl:1"),
    "deep": (broken(0, '{"prediction": ' + "[" * 5000 + "]" * 5000 + "}"), "deep:1"),
    "empty.jsonl": ("\n" * 2000, "empty.jsonl"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_by_the_same_line_and_leaves_the_old_results(both, write, tmp_path, name):
    content, place = FAULTS[name]
    whole, streamed = both("score", write(name, content), *TEXT, "--per-example", write("each.jsonl", "old"))
    assert streamed.error == whole.error
    assert place in streamed.error
    assert (tmp_path / "each.jsonl").read_text() == "old"


@pytest.mark.parametrize("better", ["output", "gold"])
def test_a_field_that_shows_late_does_not_take_a_role_over(both, write, better):
    rows = [{"response": "a", "answer": "a"} | ({better: "b"} if n >= 100 else {}) for n in range(SIZE)]
    whole, streamed = both("score", write("a.jsonl", rows))
    assert f'"{better}" is missing' in whole.error
    assert f'"{better}"' in streamed.error


def test_shards_name_their_fields_alike_but_may_lack_a_reference(cli, write):
    rows = [{"response": "a", "ref1": "b", "ref2": "a"}] * 12 + [{"Response": "a", "ref2": "a"}] * 12
    assert cli("score", shards(write, rows), "-m", "rouge1").status == 0
    error = cli("score", shards(write, [*rows, {"response": "a", "output": "b", "ref1": "a"}])).error
    assert 'part-2.jsonl:1: the prediction would be "output" here, but it is "response"' in error


def test_labels_of_two_types_are_refused_however_far_apart(both, write):
    rows = [{"prediction": 1, "label": 1}] * SIZE + [{"prediction": "a", "label": "a"}] * SIZE
    whole, streamed = both("score", write("a.jsonl", rows), "-m", "f1")
    assert streamed.error == whole.error


@pytest.mark.parametrize("sizes", [(SIZE, SIZE - 1), (60, SIZE)])
def test_unequal_lengths_are_refused(both, write, sizes):
    whole, streamed = both("score", write("a.txt", OLD[: sizes[0]]), "-r", write("r.txt", REFERENCES[: sizes[1]]))
    assert streamed.error == whole.error


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_field_that_no_row_has_is_refused(both, write, name):
    whole, streamed = both("score", write(name, SPELLINGS[name]), "--by", "topics")
    assert streamed.error == whole.error


def test_a_repeated_id_is_found_however_far_apart(same, both, write, monkeypatch):
    monkeypatch.setattr(stream, "HELD_HASHES", 50)
    file = write("a.jsonl", records(id=lambda n: n % 140))
    assert 'a.jsonl:141: duplicate id "0": line 1 has it too' in same("score", file, *TEXT)["warnings"][0]
    whole, streamed = both("score", file, "-r", file, *TEXT)
    assert streamed.error == whole.error


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("b.jsonl", records(id=int)[::-1], '"id" is not in the same order in r.jsonl and b.jsonl'),
        ("b.json", json.dumps(records(id=int), indent=1), "b.json is one JSON document"),
    ],
)
def test_what_cannot_stream_is_read_whole_with_a_warning(both, write, name, content, reason):
    references = write("r.jsonl", records(id=int))
    whole, streamed = both("score", write(name, content), "-r", references, *TEXT, streams=False)
    assert (streamed.status, streamed.out) == (0, whole.out)
    assert f"read whole into memory, because {reason}" in streamed.err


def shards(write, rows, folder="parts", size=12):
    for start in range(0, len(rows), size):
        write(f"{folder}/part-{start // size}.jsonl", rows[start : start + size])
    write(f"{folder}/_SUCCESS", "")
    write(f"{folder}/part-99.jsonl", "")
    return folder


@pytest.mark.parametrize("pattern", ["parts", "parts/*.jsonl"])
def test_shards_score_as_their_concatenation(cli, write, monkeypatch, pattern):
    few_buckets(monkeypatch)
    rows = records(sentences(SIZE, 5))
    shards(write, rows)
    whole = cli("score", write("parts.jsonl", rows), *TEXT, "--by", "topic", "-f", "json")
    assert cli("score", pattern, *TEXT, "--by", "topic", "-f", "json").json == alike(whole.json)


def test_shards_pair_with_references_that_are_cut_otherwise_and_name_their_own_lines(cli, write):
    references = write("r.txt", REFERENCES)
    whole = cli("score", write("a.txt", OLD), "-r", references, "-f", "json").json
    sharded = cli("score", shards(write, records()), "-r", references, "-f", "json").json
    assert sharded["systems"][0]["scores"]["bleu"]["interval"] == alike(
        whole["systems"][0]["scores"]["bleu"]["interval"]
    )
    assert "(line parts/part-0.jsonl:1, parts/part-3.jsonl:6, " in sharded["warnings"][0]


def test_a_list_of_files_is_shards_and_a_mapping_is_several_references(write, tmp_path):
    files = [tmp_path / write(f"{n}.txt", texts) for n, texts in enumerate((OLD, NEW, REFERENCES))]
    result = tg.evaluate_files("bleu", files[0], {"A": files[1], "B": files[2]})
    assert result["bleu"].value == tg.score("bleu", OLD, list(zip(NEW, REFERENCES, strict=True))).value
    with pytest.raises(tg.InputError, match=r"2\.txt:1: counting all their shards, this input has 300 examples"):
        tg.evaluate_files("bleu", files[0], files[1:])


def test_doubtful_shards_are_refused(cli, write):
    shards(write, records())
    assert "would overwrite it" in cli("score", "parts", "--per-example", "parts/part-1.jsonl").error
    assert "none matches it as a pattern" in cli("score", "parts/*.csv").error
    write("parts/notes.txt", "hello")
    assert "several kinds (.jsonl, .txt)" in cli("score", "parts").error


def test_results_go_to_a_standard_output_that_takes_only_text():
    with redirect_stdout(io.StringIO()):
        write_out(None, ["é", "\ud800"])
        assert sys.stdout.getvalue() == "é\\ud800"
