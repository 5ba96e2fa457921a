"""A row of numbers per example, with what went wrong on the way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask
from textgauge.errors import first_few
from textgauge.messages import Message, Term

if TYPE_CHECKING:
    from textgauge.core.claims import CheckedResponse

# "value" and the numeric parts, each with one entry per set of weights. NaN stands for undefined.
Numbers: TypeAlias = Mapping[str, Floats]
# Weights of shape (sets, units) -> the numbers under each set.
Weigher: TypeAlias = Callable[[Floats], Numbers]

NAMED_CASES = 4  # three are shown, and the fourth tells that there are more


@dataclass(frozen=True)
class Flag:
    """Something worth a warning that holds for some examples.

    It is worded as "{problem} in 2 of 50 examples (index 3, 17); {advice}".
    """

    name: str  # its key in `Score.flagged`
    problem: str
    advice: str

    def warning(self, cases: "Cases", noun: str, total: int) -> str:
        where = " in " + cases.describe(noun, total)
        return Message(self.problem, Term("in_this_example", where) if total == 1 else where, "; ", self.advice)


@dataclass(frozen=True)
class Cases:
    """How many examples something holds for, and the position and label of the first few."""

    count: int = 0
    first: tuple[tuple[int, str], ...] = ()

    def __add__(self, other: "Cases") -> "Cases":
        return Cases(self.count + other.count, tuple(sorted(self.first + other.first)[:NAMED_CASES]))

    def describe(self, noun: str, total: int) -> str:
        if total == 1:
            return "this example"
        labels = first_few(label for _, label in self.first)
        return f"{self.count} of {total} " + Term("examples") + f" ({noun} {labels})"


class Labels(Protocol):
    def __getitem__(self, index: int, /) -> object: ...


class Places(NamedTuple):
    """How to call examples in a message: by index in Python, by line or id on the command line."""

    noun: str = "index"
    labels: Labels | None = None

    def label(self, index: int) -> object:
        return index if self.labels is None else self.labels[index]

    def cases(self, indices: Indices, positions: Indices | None = None) -> Cases:
        """`positions` has each example's place among all, where these are only some."""
        first = indices[:NAMED_CASES]
        labels = (str(self.label(index)) for index in first.tolist())
        return Cases(
            len(indices), tuple(zip((first if positions is None else positions[first]).tolist(), labels, strict=True))
        )

    def describe(self, indices: Indices, total: int) -> str:
        """
        >>> Places().describe(np.array([3, 17]), 50)
        '2 of 50 examples (index 3, 17)'
        """
        return self.cases(np.asarray(indices)).describe(self.noun, total)

    def take(self, indices: Indices) -> "Places":
        return Places(self.noun, _Picked(self, indices))


class _Picked:
    """Labels that are looked up only when a message needs one."""

    def __init__(self, among: Places, indices: Indices) -> None:
        self.among, self.indices = among, indices

    def __getitem__(self, index: int) -> object:
        return self.among.label(int(self.indices[index]))


@dataclass(frozen=True, eq=False)
class Rows:
    """What `Metric.measure` returns.

    Args:
        values: An array with a row of numbers for each example.
        unscored: The reason, by index, for each example that has no score. Its row is never read.
        flags: For each kind of warning, the indices of the examples that it concerns, ascending.
        checked: The claims, by index, of each example that has any.

    >>> Rows(np.array([[2, 3], [0, 0]]), unscored={1: "no words"}).scored_values.tolist()
    [[2, 3]]
    """

    values: Array  # (examples, columns)
    unscored: Mapping[int, str] = field(default_factory=dict)  # example -> reason
    flags: Mapping[Flag, Indices] = field(default_factory=dict)  # flag -> examples, ascending
    checked: Mapping[int, "CheckedResponse"] = field(default_factory=dict)  # example -> its claims, if it has any

    def __post_init__(self) -> None:
        # One layout, so that sums round alike however the rows were put together. Columns sum fastest.
        object.__setattr__(self, "values", np.asfortranarray(self.values))
        object.__setattr__(self, "flags", {flag: where for flag, where in self.flags.items() if len(where)})

    def __len__(self) -> int:
        return len(self.values)

    @property
    def scored(self) -> Mask:
        mask = np.ones(len(self), dtype=np.bool_)
        mask[list(self.unscored)] = False
        return mask

    @property
    def unscored_indices(self) -> Indices:
        return np.array(sorted(self.unscored), dtype=np.intp)

    @property
    def scored_values(self) -> Array:
        return np.asfortranarray(self.values[self.scored]) if self.unscored else self.values

    def take(self, indices: Indices) -> "Rows":
        """These rows alone. `indices` ascend."""
        unscored = {}
        if self.unscored:
            unscored = {new: self.unscored[old] for new, old in enumerate(indices.tolist()) if old in self.unscored}
        flags = {flag: np.flatnonzero(np.isin(indices, where)) for flag, where in self.flags.items()}
        checked = {}
        if self.checked:
            checked = {new: self.checked[old] for new, old in enumerate(indices.tolist()) if old in self.checked}
        return Rows(self.values[indices], unscored, flags, checked)

    @staticmethod
    def join(pieces: Sequence["Rows"]) -> "Rows":
        if len(pieces) == 1:
            return pieces[0]
        unscored: dict[int, str] = {}
        flags: dict[Flag, list[Indices]] = {}
        checked: dict[int, CheckedResponse] = {}
        offset = 0
        for piece in pieces:
            unscored.update((offset + index, reason) for index, reason in piece.unscored.items())
            checked.update((offset + index, response) for index, response in piece.checked.items())
            for flag, where in piece.flags.items():
                flags.setdefault(flag, []).append(offset + where)
            offset += len(piece)
        values = np.concatenate([piece.values for piece in pieces])
        return Rows(values, unscored, {flag: np.concatenate(where) for flag, where in flags.items()}, checked)
