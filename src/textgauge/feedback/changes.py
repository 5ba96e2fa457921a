"""Did an outcome change between two sets of interactions?

Version goes against version, with a check of how traffic was split, and a recent window against a baseline: the gate.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from textgauge.arrays import Indices
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, suggest
from textgauge.feedback import values
from textgauge.feedback.directions import how_to_declare
from textgauge.feedback.times import Clock, duration, now, write_second, write_time
from textgauge.feedback.traffic import UNNAMED, OutcomeEstimate, Traffic
from textgauge.messages import Option
from textgauge.rounding import write_percent
from textgauge.stats.clustered import ClusteredMean, difference
from textgauge.stats.distributions import normal_cdf
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import Interval
from textgauge.stats.significance import detectable_difference, holm

# Strict, because this is checked at every report and a real fault in the split soon shows plainly.
_MISMATCH = 0.001
_NO_ROWS = np.empty(0, np.intp)

_FORMS = "give a length such as 7d, a start such as 2026-03-01, or a range such as 2026-03-01..2026-03-08."


@dataclass(frozen=True, repr=False, kw_only=True)
class Change(Estimate):
    """Its value, `delta`, is after minus before. It is tested only where each side has two users or more."""

    before: OutcomeEstimate
    after: OutcomeEstimate
    higher_is_better: bool | None
    p_value: float | None = None
    p_adjusted: float | None = None
    detectable: float | None = None
    verdict: str = "not tested"  # or better, worse, cannot tell, no direction

    @property
    def delta(self) -> float | None:
        return self.value


def _interval(before: ClusteredMean, after: ClusteredMean, level: float) -> Interval | None:
    return test.interval if (test := difference(before, after, level)) else None


@dataclass(frozen=True)
class Comparer:
    traffic: Traffic
    level: float

    def family(self, tests: Sequence[tuple[str, Indices, Indices]]) -> list[Change]:
        """For each outcome with its rows before and after, the change. Holm's correction runs across them."""
        changes = [self._change(*test) for test in tests]
        adjusted = holm([change.p_value for change in changes])
        return [self._judged(change, p) for change, p in zip(changes, adjusted, strict=True)]

    def _change(self, outcome: str, earlier: Indices, later: Indices) -> Change:
        before, after = self.traffic.mean(outcome, earlier), self.traffic.mean(outcome, later)
        change = Change(
            value=None,
            n=0,
            reason="one side lacks this outcome",
            before=OutcomeEstimate.of(before),
            after=OutcomeEstimate.of(after),
            higher_is_better=self.traffic.outcomes[outcome].higher_is_better,
        )
        if not (before and after):
            return change
        change = replace(change, value=after.value - before.value, n=before.n + after.n, reason=None)
        if not (test := difference(before, after, self.level)):
            return change
        if not test.error:  # one value throughout, which says nothing of the noise
            return replace(change, p_value=test.p_value)
        detectable = detectable_difference(test.error, test.degrees + 1, 1 - self.level)
        interval = partial(_interval, before, after)
        return replace(change, interval_method="t", interval_at=interval, p_value=test.p_value, detectable=detectable)

    def _judged(self, change: Change, p: float | None) -> Change:
        if change.higher_is_better is None:
            return replace(change, p_adjusted=p, verdict="no direction")
        if p is None or change.delta is None:
            return change
        verdict = "better" if (change.delta > 0) == change.higher_is_better else "worse"
        return replace(change, p_adjusted=p, verdict=verdict if p <= 1 - self.level and change.delta else "cannot tell")


def declared_shares(split: str | Mapping[str, float]) -> dict[str, float]:
    """
    >>> declared_shares("old=90%, new=10%")
    {'old': 0.9, 'new': 0.1}
    """
    fix = (
        "give two or more versions, each once and with a positive weight, as in " + Option("split", "v1=90,v2=10") + "."
    )
    refusal = InputError(f'"{split}" is not a split.', place=Option("split"), fix=fix)
    if not isinstance(split, str | Mapping):
        raise refusal
    pairs: Collection[tuple[str, object]]
    if isinstance(split, str):
        pairs = [(name, weight) for name, _, weight in (part.rpartition("=") for part in split.split(","))]
    else:
        pairs = split.items()
    try:
        weights = {values.name(name) or "": float(str(weight).strip().removesuffix("%")) for name, weight in pairs}
    except ValueError:
        raise refusal from None
    is_each_named_once = "" not in weights and len(weights) == len(pairs)
    if len(weights) < 2 or not is_each_named_once or not all(0 < weight < math.inf for weight in weights.values()):
        raise refusal
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


