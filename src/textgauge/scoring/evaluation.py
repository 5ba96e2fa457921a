"""The result of several metrics on one system."""

from collections.abc import Iterator, Mapping
from typing import Any

from textgauge.arrays import Indices
from textgauge.core.score import Score, resample
from textgauge.errors import suggest
from textgauge.scoring.slices import Slicing


class Evaluation(Mapping[str, Score]):
    """Scores keyed by the spec as given. `slices[field][value]` is the evaluation of one slice."""

    def __init__(self, scores: Mapping[str, Score], slicing: Slicing | None = None) -> None:
        self._scores = dict(scores)
        self.n = next(iter(scores.values())).n
        self.warnings = list(dict.fromkeys(message for score in scores.values() for message in score.warnings))
        self.slices = {
            field: {value: self.take(members) for value, members in groups.items()}
            for field, groups in (slicing or {}).items()
        }

    def take(self, indices: Indices) -> "Evaluation":
        return Evaluation({spec: score.take(indices) for spec, score in self.items()})

    def __getitem__(self, spec: str) -> Score:
        if spec not in self._scores:
            raise KeyError(f"{spec!r} was not evaluated; {suggest(str(spec), self._scores)}")
        return self._scores[spec]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def _scores_dict(self, level: float) -> dict[str, Any]:
        resample([score for score in self.values() if not score.metric.is_rate])
        return {spec: score.to_dict(level) for spec, score in self.items()}

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The scores and slices as strict JSON values."""
        slices = {
            field: {str(value): each._scores_dict(level) for value, each in groups.items()}
            for field, groups in self.slices.items()
        }
        return {"n": self.n, "scores": self._scores_dict(level), "slices": slices, "warnings": self.warnings}

    def __repr__(self) -> str:
        lines = [repr(score) for score in self.values()]
        for field, groups in self.slices.items():
            for value, each in groups.items():
                lines += [f"{field} = {value}", *(f"  {score!r}" for score in each.values())]
        return "\n".join(lines)


def systems_warnings(evaluations: Mapping[str, Evaluation]) -> list[str]:
    """All the systems' warnings. One that does not hold for every system says whose it is."""
    messages = (
        message if all(message in other.warnings for other in evaluations.values()) else f"{name}: {message}"
        for name, evaluation in evaluations.items()
        for message in evaluation.warnings
    )
    return list(dict.fromkeys(messages))
