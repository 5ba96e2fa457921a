"""Results as chart blocks. A chart that would grow too large shows a part, and a note says which."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from textgauge.render.blocks import Bars, Heatmap, Number, Series

Values: TypeAlias = Mapping[Any, Number | None]  # by label

_MOST_MARKS = 40  # these fit on a page
_MOST_SERIES = 4
_MOST_CLASSES = 25
_LEGIBLE_CLASSES, _LEGIBLE_NAME, _LEGIBLE_COUNT = 6, 10, 9999  # a matrix within these is whole even on a phone


def grouped_bars(
    title: str,
    series: Mapping[str, Mapping[Any, Any]],
    sizes: Mapping[Any, int] | None = None,
    notes: Sequence[str] = (),
    figure: Callable[[Any], Number | None] = lambda number: number,
    **looks: Any,
) -> list[Bars]:
    """A chart, unless no value is defined. Of too many labels, the largest by `sizes` stay, or else the first.

    `figure` makes a number of each value, and is spared the work for those that are left out.
    """
    notes, names = list(notes), list(series)[:_MOST_SERIES]
    if len(names) < len(series):
        notes.append(f"The chart shows {len(names)} of {len(series)} systems; the table has them all.")
    labels = list(dict.fromkeys(label for name in names for label in series[name]))
    if len(labels) > (most := _MOST_MARKS // max(len(names), 1)):
        kept = set((sorted(labels, key=lambda label: -sizes[label]) if sizes else labels)[:most])
        which = f"the {most} largest" if sizes else f"the first {most}"
        notes.append(f"The chart shows {which} of {len(labels)}; the table has them all.")
        labels = [label for label in labels if label in kept]
    drawn = [Series(name, [figure(series[name][x]) if x in series[name] else None for x in labels]) for name in names]
    if not any(number and number.value is not None for series in drawn for number in series.values):
        return []
    return [Bars(title, list(map(str, labels)), drawn, notes=notes, **looks)]


def bars(title: str, values: Values, sizes: Mapping[Any, int] | None = None, **looks: Any) -> list[Bars]:
    return grouped_bars(title, {"": values}, sizes, **looks)


def panels(
    measures: Mapping[str, Values], scales: Mapping[str, Hashable]
) -> Iterator[tuple[list[str], str | None, Values]]:
    """Split measures of systems into charts with one scale each: the measures, the only system, and the values.

    Several systems get a chart for each measure. A single system gets one for all its measures that share a scale.
    """
    systems = {name for values in measures.values() for name in values}
    if len(systems) != 1:
        yield from (([measure], None, values) for measure, values in measures.items())
        return
    (system,) = systems
    for scale in dict.fromkeys(scales[measure] for measure in measures):
        alike = {measure: values.get(system) for measure, values in measures.items() if scales[measure] == scale}
        yield list(alike), system, alike


def is_drawn_whole(labels: Sequence[str], matrix: Sequence[Sequence[int]]) -> bool:
    """Whether the chart of this confusion matrix has room for every name and count."""
    small = len(labels) <= _LEGIBLE_CLASSES and all(len(label) <= _LEGIBLE_NAME and label.isascii() for label in labels)
    return small and 0 < max(map(max, matrix), default=0) <= _LEGIBLE_COUNT


def confusion(
    title: str, labels: Sequence[str], matrix: Sequence[Sequence[int]], row_axis: str, column_axis: str
) -> list[Heatmap]:
    """The classes that are left out share a column, so that each row keeps its total."""
    totals = list(map(sum, matrix))
    kept = sorted(sorted(range(len(labels)), key=lambda index: -totals[index])[:_MOST_CLASSES])
    rows = [index for index in kept if totals[index]]
    columns, counts = [labels[index] for index in kept], [[matrix[row][index] for index in kept] for row in rows]
    notes = ["The shade is the share of the row."]
    if left_out := len(labels) - len(kept):
        columns.append(f"({left_out} more)")
        counts = [[*own, totals[row] - sum(own)] for row, own in zip(rows, counts, strict=True)]
        notes.append(f"The chart shows the {len(kept)} commonest of {len(labels)} classes.")
    names = [labels[index] for index in rows]
    return [Heatmap(title, names, columns, counts, row_axis, column_axis, notes)] if rows else []
