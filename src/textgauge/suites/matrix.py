"""Several models and prompts on the same cases: a run for each cell, and one table of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.core.to_json import jsonable
from textgauge.data import versions
from textgauge.data.documents import Document
from textgauge.data.private import create_private_file, create_private_folder, ignore_in_git
from textgauge.errors import InputError, ModelError, counted, warn
from textgauge.grouping import grouped
from textgauge.messages import Message, Option, joined
from textgauge.models.batch_files import stop_if_waiting
from textgauge.models.budget import Usage
from textgauge.models.faults import BudgetError
from textgauge.results import Presentable
from textgauge.rounding import write_number
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.ranking import Standing, rank
from textgauge.suites.gate import save_baseline
from textgauge.suites.history import Shape, checked_document
from textgauge.suites.runner import Runner, SuiteRun
from textgauge.suites.stored import Stored, cell_label, in_stored_words, now, read_cells, read_stored, write_document
from textgauge.suites.summary import LEVEL, OVER_REPEATS

_FILE_ENDING = "_matrix.json"
_FORMAT_NAME = versions.MATRIX.partition("/")[0]
_PASSED = {"passed": True, "failed": False, "error": None}


class PassRate(Shape):
    accuracy: float | None = None
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None


class CheckMean(Shape):
    mean: float | None
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None
    percent: bool


class Chance(Shape):
    value: float | None
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None
    n: int


class SuiteFigures(PassRate):
    metrics: dict[str, CheckMean]


class Decision(Shape):
    passed: bool
    exit_status: int
    reasons: list[str]


class Row(PassRate):
    """A cell. One whose model could not be used has no run and no figures."""

    cell: str
    model_name: str
    model: str
    prompt_version: str
    run: Annotated[str, Field(pattern=r"^[^/\\.][^/\\]*$")] | None = None  # the name of its folder
    passed: int = 0
    failed: int = 0
    errors: int = 0
    total: int = 0
    rank: int | None = None  # None where too many cases ended in an error
    tied_with_best: bool | None = None  # also true of the best itself
    cost: float | None = None
    cost_per_1000_cases: float | None = None
    judge_cost: float | None = None
    p95_latency: float | None = None
    mean_pass_rate: Chance | None = None  # these three only with repeats
    pass_at_k: dict[str, Chance] = Field(default_factory=dict)
    all_pass_at_k: dict[str, Chance] = Field(default_factory=dict)
    summary: dict[str, SuiteFigures] = Field(default_factory=dict)  # by suite
    baseline: str | None = None  # the headline of the test against it
    gate: Decision


class MatrixReport(Shape):
    timestamp: str
    level: float
    repeats: int
    cells: Annotated[list[Row], Field(min_length=1)]
    usage: dict[str, Any]
    spent: float | None
    gate: Decision
    warnings: list[str]


@dataclass(frozen=True, repr=False)
class Matrix(Presentable):
    """What `run_matrix` returns. A cell is one model with one prompt.

    `report` has a row for each cell under "cells". `runs` has each cell's run, by the cell's name.

    >>> import textgauge as tg
    >>> matrix = tg.run_matrix([{"id": 1, "input": "a", "expected": "A"}], {"loud": str.upper, "quiet": str.lower})
    >>> {name: run.cases[0]["passed"] for name, run in matrix.runs.items()}
    {'loud': True, 'quiet': False}
    """

    report: dict[str, Any]
    runs: Mapping[str, SuiteRun]
    file: Path | None = None  # where the report is stored

    @property
    def passed(self) -> bool:
        """Whether the gate of every cell passed."""
        return bool(self.report["gate"]["passed"])

    @property
    def warnings(self) -> list[str]:
        return list(self.report["warnings"])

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

    def to_dict(self) -> dict[str, Any]:
        return dict(jsonable(self.report))

    def __repr__(self) -> str:
        lines = []
        for row in self.report["cells"]:
            notes = (
                [f"95% interval {' to '.join(write_number(end, 3) for end in row['interval'])}"]
                if row["interval"]
                else []
            )
            notes.append(standing(row))
            lines.append(f"{row['cell']}: {row['passed']} of {row['total']} passed ({', '.join(notes)})")
        reasons = self.report["gate"]["reasons"]
        return "\n".join([*lines, f"The gate failed: {'; '.join(reasons)}" if reasons else "The gate passed."])


def standing(row: Mapping[str, Any]) -> str:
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

    def estimate(self) -> dict[str, Any]:
        """As `Runner.estimate`, in all and for each cell."""
        cells: list[dict[str, Any]] = [{"cell": label_of(runner)} | runner.estimate() for runner in self.runners]
        usages = [Usage(**{name: cell[name] for name in Usage().to_dict()}) for cell in cells]
        total = sum(usages, Usage())
        warnings = [*self.warnings, *(warning for cell in cells for warning in cell["warnings"])]
        if not self.runners[0].budget.allows(total):
            warnings.append("by this estimate, the budget would run out before the end.")
        if any(usage.calls and usage.cost is None for usage in usages):
            total.cost = None
        described = {"format": cells[0]["format"], "model": None, "cases": cells[0]["cases"], "cells": cells}
        return described | total.to_dict() | {"warnings": list(dict.fromkeys(warnings))}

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
    ) -> dict[str, Any]:
        standings = _standings(runs)
        rows = []
        for runner in self.runners:
            label = label_of(runner)
            names = {"model_name": runner.model_name, "model": runner.plan.model}
            names |= {"cell": label, "prompt_version": runner.plan.prompts.version}
            figures = _figures(runs[label], label, standings) if label in runs else _stopped(stops[label])
            rows.append(Row.model_validate(names | figures).model_dump() | {"gate": figures["gate"]})
        reasons = [row["cell"] + ": " + joined("; ", row["gate"]["reasons"]) for row in rows if row["gate"]["reasons"]]
        status = max(row["gate"]["exit_status"] for row in rows)
        spent = [run.report["cost"]["spent"] for run in runs.values()]
        return {
            "format": versions.MATRIX,
            "timestamp": timestamp,
            "level": LEVEL,
            "repeats": self.runners[0].plan.repeats,
            "cells": [{name: row[name] for name in _ROW_ORDER} for row in rows],
            "usage": usage.to_dict(),
            "spent": None if None in spent or stops else sum(spent),
            "gate": {"passed": not reasons, "exit_status": status, "reasons": reasons},
            "warnings": [*self.warnings, *_warnings(runs), *_unranked(rows, runs)],
        }

    def _store(self, report: dict[str, Any]) -> Path | None:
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


_ROW_ORDER = sorted(Row.model_fields, key=lambda name: name not in ("cell", "model_name", "model", "prompt_version"))


def label_of(runner: Runner) -> str:
    return cell_label(runner.model_name, runner.plan.prompts.version)


def _figures(run: SuiteRun, label: str, standings: Mapping[str, Standing]) -> dict[str, Any]:
    report, own = run.report, standings.get(label)
    best = next(iter(standings), None)
    counts = ("passed", "failed", "errors", "total", "accuracy", "interval", "p95_latency")
    return {
        "run": report["run"],
        **{name: report["overall"][name] for name in counts},
        **{name: report["overall"][name] for name in OVER_REPEATS if name in report["overall"]},
        "rank": own and own.rank,
        "tied_with_best": own and (own.rank == 1 or best in own.tied_with),
        "cost": report["cost"]["system"],
        "cost_per_1000_cases": report["cost"]["per_1000_cases"],
        "judge_cost": report["cost"]["judge"],
        "summary": jsonable(report["summary"]),
        "baseline": report["baseline"] and report["baseline"]["headline"],
        "gate": {name: report["gate"][name] for name in Decision.model_fields},
    }


def _stopped(error: ModelError) -> dict[str, Any]:
    reason = Message("it did not run: ", error.cause, Message(" To mend it, ", error.fix) if error.fix else "")
    return {"gate": {"passed": False, "exit_status": error.exit_status, "reasons": [reason]}}


def _standings(runs: Mapping[str, SuiteRun]) -> dict[str, Standing]:
    """Best first. A cell with too many errors is left out: it may have answered only the easy cases."""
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


def _unranked(rows: Sequence[Mapping[str, Any]], runs: Mapping[str, SuiteRun]) -> Iterator[str]:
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


def read_matrix(path: str | Path) -> dict[str, Any]:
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
    return checked_document(path, versions.MATRIX, MatrixReport)[0]
