"""The result of one metric on one system."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.measurement import Measurement
from textgauge.core.rows import Cases, Flag, Numbers, Places, Weigher
from textgauge.core.spec import write_spec
from textgauge.core.to_json import defined, json_record
from textgauge.core.worst import lowest
from textgauge.errors import InputError, shown
from textgauge.messages import joined
from textgauge.results import Presentable
from textgauge.rounding import write_number
from textgauge.stats.intervals import (
    FEW_UNITS,
    Evidence,
    Interval,
    Sample,
    bootstrap_interval,
    check_level,
    counted_rate_interval,
    too_few,
)
from textgauge.stats.resampling import DEFAULT_RESAMPLES, DEFAULT_SEED, Units, bootstrap_weights
from textgauge.version import __version__

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from textgauge.core.claims import CheckedResponse
    from textgauge.core.to_json import JsonNumber

    class ScoreRecord(TypedDict):
        value: JsonNumber
        interval: Sequence[JsonNumber] | None
        level: float
        interval_method: str
        no_interval_reason: NotRequired[str | None]
        seed: int
        n: int
        n_scored: int
        n_clusters: int | None
        unscored: dict[str, int]
        flagged: dict[str, int]
        higher_is_better: bool
        parts: dict[str, Any]  # the metric's own
        signature: str
        warnings: list[str]
        # Of a mean over training runs:
        n_runs: NotRequired[int]
        sd: NotRequired[JsonNumber]
        runs: NotRequired[Mapping[str, JsonNumber]]


NO_SPREAD = "every resample gives the same value, and no bounds say how far other examples could move it"
DEPENDS_ON_SIZE = "it depends on the number of texts, so compare it only between corpora of one size"


class Weighable(NamedTuple):
    """`weigher(rows, units)` scores the rows under any weights of their units."""

    weigher: Callable[[Array, Units], Weigher]
    rows: Array
    units: Units


def check_whole(number: object, name: str, least: int) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or int(number) < least:
        raise InputError(f"{shown(number)} cannot be used.", place=name, fix=f"give a whole number from {least}.")
    return int(number)


class Score(Presentable):
    """A value with its parts, its uncertainty, what was not scored, and the signature that reproduces it.

    Attributes:
        value: The score, with ratios as fractions. None where it is undefined; `float(score)` then raises `InputError`.
        parts: What the value is made of, such as precision and recall.
        per_example: Each example's own score, or None where it is unscored. A stream does not keep them.
        n, n_scored, unscored: All examples, those scored, and a count for each reason why not.
        warnings, flagged: The warnings as text, and how many examples each kind concerns.
        signature: Every option, and facts about the run.
        higher_is_better: The metric's direction.
        interval_method, no_interval_reason: How `interval()` is computed, or why it is None.
        metric: The metric as it was fitted to these examples.

    >>> import textgauge as tg
    >>> score = tg.score("rouge1", ["a cat", "a dog"], ["a cat", "the dog"])
    >>> score.value, score.per_example, score.parts["recall"]
    (0.75, [1.0, 0.5], 0.75)
    """

    members: Mapping[str, "Score"] = {}  # only a mean over test sets or runs has any

    def __init__(
        self,
        statistics: Measurement,
        clusters: Indices | None = None,
        seed: int = DEFAULT_SEED,
        places: Places | None = None,
        keys: Array | None = None,
    ) -> None:
        """`keys` are those of `unit_keys`."""
        self.statistics = statistics
        self.metric = statistics.metric
        self.seed = check_whole(seed, "seed", 0)
        self.clusters = clusters
        self.places = places or Places()
        self._values = statistics.rows.scored_values
        self._keys = keys
        self.n = len(statistics)
        self.n_scored = len(self._values)
        if self.n_scored:
            self._conclude(self.metric.overall(self._values), self.metric.cautions(self._values))
        else:
            self._conclude({}, [])

    def _conclude(self, numbers: Numbers, cautions: list[str]) -> None:
        self._numbers = numbers
        self._resampled: dict[tuple[int, int], Floats] = {}
        self.value = defined(self.metric.value_of(numbers)[0]) if numbers else None
        self.cautions = cautions  # about the value itself
        self.warnings = self._collect_warnings()

    @property
    def higher_is_better(self) -> bool:
        return self.metric.scale.higher_is_better

    @property
    def unscored(self) -> dict[str, int]:
        """How many examples were left out of the score, by reason."""
        return dict(Counter(self.statistics.rows.unscored.values()))

    @property
    def flagged(self) -> dict[str, int]:
        """How many examples each warning about examples holds for, as in {"empty_prediction": 2}."""
        counts: Counter[str] = Counter()
        for flag, cases in self._flag_cases().items():
            counts[flag.name] += cases.count
        return dict(counts)

    def _unscored_cases(self) -> Cases:
        return self.places.cases(self.statistics.rows.unscored_indices)

    def _flag_cases(self) -> Mapping[Flag, Cases]:
        return {flag: self.places.cases(where) for flag, where in self.statistics.rows.flags.items()}

    @cached_property
    def parts(self) -> dict[str, Any]:
        if not self._numbers:
            return {}
        numeric = {name: defined(number[0]) for name, number in self._numbers.items() if name != "value"}
        return numeric | self._details()

    def _details(self) -> dict[str, Any]:
        return self.metric.details(self._values)

    @property
    def slice_caution(self) -> str | None:
        return self.metric.slice_caution(self._values) if self.n_scored else None

    def totals(self) -> Array:
        """The sum of the rows, for a metric whose rows add up."""
        totals: Array = self._values.sum(axis=0)
        return totals

    @cached_property
    def example_values(self) -> Floats:
        """`per_example` as an array, with NaN for None."""
        return self.statistics.example_values()

    @property
    def checked_responses(self) -> Mapping[int, "CheckedResponse"]:
        """By index, each scored response with its claims, under a metric that finds claims."""
        return self.statistics.rows.checked

    def lowest(self) -> list[tuple[int, float]]:
        """The index and the score of the few worst examples."""
        return lowest(self.example_values, self.metric.scale)

    @cached_property
    def per_example(self) -> list[float | None]:
        """Each example's own score; None where it is unscored or undefined."""
        return list(map(defined, self.example_values.tolist()))

    @property
    def _facts(self) -> dict[str, str]:
        return {**self.statistics.facts, **self.metric.facts, "version": __version__}

    @property
    def signature(self) -> str:
        """Every option, then facts about the run. It works as a spec."""
        return write_spec(self.metric.name, self.metric.spelled_options(), self._facts)

    @cached_property
    def units(self) -> Units:
        """The independent units among the scored examples: their clusters, or else themselves."""
        clusters = None if self.clusters is None else self.clusters[self.statistics.rows.scored]
        return Units.in_order(self.n_scored, clusters)

    @cached_property
    def buckets(self) -> Units:
        """What is resampled: the units, or buckets of them where they are many."""
        return self.units.bounded(self.seed, None if self._keys is None else self._keys[self.statistics.rows.scored])

    @property
    def measured(self) -> list["Score"]:
        """The scores with rows that this one is made of: itself, unless it is a mean of others."""
        return [self]

    def resampled(self, resamples: int, seed: int | None) -> Floats:
        """The value under each resample. Call `resample`, which makes them."""
        return self._resampled.get((resamples, self.seed if seed is None else seed), np.full(resamples, np.nan))

    def weighable(self) -> Weighable:
        return Weighable(self.metric.weigher, self._values, self.buckets)

    @cached_property
    def is_rate(self) -> bool:
        return self.metric.passes_or_fails(self._values)

    @cached_property
    def _outcomes(self) -> tuple[Floats, Indices] | None:
        return self.metric.outcomes(self._values)

    @property
    def interval_method(self) -> str:
        return "wilson" if self.is_rate or self._outcomes else "bootstrap"

    def _evidence(self) -> Evidence | None:
        return self.metric.evidence(self._values)

    @cached_property
    def sample(self) -> Sample:
        """What `bootstrap_interval` must know of these examples."""
        evidence, scale = self._evidence() or Evidence(), self.metric.scale
        evidence = replace(evidence, size=min(evidence.size, self.n_scored))
        extremes = bounds = float(scale.low), float(scale.high)
        if (failure := evidence.failure) is not None:
            extremes = (failure, bounds[1]) if scale.higher_is_better else (bounds[0], failure)
        return Sample(self.buckets.count, evidence, bounds, extremes, self.n_scored / self.units.count)

    def _rate_interval(self, level: float) -> Interval | None:
        assert self._outcomes is not None
        outcomes, rows = self._outcomes
        if self.is_rate and self.clusters is None:
            return counted_rate_interval(outcomes, np.ones(len(rows)), level, independent=True)
        owners = self.buckets.row_units[rows]
        successes, trials = (np.bincount(owners, weights, self.buckets.count) for weights in (outcomes, None))
        return counted_rate_interval(successes, trials, level, independent=False)

    def interval(
        self, level: float = 0.95, *, resamples: int = DEFAULT_RESAMPLES, seed: int | None = None
    ) -> Interval | None:
        """Where the score on other examples like these would lie. The same call gives the same interval.

        Where it is None, `no_interval_reason` says why.

        Args:
            level: The confidence, between 0 and 1.
            resamples: How many resamples to draw, where the interval is a bootstrap.
            seed: Their seed. By default, the score's own.

        >>> import textgauge as tg
        >>> low, high = tg.score("exact_match", ["yes", "no"] * 50, ["yes"] * 100).interval()
        >>> round(low, 1), round(high, 1)
        (0.4, 0.6)
        """
        level = check_level(level)
        resamples = check_whole(resamples, "resamples", 2)
        seed = self.seed if seed is None else check_whole(seed, "seed", 0)
        if self.value is None or self.metric.traits.depends_on_size:
            return None
        if self.interval_method == "wilson":
            return self._rate_interval(level)
        if self.units.count < 2:
            return None
        (resampled,) = resample([self], resamples, seed)
        return bootstrap_interval(self.value, resampled, level, self.sample)

    @property
    def no_interval_reason(self) -> str | None:
        if self.interval() is not None:
            return None
        if self.value is None:
            return "the score is undefined"
        if self.metric.traits.depends_on_size:
            return DEPENDS_ON_SIZE
        if self.buckets.count < 2:
            return f"there is only one {'example' if self.clusters is None else 'cluster'} to resample"
        if 2 * np.isnan(resample([self])[0]).sum() >= DEFAULT_RESAMPLES:
            return "the score is undefined in most resamples"
        return NO_SPREAD

    def take(self, indices: Indices) -> "Score":
        """The score of these examples alone. `indices` ascend."""
        clusters, keys = (None if labels is None else labels[indices] for labels in (self.clusters, self._keys))
        return Score(self.statistics.take(indices), clusters, self.seed, self.places.take(indices), keys)

    def resampled_in(self, units: Units) -> "Score":
        """This score, with its scored examples in other units, which those of other scores may be in too."""
        other = copy(self)
        other.buckets, other._resampled = units, {}
        return other

    def among(self, scores: Sequence["Score"]) -> "Score":
        """This score on the examples that all of `scores` have a score for."""
        indices = np.flatnonzero(np.logical_and.reduce([score.statistics.rows.scored for score in scores]))
        return self if len(indices) == self.n else self.take(indices)

    def to_dict(self, level: float = 0.95) -> "ScoreRecord":
        """The score as strict JSON values."""
        interval = self.interval(level)
        record: ScoreRecord = {
            "value": self.value,
            "interval": interval,
            "level": level,
            "interval_method": self.interval_method,
            "no_interval_reason": None if interval else self.no_interval_reason,
            "seed": self.seed,
            "n": self.n,
            "n_scored": self.n_scored,
            "n_clusters": None if self.clusters is None else self.units.count,
            "unscored": self.unscored,
            "flagged": self.flagged,
            "higher_is_better": self.higher_is_better,
            "parts": self.parts,
            "signature": self.signature,
            "warnings": self.warnings,
        }
        if interval:
            del record["no_interval_reason"]
        return json_record(record)

    def __float__(self) -> float:
        if self.value is None:
            fix = "see its warnings for the reason, or read its value, which is None."
            raise InputError("this score is undefined, so it is no number.", place=self.metric.name, fix=fix)
        return float(self.value)

    def __format__(self, spec: str) -> str:
        """With a spec, as in f"{score:.3f}", the value alone."""
        if not spec:
            return str(self)
        return "undefined" if self.value is None else format(self.value, spec)

    def __repr__(self) -> str:
        notes = [f"n = {self.n}" if self.n_scored == self.n else f"{self.n_scored} of {self.n} scored"]
        if interval := self.interval():
            notes.insert(0, f"95% interval {write_number(interval[0])} to {write_number(interval[1])}")
        return f"{self.metric} = {write_number(self.value)} ({', '.join(notes)})"

    def _collect_warnings(self) -> list[str]:
        name, noun = self.metric.traits.kind.column or self.metric.name, self.places.noun
        messages = list(self.statistics.cautions)
        for flag, cases in self._flag_cases().items():
            messages.append(flag.warning(cases, noun, self.n))
        if self.n_scored < self.n:
            reasons = joined(", ", (reason + f" ({count})" for reason, count in self.unscored.items()))
            missing = self._unscored_cases().describe(noun, self.n)
            messages.append(
                f"{name}: {self.n_scored} of {self.n} scored; " + missing + " could not be: " + reasons + "."
            )
        messages += self.cautions
        if self.value is None and not self.cautions:
            messages.append(f"{name} is undefined on these examples.")
        if self.clusters is not None and self.units.count < FEW_UNITS:
            messages.append(too_few(self.units.count, "cluster"))
        for key, signed in self.metric.signed.items():
            if (actual := self._facts.get(key, "none")) != signed:
                messages.append(
                    f"{name}: the signature has {key}={signed}, but this run has {key}={actual}, "
                    "so the scores may not be comparable."
                )
        return messages


