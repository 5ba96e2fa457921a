"""The project file, textgauge.yaml: the settings of `textgauge run`, kept with the code that they test."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from textgauge.core.options import options_of
from textgauge.data.documents import Document, Steps, scalar_value
from textgauge.errors import InputError, shown, suggest
from textgauge.messages import Option
from textgauge.models.policy import DEFAULT_CACHE, Policy
from textgauge.suites.cells import Named, ProjectModel
from textgauge.suites.files import PROJECT_NAMES
from textgauge.suites.gate import Gate
from textgauge.suites.schema import validated

_USUAL_FOLDERS = (Path(), Path("evaluation"))
_STARTER_RESULTS = Path("evaluation/results")

# A flag that is repeated has its key in the plural. The flag's own name is taken too.
PLURALS = {"model": "models", "prompt": "prompts", "tag": "tags", "category": "categories", "suite": "suites"}

_PATHS = ("outputs", "baseline", "save_baseline", "results", "junit", "markdown", "output", "write_batch", "cache")
_FOLDERS = ("results", "cache")  # a run adds files to these
# Each pattern matches from a file's first byte, since a user's own notes may quote a report.
_FIRST_LINE = rb"(% Needs \\usepackage|(### |\| )?((No prompt,|Prompt .*|[\d,]+ (case|cell)s?) on |cell +(\| )?calls ))"
_LAST_WORDS = rb"\n((### |\\paragraph\{)?The gate (passed|failed)\}?\r?\n|No call was made\. Retries)"
_PRINTED = _FIRST_LINE + rb"(?s:.*)" + _LAST_WORDS
_JSON = rb'\{\s*"format": "textgauge\.(report|matrix|estimate)/'
_CSV = rb"(format|cell)[,\t]((?s:.*)[,\t]gate\.passed[,\t]|.*\n.*textgauge\.estimate/)"
_HTML = rb'<!doctype html>(?s:.*)<meta name="format" content="textgauge\.document/'
_DRAWN = rb"<svg |\x89PNG|%PDF(?s:.*)/Creator\(Typst"  # a chart is known only by its format
# The keys that replace a file, each with what such a file holds if a run wrote it.
_MARKS = {
    "save_baseline": rb'\W*\{(?s:.*)"textgauge\.baseline/',  # it is committed, so a formatter may have changed it
    "junit": rb'<\?xml .*\s+<testsuites name="textgauge"',
    "markdown": _PRINTED,
    "output": b"|".join([_PRINTED, _JSON, _CSV, _HTML, _DRAWN]),
    "write_batch": rb'\{"custom_id": "[0-9a-f]{64}", "(method|params)"',
}
# Keys that say something of the project's own suites, and would only mislead for others.
_OF_ITS_SUITES: tuple[str, ...] = ("outputs", "encoding", "sheet", "tags", "categories", "baseline", "max_regressions")
_OF_ITS_SUITES += ("save_baseline", "accept")
# A flag for one of each group sets aside the file's keys for all of it.
_RIVALS = (("models", "outputs"), ("format", "output"))
_SPELLED = ("app_version", "sheet", "tags", "tag", "categories", "category")  # 1.10 is not 1.1

_TEXT = {"type": "string", "minLength": 1}
_LIST = {"type": "array", "items": _TEXT, "minItems": 1}
_BY_NAME = {"type": "object", "additionalProperties": _TEXT, "minProperties": 1}


def _texts(value: Any, *, by_name: bool) -> Any:
    members = value.values() if by_name and isinstance(value, dict) else value if isinstance(value, list) else [value]
    if not members or not all(isinstance(member, str) and member.strip() for member in members):
        fix = "write a text, a list of texts" + (", or a text for each name" if by_name else "")
        raise InputError("this cannot be used.", fix=fix + '. Put "quotes" around one that holds a comma or a brace.')
    return [value] if isinstance(value, str) else value


_Text: TypeAlias = Annotated[str, Field(min_length=1, pattern="^[^\\x00]*$")]
_Texts: TypeAlias = Annotated[
    Any, BeforeValidator(partial(_texts, by_name=False)), WithJsonSchema({"anyOf": [_TEXT, _LIST]})
]
_NamedTexts: TypeAlias = Annotated[
    Any, BeforeValidator(partial(_texts, by_name=True)), WithJsonSchema({"anyOf": [_TEXT, _LIST, _BY_NAME]})
]
ReportFormat: TypeAlias = Literal["table", "json", "csv", "markdown", "latex", "html", "pdf", "svg", "png", "chart-pdf"]


def _limit(cls: type, name: str) -> Any:
    """A key with the help and the range of the option that it sets."""
    option = options_of(cls)[name]
    bounds: Any = {key: end for key, end in (("minimum", option.low), ("maximum", option.high)) if end is not None}
    return Field(None, description=option.help, json_schema_extra=bounds)


class ProjectEntry(BaseModel):
    """A key for each flag of `textgauge run`. Paths start from this file's folder."""

    model_config = ConfigDict(extra="forbid", strict=True, title="textgauge project", defer_build=True)

    schema_url: str | None = Field(None, alias="$schema")
    suites: _Texts = Field(None, description="Suite files, or folders of them.")
    models: _NamedTexts = Field(None, description="One model, or several to compare.")
    prompts: _NamedTexts = Field(None, description="One prompt's file or folder, or several to compare.")
    judge: _Texts = Field(None, description="The model, or the panel, of the judged checks that name none.")
    outputs: _Text | None = Field(None, description="Recorded outputs to check, with no model.")
    encoding: _NamedTexts = Field(None, description="The encoding of files that are not UTF-8, by pattern.")
    sheet: _Text | None = Field(None, description="The sheet to read in a workbook.")
    tags: _Texts = Field(None, description="Only cases with any such tag.")
    categories: _Texts = Field(None, description="Only cases in any such category.")
    repeats: int | None = Field(None, ge=1, description="Ask each case this many times.")

    min_pass_rate: float | None = _limit(Gate, "min_pass_rate")
    baseline: _Text | None = Field(None, description="Fail if a run is worse than this baseline or run.")
    max_regressions: int | None = _limit(Gate, "max_regressions")
    max_errors: int | None = _limit(Gate, "max_errors")
    alpha: float | None = _limit(Gate, "alpha")
    save_baseline: _Text | None = Field(None, description="Write the outcomes as a small file to commit.")
    accept: bool | None = Field(None, description="Save over the baseline even if the run is worse.")

    results: _Text | None = Field(None, description="The folder of runs.")
    resume: bool | None = Field(None, description="Go on after a stop, or start afresh.")
    dry_run: bool | None = Field(None, description="Estimate calls, tokens and cost; make no call.")
    junit: _Text | None = Field(None, description="Also write JUnit XML here.")
    markdown: _Text | None = Field(None, description="Also write a Markdown summary here.")
    format: ReportFormat | None = Field(None, description="The report's format.")
    output: _Text | None = Field(None, description="Write the report here.")
    digits: int | None = Field(None, ge=0, le=15, description="Decimal places in tables.")

    write_batch: _Text | None = Field(None, description="Make no call: write the missing requests as a batch file.")
    batch_results: _Texts = Field(None, description="Take replies from these output files of a batch.")

    no_cache: bool | None = Field(None, description="Neither read nor write the cache.")
    cache: Annotated[Any, WithJsonSchema({"type": ["string", "boolean"]})] = _limit(Policy, "cache")
    app_version: _Text | None = _limit(Policy, "app_version")
    concurrency: int | None = _limit(Policy, "concurrency")
    requests_per_minute: float | None = _limit(Policy, "requests_per_minute")
    timeout: float | None = _limit(Policy, "timeout")
    retries: int | None = _limit(Policy, "retries")
    max_calls: int | None = _limit(Policy, "max_calls")
    max_total_tokens: int | None = _limit(Policy, "max_total_tokens")
    max_cost: float | None = _limit(Policy, "max_cost")
    send_key: Annotated[Any, WithJsonSchema({"not": {}})] = Field(
        None, description="Refused in this file, which cannot give itself leave to send a key."
    )


