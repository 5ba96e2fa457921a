"""Uploaded files for the library's readers, which take paths. A file's own name is only ever a label."""

import re
import secrets
import shutil
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from gzip import GzipFile
from pathlib import Path
from typing import IO

from fastapi import UploadFile

from textgauge.data.files import GZIP_START
from textgauge.errors import InputError, errors_worded
from textgauge.messages import Message, Option, Place, SpecOption
from textgauge.web.problems import BusyError, TooLargeError
from textgauge.web.settings import MEGABYTE
from textgauge.web.unpacking import sizes_when_read

MOST_FILES = 60
_MOST_LINES = 5_000_000
_LONGEST_NAME = 255
_ENDINGS = re.compile(r"(?<=.)(\.\w{1,12})??(\.gz)?\Z", re.ASCII | re.IGNORECASE | re.DOTALL)
LARGER = "use the command line, or start the server with a larger --max-upload."


def split_name(name: str) -> tuple[str, str, str]:
    """
    >>> split_name("../a.b.csv.gz"), split_name("-")
    (('../a.b', '.csv', '.gz'), ('-', '', ''))
    """
    found = _ENDINGS.search(name)
    return (name[: found.start()], found[1] or "", found[2] or "") if found else (name, "", "")


@contextmanager
def _with_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "free some space in its temporary folder, then try again."
        raise BusyError(f"the server cannot hold the upload: {error.strerror}.", fix=fix) from None


class Upload:
    """The content, out of its gzip, in a file that has no name: it goes with this object, or with the process."""

    def __init__(self, given: UploadFile, limit: int, room: int) -> None:
        self.id = secrets.token_hex(8)
        self.name = (given.filename or "").strip()[-_LONGEST_NAME:] or "upload"
        self.size = 0
        self._turn = threading.Lock()
        cause = f"unpacked, this upload is larger than the limit of {limit / MEGABYTE:g} MB."
        with _with_room():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for size in self._take(given.file):
                if size > room:
                    raise TooLargeError(cause, place=self.name, fix=LARGER)
                self.size = max(self.size, size)

    def _take(self, source: IO[bytes]) -> Iterator[int]:
        """Copy the content, saying on the way how large it has turned out to be."""
        lines = 0
        for chunk in self._chunks(source):
            if not self._file.tell() and chunk.startswith(GZIP_START):
                raise InputError("this file is gzipped twice.", place=self.name, fix="unpack it once.")
            yield self._file.tell() + len(chunk)
            if (lines := lines + chunk.count(b"\n")) > _MOST_LINES:
                cause = f"this file has more than {_MOST_LINES:,} lines."
                raise TooLargeError(cause, place=self.name, fix="use the command line.")
            self._file.write(chunk)
        yield from sizes_when_read(self._file)

    def _chunks(self, source: IO[bytes]) -> Iterator[bytes]:
        is_packed = source.read(2) == GZIP_START
        source.seek(0)
        read = GzipFile(fileobj=source, mode="rb").read if is_packed else source.read
        try:
            yield from iter(lambda: read(MEGABYTE), b"")
        except (OSError, EOFError, zlib.error) as error:
            cause = f"this gzip file is damaged or cut short ({error})."
            raise InputError(cause, place=self.name, fix="copy or download it again.") from None

    def copy_to(self, path: Path) -> None:
        with _with_room(), self._turn, path.open("wb") as target:
            self._file.seek(0)
            shutil.copyfileobj(self._file, target)


def receive(files: Sequence[UploadFile], limit: int) -> list[Upload]:
    """The files of one request, which together may unpack to `limit` bytes."""
    if len(files) > MOST_FILES:
        raise TooLargeError(f"these are more than {MOST_FILES} files.", fix="send fewer.")
    uploads: list[Upload] = []
    for file in files:
        uploads.append(Upload(file, limit, limit - sum(each.size for each in uploads)))
    return uploads


def _distinct(names: Sequence[str]) -> list[str]:
    """
    >>> _distinct(["a.txt", "a.txt", "b"])
    ['a.txt', 'a (2).txt', 'b']
    """
    labels: list[str] = []
    for name in names:
        stem, *endings = split_name(name)
        numbered = (f"{stem} ({number}){''.join(endings)}" for number in range(2, len(names) + 2))
        labels.append(next(each for each in numbered if each not in (*names, *labels)) if name in labels else name)
    return labels


class Copies:
    """Where the uploads are while they are read, and the way back from those paths to the user's own names."""

    def __init__(self, uploads: Sequence[Upload], folder: Path) -> None:
        self.labels = _distinct([each.name for each in uploads])
        self.paths = [str(folder / f"{secrets.token_hex(8)}{split_name(name)[1]}") for name in self.labels]

    def labelled(self, text: str) -> str:
        """The text with the user's names for the paths. Its options and places are left for a page to word."""
        match text:
            case Message():
                return type(text)(*map(self.labelled, text.parts))
            case Place():
                return Place(self.labelled(text.source), text.number, text.unit, text.id, text.field)
            case Option():
                value = self.labelled(text.value) if isinstance(text.value, str) else text.value
                return Option(text.name, value, key=text.key and self.labelled(text.key))
            case SpecOption():
                return text
        for path, label in zip(self.paths, self.labels, strict=True):
            text = text.replace(path, label).replace(Path(path).stem, split_name(label)[0])
        return text


@contextmanager
def on_disk(uploads: Sequence[Upload]) -> Iterator[Copies]:
    """Within this the uploads have paths, and an error names the user's file instead."""
    with _with_room():
        folder = tempfile.TemporaryDirectory(prefix="textgauge-")
    with folder:
        copies = Copies(uploads, Path(folder.name))
        for upload, path in zip(uploads, copies.paths, strict=True):
            upload.copy_to(Path(path))
        with errors_worded(copies.labelled):
            yield copies
