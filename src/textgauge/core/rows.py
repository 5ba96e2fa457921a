"""A row of numbers per example, with what went wrong on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from textgauge.arrays import Array, Indices, Mask
from textgauge.errors import first_few


@dataclass(frozen=True)
class Flag:
    """Something worth a warning that holds for some examples.

    It is worded as "{problem} in 2 of 50 examples (index 3, 17); {advice}".
    """

    name: str  # its key in `Score.flagged`
    problem: str
    advice: str


@dataclass(frozen=True)
class Places:
    """How to call examples in a message: by index in Python, by line or id on the command line."""

    noun: str = "index"
    labels: Sequence[object] | None = None

    def label(self, index: int) -> object:
        return index if self.labels is None else self.labels[index]

    def describe(self, indices: Indices, total: int) -> str:
        """
        >>> Places().describe(np.array([3, 17]), 50)
        '2 of 50 examples (index 3, 17)'
        """
        if total == 1:
            return "this example"
        named = first_few(str(self.label(int(index))) for index in indices)
        return f"{len(indices)} of {total} examples ({self.noun} {named})"

    def take(self, indices: Indices) -> "Places":
        return Places(self.noun, [self.label(index) for index in indices.tolist()])


@dataclass(frozen=True, eq=False)
class Rows:
    """What `Metric.measure` returns. The values of an unscored row are never read."""

    values: Array  # (examples, columns)
    unscored: Mapping[int, str] = field(default_factory=dict)  # example -> reason
    flags: Mapping[Flag, Indices] = field(default_factory=dict)  # flag -> examples, ascending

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
    def scored_values(self) -> Array:
        return np.asfortranarray(self.values[self.scored]) if self.unscored else self.values

    def take(self, indices: Indices) -> "Rows":
        """These rows alone. `indices` ascend."""
        unscored = {}
        if self.unscored:
            unscored = {new: self.unscored[old] for new, old in enumerate(indices.tolist()) if old in self.unscored}
        flags = {flag: np.flatnonzero(np.isin(indices, where)) for flag, where in self.flags.items()}
        return Rows(self.values[indices], unscored, flags)

    @staticmethod
    def join(pieces: Sequence["Rows"]) -> "Rows":
        if len(pieces) == 1:
            return pieces[0]
        unscored: dict[int, str] = {}
        flags: dict[Flag, list[Indices]] = {}
        offset = 0
        for piece in pieces:
            unscored.update((offset + index, reason) for index, reason in piece.unscored.items())
            for flag, where in piece.flags.items():
                flags.setdefault(flag, []).append(offset + where)
            offset += len(piece)
        values = np.concatenate([piece.values for piece in pieces])
        return Rows(values, unscored, {flag: np.concatenate(where) for flag, where in flags.items()})
