"""CoNLL columns: a token on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from textgauge.data.files import File
from textgauge.data.formats.spaced import fields_of, first_lines, lines_of
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, counted
from textgauge.messages import Place

Sentence = list[tuple[int, list[str]]]  # each token's line number and fields

_ENTITY_TAG = re.compile(r"O|[BIESLUM][-_].+")
_METADATA = re.compile(r"#\s*[\w.-]+\s*=\s|# (?:newdoc|newpar)\b")
_DOCUMENT = "-DOCSTART-"


def blocks(lines: Iterable[str]) -> Iterator[list[tuple[int, str]]]:
    """The runs of lines between blank ones, with their numbers."""
    return (list(block) for filled, block in groupby(enumerate(lines, 1), lambda each: bool(each[1])) if filled)


def looks_like_conll(text: str, reading: Reading) -> bool:
    """Even where tags are expected, a file may instead have a whole sentence's tags on each line."""
    lines, expected = list(first_lines(text)), reading.task == "tagging"
    rows = [fields_of(line) for line in lines if line and not line.startswith(("#", _DOCUMENT))]
    if not rows or re.match(r"[\[{]\S", rows[0][0]):
        return False

    def share(holds: Callable[[list[str]], object]) -> float:
        return sum(bool(holds(row)) for row in rows) / len(rows)

    width = Counter(map(len, rows)).most_common(1)[0][0]
    even = share(lambda row: len(row) == width)
    entities = share(lambda row: _ENTITY_TAG.fullmatch(row[-1])) >= 0.9
    words_first = width > 1 and share(lambda row: _ENTITY_TAG.fullmatch(row[0])) < 0.5
    if not expected:
        return even >= 0.6 and entities and words_first and share(lambda row: "-" in row[-1]) > 0
    if reading.side == "both" or ("" in lines and even >= 0.9):  # a file of lines could not hold both sides
        return True
    other_tags = (
        share(lambda row: row[-1] == row[-1].upper()) == 1 and share(lambda row: row[0] != row[0].upper()) >= 0.5
    )
    return even >= 0.6 and words_first and (entities or other_tags)


def _sentences(lines: list[str], name: str) -> Iterator[tuple[int, Sentence]]:
    """Each sentence, after the number of its document."""
    lines = ["" if line.startswith("-X-") and fields_of(line)[0] == "-X-" else line for line in lines]  # as conlleval
    rows = list(map(fields_of, lines))
    widths = Counter(len(row) for row, line in zip(rows, lines, strict=True) if line and not line.startswith("#"))
    width, document = widths.most_common(1)[0][0] if widths else 0, 0
    for block in blocks(lines):
        sentence: Sentence = []
        for number, line in block:
            fields = rows[number - 1]
            if len(fields) != width and line.count("\t") == width - 1:  # a token with a space in it
                fields = line.split("\t")
            if fields[0] == _DOCUMENT:
                yield from [(document, sentence)] * bool(sentence)
                document, sentence = document + 1, []
            elif not sentence and line.startswith("#") and (len(fields) != width or _METADATA.match(line)):
                continue  # a comment; but # is a token too
            elif len(fields) == width:
                sentence.append((number, fields))
            else:
                raise InputError(
                    f"this line has {counted(len(fields), 'column')}, but most have {width}.",
                    place=Place(name, number),
                    fix="give every token every column; if a token has a space in it, put tabs between the columns.",
                )
        yield from [(document, sentence)] * bool(sentence)


def read_conll(file: File, reading: Reading) -> Iterator[Table]:
    """The last column holds the tags. In a file that has both sides, as conlleval's do, the gold comes before it."""
    found = list(_sentences(lines_of(file, reading), reading.name))
    if not found:
        return
    by_sentence = [list(map(list, zip(*(fields for _, fields in sentence), strict=True))) for _, sentence in found]
    cells = list(map(list, zip(*by_sentence, strict=True)))
    columns: dict[str, Sequence[Any]] = {str(position): each for position, each in enumerate(cells, 1)}
    is_tags = all(_ENTITY_TAG.fullmatch(first) for sentence in cells[0] for first in sentence)
    if len(cells) > 1 and not is_tags:
        columns["input"] = cells[0]
    if reading.side == "both" and len(cells) >= 3 - is_tags:
        columns["reference"] = cells[-2]
    side = "reference" if reading.side == "reference" else "prediction"
    columns |= {side: cells[-1], "doc_id": [document for document, _ in found]}
    yield Table(reading.name, columns, [sentence[0][0] for _, sentence in found], task="tagging", tall=True)
