"""What the metrics of values share."""

from copy import copy
from dataclasses import dataclass, replace

from textgauge.core.metric import Metric
from textgauge.core.options import state


@dataclass(frozen=True, kw_only=True)
class ValueMetric(Metric):
    """A metric that can read any column of a file, so that one run can score several."""

    column: str | None = state(None)  # otherwise it reads the predictions

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.column is not None:
            kind = copy(self.traits.kind)
            kind.column = self.column
            self._set_field("traits", replace(self.traits, kind=kind))
