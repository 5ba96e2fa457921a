import gzip
import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.web.uploading import Desk

LIMIT = 1_000_000
PAIR = "prediction,reference\na cat,the cat\n"


@pytest.fixture
def desk(client):
    return Desk(client(max_upload=LIMIT))


def workbook(cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for address, value in cells.items():
        book.active[address] = value
    book.save(file)
    return file.getvalue()


def sharing_one_text(times):
    """As spreadsheet programs save it: the text once, and its number in each cell."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>a</t></si><si><t>{'a' * 30_000}</t></si></sst>")
        rows = '<row><c t="s"><v>1</v></c></row>' * times
        archive.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    return file.getvalue()


def parquet(column, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"prediction": column}), file, compression="zstd", **options)
    return file.getvalue()


LONG = "a" * 20_000
HUGE = {
    "gzip": lambda: gzip.compress(b"a" * 1_000_000) * 500,
    "xlsx, compressed": lambda: workbook({f"A{n}": f"{n}{LONG}" for n in range(1, 100)}),
    "xlsx, far cells": lambda: workbook({"A1": "prediction"} | {f"XFD{row}": "a" for row in range(1, 5000)}),
    "xlsx, a shared text": lambda: sharing_one_text(100),
    "xlsx in gzip": lambda: gzip.compress(sharing_one_text(100)),
    "Parquet, compressed": lambda: parquet([LONG] * 100, use_dictionary=False),
    "Parquet, many rows": lambda: parquet(pa.nulls(1_000_000, pa.string())),
    "Parquet, a shared text": lambda: parquet([LONG] * 100),
    "Parquet, a shared text in lists": lambda: parquet([[{"text": LONG}] * 100]),
    "Parquet, a shared start": lambda: parquet([LONG] * 100, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
}


@pytest.mark.parametrize("make", HUGE.values(), ids=HUGE)
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(desk, make):
    error = desk.upload({"data": make()}, 413)["error"]
    assert (error["place"], error["cause"]) == ("data", "unpacked, this upload is larger than the limit of 1 MB.")


def test_files_under_the_limit_pass(desk):
    files = {"a": sharing_one_text(10), "b": parquet([LONG] * 10), "c": gzip.compress(PAIR.encode())}
    assert [file["size"] for file in desk.upload(files)["files"]] == [300_000, 200_000, len(PAIR)]
    assert desk.score({"a.CSV.gz": files["c"]})["result"]["systems"][0]["name"] == "a"


def test_a_faulty_gzip_is_named(desk):
    packed = gzip.compress(PAIR.encode())
    assert "cut short" in desk.upload({"a.gz": packed[:-9]}, 422)["error"]["cause"]
    assert "twice" in desk.upload({"a.gz": gzip.compress(packed)}, 422)["error"]["cause"]


def test_the_limits_on_what_is_scored(desk):
    half = gzip.compress(b"a\n" * 300_000)
    desk.upload({"a": half, "b": half}, 413)
    assert "together" in desk.score({"a": half}, {"b": half}, 413)["error"]["cause"]
    counts = {"c": "tp=1000000 fp=1 fn=0 tn=0"}
    for ask in (desk.inspect, desk.score):
        assert "1,000,001 predictions" in ask(counts, None, 413, input_format="counts")["error"]["cause"]
    many = {"a.csv": "n,pred,gold\n" + "".join(f"{n},a,a\n" for n in range(101))}
    assert desk.score(many, None, 413, by=["n"])["error"]["place"] == "“Slice by”"
    assert "101 systems" in desk.score(many, None, 413, systems="n")["error"]["cause"]


def test_a_name_is_only_a_label(desk, tmp_path):
    (tmp_path / "there.txt").write_text("something else\n")
    names = ["-", "../x", "out.txt", "out.txt", "there.txt", "n" * 300]
    answer = desk.score([(name, "a " * n) for n, name in enumerate(names, 1)], {"out.txt": "a"}, metrics=["rouge1"])
    systems = answer["result"]["systems"]
    assert [system["name"] for system in systems] == ["-", "../x", "out", "out (2)", "there", "n" * 255]
    assert [system["scores"]["rouge1"]["parts"]["precision"] for system in systems] == [1 / n for n in range(1, 7)]
    assert answer["command"].startswith("textgauge score ./- ../x out.txt 'out (2).txt' there.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["there.txt"]
    assert not (tmp_path.parent / "x").exists()
    assert desk.http.post("/api/datasets/results", json={"outputs": ["there.txt"]}).status_code == 404


def test_what_was_used_longest_ago_makes_room(desk):
    first = desk.score({"a.csv": PAIR})
    for _ in range(5):
        desk.score({"b.csv": PAIR})
    assert desk.get(first).json() == first  # it is scored again
    for _ in range(5):
        desk.upload({"large.txt": gzip.compress(b"a" * LIMIT)})
    error = desk.http.post("/api/datasets/results", json=first["request"]).json()["error"]
    assert error["fix"] == "add the files again."
    desk.get({"id": "unknown"}, status=404)


def test_no_upload_outlives_the_server_even_when_it_is_killed(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    server = serve()
    desk = Desk(server.http)
    desk.score({"a.csv": PAIR})
    desk.score({"b.csv": "no,such\nfields,here"}, status=422)
    server.kill()
    assert list(tmp_path.iterdir()) == []
    kept = sorted(path.name for path in server.folder.rglob("*") if path.is_file())
    assert kept == [".gitignore", "server.log", "token"]
