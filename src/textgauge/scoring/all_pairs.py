"""`pairwise` and `mbr`: every candidate against every reference, and the sample that agrees best with all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.backend import thread_count
from textgauge.core import registry
from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.rows import Flag
from textgauge.core.statistics import Statistics
from textgauge.core.text_input import TEXT
from textgauge.core.traits import Scale
from textgauge.errors import ExampleError, InputError, warn
from textgauge.kernels.all_pairs import AllPairs
from textgauge.kernels.survey import with_markers
from textgauge.messages import Message, joined
from textgauge.metrics.overlap.base import OverlapMetric

_PAIRS_AT_ONCE = 1 << 16
_NO_REFERENCE = Flag("no_reference", "a sample cannot serve as a reference", "the others are not compared with it.")


@dataclass
class PairWarnings:
    """What a matrix's reader must know. Each problem comes with one pair that has it."""

    flags: dict[Flag, tuple[int, int]] = field(default_factory=dict)
    cautions: dict[str, None] = field(default_factory=dict)

    def add(self, statistics: Statistics, pairs: "_Pairs") -> None:
        rows, metric = statistics.rows, statistics.metric
        for flag, where in rows.flags.items():
            self.flags.setdefault(flag, pairs.at(where[0]))
        for index, reason in rows.unscored.items():
            self.flags.setdefault(_unscored(metric, reason), pairs.at(index))
        own = metric.for_one_example().cautions(rows.scored_values) if len(rows.unscored) < len(rows) else []
        self.cautions |= dict.fromkeys([*statistics.cautions, *own])

    def warnings(self, rows: str, columns: str) -> list[str]:
        return [
            *(
                Message(flag.problem, f", as for {rows}[{row}] against {columns}[{column}]; ", flag.advice)
                for flag, (row, column) in self.flags.items()
            ),
            *self.cautions,
        ]


class Pick(NamedTuple):
    position: int
    utility: float  # its mean score against all the samples
    remarks: PairWarnings


def pairwise(metric: str | Metric, candidates: Any, references: Any, *, threads: int | None = None) -> Floats:
    """The score of every candidate against every reference, each pair by itself.

    Args:
        metric: A spec or a `Metric` that compares a prediction with a reference. One that learns from the corpus,
            as idf does, learns from all the pairs unless it is already fitted.
        candidates: What the metric takes as predictions, usually texts.
        references: What it takes as references. Their number need not be that of the candidates.
        threads: By default every core. chrF, BLEU and ROUGE-N prepare each text once, and use one.

    Returns:
        A matrix with a row for each candidate and a column for each reference. A pair without a score is NaN.

    >>> pairwise("rouge1", ["a cat", "a dog"], ["a cat", "the dog", "birds"])
    array([[1. , 0. , 0. ],
           [0.5, 0.5, 0. ]])
    """
    chosen, remarks = comparing(metric), PairWarnings()
    candidates, references = _some(candidates, "candidates"), _some(references, "references")
    with _predictions_called("candidates"):
        matrix = _matrix(chosen, candidates, references, threads, remarks)
    warn(remarks.warnings("candidates", "references"))
    return matrix


def mbr(metric: str | Metric, samples: Any, *, threads: int | None = None) -> int:
    """Minimum Bayes risk decoding: the index of the sample that agrees best with all of them.

    That is the best mean score against every sample, itself and repeats included: the lowest where lower is better,
    and the first on a tie. Reasoning is parted off first. An empty sample has no vote, and a pair without a score
    counts as the worst.

    Args:
        metric: As for `pairwise`.
        samples: The outputs for one source.
        threads: As for `pairwise`.

    >>> mbr("chrf", ["a dog barked", "the cat sat down", "the cat sat", "a cat sat"])
    1
    """
    with _predictions_called("samples"):
        pick = best_sample(comparing(metric), _some(samples, "samples"), threads)
    warn(pick.remarks.warnings("samples", "samples"))
    return pick.position


def comparing(metric: str | Metric) -> Metric:
    """The metric, if it compares a prediction with a reference."""
    chosen = registry.metric(metric)
    if not chosen.traits.kind.needs_references:
        cause = "this metric does not compare one output with another."
        raise InputError(cause, place=chosen.name, fix="use one that does, such as chrf, bleu or similarity.")
    return chosen


