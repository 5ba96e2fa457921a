"""Keys never reach a file, a log or a signature."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from textgauge.errors import InputError

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(key|token|secret|password|passwd|auth|authorization|cookie|signature|\bsig)$", re.I)
_QUERY_PAIR = re.compile(r"(?<=[?&])([^=&]+)=([^&]+)")
# Anything shorter is a stand-in for a local server, and may be an ordinary word. A reply is the last thing to alter.
_SHORTEST_IN_A_MESSAGE, _SHORTEST_IN_A_REPLY = 6, 12


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def keys_in_environment() -> list[str]:
    return [os.environ[name].strip() for name in os.environ if is_secret_name(name)]


def _hide(text: str, secrets: Iterable[str], shortest: int) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, HIDDEN)
    return text


def hide_in_message(message: str, secrets: Iterable[str] = ()) -> str:
    """For the text of an error, which may quote any key in the environment."""
    return _hide(message, [*secrets, *keys_in_environment()], _SHORTEST_IN_A_MESSAGE)


def worth_hiding(secrets: Iterable[str]) -> list[str]:
    """Those that `hide_in_reply` would hide."""
    return [secret for secret in secrets if len(secret) >= _SHORTEST_IN_A_REPLY]


def hide_in_reply(value: Any, secrets: Sequence[str]) -> Any:
    """For text, or the texts of any JSON value."""
    if isinstance(value, dict):
        return {hide_in_reply(key, secrets): hide_in_reply(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [hide_in_reply(item, secrets) for item in value]
    return _hide(value, secrets, _SHORTEST_IN_A_REPLY) if isinstance(value, str) else value


def public_value(value: Any, name: str = "") -> Any:
    """Headers or a body without keys, which are written out there when a shell has expanded their variables."""
    if isinstance(value, dict):
        return {key: public_value(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [public_value(item, name) for item in value]
    if not isinstance(value, str):
        return value
    return HIDDEN if is_secret_name(name) else _hide(value, keys_in_environment(), _SHORTEST_IN_A_REPLY)


def public_url(url: str) -> tuple[str, list[str]]:
    """The address without the keys in its query, and those keys."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[^!-~]", url):
        fix = "write it in full and in ASCII, as in http://127.0.0.1:8080/v1."
        raise InputError("the address is not an http or https URL.", place="model", fix=fix)
    if "@" in parts.netloc:
        fix = "put the key in an environment variable, and name that in api_key_env or in headers."
        raise InputError("the address holds a user name or a password.", place="model", fix=fix)
    keys = [value for name, value in _QUERY_PAIR.findall(url) if is_secret_name(name)]
    public = _QUERY_PAIR.sub(lambda pair: f"{pair[1]}={HIDDEN}" if is_secret_name(pair[1]) else pair[0], url)
    return public, [*keys, *map(unquote, keys)]


def from_environment(variable: str) -> str:
    """A value for a header, or "". A pasted key often ends in a newline."""
    value = os.environ.get(variable, "").strip()
    if re.search(r"[^ -~]", value):
        fix = "set it again, as one line of plain ASCII."
        raise InputError("its value has a character that a header cannot carry.", place=variable, fix=fix)
    return value
