"""The scores of one system or several."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

from textgauge.core.score import Score, prepare_intervals
from textgauge.core.to_json import defined
from textgauge.data.joins import Join
from textgauge.errors import counted, first_few
from textgauge.messages import Message, Option
from textgauge.render.blocks import Block, Cell, Number, Report, Table, preview
from textgauge.render.records import Record, flattened, with_summary
from textgauge.reports.scores.charts import number, score_charts, slice_charts
from textgauge.reports.scores.claims import unsupported_blocks, unsupported_data
from textgauge.reports.scores.tasks import task_records, worst_examples
from textgauge.rounding import write_level, write_number
from textgauge.scoring.evaluation import Evaluation, joins_data, systems_data
from textgauge.stats.intervals import FEW_UNITS

if TYPE_CHECKING:  # one system's report loads none of them
    from typing import NotRequired

    from textgauge.reports.scores.claims import UnsupportedPart
    from textgauge.reports.scores.tasks import WorstPart
    from textgauge.scoring.averages import RunAverage
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.evaluation import JoinsPart, SystemRecord
    from textgauge.scoring.ranking import Ranking, RankingRecord, Standing

    class ScoresDocument(JoinsPart, UnsupportedPart, WorstPart):
        format: str
        warnings: list[str]
        systems: list[SystemRecord]
        ranking: NotRequired[RankingRecord]


Evaluations = Mapping[str, Evaluation]
Whole = TypeVar("Whole", Evaluation, "Comparison")
Marks = Mapping[tuple[str, str], str]  # by system and spec

_SLICE_NOTES = 6
ROUGH = f"Intervals from under {FEW_UNITS} examples or clusters are rough."


def scale_note(evaluation: Evaluation) -> str:
    """Says which metrics are shown times 100."""
    scaled = [spec for spec, score in evaluation.items() if score.metric.scale.percent]
    if not scaled:
        return ""
    return "scores ×100" if len(scaled) == len(evaluation) else f"{', '.join(scaled)} ×100"


def title(subject: str, evaluation: Evaluation, level: float) -> str:
    score = next(iter(evaluation.values()))
    size = counted(evaluation.n, "example")
    if score.clusters is not None:
        size += f" in {counted(len(set(score.clusters.tolist())), 'cluster')}"
    if evaluation.sets:
        size = f"macro average of {counted(len(evaluation.sets), 'set')}, {size}"
    return f"{subject}: " + ", ".join(
        filter(None, [size, scale_note(evaluation), f"{write_level(level)} intervals in brackets"])
    )


def signatures(evaluations: Evaluations) -> list[str]:
    return list(dict.fromkeys(score.signature for evaluation in evaluations.values() for score in evaluation.values()))


def _is_rough(score: Score) -> bool:
    return 1 < score.units.count < FEW_UNITS and not score.metric.traits.depends_on_size


def _is_over_runs(score: Score) -> TypeGuard["RunAverage"]:
    return hasattr(score, "runs")


def _notes(evaluations: Evaluations) -> list[str]:
    scores = [(name, spec, score) for name, evaluation in evaluations.items() for spec, score in evaluation.items()]
    notes = [f"{spec}, {name}: {score.n_scored} of {score.n} scored." for name, spec, score in scores if score.unscored]
    if any(_is_over_runs(score) for _, _, score in scores):
        notes.append("Scores are means over training runs, and intervals count both the runs and the examples.")
    if lower := list(dict.fromkeys(spec for _, spec, score in scores if not score.higher_is_better)):
        notes.append(f"Lower is better for {', '.join(lower)}.")
    if any(_is_rough(score) for _, _, score in scores):
        notes.append(ROUGH)
    lacking: dict[str, dict[str, None]] = {}
    for _, spec, score in scores:
        if score.value is not None and (reason := score.no_interval_reason):
            lacking.setdefault(reason, {})[spec] = None
    notes += [f"No interval for {', '.join(specs)}: {reason}." for reason, specs in lacking.items()]
    return notes


def _summary(score: Score) -> str:
    """The parts that fit on a line."""

    def spell(name: str, value: Any) -> str:
        scale = score.metric.selectable_parts.get(name)
        if isinstance(value, int) and scale and not scale.percent:
            return f"{value:,}"
        return Number(value, scale.percent if scale else score.metric.scale.percent).figure(None)

    if "majority_class" in score.parts:
        return f"baseline {spell('', score.parts['baseline'])} (always {preview(score.parts['majority_class'])})"
    own = (score.metric.part, score.metric.name)
    shown = {name: score.parts.get(name) for name in score.metric.selectable_parts if name not in own}
    if score.parts.get("n_unanswerable") == 0:
        shown.pop("answerable", None)  # it is the value again
    if "aligned_accuracy" in score.metric.selectable_parts and "other_tokens" not in score.flagged:
        shown = {}  # and so are all of these, while the tokens are the reference's
    pieces = [f"{name.replace('_', ' ')} {spell(name, value)}" for name, value in shown.items() if value is not None]
    if "precisions" in score.parts:
        pieces.insert(0, "precisions " + "/".join(spell("", precision) for precision in score.parts["precisions"]))
    return ", ".join(pieces)


def _single_table(name: str, evaluation: Evaluation, level: float) -> Table:
    rows: list[list[Cell]] = [[spec, number(score, level), _summary(score)] for spec, score in evaluation.items()]
    notes = [*_notes({name: evaluation}), *signatures({name: evaluation})]
    columns = ["metric", "score", "parts"] if any(row[2] for row in rows) else ["metric", "score"]
    return Table(title(name, evaluation, level), columns, [row[: len(columns)] for row in rows], notes)


def majority_notes(evaluation: Evaluation) -> list[str]:
    return [
        f"Always predicting {preview(score.parts['majority_class'])} has {spec} "
        f"{write_number(100 * score.parts['baseline'], 1)}."
        for spec, score in evaluation.items()
        if "majority_class" in score.parts
    ]


def systems_table(
    evaluations: Evaluations, level: float, order: Sequence[str], marks: Marks, notes: Sequence[str] = ()
) -> Table:
    """Systems by metrics, with the best of each metric in bold."""
    first = next(iter(evaluations.values()))

    def cell(name: str, spec: str) -> Number:
        score = evaluations[name][spec]
        values = [value for evaluation in evaluations.values() if (value := evaluation[spec].value) is not None]
        best = max(values, default=None) if score.higher_is_better else min(values, default=None)
        return number(score, level, best=best is not None and score.value == best, mark=marks.get((name, spec), ""))

    rows: list[list[Cell]] = [[name, *(cell(name, spec) for spec in first)] for name in order]
    all_notes = [*notes, *majority_notes(first), *_notes(evaluations), *signatures(evaluations)]
    return Table(title(counted(len(order), "system"), first, level), ["system", *first], rows, all_notes)


def _ranges(ranks: list[int]) -> str:
    """
    >>> _ranges([2, 3, 4, 7])
    'ranks 2-4, 7'
    """
    runs: list[list[int]] = []
    for rank in sorted(set(ranks)):
        if runs and rank == runs[-1][-1] + 1:
            runs[-1].append(rank)
        else:
            runs.append([rank])
    return "ranks " + ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _rank(evaluations: Evaluations, level: float, spec: str | None = None) -> "Ranking":
    from textgauge.scoring.ranking import rank

    return rank(evaluations, level, spec)


def tied_with_best(evaluations: Evaluations, level: float) -> Marks:
    """A dagger says that a test found no difference, so a metric without a test gets none."""
    first = next(iter(evaluations.values()))
    tested = [spec for spec, score in first.items() if not score.metric.traits.depends_on_size]
    return {(name, spec): "†" for spec in tested for name in _rank(evaluations, level, spec).standings[0].tied_with}


def ranking_table(ranking: "Ranking", evaluations: Evaluations) -> Table:
    metric = next(iter(evaluations.values()))[ranking.specs[0]].metric
    percent = metric.scale.percent
    ranks = {standing.name: standing.rank for standing in ranking.standings}
    rows: list[list[Cell]] = [
        [
            standing.rank,
            standing.name,
            Number(standing.mean, percent),
            Number(standing.from_best, percent, signed=bool(standing.from_best)),
            _ranges([ranks[name] or 0 for name in standing.tied_with])
            if len(standing.tied_with) > 3
            else ", ".join(standing.tied_with) or "none",
        ]
        for standing in ranking.standings
    ]
    basis = ranking.specs[0] if len(ranking.specs) == 1 else f"the mean of {', '.join(ranking.specs)}"
    pairs = len(rows) * (len(rows) - 1) // 2
    note = f"Tied: a paired bootstrap cannot separate them at {write_level(ranking.level)}"
    note += f", with Holm's correction over all {pairs} pairs." if pairs > 1 else "."
    columns = ["rank", "system", "mean", "from best", "tied with"]
    if metric.traits.depends_on_size:
        columns, rows, note = columns[:-1], [row[:-1] for row in rows], f"{basis} has no test: any gap may be chance."
    return Table(f"Ranking by {basis}{' (×100)' if percent else ''}", columns, rows, [note])


def slice_tables(evaluations: Evaluations, level: float) -> Iterator[Table]:
    first = next(iter(evaluations.values()))
    several = len(evaluations) > 1
    for field in first.slices:
        entries = [
            (str(value), name, sliced)
            for name, evaluation in evaluations.items()
            for value, sliced in evaluation.slices[field].items()
        ]
        entries.sort(key=lambda entry: _natural(entry[0]))
        prepare_intervals(score for _, _, sliced in entries for score in sliced.values())
        rows: list[list[Cell]] = [
            [*([value, name] if several else [value]), sliced.n, *(number(score, level) for score in sliced.values())]
            for value, name, sliced in entries
        ]
        is_rough = any(_is_rough(score) for _, _, sliced in entries for score in sliced.values())
        notes = [ROUGH] if is_rough else []
        notes += [
            Message(value, ": ", message)
            for value, name, sliced in entries
            for score in sliced.values()
            for message in score.cautions
            if message not in evaluations[name].warnings
        ]
        notes = list(dict.fromkeys(notes))
        if len(notes) > _SLICE_NOTES:
            more = f"{len(notes) - _SLICE_NOTES} more warnings about slices are in "
            notes[_SLICE_NOTES:] = [Message(more, Option("format", "json"), ".")]
        heading = ", ".join(filter(None, [f"By {field}", scale_note(first)]))
        labels = [field, "system"] if several else [field]
        yield Table(heading, [*labels, "n", *first], rows, notes)


def sets_tables(evaluations: Evaluations, level: float) -> Iterator[Table]:
    """Each test set's scores, where there are sets."""
    first = next(iter(evaluations.values()))
    if not first.sets:
        return
    by_set = {name: {system: whole.sets[name] for system, whole in evaluations.items()} for name in first.sets}
    entries = [(name, system, evaluation) for name, systems in by_set.items() for system, evaluation in systems.items()]
    prepare_intervals(score for _, _, evaluation in entries for score in evaluation.values())
    rows: list[list[Cell]] = [
        [name, system, evaluation.n, *(number(score, level) for score in evaluation.values())]
        for name, system, evaluation in entries
    ]
    signed = [f"{name}: {signature}" for name, systems in by_set.items() for signature in signatures(systems)]
    notes = [*first.notes_on_sets, *signed]
    yield Table(", ".join(filter(None, ["By set", scale_note(first)])), ["set", "system", "n", *first], rows, notes)


