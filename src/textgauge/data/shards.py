"""The files behind a name."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from textgauge.data.files import GZIP_START, STANDARD_INPUT, display_name, read_bytes
from textgauge.data.reading import FORMATS, bare_name, is_parquet
from textgauge.data.streams import read_chunks
from textgauge.errors import InputError

_LARGEST_EMPTY = 1 << 16  # Parquet without rows still has its schema
_SHARD_SUFFIXES = {
    suffix for format in ("jsonl", "json", "parquet", "csv", "tsv", "text") for suffix in FORMATS[format][2]
}


class File(NamedTuple):
    path: str  # as the user knows it
    content: str | bytes  # where it can be read again and again, from any folder; or a short pipe's bytes

    @property
    def name(self) -> str:
        return display_name(self.path)

    def chunks(self) -> Iterator[bytes]:
        return iter([self.content]) if isinstance(self.content, bytes) else read_chunks(self.content, self.name)

    def whole(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else read_bytes(self.content)


def is_empty(file: File) -> bool:
    if isinstance(file.content, str) and Path(file.content).stat().st_size > _LARGEST_EMPTY:
        return False
    head = next(file.chunks(), b"")
    if is_parquet(file.path, head):
        from textgauge.data.formats.parquet import parquet_size

        return not parquet_size(file.content, file.name)[1]
    return not head


def sizes(file: File) -> Iterator[tuple[int, int]]:
    """Bytes and lines, a stretch at a time."""
    chunks = file.chunks()
    head = next(chunks, b"")
    if is_parquet(file.path, head):
        from textgauge.data.formats.parquet import parquet_size

        yield parquet_size(file.content, file.name)
    else:
        yield from ((len(chunk), chunk.count(b"\n")) for chunk in chain([head], chunks))


def shards_in(path: str) -> list[str]:
    """The files in a folder, or those that a pattern matches; else the one that is named."""
    if Path(path).is_dir():
        # Spark and others leave files such as _SUCCESS and .part-0.crc beside the data.
        inside = (each for each in Path(path).rglob("*") if not _is_hidden(each.relative_to(path)))
        found = [str(each) for each in inside if each.is_file()]
        named = [each for each in found if bare_name(each).suffix.lower() in _SHARD_SUFFIXES]
        kinds = sorted({bare_name(each).suffix.lower() for each in named})
        if len(kinds) != 1:
            cause = (
                f"this folder has files of several kinds ({', '.join(kinds)})."
                if kinds
                else "this folder has no data files."
            )
            fix = f'name the shards with a pattern in quotes, as in "{Path(path, "part-*")}".'
            raise InputError(cause, place=path, fix=fix)
        return sorted(named, key=_natural)
    if re.search(r"[*?[]", path) and not Path(path).exists():
        import glob

        if not (found := [each for each in glob.glob(path, recursive=True) if Path(each).is_file()]):  # noqa: PTH207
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
    if path != STANDARD_INPUT and Path(path).is_file():
        file = File(path, str(Path(path).absolute()))
        if not _is_packed_parquet(file):
            return file
    chunks, held, size = read_chunks(path), [], 0
    for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) > 4 << 20:
            return File(path, _copied(chain(held, chunks), path, stack))
    return File(path, b"".join(held))


def _is_packed_parquet(file: File) -> bool:
    """Parquet is read from its end, so it has to be unpacked first."""
    is_packed = file.path.lower().endswith(tuple(f"{suffix}.gz" for suffix in FORMATS["parquet"][2]))
    # pandas gives such names to files that are compressed inside, too.
    return is_packed and _starts_with(file.path, GZIP_START)


def _starts_with(path: str, start: bytes) -> bool:
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(len(start)) == start
    return False  # reading it will say why


def _copied(chunks: Iterator[bytes], path: str, stack: ExitStack) -> str:
    import tempfile

    try:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="textgauge-")), "copy")
        with copy.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        cause = f"it must be read twice, and a copy cannot be written: {error.strerror}."
        raise InputError(cause, place=display_name(path), fix="set TMPDIR to a folder with room.") from None
    return str(copy)
