"""How much a workbook or a Parquet file becomes once it is read, found without reading it whole.

A few kilobytes can stand for gigabytes: by compression, by one long text that many cells share, or by cells strewn
over a sheet. A damaged file is measured as far as it goes, and left to its reader, which words the fault.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from xml.parsers import expat

from textgauge.errors import import_extra

_CELL = 8  # what even an empty cell takes
_ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?(\d{1,9})")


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
