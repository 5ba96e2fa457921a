"""Write every generated page of the manual: python -m scripts.build_docs"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import textgauge
from scripts import build_column_names, build_reference
from scripts.build_reference import escaped, table
from textgauge.cli.main import _app
from textgauge.suites.project import project_schema
from textgauge.suites.schema import json_schema

DOCS = Path(__file__).parents[1] / "docs"
_GENERATED = "<!-- Written by scripts/build_docs.py. -->"

# Of a class's methods, only these are public.
PUBLIC_METHODS = {
    "Metric": ("score", "score_one", "statistics", "fit"),
    "Score": ("interval",),
    "Statistics": ("score", "folded"),
    "Difference": ("interval", "sentence", "most_improved", "most_worsened", "examples_needed"),
    "Judge": ("grade", "grade_all", "grade_prompt", "compare", "compare_all", "compare_prompt", "audit"),
    "FeedbackLog": ("record", "record_all", "declare", "report", "delete", "export"),
    "SuiteRun": ("save_baseline", "assert_passed"),
    "Matrix": ("save_baseline", "assert_passed"),
}
NOT_BUILT_BY_USERS = {
    *("Agreement", "Calculation", "Comparison", "Difference", "Evaluation", "Explanation", "Matrix", "Score"),
    *("Statistics", "SuiteRun", "Check", "Metric", "ExampleMetric", "ResponseMetric", "JudgedMetric"),
}


def _flag(parameter: Any) -> tuple[str, str]:
    meaning = escaped(parameter.help or "")
    if choices := getattr(parameter.type, "choices", None):
        meaning += " One of " + ", ".join(f"`{getattr(choice, 'value', choice)}`" for choice in choices) + "."
    if parameter.default not in (None, False):
        meaning += f" Default: `{getattr(parameter.default, 'value', parameter.default)}`."
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar or parameter.name.upper()}`", meaning.strip()
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return f"`{names} {parameter.metavar}`" if parameter.metavar else f"`{names}`", meaning.strip()


def _help(text: str | None) -> Iterator[str]:
    for paragraph in (text or "").replace("\b\n", "").split("\n\n"):
        if paragraph.startswith("Examples:"):
            yield f"```text\n{textwrap.dedent(paragraph.removeprefix('Examples:')).strip()}\n```"
        elif paragraph.strip():
            yield escaped(" ".join(paragraph.split()))


def _commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in getattr(group, "commands", {}).items():
        yield prefix + name, command
        yield from _commands(command, f"{prefix}{name} ")


def commands_page() -> Iterator[str]:
    commands = dict(_commands(typer.main.get_command(_app([]))))
    yield "# Commands and flags"
    yield _GENERATED
    yield "`textgauge COMMAND --help` prints the same. [Command line](command-line.md) has the rules that all share."
    yield ", ".join(f"[`{name}`](#{name})" for name in commands if " " not in name)
    for name, command in commands.items():
        yield f"{'###' if ' ' in name else '##'} {name}"
        yield from _help(command.help)
        yield from _help(command.epilog)
        if flags := [_flag(parameter) for parameter in command.params if not parameter.hidden]:
            yield table(("Argument", "Meaning"), *flags)


def _keys(properties: dict[str, Any]) -> str:
    rows = []
    for name, key in properties.items():
        meaning = escaped(key.get("description", ""))
        if key.get("default") not in (None, []):
            meaning += f" Default: `{json.dumps(key['default']).strip(chr(34))}`."
        rows.append((f"`{name}`", meaning.strip()))
    return table(("Key", "Meaning"), *rows)


def suite_keys_page() -> Iterator[str]:
    suite, project = json_schema(), project_schema()
    shapes = suite["$defs"]
    yield "# Checks and the keys of suites"
    yield _GENERATED
    yield (
        "This page lists [suite.schema.json](../suite.schema.json) and [project.schema.json](../project.schema.json), "
        "which an editor can check your files against. [Test suites](suites.md) says how the parts work together."
    )
    checks = {
        name.removesuffix("_check"): shape["properties"] for name, shape in shapes.items() if name.endswith("_check")
    }
    shared = {name: key for name, key in checks["exact"].items() if name != "exact"}
    rows = []
    for name, keys in checks.items():
        bare = " It can be a bare word." if "default" in keys[name] else ""
        rows.append((f"`{name}`", escaped(keys[name]["description"]) + bare))
    yield from ("## Checks", table(("Check", "Passes when"), *rows))
    yield "Every check takes the first three of these keys. One that reads a text takes them all."
    yield _keys(shared)
    for name, keys in checks.items():
        if own := {key: shape for key, shape in keys.items() if key != name and key not in shared}:
            yield from (f"### Keys of `{name}`", _keys(own))
    for title, shape in (
        ("Suite", suite),
        ("Case", shapes["CaseEntry"]),
        ("Turn", shapes["TurnEntry"]),
        ("Simulated user", shapes["SimulatedUserEntry"]),
        ("Project", project),
    ):
        yield f"## {title}"
        yield from _help(shape.get("description"))
        yield _keys({name: key for name, key in shape["properties"].items() if name != "$schema"})


def _signature(name: str, function: Any) -> str:
    """As it is called: without annotations and `self`, and with no default that would print an address."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        plain = parameter.default is parameter.empty or isinstance(parameter.default, str | float | int | tuple | None)
        if parameter.name != "self":
            default = parameter.default if plain else ...
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    call = name + str(inspect.Signature(parameters)).replace("Ellipsis", "...")
    return f"```text\n{textwrap.fill(call, 116, subsequent_indent='    ')}\n```"


