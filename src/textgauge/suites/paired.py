"""The tests of a run against an earlier one: one of the pass rates, and one of each check's score.

Each is the larger of two p-values. The first permutes each case's two means, so that repeats which only echo each
other count once. The second permutes the repeats themselves, which keeps the test valid where the sides have unequal
repeats. Holm's correction then holds the false alarms of all the tests together to alpha.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from textgauge.stats.significance import holm
from textgauge.stats.stratified import Stratum, Tails, can_reach, stratified_p_values
from textgauge.suites.results import Key, Outcome


@dataclass(frozen=True)
class ScoreSeries:
    """A check of one suite, with the values of each case that it scored in both runs."""

    suite: str
    check: str
    higher_is_better: bool
    max_drop: float
    strata: Sequence[Stratum]

    @property
    def before(self) -> float:
        return fmean(fmean(stratum.before) for stratum in self.strata)

    @property
    def after(self) -> float:
        return fmean(fmean(stratum.after) for stratum in self.strata)

    @property
    def slipped(self) -> bool:
        """Whether its mean got worse at all."""
        means = Stratum([self.before], [self.after])
        return means.varies and (means.change < 0) == self.higher_is_better

    @property
    def tolerated(self) -> bool:
        return round(abs(self.after - self.before), 12) <= self.max_drop

    def is_too_small(self, level: float) -> bool:
        """Whether it has too few cases and repeats for any drop to be significant."""
        return not enough_cases(len(self.strata), level) and not can_reach(self.oriented(self.max_drop), level)

    def oriented(self, allowance: float = 0.0) -> list[Stratum]:
        """Such that higher is better, with `allowance` added to the later values."""
        sign = 1 if self.higher_is_better else -1
        return [
            Stratum([sign * value for value in before], [sign * value + allowance for value in after])
            for before, after in self.strata
        ]


@dataclass(frozen=True)
class Test:
    p_value: float  # of a drop, by itself
    p_drop: float  # these two are corrected across the tests
    p_gain: float


@dataclass(frozen=True)
class Tests:
    rates: Test
    scores: Sequence[Test]
    strictest: float  # the level that the smallest p-value must reach


def pass_strata(before: Mapping[Key, Outcome], after: Mapping[Key, Outcome], repeats: int | None) -> list[Stratum]:
    """The checked repeats of each case that has some in both runs.

    With `repeats`, one side knows only whether all of that many passed. The other is then reduced to the same.
    """

    def values(outcome: Outcome) -> Sequence[float]:
        if repeats is None:
            return outcome.results
        if outcome.status == "error":
            return ()
        return [all(outcome.results[:repeats]) if outcome.results else outcome.status == "passed"]

    strata = (Stratum(values(before[key]), values(outcome)) for key, outcome in after.items() if key in before)
    return [stratum for stratum in strata if stratum.before and stratum.after]


def score_series(before: Mapping[Key, Outcome], after: Mapping[Key, Outcome]) -> Iterator[ScoreSeries]:
    """The later run says which way is better and what drop it tolerates. A check with no direction is left out."""
    found: dict[tuple[str, str, bool, float], list[Stratum]] = {}
    for key, outcome in after.items():
        for check, new in outcome.scores.items():
            if key in before and (old := before[key].scores.get(check)):
                better = old.better if new.better is None else new.better
                if better in ("higher", "lower"):
                    series = key[0], check, better == "higher", new.max_drop
                    found.setdefault(series, []).append(Stratum(old.values, new.values))
    return (ScoreSeries(*series, strata) for series, strata in found.items())


def enough_cases(count: int, level: float) -> bool:
    """Whether the test over cases fires if this many all get worse."""
    return 0.5**count <= level


def run_tests(rates: Sequence[Stratum], scores: Sequence[ScoreSeries], alpha: float) -> Tests:
    drops = [rates, *(series.oriented(series.max_drop) for series in scores)]
    # A test that could never be significant on its values raises no false alarm, and costs the others nothing.
    counted = [can_reach(strata, alpha) for strata in drops]
    strictest = alpha / (1 + sum(counted[1:]))
    tails = [_tails(rates, breakable(rates), strictest)]
    for series, allowed in zip(scores, drops[1:], strict=True):
        found = _tails(allowed, len(allowed), strictest)
        if series.max_drop:  # a gain gets no allowance
            found = Tails(found.drop, _tails(series.oriented(), len(allowed), strictest).gain)
        tails.append(found)
    p_drops, p_gains = zip(*tails, strict=True)
    first, *others = map(Test, p_drops, _corrected(p_drops, counted), _corrected(p_gains, counted))
    return Tests(first, others, strictest)


def breakable(rates: Sequence[Stratum]) -> int:
    """How many cases have a pass to lose."""
    return sum(any(stratum.before) for stratum in rates)


def _tails(strata: Sequence[Stratum], can_drop: int, level: float) -> Tails:
    """With too few cases for a test over cases, the repeats are the only evidence."""
    of_repeats = stratified_p_values(strata)
    if not enough_cases(len(strata), level) or all(len(before) == len(after) == 1 for before, after in strata):
        return of_repeats
    of_cases = stratified_p_values([stratum.means() for stratum in strata])
    drop = max(of_repeats.drop, of_cases.drop) if enough_cases(can_drop, level) else of_repeats.drop
    return Tails(drop, max(of_repeats.gain, of_cases.gain))


def _corrected(p_values: Sequence[float], counted: Sequence[bool]) -> list[float]:
    corrected = holm([p if counts else None for p, counts in zip(p_values, counted, strict=True)])
    return [raw if p is None else p for raw, p in zip(p_values, corrected, strict=True)]
