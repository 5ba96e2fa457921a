"""A file's bytes and lines a piece at a time, for files too large to hold. The rules are those of `files`."""

import codecs
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from textgauge.data.files import (
    GZIP_START,
    STANDARD_INPUT,
    damaged_gzip,
    decode,
    display_name,
    is_utf8,
    marked_encoding,
    read_bytes,
    unmarked_utf16,
    unreadable,
)
from textgauge.errors import InputError

_CHUNK = 1 << 20
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def read_chunks(path: str, name: str | None = None) -> Iterator[bytes]:
    """As `read_bytes`. Every chunk but the last is full, so the first shows what kind of file this is."""
    name = name or display_name(path)
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(Path(path).open("rb"))
            if (head := file.read(_CHUNK)).startswith(GZIP_START):
                yield from _unpacked(_Rewound(head, file), name)
            elif head:
                yield from chain([head], iter(partial(file.read, _CHUNK), b""))
    except OSError as error:
        if not Path(path).is_file():
            read_bytes(path)  # for its message about a missing file or a folder
        raise unreadable(error, name) from None


class _Rewound:
    """A file from its start again, though it may be a pipe."""

    def __init__(self, head: bytes, file: Any) -> None:
        self._head, self._file = io.BytesIO(head), file

    def read(self, size: int) -> bytes:
        data = self._head.read(size)
        return data if len(data) == size else data + self._file.read(size - len(data))


def _unpacked(file: Any, name: str) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        yield from iter(partial(gzip.GzipFile(fileobj=file, mode="rb").read, _CHUNK), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged_gzip(error, name) from None


class Lines:
    """The lines of a file that starts with `head`, without their ends.

    A byte that is not text spoils only its own line: it stays there as a surrogate, which `check` finds.
    """

    def __init__(self, head: bytes, name: str, encoding: str | None) -> None:
        whole_lines = head.rpartition(b"\n")[0]
        if not whole_lines.isascii() and b"\0" not in head and is_utf8(whole_lines):
            encoding = "utf-8"  # one --encoding serves all the files of a run
        self.encoding = marked_encoding(head) or encoding or unmarked_utf16(head) or "utf-8"
        self.name = name
        self.head = head
        try:
            start = head.decode(self.encoding, "replace")
        except (LookupError, ValueError):
            start = decode(b" ", name, self.encoding)  # for its message about the encoding's name
        self._end = "\r" if "\r" in start and "\n" not in start else "\n"
        self.first = [_bare(line) for line in start.split(self._end)]  # the last may be cut short

    def followed_by(self, chunks: Iterable[bytes]) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self.encoding)("surrogateescape")
        unfinished: list[str] = []
        try:
            for chunk in chain([self.head], chunks, [b""]):
                *lines, rest = decoder.decode(chunk, final=not chunk).split(self._end)
                if lines:
                    lines[0], unfinished = "".join([*unfinished, lines[0]]), []
                    yield from map(_bare, lines)
                unfinished.append(rest)
        except UnicodeError as error:  # in UTF-16 the rest of the file is out of step
            fix = "check that it was written in full, or save it as UTF-8."
            raise InputError(f"this is not valid text ({error}).", place=self.name, fix=fix) from None
        if last := _bare("".join(unfinished)).removesuffix("\x1a"):
            yield last

    def check(self, text: str) -> None:
        """Raise `InputError` if this stretch of the file held a byte that is not text."""
        if not text.isascii() and _ESCAPED_BYTE.search(text):
            decode(text.encode(self.encoding, "surrogateescape"), self.name, self.encoding)


def _bare(line: str) -> str:
    return line.rstrip("\r").lstrip("\ufeff")  # files joined with `cat` have a byte order mark in the middle
