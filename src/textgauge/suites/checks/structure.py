"""Checks on an output that is JSON."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import regex

from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError, shown
from textgauge.models.faults import brief
from textgauge.suites.checks.base import Check, Trial, Verdict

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


class JsonEqual(Check):
    kind = "json"

    def admit_target(self, wanted: Any) -> None:
        try:
            parse_json(wanted)
        except ValueError as error:
            raise InputError(
                f"{shown(wanted)} is not JSON: {error}.", fix="give the value, or its JSON text."
            ) from None

    def judge(self, trial: Trial) -> Verdict:
        return compare_json(self.subject(trial), parse_json(self.wanted(trial.case.expected)))


def _with_timed_patterns(cls: Any, seconds: float) -> Any:
    """A validator whose patterns raise `TimeoutError`. jsonschema's own hold up every thread until they are done."""
    from jsonschema import ValidationError, validators

    def matches(pattern: str, text: str) -> bool:
        return regex.search(pattern, text, timeout=seconds) is not None

    def pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Any]:
        if isinstance(instance, str) and not matches(pattern, instance):
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    def pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[Any]:
        for key, value in instance.items() if isinstance(instance, dict) else ():
            for pattern, subschema in patterns.items():
                if matches(pattern, key):
                    yield from validator.descend(value, subschema, path=key, schema_path=pattern)

    def additional_properties(validator: Any, allowed: Any, instance: Any, schema: Any) -> Iterator[Any]:
        patterns = schema.get("patternProperties", ())
        keys = instance if isinstance(instance, dict) else ()
        matched = {key: True for key in keys if any(matches(pattern, key) for pattern in patterns)}
        named = {"properties": matched | schema.get("properties", {})}
        yield from cls.VALIDATORS["additionalProperties"](validator, allowed, instance, named)

    timed = {"pattern": pattern, "patternProperties": pattern_properties, "additionalProperties": additional_properties}
    return validators.extend(cls, timed)  # type: ignore[no-untyped-call]


@dataclass(frozen=True, eq=False, kw_only=True)
class JsonSchema(Check):
    kind = "schema"

    def admit(self, expected: Any) -> None:
        self._validator  # noqa: B018

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        if not isinstance(self.target, dict) or not isinstance(self.target.get("$schema", ""), str):
            raise InputError(f"{shown(self.target)} is not a JSON Schema.", fix="give an object, or a file with one.")
        cls = validators.validator_for(self.target, default=Draft202012Validator)
        try:
            cls.check_schema(self.target)
        except SchemaError as error:
            raise InputError(
                f"the schema is not valid at {error.json_path}: {error.message}.", fix="mend it."
            ) from None
        except RecursionError:
            raise InputError("the schema is nested too deeply.", fix="move its parts to $defs.") from None
        # A $ref to a root that names its draft would go back to jsonschema's own patterns.
        schema = {key: value for key, value in self.target.items() if key != "$schema"}
        # The registry is empty, so that no $ref is ever fetched.
        return _with_timed_patterns(cls, self.time_limit)(schema, registry=Registry())

    def judge(self, trial: Trial) -> Verdict:
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        try:
            fault = best_match(self._validator.iter_errors(parse_json(self.subject(trial))))
        except TimeoutError:
            return self.out_of_time()
        except regex.error as error:
            return Verdict(None, f"the schema has a pattern that is not valid: {error}")
        except (LimitError, OverflowError) as error:  # it may well be valid, so a negated check must not pass
            return Verdict(None if self.negate else False, f"cannot be checked: {error}")
        except ValueError as error:
            return Verdict(False, f"is not JSON: {error}")
        except (Unresolvable, RecursionError) as error:
            return Verdict(None, f"the schema has a $ref that cannot be followed: {error}")
        return Verdict(fault is None, brief(f"{fault.json_path}: {fault.message}") if fault else "is valid")
