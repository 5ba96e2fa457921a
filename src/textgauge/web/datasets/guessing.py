"""Where the chooser of tasks starts, from what the files look like."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from textgauge.data.cells import as_key, as_number, as_truth, is_gap
from textgauge.data.columns import Finder
from textgauge.data.names import key_rank
from textgauge.data.table import Table, Unreadable
from textgauge.errors import InputError
from textgauge.scoring.files.conversations import column_of
from textgauge.scoring.files.fields import Fields
from textgauge.scoring.files.samples import SAMPLED
from textgauge.scoring.tasks import Task
from textgauge.web.datasets.asking import PageTask

_SAMPLE = 5000  # rows, spread over the file, since it may be sorted by label
_LONGEST_LABEL = 100
_MOST_WORDS = 10  # of a label
_MOST_CODES = 10  # numbers far apart, such as 200 and 404, that still pass for labels
_LONGEST_ANSWER = 20  # in bytes, on average
_FEWEST_OPTIONS = 4
_WORKED_SOLUTION = re.compile(r"\\boxed|\n(####|\w+:) *-?\d[\d,.]*\Z")
_IDENTIFIER = re.compile(r"[a-z][a-z0-9]*([_./:]+[a-z0-9]+)+\??", re.ASCII)  # card_arrival


def found_columns(tables: Sequence[Table], fields: Fields, role: str) -> list[str]:
    for table in tables:
        with suppress(InputError):
            if not table.sole and (columns := fields.find(table, role)):
                return columns
    return []


def _sample(cells: Sequence[Any]) -> list[Any]:
    rows = range(0, len(cells), len(cells) // _SAMPLE + 1)
    return [cell for row in rows if not isinstance(cell := cells[row], Unreadable) and not is_gap(cell)]


def _cells(table: Table, fields: Fields, role: str) -> list[Any]:
    try:
        return _sample(table.columns[fields.need(table, role)[0]])
    except InputError:
        return []


def _is_outcome(cell: Any) -> bool:
    if isinstance(cell, list):
        return all(map(_is_outcome, cell))
    return as_truth(cell) is not None or as_number(cell) in (0, 1)


def holds_scores(table: Table, column: str) -> bool:
    cells = _sample(table.columns[column])
    is_score = (as_number(cell) is not None or _is_outcome(cell) for cell in cells)
    return bool(cells) and key_rank(column) is None and all(is_score)


def likely_values(table: Table, fields: Fields) -> list[str]:
    """The columns of scores in a file without predictions. Whole numbers may as well be seeds or sizes."""
    if table.sole or table.log or _cells(table, fields, "prediction"):
        return []
    columns = [name for name in table.columns if name not in fields.others and holds_scores(table, name)]
    cells = {name: _sample(table.columns[name]) for name in columns}
    fractions = [name for name in columns if any((as_number(cell) or 0) % 1 for cell in cells[name])]
    truths = [name for name in columns if all(_is_outcome(cell) and as_number(cell) is None for cell in cells[name])]
    return [name for name in columns if name in (*fractions, *truths)] or columns[-1:]


def _has_samples(table: Table, fields: Fields, column: str) -> bool:
    cells = _sample(table.columns[column])
    if not all(map(_is_outcome, cells)):
        return False
    found = Finder(SAMPLED).candidates(table.columns)
    ids = found_columns([table], fields, "id") or found["task"]
    keys = [name for name in (*ids[:1], *found["system"][:1], *fields.others) if name in table.columns]
    rows = set(zip(*(map(as_key, table.columns[name]) for name in keys), strict=True))
    return isinstance(cells[0], list) or (bool(ids) and len(rows) < len(table))


def _texts(cells: Sequence[Any]) -> list[str]:
    firsts = (cell[0] if isinstance(cell, list) and cell else cell for cell in cells)
    return [text.casefold() for cell in firsts if (text := as_key(cell))]


def _task_of_texts(gold: Sequence[str], said: Sequence[str], has_gaps: bool) -> str | None:
    """Labels come from a closed set: they repeat, or look like identifiers, or the mistakes are other labels."""
    labels = set(gold)
    repeats = 2 * len(labels) <= len(gold)
    answers_in_labels = 2 * sum(text in labels for text in said) >= len(said)
    if all(len(label) == 1 and label.isascii() and label.isalpha() for label in labels):
        # A question's options are the first letters, and a model's replies say more than the letter, or choose none.
        are_replies = not answers_in_labels or (has_gaps and len(labels) >= _FEWEST_OPTIONS)
        return Task.QA if are_replies and max(labels) <= "j" else Task.CLASSIFICATION
    if all(map(_WORKED_SOLUTION.search, labels)):
        return Task.MATH
    numbers = [number for label in labels if (number := as_number(label)) is not None]
    if len(numbers) == len(labels):
        are_codes = max(numbers) - min(numbers) <= 2 * len(labels) and len(labels) < len(gold)
        return Task.CLASSIFICATION if are_codes or (repeats and len(labels) <= _MOST_CODES) else Task.MATH
    if all(len(label) <= _LONGEST_LABEL and len(label.split()) <= _MOST_WORDS for label in labels):
        mistakes = Counter(said) - Counter(gold)  # which holds however the rows are ordered
        confused = sum(count for text, count in mistakes.items() if text in labels)
        identifiers = sum(bool(_IDENTIFIER.fullmatch(label)) for label in labels)
        if repeats or 2 * identifiers > len(labels) or (confused > 1 and 3 * confused > 2 * mistakes.total()):
            return Task.CLASSIFICATION
    return Task.QA if sum(len(text.encode(errors="replace")) for text in gold) <= _LONGEST_ANSWER * len(gold) else None


def likely_task(tables: Sequence[Table], fields: Fields) -> str:
    """`tables` are the systems', then the references'."""
    if not tables:
        return Task.TRANSLATION
    if task := next((table.task for table in tables if table.task), None):
        return task
    first, last = tables[0], tables[-1]
    if first.log and first.log.scores:
        return PageTask.SCORES
    if not last.sole and column_of(last, "expected calls"):
        return PageTask.TOOLS
    gold = _cells(last, fields, "reference")
    if not gold and (values := list(fields.values) or likely_values(first, fields)):
        is_sampled = len(values) == 1 and values[0] in first.columns and _has_samples(first, fields, values[0])
        return Task.SAMPLING if is_sampled else PageTask.SCORES
    if gold and all(isinstance(cell, dict) for cell in gold):
        return Task.EXTRACTION
    said = _texts(_cells(first, fields, "prediction"))
    task = _task_of_texts(texts, said, len(said) < len(texts)) if (texts := _texts(gold)) else None
    contexts = found_columns([first], fields, "context")
    # One passage beside a short answer is reading comprehension; a retriever gives a list.
    if contexts and (task is None or isinstance(first.columns[contexts[0]][0], list)):
        return Task.RAG
    return task or (Task.TRANSLATION if all(table.sole for table in tables) else Task.GENERATION)
