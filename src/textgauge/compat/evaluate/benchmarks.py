"""evaluate's correlations, and the benchmarks whose figures are other metrics under a task's name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textgauge.compat.evaluate.classification import accuracy, f1, matthews_correlation
from textgauge.errors import InputError

Figures = Callable[[list[Any], list[Any]], dict[str, float]]


def _correlation(
    name: str, predictions: list[Any], references: list[Any], *, return_pvalue: bool = False
) -> dict[str, float]:
    from scipy import stats

    for side, column in (("predictions", predictions), ("references", references)):
        if len(column) < 2 or not all(isinstance(value, int | float) for value in column):
            raise InputError("a correlation needs two numbers or more.", place=side, fix="give a list of numbers.")
    found = getattr(stats, name)(references, predictions)
    p_key = "p-value" if name == "pearsonr" else "spearmanr_pvalue"
    return {name: float(found.statistic)} | ({p_key: float(found.pvalue)} if return_pvalue else {})


pearsonr, spearmanr = (partial(_correlation, name) for name in ("pearsonr", "spearmanr"))


def xnli(predictions: list[Any], references: list[Any]) -> dict[str, float]:
    return accuracy(predictions, references)


def _with_f1(average: str, predictions: list[Any], references: list[Any]) -> dict[str, float]:
    return accuracy(predictions, references) | f1(predictions, references, average=average)


def _both_correlations(predictions: list[Any], references: list[Any]) -> dict[str, float]:
    return {name: _correlation(f"{name}r", predictions, references)[f"{name}r"] for name in ("pearson", "spearman")}


def _mcc(predictions: list[Any], references: list[Any]) -> dict[str, float]:
    return matthews_correlation(predictions, references)


# By config. SuperGLUE's record and multirc have scorers of their own, which are not offered.
glue: dict[str, Figures] = {
    **dict.fromkeys(("sst2", "mnli", "mnli_matched", "mnli_mismatched", "qnli", "rte", "wnli", "hans"), xnli),
    **dict.fromkeys(("mrpc", "qqp"), partial(_with_f1, "binary")),
    "cola": _mcc,
    "stsb": _both_correlations,
}
super_glue: dict[str, Figures] = {
    **dict.fromkeys(("boolq", "copa", "rte", "wic", "wsc", "wsc.fixed", "axg"), xnli),
    "cb": partial(_with_f1, "macro"),
    "axb": _mcc,
}
