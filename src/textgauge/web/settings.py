"""What the person who starts the server decides, and how they sign in: by its token, or by the ticket of `--open`."""

import hmac
import ipaddress
import os
import re
import secrets
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textgauge.data.private import create_private_folder, ignore_in_git
from textgauge.data.writing import encode, write_atomically
from textgauge.errors import InputError
from textgauge.store.database import store_name

_TOKEN = re.compile(r"[\w-]{32}", re.ASCII)
_TICKET_SECONDS = 120
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))

MEGABYTE = 1_000_000


def new_token() -> str:
    return secrets.token_urlsafe(24)


def token_file(store: str | None) -> Path:
    """Beside the store, which is what the token guards."""
    return Path(store_name(store)).expanduser().parent / ".textgauge" / "token"


def kept_token(path: Path) -> str:
    """The token in this file. One that others could have read or written is replaced. Raises `InputError`."""
    with suppress(OSError, ValueError):
        if _is_private(path.lstat()):
            with path.open(encoding="ascii") as file:
                if _is_private(os.fstat(file.fileno())) and _TOKEN.fullmatch(token := file.read().strip()):
                    return token
    try:
        path.parent.parent.stat()  # the store's folder is the user's to make
        if not create_private_folder(path.parent, ignored=[path.name]):
            ignore_in_git(path.parent, [path.name])
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"it cannot be written: {error.strerror}.", place=str(path)) from None
    token = new_token()
    write_atomically(path, token + "\n", private=True)
    return token


def _is_private(found: os.stat_result) -> bool:
    has_modes = hasattr(os, "getuid")
    return stat.S_ISREG(found.st_mode) and not (has_modes and (found.st_uid != os.getuid() or found.st_mode & 0o077))


class Ticket:
    """Stands in for the token in the link that a browser is started with, since other users can read its arguments.

    It works once, for two minutes, and where the system tells whose a connection is, only for this user.
    """

    def __init__(self) -> None:
        self.code = new_token()
        self._expiry = time.monotonic() + _TICKET_SECONDS

    def redeem(self, code: str, client_port: int, server_port: int) -> bool:
        is_valid = time.monotonic() < self._expiry and hmac.compare_digest(encode(code), encode(self.code))
        if is_valid and _is_own_connection(client_port, server_port):
            self._expiry = 0
            return True
        return False


def _is_own_connection(client_port: int, server_port: int) -> bool:
    tables = [table.read_text() for table in _SOCKET_TABLES if table.exists()]
    sockets = (line.split() for table in tables for line in table.splitlines()[1:])
    ends = (f":{client_port:04X}", f":{server_port:04X}")
    owners = {int(fields[7]) for fields in sockets if (fields[1][-5:], fields[2][-5:]) == ends}
    return not tables or owners == {os.getuid()}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    names: Sequence[str] = ()  # further names that the server may be reached by
    token: str | None = field(default=None, repr=False)  # the user's choice, which every route then wants
    own_token: str = field(default_factory=new_token, repr=False)  # where the user has chosen none
    ticket: Ticket | None = field(default=None, repr=False)
    store: str | None = None
    results: Path | None = None  # unless it is named, wherever the project keeps its runs at the time
    models: Sequence[str] = ()  # the judge; several make a panel
    limits: Mapping[str, Any] = field(default_factory=dict)  # on the judge's calls, as keywords for a `Policy`
    metrics: Sequence[str] = ()  # specs whose models and files requests may use
    max_upload: int = 100 * MEGABYTE

    @property
    def access_token(self) -> str:
        return self.token or self.own_token

    @property
    def has_open_pages(self) -> bool:
        """Whether the calculator and the lessons work without the token."""
        return self.is_private and self.token is None

    @property
    def is_private(self) -> bool:
        """Whether only this computer can reach the server. Another name means a proxy in front of it."""
        return is_loopback(self.host) and all(map(is_loopback, self.names))
