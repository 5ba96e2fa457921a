"""promptfoo's assertions as checks. One that has no equal becomes a check that fails, and says why."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import regex
from jsonschema import SchemaError
from jsonschema.validators import validator_for

from textgauge.core import registry
from textgauge.data.documents import parse_yaml, scalar_value
from textgauge.errors import InputError, shown
from textgauge.suites.promptfoo.adapters import Adapters
from textgauge.suites.promptfoo.source import (
    CODE_SUFFIXES,
    Located,
    Source,
    UnconvertibleError,
    is_document,
    is_reference,
    split_function,
)
from textgauge.suites.promptfoo.templates import rendered, spelled

CheckLine: TypeAlias = dict[str, Any]  # as a suite holds it

_KEYS = ("type", "value", "threshold", "weight", "metric", "provider", "config", "assert", "transform")
_METRICS = {
    "rouge-n": ("rouge1", 0.75),
    "rouge-l": ("rougeL", 0.75),
    "rouge-s": ("rougeS", 0.75),
    "bleu": ("bleu", 0.5),
    "meteor": ("meteor", 0.5),
}
_SENTENCES = {
    "llm-rubric": "{}",
    "g-eval": "{}",
    "model-graded-closedqa": "{}",
    "factuality": "The answer does not disagree in any fact with this reference: {}",
    "model-graded-factuality": "The answer does not disagree in any fact with this reference: {}",
    "answer-relevance": "The answer addresses the question that was asked.",
    "is-refusal": "The answer refuses the request.",
}
_BY_CONTEXT = "it reads its context from a variable. Return `context` from your application, and write "
_ADVICE = {
    "javascript": "textgauge runs no JavaScript. Write it as {python: checks.py:function}.",
    "similar": "a threshold holds for one embedding model only. Write {metric: similarity, expected: ..., min: ...}.",
    "context-faithfulness": _BY_CONTEXT + "{metric: faithfulness, min: ...}.",
    "context-recall": _BY_CONTEXT + "{metric: context_recall, min: ...}.",
    "context-relevance": _BY_CONTEXT + "{metric: context_precision, min: ...}.",
    "tool-call-f1": "write {tool_calls: [...]} or {metric: tool_f1, min: ...}.",
}
# Only to tell `type: value` in a cell from a text to be equalled.
_OTHER_TYPES = """
    classifier contains-html contains-sql contains-xml conversation-relevance finish-reason gleu guardrails is-html
    is-sql is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call is-xml max-score moderation
    perplexity perplexity-score pi ruby search-rubric select-best trace-error-spans trace-span-count
    trace-span-duration webhook
