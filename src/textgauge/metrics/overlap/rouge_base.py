"""What all ROUGE variants share: the options, and the way from counts per pair to precision, recall and F."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import add
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Number, f_measure, quotient, ratio
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Match, RawExplanation, Step, figure
from textgauge.core.fitting import Fitting, Locate
from textgauge.core.folding.folding import Summing
from textgauge.core.options import option, state
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import counted
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import Overlap
from textgauge.messages import SpecOption, Term, with_options
from textgauge.metrics.overlap.base import (
    OverlapMetric,
    Size,
    empty_texts,
    measured,
    runs_together,
    tokenizer_term,
    unsplit_scripts,
)
from textgauge.metrics.overlap.explaining import best_step, f_step
from textgauge.metrics.stopwords import choose_stopwords
from textgauge.text.characters import CharClass
from textgauge.text.languages import language_code
from textgauge.text.offsets import Token
from textgauge.text.pairs import TextPairs
from textgauge.text.sentences import is_unsplit, one_sentence_per_line, sentence_ends
from textgauge.text.stemming import stemmer_for
from textgauge.text.tokenizers import Tokenizer

_USE_UNICODE = Term("use_unicode", "Use ", SpecOption("tokenize", "unicode"))
DROPPED_LETTERS = Flag(
    "dropped_letters",
    tokenizer_term("ascii") + " drops letters beyond a-z",
    "that is rouge-score's rule. " + _USE_UNICODE + " to keep them.",
)
UNSPLIT_SENTENCES = Flag(
    "unsplit_sentences",
    "a text has several sentences on a single line",
    "summary-level ROUGE splits at newlines, so it reads them as one. "
    + Term("split_sentences", "Use ", SpecOption("sentences", "punctuation"), "."),
)

_IN_LINES_PER_STRAY = 4
_BLOCK = 8192  # pairs at a time, so that the temporary arrays stay in the cache
_WATCH = {"ascii": CharClass.BEYOND_ASCII, "whitespace": CharClass.UNSPACED, "none": CharClass.UNSPACED}
COUNTS = ("matches", "prediction_units", "reference_units")

Sentences: TypeAlias = Sequence[Sequence[Token]]  # at most one, unless the variant reads sentences


@dataclass(frozen=True, kw_only=True)
class Rouge(OverlapMetric):
    traits: ClassVar[Traits] = Traits(TEXT, FRACTION, {"precision": FRACTION, "recall": FRACTION})
    reads_sentences: ClassVar[bool] = False
    folding = Summing
    _flags_dropped_letters = True
    usual: ClassVar[Mapping[str, str]] = {"sentences": "newline"}

    tokenize: Literal["unicode", "ascii", "char", "whitespace", "none"] = option(
        "unicode", "unicode keeps the words of every script; ascii is rouge-score's rule; none is whitespace."
    )
    lowercase: bool = option(True, "Ignore letter case.")
    stem: bool = option(False, "Stem words: English as rouge-score does, other languages with Snowball.")
    lang: str = option("en", "The language to stem.")
    stopwords: bool | tuple[str, ...] | str | None = option(
        None, "Words to drop: english, the path of a file, or a list."
    )
    beta: float = option(1.0, "How many times more recall counts than precision.", low=0, high=1000)
    sentences: Literal["auto", "newline", "punctuation", "mixed"] = option(
        "auto",
        "Where sentences end, for summary-level variants. mixed splits only one-line texts at punctuation. auto is "
        "punctuation if no reference has a newline, mixed if many texts are left unsplit, and else newline.",
    )
    references: Literal["best", "average", "pooled"] = option(
        "best",
        "With several references: the one with the best F, the mean of their scores, or their counts summed.",
    )
    average: Literal["macro", "micro"] = option(
        "macro", "Over examples: the mean of their scores, or their counts summed."
    )
    dropped: frozenset[str] = state(frozenset())

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_field("lang", language_code(self.lang))
        _ = self.tokenizer  # a missing extra should fail now
        given, dropped = choose_stopwords(self.stopwords)
        self._set_field("stopwords", given)
        self._set_field("dropped", dropped)

    @property
    def facts(self) -> Mapping[str, str]:
        facts = stemmer.facts if (stemmer := self.tokenizer.stemmer) else {}
        if isinstance(self.stopwords, str):
            from hashlib import sha256

            facts["stopwords_sha256"] = sha256("\n".join(sorted(self.dropped)).encode()).hexdigest()[:12]
        return facts

    @property
    def reusable(self) -> bool:
        return super().reusable and (self.stopwords == "english" or not isinstance(self.stopwords, str))

    @property
    def tokenizer(self) -> Tokenizer:
        rule = "whitespace" if self.tokenize == "none" else self.tokenize
        return Tokenizer(rule, self.lowercase, stemmer_for(self.lang) if self.stem else None, self.dropped)

    @property
    def watch(self) -> CharClass:
        return _WATCH.get(self.tokenize, CharClass.NONE)

    @property
    def splits_sentences(self) -> bool:
        return self.reads_sentences and self.sentences in ("punctuation", "mixed")

    def in_lines(self, text: str) -> str:
        """Where `splits_sentences`: the text with a sentence on each line."""
        return text if self.sentences == "mixed" and _has_lines(text) else one_sentence_per_line(text)

    def choices(self, examples: Examples) -> dict[str, str]:
        if self.sentences != "auto":
            return {}
        return {"sentences": _Layout.of(TEXT.of(examples)).rule if self.reads_sentences else "newline"}

    def fitting(self) -> Fitting | None:
        return _CountingLines() if self.reads_sentences and self.sentences == "auto" else None

    def choices_alone(self, reference: Any) -> frozenset[tuple[str, str]]:
        choices = super().choices_alone(reference)
        # Beside a reference in lines, the prediction has a say too.
        return choices if not self.reads_sentences else choices & {("sentences", "punctuation")}

    def choice_keys(self, examples: Examples) -> Sequence[object]:
        if not (self.reads_sentences and self.sentences == "auto"):
            return super().choice_keys(examples)
        alone = (TextPairs([ours], theirs, np.array([0, len(theirs)])) for ours, theirs in TEXT.of(examples))
        return [_Layout.of(pairs).rule for pairs in alone]

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if not defaults and self.sentences == "mixed" and "sentences" in (self.chosen or ()):
            del spelled["sentences"]  # each system's layout decides for itself, as its normal form does
        return spelled

    def standing_counter(self) -> CountOne | None:
        if not (self.reads_sentences and self.sentences == "auto"):
            return self.counter()
        by_line, by_punctuation = (self._with(sentences=rule).counter() for rule in ("newline", "punctuation"))
        if by_line is None or by_punctuation is None:
            return None

        def count(prediction: Any, reference: Any) -> list[PairCounts] | None:
            references = reference if type(reference) in (list, tuple) else [reference]
            has_lines = any(isinstance(text, str) and _has_lines(text) for text in references)
            return by_line(prediction, reference) if has_lines else by_punctuation(prediction, reference)

        return count

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        if self.reads_sentences and self.sentences == "auto":  # the cost depends on the choice
            self._with(**self.choices(examples)).check(examples, explained=explained)
        else:
            super().check(examples, explained=explained)

    def prepared(self, pairs: TextPairs) -> TextPairs:
        return pairs.map(lru_cache(1024)(self.in_lines)) if self.splits_sentences else pairs

    def size_of(self, text: str) -> Size:
        prepared = self.in_lines(text) if self.splits_sentences else text
        return measured(text, prepared, self.tokenizer, self.reads_sentences)

    @abstractmethod
    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        """Out of what the kernel counted: the units that match, the prediction's units and the reference's."""

    @abstractmethod
    def align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        """The same units, one by one."""

    def share(self, matches: str, units: str) -> str:
        """Precision or recall, spelled out."""
        return f"{matches} / {units}"

    def explanation(self, example: Examples) -> RawExplanation:
        return _explanation(self, TEXT.of(example))

    @property
    def plan(self) -> Plan:
        if self.splits_sentences:
            return Plan(self.tokenizer, self.in_lines)
        return Plan(self.tokenizer, (lambda text: None if is_unsplit(text) else text) if self.reads_sentences else None)

    @property
    def watched_per_token(self) -> float:
        if self.tokenize == "ascii":
            return 0 if self._flags_dropped_letters else math.inf
        return super().watched_per_token

    def past_warnings(self, flags: Collection[str]) -> Self:
        return self._with(_flags_dropped_letters=False) if DROPPED_LETTERS.name in flags else self

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        if len(pairs) == 1:
            matches, ours, theirs = self.counts(pairs[0])
            precision, recall, value = self.scores(matches, ours, theirs)
        elif self.references == "best":
            precision, recall, value = max(
                (self.scores(*self.counts(pair)) for pair in pairs), key=lambda scores: scores[2]
            )
        else:
            return None
        return {"value": value, "precision": precision, "recall": recall}

    # A row: 1, the example's precision, recall and F, then its three counts.

    def rows(self, pairs: TextPairs, overlap: Overlap) -> Rows:
        return Rows(self.table(pairs, *self.counts(list(overlap.table))).T, flags=self._flags(pairs, overlap))

    def table(self, pairs: TextPairs, *counts: Array) -> Floats:
        """The rows side by side, from the three `counts`."""
        if self.references == "pooled":
            counts = tuple(pairs.reduce(np.add, count.astype(np.float64)) for count in counts)
        table = np.empty((7, len(counts[0])))
        for start in range(0, table.shape[1], _BLOCK):
            block = table[:, start : start + _BLOCK]
            block[0] = 1
            block[4], block[5], block[6] = (count[start : start + _BLOCK] for count in counts)
            block[1], block[2], block[3] = self.scores(*block[4:])
        if pairs.single or self.references == "pooled":
            return table
        return (
            table[:, pairs.best(table[3])] if self.references == "best" else pairs.reduce(np.add, table) / pairs.sizes
        )

    def scores(self, matches: Number, ours: Number, theirs: Number) -> tuple[Number, Number, Number]:
        if type(matches) is int and matches:  # one pair, for which two calls would be a tenth of the cost
            precision, recall = matches / ours, matches / theirs
        else:
            precision, recall = quotient(matches, ours), quotient(matches, theirs)
        return precision, recall, f_measure(precision, recall, self.beta)

    def _flags(self, pairs: TextPairs, overlap: Overlap) -> dict[Flag, Indices]:
        flags = empty_texts(pairs, overlap.prediction_length, overlap.reference_length)
        if self.tokenize == "ascii" and self._flags_dropped_letters:
            flags[DROPPED_LETTERS] = pairs.examples_of(np.flatnonzero(overlap.watched))
        elif self.tokenize in ("whitespace", "none"):
            flags |= unsplit_scripts(pairs, runs_together(overlap), self.tokenize, {}, _USE_UNICODE)
        if self.reads_sentences and not self.splits_sentences:
            ours, theirs = (np.array(indices, dtype=np.intp) for indices in pairs.unsplit)
            flags[UNSPLIT_SENTENCES] = np.union1d(ours, pairs.examples_of(theirs))
        return flags

    def aggregate(self, totals: Floats) -> Numbers:
        if self.average == "micro":
            precision, recall, value = self.scores(*totals[:, 4:].T)
        else:
            precision, recall, value = ratio(totals[:, 1:4], totals[:, :1], np.nan).T
        return {"value": value, "precision": precision, "recall": recall}

    def details(self, values: Array) -> dict[str, Any]:
        totals = values[:, 4:].sum(axis=0).tolist()
        return {name: int(n) if n.is_integer() else n for name, n in zip(COUNTS, totals, strict=True)}

    def option_cautions(self) -> list[str]:
        messages: list[str] = []
        if self.stem and self.tokenizer.stemmer is None:
            messages.append(with_options("there is no stemmer for {lang}, so words were not stemmed.", lang=self.lang))
        if self.stopwords == "english":
            if self.lang != "en":
                other = Term("not_english", SpecOption("lang", self.lang), ". Give a file of your own.")
                messages.append("the built-in stop words are English, but " + other)
        elif idle := sorted(word for word in self.dropped if self.tokenizer.split(word) != [word]):
            messages.append(
                f"{counted(len(idle), 'stop word')} can never match, because "
                + tokenizer_term(self.tokenize)
                + f" splits or changes them: {', '.join(idle[:3])}. List their pieces instead."
            )
        return messages


def _has_lines(text: str) -> bool:
    return "\n" in text.strip()


class _Layout(NamedTuple):
    """How many texts of each side are in several lines, and how many have several sentences on their one line."""

    predictions_in_lines: int
    references_in_lines: int
    predictions_unsplit: int
    references_unsplit: int

    @staticmethod
    def of(pairs: TextPairs, *, in_full: bool = False) -> "_Layout":
        """Unless `in_full`, the slow count is left out where the references have settled the rule."""
        ours, theirs = map(len, pairs.in_one_line)
        references_in_lines = len(pairs.references) - theirs
        unsplit = map(len, pairs.unsplit) if references_in_lines or in_full else (0, 0)
        return _Layout(len(pairs) - ours, references_in_lines, *unsplit)

    @property
    def rule(self) -> str:
        """A side that is mostly in lines was split by its author, who took its one-line texts for one sentence."""
        if not self.references_in_lines:
            return "punctuation"
        sides = zip(self[:2], self[2:], strict=True)
        return "mixed" if any(_IN_LINES_PER_STRAY * unsplit > in_lines for in_lines, unsplit in sides) else "newline"


@dataclass(frozen=True)
class _CountingLines(Fitting):
    is_bounded: ClassVar[bool] = True

    def add(self, notes: _Layout | None, examples: Examples, locate: Locate) -> _Layout:
        layout = _Layout.of(TEXT.of(examples), in_full=True)
        return layout if notes is None else self.join(notes, layout)

    def join(self, first: _Layout, second: _Layout) -> _Layout:
        return _Layout(*map(add, first, second))

    def fitted(self, metric: Any, notes: _Layout, head: Examples) -> Any:
        return metric.fitted(head)._with(sentences=notes.rule)


def flat(sentences: Sentences) -> list[Token]:
    return [token for sentence in sentences for token in sentence]


def _explanation(metric: Rouge, pairs: TextPairs) -> RawExplanation:
    ours = _sentences(metric, pairs.predictions[0])
    against = []
    for reference in pairs.references:
        theirs = _sentences(metric, reference)
        matches, count = metric.align(ours, theirs)
        steps = _steps(metric, count)
        against.append(Against(reference, steps[-1].value, flat(theirs), matches, [count], steps))
    counts = np.array(
        [[c.matches, c.prediction_units, c.reference_units] for reference in against for c in reference.counts]
    )
    row = metric.table(pairs, *counts.T).T
    value = float(metric.each(row)["value"][0])
    values = [reference.value or 0 for reference in against]
    if len(against) == 1:
        steps = []
    elif metric.references == "best":
        steps = [best_step("F", values)]
    elif metric.references == "average" and metric.average == "macro":
        steps = [
            Step("F", "the mean over the references", f"({' + '.join(map(figure, values))}) / {len(values)}", value)
        ]
    else:
        steps = _steps(metric, Count("units, summed over the references", *counts.sum(axis=0).tolist()))
    return RawExplanation(pairs.predictions[0], value, flat(ours), against, steps)


def _sentences(metric: Rouge, text: str) -> Sentences:
    cuts = {0, len(text)}
    if metric.reads_sentences:
        cuts.update(index for index, character in enumerate(text) if character == "\n")
    if metric.splits_sentences and not (metric.sentences == "mixed" and _has_lines(text)):
        cuts.update(sentence_ends(text))
    locate = metric.tokenizer.locate
    sentences = (
        [Token(token.text, start + token.start, start + token.end) for token in locate(text[start:end])]
        for start, end in pairwise(sorted(cuts))
    )
    return list(filter(None, sentences))


def _steps(metric: Rouge, count: Count) -> list[Step]:
    numbers = np.array([[count.matches], [count.prediction_units], [count.reference_units]], dtype=np.float64)
    precision, recall, value = (float(score[0]) for score in metric.scores(*numbers))

    def step(name: str, side: str, units: float, result: float) -> Step:
        filled = metric.share(figure(count.matches), figure(units))
        return Step(name, metric.share("matches", f"the {side}'s {count.kind}"), filled, result)

    return [
        step("P", "prediction", count.prediction_units, precision),
        step("R", "reference", count.reference_units, recall),
        f_step("F", precision, recall, metric.beta, value),
    ]
