"""From a check as a suite writes it, or a case's `max_latency` and `max_cost`, to a `Check`."""

import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from textgauge.errors import InputError, shown, suggest
from textgauge.judge.model_graded import Models
from textgauge.suites.checks.base import CHECKS, Check, Setting
from textgauge.suites.checks.limits import Bounds, Cost, Latency
from textgauge.suites.files import Files
from textgauge.suites.schema import Locate, check_keys, explained, stands_alone


class CheckBuilder:
    """Checks that are written alike are one object, so that their cases can be checked together."""

    def __init__(self, folder: Path, files: Files, judge: Models | None = None) -> None:
        self.setting = Setting(folder, files, judge)
        self._built: dict[object, Check] = {}
        self._class_named = cache(_class_named)  # to look among plug-ins is slow

    @property
    def schemas(self) -> list[Path]:
        """The files that the checks have read."""
        return [path for check in self._built.values() for path in check.files_read]

    def build(self, entry: Any, tolerance: float | None, locate: Locate) -> Check:
        """`entry` is a name, a mapping, a function or a `Check`. `tolerance` is the case's or the suite's."""
        if callable(entry) and not isinstance(entry, Check | type):
            entry = {"python": entry}
        if tolerance is not None and (entry == "numeric" or (isinstance(entry, Mapping) and "numeric" in entry)):
            entry = {entry: True} if isinstance(entry, str) else entry
            entry = {**entry, "tolerance": tolerance} if entry.get("tolerance") is None else entry
        if (key := _identity(entry)) not in self._built:
            check = self._read(entry, locate)
            try:
                check.prepare()
            except InputError as error:
                cause = error.place + ": " + error.cause if error.place else error.cause
                raise InputError(cause, place=locate(()), fix=error.fix) from error
            self._built[key] = check
        return self._built[key]

    def limits(self, max_latency: float | None, max_cost: float | None) -> list[Check]:
        checks = []
        for kind, cls, limit in (("max_latency", Latency, max_latency), ("max_cost", Cost, max_cost)):
            if limit is not None:
                if (kind, limit) not in self._built:
                    self._built[kind, limit] = cls(kind=kind, value=Bounds(max=limit))
                checks.append(self._built[kind, limit])
        return checks

    def _read(self, entry: Any, locate: Locate) -> Check:
        if isinstance(entry, Check):
            return entry.model_copy(update={"setting": self.setting})
        if isinstance(entry, str):
            if (cls := self._class_named(entry)) is None or not stands_alone(cls):
                names = [found.name for found in CHECKS.built_in.values() if stands_alone(found.load())]
                fix = suggest(entry, names) if cls is None else f"write {{{entry}: ...}}."
                raise InputError(f'"{entry}" is not a check that needs nothing more.', place=locate(()), fix=fix)
            entry = {entry: None}
        if not isinstance(entry, Mapping):
            fix = "write a check's name, or keys and values, as in {contains: refund}."
            fix = f"give an instance of it: {entry.__name__}(...)." if isinstance(entry, type) else fix
            raise InputError(f"{shown(entry)} is not an object.", place=locate(()), fix=fix)
        kind, cls = self._kind(entry, locate)
        if inspect.isabstract(cls):
            cause = f"the class of {kind}, {cls.__name__}, has no method check."
            raise InputError(cause, place=locate(()), fix="give it check(self, trial), which returns a Verdict.")
        keys, given = check_keys(cls), {}
        for key, value in entry.items():
            if key != kind and key not in keys:
                raise _unknown_key(key, kind, keys, locate)
            # A key with nothing under it is left out, but an empty `negate:` must not pass for false.
            if value is not None or (key != kind and isinstance(keys[key].default, bool)):
                given["value" if key == kind else key] = value
        try:
            return cls.model_validate({**given, "kind": kind, "setting": self.setting})
        except ValidationError as error:
            raise _explained(error, kind, locate) from None

    def _kind(self, entry: Mapping[Any, Any], locate: Locate) -> tuple[str, type[Check]]:
        """The key that names a check. Another such key is fine if it is an option of that check."""
        named = {key: CHECKS.built_in[key].load() for key in entry if key in CHECKS.built_in}
        taken = {key for cls in named.values() for key in check_keys(cls)}
        others = (key for key in entry if isinstance(key, str) and key not in named and key not in taken)
        named |= {key: cls for key in others if (cls := self._class_named(key))}
        kinds = [key for key in named if not any(key in check_keys(cls) for cls in named.values())]
        if len(kinds) == 1:
            return kinds[0], named[kinds[0]]
        names = [found.name for found in CHECKS.entries()]
        if not kinds and (odd := [key for key in entry if key not in _built_in_keys()]):
            raise InputError(f'there is no key "{odd[0]}".', place=locate(odd[:1]), fix=suggest(str(odd[0]), names))
        cause = f"this check is both {kinds[0]} and {kinds[1]}." if kinds else "this check has no kind."
        raise InputError(cause, place=locate(()), fix=f"give each check in the list one of {', '.join(names)}.")


def _identity(entry: Any) -> object:
    """Functions and other objects can look alike and still differ."""
    if not isinstance(entry, Mapping):
        return entry if isinstance(entry, str | Check) else id(entry)
    plain = (str, int, float, list, dict, type(None))
    return tuple(sorted((str(key), repr(it) if isinstance(it, plain) else str(id(it))) for key, it in entry.items()))


def _class_named(name: str) -> type[Check] | None:
    found = CHECKS.get(name)
    return found.load() if found and found.name == name else None


def _built_in_keys() -> set[str]:
    return {key for found in CHECKS.built_in.values() for key in check_keys(found.load())}


def _unknown_key(key: Any, kind: str, keys: Mapping[str, Any], locate: Locate) -> InputError:
    if key not in _built_in_keys():
        return InputError(f'there is no key "{key}".', place=locate([key]), fix=suggest(str(key), keys))
    fix = f"write {{{kind}: {{{key}: ...}}}}." if kind in ("latency", "cost") and key in ("min", "max") else None
    return InputError(f"{key} has no meaning for {kind}.", place=locate([key]), fix=fix or "leave it out.")


def _explained(error: ValidationError, kind: str, locate: Locate) -> InputError:
    fault = error.errors()[0]
    if fault["type"] == "missing" and fault["loc"] == ("value",):
        return InputError(f"nothing stands under {kind}.", place=locate([kind]), fix="give it a value.")
    steps = (kind, *fault["loc"][1:]) if fault["loc"][:1] == ("value",) else fault["loc"]
    return explained({**fault, "loc": steps}, list(Bounds.model_fields), locate)