""".split()  # noqa: SIM905
_OLD_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_CELL = re.compile(r"(not-)?([a-z][a-z0-9-]*)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)


@dataclass(frozen=True)
class _Assertion:
    node: Located
    kind: str  # without not-
    negated: bool
    value: Any
    threshold: float | None

    @property
    def text(self) -> str:
        if isinstance(self.value, list | dict) or not (text := spelled(self.value)):
            raise UnconvertibleError("its value is not a text.")
        return text

    @property
    def texts(self) -> list[str]:
        given = self.value if isinstance(self.value, list) else map(str.strip, self.text.split(","))
        if not (texts := [text for value in given if (text := spelled(value))]):
            raise UnconvertibleError("its list is empty.")
        return texts

    @property
    def limit(self) -> float:
        if self.threshold is None:
            raise UnconvertibleError("it has no threshold.")
        return self.threshold


class Checks:
    """`judge_for` gives the model that an assertion's own provider stands for."""

    def __init__(
        self, source: Source, adapters: Adapters, judge_for: Callable[[Located], str | None], has_prices: bool
    ) -> None:
        self.source = source
        self.adapters = adapters
        self._judge_for = judge_for
        self._has_prices = has_prices
        self.needs_judge = False

    def of(self, node: Located, variables: Mapping[str, Any]) -> list[CheckLine]:
        entry = node.mapping()
        if not isinstance(kind := entry.get("type"), str):
            raise InputError("this assertion has no type.", place=node.place, fix="add one, as in type: contains.")
        subject = f"the assertion {kind}" + (f" {shown(entry['value'])}" if entry.get("value") is not None else "")
        if entry.get("weight") == 0:
            self.source.lose(node, subject, "with weight 0 it could not fail, so the case does without it.")
            return []
        if kind == "assert-set":
            if entry.get("threshold") not in (None, 1):
                self.source.lose(node, "the threshold of an assert-set", "all its assertions must now pass.")
            return [check for member in self.source.listed(node.at("assert")) for check in self.of(member, variables)]
        try:
            checks = self._converted(self._assertion(node, variables))
        except UnconvertibleError as error:
            self.source.lose(node, subject, str(error))
            return [self.placeholder(subject)]
        self.source.lose_others(node, _KEYS)
        if entry.get("weight") not in (None, 1):
            self.source.lose(node.at("weight"), "the setting weight", "a case passes only if all its checks do.")
        return [check | {"name": spelled(entry["metric"])} for check in checks] if entry.get("metric") else checks

    def placeholder(self, subject: str) -> CheckLine:
        return {"python": self.adapters.use("not_converted"), "name": "not converted", "expected": subject}

    def _assertion(self, node: Located, variables: Mapping[str, Any]) -> _Assertion:
        written, threshold = node.value["type"], node.value.get("threshold")
        kind = written.removeprefix("not-")
        if kind not in _CONVERTERS:
            raise UnconvertibleError(_ADVICE.get(kind.partition(":")[0], "textgauge has no such check."))
        if node.value.get("transform"):
            raise UnconvertibleError("its transform is code. Write it as {python: checks.py:function}.")
        if isinstance(threshold, bool) or not isinstance(threshold, int | float | None):
            raise UnconvertibleError(f"its threshold, {shown(threshold)}, is not a number.")
        value = self._value(node.at("value"), variables, is_code=kind == "python")
        return _Assertion(node, kind, written != kind, value, threshold)

    def _value(self, node: Located, variables: Mapping[str, Any], *, is_code: bool = False) -> Any:
        if isinstance(node.value, list):
            return [self._value(member, variables) for member in node.members()]
        if not isinstance(node.value, str):
            return node.value
        if not is_reference(node.value):
            return rendered(node.value, variables)
        if is_code:
            return node.value
        if split_function(node.value)[0].endswith(CODE_SUFFIXES):
            raise UnconvertibleError("a program gives its value.")
        if is_document(node.value):
            return self.source.resolved(node).value
        return self.source.files.text(self.source.paths_of(node)[0]).strip()

    def _converted(self, assertion: _Assertion) -> list[CheckLine]:
        checks = _CONVERTERS[assertion.kind](self, assertion)
        return [check | {"negate": True} for check in checks] if assertion.negated else checks

    def _equals(self, assertion: _Assertion) -> list[CheckLine]:
        if assertion.value is None:
            raise UnconvertibleError("it has no value.")
        is_json = isinstance(assertion.value, list | dict)
        return [{"json": True, "expected": assertion.value} if is_json else {"exact": spelled(assertion.value)}]

    def _contains(self, assertion: _Assertion) -> list[CheckLine]:
        """Our `contains` wants all of a list, and negated none. The other two ways take a pattern."""
        case = {"ignore_case": True} if assertion.kind.startswith("i") else {}
        if assertion.kind.endswith("contains"):
            return [{"contains": assertion.text, **case}]
        wants_all, patterns = assertion.kind.endswith("-all"), list(map(_escaped, assertion.texts))
        if wants_all != assertion.negated:
            return [{"contains": assertion.texts, **case}]
        pattern = "(?s)^" + "".join(f"(?=.*{pattern})" for pattern in patterns) if wants_all else "|".join(patterns)
        return [{"regex": pattern, **case}]

    def _starts_with(self, assertion: _Assertion) -> list[CheckLine]:
        return [{"regex": "^" + _escaped(assertion.text.lstrip())}]

    def _regex(self, assertion: _Assertion) -> list[CheckLine]:
        try:
            regex.compile(assertion.text)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise UnconvertibleError(f"Python cannot read its pattern: {error}.") from None
        return [{"regex": assertion.text}]

    def _json(self, assertion: _Assertion) -> list[CheckLine]:
        schema = assertion.value or {}
        try:
            schema = parse_yaml(schema, "", scalar_value) if isinstance(schema, str) else schema
        except InputError:
            schema = None
        if not isinstance(schema, dict):
            raise UnconvertibleError("its value is not a JSON Schema.")
        try:
            validator_for(schema).check_schema(schema)
        except SchemaError as error:
            raise UnconvertibleError(f"its schema is not valid: {error.message}.") from None
        if assertion.kind == "is-json" and not assertion.negated:  # our `schema` alone would allow a code fence
            return [{"schema": schema}, {"regex": "^(?!```)", "name": "no code fence"}]
        return [{"python": self.adapters.use(assertion.kind.replace("-", "_")), "expected": schema}]

    def _latency(self, assertion: _Assertion) -> list[CheckLine]:
        return [{"latency": {"max": assertion.limit / 1000}}]

    def _cost(self, assertion: _Assertion) -> list[CheckLine]:
        if self._has_prices:
            return [{"cost": {"max": assertion.limit}}]
        self.source.change(assertion.node, "the assertion cost", "it fails until the models are given their prices.")
        return [{"python": self.adapters.use("cost_at_most"), "name": "cost", "expected": assertion.limit}]

    def _levenshtein(self, assertion: _Assertion) -> list[CheckLine]:
        most = 5 if assertion.threshold is None else assertion.threshold
        return [{"python": self.adapters.use("levenshtein"), "expected": assertion.text, "max": most}]

    def _word_count(self, assertion: _Assertion) -> list[CheckLine]:
        value = scalar_value(assertion.value) if isinstance(assertion.value, str) else assertion.value
        bounds = value if isinstance(value, dict) else {"min": value, "max": value}
        if not bounds or bounds.keys() - {"min", "max"} or any(type(bound) is not int for bound in bounds.values()):
            raise UnconvertibleError("its value is neither a count nor a min and a max.")
        return [{"python": self.adapters.use("word_count"), **bounds}]

    def _metric(self, assertion: _Assertion) -> list[CheckLine]:
        name, usual = _METRICS[assertion.kind]
        share = usual if assertion.threshold is None else assertion.threshold
        least = share * (registry.metric(name).scale.high or 1)
        why = f"it is now textgauge's {name}, whose scores may differ a little."
        self.source.change(assertion.node, f"the assertion {assertion.kind}", why)
        references = assertion.texts if isinstance(assertion.value, list) else assertion.text
        return [{"metric": name, "expected": references, "min": round(least, 10)}]

    def _judged(self, assertion: _Assertion) -> list[CheckLine]:
        sentence, node = _SENTENCES[assertion.kind], assertion.node
        if "{}" in sentence:
            criteria = " ".join(assertion.texts) if isinstance(assertion.value, list) else assertion.text
            sentence = sentence.format(criteria.strip())
        if assertion.threshold is not None:
            self.source.lose(node.at("threshold"), f"the threshold of {assertion.kind}", "a judge says only yes or no.")
        if _SENTENCES[assertion.kind] != "{}":
            self.source.change(node, f"the assertion {assertion.kind}", "a judge now says yes or no to a sentence.")
        judge = self._judge_for(node.at("provider")) if node.at("provider").value else None
        self.needs_judge |= judge is None
        return [{"assert": sentence, **({"judge": judge} if judge else {})}]

    def _python(self, assertion: _Assertion) -> list[CheckLine]:
        name, function = split_function(assertion.text)
        if name.endswith(".py") and (is_reference(name) or self.source.path_of(name).is_file()):
            path = self.source.paths_of(replace(assertion.node, value=name))[0]
            definition = f"check = {self.adapters.loading(path, function or 'get_assert')}"
        else:
            code = textwrap.dedent(assertion.text).strip()
            code = code if "\n" in code or code.startswith("return ") else f"return {code}"
            definition = f"def check(output, context):\n{textwrap.indent(code, '    ')}\n"
        context = f"_context(input, {assertion.node.at('config').mapping()!r})"
        body = f"{definition}\nreturn _graded(check(output, {context}), {assertion.threshold!r})"
        return [{"python": self.adapters.define("assertion", "output, input", body)}]


