"""One system against the baseline, under one metric."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.rows import Places
from textgauge.core.score import NO_SPREAD, Score, resample
from textgauge.core.to_json import defined, json_record
from textgauge.core.traits import Scale
from textgauge.core.worst import smallest
from textgauge.errors import InputError, shown
from textgauge.results import Presentable
from textgauge.rounding import write_level, write_number
from textgauge.stats.experiments import Noise
from textgauge.stats.intervals import Evidence, Interval, Sample, bootstrap_interval, check_level, paired_rates_interval
from textgauge.stats.resampling import Units, coin_flips
from textgauge.stats.significance import POWER, agreeing, bootstrap_p, share_as_extreme, standard_error

Test = Literal["bootstrap", "randomization"]
Verdict = Literal["better", "worse", "cannot tell"]

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from textgauge.core.to_json import JsonNumber

    class _NeedsPart(TypedDict, total=False):
        detect: float
        examples_needed: int | None

    class DifferenceRecord(_NeedsPart):
        delta: JsonNumber
        interval: Sequence[JsonNumber] | None
        no_interval_reason: NotRequired[str | None]
        level: float
        interval_method: str
        test: Test
        p_value: float | None
        p_adjusted: float | None
        n_paired: int
        wins: int | None
        ties: int | None
        losses: int | None
        detectable: JsonNumber
        power: float
        most_improved: list[dict[str, Any]]  # each `Mover`, as `asdict` gives it
        most_worsened: list[dict[str, Any]]
        verdict: Verdict
        sentence: str


_MOVERS = 5

KEPT_MOVERS = 20  # in each direction, from a stream

TIE = 1e-12


@dataclass(frozen=True)
class Plan:
    """How a family of systems is tested against one baseline."""

    baseline: str
    systems: int  # how many are tested, which Holm's correction allows for
    test: Test
    level: float
    resamples: int  # of the bootstrap
    trials: int  # of the randomisation test
    detect: float | None = None  # results say how many examples a difference of this size needs


@dataclass(frozen=True)
class Mover:
    """An example whose score changed."""

    index: int
    label: object  # its line or id on the command line; the index in Python
    baseline: float
    system: float
    delta: float


@dataclass(frozen=True)
class Changes:
    rises: int
    ties: int
    falls: int
    risen: list[Mover]  # the furthest first
    fallen: list[Mover]

    @staticmethod
    def of(before: Floats, after: Floats, places: Places, keep: int) -> "Changes":
        """With `keep` movers each way."""
        deltas = subtract(after, before)
        rose, fell = np.flatnonzero(deltas > TIE), np.flatnonzero(deltas < -TIE)
        # Some metrics (ROC AUC) give single examples no score; those are neither changes nor ties.
        comparable = int((~np.isnan(before) & ~np.isnan(after)).sum())

        def movers(changed: Indices) -> list[Mover]:
            furthest = changed[smallest(-np.abs(deltas[changed]), keep)].tolist() if keep else []
            return [Mover(i, places.label(i), *map(float, (before[i], after[i], deltas[i]))) for i in furthest]

        return Changes(len(rose), comparable - len(rose) - len(fell), len(fell), movers(rose), movers(fell))

    def after(self, size: int) -> "Changes":
        """As they are numbered when so many examples come before them."""
        risen, fallen = (
            [replace(mover, index=mover.index + size) for mover in moves] for moves in (self.risen, self.fallen)
        )
        return replace(self, risen=risen, fallen=fallen)

    def __add__(self, other: "Changes") -> "Changes":
        def furthest(movers: list[Mover]) -> list[Mover]:
            return sorted(movers, key=lambda mover: (-abs(mover.delta), mover.index))[:KEPT_MOVERS]

        counts = self.rises + other.rises, self.ties + other.ties, self.falls + other.falls
        return Changes(*counts, furthest(self.risen + other.risen), furthest(self.fallen + other.fallen))


class Difference(Presentable):
    """`delta` is system minus baseline, over the examples scored in both. Verdicts follow the metric's direction.

    Attributes:
        delta, n_paired: The difference, and the number of examples that both systems have a score for.
        p_value, p_adjusted: Two-sided, before and after Holm's correction.
        verdict: "better", "worse" or "cannot tell".
        wins, ties, losses: Numbers of examples, by their own scores. `most_improved()` and `most_worsened()` list the
            extremes, each with `index`, `baseline`, `system` and `delta`.
        detectable: The smallest true difference that this test set finds 80% of the time.

    >>> import textgauge as tg
    >>> difference = tg.compare("mean", {"old": [0, 1] * 20, "new": [1, 1] * 20})["new"]["mean"]
    >>> difference.delta, difference.verdict, difference.wins, difference.ties
    (0.5, 'better', 20, 20)
    """

    def __init__(
        self, name: str, spec: str, baseline: Score, system: Score, plan: Plan, streamed: Changes | None = None
    ) -> None:
        """`streamed` stands in for the examples' own scores, where those were not kept."""
        self.system_name, self.spec, self._plan = name, spec, plan
        self._whole, self._streamed = (baseline, system), streamed
        self.baseline, self.system = paired(self._whole)
        self.n_paired = self.system.n
        before, after = self.baseline.value, self.system.value
        self.delta = None if before is None or after is None else defined(after - before)
        self.baseline_name, self.test, self.level = plan.baseline, plan.test, plan.level
        self.p_value: float | None = None
        self.p_adjusted: float | None = None

        changes = self._changes(0)
        self._rises, self.ties, self._falls = changes.rises, changes.ties, changes.falls
        if system.higher_is_better:
            self.wins, self.losses = self._rises, self._falls
        else:
            self.wins, self.losses = self._falls, self._rises

    def _changes(self, movers: int) -> Changes:
        before, after = self._whole
        return self._streamed or Changes.of(before.example_values, after.example_values, after.places, movers)

    @property
    def _units(self) -> int:
        return self.system.buckets.count

    @property
    def testable(self) -> bool:
        if self.system.metric.traits.depends_on_size:
            return False
        return self.delta is not None and math.isfinite(self.delta) and self._units >= 2

    @cached_property
    def _resampled(self) -> Floats:
        before, after = resample([self.baseline, self.system], self._plan.resamples)
        return subtract(after, before)

    def run_test(self, swappable: tuple[Score, Score] | None = None) -> float | None:
        """The p-value. `swappable` stands in where the two systems' own rows cannot be mixed."""
        if self.delta is None or not self.testable:
            return None
        if self.test == "bootstrap":
            return bootstrap_p(self.delta, self._resampled, self._units)
        before, after = self.baseline, self.system
        if swappable:
            before, after = (score.among(self._whole) for score in swappable)
        observed = (after.value or 0) - (before.value or 0)
        return share_as_extreme(observed, self._swapped(before, after))

    def _swapped(self, before: Score, after: Score) -> Floats:
        return swapped_differences(before, after, self._plan.trials)

    @property
    def interval_method(self) -> str:
        rates = self.system.is_rate and self.baseline.is_rate and self.wins + self.ties + self.losses == self.n_paired
        return "bonett-price" if rates and self.system.clusters is None else "bootstrap"

    def interval(self, level: float | None = None) -> Interval | None:
        """The interval of `delta`. It leaves out 0 exactly when `p_adjusted` is significant at this level.

        Where it is None, `no_interval_reason` says why.

        Args:
            level: The confidence. By default, that of the comparison.

        >>> import textgauge as tg
        >>> low, high = tg.compare("mean", {"old": [0, 1] * 20, "new": [1, 1] * 20})["new"]["mean"].interval()
        >>> 0 < low < 0.5 < high
        True
        """
        level = self.level if level is None else check_level(level)
        interval = self._own_interval(level) if self.testable else None
        if interval is None or self.delta is None or self.p_adjusted is None:
            return interval
        return agreeing(interval, self.delta, self.p_adjusted, level)

    @property
    def no_interval_reason(self) -> str | None:
        if self.interval() is not None:
            return None
        if self.delta is not None and self.system.metric.traits.depends_on_size:
            return "it is a figure of the whole corpus, which resampling would bias, so it has no test"
        if not self.testable:
            return "there are too few examples or clusters" if self._units < 2 else "a score is undefined or infinite"
        return "a score is undefined in most resamples" if np.isnan(self._resampled).mean() >= 0.5 else NO_SPREAD

    def _own_interval(self, level: float) -> Interval | None:
        if self.interval_method != "bonett-price":
            return bootstrap_interval(self.delta or 0.0, self._resampled, level, self._sample)
        return paired_rates_interval(self._rises, self._falls, self.n_paired, level)

    @cached_property
    def _sample(self) -> Sample:
        before, after = self.baseline.sample, self.system.sample
        span, furthest = (high - low for low, high in (after.bounds, after.extremes))
        if math.isinf(furthest):  # four standard deviations span most examples' scores
            errors = [
                standard_error(values) or 0 for values in resample([self.baseline, self.system], self._plan.resamples)
            ]
            furthest = 1 if self.system.is_rate else 4 * max(errors) * math.sqrt(self._units) or math.inf
        delta, evidence = self.delta or 0, Evidence(min(before.evidence.size, after.evidence.size))
        # After m examples that differ, the next differs by more than all of them once in m + 1 times, so the imagined
        # one keeps that share of its variance. The m count for less where they, or the value's examples, are rare.
        differing = self.wins + self.losses
        furthest /= math.sqrt(1 + differing * (differing / self.n_paired) * (evidence.size / self.n_paired))
        return Sample(
            self._units, evidence, (-span, span), (delta - furthest, delta + furthest), after.examples_per_cluster
        )

    @cached_property
    def detectable(self) -> float | None:
        """The smallest true difference that a test set like this one would find four times in five."""
        return self._noise.grown(1).detectable(self._alpha) if self.testable and self._noise.error else None

    @cached_property
    def _noise(self) -> Noise:
        return Noise.of(self._resampled, self._units)

    @property
    def _alpha(self) -> float:
        """What Holm's correction asks of the smallest p-value."""
        return (1 - self.level) / self._plan.systems

    def examples_needed(self, difference: float) -> int | None:
        """How many examples like these would find a true difference of this size four times in five.

        Clusters keep their size, sets their shares, and systems their number of runs. It returns None where no number
        would do, or these examples cannot tell.

        Args:
            difference: The size, on the scale of `delta`. One point of BLEU is 0.01.

        >>> import textgauge as tg
        >>> difference = tg.compare("mean", {"old": [0, 1, 1, 0] * 25, "new": [1, 0, 1, 0] * 25})["new"]["mean"]
        >>> round(difference.examples_needed(0.05), -2)
        1700
        """
        difference = check_detectable(difference, self.spec, self.system.metric.scale, "difference")
        if self.detectable is None:
            return None
        noise = self._noise
        if all(score.is_rate for score in (self.baseline, self.system)):
            # Rates cannot differ by so much unless at least that share of the examples do.
            noise = replace(noise, variance=max(noise.variance, difference * (1 - difference) / self.n_paired))
        if (growth := noise.growth_needed(difference, self._alpha)) is None:
            return None
        units = self.system.units.count
        return math.ceil(math.ceil(growth * units - 1e-3) * self.n_paired / units)

    def needs_sentence(self, difference: float, *, percent: bool = False) -> str:
        """`examples_needed` in plain words."""
        needed = self.examples_needed(difference)
        size = f"{difference * (100 if percent and self.system.metric.scale.percent else 1):g}"
        goal = (
            f"To find a difference of {size} in {self.spec} between {self.system_name} and {self._plan.baseline} "
            f"{write_level(POWER)} of the time"
        )
        if self.detectable is None:
            return f"{goal}, the number of examples is unknown: these show no noise to go by."
        if needed is None:
            cure = "these runs differ too much, so add runs" if self._noise.from_runs else "it is too small"
            return f"{goal}, no number of examples would do: {cure}."
        clusters = round(needed * self.system.units.count / self.n_paired)
        within = "" if self.system.clusters is None else f" in {clusters:,} clusters"
        return f"{goal} takes about {needed:,} examples{within}; there are {self.n_paired:,}."

    @property
    def needs(self) -> "_NeedsPart":
        """For records, where a size of difference was asked about."""
        detect = self._plan.detect
        return {} if detect is None else {"detect": detect, "examples_needed": self.examples_needed(detect)}

    @property
    def verdict(self) -> Verdict:
        if self.p_adjusted is None or not self.delta or self.p_adjusted > 1 - self.level:
            return "cannot tell"
        return "better" if (self.delta > 0) == self.system.higher_is_better else "worse"

    def _movers(self, count: int, *, risen: bool) -> list[Mover]:
        changes = self._changes(count)
        movers, all_of_them = (changes.risen, changes.rises) if risen else (changes.fallen, changes.falls)
        if len(movers) < min(count, all_of_them):
            cause = f"these examples were streamed, and only the {len(movers)} that moved most were kept."
            raise InputError(cause, place="count", fix="ask for fewer, or give the examples as lists.")
        return movers[:count]

    def most_improved(self, count: int = _MOVERS) -> list[Mover]:
        """The examples that gained most, the largest gain first.

        Args:
            count: The most to list.

        >>> import textgauge as tg
        >>> difference = tg.compare("mean", {"old": [1, 2, 3], "new": [2, 0, 7]})["new"]["mean"]
        >>> [(example.index, example.delta) for example in difference.most_improved()]
        [(2, 4.0), (0, 1.0)]
        """
        return self._movers(count, risen=self.system.higher_is_better)

    def most_worsened(self, count: int = _MOVERS) -> list[Mover]:
        """The examples that lost most, the largest loss first.

        Args:
            count: The most to list.

        >>> import textgauge as tg
        >>> difference = tg.compare("mean", {"old": [1, 2, 3], "new": [2, 0, 7]})["new"]["mean"]
        >>> [(example.index, example.delta) for example in difference.most_worsened()]
        [(1, -2.0)]
        """
        return self._movers(count, risen=not self.system.higher_is_better)

    def sentence(self, *, percent: bool = False, digits: int | None = None) -> str:
        """The verdict in plain words.

        Args:
            percent: Whether to give ratios times 100, as tables for people do.
            digits: How many decimals to show.

        >>> import textgauge as tg
        >>> tg.compare("mean", {"old": [0, 1] * 20, "new": [1, 1] * 20})["new"]["mean"].sentence(digits=2)
        '...better...+0.50...'
        """
        factor = 100 if percent and self.system.metric.scale.percent else 1

        def spell(number: float) -> str:
            return write_number(number * factor, digits if digits is not None else 2 if factor > 1 else 4)

        system, baseline = self.system_name, self._plan.baseline
        unsure = f"Cannot tell whether {system} is better or worse than {baseline} on {self.spec}"
        if self.delta is None or self.p_adjusted is None:
            return f"{unsure}: {self.no_interval_reason}."
        if not (self.delta or self.wins or self.losses):
            return (
                f"{unsure}: they score the same{' on every example' if self.ties else ''} (p = {self.p_adjusted:.3g})."
            )
        notes = [f"p = {write_number(self.p_adjusted, 3)}" if self.p_adjusted >= 0.001 else "p < 0.001"]
        if self._plan.systems > 1:
            notes[0] += " after Holm's correction"
        if interval := self.interval():
            notes.insert(0, f"{write_level(self.level)} interval {spell(interval[0])} to {spell(interval[1])}")
        else:
            notes.append(f"no interval, since {self.no_interval_reason}")
        sign = "+" if self.delta > 0 else ""
        evidence = f"the difference is {sign}{spell(self.delta)} ({', '.join(notes)})"
        if self.verdict != "cannot tell":
            return f"{system} is {self.verdict} than {baseline} on {self.spec}: {evidence}."
        if not self.detectable:
            return f"{unsure}: {evidence}."
        scale = self.system.metric.scale
        if self.detectable > scale.high - scale.low:
            return f"{unsure}: {evidence}. This test set is too small to detect any difference reliably."
        return f"{unsure}: {evidence}. This test set can detect a difference of about {spell(self.detectable)}."

    def to_dict(self) -> "DifferenceRecord":
        """The difference as strict JSON values."""
        record: DifferenceRecord = {
            "delta": self.delta,
            "interval": self.interval(),
            "no_interval_reason": self.no_interval_reason,
            "level": self.level,
            "interval_method": self.interval_method,
            "test": self.test,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
            "n_paired": self.n_paired,
            "wins": self.wins,
            "ties": self.ties,
            "losses": self.losses,
            "detectable": self.detectable,
            "power": POWER,
            **self.needs,
            "most_improved": [asdict(mover) for mover in self.most_improved()],
            "most_worsened": [asdict(mover) for mover in self.most_worsened()],
            "verdict": self.verdict,
            "sentence": self.sentence(),
        }
        if not record["no_interval_reason"]:
            del record["no_interval_reason"]
        return json_record(record)

    def __repr__(self) -> str:
        return self.sentence()


