"""From the option `rescale` to the baselines of precision, recall and F."""

import csv
import math
from pathlib import Path

from textgauge.core.options import read_option_file
from textgauge.data.cells import as_number
from textgauge.errors import InputError, shown
from textgauge.messages import Place, with_options
from textgauge.metrics.embedding.published import BASELINES, LAYERS, Baseline, full_name

_COLUMNS = ("layer", "p", "r", "f")
_OWN = with_options(
    "give your own: {rescale=0.83}, {rescale=[P,R,F]}, or {rescale=FILE} for a table with the columns LAYER,P,R,F."
)


def published_baseline(model: str, layer: int, lang: str) -> Baseline:
    name = full_name(model)
    if lang in BASELINES.get(name, {}) and layer == LAYERS[name]:
        return BASELINES[name][lang]
    known = (
        with_options(" There is one at {layer} for {}.", ", ".join(BASELINES[name]), layer=LAYERS[name])
        if name in BASELINES
        else ""
    )
    raise InputError(
        with_options(
            'no baseline is built in for "{}" with {layer} and {lang}.{}', model, known, layer=layer, lang=lang
        ),
        place="rescale",
        fix=_OWN,
    )


def own_baseline(given: float | tuple[float, ...], place: str = "rescale") -> Baseline:
    numbers = given if isinstance(given, tuple) else (given,) * 3
    if len(numbers) != 3:
        raise InputError(f"{shown(list(numbers))} is not three numbers.", place=place, fix=_OWN)
    if not all(math.isfinite(number) and -1 <= number < 1 for number in numbers):
        fix = "a baseline is the mean score of unrelated texts, as a fraction below 1."
        raise InputError(f"{shown(given)} cannot be a baseline.", place=place, fix=fix)
    return numbers[0], numbers[1], numbers[2]


def read_baseline(path: str, layer: int) -> Baseline:
    """One layer's row of a table such as bert-score ships. Commas, semicolons or tabs part the cells."""
    if not Path(path).exists():
        fix = with_options("write {rescale=true}, or {}", _OWN)
        raise InputError(f'there is no file "{path}".', place="rescale", fix=fix)
    lines = list(enumerate(read_option_file(path).splitlines(), 1))
    separator, header, rows = _header(path, lines)
    found = set()
    for number, line in rows:
        cells = _cells(line, separator)
        if any(cells) and cells != header:
            row_layer, *values = _numbers(cells, header, Place(path, number))
            if row_layer == layer:
                found.add(own_baseline(tuple(values), Place(path, number)))
    if len(found) != 1:
        cause = f"it has {'differing rows' if found else 'no row'} for layer {layer}."
        raise InputError(
            cause, place=path, fix=with_options("give that layer exactly one row, or choose another with {layer=}.")
        )
    return found.pop()


def _header(path: str, lines: list[tuple[int, str]]) -> tuple[str, list[str], list[tuple[int, str]]]:
    """The separator, the header's cells, and the lines below it."""
    for number, line in lines:
        for separator in ",;\t|":
            cells = _cells(line, separator)
            if set(_COLUMNS) <= set(cells):
                return separator, cells, lines[number:]
    raise InputError("no line names the columns LAYER, P, R and F.", place=path, fix="start it with LAYER,P,R,F.")


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().lower() for cell in cells]


def _numbers(cells: list[str], header: list[str], place: str) -> list[float]:
    row = dict(zip(header, cells, strict=False))
    numbers = [number for name in _COLUMNS if (number := as_number(row.get(name))) is not None]
    if len(numbers) == len(_COLUMNS) and not any(cells[len(header) :]):
        return numbers
    fix = "give a layer and three numbers in each row."
    raise InputError(f"{shown(cells)} is not a row of baselines.", place=place, fix=fix)
