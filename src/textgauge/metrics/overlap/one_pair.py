"""One example's parts at the cost of the light path, for the compatibility layer. None of this is public.

Errors are those of `score`. So are the warnings, unless `warns` is false: then none is raised, and ROUGE
stays on the light path where one would be.
"""

from collections.abc import Sequence
from typing import Any

from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.score import Score
from textgauge.errors import warn
from textgauge.kernels.one_example import CountOne, Plan
from textgauge.metrics.overlap.bleu import Bleu
from textgauge.metrics.overlap.rouge import OnePassRouge, wanted_by


class RougeParts:
    """Precision, recall and F under several of ROUGE-N, L and Lsum. Those that tokenise alike do it once.

    >>> from textgauge.metrics import RougeL, RougeN
    >>> RougeParts([RougeN(order=2), RougeL()])("a b c", "a b")
    [(0.5, 1.0, 0.6666666666666666), (0.6666666666666666, 1.0, 0.8)]
    """

    def __init__(self, metrics: Sequence[OnePassRouge], *, warns: bool = True) -> None:
        self._metrics, self._warns = list(metrics), warns
        teams: dict[object, list[int]] = {}
        for index, metric in enumerate(self._metrics):
            teams.setdefault(metric.team, []).append(index)
        self._teams = [(self._counter([metrics[index] for index in team]), team) for team in teams.values()]

    def _counter(self, team: list[OnePassRouge]) -> CountOne | None:
        if not all(metric.has_light_path for metric in team):
            return None
        strictest = max(team, key=lambda metric: metric.reads_sentences)
        plan = strictest.plan if self._warns or strictest.splits_sentences else Plan(strictest.tokenizer)
        return plan.overlap(wanted_by(team))

    def __call__(self, prediction: Any, reference: Any) -> list[tuple[float, float, float]]:
        """`reference` is a text or a list of them."""
        found: list[Any] = [None] * len(self._metrics)
        for count, team in self._teams:
            pairs = count and count(prediction, reference)
            if pairs and (not self._warns or self._metrics[team[0]].are_plain(pairs, prediction, reference)):
                for index in team:
                    found[index] = self._metrics[index].numbers_of(pairs, True)
        if None in found:
            scores = _in_full([metric.whole() for metric in self._metrics], prediction, reference, self._warns)
            found = [{"value": score.value, **score.parts} for score in scores]
        return [(each["precision"], each["recall"], each["value"]) for each in found]

    def __getstate__(self) -> tuple[list[OnePassRouge], bool]:
        return self._metrics, self._warns

    def __setstate__(self, state: tuple[list[OnePassRouge], bool]) -> None:
        RougeParts.__init__(self, state[0], warns=state[1])


def bleu_parts(metric: Bleu, prediction: Any, reference: Any, *, warns: bool = True) -> dict[str, Any]:
    """`metric.score([prediction], [reference]).parts`, with "value" added. An undefined number is None.

    >>> bleu_parts(Bleu(effective_order=True), "a b c", ["a b", "b c d"])["matches"]
    [3, 2, 0, 0]
    """
    if (pairs := metric.light_counts(prediction, reference)) and (numbers := metric.numbers_of(pairs, False)):
        return {name: float(each) for name, each in numbers.items()} | metric.formula.details(metric.row_of(pairs))
    (score,) = _in_full([metric.whole()], prediction, reference, warns)
    return {"value": score.value, **score.parts}


def _in_full(metrics: Sequence[Metric], prediction: Any, reference: Any, warns: bool) -> list[Score]:
    example = Examples.of([prediction], [reference])
    scores = [Score(each) for each in measure_all([(metric, example) for metric in metrics], 1)]
    if warns:
        warn(message for score in scores for message in score.warnings)
    return scores
