"""The examples of one system, and the kinds of input that metrics read from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import aligned, as_list
from textgauge.core.rows import Flag
from textgauge.errors import InputError, counted

View = TypeVar("View")

COLUMNS = ("predictions", "references", "inputs", "contexts")


@dataclass(frozen=True, eq=False)
class Examples:
    """The examples that a metric's hooks get: lists of equal length, not empty, with entries as the user gave them.

    Args:
        predictions: The outputs to score.
        references, inputs, contexts: An entry for each prediction, or None if the user gave none.
        outputs: The texts to show, where the predictions are scores that those texts were given.

    >>> examples = Examples(["a cat", "a dog"], ["the cat", "the dog"])
    >>> len(examples), examples.references[1]
    (2, 'the dog')
    """

    predictions: list[Any]
    references: list[Any] | None = None
    inputs: list[Any] | None = None
    contexts: list[Any] | None = None
    outputs: list[Any] | None = None  # to show, where the predictions are scores that these texts were given
    _views: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, predictions: Any, references: Any = None, inputs: Any = None, contexts: Any = None) -> Self:
        predictions = as_list(predictions, "predictions")
        size = len(predictions)
        if references is not None:
            references = as_list(references, "references")
            _refuse_transposed(references, size)
        others = {"references": references, "inputs": inputs, "contexts": contexts}
        columns = {name: aligned(column, name, size) for name, column in others.items() if column is not None}
        if not size:
            raise InputError("there are no examples to score.", place="predictions", fix="give at least one.")
        return cls(predictions, **columns)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_views": {}}

    def __len__(self) -> int:
        return len(self.predictions)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples.join([self, other])

    @staticmethod
    def join(pieces: Sequence["Examples"]) -> "Examples":
        def joined(name: str) -> Any:
            if not any(getattr(piece, name) for piece in pieces):
                return None
            return list(chain.from_iterable(getattr(piece, name) or [None] * len(piece) for piece in pieces))

        return Examples(*map(joined, (*COLUMNS, "outputs")))

    def remembered(self, key: Hashable, make: Callable[[], View]) -> View:
        """Something made from these examples once, however many metrics ask."""
        if key not in self._views:
            self._views[key] = make()
        view: View = self._views[key]
        return view

    def take(self, indices: Sequence[int]) -> "Examples":
        columns = (getattr(self, name) for name in (*COLUMNS, "outputs"))
        return Examples(*(column and [column[index] for index in indices] for column in columns))

    def between(self, start: int, stop: int) -> "Examples":
        columns = (self.references, self.inputs, self.contexts, self.outputs)
        return Examples(self.predictions[start:stop], *(column and column[start:stop] for column in columns))


def _refuse_transposed(references: list[Any], size: int) -> None:
    def is_column(entry: object) -> bool:
        sized = isinstance(entry, list | tuple) or (isinstance(entry, np.ndarray) and entry.ndim > 0)
        return (sized or hasattr(entry, "to_list")) and len(entry) == size  # type: ignore[arg-type]

    if references and size and len(references) != size and all(map(is_column, references)):
        raise InputError(
            f"these look transposed: {counted(len(references), 'list')} of {size} for {counted(size, 'prediction')}.",
            place="references",
            fix="references[i] holds the references of predictions[i]; pass list(zip(*references)).",
        )


class InputKind(ABC, Generic[View]):
    """What a family of metrics takes as a prediction and a reference, and how that is checked."""

    name: ClassVar[str]
    prediction: ClassVar[str]  # in words, for help
    reference: ClassVar[str]
    needs_references: ClassVar[bool] = True
    needs_predictions: ClassVar[bool] = True  # in a file
    # A file's row that has any of these fields makes a mapping of them. The first is the prediction's own column.
    record_fields: ClassVar[tuple[str, ...]] = ()
    takes_replies: ClassVar[bool] = False  # a prediction may be a model's reply, whose reasoning is parted off
    column: str | None = None  # of a file, to be read in place of its predictions

    def of(self, examples: Examples) -> View:
        """The checked examples. They are checked once, however many metrics ask."""
        views = examples._views
        if type(self) not in views:
            if self.needs_references and examples.references is None:
                raise InputError(
                    "none were given, but this metric compares each prediction with a reference.",
                    place="references",
                    fix=f"give each prediction {self.reference}.",
                )
            views[type(self)] = self.read(examples)
        view: View = views[type(self)]
        return view

    @abstractmethod
    def read(self, examples: Examples) -> View:
        """Check the examples and put them in the form that the metrics want. Raise `ExampleError` on a bad one."""

    def replies(self, examples: Examples) -> list[Any]:
        """With `takes_replies`: each prediction's text. What is no text is passed over."""
        return examples.predictions

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        """The prediction with `answer` in place of its text. None is for reasoning that never ends."""
        return answer or ""

    def facts(self, examples: Examples) -> Mapping[str, str]:
        """What the signature records about the data."""
        return {}

    def flags(self, examples: Examples) -> Mapping[Flag, Indices]:
        """Warnings about some examples, whatever the metric."""
        return {}

    def cautions(self, examples: Examples) -> list[str]:
        """Warnings about the data as a whole, whatever the metric."""
        return []

    def telling(self, examples: Examples) -> Indices:
        """A few examples that together show all that a metric is fitted to, such as every label."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.column == self.column  # also after pickling

    def __hash__(self) -> int:
        return hash(type(self))

    def from_cell(self, cell: str, column: str) -> Any:
        """The prediction or reference (`column` says which) that a line or a CSV cell spells."""
        return cell
