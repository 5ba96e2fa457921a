"""The input of exact match and token F1: an answer, the answers that are right, and their words as compared."""

import re
import string
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal, NamedTuple

from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.text_input import TEXT, refuse_as_text
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, shown
from textgauge.kernels.survey import is_text
from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.normal_forms import normalized
from textgauge.text.offsets import Token, Traced
from textgauge.text.pairs import TextPairs

Rule = Literal["squad", "strict", "none"]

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
    texts = (each.get("text", each) if isinstance(each, Mapping) else each for each in answers)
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
        return TEXT.read(Examples([one.answer or "" for one in answered], [one.gold or [""] for one in answered]))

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
