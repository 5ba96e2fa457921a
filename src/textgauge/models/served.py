"""Which model a server other than the vendor's has behind a name, so that another's replies are not used for it."""

import json
from typing import Any

from textgauge.data.json_text import load_json
from textgauge.models.cache import ReplyStore
from textgauge.models.chat import Reply


class ServedModel:
    """A server tells in two ways: in its list of models, and by the name in each reply.

    What it last told is kept in `store`, for when it is down or every reply is cached.
    """

    def __init__(self, store: ReplyStore, signature: str) -> None:
        self._store, self._key = store, f"served by {signature}"
        kept = store.find([self._key]).get(self._key)
        self.is_known = kept is not None
        told: list[Any] = load_json(kept.text) if kept else ["", []]
        self.listing: str = told[0]
        self._names = self._earlier = frozenset[str](told[1])
        self._seen: set[str] = set()
        self._unsaved = False

    def listed(self, listing: str | None) -> None:
        if listing is not None and listing != self.listing:
            self.listing, self._names, self._earlier, self._unsaved = listing, frozenset(), frozenset(), True

    def gave(self, reply: Reply) -> bool:
        """Whether a stored reply is this model's."""
        return not self._names or reply.served_by is None or reply.served_by in self._names

    def note(self, reply: Reply) -> None:
        """A new name is another model, unless names take turns, as they do behind a router or a load balancer."""
        if (name := reply.served_by) is None:
            return
        if name not in self._names:
            takes_turns = name in self._seen or (len(self._names) > 1 and not self._seen.isdisjoint(self._names))
            names = self._seen | {name} if takes_turns else {name}
            if takes_turns and not names.isdisjoint(self._earlier):
                names |= self._earlier
            self._names, self._unsaved = frozenset(names), True
        self._seen.add(name)
        if self._unsaved and (reply.complete or self.is_known):
            self._store.put(self._key, Reply(json.dumps([self.listing, sorted(self._names)])))
            self._unsaved = False
