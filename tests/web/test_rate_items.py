"""From an uploaded file to a study."""

import gzip
import io
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.web.rating import SYSTEMS, as_csv, export, rows, sheet, start, upload

PAIRS = [{"prompt": f"Q{n}", "response_a": f"first {n}", "response_b": f"second {n}"} for n in range(4)]


def preview(http, content, name="items.csv", **form):
    answer = upload(http, "inspect", content, name, **form)
    assert answer.status_code == 200, answer.text
    return answer.json()


def workbook(records, *titles):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title in titles:
        page = book.create_sheet(title)
        for row in [list(records[0]), *(list(record.values()) for record in records)]:
            page.append(row)
    book.save(file)
    return file.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.json", lambda records: json.dumps(records).encode()),
        ("a.jsonl", lambda records: "\n".join(map(json.dumps, records)).encode()),
        ("../a.CSV.gz", lambda records: gzip.compress(as_csv(records))),
        ("a.tsv", lambda records: as_csv(records).decode().replace(",", "\t").encode("utf-16")),
        ("a.csv", lambda records: b"Export of Monday\n\n" + as_csv(records).replace(b",", b";")),
        ("-", as_csv),
        ("a.xlsx", lambda records: workbook(records, "items")),
        ("a.parquet", parquet),
    ],
)
def test_every_format_gives_the_same_items(client, name, encode):
    http = client()
    found = preview(http, encode(rows(4)), name)
    assert found | {"warnings": []} == preview(http, rows(4))
    assert (found["n_items"], found["n"], found["systems"]) == (4, 12, list(SYSTEMS))
    assert not Path("textgauge.db").exists()


@pytest.mark.parametrize(
    ("records", "task", "n_items", "n", "systems"),
    [
        (rows(4), "pick", 4, 12, sorted(SYSTEMS)),
        ([{k: v for k, v in row.items() if k != "id"} for row in rows(4)], "pick", 4, 12, sorted(SYSTEMS)),
        ([row | {"id": at} for at, row in enumerate(rows(4))], "pick", 4, 12, sorted(SYSTEMS)),
        ([row | {"id": at, "doc_id": row["id"]} for at, row in enumerate(rows(4))], "score", 4, 12, list(SYSTEMS)),
        (PAIRS, "pick", 4, 4, ["response_a", "response_b"]),
        (PAIRS, "score", 4, 8, ["response_a", "response_b"]),
        ([row | {"model_a": "old", "model_b": "new"} for row in PAIRS], "pick", 4, 4, ["old", "new"]),
        ([{"text": "one"}, {"text": "two"}], "score", 2, 2, []),
    ],
)
def test_shapes(client, records, task, n_items, n, systems):
    found = preview(client(), records, task=task)
    assert (found["n_items"], found["n"], found["systems"]) == (n_items, n, systems)


def test_unusual_columns_can_be_chosen(client):
    http, records = client(), [{"Frage": f"F{n}", "alt": "x", "neu": "y", "answer": "z"} for n in range(3)]
    assert (
        preview(http, [{"Frage": "F", "alt": "x"}])["problem"]["fix"] == "choose the column that holds each response."
    )
    found = preview(http, records, task="pick", field=["question=Frage", "response_a=alt", "response_b=neu"])
    assert found["first"][0] == {
        **{"item": "1", "system_a": "alt", "system_b": "neu", "response_a": "x", "response_b": "y"},
        **{"question": "F0", "reference": "z", "context": None},
    }
    assert preview(http, records, field=["response=neu", "reference="])["fields"] == {"response": "neu"}


