"""What a metric declares about itself."""

import math
from collections.abc import Mapping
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
    kind: InputKind[Any]
    scale: Scale = FRACTION
    parts: Mapping[str, Scale] = field(default_factory=dict)  # those that `part=` can make the value
