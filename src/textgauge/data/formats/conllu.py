"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from textgauge.data.files import File
from textgauge.data.formats.conll import blocks
from textgauge.data.formats.spaced import first_lines, lines_of
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, counted
from textgauge.messages import Place

TOKENS = "surface tokens"
TAG_COLUMNS = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}

_FIELDS = 10
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


class Token(NamedTuple):
    """A stretch of the text. A multiword token (German "zum") stands for several words."""

    form: str
    words: int


def looks_like_conllu(text: str) -> bool:
    fields = next((line for line in first_lines(text) if line and not line.startswith("#")), "").split("\t")
    return len(fields) == _FIELDS and bool(_ID.fullmatch(fields[0]))


def _sentence(block: list[tuple[int, str]], name: str) -> tuple[list[list[str]], list[Token]]:
    """The words and the tokens. Empty nodes (8.1) are neither."""
    words: list[list[str]] = []
    tokens = []
    covered, line_of_range = 0, block[0][0]
    for number, line in block:
        fields = line.split("\t") if "\t" in line else line.split()
        if len(fields) != _FIELDS or not (found := _ID.fullmatch(fields[0])):
            cause = f"this line has {counted(len(fields), 'field')}, and starts with {fields[0][:20]!r}."
            fix = f"CoNLL-U has {_FIELDS} fields between tabs, of which the first is the word's number."
            raise InputError(cause, place=Place(name, number), fix=fix)
        if found[2] == ".":
            continue
        if int(found[1]) != len(words) + 1 or (found[2] and not covered < int(found[1]) < int(found[3])):
            fix = "number the words from 1, and leave a blank line after each sentence."
            cause = f"{fields[0]} stands where word {len(words) + 1} belongs."
            raise InputError(cause, place=Place(name, number), fix=fix)
        if found[2]:
            covered, line_of_range = int(found[3]), number
            tokens.append(Token(fields[1], covered - len(words)))
        else:
            words.append(fields)
            tokens += [Token(fields[1], 1)] * (len(words) > covered)
    if len(words) < max(covered, 1):
        cause = f"the sentence ends before word {len(words) + 1}."
        raise InputError(cause, place=Place(name, line_of_range), fix="add its words; is the file cut short?")
    return words, tokens


def read_conllu(file: File, reading: Reading) -> Iterator[Table]:
    """The tags are the universal parts of speech; the user may pick another of TAG_COLUMNS."""
    columns: dict[str, Any] = {name: [] for name in ("input", *TAG_COLUMNS, "doc_id", TOKENS)}
    numbers, document = [], 0
    for block in blocks(lines_of(file, reading)):
        document += any(line.startswith("# newdoc") for _, line in block)
        if not (block := [(number, line) for number, line in block if not line.startswith("#")]):
            continue
        words, tokens = _sentence(block, reading.name)
        for name, position in {"input": 1, **TAG_COLUMNS}.items():
            columns[name].append([word[position] for word in words])
        columns["doc_id"].append(document)
        columns[TOKENS].append(tokens)
        numbers.append(block[0][0])
    columns["reference" if reading.side == "reference" else "prediction"] = columns["upos"]
    yield Table(reading.name, columns, numbers, task="tagging")
