"""The pytest plug-in. pytest loads it in every project, so it imports and collects nothing until it is asked to."""

import os
from pathlib import Path

import pytest

_SUITE_SUFFIXES = (".yaml", ".yml", ".json")
_PROJECT_NAMES = ("textgauge.yaml", "textgauge.yml")
_PROJECT = pytest.StashKey[Path]()  # the one that the flag or the setting asks for


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("textgauge", "test suites for models")
    group.addoption("--textgauge", action="store_true", help="Also run the cases of textgauge.yaml.")
    for name, metavar, help in (
        ("model", "MODEL", "In place of the project's models. Repeat it for more."),
        ("prompt", "FILE", "In place of the project's prompts. Repeat it for more."),
        ("judge", "MODEL", "In place of the project's judge."),
        ("send-key", "NAME=ADDRESS", "Let a model in a file send this variable's key to this address."),
    ):
        group.addoption(f"--textgauge-{name}", action="append", metavar=metavar, help=help)
    parser.addini("textgauge_project", "A textgauge.yaml whose cases run when pytest is given no path.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "textgauge: a case of a textgauge suite.")
    setting = config.getini("textgauge_project")
    if not (config.getoption("textgauge") or (setting and not _has_paths(config))):
        return
    from textgauge.pytest_plugin.items import lists
    from textgauge.suites.project import find_project

    found = find_project(config.invocation_params.dir) or find_project(config.rootpath)
    path = config.rootpath / setting if setting else found
    if path is None or not path.is_file():
        raise pytest.UsageError(f"there is no {path or _PROJECT_NAMES[0]}; `textgauge init` writes one.")
    config.stash[_PROJECT] = path
    named = [Path(argument.partition("::")[0]).absolute() for argument in config.args if _has_paths(config)]
    if not any(other == path or (lists(path, other) and not _has_python_tests(other, config)) for other in named):
        config.args.append(str(path))


def _has_paths(config: pytest.Config) -> bool:
    return bool(config.getoption("file_or_dir"))


def _has_python_tests(path: Path, config: pytest.Config) -> bool:
    return path.suffix == ".py" or any(any(path.rglob(name)) for name in config.getini("python_files"))


@pytest.hookimpl(optionalhook=True)  # from pytest 8
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A folder of a project's suites, if the command line names it and it has no tests in Python."""
    if not (_has_paths(parent.config) and parent.session.isinitpath(path)):
        return None
    near = (folder / inner / name for folder in path.parents for inner in ("", "evaluation") for name in _PROJECT_NAMES)
    if not any(map(os.path.isfile, near)) or _has_python_tests(path, parent.config):
        return None
    from textgauge.pytest_plugin.items import collector_of

    return collector_of(path, parent, is_project=False)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Calls cost money, so a file is never taken just because it lies in a folder that pytest walks."""
    if file_path.suffix.lower() not in _SUITE_SUFFIXES:
        return None
    is_project = file_path == parent.config.stash.get(_PROJECT, None)
    if not (is_project or parent.session.isinitpath(file_path)):
        return None
    is_project = is_project or file_path.name.endswith(_PROJECT_NAMES)
    if not is_project and b"test_cases" not in file_path.read_bytes():  # another plug-in's
        return None
    from textgauge.pytest_plugin.items import collector_of

    return collector_of(file_path, parent, is_project=is_project)
