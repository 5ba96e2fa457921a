"""Word and character error rates."""

import heapq
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypedDict

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Listing, Match, RawExplanation, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import Scale, Traits
from textgauge.kernels.levenshtein import END_OF_OURS, END_OF_THEIRS, Edit, EditCounts, edits, spelled_edits
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import THEIRS, Overlap
from textgauge.kernels.pairwise import NUMBERS
from textgauge.messages import with_options
from textgauge.metrics.overlap.base import (
    Costs,
    OverlapMetric,
    Size,
    empty_texts,
    measured,
    runs_together,
    tokenizer_for_language,
)
from textgauge.stats.intervals import Evidence
from textgauge.text import limits
from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.offsets import Token, Traced
from textgauge.text.pairs import TextPairs
from textgauge.text.scripts import is_segmented
from textgauge.text.tokenizers import Tokenizer

UNSPLIT_SCRIPT = Flag(
    "unsplit_script",
    "WER does not split text that is written without spaces",
    with_options("whole phrases count as single words, so the rate is too high. Use {tokenize=char}, or cer."),
)

_KINDS = ("substitutions", "deletions", "insertions")
_LISTED = {"substitution": 10, "deletion": 5, "insertion": 5}
_MOST_CONFUSIONS = 1 << 17  # different ones that a stream remembers

_PUNCTUATION = r"\p{P}+"
_SPACE = SETS[CharClass.SPACE]
_OUTER_SPACES = rf"\A{_SPACE}+|(?<!{_SPACE}){_SPACE}++\Z"
_SPARE_SPACES = rf"(?<={_SPACE}){_SPACE}+"  # as a dash between two words leaves them


class CommonEdit(TypedDict):
    edit: str  # substitution, deletion or insertion
    reference: str | None
    prediction: str | None
    count: int


