"""What a metric declares about itself."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from textgauge.core.examples import InputKind


@dataclass(frozen=True)
class Scale:
    """The range and direction of a number.

    Args:
        low, high: The least and the most that it can be. Intervals rely on them.
        higher_is_better: False for a number such as an error rate.
        percent: Whether tables for people show it times 100.

    >>> Scale(0, higher_is_better=False).high
    inf
    """

    low: float = -math.inf
    high: float = math.inf
    higher_is_better: bool = True
    percent: bool = False


FRACTION = Scale(0, 1, percent=True)


@dataclass(frozen=True)
class Traits:
    """What a metric reads and what its value means.

    Args:
        kind: The input, such as `TEXT`.
        scale: The value's range and direction. By default from 0 to 1, and higher is better.
        parts: The scale of each part that a spec's `part=` can choose.
        runs_a_model: Whether measuring is costly. A stream then checks all its input before it measures any.
        depends_on_size: Whether the value moves with the number of examples. It then gets no interval and no test.

    >>> import textgauge as tg
    >>> tg.Traits(tg.TEXT, tg.Scale(0, 100, higher_is_better=False)).scale.high
    100
    """

    kind: InputKind[Any]
    scale: Scale = FRACTION
    parts: Mapping[str, Scale] = field(default_factory=dict)  # those that `part=` can make the value
    runs_a_model: bool = False  # measuring costs time or money, so all the input is checked before any is measured
    # The value moves with the number of examples, and copies of one bias it. It gets no interval and no test.
    depends_on_size: bool = False


def still_declared(cls: type, declaration: str, hooks: Iterable[str]) -> bool:
    """Whether the class that last set `declaration` already had these hooks as `cls` has them.

    A subclass or a mixin that overrides one of them may have broken what was declared.
    """
    declarer = next(base for base in cls.__mro__ if declaration in vars(base))
    return all(getattr(declarer, hook, None) is getattr(cls, hook) for hook in hooks)
