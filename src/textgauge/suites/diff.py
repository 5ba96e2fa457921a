"""Two runs, case by case, and whether the second is better or worse than chance allows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean, stdev
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict, get_args

from textgauge.data.conversations import CallRecord
from textgauge.errors import InputError, counted, first_few
from textgauge.messages import Option
from textgauge.rounding import write_number, write_signed
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import paired_rates_interval
from textgauge.stats.sign_test import detectable_drop, fewest_significant
from textgauge.stats.significance import POWER, detectable_difference
from textgauge.stats.stratified import Stratum
from textgauge.suites.costs import latencies_of, percentile, system_costs
from textgauge.suites.paired import (
    ScoreSeries,
    Test,
    Tests,
    breakable,
    enough_cases,
    pass_strata,
    run_tests,
    score_series,
)
from textgauge.suites.results import Key, Outcome, Status
from textgauge.suites.stored import Stored, counterpart
from textgauge.suites.summary import LEVEL, Interval, interval_of, mean_estimate

ALPHA = 0.05
_NAMED = 5

Change: TypeAlias = Literal["broken", "fixed", "added", "removed", "errored"]
Group: TypeAlias = Literal[Change, "passed", "failed"]  # the last two are the unchanged cases
Conclusion: TypeAlias = Literal["better", "worse", "cannot tell"]

CHANGES: tuple[Change, ...] = get_args(Change)


class ScoreChange(TypedDict):
    suite: str
    check: str
    n_paired: int
    before: float
    after: float
    delta: float | None
    interval: Interval
    higher_is_better: bool
    max_drop: float
    p_value: float
    p_adjusted: float
    significant: bool


class _RateChange(TypedDict):
    delta: float | None
    interval: Interval
    test: str
    significant_from: int | None  # broken cases
    detectable_drop: float | None


class PairedTest(_RateChange):
    """A report of an earlier version lacks the verdict, the headline, `p_adjusted` and the last three keys."""

    verdict: Conclusion
    headline: str
    n_paired: int
    n_broken: int
    n_fixed: int
    level: float
    p_value: float | None
    p_adjusted: float | None
    alpha: float
    significant: bool
    power: float
    scores: list[ScoreChange]
    passes_known: bool
    scores_not_in_baseline: list[str]


class Side(TypedDict):
    """A case as one of the two runs has it."""

    status: Status
    actual: str | None
    reason: str | None
    tool_calls: NotRequired[list[CallRecord]]


class CaseName(TypedDict):
    suite: str
    id: str


class PairedCase(CaseName):
    """Baseline files have no input and no expected, and may not say whether a case is critical."""

    critical: bool | None
    input: Any
    expected: Any
    before: Side | None
    after: Side | None


class AgainstBaseline(PairedTest):
    name: str
    prompt_version: str | None
    model: str | None
    newly_failing: list[PairedCase]
    fixed: list[CaseName]
    added: list[CaseName]
    removed: list[CaseName]
    missing: list[CaseName]


class RunSummary(TypedDict):
    run: str
    prompt_version: str | None
    model: str | None
    model_name: str | None
    cost_per_1000_cases: float | None
    p95_latency: float | None


class ComparedRuns(PairedTest):
    before: RunSummary
    after: RunSummary


class DiffReport(ComparedRuns):
    format: str
    broken: list[PairedCase]
    fixed: list[PairedCase]
    added: list[PairedCase]
    removed: list[PairedCase]
    errored: list[PairedCase]
    warnings: list[str]


@dataclass(frozen=True)
class Diff:
    """A case is paired when some repeat of it passed or failed in both runs."""

    before: Stored
    after: Stored
    alpha: float = ALPHA

    @cached_property
    def cases(self) -> dict[Group, list[Key]]:
        cases: dict[Group, list[Key]] = {group: [] for group in get_args(Group)}
        for key in {**self.after.outcomes, **self.before.outcomes}:
            cases[_group(self.before.outcomes.get(key), self.after.outcomes.get(key))].append(key)
        return cases

    @cached_property
    def newly_failing(self) -> list[Key]:
        """The cases that fail now and that the baseline does not have as failing: broken, new, or unchecked then."""
        still_failing = set(self.cases["failed"])
        return [key for key in with_status(self.after, "failed") if key not in still_failing]

    @cached_property
    def missing(self) -> list[Key]:
        """The removed cases that no filter left out."""
        left_out = self.after.left_out
        return [] if left_out is None else [key for key in self.cases["removed"] if key not in left_out]

    @cached_property
    def rates(self) -> list[Stratum]:
        repeats = self._uncounted.repeats if self._uncounted else None
        return pass_strata(self.before.outcomes, self.after.outcomes, repeats)

    @cached_property
    def scores(self) -> list[ScoreSeries]:
        return list(score_series(self.before.outcomes, self.after.outcomes))

    @cached_property
    def _tests(self) -> Tests:
        return run_tests(self.rates, self.scores, self.alpha)

    @cached_property
    def _uncounted(self) -> Stored | None:
        """A side that does not say how many repeats of a failed case passed."""
        for side in (self.before, self.after):
            if any(outcome.status == "failed" and not outcome.results for outcome in side.outcomes.values()):
                return side
        return None

    @cached_property
    def _too_small(self) -> bool:
        """Whether no drop could be significant over so few cases.

        A large suite with few passes counts only if no case improved. Otherwise its passes may be mere luck.
        """
        level = self._tests.strictest
        if not enough_cases(len(self.rates), level):
            return True
        return not enough_cases(breakable(self.rates), level) and all(case.change <= 0 for case in self.rates)

    @cached_property
    def regressions(self) -> list[str]:
        """Each way in which the later run is worse, with critical cases first."""
        found = []
        if critical := self._critical_failures():
            found.append(f"{counted(len(critical), 'critical case')} newly failed: {named(critical)}")
        if new := [key for key in self.newly_failing if key not in self.before.outcomes]:
            found.append(f"{counted(len(new), 'case')} that the baseline lacks failed: {named(new)}")
        if self._tests.rates.p_drop <= self.alpha:
            found.append(
                f"the pass rate fell by {self._points}, a significant drop (p = {self._tests.rates.p_drop:.2g})"
            )
        elif (broken := self.cases["broken"]) and self._too_small:
            found.append(f"{counted(len(broken), 'case')} broke, in a suite too small for the test: {named(broken)}")
        for series, test in zip(self.scores, self._tests.scores, strict=True):
            if test.p_drop <= self.alpha:
                beyond = f" beyond the tolerated {series.max_drop:g}" if series.max_drop else ""
                found.append(f"{_moved(series)}, significantly worse{beyond} (p = {test.p_drop:.2g})")
        return found

    def _critical_failures(self) -> list[Key]:
        """Also one that was flaky and now never passes."""
        before, after = self.before.outcomes, self.after.outcomes
        lost = (
            key for key in self.cases["failed"] if before[key].passes and after[key].results and not after[key].passes
        )
        return [key for key in (*self.newly_failing, *lost) if after[key].critical]

    @property
    def omissions(self) -> list[str]:
        verb = "is" if len(self.missing) == 1 else "are"
        lacking = f"{counted(len(self.missing), 'case')} of the baseline {verb} missing: {named(self.missing)}"
        return [lacking] if self.missing else []

    def _gains(self) -> Iterator[str]:
        if self._tests.rates.p_gain <= self.alpha:
            yield f"the pass rate rose by {self._points}, a significant gain (p = {self._tests.rates.p_gain:.2g})"
        for series, test in zip(self.scores, self._tests.scores, strict=True):
            if test.p_gain <= self.alpha:
                yield f"{_moved(series)}, significantly better (p = {test.p_gain:.2g})"

    @property
    def _delta(self) -> float:
        return fmean(case.change for case in self.rates)

    @property
    def _points(self) -> str:
        return f"{write_number(100 * abs(self._delta), 1)} points"

    @cached_property
    def verdict(self) -> Conclusion:
        """A gain does not count while cases that were checked before are missing or end in errors.

        Nor does it beside a drop that could not be tested.
        """
        if self.regressions:
            return "worse"
        earlier = self.before.outcomes
        crashed = any(key not in earlier or earlier[key].status != "error" for key in with_status(self.after, "error"))
        doubtful = crashed or self.missing or self._untested_drops
        return "better" if any(self._gains()) and not doubtful else "cannot tell"

    @property
    def headline(self) -> str:
        errors = with_status(self.after, "error")
        facts = [f"{counted(len(errors), 'case')} ended in an error: {named(errors)}"] if errors else []
        findings = [*self.regressions, *self.omissions, *self._gains()]
        untested = [
            f"{_moved(series)}, on {counted(len(series.strata), 'case')}, which is too few for the gate to test"
            for series in self._untested_drops
        ]
        return f"{self.verdict.capitalize()}: {'; '.join([*facts, *(findings or [self._no_finding()]), *untested])}"

    @cached_property
    def _untested_drops(self) -> list[ScoreSeries]:
        """These fail no gate, however large: with so few values, a drop cannot be told from noise."""
        return [
            series
            for series, test in zip(self.scores, self._tests.scores, strict=True)
            if series.slipped
            and not series.tolerated
            and test.p_drop > self.alpha
            and series.is_too_small(self._tests.strictest)
        ]

    def _no_finding(self) -> str:
        if not self.rates:
            return "no case passed or failed in both runs"
        if not any(case.change for case in self.rates):
            measure = "outcome" if self._uncounted else "pass rate"
            found = f"the {measure} of {counted(len(self.rates), 'paired case')} is unchanged"
        else:
            found = f"the pass rate moved by {write_signed(100 * self._delta, 1)} points, which may be chance"
        slipped = [series for series in self.scores if series.slipped and series not in self._untested_drops]
        for tolerated, why in ((False, "may be chance"), (True, "is tolerated")):
            if moves := [_moved(series) for series in slipped if series.tolerated == tolerated]:
                found += f"; {first_few(moves)}, which {why}"
        return found

    @cached_property
    def test(self) -> PairedTest:
        rates, pairs = self._tests.rates, len(self.rates)
        return {
            "verdict": self.verdict,
            "headline": self.headline,
            "n_paired": pairs,
            "n_broken": len(self.cases["broken"]),
            "n_fixed": len(self.cases["fixed"]),
            **self._rate_change(),
            "level": LEVEL,
            "p_value": rates.p_value if pairs else None,
            "p_adjusted": rates.p_drop if pairs else None,
            "alpha": self.alpha,
            "significant": rates.p_drop <= self.alpha,
            "power": POWER,
            "scores": list(map(self._describe_score, self.scores, self._tests.scores)),
            "passes_known": self._uncounted is None,
            "scores_not_in_baseline": self._unscored_before(),
        }

    def _rate_change(self) -> _RateChange:
        """The change in the pass rate, and the smallest drop that its test would find."""
        changes, pairs, level = [case.change for case in self.rates], len(self.rates), self._tests.strictest
        repeated = any(len(case.before) + len(case.after) > 2 for case in self.rates)
        if all(change.is_integer() for change in changes):
            broken, fixed = changes.count(-1), changes.count(1)
            interval = partial(paired_rates_interval, fixed, broken, pairs)
            change = Estimate(self._delta if pairs else None, pairs, None, "bonett-price", interval if pairs else None)
            # As many cases as flipped both ways are taken for noise. Only the passing ones that are left can break.
            noise, passing = min(broken, fixed), breakable(self.rates)
            detectable = detectable_drop(pairs, noise / pairs, (passing - noise) / pairs, level) if pairs else None
            fewest = fewest_significant(fixed, level)
        else:
            change, detectable, fewest = mean_estimate(changes), self._detectable_drop_of_rates(changes), None
        return {
            "delta": change.value,
            "interval": interval_of(change),
            "test": "permutation-one-sided" if repeated else "mcnemar-exact-one-sided",
            "significant_from": fewest,
            "detectable_drop": detectable,
        }

    def _detectable_drop_of_rates(self, changes: Sequence[float]) -> float | None:
        """By the spread of the changes, but no less than one lost repeat in enough cases."""
        pairs, level = len(changes), self._tests.strictest
        if (whole_cases := detectable_drop(pairs, 0, breakable(self.rates) / pairs, level)) is None:
            return None
        by_spread = detectable_difference(stdev(changes) / math.sqrt(pairs), pairs, 2 * level)
        detectable = max(by_spread, whole_cases / max(len(case.after) for case in self.rates))
        return detectable if detectable <= fmean(fmean(case.before) for case in self.rates) else None

    def _describe_score(self, series: ScoreSeries, test: Test) -> ScoreChange:
        change = mean_estimate([case.change for case in series.strata])
        return {
            "suite": series.suite,
            "check": series.check,
            "n_paired": len(series.strata),
            "before": series.before,
            "after": series.after,
            "delta": change.value,
            "interval": interval_of(change),
            "higher_is_better": series.higher_is_better,
            "max_drop": series.max_drop,
            "p_value": test.p_value,
            "p_adjusted": test.p_drop,
            "significant": test.p_drop <= self.alpha,
        }

    @property
    def warnings(self) -> list[str]:
        messages = []
        if self.before.repeats != self.after.repeats:
            messages.append(
                f"{self.before.name} asked each case {counted(self.before.repeats, 'time')} and the other run "
                f"{counted(self.after.repeats, 'time')}; the tests allow for that, but a flaky case counts as broken "
                "more often with more repeats."
            )
        later = self.after.outcomes
        if edited := sum(_was_edited(old, later[key]) for key, old in self.before.outcomes.items() if key in later):
            messages.append(
                f"the input or expected of {counted(edited, 'case')} changed; they are compared all the same."
            )
        return messages

    def _unscored_before(self) -> list[str]:
        """The checks that scored paired cases of the later run, and none of the earlier."""
        paired = [*self.cases["broken"], *self.cases["fixed"], *self.cases["passed"], *self.cases["failed"]]
        earlier, later = (
            {(key[0], check): None for key in paired for check in side.outcomes[key].scores}
            for side in (self.before, self.after)
        )
        return list(dict.fromkeys(check for suite, check in later if (suite, check) not in earlier))

    def describe(self, key: Key) -> PairedCase:
        """A case with its outcome and output on both sides."""
        before, after = self.before.outcomes.get(key), self.after.outcomes.get(key)
        record = next((side.example for side in (after, before) if side and side.records), None)
        return {
            "suite": key[0],
            "id": key[1],
            "critical": (after or self.before.outcomes[key]).critical or (record.get("critical") if record else None),
            "input": record.get("input") if record else None,
            "expected": record.get("expected") if record else None,
            "before": _side(before) if before else None,
            "after": _side(after) if after else None,
        }

    def against_baseline(self) -> AgainstBaseline:
        """As a run's report holds it."""
        return {
            "name": self.before.name,
            "prompt_version": self.before.prompt_version,
            "model": self.before.model,
            **self.test,
            "newly_failing": list(map(self.describe, self.newly_failing)),
            "fixed": _names(self.cases["fixed"]),
            "added": _names(self.cases["added"]),
            "removed": _names(self.cases["removed"]),
            "missing": _names(self.missing),
        }

    def compared_runs(self) -> ComparedRuns:
        return {"before": _described_run(self.before), "after": _described_run(self.after), **self.test}

    def to_dict(self) -> DiffReport:
        changed = {change: list(map(self.describe, self.cases[change])) for change in CHANGES}
        return {
            "format": "textgauge.diff/1",
            **self.compared_runs(),
            "broken": changed["broken"],
            "fixed": changed["fixed"],
            "added": changed["added"],
            "removed": changed["removed"],
            "errored": changed["errored"],
            "warnings": self.warnings,
        }


