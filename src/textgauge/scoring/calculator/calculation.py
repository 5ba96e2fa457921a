"""`calculate`: several candidates for one text, against the same references."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal, get_args

from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.rows import Places
from textgauge.core.score import Score
from textgauge.core.text_input import refuse_as_text
from textgauge.core.text_metric import WordMetric
from textgauge.errors import ExampleError, InputError, shown, suggest, warn
from textgauge.scoring.calculator.grid import Grid
from textgauge.scoring.calculator.pairs import adapted, is_f_measure, reads_all_references
from textgauge.scoring.calculator.results import Calculation, Rank, Summary
from textgauge.scoring.scores import Specs, resolve
from textgauge.text.tokenizers import RULES

Mode = Literal["best", "average", "individual"]
Average = Literal["macro", "micro"]

USUAL_METRICS = ("rouge1", "rouge2", "rougeL")

_TIE = 1e-12


def calculate(
    metrics: Specs, candidates: Any, references: Any, *, mode: Mode = "best", average: Average = "macro"
) -> Calculation:
    """Score and rank candidates for one and the same text, each against all the references.

    `mode` makes a row of each candidate's best reference (BLEU and TER follow their own rule for several), of the
    average over the references, or of each individual one. `average` is the mean of the rows' scores (macro), or
    the score of their counts pooled (micro).

    >>> calculate("rouge1", ["the cat sat", "a dog sat"], ["the cat sat", "a cat lay"])
    rouge1 = 0.6667 (by candidate: 1.0000, 0.3333)
    """
    result = calculate_with(resolve(metrics), candidates, references, mode, average)
    warn(result.warnings)
    return result


def calculate_with(
    metrics: Mapping[str, Metric], candidates: Any, references: Any, mode: str, average: str
) -> Calculation:
    """As `calculate`, raising no warning."""
    for name, given, kind in (("mode", mode, Mode), ("average", average, Average)):
        if given not in get_args(kind):
            raise InputError(f"it cannot be {shown(given)}.", place=name, fix=suggest(str(given), get_args(kind)))
    chosen = {spec: adapted(metric, mode, average) for spec, metric in metrics.items()}
    ours, theirs = _texts(candidates, "candidates"), _texts(references, "references")
    grids = _grids(chosen, ours, theirs, mode)
    results = {grid.spec: grid.results(mode, average) for grid in grids}
    summary = {spec: each for spec, (_, each) in results.items()}
    rows = [row for own, _ in results.values() for row in own]
    rows.sort(key=lambda row: (row.candidate, row.reference if mode == "individual" else 0))
    ranked_by = [spec for spec, metric in chosen.items() if is_f_measure(metric)] or list(chosen)[:1]
    return Calculation(
        metrics={grid.spec: grid.metric for grid in grids},
        candidates=ours,
        references=theirs,
        mode=mode,
        average=average,
        summary=summary,
        ranked_by=ranked_by,
        ranking=_ranking([summary[spec] for spec in ranked_by]),
        rows=rows,
        words={"candidates": list(map(_words, ours)), "references": list(map(_words, theirs))},
        warnings=list(dict.fromkeys(message for grid in grids for message in grid.score.warnings)),
    )


def _words(text: str) -> int:
    return len(RULES["ascii" if text.isascii() else "unicode"](text))  # the same words on ASCII, found sooner


def _texts(given: Any, name: str) -> list[str]:
    texts = [given] if isinstance(given, str) else as_list(given, name)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            refuse_as_text(text, name, index)
    if not texts:
        raise InputError("there are none.", place=name, fix="give at least one text.")
    return texts


def _grids(metrics: Mapping[str, Metric], ours: list[str], theirs: list[str], mode: str) -> list[Grid]:
    pairs = [(candidate, reference) for candidate in ours for reference in theirs]
    apart = Examples([each for each, _ in pairs], [each for _, each in pairs])
    together = Examples(ours, [theirs] * len(ours))
    numbers = range(1, len(ours) + 1)
    against = [f" against reference {k}" for k in range(1, len(theirs) + 1)] if len(theirs) > 1 else [""]
    labels = {together: list(map(str, numbers)), apart: [f"{n}{each}" for n in numbers for each in against]}
    may_join = mode == "best" and len(theirs) > 1
    try:
        fitted = [_fitted(metric, ours, theirs) for metric in metrics.values()]
        jobs = [(metric, together if may_join and reads_all_references(metric) else apart) for metric in fitted]
        measured = measure_all(jobs)
    except ExampleError as error:
        raise InputError(error.cause, fix=error.fix) from error  # its index is that of a pair, which means nothing here
    grids = []
    for spec, statistics, (metric, examples) in zip(metrics, measured, jobs, strict=True):
        # What is said of a data set as a whole (transposed references) cannot apply to these.
        facts = dict.fromkeys(statistics.facts.keys() & {"references"}, str(len(theirs)))
        statistics = replace(statistics, facts={**statistics.facts, **facts}, cautions=())
        score = Score(statistics, places=Places("candidate", labels[examples]))
        texts = list(zip(metric.answers(apart).predictions, apart.references or [], strict=True))
        grids.append(Grid(spec, score, texts, len(examples) // len(ours), joined=examples is together))
    return grids


def _fitted(metric: Metric, ours: list[str], theirs: list[str]) -> Metric:
    """Each candidate is a system of its own: it alone may be in subword pieces, or in another normal form."""
    if not isinstance(metric, WordMetric):
        return metric
    by_candidate = [metric.fitted(Examples([candidate], [theirs])) for candidate in ours]
    return max(by_candidate, key=lambda fitted: fitted.composes)


def _ranking(summaries: list[Summary]) -> list[Rank]:
    columns = list(zip(*(each.by_candidate for each in summaries), strict=True))
    means = {number: fmean(own) for number, own in enumerate(columns, 1) if None not in own}
    sign = 1 if summaries[0].higher_is_better else -1
    order = sorted(means, key=lambda number: -sign * means[number])
    ranks = [
        Rank(
            1 + sum(sign * (other - means[number]) > _TIE for other in means.values()),
            number,
            means[number],
            means[number] - means[order[0]],
        )
        for number in order
    ]
    return ranks + [Rank(None, number, None, None) for number in range(1, len(columns) + 1) if number not in means]
