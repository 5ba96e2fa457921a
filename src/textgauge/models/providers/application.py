"""The user's own HTTP application: a JSON body from a template, and a path to the reply."""

import json
import re
import socket
import ssl
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, replace
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError

from textgauge.core.options import option
from textgauge.data.files import decode
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError, ModelError, suggest
from textgauge.models import background
from textgauge.models.chat import Options, Provider, Reply, Request, read_options, reply_of, write_signature
from textgauge.models.faults import CallError, brief, is_transient, wait_asked
from textgauge.models.privacy import from_environment, is_secret_name, public_url, public_value
from textgauge.models.spec import json_option
from textgauge.models.templates import PLACEHOLDER, fill_json
from textgauge.version import __version__

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_HEADER = re.compile(r"[\w-]+:[ -~]*", re.ASCII)
_STEP = re.compile(r"[^.\[\]]+")


@dataclass(frozen=True, kw_only=True)
class ApplicationOptions(Options):
    body: str | None = option(None, "The request's body: a JSON object with placeholders, or a file with one.")
    headers: str | None = option(None, "A JSON object, or a file with one. $NAME is read from the environment.")
    reply: str | None = option(None, "The path to the output in the answer, as in choices.0.text.")
    context: str | None = option(None, "The path to the retrieved passages.")
    retrieved_ids: str | None = option(None, "The path to their ids, as in sources.*.id.")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body, and hand the headers to another host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Application(Provider):
    is_application = True
    options: ApplicationOptions

    def __init__(self, url: str, options: ApplicationOptions) -> None:
        self.url = url
        self.options = options
        self._public_url, self.secrets = public_url(url)
        self.body = json_option("body", options.body) if options.body else None
        self.headers = json_option("headers", options.headers) if options.headers else {}
        self.fields_sent = frozenset(PLACEHOLDER.findall(json.dumps(self.body, ensure_ascii=False)))
        if self.body is not None and not self.fields_sent:
            fix = 'write one where the prompt belongs, as in {"question": "{input}"}.'
            raise InputError("the body has no placeholder, so every request would be the same.", place="model", fix=fix)
        for name, value in self.headers.items():
            if not isinstance(value, str) or not _HEADER.fullmatch(f"{name}:{value}"):
                fix = 'write {"Name": "one line of ASCII"}.'
                raise InputError("a header cannot be sent as it is written.", place="model", fix=fix)

    @property
    def signature(self) -> str:
        spelled = {name: public_value(each) for name, each in (("body", self.body), ("headers", self.headers)) if each}
        return write_signature(self._public_url, self.options.chosen() | spelled)

    @property
    def surroundings(self) -> list[str]:
        """A header's variable may pick a tenant or a variant. A key is left out, so that a new one keeps the cache."""
        values = (value for header, value in self.headers.items() if not is_secret_name(header))
        names = (braced or bare for value in values for braced, bare in _VARIABLE.findall(value))
        return [from_environment(name) for name in names if not is_secret_name(name)]

    def payload(self, request: Request) -> Any:
        messages = list(request.messages)
        if self.body is None:
            return {"input": request.last_turn} | ({"messages": messages} if len(messages) > 1 else {})
        if len(messages) > 1 and not self.fields_sent & {"messages", "history"}:
            fix = 'add "{messages}" or "{history}" to the body.'
            raise InputError("there are several messages, but the body has a place for only the last.", fix=fix)
        values = {**request.fields, "input": request.last_turn, "messages": messages, "history": messages[:-1]}
        try:
            return fill_json(self.body, values)
        except KeyError as error:
            name = error.args[0]
            raise InputError(
                f"the model's body has an unknown placeholder {{{name}}}.", fix=suggest(name, values)
            ) from None

    async def open(self) -> None:
        secrets = list(self.secrets)

        def read(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if not (value := from_environment(name)):
                raise ModelError(f"a header needs {name}, which is not set.", place=self._public_url, fix="export it.")
            secrets.append(value)
            return value

        headers = {name: _VARIABLE.sub(read, value) for name, value in self.headers.items()}
        self.secrets = secrets + [value.split(" ")[-1] for name, value in headers.items() if is_secret_name(name)]
        self._sent_headers = {"Content-Type": "application/json", "User-Agent": f"textgauge/{__version__}"} | headers
        self._opener = urllib.request.build_opener(_NoRedirects)

    async def send(self, payload: Any, timeout: float) -> Reply:
        text, latency = await background.timed(lambda: self._post(payload, timeout))
        return replace(reply_of(self._pick(text)), latency=latency)

    def _post(self, payload: Any, timeout: float) -> str:
        request = urllib.request.Request(self.url, json.dumps(payload).encode(), self._sent_headers)
        try:
            try:
                with self._opener.open(request, timeout=timeout) as response:
                    return decode(response.read(), "the answer", response.headers.get_content_charset())
            except HTTPError as error:
                with error:
                    raise _meaning(error) from None
        except InputError as error:
            raise CallError(f"the answer is not text: {error.cause}", "request") from None
        except (OSError, HTTPException) as error:
            reason = error.reason if isinstance(error, URLError) else error
            if isinstance(reason, TimeoutError):
                raise reason from None
            absent = isinstance(reason, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError)
            raise CallError(f"{type(reason).__name__}: {reason}", "unreachable" if absent else "transient") from None

    def _pick(self, text: str) -> Any:
        """What `reply_of` takes, from the text of an answer."""
        options = self.options
        try:
            answer = load_json(text)
        except InputError as error:
            if isinstance(error, LimitError) and text.lstrip().startswith(("[", "{")):
                raise CallError(f"the answer cannot be read: {error.cause}", "request") from None
            answer = text
        if not isinstance(answer, dict | list | str):
            answer = text  # plain text that happens to be a number keeps its spelling
        known = dict(answer) if isinstance(answer, dict) else {"output": answer}
        paths = {"output": options.reply or ("output" if isinstance(answer, dict) else None)}
        for name, path in (paths | {"context": options.context, "retrieved_ids": options.retrieved_ids}).items():
            try:
                if path:
                    known[name] = _follow(answer, _STEP.findall(path.removeprefix("$")))
            except (LookupError, TypeError, ValueError):
                cause = f'the answer has nothing at "{path}" (the option {"reply" if name == "output" else name})'
                raise CallError(f"{cause}: {brief(text)}", "setup") from None
        return known


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    if not isinstance(value, list):
        return _follow(value[steps[0]], steps[1:])
    return [_follow(item, steps[1:]) for item in value] if steps[0] == "*" else _follow(value[int(steps[0])], steps[1:])


def _meaning(error: HTTPError) -> Exception:
    cause = f"HTTP {error.code}: {brief(error.read().decode(errors='replace')) or error.reason}"
    if is_transient(error.code):
        return CallError(cause, "transient", wait_asked({name.lower(): value for name, value in error.headers.items()}))
    if error.code == 401:
        return ModelError(cause, fix="check the headers.")
    if error.code < 400:
        return ModelError(f"HTTP {error.code}: it redirects.", fix="give the address that it redirects to.")
    return CallError(cause, "setup" if error.code in (403, 404, 405, 415, 501) else "request")


def from_spec(url: str, options: Mapping[str, object]) -> Application:
    return Application(url, read_options(ApplicationOptions, options))
