"""Evaluate NLP and LLM output. The names in `__all__`, and the classes in `textgauge.metrics`, are public."""

from textgauge import metrics
from textgauge.core.examples import Examples
from textgauge.core.mean import ExampleMetric, Unscored
from textgauge.core.metric import Metric, Work
from textgauge.core.options import option, state
from textgauge.core.registry import metric
from textgauge.core.rows import Rows
from textgauge.core.score import Score
from textgauge.core.statistics import Statistics
from textgauge.core.text_input import TEXT
from textgauge.core.traits import Scale, Traits
from textgauge.errors import InputError, ScoreWarning, TextgaugeError
from textgauge.scoring.comparison import Comparison, compare
from textgauge.scoring.difference import Difference
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.explanation import Explanation, explain
from textgauge.scoring.scores import evaluate, score
from textgauge.version import __version__

__all__ = [
    "TEXT",
    "Comparison",
    "Difference",
    "Evaluation",
    "ExampleMetric",
    "Examples",
    "Explanation",
    "InputError",
    "Metric",
    "Rows",
    "Scale",
    "Score",
    "ScoreWarning",
    "Statistics",
    "TextgaugeError",
    "Traits",
    "Unscored",
    "Work",
    "__version__",
    "compare",
    "evaluate",
    "explain",
    "metric",
    "metrics",
    "option",
    "score",
    "state",
]
