"""`textgauge.agreement`: how far raters agree, on each criterion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypedDict

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.score import check_whole
from textgauge.errors import InputError, counted, fixes_worded, suggest, warn
from textgauge.grouping import grouped
from textgauge.messages import Arguments
from textgauge.ratings.reading import read_ratings
from textgauge.ratings.records import OTHER_SIDE, Rating, Ratings, Scheme, few_items, numbered, to_json
from textgauge.ratings.sides import as_ratings
from textgauge.ratings.tables import RATINGS_OR_VOTES, Rows, as_name
from textgauge.ratings.votes import holds_votes, read_votes
from textgauge.results import Presentable
from textgauge.rubrics.loading import RubricSource
from textgauge.stats import agreement as coefficients
from textgauge.stats.agreement import rater_pairs
from textgauge.stats.content_order import content_order
from textgauge.stats.disputes import Standing, standings, subject_distances
from textgauge.stats.estimate import Estimate, EstimateRecord
from textgauge.stats.panel import Panel
from textgauge.stats.resampling import DEFAULT_SEED

FORMAT = "textgauge.agreement/1"
DEFAULT_TOP = 10

_FEW_RARE = 10  # ratings that differ from the commonest one
_FEW_SHARED = 10  # items for a pair of raters, below which their kappa is biased towards 0
_ANONYMOUS = "the votes do not say who gave them; use alpha"
_ARGUMENTS = Arguments("rubric", "scale")


@fixes_worded(_ARGUMENTS)
def agreement(
    rows: Any, scale: Any = None, *, rubric: RubricSource | None = None, seed: int = DEFAULT_SEED
) -> "Agreement":
    """Agreement between raters, by criterion, or under "score" where the rows name none.

    Args:
        rows: Mappings with item, rater and score, and optionally system and criterion. A data frame, a file's path, a
            wide table and pairwise votes work too. A score is a number or a label, and None is a gap.
        scale: (lowest, highest), or the labels from worst to best. A score off it is an error.
        rubric: What the raters rated on, which gives each criterion its scale: a built-in's name, a file or a dict.
        seed: The seed of the resampling. The same seed gives the same intervals.

    >>> given = {"ana": [1, 2, 4, 5, 3], "ben": [1, 3, 4, 4, 3]}
    >>> rows = [{"item": i, "rater": r, "score": s} for r, scores in given.items() for i, s in enumerate(scores)]
    >>> result = agreement(rows, scale=(1, 5))["score"]
    >>> result.percent.value, round(result.kappa["quadratic"].value, 3), round(result.alpha["ordinal"].value, 3)
    (0.6, 0.875, 0.908)
    """
    table, scheme = Rows.of(rows, RATINGS_OR_VOTES), Scheme.of(rubric, scale)
    are_votes = holds_votes(table)
    if are_votes and scheme != Scheme():
        place = "scale" if rubric is None else "rubric"
        raise InputError("pairwise votes have no rubric or scale.", place=place, fix="leave it out.")
    result = Agreement(as_ratings(read_votes([table])) if are_votes else read_ratings([table], scheme), seed)
    warn(map(_ARGUMENTS, result.warnings))
    return result


@dataclass(frozen=True)
class Dispute:
    item: str
    system: str
    distance: float  # the mean between two of its ratings; for labels, the share of pairs that differ
    scores: dict[str, float | str]  # by rater


@dataclass(frozen=True)
class Pair:
    percent: Estimate
    kappa: dict[str, Estimate]


class PairRecord(TypedDict):
    raters: list[str]
    percent: EstimateRecord
    kappa: dict[str, EstimateRecord]


class RaterRecord(TypedDict):
    offset: EstimateRecord
    distance: EstimateRecord
    excess: EstimateRecord
    stands_apart: bool


class CriterionAgreementRecord(TypedDict):
    n: int
    n_scored: int
    n_raters: int
    n_ratings: int
    n_missing: int
    percent: EstimateRecord
    alpha: dict[str, EstimateRecord]
    kappa: dict[str, EstimateRecord]
    fleiss: EstimateRecord
    icc: dict[str, EstimateRecord]
    n_pairs: int
    pairs: list[PairRecord]
    raters: dict[str, RaterRecord]
    n_disputed: int
    disputed: list[dict[str, Any]]  # each `Dispute`, as `to_json` gives it


class AgreementRecord(TypedDict):
    format: str
    warnings: list[str]
    seed: int
    criteria: dict[str, CriterionAgreementRecord]


class Pairs(Mapping[tuple[str, str], Pair]):
    """Every two raters who share an item, those who share most first. Their names work in either order.

    A pair is computed when it is asked for, since a crowd has thousands.
    """

    def __init__(self, panel: Panel, raters: list[str]) -> None:
        self._panel = panel
        self._codes: dict[tuple[str, str], list[int]] = {}
        self._made: dict[tuple[str, str], Pair] = {}
        self.shared: list[int] = []
        if panel.n and raters and not coefficients.has_too_many_pairs(panel):
            _, _, of_row, pairs = rater_pairs(panel)
            counts = np.bincount(of_row)
            order = np.argsort(-counts, kind="stable")
            self._codes = {(raters[one], raters[other]): [one, other] for one, other in pairs[order].tolist()}
            self.shared = counts[order].tolist()

    def __getitem__(self, names: tuple[str, str]) -> Pair:
        spelled = tuple(map(as_name, names)) if isinstance(names, tuple) else ()
        if spelled not in self._codes and spelled[::-1] not in self._codes:
            raise KeyError(f"{names!r} are not two raters who share an item")
        one, other = spelled
        names = (one, other) if spelled in self._codes else (other, one)
        if names not in self._made:
            panel = self._panel.take(np.isin(self._panel.raters, self._codes[names]))
            self._made[names] = Pair(coefficients.percent_agreement(panel), coefficients.cohen_kappa(panel))
        return self._made[names]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)

    def first(self, count: int) -> list[tuple[tuple[str, str], Pair]]:
        return [(names, self[names]) for names in list(self)[:count]]


def _items_by_content(rows: list[Rating], subjects: Indices, raters: Indices | None, without_sides: bool) -> Indices:
    """Labels are names too, since a and b may be swapped: throughout, or without sides in any one pair."""
    shared, own = [numbered(row.item for row in rows)[1], *([] if raters is None else [raters])], [subjects]
    if not rows or isinstance(rows[0].score, float):
        return content_order(np.array([row.score for row in rows]), shared, own)[0]
    if without_sides:
        own.append(numbered((*row[:2], row.score) for row in rows)[1])
    else:
        shared.append(numbered(row.score for row in rows)[1])
    return content_order(np.array([row.score == "tie" for row in rows]), shared, own)[0]


class CriterionAgreement:
    """Each coefficient is an `Estimate`, computed when it is first asked for. Intervals resample whole items."""

    def __init__(
        self, rows: list[Rating], blanks: list[Rating], seed: int, *, anonymous: bool, without_sides: bool
    ) -> None:
        self._rows, self._anonymous = rows, anonymous
        subjects, of_row = numbered(row[:2] for row in rows + blanks)
        self._raters, raters = numbered(row.rater for row in rows + blanks)
        of_row, raters, values = of_row[: len(rows)], raters[: len(rows)], np.array([row.score for row in rows])
        items = _items_by_content(rows, of_row, None if anonymous else raters, without_sides)
        self._panel = Panel.of(of_row, raters, values, items, seed)
        if without_sides:
            self._panel = self._panel.without_sides(np.array([OTHER_SIDE[row.score] for row in rows]))
        self.n = len(subjects)  # the things to rate: an item, or a system's output for it
        self.n_scored = self._panel.n  # those with two ratings or more
        self.n_raters = len(self._raters)
        self.n_ratings = len(rows)
        self.n_missing = self.n * self.n_raters - len(rows)
        self.is_numeric = self._panel.is_numeric

    @cached_property
    def percent(self) -> Estimate:
        return coefficients.percent_agreement(self._panel)

    @cached_property
    def alpha(self) -> dict[str, Estimate]:
        return coefficients.krippendorff_alpha(self._panel)

    @cached_property
    def kappa(self) -> dict[str, Estimate]:
        """Cohen's. With more than two raters, the mean over `pairs`, each counting by the items that it shares."""
        if self._anonymous:
            return dict.fromkeys(coefficients.WEIGHTINGS, Estimate(None, self.n_scored, _ANONYMOUS))
        return coefficients.cohen_kappa(self._panel)

    @cached_property
    def fleiss(self) -> Estimate:
        return coefficients.fleiss_kappa(self._panel)

    @cached_property
    def icc(self) -> dict[str, Estimate]:
        return coefficients.intraclass_correlation(self._panel)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self._panel, [] if self._anonymous else self._raters)

    @cached_property
    def raters(self) -> dict[str, Standing]:
        """Those who stand apart first, then by how far they are from the others."""
        found = standings(self._panel) if self.n_scored and not self._anonymous else {}
        order = sorted(found, key=lambda rater: (not found[rater].stands_apart, -(found[rater].distance.value or 0)))
        return {self._raters[rater]: found[rater] for rater in order}

    @cached_property
    def disputed(self) -> list[Dispute]:
        """Everything that the raters differ on, the widest difference first."""
        if not self.n_scored:
            return []
        distances = subject_distances(self._panel).round(12)
        members = np.split(self._panel.positions, np.cumsum(self._panel.sizes[:-1], dtype=np.intp))
        disputes = []
        for subject in np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)].tolist():
            rows = [self._rows[at] for at in members[subject].tolist()]
            scores = {row.rater: row.score for row in rows}
            disputes.append(Dispute(rows[0].item, rows[0].system, float(distances[subject]), scores))
        return disputes

    @property
    def named(self) -> dict[str, Estimate]:
        """All the coefficients, under names for people."""
        return {
            "raw agreement": self.percent,
            **{f"Krippendorff's alpha, {level}": alpha for level, alpha in self.alpha.items()},
            **{f"Cohen's kappa, {weighting}": kappa for weighting, kappa in self.kappa.items()},
            "Fleiss' kappa": self.fleiss,
            **{f"ICC({form})": icc for form, icc in self.icc.items()},
        }

    @cached_property
    def warnings(self) -> list[str]:
        if len(self._panel.both_ways.levels) < 2:
            return [f"chance-corrected agreement is undefined: {self.alpha['nominal'].reason}."]
        messages = []
        if self.n_scored < self.n:
            messages.append(f"{self.n_scored} of {self.n} scored; the rest have fewer than two ratings.")
        messages += few_items(self._panel.units.count)
        counts = np.bincount(self._panel.both_ways.values)
        if (rare := int(counts.sum() - counts.max())) < min(_FEW_RARE, counts.sum() / 10):
            messages.append(
                f"all ratings but {rare} are the same, so alpha, kappa and ICC rest on very few, "
                "and their intervals may be far too narrow."
            )
        if self.n_scored >= 2 * _FEW_SHARED and self.pairs and np.median(self.pairs.shared) < _FEW_SHARED:
            messages.append(f"most pairs of raters share under {_FEW_SHARED} items, so prefer alpha to Cohen's kappa.")
        return messages

    def to_dict(self, level: float = 0.95, top: int = DEFAULT_TOP) -> CriterionAgreementRecord:
        """Strict JSON values. `pairs` and `disputed` are cut to `top`, beside their full counts."""
        return {
            "n": self.n,
            "n_scored": self.n_scored,
            "n_raters": self.n_raters,
            "n_ratings": self.n_ratings,
            "n_missing": self.n_missing,
            "percent": self.percent.to_dict(level),
            "alpha": to_json(self.alpha, level),
            "kappa": to_json(self.kappa, level),
            "fleiss": self.fleiss.to_dict(level),
            "icc": to_json(self.icc, level),
            "n_pairs": len(self.pairs),
            "pairs": [
                {"raters": list(names), "percent": pair.percent.to_dict(level), "kappa": to_json(pair.kappa, level)}
                for names, pair in self.pairs.first(top)
            ],
            "raters": {
                name: {
                    "offset": own.offset.to_dict(level),
                    "distance": own.distance.to_dict(level),
                    "excess": own.excess.to_dict(level),
                    "stands_apart": own.stands_apart,
                }
                for name, own in self.raters.items()
            },
            "n_disputed": len(self.disputed),
            "disputed": to_json(self.disputed[:top], level),
        }

    def __repr__(self) -> str:
        lines = [f"{self.n_scored} of {self.n} scored, {counted(self.n_raters, 'rater')}, {self.n_missing} missing"]
        return "\n".join(lines + [f"  {name:<31}{estimate!r}" for name, estimate in self.named.items()])


