"""The `textgauge` program. Command modules import what is slow inside their functions, to keep --help quick."""

import gc
import importlib
import keyword
import os
import sys
import warnings
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from textgauge import backend
from textgauge.cli import exiting, patterns, streams
from textgauge.errors import InputError, ScoreWarning, TextgaugeError
from textgauge.version import __version__

_DEBUG = "--debug"

_EXAMPLES = """\b
Examples:
  textgauge score out.txt -r ref.txt -m bleu -m chrf
  textgauge score data.jsonl -m rougeL:stem=true --by topic --format json
  textgauge compare old.txt new.txt -r ref.txt -m bleu
  textgauge explain -m rougeL "the candidate" "the reference"
  textgauge metrics rougeL
  textgauge init
  textgauge serve

\b
Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 a model or service failed.
Add --debug to any command to see an error's traceback."""

# Each command's module has `NAME_EXAMPLES` and, under the command's name, a function or a group of subcommands.
_COMMANDS = {
    "score": "scores.commands",
    "compare": "scores.commands",
    "explain": "scores.commands",
    "calculate": "scores.commands",
    "mbr": "scores.mbr",
    "metrics": "scores.commands",
    "init": "suites.starting",
    "import": "suites.starting",
    "run": "suites.commands",
    "diff": "suites.commands",
    "ratings": "ratings",
    "feedback": "feedback",
    "judge": "judge.group",
    "serve": "serve",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"textgauge {__version__} ({backend.name()})")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Show the version, and native or python.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Evaluate NLP and LLM output: exact scores, with intervals and a signature that reproduces them."""


class _Command(TyperCommand):
    """What holds for every command and subcommand."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = patterns.expanded(args, self.params)
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(given).items():
            if times > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                cause = f"it takes one value, and is given {times} times."
                raise InputError(cause, place=" or ".join(parameter.opts), fix="give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError) as error:  # Typer would exit with 1, the status of a failed gate
            raise RuntimeError(repr(error)) from error


def _use_command_class(app: typer.Typer) -> None:
    from textgauge.cli.options import with_groups  # it loads NumPy, which must wait for the settings of `main`

    for command in app.registered_commands:
        command.cls, command.callback = _Command, command.callback and with_groups(command.callback)
    for group in app.registered_groups:
        if group.typer_instance:
            _use_command_class(group.typer_instance)


def _app(arguments: list[str]) -> typer.Typer:
    """The program with only the command that is called, since building the others would take longer than scoring."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        epilog=_EXAMPLES,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS:
        module = importlib.import_module(f"{__package__}.{_COMMANDS[name]}")
        command = getattr(module, f"{name}_" if keyword.iskeyword(name) else name)
        examples = getattr(module, f"{name.upper()}_EXAMPLES")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, epilog=examples)
        else:
            app.command(name, epilog=examples)(command)
    _use_command_class(app)
    return app


def _status_of(arguments: list[str]) -> int:
    status = 0
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ScoreWarning)  # commands print their results' warnings themselves
            _app(arguments)(arguments, prog_name="textgauge")
    except SystemExit as done:
        status = done.code if isinstance(done.code, int) else int(done.code is not None)
    streams.check_written(sys.stdout, "standard output")
    if not status:  # a warning may have been lost
        streams.check_written(sys.stderr, "standard error")
    return status


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    debug = _DEBUG in arguments[:end]
    arguments = [word for word in arguments[:end] if word != _DEBUG] + arguments[end:]
    try:
        return _status_of(arguments)
    except KeyboardInterrupt:
        return exiting.INTERRUPTED
    except Exception as error:
        from textgauge.cli.output import complain

        if debug:
            import traceback

            traceback.print_exc()
        if isinstance(error, TextgaugeError):
            complain("error", error.message)
            return error.exit_status
        # Not 1, which would tell a CI job that a gate failed.
        complain(
            "error",
            f"unexpected {type(error).__name__}: {error}\n  fix: add {_DEBUG} to see where, and report it.",
        )
        return TextgaugeError.exit_status


def main() -> None:
    # Imports and data make many objects and little garbage, so collect seldom, and not at all on the way out.
    gc.set_threshold(200_000)
    # OpenBLAS's idle threads spin, and take the cores that the kernels want.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what each thread has freed
    streams.guard()
    termination = exiting.Termination()
    status = run(sys.argv[1:])
    gc.freeze()
    exiting.leave(termination.status or status)
