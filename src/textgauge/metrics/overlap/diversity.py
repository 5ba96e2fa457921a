"""How varied a system's outputs are: distinct n-grams and self-BLEU."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NoReturn, Self

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Listing, RawExplanation, Step, figure
from textgauge.core.fitting import Fitting, Locate, M
from textgauge.core.folding.folding import Folding
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows, Weigher
from textgauge.core.text_input import TEXT
from textgauge.core.text_metric import WordMetric, finding
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import ExampleError, InputError
from textgauge.kernels.corpus_ngrams import Repeats, count_repeats
from textgauge.kernels.overlap import Wanted, count_overlap, ngram_total, ngrams
from textgauge.messages import with_options
from textgauge.metrics.overlap.base import (
    EMPTY_REFERENCE,
    empty_texts,
    runs_together,
    tokenizer_for_language,
    unsplit_scripts,
)
from textgauge.stats.resampling import Units
from textgauge.text import limits
from textgauge.text.characters import CharClass
from textgauge.text.pairs import TextPairs
from textgauge.text.scripts import Census, Script
from textgauge.text.tokenizers import Tokenizer

NO_WORDS = "the text has no words, and would pass for one that is unlike all others"

_NO_MATCH = 0.1  # what an order without matches counts as, under NLTK's method1


class OutputsInput(InputKind[TextPairs]):
    """Texts without references. Each stands as its own, so that the tokeniser is chosen from them."""

    name = "outputs"
    prediction = "a text"
    reference = "none"
    needs_references = False
    takes_replies = True

    def read(self, examples: Examples) -> TextPairs:
        return TEXT.read(Examples(examples.predictions, examples.predictions))


OUTPUTS = OutputsInput()


class _InChunks(Fitting):
    """Notes nothing. It only tells the metric that no chunk is the whole corpus."""

    is_bounded: ClassVar[bool] = True

    def add(self, notes: Any, examples: Examples, locate: Locate) -> Any:
        return []

    def fitted(self, metric: M, notes: Any, head: Examples) -> M:
        assert isinstance(metric, SelfBleu)
        return metric.fitted(head)._with(in_chunks=True)


@dataclass(frozen=True, kw_only=True)
class Diversity(WordMetric):
    """A row is the text itself, since what it adds depends on all the others. Each slice is counted afresh."""

    usual: ClassVar[Mapping[str, str]] = {"tokenize": "13a"}
    folding = Folding

    tokenize: Literal["auto", "13a", "intl", "zh", "char", "none"] = option(
        "auto", "As in BLEU; none splits at whitespace. auto goes by the texts' script."
    )
    lowercase: bool = option(False, "Ignore letter case.")

    @classmethod
    def options_for_language(cls, lang: str) -> dict[str, Any]:
        return tokenizer_for_language(lang)

    @property
    def tokenizer(self) -> Tokenizer:
        rule = "13a" if self.tokenize == "auto" else self.tokenize
        return Tokenizer("whitespace" if rule == "none" else rule, self.lowercase)

    def texts(self, examples: Examples) -> TextPairs:
        return OUTPUTS.of(examples)

    def rewritten(self, examples: Examples, change: Callable[[str], str]) -> Examples:
        return replace(examples, predictions=list(map(change, self.texts(examples).predictions)))

    def _check_block(self, census: Census, script: Script, start: int, before: int) -> None:
        try:
            super()._check_block(census, script, start, before)
        except ExampleError as error:
            cause = f"these texts are in scripts with and without spaces, and {self.name} needs a tokeniser for each."
            raise ExampleError(cause, "predictions", error.index, fix=error.fix) from None

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        texts = self.texts(examples).predictions
        if explained and len(texts[0]) > limits.EXPLAINED.most:
            raise limits.EXPLAINED.refusal(len(texts[0]), f"to explain {self.name}", 0)

    def measure(self, examples: Examples, work: Work) -> Rows:
        texts = self.texts(examples).predictions
        pairs = TextPairs(texts, [""] * len(texts), np.arange(len(texts) + 1))
        counts = count_overlap(pairs, self.tokenizer, Wanted(watch=CharClass.UNSPACED), work.threads)
        flags: dict[Flag, Any] = empty_texts(pairs, counts.prediction_length, counts.reference_length)
        del flags[EMPTY_REFERENCE]
        flags |= unsplit_scripts(pairs, runs_together(counts), self.tokenize, {}, with_options("Use {tokenize=char}"))
        return Rows(np.fromiter(texts, object, len(texts))[:, None], flags=flags)

    @abstractmethod
    def numbers_of(self, texts: list[str]) -> Mapping[str, float]:
        """The value and the parts of a corpus."""

    def overall(self, values: Array) -> Numbers:
        return {name: np.array([number]) for name, number in self.numbers_of(values[:, 0].tolist()).items()}

    def weigher(self, values: Array, units: Units) -> Weigher:
        def weigh(weights: Floats) -> Numbers:
            counts = np.rint(weights[:, units.row_units]).astype(np.intp)
            numbers = [self.overall(np.repeat(values, own, axis=0)) for own in counts]
            return {name: np.concatenate([own[name] for own in numbers]) for name in numbers[0]}

        return weigh

    def aggregate(self, totals: Floats) -> NoReturn:
        raise TypeError(f"the rows of {self.name} do not add up; use overall().")

    def slice_caution(self, values: Array) -> str:
        return f"{self.name} depends on the number of texts, so compare only slices of one size."


@dataclass(frozen=True, kw_only=True)
class Distinct(Diversity):
    """The number of different n-grams in all the outputs, per word. It needs no references.

    Diversity gets no interval and no test, because the copies in a resample would look like repetition.

    Formula: different n-grams / words, both over the whole corpus. No n-gram reaches from one text into the next.
    An example's own score is that of its text alone.
    Range: 0 to 1. It falls as a corpus or its texts grow, so compare only equal numbers of texts. It has no interval.
    Blind to: quality. Random words score highest.
    Canonical scorer: none; this is the paper's definition.
    Reference: Li et al. (2016), A Diversity-Promoting Objective Function for Neural Conversation Models.

    >>> Distinct(order=2).score(["i do not know", "i do not care"]).value
    0.5
    """

    traits: ClassVar[Traits] = Traits(OUTPUTS, depends_on_size=True)

    order: int = option(1, "The length of the n-grams.", low=1, high=limits.LONGEST_NGRAM, role="name")
    per: Literal["words", "ngrams"] = option("words", "Divide by all words, as the paper does, or by all n-grams.")

    @property
    def name(self) -> str:
        return f"distinct{self.order}"

    def _divisors(self, repeats: Repeats) -> Floats:
        return np.asarray(ngram_total(repeats.lengths, self.order if self.per == "ngrams" else 1))

    def numbers_of(self, texts: list[str]) -> Mapping[str, float]:
        repeats = count_repeats(texts, self.tokenizer, self.order)
        different, total = int(repeats.first_seen[-1].sum()), int(self._divisors(repeats).sum())
        return {"value": different / total if total else np.nan, "different": different, self.per: total}

    def each(self, values: Array) -> Numbers:
        repeats = count_repeats(values[:, 0].tolist(), self.tokenizer, self.order)
        return {"value": ratio(repeats.different[-1], self._divisors(repeats), np.nan)}

    def explanation(self, example: Examples) -> RawExplanation:
        (text,) = self.texts(example).predictions
        tokens = self.tokenizer.locate(text)
        counts = Counter(ngrams([token.text for token in tokens], self.order))
        total = counts.total() if self.per == "ngrams" else len(tokens)
        value = len(counts) / total if total else None
        repeated = [(" ".join(gram), count) for gram, count in counts.most_common() if count > 1]
        listings = [Listing("repeated", (f"{self.order}-gram", "count"), repeated)] if repeated else []
        step = Step(self.name, f"different {self.order}-grams / {self.per}", f"{len(counts)} / {total}", value)
        return RawExplanation(text, value, tokens, steps=[step], listings=listings)


@dataclass(frozen=True, kw_only=True)
class SelfBleu(Diversity):
    """How much the outputs repeat each other: each one's BLEU against all the others. It needs no references.

    Formula: the mean of each text's sentence BLEU, with all the other texts as its references. An order without
    matches counts as 0.1 of a match. Empty texts are not scored. To explain one text, give the others as references.
    Range: 0 to 1, lower is more varied. It rises as a corpus grows, so compare only equal numbers of texts. It has
    no interval.
    Blind to: quality. Random words score best.
    Canonical scorer: NLTK's sentence_bleu with smoothing method 1, as Texygen calls it.
    Reference: Zhu et al. (2018), Texygen: A Benchmarking Platform for Text Generation Models.

    >>> SelfBleu().score(["i do not know", "i do not know", "ask me again tomorrow"]).per_example
    [1.0, 1.0, 0.0]
    """

    name = "self_bleu"
    traits: ClassVar[Traits] = Traits(OUTPUTS, replace(FRACTION, higher_is_better=False), depends_on_size=True)

    order: int = option(4, "The longest n-grams.", low=1, high=limits.LONGEST_NGRAM)
    in_chunks: bool | None = finding()  # of a stream, in which no text can be given a score of its own
    is_alone: bool | None = finding()  # its one example's references are the other texts, and follow it in its row

    def fitting(self) -> Fitting:
        return _InChunks()

    def for_one_example(self) -> Self:
        return self._with(is_alone=True)

    def _others(self, example: Examples) -> list[str]:
        if example.references is None:
            cause = "one text alone has no self-BLEU, which compares it with the other outputs."
            raise InputError(cause, place=self.name, fix="give the other outputs as its references.")
        return [text for text in map(self.preprocess, TEXT.of(example).references) if self.tokenizer(text)]

    def measure(self, examples: Examples, work: Work) -> Rows:
        rows = super().measure(examples, work)
        wordless = {flag: where for flag, where in rows.flags.items() if flag.name != "unsplit_script"}
        unscored = {index: NO_WORDS for where in wordless.values() for index in where.tolist()}
        values = rows.values
        if self.is_alone and len(examples) == 1:
            values = np.array([[values[0, 0], *self._others(examples)]], dtype=object)
        return Rows(values, unscored, {flag: where for flag, where in rows.flags.items() if flag not in wordless})

    def _own_scores(self, texts: list[str]) -> Floats:
        if len(texts) < 2:
            return np.full(len(texts), np.nan)
        return _bleu(*_counts(count_repeats(texts, self.tokenizer, self.order)))

    def numbers_of(self, texts: list[str]) -> Mapping[str, float]:
        return {"value": float(self._own_scores(texts).mean()) if texts else np.nan}

    def overall(self, values: Array) -> Numbers:
        return self.each(values) if values.shape[1] > 1 else super().overall(values)

    def each(self, values: Array) -> Numbers:
        if self.in_chunks:
            return {"value": np.full(len(values), np.nan)}
        return {"value": self._own_scores(values.ravel().tolist())[: len(values)]}

    def cautions(self, values: Array) -> list[str]:
        return ["self_bleu is undefined for one text: it compares each with the others."] if values.size < 2 else []

    def explanation(self, example: Examples) -> RawExplanation:
        (text,), others = self.texts(example).predictions, self._others(example)
        tokens = self.tokenizer.locate(text)
        if not (tokens and others):
            return RawExplanation(text, None, tokens)
        counts = _counts(count_repeats([text, *others], self.tokenizer, self.order))
        value, (matches, totals, length, nearest) = float(_bleu(*counts)[0]), (part[..., 0] for part in counts)
        steps = [
            Step(f"p{n}", f"{n}-grams that another text has / all", f"{figure(found)} / {figure(total)}", found / total)
            for n, (found, total) in enumerate(zip(matches.tolist(), totals.tolist(), strict=True), 1)
        ]
        penalty, filled = float(_brevity(length, nearest)), f"min(1, exp(1 − {nearest:.0f} / {length:.0f}))"
        precisions = " × ".join(figure(step.value or 0) for step in steps)
        steps += [
            Step("BP", "min(1, exp(1 − the nearest other length / the length))", filled, penalty),
            Step("BLEU", "BP × the geometric mean", f"{figure(penalty)} × ({precisions})^(1/{self.order})", value),
        ]
        return RawExplanation(text, value, tokens, steps=steps, listings=self._shared([text, *others]))

    def _shared(self, texts: Sequence[str]) -> list[Listing]:
        """The first text's longest n-grams that others have too."""
        ours, *others = map(self.tokenizer, texts)
        for n in range(self.order, 0, -1):
            elsewhere = Counter(gram for text in others for gram in set(ngrams(text, n)))
            if rows := [
                (" ".join(gram), elsewhere[gram]) for gram in dict.fromkeys(ngrams(ours, n)) if elsewhere[gram]
            ]:
                return [Listing("shared", (f"{n}-gram", "other texts"), rows)]
        return []


def _counts(repeats: Repeats) -> tuple[Floats, Floats, Floats, Floats]:
    """For each text: its smoothed matches and its n-grams by order, its length, and the nearest other length."""
    lengths = repeats.lengths
    totals = np.maximum(lengths - np.arange(len(repeats.matches))[:, None], 1)
    matches = np.where(repeats.matches > 0, repeats.matches, _NO_MATCH * (repeats.matches[0] > 0))
    known, place, copies = np.unique(lengths, return_inverse=True, return_counts=True)
    shorter, longer = np.append(-np.inf, known[:-1]), np.append(known[1:], np.inf)
    nearest = np.where(copies > 1, known, np.where(known - shorter <= longer - known, shorter, longer))
    return matches, totals, lengths, nearest[place]


def _brevity(lengths: Floats, nearest: Floats) -> Floats:
    return np.asarray(np.exp(np.minimum(1 - nearest / np.maximum(lengths, 1), 0)))


def _bleu(matches: Floats, totals: Floats, lengths: Floats, nearest: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # without a single word in common, the score is 0
        return np.asarray(_brevity(lengths, nearest) * np.exp(np.log(matches / totals).mean(axis=0)))
