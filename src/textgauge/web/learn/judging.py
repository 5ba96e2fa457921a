"""What the judge is asked, and what the configured one answers."""

import asyncio
import threading
from typing import Any, Literal, TypeAlias, TypedDict

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from textgauge.errors import InputError
from textgauge.judge.forms import GradeForm
from textgauge.judge.material import Task
from textgauge.judge.results import GradeRecord
from textgauge.models.client import stopped_by
from textgauge.render.blocks import Block, Highlighted, Number
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.rubric import write_scale
from textgauge.web.learn.limits import LONGEST_DOCUMENT, check_size
from textgauge.web.responses import Body
from textgauge.web.workbench import Workbench

RubricName: TypeAlias = Literal["quality", "reference", "grounded"]


class Graded(Body):
    question: str | None = None
    """What was asked."""
    response: str
    """The text to grade."""
    reference: str | None = None
    """A right answer."""
    context: str | None = None
    """The passages that the response should keep to."""
    rubric: RubricName = "quality"
    """A built-in rubric."""


class PromptAnswer(TypedDict):
    prompt: str
    schema: dict[str, Any] | None


class GradeAnswer(GradeRecord):
    prompt: str
    warnings: list[str]
    html: str


def _task(asked: Graded) -> Task:
    for place in ("question", "response", "reference", "context"):
        check_size(getattr(asked, place), place, LONGEST_DOCUMENT)
    task = Task.of(asked.question, asked.reference, asked.context)
    if BUILT_IN[asked.rubric].needs_context and task.context is None:
        fix = "give the passages that the response should keep to, or choose another rubric."
        raise InputError(f'the rubric "{asked.rubric}" needs one.', place="context", fix=fix)
    return task


def prompt(asked: Graded) -> PromptAnswer:
    form = GradeForm(BUILT_IN[asked.rubric])
    task = _task(asked)
    return {"prompt": form.prompt(task, task.parted(asked.response, "drop").answer), "schema": form.schema}


async def grade_while_wanted(request: Request, asked: Graded, workbench: Workbench) -> GradeAnswer:
    gone = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        gone.set()

    watcher = asyncio.create_task(watch())
    try:
        with stopped_by(gone):
            return await run_in_threadpool(_grade, asked, workbench)
    finally:
        watcher.cancel()


def _grade(asked: Graded, workbench: Workbench) -> GradeAnswer:
    _task(asked)
    rubric = BUILT_IN[asked.rubric]
    with workbench.judge(rubric) as judge:
        result = judge.grade(asked.question, asked.response, asked.reference, asked.context)
    report: list[Block] = []
    if result.scored:
        tile = Tile("Overall", Number(result.overall, digits=2), f"on a scale of {write_scale(rubric.scale)}")
        if len(result.answers) > 1:
            report.append("The scores are the panel's means, and the reasons one judge's.")
        report += [
            Highlighted(f"{name.title()}: {score:.3g}", result.reasons[name] or "(no reason given)")
            for name, score in result.scores.items()
        ]
    else:
        tile = Tile("Overall", "not scored", "A failure never counts as a score.")
    report += [
        Highlighted(f"Reply of {answer.model}", text) for answer in result.answers for text in answer.replies if text
    ]
    html = write_tiles([tile]) + write_blocks(report, result.warnings)
    return {**result.to_dict(), "prompt": result.prompt, "warnings": result.warnings, "html": html}
