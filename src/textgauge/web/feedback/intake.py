"""Events from applications. One thread writes them in turn, so that waiting for the store holds up no page."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from textgauge.data.files import decode
from textgauge.data.formats.json import parse_values
from textgauge.errors import InputError, errors_worded
from textgauge.feedback.recording import Result, add_all
from textgauge.feedback.times import Clock
from textgauge.messages import WithoutAdvice
from textgauge.web.problems import BusyError
from textgauge.web.settings import MEGABYTE
from textgauge.web.workbench import Workbench

_WAITING_BYTES = 64 * MEGABYTE
_PER_REQUEST = 20_000  # what a request that waits takes beside its body


def _events(body: bytes) -> list[Any]:
    """One object, a list of them, or one on each line."""
    values, _ = parse_values(decode(body, "body"), "body")
    if not values:
        raise InputError("it is empty.", place="body", fix="send one event as a JSON object, or a list of them.")
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


class Intake:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._writer = ThreadPoolExecutor(1, "feedback")
        self._waiting = 0

    def _write(self, body: bytes, timezone: str | None) -> list[Result]:
        with errors_worded(WithoutAdvice()):
            events = _events(body)
        clock = Clock.of(timezone)
        return add_all(self._workbench.store(), events, clock) if events else []

    async def record(self, body: bytes, timezone: str | None) -> list[Result]:
        size = len(body) + _PER_REQUEST
        if self._waiting + size > _WAITING_BYTES:
            raise BusyError(
                "too many events are waiting for the store, so these were not stored.", fix="send them again."
            )
        self._waiting += size
        try:
            return await asyncio.wrap_future(self._writer.submit(self._write, body, timezone))
        finally:
            self._waiting -= size
