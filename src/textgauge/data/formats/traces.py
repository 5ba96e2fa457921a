"""Traces of an application that calls models. Each trace is one row: an interaction with its messages and tokens."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import Any, TypedDict

from textgauge.data.cells import as_number
from textgauge.data.conversations import CallRecord, Message, ToolCall, read_messages, text_of, tool_calls_in
from textgauge.data.files import File
from textgauge.data.formats import span_content as content
from textgauge.data.formats.json import first_value, numbered_values
from textgauge.data.formats.spans import Span, spans_in
from textgauge.data.logs import failed
from textgauge.data.table import Log, Reading, Table
from textgauge.errors import InputError, counted
from textgauge.grouping import grouped
from textgauge.messages import Place

_NO_CONTENT = "the trace records no answer"
_ENVELOPE = re.compile(rb'\A\W*(?:resourceSpans|resource_spans)"')
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_COST = ("llm.cost.total", "gen_ai.usage.cost")
_MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")


class TraceRow(TypedDict):
    """A field that is `Any` holds an attribute as it was recorded."""

    id: str
    case_id: Any
    time: str
    user: Any
    session: Any
    version: Any
    model: Any
    input: str | None
    output: str | None
    error: str | None  # why there is no answer
    has_failed: bool  # not merely that its content was not captured
    history: list[Message]
    messages: list[Message]
    tool_calls: list[CallRecord]
    context: list[Any] | None
    retrieved_ids: list[Any] | None
    latency: float
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


def recognises(file: File, reading: Reading) -> bool:
    """An application's own log may name a span too, but its rows have no attributes."""
    if _ENVELOPE.match(file.head):
        return True
    try:
        span = next(spans_in(first_value(file, reading)), None)
    except (InputError, TypeError):
        return False
    return span is not None and (bool(span.attributes) or b'"attributes"' in file.head)


def read_traces(file: File, reading: Reading) -> Iterator[Table]:
    spans: list[Span] = []
    for line, value in numbered_values(file, reading):
        try:
            spans += spans_in(value)
        except InputError as error:
            raise InputError(error.cause, place=Place(reading.name, line), fix=error.fix) from None
    traces = grouped((span.trace, span) for span in spans)
    numbers, rows = [], []
    for number, trace in enumerate(map(_Trace, traces.values()), 1):
        if trace.is_about_a_model:
            numbers.append(number)
            rows.append(trace.row(Place(reading.name, number, "trace")))
    if not numbers:
        cause = "none of its traces has a span of OpenTelemetry GenAI or OpenInference."
        raise InputError(cause, place=reading.name, fix="export the traces of the service that calls the model.")
    warnings = []
    if others := len(traces) - len(rows):
        warnings.append(f"{reading.name}: left out {counted(others, 'trace')} in which no model or agent was called.")
    if silent := sum(row["error"] == _NO_CONTENT for row in rows):
        warnings.append(f"{reading.name}: no answer is recorded in {counted(silent, 'trace')}; is content captured?")
    columns: dict[str, Sequence[Any]] = dict(grouped(field for row in rows for field in row.items()))
    log = Log(is_ordered=False, has_traces=True)
    yield Table(reading.name, columns, numbers, "trace", warnings=warnings, log=log)


