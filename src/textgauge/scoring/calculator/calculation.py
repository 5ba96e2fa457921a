"""`calculate`: several candidates for one text, against the same references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean
from typing import Any, Literal, get_args

import numpy as np

from textgauge.arrays import Floats, ratio
from textgauge.core.base_metric import BaseMetric
from textgauge.core.claims import CheckedResponse
from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.rows import Numbers, Places
from textgauge.core.score import Score
from textgauge.core.text_input import refuse_as_text
from textgauge.core.text_metric import WordMetric
from textgauge.core.to_json import defined, json_record
from textgauge.errors import ExampleError, InputError, shown, suggest, warn
from textgauge.messages import Option
from textgauge.results import Presentable
from textgauge.rounding import write_number
from textgauge.scoring.calculator.pairs import (
    adapted,
    count_claims,
    count_units,
    is_f_measure,
    pooled,
    reads_all_references,
    reads_contexts,
)
from textgauge.scoring.scores import Specs, resolve
from textgauge.text.tokenizers import RULES

Mode = Literal["best", "average", "individual"]
Average = Literal["macro", "micro"]

USUAL_METRICS = ("rouge1", "rouge2", "rougeL")

_TIE = 1e-12


@dataclass(frozen=True)
class Row:
    """One candidate under one metric. Candidates and references are numbered from 1."""

    candidate: int
    reference: int | None  # None: all of them, or the contexts
    metric: str
    value: float | None
    precision: float | None
    recall: float | None
    matches: float | None
    candidate_units: float | None
    reference_units: float | None


@dataclass(frozen=True)
class Summary:
    """One metric's rows, averaged."""

    value: float | None
    precision: float | None
    recall: float | None
    by_candidate: list[float | None]
    n: int
    n_scored: int
    higher_is_better: bool
    signature: str


@dataclass(frozen=True)
class Rank:
    rank: int | None  # equal scores share a rank; None without a score
    candidate: int
    value: float | None
    from_best: float | None


@dataclass(frozen=True, repr=False)
class Calculation(Presentable):
    """`summary[spec]`, the `ranking` of the candidates by the mean of `ranked_by`, and the detailed `rows`.

    A summary has `value`, `precision`, `recall`, `by_candidate` and `signature`. Candidates and references are numbered
    from 1. `warnings` says what to beware of.

    `claims[spec][candidate]` has the claims that faithfulness found, whose evidence points into `contexts`.

    >>> result = calculate("rouge1", ["the cat sat", "a dog ran"], "the cat sat")
    >>> result.summary["rouge1"].value
    0.5
    """

    metrics: Mapping[str, BaseMetric]
    candidates: list[str]
    references: list[str]
    mode: str
    average: str
    summary: dict[str, Summary]
    ranked_by: list[str]
    ranking: list[Rank]
    rows: list[Row]
    words: dict[str, list[int]]  # the lengths of the "candidates" and of the "references"
    warnings: list[str]
    contexts: list[str]
    claims: dict[str, dict[int, CheckedResponse]]

    def to_dict(self) -> dict[str, Any]:
        """The calculation as strict JSON values."""
        fields = {name: value for name, value in vars(self).items() if name not in ("metrics", "contexts", "claims")}
        fields["summary"] = {spec: vars(summary) for spec, summary in self.summary.items()}
        fields["ranking"], fields["rows"] = list(map(vars, self.ranking)), list(map(vars, self.rows))
        if self.contexts:
            fields["contexts"] = self.contexts
            fields["claims"] = [
                {"metric": spec, "candidate": candidate, **claim.to_dict()}
                for spec, responses in self.claims.items()
                for candidate, response in responses.items()
                for claim in response.claims
            ]
        return json_record({"format": "textgauge.calculation/1", **fields})

    def __repr__(self) -> str:
        lines = []
        for spec, summary in self.summary.items():
            own = f" (by candidate: {', '.join(map(write_number, summary.by_candidate))})"
            lines.append(f"{spec} = {write_number(summary.value)}{own if len(self.candidates) > 1 else ''}")
        return "\n".join(lines)


def calculate(
    metrics: Specs,
    candidates: Any,
    references: Any = None,
    *,
    contexts: Any = None,
    mode: Mode = "best",
    average: Average = "macro",
) -> Calculation:
    """Score and rank candidates for one and the same text, each against all the references.

    Args:
        metrics: A spec or a `Metric`, or a list of them.
        candidates, references: Each a text or a list of texts.
        contexts: The passages that `faithfulness` checks each candidate against. It needs no references.
        mode: What makes a row: each candidate's "best" reference (BLEU and TER follow their own rule for several), the
            "average" over the references, or each "individual" one.
        average: "macro" is the mean of the rows' scores, and "micro" the score of their counts pooled.

    >>> calculate("rouge1", ["the cat sat", "a dog sat"], ["the cat sat", "a cat lay"])
    rouge1 = 0.6667 (by candidate: 1.0000, 0.3333)
    """
    result = calculate_with(resolve(metrics), candidates, references, mode, average, contexts)
    warn(result.warnings)
    return result


