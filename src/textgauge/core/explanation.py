"""How a metric came to one example's score. `Metric.explanation` builds these; `textgauge.explain` presents them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.core.claims import Claim
from textgauge.rounding import write_number
from textgauge.text.offsets import Span, Token


@dataclass(frozen=True)
class Match:
    """One unit that both texts have, and where. A unit with gaps (a skip-bigram) has several spans a side."""

    unit: str
    prediction: tuple[Span, ...]
    reference: tuple[Span, ...]
    kind: str = ""  # such as "2-gram", "stem" or "synonym"
    weight: float | None = None  # for soft matches: a similarity, or the mass that moved


@dataclass(frozen=True)
class Count:
    """The matches among one kind of unit, and how many of them each side has."""

    kind: str
    matches: float
    prediction_units: float
    reference_units: float


@dataclass(frozen=True)
class Step:
    """One line of the sum: `name = formula = filled = value`."""

    name: str
    formula: str  # in words or symbols
    filled: str  # the same with this example's numbers
    value: float | None

    def __str__(self) -> str:
        return " = ".join(filter(None, (self.name, self.formula, self.filled, write_number(self.value))))


@dataclass(frozen=True)
class Listing:
    """Anything else worth showing, as a table of plain values: token probabilities, entity errors."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Against:
    """The prediction against one reference by itself."""

    reference: str
    value: float | None
    tokens: Sequence[Token] = ()  # of the reference
    matches: Sequence[Match] = ()
    counts: Sequence[Count] = ()
    steps: Sequence[Step] = ()
    listings: Sequence[Listing] = ()


@dataclass(frozen=True)
class RawExplanation:
    """The whole story. Offsets point into `prediction` and each `Against.reference`: for text, the originals."""

    prediction: str
    value: float | None  # worked out from the matches, not copied from the score, so that tests can compare them
    tokens: Sequence[Token] = ()  # of the prediction
    references: Sequence[Against] = ()
    steps: Sequence[Step] = ()  # what joins several references into the value, or all the steps without any
    listings: Sequence[Listing] = ()
    claims: Sequence[Claim] = ()
    passages: Sequence[str] = ()  # what the claims' evidence points into


def figure(number: float) -> str:
    """A number inside `Step.filled`. A half is rounded as `write_number` rounds it."""
    return f"{number * (1 + 1e-11):.4g}" if number % 1 else f"{number:.0f}"
