"""What commands write: to a file or standard output, and never over a file that is read."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from textgauge.data.writing import check_writable, encoded, write_atomically
from textgauge.errors import InputError
from textgauge.render.records import Record, csv_pieces, json_lines, json_pieces


class TableFormat(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    JSONL = "jsonl"


def write_out(path: str | None, text: str | bytes | Iterable[str]) -> None:
    """To the file, or without a path to standard output: in UTF-8 whatever the locale, as files are."""
    if path and path != "-":
        write_atomically(path, text)
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.writelines(encoded(text))
    elif isinstance(text, bytes):
        raise InputError("this standard output takes only text.", fix="name a file with -o.")
    else:  # a notebook's, or one that is redirected to a string
        sys.stdout.writelines(map(bytes.decode, encoded(text)))


def table_format(path: str | None, format: str | None = None, otherwise: str = TableFormat.CSV) -> str:
    """The format that is named, or that the file's name ends in."""
    format = format or Path(path or "").suffix.lower().removeprefix(".").replace("ndjson", "jsonl") or otherwise
    if format not in list(TableFormat):
        fix = f"end the name in one of {', '.join(TableFormat)}; spreadsheets open csv."
        raise InputError(f'a table cannot be written as "{format}".', place=path, fix=fix)
    return format


def write_table(records: Iterable[Record], path: str | None, format: str | None = None) -> None:
    """To standard output without a path. CSV goes over the records twice, so they may not be an iterator."""
    format = table_format(path, format)
    if format in (TableFormat.CSV, TableFormat.TSV):
        write_out(path, csv_pieces(records, "," if format == TableFormat.CSV else "\t"))
    else:
        write_out(path, json_pieces(records) if format == TableFormat.JSON else json_lines(records))


def protect(read: Iterable[str | Path | None], *results: str | None) -> None:
    """Make sure that the results can be written, and not over a file that is read or over each other."""
    taken = [Path(path).expanduser().resolve() for path in read if path]
    for result in results:
        if result and result != "-":
            target = Path(result).resolve()
            if target in taken and (target.is_file() or not target.exists()):
                cause = "this command also reads or writes this file, or it is the store, so it would overwrite it."
                raise InputError(cause, place=result, fix="write to another name.")
            check_writable(result)
            taken.append(target)