def runs_tables(evaluations: Evaluations) -> Iterator[Table]:
    """The spread of each system's training runs, where there are runs."""
    rows: list[list[Cell]] = []
    for name, evaluation in evaluations.items():
        for spec, score in evaluation.items():
            if _is_over_runs(score):
                figures = (score.value, score.sd, defined(score.values.min()), defined(score.values.max()))
                cells = [None if figure is None else Number(figure, score.metric.scale.percent) for figure in figures]
                rows.append([name, spec, len(score.runs), *cells])
    if rows:
        heading = ", ".join(filter(None, ["Training runs", scale_note(next(iter(evaluations.values())))]))
        yield Table(heading, ["system", "metric", "runs", "mean", "sd", "lowest", "highest"], rows)


def set_slice_tables(evaluations: Evaluations, level: float) -> Iterator[Table]:
    for name in next(iter(evaluations.values())).sets:
        for table in slice_tables({system: whole.sets[name] for system, whole in evaluations.items()}, level):
            yield table._replace(title=f"{name}: {table.title}")


def _natural(value: str) -> tuple[bool, int, str]:
    """Numbers by their size, then words."""
    return not value.isdecimal(), len(value) if value.isdecimal() else 0, value.casefold()


def scores_report(evaluations: Evaluations, level: float) -> Report:
    prepare_intervals(score for evaluation in evaluations.values() for score in evaluation.values())
    blocks: list[Block]
    ranked = evaluations
    if len(evaluations) == 1:
        blocks = [_single_table(*next(iter(evaluations.items())), level), *score_charts(evaluations, level)]
    else:
        ranking = _rank(evaluations, level)
        tied = tied_with_best(evaluations, level)
        note = f"† Not significantly different from the best at {write_level(level)} (paired bootstrap, Holm)."
        notes = [note] if tied else []
        order = [standing.name for standing in ranking.standings]
        ranked = {name: evaluations[name] for name in order}
        blocks = [systems_table(evaluations, level, order, tied, notes), *score_charts(ranked, level)]
        blocks.append(ranking_table(ranking, evaluations))
    blocks += [*sets_tables(ranked, level), *runs_tables(ranked)]
    for field, table in zip(next(iter(evaluations.values())).slices, slice_tables(evaluations, level), strict=True):
        values = dict.fromkeys(value for evaluation in evaluations.values() for value in evaluation.slices[field])
        blocks += [*slice_charts(ranked, field, sorted(values, key=lambda value: _natural(str(value))), level), table]
    return [*blocks, *set_slice_tables(evaluations, level), *unsupported_blocks(ranked)]


