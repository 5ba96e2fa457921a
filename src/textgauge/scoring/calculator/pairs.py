"""What the calculator must know of each family of metrics: its counts, and how they pool."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from textgauge.arrays import Array, Floats, f_measure, ratio
from textgauge.core.base_metric import BaseMetric
from textgauge.core.claims import CheckedResponse
from textgauge.core.metric import Metric
from textgauge.core.response import ResponseMetric
from textgauge.core.rows import Numbers
from textgauge.core.text_input import TEXT
from textgauge.errors import InputError
from textgauge.kernels.skip_bigrams import SkipBigrams
from textgauge.messages import with_options
from textgauge.metrics.overlap.bleu import Bleu
from textgauge.metrics.overlap.chrf import Chrf
from textgauge.metrics.overlap.error_rate import ErrorRate
from textgauge.metrics.overlap.meteor import Meteor
from textgauge.metrics.overlap.rouge_base import COUNTS, Rouge
from textgauge.metrics.overlap.rouge_pairwise import RougeS
from textgauge.metrics.overlap.ter import Ter
from textgauge.metrics.qa.matching import ANSWERS, TokenF1


def adapted(metric: Metric, mode: str, average: str) -> Metric:
    """The metric for single texts. ROUGE has options for both choices, so its signature tells them too."""
    if metric.traits.kind not in (TEXT, ANSWERS) and not reads_contexts(metric):
        fix = "use a metric that compares two texts, such as rougeL; score a data set for the others."
        raise InputError(f"it takes {metric.traits.kind.prediction}.", place=metric.name, fix=fix)
    if not isinstance(metric, Rouge):
        return metric.for_one_example()
    if metric.references not in ("best", mode) or metric.average not in ("macro", average):
        fix = "leave them out of the spec, and choose the mode and the average of the whole calculation."
        cause = with_options("its {references=} or {average=} differs from the calculation's.")
        raise InputError(cause, place=metric.name, fix=fix)
    return replace(
        metric,
        references="average" if mode == "average" else "best",
        average="micro" if average == "micro" else "macro",
    )


def reads_contexts(metric: BaseMetric) -> bool:
    """Whether it checks a candidate against the contexts alone, as faithfulness does."""
    return isinstance(metric, ResponseMetric) and metric.needs == ("contexts",) and metric.reads_text


def beta_of(metric: BaseMetric) -> float:
    """Of an F-measure: how many times more recall counts than precision."""
    return metric.beta if isinstance(metric, Rouge | Chrf) else 1


def is_f_measure(metric: BaseMetric) -> bool:
    return metric.part is None and (isinstance(metric, Rouge | Chrf | TokenF1) or metric.name == "bertscore")


def reads_all_references(metric: Metric) -> bool:
    """Whether its standard rule draws on several references at once, where the others pick the best."""
    return isinstance(metric, Bleu | Ter)


def is_quadratic(metric: Metric) -> bool:
    """Whether long texts can make it slow. ROUGE-L compares many words in one step, and stays quick."""
    return metric.name in ("rougeLsum", "rougeW", "rougeS", "rougeSU", "ter", "cer")


def units_to_explain(metric: Metric, text: str) -> float:
    """About how many of the text's units an explanation goes through, and may list."""
    if isinstance(metric, Chrf):
        return len(text) * (metric.char_order + metric.word_order)
    if isinstance(metric, Bleu):
        return len(text) * metric.orders
    if isinstance(metric, RougeS):
        return float(SkipBigrams(metric.skip).totals(len(metric.tokenizer(text))))
    return len(text)


def count_units(metric: BaseMetric, values: Array, texts: Sequence[tuple[str, str]]) -> Floats:
    """For each row: the matches, the candidate's units and the reference's. NaN where a metric counts none."""
    if isinstance(metric, Meteor):
        return _meteor_units(metric, values, texts)
    if isinstance(metric, TokenF1):
        size = cache(lambda text: len(metric.words(metric.preprocess(text))))
        ours, theirs = np.array([[size(text) for text in pair] for pair in texts], dtype=np.float64).T
        return np.column_stack([np.rint(metric.each(values)["precision"] * ours), ours, theirs])
    if isinstance(metric, Chrf):
        return values.reshape(len(values), 3, -1)[:, :, 0].astype(np.float64)
    if isinstance(metric, ErrorRate):
        theirs, substitutions, deletions, insertions = metric.summands(values).astype(np.float64).T
        return np.column_stack([theirs - substitutions - deletions, theirs - deletions + insertions, theirs])
    if not isinstance(metric, Rouge | Bleu):
        return np.full((len(values), 3), np.nan)
    details = [metric.details(row[None]) for row in values]
    if isinstance(metric, Rouge):
        return np.array([[detail[name] for name in COUNTS] for detail in details], dtype=np.float64)
    counts = [[detail["matches"][0], detail["prediction_length"], detail["reference_length"]] for detail in details]
    return np.array(counts, dtype=np.float64)


def count_claims(checked: Mapping[int, CheckedResponse], table: Floats) -> None:
    """Fill in the rows' supported claims as their matches, and all their claims as their candidates' units."""
    for index, response in checked.items():
        table[index, :2] = len(response.claims) - len(response.unsupported), len(response.claims)


def _meteor_units(metric: Meteor, values: Array, texts: Sequence[tuple[str, str]]) -> Floats:
    """Splitting the texts again is slow, and is needed only where precision and recall do not tell their lengths."""
    matches = np.array([sum(metric.details(row[None])["matches"].values()) for row in values], dtype=np.float64)
    numbers = metric.each(values)
    counts = np.column_stack([matches, *(np.rint(ratio(matches, numbers[part])) for part in ("precision", "recall"))])
    for index in np.flatnonzero(matches == 0).tolist():
        counts[index, 1:] = [len(metric.locate(metric.preprocess(text))) for text in texts[index]]
    return counts


def pooled(metric: BaseMetric, values: Array, counts: Floats) -> Numbers:
    """The score of these rows' counts summed. A metric that counts nothing gives their mean."""
    matches, ours, theirs = counts.sum(axis=0)[:, None]
    if isinstance(metric, Meteor):
        return metric.formula(matches, np.array([metric.details(values)["chunks"]]), ours, theirs)
    numbers = metric.overall(values)
    if reads_contexts(metric) and ours[0] > 0:
        return {**numbers, "value": matches / ours}
    if isinstance(metric, TokenF1) and (ours + theirs).any():
        precision, recall = ratio(matches, ours), ratio(matches, theirs)
        return {**numbers, "value": f_measure(precision, recall), "precision": precision, "recall": recall}
    return numbers
