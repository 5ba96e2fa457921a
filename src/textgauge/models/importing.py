"""A user's function, from `module:function` or `path/to/file.py:function`."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from textgauge.errors import InputError, suggest
from textgauge.models.privacy import hide_in_message


def load_function(target: str, folder: Path | None = None) -> Callable[..., Any]:
    """The module is looked for in `folder`, in the working folder, and then where Python looks."""
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InputError("it does not name a function.", place=target, fix="write module:function or file.py:function.")
    try:
        module = _load_module(source, [*([folder.resolve()] if folder else []), Path.cwd()])
    except (Exception, SystemExit) as error:
        cause = hide_in_message(f"{source} cannot be imported: {type(error).__name__}: {error}.")
        raise InputError(cause, place=target, fix="run from the folder that holds it, or mend it.") from error
    try:
        function: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [
            attribute for attribute, value in vars(module).items() if callable(value) and not attribute.startswith("_")
        ]
        raise InputError(f'{source} has no "{name}".', place=target, fix=suggest(name, names, "define it.")) from None
    if not callable(function):
        raise InputError(f'"{name}" is not a function.', place=target, fix="name something that can be called.")
    return function  # type: ignore[no-any-return]


def _load_module(source: str, folders: list[Path]) -> ModuleType:
    is_path = source.endswith(".py")
    # By path where there is one: two suites may each have a checks.py beside them.
    candidates = (folder / (source if is_path else f"{source}.py") for folder in folders)
    path = next((candidate.resolve() for candidate in candidates if candidate.is_file()), None)
    # They stay on the path, since the function may import its neighbours when it is called.
    for folder in [Path.cwd(), *([path.parent] if path else folders)]:
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    if path is None and is_path:
        raise FileNotFoundError("there is no such file")
    return _load_file(path) if path else importlib.import_module(source)


def _load_file(path: Path) -> ModuleType:
    name = path.stem
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name = f"{path.stem} in {path.parent}".replace(".", "_")
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
