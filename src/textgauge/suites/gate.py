"""Whether a run is good enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from typing_extensions import TypedDict

from textgauge.core.options import option, options_of
from textgauge.errors import InputError, ModelError, counted
from textgauge.messages import Message, Option
from textgauge.suites.diff import ALPHA, Diff, named, with_status
from textgauge.suites.results import Key
from textgauge.suites.stored import Stored, write_baseline


class Decision(TypedDict):
    passed: bool
    exit_status: int
    reasons: list[str]


class GateResult(Decision):
    """With the limits that it was made under."""

    min_pass_rate: float | None
    max_regressions: int | None
    max_errors: int
    alpha: float


@dataclass(frozen=True, kw_only=True)
class Gate:
    """With no baseline, a failed critical case fails it, and with no `min_pass_rate` either, so does any other.

    `max_errors` always holds.
    """

    min_pass_rate: float | None = option(None, "The lowest share of the checked cases that may pass.", low=0, high=1)
    max_regressions: int | None = option(None, "The most cases that may break against the baseline.", low=0)
    max_errors: int = option(0, "The most cases that may end in an error.", low=0)
    alpha: float = option(ALPHA, "How often the tests together may raise a false alarm.", low=1e-9, high=0.49)

    def __post_init__(self) -> None:
        if isinstance(rate := self.min_pass_rate, int | float) and 1 < rate <= 100:
            fix = f"it is a fraction: for {rate:g}%, give {rate / 100:g}."
            raise InputError(f"min_pass_rate cannot be {rate:g}.", place="gate", fix=fix)
        for setting in options_of(Gate).values():
            object.__setattr__(self, setting.name, setting.convert(getattr(self, setting.name), "gate"))

    def admit(self, baseline: Stored | None, cases: Sequence[Key]) -> None:
        """Refuse, before any call, a gate that could not fail."""
        if baseline is None and self.max_regressions is not None:
            fix: str = Message("add ", Option("baseline", "FILE"), "; an earlier run writes one with ")
            fix += Option("save_baseline", "FILE") + "."
            raise InputError("max_regressions needs a baseline.", place="gate", fix=fix)
        known = baseline.outcomes if baseline else {}
        if baseline and not any(key in known and known[key].status != "error" for key in cases):
            fix = "cases are paired by suite name and id; save the baseline again."
            raise InputError("it has no passed or failed case in common with this run.", place=baseline.name, fix=fix)

    def decide(self, run: Stored, diff: Diff | None) -> GateResult:
        """Errors come first: with too many of them, the outcomes of the rest say too little."""
        of_errors = list(self._error_faults(run, diff))
        reasons = [*of_errors, *self._quality_faults(run, diff)]
        status = ModelError.exit_status if of_errors else int(bool(reasons))
        return GateResult(
            passed=not reasons,
            exit_status=status,
            reasons=reasons,
            min_pass_rate=self.min_pass_rate,
            max_regressions=self.max_regressions,
            max_errors=self.max_errors,
            alpha=self.alpha,
        )

    def _error_faults(self, run: Stored, diff: Diff | None) -> Iterator[str]:
        errors = with_status(run, "error")
        if len(errors) > self.max_errors:
            yield f"{counted(len(errors), 'case')} ended in an error (the limit is {self.max_errors}): {named(errors)}"
        elif len(errors) == len(run.outcomes):
            yield "every case ended in an error, so nothing was checked"
        elif diff and not diff.rates:
            yield "every case of the baseline ended in an error, so nothing was compared"

    def _quality_faults(self, run: Stored, diff: Diff | None) -> Iterator[str]:
        failed, passed = with_status(run, "failed"), len(with_status(run, "passed"))
        if diff:
            yield from diff.regressions
            yield from diff.omissions
        else:
            if critical := [key for key in failed if run.outcomes[key].critical]:
                yield f"{counted(len(critical), 'critical case')} failed: {named(critical)}"
            if self.min_pass_rate is None and len(failed) > len(critical):
                yield f"{counted(len(failed), 'case')} failed: {named(failed)}"
        if failed and self.min_pass_rate is not None and passed / (passed + len(failed)) < self.min_pass_rate:
            yield f"{passed} of {passed + len(failed)} cases passed, which is below {100 * self.min_pass_rate:g}%"
        broken = diff.cases["broken"] if diff else []
        if self.max_regressions is not None and len(broken) > self.max_regressions:
            yield f"{counted(len(broken), 'case')} broke (the limit is {self.max_regressions}): {named(broken)}"


def has_own_verdict(min_pass_rate: float | None, max_errors: int, has_baseline: bool) -> bool:
    """Whether such a gate says more than that every case must pass."""
    return has_baseline or min_pass_rate is not None or max_errors > 0


class Gated(NamedTuple):
    """A run, with what the gate made of it."""

    run: Stored
    diff: Diff | None
    exit_status: int


def save_baseline(path: str | Path, runs: Sequence[Gated], accept: bool) -> list[str]:
    """Write a run, or the cells of a matrix, unless one of them may not replace its baseline. Returns warnings."""
    replaced = []
    for run, diff, exit_status in runs:
        if diff and diff.before.is_from(path):
            if objection := _objection_to_saving(diff, exit_status, accept):
                return [f"{path} was left as it is: " + (f"in {run.label}, " if len(runs) > 1 else "") + objection]
            replaced.append(diff.before)
    write_baseline(path, [gated.run for gated in runs], replaced)
    if errors := sum(len(with_status(gated.run, "error")) for gated in runs):
        return [f"{errors} of the cases in {path} ended in an error, and will be left out of the paired test."]
    return []


def _objection_to_saving(diff: Diff, exit_status: int, accept: bool) -> str | None:
    """Why a run may not replace the baseline that it was held against.

    Drops that are each too small for the gate would otherwise add up unseen. The file is replaced whole or not at all:
    to keep each case's best result would make a baseline that a noisy model cannot match.
    """
    if filtered := len(diff.cases["removed"]) - len(diff.missing):
        return f"saving would drop {counted(filtered, 'case')} not run now."
    if exit_status == ModelError.exit_status:
        return "too many cases ended in an error."
    if accept or not (loss := _loss(diff, exit_status)):
        return None
    return Message(loss, " To save it all the same, add ", Option("accept", True), ".")


def _loss(diff: Diff, exit_status: int) -> str | None:
    if exit_status:
        return "the gate failed, and saving would make the next run pass."
    if failing := diff.newly_failing:
        return f"{counted(len(failing), 'case')} newly failed: {named(failing)}."
    earlier = diff.before.outcomes
    if crashed := [key for key in diff.cases["errored"] if earlier[key].status != "error"]:
        return f"{counted(len(crashed), 'case')} that it has a result for ended in an error: {named(crashed)}."
    if sum(case.change for case in diff.rates) < -1e-9:
        return "the flaky cases passed less often than before."
    if slipped := next((series for series in diff.scores if series.slipped), None):
        return f"{slipped.check} in {slipped.suite} scored worse than before."
    return None