def _docstring(documented: Any) -> Iterator[str]:
    for paragraph in (inspect.getdoc(documented) or "").split("\n\n"):
        heading, _, entries = paragraph.partition("\n")
        if paragraph.lstrip().startswith(">>>"):
            yield f"```text\n{textwrap.dedent(paragraph)}\n```"
        elif heading in ("Args:", "Attributes:"):
            pairs = (" ".join(entry.split()).partition(": ") for entry in re.split(r"\n(?=    \S)", entries))
            rows = ((", ".join(f"`{name}`" for name in names.split(", ")), escaped(text)) for names, _, text in pairs)
            yield table(("Argument" if heading == "Args:" else "Attribute", "Meaning"), *rows)
        elif paragraph:
            yield escaped(textwrap.dedent(paragraph))


def api_page() -> Iterator[str]:
    names = sorted((name for name in textgauge.__all__ if callable(getattr(textgauge, name))), key=str.lower)
    # Python tells `score` from `Score`, and an anchor does not.
    anchors = {name: f"class-{name.lower()}" if name[0].isupper() else name for name in names}
    yield "# Python names"
    yield _GENERATED
    yield "After `import textgauge as tg`, each of these is `tg.NAME`. [Python](python.md) shows them in use."
    yield ", ".join(f"[`{name}`](#{anchor})" for name, anchor in anchors.items())
    for name in names:
        public = getattr(textgauge, name)
        is_class = inspect.isclass(public)
        yield f"## class {name}" if is_class else f"## {name}"
        if name not in NOT_BUILT_BY_USERS and not (is_class and issubclass(public, Exception)):
            yield _signature(name, public)
        yield from _docstring(public)
        for method in PUBLIC_METHODS.get(name, ()):
            yield _signature(f"{name}.{method}", getattr(public, method))
            yield from _docstring(getattr(public, method))


def pages() -> dict[Path, str]:
    own = {"commands.md": commands_page, "suite-keys.md": suite_keys_page, "api.md": api_page}
    texts = {DOCS / "reference" / name: "\n\n".join(blocks()) + "\n" for name, blocks in own.items()}
    for name, schema in (("suite", json_schema()), ("project", project_schema())):
        texts[DOCS / f"{name}.schema.json"] = json.dumps(schema, indent=2) + "\n"
    return texts | {script.PAGE: script.page() for script in (build_reference, build_column_names)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
