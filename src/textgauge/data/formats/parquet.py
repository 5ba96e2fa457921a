"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from textgauge.data.files import File
from textgauge.data.table import Reading, Table, Unconverted, Unreadable, unused
from textgauge.errors import InputError, import_extra

_CHUNK_BYTES = 1 << 20
_CHUNK_ROWS = 4096  # repeated values are stored once, so a file's bytes can understate its rows'


def recognises(file: File, reading: Reading) -> bool:
    """A text could start with PAR1, but has no NUL."""
    return b"\0" in file.head or file.suffix in (".parquet", ".pq")


def _library(name: str = "pyarrow") -> Any:
    return import_extra(name, "tables", "reading Parquet")


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    arrow, source = _library(), file.seekable()
    try:
        with arrow.OSFile(source) if isinstance(source, str) else source as content:
            yield _library("pyarrow.parquet").ParquetFile(content, buffer_size=_CHUNK_BYTES, pre_buffer=False)
    except (arrow.ArrowException, OSError, ValueError) as error:
        fix = "check that it was written in full."
        raise InputError(f"this is not a readable Parquet file ({error}).", place=file.name, fix=fix) from None


def _size(parquet: Any) -> tuple[int, int]:
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    return sum(group.total_byte_size for group in groups), parquet.metadata.num_rows


def parquet_size(file: File) -> tuple[int, int]:
    """Its bytes before compression, and its rows."""
    with _opened(file) as parquet:
        return _size(parquet)


def read_parquet(file: File, reading: Reading) -> Iterator[Table]:
    with _opened(file) as parquet:
        (size, rows), first = _size(parquet), 1
        for batch in parquet.iter_batches(min(rows * _CHUNK_BYTES // max(size, 1) + 1, _CHUNK_ROWS), use_threads=False):
            columns: dict[str, Sequence[Any]] = {}
            for name, array in zip(batch.schema.names, batch.columns, strict=True):
                columns[unused(name, columns)] = _Column(_library().chunked_array([array]))
            yield Table(reading.name, columns, range(first, first := first + batch.num_rows), "row")


@dataclass(frozen=True, eq=False)
class _Column(Unconverted):
    array: Any

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cells)

    def __getitem__(self, index: Any) -> Any:
        return _Column(self.array[index]) if isinstance(index, slice) else self._cells[index]

    def take(self, rows: Sequence[int]) -> "_Column":
        return _Column(self.array.take(_library().array(rows, "int64")))

    def followed_by(self, others: Sequence[Any]) -> Sequence[Any]:
        if all(isinstance(other, _Column) and other.array.type == self.array.type for other in others):
            chunks = [chunk for column in (self, *others) for chunk in column.array.chunks]
            return _Column(_library().chunked_array(chunks, self.array.type))
        return [cell for column in (self, *others) for cell in column]

    @cached_property
    def _cells(self) -> list[Any]:
        array, kind = self.array, str(self.array.type)
        try:
            if "[ns" in kind:
                array = array.cast(_in_microseconds(array.type), safe=False)
            cells: list[Any] = array.to_pylist(maps_as_pydicts="strict") if "map<" in kind else array.to_pylist()
        except (_library().ArrowException, ValueError, OverflowError, LookupError) as error:
            return [Unreadable(f"its values cannot be read ({error}).", "save this column as text.")] * len(array)
        return _with_plain_numbers(cells) if "decimal" in kind else cells


def _in_microseconds(kind: Any) -> Any:
    """The same type with times as exact as Python's."""
    arrow = _library()
    if getattr(kind, "unit", None) == "ns":
        if arrow.types.is_timestamp(kind):
            return arrow.timestamp("us", kind.tz)
        return arrow.duration("us") if arrow.types.is_duration(kind) else arrow.time64("us")
    if arrow.types.is_struct(kind):
        return arrow.struct([member.with_type(_in_microseconds(member.type)) for member in kind])
    if arrow.types.is_map(kind):
        return arrow.map_(kind.key_type, _in_microseconds(kind.item_type))
    return arrow.large_list(_in_microseconds(kind.value_type)) if kind.num_fields == 1 else kind


def _with_plain_numbers(value: Any) -> Any:
    """Decimals as the numbers that JSON would give."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, dict):
        return {key: _with_plain_numbers(member) for key, member in value.items()}
    return list(map(_with_plain_numbers, value)) if isinstance(value, list) else value
