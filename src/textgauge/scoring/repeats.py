"""Examples that a log tried several times, or without success. Each output is measured; each example gets one row."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.base_metric import BaseMetric
from textgauge.core.examples import Examples
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.rows import Rows
from textgauge.data.cells import Repeats
from textgauge.errors import InputError
from textgauge.kernels.survey import any_of_type


class Outputs(NamedTuple):
    examples: Examples  # one for each output
    owners: Indices  # the example of each
    failures: dict[int, str]  # by example
    size: int

    @staticmethod
    def of(examples: Examples) -> "Outputs":
        owners, outputs, failures = list[int](), list[Any](), dict[int, str]()
        for index, cell in enumerate(examples.predictions):
            own = cell.outputs if isinstance(cell, Repeats) else [cell]
            if not own:
                failures[index] = cell.failure
            owners += [index] * len(own)
            outputs += own
        if not owners:  # a metric needs something to measure, though its row is never read
            owners, outputs = [0], [""]
        return Outputs(replace(examples.take(owners), predictions=outputs), np.array(owners), failures, len(examples))

    def by_example(self, rows: Rows, metric: BaseMetric) -> Rows:
        """The mean of each example's rows."""
        scored = np.flatnonzero(rows.scored)
        counts = np.bincount(self.owners[scored], minlength=self.size)
        values = np.zeros((self.size, rows.values.shape[1]), rows.values.dtype if counts.max() <= 1 else np.float64)
        if counts.max() <= 1:
            values[self.owners[scored]] = rows.values[scored]
        elif _rows_average(metric):
            np.add.at(values, self.owners[scored], rows.values[scored])
            values /= np.maximum(counts, 1)[:, None]
        else:
            cause = "the log has several outputs for an example, and this metric cannot average over them."
            raise InputError(cause, place=metric.name, fix="use a metric that scores each, such as exact_match.")
        unscored = {int(self.owners[row]): why for row, why in rows.unscored.items() if not counts[self.owners[row]]}
        flags = {flag: np.setdiff1d(self.owners[where], list(self.failures)) for flag, where in rows.flags.items()}
        # Of an example's several outputs, the last with the most unsupported claims is shown.
        by_faults = sorted(rows.checked.items(), key=lambda item: len(item[1].unsupported))
        checked = {int(self.owners[row]): response for row, response in by_faults}
        return Rows(values, unscored | self.failures, flags, checked)


def outputs_of(examples: Examples) -> Outputs | None:
    """None where each example has one output, as it has anywhere but in a log."""
    return examples.remembered(
        Outputs, lambda: Outputs.of(examples) if any_of_type(examples.predictions, Repeats) else None
    )


def with_single_outputs(examples: Examples) -> Examples:
    """These examples, which come from no log, so that `outputs_of` need not look at each."""
    examples.remembered(Outputs, lambda: None)
    return examples


def _rows_average(metric: BaseMetric) -> bool:
    """Scores and counts do; the codes of labels do not."""
    is_plain = isinstance(metric, MeanMetric) or type(metric).summands is BaseMetric.summands
    return is_plain and issubclass(metric.folding, Summing)
