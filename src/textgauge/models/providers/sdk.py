"""What the providers on the official SDKs share: the address, the key and the exchange."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from textgauge.core.options import option
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError, ModelError, import_extra
from textgauge.models.chat import Provider, Reply, Request, token_count, write_signature
from textgauge.models.faults import CallError, brief
from textgauge.models.privacy import from_environment, public_url, public_value, required_key
from textgauge.models.providers.events import DONE, events_in
from textgauge.models.providers.listing import listed_model
from textgauge.models.providers.named_values import NamedValues
from textgauge.models.providers.refusals import StatusError, cut_prompt, meaning, prompt_texts, status_inside
from textgauge.models.providers.transport import LARGEST_ANSWER, ends_stream, is_loopback, too_large
from textgauge.models.providers.wire.base import ChatOptions, Wire, without_unset
from textgauge.models.spec import json_option
from textgauge.version import __version__

_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
_NO_KEY = "none"  # the SDKs insist on one, and local servers take any
# What an SDK may send to an address that the vendor's variables do not name.
_PLAIN_HEADERS = re.compile(
    r"host|connection|accept(-encoding)?|content-(type|length)|anthropic-version|x-stainless-.*"
)

_ONLY_STREAMS = re.compile(
    r"only.{0,20}\bstream|\bstream\w*\W{1,3}(must|is required|mode only|only)|(enable|requires?|set)\W.{0,12}\bstream"
    r"|non.?stream\w*.{0,40}(not|un).?(supported|allowed)",
    re.I,
)
_EVENTS = re.compile(r"\s*(data|event|id|retry|):")
_STREAM_OVERHEAD = 8  # each token comes wrapped in an event, so a stream may be this many times as large


@dataclass(frozen=True, kw_only=True)
class SdkOptions(ChatOptions):
    base_url: str | None = option(None, "The server's address.")
    api_key_env: str | None = option(None, "The environment variable that holds the key.", role="speed")
    headers: str | None = option(None, "A JSON object, or a file with one. $NAME is read from the environment.")
    query: str | None = option(None, "Parameters for the address, written as headers are.")
    stream: bool = option(False, "Ask for the reply as a stream of events.", role="speed")


class SdkProvider(Provider):
    takes_limit = takes_tools = True
    sdk: ClassVar[str]  # also the name of the extra
    client_class: ClassVar[str]
    hosted_url: ClassVar[str]
    url_variable: ClassVar[str]
    models_path: ClassVar[str]
    identity_fields: ClassVar[tuple[str, ...]] = ("model", "system_fingerprint")  # of an answer
    key_variable: str
    wire: Wire
    options_class = SdkOptions
    options: SdkOptions

    def __init__(self, name: str, options: SdkOptions) -> None:
        super().__init__(name, options)
        usual = from_environment(self.url_variable).rstrip("/")
        if not (written := (options.base_url or usual or self.hosted_url).rstrip("/")):
            raise InputError("it has no address.", place="model", fix=f"export {self.url_variable}, or add base_url.")
        self._public_url, self.secrets = public_url(written)
        address, vendor = urlsplit(written), urlsplit(self.hosted_url)
        self.url = written.partition("?")[0].rstrip("/")
        self._named = NamedValues("headers", options.headers), NamedValues("query", options.query)
        self.query = dict(parse_qsl(address.query, keep_blank_values=True)) | self._named[1].values
        # A vendor's regions are under its own name, as eu.api.openai.com is.
        self.is_third_party = address.scheme != "https" or not f".{address.hostname}".endswith(f".{vendor.hostname}")
        self._gets_vendor_key = not self.is_third_party or self.is_usual(usual)
        self._streams = options.stream
        self.extra = json_option("extra", options.extra) if options.extra else {}
        if clash := self.extra.keys() & {"model", "messages", "input", "stream"}:
            fix = "write stream=true as an option." if clash == {"stream"} else "leave it out."
            raise InputError(f'extra cannot set "{min(clash)}".', place="model", fix=fix)
        if self.extra.get("n") not in (None, 1):
            cause = 'extra cannot set "n": only the first reply is read, and the others would be paid for past any cap.'
            raise InputError(cause, place="model", fix="leave it out, and ask for repeats instead.")

    @property
    def signature(self) -> str:
        chosen = self.options.chosen() | {"base_url": self._public_url}
        if self.extra:
            chosen["extra"] = public_value(self.extra)
        for values in self._named:
            chosen |= values.spelled
        return write_signature(f"{self.scheme}:{self.name}", dict(sorted(chosen.items())))

    @property
    def surroundings(self) -> list[str]:
        return [value for values in self._named for value in values.surroundings]

    @property
    def is_hosted(self) -> bool:
        return self.url == self.hosted_url

    def is_usual(self, usual: str) -> bool:
        """Whether the address is the one in the user's environment."""
        return self.url == usual.partition("?")[0].rstrip("/")

    @property
    def sends_sdk_headers(self) -> bool:
        """The SDKs add an organisation, a project and custom headers from the environment by themselves."""
        return self._gets_vendor_key

    @property
    def _key_source(self) -> str | None:
        return self.options.api_key_env or self._vendor_variable

    @property
    def _vendor_variable(self) -> str | None:
        return self.key_variable if self._gets_vendor_key else None

    @property
    def pairings(self) -> list[tuple[str, str]]:
        variable, extra = self.options.api_key_env, self.options.extra
        secrets = [variable] if variable and variable != self._vendor_variable else []
        secrets += [source for values in self._named for source in values.sources]
        if extra and not extra.lstrip().startswith("{") and not self._gets_vendor_key:
            secrets.append(extra)  # any JSON file can be named, one of credentials too
        return [(secret, self._public_url) for secret in secrets]

    @property
    def chosen_address(self) -> str | None:
        return None if self._gets_vendor_key else self._public_url

    def key(self) -> str:
        if not (variable := self._key_source):
            return ""
        if self.is_hosted or self.options.api_key_env:
            return required_key(variable, self.signature)
        return from_environment(variable)

    def own_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key or _NO_KEY}", "User-Agent": f"textgauge/{__version__}"}

    def route(self) -> tuple[str, dict[str, str]]:
        """The address before the API's path, which users often paste too, and its query."""
        query = {name: value for name, value in self.query.items() if name not in self._named[1].values}
        return self.url.removesuffix(self.wire.path), query

    def listing(self, timeout: float) -> str | None:
        try:
            (headers, _), (more, _) = (values.read(self._public_url) for values in self._named)
        except ModelError:  # the first call says what is not set, and a cached run makes none
            return None
        headers = self.own_headers(from_environment(self._key_source) if self._key_source else "") | headers
        base, query = self.route()
        return listed_model(base, self.models_path, _written(query | more), self.name, headers, timeout)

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

    def limit(self, payload: Any) -> int | None:
        return max(filter(None, (token_count(payload.get(name)) for name in _LIMIT_FIELDS)), default=None)

    def limited(self, payload: Any, limit: int) -> Any:
        names = [name for name in _LIMIT_FIELDS if name in payload]
        return payload | dict.fromkeys(names or [self.wire.limit_field], limit)

    async def open(self) -> None:
        key = self.key()
        (headers, in_headers), (more, in_query) = (values.read(self._public_url) for values in self._named)
        self.secrets = [*self.secrets, key, *in_headers, *in_query]
        self._sdk = import_extra(self.sdk, self.sdk, f"{self.scheme}:{self.name}")
        self._response_class = import_extra("httpx2", self.sdk, f"{self.scheme}:{self.name}").Response
        own, is_private = self.own_headers(key), not self.sends_sdk_headers
        if not is_private:
            own = {name: value for name, value in own.items() if name == "api-key"}

        async def set_headers(request: Any) -> None:
            if is_private:
                plain = [pair for pair in request.headers.multi_items() if _PLAIN_HEADERS.fullmatch(pair[0])]
                request.headers = type(request.headers)(dict(plain) | own)
            elif own:
                request.headers.update(own)
            for name, value in headers.items():
                request.headers[name] = value

        http = self._sdk.DefaultAsyncHttpxClient(
            follow_redirects=False,
            mounts={f"all://{urlsplit(self.url).netloc}": None} if is_loopback(self.url) else {},
            event_hooks={"request": [set_headers], "response": [_raise_for_status]},
        )
        base, query = self.route()
        self._address = base + self.wire.path + _written(query | more)
        # The client's policy is the only one, so the SDK neither retries nor times out.
        self._client = getattr(self._sdk, self.client_class)(
            api_key=key or _NO_KEY, base_url=base, max_retries=0, timeout=None, http_client=http
        )

    async def close(self) -> None:
        await self._client.close()

    async def send(self, payload: Any, timeout: float) -> Reply:
        try:
            text = await self._answer(payload)
            try:
                body = self._joined(text) if _EVENTS.match(text) else load_json(text)
                if status := status_inside(body):
                    raise StatusError(status, {}, json.dumps(body))
                return self.read(body, payload)
            except LimitError as error:
                raise CallError(f"the answer cannot be read: {error.cause}", "request", billed=True) from None
            except (ValueError, LookupError, TypeError, AttributeError):
                raise CallError(f"the answer is not a chat reply: {brief(text)}", "transient", billed=True) from None
        except StatusError as error:
            raise meaning(error, payload, self._key_advice) from None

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
                failure = meaning(StatusError(status_inside(event) or 500, {}, json.dumps(event)), {}, self._key_advice)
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
        """Untyped both ways: compatible servers stray from the SDK's types, and checking them is half of its work."""
        try:
            response = await self._client.post(self._address, body=payload, cast_to=self._response_class, stream=True)
            try:
                return await _text_of(response)
            finally:
                await response.aclose()
        except UnicodeEncodeError:
            raise CallError("the prompt holds half of a surrogate pair, which cannot be sent", "request") from None
        except Exception as error:
            reason = (error.__cause__ or error) if isinstance(error, self._sdk.APIConnectionError) else error
            if isinstance(reason, StatusError | CallError):
                raise reason from None
            if reason is error and not any(cls.__name__ == "RequestError" for cls in type(error).__mro__):
                raise
            cause = f"{type(reason).__name__}: {reason}"
            if type(reason).__name__ == "ConnectError":
                raise CallError(cause, "unreachable") from None
            raise CallError(cause, "transient", billed=True) from None

    @property
    def _key_advice(self) -> str:
        if self._key_source:
            return f"check the key in {self._key_source}, and what it may use."
        places = f"the vendor or to {self.url_variable}" if self.hosted_url else self.url_variable
        return (
            f"no key was sent: {self.key_variable} goes only to {places}. "
            "Add api_key_env=NAME to the model, with the variable that holds this server's key."
        )


def _written(query: Mapping[str, str]) -> str:
    return f"?{urlencode(query)}" if query else ""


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


async def _raise_for_status(response: Any) -> None:
    """Before the SDK does, which would read an error of any size."""
    if response.status_code >= 300:
        raise StatusError(response.status_code, response.headers, await _text_of(response))
