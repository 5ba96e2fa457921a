"""From a record, as JSON or a row gives it, to a checked event: an interaction, feedback on one, or both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from textgauge.data.cells import as_truth, is_gap
from textgauge.data.columns import follow
from textgauge.data.table import ABSENT, quoted
from textgauge.data.versions import refuse_newer
from textgauge.errors import InputError, suggest
from textgauge.feedback.fields import DETAILS, DIRECTION, FIELDS, FORMAT, Layouts
from textgauge.feedback.times import Clock
from textgauge.messages import Advice, Message, Option

_FREE_TEXT = ("input", "output")  # where NULL may be what was said
_NEVER_TEXT = ("latency", "tokens", "cost", "thumbs", "rating")
_DOWNS = frozenset(("0", "-1"))


class Event(NamedTuple):
    id: str  # of the interaction
    time: int | None
    user: str | None
    details: tuple[Any, ...] | None  # in the order of DETAILS; None if this is feedback alone
    reactions: dict[str, Any]  # thumbs, rating, comment and outcomes
    is_exported: bool = False
    higher_is_better: bool | None = None  # what an export says of the one outcome in its event


@dataclass
class EventReader:
    """Reads the records of one source."""

    clock: Clock = field(default_factory=Clock)
    named: Mapping[str, str] = field(default_factory=dict)  # our field -> the source's, or a path such as meta.user
    ignored: Iterable[str] = ()

    def __post_init__(self) -> None:
        self.layouts = Layouts(self.clock, self.named, self.ignored)
        self._gaps = {"", "NULL", "\\N"}  # as databases write them
        self._downs: set[str] = set()

    def survey(self, records: Sequence[Mapping[str, Any]]) -> None:
        """Learn what only many records show: which keys are outcomes, and how gaps and thumbs are written."""
        self.layouts.survey(records)
        steps = {step for keys in set(map(tuple, records)) for step in self.layouts.steps(keys)}
        for key, name, _, _ in steps:
            if name in _NEVER_TEXT or self.layouts.is_outcome.get(name):
                cells = [record[key] for record in records if key in record]
                # A file that has NA for a missing rating has it for a missing user too.
                self._gaps.update(filter(is_gap, {cell for cell in cells if isinstance(cell, str)}))
                if name == "thumbs":
                    self._check_thumbs(cells)

    def _check_thumbs(self, cells: Iterable[Any]) -> None:
        self._downs |= _DOWNS.intersection(str(cell).strip().removesuffix(".0") for cell in cells)
        if self._downs == _DOWNS:
            cause = '"thumbs" holds both 0 and -1, so 0 may mean down or no vote.'
            raise InputError(cause, fix='write "down" for down, and leave it empty where there was no vote.')

    def read_alone(self, record: Mapping[str, Any]) -> Event:
        """One event from a program, which is told at once of a field that would not be stored."""
        self.survey([record])
        self._refuse_left_out()
        event = self.read(record)
        self._refuse_left_out()  # reading finds those inside "feedback"
        return event

    def _refuse_left_out(self) -> None:
        if left := self.layouts.left_out:
            fix = suggest(left[0], FIELDS, 'leave it out, or put it in "tags". An outcome is true, false or a number.')
            raise InputError(f'"{left[0]}" is neither a field nor an outcome.', fix=fix)

    def read(self, record: Mapping[str, Any]) -> Event:
        """The event of a record that `survey` has seen."""
        if "format" in record:
            refuse_newer(record["format"], FORMAT)
        if paths := self.layouts.paths:
            nested = {path: follow(record, path.split(".")) for path in paths}
            found = {path: cell for path, cell in nested.items() if cell is not None and cell is not ABSENT}
            record = {**found, **record}
        fields: dict[str, Any] = {}
        reactions: dict[str, Any] = {}
        gaps = self._gaps
        for key, name, read, is_reaction in self.layouts.steps(tuple(record)):
            raw = record[key]
            if raw is None or (isinstance(raw, str) and raw in gaps and not _is_meant(name, raw)):
                continue
            try:
                value = read(raw)
            except InputError as error:
                error.cause = Message(f'"{key}": ', error.cause)
                raise
            if isinstance(value, dict):
                for inner, reaction in value.items():
                    _put(reactions, inner, reaction)
            elif value is not None:
                _put(reactions if is_reaction else fields, name, value)
        return _event(fields, reactions, record)


def _is_meant(name: str, gap: str) -> bool:
    return name in _FREE_TEXT if gap else name == "output"


def _put(target: dict[str, Any], name: str, value: Any) -> None:
    if target.setdefault(name, value) != value:
        raise InputError(f'"{name}" is given twice, with different values.', fix="keep one of them.")


def _event(fields: dict[str, Any], reactions: dict[str, Any], record: Mapping[str, Any]) -> Event:
    # An empty answer to an input is a failure worth keeping. Without an input it is a blank cell in a row of feedback.
    if fields.get("output") == "" and "input" not in fields:
        del fields["output"]
    details = tuple(map(fields.get, DETAILS))
    has_details = details.count(None) < len(details)
    id, time = fields.get("interaction_id") or fields.get("id"), fields.get("time")
    if id is None:
        raise _missing("id", record, "give every event its interaction's id")
    if time is None and (has_details or not reactions):
        raise _missing("time", record, "only feedback on its own may go without one")
    # Feedback that names its interaction has an id and a time of its own, which say nothing of the interaction.
    is_feedback_alone = time is None or ("interaction_id" in fields and bool(reactions) and not has_details)
    event = Event(id, time, fields.get("user"), None if is_feedback_alone else details, reactions)
    if record.get("format") == FORMAT:
        return event._replace(is_exported=True, higher_is_better=as_truth(record.get(DIRECTION)))
    return event


def _missing(name: str, record: Mapping[str, Any], advice: str) -> InputError:
    filled = quoted(key for key, value in record.items() if not is_gap(value))
    cause = f'"{name}" is missing; this event has {filled or "no fields"}.'
    by_option = Advice(" If another field holds it, name that with ", Option("field", "COLUMN", key=name), ".")
    return InputError(cause, fix=f"{advice}." + by_option)
