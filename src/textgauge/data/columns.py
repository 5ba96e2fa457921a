"""Which column plays which role: found by its usual names, or named by the user."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, Self

from textgauge.data.names import Precedence, Role, fold, run_together
from textgauge.data.table import ABSENT, Table, quoted
from textgauge.errors import InputError, nearest, suggest
from textgauge.messages import Advice, Message, Option

_POSITION = re.compile(r"-?[0-9]{1,9}")


@dataclass(frozen=True)
class Finder:
    """One command's precedence, with what the user has said."""

    precedence: Precedence
    named: Mapping[str, list[str]] = field(default_factory=dict)  # role -> the user's columns; none for an empty list
    others: tuple[str, ...] = ()  # columns that the user wants for something else, such as slices
    values: tuple[str, ...] = ()  # columns of scores

    @classmethod
    def parse(cls, precedence: Precedence, assignments: Iterable[str], others: Iterable[str] = ()) -> Self:
        """From assignments such as prediction=reply."""
        roles, named = precedence.roles, dict[str, list[str]]()
        for assignment in assignments:
            written, _, column = assignment.partition("=")
            role, place = precedence.synonyms.get(fold(written), fold(written)), Option("field", assignment)
            if not role or not column.strip():
                fix = "write it as in " + Option("field", "COLUMN", key=next(iter(roles))) + "."
                raise InputError("this is not ROLE=COLUMN.", place=place, fix=fix)
            place = Option("field", column, key=written)
            if role not in roles:
                fix = f"the role comes first; {suggest(role, roles)}"
                raise InputError(f'there is no role "{role}".', place=place, fix=fix)
            if role in named and not roles[role].several:
                raise InputError(f"the {role} is named twice.", place=place, fix="give it one column.")
            named.setdefault(role, []).append(column)
        return cls(precedence, named, tuple(others))

    @cached_property
    def _asked_for(self) -> set[str]:
        names = [*self.others, *self.values, *(column for columns in self.named.values() for column in columns)]
        return {fold(piece) for name in names for piece in (name, name.partition(".")[0], *name.split(","))}

    def is_field(self, name: str) -> bool:
        """Whether a column of this name is looked for, which is how a header is told from a title."""
        if run_together(name) in self.precedence.usual or fold(name) in self._asked_for:
            return True
        return any(role.numbered and re.fullmatch(role.numbered, fold(name)) for role in self.precedence.roles.values())

    def given(self, table: Table, role: str) -> list[str]:
        """The names that the user gave a role. A name such as a,b is two, unless a column has that very name."""
        names = self.named.get(role, [])
        if not self.precedence.roles[role].several:
            return names
        return [piece for name in names for piece in ([name] if _matches(table, name) else name.split(","))]

    def candidates(self, columns: Iterable[str]) -> dict[str, list[str]]:
        """For each role that the user has not named, the columns with its best names, the likeliest first."""
        columns = list(columns)
        present = set(map(fold, columns))
        names = [name for names in self.named.values() for name in names]
        claimed = {fold(piece) for name in names for piece in ([name] if fold(name) in present else name.split(","))}
        free = [column for column in columns if fold(column) not in claimed]
        known = [column for column in free if len(name := run_together(column)) < 2 or name in self.precedence.usual]
        found = {}
        for name, role in self.precedence.roles.items():
            if name not in self.named:
                found[name] = self._best(role, known)
                taken = found[name] if self.precedence.refuses_ties else found[name][:1]
                known = [column for column in known if column not in taken]
        return found

    def _best(self, role: Role, columns: list[str]) -> list[str]:
        ranks = {column: role.order[run_together(column)] for column in columns if run_together(column) in role.order}
        ordered = sorted(ranks, key=ranks.__getitem__)
        best = [column for column in ordered if ranks[column][0] == ranks[ordered[0]][0]]
        if best and all(fold(column) in role.doubtful.split() for column in best):
            best = [column for column in ordered if column in best or fold(column) not in role.last.split()]
        # A column that the user slices by does not play a role as well, if another can.
        return [column for column in best if fold(column) not in map(fold, self.others)] or best

    def find(self, table: Table, role: str) -> list[str]:
        """The columns of a role; none if the table lacks it."""
        if role in self.named:
            return self._find_named(table, role)
        found = self.candidates(table.columns)[role]
        rivals = found if self.precedence.refuses_ties else [x for x in found if fold(x) == fold(found[0])]
        if len(rivals) > 1:
            choose = Advice("choose one, as in ", Option("field", rivals[0].strip(), key=role), ", or ")
            fix = choose + "rename all but one."
            raise InputError(f"{quoted(rivals)} could each hold the {role}.", place=table.name, fix=fix)
        if pattern := self.precedence.roles[role].numbered:
            claimed = {fold(name) for other in self.named for name in self.given(table, other)}
            numbered = [x for x in table.columns if re.fullmatch(pattern, fold(x)) and fold(x) not in claimed]
            # They belong with the best names, and so outrank the lesser ones.
            is_lesser = rivals and self.precedence.roles[role].order[run_together(rivals[0])][0] > 0
            return numbered if numbered and is_lesser else rivals + numbered
        return rivals

    def _find_named(self, table: Table, role: str) -> list[str]:
        names = self.given(table, role)
        if not names or (table.sole and not _matches(table, names[0])):
            return []
        if role == "id" and not has_column(table, names[0]) and (usual := _matches(table, "id")):
            return usual  # the other file of a join may have it under its usual name
        return [column_named(table, name, Option("field", name, key=role)) for name in names]

    def column(self, table: Table, role: str) -> str | None:
        """As `find`, for a role that has one column."""
        return next(iter(self.find(table, role)), None)

    def need(self, table: Table, role: str, otherwise: str = "") -> list[str]:
        """As `find`, for a role that the table must have. `otherwise` is further advice."""
        return self.find(table, role) or self._refuse_missing(table, role, otherwise)

    def _refuse_missing(self, table: Table, role: str, otherwise: str) -> NoReturn:
        wanted = self.precedence.roles[role]
        for other in self.named:
            for name in self.given(table, other):
                if _matches(table, name) and run_together(name) in wanted.order:
                    cause = f'"{name.strip()}" is named as the {other}, which leaves no field for the {role}.'
                    fix = "take it out of " + Option("field", key=other) + ", or name another with "
                    raise InputError(cause, place=table.name, fix=fix + Option("field", "COLUMN", key=role) + ".")
        likeliest = [name for rank in wanted.ranks for name in rank][:2]
        guess = next(filter(None, (nearest(name, table.columns) for name in likeliest)), "COLUMN")
        present = "it has no header" if table.sole else f"the fields are {quoted(table.columns)}"
        advice = Message(
            f'call its column "{role}"',
            Advice(", or name it with ", Option("field", guess, key=role)),
            ".",
            " " + otherwise if otherwise else "",
            " A table needs a header row." if table.textual else "",
        )
        place = table.name if table.textual or not len(table) else table.place(0)
        raise InputError(f'there is no "{role}" field; {present}.', place=place, fix=advice)


