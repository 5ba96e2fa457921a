"""Which column plays which role: found by its usual names, or named with --field."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

from textgauge.data.roles import assigned
from textgauge.data.table import ABSENT, Table, fold, quoted
from textgauge.errors import InputError, nearest, suggest

# role -> its usual names, then those that count only where none of the first are present. Plurals count too.
_NAMES = {
    "prediction": (
        "prediction output candidate hypothesis hypotheses pred hyp",
        "predicted response completion y_pred model_output prediction_text",
    ),
    "reference": (
        "reference target expected gold label ref",
        "answer ground_truth expected_output gold_label y_true ner_tag",
    ),
    "probability": ("probability probabilities prob proba y_prob y_score", ""),
    "id": ("id", ""),
    "input": ("input", "question prompt source src"),
    "context": ("context", "passage"),
}
_USUAL = {
    role: [{name + plural for name in tier.split() for plural in ("", "s")} for tier in tiers]
    for role, tiers in _NAMES.items()
}
_SEVERAL = ("prediction", "reference")  # the roles that may be given several columns
_LABELS = {"label", "labels"}
PER_TOKEN = frozenset({"probabilities", "logprobs"})  # fields in which one example has a list
_CLASS_PROBABILITY = re.compile(r"(?:p|prob|proba|probability)(?:[ _-](.+)|(\d+))", re.IGNORECASE)
_NUMBERED_REFERENCE = re.compile(r"(reference|ref|target|gold|expected)([_.]?\d+|[_.][a-z])|ref[a-e]")


@dataclass(frozen=True)
class Fields:
    named: Mapping[str, list[str]] = field(default_factory=dict)  # role -> the user's columns
    others: tuple[str, ...] = ()  # columns that the user wants for slices, clusters or systems
    own: str | None = None  # this system's column, where a table has one for each system

    @staticmethod
    def parse(assignments: Iterable[str], others: Iterable[str] = ()) -> "Fields":
        """From --field ROLE=COLUMN."""
        named = assigned(assignments, _NAMES, _SEVERAL, lambda role: role.replace("ities", "ity").removesuffix("s"))
        return Fields(named, tuple(others))

    @cached_property
    def _asked_for(self) -> set[str]:
        names = [*self.others, *(column for columns in self.named.values() for column in columns)]
        return {fold(piece) for name in names for piece in (name, name.partition(".")[0], *name.split(","))}

    def is_field(self, folded: str) -> bool:
        usual = folded in PER_TOKEN or any(folded in tier for tiers in _USUAL.values() for tier in tiers)
        return usual or folded in self._asked_for or bool(_NUMBERED_REFERENCE.fullmatch(folded))

    def _named_in(self, table: Table, role: str) -> list[str]:
        """A name such as a,b is two columns, unless one has that very name."""
        names = self.named[role]
        if role not in _SEVERAL:
            return names
        return [piece for name in names for piece in ([name] if _matches(table, name) else name.split(","))]

    def _claims(self, table: Table) -> list[tuple[str, str]]:
        """Every column that the user named, after its role."""
        return [(role, name.strip()) for role in self.named for name in self._named_in(table, role)]

    def by_column(self, table: Table) -> dict[str, "Fields"]:
        """The fields of each system, where several of the table's columns are named as predictions. Otherwise none."""
        if "prediction" not in self.named or len(names := self._named_in(table, "prediction")) == 1:
            return {}
        if "probability" in self.named:
            cause = "one column of probabilities cannot belong to several systems."
            fix = "leave it out. To score probabilities, name each system's column of them as a prediction."
            raise InputError(cause, place=f"--field probability={self.named['probability'][0]}", fix=fix)
        if not (columns := self.find(table, "prediction")):  # a text file beside the table
            return {}
        if twice := next((column for column in columns if columns.count(column) > 1), None):
            cause, place = f'the column "{twice.strip()}" is named twice.', f"--field prediction={','.join(names)}"
            raise InputError(cause, place=place, fix="name each system's column once.")
        # Named as the user spells them, which is the same in every shard.
        return {name.strip(): replace(self, own=column) for name, column in zip(names, columns, strict=True)}

    def scored_against_themselves(self, table: Table) -> list[str]:
        """The columns that are named both as a prediction and as a reference."""
        if not {"prediction", "reference"} <= self.named.keys():
            return []
        references = set(map(fold, self._named_in(table, "reference")))
        return [name.strip() for name in self._named_in(table, "prediction") if fold(name) in references]

    def find(self, table: Table, role: str) -> list[str]:
        """The columns of a role; none if the table lacks it. For one system, only references can have several."""
        if role == "prediction" and self.own is not None:
            return [self.own]
        if role in self.named:
            names = self._named_in(table, role)
            if table.sole and not _matches(table, names[0]):
                return []
            if role == "id" and not has_column(table, names[0]) and (usual := _matches(table, "id")):
                return usual  # the other file of a join may have it under its usual name
            return [column_named(table, name, f"--field {role}={name}") for name in names]
        claimed = {fold(name) for _, name in self._claims(table)}
        free = {column: fold(column) for column in table.columns if fold(column) not in claimed}
        for tier in _USUAL[role]:
            found = [column for column, name in free.items() if name in tier]
            if role == "reference" and found and {free[column] for column in found} <= _LABELS:
                # "label" is as often a topic as the truth, so it does not outrank a name that can only be the truth.
                found += [column for column, name in free.items() if name in _USUAL[role][1]]
            # A column that the user slices by is not also the reference, if another can be.
            found = [column for column in found if free[column] not in map(fold, self.others)] or found
            if len(found) > 1:
                raise InputError(
                    f"{quoted(found)} could each hold the {role}.",
                    place=table.name,
                    fix=f"choose one, as in --field {role}={found[0].strip()}, or rename the others.",
                )
            if role == "reference":
                found += [column for column, name in free.items() if _NUMBERED_REFERENCE.fullmatch(name)]
            if found:
                return found
        return []

    def class_probabilities(self, table: Table) -> dict[str, str]:
        """The columns p0, p1, ... or prob_cat, prob_dog, ..., by their class. There are at least two, or none."""
        matches = filter(None, (_CLASS_PROBABILITY.fullmatch(column) for column in table.columns))
        found = {match[1] or match[2]: match[0] for match in matches}
        return found if len(found) > 1 and "probability" not in self.named else {}

    def need(self, table: Table, role: str) -> list[str]:
        """As `find`, for a role that the table must have."""
        return self.find(table, role) or ([table.sole] if table.sole else self._refuse_missing(table, role))

    def _refuse_missing(self, table: Table, role: str) -> NoReturn:
        for other, name in self._claims(table):
            if _matches(table, name) and any(fold(name) in tier for tier in _USUAL[role]):
                cause = f'"{name}" is named as the {other}, which leaves no field for the {role}.'
                fix = f"take it out of --field {other}, or name another with --field {role}=COLUMN."
                raise InputError(cause, place=table.name, fix=fix)
        guesses = (nearest(name, table.columns) for name in _NAMES[role][0].split()[:2])
        guess = next(filter(None, guesses), "COLUMN")
        also = ", or give a file of references with -r" if role == "reference" else ""
        header = " A table needs a header row." if table.textual else ""
        raise InputError(
            f'there is no "{role}" field; the fields are {quoted(table.columns)}.',
            place=table.place(0) if table.noun != "line" or not table.textual else table.name,
            fix=f"name the one that holds it with --field {role}={guess}{also}.{header}",
        )


