"""A promptfoo config, whole, as the files of a project."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import yaml

from textgauge.data.documents import scalar_value
from textgauge.errors import InputError
from textgauge.suites.files import PROJECT_NAMES, EncodingChoice, Files
from textgauge.suites.promptfoo import adapters
from textgauge.suites.promptfoo.assertions import CheckLine, Checks
from textgauge.suites.promptfoo.cases import Test, read_tests
from textgauge.suites.promptfoo.prompts import Prompt, convert_prompt, read_templates, variables_of
from textgauge.suites.promptfoo.providers import Model, Providers
from textgauge.suites.promptfoo.source import Located, Note, Source
from textgauge.suites.promptfoo.templates import has_tags, spelled
from textgauge.suites.stored import portable

SUITE, NOTES = "suite.yaml", "import_notes.txt"

_CONFIG_NAMES = ("promptfooconfig.yaml", "promptfooconfig.yml", "promptfooconfig.json")
_READ = ("description", "prompts", "providers", "targets", "tests", "scenarios", "defaultTest")
_HOLDING_REFERENCES = ("assertionTemplates", "definitions", "$schema")
_RUN_OPTIONS = ("evaluateOptions", "commandLineOptions")
_USUAL_JUDGE = "openai:gpt-4.1"


@dataclass(frozen=True)
class Conversion:
    files: Mapping[Path, str]
    cases: int
    incomplete: int  # the cases that fail until a lost assertion is replaced
    notes: Sequence[Note]
    has_models: bool
    pairings: Sequence[tuple[str, str]]  # each key that the project's models would send, with the address


def convert(path: Path, folder: Path, encoding: EncodingChoice = None) -> Conversion:
    """The files that `folder` is to get. Nothing is written, and none of the config's code is run."""
    if path.is_dir():
        path = next((path / name for name in _CONFIG_NAMES if (path / name).is_file()), path / _CONFIG_NAMES[0])
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise InputError("only a config in YAML or JSON can be converted.", place=str(path), fix="write it as YAML.")
    source = Source(path, Files(encoding))
    config = source.config
    if not isinstance(config.value, dict) or not config.value.keys() & {"prompts", "providers", "targets", "tests"}:
        cause = "this is not a promptfoo config: it has no prompts, providers or tests."
        raise InputError(cause, place=str(path), fix="name the promptfooconfig.yaml.")
    conversion = _Converter(source, folder).convert()
    source.files.check_encodings()
    return conversion


