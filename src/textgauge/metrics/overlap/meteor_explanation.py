"""One example's METEOR, match by match."""

from typing import TYPE_CHECKING

import numpy as np

from textgauge.core.explanation import Against, Count, Listing, Match, RawExplanation, Step, figure
from textgauge.kernels.stages import Link, chunks
from textgauge.metrics.overlap.steps import best_step
from textgauge.text.offsets import Token

if TYPE_CHECKING:
    from textgauge.metrics.overlap.meteor import Meteor


def meteor_explanation(metric: "Meteor", prediction: str, references: list[str]) -> RawExplanation:
    ours = metric.locate(prediction)
    against = [_against(metric, ours, reference) for reference in references]
    values = [each.value or 0 for each in against]
    return RawExplanation(
        prediction, max(values), ours, against, [best_step("METEOR", values)] if len(values) > 1 else []
    )


def _against(metric: "Meteor", ours: list[Token], reference: str) -> Against:
    theirs = metric.locate(reference)
    links = metric.alignment().links([token.text for token in ours], [token.text for token in theirs])
    matches = [_match(ours[i], theirs[j], stage) for i, j, stage in links]
    rows = [
        (number, " ".join(ours[i].text for i, _, _ in chunk), " ".join(theirs[j].text for _, j, _ in chunk))
        for number, chunk in enumerate(chunks(links), 1)
    ]
    steps = _steps(metric, links, len(rows), len(ours), len(theirs))
    count = Count("words", len(matches), len(ours), len(theirs))
    listings = [Listing("chunks", ("chunk", "prediction", "reference"), rows)] if rows else []
    return Against(reference, steps[-1].value, theirs, matches, [count], steps, listings)


def _match(ours: Token, theirs: Token, stage: str) -> Match:
    unit = ours.text if ours.text == theirs.text else f"{ours.text} ~ {theirs.text}"
    return Match(unit, (ours.span,), (theirs.span,), stage)


def _steps(metric: "Meteor", links: list[Link], chunk_count: int, ours: int, theirs: int) -> list[Step]:
    matches = len(links)
    by_stage = " + ".join(str(sum(link.stage == stage for link in links)) for stage in metric.running)
    found = Step("matches", " + ".join(metric.running), by_stage, matches)
    if not matches:
        return [found, Step("METEOR", "0 without matches", "0", 0.0)]
    counts = np.array([[matches], [chunk_count], [ours], [theirs]], dtype=np.float64)
    numbers = {name: float(each[0]) for name, each in metric.formula(*counts).items()}
    p, r, f, penalty = (figure(numbers[name]) for name in ("precision", "recall", "f", "penalty"))
    mean = f"{p} × {r} / ({figure(metric.alpha)} × {p} + {figure(1 - metric.alpha)} × {r})"
    disorder = f"{figure(metric.gamma)} × ({chunk_count} / {matches})^{figure(metric.beta)}"
    return [
        found,
        Step("P", "matches / the prediction's words", f"{matches} / {ours}", numbers["precision"]),
        Step("R", "matches / the reference's words", f"{matches} / {theirs}", numbers["recall"]),
        Step("F", "P R / (alpha P + (1 - alpha) R)", mean, numbers["f"]),
        Step("penalty", "gamma × (chunks / matches)^beta", disorder, numbers["penalty"]),
        Step("METEOR", "F × (1 - penalty)", f"{f} × (1 - {penalty})", numbers["value"]),
    ]
