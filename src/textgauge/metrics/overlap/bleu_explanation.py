"""One example's BLEU, step by step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textgauge.core.explanation import Against, RawExplanation, Step, figure
from textgauge.metrics.overlap.matching import matched_ngrams, ngram_matches
from textgauge.text.offsets import Token

if TYPE_CHECKING:
    from textgauge.metrics.overlap.bleu import Bleu


def bleu_explanation(metric: "Bleu", prediction: str, references: list[str]) -> RawExplanation:
    ours = metric.locate(prediction)
    located = [metric.locate(reference) for reference in references]
    against = []
    for reference, theirs in zip(references, located, strict=True):
        by_order = [ngram_matches(ours, theirs, n, f"{n}-gram") for n in range(1, metric.orders + 1)]
        steps = _steps(metric, ours, [theirs])
        matches = [match for found, _ in by_order for match in found]
        against.append(Against(reference, steps[-1].value, theirs, matches, [count for _, count in by_order], steps))
    if len(against) == 1:
        return RawExplanation(prediction, against[0].value, ours, against)
    steps = _steps(metric, ours, located)
    return RawExplanation(prediction, steps[-1].value, ours, against, steps)


def _steps(metric: "Bleu", ours: Sequence[Token], references: list[list[Token]]) -> list[Step]:
    orders = range(1, metric.orders + 1)
    matches = [len({i for theirs in references for i, _ in matched_ngrams(ours, theirs, n)}) for n in orders]
    totals = [max(len(ours) - n + 1, 0) for n in orders]
    lengths = [len(theirs) for theirs in references]
    closest = min(lengths, key=lambda length: (abs(length - len(ours)), length))
    length = closest if metric.ref_length == "closest" else min(lengths)

    row: list[float] = [len(ours), length, *matches, *totals]
    precisions, present = metric.formula.precisions(row)
    weights = metric.formula.effective_weights(present)
    numbers = {name: float(number) for name, number in metric.formula.numbers(row, effective_order=True).items()}

    steps = []
    source = "matched" if len(references) == 1 else "matched in any reference"
    for n, found, total, precision, counts in zip(orders, matches, totals, precisions, present, strict=True):
        if counts:
            filled = f"{found} / {total}"
            if not total or precision != found / total:
                filled += f", smoothed by {metric.smooth}"
            steps.append(Step(f"p{n}", f"{n}-grams {source} / the prediction's {n}-grams", filled, precision))
    penalty = numbers["brevity_penalty"]
    formula = f"min(1, exp(1 - {metric.ref_length + ' ' if len(references) > 1 else ''}reference length / length))"
    steps.append(Step("brevity penalty", formula, f"min(1, exp(1 - {length} / {len(ours)}))", penalty))
    used = [(n, p, weight) for n, p, weight in zip(orders, precisions, weights, strict=True) if weight]
    formula = " × ".join(["brevity penalty", *(f"p{n}^{figure(weight)}" for n, _, weight in used)])
    filled = " × ".join([figure(penalty), *(f"{figure(p)}^{figure(weight)}" for _, p, weight in used)])
    if not used:
        formula, filled = "0 without n-grams to count", "0"
    return [*steps, Step("BLEU", formula, filled, numbers["value"])]
