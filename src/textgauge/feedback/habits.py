"""What a cell means only in the light of the other rows of its source."""

from collections.abc import Iterable
from typing import Any

from textgauge.errors import InputError
from textgauge.feedback import values

_AT_ODDS = {"0", "-1"}


class Habits:
    def __init__(self) -> None:
        self.gaps = {"", "NULL", "\\N"}  # as databases write them
        self._thumbs: set[str] = set()

    def learn_gaps(self, cells: Iterable[Any]) -> None:
        """From a column that holds no text. A file that has NA for a missing rating has it for a missing user too."""
        self.gaps.update(filter(values.is_gap, {cell for cell in cells if isinstance(cell, str)}))

    def check_thumbs(self, cells: Iterable[Any]) -> None:
        self._thumbs.update(str(cell).strip().removesuffix(".0") for cell in cells)
        self._thumbs &= _AT_ODDS
        if self._thumbs == _AT_ODDS:
            cause = '"thumbs" holds both 0 and -1, so 0 may mean down or no vote.'
            raise InputError(cause, fix='write "down" for down, and leave it empty where there was no vote.')
