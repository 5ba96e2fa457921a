"""The routes of the Calculator page."""

from collections.abc import AsyncIterator, Iterable
from typing import Literal

from fastapi import APIRouter, Depends, Request, Response, UploadFile

from textgauge.core import registry
from textgauge.core.spec import parse_spec
from textgauge.data.files import decode
from textgauge.errors import ExampleError, InputError
from textgauge.render.escaping import shell
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.render.records import write_csv, write_json
from textgauge.reports.scores import calculation as views
from textgauge.reports.scores.explanation import average_report, explanation_report, mean_value
from textgauge.scoring.calculator.calculation import Calculation
from textgauge.scoring.explanation import explain
from textgauge.text.languages import NAMES
from textgauge.web.calculator.form import (
    LONGEST_TEXT,
    MOST_TEXTS,
    Form,
    Texts,
    check_explained,
    check_printed,
    split_texts,
)
from textgauge.web.calculator.wording import EXAMPLES, PAGE_WORDS, metric_names, name_of, runs_a_model
from textgauge.web.guard import MAX_BODY, require_token
from textgauge.web.problems import TooLargeError
from textgauge.web.responses import Body, Json, download, page, report_file
from textgauge.web.workbench import Bench, slow

router = APIRouter(tags=["Calculator"])

_LISTED_UNITS = 300


@router.get("/", include_in_schema=False)
def calculator_page(request: Request) -> Response:
    languages = sorted(NAMES.items(), key=lambda item: item[1])
    given = {"metrics": metric_names(), "runs_a_model": runs_a_model, "examples": EXAMPLES, "languages": languages}
    return page(request, "calculator.html", most_bytes=MAX_BODY, **given)


def _view(result: Calculation) -> dict[str, str | dict[str, str]]:
    """What the page shows, by the element that shows it. `names` has each spec's name."""
    names = {spec: name_of(metric) for spec, metric in result.metrics.items()}
    tiles = [
        Tile(
            names[spec],
            views.number(result, spec, summary.value),
            spec if summary.higher_is_better else f"{spec}, lower is better",
        )
        for spec, summary in result.summary.items()
    ]
    return {
        "names": {spec: name for spec, name in names.items() if spec not in result.claims},
        "basis": views.basis(result),
        "tiles": write_tiles(tiles),
        "warnings": PAGE_WORDS.html([], result.warnings),
        "metrics": write_blocks(views.metrics_chart(result)),
        "parts": write_blocks(views.parts_table(result)),
        "summary": write_blocks([views.summary_table(result)]),
        "claims": "".join(
            f'<div class="report" tabindex="-1" data-candidate="{candidate}">'
            f"{write_blocks(views.claims_of(result, spec, candidate))}</div>"
            for spec, responses in result.claims.items()
            for candidate in responses
        ),
        "lengths": write_blocks([views.lengths_chart(result)]),
        "ranking": write_blocks([views.ranking_table(result)]),
        "rows": write_blocks([views.rows_table(result)]),
    }


def _admit(request: Request, specs: Iterable[str]) -> None:
    """The calculator is open, but a model costs money or a download."""
    with PAGE_WORDS.in_errors():
        metrics = [registry.find(parse_spec(spec).name).load() for spec in specs]
    if any(metric.traits.runs_a_model for metric in metrics):
        require_token(request)


async def _turn(form: Form, workbench: Bench) -> AsyncIterator[None]:
    """A model can take minutes to download. Requests that wait for one must not fill the lane of the others."""
    async with workbench.turn("calculator with a model" if any(map(runs_a_model, form.metrics)) else "calculator"):
        yield


@router.post("/api/calculator", dependencies=[Depends(_turn, scope="function")])
def calculate(request: Request, form: Form, workbench: Bench) -> Json:
    """Scores each candidate against the references.

    Gives what `textgauge calculate --format json` does (`summary`, `ranking`, `rows`, `words`, `warnings`), and the
    `commands` that give it again.
    """
    _admit(request, form.metrics)
    with PAGE_WORDS.in_errors():
        result = form.calculated(workbench.allowed)
    commands = {"python": _python_code(result), "shell": _shell_command(result)}
    return Json({**result.to_dict(), "commands": commands, "html": _view(result)})


