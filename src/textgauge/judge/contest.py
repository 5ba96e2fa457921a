"""The pairs to put to a judge: those of one file, or every two systems on the same examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from textgauge.errors import ExampleError, InputError, suggest
from textgauge.judge.judge import Judge, Pair
from textgauge.judge.material import GRADED, Material, check_contexts
from textgauge.judge.panel import Progress
from textgauge.judge.results import POINTS, Batch, Preference
from textgauge.judge.sheet import Sheet
from textgauge.judge.sheet_texts import naming_rows, responses_of, tasks_of
from textgauge.judge.verdicts import refuse_shared_ids
from textgauge.scoring.files.dataset import Dataset


def _material(dataset: Dataset, name: str) -> Material:
    with dataset.naming_lines():
        try:
            return GRADED.of(dataset.systems[name].examples(GRADED))
        except ExampleError as error:
            error.system = name
            raise


@dataclass(frozen=True)
class Contest:
    pairs: list[Pair]
    facts: list[dict[str, Any]]  # of each pair: its id, its systems, and the fields to slice and cluster by
    warnings: Sequence[str] = ()
    places: Sequence[str] = ()  # of each pair in its file

    @classmethod
    def of_sheet(cls, sheet: Sheet, by: Sequence[str], cluster: str | None) -> "Contest":
        pairs = list(zip(tasks_of(sheet), *(responses_of(sheet, f"response_{side}") for side in "ab"), strict=True))
        refuse_shared_ids(sheet)
        columns: dict[str, Any] = {"id": sheet.keys("id") if sheet.has("id") else range(1, len(sheet) + 1)}
        columns |= {role: sheet.keys(role) for role in ("system_a", "system_b") if sheet.has(role)}
        columns |= {name: sheet.labels(name, "--by") for name in by}
        columns |= {cluster: sheet.filled(cluster, "--cluster")} if cluster else {}
        facts = [{name: each[row] for name, each in columns.items()} for row in range(len(sheet))]
        return cls(pairs, facts, sheet.warnings, list(map(sheet.place, range(len(sheet)))))

    @classmethod
    def of_dataset(cls, dataset: Dataset, baseline: str | None, by: Sequence[str], cluster: str | None) -> "Contest":
        """Every two systems, or each against the baseline."""
        systems = {name: _material(dataset, name) for name in dataset.systems}
        first = next(iter(dataset.systems.values()))
        columns = {"id": first.places.labels or (), **(first.slices(by) or {})}
        columns |= {cluster: dataset.clusters or ()} if cluster else {}
        if len(systems) < 2:
            fix = "give a file for each system, add --systems FIELD, or give one file with response_a and response_b."
            raise InputError("there is only one system, and nothing to compare it with.", fix=fix)
        if baseline is not None and baseline not in systems:
            raise InputError(f'there is no system "{baseline}".', place="--baseline", fix=suggest(baseline, systems))
        meetings = [(name, baseline) for name in systems if name != baseline] if baseline else combinations(systems, 2)
        pairs, facts, places = [], [], []
        for a, b in meetings:
            for row, (ours, theirs) in enumerate(zip(systems[a].tasks, systems[b].tasks, strict=True)):
                pairs.append((ours.completed_by(theirs), systems[a].responses[row], systems[b].responses[row]))
                facts.append({name: each[row] for name, each in columns.items()} | {"system_a": a, "system_b": b})
                places.append(dataset.systems[a].table.place(row))
        return cls(pairs, facts, dataset.warnings, places)

    @property
    def cautions(self) -> list[str]:
        unasked = sum(task.question is None for task, _, _ in self.pairs)
        advice = "give one, or name its field with --field question=COLUMN."
        return [*self.warnings, *([f"{unasked} of {len(self.pairs)} pairs have no question; {advice}"] * bool(unasked))]

    @property
    def authors(self) -> list[str]:
        return [each[role] for each in self.facts for role in ("system_a", "system_b") if role in each]

    def put_to(self, judge: Judge, progress: Progress) -> Batch[Preference]:
        with naming_rows(lambda row: self.places[row] if self.places else "--context"):
            check_contexts(judge.rubric, [task for task, _, _ in self.pairs])
        return Batch(judge.preferences_of(self.pairs, progress), judge.panel.warnings)

    def records(self, preferences: Sequence[Preference]) -> list[dict[str, Any]]:
        """Rows that `win_rates` reads. `p_a` says who won even where the systems are themselves called A and B."""
        return [
            facts | {"p_a": POINTS.get(each.winner or "")} | each.to_dict()
            for facts, each in zip(self.facts, preferences, strict=True)
        ]
