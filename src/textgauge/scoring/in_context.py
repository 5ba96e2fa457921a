"""One example as its whole data set reads. Alone, the cell 1 is a number; beside a cell "spam" it is a text."""

from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.metrics.coded import Coded


def _own(column: Coded, index: int) -> Any:
    labels = [column.labels[code] for code in column.codes[column.owners == index].tolist()]
    return labels[0] if column.sizes is None else labels


def read_in_context(kind: InputKind[Any], examples: Examples, index: int) -> tuple[Any, Any]:
    """Its prediction and its reference."""
    if kind.name == "label":
        labels = kind.of(examples)
        prediction, reference = (_own(column, index) for column in (labels.predicted, labels.gold))
        return (set(prediction), set(reference)) if labels.layout == "sets" else (prediction, reference)
    if kind.name == "probabilities":
        return examples.predictions[index], _own(kind.of(examples).gold, index)
    return examples.predictions[index], examples.references[index] if examples.references else None
