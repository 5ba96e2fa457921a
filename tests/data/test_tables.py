"""Readers give the same table at any chunk size, and spend nothing on what is not used."""

import csv
import datetime
import io
import json
import tracemalloc
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts import build_column_names
from textgauge import InputError
from textgauge.data import files
from textgauge.data.columns import column_named
from textgauge.data.formats import parquet
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.scoring.files.fields import Fields


def read(name, content):
    content = content.encode() if isinstance(content, str) else content
    return read_table(name, Reading(name, Fields.of().is_field, has_empty_examples=True), data=content)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


_cells = st.text('ab",\n é', max_size=12)


@given(st.lists(st.tuples(_cells, _cells), min_size=1, max_size=8), st.integers(1, 60), st.sampled_from(",;\t"))
def test_csv_reads_back_at_any_chunk_size(cells, size, delimiter):
    rows = [("plain", "text", "here")] * 210 + [(f"q{n}", *pair) for n, pair in enumerate(cells)]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("id", "prediction", "reference"), *rows])
    whole = read("a.csv", text.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK_BYTES", size)
        chunked = read("a.csv", text.getvalue())
    assert list(zip(*chunked.columns.values(), strict=True)) == rows
    assert list(map(chunked.place, range(len(rows)))) == list(map(whole.place, range(len(rows))))


_records = st.dictionaries(st.sampled_from("abcd"), st.none() | st.integers() | st.text(max_size=3) | st.just([1]))


@given(st.lists(_records, min_size=1, max_size=20), st.integers(1, 60), st.sampled_from([None, 1]))
def test_json_lines_read_back_at_any_chunk_size(records, size, indent):
    text = '{"a": 0}\n' + "".join(json.dumps(record, indent=indent) + "\n" for record in records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK_BYTES", size)
        table = read("a.jsonl", text)
    assert table.records() == [{"a": 0}, *records]
    assert table.take(range(len(records), 0, -1)).between(0, 3).records() == records[::-1][:3]


@pytest.mark.parametrize("bad", [b"\xe9", b"\xed\xa0\x80", b"\xc0\xaf"])
def test_json_lines_are_decoded_strictly_to_the_end(bad):
    with pytest.raises(InputError, match=r"a.jsonl:50001: byte 0x"):
        read("a.jsonl", b'{"a": "b"}\n' * 50_000 + b'{"a": "%s"}\n' % bad)


def test_json_that_python_writes_is_read_exactly():
    values = [2**80, float("inf"), "\ud83d", 0.1]
    assert read("a.jsonl", "".join(json.dumps({"a": value}) + "\n" for value in values)).cells("a") == values


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_quoted_empty_cells_are_an_example_and_bare_separators_are_not(name):
    text = 'prediction,reference\na,b\n"",""\n,\n\nc,d\n'.replace(",", "\t" if name == "a.tsv" else ",")
    assert read(name, text).cells("prediction") == ["a", "", "c"]


def test_after_a_cell_of_several_lines_a_place_is_the_spreadsheets_row(cli, write):
    text = 'Results\n\nid,prediction,reference\nq1,a,b\nq2,"one\ntwo\nthree",b\n\nq3,a\n'
    table = read("a.csv", text)
    assert list(map(table.place, range(3))) == ["a.csv:4", 'a.csv, row 5 (id "q2")', 'a.csv, row 7 (id "q3")']
    assert 'a.csv, row 7 (id "q3"): the field "reference" is missing' in cli("score", write("a.csv", text)).error


@pytest.mark.parametrize(
    "header",
    ["predict,label", "Predicted label,True label", "Predicted,Actual", "actual,expected", "predictedLabel,yTrue"],
)
def test_usual_headers(header):
    table = read("a.csv", f"{header}\na,b\n")
    assert [Fields.of().find(table, role) for role in ("prediction", "reference")] == [[x] for x in header.split(",")]


def test_a_key_for_each_row_costs_memory_in_proportion(cli, write):
    file = write("a.jsonl", [{"prediction": "a", "reference": "a", f"key{n}": n} for n in range(5000)])
    cli("score", write("warm.txt", "a"), "-r", "warm.txt")
    assert peak_bytes(lambda: cli("score", file, "-m", "chrf", "-f", "json").json) < 40_000_000  # dense: 200 MB


def parquet_file(**columns):
    pq.write_table(pa.table(columns), data := io.BytesIO())
    return data.getvalue()


def test_parquet_types():
    time, kind = 1_700_000_000_000_000_001, pa.timestamp("ns")
    content = parquet_file(
        time=pa.array([time], kind),
        meta=pa.array([{"at": [time], "topic": "a"}], pa.struct([("at", pa.list_(kind)), ("topic", pa.string())])),
        label=[Decimal("2.00")],
        labels=[[Decimal("0.10")]],
        grades=pa.array([[("d1", 1)]], pa.map_(pa.string(), pa.int8())),
        future=pa.array([2**62], pa.timestamp("us")),
    )
    table = read("a.parquet", content)
    assert table.cells("time") == [datetime.datetime(2023, 11, 14, 22, 13, 20)]
    assert table.cells(column_named(table, "meta.topic", "")) == ["a"]
    assert repr([table.cells(name) for name in ("label", "labels", "grades")]) == "[[2], [[0.1]], [{'d1': 1}]]"
    with pytest.raises(InputError, match=r'a.parquet, row 1: "future": its values cannot be read'):
        table.cells("future")


def test_unused_parquet_columns_are_never_converted(cli, write, monkeypatch):
    converted, convert = [], parquet._Column._cells.func
    monkeypatch.setattr(parquet._Column, "_cells", property(lambda x: converted.append(x.array.type) or convert(x)))
    content = parquet_file(
        prediction=["a", "b"] * 2, reference=["a"] * 4, s=list("xxyy"), id=list("1221"), v=[[0.5]] * 4
    )
    assert cli("compare", write("a.parquet", content), "--systems", "s", "-m", "chrf").status == 0
    assert set(converted) == {pa.string()}


@pytest.mark.parametrize("sheet", ["data", "other"])
def test_a_styled_cell_in_the_far_corner_costs_nothing(sheet):
    book = openpyxl.Workbook()
    book.create_sheet("other")
    for row in (["prediction", "reference"], ["a", "b"]):
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book[sheet]["XFD1048576"].number_format = "0%"
    book.save(data := io.BytesIO())
    assert peak_bytes(lambda: read("a.xlsx", data.getvalue())) < 5_000_000
    assert read("a.xlsx", data.getvalue()).records() == [{"prediction": "a", "reference": "b"}]


def test_the_page_of_column_names_is_current():
    written = build_column_names.PAGE.read_text("utf-8")
    assert written == build_column_names.page(), "run: python scripts/build_column_names.py"


def test_a_rare_fields_values_are_found_without_passing_every_row():
    from textgauge.data.table import Sparse, Table, Unreadable

    size = 10**12
    table = Table("rare", {"note": Sparse(size, {7: 1.5, 9: Unreadable("", "")})}, range(size))
    assert table.readable("note") == [1.5]
