"""`python -m benchmarks.coverage [TRIALS [METRIC ...]]`: do 95% intervals cover the true score 95% of the time?

Each trial draws a test set from a population of real outputs, whose score is the truth. Every registered metric that
needs no model takes part. Everything is seeded. The results are in docs/reference/statistics.md.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

import textgauge as tg
from benchmarks.populations import BY_KIND, Population
from textgauge.core import registry
from textgauge.core.score import Score, prepare_intervals, resample
from textgauge.scoring.comparison import plan_of
from textgauge.scoring.difference import Difference, Test

LEAST, MOST = 0.92, 0.98  # the second holds at 1,000 examples
_SPECS = {"p": "p@10", "r": "r@100", "hit": "hit@10", "pass": "pass@3", "all_pass": "all_pass@3"}
_COMPARED = (
    "bleu",
    "chrf",
    "rougeL",
    "accuracy",
    "f1",
    "log_loss",
    "ece",
    "roc_auc",
    "token_f1",
    "conll_score",
    "mean",
)
_SECOND_LOOK = 5
_BATCH = 100  # so many test sets share their resampling weights, which cost more to draw than to use


class Design(NamedTuple):
    size: int
    clustered: bool = False

    def __str__(self) -> str:
        return f"{self.size:,} {'clusters' if self.clustered else 'examples'}"

    @property
    def may_decline(self) -> bool:
        return self.size < (10 if self.clustered else 100)


DESIGNS = (Design(30), Design(100), Design(1000), Design(5, True), Design(10, True), Design(30, True))


@dataclass(frozen=True)
class Cell:
    """The outcomes of the test sets on which the score is defined."""

    design: Design
    covered: int
    missed: int
    declined: int
    faults: int  # intervals without width, and those that contradict their verdict

    @staticmethod
    def of(design: Design, truth: float, intervals: Sequence[tuple[float, float] | None], faults: int = 0) -> "Cell":
        given = [interval for interval in intervals if interval]
        covered = sum(low - 1e-12 <= truth <= high + 1e-12 for low, high in given)
        points = sum(low == high for low, high in given)
        return Cell(design, covered, len(given) - covered, len(intervals) - len(given), faults + points)

    @property
    def trials(self) -> int:
        return self.covered + self.missed + (0 if self.design.may_decline else self.declined)

    @property
    def coverage(self) -> float:
        return self.covered / self.trials

    def holds(self, errors: float = 0) -> bool:
        """Whether it is within the bounds, give or take so many standard errors of the simulation."""
        least, most = (
            bound + sign * errors * (bound * (1 - bound) / self.trials) ** 0.5
            for bound, sign in ((LEAST, -1), (MOST, 1))
        )
        return not self.faults and least <= self.coverage <= (most if self.design.size >= 1000 else 1)


class System:
    """One metric on one system's outputs, which are measured once."""

    def __init__(self, spec: str, predictions: list, references: list | None) -> None:
        self.metric, self.predictions, self.references = tg.metric(spec), predictions, references

    @cached_property
    def statistics(self) -> tg.Statistics:
        return self.metric.statistics(self.predictions, self.references, threads=1)

    @property
    def truth(self) -> float:
        return Score(self.statistics).value

    def score(self, examples: np.ndarray, clusters: np.ndarray | None, seed: int) -> Score:
        if self.metric.traits.kind.name == "label":  # a test set knows only its own classes, and a slice knows all
            sides = ([side[index] for index in examples.tolist()] for side in (self.predictions, self.references))
            return Score(self.metric.statistics(*sides, threads=1), clusters, seed)
        return Score(self.statistics.take(examples), clusters, seed)


def _batches(population: Population, design: Design, trials: int) -> Iterator[list[tuple]]:
    generator = np.random.default_rng([design.size, design.clustered])
    for done in range(0, trials, _BATCH):
        yield [(*population.draw(*design, generator), done) for _ in range(min(_BATCH, trials - done))]