def best_sample(metric: Metric, samples: list[Any], threads: int | None) -> Pick:
    given, remarks = Examples(samples), PairWarnings()
    answers = metric.answers(given).predictions  # they are the references too, whose reasoning would be kept
    matrix = _against_each_other(metric, answers, threads, remarks)
    remarks.flags |= {flag: (int(where[0]),) * 2 for flag, where in metric.reasoning_flags(given).items() if len(where)}
    if np.isnan(matrix).all():
        cause = Message(f"{metric.name} can score no pair of these samples: ", _reasons(remarks))
        raise ExampleError(cause, "predictions", 0, fix="use a metric that suits them, such as chrf.")
    return Pick(*_best_row(matrix, metric.scale), remarks)


def _against_each_other(metric: Metric, samples: list[Any], threads: int | None, remarks: PairWarnings) -> Floats:
    """A sample that cannot serve as a reference, such as a reply without a final number, has no column.

    Nor has an empty one: against it an error rate has no bound, so the shortest sample would win.
    """
    columns = [at for at, sample in enumerate(samples) if not isinstance(sample, str) or sample.strip()]
    columns = columns or list(range(len(samples)))
    while True:
        own = PairWarnings()
        try:
            matrix = _matrix(metric, samples, [samples[column] for column in columns], threads, own)
        except ExampleError as error:
            if error.column != "references":
                raise
            refused = columns.pop(error.index)
            if metric.traits.kind == TEXT:  # it is about all the texts, as where they mix scripts
                raise ExampleError(error.cause, "predictions", refused, fix=error.fix) from None
            remarks.flags.setdefault(_NO_REFERENCE, (refused, refused))
            if not columns:
                cause = Message("no sample can serve as a reference: ", error.cause)
                raise ExampleError(cause, "predictions", refused, fix=error.fix) from None
        else:
            remarks.flags |= {flag: (row, columns[column]) for flag, (row, column) in own.flags.items()}
            remarks.cautions |= own.cautions
            return matrix


def _unscored(metric: object, reason: str) -> Flag:
    return Flag("unscored", f"{metric} has no score for some pairs", reason + ".")


def _reasons(remarks: PairWarnings) -> str:
    return joined(" ", (flag.advice for flag in remarks.flags if flag.name == "unscored"))


def _best_row(matrix: Floats, scale: Scale) -> tuple[int, float]:
    """A mean over the scored pairs alone would favour a sample that is scored only against itself."""
    sign = 1 if scale.higher_is_better else -1
    gains, missing = sign * matrix, np.isnan(matrix)
    if missing.any():
        bound = scale.low if scale.higher_is_better else -scale.high
        gains[missing] = bound if np.isfinite(bound) else np.nanmin(gains)
        gains = gains[:, ~missing.all(axis=0)]
    means = gains.mean(axis=1)
    best = int(np.where(missing.all(axis=1), -np.inf, means).argmax())
    return best, sign * float(means[best]) + 0.0  # not -0


def _some(column: Any, name: str) -> list[Any]:
    if not (entries := as_list(column, name)):
        raise InputError("the list is empty.", place=name, fix="give at least one.")
    return entries


@contextmanager
def _predictions_called(name: str) -> Iterator[None]:
    try:
        yield
    except ExampleError as error:
        column = name if error.column == "predictions" else error.column
        raise ExampleError(error.cause, column, error.index, item=error.item, fix=error.fix) from None


class _Pairs(NamedTuple):
    """Some cells of the matrix."""

    rows: Indices
    columns: Indices

    @staticmethod
    def product(rows: Indices, columns: Indices) -> "_Pairs":
        return _Pairs(np.repeat(rows, len(columns)), np.tile(columns, len(rows)))

    @staticmethod
    def covering(rows: int, columns: int) -> "_Pairs":
        """The fewest that have every row and column. They keep off the diagonal, where a sample meets itself."""
        steps = np.arange(max(rows, columns))
        return _Pairs(steps % rows, (steps + 1) % columns)

    def at(self, index: int) -> tuple[int, int]:
        return int(self.rows[index]), int(self.columns[index])

    @contextmanager
    def examples(self, candidates: list[Any], references: list[Any]) -> Iterator[Examples]:
        """An error about one of them names the candidate or the reference."""
        try:
            yield Examples([candidates[i] for i in self.rows.tolist()], [references[i] for i in self.columns.tolist()])
        except ExampleError as error:
            row, column = self.at(error.index)
            index = column if error.column == "references" else row
            raise ExampleError(error.cause, error.column, index, item=error.item, fix=error.fix) from None


