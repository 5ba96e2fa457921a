"""`python -m benchmarks.experiments [TRIALS]`: false alarms, coverage and power with test sets and training runs.

A score is an example's difficulty, plus its cluster's and its run's luck, plus noise. Everything is seeded. The tables
are in docs/reference/statistics.md.
"""

import sys
import warnings
from dataclasses import dataclass, replace

import numpy as np

import textgauge as tg

_CLUSTER = 5  # examples


@dataclass(frozen=True)
class Design:
    sizes: tuple[int, ...] = (100,)  # of the test sets
    runs: tuple[int, int] | None = None
    luck: tuple[float, float] = (0, 0)  # each system's standard deviation between runs; an example's noise is 1
    clustered: bool = False
    passes: bool = False  # scores are 0 or 1

    def draw(self, shift: float, generator: np.random.Generator) -> tg.Difference:
        """Two systems, the second truly better by `shift`."""
        size = sum(self.sizes)
        sets = np.repeat(np.arange(len(self.sizes)), self.sizes)
        clusters = np.arange(size) // _CLUSTER
        difficulty, spread = generator.normal(size=size) + sets % 3 / 2, 1 + sets % 2

        def system(side: int) -> np.ndarray | tg.Runs:
            count = self.runs[side] if self.runs else 1
            own = generator.normal(size=size)[clusters] / 2 if self.clustered else 0
            luck = generator.normal(size=(count, 1)) * self.luck[side]
            scores = difficulty + side * shift + luck + spread * (own + generator.normal(size=(count, size)))
            scores = scores > 0 if self.passes else scores
            return tg.Runs(scores) if self.runs else scores[0]

        options = {"sets": sets if len(self.sizes) > 1 else None, "clusters": clusters if self.clustered else None}
        return tg.compare("mean", {"a": system(0), "b": system(1)}, **options)["b"]["mean"]

    def found(self, shift: float, trials: int, seed: int = 0) -> float:
        """The share of trials with a verdict. None may contradict its interval."""
        generator, count = np.random.default_rng(seed), 0
        for _ in range(trials):
            difference = self.draw(shift, generator)
            low, high = difference.interval()
            assert (difference.verdict != "cannot tell") == (low > 0 or high < 0), difference
            count += difference.verdict != "cannot tell"
        return count / trials

    def grown(self, examples: int) -> "Design":
        return replace(self, sizes=tuple(round(size * examples / sum(self.sizes)) for size in self.sizes))


# With 100 examples, a luck of 0.1 varies a run's score as much as its examples' noise does.
LUCK = {"none": (0, 0), "equal": (0.1, 0.1), "large": (0.3, 0.3), "dominant": (3, 3), "one-sided": (0, 0.3)}
FALSE_ALARMS = {
    "3 sets": Design((200, 60, 30)),
    "8 sets of 10": Design((10,) * 8),
    "3 sets of 6 clusters": Design((30,) * 3, clustered=True),
    "3 sets, passes": Design((200, 60, 30), passes=True),
    **{
        f"{ours} and {theirs} runs, luck {name}": Design(runs=(ours, theirs), luck=luck)
        for ours, theirs in ((3, 3), (5, 2), (1, 3))
        for name, luck in LUCK.items()
        if ours > 1 or luck[0] == luck[1]
    },
    "3 and 3 runs, passes": Design(runs=(3, 3), luck=LUCK["large"], passes=True),
    "3 and 3 runs, 3 sets": Design((60, 40, 30), (3, 3), LUCK["large"]),
    "3 and 3 runs, 3 sets, clusters": Design((60, 40, 30), (3, 3), LUCK["equal"], clustered=True),
}
NEEDS = {  # with the difference to find
    "examples": (Design((2000,)), 0.3),
    "clusters": (Design((2000,), clustered=True), 0.4),
    "3 sets": (Design((1200, 500, 300)), 0.4),
    "5 and 5 runs": (Design((2000,), (5, 5), (0.05, 0.05)), 0.25),
}


def power_as_planned(design: Design, shift: float, trials: int, pilots: int = 9) -> tuple[int, float]:
    """The examples that the median pilot asks for, and how often that many find the difference."""
    generator = np.random.default_rng(1)
    needs = [design.draw(0, generator).examples_needed(shift) for _ in range(pilots)]
    needed = int(np.median([need or np.inf for need in needs]))
    return needed, design.grown(needed).found(shift, trials)


def main(trials: str = "1000") -> None:
    warnings.simplefilter("ignore", tg.ScoreWarning)
    print("| Design | False alarms |\n|---|---:|")
    for seed, (name, design) in enumerate(FALSE_ALARMS.items()):
        print(f"| {name} | {design.found(0, int(trials), seed):.1%} |", flush=True)
    print("\n| Design | Examples needed | Found |\n|---|---:|---:|")
    for name, (design, shift) in NEEDS.items():
        print("| {} | {} | {:.0%} |".format(name, *power_as_planned(design, shift, int(trials) // 2)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
