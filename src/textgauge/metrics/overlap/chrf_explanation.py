"""One example's chrF, step by step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from textgauge.core.explanation import Against, Count, RawExplanation, Step, figure
from textgauge.metrics.overlap.matching import ngram_matches
from textgauge.metrics.overlap.steps import best_step, f_step
from textgauge.text.offsets import Token

if TYPE_CHECKING:
    from textgauge.metrics.overlap.chrf import Chrf


def chrf_explanation(metric: "Chrf", prediction: str, references: list[str]) -> RawExplanation:
    located = [tokenizer.locate(prediction) for tokenizer, _ in metric.levels]
    against = [_against(metric, located, reference) for reference in references]
    values = [each.value or 0 for each in against]
    tokens = located[0]
    return RawExplanation(
        prediction, max(values), tokens, against, [best_step("chrF", values)] if len(values) > 1 else []
    )


def _against(metric: "Chrf", located: list[list[Token]], reference: str) -> Against:
    matches, counts = [], []
    others = [tokenizer.locate(reference) for tokenizer, _ in metric.levels]
    for (tokenizer, order), ours, theirs in zip(metric.levels, located, others, strict=True):
        unit, joiner = ("word", " ") if tokenizer.rule == "chrf-words" else ("character", "")
        for n in range(1, order + 1):
            found, count = ngram_matches(ours, theirs, n, f"{unit} {n}-gram", joiner)
            matches += found
            counts.append(count)
    steps = _steps(metric, counts)
    return Against(reference, steps[-1].value, others[0], matches, counts, steps)


def _steps(metric: "Chrf", counts: Sequence[Count]) -> list[Step]:
    table = np.array([(c.matches, c.prediction_units * (c.reference_units > 0), c.reference_units) for c in counts])
    numbers = {name: float(number[0]) for name, number in metric.each(table.T.reshape(1, -1)).items()}

    def mean(terms: list[str]) -> str:
        return f"({' + '.join(terms)}) / {len(terms)}" if terms else "0, as the two texts share no order"

    if metric.eps_smoothing:
        each = [f"F({c.matches}/{c.prediction_units}, {c.matches}/{c.reference_units})" for c in counts]
        return [
            Step(
                "chrF",
                f"the mean over orders of F(precision, recall), beta {metric.beta:g}",
                mean(each),
                numbers["value"],
            )
        ]
    shared = [count for count in counts if count.prediction_units and count.reference_units]
    precisions = mean([f"{figure(c.matches)}/{figure(c.prediction_units)}" for c in shared])
    recalls = mean([f"{figure(c.matches)}/{figure(c.reference_units)}" for c in shared])
    return [
        Step("P", "the mean over orders of matches / the prediction's n-grams", precisions, numbers["precision"]),
        Step("R", "the mean over orders of matches / the reference's n-grams", recalls, numbers["recall"]),
        f_step("chrF", numbers["precision"], numbers["recall"], metric.beta, numbers["value"]),
    ]
