import gzip
import json

import pandas as pd
import pytest

from textgauge.data import files as opening

TEXT = 'She said "no", twice;\nthen left. café 北京'
EVENTS = [
    {"id": "1", "time": "2026-03-01T09:00:00Z", "user": "7", "output": TEXT, "latency": 0.5, "tags": ["a", "b"]},
    {"id": "2", "time": "2026-03-02T09:00:00Z", "user": "8", "output": "NA", "thumbs": "up", "resolved": True},
    {"id": "1", "thumbs": "down", "resolved": False, "rating": 2},
]
FRAME = pd.DataFrame(EVENTS)
CSV = FRAME.to_csv(index=False)
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)
SAVED = {
    "plain.csv": CSV,
    "indexed.csv": FRAME.to_csv(),
    "excel.csv": b"\xef\xbb\xbf" + CSV.replace("\n", "\r\n").encode(),
    "mac.csv": CSV.replace("\n", "\r"),
    "german.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";", decimal=","),
    "titled.csv": f'Export of "March\n\n{CSV},,,\n\x1a',
    "joined.csv": f"{CSV}\ufeff{CSV}",
    "unicode.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "wide.csv": CSV.encode("utf-16"),
    "renamed.csv": CSV.replace("id,time,user,output", " ID ,Timestamp,User ID,response", 1),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "pandas.jsonl": FRAME.to_json(orient="records", lines=True),
    "events.log": "\n" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "array.json": json.dumps(EVENTS, indent=2),
    "pretty.jsonl": "\n".join(json.dumps(event, indent=2) for event in EVENTS),
}


def exported(cli, *options):
    return sorted(cli("feedback", "export", *options).out.splitlines())


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_alike_however_it_was_saved(cli, write, load, name):
    load(EVENTS, "--store", "clean.db")
    assert cli("feedback", "import", write(name, SAVED[name]), "--format", "json").json["added"] == 3
    assert exported(cli) == exported(cli, "--store", "clean.db")


@pytest.mark.parametrize("name", ["excel.csv", "wide.csv", "events.log"])
def test_a_chunk_may_end_anywhere(cli, write, load, monkeypatch, name):
    load(EVENTS, "--store", "clean.db")
    for size in range(176, 300, 14):
        monkeypatch.setattr(opening, "CHUNK_BYTES", size)
        assert cli("feedback", "import", write(name, SAVED[name]), "--store", f"{size}.db").status == 0
        assert exported(cli, "--store", f"{size}.db") == exported(cli, "--store", "clean.db")


def test_standard_input_and_a_second_import(cli):
    assert cli("feedback", "import", "-", "--format", "json", stdin=CSV.encode()).json["added"] == 3
    again = cli("feedback", "import", "-", "--format", "json", stdin=LINES.encode()).json
    assert (again["added"], again["duplicates"], again["outcomes"]) == (0, 3, ["rating", "resolved", "thumbs"])


