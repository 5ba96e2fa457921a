"""A comparison of systems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from textgauge.grouping import grouped
from textgauge.render.blocks import Block, Cell, Number, Report, Table, preview
from textgauge.render.records import Record
from textgauge.reports.estimates import p_cell
from textgauge.reports.scores.charts import delta, difference_charts, score_charts, slice_difference_charts
from textgauge.reports.scores.claims import unsupported_blocks
from textgauge.reports.scores.scores import (
    parts_of,
    parts_record,
    ranking_table,
    runs_tables,
    scale_note,
    score_record,
    sets_tables,
    standing_record,
    systems_table,
)
from textgauge.rounding import write_level
from textgauge.scoring.averages import RunAverage
from textgauge.scoring.chunks import System
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.difference import Difference
from textgauge.stats.significance import POWER

_MOVERS = 3
_TESTS = {"bootstrap": "paired bootstrap", "randomization": "approximate randomisation"}


def name_of_test(comparison: Comparison) -> str:
    if isinstance(comparison.differences[0].system, RunAverage):
        return "t test over runs and examples"
    return f"stratified {_TESTS[comparison.test]}" if comparison.sets else _TESTS[comparison.test]


def _marked_systems(comparison: Comparison) -> Table:
    """Systems by metrics, with significant differences from the baseline marked."""
    marks = {
        (difference.system_name, difference.spec): "*"
        for difference in comparison.differences
        if difference.verdict != "cannot tell"
    }
    note = f"* Differs from the baseline, {comparison.baseline}: p ≤ {1 - comparison.level:.3g}, "
    note += name_of_test(comparison)
    note += ", with Holm's correction." if len(comparison) > 1 else "."
    return systems_table(comparison.scores, comparison.level, list(comparison.scores), marks, [note])


def _columns(comparison: Comparison) -> list[str]:
    holm = ["p (Holm)"] if len(comparison) > 1 else []
    return ["system", "metric", "difference", "p", *holm, "wins", "ties", "losses", "detectable", "verdict"]


def _row(comparison: Comparison, difference: Difference) -> list[Cell]:
    percent = difference.system.metric.scale.percent
    holm = [p_cell(difference.p_adjusted)] if len(comparison) > 1 else []
    return [
        difference.system_name,
        difference.spec,
        delta(difference),
        p_cell(difference.p_value),
        *holm,
        difference.wins,
        difference.ties,
        difference.losses,
        None if difference.detectable is None else Number(difference.detectable, percent),
        difference.verdict,
    ]


def _differences_table(comparison: Comparison) -> Table:
    scale = scale_note(comparison.scores[comparison.baseline])
    title = ", ".join(
        filter(None, [f"Against {comparison.baseline}", scale, f"{write_level(comparison.level)} intervals"])
    )
    note = f"Detectable: the smallest true difference that a test set like this finds {write_level(POWER)} of the time."
    return Table(
        title, _columns(comparison), [_row(comparison, difference) for difference in comparison.differences], [note]
    )


def _parts_table(title: str, field: str, noun: str, parts: Mapping[Any, Comparison]) -> Table:
    rows: list[list[Cell]] = [
        [str(value), difference.n_paired, *_row(part, difference)]
        for value, part in parts.items()
        for difference in part.differences
    ]
    note = f"These p-values are not corrected for the number of {noun}, so take a single one as a lead."
    return Table(title, [field, "n", *_columns(next(iter(parts.values())))], rows, [note])


def sliced_differences(comparison: Comparison) -> Iterator[Block]:
    for field, groups in comparison.slices.items():
        yield from slice_difference_charts(comparison, field)
        yield _parts_table(f"By {field}", field, "slices", groups)
    for name, test_set in comparison.sets.items():
        yield from (
            _parts_table(f"{name}: By {field}", field, "slices", slices) for field, slices in test_set.slices.items()
        )


def _movers_table(comparison: Comparison, systems: Mapping[str, System], difference: Difference) -> Table:
    metric = difference.system.metric
    sides = [systems[name].examples(metric.traits.kind) for name in (comparison.baseline, difference.system_name)]
    before, after = (side.outputs or side.predictions for side in sides)
    rows: list[list[Cell]] = [
        [
            str(mover.label),
            *(Number(value, metric.scale.percent) for value in (mover.baseline, mover.system)),
            Number(mover.delta, metric.scale.percent, signed=True),
            preview(before[mover.index]),
            preview(after[mover.index]),
        ]
        for mover in [*difference.most_improved(_MOVERS), *reversed(difference.most_worsened(_MOVERS))]
    ]
    columns = [difference.system.places.noun, "before", "after", "change", comparison.baseline, difference.system_name]
    notes = (
        ["Scores are means over the runs, beside the first run's outputs."]
        if systems[difference.system_name].run
        else []
    )
    if metric.traits.kind.column is not None and not all(side.outputs for side in sides):  # no texts to show
        columns, rows, notes = columns[:-2], [row[:-2] for row in rows], []
    unit = " ×100" if metric.scale.percent else ""
    return Table(f"Moved most: {difference.system_name}, {difference.spec}{unit}", columns, rows, notes)


def _headline(differences: Sequence[Difference]) -> str:
    first = differences[0]
    if len(differences) == 1:
        return first.sentence(percent=True)
    specs = {
        verdict: _listed(names)
        for verdict, names in grouped((difference.verdict, difference.spec) for difference in differences).items()
    }
    system, baseline = first.system_name, first.baseline_name
    verdicts = [verdict for verdict in ("worse", "better") if verdict in specs]
    if not verdicts:
        return f"Cannot tell whether {system} is better or worse than {baseline} on {specs['cannot tell']}."
    text = f"{system} is {verdicts[0]} than {baseline} on {specs[verdicts[0]]}"
    text += f", but better on {specs['better']}." if len(verdicts) > 1 else "."
    return f"{text} Cannot tell on {specs['cannot tell']}." if "cannot tell" in specs else text


def _listed(specs: Sequence[str]) -> str:
    return f"{', '.join(specs[:-1])} and {specs[-1]}" if len(specs) > 1 else specs[0]


def headlines(comparison: Comparison) -> list[str]:
    """Each system's verdicts under all the metrics, then the losses that these hide: on one set, or by failing."""
    hidden = comparison.hidden_losses(percent=True)
    return [*(_headline(list(by_spec.values())) for by_spec in comparison.values()), *hidden]


