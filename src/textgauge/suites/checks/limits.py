"""Limits on what a reply took: its time and its cost."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from textgauge.errors import InputError
from textgauge.suites.checks.base import Check, Finite, Scoring, Trial, Verdict
from textgauge.suites.checks.output import check_bounds, within


class Bounds(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    min: Finite | None = Field(default=None, ge=0)
    max: Finite | None = Field(default=None, ge=0)


def _bounds(value: Any) -> Any:
    return {"max": value} if type(value) in (int, float) else value


class Limit(Check):
    unit: ClassVar[str] = ""
    unknown: ClassVar[str]

    value: Annotated[Bounds, BeforeValidator(_bounds, json_schema_input_type=Bounds | float)]

    @abstractmethod
    def used(self, trial: Trial) -> float | None: ...

    def prepare(self) -> None:
        if self.value.min is None and self.value.max is None:
            raise InputError(f"{self.kind} has no limit.", fix=f"write {{{self.kind}: {{max: 2}}}}.")
        check_bounds(self.value.min, self.value.max)

    @property
    def may_read_expected(self) -> bool:
        return False

    @property
    def is_shorthand(self) -> bool:
        """Whether it stands for a case's `max_latency` or `max_cost`, whose values no baseline holds."""
        return self.kind.startswith("max_")

    @property
    def scoring(self) -> Scoring:
        """The gate does not test these values: another machine or another day would fail it."""
        return {} if self.is_shorthand else {"better": "neither", "max_drop": 0.0}

    def check(self, trial: Trial) -> Verdict:
        if (used := self.used(trial)) is None:
            return Verdict(None, self.unknown)
        verdict = within(used, self.value.min, self.value.max, self.unit)
        return replace(verdict, value=None) if self.is_shorthand else verdict


class Latency(Limit):
    """The reply took at most this many seconds. A cached reply keeps its latency."""

    unit = " s"
    unknown = "the reply's latency is not known"

    def used(self, trial: Trial) -> float | None:
        return trial.reply.latency


class Cost(Limit):
    """The reply cost at most this much, cached or not."""

    unknown = "the reply's cost is not known: it needs the model's prices and a count of tokens, or a cost of its own"

    def used(self, trial: Trial) -> float | None:
        return trial.reply.cost
