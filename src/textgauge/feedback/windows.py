"""A recent window against a baseline window: the gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Indices
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted
from textgauge.feedback.changes import Change, Comparer
from textgauge.feedback.directions import how_to_declare
from textgauge.feedback.times import Clock, duration, now, write_second, write_time
from textgauge.feedback.traffic import Traffic
from textgauge.messages import Option

_FORMS = "give a length such as 7d, a start such as 2026-03-01, or a range such as 2026-03-01..2026-03-08."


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
        return Windows(baseline, recent, changes, [name for name, each in changes.items() if each.verdict == "worse"])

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
            ends = zip(str(given).partition("..")[::2], widest, strict=True)
            return _Period(*(self.clock.read(end) if end.strip() else default for end, default in ends))
        except InputError as error:
            raise InputError(error.cause, place=option, fix=_FORMS) from None
