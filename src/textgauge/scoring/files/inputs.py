"""The files behind the names of a run: shards found, pipes copied, and whether they are too large to hold."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from textgauge.data.files import File
from textgauge.data.shards import cases_of_run, is_empty, open_file, sizes
from textgauge.errors import InputError
from textgauge.scoring.files.dataset import Sources, check_paths

# Files that together pass either of these are streamed.
HELD_BYTES = 32 << 20
HELD_LINES = 500_000

_GZIP_RATIO = 3  # of ordinary text


Shards = Sequence[File]


class Part(NamedTuple):
    """Files that can be scored without the others. Each system and each set of references is a run of shards."""

    outputs: Sequence[Shards]
    references: Sequence[Shards]
    is_sharded: bool

    @property
    def files(self) -> list[File]:
        return [*chain.from_iterable(self.outputs), *chain.from_iterable(self.references)]

    def split(self) -> list["Part"]:
        """A part for each shard, where all the inputs have as many. Otherwise only this one."""
        if len({len(shards) for shards in (*self.outputs, *self.references)}) > 1:
            return [self]
        return [
            self._replace(outputs=[[x[at]] for x in self.outputs], references=[[x[at]] for x in self.references])
            for at in range(len(self.outputs[0]))
        ]

    def for_workers(self) -> list["Part"]:
        """`split`, for a cluster."""
        for file in self.files:
            if file.content != str(Path(file.path).absolute()):
                cause = "the workers read the files themselves, and cannot read a pipe or gzipped Parquet."
                raise InputError(cause, place=file.name, fix="save it as a file that every worker can read.")
        if len(parts := self.split()) < max(map(len, (*self.outputs, *self.references))):
            counts = ", ".join(str(len(shards)) for shards in (*self.outputs, *self.references))
            cause = f"the inputs have different numbers of shards ({counts}), so the workers cannot pair them."
            raise InputError(cause, fix="shard them alike, or put predictions and references in the same files.")
        return parts

    def estimated_rows(self) -> int:
        """Of the first system's files, from how they start."""
        rows = 0
        for file in self.outputs[0]:
            (size, lines), *more = islice(sizes(file), 2)
            unpacked = _stored_size(file) * (_GZIP_RATIO if file.path.endswith(".gz") else 1)
            rows += lines * unpacked // size if more else lines
        return rows

    def is_large(self) -> bool:
        if sum(map(_stored_size, self.files)) > HELD_BYTES:  # which saves reading them
            return True
        size = lines = 0
        for more_bytes, more_lines in chain.from_iterable(map(sizes, self.files)):
            size, lines = size + more_bytes, lines + more_lines
            if size > HELD_BYTES or lines > HELD_LINES:
                return True
        return False


def _stored_size(file: File) -> int:
    return len(file.content) if isinstance(file.content, bytes) else Path(file.content).stat().st_size


@contextmanager
def opened(sources: Sources) -> Iterator[Part]:
    """All the files as one part. Copies last as long as the context."""
    check_paths(sources)
    with ExitStack() as stack:
        shards = {name: sources.shards(name) for name in (*sources.outputs, *sources.references)}
        files = {name: [open_file(path, stack) for path in paths] for name, paths in shards.items()}
        for name, own in files.items():
            if len(own) > 1:  # a job that writes shards may leave some of them empty
                files[name] = [file for file in own if not is_empty(file)] or own
        is_sharded = any(list(paths) != [cases_of_run(name) or name] for name, paths in shards.items())
        yield Part([files[x] for x in sources.outputs], [files[x] for x in sources.references], is_sharded)
