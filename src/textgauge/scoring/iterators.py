"""Columns from Python, any of which may be an iterator too long to hold."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from textgauge.core.columns import aligned, as_list, unequal
from textgauge.core.examples import Examples
from textgauge.errors import ExampleError
from textgauge.scoring.system import System

HELD = 100_000  # examples; more than this from an iterator are streamed

# Called with an example's index and its scores by spec.
PerExample: TypeAlias = Callable[[int, dict[str, float | None]], object]

_SHARED = ("references", "inputs", "contexts")


def may_be_endless(column: Any) -> bool:
    return isinstance(column, Iterable) and not isinstance(column, Sized)


class Columns(NamedTuple):
    """Each column under the name that messages give it."""

    given: Mapping[str, Any]
    systems: Mapping[str, str]  # a system's name -> its column
    by: Mapping[str, str] | str | None  # a field's name -> its column; or the one unnamed column

    @staticmethod
    def of(systems: Mapping[str, Any], by: Any, **others: Any) -> "Columns":
        """A system without a name is the `predictions`."""
        names = {name: f"systems[{name!r}]" if name else "predictions" for name in systems}
        given = {names[name]: column for name, column in systems.items()}
        given |= {name: column for name, column in others.items() if column is not None}
        if not isinstance(by, Mapping):
            return Columns(given, names, None) if by is None else Columns(given | {"by": by}, names, "by")
        given |= {f"by[{name!r}]": column for name, column in by.items()}
        return Columns(given, names, {name: f"by[{name!r}]" for name in by})

    def with_cells(self, given: Mapping[str, Any]) -> "Columns":
        return Columns(given, self.systems, self.by)

    def peeked(self) -> tuple["Columns", bool]:
        """The same columns, and whether they are to be streamed. If not, each is a list."""
        given = dict(self.given)
        for name, column in self.given.items():
            if may_be_endless(column):
                given[name] = list(islice(rest := iter(column), HELD + 1))
                if len(given[name]) > HELD:
                    # Those that follow are left unread, so that `tee` of one source holds no more than this.
                    return self.with_cells(given | {name: chain(iter(given[name]), rest)}), True
        return self.with_cells({name: as_list(column, name) for name, column in given.items()}), False

    def built(self) -> dict[str, System]:
        """Of columns that are lists."""
        given = self.given
        by = given[self.by] if isinstance(self.by, str) else self.by and {k: given[x] for k, x in self.by.items()}
        shared = {name: given[name] for name in _SHARED if name in given}
        size = len(next(iter(given.values()), ()))
        return {
            name: System.of(Examples.of(aligned(given[column], column, size), **shared), by)
            for name, column in self.systems.items()
        }

    def pieces(self, size: int) -> Iterator[dict[str, list[Any]]]:
        """All the columns, `size` entries at a time. They must end together."""
        sources = {
            name: iter(each if may_be_endless(each) else as_list(each, name)) for name, each in self.given.items()
        }
        done = 0
        while any((piece := {name: list(islice(source, size)) for name, source in sources.items()}).values()):
            first, *others = piece
            for name in others:
                if len(piece[name]) != len(piece[first]):
                    raise unequal(name, *(_length(done, piece[each], sources[each]) for each in (name, first)))
            done += len(piece[first])
            yield piece

    def place_of(self, error: ExampleError, start: int) -> str:
        column = self.systems.get(error.system, error.column) if error.column == "predictions" else error.column
        return f"{column}[{start + error.index}]" + ("" if error.item is None else f"[{error.item}]")


def _length(done: int, piece: list[Any], rest: Iterator[Any]) -> int | str:
    """An iterator may never end, so it is counted only so far."""
    more = sum(1 for _ in islice(rest, HELD))
    return f"at least {done + len(piece) + more}" if more == HELD else done + len(piece) + more
