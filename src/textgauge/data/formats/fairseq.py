"""What fairseq-generate and fairseq-interactive print: for each sentence, lines such as S-7, T-7, H-7 and D-7."""

import re
from collections.abc import Iterator
from typing import Any

from textgauge.data.files import File, head_text, line_blocks
from textgauge.data.logs import failed
from textgauge.data.table import ABSENT, Log, Reading, Table
from textgauge.errors import InputError
from textgauge.messages import Place

_LINE = re.compile(r"([A-Z])-(\d{1,18})(?:_\d+)?(?:\t(.*))?", re.DOTALL)
_HYPOTHESIS = re.compile(r"(-(?:inf|[\d.e+-]+)|0\.0+|nan)(?:\t(.*))?", re.DOTALL)  # a log-probability, and the text
_LOGGED = re.compile(r"\| |\[?\d{4}-\d\d-\d\d |Namespace\(|(?:INFO|WARNING|DEBUG):|Generate \w+ with")


def recognises(file: File, reading: Reading) -> bool:
    """Its lines outnumber all others but the logger's, and each of its hypotheses has a score."""
    lines = [line.rstrip("\r") for line in head_text(file, reading.encoding).split("\n")[:-1]]
    records = [found for line in lines if (found := _LINE.fullmatch(line))]
    others = sum(1 for line in lines if line.strip() and not _LOGGED.match(line)) - len(records)
    hypotheses = [found[3] or "" for found in records if found[1] in "HD"]
    return bool(hypotheses) and len(records) > others and all(map(_HYPOTHESIS.fullmatch, hypotheses))


def read_output(file: File, reading: Reading) -> Iterator[Table]:
    """By the sentences' numbers. D is H without its tokenisation. Of an n-best list, the first counts."""
    sentences: dict[int, dict[str, str]] = {}
    numbers: dict[int, int] = {}
    for number, line in enumerate("".join(line_blocks(file, reading.encoding)).split("\n"), 1):
        if not (found := _LINE.fullmatch(line.removesuffix("\r"))) or found[1] not in "STHD":
            continue
        letter, key, text = found[1], int(found[2]), found[3] or ""
        own = sentences.setdefault(key, {})
        first = numbers.setdefault(key, number)
        if letter in "HD":
            if not (scored := _HYPOTHESIS.fullmatch(text)):
                fix = "use the output as fairseq wrote it."
                raise InputError("this hypothesis has no score before it.", place=Place(reading.name, number), fix=fix)
            text = scored[2] or ""
        elif letter in own:
            cause = f"sentence {key} starts on line {first} too, so this file holds several runs."
            raise InputError(cause, place=Place(reading.name, number), fix="give each run a file of its own.")
        own.setdefault(letter, text)
    keys = sorted(sentences)
    rows = [sentences[key] for key in keys]
    columns: dict[str, Any] = {
        "id": keys,
        "prediction": [row.get("D", row.get("H", failed("no hypothesis"))) for row in rows],
    }
    for name, letter in (("reference", "T"), ("input", "S")):
        if any(letter in row for row in rows):
            columns[name] = [row.get(letter, ABSENT) for row in rows]
    yield Table(reading.name, columns, [numbers[key] for key in keys], log=Log())
