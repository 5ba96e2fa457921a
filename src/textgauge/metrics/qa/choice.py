"""Multiple-choice accuracy."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from textgauge.core.base_metric import Work
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Against, Listing, Match, RawExplanation, Step
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Flag, Rows
from textgauge.core.text_input import refuse_as_text
from textgauge.core.traits import FRACTION, Scale, Traits
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, InputError, shown
from textgauge.kernels.survey import is_text
from textgauge.text.answers.choices import Choice, ChoicePattern, named_choice, stated_choices
from textgauge.text.offsets import Span, Token

NO_CHOICE = Flag("no_choice", "the reply names no single choice", "each counts as wrong; see the part no_choice.")
SEVERAL_CHOICES = Flag("several_choices", "the reply states different choices", "its last statement counts.")
TIED_CHOICES = Flag("tied_choices", "a tie for the top score decides the outcome", "the first tied choice counts.")

_ENOUGH_TO_TELL = 30


class Chosen(NamedTuple):
    """Choices are numbered from 0, which is A."""

    choice: int | None
    gold: frozenset[int]
    rivals: frozenset[int] = frozenset()  # other choices that the reply states, or whose score is as high
    span: Span | None = None  # of the letter in a reply
    scores: Mapping[int, float] | None = None


def _named(value: Any) -> int | None:
    """The choice that a letter or an index is."""
    if isinstance(value, str):
        return named_choice(value)
    is_index = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    return int(value) if is_index and value >= 0 else None


def _is_letter(value: Any) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))


def _listed(reference: Any) -> list[Any]:
    return members(reference) if is_collection(reference) else [reference]


def _gold(reference: Any, index: int) -> frozenset[int]:
    choices = list(map(_named, _listed(reference)))
    if not choices or None in choices:
        fix = 'give a letter such as "C", or an index from 0; a list if several are right.'
        raise ExampleError(f"{shown(reference)} does not name a choice.", "references", index, fix=fix)
    return frozenset(choice for choice in choices if choice is not None)


def _scores(prediction: Any, index: int) -> dict[int, float]:
    items = prediction.items() if isinstance(prediction, Mapping) else enumerate(members(prediction))
    scores: dict[Any, Any] = {_named(key): score for key, score in items}
    if (
        not scores
        or None in scores
        or not all(isinstance(score, Real) and not is_missing(score) for score in scores.values())
    ):
        fix = "give a number for each choice, higher for better: a list, or {letter: score}."
        raise ExampleError(f"{shown(prediction)} is not a score for each choice.", "predictions", index, fix=fix)
    if isinstance(prediction, Mapping) and len(scores) < len(prediction):
        fix = 'give each choice one score; "A", "a" and 0 are one choice.'
        raise ExampleError(f"{shown(prediction)} names a choice twice.", "predictions", index, fix=fix)
    return scores


def _chosen(
    prediction: Any, reference: Any, index: int, read: Callable[[str], list[Choice]] = stated_choices
) -> Chosen:
    gold = _gold(reference, index)
    if isinstance(prediction, str) and not is_text(prediction):
        refuse_as_text(prediction, "predictions", index)
    if isinstance(prediction, Mapping) or is_collection(prediction):
        scores = _scores(prediction, index)
        if not isinstance(prediction, Mapping) and max(gold) >= len(scores):
            cause = f"{shown(reference)} is not among the {len(scores)} choices that were scored."
            raise ExampleError(cause, "references", index, fix="count the choices from 0, which is A.")
        top = max(scores.values())
        best = sorted(choice for choice, score in scores.items() if score == top)
        return Chosen(best[0], gold, frozenset(best[1:]), scores=scores)
    if isinstance(prediction, str) and _is_letter(prediction):
        if not (stated := read(prediction)):
            return Chosen(None, gold)
        last = stated[-1]
        return Chosen(last.number, gold, frozenset(statement.number for statement in stated) - {last.number}, last.span)
    if isinstance(prediction, str) and any(
        map(_is_letter, _listed(reference))
    ):  # a model that replies "3" has not chosen D
        return Chosen(None, gold)
    choice = _named(prediction)
    if choice is None and not (isinstance(prediction, str) or is_missing(prediction) or prediction == -1):
        fix = "give a letter, an index from 0, a score for each choice, or the model's reply."
        raise ExampleError(f"{shown(prediction)} does not name a choice.", "predictions", index, fix=fix)
    return Chosen(choice, gold)


def _without_a_first_choice(examples: Examples, chosen: list[Chosen]) -> Iterator[tuple[str, set[int], set[int]]]:
    """The side that gives indices and lacks the 0 that the other has: its name, its choices, and the other's."""
    if len(chosen) < _ENOUGH_TO_TELL:
        return
    predicted = {example.choice for example in chosen if example.choice is not None}
    gold = {choice for example in chosen for choice in example.gold}
    for name, choices, other in (("references", gold, predicted), ("predictions", predicted, gold)):
        if (
            0 in other
            and 0 not in choices
            and not any(_is_letter(cell) or is_collection(cell) for cell in getattr(examples, name))
        ):
            yield name, choices, other


