"""Evaluate NLP and LLM output. What is public is listed in docs/reference/python.md."""

import importlib
from typing import TYPE_CHECKING

from textgauge.results import Presentable as _Presentable
from textgauge.version import __version__ as __version__

_Presentable.load_presenter = lambda: importlib.import_module(f"{__name__}.reports.results")

# Names load on first use, so that a program pays only for what it runs. A test keeps the two lists alike.
_PUBLIC = {
    "core.base_metric": ("Work",),
    "core.examples": ("Examples",),
    "core.fitting": ("Fitting",),
    "core.folding.folding": ("Folding", "Summing"),
    "core.mean": ("ExampleMetric", "Unscored"),
    "core.metric": ("Metric",),
    "core.options": ("option", "state"),
    "core.registry": ("metric",),
    "core.response": ("Response", "ResponseMetric", "Scored"),
    "core.rows": ("Rows",),
    "core.score": ("Score",),
    "core.statistics": ("Statistics",),
    "core.text_input": ("TEXT",),
    "core.traits": ("Scale", "Traits"),
    "stats.intervals": ("Evidence",),
    "errors": ("InputError", "ModelError", "ScoreWarning", "TextgaugeError"),
    "feedback.log": ("FeedbackLog",),
    "models.chat": ("Provider", "Reply"),
    "models.faults": ("CallError",),
    "ratings.agreement": ("Agreement", "agreement"),
    "rubrics.built_in": ("assertion_rubric",),
    "scoring.files.api": ("compare_files", "evaluate_files"),
    "judge.audit": ("audit_judge",),
    "judge.calibration.calibration": ("calibrate_judge",),
    "judge.judge": ("Judge",),
    "judge.judge_prompt": ("JudgePrompt",),
    "judge.judged_metric": ("JudgedMetric",),
    "judge.replies": ("UnusableError",),
    "judge.validation": ("validate_judge",),
    "judge.win_rates": ("win_rates",),
    "scoring.all_pairs": ("mbr", "pairwise"),
    "scoring.calculator.calculation": ("Calculation", "calculate"),
    "scoring.comparison": ("Comparison",),
    "scoring.difference": ("Difference",),
    "scoring.evaluation": ("Evaluation",),
    "scoring.explanation": ("Explanation", "explain"),
    "scoring.runs": ("Runs",),
    "scoring.scores": ("compare", "evaluate", "score"),
    "suites.checks.base": ("Check", "Trial", "Verdict"),
    "suites.api": ("assert_suite", "run_matrix", "run_project", "run_suite"),
    "suites.matrix": ("Matrix", "read_matrix"),
    "suites.runner": ("SuiteRun",),
}
_SUBPACKAGES = ("metrics",)

if TYPE_CHECKING:
    from textgauge import metrics as metrics
    from textgauge.core.base_metric import Work as Work
    from textgauge.core.examples import Examples as Examples
    from textgauge.core.fitting import Fitting as Fitting
    from textgauge.core.folding.folding import Folding as Folding
    from textgauge.core.folding.folding import Summing as Summing
    from textgauge.core.mean import ExampleMetric as ExampleMetric
    from textgauge.core.mean import Unscored as Unscored
    from textgauge.core.metric import Metric as Metric
    from textgauge.core.options import option as option
    from textgauge.core.options import state as state
    from textgauge.core.registry import metric as metric
    from textgauge.core.response import Response as Response
    from textgauge.core.response import ResponseMetric as ResponseMetric
    from textgauge.core.response import Scored as Scored
    from textgauge.core.rows import Rows as Rows
    from textgauge.core.score import Score as Score
    from textgauge.core.statistics import Statistics as Statistics
    from textgauge.core.text_input import TEXT as TEXT
    from textgauge.core.traits import Scale as Scale
    from textgauge.core.traits import Traits as Traits
    from textgauge.errors import InputError as InputError
    from textgauge.errors import ModelError as ModelError
    from textgauge.errors import ScoreWarning as ScoreWarning
    from textgauge.errors import TextgaugeError as TextgaugeError
    from textgauge.feedback.log import FeedbackLog as FeedbackLog
    from textgauge.judge.audit import audit_judge as audit_judge
    from textgauge.judge.calibration.calibration import calibrate_judge as calibrate_judge
    from textgauge.judge.judge import Judge as Judge
    from textgauge.judge.judge_prompt import JudgePrompt as JudgePrompt
    from textgauge.judge.judged_metric import JudgedMetric as JudgedMetric
    from textgauge.judge.replies import UnusableError as UnusableError
    from textgauge.judge.validation import validate_judge as validate_judge
    from textgauge.judge.win_rates import win_rates as win_rates
    from textgauge.models.chat import Provider as Provider
    from textgauge.models.chat import Reply as Reply
    from textgauge.models.faults import CallError as CallError
    from textgauge.ratings.agreement import Agreement as Agreement
    from textgauge.ratings.agreement import agreement as agreement
    from textgauge.rubrics.built_in import assertion_rubric as assertion_rubric
    from textgauge.scoring.all_pairs import mbr as mbr
    from textgauge.scoring.all_pairs import pairwise as pairwise
    from textgauge.scoring.calculator.calculation import Calculation as Calculation
    from textgauge.scoring.calculator.calculation import calculate as calculate
    from textgauge.scoring.comparison import Comparison as Comparison
    from textgauge.scoring.difference import Difference as Difference
    from textgauge.scoring.evaluation import Evaluation as Evaluation
    from textgauge.scoring.explanation import Explanation as Explanation
    from textgauge.scoring.explanation import explain as explain
    from textgauge.scoring.files.api import compare_files as compare_files
    from textgauge.scoring.files.api import evaluate_files as evaluate_files
    from textgauge.scoring.runs import Runs as Runs
    from textgauge.scoring.scores import compare as compare
    from textgauge.scoring.scores import evaluate as evaluate
    from textgauge.scoring.scores import score as score
    from textgauge.stats.intervals import Evidence as Evidence
    from textgauge.suites.api import assert_suite as assert_suite
    from textgauge.suites.api import run_matrix as run_matrix
    from textgauge.suites.api import run_project as run_project
    from textgauge.suites.api import run_suite as run_suite
    from textgauge.suites.checks.base import Check as Check
    from textgauge.suites.checks.base import Trial as Trial
    from textgauge.suites.checks.base import Verdict as Verdict
    from textgauge.suites.matrix import Matrix as Matrix
    from textgauge.suites.matrix import read_matrix as read_matrix
    from textgauge.suites.runner import SuiteRun as SuiteRun
else:
    _MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
    __all__ = ["__version__", *_SUBPACKAGES, *_MODULES]

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted(__all__)
