"""What metrics of text settle from the data before they count: the normal form, subword pieces and the tokeniser."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.options import option
from textgauge.core.text_input import TEXT
from textgauge.errors import ExampleError, shown
from textgauge.messages import Advice, Message, Option, SpecOption, Term, with_options
from textgauge.text import subwords
from textgauge.text.normal_forms import differ_throughout, normalized
from textgauge.text.pairs import TextPairs
from textgauge.text.scripts import BLOCK_SIZE, Census, Script, script_of

if TYPE_CHECKING:
    from textgauge.core.fitting import Fitting

_SCRIPT_NAMES: Mapping[Script, str] = {
    "spaced": "a script with spaces",
    "zh": "Chinese",
    "char": "Japanese, Thai or another script without spaces",
}


def finding() -> Any:
    """A field for what the data showed. It is no part of equality: rows mean the same whatever it holds."""
    return field(default=None, metadata={"state": True}, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class TextMetric(Metric):
    normal_form: Literal["auto", "nfc", "keep"] = option(
        "auto", "nfc composes accents and Hangul; auto does so if one side is decomposed throughout and another is not."
    )
    forms_differ: bool | None = finding()  # None until some text may be decomposed

    def texts(self, examples: Examples) -> TextPairs:
        return TEXT.of(examples)

    def rewritten(self, examples: Examples, change: Callable[[str], str]) -> Examples:
        pairs = self.texts(examples).map(change)
        references = pairs.references if pairs.single else [group for _, group in pairs]
        return replace(examples, predictions=pairs.predictions, references=references)

    def fitted(self, examples: Examples) -> Self:
        if self.normal_form != "auto" or self.forms_differ is not None:
            return self
        pairs = self.texts(examples)
        return self._with(forms_differ=differ_throughout(pairs.sides())) if any(pairs.maybe_decomposed) else self

    def fitting(self) -> "Fitting | None":
        return None  # the first examples decide, so that a file is read once

    def _with(self, **fields: object) -> Self:
        """A copy. Building it anew would read its files again, which may have changed or be on another machine."""
        changed = copy.copy(self)
        for name, value in fields.items():
            changed._set_field(name, value)
        return changed

    @property
    def composes(self) -> bool:
        return self.normal_form == "nfc" or (self.normal_form == "auto" and bool(self.forms_differ))

    @property
    def _changes(self) -> tuple[Callable[[str], str], ...]:
        return (_composed,) if self.composes else ()

    def preprocess(self, text: str) -> str:
        for change in self._changes:
            text = change(text)
        return text

    def preprocessed(self, examples: Examples) -> Examples:
        if not (changes := self._changes):
            return examples
        return examples.remembered((self.traits.kind, changes), lambda: self.rewritten(examples, self.preprocess))

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if defaults and self.composes:
            spelled["normal_form"] = "nfc"
        elif self.normal_form == "auto":  # it left the texts as they are
            spelled.pop("normal_form", None)
        return spelled


def _composed(text: str) -> str:
    return normalized("NFC", text)


@dataclass(frozen=True, kw_only=True)
class WordMetric(TextMetric):
    """A metric that splits text. Options left at "auto" are chosen from the references, never from the predictions."""

    # What "auto" comes to on English sentences, which the shortest spec leaves out.
    usual: ClassVar[Mapping[str, str]] = {}

    subwords: Literal["auto", "join", "keep"] = option(
        "auto", "Text in pieces (light@@ house, ▁light house): join them, or keep them. auto: refuse, but chrf joins."
    )
    chosen: frozenset[str] | None = finding()  # the options that fitting chose; None before it
    found_pieces: bool | None = finding()  # only where `joins_pieces`

    @property
    def _tokenize(self) -> str | None:
        """That option, which most of these metrics have, each with its own values."""
        return getattr(self, "tokenize", None)

    @property
    def counts_words(self) -> bool:
        """Whether pieces would pass for words, against the user's intent."""
        return self._tokenize not in ("none", "whitespace")

    @property
    def joins_pieces(self) -> bool:
        """Whether "auto" joins pieces. That suits a metric of characters, to which the spaces do not matter."""
        return False

    @property
    def refuses_pieces(self) -> bool:
        return self.subwords == "auto" and self.counts_words

    @property
    def follows_script(self) -> bool:
        return self._tokenize == "auto"

    def choices(self, examples: Examples) -> dict[str, str]:
        """A value for each option that is left at "auto"."""
        return self.tokenizer_choice(self._checked_script(examples)) if self.follows_script else {}

    def tokenizer_choice(self, script: Script) -> dict[str, str]:
        return {"tokenize": self.usual["tokenize"] if script == "spaced" else script}

    def choices_alone(self, reference: Any) -> frozenset[tuple[str, str]]:
        """What one example with this reference settles, for examples that are each scored by themselves."""
        return frozenset(self.choices(Examples([""], [reference])).items())

    def choice_keys(self, examples: Examples) -> Sequence[object]:
        """A key for each example. Those with equal keys settle the same options, alone or together."""
        if not self.follows_script:
            return [None] * len(examples)
        return list(map(script_of, self.texts(examples).first_references()))

    def _checked_script(self, examples: Examples) -> Script:
        references = self.texts(examples).first_references()
        census = Census(references[:BLOCK_SIZE])
        script = census.script
        self._check_block(census, script, 0, 0)
        self._check_script(references, script, BLOCK_SIZE, 0)
        return script

    def fitted(self, examples: Examples) -> Self:
        fitted = super().fitted(examples)
        choices = self.choices(examples)
        if self.subwords == "auto" and self.joins_pieces and self.found_pieces is None:
            fitted = fitted._with(found_pieces=self._first_in_pieces(examples, 0) is not None)
        if not choices and (self.chosen is not None or not self.refuses_pieces):
            return fitted
        if self.refuses_pieces:
            self._check_pieces(examples, 0)
        return fitted._with(**choices, chosen=frozenset(choices))

    def fitting(self) -> "Fitting | None":
        return None  # the first examples decide, and `check_chunk` holds the others to it

    def check_chunk(self, examples: Examples, asked: Self, before: int) -> None:
        """Refuse a chunk of a stream that this metric, which is `asked` fitted to the first examples, does not suit."""
        is_too_late_to_join = asked.subwords == "auto" and asked.joins_pieces and not self.found_pieces
        if is_too_late_to_join or (asked.refuses_pieces and asked.chosen is None):
            self._check_pieces(examples, before)
        if asked.follows_script:
            rule = self._tokenize
            script: Script = "zh" if rule == "zh" else "char" if rule == "char" else "spaced"
            self._check_script(self.texts(examples).first_references(), script, 0, before)

    def _check_script(self, references: list[str], script: Script, first: int, before: int) -> None:
        for start in range(first, len(references), BLOCK_SIZE):
            self._check_block(Census(references[start : start + BLOCK_SIZE], script), script, start, before)

    def _check_block(self, census: Census, script: Script, start: int, before: int) -> None:
        if found := census.another_pair(script, before=before + start):
            index, other = found
            cause = (
                f"this reference and many more are in {_SCRIPT_NAMES[other]}, but others are in "
                f"{_SCRIPT_NAMES[script]}, and {self.name} needs a different tokeniser for each language."
            )
            fix = Message(
                "score each language pair by itself",
                Advice(", by naming each example's pair with ", Option("sets")),
                with_options(", or name one tokeniser for all, as {tokenize=char}."),
            )
            raise ExampleError(cause, "references", start + index, fix=fix)

    def _first_in_pieces(self, examples: Examples, before: int) -> tuple[str, int, str] | None:
        """The column, the index and the text, where some block of a side is in pieces throughout."""

        def search() -> tuple[str, int, str] | None:
            for number, side in enumerate(self.texts(examples).sides()):
                for start in range(0, len(side), BLOCK_SIZE):
                    index = subwords.in_pieces(side[start : start + BLOCK_SIZE], before=before + start)
                    if index is not None:
                        return "references" if number else "predictions", start + index, side[start + index]
            return None

        return examples.remembered((subwords.in_pieces, type(self).texts, before), search)

    def _check_pieces(self, examples: Examples, before: int) -> None:
        if (found := self._first_in_pieces(examples, before)) is None:
            return
        column, index, text = found
        cause = f"{shown(text)} is still in subword pieces, which {self.name} would count as they stand."
        as_they_are = SpecOption("tokenize", "none") if self._tokenize else SpecOption("subwords", "keep")
        join = SpecOption("subwords", "join")
        fix = Term("join_pieces", "join them with ", join, ", or score them as they are with ", as_they_are)
        raise ExampleError(cause, column, index, fix=fix + ".")

    @property
    def _joins(self) -> bool:
        return self.subwords == "join" or (self.subwords == "auto" and bool(self.found_pieces))

    @property
    def _changes(self) -> tuple[Callable[[str], str], ...]:
        return (subwords.joined, *super()._changes) if self._joins else super()._changes

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if defaults and self._joins:
            spelled["subwords"] = "join"
        elif self.subwords == "auto":
            spelled.pop("subwords", None)
        if not defaults:
            for name in self.chosen or ():
                if spelled.get(name) == self.usual[name]:
                    del spelled[name]
        return spelled
