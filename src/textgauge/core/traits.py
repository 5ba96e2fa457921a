"""What a metric declares about itself."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from textgauge.core.examples import InputKind


@dataclass(frozen=True)
class Scale:
    """The range and direction of a number. With `percent`, tables for people show it times 100."""

    low: float = -math.inf
    high: float = math.inf
    higher_is_better: bool = True
    percent: bool = False


FRACTION = Scale(0, 1, percent=True)


@dataclass(frozen=True)
class Traits:
    """What a metric reads and what its value means.

    `kind` is the input, such as `TEXT`, and `scale` the value's range and direction. `parts` has the scale of each part
    that a spec's `part=` can choose. With `runs_a_model`, a stream checks all its input before it measures any.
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
