"""`tool_match` and `tool_f1`: whether, and how far, the calls that were made are those that were expected."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Listing, RawExplanation, Step
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.traits import FRACTION, Traits
from textgauge.metrics.tools.arguments import Arguments, CallComparer
from textgauge.metrics.tools.calls import CALLS
from textgauge.metrics.tools.pairing import Match, Pairing

MATCH_HELP = (
    "any_order and exact want the expected calls and no others, exact in their order. "
    "includes and in_order allow other calls, in_order with the expected ones in their order."
)
ARGUMENTS_HELP = "exact wants the expected arguments and no others, subset allows others, and ignore compares names."
IGNORE_CASE_HELP = "Compare the strings among the arguments without letter case."


@dataclass(frozen=True, kw_only=True)
class ToolMetric(MeanMetric):
    match: Match = option("any_order", MATCH_HELP)
    arguments: Arguments = option("exact", ARGUMENTS_HELP)
    ignore_case: bool = option(False, IGNORE_CASE_HELP)

    @abstractmethod
    def _steps(self, pairing: Pairing) -> list[Step]:
        """The parts in their order, and last the value."""

    def pairings(self, examples: Examples) -> list[Pairing]:
        comparer = CallComparer(self.arguments, self.ignore_case)
        return [Pairing(made, expected, self.match, comparer) for made, expected in CALLS.of(examples)]

    def measure(self, examples: Examples, work: Work) -> Rows:
        numbers = ([step.value for step in self._steps(pairing)] for pairing in self.pairings(examples))
        return Rows(np.array([[value, *parts] for *parts, value in numbers], dtype=np.float64))

    def explanation(self, example: Examples) -> RawExplanation:
        (pairing,) = self.pairings(example)
        steps = self._steps(pairing)
        rows = [tuple(found.to_dict().values()) for found in pairing.findings()]
        against = Against(
            ", ".join(map(str, pairing.expected)),
            steps[-1].value,
            counts=[Count("call", pairing.matched, pairing.counted, len(pairing.expected))],
            steps=steps,
            listings=[Listing("Calls", ("outcome", "made", "expected", "difference"), rows)] if rows else [],
        )
        return RawExplanation(", ".join(map(str, pairing.made)), against.value, references=[against])


@dataclass(frozen=True, kw_only=True)
class ToolMatch(ToolMetric):
    """The share of examples whose tool calls are the expected ones.

    An expected call without `arguments` takes any. A call with broken JSON matches nothing. In place of an expected
    value, at any depth, `{"$one_of": [A, B]}` takes either, `{"$optional": A}` also takes null or none, and `{"$any":
    true}` takes anything.

    Formula: 1 if every expected call can be paired with a call of its own, as `match` and `arguments` say, and else 0.
    A call made twice counts twice, and the calls of one step have no order.
    Range: 0 to 1, higher is better.
    Blind to: whether the task was done. Another path may do it, and the expected one may not.
    Canonical scorer: none. Its verdicts are held against the Berkeley Function Calling Leaderboard's.

    >>> made = [{"name": "get_order", "arguments": {"id": "A7"}}, {"name": "cancel_order"}]
    >>> ToolMatch(match="includes").score([made], [[{"name": "get_order"}]]).value
    1.0
    """

    name = "tool_match"
    traits: ClassVar[Traits] = Traits(CALLS, FRACTION)

    @property
    def is_rate(self) -> bool:
        return True

    def _steps(self, pairing: Pairing) -> list[Step]:
        filled = f"{pairing.matched} matched, {pairing.counted} counted, {len(pairing.expected)} expected"
        return [Step(self.name, "1 if these are equal", filled, float(pairing.is_match))]


@dataclass(frozen=True, kw_only=True)
class ToolF1(ToolMetric):
    """The F1 of the tool calls that were made. It is 1 exactly where `tool_match` is.

    Formula: P = matched / counted, R = matched / expected, F1 = 2 matched / (counted + expected), averaged over
    examples. Each is 1 where it would be 0/0. Every call made is counted, but for the others that `includes` and
    `in_order` allow. Under `exact` and `in_order`, only calls that keep the expected order are matched.
    Range: 0 to 1, higher is better.
    Blind to: how near a misargued call is, and whether the task was done.
    Canonical scorer: none; it follows the definition.

    >>> ToolF1().score([["search", "search", "book"]], [["search"]]).value
    0.5
    """

    name = "tool_f1"
    traits: ClassVar[Traits] = Traits(CALLS, FRACTION, dict.fromkeys(("precision", "recall"), FRACTION))

    def _steps(self, pairing: Pairing) -> list[Step]:
        matched, counted, expected = pairing.matched, pairing.counted, len(pairing.expected)
        return [
            Step("precision", "matched / counted; 1 for 0/0", f"{matched} / {counted}", _share(matched, counted)),
            Step("recall", "matched / expected; 1 for 0/0", f"{matched} / {expected}", _share(matched, expected)),
            Step(
                "F1",
                "2 matched / (counted + expected); 1 for 0/0",
                f"2 × {matched} / ({counted} + {expected})",
                _share(2 * matched, counted + expected),
            ),
        ]


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0
