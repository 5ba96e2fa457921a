"""The commands that start a project of test suites: from nothing, or from a promptfoo config."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.options import option
from textgauge.errors import counted
from textgauge.render.escaping import printable

INIT_EXAMPLES = """\b
Examples:
  textgauge init
  textgauge init my-project"""

IMPORT_EXAMPLES = """\b
Examples:
  textgauge import promptfooconfig.yaml -o evaluation/

\b
A case that lost an assertion gets a check that fails, until you replace or delete that check."""


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's root.")] = Path()) -> None:
    """Write a small project of test suites that runs at once, with no key. No file is overwritten."""
    from textgauge.suites.scaffold import write_starter

    for path, written in write_starter(folder).items():
        print(printable(f"{'wrote' if written else 'kept '} {path}"))
    enter = "" if folder == Path() else f"  cd {shlex.quote(str(folder))}\n"
    print(printable(f"\nRun it:\n{enter}  textgauge run"))


def import_(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A promptfoo config, or its folder.")],
    output: Annotated[Path, option("DIR", "The folder for the project.", "--output", "-o")] = Path("evaluation"),
    encoding: options.Encodings = None,
) -> None:
    """Convert a promptfoo config into a project, and name all that could not be carried over."""
    from textgauge.suites.promptfoo.converting import convert
    from textgauge.suites.scaffold import write_new

    conversion = convert(config, output, encoding)
    write_new(conversion.files)
    lines = [f"wrote {path}" for path in conversion.files]
    for title, is_lost in (("Not carried over", True), ("Changed", False)):
        if notes := [f"  {note}" for note in conversion.notes if note.is_lost == is_lost]:
            lines += ["", f"{title} ({len(notes)}):", *notes]
    lines += ["", f"The suite has {counted(conversion.cases, 'case')}."]
    if conversion.incomplete:
        lines[-1] += f' {conversion.incomplete} will fail until you replace or delete the checks named "not converted".'
    command = ["textgauge", "run", str(next(iter(conversion.files)))]
    if not conversion.has_models:
        command += ["--model", "MODEL"]
    for name, address in conversion.pairings:
        command += ["--send-key", f"{name}={address}"]
    trust = ", if you trust these addresses with these keys" if conversion.pairings else ""
    print(printable("\n".join([*lines, "", f"Run it{trust}:", f"  {shlex.join(command)}"])))
