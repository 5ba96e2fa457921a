"""`python -m benchmarks.coverage`: do 95% intervals cover 95% of the time, and do tests keep to 5% false alarms?

Real outputs are the population, so the true score is known: it is the score of all of them. Each trial draws a test
set from it. For false alarms, a coin deals each unit's two real outputs to systems A and B, which are then equal by
construction. Everything is seeded. The table is in docs/statistics.md.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

import textgauge as tg
from tests.shared import lines, records
from textgauge.core.folding.fold import Fold
from textgauge.core.folding.score import FoldedScore, FoldedStatistics
from textgauge.core.rows import Places
from textgauge.core.score import resample
from textgauge.scoring.comparison import plan_of
from textgauge.scoring.difference import Changes, Difference, Test

DESIGNS = {"100 examples": (100, False), "1,000 examples": (1000, False), "30 clusters": (30, True)}
FOLDED_DESIGNS = {"25,000 examples, folded": (25_000, False), "21,000 clusters, folded": (21_000, True)}
_LINES_PER_CLUSTER = 10
_FOLDED_SHARE = 0.25  # of the trials, since each takes far longer


@dataclass(frozen=True)
class Population:
    first: np.ndarray
    second: np.ndarray
    references: np.ndarray
    clusters: list[np.ndarray]

    def draw(self, size: int, clustered: bool, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The examples of a test set, and the unit that each belongs to."""
        if not clustered:
            return generator.integers(len(self.first), size=size), np.arange(size)
        drawn = [self.clusters[each] for each in generator.integers(len(self.clusters), size=size)]
        return np.concatenate(drawn), np.repeat(np.arange(size), list(map(len, drawn)))


def translations() -> Population:
    """WMT22 en-de. Its documents are not marked, so a cluster is ten lines in a row."""
    files = ("systems/Online-W.txt", "systems/PROMT.txt", "ref.A.txt")
    texts = [np.array(lines(f"translation/wmt22.en-de/{name}"), dtype=object) for name in files]
    size = len(texts[0])
    return Population(*texts, np.array_split(np.arange(size), size // _LINES_PER_CLUSTER))


def summaries() -> Population:
    """REALSumm. Twelve of its systems are set against twelve others; a cluster is their summaries of one article."""
    articles: dict[str, list[dict]] = {}
    for row in records("summarization/realsumm.jsonl"):
        articles.setdefault(row["doc_id"], []).append(row)
    triples = [
        (ours["prediction"], theirs["prediction"], ours["references"][0])
        for rows in articles.values()
        for ours, theirs in zip(rows[:12], rows[12:24], strict=True)
    ]
    return Population(*np.array(triples, dtype=object).T, np.split(np.arange(len(triples)), len(articles)))


def simulate(spec: str, population: Population, design: str, trials: int) -> tuple[float, float, float]:
    """The share of intervals that cover the truth, then of false alarms under each test."""
    size, clustered = DESIGNS[design]
    truth = tg.score(spec, population.first, population.references).value
    generator = np.random.default_rng(0)
    hits = np.zeros(3)
    for trial in range(trials):
        examples, units = population.draw(size, clustered, generator)
        first, second, references = (
            each[examples] for each in (population.first, population.second, population.references)
        )
        settings = {"clusters": units if clustered else None, "seed": trial, "threads": 1}
        low, high = tg.score(spec, first, references, **settings).interval()
        swapped = generator.integers(2, size=size, dtype=bool)[units]
        systems = {"A": np.where(swapped, second, first), "B": np.where(swapped, first, second)}
        alarms = [
            tg.compare(spec, systems, references, test=test, resamples=1000, **settings)["B"][spec].p_value <= 0.05
            for test in ("bootstrap", "randomization")
        ]
        hits += [low <= truth <= high, *alarms]
    return tuple(hits / trials)


def simulate_folded(spec: str, population: Population, design: str, trials: int) -> tuple[float, float, float]:
    """As `simulate`, for test sets so large that their rows fold into buckets. The texts are measured only once."""
    size, clustered = FOLDED_DESIGNS[design]
    metric = tg.metric(spec)
    first, second = (metric.statistics(each, population.references) for each in (population.first, population.second))
    truth, plans = first.score().value, [plan_of(["A", "B"], test, 0.95, 1000) for test in get_args(Test)]
    generator = np.random.default_rng(0)
    hits = np.zeros(3)
    for trial in range(trials):
        examples, units = population.draw(size, clustered, generator)
        ours, theirs = first.rows.values[examples], second.rows.values[examples]
        swapped = generator.integers(2, size=size, dtype=bool)[units, None]
        sides = (ours, np.where(swapped, theirs, ours), np.where(swapped, ours, theirs))
        jobs = {job: (tg.Statistics(metric, tg.Rows(values)), Places()) for job, values in enumerate(sides)}
        fold = Fold.of(jobs, units.astype(np.uint64), np.arange(len(units)), trial, clustered).merged()
        alone, a, b = (FoldedScore(FoldedStatistics(fold, job)) for job in jobs)
        resample([alone, a, b])
        low, high = alone.interval()
        alarms = [Difference("B", spec, a, b, plan, Changes(0, 0, 0, [], [])).run_test() <= 0.05 for plan in plans]
        hits += [low <= truth <= high, *alarms]
    return tuple(hits / trials)


def cases() -> Iterator[tuple[str, Population, str]]:
    """A folded design is slow, so each is tried on one metric."""
    populations = ((translations(), ("bleu", "chrf")), (summaries(), ("rouge1", "rouge2", "rougeL")))
    for (population, specs), folded in zip(populations, FOLDED_DESIGNS, strict=True):
        yield from ((spec, population, design) for spec in specs for design in DESIGNS)
        yield specs[0], population, folded


def main(trials: int = 2000) -> int:
    warnings.simplefilter("ignore", tg.ScoreWarning)
    print("| Metric | Test set | Coverage | False alarms, bootstrap | False alarms, randomisation |")
    print("|---|---|---:|---:|---:|")
    sound = True
    for spec, population, design in cases():
        run, share = (simulate, 1) if design in DESIGNS else (simulate_folded, _FOLDED_SHARE)
        coverage, *alarms = run(spec, population, design, round(trials * share))
        slack = 0.02 / share**0.5  # four standard errors at 2,000 trials
        sound &= abs(coverage - 0.95) <= slack and max(alarms) <= 0.05 + slack
        print(
            f"| `{spec}` | {design} | " + " | ".join(f"{share:.1%}" for share in (coverage, *alarms)) + " |", flush=True
        )
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
