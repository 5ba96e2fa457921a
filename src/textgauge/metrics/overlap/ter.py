"""TER."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from textgauge.arrays import Array, Floats, Number, quotient
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Listing, Match, RawExplanation, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import Scale, Traits
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import THEIRS
from textgauge.kernels.pairwise import NUMBERS
from textgauge.kernels.shifts import MOST_TRIES, Shift, ShiftSearch, edit_script
from textgauge.messages import SpecOption, Term, with_options
from textgauge.metrics.overlap.base import Costs, OverlapMetric, Size, empty_texts, measured, runs_together
from textgauge.stats.intervals import Evidence
from textgauge.text import limits
from textgauge.text.characters import CharClass
from textgauge.text.languages import BY_CHARACTER
from textgauge.text.offsets import Token
from textgauge.text.pairs import TextPairs
from textgauge.text.tercom import Tercom
from textgauge.text.tokenizers import Tokenizer

_NORMALIZED = SpecOption("normalized", "true")
UNSPLIT_SCRIPT = Flag(
    "unsplit_script",
    "TER does not split text that is written without spaces",
    "whole phrases count as single words, so the rate is too high. "
    + Term(
        "asian_ter",
        "Use ",
        SpecOption("tokenize", "zh"),
        " for Chinese, and ",
        SpecOption("tokenize", "char"),
        " for the rest.",
    ),
)
SPLIT_TWICE = Flag(
    "reference_split_twice",
    Term("normalized_ter", _NORMALIZED) + " splits a reference further than it would the same " + Term("prediction"),
    "sacrebleu normalises references twice, so even a perfect "
    + Term("prediction")
    + " needs edits there. Put a space between 's and a following full stop or comma in both texts.",
)
CUT_SHORT = Flag(
    "shift_search_cut_short",
    f"the search for shifts stopped at its limit of {MOST_TRIES:,} tries",
    "that is sacrebleu's limit, and the rate may be too high there. Score long texts sentence by sentence.",
)

_EDITS = ("shifts", "substitutions", "deletions", "insertions")


@dataclass(frozen=True, kw_only=True)
class Ter(OverlapMetric):
    """The edits that turn the prediction into a reference, per reference word. Moving a phrase is one edit.

    Two habits of sacrebleu are kept, each with a warning, so that the numbers compare. The search for shifts stops
    after 1,000 tries, so the rate of a text of several hundred words may be too high (`shift_search_cut_short`). With
    `normalized`, references are tokenised twice (`reference_split_twice`).

    Formula: (shifts + substitutions + deletions + insertions) / reference words, both summed over the corpus.
    With several references, an example takes the fewest edits and the mean length. Without reference words
    the rate is 1, or 0 if there is nothing to delete either.
    Range: 0 upwards, lower is better. A prediction much longer than its reference passes 1.
    Blind to: meaning, and how much an edit matters. By default punctuation is part of the word next to it.
    Canonical scorer: sacrebleu.
    Reference: Snover et al. (2006), A Study of Translation Edit Rate with Targeted Human Annotation.

    >>> Ter().score(["on Monday we left early"], ["we left late on Monday"]).value
    0.4
    """

    name = "ter"
    traits: ClassVar[Traits] = Traits(TEXT, Scale(0, higher_is_better=False, percent=True))
    folding = Summing
    fast_path = True
    usual: ClassVar[Mapping[str, str]] = {"tokenize": "tercom"}

    tokenize: Literal["auto", "tercom", "zh", "char", "none"] = option(
        "auto",
        "tercom and none split at spaces; zh implies normalized and asian_support; char takes each character. "
        "auto goes by the references' script.",
    )
    case_sensitive: bool = option(False, "Tell letter cases apart.")
    normalized: bool = option(False, "Split punctuation and 's from words, and decode XML entities.")
    no_punct: bool = option(False, 'Delete the marks . , ? : ; ! " ( ).')
    asian_support: bool = option(
        False, "With normalized, split Chinese characters and CJK marks; with no_punct, delete CJK marks too."
    )

    @classmethod
    def options_for_language(cls, lang: str) -> dict[str, Any]:
        if lang == "zh":
            return {"normalized": True, "asian_support": True}
        return {"tokenize": "char"} if lang in BY_CHARACTER else {}

    @property
    def follows_script(self) -> bool:
        """With asian_support, the user has asked for sacrebleu's way with these scripts."""
        return self.tokenize == "auto" and not self.asian_support

    def choices(self, examples: Examples) -> dict[str, str]:
        if self.tokenize == "auto" and self.asian_support:
            return self.tokenizer_choice("spaced")
        return super().choices(examples)

    @property
    def tercom(self) -> Tercom:
        chinese = self.tokenize == "zh"
        asian_support = self.asian_support or chinese or self.tokenize == "char"
        return Tercom(not self.case_sensitive, self.normalized or chinese, self.no_punct, asian_support)

    @property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer("char" if self.tokenize == "char" else "whitespace", lowercase=not self.case_sensitive)

    def _prepared(self, pairs: TextPairs) -> tuple[TextPairs, list[int]]:
        """The texts with spaces between their words, and the pairs whose reference a second pass has changed."""
        if not self.tercom.normalized:
            return pairs.map(self.tercom) if self.no_punct else pairs, []
        once = pairs.map(self.tercom)
        if not self.normalized:  # only that option asks for sacrebleu's second pass
            return once, []
        twice = list(map(self.tercom, once.references))
        return replace(once, references=twice), [k for k, text in enumerate(twice) if text != once.references[k]]

    # A row: the references' mean length, then the edits of each kind to the nearest reference.

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        prepared, split_twice = self._prepared(pairs)
        lengths = ShiftSearch().run(prepared, self._tokenizer, CharClass.UNSPACED, work.threads)
        edits, cut_short = lengths.table[NUMBERS:-1], lengths.table[-1]
        mean_length = pairs.reduce(np.add, lengths.reference_length) / pairs.sizes
        flags = empty_texts(pairs, lengths.prediction_length, lengths.reference_length) | {
            UNSPLIT_SCRIPT: pairs.examples_of(np.flatnonzero(runs_together(lengths))),
            SPLIT_TWICE: pairs.examples_of(np.array(split_twice, dtype=np.intp)),
            CUT_SHORT: pairs.examples_of(np.flatnonzero(cut_short)),
        }
        return Rows(np.vstack([mean_length, edits[:, pairs.best(-edits.sum(axis=0))]]).T, flags=flags)

    def aggregate(self, totals: Floats) -> Numbers:
        return {"value": _rate(totals[:, 1:].sum(axis=1), totals[:, 0])}

    def evidence(self, values: Array) -> Evidence:
        return Evidence(failure=1)  # that of an empty prediction

    def costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.TER, ours.words + theirs.words

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_TER, ours.words + theirs.words

    def size_of(self, text: str) -> Size:
        return measured(text, self.tercom(text) if self.tercom.normalized else text, self._tokenizer, by_line=False)

    def counter(self) -> CountOne | None:
        tercom = self.tercom

        def if_stable(text: str) -> str | None:
            once = tercom(text)
            return once if tercom(once) == once else None

        prepare = tercom if tercom.normalized or self.no_punct else None
        plan = Plan(self._tokenizer, if_stable if self.normalized else prepare)
        return plan.pairwise(ShiftSearch(), CharClass.UNSPACED)

    def row_of(self, pairs: list[PairCounts]) -> list[float] | None:
        """The references' mean length and the fewest edits. None if a search was cut short."""
        if any(pair[-1] for pair in pairs):
            return None
        return [sum(pair[THEIRS] for pair in pairs) / len(pairs), min(sum(pair[NUMBERS:-1]) for pair in pairs)]

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        return None if (row := self.row_of(pairs)) is None else {"value": _rate(row[1], row[0])}

    def details(self, values: Array) -> dict[str, Any]:
        length, *edits = values.sum(axis=0).tolist()
        return {"edits": int(sum(edits)), **dict(zip(_EDITS, map(int, edits), strict=True)), "reference_length": length}

    def option_cautions(self) -> list[str]:
        if self.asian_support and not (self.tercom.normalized or self.no_punct):
            return [
                with_options(
                    "ter: asian_support does nothing by itself. Add {normalized=true} to split Chinese characters."
                )
            ]
        return []

    def explanation(self, example: Examples) -> RawExplanation:
        pairs = TEXT.of(example)
        prepared, _ = self._prepared(pairs)
        originals, spaced = ([*texts.predictions, *texts.references] for texts in (pairs, prepared))
        split = self._tokenizer
        ours, *located = (self.tercom.locate(text, split(words)) for text, words in zip(originals, spaced, strict=True))
        against = [_against(self, text, ours, theirs) for text, theirs in zip(pairs.references, located, strict=True)]
        if len(against) == 1:
            return RawExplanation(pairs.predictions[0], against[0].value, ours, against)
        edits, lengths = (
            [int(reference.steps[0].value or 0) for reference in against],
            [len(theirs) for theirs in located],
        )
        mean_length = sum(lengths) / len(lengths)
        mean = f"({' + '.join(map(str, lengths))}) / {len(lengths)}"
        steps = [
            Step("edits", "the fewest over the references", f"min({', '.join(map(str, edits))})", min(edits)),
            Step("reference words", "the mean over the references", mean, mean_length),
            _rate_step(self, min(edits), mean_length),
        ]
        return RawExplanation(pairs.predictions[0], steps[-1].value, ours, against, steps)


