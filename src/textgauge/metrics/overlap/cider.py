"""CIDEr-D."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Literal, Self
from weakref import WeakValueDictionary

import numpy as np

from textgauge.arrays import Array
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, RawExplanation, Step, figure
from textgauge.core.fitting import Fitting
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option, state
from textgauge.core.rows import Rows
from textgauge.core.text_input import TEXT
from textgauge.core.text_metric import WordMetric
from textgauge.core.traits import Scale, Traits
from textgauge.data.cells import as_keys, is_gap, spelled_list
from textgauge.data.names import Precedence, Role
from textgauge.errors import InputError, errors_worded, shown
from textgauge.grouping import grouped
from textgauge.kernels.corpus_ngrams import NgramWeights, cosine
from textgauge.kernels.pairwise import NUMBERS
from textgauge.messages import SpecOption, WithoutAdvice, with_options
from textgauge.metrics.overlap.base import empty_texts, runs_together, tokenizer_for_language, unsplit_scripts
from textgauge.metrics.overlap.explaining import ngram_matches
from textgauge.text import captions, limits
from textgauge.text.characters import CharClass
from textgauge.text.offsets import Token
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

FREQUENCIES = Precedence(
    "the file of `cider:frequencies=`",
    {
        "reference": Role("reference", last="caption captions", numbered=r"(reference|ref|caption)[_.]?\d+"),
        "id": Role(("id", "example id"), first="image_id", last="image"),
        "input": Role("input", last="mr"),
    },
)
ALL_ALIKE = "every example has the same references, so no n-gram has any weight"

_ORDER, _SIGMA, _SCALE = 4, 6.0, 10.0


@dataclass(frozen=True)
class Documents:
    """The references that frequencies are counted in. A document is one example's."""

    references: tuple[str, ...]
    sizes: tuple[int, ...]

    def pairs(self) -> TextPairs:
        return TextPairs([""] * len(self.sizes), list(self.references), np.cumsum([0, *self.sizes]))

    @cached_property
    def are_all_alike(self) -> bool:
        first = set(self.references[: self.sizes[0]])
        return all(set(references) == first for _, references in self.pairs())

    @cached_property
    def digest(self) -> str:
        from hashlib import sha256

        return sha256(ascii((self.references, self.sizes)).encode()).hexdigest()[:12]


def read_documents(path: str) -> Documents:
    """A row or a line is a document. Rows that share an id, or without ids an input, are one."""
    from textgauge.data.columns import Finder  # slow to import, and few specs name a file
    from textgauge.data.reading import read_table
    from textgauge.data.table import Reading

    finder = Finder(FREQUENCIES)
    with errors_worded(WithoutAdvice()):
        table = read_table(path, Reading(path, finder.is_field, side="reference", takes_logs=True))
        columns = [table.columns[name] for name in ([table.sole] if table.sole else finder.need(table, "reference"))]
        key = None if table.sole else finder.column(table, "id") or finder.column(table, "input")
    keys = as_keys(list(table.columns[key])) if key else [None] * len(table)
    found: list[tuple[str | int, str]] = []
    for row, cells in enumerate(zip(*columns, strict=True)):
        for text in chain.from_iterable(map(_references_in, cells)):
            if not isinstance(text, str):
                raise InputError(
                    f"{shown(text)} is not text.", place=table.place(row), fix="give each reference as one."
                )
            found.append((keys[row] or row, text))
    groups = grouped(found).values()
    documents = Documents(tuple(chain.from_iterable(groups)), tuple(map(len, groups)))
    if len(groups) < 2 or documents.are_all_alike:
        cause = "it has the references of one example at most, so no n-gram would have any weight."
        raise InputError(cause, place=path, fix="give those of a whole test or training set.")
    return documents


def _references_in(cell: Any) -> list[Any]:
    if isinstance(cell, str):
        return spelled_list(cell) or ([cell] if cell.strip() else [])
    return cell if isinstance(cell, list) else [] if is_gap(cell) else [cell]


