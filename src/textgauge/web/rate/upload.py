"""An uploaded table of items. Its name is only a label, and nothing of it is kept on disk."""

import gzip
import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from fastapi import UploadFile

from textgauge.errors import InputError
from textgauge.judge.rounds.columns import is_field
from textgauge.readers.formats import FORMATS, bare_name, read_table
from textgauge.readers.table import Reading, Table, fold
from textgauge.text.files import GZIP_START
from textgauge.web.problems import TooLargeError
from textgauge.web.settings import MEGABYTE

Encoding = Literal["utf-8", "cp1252", "cp1250", "cp1251", "mac_roman", "shift_jis", "gb18030", "big5", "euc_kr"]

_LARGEST = 50 * MEGABYTE  # once unpacked
_SUFFIXES = {suffix for _, _, suffixes in FORMATS.values() for suffix in suffixes}
# A flag that the library's advice names -> the advice for this page
_CONTROLS = {
    "--encoding": 'choose its encoding under "Reading the file", or save it as UTF-8.',
    "--sheet": 'type the sheet\'s name under "Reading the file".',
    "--input-format": "end the file's name in its format, as in .csv or .jsonl.",
    "--field": "choose the columns yourself.",
}


@contextmanager
def without_flags() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.fix = next((advice for flag, advice in _CONTROLS.items() if flag in (error.fix or "")), error.fix)
        raise


def _content(file: UploadFile, label: str) -> bytes:
    data = file.file.read(_LARGEST + 1)
    if data.startswith(GZIP_START) and len(data) <= _LARGEST:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_LARGEST + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError("this gzip file is damaged or cut short.", place=label, fix="copy it again.") from None
        if data.startswith(GZIP_START):
            raise InputError("this file is compressed twice.", place=label, fix="unpack it.")
    size = len(data)
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):  # the reader says what is wrong with it
        size = (
            sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist()) if data[:2] == b"PK" else size
        )
    if size > _LARGEST:
        cause = f"it holds more than the limit of {_LARGEST // MEGABYTE} MB."
        raise TooLargeError(cause, place=label, fix="rate a random sample of it.")
    return data


def read_upload(file: UploadFile, named: list[str], encoding: str | None, sheet: str | None) -> Table:
    """`named` are columns that the user has chosen, which help to find the header."""
    label = re.split(r"[/\\]", file.filename or "")[-1][-200:] or "the file"
    suffix, wanted = bare_name(label).suffix.lower(), set(map(fold, filter(None, named)))
    reading = Reading(label, lambda name: name in wanted or is_field(name), encoding, sheet or None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"items{suffix if suffix in _SUFFIXES else ''}")
        path.write_bytes(_content(file, label))
        return read_table(str(path), reading)
