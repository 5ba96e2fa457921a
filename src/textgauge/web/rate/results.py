"""A study's results, on the page and as files."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Query, Response

from textgauge.errors import InputError
from textgauge.judge.audit import Audit
from textgauge.judge.calibration.calibration import Calibration
from textgauge.ratings.agreement import DEFAULT_TOP, Agreement
from textgauge.ratings.ranking import Ranking
from textgauge.ratings.reading import rating_records
from textgauge.ratings.summary import Summary
from textgauge.ratings.votes import vote_records
from textgauge.render.blocks import Block, Heading, Report, worded
from textgauge.render.records import Record, write_csv, write_json
from textgauge.reports.judge.audit import audit_brief, audit_report
from textgauge.reports.judge.calibration import calibration_brief, calibration_report
from textgauge.reports.judge.misjudged import misjudged_records, misjudged_report, subject_report
from textgauge.reports.ratings.agreement import agreement_report
from textgauge.reports.ratings.analysis import ranking_report, summary_report
from textgauge.studies.results import LEVEL, StudyResults, WaitingError
from textgauge.studies.round import find_subject, item_records
from textgauge.web.problems import ConflictError, NotFoundError
from textgauge.web.rate.studies import PAGE_WORDS, StudyName, round_of, store_of
from textgauge.web.responses import Json, download, report_file
from textgauge.web.workbench import Bench, slow

router = APIRouter(dependencies=[slow("rate results")])

PartName = Literal["summary", "ranking", "agreement", "audit", "calibration", "misjudged"]


class _Part(NamedTuple):
    """`data` is what the command prints as JSON. It is made only when it is asked for."""

    data: Callable[[], Record]
    report: Report
    warnings: list[str]
    brief: Report = ()  # where the report is long, what a page shows until it is opened


def _of_raters(result: Summary | Ranking | Agreement, report: Report) -> _Part:
    return _Part(lambda: result.to_dict(LEVEL), report, result.warnings)


def _of_judges(name: str, results: Sequence[Audit | Calibration], report: Report, brief: Report) -> _Part:
    warnings = list(dict.fromkeys(message for result in results for message in result.warnings))
    head = {"format": f"textgauge.{name}/1", "warnings": warnings}
    return _Part(lambda: head | {"results": [result.to_dict() for result in results]}, report, warnings, brief)


def _part(results: StudyResults, name: PartName) -> _Part:
    match name:
        case "summary":
            return _of_raters(summary := results.summary(), summary_report(summary, LEVEL))
        case "ranking":
            return _of_raters(ranking := results.ranking(), ranking_report(ranking, LEVEL))
        case "agreement":
            return _of_raters(agreement := results.agreement(), agreement_report(agreement, LEVEL, DEFAULT_TOP))
        case "audit":
            return _of_judges(name, audits := results.audit(), audit_report(audits), audit_brief(audits))
        case "calibration":
            calibrations = results.calibration()
            return _of_judges(name, calibrations, calibration_report(calibrations), calibration_brief(calibrations))
        case "misjudged":
            found = results.misjudged()
            data = {"format": "textgauge.disagreements/1", "n_compared": found.n_compared}
            return _Part(lambda: data | {"disagreements": list(misjudged_records(found))}, misjudged_report(found), [])


def _why_not(error: InputError) -> str:
    cause = PAGE_WORDS(error.cause)
    text = cause if isinstance(error, WaitingError) else f"this cannot be worked out: {cause}"
    return text[0].upper() + text[1:]


@router.get("/api/rate/results")
def results(workbench: Bench, study: StudyName, part: Annotated[PartName, Query(description="Which result.")]) -> Json:
    """Gives `result`, as the command of that name prints it in JSON, and its report as `html`. A long report has
    a short form too, `brief`. While there is too little data all are null, and `waiting` says for what."""
    loaded = StudyResults(store_of(workbench, study), study)
    try:
        found = _part(loaded, part)
    except InputError as error:
        return Json({"result": None, "html": None, "brief": None, "waiting": _why_not(error)})
    data = {**found.data(), "warnings": list(map(PAGE_WORDS, found.warnings))}
    brief = PAGE_WORDS.html(found.brief, found.warnings) if found.brief else None
    html = PAGE_WORDS.html(found.report, found.warnings)
    return Json({"result": data, "html": html, "brief": brief, "waiting": None})


@router.get("/api/rate/item")
def item(
    workbench: Bench,
    study: StudyName,
    item: Annotated[str, Query(description="The item's id.")],
    system_a: Annotated[str, Query(description="Whose response, or a pair's first.")] = "",
    system_b: Annotated[str, Query(description="A pair's second.")] = "",
) -> Json:
    """Gives one response or pair as `html`, under the answers on which a judge differs from the raters."""
    store, round = round_of(workbench, study)
    if (subject := find_subject(store, round, item, system_a, system_b)) is None:
        raise NotFoundError("this item is not in the study; it may have been deleted.")
    try:
        listed = StudyResults(store, study).misjudged().disagreements
    except WaitingError:
        listed = []
    own = [found for found in listed if (found.item, found.system_a, found.system_b) == subject[:3]]
    return Json({"html": PAGE_WORDS.html(subject_report(subject, own))})


@router.get("/api/rate/results/export")
def export_results(
    workbench: Bench, study: StudyName, format: Annotated[Literal["html", "pdf"], Query(description="Of the file.")]
) -> Response:
    """Gives all of a study's results as one file. It holds no link."""
    loaded = StudyResults(store_of(workbench, study), study)
    parts: list[tuple[PartName, str, bool]] = [
        ("summary", "Mean ratings", loaded.has("ratings")),
        ("ranking", "Ranking", loaded.has("votes")),
        ("agreement", "Agreement between raters", True),
        ("calibration", "The judge against the raters", loaded.has_verdicts),
        ("audit", "The judge's audit", loaded.has_verdicts),
    ]
    blocks: list[Block] = []
    warnings: list[str] = []
    for name, heading, applies in parts:
        if not applies:
            continue
        try:
            found = _part(loaded, name)
            blocks += [Heading(heading), *found.report]
            warnings += found.warnings
        except InputError as error:
            blocks += [Heading(heading), _why_not(error)]
    report = worded(blocks, PAGE_WORDS)
    return report_file(format, f"{study} report", study, report, dict.fromkeys(map(PAGE_WORDS, warnings)))


