"""The table for a paper: a row for each system, and a column for each test set and metric."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textgauge.core.score import Score, prepare_intervals
from textgauge.errors import InputError, counted, suggest
from textgauge.messages import Option
from textgauge.render.blocks import Cell, ColumnGroup, Number, Table
from textgauge.reports.scores.comparison import name_of_test
from textgauge.reports.scores.scores import ROUGH, Evaluations, Marks, majority_notes, signatures, tied_with_best
from textgauge.rounding import write_level
from textgauge.scoring.averages import RunAverage
from textgauge.scoring.comparison import Comparison
from textgauge.stats.intervals import FEW_UNITS

_AVERAGE = "Average"
_SYSTEM = "System"
_VERDICT_MARKS = {"better": "△", "worse": "▽", "cannot tell": ""}


@dataclass(frozen=True)
class Style:
    names: Sequence[str] = ()  # each is NAME=SHOWN
    label: str = ""
    intervals: bool | None = None  # by default, unless sets or runs crowd the table


class _Group(NamedTuple):
    """The columns of one test set, or of their average."""

    name: str
    evaluations: Evaluations
    marks: Marks


def paper_table(evaluations: Evaluations, comparison: Comparison | None, level: float, style: Style) -> Table:
    """With a comparison, marks are against its baseline. Otherwise they are against each column's best."""
    first = next(iter(evaluations.values()))
    shown = _display_names(style.names, [*evaluations, *first.sets, *first, _AVERAGE, _SYSTEM])
    groups = list(_groups(evaluations, comparison, level, shown))
    has_runs = any(isinstance(score, RunAverage) for score in first.values())
    has_intervals = not (first.sets or has_runs) if style.intervals is None else style.intervals
    if has_intervals:
        prepare_intervals(
            score for group in groups for evaluation in group.evaluations.values() for score in evaluation.values()
        )

    def cell(group: _Group, system: str, spec: str) -> Number:
        score = group.evaluations[system][spec]
        values = [value for evaluation in group.evaluations.values() if (value := evaluation[spec].value) is not None]
        best = max(values, default=None) if score.higher_is_better else min(values, default=None)
        return Number(
            score.value,
            score.metric.scale.percent,
            score.interval(level) if has_intervals else None,
            best=len(values) > 1 and score.value == best,
            mark=group.marks.get((system, spec), ""),
            sd=score.sd if isinstance(score, RunAverage) else None,
        )

    rows: list[list[Cell]] = [
        [shown[system], *(cell(group, system, spec) for group in groups for spec in first)] for system in evaluations
    ]
    headings = [shown[spec] if score.higher_is_better else f"{shown[spec]} ↓" for spec, score in first.items()]
    caption = [*_about_figures(evaluations, shown), *_about_marks(groups, comparison, level, shown)]
    if has_intervals:
        caption.append(f"{write_level(level)} intervals are in brackets.")
    notes = [*majority_notes(first), *_cautions(groups[:-1] or groups, shown)]
    signed = [f"{group.name}: {line}" for group in groups[:-1] for line in signatures(group.evaluations)]
    return Table(
        " ".join(caption),
        [shown[_SYSTEM], *headings * len(groups)],
        rows,
        notes if first.sets else [*notes, *signatures(evaluations)],
        groups=[ColumnGroup("", 1), *(ColumnGroup(group.name, len(first)) for group in groups)] if first.sets else (),
        label=style.label,
        provenance=[*first.notes_on_sets, *signed],
    )


def _display_names(assignments: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Both sides may hold "=", as specs do, so the longest name that fits counts."""
    shown = {name: name for name in names}
    for text in assignments:
        name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
        if name is None:
            given = text.rpartition("=")[0]
            cause = f'there is no system, set or metric "{given}".' if given else "this is not NAME=SHOWN."
            fix = suggest(given, names) if given else f"write it as in {names[0]}=Ours."
            raise InputError(cause, place=Option("name", text), fix=fix)
        shown[name] = text[len(name) + 1 :]
    return shown


def _groups(
    evaluations: Evaluations, comparison: Comparison | None, level: float, shown: Mapping[str, str]
) -> Iterator[_Group]:
    sets = next(iter(evaluations.values())).sets
    for name in sets:
        own = {system: evaluation.sets[name] for system, evaluation in evaluations.items()}
        yield _Group(shown[name], own, _marks(own, None if comparison is None else comparison.sets[name], level))
    yield _Group(shown[_AVERAGE] if sets else "", evaluations, _marks(evaluations, comparison, level))


def _marks(evaluations: Evaluations, comparison: Comparison | None, level: float) -> Marks:
    if comparison is not None:
        return {
            (difference.system_name, difference.spec): _VERDICT_MARKS[difference.verdict]
            for difference in comparison.differences
        }
    return tied_with_best(evaluations, level)


def _about_figures(evaluations: Evaluations, shown: Mapping[str, str]) -> Iterator[str]:
    first = next(iter(evaluations.values()))
    scaled = [shown[spec] for spec, score in first.items() if score.metric.scale.percent]
    subject = "Scores"
    if scaled:
        subject += " (×100)" if len(scaled) == len(first) else f" ({', '.join(scaled)} ×100)"
    size, clusters = counted(first.n, "example"), next(iter(first.values())).clusters
    if clusters is not None:
        size += f" in {counted(len(set(clusters.tolist())), 'cluster')}"
    if first.sets:
        yield f"{subject} on {counted(len(first.sets), 'test set')} ({size}) and their macro average."
    else:
        yield f"{subject} on {size}."
    runs = {
        shown[name]: len(score.runs)
        for name, evaluation in evaluations.items()
        if isinstance(score := next(iter(evaluation.values())), RunAverage)
    }
    if len(counts := set(runs.values())) == 1:
        yield f"Mean ± standard deviation over {counted(counts.pop(), 'run')}."
    elif runs:
        yield f"Mean ± standard deviation over runs ({', '.join(f'{name}: {count}' for name, count in runs.items())})."
    if not all(score.higher_is_better for score in first.values()):
        yield "↓: lower is better."


def _about_marks(
    groups: Sequence[_Group], comparison: Comparison | None, level: float, shown: Mapping[str, str]
) -> Iterator[str]:
    systems, threshold = len(groups[0].evaluations), f"p ≤ {1 - level:.3g}"
    if systems > 1:
        yield "The best of each column is in bold."
    holm = ", with Holm's correction within each column" if systems > 2 else ""
    if comparison is not None:
        test = f"{threshold}, {name_of_test(comparison)}{holm}"
        yield f"△ significantly better and ▽ significantly worse than {shown[comparison.baseline]} ({test})."
    elif any(group.marks for group in groups):
        yield f"† not significantly different from the best (paired test at {write_level(level)}{holm})."


def _cautions(groups: Sequence[_Group], shown: Mapping[str, str]) -> Iterator[str]:
    scores: list[Score] = []
    for group in groups:
        for system, evaluation in group.evaluations.items():
            scores += evaluation.values()
            for spec, score in evaluation.items():
                if score.n_scored < score.n:
                    where = ", ".join(filter(None, [shown[system], group.name, shown[spec]]))
                    yield f"{where}: {score.n_scored} of {score.n} scored."
    if any(1 < score.units.count < FEW_UNITS for score in scores):
        yield ROUGH
