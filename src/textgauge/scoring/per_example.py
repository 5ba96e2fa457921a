"""Each example's scores on their way to a file. From a stream they wait on disk, since they go system by system."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.errors import InputError
from textgauge.scoring.chunks import System
from textgauge.scoring.evaluation import Evaluation

Records: TypeAlias = Iterable[Mapping[str, Any]]
Describe: TypeAlias = Callable[[Mapping[str, System], Mapping[str, Evaluation]], Records]


@dataclass(frozen=True)
class ExampleOutput:
    path: str
    describe: Describe
    write: Callable[[Records], None]  # it may go over the records more than once

    @contextmanager
    def spooled(self) -> Iterator["Spool"]:
        """The file is written at the end, unless that is an error."""
        import tempfile

        # Where the output goes there is room for it, and a cluster's workers are likeliest to reach.
        target = Path(self.path)
        parent = None if target.exists() and not target.is_file() else target.absolute().parent
        with _writing(self.path):
            folder = tempfile.TemporaryDirectory(prefix=".textgauge-", dir=parent, ignore_cleanup_errors=True)
        with folder:
            yield (spool := Spool(Path(folder.name), self.describe))
            self.write(spool)


@dataclass(frozen=True)
class Spool:
    """A private folder with a file of records for each system and chunk."""

    folder: Path
    describe: Describe

    def add(self, start: int, systems: Mapping[str, System], evaluations: Mapping[str, Evaluation]) -> None:
        """A file takes its name only when it is whole, so a chunk that comes again replaces itself."""
        import tempfile

        for number, (name, evaluation) in enumerate(evaluations.items()):
            with _writing(str(self.folder.parent)):
                with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
                    pickle.dump(list(self.describe(systems, {name: evaluation})), draft)
                Path(draft.name).replace(self.folder / f"{number:06}-{start:020}.part")

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        for path in sorted(self.folder.glob("*.part")):
            with path.open("rb") as file:
                yield from pickle.load(file)


@contextmanager
def _writing(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "check the folder's permissions and free space; on a cluster, every worker must see it."
        raise InputError(f"the examples' scores cannot be written: {error.strerror}.", place=place, fix=fix) from None
