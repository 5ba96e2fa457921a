"""ROUGE-N, ROUGE-L and ROUGE-Lsum, which one pass over the texts counts together."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from textgauge.arrays import Number
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Count, Match
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.kernels.all_pairs import AllPairs, count_all_pairs
from textgauge.kernels.one_example import CountOne
from textgauge.kernels.overlap import (
    LCS,
    MATCHES,
    OURS,
    SUMMARY_LCS,
    THEIRS,
    Wanted,
    count_overlap,
    ngram_total,
)
from textgauge.kernels.subsequences import summary_lcs_hits
from textgauge.metrics.overlap.base import Costs, Size
from textgauge.metrics.overlap.explaining import ngram_matches
from textgauge.metrics.overlap.rouge_base import Rouge, Sentences, flat
from textgauge.text import limits


@dataclass(frozen=True, kw_only=True)
class OnePassRouge(Rouge):
    @property
    @abstractmethod
    def wanted(self) -> Wanted:
        """What this variant needs from the kernel."""

    @property
    def batch_key(self) -> Hashable:
        return OnePassRouge, self.tokenizer, self.splits_sentences

    def counter(self) -> CountOne | None:
        return self.plan.overlap(wanted_by([self]))

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        first, wanted = jobs[0][0], wanted_by([metric for metric, _ in jobs])
        overlaps = {
            examples: count_overlap(first.prepared(TEXT.of(examples)), first.tokenizer, wanted, work.threads)
            for examples in dict.fromkeys(examples for _, examples in jobs)
        }
        return [metric.rows(TEXT.of(examples), overlaps[examples]) for metric, examples in jobs]


def wanted_by(batch: Sequence[OnePassRouge]) -> Wanted:
    needs = [metric.wanted for metric in batch]
    return Wanted(
        max(need.order for need in needs),
        lcs=any(need.lcs for need in needs),
        summary_lcs=any(need.summary_lcs for need in needs),
        watch=batch[0].watch,
    )


@dataclass(frozen=True, kw_only=True)
class RougeN(OnePassRouge):
    """The F-score of the word n-grams that prediction and reference share.

    Formula: P = matches / the prediction's n-grams, R = matches / the reference's, and
    F = (1 + beta²) P R / (beta² P + R), averaged over examples. Each n-gram matches at most once.
    Range: 0 to 1, higher is better. An empty side gives 0.
    Blind to: meaning, synonyms, and whether the text is true.
    Canonical scorer: rouge-score, with tokenize=ascii; ROUGE-1.5.5 for references=pooled.
    Reference: Lin (2004), ROUGE: A Package for Automatic Evaluation of Summaries.

    >>> RougeN(order=2).score(["the cat sat down"], ["the cat lay down here"]).parts["recall"]
    0.25
    """

    fast_path = True

    order: int = option(1, "The n of ROUGE-N.", low=1, high=9, role="name")

    @property
    def name(self) -> str:
        return f"rouge{self.order}"

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.order)

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        if (n := self.order) == 1:
            return table[MATCHES], table[OURS], table[THEIRS]
        return table[MATCHES + n - 1], ngram_total(table[OURS], n), ngram_total(table[THEIRS], n)

    def numbers_of_all_pairs(self, pairs: AllPairs) -> Iterator[Numbers]:
        for table in count_all_pairs(pairs, self.tokenizer, self.order):
            precision, recall, value = self.scores(*self.counts(table))
            yield {"value": value, "precision": precision, "recall": recall}

    def align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        matches, count = ngram_matches(flat(ours), flat(theirs), self.order, f"{self.order}-gram")
        return matches, replace(count, kind="words" if self.order == 1 else f"{self.order}-grams")


@dataclass(frozen=True, kw_only=True)
class _InOrder(OnePassRouge):
    def align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        """With one sentence a side, the summary-level hits are just the longest common subsequence."""
        hits = summary_lcs_hits(*([[token.text for token in sentence] for sentence in text] for text in (ours, theirs)))
        left, right = flat(ours), flat(theirs)
        matches = [Match(left[i].text, (left[i].span,), (right[j].span,), "in order") for i, j in hits]
        return matches, Count("words", len(matches), len(left), len(right))


@dataclass(frozen=True, kw_only=True)
class RougeL(_InOrder):
    """The F-score of the longest sequence of words that both texts have in the same order, gaps allowed.

    Formula: as ROUGE-N, with the length of the longest common subsequence as the matches.
    Range: 0 to 1, higher is better. An empty side gives 0.
    Blind to: meaning and synonyms. It punishes reordered sentences; rougeLsum does not.
    Canonical scorer: rouge-score, with tokenize=ascii.
    Reference: Lin (2004), section 3.1.

    >>> round(RougeL().score(["the cat sat down"], ["the cat lay down"]).value, 4)
    0.75
    """

    name = "rougeL"
    fast_path = True

    @property
    def wanted(self) -> Wanted:
        return Wanted(lcs=True)

    def costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.ROUGE_L, ours.words * theirs.words

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_ROUGE_L, ours.words * theirs.words

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        return table[LCS], table[OURS], table[THEIRS]


@dataclass(frozen=True, kw_only=True)
class RougeLsum(_InOrder):
    r"""ROUGE-L sentence by sentence, so that the order of the sentences does not matter.

    Formula: each reference sentence takes the union of its longest common subsequences with the prediction's
    sentences; a word of the prediction counts at most once. Then as ROUGE-N.
    Range: 0 to 1, higher is better. An empty side gives 0.
    Blind to: meaning and synonyms. It depends on where sentences are split.
    Canonical scorer: rouge-score, with tokenize=ascii,sentences=newline. ROUGE-1.5.5 calls this ROUGE-L.
    Reference: Lin (2004), section 3.2.

    >>> round(RougeLsum().score(["It rained.\nWe left."], ["We left.\nIt rained."]).value, 4)
    1.0
    """

    name = "rougeLsum"
    reads_sentences: ClassVar[bool] = True
    fast_path = True

    @property
    def wanted(self) -> Wanted:
        return Wanted(summary_lcs=True)

    def costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.ROUGE_L, ours.words * theirs.words
        yield limits.ROUGE_LSUM_SENTENCES, ours.words * theirs.sentences
        several = (ours.sentences > 1) | (theirs.sentences > 1)  # otherwise it is ROUGE-L, which needs no way back
        yield limits.ROUGE_LSUM_LONGEST, ours.words * theirs.longest_sentence * several

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_ROUGE_L, ours.words * theirs.words
        yield limits.EXPLAINED_ROUGE_LSUM, ours.words * theirs.sentences + theirs.words * ours.sentences

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        return table[SUMMARY_LCS], table[OURS], table[THEIRS]