class _Trace:
    def __init__(self, spans: list[Span]) -> None:
        self._by_id = {span.id: span for span in spans}  # an export may hold a span twice
        self._spans = sorted(self._by_id.values(), key=lambda span: (span.start, -span.end))
        self._kinds = {span.id: content.kind_of(span) for span in self._spans}
        self._sent, self._received = cache(content.sent_messages), cache(content.received_messages)

    @property
    def is_about_a_model(self) -> bool:
        return not {"model", "agent"}.isdisjoint(self._kinds.values())

    def row(self, place: Place) -> TraceRow:
        try:
            return self._row()
        except InputError as error:
            raise InputError(error.cause, place=place, fix=error.fix) from None

    def _row(self) -> TraceRow:
        prompt = next(filter(None, map(self._sent, [*self._own_calls, *self._outer])), [])
        asked = [text_of(message) for message in prompt if message["role"] == "user"]
        added = self._added_messages(asked)
        answer, error = self._ending()
        sent, received = self._total(_INPUT_TOKENS), self._total(_OUTPUT_TOKENS)
        retrieved = [document for span in self._of_kind("retriever") for document in content.documents(span)]
        roots = [span for span in self._spans if span.parent not in self._by_id] or self._spans
        start, end = min(span.start for span in roots), max(span.end for span in roots)
        return {
            "id": self._spans[0].trace,
            "case_id": self._attribute("case_id", "metadata.case_id"),
            "time": (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=start)).isoformat(),
            "user": self._attribute("user.id", "enduser.id"),
            "session": self._attribute("gen_ai.conversation.id", "session.id"),
            "version": self._attribute("gen_ai.agent.version", "service.version"),
            "model": next(filter(None, (span.first(*_MODEL) for span in [*self._own_calls[::-1], *self._outer])), None),
            "input": self._outer_text("input") or (asked[-1] if asked else None),
            "output": failed(error) if error else answer,
            "error": error,
            "has_failed": error not in (None, _NO_CONTENT),
            "history": prompt,
            "messages": added,
            "tool_calls": [call.to_dict() for call in tool_calls_in(added)],
            "context": [item["content"] for item in retrieved if "content" in item] or None,
            "retrieved_ids": [item["id"] for item in retrieved if "id" in item] or None,
            "latency": (end - start) / 1e6,
            "input_tokens": None if sent is None else int(sent),
            "output_tokens": None if received is None else int(received),
            "cost": self._total(_COST),
        }

    def _of_kind(self, kind: content.Kind) -> list[Span]:
        return [span for span in self._spans if self._kinds[span.id] == kind]

    def _ancestors(self, span: Span) -> list[Span]:
        found: dict[str, Span] = {}
        while span.parent in self._by_id and span.parent not in found:
            span = self._by_id[span.parent]
            found[span.id] = span
        return list(found.values())

    def _tool_around(self, span: Span) -> Span | None:
        return next((outer for outer in self._ancestors(span) if self._kinds[outer.id] == "tool"), None)

    @cached_property
    def _calls(self) -> list[Span]:
        """One span for each call of a model. A framework and an SDK may both record it, one inside the other."""
        models = self._of_kind("model")
        wrappers = {
            span.id: [
                outer
                for outer in self._ancestors(span)
                if self._kinds[outer.id] == "model" and self._tool_around(outer) is self._tool_around(span)
            ]
            for span in models
        }
        wrapping = {outer.id for outers in wrappers.values() for outer in outers}
        calls = [span for span in models if span.id not in wrapping]
        inside = grouped((outer.id, span) for span in calls for outer in wrappers[span.id])
        for index, span in enumerate(calls):
            for outer in wrappers[span.id]:
                if len(inside[outer.id]) == 1:
                    known = calls[index]
                    calls[index] = replace(known, attributes=outer.attributes | known.attributes)
        return calls

    @cached_property
    def _own_calls(self) -> list[Span]:
        """Without those of an agent that is used as a tool."""
        return [span for span in self._calls if self._tool_around(span) is None]

    @cached_property
    def _outer(self) -> list[Span]:
        """The agents and chains that hold every call of a model, outermost first."""
        holders = [{outer.id for outer in self._ancestors(span)} for span in self._calls]
        agents = [span for span in self._of_kind("agent") if all(span.id in ids for ids in holders)]
        return sorted(agents, key=lambda span: len(self._ancestors(span)))

    def _outer_text(self, side: content.Side) -> str | None:
        messages = self._sent if side == "input" else self._received
        return next(filter(None, (content.outer_text(span, side, messages(span)) for span in self._outer)), None)

    def _attribute(self, *names: str) -> Any:
        return next((value for span in self._spans if (value := span.first(*names)) is not None), None)

    def _total(self, names: Sequence[str]) -> float | None:
        """Over the calls, or else as the agent counts it. The sum of some calls would be too low."""
        known = [_amount(span.first(*names)) for span in self._calls if not span.error or span.first(*names)]
        if known and None not in known:
            return sum(filter(None, known))
        return next((total for span in self._outer if (total := _amount(span.first(*names))) is not None), None)

    def _ending(self) -> tuple[str | None, str | None]:
        """The answer, and why there is none."""
        messages = self._received(self._own_calls[-1]) if self._own_calls else []
        answer = self._outer_text("output")
        deciding = self._outer[:1] if answer is not None else [*self._outer[:1], *self._own_calls[-1:]]
        if cause := next((span.error for span in deciding if span.error), None):
            return None, f"the trace ended in an error: {cause}"
        for span in self._own_calls[-1:] or self._outer[:1]:
            if cause := content.ending_of(span, self._received(span)).error:
                return None, cause
        if answer is None and messages:
            answer = next(filter(None, map(text_of, messages)), "")
        return answer, _NO_CONTENT if answer is None else None

    def _added_messages(self, asked: list[str]) -> list[Message]:
        """What was said after the prompt, in order, from the models' spans and the tools'."""
        timed: list[tuple[int, int, Message]] = []  # when each came, and when its step began
        open_calls: list[tuple[int, ToolCall]] = []
        results: dict[str | None, Message] = {}  # as a model was shown them
        heard = set(asked)
        for span in self._calls:
            tool = self._tool_around(span)
            sent = self._sent(span)
            results |= {message.get("tool_call_id"): message for message in sent if message["role"] == "tool"}
            if not tool and sent and sent[-1]["role"] == "user" and text_of(sent[-1]) not in heard:
                heard.add(text_of(sent[-1]))
                timed.append((span.start, span.start, sent[-1]))
            for message in self._received(span):
                said = message.copy()
                said.pop("finish_reason", None)
                if tool:
                    said["name"] = content.tool_call(tool).name
                timed.append((span.start, span.start, said))
                open_calls += [(span.start, call) for call in tool_calls_in(message)]
        results.pop(None, None)
        for span in self._of_kind("tool"):
            ran = content.tool_call(span)
            if (found := _call_of(ran, span, open_calls)) is None:
                found = (span.start, replace(ran, id=ran.id or span.id))
                calling: Message = {"role": "assistant", "content": None, "tool_calls": [found[1].to_openai()]}
                timed.append((span.start, span.start, calling))
            else:
                open_calls.remove(found)
            began, call = found
            recorded = {"role": "tool", "tool_call_id": call.id, "content": content.tool_result(span)}
            result = results.get(call.id) or read_messages([recorded])[0]
            timed.append((max(span.end, began), began, result | {"is_error": True} if span.error else result))
        timed += [(time, time, results[call.id]) for time, call in open_calls if call.id in results]
        return [message for _, _, message in sorted(timed, key=lambda entry: entry[:2])]


def _amount(given: Any) -> float | None:
    number = as_number(given)
    return number if number is not None and 0 <= number < math.inf else None


def _call_of(ran: ToolCall, span: Span, made: list[tuple[int, ToolCall]]) -> tuple[int, ToolCall] | None:
    """The model's call that a tool's span carries out: by its id, else by its arguments, else the first of its name."""
    named = [(time, call) for time, call in made if call.name == ran.name and time <= span.end]
    by_id = [(time, call) for time, call in made if ran.id and call.id == ran.id]
    equal = [(time, call) for time, call in named if call.arguments == ran.arguments]
    return next(iter(by_id or equal or named), None)
