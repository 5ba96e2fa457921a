"""What the providers on the official SDKs share: one exchange, whole or as a stream."""

import json
import re
from dataclasses import dataclass, replace
from ssl import SSLError
from typing import Any, ClassVar

from textgauge.core.options import option
from textgauge.data.json_text import LimitError, load_json
from textgauge.data.logs import Outcome
from textgauge.errors import import_extra
from textgauge.models import background
from textgauge.models.chat import Reply, Request
from textgauge.models.faults import CallError, Fault, brief, is_transient
from textgauge.models.providers.events import DONE, events_in
from textgauge.models.providers.listing import listed_model
from textgauge.models.providers.refusals import (
    StatusError,
    cut_prompt,
    meaning,
    message_in,
    prompt_texts,
    status_inside,
)
from textgauge.models.providers.remote import LIMIT_FIELDS, NO_KEY, RemoteOptions, RemoteProvider, written_query
from textgauge.models.providers.transport import LARGEST_ANSWER, direct_mounts, ends_stream, too_large
from textgauge.models.providers.wire.base import Wire, without_unset

_ONLY_STREAMS = re.compile(
    r"only.{0,20}\bstream|\bstream\w*\W{1,3}(must|is required|mode only|only)|(enable|requires?|set)\W.{0,12}\bstream"
    r"|non.?stream\w*.{0,40}(not|un).?(supported|allowed)",
    re.I,
)
_EVENTS = re.compile(r"\s*(data|event|id|retry|):")
_NO_TIMEOUT = {"timeout": dict.fromkeys(("connect", "read", "write", "pool"))}  # the policy's is the only one
_STREAM_OVERHEAD = 8  # each token comes wrapped in an event, so a stream may be this many times as large


@dataclass(frozen=True, kw_only=True)
class SdkOptions(RemoteOptions):
    stream: bool = option(False, "Ask for the reply as a stream of events.", role="speed")


