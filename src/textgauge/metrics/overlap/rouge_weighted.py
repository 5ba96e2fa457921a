"""ROUGE-W."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from textgauge.arrays import Number, f_measure, power, quotient
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Count, Match, RawExplanation, figure
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.text_input import TEXT
from textgauge.kernels.one_example import CountOne
from textgauge.kernels.pairwise import NUMBERS
from textgauge.kernels.weighted_lcs import WeightedLcs
from textgauge.metrics.overlap.base import Costs, Size
from textgauge.metrics.overlap.rouge_base import Rouge, Sentences, flat, rouge_explanation
from textgauge.text import limits


@dataclass(frozen=True, kw_only=True)
class RougeW(Rouge):
    """ROUGE-L in which matches that stand together count for more than scattered ones.

    Formula: a run of k matching words is worth k^weight. P = (the runs' worth / the prediction's words^weight)^
    (1 / weight), R likewise, then F. With variant=perl, runs are found sentence by sentence as in rougeLsum and
    need only be adjacent in the reference, whose length is weighted twice.
    Range: 0 to 1, higher is better. An empty side gives 0. With variant=perl even identical texts stay below 1.
    Blind to: meaning and synonyms.
    Canonical scorer: ROUGE-1.5.5, with tokenize=ascii and variant=perl.
    Reference: Lin (2004), section 4.

    >>> score = RougeW(weight=2).score(["a b c d h i k", "a h b k c i d"], ["a b c d e f g"] * 2)
    >>> [round(value, 3) for value in score.per_example]
    [0.571, 0.286]
    """

    name = "rougeW"
    fast_path = True

    weight: float = option(1.2, "A run of k words is worth k to this power.", low=1, high=5)
    variant: Literal["paper", "perl"] = option("paper", "perl gives ROUGE-1.5.5's numbers, whose recall is far lower.")

    @property
    def reads_sentences(self) -> bool:  # type: ignore[override]
        return self.variant == "perl"

    @property
    def _kernel(self) -> WeightedLcs:
        return WeightedLcs(self.weight, perl=self.variant == "perl")

    def scores(self, matches: Number, ours: Number, theirs: Number) -> tuple[Number, Number, Number]:
        precision, recall = (power(quotient(matches, units), 1 / self.weight) for units in (ours, theirs))
        return precision, recall, f_measure(precision, recall, self.beta)

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        return table[NUMBERS], table[NUMBERS + 1], table[NUMBERS + 2]

    def costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.ROUGE_W, ours.words * theirs.words

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_ROUGE_W, ours.words * theirs.words

    def counter(self) -> CountOne | None:
        return self.plan.pairwise(self._kernel, self.watch)

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        return self.rows(pairs, self._kernel.run(self.prepared(pairs), self.tokenizer, self.watch, work.threads))

    def explanation(self, example: Examples) -> RawExplanation:
        return rouge_explanation(self, TEXT.of(example), self._align, f"({{}} / {{}})^(1 / {figure(self.weight)})")

    def _align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        kernel, left, right = self._kernel, flat(ours), flat(theirs)
        words = [[[token.text for token in sentence] for sentence in text] for text in (ours, theirs)]
        runs = kernel.runs(*words)
        matches = [
            Match(
                " ".join(right[j].text for _, j in run),
                tuple(left[i].span for i, _ in run),
                tuple(right[j].span for _, j in run),
                "run",
                kernel.worth(len(run)),
            )
            for run in runs
        ]
        return matches, Count("weighted words", kernel.total(map(len, runs)), *kernel.units(*words))
