"""The pairs to put to a judge: those of one file, or every two systems on the same examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from textgauge.errors import InputError, suggest
from textgauge.judge.judge import Judge, Pair
from textgauge.judge.material import GRADED, Material, check_contexts, reasoning_warnings
from textgauge.judge.panel import Progress
from textgauge.judge.results import POINTS, Batch, Preference
from textgauge.judge.tables import facts_of, naming_rows, responses_of, tasks_of, warnings_of
from textgauge.judge.verdicts import refuse_shared_ids
from textgauge.messages import Advice, Option
from textgauge.ratings.tables import Rows
from textgauge.scoring.files.dataset import Dataset


def _material(dataset: Dataset, name: str) -> Material:
    with dataset.naming_lines(name):
        return GRADED.of(dataset.systems[name].examples(GRADED))


@dataclass(frozen=True)
class PairSet:
    pairs: list[Pair]
    facts: list[dict[str, Any]]  # of each pair: its id, its systems, and the fields to slice and cluster by
    warnings: Sequence[str] = ()
    places: Sequence[str] = ()  # of each pair in its file

    @classmethod
    def of_rows(cls, rows: Rows, by: Sequence[str], cluster: str | None) -> "PairSet":
        pairs = list(zip(tasks_of(rows), *(responses_of(rows, f"response_{side}") for side in "ab"), strict=True))
        refuse_shared_ids(rows)
        columns = facts_of(rows, by) | {role: rows.keys(role) for role in ("system_a", "system_b") if rows.has(role)}
        if cluster:
            columns[cluster] = rows.filled(cluster, Option("cluster"))
        facts = [{name: column[row] for name, column in columns.items()} for row in range(len(rows))]
        return cls(pairs, facts, warnings_of(rows), list(map(rows.place, range(len(rows)))))

    @classmethod
    def of_dataset(cls, dataset: Dataset, baseline: str | None, by: Sequence[str], cluster: str | None) -> "PairSet":
        """Every two systems, or each against the baseline."""
        systems = {name: _material(dataset, name) for name in dataset.systems}
        first = next(iter(dataset.systems.values()))
        columns = {"id": first.places.labels or (), **(first.slices(by) or {})}
        columns |= {cluster: dataset.clusters or ()} if cluster else {}
        if len(systems) < 2:
            split = Option("systems", "FIELD")
            fix = "give a file for each system, add " + split + ", or give one file with response_a and response_b."
            raise InputError("there is only one system, and nothing to compare it with.", fix=fix)
        if baseline is not None and baseline not in systems:
            raise InputError(
                f'there is no system "{baseline}".', place=Option("baseline"), fix=suggest(baseline, systems)
            )
        matchups = [(name, baseline) for name in systems if name != baseline] if baseline else combinations(systems, 2)
        pairs, facts, places = [], [], []
        for a, b in matchups:
            for row, (ours, theirs) in enumerate(zip(systems[a].tasks, systems[b].tasks, strict=True)):
                pairs.append((ours.completed_by(theirs), systems[a].responses[row], systems[b].responses[row]))
                facts.append({name: column[row] for name, column in columns.items()} | {"system_a": a, "system_b": b})
                places.append(dataset.systems[a].table.place(row))
        return cls(pairs, facts, dataset.warnings, places)

    @property
    def cautions(self) -> list[str]:
        if not (unasked := sum(task.question is None for task, _, _ in self.pairs)):
            return list(self.warnings)
        advice = Advice(", or name its field with ", Option("field", "COLUMN", key="question"))
        return [*self.warnings, f"{unasked} of {len(self.pairs)} pairs have no question; give one" + advice + "."]

    @property
    def authors(self) -> list[str]:
        return [facts[role] for facts in self.facts for role in ("system_a", "system_b") if role in facts]

    def judged_by(self, judge: Judge, progress: Progress) -> Batch[Preference]:
        with naming_rows(lambda row: self.places[row] if self.places else Option("context")):
            check_contexts(judge.rubric, [task for task, _, _ in self.pairs])
        preferences = judge.preferences_of(self.pairs, progress)
        return Batch(preferences, [*judge.panel.warnings, *reasoning_warnings(self.pairs, judge.reasoning)])

    def records(self, preferences: Sequence[Preference]) -> list[dict[str, Any]]:
        """Rows that `win_rates` reads. `p_a` says who won even where the systems are themselves called A and B."""
        return [
            {**facts, "p_a": POINTS.get(preference.winner or ""), **preference.to_dict()}
            for facts, preference in zip(self.facts, preferences, strict=True)
        ]