class _Converter:
    def __init__(self, source: Source, folder: Path) -> None:
        self.source = source
        self.folder = folder
        self.adapters = adapters.Adapters(folder)
        self.providers = Providers(source, self.adapters)
        config = source.config
        listed = source.listed(config.at("providers" if "providers" in config.value else "targets"))
        self.models = list(filter(None, map(self.providers.model, listed)))
        has_prices = bool(self.models) and all("input_price=" in model.spec for model in self.models)
        self.checks = Checks(source, self.adapters, self.providers.judge, has_prices)
        self.default = source.resolved(config.at("defaultTest"))

    def convert(self) -> Conversion:
        source = self.source
        source.lose_others(source.config, (*_READ, *_HOLDING_REFERENCES, *_RUN_OPTIONS))
        tests = read_tests(source, self.default)
        prompts = self._prompts(tests)
        suite = self._suite(tests, prompts)
        prompt_files = dict(self._prompt_files(prompts))
        project = {"suites": [SUITE], **self._models(), "prompts": list(prompt_files), **self._settings()}
        texts = {PROJECT_NAMES[0]: _yaml(project), SUITE: _yaml(suite), **prompt_files}
        texts[adapters.FILE_NAME] = self.adapters.text() or ""
        notes = sorted(source.notes, key=lambda note: not note.is_lost)
        texts[NOTES] = "".join(f"{'not carried over' if note.is_lost else 'changed'}: {note}\n" for note in notes)
        checks = [[*suite.get("checks", ()), *case.get("checks", ())] for case in suite["test_cases"]]
        incomplete = sum(any(check.get("name") == "not converted" for check in own) for own in checks)
        files = {self.folder / name: text for name, text in texts.items() if text}
        return Conversion(files, len(tests), incomplete, notes, bool(self.models), list(self.providers.pairings))

    def _prompts(self, tests: Sequence[Test]) -> list[Prompt]:
        templates = enumerate(read_templates(self.source), 1)
        converted = (convert_prompt(self.source, template, tests, number) for number, template in templates)
        if prompts := list(filter(None, converted)):
            return prompts
        lost = [note for note in self.source.notes if note.subject.startswith("the prompt")]
        cause = f"no prompt can be carried over: {lost[0].why}" if lost else "there is no prompt."
        raise InputError(cause, place=self.source.config.at("prompts").place, fix="write one as a text.")

    def _prompt_files(self, prompts: Sequence[Prompt]) -> Iterator[tuple[str, str]]:
        names = _numbered(portable(prompt.name or "prompt") for prompt in prompts)
        for name, prompt in zip(names, prompts, strict=True):
            first, *others = prompt.messages
            if others or first["role"] != "user" or "\r" in first["content"]:
                yield f"prompts/{name}.yaml", _yaml(list(prompt.messages))
            else:
                yield f"prompts/{name}.txt", first["content"]

    def _suite(self, tests: Sequence[Test], prompts: Sequence[Prompt]) -> dict[str, Any]:
        """Of `defaultTest`'s assertions, those that are the same for every case are the suite's."""
        defaults = list(self.source.listed(self.default.at("assert")))
        some_opt_out = any(test.options.get("disableDefaultAsserts") for test in tests)
        shared = [node for node in defaults if not some_opt_out and not has_tags(spelled(node.value))]
        suite_checks = [check for node in shared for check in self.checks.of(node, {})]
        by_case = [node for node in defaults if node not in shared]
        slugs = [re.sub(r"\W+", "-", (test.description or "").lower())[:60].strip("-") or "test" for test in tests]
        cases = []
        for at, (test, case_id, variables) in enumerate(zip(tests, _numbered(slugs), variables_of(tests), strict=True)):
            own = self._checks_of(test, [] if test.options.get("disableDefaultAsserts") else by_case)
            if not own and not suite_checks:
                self.source.change(test.node, "a test without assertions", "it passes on any answer that is not empty.")
                own = [{"regex": r"\S", "name": "has an answer"}]
            given = variables["input"] if list(variables) == ["input"] else variables
            filled = {name: text for prompt in prompts for name, text in prompt.fields[at].items()}
            case = {"id": case_id, **_described(test), "input": given, **filled}
            cases.append(case | ({"checks": own} if own else {}))
        description = spelled(self.source.config.at("description").value)
        name = portable(self.source.path.resolve().parent.name)
        head = {"test_suite": name, "description": description, "tools": self._tools(), "checks": suite_checks}
        return {key: value for key, value in head.items() if value} | {"test_cases": cases}

    def _checks_of(self, test: Test, defaults: Sequence[Located]) -> list[CheckLine]:
        checks = [check for node in (*defaults, *test.assertions) for check in self.checks.of(node, test.variables)]
        if (grader := test.node.at("options").at("provider")).value and (judge := self.providers.judge(grader)):
            checks = [check | {"judge": check.get("judge", judge)} if "assert" in check else check for check in checks]
        return checks + list(map(self.checks.placeholder, test.obstacles))

    def _tools(self) -> Any:
        """A suite's tools go to every model, so it has them only if all have the same."""
        tools = [model.tools for model in self.models]
        return tools[0] if tools and all(own == tools[0] for own in tools) else None

    def _spec_of(self, model: Model) -> str:
        if self._tools():
            return model.spec
        if model.tools and not model.spec_with_tools:
            why = "a suite's tools go to every model, and the providers' differ."
            self.source.lose(self.source.config.at("providers"), f"the tools of {model.name}", why)
        return model.spec_with_tools or model.spec

    def _models(self) -> dict[str, Any]:
        names = _numbered(model.name for model in self.models)
        settings: dict[str, Any] = {"models": dict(zip(names, map(self._spec_of, self.models), strict=True))}
        if self.checks.needs_judge:
            settings["judge"] = self._judge(self.models)
        return {key: value for key, value in settings.items() if value}

    def _judge(self, models: Sequence[Model]) -> str:
        config = self.source.config
        for grader in (config.at("commandLineOptions").at("grader"), self.default.at("options").at("provider")):
            if grader.value and (judge := self.providers.judge(grader)):
                return judge
        judge = next((model.spec for model in models if model.is_chat_model), _USUAL_JUDGE)
        why = f"the config names none that can be used, so it is {judge.partition(',')[0]}."
        self.source.change(config, "the judge", why)
        return judge

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for node in map(self.source.config.at, _RUN_OPTIONS):
            used = ["grader", "showProgressBar"]
            for key, value in node.mapping().items():
                if (setting := _run_setting(key, value)) or value == 0:  # such as no delay
                    settings |= setting
                    used.append(key)
            self.source.lose_others(node, used)
        return settings


def _run_setting(key: str, value: Any) -> dict[str, Any]:
    if key == "cache" and isinstance(value, bool):
        return {"cache": value}
    if type(value) is not int or value < 1:
        return {}
    settings: dict[str, dict[str, Any]] = {
        "maxConcurrency": {"concurrency": value},
        "repeat": {"repeats": value},
        "timeoutMs": {"timeout": value / 1000},
        "delay": {"requests_per_minute": max(60_000 / value, 0.001)},
    }
    return settings.get(key, {})


class _Description(TypedDict, total=False):
    notes: str
    category: str
    tags: list[str]


def _described(test: Test) -> _Description:
    """Metadata becomes what a run can be filtered by."""
    tags = [
        spelled(member) if key == "tags" else f"{key}={spelled(member)}"
        for key, value in test.metadata.items()
        for member in (value if isinstance(value, list) else [value])
        if key != "category" and spelled(member).strip()
    ]
    described: _Description = {}
    if test.description:
        described["notes"] = test.description
    if category := spelled(test.metadata.get("category")).strip():
        described["category"] = category
    if tags:
        described["tags"] = tags
    return described


def _numbered(names: Iterable[str]) -> list[str]:
    """
    >>> _numbered(["a", "b", "a", "a-1"])
    ['a-2', 'b', 'a-3', 'a-1']
    """
    names = list(names)
    uses, taken, numbers = Counter(map(str.lower, names)), set(map(str.lower, names)), Counter[str]()
    distinct = []
    for name in names:
        own = name
        while uses[name.lower()] > 1 and own.lower() in taken:
            numbers[name] += 1
            own = f"{name}-{numbers[name]}"
        taken.add(own.lower())
        distinct.append(own)
    return distinct


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """PyYAML quotes by YAML 1.1, under which 1e3 is text."""
        is_mistakable = not isinstance(scalar_value(data), str) or not data.replace("\n", "").isprintable()
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, '"' if is_mistakable else "|" if "\n" in data else None
        )


_Dumper.add_representer(str, _Dumper.represent_str)


def _yaml(content: Any) -> str:
    return yaml.dump(content, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=120)
