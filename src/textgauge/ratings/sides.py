"""How a table spells the side that won."""

from collections.abc import Iterable

from textgauge.ratings.data import SIDE_NAMES

_SPELLINGS = [
    SIDE_NAMES,
    *({"a": a, "tie": "draw", "b": b} for a, b in [("left", "right"), ("model_a", "model_b")]),
]


def side_names(systems: Iterable[str]) -> dict[str, str]:
    """Words that none of the systems is called, since a winner may also be given by its name.

    >>> side_names(["old", "new"])["a"], side_names(["system_a", "system_b"])["a"]
    ('system_a', 'left')
    """
    taken = set(systems)
    return next((words for words in _SPELLINGS if taken.isdisjoint(words.values())), SIDE_NAMES)
