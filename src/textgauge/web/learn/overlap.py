"""BLEU and ROUGE on one example, opened up."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias, TypedDict, get_args

from pydantic import Field

from textgauge.core import registry
from textgauge.kernels.overlap import ngrams
from textgauge.render.blocks import Block, Cell, Highlighted, Number, Table
from textgauge.render.html.blocks import Tile, write_tiles
from textgauge.reports.scores.explanation import steps_block
from textgauge.scoring.explanation import Explanation, explain
from textgauge.web.calculator.wording import TYPED_TEXTS
from textgauge.web.learn.limits import check_size, check_texts
from textgauge.web.responses import Body
from textgauge.web.wording import Controls

if TYPE_CHECKING:
    from textgauge.scoring.explanation import ExplanationRecord

    class BleuAnswer(ExplanationRecord):
        clipping: list["_Ngram"]
        html: str

    class RougeAnswer(ExplanationRecord):
        variants: dict[str, dict[str, float | None]]  # of each: the precision, recall and value
        html: str


Variant: TypeAlias = Literal["rouge1", "rouge2", "rougeL", "rougeS4", "rougeSU4"]

_MOST_REFERENCES = 10
_WORDS = Controls(
    {"tokenize=zh": "“Chinese (zh)”", "tokenize=char": "“Characters”"},
    {**TYPED_TEXTS, "use_tokenizer": "Set “Tokeniser” to "},
)


class BleuExample(Body):
    prediction: str
    """The text to score."""
    references: list[str]
    """Up to 10 right answers."""
    order: Annotated[int, Field(ge=1, le=4)] = 4
    """The longest n-gram."""
    smooth: Literal["exp", "floor", "add-k", "none"] = "exp"
    """What an order without matches counts as."""
    tokenize: Literal["auto", "13a", "intl", "zh", "char", "none"] = "auto"
    """How text is split into words."""


class RougeExample(Body):
    prediction: str
    """The text to score."""
    reference: str
    """The right answer."""
    metric: Variant = "rouge1"
    """The variant to explain."""
    stem: bool = False
    """Stem English words."""


def _texts(result: Explanation, kind: str | None = None) -> list[Block]:
    """Both sides, with the matches of one kind marked, or all of them."""
    found = [[match for match in reference.matches if kind in (None, match.kind)] for reference in result.references]
    ours = [span for matches in found for match in matches for span in match.prediction]
    blocks: list[Block] = [Highlighted("Candidate", result.prediction, ours)]
    for number, (reference, matches) in enumerate(zip(result.references, found, strict=True), 1):
        label = f"Reference {number}" if len(found) > 1 else "Reference"
        blocks.append(Highlighted(label, reference.reference, [span for match in matches for span in match.reference]))
    return blocks


class _Ngram(TypedDict):
    n: int
    ngram: str
    in_prediction: int
    in_reference: int  # in the one that has it most often
    matches: int


def _clipping(result: Explanation, n: int) -> list[_Ngram]:
    """Each distinct n-gram of the prediction. What counts is read from the metric's own matches."""
    ours, *theirs = (
        Counter(map(" ".join, ngrams([token.text for token in side], n)))
        for side in (result.tokens, *(reference.tokens for reference in result.references))
    )
    matched = [
        Counter(match.unit for match in reference.matches if match.kind == f"{n}-gram")
        for reference in result.references
    ]
    return [
        {
            "n": n,
            "ngram": gram,
            "in_prediction": count,
            "in_reference": max(counts[gram] for counts in theirs),
            "matches": max(counts[gram] for counts in matched),
        }
        for gram, count in ours.items()
    ]


def _precisions(matches: list[int], totals: list[int], precisions: list[float]) -> Table:
    rows: list[list[Cell]] = []
    notes = set()
    for n, (found, total, used) in enumerate(zip(matches, totals, precisions, strict=True), 1):
        smoothed = used != (found / total if total else 0)
        figure = Number(used, True, mark="*" if smoothed else "") if total or smoothed else None
        rows.append([f"{n}-grams", found, total, figure])
        if smoothed:
            notes.add("* Smoothed, so not simply matches over total.")
        elif not total:
            notes.add("An order that the candidate is too short to have is left out.")
    return Table("N-gram precisions", ["order", "matches", "total", "precision %"], rows, sorted(notes))


def _clipped(clipping: list[_Ngram]) -> Table:
    """Every word, and those longer n-grams that lose by clipping."""
    marks = ["*" if gram["in_prediction"] > gram["matches"] > 0 else "" for gram in clipping]
    rows: list[list[Cell]] = [
        [ngram["ngram"], ngram["in_prediction"], ngram["in_reference"], Number(ngram["matches"], mark=mark, digits=0)]
        for ngram, mark in zip(clipping, marks, strict=True)
        if ngram["n"] == 1 or mark
    ]
    notes = ["* Clipped: it counts only as often as one reference has it."] if any(marks) else []
    return Table("Clipping", ["n-gram", "in candidate", "in a reference", "counts"], rows, notes)


def bleu(asked: BleuExample) -> "BleuAnswer":
    check_size(asked.prediction, "prediction")
    check_texts(asked.references, "references", _MOST_REFERENCES)
    metric = registry.metric("bleu", order=asked.order, smooth=asked.smooth, tokenize=asked.tokenize)
    result = explain(metric, asked.prediction, asked.references)
    clipping = [ngram for n in range(1, asked.order + 1) for ngram in _clipping(result, n)]
    parts = result.parts
    lengths = f"length {parts['prediction_length']} against {parts['reference_length']}"
    tiles = [
        Tile("BLEU", Number(result.value, True)),
        Tile("Brevity penalty", Number(parts["brevity_penalty"]), lengths),
    ]
    report = _texts(result, "1-gram")
    if clipping:
        report.append(_clipped(clipping))
    report.append(_precisions(parts["matches"], parts["totals"], parts["precisions"]))
    report += steps_block(result.steps[-2:], "candidate")
    return {**result.to_dict(), "clipping": clipping, "html": write_tiles(tiles) + _WORDS.html(report, result.warnings)}


def rouge(asked: RougeExample) -> "RougeAnswer":
    check_size(asked.prediction, "prediction")
    check_size(asked.reference, "reference")
    metrics = {name: registry.metric(name, stem=asked.stem) for name in get_args(Variant)}
    result = explain(metrics[asked.metric], asked.prediction, asked.reference)
    scores = {name: metric.score([asked.prediction], [asked.reference], threads=1) for name, metric in metrics.items()}
    variants = {
        name: {"precision": score.parts["precision"], "recall": score.parts["recall"], "value": score.value}
        for name, score in scores.items()
    }
    parts = result.parts
    tiles = [
        Tile("Recall", Number(parts["recall"], True), f"{parts['matches']} of {parts['reference_units']}"),
        Tile("Precision", Number(parts["precision"], True), f"{parts['matches']} of {parts['prediction_units']}"),
        Tile("F1", Number(result.value, True)),
    ]
    rows: list[list[Cell]] = [
        [name.replace("rouge", "ROUGE-"), *(Number(variant[key], True) for key in ("recall", "precision", "value"))]
        for name, variant in variants.items()
    ]
    table = Table("The same pair under each variant", ["variant", "recall %", "precision %", "F1 %"], rows)
    report = [*_texts(result), *steps_block(result.steps, "candidate"), table]
    return {**result.to_dict(), "variants": variants, "html": write_tiles(tiles) + _WORDS.html(report, result.warnings)}
