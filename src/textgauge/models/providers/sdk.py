"""What the providers on the official SDKs share: the address, the key, and the meaning of an error."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar
from urllib.parse import urlsplit

from textgauge.core.options import option
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError, ModelError, import_extra
from textgauge.models.chat import Options, Provider, Reply, token_count, write_signature
from textgauge.models.faults import CallError, brief, is_transient, transient_error
from textgauge.models.privacy import from_environment, public_url, public_value
from textgauge.models.providers.listing import listed_model
from textgauge.models.providers.transport import LARGEST_ANSWER, is_loopback, too_large
from textgauge.models.spec import json_option
from textgauge.version import __version__

LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")

_NO_KEY = "none"  # the SDKs insist on one, and local servers take any
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_(hard_limit|not_active|error)", re.I)
_TOO_LONG = re.compile(
    r"context.?(length|size|window|limit)|too long|too many tokens|reduce the length|max(imum)?.(model|seq)"
    r"|\b(prompt|inputs?|messages?|request|payload)\b.{0,80}"
    r"(too large|too big|exceed|longer than|must be <|tokens.{0,9}\+)"
    r"|(length|number|count) of.{0,20}\b(prompt|input)|\b(prompt|input).(length|tokens?)\b",
    re.I,
)
_MODERATED = re.compile(r"moderat|flagged|content.(policy|filter|management)|usage polic|safety|guardrail", re.I)
_NO_ACCESS = re.compile(r"\bkey\b|api_key|credential|permission|authenticat|authoriz|have access|country|region", re.I)
_OVER_THE_RATE = re.compile(r"request too large", re.I)  # one request needs more than a minute's tokens
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|unsupported|no such|not a valid).model|model\b.{0,100}(not found|not exist)",
    re.I,
)
_SCHEMA_FIELDS = re.compile(r"response_format|json_schema|output_config\.format")
# What an SDK may send to an address that the vendor's variables do not name.
_PLAIN_HEADERS = re.compile(
    r"host|connection|accept(-encoding)?|content-(type|length)|anthropic-version|x-stainless-.*"
)

_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W_]")
# Stand-in servers report a small constant, and no real one has so small a context.
_SMALLEST_CONTEXT, _LONG_PROMPT = 256, 1500


@dataclass(frozen=True, kw_only=True)
class SdkOptions(Options):
    base_url: str | None = option(None, "The server's address.")
    api_key_env: str | None = option(None, "The environment variable that holds the key.", role="speed")
    max_tokens: int | None = option(None, "The most tokens in a reply.", low=1)
    temperature: float | None = option(None, "The sampling temperature.", low=0)
    top_p: float | None = option(None, "Sample from this share of the probability.", low=0, high=1)
    stop: tuple[str, ...] | str | None = option(None, "Text that ends the reply.")
    effort: str | None = option(None, "How hard a reasoning model thinks.")
    structured: bool = option(True, "Send the schema of a reply, where there is one.")
    extra: str | None = option(None, "More fields for the request: a JSON object, or a file with one.")

    @property
    def stops(self) -> list[str] | None:
        return None if self.stop is None else [self.stop] if isinstance(self.stop, str) else list(self.stop)


class _StatusError(Exception):
    def __init__(self, status: int, headers: Mapping[str, str], text: str) -> None:
        self.status, self.headers, self.text = status, headers, text


class SdkProvider(Provider):
    takes_limit = True
    scheme: ClassVar[str]  # also the name of the SDK, of the extra, and in capitals of the variables
    client_class: ClassVar[str]
    hosted_url: ClassVar[str]
    models_path: ClassVar[str]
    required: ClassVar[tuple[str, ...]]  # the arguments that `create` insists on
    options: SdkOptions

    def __init__(self, model: str, options: SdkOptions) -> None:
        self.model = model
        self.options = options
        usual = from_environment(f"{self.scheme.upper()}_BASE_URL").rstrip("/")
        self.url = (options.base_url or usual or self.hosted_url).rstrip("/")
        self._public_url, self.secrets = public_url(self.url)
        address, vendor = urlsplit(self.url), urlsplit(self.hosted_url)
        # A vendor's regions are under its own name, as eu.api.openai.com is.
        self.is_third_party = address.scheme != "https" or not f".{address.hostname}".endswith(f".{vendor.hostname}")
        self._gets_vendor_key = not self.is_third_party or self.url == usual
        self.extra = json_option("extra", options.extra) if options.extra else {}
        if clash := self.extra.keys() & {"model", "messages", "stream"}:
            raise InputError(f'extra cannot set "{min(clash)}".', place="model", fix="leave it out.")
        if self.extra.get("n") not in (None, 1):
            cause = 'extra cannot set "n": only the first reply is read, and the others would be paid for past any cap.'
            raise InputError(cause, place="model", fix="leave it out, and ask for repeats instead.")

    @property
    def signature(self) -> str:
        chosen = (
            self.options.chosen()
            | {"base_url": self._public_url}
            | ({"extra": public_value(self.extra)} if self.extra else {})
        )
        return write_signature(f"{self.scheme}:{self.model}", dict(sorted(chosen.items())))

    @property
    def is_hosted(self) -> bool:
        return self.url == self.hosted_url

    @abstractmethod
    def endpoint(self, client: Any) -> Any:
        """The SDK's resource whose `create` makes the call."""

    @abstractmethod
    def read(self, body: Any) -> Reply: ...

    @property
    def _key_variable(self) -> str | None:
        return self.options.api_key_env or self._vendor_variable

    @property
    def _vendor_variable(self) -> str | None:
        return f"{self.scheme.upper()}_API_KEY" if self._gets_vendor_key else None

    @property
    def pairings(self) -> list[tuple[str, str]]:
        variable, extra = self.options.api_key_env, self.options.extra
        secrets = [variable] if variable and variable != self._vendor_variable else []
        if extra and not extra.lstrip().startswith("{") and not self._gets_vendor_key:
            secrets.append(extra)  # any JSON file can be named, one of credentials too
        return [(secret, self._public_url) for secret in secrets]

    @property
    def chosen_address(self) -> str | None:
        return None if self._gets_vendor_key else self._public_url

    def key(self) -> str:
        if not (variable := self._key_variable):
            return ""
        key = from_environment(variable)
        if not key and (self.is_hosted or self.options.api_key_env):
            # Not quoted unless it looks like a name: the key itself is easily put there.
            name = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else "api_key_env's variable"
            raise ModelError(f"there is no key: {name} is not set.", place=self.signature, fix="export it.")
        return key

    def _own_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key or _NO_KEY}", "User-Agent": f"textgauge/{__version__}"}

    def listing(self, timeout: float) -> str | None:
        headers = self._own_headers(from_environment(self._key_variable) if self._key_variable else "")
        return listed_model(self.url, self.models_path, self.model, headers, timeout)

    def limit(self, payload: Any) -> int | None:
        return max(filter(None, (token_count(payload.get(name)) for name in LIMIT_FIELDS)), default=None)

    async def open(self) -> None:
        key = self.key()
        self.secrets = [*self.secrets, key]
        self._sdk = import_extra(self.scheme, self.scheme, f"{self.scheme}:{self.model}")

        async def keep_private(request: Any) -> None:
            """The SDKs add an organisation, a project and custom headers from the environment by themselves."""
            for name in [name for name in request.headers if not _PLAIN_HEADERS.fullmatch(name)]:
                del request.headers[name]
            request.headers.update(self._own_headers(key))

        http = self._sdk.DefaultAsyncHttpxClient(
            follow_redirects=False,
            mounts={f"all://{urlsplit(self.url).netloc}": None} if is_loopback(self.url) else {},
            event_hooks={"request": [] if self._gets_vendor_key else [keep_private], "response": [_raise_for_status]},
        )
        # The client's policy is the only one, so the SDK neither retries nor times out.
        self._client = getattr(self._sdk, self.client_class)(
            api_key=key or _NO_KEY, base_url=self.url, max_retries=0, timeout=None, http_client=http
        )
        # Unparsed, because compatible servers stray from the SDK's types.
        self._create = self.endpoint(self._client).with_streaming_response.create

    async def close(self) -> None:
        await self._client.close()

    async def send(self, payload: Any, timeout: float) -> Reply:
        text = await self._post(payload)
        try:
            body = load_json(text)
            if status := _status_inside(body):
                raise self._meaning(_StatusError(status, {}, text), payload)
            reply = self.read(body)
        except LimitError as error:
            raise CallError(f"the answer cannot be read: {error.cause}", "request", billed=True) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallError(f"the answer is not a chat reply: {brief(text)}", "transient", billed=True) from None
        if not self.is_third_party:
            return reply
        if reply.complete and (cause := _cut_prompt(payload, reply.input_tokens)):
            return replace(reply, status="failed", error=cause)
        names = [str(body[name]) for name in ("model", "system_fingerprint") if body.get(name)]
        return replace(reply, served_by=" ".join(names))

    async def _post(self, payload: Any) -> str:
        # The SDKs' signatures lack what only compatible servers take.
        named = {name: payload[name] for name in self.required}
        others = {name: value for name, value in payload.items() if name not in named}
        try:
            async with self._create(**named, extra_body=others) as response:
                return await _text_of(response.http_response)
        except UnicodeEncodeError:
            raise CallError("the prompt holds half of a surrogate pair, which cannot be sent", "request") from None
        except Exception as error:
            reason = (error.__cause__ or error) if isinstance(error, self._sdk.APIConnectionError) else error
            if isinstance(reason, _StatusError):
                raise self._meaning(reason, payload) from None
            if isinstance(reason, CallError):
                raise reason from None
            if reason is error and not any(cls.__name__ == "RequestError" for cls in type(error).__mro__):
                raise
            cause = f"{type(reason).__name__}: {reason}"
            if type(reason).__name__ == "ConnectError":
                raise CallError(cause, "unreachable") from None
            raise CallError(cause, "transient", billed=True) from None

    def _meaning(self, error: _StatusError, payload: Mapping[str, Any]) -> Exception:
        status, text = error.status, error.text
        cause = f"HTTP {status}: {brief(_message(text))}"
        if status < 400:
            return ModelError(f"HTTP {status}: it redirects.", fix="give the address that it redirects to as base_url.")
        # First, since such an answer may quote the prompt, with any words in it.
        if status == 413 or (status in (400, 403, 422, 451) and _MODERATED.search(text)):
            return CallError(cause, "request")
        if status == 402 or _NO_CREDIT.search(text):
            return ModelError(cause, fix="check the account's credit.")
        if is_transient(status):
            if error.headers.get("x-should-retry") == "false" or _OVER_THE_RATE.search(text):
                return CallError(cause, "request")
            return transient_error(cause, status, error.headers, text)
        if status == 401:
            return ModelError(cause, fix=self._key_advice)
        if status == 403:
            return CallError(cause, "setup" if _NO_ACCESS.search(text) else "forbidden", fix=self._key_advice)
        if status in (404, 405, 501):
            return ModelError(cause, fix="check the model's name and base_url.")
        if _TOO_LONG.search(text):
            return CallError(cause, "request")
        return CallError(cause, "setup" if (fix := _setup_advice(text, payload)) else "request", fix=fix)

    @property
    def _key_advice(self) -> str:
        if self._key_variable:
            return f"check the key in {self._key_variable}, and what it may use."
        vendor = self.scheme.upper()
        return (
            f"no key was sent: {vendor}_API_KEY goes only to the vendor or to {vendor}_BASE_URL. "
            "Add api_key_env=NAME to the model, with the variable that holds this server's key."
        )


