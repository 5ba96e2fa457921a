"""The files behind a name (the shards of a folder or a pattern, or a copy of a pipe), and a queue of their rows."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from textgauge.data.files import STANDARD_INPUT, File, bare_name, byte_chunks, display_name
from textgauge.data.reading import FORMATS, is_parquet
from textgauge.data.table import Table
from textgauge.errors import InputError

_HELD_BYTES = 4 << 20  # of a pipe


def is_empty(file: File) -> bool:
    """Parquet without rows still has its schema."""
    return not any(rows for _, rows in sizes(file)) if is_parquet(file) else not file.head


def sizes(file: File) -> Iterator[tuple[int, int]]:
    """Bytes and lines, a chunk at a time."""
    if is_parquet(file):
        from textgauge.data.formats.parquet import parquet_size

        return iter([parquet_size(file)])
    return ((len(chunk), chunk.count(b"\n")) for chunk in file.chunks())


def cases_of_run(path: str) -> str | None:
    """The file that holds a run's examples, if this is a run's folder."""
    folder = Path(path)
    if not (folder.is_dir() and (folder / "run.json").is_file() and (folder / "cases.jsonl").is_file()):
        return None
    if not (folder / "report.json").is_file():
        raise InputError("this run is unfinished.", place=path, fix="give its command again, which finishes it.")
    return str(folder / "cases.jsonl")


def shards_in(path: str) -> list[str]:
    """The files in a folder, or those that a pattern matches; else the one that is named."""
    if cases := cases_of_run(path):
        return [cases]
    if Path(path).is_dir():
        # Spark and others leave files such as _SUCCESS and .part-0.crc beside the data.
        inside = (entry for entry in Path(path).rglob("*") if not _is_hidden(entry.relative_to(path)))
        found = [str(entry) for entry in inside if entry.is_file()]
        suffixes = {suffix for format in FORMATS.values() if format.is_chunked for suffix in format.suffixes}
        named = [file for file in found if bare_name(file).suffix.lower() in suffixes]
        kinds = sorted({bare_name(file).suffix.lower() for file in named})
        if len(kinds) != 1:
            has = f"files of several kinds ({', '.join(kinds)})" if kinds else "no data files"
            fix = f'name the shards with a pattern in quotes, as in "{Path(path, "part-*")}".'
            raise InputError(f"this folder has {has}.", place=path, fix=fix)
        return sorted(named, key=_natural)
    if re.search(r"[*?[]", path) and not Path(path).exists():
        import glob

        if not (found := [match for match in glob.glob(path, recursive=True) if Path(match).is_file()]):  # noqa: PTH207
            raise InputError(
                "there is no such file, and none matches it as a pattern.", place=path, fix="check the path."
            )
        return sorted(found, key=_natural)
    return [path]


def _is_hidden(path: Path) -> bool:
    return any(name.startswith((".", "_")) for name in path.parts)


def _natural(path: str) -> list[tuple[str, int]]:
    """part-2 comes before part-10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"([^0-9]*)([0-9]*)", path)]


def open_file(path: str, stack: ExitStack) -> File:
    """As `File.at`, in bounded memory: a long pipe is copied to a file, which lasts as long as the stack."""
    if path != STANDARD_INPUT and Path(path).is_file():
        return File.at(path)
    chunks, held, size = byte_chunks(path, display_name(path)), [], 0
    for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) > _HELD_BYTES:
            return File(path, _copied(chain(held, chunks), path, stack))
    return File(path, b"".join(held))


def _copied(chunks: Iterator[bytes], path: str, stack: ExitStack) -> str:
    import tempfile

    try:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="textgauge-")), "copy")
        with copy.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        cause = f"a copy of it cannot be written: {error.strerror}."
        raise InputError(cause, place=display_name(path), fix="set TMPDIR to a folder with room.") from None
    return str(copy)


class RowQueue:
    """The rows that have been read from one input and not yet taken."""

    def __init__(self, pieces: Iterator[Table]) -> None:
        self._pieces, self._next = pieces, next(pieces, None)
        assert self._next is not None
        self.held, self.taken = self._next.between(0, 0), 0

    def fill(self, pieces: int, most_rows: int) -> int:
        """Rows of two shards are never held together."""
        size = len(self.held)
        gathered = [self.held] if size else []
        while (table := self._next) is not None:
            most = min(most_rows, pieces * len(table))
            if gathered and (size + len(table) > most or table.name != gathered[0].name):
                break
            gathered.append(table)
            size, self._next = size + len(table), next(self._pieces, None)
        self.held = Table.join(gathered) if gathered else self.held
        return size

    def take(self, size: int) -> Table:
        table = self.held if size == len(self.held) else self.held.between(0, size)
        self.held = self.held.between(size, len(self.held))
        self.taken += size
        return table

    @property
    def is_done(self) -> bool:
        return self._next is None and not len(self.held)

    def length(self) -> int:
        return self.taken + len(self.held) + sum(map(len, chain(filter(None, [self._next]), self._pieces)))
