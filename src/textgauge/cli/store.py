"""The one option by which every command names the store. Pass its value to `Store`."""

from typing import Annotated

import typer

StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="FILE", help="The SQLite store. Default: $TEXTGAUGE_STORE, or else textgauge.db."),
]
