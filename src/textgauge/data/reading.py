"""Which reader a file gets."""

import importlib
from pathlib import PurePath

from textgauge.data.files import decode, read_bytes
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, suggest

# format -> its module in this package, its function, and the file names that mean it
FORMATS = {
    "text": ("text", "read_lines", (".txt", ".text")),
    "jsonl": ("json", "read_json_lines", (".jsonl", ".ndjson", ".jsonlines")),
    "json": ("json", "read_json", (".json",)),
    "csv": ("delimited", "read_csv", (".csv",)),
    "tsv": ("delimited", "read_tsv", (".tsv", ".tab")),
    "parquet": ("parquet", "read_parquet", (".parquet", ".pq")),
    "xlsx": ("xlsx", "read_xlsx", (".xlsx", ".xlsm")),
    "trec": ("trec", "read_trec", (".run", ".trec", ".qrels", ".qrel")),
    "conll": ("conll", "read_conll", (".conll", ".iob", ".iob2", ".bio")),
    "conllu": ("conllu", "read_conllu", (".conllu",)),
    "confusion": ("counts", "read_confusion", ()),
    "counts": ("counts", "read_counts", ()),
}

# What other files start with, and what to do about them.
UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip",
    b"%PDF-": "a PDF. Save its text, one example per line",
}


def bare_name(path: str) -> PurePath:
    """The file's name without its folder or a final .gz."""
    name = PurePath(PurePath(path).name)
    return PurePath(name.stem) if name.suffix.lower() == ".gz" else name


def read_table(path: str, reading: Reading, format: str | None = None, data: bytes | None = None) -> Table:
    """Read a file, or standard input for "-". Its format is as named, else as its content or its name shows.

    `data` is its content, where that has been read already.
    """
    data = read_bytes(path) if data is None else data
    refuse_unsupported(data, reading, format)
    module, function, _ = FORMATS[(format or format_of(path, data, reading)) if data else "text"]
    table: Table = getattr(importlib.import_module(f"{__package__}.formats.{module}"), function)(data, reading)
    if not len(table):
        raise no_examples(reading)
    return table


def refuse_unsupported(head: bytes, reading: Reading, format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise InputError(f'there is no input format "{format}".', place="--input-format", fix=suggest(format, FORMATS))
    for start, advice in UNSUPPORTED.items():
        if head.startswith(start):
            what, _, fix = advice.partition(". ")
            raise InputError(f"this file is {what}.", place=reading.name, fix=f"{fix[0].lower()}{fix[1:]}.")


def no_examples(reading: Reading) -> InputError:
    return InputError("this file has no examples.", place=reading.name, fix="check that it was written in full.")


def is_parquet(path: str, head: bytes) -> bool:
    """By the start of the file alone. A text could start with PAR1, but has no NUL."""
    return head.startswith(b"PAR1") and (b"\0" in head or bare_name(path).suffix.lower() in FORMATS["parquet"][2])


def format_of(path: str, data: bytes, reading: Reading) -> str:
    if data.startswith(b"PK\x03\x04"):
        return "xlsx"
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return "parquet"
    suffix = bare_name(path).suffix.lower()
    named = next((format for format, (_, _, suffixes) in FORMATS.items() if suffix in suffixes), None)
    if named not in (None, "text", "tsv", "conll") or (named == "tsv" and reading.task not in ("ranking", "tagging")):
        return named
    from textgauge.data.formats.text import format_of_first_line

    by_header = format_of_first_line(data, reading, named_as_text=named == "text")
    if by_header != "text" and named != "conll":
        return named if named == "tsv" else by_header
    return _task_format(data, reading) or named or "text"


def _task_format(data: bytes, reading: Reading) -> str | None:
    """TREC and CoNLL files go by any name, so their content has to tell."""
    if reading.task not in (None, "ranking", "tagging"):
        return None
    from textgauge.data.formats import conll, conllu, trec

    text = decode(data, reading.name, reading.encoding)
    if reading.task != "tagging" and trec.looks_like_trec(text, expected=reading.task == "ranking"):
        return "trec"
    if reading.task == "ranking":
        return None
    if conllu.looks_like_conllu(text):
        return "conllu"
    return "conll" if conll.looks_like_conll(text, reading) else None