def _names(keys: Sequence[Key]) -> list[CaseName]:
    return [{"suite": suite, "id": case} for suite, case in keys]


def _described_run(run: Stored) -> RunSummary:
    """A baseline file holds neither costs nor times."""
    return {
        "run": run.name,
        "prompt_version": run.prompt_version,
        "model": run.model,
        "model_name": run.model_name,
        "cost_per_1000_cases": system_costs(run.outcomes.values())["per_1000_cases"],
        "p95_latency": percentile(latencies_of(run.outcomes.values()), 95),
    }


def with_status(run: Stored, status: Status) -> list[Key]:
    return [key for key, outcome in run.outcomes.items() if outcome.status == status]


def named(keys: Sequence[Key]) -> str:
    return first_few(map("/".join, keys), _NAMED)


def _moved(series: ScoreSeries) -> str:
    digits = next(
        (digits for digits in range(3, 8) if f"{series.before:.{digits}g}" != f"{series.after:.{digits}g}"), 3
    )
    return f"{series.check} in {series.suite} went from {series.before:.{digits}g} to {series.after:.{digits}g}"


def compare_runs(before: Stored, after: Stored, alpha: float | None = None) -> Diff:
    """By default at the alpha of the later run's own gate, so that the verdict is the same."""
    return Diff(before, after, alpha or after.alpha or ALPHA)