@router.post("/api/calculator/export", dependencies=[slow("export")])
def export(request: Request, form: Form, format: Literal["csv", "json", "html", "pdf"], workbench: Bench) -> Response:
    """Gives the same calculation as a file."""
    _admit(request, form.metrics)
    with PAGE_WORDS.in_errors():
        result = form.calculated(workbench.allowed)
    if format == "csv":
        return download(write_csv(views.calculation_records(result)), "calculation.csv")
    if format == "json":
        return download(write_json(result.to_dict()), "calculation.json")
    if format == "pdf":
        check_printed([*result.candidates, *result.references, *result.contexts])
    report = [*views.calculation_report(result), *views.calculation_texts(result)]
    return report_file(format, "calculation", "Calculation", report, map(PAGE_WORDS, result.warnings))


class Pair(Body):
    metric: str
    """A spec, such as a key of the calculation's `summary`."""
    candidate: str
    """The text to score."""
    references: Texts
    """As for the calculation."""
    average: bool = False
    """Give the mean over the references as `value`, and the `explanations` against each alone."""
    data: bool = True
    """Give the matches as data too, which takes long for thousands of them."""


@router.post("/api/calculator/explain", dependencies=[slow("explain")])
def explain_pair(request: Request, pair: Pair, workbench: Bench) -> Json:
    """Gives what `textgauge explain --format json` does: the matches with their offsets, and each step of the sum."""
    _admit(request, [pair.metric])
    metric, references = registry.metric(workbench.allowed.spec(pair.metric)), split_texts(pair.references)
    check_explained(metric, pair.candidate, references)
    with PAGE_WORDS.in_errors():
        try:
            groups = [[reference] for reference in references] if pair.average and references else [references]
            results = [explain(metric, pair.candidate, group) for group in groups]
        except ExampleError as error:
            raise InputError(error.cause, fix=error.fix) from error  # there is only one example to name
    if pair.average:
        data = {"explanations": [result.to_dict() for result in results]} if pair.data else {}
        html = PAGE_WORDS.html(average_report(results, _LISTED_UNITS, "candidate"))
        return Json({"value": mean_value(results), **data, "html": html})
    (result,) = results
    html = PAGE_WORDS.html(explanation_report(result, _LISTED_UNITS, "candidate"))
    return Json({**result.to_dict(), "html": html} if pair.data else {"value": result.value, "html": html})


@router.post("/api/calculator/read")
def read_files(files: list[UploadFile]) -> Json:
    """Gives the `texts` in plain text files, in UTF-8 or UTF-16. A line holding only `|||` separates several."""
    if sum(file.size or 0 for file in files) > MAX_BODY:
        cause = f"the calculator takes up to {MOST_TEXTS} texts of {LONGEST_TEXT:,} characters, and 2 MB in all."
        raise TooLargeError(cause, fix="use the Data sets page for larger files.")
    texts = []
    for file in files:
        name, content = file.filename or "file", file.file.read()
        if content.startswith((b"PK\x03\x04", b"%PDF", b"\x1f\x8b", b"\xd0\xcf", b"{\\rtf")):
            raise InputError("this is not plain text.", place=name, fix="save it as a .txt file, or paste its text.")
        try:
            found = split_texts(decode(content, name))
        except InputError as error:
            raise InputError(error.cause, place=error.place, fix="save it as UTF-8, or paste its text.") from error
        if not found:
            raise InputError("this file holds no text.", place=name, fix="choose another.")
        texts += found
    return Json({"texts": texts})


def _listed(name: str, items: list[str]) -> str:
    return f"{name} = [\n" + "".join(f"    {item!r},\n" for item in items) + "]\n"


def _python_code(result: Calculation) -> str:
    """The Python that gives what the calculator shows."""
    contexts = "contexts=contexts, " if result.contexts else ""
    return (
        f"import textgauge as tg\n\nmetrics = {list(result.summary)!r}\n"
        + _listed("candidates", result.candidates)
        + _listed("references", result.references)
        + (_listed("contexts", result.contexts) if result.contexts else "")
        + f"result = tg.calculate(metrics, candidates, references, {contexts}"
        + f"mode={result.mode!r}, average={result.average!r})\n"
        + "print(result)\n"
    )


def _shell_command(result: Calculation) -> str:
    lines = [
        f"textgauge calculate --mode {result.mode} --average {result.average}",
        " ".join(f"-m {shell(spec)}" for spec in result.summary),
        *(f"--reference={shell(text)}" for text in result.references),
        *(f"--context={shell(text)}" for text in result.contexts),
        "--",
        *map(shell, result.candidates),
    ]
    return " \\\n  ".join(lines) + "\n"