def join_notes(joins: Sequence[Join], keyless: Container[str]) -> list[str]:
    """How the files were paired, unless one of the two had nothing to join on."""
    others: dict[tuple[str, str], list[str]] = {}
    for join in joins:
        if join.leader not in keyless and join.other not in keyless:
            how = f"on {' and '.join(map(str, join.columns))}" if join.columns else "by position"
            others.setdefault((join.leader, how), []).append(join.other)
    return [
        f"{first_few(names)} {'is' if len(names) == 1 else 'are'} joined to {leader} {how}."
        for (leader, how), names in others.items()
    ]


def with_joins(report: Report, joins: Sequence[Join], keyless: Container[str]) -> Report:
    """With the notes on joins under the first table."""
    notes = join_notes(joins, keyless)
    first = next((block for block in report if isinstance(block, Table)), None)
    if first is None:
        return [*report, *notes]
    return [first._replace(notes=[*notes, *first.notes]) if block is first else block for block in report]


def scores_data(
    evaluations: Evaluations, level: float, warnings: Sequence[str], joins: Sequence[Join], has_task: bool
) -> "ScoresDocument":
    systems = systems_data(evaluations, level)
    document: ScoresDocument = {"format": "textgauge.scores/1", "warnings": list(warnings), "systems": systems}
    if len(evaluations) > 1:
        document["ranking"] = _rank(evaluations, level).to_dict()
    worst: WorstPart = worst_examples(evaluations) if has_task else {}
    return {**document, **joins_data(joins), **unsupported_data(evaluations), **worst}