def simulate(system: System, population: Population, design: Design, trials: int) -> Cell:
    intervals = []
    for batch in _batches(population, design, trials):
        scores = [system.score(*test_set) for test_set in batch]
        prepare_intervals(scores)
        intervals += [score.interval() for score in scores if score.value is not None]
    return Cell.of(design, system.truth, intervals)


def simulate_difference(
    systems: tuple[System, System], population: Population, design: Design, trials: int, test: Test = "bootstrap"
) -> Cell:
    plan, intervals, contradictions = plan_of(["A", "B"], test, 0.95, 1000), [], 0
    for batch in _batches(population, design, trials):
        pairs = [[system.score(*test_set) for system in systems] for test_set in batch]
        resample([score for pair in pairs for score in pair])
        for pair in pairs:
            difference = Difference("B", "", *pair, plan)
            difference.p_adjusted = difference.run_test()
            intervals.append(interval := difference.interval())
            if interval:
                contradictions += (interval[0] <= 0 <= interval[1]) != (difference.verdict == "cannot tell")
    return Cell.of(design, systems[1].truth - systems[0].truth, intervals, contradictions)


def equal_systems(population: Population) -> Population:
    """Each example twice, the second time with the two systems' outputs swapped, so that they are truly equal."""
    groups = np.empty(len(population.predictions), np.intp)
    for number, members in enumerate(population.clusters):
        groups[members] = number
    first, second = population.predictions, population.rival
    references, groups = population.references and population.references * 2, np.concatenate([groups, ~groups])
    return Population(population.name, first + second, references, groups, second + first)


@cache
def populations(kind: str) -> list[Population]:
    return list(BY_KIND[kind]())


def enrolled() -> dict[str, str]:
    """The kind of input of each metric that needs no model. Likelihoods can be given, so those need none."""
    traits = {entry.name: entry.load().traits for entry in registry.built_in().values()}
    with_intervals = {name: own for name, own in traits.items() if not own.depends_on_size}
    return {
        name: own.kind.name
        for name, own in with_intervals.items()
        if not own.runs_a_model or own.kind.name == "likelihood"
    }


def row(run: Callable[[Design, int], Cell], trials: int) -> list[Cell]:
    """A cell for each design. One that seems out of bounds gets more test sets, since chance alone puts many there."""
    cells = (run(design, trials) for design in DESIGNS)
    return [cell if cell.holds() else run(cell.design, _SECOND_LOOK * trials) for cell in cells]


def rows(names: Sequence[str], trials: int) -> Iterator[tuple[str, str, list[Cell]]]:
    """What was simulated, on which population, and a cell for each design."""
    for name in names:
        spec = _SPECS.get(name, name)
        for population in populations(enrolled()[name]):
            if population.only and name not in population.only:
                continue
            system = System(spec, population.predictions, population.references)
            yield f"`{spec}`", population.name, row(partial(simulate, system, population), trials)
            if population.rival is None or name not in _COMPARED:
                continue
            for label, pair in (("difference", population), ("no difference", equal_systems(population))):
                systems = System(spec, pair.predictions, pair.references), System(spec, pair.rival, pair.references)
                cells = row(partial(simulate_difference, systems, pair), trials)
                yield f"`{spec}`, {label}", population.name, cells
            if name == "bleu":
                cells = row(partial(simulate_difference, systems, pair, test="randomization"), trials)
                yield f"`{spec}`, {label}, randomisation test", population.name, cells


def main(trials: int = 200, names: Sequence[str] = ()) -> int:
    """A cell that is out of bounds is starred. The run fails if chance cannot explain one."""
    warnings.simplefilter("ignore", tg.ScoreWarning)
    print("| Metric | Data | " + " | ".join(map(str, DESIGNS)) + " |\n|---|---|" + "---:|" * len(DESIGNS))
    sound = True
    for subject, data, cells in rows(names or list(enrolled()), trials):
        sound &= all(cell.holds(errors=3) for cell in cells)
        figures = (f"{cell.coverage:.1%}{'' if cell.holds() else ' *'}" for cell in cells)
        print(f"| {subject} | {data} | {' | '.join(figures)} |", flush=True)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2]), names=sys.argv[2:]))
