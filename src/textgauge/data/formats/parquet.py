"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textgauge.data.table import Reading, Table, unused
from textgauge.errors import InputError, import_extra

_PIECE_BYTES = 1 << 20
_PIECE_ROWS = 4096  # repeated values are stored once, so a file's bytes can understate its rows'


@contextmanager
def _opened(source: str | bytes, name: str) -> Iterator[Any]:
    """From a path, or from the content."""
    arrow = import_extra("pyarrow", "tables", "reading Parquet")
    parquet = import_extra("pyarrow.parquet", "tables", "reading Parquet")
    try:
        with arrow.BufferReader(source) if isinstance(source, bytes) else arrow.OSFile(source) as file:
            yield parquet.ParquetFile(file, buffer_size=_PIECE_BYTES, pre_buffer=False)
    except (arrow.ArrowException, OSError, ValueError) as error:
        fix = "check that it was written in full."
        raise InputError(f"this is not a readable Parquet file ({error}).", place=name, fix=fix) from None


def _table(rows: Any, skipped: int, reading: Reading) -> Table:
    columns: dict[str, list[Any]] = {}
    for name, column in zip(rows.schema.names, rows.columns, strict=True):
        columns[unused(name, columns)] = column.to_pylist()
    return Table(reading.name, columns, range(skipped + 1, skipped + rows.num_rows + 1), "row")


def _size(file: Any) -> tuple[int, int]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return sum(group.total_byte_size for group in groups), file.metadata.num_rows


def read_parquet(data: bytes, reading: Reading) -> Table:
    with _opened(data, reading.name) as file:
        return _table(file.read(), 0, reading)


def parquet_size(source: str | bytes, name: str) -> tuple[int, int]:
    """Its bytes before compression, and its rows."""
    with _opened(source, name) as file:
        return _size(file)


def parquet_tables(source: str | bytes, reading: Reading) -> Iterator[Table]:
    with _opened(source, reading.name) as file:
        (size, rows), skipped = _size(file), 0
        for batch in file.iter_batches(min(rows * _PIECE_BYTES // max(size, 1) + 1, _PIECE_ROWS), use_threads=False):
            yield _table(batch, skipped, reading)
            skipped += batch.num_rows
