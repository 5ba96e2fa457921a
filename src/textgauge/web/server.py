"""Listen on an address and serve the application."""

import asyncio
import atexit
import errno
import os
import socket
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from textgauge.errors import InputError, ScoreWarning
from textgauge.web.app import create_app
from textgauge.web.settings import Settings

USUAL_PORT = 8000
_FURTHER_PORTS = 20
_GRACE_SECONDS = 2
_INTERRUPTED = 130


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A thread cannot be stopped, and Python would wait for a slow request's. What is stored survives a kill."""
        with suppress(TimeoutError):
            await asyncio.wait_for(super().shutdown(sockets), _GRACE_SECONDS)
        if self.server_state.tasks:
            print("Stopped, leaving a request unanswered.", file=sys.stderr, flush=True)
            atexit._run_exitfuncs()  # they remove temporary files
            os._exit(_INTERRUPTED)


def _listen(host: str, port: int | None) -> socket.socket:
    """Without a port of the user's choice, take the first free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for each in range(USUAL_PORT, USUAL_PORT + _FURTHER_PORTS) if port is None else [port]:
        try:
            listener = socket.create_server((host, each), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                fix = "give an address of this computer with --host, and a port from 1024 with --port."
                raise InputError(f"cannot listen here: {error.strerror}.", place=f"{host}:{each}", fix=fix) from None
        else:
            # Otherwise each answer's body waits 40 ms for the acknowledgement of its head.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InputError("another program listens here.", place=f"{host}:{each}", fix="choose another --port.")


def _address(settings: Settings, port: int) -> str:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def serve(settings: Settings, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address as soon as connections are taken."""
    app = create_app(settings)
    # No access log: an address may hold the token or a rater's key. A log_config would close the process's handlers.
    config = uvicorn.Config(app, log_config=None, log_level="warning", access_log=False, ws="none")
    with _listen(settings.host, port) as listener:
        warnings.simplefilter("ignore", ScoreWarning)  # each answer carries its own
        sys.setswitchinterval(0.001)  # so that a quick request gets past a slow one's Python
        announce(_address(settings, listener.getsockname()[1]))
        _Server(config).run([listener])
