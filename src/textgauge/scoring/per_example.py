"""Each example's scores on their way to a file. From a stream they wait on disk, since they go system by system."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.errors import InputError
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.system import System

Records: TypeAlias = Iterable[Mapping[str, Any]]
Describe: TypeAlias = Callable[[Mapping[str, System], Mapping[str, Evaluation]], Records]


@dataclass(frozen=True)
class ExampleOutput:
    path: str
    describe: Describe
    write: Callable[[Records], None]  # it may go over the records more than once


@dataclass(frozen=True)
class Shelf:
    """A private folder with a file of records for each system and part."""

    folder: Path
    describe: Describe

    @staticmethod
    @contextmanager
    def beside(output: ExampleOutput | None) -> Iterator["Shelf | None"]:
        """Where the output goes there is room for it, and a cluster's workers are likeliest to reach."""
        import tempfile

        if output is None:
            yield None
            return
        target = Path(output.path)
        parent = None if target.exists() and not target.is_file() else target.absolute().parent
        with _writing(output.path):
            folder = tempfile.TemporaryDirectory(prefix=".textgauge-", dir=parent, ignore_cleanup_errors=True)
        with folder:
            yield Shelf(Path(folder.name), output.describe)

    @staticmethod
    @contextmanager
    def writing(
        shelf: "Shelf | None", start: int, systems: Sequence[str]
    ) -> Iterator[Callable[[Mapping[str, System], Mapping[str, Evaluation]], None] | None]:
        """For the part that starts at this example. Its files take their names only when they are whole."""
        import tempfile

        if shelf is None:
            yield None
            return
        place = str(shelf.folder.parent)
        with ExitStack() as stack:
            with _writing(place):
                drafts = [
                    stack.enter_context(tempfile.NamedTemporaryFile(dir=shelf.folder, delete=False)) for _ in systems
                ]

            def write(chunk: Mapping[str, System], evaluations: Mapping[str, Evaluation]) -> None:
                for name, draft in zip(systems, drafts, strict=True):
                    with _writing(place):
                        pickle.dump(list(shelf.describe(chunk, {name: evaluations[name]})), draft)
                        draft.flush()

            yield write
        for number, draft in enumerate(drafts):
            Path(draft.name).replace(shelf.folder / f"{number:06}-{start:020}.part")

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        for path in sorted(self.folder.glob("*.part")):
            with path.open("rb") as file:
                while file.peek(1):
                    yield from pickle.load(file)


@contextmanager
def _writing(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "check the folder's permissions and free space; on a cluster, every worker must see it."
        raise InputError(f"the examples' scores cannot be written: {error.strerror}.", place=place, fix=fix) from None