@dataclass(frozen=True)
class Split:
    declared: dict[str, float]
    observed: dict[str, float]  # shares of users; one who met several versions is divided among them
    users: int
    users_in_several: int
    p_value: float
    mismatch: bool

    @classmethod
    def test(cls, traffic: Traffic, groups: Mapping[str, Indices], declared: dict[str, float]) -> Self:
        """Users are counted, since it is they who are assigned: counting interactions would raise false alarms."""
        parts = [traffic.user[groups.get(name, _NO_ROWS)] for name in declared]
        users, sizes = np.unique(np.concatenate(parts), return_counts=True)
        if not len(users):
            fix = suggest(next(iter(declared)), groups) if groups else "check the period."
            raise InputError(
                f"no interaction has any of the versions {quoted(declared)}.", place=Option("split"), fix=fix
            )
        observed, p_values = {}, []
        in_several = np.zeros(len(users), bool)
        for (name, share), part in zip(declared.items(), parts, strict=True):
            own = np.bincount(np.searchsorted(users, part), minlength=len(users)) / sizes
            observed[name] = float(own.mean())
            in_several |= (own > 0) & (own < 1)
            # Binomial where each user keeps a version; down to that of single requests as far as they do not.
            spread = share * (1 - share)
            variance = max(float((spread - own * (1 - own)).sum()), float((spread / sizes).sum()))
            gap = max(abs(float(own.sum()) - share * len(users)) - 0.5, 0)
            p_values.append(2 * normal_cdf(-gap / math.sqrt(variance)))
        p = p_values[0] if len(declared) == 2 else min(adjusted or 0.0 for adjusted in holm(p_values))
        return cls(declared, observed, len(users), int(in_several.sum()), p, p < _MISMATCH)

    def warnings(self, groups: Mapping[str, Indices]) -> Iterator[str]:
        if self.mismatch:
            shares = "; ".join(
                f"{name} has {write_percent(self.observed[name])} of the users, not {write_percent(share)}"
                for name, share in self.declared.items()
            )
            yield (
                f"traffic was not split as declared (sample ratio mismatch, p = {self.p_value:.1g}): {shares}. "
                "Assignment or logging is at fault, so do not trust the comparison of versions."
            )
        if absent := [name for name in self.declared if name not in groups]:
            yield f"the split names {quoted(absent)}, which no interaction has."
        if others := [name for name in groups if name not in self.declared]:
            yield f"the split does not name {quoted(others)}, so the check of the split leaves that traffic out."
        if self.users_in_several:
            yield f"{counted(self.users_in_several, 'user')} of {self.users} met more than one version of the split."


@dataclass(frozen=True)
class Versions:
    control: str
    changes: dict[str, dict[str, Change]]  # version -> outcome -> its change from the control


def compare_versions(comparer: Comparer, groups: Mapping[str, Indices], control: str | None) -> Versions | None:
    """Each version against the control, which is the oldest unless it is named. None with fewer than two."""
    names = [name for name in groups if name != UNNAMED]
    if control is not None and control not in names:
        fix = suggest(control, names) if names else 'record interactions with a "version".'
        raise InputError(f'no interaction has the version "{control}".', place=Option("control"), fix=fix)
    if len(names) < 2:
        return None
    control = control or names[0]
    changes: dict[str, dict[str, Change]] = {name: {} for name in names if name != control}
    for outcome in comparer.traffic.outcomes:
        family = comparer.family([(outcome, groups[control], groups[name]) for name in changes])
        for name, change in zip(changes, family, strict=True):
            changes[name][outcome] = change
    return Versions(control, changes)


@dataclass(frozen=True)
class Window:
    start: str
    end: str  # not included
    interactions: int


@dataclass(frozen=True)
class Windows:
    baseline: Window
    recent: Window
    changes: dict[str, Change]  # by outcome
    dropped: list[str]  # the outcomes that are significantly worse


