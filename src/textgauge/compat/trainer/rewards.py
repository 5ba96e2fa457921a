"""A metric as a reward function."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat
from numbers import Real
from typing import Any, Literal

import numpy as np

from textgauge.compat.bridge import FEW, ArgumentError, quiet_scores
from textgauge.core import registry
from textgauge.core.columns import aligned, as_list
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.score import Score
from textgauge.core.single_example import SingleExampleMetric
from textgauge.core.text_metric import WordMetric
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError, InputError, first_few, shown, suggest, warn
from textgauge.grouping import positions_of

# The first group that the dataset has decides. Two columns of one group are ambiguous.
_REFERENCE_COLUMNS = (
    ("references", "reference"),
    ("ground_truth", "solution", "answer", "answers", "target", "targets", "gold", "expected", "expected_output"),
    ("label", "labels"),
)
_ONLY_TEXT = frozenset([str])
_CONTEXT_COLUMNS = ("contexts", "context")
_NUMBERS = re.compile(r"\(index [^)]*\)|\d+")


def reward(
    spec: str | Metric,
    *,
    column: str | None = None,
    name: str | None = None,
    unscored: Literal["raise"] | float | None = "raise",
) -> "Reward":
    """A function from completions to a float each. Where lower is better for the metric, the reward is its negative.

    Args:
        spec: The metric.
        column: The dataset's column of references.
        name: The reward's name in logs.
        unscored: The reward of a completion that cannot be scored: a number, or None, which TRL reads as "does not
            apply". By default such a completion is an error.

    >>> reward("ter")(["a b c d", "a b c x"], ["a b c d", "a b c d"])
    [0.0, -0.25]
    """
    if unscored not in ("raise", None) and not (isinstance(unscored, Real) and math.isfinite(unscored)):
        raise ArgumentError(f"it cannot be {shown(unscored)}.", place="unscored", fix='give a number, None or "raise".')
    metric = registry.metric(spec)
    return Reward(metric, column, name or (spec if isinstance(spec, str) else str(metric)), unscored)


class Reward:
    def __init__(self, metric: Metric, column: str | None, name: str, unscored: str | float | None) -> None:
        self.__name__ = name
        self._metric, self._column, self._unscored = metric.for_one_example(), column, unscored
        self._sign = 1.0 if metric.scale.higher_is_better else -1.0
        self._kind = metric.traits.kind
        self._fast_value = self._metric.fast_value if isinstance(self._metric, SingleExampleMetric) else None
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        return f"reward({self.__name__!r})"

    def __call__(self, completions: Any, references: Any = None, *, prompts: Any = None, **columns: Any) -> list[Any]:
        """`columns` are the dataset's, with whatever else a trainer passes."""
        texts = _replies(as_list(completions, "completions"))
        if references is None or (self._column and (columns or prompts is not None)):
            references = self._references(columns if references is None else columns | {"references": references})
        if references is not None:
            references = _replies(aligned(references, "references", len(texts)))
        if self._fast_value and len(texts) <= FEW:
            # What lies under `score_one`. Whatever it declines would draw a warning or an error, or is long.
            values = list(map(self._fast_value, texts, references, repeat(True)))
            if None not in values:
                return [0.0 + self._sign * value for value in values]  # type: ignore[operator]
        return self._rewards(texts, references, prompts, columns)

    def _references(self, columns: Mapping[str, Any]) -> Any:
        if self._column is not None:
            if self._column not in columns:
                fix = suggest(self._column, columns) if columns else "pass the references as the second argument."
                raise InputError(f'there is no column "{self._column}".', place=self.__name__, fix=fix)
            return columns[self._column]
        if self._kind.name == "likelihood":
            return None
        for group in _reference_columns(tuple(columns)):
            if len(group) == 1 and (references := columns[group[0]]) is not None:
                return references
            if len(found := [key for key in group if columns[key] is not None]) > 1:
                cause = f"each of the columns {first_few(found)} could hold the references."
                raise InputError(cause, place=self.__name__, fix=f'choose one: reward(..., column="{found[0]}").')
            if found:
                return columns[found[0]]
        if self._kind.needs_references:
            cause = f"no references were given (other columns: {', '.join(columns) or 'none'})."
            raise InputError(cause, place=self.__name__, fix="pass them second, or name theirs: reward(..., column=).")
        return None

    def _rewards(self, texts: list[Any], references: Any, prompts: Any, columns: Mapping[str, Any]) -> list[Any]:
        sides = [texts, references, None, None]
        if self._kind.name == "graded":
            sides[2] = None if prompts is None else list(map(question_of, aligned(prompts, "prompts", len(texts))))
            context = next((columns[key] for key in _CONTEXT_COLUMNS if key in columns), None)
            sides[3] = None if context is None else aligned(context, "contexts", len(texts))
        # In a dataset of several tasks, the rows of the others have None for a reference.
        reasons: dict[int, str] = {}
        kept = list(range(len(texts)))
        if self._kind.needs_references and not set(map(type, references)) <= {str, list}:
            reasons = {index: "it has no reference" for index in kept if is_missing(references[index])}
        if reasons:
            self._stand_in(*next(iter(reasons.items())))
            kept = [index for index in kept if index not in reasons]
            sides = [side and [side[index] for index in kept] for side in sides]
        rewards = np.empty(len(texts))
        if kept:
            for group, examples in self._alike(kept, Examples.of(*sides)):
                (score,) = quiet_scores([self._metric], examples)
                values = 0.0 + self._sign * score.example_values
                rewards[group] = values
                for position in np.flatnonzero(~np.isfinite(values)).tolist():
                    fault = "undefined" if np.isnan(values[position]) else "infinite"
                    reasons[group[position]] = score.statistics.rows.unscored.get(position, f"its score is {fault}")
                self._warn_once(score)
        listed: list[Any] = rewards.tolist()
        for index, reason in reasons.items():
            listed[index] = self._stand_in(index, reason)
        return listed

    def _alike(self, kept: list[int], examples: Examples) -> list[tuple[list[int], Examples]]:
        """The examples in groups that need one tokeniser, so that no reward depends on the rest of its batch."""
        if not isinstance(self._metric, WordMetric):
            return [(kept, examples)]
        if len(set(keys := self._metric.choice_keys(examples))) == 1:
            return [(kept, examples)]
        return [([kept[position] for position in group], examples.take(group)) for group in positions_of(keys).values()]

    def _warn_once(self, score: Score) -> None:
        """Each step would word the same warning anew, with other counts and indices."""
        for message in score.warnings:
            if (gist := _NUMBERS.sub("", message)) not in self._warned:
                self._warned.add(gist)
                warn([message])
                if isinstance(self._metric, SingleExampleMetric):
                    self._metric = self._metric.past_warnings(score.flagged)
                    self._fast_value = self._metric.fast_value

    def _stand_in(self, index: int, reason: str) -> float | None:
        if self._unscored == "raise":
            fix = "to give such completions a reward of your choice, pass reward(..., unscored=NUMBER or None)."
            raise ExampleError(f"{self.__name__} cannot score it: {reason}.", "completions", index, fix=fix)
        return None if self._unscored is None else float(self._unscored)


