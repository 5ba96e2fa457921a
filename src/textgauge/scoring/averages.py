"""Scores that are means of other scores: over test sets, and over training runs."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.claims import CheckedResponse
from textgauge.core.rows import Places
from textgauge.core.score import Score, resample
from textgauge.core.spec import write_spec
from textgauge.core.to_json import defined, jsonable
from textgauge.errors import counted
from textgauge.rounding import write_number
from textgauge.scoring.evaluation import named_warnings
from textgauge.scoring.shared_examples import Shared
from textgauge.stats.experiments import Noise, Stratified, run_spreads, stratified
from textgauge.stats.intervals import Evidence, Interval, Sample
from textgauge.stats.resampling import DEFAULT_RESAMPLES, Units

if TYPE_CHECKING:
    from textgauge.core.score import ScoreRecord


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

    def _bounded(self, sample: Sample) -> Sample:
        """A mean of rates is one from 0 to 1, even under a metric that takes any number."""
        if math.isfinite(sample.bounds[1] - sample.bounds[0]) or not all(score.is_rate for score in self.measured):
            return sample
        return sample._replace(bounds=(0.0, 1.0), extremes=(0.0, 1.0))


class MacroAverage(Average):
    """The mean over test sets, each of which counts alike. Each is resampled by itself, unless it is `shared`."""

    def __init__(
        self,
        sets: Mapping[str, Score],
        positions: Mapping[str, Indices] | None = None,
        places: Places | None = None,
        shared: Sequence[Shared] = (),
    ) -> None:
        """`positions` has the indices of each set's examples among all. Without it the sets follow one another."""
        super().__init__(sets, "set")
        self.n, self.n_scored = sum(score.n for score in sets.values()), sum(score.n_scored for score in sets.values())
        self.positions = positions or in_turn({name: score.n for name, score in sets.items()})
        self.places = places or Places()
        self.shared = [group for group in shared if len(group) > 1]
        self._draws: dict[tuple[int, int | None], Stratified] = {}
        self.warnings = named_warnings({f"set {name}": score.warnings for name, score in sets.items()})
        self.clusters = None
        if self._first.clusters is not None:  # a cluster reaches across sets only where they are shared
            self.clusters = np.empty(self.n, np.intp)
            for number, (name, score) in enumerate(sets.items()):
                assert score.clusters is not None
                self.clusters[self.positions[name]] = score.clusters * len(sets) + number
            for group in self.shared:
                for name, codes in group.items():
                    self.clusters[self.positions[name]] = codes * len(sets) + list(sets).index(next(iter(group)))

    @cached_property
    def strata(self) -> list[list[Score]]:
        """The sets' scores, in independent groups. Those of one group meet the same weights."""
        groups = {name: group for group in self.shared for name in group}
        strata = []
        for name, score in self.members.items():
            if name not in groups:
                strata.append([score])
            elif name == next(iter(groups[name])):
                strata.append(self._in_same_units(groups[name]))
        return strata

    def _in_same_units(self, group: Shared) -> list[Score]:
        codes = [labels[self.members[name].statistics.rows.scored] for name, labels in group.items()]
        units = Units.of(0, np.concatenate(codes)).bounded(self.seed)
        parts = np.split(units.row_units, np.cumsum([len(labels) for labels in codes])[:-1])
        return [
            self.members[name].resampled_in(Units(units.count, part)) for name, part in zip(group, parts, strict=True)
        ]

    def by_stratum(self, draws: Iterable[Floats]) -> list[Floats]:
        """From the draws of each score in `strata`: each stratum's, scaled so that their mean is that of the sets."""
        rest, scale = iter(draws), len(self.strata) / len(self.members)
        with np.errstate(invalid="ignore"):
            return [np.sum([next(rest) for _ in stratum], axis=0) * scale for stratum in self.strata]

    @property
    def in_strata(self) -> list[Score]:
        return [score for stratum in self.strata for score in stratum]

    def stratified(self, draws: Iterable[Floats]) -> Stratified:
        """From the resamples of each score in `strata`."""
        units = [min(min(score.units.count, score.buckets.count) for score in stratum) for stratum in self.strata]
        return stratified(self.by_stratum(draws), units)

    @cached_property
    def checked_responses(self) -> Mapping[int, CheckedResponse]:
        return {
            int(self.positions[name][index]): response
            for name, score in self.members.items()
            for index, response in score.checked_responses.items()
        }

    @cached_property
    def example_values(self) -> Floats:
        values = np.empty(self.n)
        for name, score in self.members.items():
            values[self.positions[name]] = score.example_values
        return values

    @cached_property
    def units(self) -> Units:
        if self.clusters is None:
            return Units(self.n_scored)
        return Units(sum(max(score.units.count for score in stratum) for stratum in self.strata))

    @cached_property
    def buckets(self) -> Units:
        return Units(self._stratified(DEFAULT_RESAMPLES, None).units)

    @cached_property
    def sample(self) -> Sample:
        samples = [score.sample for score in self.members.values()]
        copies = {name: len(group) for group in self.shared for name in group}  # which add no evidence
        sizes = np.array([score.sample.evidence.size / copies.get(name, 1) for name, score in self.members.items()])
        shares = [(sample.evidence.too_high, sample.evidence.too_low) for sample in samples]
        too_high, too_low = np.mean(shares, axis=0).tolist()
        noises = [sample.evidence.noise for sample in samples if sample.evidence.noise]
        noise = None
        if noises:
            means, deviations = zip(*noises, strict=True)
            noise = sum(means) / len(noises), math.hypot(*deviations) / len(noises)
        # A set whose value rests on nothing could lie anywhere.
        unknown = float((sizes == 0).mean())
        size = Evidence.of_classes(sizes).size
        evidence = Evidence(size, too_high=max(too_high, unknown), too_low=max(too_low, unknown), noise=noise)
        low, high = np.mean([sample.extremes for sample in samples], axis=0).tolist()
        per_cluster = self.n_scored / sum(score.units.count for score in self.members.values())
        return self._bounded(Sample(self.buckets.count, evidence, samples[0].bounds, (low, high), per_cluster))

    def _stratified(self, resamples: int, seed: int | None) -> Stratified:
        if (key := (resamples, seed)) not in self._draws:
            self._draws[key] = self.stratified(resample(self.in_strata, resamples, seed))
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
        sets, positions, rows = {}, {}, {}
        for name, score in self.members.items():
            if len(kept := np.flatnonzero(np.isin(self.positions[name], indices))):
                sets[name], positions[name] = score.take(kept), indices.searchsorted(self.positions[name][kept])
                rows[name] = kept
        return MacroAverage(sets, positions, self.places.take(indices), self._shared_in(rows))

    def _shared_in(self, rows: Mapping[str, Array]) -> list[Shared]:
        return [{name: codes[rows[name]] for name, codes in group.items() if name in rows} for group in self.shared]

    def among(self, scores: Sequence[Score]) -> "MacroAverage":
        others = [score.members for score in scores if isinstance(score, MacroAverage)]
        sets = {name: score.among([other[name] for other in others]) for name, score in self.members.items()}
        if sets == self.members:
            return self
        rows = {name: np.all([other[name].statistics.rows.scored for other in others], axis=0) for name in sets}
        return MacroAverage(sets, shared=self._shared_in(rows))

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

    @property
    def checked_responses(self) -> Mapping[int, CheckedResponse]:
        """Those of the first run. `runs` has each run's."""
        return self._first.checked_responses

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
        return self._bounded(weakest._replace(units=self.buckets.count))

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
        units, (least, most) = self.buckets.count, self.sample.bounds
        spreads = run_spreads([(self.values, self.resampled_runs(resamples, seed))], units)
        low, high = Noise.of(self.resampled(resamples, seed), units, spreads).widened(interval, self.value, level)
        return float(max(low, least)), float(min(high, most))

    def take(self, indices: Indices) -> "RunAverage":
        return RunAverage({name: score.take(indices) for name, score in self.runs.items()})

    def among(self, scores: Sequence[Score]) -> "RunAverage":
        others = [run for score in scores if isinstance(score, RunAverage) for run in score.runs.values()]
        runs = {name: score.among(others) for name, score in self.runs.items()}
        return self if runs == self.runs else RunAverage(runs)

    def to_dict(self, level: float = 0.95) -> "ScoreRecord":
        runs = {name: score.value for name, score in self.runs.items()}
        return {**super().to_dict(level), "n_runs": len(runs), "sd": jsonable(self.sd), "runs": jsonable(runs)}

    def __repr__(self) -> str:
        spread = "" if self.sd is None else f", sd {write_number(self.sd)}"
        return _written(self, f"mean of {counted(len(self.runs), 'run')}{spread}")


def average_of_sets(
    sets: Mapping[str, Score], positions: Mapping[str, Indices], places: Places, shared: Sequence[Shared]
) -> Score:
    """A run's luck may reach all its sets, so each run is first averaged over them."""
    by_run = {name: score.runs for name, score in sets.items() if isinstance(score, RunAverage)}
    if not by_run:
        return MacroAverage(sets, positions, places, shared)
    return RunAverage(
        {
            run: MacroAverage({name: runs[run] for name, runs in by_run.items()}, positions, places, shared)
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
    return {key: value for key, value in settings[0].items() if all(other.get(key) == value for other in settings)}


def _written(score: Average, kind: str) -> str:
    notes = [kind, f"n = {score.n}" if score.n_scored == score.n else f"{score.n_scored} of {score.n} scored"]
    if interval := score.interval():
        notes.insert(1, f"95% interval {write_number(interval[0])} to {write_number(interval[1])}")
    options = _shared([member.metric.spelled_options(defaults=False) for member in score.measured])
    return f"{write_spec(score.metric.name, options, {})} = {write_number(score.value)} ({', '.join(notes)})"
