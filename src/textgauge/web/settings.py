"""What the person who starts the server decides."""

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textgauge.web.tokens import Ticket, new_token

MEGABYTE = 1_000_000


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
    results: Path = Path("results")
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
