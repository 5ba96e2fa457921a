"""Two runs, case by case, and whether the second is worse than chance allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from textgauge.errors import counted
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import paired_rates_interval
from textgauge.stats.sign_test import detectable_drop, drop_p_value, fewest_significant
from textgauge.stats.significance import POWER
from textgauge.suites.results import Key, Outcome
from textgauge.suites.stored import Stored
from textgauge.suites.summary import LEVEL, stored_estimate

ALPHA = 0.05
CHANGES = ("broken", "fixed", "added", "removed", "errored")


@dataclass(frozen=True)
class Diff:
    """A case is paired when it passed or failed in both runs."""

    before: Stored
    after: Stored
    alpha: float = ALPHA

    @cached_property
    def cases(self) -> dict[str, list[Key]]:
        """The cases under each of `CHANGES`, and the unchanged ones under "passed" and "failed"."""
        cases: dict[str, list[Key]] = {name: [] for name in (*CHANGES, "passed", "failed")}
        for key in {**self.after.outcomes, **self.before.outcomes}:
            cases[_change(self.before.outcomes.get(key), self.after.outcomes.get(key))].append(key)
        return cases

    @cached_property
    def test(self) -> dict[str, Any]:
        broken, fixed, passed, failed = (len(self.cases[name]) for name in ("broken", "fixed", "passed", "failed"))
        pairs = broken + fixed + passed + failed
        p_value = drop_p_value(broken, fixed) if pairs else None
        change = Estimate(None, 0, "no case is paired")
        if pairs:
            interval = partial(paired_rates_interval, fixed, broken, pairs)
            change = Estimate((fixed - broken) / pairs, pairs, None, "bonett-price", interval)
        # As many cases as flipped both ways are taken for noise. Only the passing ones that are left can break.
        noise, breakable = min(broken, fixed), passed + broken - min(broken, fixed)
        return {
            "n_paired": pairs,
            "n_broken": broken,
            "n_fixed": fixed,
            **stored_estimate("delta", change),
            "level": LEVEL,
            "test": "mcnemar-exact-one-sided",
            "p_value": p_value,
            "alpha": self.alpha,
            "significant": p_value is not None and p_value <= self.alpha,
            "significant_from": fewest_significant(fixed, self.alpha),
            "detectable_drop": detectable_drop(pairs, noise / pairs, breakable / pairs, self.alpha) if pairs else None,
            "power": POWER,
        }

    @property
    def warnings(self) -> list[str]:
        messages = []
        if self.before.repeats != self.after.repeats:
            messages.append(
                f"{self.before.name} asked each case {counted(self.before.repeats, 'time')} and the other run "
                f"{counted(self.after.repeats, 'time')}; a flaky case fails more often with more repeats."
            )
        pairs = (
            (old.example, self.after.outcomes[key].example)
            for key, old in self.before.outcomes.items()
            if key in self.after.outcomes
        )
        if edited := sum(_was_edited(*pair) for pair in pairs):
            messages.append(
                f"the input or expected of {counted(edited, 'case')} changed; they are compared all the same."
            )
        return messages

    def describe(self, keys: Sequence[Key]) -> list[dict[str, Any]]:
        """Each case with its outcome and output on both sides."""
        described = []
        for key in keys:
            sides = {"before": self.before.outcomes.get(key), "after": self.after.outcomes.get(key)}
            record = next((side.example for side in reversed(sides.values()) if side and side.records), {})
            entry = {"suite": key[0], "id": key[1]} | {
                name: record.get(name) for name in ("critical", "input", "expected")
            }
            described.append(entry | {name: side and _side(side) for name, side in sides.items()})
        return described

    def to_dict(self) -> dict[str, Any]:
        sides = {"before": self.before, "after": self.after}
        return {
            "format": "textgauge.diff/1",
            **{
                name: {"run": s.name, "prompt_version": s.prompt_version, "model": s.model} for name, s in sides.items()
            },
            **self.test,
            **{name: self.describe(self.cases[name]) for name in CHANGES},
            "warnings": self.warnings,
        }


def _change(before: Outcome | None, after: Outcome | None) -> str:
    if before is None or after is None:
        return "added" if before is None else "removed"
    if "error" in (before.status, after.status):
        return "errored"
    return after.status if before.status == after.status else "fixed" if after.status == "passed" else "broken"


def _was_edited(before: dict[str, Any], after: dict[str, Any]) -> bool:
    return bool(before and after) and any(before.get(name) != after.get(name) for name in ("input", "expected"))


def _side(outcome: Outcome) -> dict[str, Any]:
    return {"status": outcome.status, "actual": outcome.example.get("actual"), "reason": outcome.example.get("reason")}
