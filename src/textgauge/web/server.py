"""The application, with every page's routes behind one guard, and the server that listens for it."""

import asyncio
import atexit
import errno
import importlib
import mimetypes
import os
import socket
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from textgauge.errors import InputError, ScoreWarning
from textgauge.version import __version__
from textgauge.web import reference
from textgauge.web.guard import Guard
from textgauge.web.problems import DOCUMENTED, answer_problems
from textgauge.web.responses import Json
from textgauge.web.settings import Settings
from textgauge.web.workbench import Workbench

# Each is a package here whose `routes` module has a `router`.
_PAGES = ("calculator", "learn", "datasets", "runs", "rate", "feedback")

USUAL_PORT = 8000
_FURTHER_PORTS = 20
_GRACE_SECONDS = 2
_INTERRUPTED = 130


def create_app(settings: Settings) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="textgauge",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        default_response_class=Json,
        responses=DOCUMENTED,
    )
    app.state.workbench = Workbench(settings)
    for name in _PAGES:
        app.include_router(importlib.import_module(f"{__package__}.{name}.routes").router)
    app.include_router(reference.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for modules
    app.mount("/static", StaticFiles(packages=[("textgauge.web", "static"), ("textgauge.render.html", "static")]))
    answer_problems(app)
    app.add_middleware(Guard, settings=settings)
    return app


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
    for candidate in range(USUAL_PORT, USUAL_PORT + _FURTHER_PORTS) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                fix = "give an address of this computer with --host, and a port from 1024 with --port."
                raise InputError(
                    f"cannot listen here: {error.strerror}.", place=f"{host}:{candidate}", fix=fix
                ) from None
        else:
            # Otherwise each answer's body waits 40 ms for the acknowledgement of its head.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InputError("another program listens here.", place=f"{host}:{candidate}", fix="choose another --port.")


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