def project_schema() -> dict[str, Any]:
    schema = ProjectEntry.model_json_schema()
    schema["properties"] |= {flag: schema["properties"][key] for flag, key in PLURALS.items()}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def project_in(path: str | Path) -> Path | None:
    """The project file that a path names: itself, or the one in that folder."""
    path = Path(path)
    if path.name.endswith(PROJECT_NAMES):
        return path
    return next((path / name for name in PROJECT_NAMES if os.path.isfile(path / name)), None)  # noqa: PTH113


def find_project(root: Path = Path()) -> Path | None:
    """The one in this folder, or else in its evaluation/."""
    return next(filter(None, (project_in(root / folder) for folder in _USUAL_FOLDERS)), None)


def results_folder(given: str | None, root: Path = Path()) -> Path:
    """`root` is the project's folder."""
    return Path(given) if given else root / (_STARTER_RESULTS if (root / _STARTER_RESULTS).is_dir() else "results")


def project_results() -> Path:
    """Where a bare `textgauge run` would now store its runs. A fault in another key does not hide them."""
    if (path := find_project()) is None:
        return results_folder(None)
    document = Document.read(path, typed=_scalar)
    given = document.content.get("results") if isinstance(document.content, dict) else None
    folder = validated(ProjectEntry, {"results": given}, document.place).results
    return results_folder(folder and str(path.parent / folder), path.parent)


