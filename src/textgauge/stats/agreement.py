"""Agreement between raters, each coefficient with its interval or with the reason why it is undefined.

>>> import numpy as np
>>> panel = Panel.of_matrix(np.array([[1, 1, np.nan], [2, 2, 2], [1, 2, 1], [2, np.nan, 2]]))
>>> round(krippendorff_alpha(panel)["nominal"].value, 4)
0.625
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from textgauge.stats.alpha import Coincidences
from textgauge.stats.distributions import normal_quantile
from textgauge.stats.estimate import Bootstrap, Estimate, rate_estimate
from textgauge.stats.icc import FORMS, Intraclass
from textgauge.stats.intervals import Interval
from textgauge.stats.kappa import WEIGHTINGS, MeanKappa
from textgauge.stats.panel import Panel
from textgauge.stats.wilson import wilson_interval

LEVELS = ("nominal", "ordinal", "interval", "ratio")

MOST_RATING_PAIRS = 3_000_000  # for Cohen's kappa, whose work grows with the square of the raters

_UNPAIRED = "no item was rated by two raters"
_ONE_LABEL = "only one label was used, so chance alone would agree as well"
_LABELS = "the ratings are labels, which have no order or distance"


def percent_agreement(panel: Panel) -> Estimate:
    """The share of pairs of ratings that are equal, averaged over subjects. A fraction."""
    return rate_estimate(panel.agreeing_share, panel.clusters) if panel.n else Estimate(None, 0, _UNPAIRED)


def krippendorff_alpha(panel: Panel) -> dict[str, Estimate]:
    """By level of measurement: nominal, ordinal, interval and ratio."""
    reasons = _obstacles(panel, LEVELS, numeric=LEVELS[1:])
    if "ratio" not in reasons and panel.levels[0] < 0:
        reasons["ratio"] = "some ratings are negative, which a ratio scale does not allow"
    return _estimates(panel, Coincidences, LEVELS, reasons)


def fleiss_kappa(panel: Panel) -> Estimate:
    reasons = _obstacles(panel, ["fleiss"])
    if not reasons and np.ptp(panel.sizes):
        counts = f"{panel.sizes.min():.0f} to {panel.sizes.max():.0f}"
        reasons["fleiss"] = f"items have {counts} ratings, and it needs the same number for each; use nominal alpha"
    return _estimates(panel, Coincidences, ["fleiss"], reasons)["fleiss"]


def has_too_many_pairs(panel: Panel) -> bool:
    return float(panel.sizes @ (panel.sizes - 1)) / 2 > MOST_RATING_PAIRS


def cohen_kappa(panel: Panel) -> dict[str, Estimate]:
    """By weighting: plain, linear and quadratic. With more than two raters, the mean over their pairs."""
    reasons = _obstacles(panel, WEIGHTINGS, numeric=WEIGHTINGS[1:])
    if has_too_many_pairs(panel):
        reasons = dict.fromkeys(WEIGHTINGS, "there are too many raters to take them pair by pair; use alpha")
    return _estimates(panel, MeanKappa, WEIGHTINGS, reasons, "each pair of raters used only one label")


def intraclass_correlation(panel: Panel) -> dict[str, Estimate]:
    """By Shrout and Fleiss's forms: "1,1", "1,k", "2,1", "2,k", "3,1" and "3,k"."""
    reasons = _obstacles(panel, FORMS, numeric=FORMS)
    if not reasons and len(panel.subjects) < panel.n * len(np.unique(panel.raters)):
        reasons = dict.fromkeys(FORMS[2:], "not every rater rated every item; use ICC(1,1) or ICC(1,k)")
    return _estimates(panel, Intraclass, FORMS, reasons, "the items' mean ratings differ too little")


def _obstacles(panel: Panel, names: Iterable[str], numeric: Iterable[str] = ()) -> dict[str, str]:
    if len(panel.levels) < 2:
        return dict.fromkeys(names, _ONE_LABEL if panel.n else _UNPAIRED)
    return {} if panel.is_numeric else dict.fromkeys(numeric, _LABELS)


def _estimates(
    panel: Panel,
    kind: type[Coincidences | MeanKappa | Intraclass],
    names: Iterable[str],
    reasons: dict[str, str],
    otherwise: str = _ONE_LABEL,
) -> dict[str, Estimate]:
    result = {name: Estimate(None, panel.n, reasons.get(name)) for name in names}
    if wanted := [name for name in result if name not in reasons]:
        statistics = kind(panel)
        bootstrap = Bootstrap(statistics, panel.units.count, panel.seed, statistics.width)
        result |= {name: bootstrap.estimate(name, panel.n, otherwise) for name in wanted}
        if len(panel.tally.counts) == panel.n:  # one value per subject
            interval = partial(_flawless_interval, panel)
            result |= {name: replace(result[name], interval_method="wilson", interval_at=interval) for name in wanted}
    return result


def _flawless_interval(panel: Panel, level: float) -> Interval:
    """Where no two ratings differ, no resample's do. So take the most disagreement that could have gone unseen."""
    _, unseen = wilson_interval(0, panel.units.count, normal_quantile((1 + level) / 2))
    by_chance = 1 - float(np.square(np.bincount(panel.values) / len(panel.values)).sum())
    return max(1 - unseen / by_chance, -1.0), 1.0
