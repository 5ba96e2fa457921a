"""A matrix of models and prompts: one table, and quality against cost."""

import math
from collections.abc import Iterator, Sequence

from textgauge.errors import counted, first_few
from textgauge.render.blocks import Block, Cell, Chart, Heading, Number, Report, Scatter, Series, Table
from textgauge.render.records import Record, flattened, with_summary
from textgauge.reports.estimates import describe_usage
from textgauge.reports.plots import bars
from textgauge.reports.suites.costs import COST_COLUMN, amount, cost_cells, describe_spending
from textgauge.reports.suites.rates import ends, pass_rate, passed_of_all
from textgauge.reports.suites.run import gate_blocks, over_repeats
from textgauge.suites.conversation import total
from textgauge.suites.matrix import MatrixEstimate, MatrixReport, Row, standing

_AXIS = "pass rate %, with its 95% interval"


def _quality(row: Row) -> Number | None:
    """None for a cell that is not ranked: it may have answered only the easy cases."""
    return None if row["rank"] is None else pass_rate(row)._replace(best=row["rank"] == 1)


def _table(rows: Sequence[Row], repeats: int, digits: int | None) -> Table:
    columns: dict[str, Sequence[Cell]] = {"model": [row["model_name"] for row in rows]}
    if any(row["prompt_version"] != "no-prompt" for row in rows):
        columns["prompt"] = [row["prompt_version"] for row in rows]
    columns["passed"] = [passed_of_all(row) if row["total"] else None for row in rows]
    if any(row["errors"] for row in rows):
        columns["errors"] = [row["errors"] for row in rows]
    columns |= {
        "pass rate % [95% interval]": list(map(_quality, rows)),
        "standing": [standing(row) if row["total"] else "did not run" for row in rows],
        COST_COLUMN: cost_cells((row["cost_per_1000_cases"] for row in rows), digits),
        "p95 s": [None if row["p95_latency"] is None else Number(row["p95_latency"], digits=3) for row in rows],
        "gate": ["passed" if row["gate"]["passed"] else "failed" for row in rows],
    }
    notes = ["Tied: a paired test on the same cases cannot tell it from the best (Holm's correction over all pairs)."]
    if any(row["errors"] and row["rank"] for row in rows):
        notes.append("A pass rate leaves out the cases that ended in an error.")
    if repeats > 1:
        notes.append(f"A case passes only if all {repeats} of its repeats do.")
    if any(row["cost"] is not None for row in rows):
        notes.append("Cost and latency are those of a cell's own replies, stored or not, without the judge's.")
    if any(row["cost"] is None and row["total"] for row in rows):
        notes.append("A cost is known once the model has input_price and output_price, or returns its cost.")
    runs = [row["run"] or "" for row in rows]
    return Table("", list(columns), list(zip(*columns.values(), strict=True)), notes, keys=runs)


def _chart(rows: Sequence[Row]) -> Sequence[Chart]:
    rated = [row for row in rows if row["accuracy"] is not None and row["rank"] is not None]
    crashed = [row["cell"] for row in rows if row["errors"] and row not in rated]
    notes = [f"Not drawn, since too many cases ended in an error: {first_few(crashed, 8)}."] if crashed else []
    priced = [row for row in rated if row["cost_per_1000_cases"] is not None]
    if not priced:
        charts = bars("Quality", {row["cell"]: pass_rate(row) for row in rated}, axis=_AXIS, dots=True)
        return [chart._replace(notes=[*chart.notes, *notes]) for chart in charts]
    series = [
        Series(name, [pass_rate(row) if bool(row["tied_with_best"]) == tied else None for row in priced])
        for name, tied in (("best, or tied with it", True), ("others", False))
    ]
    left_out = [row["cell"] for row in rated if row not in priced]
    if left_out:
        notes.append(f"Not drawn, since the cost is unknown: {first_few(left_out, 8)}.")
    labels, costs = [row["cell"] for row in priced], list(map(cost_for_sorting, priced))
    return [Scatter("Quality against cost", labels, series, costs, _AXIS, COST_COLUMN, notes)]


def _by_suite(rows: Sequence[Row]) -> Iterator[Table]:
    ran = [row for row in rows if row["rank"] is not None]
    if ran and len(suites := list(ran[0]["summary"])) > 1:
        cells: list[list[Cell]] = [
            [row["cell"], *(pass_rate(row["summary"][suite]) for suite in suites)] for row in ran
        ]
        yield Table("Pass rate % by suite [95% interval]", ["cell", *suites], cells)


