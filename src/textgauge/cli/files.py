"""What commands write: to a file or standard output, and never over a file that is read."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TextIO, TypeAlias

from textgauge.cli.streams import check_written, is_discarding
from textgauge.cli.wording import in_flags
from textgauge.data.writing import check_writable, encoded, write_atomically
from textgauge.errors import InputError
from textgauge.render.records import Record, csv_pieces, json_lines, json_pieces
from textgauge.text.normal_forms import normalized

_Identity: TypeAlias = tuple[int, int] | Path  # a device and an inode, or the path of a file that does not exist yet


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
        for piece in encoded(text):
            sys.stdout.buffer.write(piece)
            if is_discarding(sys.stdout):
                break
        check_written(sys.stdout, "standard output")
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


@dataclass(frozen=True)
class _InFlags:
    """Records that can be gone over twice, with their messages worded."""

    records: Iterable[Record]

    def __iter__(self) -> Iterator[Record]:
        return map(in_flags.data, self.records)


def write_table(records: Iterable[Record], path: str | None, format: str | None = None) -> None:
    """To standard output without a path. CSV goes over the records twice, so they may not be an iterator."""
    format, records = table_format(path, format), _InFlags(records)
    if format in (TableFormat.CSV, TableFormat.TSV):
        write_out(path, csv_pieces(records, "," if format == TableFormat.CSV else "\t"))
    else:
        write_out(path, json_pieces(records) if format == TableFormat.JSON else json_lines(records))


def protect(read: Iterable[str | Path | None], *results: str | None) -> None:
    """Make sure that the results can be written, and not over a file that is read, the store or each other.

    Files are told apart by their identity on the disk, so no link or spelling hides one. `-` is a standard stream.
    """
    named = [result for result in results if result and result != "-"]
    printed_to = _stream_identity(sys.stdout)
    if not (named or printed_to):
        return
    taken = [_stream_identity(sys.stdin) if path == "-" else _identity(path) for path in read if path]
    if printed_to and printed_to in taken:
        cause = "it is sent to a file that this command reads, or to the store."
        raise InputError(cause, place="standard output", fix="send it to another file.")
    for result in named:
        check_writable(result)
        others = [*taken, *map(_identity, store_files())]
        if not result.startswith("/dev/"):  # as /dev/stdout is meant to be
            others.append(printed_to)
        if (target := _identity(result)) and any(_is_same(target, other) for other in others):
            cause = "this command also reads or writes this file, or it is the store, so it would overwrite it."
            raise InputError(cause, place=result, fix="write to another name.")
        taken.append(target)


def store_files(path: str | None = None) -> list[str]:
    """The store, and the log beside it that holds its latest changes."""
    from textgauge.data.private import database_files
    from textgauge.store.database import store_name

    return database_files(os.path.realpath(Path(store_name(path)).expanduser()))


def _identity(path: str | Path) -> _Identity | None:
    """None for a device or a pipe, which writing does not destroy."""
    try:
        return _regular(Path(path).stat())
    except OSError:
        home = os.path.expanduser(path)  # noqa: PTH111
        return Path(os.path.realpath(path)) if home == str(path) else _identity(home)
    except ValueError:  # no file can have this name
        return None


def _stream_identity(stream: TextIO | None) -> _Identity | None:
    try:
        return _regular(os.fstat(stream.fileno())) if stream else None
    except (OSError, ValueError):  # a notebook's, or a closed one
        return None


def _regular(found: os.stat_result) -> _Identity | None:
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _is_same(target: _Identity, other: _Identity | None) -> bool:
    if target == other or not (isinstance(target, Path) and isinstance(other, Path)):
        return target == other
    if len({normalized("NFC", path.name).casefold() for path in (target, other)}) > 1:
        return False
    import tempfile

    # Neither exists yet, and only the disk knows whether it tells these names apart.
    try:
        with tempfile.NamedTemporaryFile(prefix=".", suffix=target.name, dir=target.parent) as probe:
            return other.with_name(Path(probe.name).name.removesuffix(target.name) + other.name).exists()
    except OSError:
        return False
