"""Costs in the reports of runs. One that is not known is said to be unknown."""

import math
from collections.abc import Iterable

from textgauge.models.budget import UsageRecord
from textgauge.render.blocks import Cell, Number
from textgauge.reports.estimates import describe_usage
from textgauge.suites.costs import RunCosts

COST_COLUMN = "cost per 1,000 cases"


def cost_cells(costs: Iterable[float | None], digits: int | None = None) -> list[Cell]:
    """A column, with as many places as show the smallest cost to two digits.

    >>> [cell.figure(None) for cell in cost_cells([0.0054, 24])], cost_cells([None])
    (['0.0054', '24.0000'], ['unknown'])
    """
    costs = list(costs)
    smallest = min(filter(None, costs), default=1)
    places = min(max(2, 1 - math.floor(math.log10(smallest))), 12) if digits is None else digits
    return ["unknown" if cost is None else Number(cost, digits=places) for cost in costs]


def amount(cost: float | None) -> str:
    """
    >>> amount(0.000054), amount(12345.6), amount(0), amount(None)
    ('0.000054', '12,350', '0', 'unknown')
    """
    if cost is None:
        return "unknown"
    return f"{float(f'{cost:.4g}'):,.12f}".rstrip("0").rstrip(".")


def describe_costs(cost: RunCosts | None) -> list[str]:
    """Nothing where no cost is known, or for a run of an earlier version."""
    if not cost or (cost["system"] is None and not cost["judge"]):
        return []
    text = "The cost of the system's replies is unknown."
    if cost["system"] is not None:
        text = (
            f"The system's replies cost {amount(cost['system'])}, or {amount(cost['per_1000_cases'])} per 1,000 cases."
        )
    if cost.get("judge_replies"):
        text += (
            " The judge's cost is unknown." if cost["judge"] is None else f" The judge's cost {amount(cost['judge'])}."
        )
    return [text + " Stored replies count too."]


def describe_spending(usage: UsageRecord, spent: float | None) -> str:
    """What the calls of this run took. Where some have no price, the cost of the others is only a floor."""
    text = "This run took " + describe_usage({**usage, "cost": None})
    if usage["cost"] is None:
        return text
    qualifier = "at least " if spent is None else "about " if usage["estimated"] else ""
    return f"{text} It spent {qualifier}{amount(usage['cost'])}."