def comparison_report(comparison: Comparison, systems: Mapping[str, System], digits: int | None = None) -> Report:
    blocks: list[Block] = [_marked_systems(comparison), *score_charts(comparison.scores, comparison.level)]
    if len(comparison) > 1:
        blocks.append(ranking_table(comparison.ranking, comparison.scores))
    blocks += [*sets_tables(comparison.scores, comparison.level), *runs_tables(comparison.scores)]
    blocks += [_differences_table(comparison), *difference_charts(comparison)]
    if comparison.sets:
        blocks.append(_parts_table(f"Against {comparison.baseline}, by set", "set", "sets", comparison.sets))
    blocks += sliced_differences(comparison)
    # Under the first metric only; the JSON has them all.
    movers = (
        _movers_table(comparison, systems, next(iter(by_spec.values()))) for by_spec in comparison.values() if systems
    )
    blocks += [table for table in movers if table.rows]
    blocks += unsupported_blocks(comparison.scores)
    blocks.append("\n".join(difference.sentence(percent=True, digits=digits) for difference in comparison.differences))
    if (size := comparison.detect) is not None:
        blocks.append("\n".join(difference.needs_sentence(size, percent=True) for difference in comparison.differences))
    return blocks


def comparison_records(comparison: Comparison) -> Iterator[Record]:
    """A record per system, slice and metric; the baseline's have no difference."""
    standings = {standing.name: standing for standing in comparison.ranking.standings}
    for where, part in parts_of(comparison):
        for name, evaluation in part.scores.items():
            for spec, score in evaluation.items():
                record = {"system": name, "metric": spec, **score_record(score, part.level), "baseline": part.baseline}
                record |= {**where, "signature": score.signature}
                if name in part:
                    record |= _difference_record(part[name][spec])
                if part is comparison:
                    record |= standing_record(standings[name])
                    record |= _movers_record(part[name][spec]) if name in part else {}
                yield {**record, **parts_record(score)}


def difference_records(difference: Difference) -> list[Record]:
    """Its row of the comparison's records, on the paired examples and without the ranking."""
    score = difference.system
    names = {"system": difference.system_name, "metric": difference.spec}
    record = {**names, **score_record(score, difference.level), "baseline": difference.baseline_name}
    return [
        {
            **record,
            "signature": score.signature,
            **_difference_record(difference),
            **_movers_record(difference),
            **parts_record(score),
        }
    ]


def difference_report(difference: Difference) -> Report:
    metric = f"{difference.spec} ×100" if difference.system.metric.scale.percent else difference.spec
    row: list[Cell] = [difference.system_name, metric, delta(difference), p_cell(difference.p_adjusted)]
    row += [difference.wins, difference.ties, difference.losses, difference.verdict]
    columns = ["system", "metric", "difference", "p", "wins", "ties", "losses", "verdict"]
    return [Table(f"Against {difference.baseline_name}", columns, [row]), difference.sentence(percent=True)]


def _movers_record(difference: Difference) -> Record:
    movers = {"most_improved": difference.most_improved(), "most_worsened": difference.most_worsened()}
    return {name: list(map(asdict, listed)) for name, listed in movers.items()}


def _difference_record(difference: Difference) -> dict[str, object]:
    low, high = difference.interval() or (None, None)
    names = ("test", "p_value", "p_adjusted", "n_paired", "wins", "ties", "losses", "detectable", "verdict")
    figures = {name: getattr(difference, name) for name in names}
    return {"delta": difference.delta, "delta_low": low, "delta_high": high, **figures, **difference.needs}
