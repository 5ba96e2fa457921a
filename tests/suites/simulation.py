"""A noisy model, asked twice and held against itself by the real gate. Everything is seeded."""

from dataclasses import dataclass

import numpy as np

from textgauge.suites.diff import Diff
from textgauge.suites.gate import Gate
from textgauge.suites.results import outcomes_of
from textgauge.suites.stored import Stored


@dataclass(frozen=True)
class Design:
    repeats: tuple[int, int]  # before and after
    cases: int = 40
    chance: float | None = None  # that a call passes; by default it differs from case to case
    later_chance: float | None = None
    checks: int = 0  # scored from 1 to 5, mostly high, as a judge does
    score_drop: float = 0.0  # of the first check, before its scores are rounded
    echo: bool = False  # a run's repeats of a case all end alike, as behind an application's own cache


def _run(design, repeats, chances, levels, generator):
    draws = 1 if design.echo else repeats
    passed = generator.random((design.cases, draws)) < chances[:, None]
    scores = levels[:, None, :] - generator.exponential(0.7, (design.cases, draws, design.checks))
    passed, scores = passed.tolist(), scores.round().clip(1, 5).tolist()
    records = [
        {
            "suite": "s",
            "id": str(case),
            "passed": passed[case][repeat % draws],
            "checks": [
                {"check": f"judge {number}", "value": value, "better": "higher"}
                for number, value in enumerate(scores[case][repeat % draws])
            ],
        }
        for case in range(design.cases)
        for repeat in range(repeats)
    ]
    return Stored("run", None, None, repeats, outcomes_of(records))


def share_of_failed_gates(design, trials):
    generator, failed = np.random.default_rng(0), 0
    for _ in range(trials):
        chances = generator.beta(3, 1, design.cases) if design.chance is None else np.full(design.cases, design.chance)
        later = chances if design.later_chance is None else np.full(design.cases, design.later_chance)
        levels = generator.uniform(4, 5.5, (design.cases, design.checks))
        lowered = levels - design.score_drop * (np.arange(design.checks) == 0)
        before = _run(design, design.repeats[0], chances, levels, generator)
        after = _run(design, design.repeats[1], later, lowered, generator)
        failed += not Gate().decide(after, Diff(before, after))["passed"]
    return failed / trials