class _Period(NamedTuple):
    start: int
    end: int

    def rows(self, traffic: Traffic) -> Indices:
        return np.flatnonzero((traffic.time >= self.start) & (traffic.time < self.end))

    def window(self, rows: Indices) -> Window:
        return Window(write_time(self.start), write_time(self.end), len(rows))

    def describe(self, rows: Indices) -> str:
        span = f" ({write_second(self.start)} to {write_second(self.end)})" if self.start < self.end else ""
        return counted(len(rows), "interaction") + span


def _split_by_direction(traffic: Traffic) -> tuple[list[str], list[str]]:
    """The outcomes that have a direction, and the others."""
    others = [name for name, outcome in traffic.outcomes.items() if outcome.higher_is_better is None]
    return [name for name in traffic.outcomes if name not in others], others


@dataclass(frozen=True)
class Gate:
    recent: object
    baseline: object  # None: all that came before
    until: int | None
    clock: Clock

    def compare(self, comparer: Comparer) -> Windows:
        traffic = comparer.traffic
        if not len(traffic):
            fix = " ".join(traffic.cautions) or "check the selection."
            raise InputError("there are no interactions to compare.", place=Option("recent"), fix=fix)
        periods = self._periods(traffic)
        before, after = (period.rows(traffic) for period in periods)
        baseline, recent = periods[0].window(before), periods[1].window(after)
        gated, others = _split_by_direction(traffic)
        changes: dict[str, Change] = {}
        for names in (gated, others):  # corrected apart, so that the others take no power from the gate
            changes |= zip(names, comparer.family([(name, before, after) for name in names]), strict=True)
        if all(changes[name].p_value is None for name in gated):  # a gate that saw nothing has not passed
            cause = (
                f"no outcome {'with a direction ' if others else ''}has feedback from two users in both windows. "
                f"The recent one has {periods[1].describe(after)}, and the baseline {periods[0].describe(before)}."
            )
            if others and not gated:
                cause = f"there is nothing to gate on, since no direction is declared for {quoted(others)}."
                raise InputError(cause, place=Option("recent"), fix=how_to_declare(others[0]))
            is_all_recent = len(after) == len(traffic)
            fix = "start the recent window later, to leave a baseline." if is_all_recent else "widen or move them."
            raise InputError(cause, place=Option("recent"), fix=fix)
        return Windows(
            baseline, recent, changes, [name for name, change in changes.items() if change.verdict == "worse"]
        )

    def warnings(self, traffic: Traffic, windows: Windows) -> Iterator[str]:
        gated, _ = _split_by_direction(traffic)
        if untested := [name for name in gated if windows.changes[name].p_value is None]:
            yield f"the gate could not test {quoted(untested)}: that needs feedback from two users in each window."
        length, end = duration(self.recent), self._end(traffic)
        if self.until is None and length and end < now() - length:
            yield f"the recent window ends with the newest interaction, at {write_time(end - 1)}. Has logging stopped?"

    def _end(self, traffic: Traffic) -> int:
        """Just after the newest interaction. One that a wrong clock put in the future does not move the windows."""
        if self.until is not None:
            return self.until
        past = traffic.time[traffic.time <= now()]
        return int((past if len(past) else traffic.time).max()) + 1

    def _periods(self, traffic: Traffic) -> tuple[_Period, _Period]:
        first = int(traffic.time.min())
        recent = self._period(self.recent, Option("recent"), _Period(first, self._end(traffic)))
        earlier = _Period(min(first, recent.start), recent.start)
        baseline = earlier if self.baseline is None else self._period(self.baseline, Option("baseline"), earlier)
        if baseline.end > recent.start:
            cause = f"the baseline ends at {write_time(baseline.end)}, after the recent window starts."
            raise InputError(cause, place=Option("baseline"), fix=f"end it by {write_time(recent.start)}.")
        return baseline, recent

    def _period(self, given: object, option: Option, widest: _Period) -> _Period:
        """What it leaves open is as in `widest`."""
        if (length := duration(given)) is not None:
            return _Period(max(widest.end - length, 0), widest.end)
        try:
            start, _, end = str(given).partition("..")
            return _Period(
                self.clock.read(start) if start.strip() else widest.start,
                self.clock.read(end) if end.strip() else widest.end,
            )
        except InputError as error:
            raise InputError(error.cause, place=option, fix=_FORMS) from None
