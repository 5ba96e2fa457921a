"""Production feedback from Python."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta, tzinfo
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.errors import InputError, warn
from textgauge.feedback import deleting, directions, recording, values
from textgauge.feedback.changes import Gate, declared_shares
from textgauge.feedback.recording import all_events
from textgauge.feedback.report import DEFAULT_SLICES, FeedbackReport, ReportOptions, build_report
from textgauge.feedback.selection import Selection
from textgauge.feedback.times import Clock
from textgauge.feedback.traffic import Traffic
from textgauge.messages import Message, Option
from textgauge.models.policy import CACHE_FILE, DEFAULT_CACHE, UNFINISHED, Policy
from textgauge.stats.intervals import check_level
from textgauge.store.database import Store

Names: TypeAlias = str | Iterable[str] | None
Folders: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
Bound: TypeAlias = str | date | timedelta | float | None  # a time, or an age such as "7d"


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str | bytes | Mapping) else [names]


def _names(names: Names) -> list[str]:
    return list(map(str, _listed(names)))


def _were_added(results: list[recording.Result]) -> list[bool]:
    warn(recording.deleted_warnings(results.count("deleted")))
    return [result == "added" for result in results]


class FeedbackLog:
    """Interactions and their feedback, in a store. Threads and processes may share one, and it needs no closing.

    Args:
        store: The store's path. By default, the one that the commands use.
        timezone: The zone of times that name none, and of a report's days. By default UTC.

    >>> import tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> log = FeedbackLog(f"{folder.name}/feedback.db", timezone="Asia/Tokyo")
    >>> log.record(id="a1", time="2026-03-01T09:30:00", input="Hi", output="Hello")
    True
    >>> folder.cleanup()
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

        It returns False if all of it was known already, or if it is a deleted user's. A bad event raises `InputError`,
        and a locked or full store `TextgaugeError`; neither changes anything.

        Args:
            event: The event's fields, as a mapping. docs/reference/feedback.md lists them.
            fields: Fields as keywords. They override those of `event`.

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> log = FeedbackLog(f"{folder.name}/feedback.db")
        >>> log.record(id="a1", thumbs="down"), log.record(id="a1", thumbs="down")
        (True, False)
        >>> folder.cleanup()
        """
        given = {**(event or {}), **fields} if isinstance(event, Mapping | None) else event
        checked = recording.checked(given, self._clock)
        with self._store.writing() as db:
            result = recording.Recorder(db).add(checked)
        return _were_added([result])[0]

    def record_all(self, events: Iterable[Mapping[str, Any]]) -> list[bool]:
        """As `record` for each, in one transaction: all are on disk or none is. An error names the event's index.

        Args:
            events: A mapping of fields for each event.

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> log = FeedbackLog(f"{folder.name}/feedback.db")
        >>> log.record_all([{"id": "a1", "time": "2026-03-01"}, {"id": "a1", "rating": 4}])
        [True, True]
        >>> folder.cleanup()
        """
        return _were_added(recording.add_all(self._store, _listed(events), self._clock))

    def declare(
        self, *, higher_is_better: Names = (), lower_is_better: Names = (), no_direction: Names = ()
    ) -> dict[str, bool]:
        """Keep in the store which way is better for these outcomes. Reports gate on those that have a direction.

        It returns every outcome that now has one, with whether higher is better.

        Args:
            higher_is_better: Outcomes in which a drop fails the gate, such as "resolved".
            lower_is_better: Outcomes in which a rise fails it, such as "escalated".
            no_direction: Outcomes to report only.

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> log = FeedbackLog(f"{folder.name}/feedback.db")
        >>> _ = log.record(id="a1", time="2026-03-01", escalated=True)
        >>> log.declare(lower_is_better="escalated")["escalated"]
        False
        >>> folder.cleanup()
        """
        given = directions.named(_names(higher_is_better), _names(lower_is_better), _names(no_direction))
        with self._store.writing() as db:
            return directions.declare(db, given)

    def report(
        self,
        *,
        by: Names = DEFAULT_SLICES,
        outcomes: Names = (),
        higher_is_better: Names = (),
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
        """Each outcome with its interval, overall and by slice, as `textgauge feedback report` gives them.

        Args:
            by: What to slice by: any of "version", "model", "tag" and "day".
            outcomes: Report on only these. By default, on all.
            higher_is_better, lower_is_better: As for `declare`, but for this report only.
            since, until: A time, or an age such as "7d". `until` is not included.
            versions, tags: Take only the interactions with one of these.
            control: The version that the others are compared with. By default the first in `split`, or else the oldest.
            split: How users were meant to be split between versions, as in {"v1": 90, "v2": 10}.
            recent: A window to gate on: "7d", a start, or "START..END". The result's `windows.dropped` lists the
                outcomes that are significantly worse in it.
            baseline: The window that `recent` is compared with. By default, all before it.
            level: The confidence of the intervals.

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> log = FeedbackLog(f"{folder.name}/feedback.db")
        >>> _ = log.record_all({"id": n, "time": "2026-03-01", "thumbs": "up"} for n in range(50))
        >>> _ = log.record_all({"id": n, "time": "2026-03-09", "thumbs": "down"} for n in range(50, 100))
        >>> log.report(recent="2026-03-08").windows.dropped
        ['thumbs']
        >>> folder.cleanup()
        """
        if baseline is not None and recent is None:
            window, control = Option("recent", "7d"), Option("control")
            fix = Message("add ", window, " or another window. To compare versions against one, use ", control, ".")
            raise InputError("there is no recent window to compare with this one.", place=Option("baseline"), fix=fix)
        selection = Selection.of(self._clock, since, until, _listed(versions), _listed(tags))
        asked = ReportOptions(
            level=check_level(level),
            zone=self._clock.zone,
            by=_names(DEFAULT_SLICES if by is None else by),
            outcomes=_names(outcomes),
            control=values.name(control),
            split=None if split is None else declared_shares(split),
            gate=None if recent is None else Gate(recent, baseline, selection.until, self._clock),
        )
        given = directions.named(_names(higher_is_better), _names(lower_is_better))
        with self._store.reading() as db:
            directions.check_known(db, given)
            traffic = Traffic.load(db, selection, {**directions.in_force(db), **given})
        report = build_report(traffic, asked)
        warn(report.warnings)
        return report

    def delete(self, *, user: Names = None, older_than: Bound = None, cache: Folders = None) -> deleting.Deleted:
        """Delete all that is a user's, or all that is older than an age or a time, and erase it from the file.

        Give either `user` or `older_than`. A user's texts also leave the rating rounds and the usual reply cache.

        Args:
            user: A user, or a list of them.
            older_than: An age such as "90d", or a time.
            cache: The folders of further reply caches to clean of the user's texts.

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> log = FeedbackLog(f"{folder.name}/feedback.db")
        >>> _ = log.record(id="a1", time="2020-03-01", input="Hi")
        >>> _ = log.delete(older_than="90d")
        >>> list(log.export())
        []
        >>> folder.cleanup()
        """
        users = list(map(values.identifier, _listed(user)))
        if older_than is not None and _listed(cache):
            cause = "a cache is cleaned of a user's texts, and not by age."
            raise InputError(cause, place=Option("cache"), fix="leave it out. A cache's folder may be deleted whole.")
        if bool(users) == (older_than is not None) or None in users:
            fix = Message("give either ", Option("user", "NAME"), " or ", Option("older_than", "AGE"), ".")
            raise InputError("it is not clear what to delete.", fix=fix)
        before = self._clock.bound(older_than, Option("older_than"))
        if before is not None:
            return deleting.delete_older(self._store, before)
        deleted = deleting.delete_users(self._store, list(filter(None, users)), self._caches(cache))
        warn(deleted.warnings)
        return deleted

    def _caches(self, named: Folders) -> set[Path]:
        """The files of the named reply caches, and of the usual ones: here, and beside the store."""
        folders = [Path(folder) for folder in _listed(named)]
        for folder in folders:
            if not (folder / CACHE_FILE).is_file():
                raise InputError("there is no reply cache here.", place=str(folder), fix="name the folder of one.")
        usual = [Policy().cache_folder, Path(DEFAULT_CACHE), self._store.path.parent / DEFAULT_CACHE]
        journals = {path.resolve() for path in UNFINISHED.glob("*.sqlite3")}  # of judge commands that were stopped
        return journals | {(folder / CACHE_FILE).resolve() for folder in (*folders, *usual) if folder}

    def export(self) -> Iterator[recording.ExportedEvent]:
        """Every event, from one snapshot of the store, in the form that `record` takes.

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> log = FeedbackLog(f"{folder.name}/feedback.db")
        >>> _ = log.record(id="a1", time="2026-03-01", input="Hi")
        >>> [event["input"] for event in log.export()]
        ['Hi']
        >>> folder.cleanup()
        """
        with self._store.reading() as db:
            yield from all_events(db)
