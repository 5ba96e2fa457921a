"""Responses with their unsupported claims marked, and each claim's verdict and evidence."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from textgauge.core.score import Score
from textgauge.core.worst import WORST
from textgauge.render.blocks import Block, Cell, Heading, Highlighted, Number, Table, preview
from textgauge.scoring.evaluation import Evaluation
from textgauge.text.offsets import Span

if TYPE_CHECKING:  # a report without claims need not load them
    from typing import TypedDict

    from textgauge.core.claims import CheckedResponse, Claim, ClaimRecord

    class _ResponseRecord(TypedDict):
        system: str
        metric: str
        label: object
        place: str
        value: float
        response: str
        claims: list[ClaimRecord]

    class UnsupportedPart(TypedDict, total=False):
        least_supported: list[_ResponseRecord]


_AROUND = 200  # characters of a passage that are shown on each side of its evidence
_CLAIM_PREVIEW = 70


class _Listed(NamedTuple):
    value: float
    label: object
    place: str
    response: "CheckedResponse"


def _marked_response(response: "CheckedResponse", label: str) -> Highlighted:
    spans = [claim.span for claim in response.unsupported if claim.span]
    return Highlighted(label, response.text, spans, marks_faults=True)


def _where(claim: "Claim") -> str:
    return ", ".join(f"passage {quote.passage + 1} [{quote.span.start}:{quote.span.end}]" for quote in claim.evidence)


def claim_blocks(response: "CheckedResponse", passages: Sequence[str], noun: str) -> Iterator[Block]:
    """One response in full: every claim, and the passages with their evidence marked."""
    yield _marked_response(response, noun)
    for number, passage in enumerate(passages):
        spans = [quote.span for claim in response.claims for quote in claim.evidence if quote.passage == number]
        if spans:
            yield _excerpt(f"passage {number + 1}", passage, spans)
    rows: list[list[Cell]] = [
        [preview(claim.text, _CLAIM_PREVIEW), claim.verdict, Number(claim.support, digits=2), _where(claim)]
        for claim in response.claims
    ]
    columns = ["claim", "verdict", "support", "evidence"]
    if any(claim.reason for claim in response.claims):
        columns.append("reason")
        rows = [[*row, claim.reason] for row, claim in zip(rows, response.claims, strict=True)]
    yield Table("", columns, rows, [f"Marked: in the {noun}, what is not supported; in a passage, the evidence."])


def claims_beside_evidence(response: "CheckedResponse", label: str) -> Iterator[Block]:
    """One response with its unsupported claims marked, and each claim beside the words of its evidence."""
    yield _marked_response(response, label)
    rows: list[list[Cell]] = [
        [claim.text, claim.verdict, Number(claim.support, digits=2), _quoted(claim)] for claim in response.claims
    ]
    yield Table("", ["claim", "verdict", "support", "evidence"], rows)


def _quoted(claim: "Claim") -> str:
    quotes = [f"“{quote.text}”" for quote in claim.evidence]
    return " ".join([*quotes, claim.reason]).strip() or "none"


def _excerpt(label: str, passage: str, spans: Sequence[Span]) -> Highlighted:
    """The passage without the long spans that are not evidence."""
    text, marks = "", []
    for piece, is_marked in Highlighted(label, passage, spans).pieces():
        if is_marked:
            marks.append(Span(len(text), len(text) + len(piece)))
        text += piece if is_marked or len(piece) <= 2 * _AROUND else f"{piece[:_AROUND]} […] {piece[-_AROUND:]}"
    return Highlighted(label, text, marks)


def _least_supported(score: Score, within: str = "") -> list[_Listed]:
    if score.members:
        listed = [
            example
            for name, member in score.members.items()
            for example in _least_supported(member, f"{within}{name}, ")
        ]
        return sorted(listed, key=lambda example: example.value)[:WORST]
    if not score.checked_responses:
        return []
    return [
        _Listed(value, score.places.label(index), f"{within}{score.places.noun} {score.places.label(index)}", response)
        for index, value in score.lowest()
        if (response := score.checked_responses.get(index)) and response.unsupported
    ]


def _by_metric(evaluation: Evaluation) -> dict[str, list[_Listed]]:
    """Metrics that differ only in their part have the same claims, so the first stands for them."""
    firsts: dict[str, str] = {}
    for spec, score in evaluation.items():
        firsts.setdefault(str(score.metric.whole()), spec)
    return {spec: listed for spec in firsts.values() if (listed := _least_supported(evaluation[spec]))}


def unsupported_blocks(evaluations: Mapping[str, Evaluation]) -> Iterator[Block]:
    """The few worst responses of each system, under each metric that finds claims."""
    for name, evaluation in evaluations.items():
        for spec, listed in _by_metric(evaluation).items():
            yield Heading(f"Unsupported claims in the worst responses of {name}: {spec}")
            for example in listed:
                yield _marked_response(example.response, example.place)
                for claim in example.response.unsupported:
                    if claim.span is None:
                        yield Highlighted(claim.verdict, claim.text)
                    for quote in claim.evidence:
                        yield Highlighted(f"contradicted by passage {quote.passage + 1}", quote.text)


def unsupported_data(evaluations: Mapping[str, Evaluation]) -> "UnsupportedPart":
    """The same responses, for a JSON report."""
    records: list[_ResponseRecord] = [
        {
            "system": name,
            "metric": spec,
            "label": example.label,
            "place": example.place,
            "value": example.value,
            "response": example.response.text,
            "claims": [claim.to_dict() for claim in example.response.claims],
        }
        for name, evaluation in evaluations.items()
        for spec, listed in _by_metric(evaluation).items()
        for example in listed
    ]
    return {"least_supported": records} if records else {}
