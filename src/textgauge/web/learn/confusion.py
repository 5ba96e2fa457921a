"""Four counts, and what the label metrics make of them."""

from typing import Annotated, TypedDict

import numpy as np
from pydantic import Field

from textgauge.core import registry
from textgauge.core.to_json import defined
from textgauge.errors import InputError
from textgauge.render.blocks import Bars, Cell, Number, Report, Series, Table
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.stats.resampling import Units
from textgauge.web.responses import Body

Count = Annotated[int, Field(ge=0, le=10**12)]

_SPECS = {
    "accuracy": "accuracy",
    "precision": "precision:zero_division=nan",
    "recall": "recall:zero_division=nan",
    "f1": "f1:zero_division=nan",
    "balanced_accuracy": "balanced_accuracy",
}
_NAMES = dict(zip(_SPECS, ("Accuracy", "Precision", "Recall", "F1", "Balanced accuracy"), strict=True))
_UNDEFINED = {
    "precision": "nothing was flagged",
    "recall": "there was nothing to find",
    "f1": "nothing to find, and nothing flagged",
}
_ONE_OF_EACH = [1, 1, 0, 0], [1, 0, 1, 0]  # the predictions and references of tp, fp, fn and tn


class Counts(Body):
    tp: Count
    """True positives: positive, and predicted so."""
    fp: Count
    """False positives: negative, but predicted positive."""
    fn: Count
    """False negatives: positive, but predicted negative."""
    tn: Count
    """True negatives: negative, and predicted so."""


class ConfusionAnswer(TypedDict):
    n: int
    scores: dict[str, float | None]
    majority_class: str
    baseline: dict[str, float | None]
    html: str


def _scores(tp: int, fp: int, fn: int, tn: int) -> dict[str, float | None]:
    """One example of each sort, weighted by its count, so that the time does not grow with the counts."""
    weights, scores = np.array([[tp, fp, fn, tn]], dtype=np.float64), {}
    for name, spec in _SPECS.items():
        statistics = registry.metric(spec).statistics(*_ONE_OF_EACH, threads=1)
        weigh = statistics.metric.weigher(statistics.rows.values, Units(4))
        scores[name] = defined(weigh(weights)["value"][0])
    return scores


def _sums(counts: Counts, scores: dict[str, float | None]) -> Table:
    tp, fp, fn, tn = (f"{count:,}" for count in (counts.tp, counts.fp, counts.fn, counts.tn))
    sums = {
        "accuracy": f"({tp} + {tn}) / ({tp} + {fp} + {fn} + {tn})",
        "precision": f"{tp} / ({tp} + {fp})",
        "recall": f"{tp} / ({tp} + {fn})",
        "f1": f"2 × {tp} / (2 × {tp} + {fp} + {fn})",
    }
    rows: list[list[Cell]] = [[_NAMES[name], filled, Number(scores[name], True)] for name, filled in sums.items()]
    return Table("With your counts", ["score", "sum", "%"], rows)


def _verdict(accuracy: float, baseline: float, majority: str) -> str:
    ours, theirs = (Number(score, True).figure(None) for score in (accuracy, baseline))
    relation = "beats" if accuracy > baseline else "only equals" if accuracy == baseline else "falls short of"
    return (
        f"Always answering “{majority}”, without reading anything, has an accuracy of {theirs}%. "
        f"This system's {ours}% {relation} that."
    )


def confusion(counts: Counts) -> ConfusionAnswer:
    positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn
    if not positives + negatives:
        raise InputError("all four counts are 0.", fix="count at least one example.")
    majority = "positive" if positives > negatives else "negative"
    scores = _scores(counts.tp, counts.fp, counts.fn, counts.tn)
    baseline = _scores(positives, negatives, 0, 0) if majority == "positive" else _scores(0, 0, positives, negatives)

    tiles = [
        Tile(_NAMES[name], Number(value, True), f"0 / 0: {_UNDEFINED[name]}" if value is None else "")
        for name, value in scores.items()
        if name != "balanced_accuracy"
    ]
    series = [
        Series(name, [Number(value, True) for value in system_scores.values()])
        for name, system_scores in (("This system", scores), (f"Always “{majority}”", baseline))
    ]
    report: Report = [
        _verdict(scores["accuracy"] or 0, baseline["accuracy"] or 0, majority),
        Bars("Against a system that never looks", list(_NAMES.values()), series, "%", reach=(0, 1)),
        _sums(counts, scores),
    ]
    return {
        "n": positives + negatives,
        "scores": scores,
        "majority_class": majority,
        "baseline": baseline,
        "html": write_tiles(tiles) + write_blocks(report),
    }