def _scalar(text: str, steps: Steps) -> Any:
    return text if steps and steps[0] in _SPELLED and text not in ("", "~", "null") else scalar_value(text)


@dataclass(frozen=True)
class Scope:
    """What the caller chose beside a project file."""

    given_files: Sequence[Path] = ()  # suites, prompts and outputs
    some_suites: bool = False  # of those that the project's baseline covers


@dataclass(frozen=True)
class Project:
    """`settings` has the keys that the file sets, with paths that start from the working folder."""

    path: Path
    settings: Mapping[str, Any]
    place: Callable[[Steps], str]

    @classmethod
    def read(cls, path: str | Path) -> Self:
        path = Path(path)
        if path.is_dir():
            path = project_in(path) or path / PROJECT_NAMES[0]
        reader = _Reader(Document.read(path, typed=_scalar), path.parent)
        return cls(path, reader.settings(), reader.place)

    @property
    def folder(self) -> Path:
        return self.path.parent

    def overridden(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The settings under the caller's own. A model or a prompt may be given by its name in the file."""
        given = {key: value for key, value in given.items() if value is not None}
        own = dict(self.settings)
        for rivals in _RIVALS:
            if not given.keys().isdisjoint(rivals):
                own = {key: value for key, value in own.items() if key not in rivals}
        if "outputs" in given:
            own.pop("repeats", None)
            if len(own.get("prompts", ())) > 1:
                del own["prompts"]
        if "suites" in given and not self._has_all(given["suites"]):
            own = {key: value for key, value in own.items() if key not in _OF_ITS_SUITES}
            if any(Path(_value(prompt)).is_dir() for prompt in own.get("prompts", ())):  # a file for each of its suites
                del own["prompts"]
        for key in (*_MARKS, *_FOLDERS):
            if key not in given and isinstance(own.get(key), str) and own[key] != "-":
                self._check_written(key, own[key])
        if "baseline" in own and "baseline" not in given and not Path(own["baseline"]).exists():
            self._await_baseline(own, given.get("save_baseline", own.get("save_baseline")))
        if not os.environ.get("TEXTGAUGE_CACHE") and own.get("cache", True) is True and self.folder != Path():
            own["cache"] = str(self.folder / DEFAULT_CACHE)
        for key in given.keys() & {"models", "prompts"}:
            named = {item.name: item for item in self.settings.get(key, ()) if isinstance(item, Named)}
            items = [given[key]] if isinstance(given[key], str) else given[key]
            if isinstance(items, list | tuple):
                if key == "models" and named:
                    _check_names(items, named)
                given[key] = [named.get(item, item) if isinstance(item, str) else item for item in items]
        chosen = [given[key] for key in ("suites", "prompts", "outputs") if key in given]
        some_suites = "suites" in given and "suites" in own and "baseline" not in given
        return own | given | {"scope": Scope(_paths_in(chosen, self.settings), some_suites)}

    def _check_written(self, key: str, name: str) -> None:
        """The file comes with a repository, so it may write only there, and over nothing of the user's own.

        Links are followed.
        """
        folder, path = self.folder.resolve(), Path(os.path.realpath(name))
        root = folder.parent if folder == Path.cwd().resolve() / _USUAL_FOLDERS[1] else folder
        if not path.is_relative_to(root):
            cause = f"{path} is outside the project's folder."
        elif ".git" in map(str.lower, path.relative_to(root).parts):
            cause = f"{path} belongs to git."
        elif key in _MARKS and path.name.startswith("."):
            cause = f"{path} is a hidden file."
        elif key in _MARKS and _holds_other_content(path, _MARKS[key]):
            cause = f"{path} exists, and no run wrote it."
        else:
            return
        fix = "a project file cannot write there. Name another path, or give " + Option(key, str(path)) + " yourself."
        raise InputError(cause, place=self.place([key]), fix=fix)

    def _await_baseline(self, settings: dict[str, Any], saved_to: str | None) -> None:
        """The run that first writes the project's baseline has none to be held against."""
        path = settings.pop("baseline")
        settings.pop("max_regressions", None)
        if saved_to is None or Path(saved_to).resolve() != Path(path).resolve():
            fix: str = "a first run writes it with " + Option("save_baseline", path) + "."
            raise InputError(f"there is no file {path}.", place=self.place(["baseline"]), fix=fix)

    def _has_all(self, suites: Any) -> bool:
        own = [Path(path).resolve() for path in self.settings.get("suites", ())]
        named = suites if isinstance(suites, list | tuple) else [suites]
        return not own or all(
            isinstance(path, str | Path) and any(map(Path(path).resolve().is_relative_to, own)) for path in named
        )


def _holds_other_content(path: Path, mark: bytes) -> bool:
    try:
        return path.is_file() and path.stat().st_size > 0 and not re.match(mark, path.read_bytes())
    except OSError:
        return True


def _check_names(models: Sequence[Any], names: Mapping[str, Named]) -> None:
    """The word is not quoted, in case a key was pasted in its place."""
    for model in models:
        if isinstance(model, str) and ":" not in model and model not in names:
            raise InputError("the project has no model of this name.", place="model", fix=suggest(model, names))


def _value(item: Any) -> Any:
    return item.value if isinstance(item, Named) else item


def _paths_in(chosen: Any, settings: Mapping[str, Any]) -> list[Path]:
    """The paths that the caller gave, and not by a name from the file."""
    if isinstance(chosen, str | Path):
        return [Path(chosen)]
    if isinstance(chosen, Named):
        return [] if chosen in settings.get("prompts", ()) else _paths_in(chosen.value, settings)
    return [path for item in chosen for path in _paths_in(item, settings)] if isinstance(chosen, list | tuple) else []


class _Reader:
    def __init__(self, document: Document, folder: Path) -> None:
        self.document = document
        self.folder = folder
        self.spellings: dict[str, str] = {}  # of the keys that the file has in the singular

    def place(self, steps: Steps = ()) -> str:
        return self.document.place([self.spellings.get(str(steps[0]), steps[0]), *steps[1:]] if steps else ())

    def settings(self) -> dict[str, Any]:
        entry = validated(ProjectEntry, self._content(), self.place)
        settings = {key: value for key, value in entry if value is not None and key != "schema_url"}
        if "send_key" in settings:
            fix: str = (
                "remove it, and give " + Option("send_key", "ADDRESS", key="NAME") + " or set TEXTGAUGE_SEND_KEY."
            )
            cause = "a project file comes with a repository, so it cannot say where a key may be sent."
            raise InputError(cause, place=self.place(["send_key"]), fix=fix)
        self._check_limits(settings)
        if "models" in settings and "outputs" in settings:
            fix = "keep one of them."
            raise InputError("there are both models and recorded outputs.", place=self.place(["outputs"]), fix=fix)
        if settings.pop("no_cache", False):
            settings["cache"] = False
        for key in _PATHS:
            if isinstance(path := settings.get(key), str) and path != "-":
                settings[key] = self._existing(path, [key]) if key == "outputs" else self._path(path)
        for key in filter(settings.__contains__, ("suites", "prompts", "batch_results")):
            settings[key] = self._members(key, settings[key], self._existing)
        for key in filter(settings.__contains__, ("models", "judge")):
            settings[key] = self._members(key, settings[key], self._model)
        return settings

    def _content(self) -> Any:
        content = self.document.content
        if content is None:
            raise InputError("this file is empty.", place=self.document.name, fix="`textgauge init` writes one.")
        if not isinstance(content, dict):
            return content
        if "test_cases" in content:
            fix = "give it another name, and list it under suites in the project file."
            raise InputError("this is a suite, not a project.", place=self.place(["test_cases"]), fix=fix)
        content = {key: value for key, value in content.items() if value is not None}
        for singular in content.keys() & PLURALS.keys():
            if PLURALS[singular] in content:
                cause = f"{singular} and {PLURALS[singular]} are one key."
                raise InputError(cause, place=self.place([singular]), fix="keep one of them.")
            self.spellings[PLURALS[singular]] = singular
        return {PLURALS.get(key, key): value for key, value in content.items()}

    def _check_limits(self, settings: Mapping[str, Any]) -> None:
        for cls in (Gate, Policy):
            for key in filter(settings.__contains__, options_of(cls)):
                try:
                    cls(**{key: settings[key]})
                except InputError as error:
                    raise InputError(error.cause, place=self.place([key]), fix=error.fix) from None

    def _members(self, key: str, value: Any, read: Callable[[str, Steps], Any]) -> list[Any]:
        if isinstance(value, dict):
            return [Named(name, read(member, [key, name])) for name, member in value.items()]
        return [read(member, [key, at] if len(value) > 1 else [key]) for at, member in enumerate(value)]

    def _path(self, name: str) -> str:
        return str(self.folder / name)

    def _existing(self, name: str, steps: Steps) -> str:
        path = Path(self._path(name))
        try:
            if path.exists():
                return str(path)
            neighbours = [other.name for other in path.parent.iterdir()]
        except (OSError, ValueError):
            neighbours = []
        fix = suggest(path.name, neighbours, "check the path, which starts from this file's folder.")
        raise InputError(f"there is no file or folder {shown(name)}.", place=self.place(steps), fix=fix)

    def _model(self, spec: str, steps: Steps) -> ProjectModel:
        return ProjectModel(spec, self.folder, partial(self.place, steps))
