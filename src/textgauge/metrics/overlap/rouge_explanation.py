"""One example's ROUGE, step by step, for any variant that can list its matches."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from textgauge.core.explanation import Against, Count, Match, RawExplanation, Step, figure
from textgauge.metrics.overlap.steps import best_step, f_step
from textgauge.text.offsets import Token
from textgauge.text.pairs import TextPairs
from textgauge.text.sentences import sentence_ends

if TYPE_CHECKING:
    from textgauge.metrics.overlap.rouge_base import Rouge

Sentences: TypeAlias = Sequence[Sequence[Token]]  # at most one, unless the variant reads sentences
Align: TypeAlias = Callable[[Sentences, Sentences], tuple[list[Match], Count]]


def flat(sentences: Sentences) -> list[Token]:
    return [token for sentence in sentences for token in sentence]


def rouge_explanation(metric: "Rouge", pairs: TextPairs, align: Align, share: str = "{} / {}") -> RawExplanation:
    """`align(prediction, reference)` lists the matches. `share` spells `Rouge.share` of matches and units."""
    ours = _sentences(metric, pairs.predictions[0])
    against = []
    for reference in pairs.references:
        theirs = _sentences(metric, reference)
        matches, count = align(ours, theirs)
        steps = _steps(metric, count, share)
        against.append(Against(reference, steps[-1].value, flat(theirs), matches, [count], steps))
    counts = np.array([[c.matches, c.prediction_units, c.reference_units] for each in against for c in each.counts])
    row = metric.table(pairs, *counts.T).T
    value = float(metric.each(row)["value"][0])
    values = [each.value or 0 for each in against]
    if len(against) == 1:
        steps = []
    elif metric.references == "best":
        steps = [best_step("F", values)]
    elif metric.references == "average" and metric.average == "macro":
        steps = [
            Step("F", "the mean over the references", f"({' + '.join(map(figure, values))}) / {len(values)}", value)
        ]
    else:
        steps = _steps(metric, Count("units, summed over the references", *counts.sum(axis=0).tolist()), share)
    return RawExplanation(pairs.predictions[0], value, flat(ours), against, steps)


def _sentences(metric: "Rouge", text: str) -> Sentences:
    cuts = {0, len(text)}
    if metric.reads_sentences:
        cuts.update(index for index, character in enumerate(text) if character == "\n")
    if metric.splits_sentences:
        cuts.update(sentence_ends(text))
    locate = metric.tokenizer.locate
    sentences = (
        [Token(token.text, start + token.start, start + token.end) for token in locate(text[start:end])]
        for start, end in pairwise(sorted(cuts))
    )
    return list(filter(None, sentences))


def _steps(metric: "Rouge", count: Count, share: str) -> list[Step]:
    numbers = np.array([[count.matches], [count.prediction_units], [count.reference_units]], dtype=np.float64)
    precision, recall, value = (float(each[0]) for each in metric.scores(*numbers))

    def step(name: str, side: str, units: float, result: float) -> Step:
        filled = share.format(figure(count.matches), figure(units))
        return Step(name, share.format("matches", f"the {side}'s {count.kind}"), filled, result)

    return [
        step("P", "prediction", count.prediction_units, precision),
        step("R", "reference", count.reference_units, recall),
        f_step("F", precision, recall, metric.beta, value),
    ]
