"""Whether a run is good enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.core.options import option, options_of
from textgauge.errors import InputError, ModelError, counted, first_few
from textgauge.messages import Message, Option
from textgauge.suites.diff import ALPHA, Diff
from textgauge.suites.results import Key
from textgauge.suites.stored import Stored

_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Gate:
    """With no floor and no baseline, any failed case fails it. `max_errors` holds either way."""

    min_pass_rate: float | None = option(None, "The lowest share of the checked cases that may pass.", low=0, high=1)
    max_regressions: int | None = option(None, "The most cases that may break against the baseline.", low=0)
    max_errors: int = option(0, "The most cases that may end in an error.", low=0)
    alpha: float = option(ALPHA, "How often the paired test may raise a false alarm.", low=1e-9, high=0.49)

    def __post_init__(self) -> None:
        if isinstance(rate := self.min_pass_rate, int | float) and 1 < rate <= 100:
            fix = f"it is a fraction: for {rate:g}%, give {rate / 100:g}."
            raise InputError(f"min_pass_rate cannot be {rate:g}.", place="gate", fix=fix)
        for each in options_of(Gate).values():
            object.__setattr__(self, each.name, each.convert(getattr(self, each.name), "gate"))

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

    def decide(self, run: Stored, diff: Diff | None) -> dict[str, Any]:
        """Errors come first: with too many of them, the outcomes of the rest say too little."""
        of_errors = list(self._error_faults(run, diff))
        reasons = [*of_errors, *self._quality_faults(run, diff)]
        status = ModelError.exit_status if of_errors else int(bool(reasons))
        return {"passed": not reasons, "exit_status": status, "reasons": reasons, **vars(self)}

    def _error_faults(self, run: Stored, diff: Diff | None) -> Iterator[str]:
        errors = _with_status(run, "error")
        if len(errors) > self.max_errors:
            yield f"{counted(len(errors), 'case')} ended in an error (the limit is {self.max_errors}): {_named(errors)}"
        elif len(errors) == len(run.outcomes):
            yield "every case ended in an error, so nothing was checked"
        elif diff and not diff.test["n_paired"]:
            yield "every case of the baseline ended in an error, so nothing was compared"

    def _quality_faults(self, run: Stored, diff: Diff | None) -> Iterator[str]:
        failed, passed = _with_status(run, "failed"), len(_with_status(run, "passed"))
        if failed and self.min_pass_rate is None and diff is None:
            yield f"{counted(len(failed), 'case')} failed: {_named(failed)}"
        if failed and self.min_pass_rate is not None and passed / (passed + len(failed)) < self.min_pass_rate:
            yield f"{passed} of {passed + len(failed)} cases passed, which is below {100 * self.min_pass_rate:g}%"
        if diff is None:
            return
        broken, test = diff.cases["broken"], diff.test
        if test["significant"]:
            changes = f"{len(broken)} cases broke and {test['n_fixed']} got fixed"
            yield f"{changes}: a significant drop (p = {test['p_value']:.2g})"
        if critical := [key for key in newly_failing(diff) if run.outcomes[key].example["critical"]]:
            yield f"{counted(len(critical), 'critical case')} newly failed: {_named(critical)}"
        if self.max_regressions is not None and len(broken) > self.max_regressions:
            yield f"{counted(len(broken), 'case')} broke (the limit is {self.max_regressions}): {_named(broken)}"


def newly_failing(diff: Diff) -> list[Key]:
    """The cases that fail now and that the baseline does not have as failing: broken, new, or unchecked then."""
    still_failing = set(diff.cases["failed"])
    return [key for key in _with_status(diff.after, "failed") if key not in still_failing]


def _with_status(run: Stored, status: str) -> list[Key]:
    return [key for key, outcome in run.outcomes.items() if outcome.status == status]


def _named(keys: Sequence[Key]) -> str:
    return first_few(map("/".join, keys), _NAMED)