def resample(scores: Sequence[Score], resamples: int = DEFAULT_RESAMPLES, seed: int | None = None) -> list[Floats]:
    """Each score's value under every bootstrap resample.

    Scores of the same examples meet the same weights, so their values pair up. Drawing the weights costs more than
    using them, so they are drawn once for all, and each score keeps its values.
    """
    waiting: dict[tuple[int, int], list[tuple[Score, Weigher]]] = {}
    for score in dict.fromkeys(member for whole in scores for member in whole.measured):
        key = resamples, score.seed if seed is None else seed
        if key not in score._resampled and score.n_scored and not score.metric.traits.depends_on_size:
            weigher, rows, units = score.weighable()
            waiting.setdefault((units.count, key[1]), []).append((score, weigher(rows, units)))
    for (count, own_seed), group in waiting.items():
        blocks = [
            [score.metric.value_of(weigh(weights)) for score, weigh in group]
            for weights in bootstrap_weights(count, resamples, own_seed)
        ]
        for (score, _), values in zip(group, zip(*blocks, strict=True), strict=True):
            score._resampled[resamples, own_seed] = np.concatenate(values)
    return [score.resampled(resamples, seed) for score in scores]


def prepare_intervals(scores: Iterable[Score]) -> None:
    """Resample together the scores whose intervals need it, ahead of asking for each."""
    resample([score for score in scores if score.interval_method != "wilson"])
