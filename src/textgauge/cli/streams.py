"""Standard output and standard error that are written whole or fail, and that outlive their readers."""

import io
import os
import select
import sys
from typing import Any, TextIO

from textgauge.errors import InputError


class _GuardedOutput(io.FileIO):
    """Discards what comes after a fault. A reader that has left, as `head` does, is no fault of the command."""

    discarding = False
    fault: OSError | None = None

    def write(self, data: Any, /) -> int:
        if not self.discarding:
            try:
                while (written := super().write(data)) is None:  # another program made the pipe non-blocking
                    select.select([], [self], [])
                return written
            except BrokenPipeError:
                self.discarding = True
            except OSError as error:
                self.discarding, self.fault = True, error
        return len(data)


def _guarded(stream: TextIO | None, if_closed: int) -> TextIO:
    if stream is None:
        return io.TextIOWrapper(io.BufferedWriter(_GuardedOutput(os.open(os.devnull, if_closed), "w")), "utf-8")
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return stream
    # Always buffered, since it is the buffer that writes the rest after a short write.
    buffer = io.BufferedWriter(_GuardedOutput(stream.fileno(), "w", closefd=False))
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=by_line)


def guard() -> None:
    """Put these streams in the place of the process's own. A result cannot be written to a closed standard output."""
    sys.stdout, sys.stderr = _guarded(sys.stdout, os.O_RDONLY), _guarded(sys.stderr, os.O_WRONLY)


def _outlet(stream: TextIO) -> _GuardedOutput | None:
    raw = getattr(getattr(stream, "buffer", None), "raw", None)
    return raw if isinstance(raw, _GuardedOutput) else None


def is_discarding(stream: TextIO) -> bool:
    outlet = _outlet(stream)
    return outlet is not None and outlet.discarding


def check_written(stream: TextIO, name: str) -> None:
    """Flush the stream, and refuse to pass over anything that was lost on the way."""
    stream.flush()
    if (outlet := _outlet(stream)) and outlet.fault:
        cause = f"it cannot be written: {outlet.fault.strerror}. What it holds is incomplete."
        raise InputError(cause, place=name, fix="check the free space, or send it elsewhere.")
