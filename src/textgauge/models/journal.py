"""The replies of one command, kept as they arrive, so that it can go on after a stop with or without the cache."""

import threading
from collections import Counter

from textgauge.models.cache import ReplyStore


class Journal:
    def __init__(self, store: ReplyStore, *, trusts_code: bool) -> None:
        """`trusts_code` is the user's word that functions and applications have not changed since the stop."""
        self.store = store
        self.trusts_code = trusts_code
        self.kept = 0  # replies written by this process
        self.needs_trust = False  # some of them would be used again only with `trusts_code`
        self._asked: Counter[str] = Counter()
        self._lock = threading.Lock()

    def entry(self, key: str) -> str:
        """A request that is made again gets an entry of its own, or the journal would be a cache."""
        with self._lock:
            self._asked[key] += 1
            return key if self._asked[key] == 1 else f"{key}/{self._asked[key]}"
