"""The output is JSON that is valid under a schema."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import regex
from pydantic import Field

from textgauge.data.json_text import LimitError
from textgauge.errors import InputError, shown
from textgauge.models.faults import brief
from textgauge.suites.checks.base import Trial, Verdict
from textgauge.suites.checks.json_equal import parse_json
from textgauge.suites.checks.output import OutputCheck


def _with_timed_patterns(cls: Any, seconds: float) -> Any:
    """A validator whose patterns raise `TimeoutError`. jsonschema's own hold up every thread until they are done."""
    from jsonschema import ValidationError, validators

    def matches(pattern: str, text: str) -> bool:
        return regex.search(pattern, text, timeout=seconds) is not None

    def pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Any]:
        if isinstance(instance, str) and not matches(pattern, instance):
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    def pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[Any]:
        if not isinstance(instance, dict):
            return
        for key, value in instance.items():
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


class JsonSchema(OutputCheck):
    """The output is JSON that is valid under this schema, or the one in this file."""

    value_is_target = False

    value: Any
    is_json: Literal[True] = Field(default=True, alias="json", description="It changes nothing.")

    def prepare(self) -> None:
        self._validator  # noqa: B018

    @property
    def may_read_expected(self) -> bool:
        return False

    @property
    def files_read(self) -> Sequence[Path]:
        return [self.setting.folder / self.value] if isinstance(self.value, str) else []

    @cached_property
    def target(self) -> Any:
        return self.setting.files.document(self.files_read[0]).content if self.files_read else self.value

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

    def check(self, trial: Trial) -> Verdict:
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