def _rate(edits: Number, length: Number) -> Number:
    return quotient(edits, length, 1.0) * (edits > 0)


_KINDS = ("shift", "substitute", "delete", "insert")
_COLUMNS = ("edit", "prediction", "reference", "where")


def _against(metric: Ter, reference: str, ours: list[Token], theirs: list[Token]) -> Against:
    script = edit_script([token.text for token in ours], [token.text for token in theirs])
    shifted, moved, rows = _replay(script.shifts, ours)
    matches = []
    for kind, i, j in script.edits:
        old = [] if kind == "insert" else shifted[i - 1 : i]
        new = [] if kind == "delete" else theirs[j - 1 : j]
        if kind == "keep":
            matches.append(Match(old[0].text, (old[0].span,), (new[0].span,), "shifted" if old[0] in moved else "kept"))
        else:
            rows.append((kind, _words(old), _words(new), _after(theirs, j - len(new))))
    kinds = Counter(row[0] for row in rows)
    filled = " + ".join(str(kinds[kind]) for kind in _KINDS)
    steps = [
        Step("edits", "shifts + substitutions + deletions + insertions", filled, len(rows)),
        _rate_step(metric, len(rows), len(theirs)),
    ]
    count = Count("words", len(matches), len(ours), len(theirs))
    listings = [Listing("edits", _COLUMNS, rows)] if rows else []
    return Against(reference, steps[-1].value, theirs, matches, [count], steps, listings)


def _replay(
    shifts: list[Shift], tokens: list[Token]
) -> tuple[list[Token], set[Token], list[tuple[str, str, str, str]]]:
    """The tokens after the shifts, those that were moved, and a row for each shift."""
    moved: set[Token] = set()
    rows = []
    for shift in shifts:
        phrase = tokens[shift.start : shift.start + shift.length]
        moved.update(phrase)
        tokens = shift.apply(tokens)
        rows.append(("shift", _words(phrase), _words(phrase), _after(tokens, tokens.index(phrase[0]))))
    return tokens, moved, rows


def _words(tokens: Sequence[Token]) -> str:
    return " ".join(token.text for token in tokens)


def _after(tokens: Sequence[Token], place: int) -> str:
    return f"after {tokens[place - 1].text}" if place else "at the start"


def _rate_step(metric: Ter, edits: int, length: float) -> Step:
    value = float(metric.aggregate(np.array([[length, edits]], dtype=np.float64))["value"][0])
    if not length:
        return Step("TER", "min(edits, 1) without reference words", f"min({edits}, 1)", value)
    return Step("TER", "edits / reference words", f"{edits} / {figure(length)}", value)
