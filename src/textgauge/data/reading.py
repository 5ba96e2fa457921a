"""Which reader a file gets, and its rows as one table, as chunks or as records."""

import importlib
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from heapq import merge
from operator import itemgetter
from types import ModuleType
from typing import Any, NamedTuple

from textgauge.data.files import File, head_text
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, suggest
from textgauge.messages import Option, Place


class Format(NamedTuple):
    """A file is known by its content where the format's module says so, with `recognises(file, reading)`.

    That module is loaded only for a file whose start has the `clue`, or for a headerless one under these `tasks`.
    """

    reader: str  # module.function under formats/: from a File and a Reading to an iterator of Tables
    suffixes: tuple[str, ...] = ()
    is_chunked: bool = False  # otherwise the reader gives one table
    clue: bytes | None = None  # a pattern
    tasks: tuple[str | None, ...] = ()
    log_in: Container[str | None] = ()  # for a tool's results: the formats that their names suggest; None for no such
    recogniser: str = "recognises"
    holds_records: bool = False  # a tool's results that are no use as plain JSON, so every command reads them so


_JSON = (None, "json", "jsonl")  # a file named as text may well hold a model's output of JSON
_SPANS = rb'"(?:resourceSpans|resource_spans|batches|(?:context\.)?span(?:_id|Id|ID))"'
# In the order in which they are asked.
FORMATS = {
    "text": Format("text.read_lines", (".txt", ".text"), is_chunked=True),
    "jsonl": Format("json.read_json_lines", (".jsonl", ".ndjson", ".jsonlines"), is_chunked=True),
    "json": Format("json.read_json", (".json",), is_chunked=True),
    "csv": Format("delimited.read_csv", (".csv",), is_chunked=True),
    "tsv": Format("delimited.read_tsv", (".tsv", ".tab"), is_chunked=True),
    "parquet": Format("parquet.read_parquet", (".parquet", ".pq"), is_chunked=True, clue=rb"\APAR1"),
    "inspect": Format("inspect_ai.read_log", clue=rb'\APK\x03\x04|"run_id"', log_in=_JSON),
    "xlsx": Format("xlsx.read_xlsx", (".xlsx", ".xlsm"), clue=rb"\APK\x03\x04"),
    "lm-eval": Format("lm_eval.read_samples", clue=rb'"doc"\s*:', log_in=_JSON),
    "promptfoo": Format("promptfoo.read_results", clue=rb'"(?:namedScores|evalId)"', log_in=_JSON),
    "openai-batch": Format("openai_batch.read_output", is_chunked=True, clue=rb'"custom_id"', log_in=_JSON),
    "anthropic-batch": Format("anthropic_batch.read_results", is_chunked=True, clue=rb'"custom_id"', log_in=_JSON),
    "run": Format("run.read_cases", clue=rb'"textgauge\.case/', log_in=_JSON),
    "traces": Format("traces.read_traces", clue=_SPANS, log_in=_JSON, holds_records=True),
    "chat": Format("chat.read_chats", is_chunked=True, clue=rb'"messages"', log_in=_JSON),
    "coco": Format("coco.read_captions", clue=rb'"(?:images|image_id)"', log_in=_JSON),
    "fairseq": Format("fairseq.read_output", clue=rb"-\d+\t[-0]", log_in=(None, "text")),
    "beir": Format(
        "trec.read_trec", clue=rb"query-id\tcorpus-id", log_in=(None, "text", "tsv"), recogniser="recognises_beir"
    ),
    "trec": Format("trec.read_trec", (".run", ".trec", ".qrels", ".qrel"), tasks=(None, "ranking")),
    "conllu": Format("conll.read_conllu", (".conllu",), tasks=(None, "tagging"), recogniser="recognises_conllu"),
    "conll": Format("conll.read_conll", (".conll", ".iob", ".iob2", ".bio"), tasks=(None, "tagging")),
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
    chosen = format_of(file, reading._replace(task="records"), format)
    if chosen == "text" and format is None:  # which has no fields
        chosen = "jsonl" if head_text(file, reading.encoding).lstrip().startswith(("{", "[")) else "csv"
    for table in _tables(file, reading._replace(keeps_bad_rows=True), chosen):
        warnings += table.warnings
        good = zip(table.numbers, map(table.place, range(len(table))), table.records(), strict=True)
        bad: Any = [(number, error.place, error) for number, error in table.bad_rows]
        for _, place, record in merge(good, bad, key=itemgetter(0)) if bad else good:
            yield place, record


def is_chunked(file: File, reading: Reading, format: str | None = None) -> bool:
    """Whether `read_chunks` reads this file in bounded memory."""
    chosen = format_of(file, reading, format)
    if FORMATS[chosen].is_chunked and (chosen in _JSON or "json" in FORMATS[chosen].log_in):
        from textgauge.data.formats.json import has_value_per_line

        return has_value_per_line(file, reading, chosen)
    return FORMATS[chosen].is_chunked


def _module(format: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.formats.{FORMATS[format].reader.partition('.')[0]}")


def _tables(file: File, reading: Reading, format: str) -> Iterator[Table]:
    if file.head:
        yield from getattr(_module(format), FORMATS[format].reader.partition(".")[2])(file, reading)


def _shows(format: str, file: File, reading: Reading) -> bool:
    """Whether the file's content is in this format."""
    # PowerShell saves a tool's output as UTF-16, in which a clue's letters have NULs between them.
    if (clue := FORMATS[format].clue) and not re.search(clue, file.head.replace(b"\0", b"")):
        return False
    return bool(getattr(_module(format), FORMATS[format].recogniser)(file, reading))


def is_parquet(file: File) -> bool:
    return _shows("parquet", file, Reading(file.name, bool))


def format_of(file: File, reading: Reading, named: str | None = None) -> str:
    if named is not None and named not in FORMATS:
        fix = suggest(named, FORMATS)
        raise InputError(f'there is no input format "{named}".', place=Option("input_format"), fix=fix)
    for start, (what, fix) in _UNSUPPORTED.items():
        if file.head.startswith(start):
            raise InputError(f"this file is {what}.", place=reading.name, fix=fix)
    if named is not None:
        return named
    by_name = next((name for name, format in FORMATS.items() if file.suffix in format.suffixes), None)
    for name, format in FORMATS.items():
        may_be = not format.log_in or ((reading.takes_logs or format.holds_records) and by_name in format.log_in)
        if format.clue and may_be and _shows(name, file, reading):
            return name
    is_plain_tsv = by_name == "tsv" and reading.task not in ("ranking", "tagging")
    if by_name and (is_plain_tsv or by_name not in ("text", "tsv", "conll")):
        return by_name
    from textgauge.data.formats.text import format_of_first_line

    by_header = format_of_first_line(head_text(file, reading.encoding), reading, named_as_text=by_name == "text")
    if by_header != "text" and by_name != "conll":
        return by_name if by_name == "tsv" else by_header
    headerless = (name for name, format in FORMATS.items() if reading.task in format.tasks)
    return next((name for name in headerless if _shows(name, file, reading)), by_name or "text")
