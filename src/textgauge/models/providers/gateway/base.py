"""What the providers behind the gateway share.

Each builds its vendor's client itself, so that the rules on keys hold, and sees each answer before the gateway does.
So an error never reaches a library that would retry it, and the whole answer is kept.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar

from textgauge.core.options import option
from textgauge.data.conversations import Message
from textgauge.data.json_text import load_json
from textgauge.errors import InputError, ModelError, import_extra, suggest
from textgauge.models import background
from textgauge.models.chat import Reply, Request
from textgauge.models.faults import CallError, brief
from textgauge.models.providers.refusals import StatusError, meaning
from textgauge.models.providers.remote import RemoteOptions, RemoteProvider
from textgauge.models.providers.transport import LARGEST_ANSWER, direct_mounts, too_large
from textgauge.models.providers.wire.base import function_of, with_ids, without_unset
from textgauge.models.providers.wire.parts import inline_data, is_reasoning, parts_of

_ANSWERS: ContextVar[list[bytes]] = ContextVar("answers")  # of the call under way
_REQUEST_FIELDS = ("messages", "tools", "schema")
_OWN_SETTINGS = ("timeout", "max_retries", "extra_headers")  # the policy's, and the option `headers`
_UNREACHABLE = ("ConnectError", "EndpointConnectionError", "SSLError")
_NO_LOGIN = ("DefaultCredentialsError", "RefreshError", "NoCredentialsError", "TokenRetrievalError")


@dataclass(frozen=True, kw_only=True)
class GatewayOptions(RemoteOptions):
    seed: int | None = option(None, "The sampling seed. Each repeat adds one to it.")


class GatewayProvider(RemoteProvider):
    module: ClassVar[str]  # of the gateway, with the model's class
    settings_class: ClassVar[str]  # in that module
    options_class = GatewayOptions
    options: GatewayOptions
    _http: Any = None

    @abstractmethod
    def connect(self, module: Any, key: str) -> Any:
        """The gateway's model, on a client that gives each answer to `received`."""

    def payload(self, request: Request) -> dict[str, Any]:
        for number, message in enumerate(request.messages, 1):
            self._check_parts(message, number)
        if not all(map(function_of, request.tools)):
            raise InputError("it takes only tools that are functions.", place=self.signature)
        schema = request.schema if self.options.structured else None
        asked = {"messages": list(with_ids(request.messages)), "tools": list(request.tools) or None, "schema": schema}
        return without_unset(self._settings(request.repeat) | asked)

    def _check_parts(self, message: Message, number: int) -> None:
        """The gateway would download an address from this machine, and a suite must not be able to make it."""
        for part in parts_of(message):
            is_attached = message["role"] in ("user", "tool") and inline_data(part)
            if not (part.get("type") == "text" or is_reasoning(part) or is_attached):
                fix = "put an image or a file in a user's message, as a data: URL."
                cause = f"it cannot be sent the {part.get('type')} part of message {number}."
                raise InputError(cause, place=self.signature, fix=fix)

    def _settings(self, repeat: int) -> dict[str, Any]:
        options = self.options
        settings = {
            "max_tokens": options.max_tokens,
            "temperature": options.temperature,
            "top_p": options.top_p,
            "stop_sequences": options.stops,
            "seed": None if options.seed is None else options.seed + repeat,
            "thinking": False if options.effort == "none" else options.effort,
        }
        return without_unset(settings | self.extra)

    def limited(self, payload: Any, limit: int) -> Any:
        return payload | {"max_tokens": limit}

    async def open(self) -> None:
        await background.in_thread(self._open)  # finding a login may take a while

    def _open(self) -> None:
        key = self.read_secrets()
        module = import_extra(self.module, "gateway", f"{self.scheme}:{self.name}")
        known = getattr(module, self.settings_class).__annotations__.keys() - set(_OWN_SETTINGS)
        for name in self.extra.keys() - known:
            raise InputError(f'extra cannot set "{name}".', place=self.signature, fix=suggest(name, sorted(known)))
        self._model = self.connect(module, key)
        self._check_settings()

    def _check_settings(self) -> None:
        """The gateway leaves out a setting that a model does not take, and the signature would then be untrue."""
        from textgauge.models.providers.gateway.conversion import parameters_for

        model, settings = self._model, self._settings(0)
        # The private method adds what this very model lacks.
        ignored = set(getattr(model, "_unsupported_settings", lambda: model.unsupported_settings)() & settings.keys())
        if not ignored and self.options.effort:
            _, parameters = model.prepare_request(settings, parameters_for((), None))
            ignored = {"effort"} if parameters.thinking is None else set()
        if ignored:
            raise ModelError(f"this model takes no {min(ignored)}.", place=self.signature, fix="leave it out.")

    def http_client(self) -> Any:
        import httpx2

        async def prepare(request: Any) -> None:
            request.headers = self.allowed_headers(request.headers)
            if (token := request.headers.get("authorization", "").rpartition(" ")[2]) not in self.secrets:
                self.secrets = [*self.secrets, token]  # a login's token, which is renewed as it expires
            request.url = request.url.copy_merge_params(self.sent_query)

        async def receive(response: Any) -> None:
            received(response.status_code, response.headers, await response.aread())

        hooks: dict[str, list[Any]] = {"request": [prepare], "response": [receive]}
        self._http = httpx2.AsyncClient(timeout=None, mounts=direct_mounts(self.url), event_hooks=hooks)
        return self._http

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    async def send(self, payload: Any, timeout: float) -> Reply:
        from textgauge.models.providers.gateway.conversion import messages_for, parameters_for, reply_from

        answers: list[bytes] = []
        _ANSWERS.set(answers)
        settings = {name: value for name, value in payload.items() if name not in _REQUEST_FIELDS}
        schema = payload.get("schema") if self._model.profile.get("supports_json_schema_output") else None
        try:
            parameters = parameters_for(payload.get("tools", ()), schema)
            messages = messages_for(payload["messages"], self.scheme)
            response = await self._model.request(messages, self.completed(settings), parameters)
            return reply_from(response, self.scheme, load_json(answers[-1]))
        except Exception as error:
            raise self._meaning(error, payload, answers) from None

    def completed(self, settings: dict[str, Any]) -> dict[str, Any]:
        """With what this provider must send although the user set nothing."""
        return settings

    def _meaning(self, error: BaseException, payload: Any, answers: list[bytes]) -> Exception:
        causes = list(_causes(error))
        for cause in causes:
            said = brief(f"{type(cause).__name__}: {cause}")
            if isinstance(cause, StatusError):
                return meaning(cause, payload, self.key_advice)
            if isinstance(cause, CallError):
                return cause
            if type(cause).__name__ in _NO_LOGIN:
                return ModelError(said, fix=self.key_advice)
            if type(cause).__name__ in _UNREACHABLE:
                return CallError(said, "unreachable")
        if answers:
            text = answers[-1].decode(errors="replace")
            return CallError(f"the answer is not a chat reply: {brief(text)}", "transient", billed=True)
        said = brief(f"{type(error).__name__}: {error}")
        kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
        if kinds & {"TransportError", "HTTPClientError", "ConnectionError"}:
            return CallError(said, "transient", billed=True)
        return CallError(said, "request")


def received(status: int, headers: Mapping[str, str], body: bytes) -> None:
    if len(body) > LARGEST_ANSWER:
        raise too_large()
    if status >= 300:
        lowered = {name.lower(): value for name, value in headers.items()}
        raise StatusError(status, lowered, body.decode(errors="replace"))
    _ANSWERS.get().append(body)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
