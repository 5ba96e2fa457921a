"""The tools that a reply must call, and those that it must not."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from textgauge.data.cells import spelled_structure
from textgauge.data.conversations import ToolCall, steps_in
from textgauge.errors import InputError, counted, nearest
from textgauge.metrics.tools.arguments import Arguments, CallComparer
from textgauge.metrics.tools.calls import expected_steps
from textgauge.metrics.tools.pairing import Match, Pairing, Steps
from textgauge.metrics.tools.tool_match import ARGUMENTS_HELP, IGNORE_CASE_HELP, MATCH_HELP
from textgauge.models.faults import brief
from textgauge.suites.checks.base import Check, Comparison, Example, Trial, Verdict


def _steps(wanted: Any) -> Steps:
    """A suite may also write one tool's name alone."""
    is_name = isinstance(wanted, str) and wanted.strip() and spelled_structure(wanted) is None
    steps = expected_steps([wanted.strip()] if is_name else wanted)
    for call in (call for step in steps for call in step):
        if any(mark in call.name for mark in " ,;()[]{}*"):
            fix = "write a list, as in [get_order, {name: cancel_order, arguments: {id: A7}}]."
            raise InputError(f'"{brief(call.name)}" is not the name of a tool.', fix=fix)
    return steps


class CallCheck(Comparison):
    ignore_case: bool = Field(default=False, description=IGNORE_CASE_HELP)

    def admit_target(self, wanted: Any) -> None:
        _steps(wanted)

    def admit_beside(self, case: Example, checks: Sequence[Check], tools: Sequence[str]) -> None:
        """A misspelt tool would never be called, and so pass `never_calls` for ever."""
        if not tools:
            return
        for name in (call.name for step in _steps(self.wanted(case)) for call in step):
            if name not in tools and (close := nearest(name, tools)):
                raise InputError(f'{self.label} names "{name}", which is no tool here.', fix=f'did you mean "{close}"?')


class ToolCalls(CallCheck):
    """The reply makes these calls. An expected call without arguments takes any."""

    match: Match = Field(default="any_order", description=MATCH_HELP)
    arguments: Arguments = Field(default="exact", description=ARGUMENTS_HELP)

    def check(self, trial: Trial) -> Verdict:
        made, comparer = steps_in(list(trial.reply.messages)), CallComparer(self.arguments, self.ignore_case)
        pairing = Pairing(made, _steps(self.wanted(trial.case)), self.match, comparer)
        findings = pairing.findings()
        details = {"calls": [found.to_dict() for found in findings]} if findings else None
        if pairing.is_match:
            expected = len(pairing.expected)
            made_all = f"makes the {counted(expected, 'expected call')}"
            return Verdict(True, made_all if expected else "makes no call that is not allowed", details=details)
        faults = (found for found in findings if found.outcome not in ("matched", "allowed"))
        return Verdict(False, "; ".join(brief(str(fault)) for fault in faults), details=details)


class NeverCalls(CallCheck):
    """The reply calls none of these tools. With arguments, it makes no call that has those, whatever others it has."""

    value: Any

    def admit_target(self, wanted: Any) -> None:
        if not _steps(wanted):
            raise InputError("never_calls names no tool.", fix="to forbid every call, write {tool_calls: []}.")

    @property
    def may_forbid(self) -> bool:
        return True

    def check(self, trial: Trial) -> Verdict:
        forbidden = [call for step in _steps(self.wanted(trial.case)) for call in step]
        found = [call for call in trial.reply.tool_calls if any(self._is(call, wanted) for wanted in forbidden)]
        if found:
            return Verdict(False, f"calls {', '.join(brief(str(call)) for call in found)}")
        return Verdict(True, f"never calls {', '.join(map(str, forbidden))}")

    def _is(self, call: ToolCall, wanted: ToolCall) -> bool:
        """Broken arguments may have been the forbidden ones."""
        return call.name == wanted.name and (
            call.error is not None or CallComparer("subset", self.ignore_case).matches(call, wanted)
        )
