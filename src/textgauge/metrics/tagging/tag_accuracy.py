"""The share of tokens that have the right tag."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, ratio
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Listing, Match, RawExplanation, Step
from textgauge.core.fitting import Fitting, Sampling
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.traits import FRACTION, Traits
from textgauge.metrics.coded import Coded
from textgauge.metrics.confusion import ClassTotals, Pairs
from textgauge.metrics.tagging.base import PADDING, REPEATED_SPAN, Display, PooledMetric
from textgauge.metrics.tagging.sequences import SEQUENCES, WITH_PADDING, SequenceInput
from textgauge.metrics.tagging.spans import NONE, GivenSpans, Pairing, Spans, pair
from textgauge.metrics.tallies import Counting, cells_of, pack, spread

OTHER_TOKENS = Flag(
    "other_tokens",
    "the system split the text into other tokens than the reference",
    "a gold token without its like counts as wrong. See the parts f1 and aligned_accuracy.",
)


@dataclass(frozen=True, kw_only=True)
class TagAccuracy(PooledMetric):
    """The share of tokens that have the right tag, as for parts of speech.

    Formula: correct / gold tokens, pooled over sentences. Given spans, the tokens may differ: a tag is correct on
    a token with the same boundaries, and the parts precision, recall, f1 and aligned_accuracy tell them apart.
    Range: 0 to 1, higher is better.
    Blind to: entities. Where most tags are O, a system that finds nothing scores high.
    Canonical scorer: conlleval's accuracy, which is padding=score; for the parts, the CoNLL 2018 shared task's scorer.

    >>> round(TagAccuracy().score([["NOUN", "NOUN", "NOUN"]], [["NOUN", "NOUN", "VERB"]]).value, 4)
    0.6667
    """

    name = "tag_accuracy"
    traits: ClassVar[Traits] = Traits(
        SEQUENCES, FRACTION, dict.fromkeys(("precision", "recall", "f1", "aligned_accuracy"), FRACTION)
    )
    folding = Counting

    padding: Literal["drop", "score"] = option(
        "drop", "drop leaves out the positions whose gold tag is <PAD>, [CLS] or their like; score counts them."
    )

    @property
    def _input(self) -> SequenceInput:
        return SEQUENCES if self.padding == "drop" else WITH_PADDING

    def fitting(self) -> Fitting:
        return Sampling(self._input)

    def fitted(self, examples: Examples) -> Self:
        if self.types is not None:
            return self
        sides = self._input.of(examples)
        predicted, gold = (set(getattr(side, "types", side).labels) for side in (sides.predicted, sides.gold))
        return replace(self, types=tuple(sorted(predicted | gold)), gold_types=frozenset(gold))

    def _paired(self, predicted: GivenSpans, gold: GivenSpans) -> tuple[Spans, Spans, Pairing, Indices]:
        """Both sides' tokens, their pairs, and the examples that list a token twice."""
        (ours, repeated), (theirs, also) = predicted.under(self.known), gold.under(self.known)
        return ours, theirs, pair(ours, theirs, len(self.known), overlaps=False), np.union1d(repeated, also)

    def measure(self, examples: Examples, work: Work) -> Rows:
        sides, size = self._input.of(examples), len(self.known)
        if isinstance(sides.gold, Coded):
            owners, predicted = sides.gold.owners, sides.predicted.under(self.known)
            cells = Pairs.cell(sides.gold.under(self.known), predicted, size)
            flags = {PADDING: sides.padded} | self.unknown_types(owners, predicted, "tag")
            return Rows(pack(owners, cells, len(examples)), flags=flags)
        ours, _, pairing, repeated = self._paired(sides.predicted, sides.gold)
        flags = {REPEATED_SPAN: repeated, OTHER_TOKENS: np.unique(pairing.owners[~Pairs(pairing.cells, size).both])}
        flags |= {PADDING: sides.padded} | self.unknown_types(ours.owners, ours.types, "tag")
        return Rows(pack(pairing.owners, pairing.cells, len(examples)), flags=flags)

    def numbers(self, totals: Floats, undefined: float) -> Numbers:
        scores = ClassTotals(*totals[:, :3].T).scores(undefined=np.nan)
        return {"value": scores["recall"], **scores, "aligned_accuracy": ratio(totals[:, 0], totals[:, 3], np.nan)}

    def trials(self, values: Array) -> tuple[Floats, Indices] | None:
        if self.part == "f1":
            return None
        pairs = Pairs(cells_of(values), len(self.known))
        side = pairs.predicted if self.part == "precision" else pairs.gold
        counted = pairs.both if self.part == "aligned_accuracy" else side < pairs.classes
        return pairs.correct[counted].astype(np.float64), spread(values, np.arange(len(values)))[counted]

    def explanation(self, example: Examples) -> RawExplanation:
        sides = self._input.of(example)
        if isinstance(sides.gold, Coded):
            places = np.arange(len(sides.gold.codes))
            predicted, gold = (
                Spans(0 * places, places, places + 1, side.under(self.known)) for side in (sides.predicted, sides.gold)
            )
            pairing = pair(predicted, gold, len(self.known))
        else:
            predicted, gold, pairing, _ = self._paired(sides.predicted, sides.gold)
        ours = Display.of(example, sides.predicted, predicted, self.known)
        theirs = Display.of(example, sides.gold, gold, self.known)
        right = Pairs(pairing.cells, len(self.known)).correct
        matches, errors = [], []
        for mine, other, is_right in zip(
            pairing.predicted.tolist(), pairing.gold.tolist(), right.tolist(), strict=True
        ):
            if is_right:
                matches.append(Match(theirs.names[other], (ours.places[mine],), (theirs.places[other],), "tag"))
            else:
                errors.append(["" if k == NONE else side.names[k] for side, k in ((ours, mine), (theirs, other))])
        values = self.measure(example, Work()).values
        counts, _ = self.counts_and_steps(values, "token")
        accuracy = len(matches) / len(gold) if len(gold) else None
        steps = [Step(self.name, "correct / gold tokens", f"{len(matches)} / {len(gold)}", accuracy)]
        listings = [Listing("Wrong tags", ("predicted", "gold"), errors)] if errors else []
        against = Against(theirs.text, accuracy, theirs.tokens, matches, counts, steps, listings)
        return RawExplanation(ours.text, accuracy, ours.tokens, [against])
