"""Line up two files of tagged sentences: token by token, or through their text where they split it differently."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from textgauge.data.formats.conll import TAG_COLUMNS, TOKENS
from textgauge.data.table import Table
from textgauge.errors import InputError, counted, shown
from textgauge.messages import Advice, Option


def token_cautions(gold: Table, system: Table) -> Iterator[str]:
    """Refuse the first sentence whose length differs, since all after it may be shifted. Warn of other words."""
    if not (gold.task == system.task == "tagging" and "input" in gold.columns and "input" in system.columns):
        return
    pairs = list(zip(gold.columns["input"], system.columns["input"], strict=False))
    for row, (theirs, ours) in enumerate(pairs):
        if len(ours) != len(theirs):
            fix = "give both files the same sentences and tokens."
            if TOKENS in gold.columns and TOKENS in system.columns:
                fix += Advice(" If the system split the text by itself, use ", Option("align", True), ".")
            cause = f"this sentence has {counted(len(ours), 'token')}, but that at {gold.place(row)} has {len(theirs)}."
            raise InputError(cause, place=system.place(row), fix=fix)
    rows = [row for row, (theirs, ours) in enumerate(pairs) if " ".join(ours).lower() != " ".join(theirs).lower()]
    if rows:
        yield (
            f"the words differ in {len(rows)} of {counted(len(pairs), 'sentence')} (as in {system.place(rows[0])} "
            f"and {gold.place(rows[0])}); the tags are compared by position all the same."
        )


class _Word(NamedTuple):
    row: int
    position: int
    form: str
    start: int  # of its token, in the file's text without spaces
    end: int
    in_multiword: bool


def _words(table: Table) -> tuple[str, list[_Word]]:
    if TOKENS not in table.columns:
        fix = "for other formats, give both sides character spans."
        raise InputError(Option("align", True) + " needs CoNLL-U files.", place=table.name, fix=fix)
    pieces, words, end = [], [], 0
    for row, (tokens, forms) in enumerate(zip(table.columns[TOKENS], table.columns["input"], strict=True)):
        numbered = enumerate(forms)
        for token in tokens:
            pieces.append("".join(token.form.split()))
            start, end = end, end + len(pieces[-1])
            for _, (position, form) in zip(range(token.words), numbered, strict=False):
                words.append(_Word(row, position, form.lower(), start, end, token.words > 1))
    return "".join(pieces), words


def _spans(words: list[_Word], cuts: set[int]) -> dict[int, list[_Word]]:
    """The words between the places at which both files end a token, by where each span starts."""
    spans: dict[int, list[_Word]] = {}
    start = 0
    for word in words:
        start = word.start if word.start in cuts else start
        spans.setdefault(start, []).append(word)
    return spans


def _partners(theirs: list[_Word], ours: list[_Word]) -> dict[int, _Word]:
    """For our words in one span, the gold words that they are. Inside a multiword token, spelling decides."""
    if any(word.in_multiword for word in (*theirs, *ours)):
        matcher = SequenceMatcher(None, [word.form for word in ours], [word.form for word in theirs], autojunk=False)
        return {i + k: theirs[j + k] for i, j, size in matcher.get_matching_blocks() for k in range(size)}
    return {0: theirs[0]} if len(theirs) == len(ours) == 1 else {}


def as_spans(gold: Table) -> Table:
    """Each tag as a span over its word's position."""
    names = {*TAG_COLUMNS, "reference"} & set(gold.columns)
    spans = {name: [[(k, k + 1, tag) for k, tag in enumerate(tags)] for tags in gold.columns[name]] for name in names}
    return replace(gold, columns=gold.columns | spans)


def align(gold: Table, system: Table) -> Table:
    """The system's tags as spans, in the gold's sentences, by the rule of the CoNLL 2018 shared task.

    A word takes its gold word's position. One that has none takes a position past the sentence's end.
    """
    (gold_text, gold_words), (text, words) = _words(gold), _words(system)
    if text != gold_text:
        at = next(k for k, (a, b) in enumerate(zip_longest(text, gold_text)) if a != b)
        row = next((word.row for word in words if word.end > at), len(system) - 1)
        cause = (
            f"the text goes on with {shown(text[at : at + 20])}, but {gold.name} with {shown(gold_text[at : at + 20])}."
        )
        raise InputError(cause, place=system.place(row), fix="both files must hold the same characters, spaces apart.")
    cuts = {word.start for word in words} & {word.start for word in gold_words}
    gold_spans = _spans(gold_words, cuts)
    placed: list[list[tuple[int, _Word]]] = [[] for _ in range(len(gold))]
    for start, ours in _spans(words, cuts).items():
        theirs = gold_spans.get(start, gold_words[-1:])
        partners = _partners(theirs, ours)
        for index, word in enumerate(ours):
            row = partners.get(index, theirs[0]).row
            spare = len(gold.columns["input"][row]) + len(placed[row])
            placed[row].append((partners[index].position if index in partners else spare, word))
    columns: dict[str, Sequence[Any]] = {
        name: [[(k, k + 1, system.columns[name][word.row][word.position]) for k, word in row] for row in placed]
        for name in (*TAG_COLUMNS, "prediction")
    }
    numbers = [system.numbers[row[0][1].row if row else 0] for row in placed]
    return replace(system, columns=columns, numbers=numbers, aligned=True)


def aligned(outputs: list[Table], references: list[Table]) -> tuple[list[Table], list[Table]]:
    if len(references) != 1:
        fix = "give the gold file with " + Option("reference", "GOLD.conllu") + "."
        raise InputError("it needs one file of references.", place=Option("align", True), fix=fix)
    return [align(references[0], table) for table in outputs], [as_spans(references[0])]