@dataclass(frozen=True)
class _Totals:
    """Of some rows: the sums of their numbers, and how often each edit was made."""

    sums: Floats
    confusions: Counter[bytes]
    is_complete: bool = True

    @staticmethod
    def of(values: Array) -> "_Totals":
        spelled = b"".join(values[:, -1].tolist()).split(END_OF_OURS)[:-1]
        return _Totals(values[:, :-1].astype(np.float64).sum(axis=0), Counter(spelled))

    def __add__(self, other: "_Totals") -> "_Totals":
        confusions = self.confusions.copy()
        confusions.update(other.confusions)
        if is_too_many := len(confusions) > _MOST_CONFUSIONS:
            confusions = Counter(dict(confusions.most_common(_MOST_CONFUSIONS // 4)))
        return _Totals(self.sums + other.sums, confusions, self.is_complete and other.is_complete and not is_too_many)

    def _commonest(self) -> Iterator[CommonEdit]:
        by_kind: dict[str, list[tuple[int, bytes]]] = {kind: [] for kind in _LISTED}
        for edit, count in self.confusions.items():
            is_deletion, is_insertion = edit.endswith(END_OF_THEIRS), edit.startswith(END_OF_THEIRS)
            by_kind["deletion" if is_deletion else "insertion" if is_insertion else "substitution"].append(
                (-count, edit)
            )
        for kind, most in _LISTED.items():
            for negated, edit in heapq.nsmallest(most, by_kind[kind]):
                theirs, ours = (token.decode("utf-8", "surrogatepass") or None for token in edit.split(END_OF_THEIRS))
                yield {"edit": kind, "reference": theirs, "prediction": ours, "count": -negated}

    def details(self) -> dict[str, Any]:
        length, substitutions, deletions, insertions = map(int, self.sums)
        return {
            **dict(zip(_KINDS, (substitutions, deletions, insertions), strict=True)),
            "hits": length - substitutions - deletions,
            "reference_length": length,
            "confusions": list(self._commonest()),
            **({} if self.is_complete else {"confusions_are_lower_bounds": True}),
        }


class _SummingEdits(Summing["ErrorRate"]):
    def digest(self, values: Array) -> _Totals:
        return _Totals.of(values)

    def details(self, rows: Array, digest: Any) -> dict[str, Any]:
        totals: _Totals = digest
        return totals.details()

    def cautions(self, rows: Array, digest: Any) -> list[str]:
        return self.metric.cautions(rows)

    def evidence(self, rows: Array, digest: Any) -> Evidence | None:
        return self.metric.evidence(rows)


@dataclass(frozen=True, kw_only=True)
class ErrorRate(OverlapMetric):
    """A row is the reference's length, the edits of each kind, and last the edits spelled out."""

    traits: ClassVar[Traits] = Traits(
        TEXT, Scale(0, higher_is_better=False, percent=True), dict.fromkeys(_KINDS, Scale(0, higher_is_better=False))
    )
    folding = _SummingEdits
    unit: ClassVar[str]
    watch: ClassVar[CharClass] = CharClass.UNSPACED

    lowercase: bool = option(False, "Ignore letter case.")
    no_punct: bool = option(False, "Delete punctuation, in any script. Accents, vowel signs and symbols stay.")

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @property
    def _deleted(self) -> Sequence[str]:
        """Patterns to delete from each text, in turn."""
        return [_PUNCTUATION] if self.no_punct else []

    @property
    def _prepare(self) -> Callable[[str], str] | None:
        patterns = list(map(compiled, self._deleted))

        def prepare(text: str) -> str:
            for pattern in patterns:
                text = pattern.sub("", text)
            return text

        return prepare if patterns else None

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        prepared = pairs.map(prepare) if (prepare := self._prepare) else pairs
        counts, spelled = spelled_edits(prepared, self.tokenizer, self.watch, work.threads)
        numbers = counts.table[[THEIRS, *range(NUMBERS, NUMBERS + len(_KINDS))]].astype(np.int64)
        if not pairs.single:
            nearest = pairs.best(-self.aggregate(numbers.T.astype(np.float64))["value"])
            numbers, spelled = numbers[:, nearest], [spelled[pair] for pair in nearest.tolist()]
        values = np.empty((len(pairs), len(numbers) + 1), dtype=object, order="F")
        values[:, :-1] = numbers.T
        values[:, -1] = np.fromiter(spelled, object, len(spelled))
        return Rows(values, flags=self._flags(pairs, counts))

    def _flags(self, pairs: TextPairs, counts: Overlap) -> dict[Flag, Indices]:
        flags = empty_texts(pairs, counts.prediction_length, counts.reference_length)
        return flags | {UNSPLIT_SCRIPT: pairs.examples_of(np.flatnonzero(runs_together(counts)))}

    def summands(self, values: Array) -> Array:
        return values[:, :-1].astype(np.int64)

    def aggregate(self, totals: Floats) -> Numbers:
        length, *counts = totals.T
        return {"value": np.sum(counts, axis=0) / np.maximum(length, 1), **dict(zip(_KINDS, counts, strict=True))}

    def each(self, values: Array) -> Numbers:
        return self.aggregate(self.summands(values).astype(np.float64))

    def details(self, values: Array) -> dict[str, Any]:
        return _Totals.of(values).details()

    def evidence(self, values: Array) -> Evidence | None:
        return None if self.part else Evidence(failure=1)  # that of an empty prediction

    def costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.ERROR_RATE, ours.words * theirs.words

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_ERROR_RATE, ours.words * theirs.words

    def size_of(self, text: str) -> Size:
        return measured(text, text, self.tokenizer, by_line=False)

    def counter(self) -> CountOne | None:
        return Plan(self.tokenizer, self._prepare).pairwise(EditCounts(), self.watch)

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        rates = [sum(pair[NUMBERS:]) / pair[THEIRS] for pair in pairs]
        nearest = pairs[rates.index(min(rates))]
        return {"value": min(rates), **dict(zip(_KINDS, nearest[NUMBERS:], strict=True))}

    def _located(self, text: str) -> list[Token]:
        traced = Traced.of(text)
        for pattern in self._deleted:
            traced = traced.without(compiled(pattern))
        return (traced.lower() if self.lowercase else traced).locate(self.tokenizer(traced.text))

    def explanation(self, example: Examples) -> RawExplanation:
        prediction, references = TEXT.of(example).example(0)
        ours = self._located(prediction)
        against = [self._against(reference, ours) for reference in references]
        rates = [reference.value or 0.0 for reference in against]
        filled = f"min({', '.join(map(figure, rates))})"
        steps = [Step(self.name.upper(), "the lowest over the references", filled, min(rates))]
        return RawExplanation(prediction, min(rates), ours, against, steps if len(against) > 1 else [])

    def _against(self, reference: str, ours: list[Token]) -> Against:
        theirs = self._located(reference)
        found = edits([token.text for token in theirs], [token.text for token in ours])
        matches = []
        rows: list[tuple[str, list[str], list[str]]] = []
        for edit, is_hit in _aligned(found, len(theirs)):
            old = None if edit.theirs is None else theirs[edit.theirs]
            new = None if edit.ours is None else ours[edit.ours]
            if is_hit and old and new:
                matches.append(Match(new.text, (new.span,), (old.span,), "hit"))
            kind, texts = "hit" if is_hit else edit.kind, [token.text if token else "" for token in (old, new)]
            if rows and rows[-1][0] == kind:  # a run of one kind is one row
                rows[-1][1].append(texts[0])
                rows[-1][2].append(texts[1])
            else:
                rows.append((kind, [texts[0]], [texts[1]]))
        joiner = " " if self.unit == "words" else ""
        listed = [(kind, *(joiner.join(filter(None, side)) for side in sides)) for kind, *sides in rows]
        kinds = Counter(edit.kind for edit in found)
        value = len(found) / max(len(theirs), 1)
        divisor = f"reference {self.unit}" if theirs else "1, for an empty reference"
        steps = [
            Step("edits", " + ".join(_KINDS), " + ".join(str(kinds[kind]) for kind in _LISTED), len(found)),
            Step(self.name.upper(), f"edits / {divisor}", f"{len(found)} / {max(len(theirs), 1)}", value),
        ]
        count = Count(self.unit, len(matches), len(ours), len(theirs))
        listings = [Listing("alignment", ("edit", "reference", "prediction"), listed)] if found else []
        return Against(reference, value, theirs, matches, [count], steps, listings)


def _aligned(found: Sequence[Edit], reference_length: int) -> Iterator[tuple[Edit, bool]]:
    """The edits with the hits between them, and whether each is a hit."""
    i = j = 0
    for edit in [*found, Edit(reference_length, None)]:
        while (i < edit.theirs) if edit.theirs is not None else (j < (edit.ours or 0)):
            yield Edit(i, j), True
            i, j = i + 1, j + 1
        if edit.theirs != reference_length:
            yield edit, False
            i, j = i + (edit.theirs is not None), j + (edit.ours is not None)


@dataclass(frozen=True, kw_only=True)
class Wer(ErrorRate):
    """Word error rate: the fewest edits that turn the reference into the prediction, per reference word.

    Case and punctuation count by default, and numbers are not spelled out. The part `confusions` has the commonest
    edits; a stream remembers 131,072 different ones.

    Formula: (substitutions + deletions + insertions) / reference words, both summed over the corpus. A deletion is a
    reference word that the prediction lacks. With several references, an example takes the one with the lowest
    rate. Without reference words the divisor is 1.
    Range: 0 upwards, lower is better. A prediction much longer than its reference passes 1.
    Blind to: meaning, and how near a wrong word is. By default case counts, and punctuation is part of its word.
    Canonical scorer: jiwer, except that any whitespace splits words.

    >>> Wer().score(["the cat sat on mat"], ["the cat sits on the mat"]).value
    0.3333333333333333
    """

    name = "wer"
    unit = "words"
    fast_path = True
    usual: ClassVar[Mapping[str, str]] = {"tokenize": "none"}

    tokenize: Literal["auto", "none", "zh", "char"] = option(
        "auto",
        "none splits at whitespace; zh also parts Chinese characters and punctuation; char takes each character. "
        "auto goes by the references' script.",
    )

    @classmethod
    def options_for_language(cls, lang: str) -> dict[str, Any]:
        return tokenizer_for_language(lang)

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer("whitespace" if self.tokenize in ("auto", "none") else self.tokenize, self.lowercase)


@dataclass(frozen=True, kw_only=True)
class Cer(ErrorRate):
    """Character error rate: the fewest edits that turn the reference into the prediction, per reference character.

    Formula: as `wer`, over code points. Whitespace counts, except at either end of a text.
    Range: 0 upwards, lower is better.
    Blind to: meaning, and where words end. A letter with a combining mark is two characters.
    Canonical scorer: jiwer.

    >>> Cer().score(["the cat"], ["the cart"]).value
    0.125
    """

    name = "cer"
    unit = "characters"
    watch = CharClass.NONE
    fast_path = True
    usual: ClassVar[Mapping[str, str]] = {"spaces": "count"}

    spaces: Literal["auto", "count", "ignore"] = option(
        "auto", "Whether whitespace is a character. auto ignores it if a side is Chinese or the like, cut into words."
    )

    @property
    def counts_words(self) -> bool:
        return False

    @property
    def joins_pieces(self) -> bool:
        return True

    def choices(self, examples: Examples) -> dict[str, str]:
        if self.spaces != "auto":
            return {}
        return {"spaces": "ignore" if any(map(is_segmented, self.texts(examples).sides())) else "count"}

    def choice_keys(self, examples: Examples) -> Sequence[object]:
        if self.spaces != "auto":
            return super().choice_keys(examples)
        return [is_segmented([ours]) or is_segmented(theirs[:1]) for ours, theirs in self.texts(examples)]

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer("char" if self.spaces == "ignore" else "char+space", self.lowercase)

    @property
    def _deleted(self) -> Sequence[str]:
        return [_PUNCTUATION, _SPARE_SPACES, _OUTER_SPACES] if self.no_punct else [_OUTER_SPACES]

    @property
    def _prepare(self) -> Callable[[str], str] | None:
        return super()._prepare if self.no_punct else str.strip  # the same, and quicker

    def counter(self) -> CountOne | None:
        prepare = self._prepare or str

        def unless_segmented(text: str) -> str | None:
            return prepare(text) if text.isascii() or not is_segmented([text]) else None

        plan = Plan(self.tokenizer, unless_segmented if self.spaces == "auto" else prepare)
        return plan.pairwise(EditCounts(), self.watch)
