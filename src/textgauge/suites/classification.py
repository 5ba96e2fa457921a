"""F1 for each class and the confusion matrix, for a suite whose answers are labels."""

from collections.abc import Sequence
from typing import Any

from textgauge.core import registry
from textgauge.core.columns import cluster_codes
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.models.chat import as_text
from textgauge.suites.case import Case, Suite
from textgauge.suites.checks.text import Exact
from textgauge.suites.results import Outcome

OTHER = "(other)"  # an output that is none of the expected labels
EMPTY = "(empty)"  # the metric would take "" for a missing label
_MOST_CLASSES, _LONGEST_LABEL = 50, 60


def _label_check(case: Case) -> Exact | None:
    if isinstance(case.expected, list | dict):
        return None
    checks = (check for check in case.checks if isinstance(check, Exact))
    return next((each for each in checks if each.needs_expected and each.field == "output" and not each.negate), None)


def _classifies(suite: Suite, labels: Sequence[str]) -> bool:
    """It says so, its name or folder does, or a few short answers recur."""
    if suite.classifies or "classif" in f"{suite.name} {suite.path.parent.name if suite.path else ''}".lower():
        return True
    distinct = set(labels)
    recur = 2 <= len(distinct) <= min(_MOST_CLASSES, len(labels) * 2 / 3)
    return recur and len(labels) == len(suite.cases) and max(map(len, distinct)) <= _LONGEST_LABEL


def classification(suite: Suite, outcomes: Sequence[Outcome]) -> dict[str, Any] | None:
    """An output is read as its case's check reads it, so the matrix agrees with the passes."""
    labelled = [
        (check, as_text(case.expected).strip() or EMPTY, outcome)
        for case, outcome in zip(suite.cases, outcomes, strict=True)
        if (check := _label_check(case))
    ]
    labels = [label for _, label, _ in labelled]
    if not labels or not _classifies(suite, labels):
        return None
    spellings = {
        check: {check.canonical(label): label for label in reversed(dict.fromkeys(labels))}
        for check in {check for check, _, _ in labelled}
    }
    rows = [
        (
            spellings[check].get(check.canonical(record["actual"].strip() or EMPTY), OTHER),
            spellings[check][check.canonical(label)],
            at,
        )
        for at, (check, label, outcome) in enumerate(labelled)
        for record in outcome.records
        if record["passed"] is not None
    ]
    if not rows:
        return None
    predictions, references, cases = map(list, zip(*rows, strict=True))
    metric = registry.metric("f1", average="macro", labels=sorted(set(references)))
    statistics = measure_all([(metric, Examples(predictions, references))], 1)[0]
    score = Score(statistics, cluster_codes(cases if len(set(cases)) < len(cases) else None, len(cases)))
    interval = score.interval()
    return {
        "macro_f1": score.value,
        "interval": interval and list(interval),
        "per_class": {label: each for label, each in score.parts["per_class"].items() if label != OTHER},
        "confusion": score.parts["confusion"],
    }