def calculate_with(
    metrics: Mapping[str, Metric], candidates: Any, references: Any, mode: str, average: str, contexts: Any = None
) -> Calculation:
    """As `calculate`, raising no warning."""
    for name, given, kind in (("mode", mode, Mode), ("average", average, Average)):
        if given not in get_args(kind):
            raise InputError(f"it cannot be {shown(given)}.", place=name, fix=suggest(str(given), get_args(kind)))
    chosen = {spec: adapted(metric, mode, average) for spec, metric in metrics.items()}
    ours, theirs = _texts(candidates, "candidates"), _texts(references, "references")
    sources = _texts(contexts, "contexts")
    _check_given(chosen, ours, theirs, sources)
    grids = _grids(chosen, ours, theirs, sources, mode)
    results = {grid.spec: grid.results(mode, average) for grid in grids}
    summary = {spec: summary for spec, (_, summary) in results.items()}
    rows = [row for metric_rows, _ in results.values() for row in metric_rows]
    rows.sort(key=lambda row: (row.candidate, (row.reference or len(theirs) + 1) if mode == "individual" else 0))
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
        contexts=sources,
        claims={
            grid.spec: {index + 1: response for index, response in grid.score.statistics.rows.checked.items()}
            for grid in grids
            if reads_contexts(grid.metric)
        },
    )


def _words(text: str) -> int:
    return len(RULES["ascii" if text.isascii() else "unicode"](text))  # the same words on ASCII, found sooner


def _texts(given: Any, name: str) -> list[str]:
    if given is None:
        return []
    texts = [given] if isinstance(given, str) else as_list(given, name)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            refuse_as_text(text, name, index)
    return texts


def _check_given(metrics: Mapping[str, Metric], ours: list[str], theirs: list[str], sources: list[str]) -> None:
    checking = [metric.name for metric in metrics.values() if reads_contexts(metric)]
    if not ours or (not theirs and len(checking) < len(metrics)):
        raise InputError("there are none.", place="references" if ours else "candidates", fix="give at least one text.")
    if checking and not any(map(str.strip, sources)):
        fix = "give it with " + Option("contexts") + "."
        raise InputError("there is no source to check the candidates against.", place=checking[0], fix=fix)
    if sources and not checking:
        fix = "add the metric faithfulness, or leave it out."
        raise InputError("none of these metrics reads it.", place=Option("contexts"), fix=fix)


def _mean(table: Floats) -> Floats:
    """Of each column, over the rows that are scored."""
    known = ~np.isnan(table)
    return ratio(np.where(known, table, 0).sum(axis=0), known.sum(axis=0), np.nan)