def _escaped(text: str) -> str:
    return regex.escape(text, literal_spaces=True)


_CONVERTERS: dict[str, Callable[[Checks, _Assertion], list[CheckLine]]] = {
    "equals": Checks._equals,
    **{f"{case}contains{which}": Checks._contains for case in ("", "i") for which in ("", "-any", "-all")},
    "starts-with": Checks._starts_with,
    "regex": Checks._regex,
    "is-json": Checks._json,
    "contains-json": Checks._json,
    "latency": Checks._latency,
    "cost": Checks._cost,
    "levenshtein": Checks._levenshtein,
    "word-count": Checks._word_count,
    "python": Checks._python,
    **dict.fromkeys(_METRICS, Checks._metric),
    **dict.fromkeys(_SENTENCES, Checks._judged),
}


def assertion_in_cell(cell: str) -> dict[str, Any]:
    """What a table's __expected column spells. Any other text is to be equalled.

    >>> assertion_in_cell("not-similar(0.9): Hi"), assertion_in_cell("note: Hi")
    ({'type': 'not-similar', 'value': 'Hi', 'threshold': 0.9}, {'type': 'equals', 'value': 'note: Hi'})
    """
    cell = cell.strip()
    if is_reference(cell) and (name := split_function(cell)[0]).endswith(CODE_SUFFIXES):
        return {"type": "python" if name.endswith(".py") else "javascript", "value": cell}
    found = _CELL.fullmatch(cell)
    kind = found and _OLD_NAMES.get(found[2], found[2]) if found and found[4] is not None else found and found[2]
    if not found or kind not in (*_CONVERTERS, *_ADVICE, *_OTHER_TYPES):
        return {"type": "equals", "value": cell}
    threshold = float(found[3]) if found[3] else None
    return {"type": f"{found[1] or ''}{kind}", "value": found[4] and found[4].strip(), "threshold": threshold}
