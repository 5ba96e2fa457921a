"""A rubric's weighted mean, and two raters' agreement."""

from collections import Counter
from typing import Annotated, TypedDict

from pydantic import Field

from textgauge.errors import InputError, shown, suggest
from textgauge.ratings.agreement import agreement
from textgauge.render.blocks import Cell, Heatmap, Number, Report, Table
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.reports.estimates import number
from textgauge.rounding import write_number
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.loading import load_rubric
from textgauge.rubrics.rubric import write_scale
from textgauge.stats.estimate import EstimateRecord
from textgauge.web.learn.judging import RubricName
from textgauge.web.learn.limits import check_size
from textgauge.web.responses import Body

_LEVEL = 0.95
_SCALE = (1, 5)
_MOST_ITEMS = 500

Point = Annotated[int, Field(ge=_SCALE[0], le=_SCALE[1])]


class Scored(Body):
    scores: dict[str, float]
    """A score for each criterion."""
    weights: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = Field({})
    """Weights in place of the rubric's own. They need not add up to anything."""
    rubric: RubricName = "reference"
    """A built-in rubric."""


class TwoRaters(Body):
    a: list[Point]
    """One rater's scores from 1 to 5, one for each item."""
    b: list[Point]
    """The other rater's, for the same items."""


class RubricAnswer(TypedDict):
    overall: float
    shares: dict[str, float]
    unweighted: float
    html: str


class KappaAnswer(TypedDict):
    n: int
    percent: EstimateRecord
    kappa: dict[str, EstimateRecord]
    warnings: list[str]
    html: str


def rubric(asked: Scored) -> RubricAnswer:
    usual = BUILT_IN[asked.rubric]
    for place, given in (("scores", asked.scores), ("weights", asked.weights)):
        for name in given:
            if name not in usual.names:
                raise InputError(
                    f"there is no criterion {shown(name)}.", place=place, fix=suggest(name[:60], usual.names)
                )
    written = usual.to_dict()
    for entry in written["criteria"]:
        entry["weight"] = asked.weights.get(entry["name"], entry["weight"])
    weighted = load_rubric(written)
    overall, shares = weighted.overall(asked.scores), weighted.shares
    unweighted = load_rubric({"criteria": usual.names}).overall(asked.scores)

    tiles = [
        Tile("Overall", Number(overall, digits=2), f"on a scale of {write_scale(usual.scale)}"),
        Tile("With equal weights", Number(unweighted, digits=2)),
    ]
    rows: list[list[Cell]] = []
    for criterion in weighted.criteria:
        score = asked.scores[criterion.name]
        meaning = dict(criterion.levels).get(score)
        rows.append(
            [criterion.name, Number(shares[criterion.name], True), f"{score:g}: {meaning}" if meaning else f"{score:g}"]
        )
    terms = " + ".join(f"{share:.3g} × {asked.scores[name]:g}" for name, share in shares.items())
    report: Report = [
        Table("", ["criterion", "share %", "your score"], rows),
        f"overall = {terms} = {write_number(overall, 2)}",
    ]
    html = write_tiles(tiles) + write_blocks(report)
    return {"overall": overall, "shares": shares, "unweighted": unweighted, "html": html}


def kappa(asked: TwoRaters) -> KappaAnswer:
    check_size(asked.a, "a", _MOST_ITEMS, "scores")
    if not asked.a or len(asked.a) != len(asked.b):
        cause = f"the first rater has {len(asked.a)} scores, and the second has {len(asked.b)}."
        raise InputError(cause, fix="give each of them one score for every item.")
    rows = [
        {"item": item, "rater": rater, "score": score}
        for rater, scores in (("A", asked.a), ("B", asked.b))
        for item, score in enumerate(scores)
    ]
    result = agreement(rows, _SCALE)["score"]
    tiles = [Tile("Same score", number(result.percent, _LEVEL, percent=True))]
    tiles += [
        Tile(f"{name.title()} kappa", number(estimate, _LEVEL, digits=2)) for name, estimate in result.kappa.items()
    ]
    points, pairs = range(_SCALE[0], _SCALE[1] + 1), Counter(zip(asked.a, asked.b, strict=True))
    names, counts = list(map(str, points)), [[pairs[a, b] for b in points] for a in points]
    chart = Heatmap("Items by the two scores: the diagonal is agreement", names, names, counts, "Rater A", "Rater B")
    return {
        "n": result.n,
        "percent": result.percent.to_dict(_LEVEL),
        "kappa": {name: estimate.to_dict(_LEVEL) for name, estimate in result.kappa.items()},
        "warnings": result.warnings,
        "html": write_tiles(tiles) + write_blocks([chart], result.warnings),
    }
