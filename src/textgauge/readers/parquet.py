"""Parquet files."""

from textgauge.errors import InputError, import_extra
from textgauge.readers.table import Reading, Table


def read_parquet(data: bytes, reading: Reading) -> Table:
    arrow = import_extra("pyarrow", "tables", "reading Parquet")
    parquet = import_extra("pyarrow.parquet", "tables", "reading Parquet")
    try:
        table = parquet.ParquetFile(arrow.BufferReader(data)).read()
        columns = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            while name in columns:
                name += " "  # it folds to the same name, so asking for it is refused as ambiguous
            columns[name] = column.to_pylist()
    except (arrow.ArrowException, OSError, ValueError) as error:
        fix = "check that it was written in full."
        raise InputError(f"this is not a readable Parquet file ({error}).", place=reading.name, fix=fix) from None
    return Table(reading.name, columns, range(1, table.num_rows + 1), "row")
