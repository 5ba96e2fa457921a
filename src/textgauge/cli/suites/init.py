"""`textgauge init`."""

from pathlib import Path
from typing import Annotated

import typer

from textgauge.render.escaping import printable

EXAMPLES = """\b
Examples:
  textgauge init
  textgauge init my-project"""

FIRST_RUN = (
    "textgauge run evaluation/test_cases --prompt evaluation/prompts/v1.0.0 --model python:evaluation/app.py:answer"
)


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's root.")] = Path()) -> None:
    """Write a small project of test suites that runs at once, with no key. No file is overwritten."""
    import shlex

    from textgauge.suites.scaffold import write_starter

    for path, written in write_starter(folder).items():
        print(printable(f"{'wrote' if written else 'kept '} {path}"))
    enter = "" if folder == Path() else f"  cd {shlex.quote(str(folder))}\n"
    print(printable(f"\nRun it:\n{enter}  {FIRST_RUN}"))
