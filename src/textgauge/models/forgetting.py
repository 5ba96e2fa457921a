"""Delete from a reply cache whatever was asked or answered about some texts.

The cache keeps no request. Beside each reply it keeps the request's fingerprint: a short digest of each distinct word,
in no order. A request may have held a text only if its fingerprint has all the words of that text.
"""

import json
import re
import sqlite3
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from textgauge.data.writing import encode
from textgauge.errors import TextgaugeError

_WORD = re.compile(r"\w+")
_PATIENCE = 30.0  # seconds to wait for another process


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from strings_in(item)
    elif value is not None:
        yield json.dumps(value)


def _words(value: Any) -> set[int]:
    """Too short to name a word: a chance match only costs a call."""
    return {zlib.crc32(encode(word)) & 0xFFFF for word in set(_WORD.findall(" ".join(strings_in(value))))}


def fingerprint(payload: Any) -> bytes:
    words = sorted(_words(payload))
    return struct.pack(f"<{len(words)}H", *words)


def make_room_for_fingerprints(db: sqlite3.Connection) -> None:
    """The first version of the cache has none."""
    if not db.execute("SELECT 1 FROM pragma_table_info('replies') WHERE name = 'words'").fetchone():
        db.execute("ALTER TABLE replies ADD COLUMN words BLOB")


def _said(reply: str) -> list[Any]:
    fields = json.loads(reply)
    return [value for name, value in fields.items() if name != "status" and isinstance(value, str | list | dict)]


def forget(cache: Path, texts: Iterable[str]) -> int:
    """Delete the replies that may hold one of the texts or be about it, erase them from the disk, and count them.

    A reply without a fingerprint, from an older textgauge, could be about anything, and so is deleted too.
    """
    wanted = [words for words in map(_words, texts) if words]

    def is_about(reply: str, stored: bytes | None) -> bool:
        if stored is None:
            return True
        asked, answered = set(struct.unpack(f"<{len(stored) // 2}H", stored)), _words(_said(reply))
        return any(words <= asked or words <= answered for words in wanted)

    if not (wanted and cache.is_file()):
        return 0
    try:
        with closing(sqlite3.connect(cache, timeout=_PATIENCE, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            make_room_for_fingerprints(db)
            rows = db.execute("SELECT key, reply, words FROM replies")
            keys = [(key,) for key, reply, words in rows if is_about(reply, words)]
            db.executemany("DELETE FROM replies WHERE key = ?", keys)
            db.execute("COMMIT")
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another program is still using it")
    except (sqlite3.Error, ValueError) as error:
        fix = "stop the runs that use it, or delete the file. Then give the same command again."
        raise TextgaugeError(f"this cache cannot be cleaned: {error}.", place=str(cache), fix=fix) from None
    return len(keys)