@router.get("/api/rate/export")
def export(
    workbench: Bench,
    study: StudyName,
    table: Annotated[
        Literal["ratings", "votes", "items", "judge", "misjudged", "audit", "rubric"],
        Query(description="People's scores or picks; the texts; the judge's answers, misses or probes; the rubric."),
    ],
    format: Annotated[Literal["csv", "json"], Query(description="Of the file.")] = "csv",
) -> Response:
    """Gives a table that `textgauge ratings` or `textgauge judge` reads back, the misjudged answers, or the rubric,
    which is always JSON."""
    if table == "rubric":
        return download(write_json(round_of(workbench, study)[1].rubric.to_dict()), f"{study} rubric.json")
    loaded = StudyResults(store_of(workbench, study), study)
    tables: dict[str, Callable[[], Sequence[Record]]] = {
        "ratings": lambda: rating_records(loaded.ratings),
        "votes": lambda: vote_records(loaded.votes),
        "items": lambda: item_records(*round_of(workbench, study)),
        "judge": lambda: loaded.judged,
        "misjudged": lambda: list(misjudged_records(loaded.misjudged())),
        "audit": lambda: loaded.probed,
    }
    try:
        records = tables[table]()
    except WaitingError as error:
        raise ConflictError(f"there is nothing to export yet: {error.cause}") from None
    if not records:
        raise ConflictError("there is nothing to export: the table has no rows.")
    return download(write_csv(records) if format == "csv" else write_json(records), f"{study} {table}.{format}")