def _means(rows: Sequence[Row]) -> Iterator[Table]:
    """Scores may differ where the pass rates do not."""
    cells: list[list[Cell]] = [
        [
            suite,
            check + (" %" if own["percent"] else ""),
            row["cell"],
            Number(own["mean"], own["percent"], ends(own["interval"])),
        ]
        for row in rows
        for suite, figures in row["summary"].items()
        for check, own in figures["metrics"].items()
    ]
    if cells:
        yield Table("", ["suite", "check", "cell", "mean [95% interval]"], sorted(cells, key=lambda own: str(own[:2])))


def _facts(report: MatrixReport, folder: str | None) -> Iterator[str]:
    judged = total([row["judge_cost"] for row in report["cells"] if row["total"]])
    if judged is None:
        yield "The judge's cost is unknown."
    elif judged:
        yield f"The judge's replies cost {amount(judged)} in all, stored or not."
    yield describe_spending(report["usage"], report["spent"])
    if folder:
        yield f"Each cell's run is in {folder}:"
        yield from (f"  {row['run']}" for row in report["cells"] if row["run"])


def cost_for_sorting(row: Row) -> float:
    """An unknown one comes last."""
    return math.inf if row["cost_per_1000_cases"] is None else row["cost_per_1000_cases"]


def matrix_report(report: MatrixReport, folder: str | None = None, digits: int | None = None) -> Report:
    """The cells go from best to worst, and among equals from cheap to dear."""
    rows = sorted(report["cells"], key=lambda row: (row["rank"] or math.inf, cost_for_sorting(row)))
    cases = max(row["total"] for row in rows)
    blocks: list[Block] = [Heading(f"{counted(len(rows), 'cell')} on {counted(cases, 'case')}")]
    blocks += [_table(rows, report["repeats"], digits), *_chart(rows), *_by_suite(rows), *_means(rows)]
    blocks += over_repeats("cell", ((row["cell"], row) for row in rows))
    if tests := [[row["cell"], row["baseline"]] for row in rows if row["baseline"]]:
        blocks.append(Table("Against the baseline", ["cell", "result"], tests))
    gate = report["gate"]
    return [*blocks, "\n".join(_facts(report, folder)), *gate_blocks(gate["passed"], gate["reasons"])]


def matrix_records(report: MatrixReport) -> Iterator[Record]:
    """A record for each cell. The first also has what holds for the whole matrix."""
    summary = {name: part for name, part in report.items() if name not in ("format", "cells", "gate")}
    return with_summary(map(_record, report["cells"]), summary)


def _record(row: Row) -> Record:
    """The columns are in the order of the row's keys."""
    means = {
        f"mean.{suite}.{check}": own["mean"]
        for suite, figures in row["summary"].items()
        for check, own in figures["metrics"].items()
    }
    expanded: dict[str, Record] = {
        "interval": dict(zip(("low", "high"), row["interval"] or (None, None), strict=True)),
        "mean_pass_rate": {"mean_pass_rate": mean["value"]} if (mean := row.get("mean_pass_rate")) else {},
        "pass_at_k": {f"pass_at_k.{k}": chance["value"] for k, chance in row.get("pass_at_k", {}).items()},
        "all_pass_at_k": {f"all_pass_at_k.{k}": chance["value"] for k, chance in row.get("all_pass_at_k", {}).items()},
        "summary": {f"accuracy.{suite}": figures["accuracy"] for suite, figures in row["summary"].items()} | means,
    }
    parts = (expanded.get(name, flattened(name, value)) for name, value in row.items())
    return {column: cell for part in parts for column, cell in part.items()}


def matrix_estimate_report(estimate: MatrixEstimate) -> Report:
    cells = estimate["cells"]
    costs = cost_cells(cell["cost"] if cell["calls"] else 0 for cell in cells)
    rows: list[list[Cell]] = [
        [cell["cell"], cell["calls"], cell["cached"], cell["input_tokens"], cell["output_tokens"], cost]
        for cell, cost in zip(cells, costs, strict=True)
    ]
    return [
        Table("", ["cell", "calls", "stored replies", "tokens in", "tokens out", "cost"], rows),
        f"{counted(len(cells), 'cell')} on {counted(estimate['cases'], 'case')} would take {describe_usage(estimate)}"
        "\nNo call was made. Retries and the calls of Python checks are not counted.",
    ]
