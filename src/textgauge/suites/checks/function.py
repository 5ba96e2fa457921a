"""A user's Python function as a check."""

import copy
import inspect
import math
import sys
from collections.abc import Awaitable, Callable
from functools import cached_property
from numbers import Real
from typing import Annotated, Any

import numpy as np
from pydantic import WithJsonSchema

from textgauge.errors import InputError, ModelError, shown, suggest
from textgauge.models import background
from textgauge.models.faults import brief
from textgauge.models.importing import load_function
from textgauge.models.privacy import hide_in_message
from textgauge.models.time_limit import TimeIsUp
from textgauge.suites.checks.base import Trial, Verdict
from textgauge.suites.checks.output import Bounded, part_of, within

_ON_REQUEST: dict[str, Callable[[Bounded, Trial], Any]] = {
    "expected": lambda check, trial: check.wanted(trial.case),
    "input": lambda _, trial: trial.case.input,
    "case": lambda _, trial: trial.case.fields | {"tags": trial.case.tags},
    "context": lambda _, trial: trial.reply.context,
    "retrieved_ids": lambda _, trial: trial.reply.retrieved_ids,
    "reply": lambda _, trial: trial.reply,
    "tool_calls": lambda _, trial: part_of(trial, "tool_calls"),
    "messages": lambda _, trial: part_of(trial, "messages"),
    "conversation": lambda _, trial: list(trial.conversation),
    "reasoning": lambda _, trial: part_of(trial, "reasoning"),
    "extras": lambda _, trial: dict(trial.reply.extras),
    "latency": lambda _, trial: trial.reply.latency,
    "cost": lambda _, trial: trial.reply.cost,
}
# With a default of its own, as in latency=2.0, such a parameter is the function's setting.
_ALSO_SETTINGS = ("reply", "messages", "reasoning", "latency", "cost")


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


class FunctionCheck(Bounded):
    """This function, written module:function, passes the reply.

    Its first argument is the output. It asks for more by the names of its other parameters.
    """

    usual_time_limit = 30

    value: Annotated[Any, WithJsonSchema({"type": "string"})]

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self.value if callable(self.value) else load_function(str(self.value), self.setting.folder)

    @property
    def usual_name(self) -> str:
        return getattr(self.value, "__name__", type(self.value).__name__) if callable(self.value) else str(self.value)

    def prepare(self) -> None:
        self._asked  # noqa: B018
        super().prepare()

    @cached_property
    def _asked(self) -> dict[str, bool]:
        """The names that it asks for, each with whether it has no default."""
        function = self._function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # a built-in that does not tell
            return {}
        if not parameters:
            raise InputError(f"{self.usual_name} takes no argument.", fix="let its first be the output.")
        asked: dict[str, bool] = {}
        for parameter in parameters[1:]:
            name, required = parameter.name, parameter.default is parameter.empty
            if parameter.kind is parameter.VAR_KEYWORD:
                asked = dict.fromkeys(_ON_REQUEST.keys() - {own.name for own in parameters}, False) | asked
            elif parameter.kind is parameter.VAR_POSITIONAL:
                continue
            elif name in _ON_REQUEST and (required or parameter.default is None or name not in _ALSO_SETTINGS):
                asked[name] = required
            elif required:
                raise InputError(f'{self.usual_name} asks for "{name}".', fix=suggest(name, _ON_REQUEST))
        return asked

    @property
    def needs_expected(self) -> bool:
        return self._asked.get("expected", False) and self.may_read_expected

    @property
    def may_forbid(self) -> bool:
        return True

    def check(self, trial: Trial) -> Verdict:
        given = {name: _ON_REQUEST[name](self, trial) for name in self._asked}
        subject, arguments = copy.deepcopy((self.subject(trial), given))
        try:
            result = self._function(subject, **arguments)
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
            verdict = within(float(outcome), self.min, self.max)
            return Verdict(verdict.passed, reason or verdict.reason, verdict.value)
        wanted = "a number" if bounded else "True or False (a number needs min or max)"
        return Verdict(None, f"it returned {shown(result)}, not {wanted}")
