"""The user's own HTTP application: a JSON body from a template, and a path to the reply."""

import json
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from textgauge.core.options import option
from textgauge.errors import InputError, ModelError, suggest
from textgauge.models import background
from textgauge.models.chat import Options, Provider, Reply, Request, write_signature
from textgauge.models.faults import CallError, brief, is_transient, transient_error
from textgauge.models.privacy import public_url, public_value
from textgauge.models.providers.answers import Paths, read_answer
from textgauge.models.providers.named_values import NamedValues
from textgauge.models.providers.transport import Answer, Exchange, opener_for
from textgauge.models.spec import json_option
from textgauge.models.templates import fill_json, placeholder_names
from textgauge.version import __version__


@dataclass(frozen=True, kw_only=True)
class ApplicationOptions(Options):
    body: str | None = option(None, "The request's body: a JSON object with placeholders, or a file with one.")
    headers: str | None = option(None, "A JSON object, or a file with one. $NAME is read from the environment.")
    query: str | None = option(None, "Parameters for the address, written as headers are.")
    reply: str | None = option(None, "The path to the output in the answer, as in choices.0.text.")
    context: str | None = option(None, "The path to the retrieved passages.")
    retrieved_ids: str | None = option(None, "The path to their ids, as in sources.*.id.")
    messages: str | None = option(None, "The path to the messages that it added to the conversation.")
    tool_calls: str | None = option(None, "The path to the calls that it made.")


class Application(Provider):
    is_application = True
    options_class = ApplicationOptions
    options: ApplicationOptions

    def __init__(self, url: str, options: ApplicationOptions) -> None:
        self.url = url
        self.options = options
        self._public_url, self.secrets = public_url(url)
        self.body = json_option("body", options.body) if options.body else None
        self.headers, self.query = NamedValues("headers", options.headers), NamedValues("query", options.query)
        self.fields_sent = placeholder_names(json.dumps(self.body, ensure_ascii=False))
        if self.body is not None and not self.fields_sent:
            fix = 'write one where the prompt belongs, as in {"question": "{input}"}.'
            raise InputError("the body has no placeholder, so every request would be the same.", place="model", fix=fix)

    @property
    def signature(self) -> str:
        body = {"body": public_value(self.body)} if self.body else {}
        return write_signature(
            self._public_url, self.options.chosen() | body | self.headers.spelled | self.query.spelled
        )

    @property
    def surroundings(self) -> list[str]:
        return self.headers.surroundings + self.query.surroundings

    @property
    def pairings(self) -> list[tuple[str, str]]:
        return [(source, self._public_url) for source in self.headers.sources + self.query.sources]

    @property
    def chosen_address(self) -> str:
        return self._public_url

    @property
    def files(self) -> list[str]:
        body = self.options.body
        return [body] if body and not body.lstrip().startswith("{") else []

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
        (headers, in_headers), (query, in_query) = (
            self.headers.read(self._public_url),
            self.query.read(self._public_url),
        )
        self.secrets = [*self.secrets, *in_headers, *in_query]
        self._address = f"{self.url}{'&' if '?' in self.url else '?'}{urlencode(query)}" if query else self.url
        self._sent_headers = {"Content-Type": "application/json", "User-Agent": f"textgauge/{__version__}"} | headers
        self._opener = opener_for(self.url)

    async def send(self, payload: Any, timeout: float) -> Reply:
        exchange = Exchange(self._address, json.dumps(payload).encode(), self._sent_headers)
        try:
            answer, latency = await background.timed(lambda: exchange.answer(self._opener, timeout))
        finally:
            exchange.hang_up()
        if answer.status >= 300:
            raise _meaning(answer)
        paths = Paths(*(getattr(self.options, name) for name in Paths._fields))
        return replace(read_answer(answer, paths), latency=latency)


def _meaning(answer: Answer) -> Exception:
    status, text = answer.status, answer.body.decode(errors="replace")
    cause = f"HTTP {status}: {brief(text) or answer.reason}"
    if is_transient(status):
        return transient_error(cause, status, {name.lower(): value for name, value in answer.headers.items()}, text)
    if status == 401:
        return ModelError(cause, fix="check the headers.")
    if status == 403:
        return CallError(cause, "forbidden", fix="check the address and the headers.")
    if status < 400:
        return ModelError(f"HTTP {status}: it redirects.", fix="give the address that it redirects to.")
    return CallError(cause, "setup" if status in (404, 405, 415, 501) else "request")
