"""`python -m benchmarks.corrected_rates [TRIALS]`: does the 95% interval of a corrected rate hold the true rate?

Each trial scores 1,000 responses and labels 100 of them. Everything is seeded.
The results are in docs/reference/judge-trust.md.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

import textgauge as tg
from tests.judge.test_metric_calibration import METRICS, rate_intervals
from tests.shared import records
from textgauge.arrays import Floats

RATES = (0.01, 0.02, 0.05, 0.12, 0.5)
SIZE = 1000

Scorer = Callable[[np.random.Generator, Floats], Floats]


def ragtruth_scorer() -> Scorer:
    """ROUGE-2 precision against the source, drawn from summaries with and without a labelled hallucination."""
    rows = records("faithfulness/ragtruth-summary.jsonl.gz")
    scores = tg.score("rouge2:part=precision", [row["response"] for row in rows], [[row["context"]] for row in rows])
    values, is_fault = scores.example_values, np.array([row["hallucinated"] for row in rows])
    return lambda draw, faults: np.where(faults, *(draw.choice(values[own], SIZE) for own in (is_fault, ~is_fault)))


def cell(scorer: Scorer, trials: int, rate: float) -> str:
    corrected, alone = np.array(list(rate_intervals(scorer, rate, trials, SIZE))).transpose(1, 0, 2)
    coverage = np.mean((corrected[:, 0] <= rate) & (rate <= corrected[:, 1]))
    return f"{coverage:.1%}, {np.ptp(corrected, axis=1).mean() / np.ptp(alone, axis=1).mean():.2f}"


def main(trials: int = 2000) -> None:
    print("Coverage, and the width beside that of the labels alone\n")
    print("| Scores | " + " | ".join(f"{rate:.0%}" for rate in RATES) + " |\n|---|" + "---:|" * len(RATES))
    for name, scorer in {**METRICS, "ROUGE-2 on RAGTruth": ragtruth_scorer()}.items():
        print(f"| {name} | " + " | ".join(map(partial(cell, scorer, trials), RATES)) + " |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