class SdkProvider(RemoteProvider):
    takes_batches = True
    sdk: ClassVar[str]  # also the name of the extra
    client_class: ClassVar[str]
    models_path: ClassVar[str]
    identity_fields: ClassVar[tuple[str, ...]] = ("model", "system_fingerprint")  # of an answer
    wire: Wire
    options_class = SdkOptions
    options: SdkOptions

    def base(self) -> str:
        """The address before the API's path, which users often paste too."""
        return self.url.removesuffix(self.wire.path)

    def listing(self, timeout: float) -> str | None:
        if (sent := self.for_listing()) is None:
            return None
        return listed_model(self.base(), self.models_path, written_query(sent[1]), self.name, sent[0], timeout)

    def settings(self, request: Request) -> dict[str, Any]:
        """The payload before `extra`. A field that is None is not sent."""
        body = self.wire.body(request, self.options)
        return body | {"model": self.name} if "model" in body else {"model": self.name} | body

    def payload(self, request: Request) -> dict[str, Any]:
        settings = self.settings(request)
        payload = settings | self.extra
        if settings.get("tools") and isinstance(self.extra.get("tools"), list):
            payload["tools"] = settings["tools"] + self.extra["tools"]
        return without_unset(payload)

    def limited(self, payload: Any, limit: int) -> Any:
        names = [name for name in LIMIT_FIELDS if name in payload]
        return payload | dict.fromkeys(names or [self.wire.limit_field], limit)

    async def open(self) -> None:
        await background.in_thread(self._open)  # or the SDK's import would count in the latency of calls under way

    def _open(self) -> None:
        """The SDK makes the connection pool and the headers, once. Its way to a call would do that again for each,
        and check types that compatible servers stray from: together half of a call's processor time.
        """
        key = self.read_secrets()
        sdk = import_extra(self.sdk, self.sdk, f"{self.scheme}:{self.name}")
        self._httpx = import_extra("httpx2", self.sdk, f"{self.scheme}:{self.name}")
        self._streams = self.options.stream
        self._http = sdk.DefaultAsyncHttpxClient(follow_redirects=False, mounts=direct_mounts(self.url))
        client = getattr(sdk, self.client_class)(api_key=key or NO_KEY, base_url=self.base(), http_client=self._http)
        of_sdk = {**client.auth_headers, **client.default_headers}
        self._headers = self._httpx.Headers(self._http.headers)
        self._headers.update({name: value for name, value in of_sdk.items() if isinstance(value, str)})
        self._headers = self.allowed_headers(self._headers)
        self._address = self._httpx.URL(self.base() + self.wire.path + written_query(self.sent_query))

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, payload: Any, timeout: float) -> Reply:
        try:
            return self._reply(await self._answer(payload), payload)
        except StatusError as error:
            raise meaning(error, payload, self.key_advice) from None

    def batch_reply(self, outcome: Outcome, payload: Any) -> Reply:
        text = json.dumps(outcome.body)
        try:
            if outcome.status != 200:
                raise StatusError(status_inside(outcome.body) or outcome.status, {}, text)
            return self._reply(text, payload)
        except StatusError as error:
            fault: Fault = "transient" if is_transient(error.status) else "request"
            raise CallError(brief(message_in(text)), fault) from None

    def _reply(self, text: str, payload: Any) -> Reply:
        try:
            body = self._joined(text) if _EVENTS.match(text) else load_json(text)
            if status := status_inside(body):
                raise StatusError(status, {}, json.dumps(body))
            return self.read(body, payload)
        except LimitError as error:
            raise CallError(f"the answer cannot be read: {error.cause}", "request", billed=True) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallError(f"the answer is not a chat reply: {brief(text)}", "transient", billed=True) from None

    def read(self, body: Any, payload: Any) -> Reply:
        reply = self.wire.read(body)
        if not self.is_third_party:
            return reply
        texts = prompt_texts([payload.get(name) for name in self.wire.prompt_fields])
        if reply.complete and (cause := cut_prompt(texts, reply.input_tokens)):
            return replace(reply, status="failed", error=cause)
        return replace(reply, served_by=" ".join(str(body[name]) for name in self.identity_fields if body.get(name)))

    def _joined(self, text: str) -> Any:
        events = [load_json(event.data) for event in events_in(text) if event.data.strip() not in (DONE, "")]
        for event in events:
            if event.get("error") or event.get("type") == "error":
                failure = meaning(StatusError(status_inside(event) or 500, {}, json.dumps(event)), {}, self.key_advice)
                if isinstance(failure, CallError):
                    failure.billed = len(events) > 1  # the model had begun
                raise failure
        return self.wire.join(events)

    async def _answer(self, payload: Any) -> str:
        if not self._streams:
            try:
                return await self._post(payload)
            except StatusError as error:
                if error.status not in (400, 422, 501) or not _ONLY_STREAMS.search(error.text):
                    raise
        streamed = {name: self.extra.get(name, value) for name, value in self.wire.stream_fields.items()}
        text = await self._post(payload | without_unset(streamed))
        self._streams = True
        return text

    async def _post(self, payload: Any) -> str:
        try:
            body = json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()
        except UnicodeEncodeError:
            raise CallError("the prompt holds half of a surrogate pair, which cannot be sent", "request") from None
        request = self._httpx.Request(
            "POST", self._address, headers=self._headers, content=body, extensions=_NO_TIMEOUT
        )
        try:
            response = await self._http.send(request, stream=True)
            try:
                text = await _text_of(response)
            finally:
                await response.aclose()
        except self._httpx.ConnectError as error:
            raise CallError(f"ConnectError: {error}", "unreachable") from None
        except (self._httpx.RequestError, SSLError) as error:
            raise CallError(f"{type(error).__name__}: {error}", "transient", billed=True) from None
        if response.status_code >= 300:
            raise StatusError(response.status_code, response.headers, text)
        return text


async def _text_of(response: Any) -> str:
    body = bytearray()
    is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > (LARGEST_ANSWER * _STREAM_OVERHEAD if is_stream else LARGEST_ANSWER):
            raise too_large()
        if is_stream and ends_stream(body):
            break
    return body.decode(response.encoding, errors="replace")
