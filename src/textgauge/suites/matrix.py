"""Several models and prompts on the same cases: a run for each cell, and one table of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.data import versions
from textgauge.data.documents import Document
from textgauge.data.private import create_private_file, create_private_folder, ignore_in_git
from textgauge.errors import InputError, ModelError, counted, warn
from textgauge.grouping import grouped
from textgauge.messages import Message, Option, joined
from textgauge.models.batch_files import stop_if_waiting
from textgauge.models.budget import Usage, UsageRecord
from textgauge.models.faults import BudgetError
from textgauge.suites.conversation import total
from textgauge.suites.gate import Decision, save_baseline
from textgauge.suites.runner import OVER_BUDGET, GatedResult, RunEstimate, Runner, SuiteRun, tally_line
from textgauge.suites.stored import (
    READ_EXACTLY,
    Stored,
    cell_label,
    checked,
    in_stored_words,
    now,
    read_cells,
    read_document,
    read_stored,
    write_document,
)
from textgauge.suites.summary import LEVEL, Chance, Mean, PassRate, SuiteFigures, Tally

if TYPE_CHECKING:
    from textgauge.scoring.ranking import Standing

_FILE_ENDING = "_matrix.json"
_FORMAT_NAME = versions.MATRIX.partition("/")[0]
_PASSED = {"passed": True, "failed": False, "error": None}


class SuiteOfCell(PassRate):
    metrics: dict[str, Mean]


class Row(Tally):
    """A cell. One whose model could not be used has no run and no figures."""

    cell: str
    model_name: str | None
    model: str | None
    prompt_version: str
    run: Annotated[str, Field(pattern=r"^[^/\\.][^/\\]*$")] | None  # the name of its folder
    rank: int | None  # None where too many cases ended in an error
    tied_with_best: bool | None  # also true of the best itself
    cost: float | None
    cost_per_1000_cases: float | None
    judge_cost: float | None
    p95_latency: float | None
    mean_pass_rate: NotRequired[Chance | None]  # these three are empty without repeats, and absent in early files
    pass_at_k: NotRequired[dict[str, Chance]]
    all_pass_at_k: NotRequired[dict[str, Chance]]
    summary: dict[str, SuiteOfCell]  # by suite
    baseline: str | None  # the headline of the test against it
    gate: Decision


@with_config(READ_EXACTLY)
class MatrixReport(TypedDict):
    format: str
    timestamp: str
    level: float
    repeats: int
    cells: Annotated[list[Row], Field(min_length=1)]
    usage: UsageRecord
    spent: float | None
    gate: Decision
    warnings: list[str]


class CellEstimate(RunEstimate):
    cell: str


class MatrixEstimate(UsageRecord):
    format: str
    model: None
    cases: int
    cells: list[CellEstimate]
    warnings: list[str]


@dataclass(frozen=True, repr=False)
class Matrix(GatedResult):
    """What `run_matrix` returns. A cell is one model with one prompt.

    `report` has a row for each cell under "cells". `runs` has each cell's run, by the cell's name.

    >>> import textgauge as tg
    >>> matrix = tg.run_matrix([{"id": 1, "input": "a", "expected": "A"}], {"loud": str.upper, "quiet": str.lower})
    >>> {name: run.cases[0]["passed"] for name, run in matrix.runs.items()}
    {'loud': True, 'quiet': False}
    """

    report: MatrixReport
    runs: Mapping[str, SuiteRun]
    file: Path | None = None  # where the report is stored

    def save_baseline(self, path: str | Path, *, accept: bool = False) -> None:
        """Write a file to commit, with an entry for each cell.

        Args:
            path, accept: As for `SuiteRun.save_baseline`.

        >>> import tempfile, textgauge as tg
        >>> cases, models = [{"id": 1, "input": "a", "expected": "A"}], [str.upper, str.lower]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tg.run_matrix(cases, models).save_baseline(f"{folder}/baseline.json")
        ...     tg.run_matrix(cases, models, baseline=f"{folder}/baseline.json").passed
        True
        """
        warn(self._save_baseline(path, accept))

    def _save_baseline(self, path: str | Path, accept: bool) -> list[str]:
        if stopped := [row["cell"] for row in self.report["cells"] if row["cell"] not in self.runs]:
            return [f"{path} was not written: {stopped[0]} did not run."]
        return save_baseline(path, [run._gated for run in self.runs.values()], accept)

    def assert_passed(self) -> None:
        """Raise `AssertionError` unless the gate of every cell passed.

        >>> import textgauge as tg
        >>> tg.run_matrix([{"id": 1, "input": "a", "expected": "A"}], [str.upper, str.title]).assert_passed()
        """
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(repr(self))

    def __repr__(self) -> str:
        lines = (tally_line(row["cell"], row, standing(row)) for row in self.report["cells"])
        return "\n".join([*lines, self._gate_line()])


def standing(row: Row) -> str:
    if row["rank"] is None:
        return "not ranked"
    return "best" if row["rank"] == 1 else "tied with best" if row["tied_with_best"] else "worse"


@dataclass(frozen=True)
class MatrixRunner:
    """The runners share one budget, and so one policy and one cache."""

    runners: Sequence[Runner]
    warnings: Sequence[str] = ()

    @property
    def files(self) -> list[Path]:
        return [path for runner in self.runners for path in runner.plan.files]

    def estimate(self) -> MatrixEstimate:
        """As `Runner.estimate`, in all and for each cell."""
        usages = [runner.expected_usage() for runner in self.runners]
        cells: list[CellEstimate] = [
            {"cell": label_of(runner), **runner.describe_estimate(usage)}
            for runner, usage in zip(self.runners, usages, strict=True)
        ]
        in_all = sum(usages, Usage())
        warnings = [*self.warnings, *(warning for cell in cells for warning in cell["warnings"])]
        if not self.runners[0].budget.allows(in_all):
            warnings.append(OVER_BUDGET)
        if any(usage.calls and usage.cost is None for usage in usages):
            in_all.cost = None
        return {
            "format": cells[0]["format"],
            "model": None,
            "cases": cells[0]["cases"],
            "cells": cells,
            **in_all.to_dict(),
            "warnings": list(dict.fromkeys(warnings)),
        }

    def run(self, progress: Callable[[float], None] | None = None) -> Matrix:
        """A model that cannot be used costs only its own cells. A spent budget stops all, to go on later."""
        runs: dict[str, SuiteRun] = {}
        stops: dict[str, ModelError] = {}
        timestamp, usage = now(), Usage()
        with ExitStack() as unfinished:
            for done, runner in enumerate(self.runners):
                label = label_of(runner)
                try:
                    own_progress = progress and partial(self._advance, progress, done)
                    runs[label] = unfinished.enter_context(runner.running(own_progress))
                except BudgetError as error:
                    error.place = f"{label}, cell {done + 1} of {len(self.runners)}"
                    raise
                except ModelError as error:
                    stops[label] = error
                usage += runner.budget.usage_of_run
            stop_if_waiting()
        if not runs:
            raise next(iter(stops.values()))
        report = self._report(timestamp, runs, stops, usage)
        return Matrix(report, runs, self._store(report))

    def result(self, progress: Callable[[float], None] | None = None) -> SuiteRun | Matrix:
        """A lone cell is an ordinary run."""
        return self.run(progress) if len(self.runners) > 1 else self.runners[0].run(progress)

    def _advance(self, progress: Callable[[float], None], done: int, share: float) -> None:
        progress((done + share) / len(self.runners))

    def _report(
        self, timestamp: str, runs: Mapping[str, SuiteRun], stops: Mapping[str, ModelError], usage: Usage
    ) -> MatrixReport:
        standings = _standings(runs)
        rows = [
            _row(runner, runs[label], standings) if label in runs else _empty_row(runner, _stopped(stops[label]))
            for runner, label in zip(self.runners, map(label_of, self.runners), strict=True)
        ]
        reasons = [row["cell"] + ": " + joined("; ", row["gate"]["reasons"]) for row in rows if row["gate"]["reasons"]]
        status = max(row["gate"]["exit_status"] for row in rows)
        spent = [run.report["cost"]["spent"] for run in runs.values()]
        return {
            "format": versions.MATRIX,
            "timestamp": timestamp,
            "level": LEVEL,
            "repeats": self.runners[0].plan.repeats,
            "cells": rows,
            "usage": usage.to_dict(),
            "spent": None if stops else total(spent),
            "gate": {"passed": not reasons, "exit_status": status, "reasons": reasons},
            "warnings": [*self.warnings, *_warnings(runs), *_unranked(rows, runs)],
        }

    def _store(self, report: MatrixReport) -> Path | None:
        if (results := self.runners[0].results) is None:
            return None
        stamp = report["timestamp"].replace("-", "").replace(":", "")
        try:
            create_private_folder(results)
            paths = (results / (stamp + (f"z{number:02}" if number else "") + _FILE_ENDING) for number in count())
            path: Path = next(filter(create_private_file, paths))
            write_document(path, in_stored_words(report))
            ignore_in_git(results, [path.name])
        except (OSError, InputError) as error:  # the calls are paid for, so the report must still come out
            report["warnings"].append(f"the matrix was not stored: {error}")
            return None
        return path


def label_of(runner: Runner) -> str:
    return cell_label(runner.model_name, runner.plan.prompts.version)


def _empty_row(runner: Runner, gate: Decision) -> Row:
    return {
        "cell": label_of(runner),
        "model_name": runner.model_name,
        "model": runner.plan.model,
        "prompt_version": runner.plan.prompts.version,
        "accuracy": None,
        "interval": None,
        "run": None,
        "passed": 0,
        "failed": 0,
        "errors": 0,
        "total": 0,
        "rank": None,
        "tied_with_best": None,
        "cost": None,
        "cost_per_1000_cases": None,
        "judge_cost": None,
        "p95_latency": None,
        "mean_pass_rate": None,
        "pass_at_k": {},
        "all_pass_at_k": {},
        "summary": {},
        "baseline": None,
        "gate": {"passed": gate["passed"], "exit_status": gate["exit_status"], "reasons": gate["reasons"]},
    }


def _row(runner: Runner, run: SuiteRun, standings: Mapping[str, "Standing"]) -> Row:
    report, overall = run.report, run.report["overall"]
    own, best = standings.get(label_of(runner)), next(iter(standings), None)
    return {
        **_empty_row(runner, report["gate"]),
        "accuracy": overall["accuracy"],
        "interval": overall["interval"],
        "run": report["run"],
        "passed": overall["passed"],
        "failed": overall["failed"],
        "errors": overall["errors"],
        "total": overall["total"],
        "rank": own.rank if own else None,
        "tied_with_best": (own.rank == 1 or best in own.tied_with) if own else None,
        "cost": report["cost"]["system"],
        "cost_per_1000_cases": report["cost"]["per_1000_cases"],
        "judge_cost": report["cost"]["judge"],
        "p95_latency": overall["p95_latency"],
        "mean_pass_rate": overall.get("mean_pass_rate"),
        "pass_at_k": overall.get("pass_at_k", {}),
        "all_pass_at_k": overall.get("all_pass_at_k", {}),
        "summary": {suite: _suite_of_cell(figures) for suite, figures in report["summary"].items()},
        "baseline": report["baseline"]["headline"] if report["baseline"] else None,
    }


def _suite_of_cell(figures: SuiteFigures) -> SuiteOfCell:
    means = {
        check: Mean(mean=mean["mean"], interval=mean["interval"], percent=mean["percent"])
        for check, mean in figures["metrics"].items()
    }
    return {"accuracy": figures["accuracy"], "interval": figures["interval"], "metrics": means}


def _stopped(error: ModelError) -> Decision:
    reason = Message("it did not run: ", error.cause, Message(" To mend it, ", error.fix) if error.fix else "")
    return {"passed": False, "exit_status": error.exit_status, "reasons": [reason]}


def _standings(runs: Mapping[str, SuiteRun]) -> dict[str, "Standing"]:
    """Best first. A cell with too many errors is left out: it may have answered only the easy cases."""
    from textgauge.scoring.evaluation import Evaluation
    from textgauge.scoring.ranking import rank

    sound = {label: run for label, run in runs.items() if run.report["gate"]["exit_status"] != ModelError.exit_status}
    metric, evaluations = registry.metric("mean"), {}
    for label, run in sound.items():
        outcomes = run._stored.outcomes
        passes = [_PASSED[outcomes[key].status] for key in sorted(outcomes)]
        evaluations[label] = Evaluation({"mean": Score(measure_all([(metric, Examples(passes, None))], 1)[0])})
    return {own.name: own for own in rank(evaluations, LEVEL).standings} if evaluations else {}


def _warnings(runs: Mapping[str, SuiteRun]) -> Iterator[str]:
    """One that holds for all the cells is said once."""
    for warning, labels in grouped((warning, label) for label, run in runs.items() for warning in run.warnings).items():
        yield warning if len(labels) == len(runs) else ", ".join(labels) + ": " + warning


def _unranked(rows: Sequence[Row], runs: Mapping[str, SuiteRun]) -> Iterator[str]:
    for row in rows:
        if row["cell"] in runs and row["rank"] is None and row["errors"] < row["total"]:
            cause = f"{row['cell']} is not ranked, since {counted(row['errors'], 'case')} ended in an error; "
            yield cause + "to rank it on the other cases, raise " + Option("max_errors") + "."


def matrix_files(results: str | Path) -> list[Path]:
    """The matrices that are stored in a folder of runs, newest first."""
    return sorted(Path(results).glob(f"*{_FILE_ENDING}"), reverse=True)


def stored_cells(source: str | Path) -> list[Stored]:
    """From a stored matrix, a run or a baseline file."""
    path = Path(source)
    if not path.name.endswith(_FILE_ENDING) or versions.format_name(Document.read(path).content) != _FORMAT_NAME:
        return read_cells(path)
    return [read_stored(path.parent / row["run"]) for row in read_matrix(path)["cells"] if row["run"]]


def read_matrix(path: str | Path) -> MatrixReport:
    """A stored matrix's report. Each cell's `run` names a folder beside it.

    Args:
        path: A stored matrix, or a folder of runs, whose newest matrix is read.

    >>> import tempfile, textgauge as tg
    >>> with tempfile.TemporaryDirectory() as results:
    ...     _ = tg.run_matrix([{"id": 1, "input": "a", "expected": "A"}], [str.upper, str.lower], results=results)
    ...     [(row["cell"], row["passed"]) for row in read_matrix(results)["cells"]]
    [('str.upper', 1), ('str.lower', 0)]
    """
    path = Path(path)
    if path.is_dir():
        if not (files := matrix_files(path)):
            raise InputError("this folder holds no matrix.", place=str(path), fix="run several models or prompts.")
        path = files[0]
    report: MatrixReport = read_document(path, versions.MATRIX)
    checked(MatrixReport, report, str(path))
    return report
