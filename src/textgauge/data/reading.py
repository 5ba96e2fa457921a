"""Which reader a file gets, and its rows as one table, as chunks or as records."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from operator import itemgetter
from typing import Any, NamedTuple

from textgauge.data.files import File, head_text
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, suggest
from textgauge.messages import Option, Place


class Format(NamedTuple):
    reader: str  # module.function under formats/: from a File and a Reading to an iterator of Tables
    suffixes: tuple[str, ...] = ()
    is_chunked: bool = False  # otherwise the reader gives one table


FORMATS = {
    "text": Format("text.read_lines", (".txt", ".text"), is_chunked=True),
    "jsonl": Format("json.read_json_lines", (".jsonl", ".ndjson", ".jsonlines"), is_chunked=True),
    "json": Format("json.read_json", (".json",), is_chunked=True),
    "csv": Format("delimited.read_csv", (".csv",), is_chunked=True),
    "tsv": Format("delimited.read_tsv", (".tsv", ".tab"), is_chunked=True),
    "parquet": Format("parquet.read_parquet", (".parquet", ".pq"), is_chunked=True),
    "xlsx": Format("xlsx.read_xlsx", (".xlsx", ".xlsm")),
    "trec": Format("trec.read_trec", (".run", ".trec", ".qrels", ".qrel")),
    "conll": Format("conll.read_conll", (".conll", ".iob", ".iob2", ".bio")),
    "conllu": Format("conll.read_conllu", (".conllu",)),
    "confusion": Format("counts.read_confusion"),
    "counts": Format("counts.read_counts"),
}
# What other files start with -> what they are, and what to do about it.
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": ("an old or password-protected Office file", "save it as .xlsx or CSV."),
    b"\xfd7zXZ": ("compressed with xz", "unpack it, or use gzip."),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "unpack it, or use gzip."),
    b"%PDF-": ("a PDF", "save its text, one example per line."),
}


def read_table(path: str, reading: Reading, format: str | None = None, data: bytes | None = None) -> Table:
    """All of a file, or of standard input for "-". `data` is its content, where that has been read already."""
    return Table.join(list(read_chunks(File.at(path) if data is None else File(path, data), reading, format)))


def read_chunks(file: File, reading: Reading, format: str | None = None) -> Iterator[Table]:
    """A file's rows, in tables that are not empty. Its format is as named, else as its content or its name shows.

    A chunk is about a quarter of a megabyte of the file, unless `is_chunked` says otherwise.
    """
    is_empty, warnings = True, []
    for table in _tables(file, reading, format_of(file, reading, format)):
        warnings += table.warnings
        if len(table):
            yield replace(table, warnings=warnings)
            is_empty, warnings = False, []
    if is_empty:
        raise InputError("this file has no examples.", place=reading.name, fix="check that it was written in full.")


def read_records(
    file: File, reading: Reading, warnings: list[str], format: str | None = None
) -> Iterator[tuple[Place, dict[str, Any] | InputError]]:
    """Each row's place and its fields by name. A row that cannot be read comes as its error, and the rest follow."""
    chosen = format_of(file, replace(reading, task="records"), format)
    if chosen == "text" and format is None:  # which has no fields
        chosen = "jsonl" if head_text(file, reading.encoding).lstrip().startswith(("{", "[")) else "csv"
    for table in _tables(file, replace(reading, keeps_bad_rows=True), chosen):
        warnings += table.warnings
        good = zip(table.numbers, map(table.place, range(len(table))), table.records(), strict=True)
        bad: Any = [(number, error.place, error) for number, error in table.bad_rows]
        for _, place, record in merge(good, bad, key=itemgetter(0)) if bad else good:
            yield place, record


def is_chunked(file: File, reading: Reading, format: str | None = None) -> bool:
    """Whether `read_chunks` reads this file in bounded memory."""
    chosen = format_of(file, reading, format)
    if chosen in ("json", "jsonl"):
        from textgauge.data.formats.json import has_value_per_line

        return has_value_per_line(file, reading, chosen)
    return FORMATS[chosen].is_chunked


def _tables(file: File, reading: Reading, format: str) -> Iterator[Table]:
    module, _, function = FORMATS[format].reader.partition(".")
    if file.head:
        yield from getattr(importlib.import_module(f"{__package__}.formats.{module}"), function)(file, reading)


def is_parquet(file: File) -> bool:
    """A text could start with PAR1, but has no NUL."""
    return file.head.startswith(b"PAR1") and (b"\0" in file.head or file.suffix in FORMATS["parquet"].suffixes)


def format_of(file: File, reading: Reading, named: str | None = None) -> str:
    if named is not None and named not in FORMATS:
        fix = suggest(named, FORMATS)
        raise InputError(f'there is no input format "{named}".', place=Option("input_format"), fix=fix)
    for start, (what, fix) in _UNSUPPORTED.items():
        if file.head.startswith(start):
            raise InputError(f"this file is {what}.", place=reading.name, fix=fix)
    if named is not None:
        return named
    if file.head.startswith(b"PK\x03\x04"):
        return "xlsx"
    if is_parquet(file):
        return "parquet"
    by_name = next((name for name, format in FORMATS.items() if file.suffix in format.suffixes), None)
    is_plain_tsv = by_name == "tsv" and reading.task not in ("ranking", "tagging")
    if by_name and (is_plain_tsv or by_name not in ("text", "tsv", "conll")):
        return by_name
    from textgauge.data.formats.text import format_of_first_line

    text = head_text(file, reading.encoding)
    by_header = format_of_first_line(text, reading, named_as_text=by_name == "text")
    if by_header != "text" and by_name != "conll":
        return by_name if by_name == "tsv" else by_header
    return _task_format(text, reading) or by_name or "text"


def _task_format(text: str, reading: Reading) -> str | None:
    """TREC and CoNLL files go by any name, so their content has to tell."""
    if reading.task not in (None, "ranking", "tagging"):
        return None
    from textgauge.data.formats import conll, trec

    if reading.task != "tagging" and trec.looks_like_trec(text, expected=reading.task == "ranking"):
        return "trec"
    if reading.task == "ranking":
        return None
    if conll.looks_like_conllu(text):
        return "conllu"
    return "conll" if conll.looks_like_conll(text, reading) else None