class Grid:
    """One metric's scores of every candidate against every reference, and the rows and averages made of them.

    `score` has `width` examples for each candidate in turn: one for each reference, or one for all `joined`.
    """

    def __init__(self, spec: str, score: Score, texts: Sequence[tuple[str, str]], width: int, joined: bool) -> None:
        self.spec, self.score, self.metric = spec, score, score.metric
        self.width, self.joined = width, joined
        self.values, self.scored = score.statistics.rows.values, score.statistics.rows.scored
        # The value, precision and recall, then the three counts.
        self.table = np.full((score.n, 6), np.nan)
        if score.n_scored:
            values = self.values[self.scored]
            self.table[self.scored, :3] = self._columns(self.metric.each(values))
            self.table[self.scored, 3:] = count_units(self.metric, values, list(compress(texts, self.scored)))
            count_claims(score.statistics.rows.checked, self.table[:, 3:])

    def _columns(self, numbers: Numbers) -> Floats:
        value = self.metric.value_of(numbers)
        parts = (numbers.get(name, np.full(len(value), np.nan)) for name in ("precision", "recall"))
        return np.column_stack([value, *parts])

    def _groups(self, mode: str) -> list[list[list[int]]]:
        """For each candidate, the examples behind each of its rows."""
        examples = np.arange(self.score.n).reshape(-1, self.width)
        if mode != "best":
            return [[pairs] if mode == "average" else [[index] for index in pairs] for pairs in examples.tolist()]
        merit = self.table[:, 0]
        if self.metric.part is not None:  # it comes from the reference that is best as a whole, as it does in `score`
            merit = np.where(self.scored, self.metric.each(self.values)["value"], np.nan)
        merit = np.where(np.isnan(merit), -np.inf, merit if self.metric.traits.scale.higher_is_better else -merit)
        return [[[best]] for best in (examples[:, 0] + merit[examples].argmax(axis=1)).tolist()]

    def _averaged(self, groups: Sequence[list[int]], table: Floats, average: str) -> list[float | None]:
        members = [index for group in groups for index in group if self.scored[index]]
        if average == "micro" and members:
            table = self._columns(pooled(self.metric, self.values[members], self.table[members, 3:]))
        return list(map(defined, _mean(table)[:3].tolist()))

    def results(self, mode: str, average: str) -> tuple[list[Row], Summary]:
        rows, by_candidate, all_groups, tables = [], [], [], []
        for candidate, groups in enumerate(self._groups(mode)):
            table = np.array(
                [self.table[group[0]] if len(group) == 1 else _mean(self.table[group]) for group in groups]
            )
            for group, numbers in zip(groups, table.tolist(), strict=True):
                reference = None if self.joined or len(group) > 1 else group[0] % self.width + 1
                counts = (int(n) if n.is_integer() else defined(n) for n in numbers[3:])
                rows.append(Row(candidate + 1, reference, self.spec, *map(defined, numbers[:3]), *counts))
            alone = len(groups) == 1 and average == "macro"
            by_candidate.append(rows[-1].value if alone else self._averaged(groups, table, average)[0])
            all_groups += groups
            tables.append(table)
        value, precision, recall = self._averaged(all_groups, np.vstack(tables), average)
        n_scored = sum(row.value is not None for row in rows)
        score = self.score
        return rows, Summary(
            value, precision, recall, by_candidate, len(rows), n_scored, score.higher_is_better, score.signature
        )


def _grids(
    metrics: Mapping[str, Metric], ours: list[str], theirs: list[str], sources: list[str], mode: str
) -> list[Grid]:
    pairs = [(candidate, reference) for candidate in ours for reference in theirs]
    apart = Examples([candidate for candidate, _ in pairs], [reference for _, reference in pairs])
    together = Examples(ours, [theirs] * len(ours))
    sourced = Examples(ours, contexts=[sources] * len(ours))
    numbers = range(1, len(ours) + 1)
    against = [f" against reference {k}" for k in range(1, len(theirs) + 1)] if len(theirs) > 1 else [""]
    labels = {together: list(map(str, numbers)), apart: [f"{n}{reference}" for n in numbers for reference in against]}
    labels[sourced] = labels[together]

    def examples_for(metric: Metric) -> Examples:
        if reads_contexts(metric):
            return sourced
        return together if mode == "best" and len(theirs) > 1 and reads_all_references(metric) else apart

    try:
        alone = [Examples([candidate], [theirs]) for candidate in ours]
        fitted = [_fitted(metric, alone) for metric in metrics.values()]
        jobs = [(metric, examples_for(metric)) for metric in fitted]
        measured = measure_all(jobs)
    except ExampleError as error:
        raise InputError(error.cause, fix=error.fix) from error  # its index is that of a pair, which means nothing here
    grids = []
    for spec, statistics, (metric, examples) in zip(metrics, measured, jobs, strict=True):
        # What is said of a data set as a whole (transposed references) cannot apply to these.
        facts = dict.fromkeys(statistics.facts.keys() & {"references"}, str(len(theirs)))
        statistics = replace(statistics, facts={**statistics.facts, **facts}, cautions=())
        score = Score(statistics, places=Places("candidate", labels[examples]))
        texts = []
        if examples is not sourced:
            texts = list(zip(metric.answers(apart).predictions, apart.references or [], strict=True))
        grids.append(Grid(spec, score, texts, len(examples) // len(ours), joined=examples is not apart))
    return grids


def _fitted(metric: Metric, candidates: list[Examples]) -> Metric:
    """Each candidate is a system of its own: it alone may be in subword pieces, or in another normal form."""
    if not isinstance(metric, WordMetric):
        return metric
    by_candidate = [metric.fitted(metric.answers(candidate)) for candidate in candidates]
    return max(by_candidate, key=lambda fitted: fitted.composes)


def _ranking(summaries: list[Summary]) -> list[Rank]:
    columns = list(zip(*(summary.by_candidate for summary in summaries), strict=True))
    means = {number: fmean(values) for number, values in enumerate(columns, 1) if None not in values}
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
