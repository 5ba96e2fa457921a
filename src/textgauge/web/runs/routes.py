"""The routes of the Runs page."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from textgauge.errors import InputError, TextgaugeError, shown
from textgauge.messages import Option, SpecOption
from textgauge.render.records import write_csv, write_json
from textgauge.reports.suites.changes import diff_records, diff_report
from textgauge.reports.suites.history import history_report
from textgauge.reports.suites.matrix import matrix_records, matrix_report
from textgauge.reports.suites.run import run_report
from textgauge.suites.diff import CHANGES, Group
from textgauge.suites.history import Entry, History, OpenRun
from textgauge.suites.matrix import MatrixReport
from textgauge.suites.project import project_results
from textgauge.suites.stored import CASES, REPORT, damaged
from textgauge.suites.stored_matrices import matrices_of
from textgauge.web.problems import NotFoundError, TooLargeError
from textgauge.web.responses import Json, download, page, report_file
from textgauge.web.runs import views
from textgauge.web.settings import MEGABYTE
from textgauge.web.wording import Controls
from textgauge.web.workbench import Bench, Workbench, slow

_LARGEST_RUN = 250 * MEGABYTE

router = APIRouter(tags=["Runs"])

_MOST_IN_PDF = 500  # changed cases
_READING, _EXPORTING = [slow("runs")], [slow("runs export")]

Run = Annotated[str, Query(description="The name of a run's folder, as the history lists it.")]
Matrix = Annotated[str, Query(description="The name of a matrix's file, as the history lists it.")]
Suite = Annotated[str | None, Query(description="Only this suite.")]
Model = Annotated[str | None, Query(description="Only runs of this model.")]
Page = Annotated[int, Query(ge=1, description=f"Which {views.PER_PAGE} entries. A page past the end gives the last.")]
Format = Annotated[Literal["json", "csv", "html", "pdf"], Query(description="The kind of file.")]


class _NoControls(Controls):
    """The page reads only what runs stored, so it has not even a choice of encoding."""

    def offers(self, option: Option | SpecOption) -> bool:
        return False


def _histories(workbench: Workbench) -> Callable[[Path], History]:
    return lru_cache(maxsize=1)(lambda folder: History(folder, _NoControls({})))


def history_of(workbench: Workbench) -> History:
    """A project may be made, or may move its runs, while the server runs."""
    return workbench.kept(_histories)(workbench.settings.results or project_results())


def open_matrix(workbench: Workbench, name: str) -> MatrixReport:
    stored = next((matrix for matrix in matrices_of(history_of(workbench)) if matrix.name == name), None)
    if stored is None:
        raise NotFoundError(f"there is no matrix {shown(name)}.", fix="choose one from the list of runs.")
    if stored.problem:
        raise InputError(stored.problem.cause, place=stored.problem.place, fix=stored.problem.fix)
    assert stored.report
    return stored.report


def open_run(workbench: Workbench, name: str) -> tuple[Entry, OpenRun]:
    if (entry := history_of(workbench).find(name)) is None:
        raise NotFoundError(f"there is no run {shown(name)}.", fix="choose one from the list of runs.")
    if entry.size > _LARGEST_RUN:
        cause = f"its files are larger than the {_LARGEST_RUN // MEGABYTE} MB that the workbench opens."
        raise TooLargeError(cause, place=name, fix="read its report.json, or compare it with textgauge diff.")
    return entry, history_of(workbench).open(entry)


@contextmanager
def _drawing(refusal: Callable[[], InputError]) -> Iterator[None]:
    """Only what a list needs is checked when a file is read. A fault in the rest shows when it is drawn."""
    try:
        yield
    except TextgaugeError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise refusal() from None


def reading_report(workbench: Workbench, entry: Entry) -> AbstractContextManager[None]:
    return _drawing(lambda: history_of(workbench).mark_unreadable(entry, damaged(f"{entry.name}/{REPORT}")))


@router.get("/runs", include_in_schema=False)
def history_page(request: Request, workbench: Bench) -> Response:
    named = workbench.settings.results
    return page(request, "runs/history.html", folder=named and shlex.quote(named.as_posix()))


@router.get("/runs/matrix", include_in_schema=False)
def matrix_page(request: Request) -> Response:
    return page(request, "runs/matrix.html")


@router.get("/runs/run", include_in_schema=False)
def run_page(request: Request) -> Response:
    return page(request, "runs/run.html")


@router.get("/runs/diff", include_in_schema=False)
def diff_page(request: Request) -> Response:
    return page(request, "runs/diff.html")


@router.get("/api/runs/history", dependencies=_READING)
def runs_history(workbench: Bench, suite: Suite = None, model: Model = None, page: Page = 1) -> Json:
    """Gives a page of `runs`, newest first, with `n`, `page`, `pages`, and the `choices` for the filters.

    A run's `state` is finished, unfinished or unreadable. A finished one has the counts of its report under `overall`
    and `summary`, and its `gate`. Any other has a `problem`. `matrices` lists the stored matrices, newest first.
    """
    history = history_of(workbench)
    return Json(views.history(history.entries(), matrices_of(history), suite, model, page))


@router.get("/api/runs/history/export", dependencies=_EXPORTING)
def export_history(
    workbench: Bench,
    suite: Suite = None,
    model: Model = None,
    format: Annotated[Literal["json", "html", "pdf"], Query(description="The kind of file.")] = "json",
) -> Response:
    """Gives the whole history as a file. In JSON it is `{"runs": [...]}`."""
    entries, suites = views.chosen_runs(history_of(workbench).entries(), suite, model)
    if format == "json":
        runs = [entry.to_dict() for entry in entries]
        return download(write_json({"format": "textgauge.history/1", "runs": runs}), "history.json")
    return report_file(format, "history", "History of runs", history_report(entries, suites))


@router.get("/api/runs/matrix", dependencies=_READING)
def runs_matrix(workbench: Bench, matrix: Matrix) -> Json:
    """Gives a stored matrix as `textgauge.read_matrix` does. Each of its `cells` names its `run`."""
    report = open_matrix(workbench, matrix)
    with _drawing(lambda: damaged(matrix)):
        return Json(views.matrix(matrix, report))


@router.get("/api/runs/matrix/export", dependencies=_EXPORTING)
def export_matrix(workbench: Bench, matrix: Matrix, format: Format = "json") -> Response:
    """Gives a file as `textgauge run` prints it for a matrix."""
    report, name = open_matrix(workbench, matrix), matrix.removesuffix(".json")
    if format == "json":
        return download(write_json(report), matrix)
    with _drawing(lambda: damaged(matrix)):
        if format == "csv":
            return download(write_csv(matrix_records(report)), f"{name}.csv")
        return report_file(format, name, "Models and prompts compared", matrix_report(report), report["warnings"])


@router.get("/api/runs/run", dependencies=_READING)
def runs_run(workbench: Bench, run: Run) -> Json:
    """Gives one run as the history does, with the `matrix` that it is a cell of.

    `previous` is the latest earlier run that asked the same cases; for a cell, that of the same cell.
    """
    entry, opened = open_run(workbench, run)
    history = history_of(workbench)
    entries, matrices = history.entries(), matrices_of(history)
    with reading_report(workbench, entry):
        return Json(views.report(entry, opened, entries, matrices))


@router.get("/api/runs/run/export", dependencies=_EXPORTING)
def export_run(workbench: Bench, run: Run, format: Format = "json") -> Response:
    """Gives a file as `textgauge run` prints it: the report, or in CSV every case."""
    entry, opened = open_run(workbench, run)
    if format == "json":
        return download(write_json(opened.report), f"{run}.json")
    if format == "csv":
        return download(write_csv(record for outcome in opened.select() for record in outcome.records), f"{run}.csv")
    with reading_report(workbench, entry):
        return report_file(format, run, f"Run {run}", run_report(opened.report), opened.report["warnings"])


@router.get("/api/runs/cases", dependencies=_READING)
def runs_cases(
    workbench: Bench,
    run: Run,
    suite: Suite = None,
    category: Annotated[str | None, Query(description="Only this category.")] = None,
    tag: Annotated[str | None, Query(description="Only cases with this tag.")] = None,
    status: Annotated[views.Status | None, Query(description="Only this outcome. A flaky case also failed.")] = None,
    search: Annotated[
        str, Query(max_length=500, description="Words that must all be in the id, input, expected, output or reason.")
    ] = "",
    page: Page = 1,
    case: Annotated[str | None, Query(description="SUITE/ID. If it is listed, the page is the one with it.")] = None,
) -> Json:
    """Gives a page of a run's `cases`, with `n`, `page`, `pages`, and the `choices` for the filters.

    `overall` has the counts and the pass rate under every filter but `status`.
    """
    _, opened = open_run(workbench, run)
    chosen = opened.select(suite=suite, category=category, tag=tag, search=search)
    return Json(views.cases(opened, chosen, status, page, case))


@router.get("/api/runs/case", dependencies=_READING)
def runs_case(
    workbench: Bench,
    run: Run,
    suite: Annotated[str, Query(description="The case's suite.")],
    id: Annotated[str, Query(description="The case's id.")],
) -> Json:
    """Gives one case with its `records`, which are its lines of cases.jsonl, and its `prompt` as chat messages.

    The prompt is filled in from the run's copy. It is null if the run had none.
    """
    _, opened = open_run(workbench, run)
    with _drawing(lambda: damaged(f"{run}/{CASES}")):
        return Json(views.case(opened, suite, id))


@router.get("/api/runs/diff", dependencies=_READING)
def runs_diff(
    workbench: Bench,
    before: Run,
    after: Run,
    change: Annotated[
        Group | None,
        Query(description="Only such cases; passed and failed are the unchanged ones. Default: all that changed."),
    ] = None,
    page: Page = 1,
) -> Json:
    """Gives the paired test as `textgauge diff` does, the `counts` of each change, and a page of `cases`."""
    old, new = (open_run(workbench, side)[1] for side in (before, after))
    return Json(views.changes(history_of(workbench).diff(old, new), old, new, change, page))


@router.get("/api/runs/diff/export", dependencies=_EXPORTING)
def export_diff(workbench: Bench, before: Run, after: Run, format: Format = "json") -> Response:
    """Gives a file as `textgauge diff` prints it. A PDF holds up to 500 changed cases."""
    old, new = (open_run(workbench, side)[1] for side in (before, after))
    diff, name = history_of(workbench).diff(old, new), f"{before}_to_{after}"
    if format == "pdf" and (size := sum(len(diff.cases[kind]) for kind in CHANGES)) > _MOST_IN_PDF:
        cause = f"{size:,} cases changed, and a PDF holds up to {_MOST_IN_PDF}."
        raise TooLargeError(cause, fix="download HTML, CSV or JSON.")
    found = diff.to_dict()
    if format == "json":
        return download(write_json(found), f"{name}.json")
    if format == "csv":
        return download(write_csv(diff_records(found)), f"{name}.csv")
    return report_file(format, name, "Changes between two runs", diff_report(found), found["warnings"])
