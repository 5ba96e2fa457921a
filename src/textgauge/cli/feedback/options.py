"""The options that the `feedback` commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli.files import protect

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


def open_store(path: str | None, output: str | None, *, create: bool = False, inputs: Sequence[str] = ()) -> "Store":
    """The store, after making sure that the command's result will not be written over it or over an input."""
    from textgauge.store.database import Store

    store = Store(path, create=create)
    protect([store.path, *inputs], output)
    return store