class ChoiceInput(InputKind[list[Chosen]]):
    name = "choice"
    prediction = "a letter, an index from 0, a score for each choice, or a model's reply"
    reference = "a letter or an index from 0"
    takes_replies = True

    def read(self, examples: Examples) -> list[Chosen]:
        chosen = list(map(_chosen, examples.predictions, examples.references or [], range(len(examples))))
        for name, choices, other in _without_a_first_choice(examples, chosen):
            if choices == {choice + 1 for choice in other} == set(range(1, max(len(choices), 3) + 1)):
                cause = f"the {name} count the choices from 1 to {len(choices)}, but 0 is the first choice (A)."
                raise InputError(cause, place=name, fix="subtract 1, or give letters.")
        return chosen

    def cautions(self, examples: Examples) -> list[str]:
        return [
            f"the {name} never name choice 0, which is A; if they count from 1, subtract 1."
            for name, _, _ in _without_a_first_choice(examples, self.of(examples))
        ]

    def from_cell(self, cell: str, column: str) -> Any:
        structure = spelled_structure(cell)
        if isinstance(structure, list) and (column == "references" or len(structure) > 1):
            return structure
        if isinstance(structure, dict) and all(isinstance(score, Real) for score in structure.values()):
            return structure
        return _named(cell) if not _is_letter(cell) and _named(cell) is not None else cell


CHOICES = ChoiceInput()


def _letter(choice: int | None) -> str:
    return "none" if choice is None else chr(ord("A") + choice) if choice < 26 else str(choice)


@dataclass(frozen=True, kw_only=True)
class ChoiceAccuracy(MeanMetric):
    """The share of multiple-choice questions that were answered rightly.

    A reference may list several right choices. Among tied scores, the first choice counts.

    Formula: correct / questions. The choice is a letter, an index, the highest of the scores, or the last that a
    reply states, as in "The answer is (C)." A reply without one is wrong; the part `no_choice` is their share.
    Range: 0 to 1, higher is better.
    Blind to: how the reply comes to its choice, and a reply that gives the right option's text without its letter.
    Canonical scorer: MMLU-Pro's, without its random guess where a reply has no letter.

    >>> ChoiceAccuracy().score(["The answer is (C).", 1, [0.1, 0.9], "No idea."], ["C", "B", 1, "A"]).parts
    {'no_choice': 0.25}
    """

    name = "choice_accuracy"
    traits: ClassVar[Traits] = Traits(CHOICES, FRACTION, {"no_choice": Scale(0, 1, False, percent=True)})
    is_rate = True

    pattern: str | None = option(
        None, "Read replies with this regular expression instead: a group holds the letter, and the last match counts."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pattern is not None:
            ChoicePattern(self.pattern)

    def _choices(self, examples: Examples) -> list[Chosen]:
        if self.pattern is None:
            return CHOICES.of(examples)
        read, chosen = ChoicePattern(self.pattern), []
        for index, (prediction, reference) in enumerate(
            zip(examples.predictions, examples.references or [], strict=True)
        ):
            try:
                chosen.append(_chosen(prediction, reference, index, read))
            except TimeoutError as error:
                raise ExampleError(f"{error}.", "predictions", index, fix="simplify the pattern.") from None
        return chosen

    def measure(self, examples: Examples, work: Work) -> Rows:
        chosen = self._choices(examples)
        values = np.array(
            [(choice.choice in choice.gold, choice.choice is None) for choice in chosen], dtype=np.float64
        )
        tied = [
            bool(choice.scores)
            and any((rival in choice.gold) != (choice.choice in choice.gold) for rival in choice.rivals)
            for choice in chosen
        ]
        flags = {
            NO_CHOICE: np.flatnonzero(values[:, 1]),
            SEVERAL_CHOICES: np.flatnonzero([bool(choice.rivals) and not choice.scores for choice in chosen]),
            TIED_CHOICES: np.flatnonzero(tied),
        }
        return Rows(values, flags=flags)

    def explanation(self, example: Examples) -> RawExplanation:
        (chosen,) = self._choices(example)
        ours, theirs = _letter(chosen.choice), " ".join(map(_letter, sorted(chosen.gold)))
        right = chosen.choice in chosen.gold
        step = Step(self.name, "1 if the choice is right, else 0", f"{ours} against {theirs}", float(right))
        matches = []
        if right and chosen.span:
            matches.append(Match(ours, (chosen.span,), (Span(theirs.index(ours), theirs.index(ours) + 1),), "choice"))
        scores = [(_letter(choice), float(score)) for choice, score in (chosen.scores or {}).items()]
        listings = [Listing("Choices", ("choice", "score"), scores)] if scores else []
        reply = example.predictions[0]
        return RawExplanation(
            reply if isinstance(reply, str) else ours,
            step.value,
            [Token(ours, *chosen.span)] if chosen.span else [],
            [Against(theirs, step.value, matches=matches, steps=[step], listings=listings)],
        )
