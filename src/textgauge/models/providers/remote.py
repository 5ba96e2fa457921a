"""What the providers that call a vendor's API share: the address, and which keys may go there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from textgauge.core.options import option
from textgauge.errors import InputError, ModelError
from textgauge.models.chat import Provider, token_count, write_signature
from textgauge.models.privacy import from_environment, public_url, public_value
from textgauge.models.providers.named_values import NamedValues
from textgauge.models.providers.wire.base import ChatOptions
from textgauge.models.spec import json_option
from textgauge.version import __version__

LIMIT_FIELDS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
NO_KEY = "none"  # the SDKs insist on one, and local servers take any

# What an SDK may send to an address that the vendor's variables do not name.
_PLAIN_HEADERS = re.compile(
    r"host|connection|accept(-encoding)?|content-(type|length)|anthropic-version|x-stainless-.*|x-goog-api-client"
)


@dataclass(frozen=True, kw_only=True)
class RemoteOptions(ChatOptions):
    base_url: str | None = option(None, "The server's address.")
    api_key_env: str | None = option(None, "The environment variable that holds the key.", role="speed")
    headers: str | None = option(None, "A JSON object, or a file with one. $NAME is read from the environment.")
    query: str | None = option(None, "Parameters for the address, written as headers are.")


class RemoteProvider(Provider):
    """The vendor's key, or the user's login, goes only to `hosted_url` and to the address in `url_variable`."""

    takes_limit = takes_tools = True
    hosted_url = ""
    url_variable: ClassVar[str]
    key_variable: str | None
    needs_key: ClassVar[bool] = True  # at `hosted_url`
    options: RemoteOptions

    def __init__(self, name: str, options: RemoteOptions) -> None:
        super().__init__(name, options)
        usual = self.usual_url().rstrip("/")
        if not (written := (options.base_url or usual or self.hosted_url).rstrip("/")):
            raise InputError("it has no address.", place="model", fix=f"export {self.url_variable}, or add base_url.")
        self._public_url, self.secrets = public_url(written)
        address, vendor = urlsplit(written), urlsplit(self.hosted_url).hostname
        self.url = written.partition("?")[0].rstrip("/")
        self._named = NamedValues("headers", options.headers), NamedValues("query", options.query)
        self.query = dict(parse_qsl(address.query, keep_blank_values=True)) | self._named[1].values
        # A vendor's regions are under its own name, as eu.api.openai.com is.
        self.is_third_party = not (
            vendor and address.scheme == "https" and f".{address.hostname}".endswith(f".{vendor}")
        )
        self.gets_vendor_key = not self.is_third_party or self.is_usual(usual)
        self.extra = json_option("extra", options.extra) if options.extra else {}
        if clash := self.extra.keys() & {"model", "messages", "input", "stream"}:
            fix = "write stream=true as an option." if clash == {"stream"} else "leave it out."
            raise InputError(f'extra cannot set "{min(clash)}".', place="model", fix=fix)
        if self.extra.get("n") not in (None, 1):
            cause = 'extra cannot set "n": only the first reply is read, and the others would be paid for past any cap.'
            raise InputError(cause, place="model", fix="leave it out, and ask for repeats instead.")

    def usual_url(self) -> str:
        """The address in the user's environment, or ""."""
        return from_environment(self.url_variable)

    def is_usual(self, usual: str) -> bool:
        return self.url == usual.partition("?")[0].rstrip("/")

    @property
    def is_hosted(self) -> bool:
        return self.url == self.hosted_url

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
    def pairings(self) -> list[tuple[str, str]]:
        variable, extra = self.options.api_key_env, self.options.extra
        secrets = [variable] if variable and variable != self._vendor_variable else []
        secrets += [source for values in self._named for source in values.sources]
        if extra and not extra.lstrip().startswith("{") and not self.gets_vendor_key:
            secrets.append(extra)  # any JSON file can be named, one of credentials too
        return [(secret, self._public_url) for secret in secrets]

    @property
    def chosen_address(self) -> str | None:
        return None if self.gets_vendor_key else self._public_url

    def limit(self, payload: Any) -> int | None:
        return max(filter(None, (token_count(payload.get(name)) for name in LIMIT_FIELDS)), default=None)

    @property
    def _vendor_variable(self) -> str | None:
        return self.key_variable if self.gets_vendor_key else None

    @property
    def _key_source(self) -> str | None:
        return self.options.api_key_env or self._vendor_variable

    def key(self) -> str:
        if not (variable := self._key_source):
            return ""
        key = from_environment(variable)
        if not key and ((self.is_hosted and self.needs_key) or self.options.api_key_env):
            # Not quoted unless it looks like a name: the key itself is easily put there.
            name = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else "api_key_env's variable"
            raise ModelError(f"there is no key: {name} is not set.", place=self.signature, fix="export it.")
        return key

    @property
    def key_advice(self) -> str:
        logs_in = not (self.key_variable and self.needs_key)
        if self.options.api_key_env or (self.gets_vendor_key and not logs_in):
            return f"check the key in {self._key_source}, and what it may use."
        if self.gets_vendor_key:
            return "check the cloud's login, and what it may use."
        places = f"the vendor or to {self.url_variable}" if self.hosted_url else self.url_variable
        return (
            f"no key was sent: {'the login' if logs_in else self.key_variable} goes only to {places}. "
            "Add api_key_env=NAME to the model, with the variable that holds this server's key."
        )

    @property
    def sends_sdk_headers(self) -> bool:
        """The SDKs add an organisation, a project and custom headers from the environment by themselves."""
        return self.gets_vendor_key

    def key_headers(self, key: str) -> dict[str, str]:
        """In place of the SDK's, where those are not sent."""
        return {"Authorization": f"Bearer {key or NO_KEY}"}

    def _own_headers(self, key: str) -> dict[str, str]:
        return self.key_headers(key) | {"User-Agent": f"textgauge/{__version__}"}

    def full_query(self) -> dict[str, str]:
        return self.query

    def read_secrets(self) -> str:
        """Read what calls need from the environment, into `sent_headers` and `sent_query`. Returns the key."""
        key = self.key()
        (self.sent_headers, in_headers), (query, in_query) = (values.read(self._public_url) for values in self._named)
        self.sent_query = self.full_query() | query
        self.secrets = [*self.secrets, key, *in_headers, *in_query]
        self._instead_of_sdk = None if self.sends_sdk_headers else self._own_headers(key)
        return key

    def allowed_headers(self, of_sdk: Any) -> Any:
        """From the httpx headers that an SDK would send: those that this address may get, and the spec's own."""
        headers = of_sdk.copy()
        if self._instead_of_sdk:
            plain = {name: value for name, value in of_sdk.multi_items() if _PLAIN_HEADERS.fullmatch(name)}
            headers = type(of_sdk)(plain | self._instead_of_sdk)
        for name, value in self.sent_headers.items():
            headers[name] = value
        return headers

    def for_listing(self) -> tuple[dict[str, str], dict[str, str]] | None:
        """The headers and the query, or None if a variable is not set. A fully cached run needs no variable."""
        try:
            (headers, _), (query, _) = (values.read(self._public_url) for values in self._named)
        except ModelError:
            return None
        key = from_environment(self._key_source) if self._key_source else ""
        return self._own_headers(key) | headers, self.full_query() | query


def written_query(query: Mapping[str, str]) -> str:
    return f"?{urlencode(query)}" if query else ""


def host_label(name: str, value: str) -> str:
    """An option that becomes part of the vendor's address must not be able to make it another's."""
    if not re.fullmatch(r"[a-z]+(-[a-z]+)*-?[0-9]*", value):
        raise InputError(f"{name} is not the name of a region.", place="model", fix="write it as the cloud does.")
    return value