class Agreement(Mapping[str, CriterionAgreement], Presentable):
    """Agreement between raters: a mapping from each criterion to its figures.

    Each figure has `value`, `interval(level)`, `n` and `reason`, which says why a value is None. `pooled()` takes all
    criteria as one, which counts their differences as agreement. One criterion has these attributes.

    Attributes:
        percent: The share of pairs of ratings that are equal, averaged over items.
        alpha: Krippendorff's, by "nominal", "ordinal", "interval" and "ratio". Gaps are allowed.
        pairs: `pairs[a, b]` has the `percent` and Cohen's `kappa` of two raters, by "plain", "linear" and "quadratic".
            It is not computed past three million pairs of ratings of the same item.
        kappa: The mean over the pairs of raters, each counting by the items that it shares.
        fleiss: Fleiss' kappa. It needs equally many ratings of each item.
        icc: By "1,1", "1,k", "2,1", "2,k", "3,1" and "3,k". Forms 2 and 3 need every rater on every item.
        raters: For each: the `offset` from the others' mean, the `distance` from their ratings, the `excess` of that
            over their distance from each other, and `stands_apart`.
        disputed: The items with differing ratings, by the mean distance between two of them.
        n_missing: How many ratings are gaps.

    >>> rows = [{"item": item, "rater": rater, "score": item} for item in range(5) for rater in ("ana", "ben")]
    >>> agreement(rows)["score"].alpha["interval"].value
    1.0
    """

    def __init__(self, ratings: Ratings, seed: int = DEFAULT_SEED) -> None:
        self.seed = check_whole(seed, "seed", 0)
        self._ratings = ratings
        blanks = Ratings(rows=ratings.blanks).by_criterion()
        groups = ratings.by_criterion()
        measure = partial(CriterionAgreement, anonymous=ratings.anonymous, without_sides=ratings.without_sides)
        self._criteria = {
            name: measure(groups.get(name, []), blanks.get(name, []), self.seed) for name in groups | blanks
        }
        shared = grouped((text, name) for name, own in self.items() for text in own.warnings)
        self.warnings = ratings.warnings + [f"{', '.join(names)}: {text}" for text, names in shared.items()]

    def __getitem__(self, criterion: str) -> CriterionAgreement:
        if criterion not in self._criteria:
            raise KeyError(f'there is no criterion "{criterion}"; {suggest(str(criterion), self)}')
        return self._criteria[criterion]

    def __iter__(self) -> Iterator[str]:
        return iter(self._criteria)

    def __len__(self) -> int:
        return len(self._criteria)

    def pooled(self) -> "Agreement":
        """All criteria as one, "pooled", as some papers report. Their differences then count as agreement."""
        if len({(self._ratings.scheme.bounds(name), own.is_numeric) for name, own in self.items()}) > 1:
            raise InputError("the criteria have different scales.", place="pooled", fix="take them one by one.")
        rows, blanks = (
            [row._replace(system=f"{row.system} ({row.criterion})".lstrip(), criterion="pooled") for row in own]
            for own in (self._ratings.rows, self._ratings.blanks)
        )
        return Agreement(replace(self._ratings, rows=rows, blanks=blanks), self.seed)

    def to_dict(self, level: float = 0.95, top: int = DEFAULT_TOP) -> AgreementRecord:
        criteria = {name: own.to_dict(level, top) for name, own in self.items()}
        return {"format": FORMAT, "warnings": self.warnings, "seed": self.seed, "criteria": criteria}

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {own!r}" for name, own in self.items())
