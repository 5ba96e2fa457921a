"""How a table spells the side that won."""

from collections.abc import Iterable

_SPELLINGS = [
    {"a": "system_a", "tie": "tie", "b": "system_b"},  # not a and b, which a system may well be called
    *({"a": a, "tie": "draw", "b": b} for a, b in [("left", "right"), ("model_a", "model_b")]),
]


def side_names(systems: Iterable[str]) -> dict[str, str]:
    """Words that none of the systems is called, since a winner may also be given by its name.

    >>> side_names(["old", "new"])["a"], side_names(["system_a", "system_b"])["a"]
    ('system_a', 'left')
    """
    taken = set(systems)
    return next((words for words in _SPELLINGS if taken.isdisjoint(words.values())), _SPELLINGS[0])
