"""Which column of a log holds which field, as the user spells it."""

from collections.abc import Iterable

from textgauge.errors import InputError


def named_columns(assignments: Iterable[str]) -> dict[str, str]:
    """
    >>> named_columns(["User = meta.account"])
    {'user': 'meta.account'}
    """
    named: dict[str, str] = {}
    for assignment in assignments:
        name, _, column = (part.strip() for part in assignment.partition("="))
        if not column or named.setdefault(name.lower(), column) != column:
            fix = "name each field once, as in --field user=account."
            raise InputError("this is not one FIELD=COLUMN.", place=f"--field {assignment}", fix=fix)
    return named
