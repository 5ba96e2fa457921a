"""What the `feedback` commands share: the store, and the options that select from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli.files import protect, store_files
from textgauge.errors import InputError

if TYPE_CHECKING:
    from textgauge.store.database import Store

Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this time, or from this long ago, as in 7d.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, which is not included.")]
Versions = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this version. Repeat it for more.")]
Tags = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this tag. Repeat it for more.")]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="Of days, and of times that name none, as in Asia/Tokyo. Default: UTC."),
]
HigherIsBetter = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Gate on a drop in this outcome, such as resolved.")
]
LowerIsBetter = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Gate on a rise in this outcome, such as escalated.")
]


def open_store(path: str | None, output: str | None, *, create: bool = False, inputs: Sequence[str] = ()) -> "Store":
    """The store, after making sure that the command's result will not be written over it or over an input."""
    from textgauge.store.database import Store

    protect([*store_files(path), *inputs], output)
    return Store(path, create=create)


def checked_suffix(output: str | None, what: str, allowed: tuple[str, ...]) -> str:
    """A name must not promise another format than the file has."""
    suffix = Path(output or "").suffix.lower()
    if suffix and suffix not in allowed:
        raise InputError(f"{what} is not written as {suffix}.", place=output, fix=f"use {' or '.join(allowed)}.")
    return suffix
