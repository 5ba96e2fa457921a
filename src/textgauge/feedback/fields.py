"""The fields of an event: how each is read, and the names that logs give them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from textgauge.data.names import fold
from textgauge.feedback import values

FORMAT = "textgauge.feedback/1"

# What only an interaction has, and how each is read.
DETAILS: dict[str, Callable[[Any], Any]] = {
    "version": values.name,
    "model": values.name,
    "latency": values.amount,
    "tokens": values.count,
    "cost": values.amount,
    "tags": values.tags,
    "input": values.content,
    "output": values.content,
}
REACTIONS: dict[str, Callable[[Any], Any]] = {
    "thumbs": values.thumbs,
    "rating": values.number,
    "comment": values.comment,
}
IDENTITY = dict.fromkeys(("id", "interaction_id", "user"), values.identifier)
FIELDS = (*IDENTITY, "time", *DETAILS, *REACTIONS)
SYNONYMS = {"timestamp": "time", "created_at": "time", "ts": "time", "date": "time", "user_id": "user"}
SYNONYMS |= {"prompt": "input", "question": "input", "response": "output", "answer": "output", "tag": "tags"}
SYNONYMS |= {"total_tokens": "tokens", "latency_ms": "latency", "cost_usd": "cost", "thumb": "thumbs"}
SYNONYMS |= {"latency_s": "latency", "latency_seconds": "latency"}

_RUN_TOGETHER = {name.replace("_", "") for name in (*FIELDS, *SYNONYMS)}  # as userId is once it is folded
# Logs are full of numbers that are not outcomes, and a drop in one of these must not fail a gate.
BOOKKEEPING = re.compile(
    r".*_(id|at|ms|tokens)|.*latency.*|response_time|status_code|index|column_\d+|unnamed:_\d+|temperature|top_p|seed|"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[()]")


def is_known(folded: str) -> bool:
    return folded.replace("_", "") in _RUN_TOGETHER


def is_reserved(name: str) -> bool:
    """Whether it cannot be that of an outcome."""
    return name in FIELDS or name in SYNONYMS or bool(BOOKKEEPING.fullmatch(name))


@lru_cache(4096, typed=True)
def name_of(key: Any) -> str:
    """Folded. A name that we know is also found as userId or "Latency (ms)"."""
    words = fold(_WORD_BREAK.sub(" ", str(key)))
    return words if is_reserved(words) else fold(str(key))
