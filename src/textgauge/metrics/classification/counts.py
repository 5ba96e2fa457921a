"""The examples that four counts or a confusion matrix stand for."""

from typing import Any

import numpy as np

from textgauge.core.columns import as_list
from textgauge.errors import InputError, counted

# Each counted example becomes a row, so that intervals and tests work as for any other input.
_MOST_EXAMPLES = 50_000_000


def confusion_examples(matrix: Any, labels: Any = None) -> tuple[list[Any], list[Any]]:
    """The predictions and references of a matrix with a row for each gold class.

    >>> confusion_examples([[1, 2], [0, 1]], ["no", "yes"])
    (['no', 'yes', 'yes', 'yes'], ['no', 'no', 'no', 'yes'])
    """
    counts = _checked(matrix)
    size = len(counts)
    names = list(range(size)) if labels is None else as_list(labels, "labels")
    if len(names) != size or len(set(map(repr, names))) != size:
        cause = f"a matrix of {counted(size, 'class', 'classes')} needs as many different labels."
        raise InputError(cause, place="labels", fix="name each row once, in order.")
    column = np.fromiter(names, object, size)
    return np.repeat(np.tile(column, size), counts.ravel()).tolist(), np.repeat(column, counts.sum(axis=1)).tolist()


def _checked(matrix: Any) -> Any:
    try:
        counts = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        counts = np.empty(0)
    if counts.ndim != 2 or counts.shape[0] != counts.shape[1]:
        fix = "give a row for each gold class, and a column for each predicted class in the same order."
        raise InputError("this is not a square table of numbers.", place="matrix", fix=fix)
    if (bad := ~np.isfinite(counts) | (counts < 0) | (counts != np.floor(counts))).any():
        row, column = np.argwhere(bad)[0]
        fix = "give whole numbers from 0; shares do not say how many examples there were."
        raise InputError(f"{counts[row, column]:g} is not a count.", place=f"matrix[{row}][{column}]", fix=fix)
    if not 0 < counts.sum() <= _MOST_EXAMPLES:
        fix = f"give counts that add up to between 1 and {_MOST_EXAMPLES:,}."
        raise InputError(f"it counts {counts.sum():,.0f} examples.", place="matrix", fix=fix)
    return counts.astype(np.intp)
