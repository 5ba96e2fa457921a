"""What every request passes before it reaches a route: Host, Origin, the token, and the size of its body."""

import hashlib
import hmac
import ipaddress
import socket
from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textgauge.data.writing import encode
from textgauge.errors import TextgaugeError, shown
from textgauge.web.problems import ForbiddenError, NoTokenError, TooLargeError, refusal
from textgauge.web.settings import MEGABYTE, Settings, is_loopback
from textgauge.web.upload_files import LARGER

MAX_BODY = 2 * MEGABYTE  # of anything but an upload

# A rater's routes check the key in the link themselves.
_WITHOUT_TOKEN = ("/static/", "/rater/", "/api/rater/")
# These touch no stored data and call no model. Any other route, a new one too, wants the token.
_OPEN = frozenset(
    ["/", "/learn", "/api", "/api/openapi.json", "/api/metrics", "/favicon.ico"]
    + [f"/api/calculator{route}" for route in ("", "/export", "/explain", "/read")]
    + [
        f"/api/learn/{lesson}"
        for lesson in ["confusion", "perplexity", "bleu", "rouge", "prompt", "rubric", "kappa", "settings"]
    ]
)

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _hostname(authority: str) -> str:
    try:
        parts = urlsplit(f"//{authority}")
        return (parts.hostname or "") if parts.netloc == authority and "@" not in authority else ""
    except ValueError:
        return ""


def require_token(request: Request) -> None:
    """For a request to an open route that turns out to need a model."""
    if not request.state.signed_in:
        fix = 'open the link that the server printed. A program sends the header "Authorization: Bearer TOKEN".'
        raise NoTokenError("this workbench needs its token.", fix=fix)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.settings = settings
        self.proxies = {name.lower() for name in settings.names}
        own = () if is_loopback(settings.host) else (settings.host.lower(), socket.gethostname().lower())
        self.names = {*self.proxies, *own}
        # Cookies ignore the port, so each token has a cookie of its own.
        self.cookie = "textgauge_" + hashlib.sha256(encode(settings.access_token)).hexdigest()[:6]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["method"] == "HEAD":  # FastAPI answers only GET; the server, which has the original, drops the body
            scope = {**scope, "method": "GET"}
        request = Request(scope)
        try:
            self._check_host(request)
            self._check_origin(request)
            app = self._admit(request) or self.app
            receive = self._limited(request, receive)
        except TextgaugeError as error:
            app = refusal(request, error)
        await app(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> None:
        """Another site can point a name of its own at this server. It cannot do that with a bare address."""
        name = _hostname(host := request.headers.get("host", ""))
        if not (is_loopback(name) or name in self.names or (_is_address(name) and not self.settings.is_private)):
            fix = "use the address that the server printed, or start it with --allow-host NAME."
            raise ForbiddenError(f"this server does not answer to {shown(host)}.", place="Host", fix=fix)

    def _check_origin(self, request: Request) -> None:
        """A page from elsewhere may link to this one, and nothing more."""
        origin, headers = request.headers.get("origin"), request.headers
        if origin is not None:
            authority = origin.partition("://")[2].lower()
            foreign = authority != headers["host"].lower() and authority not in self.proxies
        else:
            is_link = request.method == "GET" and not request.scope["path"].startswith("/api/")
            foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if foreign:
            fix = "use the workbench's own pages, or call it from a program and not from a page."
            raise ForbiddenError("this request comes from another site's page.", place="Origin", fix=fix)

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest(encode((given or "").strip()), encode(self.settings.access_token))

    def _admit(self, request: Request) -> Response | None:
        """A link with the token or the ticket in it is answered with a cookie, so that they leave the address bar."""
        path = request.scope["path"]
        if path.startswith(_WITHOUT_TOKEN):
            return None
        if request.method == "GET" and (self._is_token(request.query_params.get("token")) or self._has_ticket(request)):
            rest = urlencode(
                [pair for pair in request.query_params.multi_items() if pair[0] not in ("token", "ticket")]
            )
            response = RedirectResponse("/" + path.lstrip("/\\") + (f"?{rest}" if rest else ""), 303)
            response.set_cookie(self.cookie, self.settings.access_token, httponly=True, samesite="lax")
            return response
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_bearer = scheme.lower() == "bearer" and self._is_token(bearer)
        request.state.signed_in = has_bearer or self._is_token(request.cookies.get(self.cookie))
        if not (self.settings.has_open_pages and path in _OPEN):
            require_token(request)
        return None

    def _has_ticket(self, request: Request) -> bool:
        code, ticket, server = request.query_params.get("ticket"), self.settings.ticket, request.scope.get("server")
        if not (code and ticket and request.client and server):
            return False
        is_direct = "x-forwarded-for" not in request.headers  # with that header, a client names its own port
        return is_direct and ticket.redeem(code, request.client.port, server[1])

    def _limited(self, request: Request, receive: Receive) -> Receive:
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        is_upload = is_form and not request.scope["path"].startswith(_WITHOUT_TOKEN)
        limit = self.settings.max_upload if is_upload else MAX_BODY
        fix = LARGER if is_upload else "send less."
        error = TooLargeError(f"this request is larger than the limit of {limit / MEGABYTE:g} MB.", fix=fix)
        declared = request.headers.get("content-length", "")
        if declared.isdecimal() and int(declared[:30]) > limit:
            raise error
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise error
            return message

        return counting
