"""The starter project. Its files are under starter/, laid out as they are under evaluation/."""

from collections.abc import Mapping
from pathlib import Path

from textgauge.data.writing import write_atomically
from textgauge.errors import InputError
from textgauge.suites.project import project_schema
from textgauge.suites.schema import json_schema
from textgauge.suites.stored import write_document

_STARTER = Path(__file__).with_name("starter")
_AGENT = "evaluation/agent"
_SCHEMAS = {"evaluation/suite.schema.json": json_schema, "evaluation/project.schema.json": project_schema}
# Under their own names, these would be taken for files of this package.
_RENAMED = {
    "app.py.txt": "evaluation/app.py",
    "project.yaml": "textgauge.yaml",
    "results.gitignore.txt": "evaluation/results/.gitignore",
    "workflow.yml": ".github/workflows/evaluation.yml",
}


def write_starter(root: Path) -> dict[Path, bool]:
    """Each file, with whether it was written. One that exists is the user's by now, and stays."""
    names = sorted(path.relative_to(_STARTER).as_posix() for path in _STARTER.rglob("*") if path.is_file())
    lacks_agent = (root / _RENAMED["app.py.txt"]).exists() and not (root / _AGENT).exists()
    if lacks_agent:  # the user's own application could not answer that suite
        names = [name for name in names if "cancellations" not in name]
    sources = {root / _RENAMED.get(name, f"evaluation/{name}"): _STARTER / name for name in names}
    schemas = {root / name: build for name, build in _SCHEMAS.items()}
    written = {target: not target.exists() for target in sorted([*sources, *schemas])}
    for target in filter(written.get, written):
        _make_folder(target.parent)
        if target in sources:
            text = sources[target].read_text(encoding="utf-8")
            write_atomically(target, text.replace(f", {_AGENT}]", "]") if lacks_agent else text)
        else:
            write_document(target, schemas[target](), private=False)
    return written


def write_new(files: Mapping[Path, str]) -> None:
    """All of the files, or none if one exists."""
    if existing := next(filter(Path.exists, files), None):
        raise InputError("this file exists already.", place=str(existing), fix="delete it, or name another folder.")
    for path, text in files.items():
        _make_folder(path.parent)
        write_atomically(path, text)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"it cannot be made: {error.strerror}.", place=str(folder), fix="name another folder."
        ) from None