GOOD_CSV = b'id,time,output,resolved\n1,2026-03-01,"two\nlines",yes\n%b\n3,2026-03-01,c,no\n'
GOOD_JSON = b'{"id": 1, "time": "2026-03-01", "output": "a"}\n\n\n%b\n{"id": 3, "time": "2026-03-01"}\n'


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("bad.csv", b"2,01/02/2026,b,no", "ambiguous"),
        ("bad.csv", b",2026-03-01,b,no", '"id" is missing'),
        ("bad.csv", b"2,2026-03-01,b,maybe", "not true, false"),
        ("bad.csv", b"2,2026-03-01,b,c,no", "5 cells"),
        ("bad.csv", b'2,2026-03-01,"b"c,no', "text follows a closing quote"),
        ("bad.csv", b"1,2026-03-01,other,no", "already recorded"),
        ("bad.jsonl", b'{"id": 2, "time": "2026-03-0', "not valid JSON"),
        ("bad.jsonl", b'{"id": 2, "id": 4, "time": "2026-03-01"}', "twice"),
        ("bad.jsonl", b"[2]", "not an object"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing_unless_skipped(cli, write, load, name, row, message):
    load([{"id": "old", "time": "2026-01-01"}])
    before = exported(cli)
    files = write("good.jsonl", [{"id": "new", "time": "2026-01-01"}]), name
    write(name, (GOOD_CSV if name.endswith("csv") else GOOD_JSON) % row)
    error = cli("feedback", "import", *files).error
    place = "bad.csv, row 3" if name == "bad.csv" else "bad.jsonl:4: "
    assert place in error
    assert message in error
    assert exported(cli) == before
    skipping = cli("feedback", "import", *files, "--skip-bad", "--format", "json")
    assert (skipping.json["added"], skipping.json["skipped"]) == (3, 1)
    assert f"skipped {place}" in skipping.err


@pytest.mark.parametrize("name", ["bad.csv", "bad.jsonl"])
def test_a_wrong_encoding_is_no_bad_row(cli, write, name):
    """Skipping would drop just the rows that have accents."""
    write(name, (GOOD_CSV if name.endswith("csv") else GOOD_JSON) % b"caf\xe9")
    error = cli("feedback", "import", name, "--skip-bad").error
    assert f"{name}:4: byte 0xe9" in error
    assert f"--encoding {name}=cp1252" in error
    assert exported(cli) == []


def test_a_quote_that_swallows_rows_cannot_be_skipped(cli, write):
    file = write("bad.csv", GOOD_CSV % b'2,2026-03-01,"b,no')
    assert (
        "bad.csv, row 3: a quote that opens here is never closed" in cli("feedback", "import", file, "--skip-bad").error
    )
    assert exported(cli) == []


def test_skipping_every_row_is_a_failure(cli, write):
    file = write("bad.csv", "key,time\n1,2026-03-01\n")
    assert "every row is bad" in cli("feedback", "import", file, "--skip-bad").error


def test_which_other_columns_are_outcomes(cli, write):
    rows = ["1,2026-03-01,DE,51,maybe,0,250", "2,2026-03-01,NO,52,yes,9.5,500", "3,2026-03-01,FR,53,no,0,750"]
    file = write("log.csv", ["id,time,country,session_id,resolved,revenue,latency_ms", *rows])
    assert 'log.csv:2: "resolved"' in cli("feedback", "import", file).error
    result = cli("feedback", "import", file, "--ignore", "resolved", "--format", "json").json
    assert result["outcomes"] == ["revenue"]
    assert '"country", "session_id".' in result["warnings"][0]
    assert cli("feedback", "report", "--format", "json").json["latency"]["p50"] == 0.5


def test_fields_can_be_named(cli, load, log):
    event = {"key": 5, "when": "01/02/2026 09:00", "meta": {"account": "ann"}, "vote": -1}
    fields = [f"--field={field}" for field in ("id=key", "time=when", "user=meta.account", "thumbs=vote", "model=llm")]
    result = load([event], *fields, "--date-order", "dmy", "--timezone", "Asia/Tokyo")
    assert result["warnings"] == ['events.jsonl: no row has "llm" (--field model=llm).']
    interaction, feedback = log.export()
    assert (interaction["id"], interaction["time"], interaction["user"]) == ("5", "2026-02-01T00:00:00Z", "ann")
    assert feedback["thumbs"] == "down"


def test_files_that_are_missing_empty_or_cut(cli, write):
    assert 'did you mean "empty.csv"' in cli("feedback", "import", write("empty.csv", "")[1:]).error
    assert "no events" in cli("feedback", "import", "empty.csv").err
    assert "cut short" in cli("feedback", "import", write("cut.gz", SAVED["packed.csv.gz"][:-9])).error
    assert "not a text encoding" in cli("feedback", "import", write("a.csv", "id,time"), "--encoding", "nope").error


def test_an_encoding_names_its_file(cli, write, log):
    files = [write(f"{n}.csv", f"id,time,output\n{n},2026-03-01,café\n".encode(n)) for n in ("cp1252", "utf8")]
    assert "cp1252.csv=cp1252" in cli("feedback", "import", *files, "--encoding", "cp1252").error
    assert cli("feedback", "import", *files, "--encoding", "cp1252.csv=cp1252").status == 0
    assert [event["output"] for event in log.export()] == ["café", "café"]


def test_an_export_imports_to_the_same_store(cli, load):
    load([*EVENTS, {"id": "1", "thumbs": "up", "comment": "On second thoughts"}, {"id": "9", "comment": "early"}])
    assert cli("feedback", "export", "-o", "all.jsonl").status == 0
    assert cli("feedback", "import", "all.jsonl", "--format", "json").json["added"] == 0
    assert cli("feedback", "import", "all.jsonl", "--store", "copy.db").err == ""
    for command in (["export"], ["report", "--format", "json"]):
        assert cli("feedback", *command).out == cli("feedback", *command, "--store", "copy.db").out
    assert "would overwrite it" in cli("feedback", "report", "-o", "textgauge.db").error


def test_an_import_says_which_outcomes_are_gated(cli, load):
    event = {"id": 1, "time": "2026-03-01", "retries": 2, "resolved": True, "rating": 3, "outcomes": {"revenue": 9}}
    result = load([event], "--lower-is-better", "Retries")
    assert (result["directions"], result["warnings"]) == ({"rating": True, "retries": False}, [])
    assert "a direction: resolved, revenue." in " ".join(cli("feedback", "import", "events.jsonl").out.split())


def test_an_ignored_name_that_no_row_has_is_warned_of(load):
    event = {"id": 1, "time": "2026-03-01", "a": 1, "b": 0, "c": 1, "feedback": {"d": 1, "e": 1}}
    result = load([event], *(f"--ignore={name}" for name in ("a,b", "C", "d", "feedback.e")))
    assert result["outcomes"] == ["a", "b"]
    assert [warning.partition(", so")[0] for warning in result["warnings"]] == ['events.jsonl: no row has "a,b"']


@pytest.mark.parametrize("option", ["--ignore=output", "--field=comment=output"])
def test_a_column_that_is_set_aside_leaves_its_field_to_a_synonym(load, log, option):
    assert load([{"id": 1, "time": "2026-03-01", "output": "raw", "response": "Hello"}], option)["warnings"] == []
    assert next(log.export())["output"] == "Hello"


@pytest.mark.parametrize(
    ("fields", "message"),
    [(["request_id=id"], "the role comes first"), (["user"], "not ROLE=COLUMN"), (["id=a", "ID=b"], "named twice")],
)
def test_a_bad_field_is_refused_as_in_other_commands(cli, write, fields, message):
    assert message in cli("feedback", "import", write("a.csv", CSV), *(f"--field={field}" for field in fields)).error


def test_a_sheet_can_be_named(cli, tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        FRAME[:1].to_excel(book, sheet_name="Old", index=False)
        FRAME.to_excel(book, sheet_name="New", index=False)
    assert cli("feedback", "import", "log.xlsx", "--sheet", "New", "--format", "json").json["added"] == 3


def test_the_format_can_be_named(cli, write):
    for name, format, content in (("a.csv", "jsonl", LINES), ("b.json", "csv", CSV)):
        assert cli("feedback", "import", write(name, content), "--input-format", format).status == 0
    for named in ([], ["--input-format", "parquet"]):
        assert cli("feedback", "import", "-", *named, "-f", "json", stdin=FRAME.to_parquet()).json["duplicates"] == 3
    assert 'did you mean "csv"' in cli("feedback", "import", "a.csv", "--input-format", "cvs").error