@pytest.mark.parametrize(
    ("records", "task", "said"),
    [
        (rows(1) * 2, "score", 'items.csv:5 item "case-1" has a response by "zebra-large" already, at items.csv:2'),
        (rows(2)[::3], "pick", "no item has two responses"),
        ([row | {"question": row["model"]} for row in rows(1)], "pick", "another question"),
        ([row | {"id": 1} for row in PAIRS], "pick", "has this pair already"),
        ([row | {"model_a": "m", "model_b": "m"} for row in PAIRS], "pick", "on both sides"),
        ([{"id": n // 200, "model": n % 200, "output": "x"} for n in range(5000)], "pick", "limit of 10,000"),
    ],
)
def test_items_that_cannot_be_rated_are_refused(client, records, task, said):
    http = client()
    assert said in "{place} {cause}".format(**preview(http, records, task=task)["problem"])
    assert upload(http, "studies", records, task=task, study="s", raters=1).status_code == 422
    assert http.get("/api/rate/studies").json() == {"studies": []}


def test_what_is_left_out_or_gives_a_system_away_is_said(client):
    records = [*rows(2), {"id": "lone", "question": "?", "model": "yak-medium", "output": "I am Yak-Medium."}]
    assert preview(client(), records, task="pick")["warnings"] == [
        "1 item left out, with only one response (first at items.csv:8).",
        "raters can see the system's name in 1 response (first at items.csv:8).",
    ]


@pytest.mark.parametrize(
    ("name", "content", "form"),
    [
        ("a.csv", "id,output\n1,café\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("a.xlsx", workbook([{"id": 1, "output": "café"}], "one", "two"), {"sheet": "two"}),
    ],
    ids=["encoding", "sheet"],
)
def test_a_refusal_names_the_control_that_mends_it(client, name, content, form):
    assert f"“{next(iter(form)).capitalize()}”" in upload(client(), "inspect", content, name).json()["error"]["fix"]
    assert preview(client(), content, name, **form)["first"][0]["response_a"] == "café"


@pytest.mark.parametrize(
    ("content", "status"),
    [(b"", 422), (b"\x1f\x8bxx", 422), (b"PK\x03\x04xx", 422), (gzip.compress(b"a" * 51_000_000, 1), 413)],
    ids=["empty", "gzip", "zip", "too large"],
)
def test_a_bad_file_is_refused_by_its_own_name(client, content, status):
    answer = upload(client(), "inspect", content, "mine.csv")
    assert (answer.status_code, answer.json()["error"]["place"]) == (status, "mine.csv")


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ({"study": "pilot"}, "already"),
        ({"study": " "}, "no name"),
        ({"rater": []}, "no raters"),
        ({"rater": ["Ana", "ana "]}, "two raters"),
        ({"raters": 5, "overlap": 0}, "cannot be shared out"),
        ({"overlap": 20}, "it must be at most 1, not '20'"),
        ({"rubric": "mine.json"}, "not a rubric"),
        ({"rubric": '"mine.json"'}, "not a rubric"),
        ({"rubric": "reference"}, "compares with a reference"),
        ({"rubric": "grounded"}, "needs the source passages"),
        ({"rubric": '{"criteria": {"tone": "0-100"}}'}, "a button for each score"),
        ({"rubric": '{"criteria": {"tone": "0-0.5"}}'}, "a button for each score"),
        ({"rubric": '{"criteria": ["\\ud800"]}'}, "half of a character"),
        ({"field": "colour=id"}, "no role"),
    ],
)
def test_a_bad_plan_makes_nothing(client, write, form, said):
    http = client()
    write("mine.json", '{"criteria": ["tone"]}')
    start(http, rows(3))
    answer = upload(http, "studies", rows(3), **{"study": "other", "rater": ["Ana"], **form})
    assert (answer.status_code, said in answer.text) == (422, True), answer.text
    assert [study["name"] for study in http.get("/api/rate/studies").json()["studies"]] == ["pilot"]


def test_texts_reach_the_rater_whole(client):
    http, text = client(), " two\n\nlines\0 שלום " * 100
    content = json.dumps([{"question": "Q", "contexts": ["one", "two"], "output": text}]).encode()
    (rater,) = start(http, content, name="a.json", rater=["Ana"], rubric="grounded")["raters"]
    (item,) = sheet(http, rater)["items"]
    assert (item["responses"], item["context"]) == ([text], "Passage 1:\none\n\nPassage 2:\ntwo")


@pytest.mark.parametrize(("records", "task"), [(rows(3), "pick"), (PAIRS, "score")])
def test_the_exported_items_start_the_same_study_again(client, records, task):
    http = client()
    n = start(http, records, task=task)["n"]
    items = export(http, "items").content
    assert start(http, items, task=task, study="again")["n"] == n
    assert export(http, "items", study="again").content == items


def test_a_column_of_ids_is_refused_as_the_systems(client):
    pairs = [PAIRS[0] | {"model_a": f"a{n}", "model_b": f"b{n}"} for n in range(101)]
    assert "202 systems" in preview(client(), pairs, task="pick")["problem"]["cause"]


def test_a_fault_in_a_rubrics_json_is_placed(client):
    error = upload(client(), "studies", PAIRS, study="s", raters=1, rubric='{"criteria": ["a",]}').json()["error"]
    assert (error["place"], "not valid JSON" in error["cause"]) == ("rubric", True)


def test_a_warning_about_the_file_names_no_flag(client):
    (warning,) = preview(client(), b'{"output": "a"}\n{"output": "b"}\n', "items.txt")["warnings"]
    assert warning.endswith("end the file's name in .jsonl.")
