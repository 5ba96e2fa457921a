"""The Python door to production feedback."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta, tzinfo
from typing import Any, TypeAlias

from textgauge.errors import InputError, warn
from textgauge.feedback import deleting, recording, values
from textgauge.feedback.exporting import all_events
from textgauge.feedback.report import DEFAULT_SLICES, FeedbackReport, Questions, build_report
from textgauge.feedback.selection import Selection
from textgauge.feedback.times import Clock
from textgauge.feedback.traffic import Traffic
from textgauge.feedback.versions import declared_shares
from textgauge.feedback.windows import Gate
from textgauge.messages import Message, Option
from textgauge.stats.intervals import check_level
from textgauge.store.database import Store

Names: TypeAlias = str | Iterable[str] | None
Bound: TypeAlias = str | date | timedelta | float | None  # a time, or an age such as "7d"


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str | bytes | Mapping) else [names]


class FeedbackLog:
    """Interactions and their feedback, in a store. Threads and processes may share one, and it needs no closing.

    `timezone` is that of times which name none, and of a report's days. It is UTC unless it is given.
    """

    def __init__(
        self, store: Store | str | os.PathLike[str] | None = None, *, timezone: str | tzinfo | None = None
    ) -> None:
        self._clock = Clock.of(timezone)
        self._store = store if isinstance(store, Store) else Store(store)

    def __repr__(self) -> str:
        return f"FeedbackLog({self._store.name!r})"

    def record(self, event: Mapping[str, Any] | None = None, /, **fields: Any) -> bool:
        """Record an interaction, feedback on one, or both. Once this returns, the event is on disk.

        It returns False if all of it was known already. A bad event raises `InputError`, and a locked or full store
        `TextgaugeError`; neither changes anything.
        """
        given = {**(event or {}), **fields} if isinstance(event, Mapping | None) else event
        checked = recording.checked(given, self._clock)
        with self._store.writing() as db:
            return recording.add(db, checked)

    def record_all(self, events: Iterable[Mapping[str, Any]]) -> list[bool]:
        """As `record` for each, in one transaction: all are on disk or none is. An error names the event's index."""
        return recording.add_all(self._store, _listed(events), self._clock)

    def report(
        self,
        *,
        by: Names = DEFAULT_SLICES,
        outcomes: Names = (),
        lower_is_better: Names = (),
        since: Bound = None,
        until: Bound = None,
        versions: Names = (),
        tags: Names = (),
        control: str | None = None,
        split: str | Mapping[str, float] | None = None,
        recent: str | date | timedelta | None = None,
        baseline: str | date | timedelta | None = None,
        level: float = 0.95,
    ) -> FeedbackReport:
        """As `textgauge feedback report`. With `recent`, `.windows.dropped` lists the outcomes that fail the gate."""
        if baseline is not None and recent is None:
            fix = Message(
                "add ",
                Option("recent", "7d"),
                " or another window. To compare versions against one, use ",
                Option("control"),
                ".",
            )
            raise InputError("there is no recent window to compare with this one.", place=Option("baseline"), fix=fix)
        selection = Selection.of(self._clock, since, until, _listed(versions), _listed(tags))
        asked = Questions(
            level=check_level(level),
            zone=self._clock.zone,
            by=list(map(str, _listed(DEFAULT_SLICES if by is None else by))),
            outcomes=list(map(str, _listed(outcomes))),
            lower_is_better=list(map(str, _listed(lower_is_better))),
            control=values.name(control),
            split=None if split is None else declared_shares(split),
            gate=None if recent is None else Gate(recent, baseline, selection.until, self._clock),
        )
        with self._store.reading() as db:
            traffic = Traffic.load(db, selection)
        report = build_report(traffic, asked)
        warn(report.warnings)
        return report

    def delete(self, *, user: Names = None, older_than: Bound = None) -> deleting.Deleted:
        """Delete all that is a user's, or all that is older than an age or a time, and erase it from the file."""
        users = list(map(values.identifier, _listed(user)))
        if bool(users) == (older_than is not None) or None in users:
            fix = Message("give either ", Option("user", "NAME"), " or ", Option("older_than", "AGE"), ".")
            raise InputError("it is not clear what to delete.", fix=fix)
        before = self._clock.bound(older_than, Option("older_than"))
        deleted = deleting.delete(self._store, list(filter(None, users)), before)
        warn(deleted.warnings)
        return deleted

    def export(self) -> Iterator[dict[str, Any]]:
        """Every event, from one snapshot of the store, in the form that `record` takes."""
        with self._store.reading() as db:
            yield from all_events(db)
