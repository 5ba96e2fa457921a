"""The one place that chooses between the native kernels and their Python twins."""

import importlib
import os
import threading
from collections.abc import Callable
from functools import cache
from numbers import Integral
from types import ModuleType
from typing import Generic, Self, TypeVar

from textgauge.errors import InputError, shown

T = TypeVar("T")

VARIABLE = "TEXTGAUGE_BACKEND"

_this_thread = threading.local()


@cache
def _load() -> ModuleType | ImportError:
    try:
        return importlib.import_module("textgauge._native")
    except ImportError as error:
        return error


@cache
def _announce_fallback(reason: str) -> None:
    import logging

    logging.getLogger("textgauge").warning(
        "textgauge: the native kernels are not available (%s), so the Python kernels run: the same scores, "
        "more slowly. Install a C++20 compiler and reinstall textgauge, or set %s=python to hide this note.",
        reason,
        VARIABLE,
    )


def native() -> ModuleType | None:
    """The compiled kernels, or None where the twins are to run."""
    wanted = os.environ.get(VARIABLE, "").lower()
    if wanted not in ("", "native", "python"):
        raise InputError(f'"{wanted}" is not a backend.', place=VARIABLE, fix="use native or python, or unset it.")
    if wanted == "python":
        return None
    loaded = _load()
    if isinstance(loaded, ModuleType):
        return loaded
    if wanted == "native":
        raise InputError(
            f"the native kernels are not available ({loaded}).",
            place=VARIABLE,
            fix="install a C++20 compiler and reinstall textgauge, or unset the variable.",
        )
    _announce_fallback(str(loaded))
    return None


def name() -> str:
    """Which kernels run: "native" or "python"."""
    return "python" if native() is None else "native"


def thread_count(threads: int | None) -> int:
    """The threads to use: as asked, or else one per core that this process may run on."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
        raise InputError(
            f"{shown(threads)} is not a number of threads.",
            place="threads",
            fix="give a whole number from 1, or leave it out to use every core.",
        )
    return min(int(threads), 1024)


class SideJob(Generic[T]):
    """Within `with`, the first kernel that starts other threads has the calling one do `work` before it joins them.

    A second Python thread could do the work too, but handing objects between cores costs all that it saves.
    """

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._outcome: list[T | Exception] = []

    def __enter__(self) -> Self:
        _this_thread.job = self._run
        return self

    def __exit__(self, *exception: object) -> None:
        _this_thread.job = None

    def _run(self) -> None:
        try:
            self._outcome.append(self._work())
        except Exception as error:  # it waits for `result`, so that the kernel's caller does not take it for its own
            self._outcome.append(error)

    def result(self) -> T:
        """Ask once. It does the work now if no kernel did."""
        outcome = self._outcome.pop() if self._outcome else self._work()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def run_side_job() -> None:
    """For the native kernels."""
    if job := vars(_this_thread).pop("job", None):
        job()
