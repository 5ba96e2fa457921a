"""A large file as a run of small tables."""

from collections.abc import Iterator

from textgauge.data.files import File
from textgauge.data.reading import format_of, is_chunked, read_chunks
from textgauge.data.table import Reading, Table
from textgauge.errors import NotStreamableError

_NAMES = {"json": "one JSON document", "jsonl": "JSON that is not one value on each line", "xlsx": "a workbook"}


def tables(file: File, reading: Reading, format: str | None, *, or_whole: bool) -> Iterator[Table]:
    chosen = format_of(file, reading, format)
    if not is_chunked(file, reading, chosen) and not (or_whole and chosen in _NAMES):
        cause = f"{file.name} is {_NAMES.get(chosen, f'in the format {chosen}')}, which cannot be read in pieces."
        raise NotStreamableError(cause, fix="save it as JSON Lines, CSV or Parquet.")
    return read_chunks(file, reading, chosen)
