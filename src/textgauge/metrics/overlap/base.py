"""What the overlap metrics share: their warnings, their limits, and the fast path from one example to its numbers."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from textgauge import backend
from textgauge.arrays import Array, Indices
from textgauge.core.examples import Examples
from textgauge.core.folding.folding import Summing
from textgauge.core.rows import Flag, Numbers
from textgauge.core.single_example import SingleExampleMetric
from textgauge.core.text_input import TEXT, TOKENS_FROM, look_like_tokens
from textgauge.core.text_metric import WordMetric
from textgauge.kernels.all_pairs import AllPairs
from textgauge.kernels.one_example import CountOne, PairCounts
from textgauge.kernels.overlap import OURS, THEIRS, WATCHED, Overlap, Wanted, count_overlap
from textgauge.kernels.survey import plain_pair_test
from textgauge.messages import SpecOption, Term
from textgauge.text import limits
from textgauge.text.answers.reasoning import may_hold_reasoning
from textgauge.text.characters import compiled
from textgauge.text.languages import BY_CHARACTER
from textgauge.text.limits import Limit
from textgauge.text.pairs import TextPairs
from textgauge.text.scripts import script_of
from textgauge.text.subwords import may_have_pieces
from textgauge.text.tokenizers import Tokenizer

EMPTY_PREDICTION = Flag(
    "empty_prediction",
    "the " + Term("prediction") + " is empty",
    "empty " + Term("prediction") + "s stay in the score.",
)
WORDLESS_PREDICTION = Flag(
    "wordless_prediction",
    "no word of the " + Term("prediction") + " is left after tokenising",
    "it counts as empty and stays in the score.",
)
EMPTY_REFERENCE = Flag(
    "empty_reference",
    "a reference is empty or has no words",
    "it counts as a real reference that nothing matches, so remove it if it stands for a missing one.",
)

_SCRIPTS = (
    ("Japanese", r"[\p{Hiragana}\p{Katakana}]"),
    ("Chinese", r"\p{Han}"),
    ("Thai", r"\p{Thai}"),
)
_SAMPLED_EXAMPLES = 200
UNSPLIT_PER_TOKEN = 6  # text that the user has segmented stays below this

_TOKENS_PER_CHARACTER = 2  # at most: İ becomes two in lower case


def tokenizer_for_language(lang: str) -> dict[str, Any]:
    """The option `tokenize`, for a language that is written without spaces."""
    if lang == "zh":
        return {"tokenize": "zh"}
    return {"tokenize": "char"} if lang in BY_CHARACTER else {}


def tokenizer_term(rule: str) -> Term:
    """The tokeniser in use. A page names it otherwise than one that it advises."""
    return Term(f"tokenizer_{rule}", SpecOption("tokenize", rule))


def empty_texts(pairs: TextPairs, prediction_length: Array, reference_length: Array) -> dict[Flag, Indices]:
    """Flags for the texts without tokens, from the lengths per pair."""
    flags = {}
    if np.count_nonzero(prediction_length) < len(prediction_length):
        wordless = np.flatnonzero(pairs.firsts(prediction_length) == 0)
        blank = np.array([not pairs.predictions[index].strip() for index in wordless.tolist()])
        flags = {EMPTY_PREDICTION: wordless[blank], WORDLESS_PREDICTION: wordless[~blank]}
    if np.count_nonzero(reference_length) < len(reference_length):
        flags[EMPTY_REFERENCE] = pairs.examples_of(np.flatnonzero(reference_length == 0))
    return flags


def runs_together(overlap: Overlap) -> Array:
    """Which pairs have far more letters of unspaced scripts, the watched characters, than words."""
    tokens = overlap.prediction_length + overlap.reference_length
    return np.asarray(overlap.watched > UNSPLIT_PER_TOKEN * tokens)


def unsplit_scripts(
    pairs: TextPairs, unsplit: Array, rule: str, options: Mapping[str, str], otherwise: str
) -> dict[Flag, Indices]:
    """Flag the pairs marked in `unsplit`, with the advice for their language: from `options`, or `otherwise`."""
    if not unsplit.any():
        return {}
    examples = pairs.examples_of(np.flatnonzero(unsplit))
    sample = examples[:_SAMPLED_EXAMPLES].tolist()
    text = "".join(pairs.predictions[index] + pairs.references[pairs.starts[index]] for index in sample)
    counts = {name: len(compiled(pattern).findall(text)) for name, pattern in _SCRIPTS}
    counts["Japanese"] *= 10  # Japanese is written in Han characters too, so a little kana decides
    language = max(counts, key=counts.__getitem__) if any(counts.values()) else "an unspaced script's"
    flag = Flag(
        "unsplit_script",
        tokenizer_term(rule) + f" does not split the {language} text",
        "whole phrases count as single words, so the score is too low. " + options.get(language, otherwise) + ".",
    )
    return {flag: examples}


class Size(NamedTuple):
    """Of one text, or of several as arrays."""

    characters: Any
    words: Any
    sentences: Any
    longest_sentence: Any

    @staticmethod
    def at_most(characters: Any) -> "Size":
        return Size(characters, *[_TOKENS_PER_CHARACTER * characters] * 3)


Costs: TypeAlias = Iterable[tuple[Limit, Any]]  # what a pair adds under each limit; never less for a larger pair
Cost: TypeAlias = Callable[[Size, Size], Costs]


def measured(text: str, prepared: str, tokenizer: Tokenizer, by_line: bool) -> Size:
    """Stop words count too, and nothing is stemmed."""
    lines = prepared.split("\n") if by_line else [prepared]
    pairs = TextPairs([""], lines, np.array([0, len(lines)]))
    words = count_overlap(pairs, Tokenizer(tokenizer.rule, tokenizer.lowercase), Wanted()).reference_length
    return Size(len(text), int(words.sum()), np.count_nonzero(words), int(words.max()))


def check_sizes(pairs: TextPairs, cost: Cost, size_of: Callable[[str], Size], task: str) -> None:
    """Bounds from the lengths clear nearly every example, so only the very large ones are tokenised twice."""
    in_python = backend.native() is None

    def threshold(limit: Limit) -> float:
        return min(limit.most, limit.slow_in_python) if in_python else limit.most

    largest = Size.at_most(float(pairs.longest))
    if all(amount * pairs.most_references <= threshold(limit) for limit, amount in cost(largest, largest)):
        return
    suspect = np.zeros(len(pairs), np.bool_)
    for limit, amounts in cost(*map(Size.at_most, pairs.lengths())):
        suspect |= pairs.reduce(np.add, amounts) > threshold(limit)
    slow = False
    for index in np.flatnonzero(suspect).tolist():
        prediction, references = pairs.example(index)
        sizes: Array = np.array(list(map(size_of, chain([prediction], references))), dtype=np.float64)
        for limit, amounts in cost(Size(*sizes[0]), Size(*sizes[1:].T)):
            if (amount := float(np.sum(amounts))) > limit.most:
                raise limit.refusal(amount, task, index)
            slow |= amount > threshold(limit)
    if slow:
        _announce_slowness(task)


@cache
def _announce_slowness(task: str) -> None:
    """A log line and not a warning on the score, which must be the same under either backend."""
    import logging

    logging.getLogger("textgauge").warning(
        "textgauge: an example is so large that the Python kernels may need minutes or hours %s. "
        "The native kernels, which need a C++20 compiler at install time, are far faster.",
        task,
    )


class OverlapMetric(WordMetric, SingleExampleMetric):
    chunks_for_progress = True
    # Whether `counter` and `numbers_of` give what the full path does. A subclass may have changed any step of that,
    # so this is not inherited.
    fast_path: ClassVar[bool] = False
    _count_one: ClassVar[Any] = None  # set on an instance by its first fast call
    _is_plain: ClassVar[Any] = None  # likewise
    folding = Summing

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        cls.fast_path = vars(cls).get("fast_path", False)

    @abstractmethod
    def counter(self) -> CountOne | None:
        """A standing kernel that counts as `measure` does, or None where there is none."""

    @abstractmethod
    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        """One example's value and numeric parts from its counts, by the formulas that the arrays go through.

        None where the full path has a warning of this metric's own.
        """

    def numbers_of_all_pairs(self, pairs: AllPairs) -> Iterator[Numbers] | None:
        """Each pair's own numbers, for some candidates at a time, with each text prepared once.

        They broadcast to (candidates, references). None where there is no kernel for that. Only for `fast_path`.
        """
        return None

    def costs(self, ours: Size, theirs: Size) -> Costs:
        """What scoring a pair adds under each limit. A metric whose cost is linear needs none."""
        return ()

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        return ()

    def size_of(self, text: str) -> Size:
        return Size.at_most(len(text))

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        pairs = TEXT.of(examples)
        if explained:
            characters = sum(len(pairs.predictions[0]) + len(reference) for reference in pairs.references)
            if characters > limits.EXPLAINED.most:
                raise limits.EXPLAINED.refusal(characters, f"to explain {self.name}", 0)
            check_sizes(pairs, self.explaining_costs, self.size_of, f"to explain {self.name}")
        check_sizes(pairs, self.costs, self.size_of, f"for {self.name}")

    @property
    def watched_per_token(self) -> float:
        """More watched characters than this in a pair draw a warning."""
        return UNSPLIT_PER_TOKEN

    def option_cautions(self) -> list[str]:
        """Warnings that the options draw, whatever the examples."""
        return []

    def cautions(self, values: Array) -> list[str]:
        return self.option_cautions()

    def whole(self) -> Self:
        return self if self.part is None else self._with(part=None)

    @property
    def reusable(self) -> bool:
        """Whether its spec builds an equal metric every time. One that names a file may not."""
        return self.fast_path

    @property
    def has_fast_path(self) -> bool:
        return self.fast_path and not self.signed and not self.composes and not self.option_cautions()

    def standing_counter(self) -> CountOne | None:
        """`counter`, for a metric that may have options left at "auto"."""
        return self.counter()

    def fast_counts(self, prediction: Any, reference: Any, blank: bool = False) -> list[PairCounts] | None:
        """The counts of each pair, unless the example is declined or something in its texts draws a warning.

        With `blank`, the caller warns of an empty prediction itself.
        """
        count = self._count_one
        if count is None:
            if (count := self.standing_counter() if self.has_fast_path else _decline) is None:
                return None
            self._set_field("_count_one", count)
            self._set_field("_is_plain", plain_pair_test())
        pairs: list[PairCounts] | None = count(prediction, reference)
        if not pairs or not (pairs[0][OURS] or (blank and not prediction.strip())):
            return None
        for pair in pairs:
            if not pair[THEIRS]:
                return None
            if pair[WATCHED] and (
                pair[WATCHED] > self.watched_per_token * (pair[OURS] + pair[THEIRS])
                or self._for_script_of(reference) is not None
            ):
                return None
        return None if len(pairs) >= TOKENS_FROM and look_like_tokens([prediction], reference) else pairs

    def fast_value(self, prediction: Any, reference: Any, own: bool) -> float | None:
        # The commonest example is spared every further look.
        is_plain = self._is_plain
        pairs = self._count_one(prediction, reference) if is_plain and is_plain(prediction, reference) else None
        if not (pairs and (pair := pairs[0])[OURS] and pair[THEIRS] and not pair[WATCHED]):
            if (pairs := self.fast_counts(prediction, reference)) is None:
                other = self._for_script_of(reference)
                return None if other is None else other.fast_value(prediction, reference, own)
            if self._needs_preparing(prediction, reference):
                return None
        numbers = self.numbers_of(pairs, own)
        return float(numbers[self.part or "value"]) if numbers else None

    def _needs_preparing(self, prediction: str, reference: Any) -> bool:
        if may_hold_reasoning(prediction) and self.drops_reasoning:
            return True
        references = reference if isinstance(reference, str) else "".join(reference)
        return self.subwords != "keep" and may_have_pieces(prediction + references)

    @cached_property
    def _by_script(self) -> dict[str, Self]:
        return {script: self._with(tokenize=script) for script in ("zh", "char")}

    def _for_script_of(self, reference: Any) -> Self | None:
        """This metric as one example in an unspaced script settles it. None where there is nothing to settle."""
        first = reference[0] if type(reference) in (list, tuple) and reference else reference
        if not (self.follows_script and isinstance(first, str)):
            return None
        return self._by_script.get(script_of(first))

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_count_one", "_is_plain", "_by_script")
        }


def by_columns(formula: Callable[[Any], Mapping[str, Any]], rows: Array) -> Numbers:
    """A formula that takes a row of numbers or a list of columns, on all these rows. One row needs no arrays."""
    if len(rows) == 1:
        return {name: np.array([number]) for name, number in formula(rows[0].astype(np.float64).tolist()).items()}
    return formula(list(np.ascontiguousarray(rows.T, dtype=np.float64)))


def _decline(prediction: Any, reference: Any) -> None:
    return None