def _matrix(
    metric: Metric, candidates: list[Any], references: list[Any], threads: int | None, remarks: PairWarnings
) -> Floats:
    threads, covering = thread_count(threads), _Pairs.covering(len(candidates), len(references))
    if metric.fitting() is None:  # any examples serve that show every text
        corpus = covering
    else:
        corpus = _Pairs.product(np.arange(len(candidates)), np.arange(len(references)))
    with corpus.examples(candidates, references) as examples:
        answers = metric.answers(examples)
        metric.check(answers)
        metric = metric.fitted(answers)
    (rows, row_of), (columns, column_of) = _distinct(candidates), _distinct(references)
    matrix = _by_kernel(metric, [candidates[i] for i in rows.tolist()], [references[i] for i in columns.tolist()])
    if matrix is None:
        matrix = _pair_by_pair(metric, candidates, references, rows, columns, threads, remarks)
    else:  # what draws a warning lies in single texts
        with covering.examples(candidates, references) as examples:
            remarks.add(measure_all([(metric, examples)], threads)[0], covering)
    if not any(flag.name == "unscored" for flag in remarks.flags) and (undefined := np.isnan(matrix)).any():
        row, column = np.argwhere(undefined)[0]
        remarks.flags[_unscored(metric, "it is undefined for them")] = int(rows[row]), int(columns[column])
    return matrix if matrix.size == len(candidates) * len(references) else matrix[row_of][:, column_of]


def _distinct(entries: list[Any]) -> tuple[Indices, Indices]:
    """Where each distinct text first stands, and which of those each entry is. Samples often repeat."""
    seen: dict[object, int] = {}
    firsts = [seen.setdefault(entry if isinstance(entry, str) else at, at) for at, entry in enumerate(entries)]
    return np.unique(firsts, return_inverse=True)


def _by_kernel(metric: Metric, candidates: list[Any], references: list[Any]) -> Floats | None:
    """None where the metric has no kernel for all pairs, or a text cannot be prepared by itself."""
    if not (isinstance(metric, OverlapMetric) and metric.fast_path):
        return None
    if not all(isinstance(reference, str) for reference in references):
        return None
    if metric.drops_reasoning and with_markers(candidates) and with_markers(references):
        return None  # whether the markers belong to the answer depends on the reference
    pairs = AllPairs.of(metric.answers(Examples(candidates)).predictions, references)
    pairs = pairs._replace(texts=metric.preprocessed(Examples(pairs.texts, pairs.texts)).predictions)
    if (blocks := metric.numbers_of_all_pairs(pairs)) is None:
        return None
    matrix, start = np.empty((len(candidates), len(references))), 0
    for numbers in blocks:
        stop = start + len(numbers["value"])
        matrix[start:stop], start = metric.value_of(numbers), stop
    return matrix


def _pair_by_pair(
    metric: Metric,
    candidates: list[Any],
    references: list[Any],
    rows: Indices,
    columns: Indices,
    threads: int,
    remarks: PairWarnings,
) -> Floats:
    # A model encodes each distinct text of a call once.
    step = len(rows) if metric.traits.runs_a_model else max(_PAIRS_AT_ONCE // len(columns), 1)
    matrix = np.empty((len(rows), len(columns)))
    for start in range(0, len(rows), step):
        pairs = _Pairs.product(rows[start : start + step], columns)
        with pairs.examples(candidates, references) as examples:
            (statistics,) = measure_all([(metric, examples)], threads)
        remarks.add(statistics, pairs)
        matrix[start : start + step] = statistics.example_values().reshape(-1, len(columns))
    return matrix
