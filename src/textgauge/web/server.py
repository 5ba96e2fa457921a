"""Listen on an address and serve the application."""

import errno
import socket
import sys
import warnings
from collections.abc import Callable
from urllib.parse import quote

import uvicorn

from textgauge.errors import InputError, ScoreWarning
from textgauge.web.app import create_app
from textgauge.web.settings import Settings

USUAL_PORT = 8000
_FURTHER_PORTS = 20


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


def _link(settings: Settings, port: int) -> str:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    token = f"?token={quote(settings.token, safe='')}" if settings.token else ""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{token}"


def serve(settings: Settings, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the link as soon as connections are taken."""
    app = create_app(settings)
    warnings.simplefilter("ignore", ScoreWarning)  # each answer carries its own
    sys.setswitchinterval(0.001)  # so that a quick request gets past a slow one's Python
    # No access log: an address may hold the token or a rater's key.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=2)
    with _listen(settings.host, port) as listener:
        announce(_link(settings, listener.getsockname()[1]))
        uvicorn.Server(config).run([listener])
