"""The result of `calculate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from textgauge.core.base_metric import BaseMetric
from textgauge.core.to_json import jsonable, write_number


@dataclass(frozen=True)
class Row:
    """One candidate under one metric. Candidates and references are numbered from 1."""

    candidate: int
    reference: int | None  # None: all of them
    metric: str
    value: float | None
    precision: float | None
    recall: float | None
    matches: float | None
    candidate_units: float | None
    reference_units: float | None


@dataclass(frozen=True)
class Summary:
    """One metric's rows, averaged."""

    value: float | None
    precision: float | None
    recall: float | None
    by_candidate: list[float | None]
    n: int
    n_scored: int
    higher_is_better: bool
    signature: str


@dataclass(frozen=True)
class Rank:
    rank: int | None  # equal scores share a rank; None without a score
    candidate: int
    value: float | None
    from_best: float | None


@dataclass(frozen=True, repr=False)
class Calculation:
    """`summary[spec]`, the `ranking` of the candidates by the mean of `ranked_by`, and the detailed `rows`."""

    metrics: Mapping[str, BaseMetric]
    candidates: list[str]
    references: list[str]
    mode: str
    average: str
    summary: dict[str, Summary]
    ranked_by: list[str]
    ranking: list[Rank]
    rows: list[Row]
    words: dict[str, list[int]]  # the lengths of the "candidates" and of the "references"
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The calculation as strict JSON values."""
        result: dict[str, Any] = jsonable(
            {
                "format": "textgauge.calculation/1",
                **{name: value for name, value in vars(self).items() if name != "metrics"},
                "summary": {spec: vars(each) for spec, each in self.summary.items()},
                "ranking": list(map(vars, self.ranking)),
                "rows": list(map(vars, self.rows)),
            }
        )
        return result

    def __repr__(self) -> str:
        lines = []
        for spec, each in self.summary.items():
            own = f" (by candidate: {', '.join(map(write_number, each.by_candidate))})"
            lines.append(f"{spec} = {write_number(each.value)}{own if len(self.candidates) > 1 else ''}")
        return "\n".join(lines)
