"""The figures of a set of interactions: all of them, a slice, or a window."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.feedback.traffic import Traffic
from textgauge.stats.clustered import ClusteredMean
from textgauge.stats.estimate import Estimate


@dataclass(frozen=True, repr=False)
class OutcomeEstimate(Estimate):
    """An outcome's rate or mean over the `n` interactions that have it, which came from `users` users."""

    users: int = 0

    @classmethod
    def of(cls, mean: ClusteredMean | None) -> Self:
        if mean is None:
            return cls(None, 0, "no interaction has this outcome")
        return cls(mean.value, mean.n, None, "wilson" if mean.is_rate else "t", mean.interval, len(mean.clusters))


@dataclass(frozen=True)
class Latency:
    n: int = 0
    p50: float | None = None
    p90: float | None = None
    p95: float | None = None
    p99: float | None = None

    @classmethod
    def of(cls, known: Floats) -> Self:
        return cls(len(known), *np.percentile(known, (50, 90, 95, 99)).tolist()) if len(known) else cls()


@dataclass(frozen=True)
class Spending:
    n: int = 0
    total: float | None = None
    mean: float | None = None

    @classmethod
    def of(cls, known: Floats) -> Self:
        return cls(len(known), float(known.sum()), float(known.mean())) if len(known) else cls()


@dataclass(frozen=True)
class Summary:
    interactions: int
    with_feedback: int
    users: int  # those who are named
    outcomes: dict[str, OutcomeEstimate]
    latency: Latency
    cost: Spending
    tokens: Spending

    @classmethod
    def of(cls, traffic: Traffic, rows: Indices) -> Self:
        def known(column: Floats) -> Floats:
            values = column[rows]
            return values[~np.isnan(values)]

        users = traffic.user[rows]
        return cls(
            interactions=len(rows),
            with_feedback=int(traffic.has_feedback[rows].sum()),
            users=len(np.unique(users[users > 0])),
            outcomes={name: OutcomeEstimate.of(traffic.mean(name, rows)) for name in traffic.outcomes},
            latency=Latency.of(known(traffic.latency)),
            cost=Spending.of(known(traffic.cost)),
            tokens=Spending.of(known(traffic.tokens)),
        )
