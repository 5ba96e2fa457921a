"""The columns that `score`, `compare` and `judge grade` look for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from textgauge.data.columns import Finder
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.table import Table
from textgauge.errors import InputError
from textgauge.messages import Advice, Option

# "actual" is the truth beside "predicted", and the output beside "expected".
_ROLES = {
    "reference": Role(
        ("reference", "gold label"),
        last="actual",
        doubtful="label labels",  # as often a topic as the truth
        numbered=r"(reference|ref|target|gold|expected)([_.]?\d+|[_.][a-z])|ref[a-e]",
        several=True,
    ),
    "prediction": Role("prediction", last="actual", several=True),
    "probability": Role("probability"),
    "id": Role("id"),
    "input": Role("input"),
    "context": Role("context"),
}
SCORES = Precedence(
    "`score`, `compare` and `judge grade`",
    _ROLES,
    {f"{role}s": role for role in _ROLES} | {"probabilities": "probability"},
    refuses_ties=True,
)
# In ragas's older files, "answer" is the response and "ground_truth" the reference.
RAG = replace(
    SCORES,
    title="`score` and `compare` with `--task rag` or its metrics",
    roles={
        "prediction": Role("prediction", last="answer actual", several=True),
        "reference": replace(_ROLES["reference"], rows="reference", last="answer actual"),
        **{role: _ROLES[role] for role in ("probability", "id")},
        "input": Role("input", first="user_input question query", last="prompt source src"),
        "context": Role("context", first="retrieved_context retrieval_context"),
    },
)
TAGGED = Precedence("the words beside tags, where there is no input", {"words": Role("words")})
_CLASS_PROBABILITY = re.compile(r"(?:p|prob|proba|probability)(?:[ _-](.+)|(\d+))", re.IGNORECASE)


@dataclass(frozen=True)
class Fields(Finder):
    own: str | None = None  # this system's column, where a table has one for each system

    @classmethod
    def of(cls, assignments: Iterable[str] = (), others: Iterable[str] = ()) -> "Fields":
        return cls.parse(SCORES, assignments, others)

    def is_field(self, name: str) -> bool:
        return fold(name) == "logprobs" or super().is_field(name)

    def find(self, table: Table, role: str) -> list[str]:
        """For one system, only references can have several columns."""
        return [self.own] if role == "prediction" and self.own is not None else super().find(table, role)

    def need(self, table: Table, role: str, otherwise: str = "") -> list[str]:
        """A file without a header has one column, which serves."""
        if table.sole:
            return self.find(table, role) or [table.sole]
        if role == "reference":
            otherwise = Advice("Or give a file of references with ", Option("reference"), ".")
        return super().need(table, role, otherwise)

    def by_column(self, table: Table) -> dict[str, "Fields"]:
        """The fields of each system, where several of the table's columns are named as predictions. Otherwise none."""
        if len(names := self.given(table, "prediction")) < 2:
            return {}
        if "probability" in self.named:
            cause = "one column of probabilities cannot belong to several systems."
            fix = "leave it out. To score probabilities, name each system's column of them as a prediction."
            raise InputError(cause, place=Option("field", self.named["probability"][0], key="probability"), fix=fix)
        if not (columns := self.find(table, "prediction")):  # a text file beside the table
            return {}
        if twice := next((column for column in columns if columns.count(column) > 1), None):
            place, fix = Option("field", ",".join(names), key="prediction"), "name each system's column once."
            raise InputError(f'the column "{twice.strip()}" is named twice.', place=place, fix=fix)
        # Named as the user spells them, which is the same in every shard.
        return {name.strip(): replace(self, own=column) for name, column in zip(names, columns, strict=True)}

    def scored_against_themselves(self, table: Table) -> list[str]:
        """The columns that are named both as a prediction and as a reference."""
        references = set(map(fold, self.given(table, "reference")))
        return [name.strip() for name in self.given(table, "prediction") if fold(name) in references]

    def class_probabilities(self, table: Table) -> dict[str, str]:
        """The columns p0, p1, ... or prob_cat, prob_dog, ..., by their class. There are at least two, or none."""
        matches = filter(None, (_CLASS_PROBABILITY.fullmatch(column) for column in table.columns))
        found = {match[1] or match[2]: match[0] for match in matches}
        return found if len(found) > 1 and "probability" not in self.named else {}