def check_detectable(difference: object, spec: str, scale: Scale, place: str) -> float:
    if isinstance(difference, bool) or not isinstance(difference, Real) or not 0 < abs(float(difference)) < math.inf:
        raise InputError(
            f"{shown(difference)} is not the size of a difference.", place=place, fix="give one like 0.01."
        )
    size = abs(float(difference))
    if size >= scale.high - scale.low:
        cause = f"{spec} runs from {scale.low:g} to {scale.high:g}, so no difference reaches {size:g}."
        fix = f"for {size:g} in a table that shows it ×100, give {size / 100:g}." if scale.percent else "give less."
        raise InputError(cause, place=place, fix=fix)
    return size


def paired(scores: Sequence[Score]) -> list[Score]:
    """Each of the scores on the examples that all have a score for."""
    return [score.among(scores) for score in scores]


def subtract(values: Floats, baseline: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # infinity minus infinity is undefined, and that is the answer
        return values - baseline


def swapped_differences(baseline: Score, system: Score, trials: int) -> Floats:
    """The differences when a coin decides, for each unit, whether the two systems trade their answers."""
    before, after = baseline.weighable(), system.weighable()
    metric, units = system.metric, after.units
    owners = np.concatenate([before.units.row_units, units.row_units + units.count])
    weigh = after.weigher(np.concatenate([before.rows, after.rows]), Units(2 * units.count, owners))
    differences = []
    for swapped in coin_flips(units.count, trials, system.seed):
        sides = (np.hstack([swapped, ~swapped]), np.hstack([~swapped, swapped]))
        differences.append(subtract(*(metric.value_of(weigh(side.astype(np.float64))) for side in sides)))
    return np.concatenate(differences)
