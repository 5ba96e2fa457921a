"""The usual results, from the summary of a stream."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from textgauge.core.examples import COLUMNS, Examples, InputKind
from textgauge.core.folding.score import FoldedScore, FoldedStatistics
from textgauge.core.rows import Places
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.recipe import Recipe
from textgauge.scoring.slices import refuse_twins
from textgauge.scoring.summary import Exhibit, Group, Summary
from textgauge.scoring.system import System


@dataclass(frozen=True)
class Streamed:
    recipe: Recipe
    summary: Summary

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.recipe.numbers))

    def _exhibits(self, system: str, kind: InputKind[Any] | None = None) -> dict[int, Exhibit]:
        jobs = self.recipe.jobs
        return {
            position: exhibit
            for (job, position), exhibit in self.summary.exhibits.items()
            if jobs[job].system == system and kind in (None, jobs[job].metric.traits.kind)
        }

    def _labels(self, system: str) -> dict[int, object]:
        return {position: exhibit.label for position, exhibit in self._exhibits(system).items()}

    def systems(self) -> dict[str, System]:
        """They hold only the examples that a report shows: the movers and the worst, each under its own index."""

        def examples(system: str, kind: InputKind[Any]) -> Examples:
            shown = {position: exhibit.example for position, exhibit in self._exhibits(system, kind).items()}
            columns: list[Any] = [
                {position: cells[0] for position, each in shown.items() if (cells := getattr(each, name))}
                for name in COLUMNS
            ]
            return Examples(columns[0], *(column or None for column in columns[1:]))

        nouns = {name: self.summary.whole.fold.remarks[job].noun for (name, _), job in self.recipe.numbers.items()}
        return {
            name: System(partial(examples, name), None, Places(noun, self._labels(name)))
            for name, noun in nouns.items()
        }

    def _slices(self, owner: str | None) -> dict[str, dict[Any, Group]]:
        fields: dict[str, dict[Any, Group]] = {}
        for (name, field, value), group in self.summary.slices.items():
            if name == owner:
                fields.setdefault(field, {})[value] = replace(
                    group, fold=group.fold.as_slice_of(self.summary.whole.fold)
                )
        for field, groups in fields.items():
            refuse_twins(groups, f"by[{field!r}]")
        return fields

    def _jobs(self, system: str) -> dict[str, int]:
        return {spec: job for (name, spec), job in self.recipe.numbers.items() if name == system}

    def _sliced(self, system: str, group: Group) -> Evaluation:
        return Evaluation({spec: _score(group, job) for spec, job in self._jobs(system).items()})

    def _evaluation(self, system: str) -> Evaluation:
        fold, labels = self.summary.whole.fold, self._labels(system)
        scores = {
            spec: FoldedScore(
                FoldedStatistics(fold, job), labels, [(x.position, x.value) for x in self.summary.lowest[job]]
            )
            for spec, job in self._jobs(system).items()
        }
        for spec, score in scores.items():
            score.warnings += self.recipe.warnings[spec]
        slices = {
            field: {value: self._sliced(system, group) for value, group in groups.items()}
            for field, groups in self._slices(system).items()
        }
        return Evaluation(scores, slices)

    def evaluations(self) -> dict[str, Evaluation]:
        return {name: self._evaluation(name) for name in self._names}

    def _comparison(self, scores: Mapping[str, Evaluation], group: Group) -> Comparison:
        assert self.recipe.plan is not None
        swappable = {key: (_score(group, a), _score(group, b)) for key, (a, b) in self.recipe.swappable.items()}
        return Comparison(scores, self.recipe.plan, swappable, group.changes)

    def comparison(self) -> Comparison:
        result = self._comparison(self.evaluations(), self.summary.whole)
        for field, groups in self._slices(None).items():
            sliced = {
                value: self._comparison({name: self._sliced(name, group) for name in self._names}, group)
                for value, group in groups.items()
            }
            result.add_slices(field, sliced)
        return result


def _score(group: Group, job: int) -> FoldedScore:
    return FoldedScore(FoldedStatistics(group.fold, job))