def _matches(table: Table, name: str) -> list[str]:
    folded = [column for column in table.columns if fold(column) == fold(name)]
    exact = [column for column in folded if column.strip() == name.strip()]
    return exact or folded


def has_column(table: Table, name: str) -> bool:
    return not (table.sole and name == table.sole) and bool(_matches(table, name) or _nested(table, name))


def column_named(table: Table, name: str, asked_by: str) -> str:
    """The column that the user means by `name`. A path into nested objects (meta.topic) becomes a column."""
    found = _matches(table, name)
    if len(found) > 1:
        cause = Message(f'{len(found)} columns are named "{name}" (', asked_by, ").")
        raise InputError(cause, place=table.name, fix="rename all but one.")
    if found:
        return found[0]
    if (cells := _nested(table, name)) is not None:
        table.columns[name] = cells
        return name
    fix = "use a file with fields, such as JSON Lines or CSV." if table.sole else suggest(name, table.columns)
    raise InputError(Message(f'there is no field "{name}" (', asked_by, ")."), place=table.name, fix=fix)


def follow(value: Any, steps: Iterable[str]) -> Any:
    """What a path's steps lead to, or ABSENT. In a list, -1 is the last.

    >>> follow({"messages": [{"text": "a"}, {"text": "b"}]}, ["messages", "-1", "text"])
    'b'
    """
    for step in steps:
        if isinstance(value, list) and _POSITION.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return ABSENT
    return value


def _nested(table: Table, path: str) -> list[Any] | None:
    if table.log:
        for column in table.log.details:
            if not path.startswith(f"{column}.") and (cells := _followed(table, f"{column}.{path}")):
                return cells
    return _followed(table, path)


def _followed(table: Table, path: str) -> list[Any] | None:
    first, *steps = path.split(".")
    if not steps or not (found := _matches(table, first)):
        return None
    cells = [follow(cell, steps) for cell in table.columns[found[0]]]
    return cells if any(cell is not ABSENT for cell in cells) else None
