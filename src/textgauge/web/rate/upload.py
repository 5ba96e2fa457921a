"""An uploaded table of items, and the library's advice on it in the page's words."""

from fastapi import UploadFile

from textgauge.data.names import fold
from textgauge.data.reading import read_table
from textgauge.data.table import Reading, Table
from textgauge.studies.columns import is_field
from textgauge.web.rewording import Wording
from textgauge.web.settings import MEGABYTE
from textgauge.web.upload_files import on_disk, receive

LARGEST = 50 * MEGABYTE  # once unpacked
PAGE_WORDS = Wording(
    {
        r"add --input-format jsonl and --field \S+": "end the file's name in .jsonl.",
        r"^use the command line.*": "rate a random sample of it.",
    },
    {},
)


def read_upload(file: UploadFile, named: list[str], encoding: str | None, sheet: str | None) -> Table:
    """`named` are columns that the user has chosen, which help to find the header."""
    wanted = set(map(fold, filter(None, named)))
    with on_disk(receive([file], LARGEST)) as copies:
        reading = Reading(
            copies.labels[0], lambda name: name in wanted or is_field(name), encoding or None, sheet or None
        )
        table = read_table(copies.paths[0], reading)
    table.warnings[:] = map(PAGE_WORDS, table.warnings)
    return table
