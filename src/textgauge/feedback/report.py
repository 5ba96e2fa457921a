"""The production report: outcomes overall and by slice, version against version, and the gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np

from textgauge.core.to_json import jsonable
from textgauge.data.cells import look_alikes
from textgauge.data.names import fold
from textgauge.errors import InputError, counted, suggest
from textgauge.feedback.changes import Change, Comparer, Gate, Split, Versions, Windows, compare_versions
from textgauge.feedback.times import SECOND, now
from textgauge.feedback.traffic import OutcomeEstimate, Summary, Traffic
from textgauge.messages import Option
from textgauge.results import Presentable
from textgauge.rounding import write_number, write_percent
from textgauge.stats.intervals import FEW_UNITS, too_few

FORMAT = "textgauge.feedback-report/1"
DEFAULT_SLICES = ("version", "tag", "day")

_SLICES = (*DEFAULT_SLICES, "model")
_CHANGE_KEYS = "before after higher_is_better delta interval p_value p_adjusted detectable verdict"
_DAY = 86400 * SECOND


@dataclass(frozen=True, repr=False)
class FeedbackReport(Summary, Presentable):
    """The figures of all the selected interactions, with those of their slices and the comparisons."""

    level: float
    timezone: str
    rates: list[str]  # the outcomes that are yes or no; the others are means
    directions: dict[str, bool | None]  # by outcome: whether higher is better
    waiting: int
    slices: dict[str, dict[str, Summary]]
    versions: Versions | None
    split: Split | None
    windows: Windows | None
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **jsonable(as_data(self, self.level))}

    def __repr__(self) -> str:
        lines = [f"{counted(self.interactions, 'interaction')}, {self.with_feedback} with feedback"]
        for name, estimate in self.outcomes.items():
            interval = estimate.interval(self.level)
            spread = "{} to {}, ".format(*map(write_number, interval)) if interval else ""
            lines.append(f"{name} = {write_number(estimate.value)} ({spread}n = {estimate.n})")
        if self.windows:
            lines.append(f"significant drops: {', '.join(self.windows.dropped) or 'none'}")
        return "\n".join(lines)


def as_data(part: Any, level: float) -> Any:
    """A part of a report as JSON has it, with its intervals at this level."""
    if isinstance(part, OutcomeEstimate):
        return {"value": part.value, "interval": part.interval(level), "n": part.n, "users": part.users}
    if isinstance(part, Change):
        part = {key: part.interval(level) if key == "interval" else getattr(part, key) for key in _CHANGE_KEYS.split()}
    elif is_dataclass(part):
        part = vars(part)
    return {key: as_data(value, level) for key, value in part.items()} if isinstance(part, dict) else part


@dataclass(frozen=True)
class ReportOptions:
    level: float
    zone: tzinfo
    by: Sequence[str]
    outcomes: Sequence[str]  # none: all
    control: str | None
    split: dict[str, float] | None
    gate: Gate | None

    def __post_init__(self) -> None:
        for name in self.by:
            if name not in _SLICES:
                raise InputError(f'there is no slicing by "{name}".', place=Option("by"), fix=suggest(name, _SLICES))


def build_report(traffic: Traffic, asked: ReportOptions) -> FeedbackReport:
    if chosen := _outcomes_named(traffic, asked.outcomes, Option("outcome")):
        traffic = replace(traffic, outcomes={name: traffic.outcomes[name] for name in chosen})
    comparer = Comparer(traffic, asked.level)
    groups = {by: traffic.slices(by, asked.zone) for by in dict.fromkeys([*asked.by, "version"])}
    by_version = groups["version"]
    split = Split.test(traffic, by_version, asked.split) if asked.split else None
    control = asked.control or next((name for name in asked.split or () if name in by_version), None)
    windows = asked.gate.compare(comparer) if asked.gate else None
    versions = compare_versions(comparer, by_version, control)
    warnings = [
        *_cautions(traffic),
        *_thin_comparisons(versions, windows),
        *(message for by, named in groups.items() for message in look_alikes(by, named)),
        *(split.warnings(by_version) if split else ()),
        *(asked.gate.warnings(traffic, windows) if asked.gate and windows else ()),
    ]
    return FeedbackReport(
        **vars(Summary.of(traffic, np.arange(len(traffic)))),
        level=asked.level,
        timezone=str(asked.zone),
        rates=[name for name, outcome in traffic.outcomes.items() if outcome.is_rate],
        directions={name: outcome.higher_is_better for name, outcome in traffic.outcomes.items()},
        waiting=traffic.waiting,
        slices={by: {name: Summary.of(traffic, rows) for name, rows in groups[by].items()} for by in asked.by},
        versions=versions,
        split=split,
        windows=windows,
        warnings=warnings,
    )


def _outcomes_named(traffic: Traffic, names: Sequence[str], option: Option) -> list[str]:
    for name in names:
        if fold(name) not in traffic.outcomes:
            why_none = " ".join(traffic.cautions) or "there is no feedback on them yet."
            fix = suggest(name, traffic.outcomes) if traffic.outcomes else why_none
            raise InputError(f'none of these interactions has the outcome "{name}".', place=option, fix=fix)
    return list(map(fold, names))


def _thin_comparisons(versions: Versions | None, windows: Windows | None) -> Iterator[str]:
    families = [*(versions.changes.values() if versions else ()), windows.changes if windows else {}]
    tested = (change for family in families for change in family.values() if change.p_value is not None)
    fewest = min((side.users for change in tested for side in (change.before, change.after)), default=FEW_UNITS)
    if fewest < FEW_UNITS:
        yield f"one side of a comparison has feedback from {too_few(fewest, 'user')}"


def _cautions(traffic: Traffic) -> Iterator[str]:
    if not len(traffic):
        yield "there are no interactions to report."
    yield from traffic.cautions
    if traffic.waiting:
        yield f"feedback on {counted(traffic.waiting, 'interaction')} is not counted until the interaction is recorded."
    if ahead := int((traffic.time > now() + _DAY).sum()):
        yield f"{ahead} of the interactions are dated in the future: check the clock that timed them."
    users = traffic.user[traffic.has_feedback]
    if anonymous := int((users < 0).sum()):
        yield (
            f'{anonymous} of the {len(users)} interactions with feedback have no "user", so each counts as a user of '
            "its own. If one person sent several, the intervals are too narrow."
        )
    sizes = np.bincount(users[users > 0], minlength=1)
    # With fewer than 20 users, a tenth is no more than twice anyone's share.
    if np.count_nonzero(sizes) >= 20 and sizes.max() > len(users) / 10:
        yield (
            f"one user gave {write_percent(sizes.max() / len(users), 0)} of the feedback, which sways the figures and "
            "blunts the tests. Is it a test account, or a name shared by all who are not signed in?"
        )
