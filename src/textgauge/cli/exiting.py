"""How the process ends: tidily on a signal, and at once when its command is done."""

import atexit
import math
import os
import signal
import sys
import threading
import time
from typing import NoReturn

INTERRUPTED = 130
_GRACE = 2.0  # seconds


class Termination:
    """SIGTERM and SIGHUP stop a command as Ctrl-C does, so that it keeps its work and removes its temporary files."""

    def __init__(self) -> None:
        self.status: int | None = None  # as a shell reports the signal, once one has come
        self._last = -math.inf
        known = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
        self._signals = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]  # not under nohup
        for number in self._signals:
            signal.signal(number, self._stop)
        if hasattr(os, "register_at_fork"):  # a pool ends its workers with SIGTERM
            os.register_at_fork(after_in_child=self._restore)

    def _stop(self, number: int, _: object) -> None:
        if time.monotonic() - self._last > _GRACE:  # `timeout` sends it twice, and the second must not stop the tidying
            self._last, self.status = time.monotonic(), 128 + number
            raise KeyboardInterrupt

    def _restore(self) -> None:
        for number in self._signals:
            signal.signal(number, signal.SIG_DFL)


def leave(status: int) -> NoReturn:
    """Python waits for every thread and child process, and a user's function may have left one that never ends."""
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.terminate()
    if threading.active_count() > 1:
        watchdog = threading.Timer(_GRACE, _leave_now, [status])
        watchdog.daemon = True
        watchdog.start()
        atexit.register(watchdog.cancel)  # the first thing to run once the threads have ended
    sys.exit(status)


def _leave_now(status: int) -> NoReturn:
    try:
        atexit._run_exitfuncs()  # they remove temporary files
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)
