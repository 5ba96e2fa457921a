"""The matrices in a results folder, and which earlier run a run is best compared with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from textgauge.errors import InputError
from textgauge.suites.history import Entry, History, Started, file_stamp
from textgauge.suites.matrix import MatrixReport, Row, matrix_files, read_matrix
from textgauge.suites.summary import has_many_errors


@dataclass(frozen=True)
class StoredMatrix:
    name: str  # of its file
    report: MatrixReport | None = None
    problem: InputError | None = None

    @property
    def cells(self) -> Sequence[Row]:
        return self.report["cells"] if self.report else ()


def matrices_of(history: History) -> list[StoredMatrix]:
    """Newest first. A file is read again only when it changes."""
    return [_read(history, path, file_stamp(str(path))) for path in matrix_files(history.results)]


@lru_cache(maxsize=1024)
def _read(history: History, path: Path, stamp: object) -> StoredMatrix:
    try:
        return StoredMatrix(path.name, read_matrix(path))
    except InputError as error:
        return StoredMatrix(path.name, problem=history.local(error))


def matrix_by_run(matrices: Iterable[StoredMatrix]) -> dict[str, str]:
    """For each run that is a cell, the name of its matrix."""
    return {cell["run"]: matrix.name for matrix in matrices for cell in matrix.cells if cell["run"]}


def run_before(entry: Entry, entries: Sequence[Entry], matrix_of: Mapping[str, str]) -> Entry | None:
    """The latest earlier run that asked the same cases. `entries` come newest first.

    A run that left some of them out, or lost many to errors, would hide what broke. A cell of a matrix is held against
    the same cell, or else its own model, and never against a cell beside it.
    """
    names, own = [other.name for other in entries], entry.started
    if own is None or entry.name not in names:
        return None
    own_matrix = matrix_of.get(entry.name)
    fits: dict[int, tuple[int, ...]] = {}
    for at in range(names.index(entry.name) + 1, len(entries)):
        other, matrix = entries[at], matrix_of.get(names[at])
        shared = len(set(other.suites) & set(entry.suites))
        if not (shared and other.started and other.finished and _covers(other.started, own)):
            continue
        is_same_model, of_cells = _is_same_model(other.started, own), bool(matrix or own_matrix)
        if of_cells and (matrix == own_matrix or not is_same_model):
            continue
        is_same_prompt = other.started.prompt_version == own.prompt_version
        # A lone run is usually held against the prompt that it replaces, so there the prompt does not count.
        is_same_cell = is_same_prompt if of_cells else is_same_model or not own.model_name
        fits[at] = (not has_many_errors(other.finished.overall), shared, is_same_cell)
    return entries[max(fits, key=fits.__getitem__)] if fits else None


def _covers(earlier: Started, later: Started) -> bool:
    """Whether the earlier run's tags and categories let in every case that the later run's do."""
    filters = (earlier.tags, later.tags), (earlier.categories, later.categories)
    return all(not wide or (narrow and set(narrow) <= set(wide)) for wide, narrow in filters)


def _is_same_model(one: Started, other: Started) -> bool:
    if one.model_name and other.model_name:
        return one.model_name == other.model_name
    return one.model == other.model
