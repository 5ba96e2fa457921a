"""What the person who starts the server decides."""

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
    token: str | None = field(default=None, repr=False)
    store: str | None = None
    results: Path = Path("results")
    models: Sequence[str] = ()  # the judge; several make a panel
    limits: Mapping[str, Any] = field(default_factory=dict)  # on the judge's calls, as keywords for a `Policy`
    metrics: Sequence[str] = ()  # specs whose models and files requests may use
    max_upload: int = 100 * MEGABYTE

    @property
    def is_private(self) -> bool:
        """Whether only this computer can reach the server. Another name means a proxy in front of it."""
        return is_loopback(self.host) and all(map(is_loopback, self.names))
