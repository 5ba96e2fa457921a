"""Every example on which a system beat the baseline, or lost to it, with its texts in full."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from textgauge.core.examples import Examples
from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.render.blocks import Block, Heading, Highlighted, Number
from textgauge.render.records import Record
from textgauge.reports.scores.example_text import spelled
from textgauge.scoring.chunks import System
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.difference import Difference, Mover
from textgauge.text.offsets import Span

LISTED_COLUMNS = (
    *("system", "baseline", "metric", "outcome", "example", "baseline_value", "value", "delta"),
    *("source", "reference", "baseline_prediction", "prediction"),
)


class _Texts(NamedTuple):
    source: Any
    reference: Any
    baseline_prediction: Any
    prediction: Any


@dataclass(frozen=True)
class Listing:
    """One system's wins or its losses under one metric, the largest first."""

    outcome: str  # wins or losses
    baseline: str
    difference: Difference
    movers: Sequence[Mover]
    before: Examples
    after: Examples
    sources: Sequence[Any] | None
    has_runs: bool

    def _texts(self, index: int) -> _Texts:
        references = self.after.references
        return _Texts(
            self.sources[index] if self.sources else None,
            references[index] if references else None,
            (self.before.outputs or self.before.predictions)[index],
            (self.after.outputs or self.after.predictions)[index],
        )

    def records(self) -> Iterator[Record]:
        difference = self.difference
        for mover in self.movers:
            yield {
                "system": difference.system_name,
                "baseline": self.baseline,
                "metric": difference.spec,
                "outcome": "win" if self.outcome == "wins" else "loss",
                "example": mover.label,
                "baseline_value": mover.baseline,
                "value": mover.system,
                "delta": mover.delta,
                **self._texts(mover.index)._asdict(),
            }

    def blocks(self, digits: int | None) -> Iterator[Block]:
        difference, metric = self.difference, self.difference.system.metric
        percent, noun = metric.scale.percent, difference.system.places.noun
        scale = f"{difference.spec} ×100" if percent else difference.spec
        yield Heading(
            f"All {self.outcome} of {difference.system_name} against {self.baseline}, by {scale}: {len(self.movers)}"
        )
        if self.has_runs:
            yield "Scores are means over the runs, beside the first run's outputs."
        for mover in self.movers:
            before, after = (Number(value, percent).figure(digits) for value in (mover.baseline, mover.system))
            change = Number(mover.delta, percent, signed=True).figure(digits)
            yield f"{noun} {mover.label}: from {before} to {after} ({change})"
            source, reference, *outputs = self._texts(mover.index)
            if source is not None:
                yield Highlighted("source", " ".join(map(str, source)) if isinstance(source, list) else spelled(source))
            words = _items(source) if metric.traits.kind.name in ("tags", "entities") else []
            for label, value in zip(
                ("reference", self.baseline, difference.system_name), (reference, *outputs), strict=True
            ):
                if words and len(words) == len(_items(value)) == len(_items(reference)):
                    yield _tagged(label, words, _items(value), _items(reference))
                elif value is not None:
                    yield Highlighted(label, spelled(value))


def _items(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.split()
    is_flat = isinstance(value, list | tuple) and all(isinstance(item, str | int) for item in value)  # spans are not
    return list(map(str, value)) if is_flat else []


def _tagged(label: str, words: Sequence[str], tags: Sequence[str], gold: Sequence[str]) -> Highlighted:
    """Each word with its tag. Those whose tag is not the reference's are marked."""
    text, wrong = "", []
    for word, tag, right in zip(words, tags, gold, strict=True):
        start, text = len(text), f"{text}{word}/{tag} "
        if tag != right:
            wrong.append(Span(start, len(text) - 1))
    return Highlighted(label, text.rstrip(), wrong)


def listings(
    comparison: Comparison, systems: Mapping[str, System], outcomes: Sequence[str], sources: Sequence[str] | None
) -> Iterator[Listing]:
    """For each system, under the first metric. `sources` stand in for the examples' own inputs."""
    for name, differences in comparison.items():
        difference = next(iter(differences.values()))
        if not difference.wins + difference.ties + difference.losses:
            cause = f"{difference.spec} gives single examples no score, so there are no wins or losses."
            raise InputError(cause, place=Option("list"), fix="put another metric first.")
        kind = difference.system.metric.traits.kind
        before, after = systems[comparison.baseline].examples(kind), systems[name].examples(kind)
        inputs, has_runs = sources or after.inputs or before.inputs, systems[name].run is not None
        for outcome in dict.fromkeys(outcomes):
            if outcome == "wins":
                movers = difference.most_improved(difference.wins)
            else:
                movers = difference.most_worsened(difference.losses)
            yield Listing(outcome, comparison.baseline, difference, movers, before, after, inputs, has_runs)