@lru_cache(maxsize=16)
def _reference_columns(names: tuple[str, ...]) -> list[list[str]]:
    """The groups of those names that may hold references. A trainer passes the same names at every step."""
    return [found for group in _REFERENCE_COLUMNS if (found := [name for name in group if name in names])]


def _replies(values: list[Any]) -> list[Any]:
    return values if _ONLY_TEXT.issuperset(map(type, values)) else list(map(reply_of, values))


def _messages(value: Any) -> list[Mapping[str, Any]] | None:
    listed = value if isinstance(value, list | tuple) else [value]
    is_chat = listed and all(isinstance(entry, Mapping) and ("role" in entry or "content" in entry) for entry in listed)
    return list(listed) if is_chat else None


def _text(message: Mapping[str, Any]) -> str:
    """A message that only calls tools has no text. Of several parts, those that are text count."""
    content = message.get("content")
    if isinstance(content, str) or (content is None and ("content" in message or "tool_calls" in message)):
        return content or ""
    if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
        return "".join(part.get("text") or "" for part in content if part.get("type", "text") == "text")
    fix = 'give {"role": ..., "content": TEXT}, or a list of {"type": "text", "text": TEXT} as the content.'
    raise InputError(f"{shown(message)} has no text.", place="chat message", fix=fix)


def reply_of(value: Any) -> Any:
    """The assistant's last message. What is not chat is left as it is.

    >>> reply_of([{"role": "assistant", "content": "Paris"}, {"role": "tool", "content": "ok"}])
    'Paris'
    """
    if (messages := _messages(value)) is None:
        return value
    for message in reversed(messages):
        if message.get("role", "assistant") == "assistant":
            return _text(message)
    fix = "pass the completions first, then the references; prompts go by keyword."
    raise InputError(f"{shown(value)} has no message of the assistant.", place="chat messages", fix=fix)


def question_of(prompt: Any) -> Any:
    """A lone message's text, or else the whole conversation with its roles."""
    if (messages := _messages(prompt)) is None:
        return prompt
    if len(messages) == 1:
        return _text(messages[0])
    return "\n\n".join(f"{message.get('role', 'user')}: {_text(message)}" for message in messages)
