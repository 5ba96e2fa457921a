"""A result's report, dealt out over the page's tabs, with the verdict first."""

from copy import copy
from dataclasses import replace

from textgauge.render.blocks import Block, Report, Table
from textgauge.reports.scores.comparison import comparison_report
from textgauge.reports.scores.scores import scores_report, signatures, with_joins
from textgauge.scoring.evaluation import Evaluation
from textgauge.web.datasets.asking import PAGE_WORDS
from textgauge.web.datasets.result import Result


def _apart(result: Result) -> tuple[Report, list[Block]]:
    """The report as it would be without slices, and what they add."""
    if not result.asked.by:
        return result.summary, []
    level, comparison = result.asked.level, result.comparison
    overall = scores_report({name: Evaluation(each) for name, each in result.evaluations.items()}, level)
    sliced = result.summary if comparison is None else scores_report(result.evaluations, level)
    slices = [block for block in sliced if block not in overall]
    if comparison is not None:
        whole = copy(comparison)
        whole.slices = {}
        overall = comparison_report(whole, result.systems)
        slices += [block for block in result.summary if block not in overall]
    return overall, slices


def sections(result: Result) -> dict[str, str]:
    overall, slices = _apart(result)
    signed = signatures(result.evaluations)
    summary = [
        replace(block, notes=[note for note in block.notes if note not in signed])
        if isinstance(block, Table)
        else block
        for block in with_joins(overall, result.joins, result.keyless)
    ]
    verdicts = [next(iter(each.values())).sentence(percent=True) for each in (result.comparison or {}).values()]
    return {
        "verdict": PAGE_WORDS.html(["\n".join(verdicts)] if verdicts else []),
        "summary": PAGE_WORDS.html(summary, result.warnings),
        "slices": PAGE_WORDS.html(slices),
        "details": PAGE_WORDS.html(result.details),
        "signatures": PAGE_WORDS.html(["\n".join(signed)]),
    }
