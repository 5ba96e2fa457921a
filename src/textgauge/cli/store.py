"""The options by which every command names the store and the folder of runs."""

from pathlib import Path
from typing import Annotated

import typer

_STARTER_RESULTS = Path("evaluation/results")

StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="FILE", help="The SQLite store. Default: $TEXTGAUGE_STORE, or else textgauge.db."),
]
ResultsOption = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="The folder of runs. Default: evaluation/results if it exists, else results."),
]


def results_folder(given: str | None) -> Path:
    return Path(given or (_STARTER_RESULTS if _STARTER_RESULTS.is_dir() else "results"))
