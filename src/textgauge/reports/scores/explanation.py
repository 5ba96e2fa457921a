"""An explanation: both texts with their matches marked, the counts, and the sum."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from textgauge.core.claims import CheckedResponse
from textgauge.core.explanation import Against, Listing, Match, Step, figure
from textgauge.grouping import grouped
from textgauge.render.blocks import Block, Cell, Heading, Highlighted, Number, Report, Table
from textgauge.render.records import Record, with_summary
from textgauge.reports.scores.claims import claim_blocks
from textgauge.rounding import write_number
from textgauge.scoring.explanation import Explanation

_LISTED_UNITS = 12


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        if 0 < abs(value) < 1e-3:
            return f"{value:.2e}"
        return int(value) if value.is_integer() and abs(value) > 1 else Number(value, digits=4)
    return value if value is None or type(value) is int else str(value)


def _listing(listing: Listing) -> Table:
    return Table(listing.title, listing.columns, [list(map(_cell, row)) for row in listing.rows])


def steps_block(steps: Sequence[Step], noun: str) -> list[Block]:
    """The sum, calling the prediction by `noun`."""
    return ["\n".join(map(str, steps)).replace("prediction", noun)] if steps else []


def _marked(matches: Sequence[Match]) -> list[Match]:
    """Single characters match almost anywhere, so chrF marks its longest character n-grams that match."""
    kinds = [match.kind for match in matches if match.kind.startswith("character")]
    return [match for match in matches if not kinds or match.kind == kinds[-1]]


def _units(matches: Sequence[Match], listed: int) -> Table:
    by_kind = grouped(
        (match.kind, match.unit if match.weight is None else f"{match.unit} ({write_number(match.weight, 3)})")
        for match in matches
    )
    rows: list[list[Cell]] = []
    for kind, units in by_kind.items():
        more = f" and {len(units) - listed} more (all are in the JSON)" if len(units) > listed else ""
        rows.append([kind, " | ".join(units[:listed]) + more])
    return Table("", ["matched", ""], rows)


def _against(explanation: Explanation, against: Against, listed: int, noun: str) -> Iterator[Block]:
    marked = _marked(against.matches)
    yield Highlighted(noun, explanation.prediction, [span for match in marked for span in match.prediction])
    yield Highlighted("reference", against.reference, [span for match in marked for span in match.reference])
    if len(marked) < len(against.matches):
        yield f"Marked: each {marked[0].kind} that matches."
    if against.counts:
        rows = [
            [count.kind, *map(_count, (count.matches, count.prediction_units, count.reference_units))]
            for count in against.counts
        ]
        yield Table("", ["unit", "matches", f"in {noun}", "in reference"], rows)
    if against.matches:
        yield _units(against.matches, listed)
    yield from map(_listing, against.listings)
    yield from steps_block(against.steps, noun)


def _count(number: float) -> Cell:
    return Number(number, digits=4 if number % 1 else 0)


def _headline(explanation: Explanation, value: float | None) -> Heading:
    is_scaled = value is not None and explanation.metric.scale.percent
    scaled = f" ({Number(value, percent=True).figure(None)} in tables)" if is_scaled else ""
    return Heading(f"{explanation.metric} = {write_number(value)}{scaled}")


def mean_value(explanations: Sequence[Explanation]) -> float | None:
    values = [explanation.value for explanation in explanations if explanation.value is not None]
    return fmean(values) if values else None


def average_report(explanations: Sequence[Explanation], listed: int, noun: str) -> Report:
    """One text's mean score over its references, from its explanation against each of them alone."""
    first, mean = explanations[0], mean_value(explanations)
    terms = [figure(explanation.value) for explanation in explanations if explanation.value is not None]
    blocks: list[Block] = [_headline(first, mean)]
    if terms:
        blocks.append(f"The mean over the references = ({' + '.join(terms)}) / {len(terms)} = {write_number(mean)}")
    for position, explanation in enumerate(explanations, 1):
        _, *details, _ = explanation_report(explanation, listed, noun)
        alone = f"Against reference {position} alone: {first.metric.name} = {write_number(explanation.value)}"
        blocks += [Heading(alone), *details]
    return [*blocks, f"Against each reference: {first.signature}"]


def explanation_report(explanation: Explanation, listed: int = _LISTED_UNITS, noun: str = "prediction") -> Report:
    blocks: list[Block] = [_headline(explanation, explanation.value)]
    several = len(explanation.references) > 1
    for position, against in enumerate(explanation.references, 1):
        if several:
            blocks.append(
                Heading(
                    f"Against reference {position} alone: {explanation.metric.name} = {write_number(against.value)}"
                )
            )
        blocks += _against(explanation, against, listed, noun)
    if explanation.claims:
        response = CheckedResponse(explanation.prediction, tuple(explanation.claims))
        blocks += claim_blocks(response, explanation.passages, noun)
    elif not explanation.references and explanation.prediction:
        blocks.append(Highlighted(noun, explanation.prediction))
    elif several and explanation.joining_steps:
        blocks.append(Heading("Against all the references"))
    blocks += [*map(_listing, explanation.listings), *steps_block(explanation.joining_steps, noun)]
    if not (explanation.references or explanation.joining_steps) and explanation.parts:
        blocks.append(Table("", ["part", "value"], [[name, _cell(part)] for name, part in explanation.parts.items()]))
    return [*blocks, explanation.signature]


def explanation_records(explanation: Explanation) -> Iterator[Record]:
    """A record per reference and kind of unit."""
    whole = explanation.to_dict()
    summary = {
        "parts": whole["parts"],
        "steps": whole["steps"],
        "listings": whole["listings"],
        "references": whole["references"],
    }
    if "claims" in whole:
        summary["claims"] = whole["claims"]
    return with_summary(_counts(explanation), summary)


def _counts(explanation: Explanation) -> Iterator[Record]:
    common = {"metric": str(explanation.metric), "value": explanation.value}
    for position, against in enumerate(explanation.references, 1):
        alone = {**common, "reference": position, "value_against_reference": against.value}
        for count in against.counts:
            yield alone | vars(count) | {"signature": explanation.signature}
        if not against.counts:
            yield alone | {"signature": explanation.signature}
    if not explanation.references:
        yield common | {"signature": explanation.signature}