def _matches(table: Table, name: str) -> list[str]:
    folded = [column for column in table.columns if fold(column) == fold(name)]
    exact = [column for column in folded if column.strip() == name.strip()]
    return exact or folded


def has_column(table: Table, name: str) -> bool:
    return not (table.sole and name == table.sole) and bool(_matches(table, name) or _nested(table, name))


def column_named(table: Table, name: str, option: str) -> str:
    """The column that the user means by `name`. A path into nested objects (meta.topic) becomes a column."""
    found = _matches(table, name)
    if len(found) > 1:
        raise InputError(
            f'{len(found)} columns are named "{name}" ({option}).', place=table.name, fix="rename all but one."
        )
    if found:
        return found[0]
    if (cells := _nested(table, name)) is not None:
        table.columns[name] = cells
        return name
    fix = "use a file with fields, such as JSON Lines or CSV." if table.sole else suggest(name, table.columns)
    raise InputError(f'there is no field "{name}" ({option}).', place=table.name, fix=fix)


def _nested(table: Table, path: str) -> list[Any] | None:
    first, *steps = path.split(".")
    if not steps or not (found := _matches(table, first)):
        return None

    def follow(value: Any) -> Any:
        for step in steps:
            if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            elif isinstance(value, dict) and step in value:
                value = value[step]
            else:
                return ABSENT
        return value

    cells = list(map(follow, table.columns[found[0]]))
    return cells if any(cell is not ABSENT for cell in cells) else None