def _setup_advice(text: str, payload: Mapping[str, Any]) -> str | None:
    """What to change, where a refusal is about the model or a setting."""
    if _NO_MODEL.search(text):
        return "check the model's name and base_url."
    if _SCHEMA_FIELDS.search(text):
        return "if the server has no structured output, add structured=false to the model."
    for setting in sorted(payload.keys() - {"model", "messages", "system"}):
        if re.search(rf"\b{re.escape(setting)}\b", text, re.I):
            return f"change {setting} in the model's options, or leave it out."
    return None


async def _text_of(response: Any) -> str:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > LARGEST_ANSWER:
            raise too_large()
    return body.decode(response.encoding, errors="replace")


async def _raise_for_status(response: Any) -> None:
    """Before the SDK does, which would read an error of any size."""
    if response.status_code >= 300:
        raise _StatusError(response.status_code, response.headers, await _text_of(response))


def _status_inside(body: Any) -> int | None:
    """Gateways can put an error, with its status, inside a 200."""
    error = body.get("error")
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else None


def _cut_prompt(payload: Mapping[str, Any], counted: int | None) -> str | None:
    """Ollama drops what does not fit its context and answers as usual. Only its count of the prompt shows that."""
    text = " ".join([str(payload.get("system", "")), *(message["content"] for message in payload["messages"])])
    if not counted or counted >= len(text):
        return None
    fewest = max(len(text.split()), len(_LETTER.findall(text)) // 8, len(_IDEOGRAPH.findall(text)) // 3)
    if counted >= 0.9 * fewest or (counted < _SMALLEST_CONTEXT and fewest < _LONG_PROMPT):
        return None
    return (
        f"the server cut the prompt: it read {counted} tokens of at least {fewest}; "
        "raise its context length, or shorten the prompt"
    )


def _message(body: str) -> str:
    try:
        error = load_json(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        return body


def without_unset(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