def pair_of_cells(before: Sequence[Stored], after: Sequence[Stored], cell: str | None) -> tuple[Stored, Stored]:
    """The two runs to compare, where a side may be a matrix, of which `cell` names one."""
    is_reversed = cell is not None and len(after) == 1 < len(before)
    choices, others = (before, after) if is_reversed else (after, before)
    chosen = [run for run in choices if cell in (None, run.label)]
    other = counterpart(others, chosen[0]) if len(chosen) == 1 else None
    if other is None:
        matrix = others if len(choices) == 1 and chosen else choices
        cause = "the other matrix has no such cell." if cell and chosen else "it is not clear which cell to compare."
        fix: str = "name one with " + Option("cell", "NAME") + f": {', '.join(run.label for run in matrix)}."
        raise InputError(cause, place=matrix[0].name, fix=fix)
    return (chosen[0], other) if is_reversed else (other, chosen[0])


def _group(before: Outcome | None, after: Outcome | None) -> Group:
    if before is None or after is None:
        return "added" if before is None else "removed"
    if before.status == "error" or after.status == "error":
        return "errored"
    if before.status == after.status:
        return after.status
    return "fixed" if after.status == "passed" else "broken"


def _was_edited(before: Outcome, after: Outcome) -> bool:
    if not (before.records and after.records):
        return False
    old, new = before.example, after.example
    return any(old.get(name) != new.get(name) for name in ("input", "expected"))


def _side(outcome: Outcome) -> Side:
    if not outcome.records:
        return Side(status=outcome.status, actual=None, reason=None)
    record = outcome.example
    side = Side(status=outcome.status, actual=record["actual"], reason=record.get("reason"))
    if record.get("tool_calls"):
        side["tool_calls"] = record["tool_calls"]
    return side
