"""CoNLL columns and CoNLL-U (Universal Dependencies): a token on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from textgauge.data.files import File, head_text
from textgauge.data.formats.spaced import fields_of, first_lines, lines_of
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, counted
from textgauge.messages import Place

Sentence = list[tuple[int, list[str]]]  # each token's line number and fields

_ENTITY_TAG = re.compile(r"O|[BIESLUM][-_].+")
_METADATA = re.compile(r"#\s*[\w.-]+\s*=\s|# (?:newdoc|newpar)\b")
_DOCUMENT = "-DOCSTART-"

TOKENS = "surface tokens"
TAG_COLUMNS = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}

_FIELDS = 10
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


def _blocks(lines: Iterable[str]) -> Iterator[list[tuple[int, str]]]:
    """The runs of lines between blank ones, with their numbers."""
    return (list(block) for filled, block in groupby(enumerate(lines, 1), lambda numbered: bool(numbered[1])) if filled)


def recognises(file: File, reading: Reading) -> bool:
    return looks_like_conll(head_text(file, reading.encoding), reading)


def looks_like_conll(text: str, reading: Reading) -> bool:
    """Even where tags are expected, a file may instead have a whole sentence's tags on each line."""
    lines, expected = list(first_lines(text)), reading.task == "tagging"
    if not expected and not any(_ENTITY_TAG.fullmatch(line.split()[-1]) for line in lines if line.strip()):
        return False  # ordinary text, which need not be split into fields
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
    for block in _blocks(lines):
        sentence: Sentence = []
        for number, line in block:
            fields = rows[number - 1]
            if len(fields) != width and line.count("\t") == width - 1:  # a token with a space in it
                fields = line.split("\t")
            if fields[0] == _DOCUMENT:
                if sentence:
                    yield document, sentence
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
        if sentence:
            yield document, sentence


def read_conll(file: File, reading: Reading) -> Iterator[Table]:
    """The last column holds the tags. In a file that has both sides, as conlleval's do, the gold comes before it."""
    found = list(_sentences(lines_of(file, reading), reading.name))
    if not found:
        return
    by_sentence = [list(map(list, zip(*(fields for _, fields in sentence), strict=True))) for _, sentence in found]
    cells = list(map(list, zip(*by_sentence, strict=True)))
    columns: dict[str, Sequence[Any]] = {str(position): column for position, column in enumerate(cells, 1)}
    is_tags = all(_ENTITY_TAG.fullmatch(first) for sentence in cells[0] for first in sentence)
    if len(cells) > 1 and not is_tags:
        columns["input"] = cells[0]
    if reading.side == "both" and len(cells) >= 3 - is_tags:
        columns["reference"] = cells[-2]
    side = "reference" if reading.side == "reference" else "prediction"
    columns |= {side: cells[-1], "doc_id": [document for document, _ in found]}
    yield Table(reading.name, columns, [sentence[0][0] for _, sentence in found], task="tagging", tall=True)


class Token(NamedTuple):
    """A span of the text. A multiword token (German "zum") stands for several words."""

    form: str
    words: int


def recognises_conllu(file: File, reading: Reading) -> bool:
    lines = first_lines(head_text(file, reading.encoding))
    fields = next((line for line in lines if line and not line.startswith("#")), "").split("\t")
    return len(fields) == _FIELDS and bool(_ID.fullmatch(fields[0]))


def _words_and_tokens(block: list[tuple[int, str]], name: str) -> tuple[list[list[str]], list[Token]]:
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
            if len(words) > covered:
                tokens.append(Token(fields[1], 1))
    if len(words) < max(covered, 1):
        cause = f"the sentence ends before word {len(words) + 1}."
        raise InputError(cause, place=Place(name, line_of_range), fix="add its words; is the file cut short?")
    return words, tokens


def read_conllu(file: File, reading: Reading) -> Iterator[Table]:
    """The tags are the universal parts of speech; the user may pick another of TAG_COLUMNS."""
    columns: dict[str, Any] = {name: [] for name in ("input", *TAG_COLUMNS, "doc_id", TOKENS)}
    numbers, document = [], 0
    for block in _blocks(lines_of(file, reading)):
        document += any(line.startswith("# newdoc") for _, line in block)
        if not (block := [(number, line) for number, line in block if not line.startswith("#")]):
            continue
        words, tokens = _words_and_tokens(block, reading.name)
        for name, position in {"input": 1, **TAG_COLUMNS}.items():
            columns[name].append([word[position] for word in words])
        columns["doc_id"].append(document)
        columns[TOKENS].append(tokens)
        numbers.append(block[0][0])
    columns["reference" if reading.side == "reference" else "prediction"] = columns["upos"]
    yield Table(reading.name, columns, numbers, task="tagging")
