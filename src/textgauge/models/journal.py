"""The replies of one command, kept as they arrive, so that it can go on after a stop with or without the cache."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from textgauge.data.private import create_private_folder
from textgauge.errors import InputError
from textgauge.messages import Message, Option
from textgauge.models.cache import InUseError, ReplyStore
from textgauge.models.policy import UNFINISHED


class Journal:
    def __init__(self, store: ReplyStore, *, trusts_code: bool) -> None:
        """`trusts_code` is the user's word that functions and applications have not changed since the stop."""
        self.store = store
        self.trusts_code = trusts_code
        self.kept = 0  # replies written by this process
        self.needs_trust = False  # some of them would be used again only with `trusts_code`
        self._asked: Counter[int] = Counter()
        self._lock = threading.Lock()

    def entry(self, key: str) -> str:
        """A request that is made again gets an entry of its own, or the journal would be a cache."""
        with self._lock:
            digest = hash(key)  # a third of the key's size, which counts in a large run
            self._asked[digest] += 1
            return key if self._asked[digest] == 1 else f"{key}/{self._asked[digest]}"

    def advice(self, fix: str | None, kept: str, resume: bool | None) -> Message:
        """An error's fix, then what is `kept`, then how to go on."""
        how: str = "the same command goes on from there."
        if self.needs_trust and not resume:
            how = "if the code has not changed, add " + Option("resume", True) + " to go on from there."
        elif resume is False:
            how = "add " + Option("resume", True) + " instead to go on from there."
        return Message(fix or "", " " if fix else "", kept, how)


@contextmanager
def journal_of(identity: str, resume: bool | None) -> Iterator[Journal]:
    """The journal of a command that has no folder. It is deleted once the command has all its replies."""
    store = _open(identity, afresh=resume is False)
    finished = False
    try:
        yield Journal(store, trusts_code=bool(resume))
        finished = True
    finally:
        needless = finished or store.is_empty()
        store.close()
        if needless:
            _remove(store.path)


def _open(identity: str, *, afresh: bool) -> ReplyStore:
    try:
        create_private_folder(UNFINISHED, ["*"])
    except OSError as error:
        raise InputError(f"it cannot be made: {error.strerror}.", place=str(UNFINISHED)) from None
    for number in count():  # the same command may be running twice
        with suppress(InUseError):
            store = ReplyStore(UNFINISHED / f"{identity}-{number}.sqlite3", exclusive=True)
            break
    if afresh and not store.is_empty():
        store.close()
        store.path.unlink()
        return _open(identity, afresh=False)
    return store


def _remove(path: Path) -> None:
    with suppress(OSError):  # another command's files are still there
        path.unlink()
        if [other.name for other in UNFINISHED.iterdir()] == [".gitignore"]:
            (UNFINISHED / ".gitignore").unlink()
            UNFINISHED.rmdir()
            UNFINISHED.parent.rmdir()
