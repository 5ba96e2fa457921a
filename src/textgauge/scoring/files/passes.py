"""The two passes over one part of a run's files. They run here, or on a cluster's workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from textgauge.arrays import Array
from textgauge.core.columns import hashes
from textgauge.core.rows import Places
from textgauge.core.score import Score
from textgauge.data.table import Table
from textgauge.errors import ExampleError, InputError
from textgauge.scoring.chunks import Chunk, Need, Survey
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.files.dataset import Dataset, Sources
from textgauge.scoring.files.drift import Roles, refuse_drift
from textgauge.scoring.files.findings import Findings
from textgauge.scoring.files.inputs import Part
from textgauge.scoring.files.lockstep import Stretch, stretches
from textgauge.scoring.files.system_data import SystemData
from textgauge.scoring.per_example import Shelf
from textgauge.scoring.recipe import Recipe
from textgauge.scoring.summary import Measured, Summary
from textgauge.scoring.system import System


@dataclass(frozen=True)
class _InShard:
    table: Table

    def __getitem__(self, row: int) -> str:
        return f"{self.table.name}:{self.table.numbers[row]}"


@dataclass(frozen=True)
class Reader:
    sources: Sources
    systems: Sequence[str]  # the baseline first
    roles: Roles  # in the first stretch
    by_id: bool = False  # every example has an id of its own, which then names it
    list_writers: frozenset[str] = frozenset()  # see `SystemData.writes_lists`

    def chunk(self, dataset: Dataset, part: Part) -> Chunk:
        if set(dataset.systems) != set(self.systems):
            cause = (
                f"this shard has the systems {', '.join(dataset.systems)}, but the first has {', '.join(self.systems)}."
            )
            raise InputError(
                cause, place=part.files[0].name, fix="put all the systems' outputs for an example in one shard."
            )

        refuse_drift(self.roles, dataset)

        def system(data: SystemData) -> System:
            places = Places(data.table.noun, _InShard(data.table) if part.is_sharded else data.table.numbers)
            return System(data.examples, data.slices(self.sources.by), data.places if self.by_id else places)

        def place_of(error: ExampleError) -> str:
            return dataset.systems[error.system or self.systems[0]].place_of(error)

        for name in self.list_writers:
            dataset.systems[name].writes_lists = True
        systems = {name: system(dataset.systems[name]) for name in self.systems}
        return Chunk(dataset.size, systems, dataset.clusters, place_of)

    def read(self, part: Part) -> Iterator[tuple[Stretch, Chunk]]:
        for stretch in stretches(self.sources, part):
            yield stretch, self.chunk(stretch.dataset, part)


@dataclass(frozen=True)
class Checked:
    """What the first pass found."""

    survey: Survey
    findings: Findings
    lacking: frozenset[str]  # the fields of --by that no row has
    has_ids: bool  # every example has one, and no chunk has one twice
    is_joined: bool
    list_writers: frozenset[str]

    def __add__(self, later: "Checked") -> "Checked":
        if later.survey is not self.survey:
            self.survey.join(later.survey)
        both = self.lacking & later.lacking, self.has_ids and later.has_ids, self.is_joined or later.is_joined
        return Checked(self.survey, self.findings + later.findings, *both, self.list_writers | later.list_writers)


def check(reader: Reader, needs: Mapping[str, Need], part: Part, note_ids: Callable[[Array], None]) -> Checked:
    """The first pass: all the input is checked before any is measured."""
    survey, checked = Survey(needs), None
    for stretch, chunk in replace(reader, by_id=True).read(part):
        survey.add(chunk)
        if (ids := chunk.systems[reader.systems[0]].ids) is not None:
            note_ids(hashes(ids))
        writers = frozenset(name for name, each in stretch.dataset.systems.items() if each.writes_lists)
        own = Checked(survey, stretch.dataset.findings, stretch.lacking, ids is not None, stretch.is_joined, writers)
        checked = checked + own if checked else own
    assert checked is not None
    return checked


@dataclass(frozen=True)
class Assignment:
    part: Part
    start: int  # the position of its first example
    size: int


def score(
    reader: Reader,
    recipe: Recipe,
    shelf: Shelf | None,
    assignment: Assignment,
    threads: int | None,
    report: Callable[[int], None] = lambda done: None,
) -> Summary:
    """The second pass. Running it again gives the same, and leaves the same files."""
    position, summary = assignment.start, None
    with Shelf.writing(shelf, assignment.start, reader.systems) as write:
        for _, chunk in reader.read(assignment.part):
            measured = Measured(recipe, chunk, position, threads)
            summary = summary + measured.summary() if summary else measured.summary()
            if write is not None:
                write(chunk.systems, _evaluations(measured))
            report(position := position + chunk.size)
        if summary is None or position != assignment.start + assignment.size:
            cause = f"there were {assignment.size} examples when it was checked, and {position - assignment.start} now."
            raise InputError(
                cause, place=assignment.part.files[0].name, fix="wait until the files are written in full."
            )
    return summary.merged()


def _evaluations(measured: Measured) -> dict[str, Evaluation]:
    numbers = measured.recipe.numbers.items()
    return {
        name: Evaluation({spec: Score(measured.statistics[job]) for (system, spec), job in numbers if system == name})
        for name in measured.chunk.systems
    }
