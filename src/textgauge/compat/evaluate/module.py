"""A metric that collects batches, and scores them when asked."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from textgauge.compat.bridge import ArgumentError, python_column
from textgauge.core.columns import aligned
from textgauge.errors import InputError, suggest


def refuse_unknown(given: Mapping[str, Any], known: Iterable[str], owner: str) -> None:
    known = list(known)
    for key, value in given.items():
        if key not in known and not (key in ("predictions", "references") and value is None):
            raise ArgumentError(f'there is no argument "{key}".', place=owner, fix=suggest(key, known))


class EvaluationModule:
    """`function` takes a list for each of the `inputs`, then its options as keywords."""

    def __init__(
        self, name: str, function: Callable[..., dict[str, Any]], inputs: tuple[str, ...], config_name: str
    ) -> None:
        self.name, self.config_name = name, config_name
        self._function = function
        self._stored: dict[str, list[Any]] = {key: [] for key in inputs}
        parameters = inspect.signature(function).parameters.values()
        self._options = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]

    def __len__(self) -> int:
        """How many examples wait to be scored."""
        return len(next(iter(self._stored.values())))

    def __repr__(self) -> str:
        return f'EvaluationModule(name: "{self.name}", options: {self._options}, stored examples: {len(self)})'

    @property
    def _arguments(self) -> list[str]:
        return [*self._stored, *self._options]

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Keep one example for `compute`."""
        given = {"predictions": prediction, "references": reference} | kwargs
        self.add_batch(**{key: [value] for key, value in given.items() if value is not None})

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Keep some examples for `compute`."""
        for key, column in self._batch({"predictions": predictions, "references": references, **kwargs}).items():
            self._stored[key] += column

    def compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> dict[str, Any]:
        """Score these examples with those that were kept, and forget them. After an error the kept ones remain."""
        result = self._result({"predictions": predictions, "references": references, **kwargs})
        self._forget()
        return result

    def _forget(self) -> None:
        self._stored = {key: [] for key in self._stored}

    def _result(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        options = {key: value for key, value in arguments.items() if key in self._options}
        given = {key: value for key, value in arguments.items() if key not in options and value is not None}
        refuse_unknown(arguments, self._arguments, self.name)
        batch = self._batch(given) if given else {}
        columns = [stored + batch.get(key, []) for key, stored in self._stored.items()]
        if not columns[0]:
            fix = f"give {' and '.join(self._stored)}, or call add_batch() first; compute() forgets what it has scored."
            raise InputError("there are no examples to score.", place=self.name, fix=fix)
        return self._function(*columns, **options)

    def _batch(self, arguments: Mapping[str, Any]) -> dict[str, list[Any]]:
        given = {key: value for key, value in arguments.items() if value is not None}
        refuse_unknown(given, self._stored, self.name)
        for key in self._stored:
            if key not in given:
                raise ArgumentError(f"{key} is missing.", place=self.name, fix=f"give {' and '.join(self._stored)}.")
        columns = {key: python_column(given[key], key) for key in self._stored}
        size = len(next(iter(columns.values())))
        return {key: aligned(column, key, size) for key, column in columns.items()}
