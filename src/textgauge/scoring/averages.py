"""Scores that are means of other scores: over test sets, and over training runs."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.rows import Places
from textgauge.core.score import Score, resample
from textgauge.core.spec import write_spec
from textgauge.core.to_json import defined, jsonable, write_number
from textgauge.errors import counted
from textgauge.scoring.evaluation import named_warnings
from textgauge.stats.experiments import Noise, Stratified, run_spreads, stratified
from textgauge.stats.intervals import Evidence, Interval, Sample
from textgauge.stats.resampling import DEFAULT_RESAMPLES, Units


class Average(Score):
    """A `Score` with no rows of its own. It is undefined if one of its members is."""

    def __init__(self, members: Mapping[str, Score], noun: str) -> None:
        self.members = dict(members)
        self._first = next(iter(members.values()))
        self.metric, self.seed = self._first.metric, self._first.seed
        self.value = _mean(score.value for score in members.values())
        self.cautions = named_warnings({f"{noun} {name}": score.cautions for name, score in members.items()})

    @property
    def measured(self) -> list[Score]:
        return [score for member in self.members.values() for score in member.measured]

    @property
    def unscored(self) -> dict[str, int]:
        return dict(sum((Counter(score.unscored) for score in self.members.values()), Counter[str]()))

    @property
    def flagged(self) -> dict[str, int]:
        return dict(sum((Counter(score.flagged) for score in self.members.values()), Counter[str]()))

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The means of the parts that are scores themselves."""
        names = [name for name in self.metric.selectable_parts if name in self._first.parts]
        return {name: _mean(score.parts.get(name) for score in self.members.values()) for name in names}

    @property
    def slice_caution(self) -> str | None:
        return next(filter(None, (score.slice_caution for score in self.members.values())), None)

    @property
    def _facts(self) -> dict[str, str]:
        return _shared([score._facts for score in self.measured])

    @property
    def signature(self) -> str:
        """Only the options and facts that all the members share."""
        options = _shared([score.metric.spelled_options() for score in self.measured])
        return write_spec(self.metric.name, options, self._facts)

    @property
    def is_rate(self) -> bool:
        return False

    @property
    def interval_method(self) -> str:
        return "bootstrap"


class MacroAverage(Average):
    """The mean over test sets, each of which counts alike. Each is resampled by itself."""

    def __init__(
        self, sets: Mapping[str, Score], positions: Mapping[str, Indices] | None = None, places: Places | None = None
    ) -> None:
        """`positions` has the indices of each set's examples among all. Without it the sets follow one another."""
        super().__init__(sets, "set")
        self.n, self.n_scored = sum(score.n for score in sets.values()), sum(score.n_scored for score in sets.values())
        self.positions = positions or in_turn({name: score.n for name, score in sets.items()})
        self.places = places or Places()
        self._draws: dict[tuple[int, int | None], Stratified] = {}
        self.warnings = named_warnings({f"set {name}": score.warnings for name, score in sets.items()})
        self.clusters = None
        if self._first.clusters is not None:  # a cluster does not reach across sets
            self.clusters = np.empty(self.n, np.intp)
            for number, (name, score) in enumerate(sets.items()):
                assert score.clusters is not None
                self.clusters[self.positions[name]] = score.clusters * len(sets) + number

    @cached_property
    def example_values(self) -> Floats:
        values = np.empty(self.n)
        for name, score in self.members.items():
            values[self.positions[name]] = score.example_values
        return values

    @cached_property
    def units(self) -> Units:
        return Units(sum(score.units.count for score in self.members.values()))

    @cached_property
    def buckets(self) -> Units:
        return Units(self._stratified(DEFAULT_RESAMPLES, None).units)

    @cached_property
    def sample(self) -> Sample:
        samples = [score.sample for score in self.members.values()]
        sizes = np.array([own.evidence.size for own in samples])
        too_high, too_low = np.mean([(own.evidence.too_high, own.evidence.too_low) for own in samples], axis=0).tolist()
        noises = [own.evidence.noise for own in samples if own.evidence.noise]
        noise = None
        if noises:
            means, deviations = zip(*noises, strict=True)
            noise = sum(means) / len(noises), math.hypot(*deviations) / len(noises)
        # A set whose value rests on nothing could lie anywhere.
        unknown = float((sizes == 0).mean())
        size = Evidence.of_classes(sizes).size
        evidence = Evidence(size, too_high=max(too_high, unknown), too_low=max(too_low, unknown), noise=noise)
        low, high = np.mean([own.extremes for own in samples], axis=0).tolist()
        return Sample(self.buckets.count, evidence, samples[0].bounds, (low, high), self.n_scored / self.units.count)

    def _stratified(self, resamples: int, seed: int | None) -> Stratified:
        if (key := (resamples, seed)) not in self._draws:
            sets = list(self.members.values())
            self._draws[key] = stratified(resample(sets, resamples, seed), [score.buckets.count for score in sets])
        return self._draws[key]

    def resampled(self, resamples: int, seed: int | None) -> Floats:
        return self._stratified(resamples, seed).resampled

    @property
    def interval_method(self) -> str:
        return "stratified bootstrap"

    def interval(
        self, level: float = 0.95, *, resamples: int = DEFAULT_RESAMPLES, seed: int | None = None
    ) -> Interval | None:
        own = self._first.interval if len(self.members) == 1 else super().interval
        return own(level, resamples=resamples, seed=seed)

    @property
    def no_interval_reason(self) -> str | None:
        if (reason := super().no_interval_reason) is None:
            return None
        lacking = (f"in set {name}, {own}" for name, score in self.members.items() if (own := score.no_interval_reason))
        return next(lacking, reason)

    def take(self, indices: Indices) -> "MacroAverage":
        """The mean over the sets that have any of these examples."""
        sets, positions = {}, {}
        for name, score in self.members.items():
            if len(kept := np.flatnonzero(np.isin(self.positions[name], indices))):
                sets[name], positions[name] = score.take(kept), indices.searchsorted(self.positions[name][kept])
        return MacroAverage(sets, positions, self.places.take(indices))

    def among(self, scores: Sequence[Score]) -> "MacroAverage":
        others = [score.members for score in scores if isinstance(score, MacroAverage)]
        sets = {name: score.among([other[name] for other in others]) for name, score in self.members.items()}
        return self if sets == self.members else MacroAverage(sets)

    def __repr__(self) -> str:
        return _written(self, f"mean of {counted(len(self.members), 'set')}")


