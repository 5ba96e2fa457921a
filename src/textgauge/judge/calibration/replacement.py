"""Can this judge replace the raters?"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from textgauge.errors import counted
from textgauge.judge.calibration.sample import Sample
from textgauge.stats.alternative_annotator import LEAST_ITEMS, Contest, contests

_ADVISED_RATERS = 3


@dataclass(frozen=True)
class Replacement:
    """`can_replace` is None where the test cannot be run, and `verdict` then says what it needs."""

    can_replace: bool | None
    verdict: str
    epsilon: float
    winning_rate: float | None = None  # the share of raters that the judge wins against
    advantage_probability: float | None = None  # that the judge is at least as good as a rater
    raters: Mapping[str, Contest] = field(default_factory=dict)


def replacement(sample: Sample, epsilon: float) -> Replacement:
    judged = sample.rounded(sample.judged) if sample.pairwise else sample.judged
    held = contests(
        sample.subjects, sample.raters, sample.ratings, judged[sample.subjects], epsilon, nominal=sample.pairwise
    )
    if not held:
        needs = f"a rater with {LEAST_ITEMS} labels of responses that someone else labelled too"
        return Replacement(None, f"not tested: needs {needs}", epsilon)
    won = sum(each.won for each in held.values())
    passed = 2 * won >= len(held)
    verdict = f"{'yes' if passed else 'no'}: it wins against {won} of {counted(len(held), 'rater')}"
    if left_out := len(sample.rater_names) - len(held):
        verdict += f" ({left_out} more had under {LEAST_ITEMS} shared labels)"
    if len(held) < _ADVISED_RATERS:
        verdict += f", and the test wants {_ADVISED_RATERS} or more"
    advantage = fmean(each.judge_advantage for each in held.values())
    by_name = {sample.rater_names[rater]: each for rater, each in held.items()}
    return Replacement(passed, verdict, epsilon, won / len(held), advantage, by_name)
