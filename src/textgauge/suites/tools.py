"""A suite's tools: what the model is told of them, and where their results come from."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.data.documents import DOCUMENT_SUFFIXES
from textgauge.errors import InputError, shown, suggest
from textgauge.models.chat import Reply, as_text
from textgauge.models.importing import load_function
from textgauge.suites.files import Files
from textgauge.suites.schema import FunctionEntry, Locate, ToolEntry, WithTools, json_values, under, validated

Result: TypeAlias = str | Callable[..., Any]  # canned, or the function that gives it

USUAL_MAX_STEPS = 10
_PYTHON = "python:"
_NAME = re.compile(r"[\w.:-]{1,128}", re.ASCII)


@dataclass(frozen=True)
class Toolbox:
    definitions: Sequence[Mapping[str, Any]] = ()  # in OpenAI's shape
    results: Mapping[str, Result] = field(default_factory=dict)
    max_steps: int = USUAL_MAX_STEPS  # replies of the model to one turn of the user

    @property
    def names(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.definitions]

    def fault_in(self, reply: Reply) -> str | None:
        """Why the first call that cannot be made fails its case."""
        known = self.names or list(self.results)
        for call in reply.function_calls:
            if known and call.name not in known:
                return f'it called the unknown tool "{call.name}"; the tools are {", ".join(known)}'
            if call.error:
                return f"it called {call.name}, but {call.error.removesuffix('.')}"
        return None


NO_TOOLS = Toolbox()


class ToolboxReader:
    """Reads `tools`, `tool_results` and `max_steps`. A file that many cases name is read once."""

    def __init__(self, folder: Path, files: Files) -> None:
        self._folder = folder
        self._files = files
        self._definitions: dict[str, Sequence[Mapping[str, Any]]] = {}
        self.paths: list[Path] = []  # those that were read

    def read(self, entry: WithTools, locate: Locate, inherited: Toolbox = NO_TOOLS) -> Toolbox:
        """A case's tools replace its suite's, and its results are laid over the suite's."""
        toolbox = inherited
        if entry.tools is not None:
            toolbox = replace(toolbox, definitions=self._read_definitions(entry.tools, under(locate, "tools")))
        if entry.tool_results is not None:
            results = self._read_results(entry.tool_results, toolbox.names, under(locate, "tool_results"))
            toolbox = replace(toolbox, results={**toolbox.results, **results})
        return toolbox if entry.max_steps is None else replace(toolbox, max_steps=entry.max_steps)

    def _read_definitions(self, given: Any, locate: Locate) -> Sequence[Mapping[str, Any]]:
        if not isinstance(given, str | Path):
            return _definitions(given, locate)
        if str(given) not in self._definitions:
            self._definitions[str(given)] = _definitions(*self._document(given, locate))
        return self._definitions[str(given)]

    def _document(self, name: str | Path, locate: Locate) -> tuple[Any, Locate]:
        if not is_document_name(name):
            fix = "name a JSON or YAML file. Functions are written as python:tools.py."
            raise InputError(f"{shown(name)} is not a file that can be read here.", place=locate(()), fix=fix)
        path = self._folder / name
        if not path.exists():
            fix = "give its path from the suite's folder."
            raise InputError(f"there is no file {path}.", place=locate(()), fix=fix)
        self.paths.append(path)
        document = self._files.document(path)
        return document.content, document.place

    def _read_results(self, given: Any, names: Sequence[str], locate: Locate) -> dict[str, Result]:
        if isinstance(given, str) and given.startswith(_PYTHON):
            if not names:
                raise InputError("there are functions, but no tools.", place=locate(()), fix="add tools.")
            return {name: self._function(f"{given}:{name}", locate) for name in names}
        if isinstance(given, str | Path):
            given, locate = self._document(given, locate)
        if not isinstance(given, Mapping):
            fix = "write python:tools.py, or a mapping from each tool's name to its result."
            raise InputError(f"{shown(given)} cannot be used.", place=locate(()), fix=fix)
        for name in given:
            if names and name not in names:
                raise InputError(f'there is no tool "{name}".', place=locate([name]), fix=suggest(str(name), names))
        return {
            name: result if callable(result) else as_text(json_values([result], under(locate, name))[0])
            for name, result in given.items()
        }

    def _function(self, spec: str, locate: Locate) -> Callable[..., Any]:
        try:
            return load_function(spec.removeprefix(_PYTHON), self._folder)
        except InputError as error:
            raise InputError(error.cause, place=locate(()), fix=error.fix) from error


def is_document_name(name: object) -> bool:
    return isinstance(name, str | Path) and "\0" not in str(name) and Path(name).suffix.lower() in DOCUMENT_SUFFIXES


def _definitions(given: Any, locate: Locate) -> list[Mapping[str, Any]]:
    if isinstance(given, Mapping) and list(given) == ["tools"]:
        given, locate = given["tools"], under(locate, "tools")
    if not isinstance(given, list | tuple):
        fix = 'write [{"type": "function", "function": {"name": ..., "parameters": ...}}], or name a file with that.'
        raise InputError(f"{shown(given)} is not a list of tools.", place=locate(()), fix=fix)
    tools: dict[str, Mapping[str, Any]] = {}
    for at, tool in enumerate(json_values(list(given), locate)):
        function = _function_of(tool, under(locate, at))
        if function["name"] in tools:
            raise InputError(f'two tools are named "{function["name"]}".', place=locate([at]), fix="rename one.")
        tools[function["name"]] = {"type": "function", "function": function}
    return list(tools.values())


def _function_of(tool: Any, locate: Locate) -> dict[str, Any]:
    """A tool in OpenAI's shape, or the function in it by itself."""
    if isinstance(tool, dict) and "function" in tool:
        tool, locate = validated(ToolEntry, tool, locate).function, under(locate, "function")
    elif isinstance(tool, dict) and tool.get("type") == "function":
        tool = {key: value for key, value in tool.items() if key != "type"}
    entry = validated(FunctionEntry, tool, locate)
    if not _NAME.fullmatch(entry.name):
        fix = "use letters, digits, _ and -."
        raise InputError(f"{shown(entry.name)} cannot be a tool's name.", place=locate(["name"]), fix=fix)
    if entry.parameters is not None:
        _check_parameters(entry.parameters, under(locate, "parameters"))
    return entry.model_dump(exclude_none=True)


def _check_parameters(schema: dict[str, Any], locate: Locate) -> None:
    from jsonschema import Draft202012Validator, SchemaError, validators

    try:
        declared = isinstance(schema.get("$schema"), str)
        (validators.validator_for(schema) if declared else Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        cause = f"this is not a valid JSON Schema: {error.message}."
        raise InputError(cause, place=locate(list(error.path)), fix="mend it.") from None
    if schema.get("type", "object") != "object":
        fix = 'write {"type": "object", "properties": {...}}.'
        raise InputError("a tool's parameters must be an object.", place=locate(["type"]), fix=fix)
