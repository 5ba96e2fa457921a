"""A file as people really save it gives the same examples as a clean one."""

import csv
import gzip
import io
import json
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgauge import InputError
from textgauge.cli.wording import in_flags
from textgauge.core.text_input import TEXT
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.scoring.files.dataset import Sources, load
from textgauge.scoring.files.fields import Fields

PREDICTIONS = ["NA", "null", "007", 'She said "no", twice; then left', "two\nlines", "", "=1+1", "café 北京"]
REFERENCES = ["N/A", "None", "7.0", '"Quoted" start', "tab\there", "not empty", "TRUE", "1e5"]
HEADER = ["id", "prediction", "reference"]
ROWS = [[f"0{n}", *pair] for n, pair in enumerate(zip(PREDICTIONS, REFERENCES, strict=True))]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)


@pytest.fixture
def read(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(name, content, encoding=None, **settings):
        (system,) = load(
            Sources([write(name, content)], **settings).with_encodings(encoding and [encoding])
        ).systems.values()
        examples = system.examples(TEXT)
        return examples.predictions, examples.references

    return call


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(*sheets, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"part{number}")
        for row in rows:
            sheet.append(row)
        for row in sheet.iter_rows():
            for cell in row:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
        edit(sheet)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
TEXTS = {
    "a.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "sep.csv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.csv": delimited(delimiter="\t"),
    "a.tsv": delimited(delimiter="\t"),
    "excel-unicode.txt": delimited(delimiter="\t"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "title.csv": 'Output of "run 7, final\n\n,,\n' + delimited(),
    "blank.csv": delimited([HEADER, [], *ROWS[:2], ["", "", ""], [" "], *ROWS[2:], []]),
    "padded.csv": delimited([[" ID", " Prediction\xa0", "REFERENCE "], *ROWS]),
    "margin.csv": delimited([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "names.csv": delimited([["id", "Hypothesis", "Gold"], *ROWS]),
    "a.jsonl": JSON_LINES,
    "blank.jsonl": JSON_LINES.replace("}\n", "}\n\n"),
    "lines.json": JSON_LINES,
    "unnamed.out": JSON_LINES,
    "array.json": json.dumps(RECORDS, indent=2),
    "array.jsonl": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"model": "m", "data": RECORDS}),
    "columns.json": json.dumps({"predictions": PREDICTIONS, "references": REFERENCES}),
    **{f"pandas-{orient}.json": FRAME.to_json(orient=orient) for orient in ("columns", "split", "index", "table")},
}
SAVINGS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_every_way_of_saving_gives_the_same_examples(read, name, saving):
    assert read(name + ".gz" * (saving == "gzip"), SAVINGS[saving](TEXTS[name])) == (PREDICTIONS, REFERENCES)


def test_parquet_and_xlsx(read):
    assert read("a.parquet", FRAME.to_parquet()) == (PREDICTIONS, REFERENCES)
    assert read("a.parquet.gz", gzip.compress(FRAME.to_parquet())) == (PREDICTIONS, REFERENCES)
    titled = [["Results"], [], [" Id ", "Output", "Expected"], *ROWS[:3], [], *ROWS[3:]]
    assert read("a.xlsx", workbook([["Notes"]], titled)) == (PREDICTIONS, REFERENCES)


def test_xlsx_numbers_read_as_the_sheet_shows_them(read):
    def pad(sheet):
        sheet["A2"].number_format = "000"

    book = workbook([["prediction", "reference"], [7, 7.0], [2.5, True]], edit=pad)
    assert read("a.xlsx", book) == (["007", "2.5"], ["7", "TRUE"])


def test_an_xlsx_display_format_is_not_lost_silently(cli, write):
    def percent(sheet):
        sheet["A2"].number_format = "0%"

    book = write("a.xlsx", workbook([["prediction", "reference"], [0.5, "50%"]], edit=percent))
    assert 'a.xlsx, row 2: "prediction" has 1 number or date with a display format' in cli("score", book).err


@pytest.mark.parametrize(("value", "cause"), [("=1+1", "no saved value"), ("#NAME?", "shows the error #NAME")])
def test_an_xlsx_cell_without_its_text_is_refused(read, value, cause):
    book = workbook([HEADER, *ROWS], edit=lambda sheet: sheet.cell(3, 2, value))
    with pytest.raises(InputError, match=rf'a.xlsx, row 3 \(id "01"\): .*{cause}'):
        read("a.xlsx", book)


def test_two_sheets_of_examples_need_a_choice(read):
    book = workbook([HEADER, *ROWS], [HEADER, ROWS[0]])
    with pytest.raises(InputError, match=r'"part0", "part1"(.|\n)*sheet="part0"'):
        read("a.xlsx", book)
    assert read("a.xlsx", book, sheet="part1") == (["NA"], ["N/A"])


@pytest.mark.parametrize(
    "rows",
    [
        [['"Hello," he said', "x"], ["b", 'a "b" c']],
        [['"opens here', "x"], ['closes here"', "y"]],
        [['"Yes"', "x"]],
    ],
)
def test_quotes_in_an_unquoted_tsv_are_text(read, rows):
    text = "".join("\t".join(row) + "\n" for row in [["prediction", "reference"], *rows])
    assert read("a.tsv", text) == tuple(map(list, zip(*rows, strict=True)))


# Not both a tab and a newline in one cell: that can be the very bytes of two rows of an unquoted TSV.
_cell = st.text("ab\",;\t '", max_size=6) | st.text("ab\",;\n '", max_size=6)


@given(st.lists(st.tuples(_cell, _cell), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_reads_back(cells, delimiter):
    rows = [[str(n), *pair] for n, pair in enumerate(cells)]
    content = delimited([HEADER, *rows], delimiter=delimiter).encode()
    table = read_table("a", Reading("a", HEADER.__contains__), "tsv" if delimiter == "\t" else "csv", content)
    assert list(zip(*table.columns.values(), strict=True)) == list(map(tuple, rows))


def test_several_references_in_columns_or_as_a_list(read):
    both = (["a", "b"], [["x", "y"], ["z"]])
    assert read("a.csv", "output,ref1,ref2\na,x,y\nb,z,\n") == both
    assert read("a.csv", "output,p,q\na,x,y\nb,z,\n", fields=["reference=p,q"]) == both
    assert read("a.csv", pd.DataFrame({"output": both[0], "references": both[1]}).to_csv()) == both
    assert read("a.parquet", pd.DataFrame({"output": both[0], "references": both[1]}).to_parquet()) == both


def test_lists_as_numpy_and_tuples_print_them(read):
    both = (["a", "b"], [["x y", "z"], ["z", "w"]])
    through_parquet = pd.read_parquet(io.BytesIO(pd.DataFrame({"output": both[0], "references": both[1]}).to_parquet()))
    assert read("a.csv", through_parquet.to_csv()) == both
    assert read("a.csv", pd.DataFrame({"output": both[0], "references": list(map(tuple, both[1]))}).to_csv()) == both
    assert read("a.csv", "output,reference,reference.1\na,x y,z\nb,z,w\n") == both


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("text", ["| Input | Output | Expected |", "a\nid, input, output, target\n|id|gold|label|"])
@pytest.mark.parametrize("header", [["prediction", "reference"], ["prediction", "other"]])
def test_a_table_inside_a_cell_is_not_the_header(header, text, delimiter):
    content = delimited([header, [text, "x"], ["b", "y"]], delimiter=delimiter, quoting=csv.QUOTE_ALL)
    table = read_table("a.csv", Reading("a", Fields.of().is_field), data=content.encode())
    assert table.columns["prediction"] == [text, "b"]


def test_pandas_json_with_named_rows(read):
    assert read("a.json", FRAME.set_index("q" + FRAME["id"]).to_json()) == (PREDICTIONS, REFERENCES)


def test_a_list_stays_text_where_the_task_is_to_write_lists(read):
    text = delimited([["output", "expected"], ['["a"]', '["a", "b"]']])
    assert read("a.csv", text) == (['["a"]'], ['["a", "b"]'])


def test_named_and_nested_fields(read):
    rows = [{"reply": {"choices": [{"text": "a"}]}, "output": "unused", "label": "x"}]
    assert read("a.jsonl", rows, fields=["prediction=reply.choices.0.text"]) == (["a"], ["x"])
    assert read("a.csv", "target,gold\na,x\n", fields=["prediction=Target"]) == (["a"], ["x"])


def test_a_named_encoding(read):
    assert read("a.csv", "output,gold\ncafé,é\n".encode("cp1252"), encoding="cp1252") == (["café"], ["é"])
    assert read("a.csv", "\ufeffoutput,gold\ncafé,é\n", encoding="cp1252") == (["café"], ["é"])
    for name in ("idna", "hex", "nonsense"):
        with pytest.raises(InputError, match=r"not a text encoding|not valid"):
            read("a.csv", b"output,gold\n\xe9,xn--\n", encoding=name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "output,gold\na,b\ncafé,é\n".encode("cp1252"), r"a.csv:3: byte 0xe9(.|\n)*--encoding"),
        ("a.csv", "output,candidate,gold\na,b,c\n", r'a.csv: "output", "candidate" could each(.|\n)*--field'),
        ("a.csv", "output,ground_truth,label\na,b,news\n", '"label", "ground_truth" could each'),
        ("a.csv", "output,gold,gold\na,b,c\n", "could each hold the reference"),
        ("a.csv", "output,gold\na,b\na, with a comma,b\n", "a.csv:3: this line has 3 cells, but the header has 2"),
        ("a.csv", 'output,gold\n"a,b\nc,d\n', "a.csv:2: a quote that opens here is never closed"),
        ("a.csv", "output,gold\na,b\nTotal: 1\n", 'a.csv:3: the field "gold" is missing'),
        ("a.csv", "output,gold\n", "a.csv: this file has no examples"),
        ("a.csv", "predicton,gold\na,b\n", "--field prediction=predicton"),
        ("a.jsonl", '{"output": "a", "gold": "b"}\n{"output": "a"\n{"output": "a"}\n', "a.jsonl:2: this is not valid"),
        ("a.jsonl", '{"output": "a", "gold": "b"}\n\n{"output": "a", "x": 1}\n', r'a.jsonl:3: .*"gold".*"output", "x"'),
        ("a.jsonl", '{"output": "a", "gold": "b"}\n["a", "b"]\n', "a.jsonl:2: .* is not an object"),
        ("a.jsonl", '{"output": "a", "output": "b", "gold": "b"}\n', 'a.jsonl:1: .*"output" twice'),
        ("a.json", '{"predictions": ["a"], "references": ["a", "b"]}', "predictions has 1, references has 2"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.xlsx", "", "no examples"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0 and so on", "old or password-protected"),
        ("a.xlsx", b"PK\x03\x04 cut short", "not a readable xlsx"),
        ("a.parquet", "text", "not a readable Parquet"),
        pytest.param("a.csv.gz", gzip.compress(b"output,gold\na,b\n")[:-9], "damaged or cut short", id="cut-gzip"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(InputError) as refusal:
        read(name, content)
    assert re.search(message, in_flags(refusal.value.message))