class RunAverage(Average):
    """The mean over training runs on the same examples. `runs[name]` is one run's score; `sd` is between runs."""

    def __init__(self, runs: Mapping[str, Score]) -> None:
        super().__init__(runs, "run")
        self.runs = self.members
        self.n, self.n_scored = self._first.n, min(score.n_scored for score in runs.values())
        self.places, self.clusters = self._first.places, self._first.clusters
        self.warnings = named_warnings({f"run {name}": score.warnings for name, score in runs.items()})
        self.values = np.array([score.value for score in runs.values()], dtype=np.float64)
        self.sd = float(self.values.std(ddof=1)) if len(runs) > 1 and np.isfinite(self.values).all() else None

    @cached_property
    def example_values(self) -> Floats:
        values: Floats = np.mean([score.example_values for score in self.runs.values()], axis=0)
        return values

    @cached_property
    def _paired(self) -> list[Score]:
        """Only runs on the same examples meet the same weights."""
        return list(self.among([self]).runs.values())

    @cached_property
    def units(self) -> Units:
        return self._paired[0].units

    @cached_property
    def buckets(self) -> Units:
        return Units(min(score.buckets.count for score in self._paired))

    @cached_property
    def sample(self) -> Sample:
        """The runs share their examples, so together they rest on no more than one does."""
        weakest = min((score.sample for score in self._paired), key=lambda sample: sample.evidence.size)
        return replace(weakest, units=self.buckets.count)

    def resampled_runs(self, resamples: int = DEFAULT_RESAMPLES, seed: int | None = None) -> Floats:
        """A row for each run."""
        return np.array(resample(self._paired, resamples, seed))

    def resampled(self, resamples: int, seed: int | None) -> Floats:
        mean: Floats = self.resampled_runs(resamples, seed).mean(axis=0)
        paired = _mean(score.value for score in self._paired)
        return mean if self.value is None or paired in (None, self.value) else mean + (self.value - (paired or 0))

    @property
    def interval_method(self) -> str:
        return "runs and examples" if len(self.runs) > 1 else self._first.interval_method

    def interval(
        self, level: float = 0.95, *, resamples: int = DEFAULT_RESAMPLES, seed: int | None = None
    ) -> Interval | None:
        """Where the mean of many more runs, on other examples like these, would lie."""
        if len(self.runs) == 1:
            return self._first.interval(level, resamples=resamples, seed=seed)
        interval = super().interval(level, resamples=resamples, seed=seed)
        if interval is None or self.value is None or self.sd is None:
            return interval
        units, scale = self.buckets.count, self.metric.scale
        spreads = run_spreads([(self.values, self.resampled_runs(resamples, seed))], units)
        low, high = Noise.of(self.resampled(resamples, seed), units, spreads).widened(interval, self.value, level)
        return float(max(low, scale.low)), float(min(high, scale.high))

    def take(self, indices: Indices) -> "RunAverage":
        return RunAverage({name: score.take(indices) for name, score in self.runs.items()})

    def among(self, scores: Sequence[Score]) -> "RunAverage":
        others = [run for score in scores if isinstance(score, RunAverage) for run in score.runs.values()]
        runs = {name: score.among(others) for name, score in self.runs.items()}
        return self if runs == self.runs else RunAverage(runs)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        runs = {name: score.value for name, score in self.runs.items()}
        return {**super().to_dict(level), **jsonable({"n_runs": len(runs), "sd": self.sd, "runs": runs})}

    def __repr__(self) -> str:
        spread = "" if self.sd is None else f", sd {write_number(self.sd)}"
        return _written(self, f"mean of {counted(len(self.runs), 'run')}{spread}")


def average_of_sets(sets: Mapping[str, Score], positions: Mapping[str, Indices], places: Places) -> Score:
    """A run's luck may reach all its sets, so each run is first averaged over them."""
    by_run = {name: score.runs for name, score in sets.items() if isinstance(score, RunAverage)}
    if not by_run:
        return MacroAverage(sets, positions, places)
    return RunAverage(
        {
            run: MacroAverage({name: runs[run] for name, runs in by_run.items()}, positions, places)
            for run in next(iter(by_run.values()))
        }
    )


def in_turn(sizes: Mapping[str, int]) -> dict[str, Indices]:
    """The positions of sets that follow one another."""
    ends = np.cumsum(list(sizes.values()))
    return {name: np.arange(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [np.nan if value is None else value for value in values]
    return defined(sum(known) / len(known))


def _shared(settings: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {key: value for key, value in settings[0].items() if all(own.get(key) == value for own in settings)}


def _written(score: Average, kind: str) -> str:
    notes = [kind, f"n = {score.n}" if score.n_scored == score.n else f"{score.n_scored} of {score.n} scored"]
    if interval := score.interval():
        notes.insert(1, f"95% interval {write_number(interval[0])} to {write_number(interval[1])}")
    options = _shared([own.metric.spelled_options(defaults=False) for own in score.measured])
    return f"{write_spec(score.metric.name, options, {})} = {write_number(score.value)} ({', '.join(notes)})"