def score_record(score: Score, level: float) -> Record:
    low, high = score.interval(level) or (None, None)
    record = {"value": score.value, "low": low, "high": high, "level": level, "n": score.n, "n_scored": score.n_scored}
    return record | {"n_runs": len(score.runs), "sd": score.sd} if _is_over_runs(score) else record


def parts_record(score: Score) -> Record:
    """Without the parts that are tables, which get rows of their own in a task's report."""
    tables = ("per_class", "per_type", "per_field", "confusion", "confusions", "bins")
    return flattened("parts", {name: part for name, part in score.parts.items() if name not in tables})


def standing_record(standing: "Standing") -> Record:
    return {name: getattr(standing, name) for name in ("rank", "mean", "from_best", "tied_with")}


def scores_records(evaluations: Evaluations, level: float, has_task: bool) -> Iterable[Record]:
    """A record per system, slice and metric, and then those of the task's tables."""
    records = _score_records(evaluations, level)
    return [*with_summary(records, worst_examples(evaluations)), *task_records(evaluations)] if has_task else records


def parts_of(whole: Whole) -> Iterator[tuple[Record, Whole]]:
    """The whole, its slices, and its test sets with theirs; each with the columns that tell them apart."""
    for name, part in [(None, whole), *whole.sets.items()]:
        where: dict[str, Any] = {"set": name} if whole.sets else {}
        yield ({**where, "by": None, "slice": None} if part.slices else where), part
        for field, groups in part.slices.items():
            for value, sliced in groups.items():
                yield {**where, "by": field, "slice": value}, sliced


def _score_records(evaluations: Evaluations, level: float) -> Iterator[Record]:
    standings = (
        {standing.name: standing for standing in _rank(evaluations, level).standings} if len(evaluations) > 1 else {}
    )
    for name, evaluation in evaluations.items():
        for where, part in parts_of(evaluation):
            for spec, score in part.items():
                record = {"system": name, "metric": spec, **score_record(score, level), **where}
                if standings and part is evaluation:
                    record |= standing_record(standings[name])
                yield {**record, "signature": score.signature, **parts_record(score)}
