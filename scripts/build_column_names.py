"""Write docs/reference/columns.md from the table of names and each command's precedence."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from textgauge.data.names import IN_PLURAL_TOO, NAMES, Precedence, Role

PAGE = Path(__file__).parents[1] / "docs/reference/columns.md"
_PACKAGES = ("scoring", "metrics.overlap", "suites", "ratings", "judge", "studies", "feedback")
_START = """# Column names

<!-- Written by scripts/build_column_names.py. -->

Every command finds its columns in this one table. Letter case, spaces, hyphens and underscores do not matter, so
`Predicted label` and `predictedLabel` are both `predicted_label`. Names after a semicolon count only where none before
it is present. Name any other column with `--field ROLE=COLUMN`."""


def precedences() -> list[Precedence]:
    found: dict[Precedence, None] = {}
    for name in _PACKAGES:
        package = importlib.import_module(f"textgauge.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            values = vars(importlib.import_module(module.name)).values()
            found |= dict.fromkeys(value for value in values if isinstance(value, Precedence))
    return list(found)


def _names(names: str) -> str:
    return "; ".join(", ".join(f"`{name}`" for name in rank.split()) for rank in names.split("|"))


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _search(role: Role) -> str:
    rows = " and ".join(f"*{row}*" for row in ((role.rows,) if isinstance(role.rows, str) else role.rows))
    steps = [_names(role.first), f"{rows} without {_names(role.never)}" if role.never else rows, _names(role.last)]
    return ", then ".join(filter(None, steps))


def _sections() -> Iterator[str]:
    yield _START
    plural = {row: ", also in the plural" if row in IN_PLURAL_TOO else "" for row in NAMES}
    yield _table(("Holds", "Names"), ((f"*{row}*{plural[row]}", _names(names)) for row, names in NAMES.items()))
    yield "Each command ranks these names in its own way. A column that two roles want goes to the earlier role."
    for precedence in precedences():
        yield f"## {precedence.title[0].upper()}{precedence.title[1:]}"
        if precedence.refuses_ties:
            yield "Two columns with equally good names are an error."
        yield _table(
            ("Role", "Looked for as"), ((f"`{name}`", _search(role)) for name, role in precedence.roles.items())
        )


def page() -> str:
    return "\n\n".join(_sections()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
