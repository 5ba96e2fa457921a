"""A time limit on code that may never return, such as a user's check. Waiting for a model does not count."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from types import FrameType
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOOK_AGAIN = 0.2  # seconds
_LONGEST_TIMER = 86400.0


class TimeIsUp(BaseException):
    """Not an `Exception`, so that the code which it stops does not take it for a fault of its own."""


class _Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.deadline = math.inf
        self.pauses = 0

    def start(self) -> None:
        self.deadline = time.monotonic() + self.seconds

    @property
    def left(self) -> float:
        return math.inf if self.pauses else self.deadline - time.monotonic()


_CLOCK: ContextVar[_Clock | None] = ContextVar("clock", default=None)


@contextmanager
def paused() -> Iterator[None]:
    """Stop the clock of the work under way, if it has one, for a wait that has a limit of its own."""
    if (clock := _CLOCK.get()) is None:
        yield
        return
    start = time.monotonic()
    clock.pauses += 1
    try:
        yield
    finally:
        clock.deadline += time.monotonic() - start
        clock.pauses -= 1


def map_in_time(work: Callable[[Item], Result], items: Sequence[Item], seconds: float) -> list[Result | None]:
    """The result for each item, or None where the work on that item took more than `seconds`.

    A signal stops the work itself, even inside a regular expression, but only the main thread gets one, and not on
    Windows. Elsewhere the work is done on a thread that is left behind when its time is up.
    """
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        with _Alarm(seconds) as alarm:
            return [alarm.run(work, item) for item in items]
    return [_on_a_thread(work, item, seconds) for item in items]


class _Alarm:
    """One timer for a whole list of items, since most take less time than setting it would."""

    def __init__(self, seconds: float) -> None:
        self._clock = _Clock(seconds)
        self._rings = 0  # during the item in hand
        self._trace = sys.gettrace()

    def __enter__(self) -> "_Alarm":
        self._token = _CLOCK.set(self._clock)
        self._start = time.monotonic()
        self._earlier_timer = signal.setitimer(signal.ITIMER_REAL, 0)
        self._earlier_handler = signal.signal(signal.SIGALRM, self._ring)
        self._set(self._clock.seconds)
        return self

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, self._earlier_handler or signal.SIG_DFL)
        delay, interval = self._earlier_timer
        if delay:  # the caller's own, such as a test runner's
            signal.setitimer(signal.ITIMER_REAL, max(delay - (time.monotonic() - self._start), 1e-3), interval)
        _CLOCK.reset(self._token)

    def run(self, work: Callable[[Item], Result], item: Item) -> Result | None:
        self._rings = 0
        try:
            try:
                self._clock.start()
                result = work(item)
            finally:
                self._clock.deadline = math.inf
        except TimeIsUp:
            return None
        finally:
            if self._rings > 1:
                sys.settrace(self._trace)
        return None if self._rings else result

    def _set(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, self._clock.seconds, _LONGEST_TIMER))

    def _ring(self, _: int, frame: FrameType | None) -> None:
        if (left := self._clock.left) > 0:
            self._set(left)
            return
        self._set(_LOOK_AGAIN)
        self._rings += 1
        if self._rings > 1:  # a bare `except` swallowed the first, so raise again from inside its handler
            sys.settrace(lambda *_: None)
            while frame and frame.f_code is not _Alarm.run.__code__:
                frame.f_trace, frame = _raise_at_line, frame.f_back
        raise TimeIsUp


def _raise_at_line(frame: FrameType, event: str, argument: Any) -> Any:
    if event == "line":
        raise TimeIsUp
    return _raise_at_line


def _on_a_thread(work: Callable[[Item], Result], item: Item, seconds: float) -> Result | None:
    clock, done = _Clock(seconds), Future[Result]()

    def carry_out() -> None:
        _CLOCK.set(clock)
        try:
            done.set_result(work(item))
        except BaseException as error:
            done.set_exception(error)

    clock.start()
    threading.Thread(target=copy_context().run, args=(carry_out,), name="textgauge-check", daemon=True).start()
    while not done.done():
        if (left := clock.left) <= 0:
            return None
        wait([done], min(left, _LOOK_AGAIN))
    return done.result()
