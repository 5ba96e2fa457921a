"""A confusion matrix, or four counts, as the examples that they stand for."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, repeat
from typing import Any

from textgauge.data.files import File
from textgauge.data.formats.spaced import lines_of
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError
from textgauge.messages import Place

_MOST_EXAMPLES = 20_000_000
_NUMBER = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,2})?|[0-9](?:\.[0-9]+)?[eE]\+?[0-9]{1,2}")
_NESTED = re.compile(r"\s*(?:array\()?\[\s*\[[^a-df-z]*\]\s*\]\)?\s*")
_TOTALS = {"all", "total", "sum"}
_OUTCOMES = {"tp": ("1", "1"), "fp": ("0", "1"), "fn": ("1", "0"), "tn": ("0", "0")}  # gold, predicted

_Cell = tuple[str, str, str, int]  # gold, predicted, the count as written, its line


def _rows(file: File, reading: Reading) -> list[tuple[int, list[str]]]:
    """The rows of the matrix, and the one above them."""
    numbered = list(enumerate(lines_of(file, reading), 1))
    if _NESTED.fullmatch(text := "\n".join(line for _, line in numbered)):  # as JSON or NumPy prints it
        found = re.finditer(r"\[([^\[\]]*)\]", text)
        return [(text.count("\n", 0, row.start()) + 1, row[1].replace(",", " ").split() or [""]) for row in found]
    lines = [(number, line) for number, line in numbered if line.strip(",; \t")]
    delimiter = next((separator for separator in "\t;," if lines and separator in lines[-1][1]), " ")
    rows = [
        (n, next(csv.reader([line.rstrip(",; ")], delimiter=delimiter, skipinitialspace=True))) for n, line in lines
    ]
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in rows]
    return list(dropwhile(lambda row: len(row[1]) < len(rows[-1][1]) - 1, rows))  # a title is narrower


def _count(text: str) -> int | None:
    """NumPy saves 86 as 8.6e+01. But 1.000 could be one or a thousand."""
    number = float(text) if _NUMBER.fullmatch(text) else 0.5
    return int(number) if number.is_integer() else None


def read_confusion(file: File, reading: Reading) -> Iterator[Table]:
    """A row for each gold class and a column for each predicted one; with labels on both edges, or on neither."""
    rows = _rows(file, reading)
    if all(len(cells) == len(rows) and _NUMBER.fullmatch(cells[0]) for _, cells in rows):
        labels = list(map(str, range(len(rows))))
        rows = [(number, [label, *cells]) for label, (number, cells) in zip(labels, rows, strict=True)]
    else:
        (_, header), *rows = rows
        labels = header[-(len(rows[0][1]) - 1) :] if rows else []  # the corner may be empty, named or left out
    gold = {cells[0] for _, cells in rows}
    by_folded = {fold(label): label for label in gold}
    labels = [label if label in gold else by_folded.get(fold(label), label) for label in labels]
    for number, cells in rows:
        if len(cells) != len(labels) + 1 or gold.isdisjoint(labels):
            fix = "give the predicted labels in the first row, then for each gold label its name and its counts."
            raise InputError("this row does not fit a confusion matrix.", place=Place(reading.name, number), fix=fix)
    if len(gold) < len(rows) or (rows and len(set(labels)) < len(labels)):
        raise InputError("a label is on one edge twice.", place=reading.name, fix="name each class once on each edge.")
    if rows and {fold(rows[-1][1][0]), fold(labels[-1])} & _TOTALS:
        raise InputError("its last row or column holds totals.", place=reading.name, fix="remove the totals.")
    matrix = [(row[0], label, count, n) for n, row in rows for label, count in zip(labels, row[1:], strict=True)]
    yield _examples(matrix, reading)


def read_counts(file: File, reading: Reading) -> Iterator[Table]:
    """tp=8 fp=2 fn=4 tn=86 with any punctuation, JSON's too; or a row of these names over a row of numbers."""
    text = " ".join(lines_of(file, reading)).lower()
    names, counts = re.findall(r"\b(?:tp|fp|fn|tn)\b", text), re.findall(r"-?[0-9][0-9.]*", text)
    if sorted(names) != sorted(_OUTCOMES) or len(counts) != len(names):
        fix = "write each once, without separators inside a number, as in tp=8 fp=2 fn=4 tn=86."
        raise InputError("these are not the four counts tp, fp, fn and tn.", place=reading.name, fix=fix)
    yield _examples([(*_OUTCOMES[name], count, 1) for name, count in zip(names, counts, strict=True)], reading)


def _examples(cells: list[_Cell], reading: Reading) -> Table:
    counts = []
    for _, _, text, line in cells:
        if (count := _count(text)) is None:
            fix = "give whole numbers from 0; shares do not say how many examples there were."
            raise InputError(f'"{text}" is not a count.', place=Place(reading.name, line), fix=fix)
        counts.append(count)
    if sum(counts) > _MOST_EXAMPLES:
        fix = f"give counts that add up to at most {_MOST_EXAMPLES:,}."
        raise InputError(f"it counts {sum(counts):,} examples.", place=reading.name, fix=fix)

    def repeated(field: int) -> list[Any]:
        return list(chain.from_iterable(map(repeat, (cell[field] for cell in cells), counts)))

    columns: dict[str, Any] = {"reference": repeated(0), "prediction": repeated(1)}
    return Table(reading.name, columns, repeated(3), textual=True, task="classification")
