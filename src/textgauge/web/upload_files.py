"""Uploaded files for the library's readers, which take paths. A file's own name is only ever a label.

A workbook or a Parquet file is measured by what it becomes once it is read, without reading it whole. A few kilobytes
can stand for gigabytes: by compression, by one long text that many cells share, or by cells strewn over a sheet.
A damaged file is measured as far as it goes, and left to its reader, which words the fault.
"""

import re
import secrets
import shutil
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from gzip import GzipFile
from pathlib import Path
from typing import IO, Any, TypedDict
from xml.parsers import expat

from fastapi import UploadFile

from textgauge.data.files import GZIP_START
from textgauge.errors import InputError, errors_worded, import_extra
from textgauge.messages import Message, Option, Place, SpecOption
from textgauge.web.problems import BusyError, TooLargeError
from textgauge.web.settings import MEGABYTE

MOST_FILES = 60
_MOST_LINES = 5_000_000
_LONGEST_NAME = 255
_ENDINGS = re.compile(r"(?<=.)(\.\w{1,12})??(\.gz)?\Z", re.ASCII | re.IGNORECASE | re.DOTALL)
LARGER = "use the command line, or ask for the server to be started with a larger limit."

_CELL = 8  # what even an empty cell takes
_ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?(\d{1,9})")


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


class UploadRecord(TypedDict):
    id: str
    name: str
    size: int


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

    def to_dict(self) -> UploadRecord:
        return {"id": self.id, "name": self.name, "size": self.size}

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
        uploads.append(Upload(file, limit, limit - sum(upload.size for upload in uploads)))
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
        labels.append(
            next(candidate for candidate in numbered if candidate not in (*names, *labels)) if name in labels else name
        )
    return labels


class Copies:
    """Where the uploads are while they are read, and the way back from those paths to the user's own names."""

    def __init__(self, uploads: Sequence[Upload], folder: Path) -> None:
        self.labels = _distinct([upload.name for upload in uploads])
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


def sizes_when_read(file: IO[bytes]) -> Iterator[int]:
    """Ever closer estimates in bytes, the cheapest first, so that the caller can stop at one that is too large."""
    file.seek(0)
    start = file.read(4)
    measure = {b"PK\x03\x04": _workbook, b"PAR1": _parquet}.get(start)
    with suppress(Exception):  # whatever the zip, XML and Arrow layers raise
        yield from measure(file) if measure else ()


class _Part:
    """Follows one XML file of a workbook: the extent of its cells, the shared texts that it uses, or those it has."""

    def __init__(self) -> None:
        self.row = self.column = 0
        self.rows: set[int] = set()  # those that hold a value, and likewise
        self.columns: set[int] = set()
        self.padding = 0  # the cells that the reader steps over
        self.used: Counter[str] = Counter()
        self.lengths: list[int] = []
        self.is_shared = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if name == "row":
            self.row, self.column, self.padding = self.row + 1, 0, self.padding + self.column
        elif name == "c":
            self.column += 1
            if address := _ADDRESS.fullmatch(attributes.get("r", "").upper()):
                self.column = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(address[1][::-1]))
            self.is_shared = attributes.get("t") == "s"
        elif name in ("v", "is", "f"):
            self.rows.add(self.row)
            self.columns.add(self.column)
        elif name == "si":
            self.lengths.append(0)

    def text(self, text: str) -> None:
        if self.is_shared:
            self.used[text.strip()] += 1
        elif self.lengths:
            self.lengths[-1] += len(text)


def _workbook(file: IO[bytes]) -> Iterator[int]:
    with zipfile.ZipFile(file) as archive:
        yield sum(member.file_size for member in archive.infolist())  # no more than this is ever read of a member
        parts = [_Part() for _ in archive.infolist()]
        for member, part in zip(archive.infolist(), parts, strict=True):
            parser = expat.ParserCreate()
            parser.buffer_text, parser.StartElementHandler, parser.CharacterDataHandler = True, part.start, part.text
            with suppress(expat.ExpatError, ValueError), archive.open(member) as content:  # a picture is not XML
                parser.ParseFile(content)
    yield _CELL * sum(max(len(part.rows) * len(part.columns), part.padding) for part in parts)
    lengths = {str(index): length for part in parts for index, length in enumerate(part.lengths)}
    yield sum(lengths.get(index, 0) * times for part in parts for index, times in part.used.items())


def _parquet(file: IO[bytes]) -> Iterator[int]:
    parquet = import_extra("pyarrow.parquet", "tables", "reading Parquet")
    about = parquet.read_metadata(file)
    groups = range(about.num_row_groups)
    chunks = [about.row_group(group).column(column) for group in groups for column in range(about.num_columns)]
    yield sum(max(chunk.total_uncompressed_size, _CELL * chunk.num_values) for chunk in chunks)
    shared = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    reader, total = parquet.ParquetFile(file, read_dictionary=list(shared)), 0
    for group in groups:
        for batch in reader.iter_batches(8192, [group], use_threads=False):
            total += sum(map(_spelled_out, batch.columns))
            yield total


def _spelled_out(array: Any) -> int:
    """An Arrow array's size with each shared text counted every time that it is used."""
    arrow, compute = (import_extra(name, "tables", "reading Parquet") for name in ("pyarrow", "pyarrow.compute"))
    if isinstance(array, arrow.DictionaryArray) and not arrow.types.is_primitive(array.dictionary.type):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, arrow.StructArray):
        return sum(map(_spelled_out, array.flatten()))
    return _spelled_out(array.values) if array.type.num_fields else int(array.nbytes)
