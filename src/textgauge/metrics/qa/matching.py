"""Exact match and token F1 of short answers, with their input and the words that they compare."""

import re
import string
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.base_metric import Work
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Against, Count, Match, RawExplanation, Step, figure
from textgauge.core.folding.folding import SummingAll
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.text_input import MIXED_FORMS, TEXT, refuse_as_text
from textgauge.core.text_metric import WordMetric
from textgauge.core.traits import FRACTION, Traits
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.data.formats.squad import SquadAnswers
from textgauge.errors import ExampleError, shown
from textgauge.kernels.survey import is_text
from textgauge.messages import Advice, SpecOption
from textgauge.metrics.overlap.explaining import matched_ngrams
from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.normal_forms import normalized
from textgauge.text.offsets import Token, Traced
from textgauge.text.pairs import TextPairs
from textgauge.text.scripts import BLOCK_SIZE, Census

Rule = Literal["squad", "strict", "none"]

_REMEMBERED_TEXTS = 1024
_ARTICLES = ("a", "an", "the")
_ARTICLE = re.compile(rf"\b(?:{'|'.join(_ARTICLES)})\b")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_UNSPACED = SETS[CharClass.UNSPACED]
_LETTER_OR_REST = rf"{_UNSPACED}\p{{M}}*|[^{_UNSPACED}]+"
_STRICT_WORD = (
    rf"(?<![[\w.,]--{_UNSPACED}])[-−–－]?\.?\d+(?:[.,:/]\d+)*"  # a number, with its sign and its separators
    r"|\d+(?:[.,:/]\d+)*"
    rf"|{_UNSPACED}\p{{M}}*"
    rf"|[[\p{{L}}\p{{M}}\p{{Nl}}\p{{No}}]--{_UNSPACED}]+"
    r"|[\p{S}%#&@]"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")

MISSING_ANSWER = Flag("missing_answer", "the system gave no answer", "each scores 0 and stays in the score.")
EMPTY_GOLD = Flag(
    "empty_gold",
    'a gold answer (such as "A" or ".") normalises to nothing',
    "SQuAD's rule drops it, and a question left without one counts as unanswerable."
    + Advice(" ", SpecOption("normalize", "strict"), " keeps it."),
)

UNSPLIT = Flag(
    "unsplit_words",
    "the answers share characters of a script without spaces",
    "token_f1 takes each run of them for one word, and gives no partial credit."
    + Advice(" ", SpecOption("normalize", "strict"), " splits them."),
)

_GROUPS = dict.fromkeys(("answerable", "unanswerable"), FRACTION)

Scores = tuple[float, ...]


class Answered(NamedTuple):
    answer: str | None  # None: the system gave none, which is not the same as saying that there is none
    no_answer_probability: float
    gold: list[str]


def _text(value: Any, column: str, index: int) -> str:
    if isinstance(value, str):
        return value if is_text(value) else refuse_as_text(value, column, index)
    if isinstance(value, Real) and not is_missing(value):  # a year, which a table has taken for a number
        return str(value).removesuffix(".0")
    fix = 'give a text; "" says that the question has no answer.'
    if column == "references":
        fix = "give a text or a list of texts; [] marks an unanswerable question."
    cause = "the answer is missing." if is_missing(value) else f"{shown(value)} is not an answer."
    raise ExampleError(cause, column, index, fix=fix)


def _gold(reference: Any, index: int) -> list[str]:
    """SQuAD's own layouts work too: [{"text": ...}], and {"text": [...]} perhaps under "answers"."""
    if isinstance(reference, Mapping) and (key := next((k for k in ("answers", "text") if k in reference), None)):
        return _gold(reference[key], index)
    answers = members(reference) if is_collection(reference) else [reference]
    texts = (answer.get("text", answer) if isinstance(answer, Mapping) else answer for answer in answers)
    return list(dict.fromkeys(_text(text, "references", index) for text in texts))


def _reply(prediction: Any) -> Any:
    if isinstance(prediction, str) or not isinstance(prediction, Mapping):
        return prediction
    return next((prediction[key] for key in ("text", "prediction_text", "answer") if key in prediction), prediction)


def _answered(prediction: Any, reference: Any, index: int) -> Answered:
    probability: Any = 0.0
    if isinstance(prediction, Mapping):
        probability = prediction.get("no_answer_probability", 0.0)
        if not isinstance(probability, Real) or is_missing(probability):
            cause = f"no_answer_probability cannot be {shown(probability)}."
            raise ExampleError(cause, "predictions", index, fix="give a number.")
        prediction = _reply(prediction)
    answer = None if is_missing(prediction) else _text(prediction, "predictions", index)
    return Answered(answer, float(probability), _gold(reference, index))


def _is_answer(item: object) -> bool:
    return isinstance(item, str) or (isinstance(item, dict) and "text" in item)


class AnswerInput(InputKind[list[Answered]]):
    name = "answer"
    prediction = 'a text; "" says that there is no answer'
    reference = "a text, or a list of texts; [] for an unanswerable question"
    takes_replies = True

    def replies(self, examples: Examples) -> list[Any]:
        return list(map(_reply, examples.predictions))

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        return {**prediction, "text": answer} if isinstance(prediction, Mapping) else answer

    def read(self, examples: Examples) -> list[Answered]:
        return list(map(_answered, examples.predictions, examples.references or [], range(len(examples))))

    def from_cell(self, cell: str, column: str) -> Any:
        structure = spelled_structure(cell) if column == "references" else None
        if isinstance(structure, dict) and "text" in structure:
            return structure
        # An answer may itself look like a list, as [0, 1] does.
        return structure if isinstance(structure, list) and all(map(_is_answer, structure)) else cell


ANSWERS = AnswerInput()


def answer_texts(examples: Examples) -> TextPairs:
    """The answers and the gold answers as plain texts, with "" for none."""

    def as_texts() -> TextPairs:
        answered = ANSWERS.of(examples)
        return TEXT.read(
            Examples([example.answer or "" for example in answered], [example.gold or [""] for example in answered])
        )

    return examples.remembered(answer_texts, as_texts)


def words(text: str, rule: Rule, split_letters: bool = False) -> list[str]:
    """With `split_letters`, each letter of an unspaced script is a word under any rule.

    >>> words("The well-known U.S.", "squad"), words("The “Oslo” of -2.5 or 1,000", "strict")
    (['wellknown', 'us'], ['oslo', 'of', '-2.5', 'or', '1000'])
    """
    if split_letters:
        return [piece for word in words(text, rule) for piece in compiled(_LETTER_OR_REST).findall(word)]
    if rule == "squad":
        return _ARTICLE.sub(" ", _PUNCTUATION.sub("", text.lower())).split()
    return text.split() if rule == "none" else _strict_words(text)


def tokens(text: str, rule: Rule, split_letters: bool = False) -> list[Token]:
    """`words`, with their offsets."""
    if rule == "strict":
        return _strict_tokens(text)
    traced = Traced.of(text)
    if rule == "squad":
        traced = traced.lower()
        kept = [index for index, character in enumerate(traced.text) if character not in string.punctuation]
        blanked = _ARTICLE.sub(lambda found: " " * len(found[0]), "".join(traced.text[index] for index in kept))
        traced = Traced(blanked, [traced.origins[index] for index in kept])
    return traced.locate(words(text, rule, split_letters))


def share_unspaced(ours: list[str], golds: Iterable[list[str]]) -> bool:
    """Whether words that match no gold word have a character of a script without spaces in common with one."""
    if all(map(str.isascii, ours)):
        return False
    theirs = set().union(*golds)
    shared = set("".join(set(ours) - theirs)) & set("".join(theirs - set(ours)))
    return not all(map(str.isascii, shared)) and bool(compiled(_UNSPACED).search("".join(shared)))


def _strict_words(text: str) -> list[str]:
    pattern = compiled(_STRICT_WORD)
    found: list[str] = []
    for piece in text.split():  # most are plain words, which need no pattern
        found += [piece.lower()] if piece.isascii() and piece.isalpha() else map(_folded, pattern.findall(piece))
    if len(found) > 1 and found[0] in _ARTICLES and text[next(pattern.finditer(text)).end()].isspace():
        return found[1:]
    return found or text.split()  # an answer that is all punctuation is still an answer


def _strict_tokens(text: str) -> list[Token]:
    kept, spans = _strict_words(text), [word.span() for word in compiled(_STRICT_WORD).finditer(text)]
    if not spans:
        return Traced.of(text).locate(kept)
    return [Token(word, *span) for word, span in zip(kept, spans[-len(kept) :], strict=True)]


def _folded(word: str) -> str:
    if word.isascii() and "," not in word:
        return word.lower()
    word = normalized("NFKC", normalized("NFKC", word).casefold())
    word = word.replace("−", "-").replace("–", "-")
    return word.replace(",", "") if _THOUSANDS.fullmatch(word) else word


class _Prepared(NamedTuple):
    answer: str | None
    words: list[str]
    gold: dict[str, list[str]]  # the gold answers that count, with their words; "" alone if there is none
    lost_gold: bool


@dataclass(frozen=True, kw_only=True)
class _AnswerMetric(WordMetric):
    traits: ClassVar[Traits] = Traits(ANSWERS, FRACTION, _GROUPS)
    measures: ClassVar[tuple[str, ...]] = ("value",)  # what `against` returns
    folding = SummingAll
    usual: ClassVar[Mapping[str, str]] = {"normalize": "strict", "tokenize": "words"}

    normalize: Literal["auto", "strict", "squad", "none"] = option(
        "auto",
        "strict drops case and the punctuation of all scripts but keeps signs, decimals and symbols; squad drops "
        "case, ASCII punctuation and articles; none compares the texts as they are. auto is strict, but squad for "
        "SQuAD's own files.",
    )
    threshold: float = option(1.0, "A prediction whose no_answer_probability is above this counts as empty.")

    @abstractmethod
    def against(self, answer: str, gold: str, ours: list[str], theirs: list[str]) -> Scores:
        """The scores against one gold answer, from both texts and their words."""

    @abstractmethod
    def steps(self, ours: list[str], theirs: list[str], scores: Scores) -> list[Step]: ...

    @property
    def batch_key(self) -> Hashable:
        return _AnswerMetric, self._rule, self._splits_letters, self.threshold

    @property
    def _rule(self) -> Rule:
        return "strict" if self.normalize == "auto" else self.normalize

    @property
    def _splits_letters(self) -> bool:
        """Whether the letters of unspaced scripts are set apart after the rule. The strict rule does that itself."""
        return False

    def words(self, text: str) -> list[str]:
        return words(text, self._rule, self._splits_letters)

    def texts(self, examples: Examples) -> TextPairs:
        return answer_texts(examples)

    def rewritten(self, examples: Examples, change: Callable[[str], str]) -> Examples:
        answered = ANSWERS.of(examples)
        predictions = [
            {"text": answer and change(answer), "no_answer_probability": probability}
            for answer, probability, _ in answered
        ]
        return replace(
            examples, predictions=predictions, references=[list(map(change, example.gold)) for example in answered]
        )

    def choices(self, examples: Examples) -> dict[str, str]:
        choices = super().choices(examples)
        if self.normalize == "auto":
            # Chinese and Thai sets borrow SQuAD's layout, but its rule knows neither their words nor their marks.
            is_squad = (
                isinstance((examples.references or [None])[0], SquadAnswers)
                and Census(self.texts(examples).first_references()[:BLOCK_SIZE]).script == "spaced"
            )
            choices["normalize"] = "squad" if is_squad else "strict"
        return choices

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        first = jobs[0][0]
        words = lru_cache(_REMEMBERED_TEXTS)(first.words)  # systems share their references
        prepared = {
            examples: [first._prepared(example, words) for example in ANSWERS.of(examples)]
            for examples in dict.fromkeys(examples for _, examples in jobs)
        }
        return [metric._rows(prepared[examples]) for metric, examples in jobs]

    def _prepared(self, answered: Answered, words: Callable[[str], list[str]]) -> _Prepared:
        answer = "" if answered.no_answer_probability > self.threshold else answered.answer
        gold = {text: found for text in answered.gold if (found := words(text))}
        lost = any(text.strip() for text in answered.gold if text not in gold)
        return _Prepared(answer, words(answer or ""), gold or {"": []}, lost)

    # A row: 1, whether the question has an answer, whether the system said none, the value if it has, the scores.

    def _rows(self, prepared: list[_Prepared]) -> Rows:
        nothing, rows = (0.0,) * len(self.measures), []
        for answer, ours, gold, _ in prepared:
            best = nothing if answer is None else max(self.against(answer, text, ours, gold[text]) for text in gold)
            answerable = "" not in gold
            rows.append((1, answerable, answer is not None and not ours, best[0] * answerable, *best))
        flags = {
            MISSING_ANSWER: np.flatnonzero([example.answer is None for example in prepared]),
            EMPTY_GOLD: np.flatnonzero([example.lost_gold for example in prepared]),
        }
        if self._rule != "strict":
            flags[MIXED_FORMS] = np.flatnonzero([_mixes_forms(example) for example in prepared])
        return Rows(np.array(rows, dtype=np.float64), flags=flags)

    def aggregate(self, totals: Floats) -> Numbers:
        size, answerable, _, when_answerable, total = totals[:, :5].T
        numbers = dict(zip(self.measures, ratio(totals[:, 4:], totals[:, :1], np.nan).T, strict=True))
        return numbers | {
            "answerable": ratio(when_answerable, answerable, np.nan),
            "unanswerable": ratio(np.rint(total - when_answerable), size - answerable, np.nan),
        }

    def details(self, values: Array) -> dict[str, Any]:
        size, answerable, abstained = map(int, values[:, :3].sum(axis=0))
        return {"n_answerable": answerable, "n_unanswerable": size - answerable, "n_abstained": abstained}

    def cautions(self, values: Array) -> list[str]:
        size, answerable, abstained = map(int, values[:, :3].sum(axis=0))
        if answerable < size or not abstained:
            return []
        return [f"{abstained} of {size} answers are empty, though every question has one."]

    def explanation(self, example: Examples) -> RawExplanation:
        (answered,) = ANSWERS.of(example)
        answer, ours, gold, _ = self._prepared(answered, self.words)
        if answer is None:
            return RawExplanation("", 0.0, steps=[Step(self.name, "0, because the system gave no answer", "", 0.0)])
        located = tokens(answer, self._rule, self._splits_letters)
        scores = [self.against(answer, text, ours, theirs) for text, theirs in gold.items()]
        references = []
        for (text, theirs), figures in zip(gold.items(), scores, strict=True):
            found = tokens(text, self._rule, self._splits_letters)
            shared = matched_ngrams(located, found, 1)
            matches = [Match(located[i].text, (located[i].span,), (found[j].span,)) for i, j in shared]
            counts = [Count("word", len(matches), len(ours), len(theirs))]
            references.append(Against(text, figures[0], found, matches, counts, self.steps(ours, theirs, figures)))
        value = max(scores)[0]
        listed = ", ".join(figure(figures[0]) for figures in scores)
        steps = [Step(self.name, "that of the best gold answer", f"best of {listed}", value)]
        return RawExplanation(answer, value, located, references, steps if len(gold) > 1 else [])


def _mixes_forms(prepared: _Prepared) -> bool:
    """Whether some word differs from a gold word only in how its accents are encoded."""
    if all(map(str.isascii, prepared.gold)):
        return False
    ours, theirs = set(prepared.words), set().union(*prepared.gold.values())
    composed = [{normalized("NFC", word) for word in side} for side in (ours - theirs, theirs - ours)]
    return not composed[0].isdisjoint(composed[1])


def _shared(ours: list[str], theirs: list[str]) -> int:
    distinct = set(theirs)  # without repeats a set will do, and is several times faster
    return (
        len(distinct.intersection(ours)) if len(distinct) == len(theirs) else (Counter(ours) & Counter(theirs)).total()
    )


@dataclass(frozen=True, kw_only=True)
class ExactMatch(_AnswerMetric):
    """The share of answers that equal one of the gold answers, once both are normalised.

    None is a missing answer, and scores 0 on any question. A prediction may also be `{"text": ...,
    "no_answer_probability": ...}`. Under `normalize=squad`, `2.5` equals `25` and `-8` equals `8`; under `strict` they
    differ.

    Formula: 1 if the normalised answer is a normalised gold answer, else 0, averaged. An unanswerable question
    wants the empty answer. The parts `answerable` and `unanswerable` are SQuAD's HasAns and NoAns.
    Range: 0 to 1, higher is better.
    Blind to: other ways to say the same. With normalize=squad, "2.5" equals "25" and "-8" equals "8".
    Canonical scorer: SQuAD's evaluate-v2.0.py, with normalize=squad.
    Reference: Rajpurkar et al. (2016), SQuAD: 100,000+ Questions for Machine Comprehension of Text.

    >>> ExactMatch().score(["the Eiffel Tower", ""], [["Eiffel tower", "a tower"], []]).value
    1.0
    """

    name = "exact_match"
    is_rate = True

    def against(self, answer: str, gold: str, ours: list[str], theirs: list[str]) -> Scores:
        return (float(answer == gold if self.normalize == "none" else ours == theirs),)

    def steps(self, ours: list[str], theirs: list[str], scores: Scores) -> list[Step]:
        filled = f'"{" ".join(ours)}" against "{" ".join(theirs)}"'
        return [Step(self.name, "1 if the normalised answers are equal, else 0", filled, scores[0])]


@dataclass(frozen=True, kw_only=True)
class TokenF1(_AnswerMetric):
    """The F1 of the words that an answer shares with the closest gold answer.

    Formula: P = shared / the answer's words, R = shared / the gold answer's, F1 = 2 P R / (P + R); the best over
    the gold answers, averaged. If either has no words: 1 if both have none, else 0.
    Range: 0 to 1, higher is better.
    Blind to: word order, synonyms and negation.
    Canonical scorer: SQuAD's evaluate-v2.0.py, with normalize=squad.
    Reference: Rajpurkar et al. (2016), SQuAD: 100,000+ Questions for Machine Comprehension of Text.

    >>> TokenF1().score(["in Paris, France"], ["Paris"]).value
    0.5
    """

    name = "token_f1"
    traits: ClassVar[Traits] = Traits(ANSWERS, FRACTION, {"precision": FRACTION, "recall": FRACTION, **_GROUPS})
    measures = ("value", "precision", "recall")

    tokenize: Literal["auto", "words", "zh", "char", "none"] = option(
        "auto",
        "words leaves splitting to normalize; zh and char also set apart each letter of an unspaced script; none "
        "splits at spaces and normalises nothing. auto goes by the gold answers' script, under the strict rule.",
    )

    @property
    def _rule(self) -> Rule:
        return "none" if self.tokenize == "none" else super()._rule

    @property
    def _splits_letters(self) -> bool:
        return self.tokenize in ("zh", "char") and self._rule != "strict"

    @property
    def follows_script(self) -> bool:
        """A user who names SQuAD's rule wants its number."""
        return self.tokenize == "auto" and self._rule == "strict"

    def choices(self, examples: Examples) -> dict[str, str]:
        usual = self.tokenizer_choice("spaced") if self.tokenize == "auto" else {}
        return usual | super().choices(examples)

    @property
    def is_rate(self) -> bool:
        return self.part == "unanswerable"

    def _rows(self, prepared: list[_Prepared]) -> Rows:
        rows = super()._rows(prepared)
        if self._rule == "strict" or self._splits_letters:
            return rows
        unsplit = np.array(
            [share_unspaced(example.words, example.gold.values()) for example in prepared], dtype=np.bool_
        )
        return Rows(rows.values, flags={**rows.flags, UNSPLIT: np.flatnonzero(unsplit & (rows.values[:, 4] < 1))})

    def against(self, answer: str, gold: str, ours: list[str], theirs: list[str]) -> Scores:
        if ours == theirs or not (ours and theirs):
            return (float(ours == theirs),) * 3
        shared = _shared(ours, theirs)
        return 2 * shared / (len(ours) + len(theirs)), shared / len(ours), shared / len(theirs)

    def steps(self, ours: list[str], theirs: list[str], scores: Scores) -> list[Step]:
        f1, precision, recall = scores
        if not (ours and theirs):
            return [Step("F1", "1 if neither answer has words, else 0", f"{len(ours)} and {len(theirs)} words", f1)]
        shared = _shared(ours, theirs)
        return [
            Step("precision", "shared / the answer's words", f"{shared} / {len(ours)}", precision),
            Step("recall", "shared / the gold answer's words", f"{shared} / {len(theirs)}", recall),
            Step("F1", "2 shared / the words of both", f"2 × {shared} / ({len(ours)} + {len(theirs)})", f1),
        ]
