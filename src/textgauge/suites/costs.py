"""What a system's own replies cost, apart from what its judges' did and from what the run spent."""

import math
from collections.abc import Iterable, Sequence

from typing_extensions import TypedDict

from textgauge.models.budget import Budget
from textgauge.models.chat import Provider
from textgauge.suites.results import Outcome


class SystemCost(TypedDict):
    """None is unknown."""

    system: float | None
    per_1000_cases: float | None  # for asking each case once, so repeats do not change it


class Costs(SystemCost):
    judge: float | None  # of every other model that the run asked, a simulated user too
    spent: float | None


class RunCosts(Costs):
    judge_replies: int


def system_costs(outcomes: Iterable[Outcome]) -> SystemCost:
    """Of the replies that arrived, cached or not. One unknown cost leaves the whole unknown."""
    costs = [
        record.get("cost")
        for outcome in outcomes
        for record in outcome.records
        if record.get("cost") is not None or record.get("reply") != "failed"
    ]
    known = [cost for cost in costs if cost is not None]
    if not known or len(known) < len(costs):
        return {"system": None, "per_1000_cases": None}
    total = math.fsum(known)
    return {"system": total, "per_1000_cases": 1000 * total / len(known)}


def run_costs(outcomes: Iterable[Outcome], budget: Budget, system: Provider | None) -> RunCosts:
    others = [bill for provider, bill in budget.bills.items() if provider is not system]
    usage = budget.usage_of_run
    paid_unknown = any(bill.unpriced_calls for bill in budget.bills.values())
    return {
        **system_costs(outcomes),
        "judge": None if any(bill.unpriced for bill in others) else math.fsum(bill.cost for bill in others),
        "judge_replies": sum(bill.replies for bill in others),
        "spent": None if paid_unknown else usage.cost or 0.0,
    }


def latencies_of(outcomes: Iterable[Outcome]) -> list[float]:
    """Those that are known, from the shortest."""
    latencies = (record.get("latency") for outcome in outcomes for record in outcome.records)
    return sorted(latency for latency in latencies if latency is not None)


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    """Equal to NumPy's to the last digit. That one imports masked arrays, which slows a short run.

    >>> percentile([1.0, 2.0, 4.0], 75)
    3.0
    """
    if not ordered:
        return None
    share, index = math.modf((len(ordered) - 1) * (percent / 100))
    low, high = ordered[int(index)], ordered[min(int(index) + 1, len(ordered) - 1)]
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)
