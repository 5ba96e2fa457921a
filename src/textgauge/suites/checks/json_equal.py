"""The output is JSON that equals a value."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError, shown
from textgauge.suites.checks.base import Trial, Verdict
from textgauge.suites.checks.output import OutputCheck

_FENCED = re.compile(r"```(?:json)?(.*)```", re.S | re.I)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is no JSON value")


_STRICT = json.JSONDecoder(parse_constant=_refuse_constant)


def parse_json(subject: Any) -> Any:
    """The value of text that is JSON and nothing else, but for a code fence. Raises `ValueError`."""
    if not isinstance(subject, str):
        return subject
    fenced = _FENCED.fullmatch(subject.strip())
    try:
        return load_json(fenced[1] if fenced else subject, decoder=_STRICT)
    except LimitError as error:
        raise LimitError(error.cause.removesuffix(".")) from None
    except InputError as error:
        raise ValueError(error.__cause__) from None


def _difference(actual: Any, wanted: Any, canonical: Callable[[str], str], path: str = "$") -> str | None:
    """The first place where they differ. 1 equals 1.0, but not true."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        if odd := sorted(wanted.keys() ^ actual.keys()):
            return f"{path}.{odd[0]} is {'missing' if odd[0] in wanted else 'not expected'}"
        pairs = [(actual[key], wanted[key], f"{path}.{key}") for key in wanted]
    elif isinstance(wanted, list) and isinstance(actual, list) and len(wanted) == len(actual):
        pairs = [(actual[at], wanted[at], f"{path}[{at}]") for at in range(len(wanted))]
    else:
        texts = isinstance(actual, str) and isinstance(wanted, str)
        same = canonical(actual) == canonical(wanted) if texts else actual == wanted
        same = same and isinstance(actual, bool) == isinstance(wanted, bool)
        return None if same else f"{path} is {shown(actual)}, not {shown(wanted)}"
    return next(filter(None, (_difference(ours, theirs, canonical, at) for ours, theirs, at in pairs)), None)


def compare_json(subject: Any, wanted: Any, canonical: Callable[[str], str] = str) -> Verdict:
    try:
        difference = _difference(parse_json(subject), wanted, canonical)
    except ValueError as error:
        return Verdict(False, f"is not JSON: {error}")
    return Verdict(difference is None, difference or "equals the expected JSON")


class JsonEqual(OutputCheck):
    """The output is JSON equal to this."""

    def prepare(self) -> None:
        if isinstance(self.value, dict) and list(self.value) == ["schema"]:
            raise InputError("this would compare the output with a schema.", fix="write {schema: ...} without json.")
        super().prepare()

    def admit_target(self, wanted: Any) -> None:
        try:
            parse_json(wanted)
        except ValueError as error:
            raise InputError(
                f"{shown(wanted)} is not JSON: {error}.", fix="give the value, or its JSON text."
            ) from None

    def check(self, trial: Trial) -> Verdict:
        return compare_json(self.subject(trial), parse_json(self.wanted(trial.case)))
