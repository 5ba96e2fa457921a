"""Which column of a log holds which field, as the user spells it."""

from collections.abc import Iterable

from textgauge.data.roles import assigned
from textgauge.feedback.fields import FIELDS


def named_columns(assignments: Iterable[str]) -> dict[str, str]:
    """From --field ROLE=COLUMN.

    >>> named_columns(["User = meta.account"])
    {'user': 'meta.account'}
    """
    return {name: column.strip() for name, (column,) in assigned(assignments, FIELDS).items()}
