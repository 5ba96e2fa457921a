"""How a metric's rows fold: those of one unit give way to fewer that mean the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.rows import Numbers, Weigher
from textgauge.core.traits import still_declared
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units

_ROW_HOOKS = ("summands", "weigher", "overall", "details", "cautions", "slice_caution", "trials", "evidence")


class Foldable(Protocol):
    """What folding asks of a metric."""

    @property
    def folding(self) -> type["Folding[Any]"]: ...
    def aggregate(self, totals: Floats) -> Numbers: ...
    def summands(self, values: Array) -> Any: ...
    def weigher(self, values: Array, units: Units) -> Weigher: ...
    def overall(self, values: Array) -> Numbers: ...
    def details(self, values: Array) -> dict[str, Any]: ...
    def cautions(self, values: Array) -> list[str]: ...
    def slice_caution(self, values: Array) -> str | None: ...
    def evidence(self, values: Array) -> Evidence | None: ...


M = TypeVar("M", bound=Foldable)


class Folding(Generic[M]):
    """What a stream keeps of a metric's rows. This base class keeps every row, which suits any metric.

    Its hooks have the names of the metric's, and take the rows that were kept.

    Args:
        metric: The metric whose rows are kept. textgauge passes it; you only name the class.

    >>> import textgauge as tg
    >>> class Exact(tg.ExampleMetric):
    ...     folding = tg.Folding
    ...
    ...     def score_example(self, prediction, references):
    ...         return prediction in references
    >>> Exact().statistics(["a", "b"], ["a", "c"]).folded(start=0).score().value
    0.5
    """

    is_bounded: ClassVar[bool] = False

    def __init__(self, metric: M) -> None:
        self.metric = metric

    def rows(self, values: Array) -> tuple[Array, Indices]:
        """The metric's rows in the form that folds, and which of them each came from."""
        return values, np.arange(len(values))

    def merged(self, rows: Array, units: Units) -> tuple[Array, Indices]:
        """As few rows as will do, and the unit of each."""
        return rows, units.row_units

    def digest(self, values: Array) -> Any:
        """What `details` and `cautions` need beside the folded rows. Digests add up."""
        return 0

    def weigher(self, rows: Array, units: Units) -> Weigher:
        return self.metric.weigher(rows, units)

    def overall(self, rows: Array) -> Numbers:
        return self.metric.overall(rows)

    def details(self, rows: Array, digest: Any) -> dict[str, Any]:
        return self.metric.details(rows)

    def cautions(self, rows: Array, digest: Any) -> list[str]:
        return self.metric.cautions(rows)

    def slice_caution(self, rows: Array) -> str | None:
        return self.metric.slice_caution(rows)

    def evidence(self, rows: Array, digest: Any) -> Evidence | None:
        return self.metric.evidence(rows)


@dataclass(frozen=True)
class Columns:
    """The sum of each column of some rows, and the rows in which each is highest and lowest."""

    sums: Array  # one row
    extremes: Array

    @staticmethod
    def of(values: Array) -> "Columns":
        sums = values.sum(axis=0, keepdims=True, dtype=np.float64 if values.dtype.kind in "fO" else np.int64)
        return Columns(sums, _extremes(values))

    def __add__(self, other: "Columns") -> "Columns":
        extremes = _extremes(np.concatenate([self.extremes, other.extremes]))
        return Columns(self.sums + other.sums, extremes)


def _extremes(values: Array) -> Array:
    return np.concatenate([values[values.argmax(axis=0)], values[values.argmin(axis=0)]])


class Summing(Folding[M]):
    """Keeps only sums of a metric's rows, so that a stream needs no more memory as it grows.

    Declare `folding = Summing` on a metric whose hooks need only sums. `weigher`, `overall` and `slice_caution` are
    then not called in a stream. To keep more, subclass it: `digest(values)` returns anything that adds up with `+`,
    such as a `Counter`, and `details(rows, digest)` and `cautions(rows, digest)` get the total. `self.metric` is the
    metric.

    `cautions` gets the extremes of the corpus, and the other hooks get its sums.

    Args:
        metric: The metric whose rows are summed. textgauge passes it; you only name the class.

    >>> import textgauge as tg
    >>> class Exact(tg.ExampleMetric):
    ...     folding = tg.Summing
    ...
    ...     def score_example(self, prediction, references):
    ...         return prediction in references
    >>> Exact().statistics(["a", "b"], ["a", "c"]).folded(start=0).score().value
    0.5
    """

    is_bounded: ClassVar[bool] = True

    def rows(self, values: Array) -> tuple[Array, Indices]:
        return self.metric.summands(values), np.arange(len(values))

    def merged(self, rows: Array, units: Units) -> tuple[Array, Indices]:
        return units.totals(rows), np.arange(units.count)

    def digest(self, values: Array) -> Any:
        return Columns.of(values)

    def weigher(self, rows: Array, units: Units) -> Weigher:
        totals = units.totals(rows)
        return lambda weights: self.metric.aggregate(weights @ totals)

    def overall(self, rows: Array) -> Numbers:
        return self.weigher(rows.sum(axis=0, keepdims=True), Units(1))(np.ones((1, 1)))

    def details(self, rows: Array, digest: Any) -> dict[str, Any]:
        return self.metric.details(digest.sums)

    def cautions(self, rows: Array, digest: Any) -> list[str]:
        return self.metric.cautions(digest.extremes)

    def slice_caution(self, rows: Array) -> None:
        return None

    def evidence(self, rows: Array, digest: Any) -> Evidence | None:
        return self.metric.evidence(digest.sums) if isinstance(digest, Columns) else None


class SummingAll(Summing[M]):
    """For a metric whose `cautions` go by sums too."""

    def cautions(self, rows: Array, digest: Any) -> list[str]:
        return self.metric.cautions(digest.sums)


class Folded(NamedTuple):
    """One metric's rows for some units."""

    rows: Array
    owners: Indices  # the unit of each row
    digest: Any
    rates: Array | None  # each unit's successes and trials; None unless the value is a rate
    is_rate: bool  # of examples, rather than of things within them

    @staticmethod
    def of(folding: Folding[Any], values: Array) -> "Folded":
        """Each example is a unit by itself."""
        is_rate, rates = folding.metric.passes_or_fails(values), None
        if (trials := folding.metric.outcomes(values)) is not None:
            outcomes, rows = trials
            rates = np.column_stack([np.bincount(rows, weights, len(values)) for weights in (outcomes, None)])
        return Folded(*folding.rows(values), folding.digest(values), rates, is_rate)

    @staticmethod
    def join(folding: Folding[Any], pieces: Sequence["Folded"], offsets: Sequence[int], units: Units) -> "Folded":
        """`units` gives the new unit of each old one. Those of a piece start at its offset."""
        old = np.concatenate([piece.owners + offset for piece, offset in zip(pieces, offsets, strict=True)])
        rows = np.concatenate([piece.rows for piece in pieces])
        rates = [piece.rates for piece in pieces if piece.rates is not None]
        return Folded(
            *folding.merged(rows, Units(units.count, units.row_units[old])),
            sum((piece.digest for piece in pieces[1:]), pieces[0].digest),
            units.totals(np.concatenate(rates)) if len(rates) == len(pieces) else None,
            all(piece.is_rate for piece in pieces),
        )


def folding_of(metric: Foldable) -> Folding[Any]:
    """A hook that no `folding` vouches for may do anything with rows, such as take a median, so it gets them all."""
    return metric.folding(metric) if still_declared(type(metric), "folding", _ROW_HOOKS) else Folding(metric)
