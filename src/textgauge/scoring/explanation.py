"""`explain`: one example's score, opened down to the words that matched."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from textgauge.core import registry
from textgauge.core.base_metric import BaseMetric
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Match, RawExplanation, Step
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.core.to_json import json_record
from textgauge.errors import warn
from textgauge.results import Presentable
from textgauge.rounding import write_number

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from textgauge.core.claims import ClaimRecord
    from textgauge.core.to_json import JsonNumber

    class ExplanationRecord(TypedDict):
        format: str
        metric: str
        value: JsonNumber
        parts: dict[str, Any]  # the metric's own
        signature: str
        warnings: list[str]
        prediction: str
        # The dataclasses of `core.explanation`, as `asdict` gives them:
        tokens: list[dict[str, Any]]
        matches: list[dict[str, Any]]
        steps: list[dict[str, Any]]
        references: list[dict[str, Any]]
        listings: list[dict[str, Any]]
        claims: NotRequired[list[ClaimRecord]]


class Explanation(Presentable):
    """One example's score with its tokens, its matches against each reference, and each step of the sum.

    Offsets are positions in the original texts, so `prediction[start:end]` is the text that matched. Of a reply
    that holds reasoning, `prediction` is the answer. `claims` has those that `faithfulness` found; their evidence
    points into `passages`.

    Attributes:
        value, parts, signature, warnings: As for a `Score`.
        tokens, matches, steps: The prediction's tokens, their matches with the best reference, and the arithmetic.
        references: For each reference alone: `value`, `tokens`, `matches`, `counts` and `steps`.

    >>> explanation = explain("rouge1", "The cat sat.", "A cat ran.")
    >>> round(explanation.value, 2), [match.unit for match in explanation.matches]
    (0.33, ['cat'])
    """

    def __init__(self, score: Score, raw: RawExplanation) -> None:
        self.metric = score.metric
        self.value = score.per_example[0]
        self.parts = score.parts
        self.signature = score.signature
        self.warnings = score.warnings
        self.prediction = raw.prediction
        self.tokens = list(raw.tokens)
        self.references = list(raw.references)
        self.listings = list(raw.listings)
        self.claims, self.passages = list(raw.claims), list(raw.passages)
        self.joining_steps = list(raw.steps)
        if (part := self.metric.part) and (raw.steps or raw.references):
            self.joining_steps.append(
                Step(part, f"the part of that {self.metric.name} which is the value", "", self.value)
            )

    @property
    def best(self) -> Against | None:
        """The reference that scores best by itself; the first on a tie."""
        sign = 1 if self.metric.traits.scale.higher_is_better else -1
        return max(
            self.references,
            key=lambda reference: (reference.value is not None, sign * (reference.value or 0)),
            default=None,
        )

    @property
    def matches(self) -> list[Match]:
        """The matches with the best reference. `references[k].matches` has those of each."""
        return list(self.best.matches) if self.best else []

    @property
    def steps(self) -> list[Step]:
        """The sum: the steps of a single reference, or those that join several."""
        only = self.references[0].steps if len(self.references) == 1 else ()
        return [*only, *self.joining_steps]

    def to_dict(self) -> "ExplanationRecord":
        """The explanation as strict JSON values."""
        record: ExplanationRecord = {
            "format": "textgauge.explanation/1",
            "metric": str(self.metric),
            "value": self.value,
            "parts": self.parts,
            "signature": self.signature,
            "warnings": self.warnings,
            "prediction": self.prediction,
            "tokens": list(map(asdict, self.tokens)),
            "matches": list(map(asdict, self.matches)),
            "steps": list(map(asdict, self.steps)),
            "references": list(map(asdict, self.references)),
            "listings": list(map(asdict, self.listings)),
        }
        if self.claims:
            record["claims"] = [claim.to_dict() for claim in self.claims]
        return json_record(record)

    def __repr__(self) -> str:
        lines = [f"{self.metric} = {write_number(self.value)}"]
        if len(self.references) > 1:
            lines += [
                f"reference {k}: {write_number(reference.value)}" for k, reference in enumerate(self.references, 1)
            ]
        if self.matches:
            lines.append(f"matched: {' | '.join(match.unit for match in self.matches)}")
        lines += [f"{claim.verdict}: {claim.text}" for claim in self.claims]
        for listing in [*(self.best.listings if self.best else ()), *self.listings]:
            lines.append(f"{listing.title} ({', '.join(listing.columns)}):")
            lines += ["  " + "  ".join(map(_spelled, row)) for row in listing.rows]
        return "\n  ".join([*lines, *map(str, self.steps)])


def _spelled(cell: object) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else repr(cell)


def explain(
    metric: str | BaseMetric, prediction: Any, reference: Any = None, *, input: Any = None, context: Any = None
) -> Explanation:
    """Explain one prediction's score.

    Args:
        metric: A spec such as "rougeL:stem=true", or a `Metric`.
        prediction: One output.
        reference: Its reference. For text, a string or a list of them.
        input, context: Its question and its passages, for metrics that read them.

    >>> explain("rouge1", "The cat sat.", "A cat sat down.")
    rouge1 = 0.5714
      matched: cat | sat
      P = matches / the prediction's words = 2 / 3 = 0.6667
      R = matches / the reference's words = 2 / 4 = 0.5000
      F = 2 P R / (P + R) = 2 × 0.6667 × 0.5 / (0.6667 + 0.5) = 0.5714
    """
    chosen = (metric if isinstance(metric, BaseMetric) else registry.metric(metric)).for_one_example()
    example = Examples([prediction], *(None if given is None else [given] for given in (reference, input, context)))
    answered = chosen.answers(example)
    chosen.check(answered, explained=True)
    score = Score(measure_all([(chosen, example)])[0])
    scored = score.metric.preprocessed(answered)
    raw = score.metric.whole().explanation(scored) or RawExplanation(str(answered.predictions[0]), score.per_example[0])
    warn(score.warnings)
    return Explanation(score, raw)
