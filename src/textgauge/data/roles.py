"""The option --field ROLE=COLUMN, which every command that reads a table takes."""

from collections.abc import Callable, Collection, Iterable

from textgauge.data.names import fold
from textgauge.errors import InputError, suggest


def assigned(
    assignments: Iterable[str],
    roles: Collection[str],
    several: Collection[str] = (),
    role_of: Callable[[str], str] = str,
) -> dict[str, list[str]]:
    """The columns of each role. Only those in `several` may have more than one. `role_of` knows a role's other names.

    >>> assigned(["Score=a", "score=b", "item=c"], ["item", "score"], ["score"])
    {'score': ['a', 'b'], 'item': ['c']}
    """
    named: dict[str, list[str]] = {}
    for assignment in assignments:
        written, _, column = assignment.partition("=")
        role, place = role_of(fold(written)), f"--field {assignment}"
        if not role or not column.strip():
            fix = f"write it as in --field {next(iter(roles))}=COLUMN."
            raise InputError("this is not ROLE=COLUMN.", place=place, fix=fix)
        if role not in roles:
            fix = f"the role comes first; {suggest(role, roles)}"
            raise InputError(f'there is no role "{role}".', place=place, fix=fix)
        if role in named and role not in several:
            raise InputError(f"the {role} is named twice.", place=place, fix="give it one column.")
        named.setdefault(role, []).append(column)
    return named
