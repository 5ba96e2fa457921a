"""What is worth a warning about a run's files. The findings of a stream's stretches add up."""

from collections.abc import Mapping
from dataclasses import dataclass

from textgauge.data.cells import look_alikes
from textgauge.data.joins import shared_key
from textgauge.errors import InputError
from textgauge.scoring.files.system_data import SystemData


@dataclass(frozen=True)
class Differing:
    """The examples in which a system's references are not the first system's."""

    count: int
    where: str  # the first of them

    def cause(self, size: int) -> str:
        return f"the systems' references differ in {self.count} of {size} examples"


@dataclass(frozen=True)
class Findings:
    size: int
    messages: list[str]
    repeat: InputError | None  # of an id
    groups: Mapping[str, Mapping[str | None, None]]  # the names of systems and slices, by field
    cluster_alikes: list[str]
    differing: Mapping[str, Differing]  # by system

    def __add__(self, later: "Findings") -> "Findings":
        differing = dict(later.differing)
        for name, own in self.differing.items():
            differing[name] = Differing(own.count + differing.get(name, Differing(0, "")).count, own.where)
        return Findings(
            self.size + later.size,
            list(dict.fromkeys(self.messages + later.messages)),
            self.repeat or later.repeat,
            {field: {**names, **later.groups[field]} for field, names in self.groups.items()},
            self.cluster_alikes or later.cluster_alikes,
            differing,
        )

    @property
    def warnings(self) -> list[str]:
        messages = list(self.messages)
        if repeat := self.repeat:
            messages.append(f"{repeat.place}: {repeat.cause} If the file holds several systems, add --systems FIELD.")
        messages += self.cluster_alikes
        messages += [message for field, names in self.groups.items() for message in look_alikes(field, names)]
        for first in list(self.differing.values())[:1]:
            messages.append(f"{first.cause(self.size)} (as in {first.where}); each is scored against its own.")
        return list(dict.fromkeys(messages))


def differing_references(systems: Mapping[str, SystemData], by_field: bool) -> dict[str, Differing]:
    """Systems that bring their own references should bring the same ones."""
    (_, first), *others = systems.items()
    if first.reference_tables or all(other.table is first.table for _, other in others):
        return {}
    ours, found = first.comparable_references(), {}
    for name, other in others:
        pairs = zip(ours, other.comparable_references(), strict=False)
        if rows := [row for row, (a, b) in enumerate(pairs) if a != b]:
            found[name] = Differing(len(rows), f"{first.table.place(rows[0])} and {other.table.place(rows[0])}")
            if not (by_field or shared_key(first.table, other.table, first.fields)):
                raise InputError(
                    f"in order, this pairs with {first.table.place(rows[0])}, but {found[name].cause(len(ours))}.",
                    place=other.table.place(rows[0]),
                    fix='put the examples in the same order, or give both files an "id".',
                )
    return found
