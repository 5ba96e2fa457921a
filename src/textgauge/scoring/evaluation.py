"""The result of several metrics on one system."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from textgauge.arrays import Indices
from textgauge.core.score import Score, prepare_intervals
from textgauge.errors import first_few, suggest
from textgauge.messages import Message
from textgauge.scoring.slices import Slicing

if TYPE_CHECKING:
    from textgauge.data.joins import Join

_WHICH_EXAMPLES = re.compile(r" in \d+ of \d+ examples \(.*?\);")
_SYSTEMS_SPELLED_OUT = 3


class Evaluation(Mapping[str, Score]):
    """Scores keyed by the spec as given. `slices[field][value]` is the evaluation of one slice."""

    def __init__(self, scores: Mapping[str, Score], slices: Mapping[str, dict[Any, "Evaluation"]] = {}) -> None:
        self._scores = dict(scores)
        self.n = next(iter(scores.values())).n
        self.warnings = list(dict.fromkeys(message for score in scores.values() for message in score.warnings))
        self.slices = dict(slices)
        self.joins: list[Join] | None = None  # how the files were paired, where it comes from files
        self.warnings += self._slice_warnings()

    def sliced(self, slicing: Slicing) -> "Evaluation":
        slices = {
            field: {value: self.take(each) for value, each in groups.items()} for field, groups in slicing.items()
        }
        return Evaluation(self, slices)

    def _slice_warnings(self) -> list[str]:
        said: dict[tuple[str, str], dict[str, None]] = {}
        for field, groups in self.slices.items():
            for value, each in groups.items():
                for score in each.values():
                    if caution := score.slice_caution:
                        said.setdefault((field, caution), {})[str(value)] = None
        return [
            Message(f"in {len(values)} of {len(self.slices[field])} slices by {field} ({first_few(values)}), ", caution)
            for (field, caution), values in said.items()
        ]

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
        prepare_intervals(self.values())
        return {spec: score.to_dict(level) for spec, score in self.items()}

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The scores and slices as strict JSON values."""
        slices = {
            field: {str(value): each._scores_dict(level) for value, each in groups.items()}
            for field, groups in self.slices.items()
        }
        scores = self._scores_dict(level)
        return {"n": self.n, "scores": scores, "slices": slices, "warnings": self.warnings, **joins_data(self.joins)}

    def __repr__(self) -> str:
        lines = [repr(score) for score in self.values()]
        for field, groups in self.slices.items():
            for value, each in groups.items():
                lines += [f"{field} = {value}", *(f"  {score!r}" for score in each.values())]
        return "\n".join(lines)


def joins_data(joins: "Iterable[Join] | None") -> dict[str, Any]:
    return {} if joins is None else {"joins": [join.to_dict() for join in joins]}


def systems_warnings(evaluations: Mapping[str, Evaluation]) -> list[str]:
    """All the systems' warnings, each kind once. One that does not hold for every system alike says whose it is."""
    kinds: dict[str, list[tuple[str, str]]] = {}  # each system's name with its warning
    for name, evaluation in evaluations.items():
        for warning in dict.fromkeys(evaluation.warnings):
            kinds.setdefault(_WHICH_EXAMPLES.sub("", warning), []).append((name, warning))
    warnings: list[str] = []
    for said in kinds.values():
        names, texts = (list(dict.fromkeys(column)) for column in zip(*said, strict=True))
        named = [Message(name, ": ", warning) for name, warning in said]
        if len(said) == len(evaluations) * len(texts):
            warnings += texts
        elif len(names) <= _SYSTEMS_SPELLED_OUT:
            warnings += named
        else:
            warnings.append(Message(named[0], f" Likewise {', '.join(names[1:])}; the JSON has their counts."))
    return warnings
