"""From a check as a suite writes it, or a case's `max_latency` and `max_cost`, to a `Check`."""

from collections.abc import Callable
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from textgauge.core import registry
from textgauge.core.metric import Metric
from textgauge.core.options import options_of
from textgauge.core.spec import parse_spec
from textgauge.errors import InputError
from textgauge.judge.metric import JudgeMetric
from textgauge.judge.model_graded import Models
from textgauge.messages import Option
from textgauge.models.importing import load_function
from textgauge.suites.checks.base import Check, Trial, Verdict
from textgauge.suites.checks.function import FunctionCheck
from textgauge.suites.checks.metric import MetricCheck
from textgauge.suites.checks.structure import JsonEqual, JsonSchema
from textgauge.suites.checks.text import Choice, Contains, Exact, Normalized, Numeric, Regex
from textgauge.suites.files import Files
from textgauge.suites.schema import CheckEntry

_CLASSES = (Exact, Normalized, Contains, Regex, Numeric, Choice, JsonEqual, JsonSchema, MetricCheck, FunctionCheck)
_KINDS: dict[str, type[Check]] = {cls.kind: cls for cls in _CLASSES}
_COMMON = ("field", "negate", "reasoning", "expected", "timeout")


def _at_most(used: float, limit: float, unit: str = "") -> Verdict:
    within = used <= limit or round(used, 12) <= limit
    return Verdict(within, f"{used:.4g}{unit} is {'within' if within else 'above'} {limit:g}{unit}")


class MaxLatency(Check):
    kind = "max_latency"

    def judge(self, trial: Trial) -> Verdict:
        if trial.reply.latency is None:
            return Verdict(None, "the reply's latency is not known")
        return _at_most(trial.reply.latency, self.target, " s")


class MaxCost(Check):
    kind = "max_cost"

    def judge(self, trial: Trial) -> Verdict:
        if trial.cost is None:
            return Verdict(None, "the reply does not say how many tokens it took, so its cost is not known")
        return _at_most(trial.cost, self.target)


class CheckBuilder:
    """Checks that are written alike are one object, so that their cases can be judged together."""

    def __init__(self, folder: Path, files: Files, judge: Models | None = None) -> None:
        self.folder = folder
        self.files = files
        self.judge = judge  # the project's, for the checks that name none
        self.schemas: list[Path] = []  # those that were read
        self._built: dict[str, Check] = {}

    def build(self, entry: CheckEntry, tolerance: float | None, place: Callable[[], str]) -> Check:
        fields = CheckEntry.model_fields
        given = {fields[name].alias or name: getattr(entry, name) for name in sorted(entry.model_fields_set)}
        if "numeric" in given and given.get("tolerance") is None and tolerance is not None:
            given["tolerance"] = tolerance
        key = f"{given!r} {id(entry.python) if callable(entry.python) else ''}"
        if key not in self._built:
            try:
                self._built[key] = check = self._new(given)
                if not check.needs_expected:
                    check.admit(None)
            except InputError as error:
                cause = error.place + ": " + error.cause if error.place else error.cause
                raise InputError(cause, place=place(), fix=error.fix) from error
        return self._built[key]

    def limits(self, max_latency: float | None, max_cost: float | None) -> list[Check]:
        given = {MaxLatency: max_latency, MaxCost: max_cost}
        return [
            self._built.setdefault(f"{cls.kind} {limit}", cls(target=limit))
            for cls, limit in given.items()
            if limit is not None
        ]

    def _new(self, given: dict[str, Any]) -> Check:
        if "schema" in given and given.get("json", True) in (True, None):
            given.pop("json", None)
        kinds = [key for key in given if key in _KINDS]
        if len(kinds) != 1:
            cause = f"this check is both {kinds[0]} and {kinds[1]}." if kinds else "this check has no kind."
            raise InputError(cause, fix=f"give each check in the list one of {', '.join(_KINDS)}.")
        cls, value = _KINDS[kinds[0]], given.pop(kinds[0])
        if odd := given.keys() - {*_COMMON, *cls.takes}:
            raise InputError(f"{min(odd)} has no meaning for {cls.kind}.", fix="leave it out.")
        options = {key: each for key, each in given.items() if each is not None}
        target = options.pop("expected", None)
        if cls is MetricCheck:
            metric, judged_by_project = self._metric(value)
            if "reasoning" in options and metric.traits.kind.takes_replies:
                metric = registry.metric(metric, reasoning=options["reasoning"])
            options.setdefault("field", MetricCheck.usual_field(metric))
            return MetricCheck(
                metric=metric, spec=str(value), judged_by_project=judged_by_project, target=target, **options
            )
        if cls is FunctionCheck:
            function = value if callable(value) else load_function(str(value), self.folder)
            spec = getattr(value, "__name__", type(value).__name__) if callable(value) else value
            return FunctionCheck(function=function, spec=spec, target=target, **options)
        return cls(target=self._target(cls, value, target), **options)

    def _metric(self, spec: Any) -> tuple[Metric, bool]:
        """A metric that needs a judge and names none gets the project's."""
        if isinstance(spec, str):
            parsed = parse_spec(spec)
            cls: type = registry.find(parsed.name).load()
            name = "model" if issubclass(cls, JudgeMetric) else "judge"
            option = options_of(cls).get(name)
            if option and option.default is MISSING and name not in map(str.lower, parsed.options):
                if self.judge is None:
                    fix = "add " + Option("judge", "MODEL") + f", or write {parsed.name}:{name}=MODEL."
                    raise InputError("this check has no judge.", fix=fix)
                return registry.metric(spec, **{name: self.judge}), True
        return registry.metric(spec), False

    def _target(self, cls: type[Check], value: Any, expected: Any) -> Any:
        if cls is JsonSchema and isinstance(value, str):
            self.schemas.append(self.folder / value)
            return self.files.document(self.folder / value).content
        if cls is JsonSchema:
            return value
        if value is None or value is True:
            return expected
        if value is False:
            raise InputError(f"{cls.kind} cannot be false.", fix="add negate: true, or put the word in quotes.")
        if cls is JsonEqual and isinstance(value, dict) and list(value) == ["schema"]:
            raise InputError("this would compare the output with a schema.", fix="write {schema: ...} without json.")
        if expected is not None:
            raise InputError(f"{cls.kind} and expected each say what to compare with.", fix="keep one of them.")
        return value
