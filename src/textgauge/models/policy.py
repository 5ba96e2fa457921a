"""How calls are made, whatever the provider."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from textgauge.core.options import option, options_of
from textgauge.errors import InputError

DEFAULT_CACHE = ".textgauge/cache"
UNFINISHED = Path(".textgauge/unfinished")  # the journals of commands that have no folder of their own
CACHE_FILE = "replies.sqlite3"


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Limits on the calls of one run. `max_calls` counts retries too, and cached replies count towards no cap."""

    concurrency: int = option(8, "Calls under way at once.", low=1)
    requests_per_minute: float | None = option(None, "Start calls no faster than this.", low=0.001)
    timeout: float = option(120.0, "Seconds that one attempt may take.", low=0.001)
    retries: int = option(7, "Further attempts after a transient fault.", low=0)
    cache: bool | str = option(True, "The folder of the reply cache, True for the usual one, or False for none.")
    app_version: str | None = option(None, "The version under which a function or an application is cached.")
    max_calls: int | None = option(None, "Stop after this many calls.", low=0)
    max_total_tokens: int | None = option(None, "Stop before using more tokens than this.", low=0)
    max_cost: float | None = option(None, "Stop before spending more than this.", low=0)

    def __post_init__(self) -> None:
        for setting in options_of(Policy).values():
            object.__setattr__(self, setting.name, setting.convert(getattr(self, setting.name), "policy"))
        if self.app_version is not None and not self.app_version.strip():
            # Most often a variable that is not set, under which every version would share its replies.
            raise InputError("app_version is empty.", place="policy", fix="give a version or a commit.")

    def within(self, run: "Policy") -> "Policy":
        """For calls made inside a run: its limits hold where this policy sets none, and so does its `cache=False`."""
        chosen = {name: value for name, value in vars(self).items() if value != getattr(Policy, name)}
        if run.cache is False:
            chosen["cache"] = False
        return replace(run, **chosen)

    @property
    def cache_folder(self) -> Path | None:
        if self.cache is True:
            return Path(os.environ.get("TEXTGAUGE_CACHE") or DEFAULT_CACHE)
        return Path(self.cache) if self.cache else None
