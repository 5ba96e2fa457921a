"""`python -m benchmarks faithfulness [SIZE]`: how well the default model finds hallucinations.

The method was chosen on half of each RAGTruth file's sources, and this measures it on the other half. A seeded sample
has as many hallucinated responses as faithful ones, which changes neither ROC AUC nor balanced accuracy. Intervals
resample sources. The table is in docs/reference/metrics/faithfulness.md.
"""

import gzip
import json
import random
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import textgauge as tg
from tests.shared import records, shared_path
from textgauge.core.claims import Claim
from textgauge.stats.intervals import percentile_interval

_SIZE = 480  # the most responses from each file
_RESAMPLES = 1000


@dataclass(frozen=True)
class Labelled:
    source: object
    text: str
    contexts: list[str]
    label: float  # whether it is hallucinated, or its rating
    question: str | None = None
    spans: Sequence[tuple[int, int]] = ()

    def overlaps(self, claim: Claim) -> bool:
        return any(start < claim.span.end and claim.span.start < end for start, end in self.spans)


def ragtruth(name: str, *, held_out: bool = True) -> list[Labelled]:
    """One half's responses in a seeded order, hallucinated and faithful ones in turn."""
    with gzip.open(shared_path(f"faithfulness/ragtruth-{name}.jsonl.gz"), "rt", encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    sources = sorted({row["id"] for row in rows})
    random.Random(0).shuffle(sources)
    tuning = set(sources[: len(sources) // 2])
    half = [
        Labelled(
            row["id"],
            row["response"],
            row["context"] if isinstance(row["context"], list) else [row["context"]],
            row["hallucinated"],
            row.get("question"),
            [(span["start"], span["end"]) for span in row["spans"]],
        )
        for row in rows
        if (row["id"] not in tuning) == held_out
    ]
    random.Random(0).shuffle(half)
    hallucinated, faithful = ([row for row in half if row.label == label] for label in (True, False))
    return [row for pair in zip(hallucinated, faithful, strict=False) for row in pair]


def summeval() -> list[Labelled]:
    """In a seeded order."""
    sources = {row["doc_id"]: row["source"] for row in records("summarization/summeval.sources.jsonl")}
    rows = [
        Labelled(row["doc_id"], row["prediction"], [sources[row["doc_id"]]], row["human"]["consistency"])
        for row in records("summarization/summeval.jsonl")
    ]
    random.Random(0).shuffle(rows)
    return rows


def claims_of(rows: Sequence[Labelled]) -> list[Sequence[Claim]]:
    columns = {"contexts": [row.contexts for row in rows], "inputs": [row.question for row in rows]}
    checked = tg.score("faithfulness", [row.text for row in rows], **columns).checked_responses
    return [checked[index].claims if index in checked else () for index in range(len(rows))]


def _print_estimate(name: str, statistic: Callable[[np.ndarray], float], rows: Sequence[Labelled]) -> None:
    """`statistic` takes the indices of some of the rows."""
    sources = np.array([row.source for row in rows])
    clusters = [np.flatnonzero(sources == source) for source in np.unique(sources)]
    draws = np.random.default_rng(0).integers(len(clusters), size=(_RESAMPLES, len(clusters)))
    resampled = np.array([statistic(np.concatenate([clusters[number] for number in draw])) for draw in draws])
    low, high = percentile_interval(resampled, 0.95, len(clusters))
    print(f"    {name:<50} {statistic(np.arange(len(rows))):6.3f} [{low:.3f}, {high:.3f}]", flush=True)


def report(title: str, sample: Sequence[Labelled], found: Sequence[Sequence[Claim]]) -> None:
    rows = [row for row, claims in zip(sample, found, strict=True) if claims]
    weakest = [min(claims, key=lambda claim: claim.support) for claims in found if claims]
    print(f"{title}: {len(rows)} of {len(sample)} scored, from {len({row.source for row in rows})} sources")
    labels, support = np.array([row.label for row in rows]), np.array([claim.support for claim in weakest])
    texts, sources = [row.text for row in rows], [" ".join(row.contexts) for row in rows]
    rouge = np.array(tg.score("rouge2:part=precision", texts, sources).per_example)

    def agreement(scores: np.ndarray, some: np.ndarray) -> float:
        if labels.dtype == np.bool_:
            return roc_auc_score(labels[some], -scores[some])
        return spearmanr(labels[some], scores[some]).statistic

    measure = "ROC AUC" if labels.dtype == np.bool_ else "Spearman"
    _print_estimate(f"{measure} of weakest", lambda some: agreement(support, some), rows)
    _print_estimate(f"{measure} of ROUGE-2 precision", lambda some: agreement(rouge, some), rows)
    _print_estimate("the difference", lambda some: agreement(support, some) - agreement(rouge, some), rows)
    if labels.dtype != np.bool_:
        return
    marked = support < 0.5
    hits = np.array([row.overlaps(claim) for row, claim in zip(rows, weakest, strict=True)])
    _print_estimate("balanced accuracy", lambda some: balanced_accuracy_score(labels[some], marked[some]), rows)
    _print_estimate("hallucinated responses with a mark", lambda some: marked[some][labels[some]].mean(), rows)
    _print_estimate("faithful responses with a mark", lambda some: marked[some][~labels[some]].mean(), rows)
    caught = labels & marked
    _print_estimate("weakest marked claim overlaps a labelled span", lambda some: hits[some][caught[some]].mean(), rows)


def main(size: int = _SIZE) -> None:
    warnings.simplefilter("ignore", tg.ScoreWarning)
    samples = {f"RAGTruth {name}": ragtruth(name)[:size] for name in ("qa", "summary")}
    for title, sample in (samples | {"SummEval consistency": summeval()[:size]}).items():
        report(title, sample, claims_of(sample))