class _Table:
    """The weights from some documents, and the words of the references among them, which are found only once."""

    def __init__(self, documents: Documents, metric: "Cider") -> None:
        pairs = documents.pairs()
        if metric.rewrites:
            pairs = pairs.map(metric.preprocess)
        self._words: dict[str, str] | None = None
        if metric.tokenize == "ptb":
            tokenize = captions.CaptionTokenizer()
            self._words = {text: tokenize(text) for text in pairs.references}
        self.weights = NgramWeights(self.prepared(pairs), metric.tokenizer, _ORDER)

    def prepared(self, pairs: TextPairs) -> TextPairs:
        if (words := self._words) is None:
            return pairs
        tokenize = captions.CaptionTokenizer()
        return pairs.map(lambda text: words.get(text) or (text and tokenize(text)))


_TABLES = WeakValueDictionary[Hashable, _Table]()  # systems are fitted one by one, but share a table


@dataclass(frozen=True, kw_only=True)
class Cider(WordMetric, MeanMetric):
    """CIDEr-D: how much of what the references agree on the prediction says, with rare n-grams counting most.

    Every system, slice and resample uses the same frequencies. One example alone has none, so `explain`, a suite and a
    reward need `frequencies=FILE`: COCO's annotations, a table, or text with an example on each line.

    Formula: an n-gram weighs its count times log(examples / examples whose references have it). For n from 1 to 4,
    take the cosine of the prediction's weights, clipped to the reference's, with the reference's, times
    exp(-d² / 72) for a difference of d bigrams in length. The score is 10 times the mean over orders, references
    and examples.
    Range: 0 to 10. Papers on captions often print it times 100. It depends on the references that the frequencies
    come from, so it compares systems only on one test set.
    Blind to: meaning, synonyms, case and punctuation.
    Canonical scorer: pycocoevalcap.
    Reference: Vedantam et al. (2015), CIDEr: Consensus-based Image Description Evaluation.

    >>> Cider().score(["A dog runs fast.", "Two cats."], [["a dog runs fast"], ["one bird"]]).per_example
    [10.0, 0.0]
    """

    name = "cider"
    traits: ClassVar[Traits] = Traits(TEXT, Scale(0, _SCALE))
    chunks_for_progress = True
    usual: ClassVar[Mapping[str, str]] = {"tokenize": "ptb"}

    tokenize: Literal["auto", "ptb", "zh", "char", "none"] = option(
        "auto",
        "ptb follows the COCO scorer's Java tokeniser; zh and char take each letter of a script without spaces; "
        "none splits at whitespace and keeps case and punctuation. auto goes by the references' script.",
    )
    frequencies: str | None = option(None, "A file of references to count n-grams in, instead of the scored ones.")
    documents: Documents | None = state(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frequencies is not None:
            self._set_field("documents", read_documents(self.frequencies))

    @classmethod
    def options_for_language(cls, lang: str) -> dict[str, Any]:
        return tokenizer_for_language(lang)

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer("unicode", lowercase=True) if self.tokenize in ("zh", "char") else Tokenizer("whitespace")

    @property
    def rewrites(self) -> bool:
        return bool(self._changes)

    @property
    def facts(self) -> Mapping[str, str]:
        if self.documents is None:
            return {}
        facts = {"documents": str(len(self.documents.sizes))}
        return facts if self.frequencies is None else facts | {"frequencies_sha256": self.documents.digest}

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        pairs = TEXT.of(examples)
        if explained and (characters := float(np.sum(pairs.lengths()))) > limits.EXPLAINED.most:
            raise limits.EXPLAINED.refusal(characters, "to explain cider", 0)

    def fitted(self, examples: Examples) -> Self:
        fitted = super().fitted(examples)
        if self.documents is not None:
            return fitted
        pairs = TEXT.of(examples)
        if len(pairs) < 2:
            cause = "one example alone has no CIDEr: n-grams weigh by how rare they are among all examples' references."
            fix = "score a whole test set, or take the frequencies from a file of references, with "
            raise InputError(cause, place=self.name, fix=fix + SpecOption("frequencies", "FILE") + ".")
        return fitted._with(documents=Documents(tuple(pairs.references), tuple(pairs.sizes.tolist())))

    def fitting(self) -> Fitting | None:
        return Fitting() if self.documents is None else None

    @cached_property
    def _kept(self) -> dict[Hashable, _Table]:
        """Copies share it, so that a metric which is fitted again at each call still builds its table once."""
        return {}

    def _with(self, **fields: object) -> Self:
        changed = super()._with(**fields)
        if changed.documents is self.documents:
            changed._set_field("_kept", self._kept)
        return changed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    @property
    def _table(self) -> _Table:
        assert self.documents is not None
        if (key := (self.tokenize, self._changes)) not in self._kept:
            shared = self.documents, key
            self._kept[key] = _TABLES[shared] = _TABLES.get(shared) or _Table(self.documents, self)
        return self._kept[key]

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs, table = TEXT.of(examples), self._table
        counts = table.weights.compare(table.prepared(pairs), CharClass.UNSPACED)
        penalties = _length_penalty(counts.prediction_length, counts.reference_length)
        each_reference = _SCALE * np.minimum(counts.table[NUMBERS:].mean(axis=0), 1) * penalties
        values = pairs.reduce(np.add, each_reference) / pairs.sizes
        flags = empty_texts(pairs, counts.prediction_length, counts.reference_length)
        flags |= unsplit_scripts(pairs, runs_together(counts), self.tokenize, {}, with_options("Use {tokenize=char}"))
        is_weightless = self.documents is not None and self.documents.are_all_alike
        return Rows(values[:, None], dict.fromkeys(range(len(pairs)), ALL_ALIKE) if is_weightless else {}, flags)

    def explanation(self, example: Examples) -> RawExplanation:
        locate: Callable[[str], list[Token]] = (
            captions.locate_words if self.tokenize == "ptb" else self.tokenizer.locate
        )
        prediction, references = TEXT.of(example).example(0)
        ours = locate(prediction)
        against = [self._against(ours, reference, locate(reference)) for reference in references]
        values = [reference.value or 0.0 for reference in against]
        mean, filled = sum(values) / len(values), f"({' + '.join(map(figure, values))}) / {len(values)}"
        steps = [Step("CIDEr", "the mean over the references", filled, mean)] if len(values) > 1 else []
        return RawExplanation(prediction, mean, ours, against, steps)

    def _against(self, ours: Sequence[Token], reference: str, theirs: Sequence[Token]) -> Against:
        weights, words = self._table.weights, [[token.text for token in side] for side in (ours, theirs)]
        matches, counts, steps = [], [], []
        for n in range(1, _ORDER + 1):
            found, count = ngram_matches(ours, theirs, n, f"{n}-gram")
            matches += [
                replace(match, weight=sum(weights.vector(match.unit.split(" "), n).values())) for match in found
            ]
            counts.append(count)
            both = cosine(*(weights.vector(side, n) for side in words))
            filled = f"{figure(both.product)} / ({figure(both.our_norm)} × {figure(both.their_norm)})"
            steps.append(Step(f"cosine {n}", "clipped product of the weights / their norms", filled, both.value))
        cosines = [step.value or 0.0 for step in steps]
        penalty = float(_length_penalty(len(ours), len(theirs)))
        value = _SCALE * min(sum(cosines) / _ORDER, 1) * penalty
        bigrams = " − ".join(str(max(len(side) - 1, 0)) for side in words)
        filled = f"10 × {figure(penalty)} × ({' + '.join(map(figure, cosines))}) / {_ORDER}"
        steps += [
            Step("length penalty", "exp(−(difference in bigrams)² / 72)", f"exp(−({bigrams})² / 72)", penalty),
            Step("CIDEr", "10 × length penalty × the mean cosine", filled, value),
        ]
        return Against(reference, value, theirs, matches, counts, steps)


def _length_penalty(ours: Array | int, theirs: Array | int) -> Array:
    """The canonical scorer counts bigrams, not words."""
    difference = np.maximum(ours, 1) - np.maximum(theirs, 1)
    return np.asarray(np.exp(-(difference**2) / (2 * _SIGMA**2)))
