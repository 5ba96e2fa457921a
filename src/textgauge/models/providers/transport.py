"""One HTTP exchange: no redirect is followed, loopback goes through no proxy, and an answer has a largest size."""

import ipaddress
import re
import socket
import ssl
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException, IncompleteRead
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from textgauge.models.faults import CallError

LARGEST_ANSWER = 16 * 2**20  # bytes

_PIECE, _LOOK_BACK = 2**16, 2**12
_LAST_EVENT = re.compile(rb"[\r\n]data: ?\[DONE\][\r\n]++(?::[^\r\n]*+[\r\n]++)*+\Z")  # comments may follow it


def too_large() -> CallError:
    return CallError(f"the answer is larger than {LARGEST_ANSWER // 2**20} MiB", "request", billed=True)


def is_loopback(url: str) -> bool:
    """
    >>> [is_loopback(f"http://{host}:80/") for host in ("localhost", "127.1", "[::1]", "localhost.example")]
    [True, True, True, False]
    """
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return host.rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def direct_mounts(url: str) -> dict[str, None]:
    """For an httpx client, so that loopback goes through no proxy."""
    return {f"all://{urlsplit(url).netloc}": None} if is_loopback(url) else {}


@dataclass(frozen=True)
class Answer:
    status: int
    reason: str
    headers: Message
    body: bytes


def ends_stream(body: bytearray) -> bool:
    return bool(_LAST_EVENT.search(body, max(len(body) - _LOOK_BACK, 0)))


def _body(response: Any) -> bytes:
    """Up to its end, or to the event that ends a stream, after which a server may hold the connection open."""
    body = bytearray()
    may_stream = response.length is None or response.headers.get_content_type() == "text/event-stream"
    while piece := response.read1(_PIECE):
        body += piece
        if len(body) > LARGEST_ANSWER:
            raise too_large()
        if may_stream and ends_stream(body):
            return bytes(body)
    if response.length and response.status < 300:
        raise IncompleteRead(bytes(body), response.length)
    return bytes(body)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body, and hand the headers to another host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Exchange(urllib.request.Request):
    """A GET, or with `data` a POST. Another thread can hang up on it."""

    _socket: socket.socket | None = None
    _abandoned = False

    def answer(self, opener: urllib.request.OpenerDirector, timeout: float) -> Answer:
        try:
            try:
                response = opener.open(self, timeout=timeout)
            except HTTPError as error:
                response = error.with_traceback(None)  # or a cycle would keep all that the callers hold
            with response:
                return Answer(response.status, response.reason, response.headers, _body(response))
        except (OSError, HTTPException) as error:
            reason = error.reason if isinstance(error, URLError) else error
            if isinstance(reason, TimeoutError):
                raise reason from None
            cause = f"{type(reason).__name__}: {reason}"
            if isinstance(reason, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError):
                raise CallError(cause, "unreachable") from None
            raise CallError(cause, "transient", billed=True) from None

    def connected(self, connection: socket.socket) -> None:
        self._socket = connection
        if self._abandoned:
            self.hang_up()

    def hang_up(self) -> None:
        """A socket's own time-out never ends an answer that keeps trickling in."""
        self._abandoned = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class _Handler(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """Tells each exchange its socket."""

    def do_open(self, http_class: Any, req: Any, **arguments: Any) -> Any:
        class Connection(http_class):  # type: ignore[misc]
            def connect(self) -> None:
                super().connect()
                req.connected(self.sock)

        return super().do_open(Connection, req, **arguments)


def opener_for(url: str) -> urllib.request.OpenerDirector:
    proxies = urllib.request.ProxyHandler({} if is_loopback(url) else None)
    return urllib.request.build_opener(_NoRedirects, _Handler, proxies)
