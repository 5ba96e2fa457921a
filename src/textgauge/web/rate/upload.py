"""An uploaded table of items, and the library's advice on it in the page's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from fastapi import UploadFile

from textgauge.errors import InputError
from textgauge.judge.rounds.columns import is_field
from textgauge.readers.formats import read_table
from textgauge.readers.table import Reading, Table, fold
from textgauge.web.problems import TooLargeError
from textgauge.web.settings import MEGABYTE
from textgauge.web.upload_files import on_disk, receive

Encoding = Literal["utf-8", "cp1252", "cp1250", "cp1251", "mac_roman", "shift_jis", "gb18030", "big5", "euc_kr"]

_LARGEST = 50 * MEGABYTE  # once unpacked
# A flag that the library's advice names -> the advice for this page
_CONTROLS = {
    "--encoding": 'choose its encoding under "Reading the file", or save it as UTF-8.',
    "--sheet": 'type the sheet\'s name under "Reading the file".',
    "--input-format": "end the file's name in its format, as in .csv or .jsonl.",
    "--field": "choose the columns yourself.",
    "command line": "rate a random sample of it.",
}


@contextmanager
def without_flags() -> Iterator[None]:
    try:
        yield
    except (InputError, TooLargeError) as error:
        error.fix = next((advice for flag, advice in _CONTROLS.items() if flag in (error.fix or "")), error.fix)
        raise


def read_upload(file: UploadFile, named: list[str], encoding: str | None, sheet: str | None) -> Table:
    """`named` are columns that the user has chosen, which help to find the header."""
    wanted = set(map(fold, filter(None, named)))
    with on_disk(receive([file], _LARGEST)) as copies:
        reading = Reading(copies.labels[0], lambda name: name in wanted or is_field(name), encoding, sheet or None)
        return read_table(copies.paths[0], reading)
