"""Agreement, correlation and Bradley-Terry on arrays, each with its bootstrap interval.

No peer resamples whole items, so each is called on every resample, as its users would do. They get textgauge's
resamples, so that the intervals must agree too.
"""

import csv
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import evalica
import krippendorff
import numpy as np
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from benchmarks.harness import Peer, Race, Run, command
from tests.shared import lines
from textgauge.ratings.records import numbered
from textgauge.stats.agreement import cohen_kappa, krippendorff_alpha
from textgauge.stats.bradley_terry import BradleyTerry
from textgauge.stats.correlation import correlations
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import percentile_interval
from textgauge.stats.panel import Panel
from textgauge.stats.resampling import DEFAULT_RESAMPLES, DEFAULT_SEED, bootstrap_weights


def ours(estimate: Callable[[], Estimate]) -> Run:
    return lambda: [(found := estimate()).value, *found.interval()]


def resampled(statistic: Callable[[np.ndarray], float], clusters: np.ndarray) -> Run:
    """`statistic` takes the rows of one resample."""
    rows, units = np.arange(len(clusters)), int(clusters.max()) + 1

    def run() -> list[float]:
        weights = np.concatenate(list(bootstrap_weights(units, DEFAULT_RESAMPLES, DEFAULT_SEED))).astype(int)
        values = np.array([statistic(np.repeat(rows, each[clusters])) for each in weights])
        return [statistic(rows), *percentile_interval(values, 0.95, units)]

    return run


def summeval() -> Iterator[Race]:
    rows = [row for row in csv.DictReader(lines("ratings/summeval-experts.csv")) if row["criterion"] == "coherence"]
    rows.sort(key=lambda row: (row["item"], row["system"], row["rater"]))
    matrix = np.array([float(row["score"]) for row in rows]).reshape(-1, 3)
    items = numbered(row["item"] for row in rows[::3])[1]
    x, y = matrix[:, 0], matrix[:, 1:].mean(axis=1)
    for title, estimate, name, peer in (
        (
            "Ordinal alpha",
            lambda: krippendorff_alpha(Panel.of_matrix(matrix, items))["ordinal"],
            "krippendorff",
            lambda rows: krippendorff.alpha(matrix[rows].T, level_of_measurement="ordinal"),
        ),
        (
            "Quadratic kappa",
            lambda: cohen_kappa(Panel.of_matrix(matrix[:, :2], items))["quadratic"],
            "scikit-learn",
            lambda rows: cohen_kappa_score(matrix[rows, 0], matrix[rows, 1], weights="quadratic"),
        ),
        (
            "Kendall's tau",
            lambda: correlations(x, y, items)["kendall"],
            "SciPy",
            lambda rows: stats.kendalltau(x[rows], y[rows]).statistic,
        ),
    ):
        yield Race(f"{title} with its interval, SummEval", ours(estimate), [Peer(name, resampled(peer, items))])


def llmfao() -> Race:
    votes = list(csv.DictReader(lines("judging/llmfao/human.csv")))
    names, codes = numbered(vote[side] for vote in votes for side in ("left", "right"))
    left, right = codes.reshape(-1, 2).T
    outcomes = np.array([{"left": 1, "tie": 0.5, "right": 0}[vote["winner"]] for vote in votes])
    sides = {1: evalica.Winner.X, 0.5: evalica.Winner.Draw, 0: evalica.Winner.Y}
    winners = np.array([sides[outcome] for outcome in outcomes], dtype=object)
    pairs, best = numbered(vote["id"] for vote in votes)[1], names.index("GPT 4")

    def peer(rows: np.ndarray) -> float:
        scores = evalica.bradley_terry(left[rows].tolist(), right[rows].tolist(), winners[rows].tolist()).scores
        return scores[best] / scores.sum()

    return Race(
        "Bradley-Terry with intervals, LLMFAO",
        ours(lambda: BradleyTerry(left, right, outcomes, len(names), pairs).strengths[best]),
        [Peer("evalica", resampled(peer, pairs), tolerance=1e-4)],
    )


def decimal_agreement(folder: Path, items: int) -> Run:
    """The whole command, on three raters whose scores hardly ever repeat."""
    generator, path = np.random.default_rng(0), folder / f"{items}.csv"
    scores = generator.uniform(20, 80, (items, 1)) + generator.uniform(-10, 10, (items, 3))
    rows = (f"{item},{rater},{score:.4f}\n" for (item, rater), score in np.ndenumerate(scores))
    path.write_text("item,rater,score\n" + "".join(rows))

    def run() -> list[float]:
        result = json.loads(command("textgauge", "ratings", "agreement", path, "--format", "json"))
        return [alpha["value"] for alpha in result["criteria"]["score"]["alpha"].values()]

    return run


def races() -> Iterator[Race]:
    yield from summeval()
    yield llmfao()
    with tempfile.TemporaryDirectory() as folder:
        large, small = (decimal_agreement(Path(folder), items) for items in (10_000, 1000))
        tenth = Peer("a tenth of the items", small, target=0.1, tolerance=0.02)  # 0.1x is linear growth
        yield Race("ratings agreement, 10,000 items with decimal scores", large, [tenth])
