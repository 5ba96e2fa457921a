"""Event loops on threads of their own, so that a caller's loop, such as a notebook's, is never needed or blocked.

They last as long as the process: connections and a user's async clients stay usable from one call to the next.
"""

import asyncio
import atexit
import os
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, TypeAlias, TypeVar

T = TypeVar("T")
_Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], Any], Future[Any], threading.Event]]

_EXIT_PATIENCE = 5.0  # seconds; Ctrl-C must not wait for a download to end

exiting = threading.Event()  # set when Python is about to shut down
_loops: dict[str, asyncio.AbstractEventLoop] = {}
_idle: list[_Inbox] = []  # of the threads that wait for work
_awaited: set[threading.Event] = set()  # each is set once its thread has done its work and let go of it
_starting = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child process has none of the threads
    os.register_at_fork(after_in_child=_loops.clear)
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_awaited.clear)


def submit(work: Coroutine[Any, Any, T], name: Literal["calls", "user"] = "calls") -> Future[T]:
    """Users' coroutines get a loop apart: one that blocks then holds up neither time-outs nor other calls."""
    with _starting:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=f"textgauge-{name}", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loops[name])


class UserInterruptError(Exception):
    """A KeyboardInterrupt on its way from a user's function to the caller's thread."""


def _contained(error: BaseException) -> Exception:
    """A user's `sys.exit` must fail one call, not end the loop."""
    if isinstance(error, KeyboardInterrupt):
        return UserInterruptError()
    return error if isinstance(error, Exception) and type(error) is not StopIteration else RuntimeError(repr(error))


def submit_users(work: Awaitable[T]) -> Future[T]:
    async def wait() -> T:
        try:
            return await work
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise _contained(error) from None

    return submit(wait(), "user")


def in_thread(work: Callable[[], T], *, awaited_at_exit: bool = False) -> Awaitable[T]:
    """Unlike `asyncio.to_thread`, work that never ends neither fills a pool nor keeps the process alive.

    Work that uses torch must be `awaited_at_exit`, and should stop once `exiting` is set: the process aborts if
    Python shuts down while a thread is inside torch, even only to free a tensor.
    """
    future: Future[T] = Future()
    freed = threading.Event()
    if awaited_at_exit:
        _awaited.add(freed)
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="textgauge-work", daemon=True).start()
    inbox.put((partial(copy_context().run, work), future, freed))
    return asyncio.wrap_future(future)


def _serve(inbox: _Inbox) -> None:
    while True:
        work, future, freed = inbox.get()
        _carry_out(work, future, then=lambda: _idle.append(inbox))
        del work, future
        freed.set()
        _awaited.discard(freed)


@atexit.register
def _await_work() -> None:
    exiting.set()
    for freed in _awaited.copy():
        freed.wait(_EXIT_PATIENCE)


def _carry_out(work: Callable[[], T], future: Future[T], then: Callable[[], None]) -> None:
    """`then` comes before the result is announced, so that calls made one at a time stay on one thread."""
    announce: Callable[[], object] = future.cancel
    if future.set_running_or_notify_cancel():
        try:
            announce = partial(future.set_result, work())
        except BaseException as error:
            announce = partial(future.set_exception, _contained(error))
    then()
    announce()


def timed(work: Callable[[], T]) -> Awaitable[tuple[T, float]]:
    """`in_thread`, with the seconds that the work took, apart from the waits for a thread and for the loop."""

    def measured() -> tuple[T, float]:
        start = time.perf_counter()
        return work(), time.perf_counter() - start

    return in_thread(measured)
