"""The server's own token, kept from one start to the next, and the ticket by which `serve --open` signs in."""

import hmac
import os
import re
import secrets
import stat
import time
from contextlib import suppress
from pathlib import Path

from textgauge.data.private import create_private_folder, ignore_in_git
from textgauge.data.writing import encode, write_atomically
from textgauge.errors import InputError
from textgauge.store.database import store_name

_TOKEN = re.compile(r"[\w-]{32}", re.ASCII)
_TICKET_SECONDS = 120
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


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
