"""A user's Python function as a check."""

import copy
import inspect
import math
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from textgauge.errors import InputError, ModelError, shown, suggest
from textgauge.models import background
from textgauge.models.faults import brief
from textgauge.models.privacy import hide_in_message
from textgauge.models.time_limit import TimeIsUp
from textgauge.suites.checks.base import Bounded, Trial, Verdict

_ON_REQUEST = ("expected", "input", "context", "retrieved_ids", "case")


def _failures() -> tuple[type[BaseException], ...]:
    """What a function raises to fail its case. `pytest.fail` and an unmet `pytest.raises` raise no `Exception`."""
    pytest = sys.modules.get("pytest")
    return (AssertionError, pytest.fail.Exception) if pytest else (AssertionError,)


def _awaited(work: Awaitable[Any]) -> Any:
    async def wait() -> Any:
        try:
            return await work
        except _failures() as error:
            raise AssertionError(str(error)) from None

    running = background.submit_users(wait())
    try:
        return running.result()
    finally:
        running.cancel()  # if its time is up


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionCheck(Bounded):
    """Its first argument is the output. It asks for more by the names of its other parameters."""

    kind = "python"

    function: Callable[..., Any]
    spec: str

    @property
    def name(self) -> str:
        return self.spec

    @property
    def usual_time_limit(self) -> float:
        return 30

    @cached_property
    def _asked(self) -> dict[str, bool]:
        """The names that it asks for, each with whether it has no default."""
        try:
            parameters = list(inspect.signature(self.function).parameters.values())
        except ValueError:  # a built-in that does not tell
            return {}
        if not parameters:
            raise InputError(f"{self.spec} takes no argument.", fix="let its first be the output.")
        asked: dict[str, bool] = {}
        for each in parameters[1:]:
            if each.kind is each.VAR_KEYWORD:
                asked = dict.fromkeys(set(_ON_REQUEST) - {parameters[0].name}, False) | asked
            elif each.name in _ON_REQUEST:
                asked[each.name] = each.default is each.empty
            elif each.default is each.empty and each.kind is not each.VAR_POSITIONAL:
                raise InputError(f'{self.spec} asks for "{each.name}".', fix=suggest(each.name, _ON_REQUEST))
        return asked

    @property
    def needs_expected(self) -> bool:
        return self._asked.get("expected", False) and self.target is None

    @property
    def may_forbid(self) -> bool:
        return True

    def judge(self, trial: Trial) -> Verdict:
        case, reply = trial.case, trial.reply
        known = {
            "expected": self.wanted(case.expected),
            "input": case.input,
            "context": reply.context,
            "retrieved_ids": reply.retrieved_ids,
            "case": case.fields | {"tags": case.tags},
        }
        subject, arguments = copy.deepcopy((self.subject(trial), {name: known[name] for name in self._asked}))
        try:
            result = self.function(subject, **arguments)
            return self._verdict(_awaited(result) if inspect.isawaitable(result) else result)
        except (ModelError, KeyboardInterrupt, TimeIsUp):
            raise
        except _failures() as error:
            return Verdict(False, brief(hide_in_message(str(error))) or "an assertion failed")
        except BaseException as error:
            return Verdict(None, brief(hide_in_message(f"it raised {type(error).__name__}: {error}")))

    def _verdict(self, result: Any) -> Verdict:
        outcome, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
        reason = hide_in_message(str(reason or ""))
        bounded = self.min is not None or self.max is not None
        if isinstance(outcome, bool | np.bool_) and not bounded:
            return Verdict(bool(outcome), reason or f"it returned {outcome}")
        if isinstance(outcome, Real) and bounded and math.isfinite(outcome):
            verdict = self.within(float(outcome))
            return Verdict(verdict.passed, reason or verdict.reason, verdict.value)
        wanted = "a number" if bounded else "True or False (a number needs min or max)"
        return Verdict(None, f"it returned {shown(result)}, not {wanted}")
