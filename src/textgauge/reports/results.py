"""Python's results as data frames and as tables in a notebook, from the records and reports that the commands write."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from textgauge.core.score import Score
from textgauge.errors import import_extra
from textgauge.feedback.report import FeedbackReport
from textgauge.judge.audit import Audit
from textgauge.judge.calibration.calibration import Calibration
from textgauge.judge.results import Grade, Preference
from textgauge.judge.validation import JudgeTest
from textgauge.judge.win_rates import WinRates
from textgauge.ratings.agreement import DEFAULT_TOP, Agreement
from textgauge.render.blocks import Cell, Number, Report, Table, without_charts
from textgauge.render.html.blocks import write_blocks
from textgauge.render.records import Record
from textgauge.reports.feedback import feedback_records, feedback_report
from textgauge.reports.judge.audit import audit_records, audit_report
from textgauge.reports.judge.calibration import calibration_records, calibration_report
from textgauge.reports.judge.grades import grade_record
from textgauge.reports.judge.pairwise import win_rate_records, win_rates_report
from textgauge.reports.judge.validation import judge_test_records, judge_test_report
from textgauge.reports.ratings.agreement import agreement_records, agreement_report
from textgauge.reports.scores.calculation import calculation_records, calculation_report
from textgauge.reports.scores.comparison import (
    comparison_records,
    comparison_report,
    difference_records,
    difference_report,
)
from textgauge.reports.scores.explanation import explanation_records, explanation_report
from textgauge.reports.scores.scores import scores_records, scores_report
from textgauge.reports.suites.matrix import matrix_records, matrix_report
from textgauge.reports.suites.run import run_records, run_report
from textgauge.results import Presentable
from textgauge.scoring.calculator.calculation import Calculation
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.difference import Difference
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.explanation import Explanation
from textgauge.suites.matrix import Matrix
from textgauge.suites.runner import SuiteRun

_LEVEL = 0.95  # for the results that have none of their own
_UNNAMED = "predictions"  # in Python, a lone system has no name
_MOST_JUDGED = 50  # rows in a notebook


class _Views(NamedTuple):
    records: Callable[[], Iterable[Record]]
    report: Callable[[], Report]


def _views(result: Any) -> _Views:
    match result:
        case Score():
            spec = str(result.metric) if len(result.measured) == 1 else result.metric.name
            return _views(Evaluation({spec: result}))
        case Evaluation():
            named = {_UNNAMED: result}
            return _Views(lambda: scores_records(named, _LEVEL, False), lambda: scores_report(named, _LEVEL))
        case Comparison():
            return _Views(lambda: comparison_records(result), lambda: comparison_report(result, {}))
        case Difference():
            return _Views(lambda: difference_records(result), lambda: difference_report(result))
        case Explanation():
            return _Views(lambda: explanation_records(result), lambda: explanation_report(result))
        case Calculation():
            return _Views(lambda: calculation_records(result), lambda: calculation_report(result))
        case Agreement():
            shown = result, _LEVEL, DEFAULT_TOP
            return _Views(lambda: agreement_records(*shown), lambda: agreement_report(*shown))
        case SuiteRun():
            return _Views(lambda: run_records(result.report, result.cases), lambda: run_report(result.report))
        case Matrix():
            return _Views(lambda: matrix_records(result.report), lambda: matrix_report(result.report))
        case JudgeTest():
            return _Views(lambda: judge_test_records(result), lambda: judge_test_report(result))
        case FeedbackReport():
            return _Views(lambda: feedback_records(result), lambda: feedback_report(result))
    return _judge_views(result if isinstance(result, list) else [result])


def _judge_views(results: Sequence[Any]) -> _Views:
    match results:
        case [WinRates(), *_]:
            return _Views(lambda: win_rate_records(results), lambda: win_rates_report(results))
        case [Audit(), *_]:
            return _Views(lambda: audit_records(results), lambda: audit_report(results))
        case [Calibration(), *_]:
            return _Views(lambda: calibration_records(results), lambda: calibration_report(results))
    records = [{"id": index, **_judged_record(result)} for index, result in enumerate(results)]
    return _Views(lambda: records, lambda: _judged_report(records))


def _judged_record(result: Grade | Preference) -> Record:
    if isinstance(result, Grade):
        return {"system": _UNNAMED, **grade_record(result, result.criteria)}
    return {
        name: getattr(result, name) for name in ("winner", "confidence", "consistent", "length_a", "length_b", "error")
    }


def _judged_report(records: Sequence[Record]) -> Report:
    def cell(value: Any) -> Cell:
        return Number(value, digits=2) if isinstance(value, float) else None if value is None else str(value)

    if not records:
        return ["Nothing was judged."]
    columns = [name for name in records[0] if name not in ("system", "reply")]
    rows = [[cell(record[name]) for name in columns] for record in records[:_MOST_JUDGED]]
    notes = [f"The first {len(rows)} of {len(records)}; to_frame() has all."] if len(rows) < len(records) else []
    return [Table("", columns, rows, notes)]


def data_frame(result: Presentable) -> Any:
    pandas = import_extra("pandas", "frames", "to_frame()")
    return pandas.DataFrame(list(map(dict, _views(result).records())))


def notebook_html(result: Presentable) -> str:
    """Without the style sheet that charts need. The classes keep MathJax from reading users' dollar signs."""
    printed = without_charts(_views(result).report())
    report = [block._replace(keys=()) if isinstance(block, Table) else block for block in printed]
    holders = [result, *result] if isinstance(result, list) else [result]
    warnings = [message for holder in holders for message in getattr(holder, "warnings", ())]
    return f'<div class="textgauge tex2jax_ignore mathjax_ignore">{write_blocks(report, warnings)}</div>'
