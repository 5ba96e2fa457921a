"""One system's predictions from several training runs."""

from collections.abc import Iterable, Mapping
from typing import Any

from textgauge.core.columns import as_list
from textgauge.errors import InputError


class Runs:
    """The predictions of each training run (each seed) of one system, on the same examples.

    Args:
        runs: A list of the runs' predictions, or a mapping from the runs' names to them.

    >>> list(Runs([["a cat", "a dog"], ["the cat", "a dog"]]).predictions)
    ['1', '2']
    """

    def __init__(self, runs: Iterable[Any] | Mapping[Any, Any]) -> None:
        named = runs.items() if isinstance(runs, Mapping) else enumerate(as_list(runs, "Runs"), 1)
        self.predictions = {str(name): predictions for name, predictions in named}
        if not self.predictions:
            raise InputError("there are no runs.", place="Runs", fix="give each run's predictions: Runs([p1, p2, p3]).")
