"""Spans out of their envelopes: OTLP, Tempo, Jaeger, or flat as an SDK or Phoenix exports them."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from textgauge.data.cells import as_number
from textgauge.data.logs import at
from textgauge.errors import InputError, shown

_BATCHES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_WRAPPERS = ("data", "traces", "trace", "result", "spans")
_TRACE_ID = ("trace_id", "traceId", "context.trace_id")
_SPAN_ID = ("span_id", "spanId", "context.span_id")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=")
_AS_WRITTEN = "use the file as its tool wrote it, with nothing else appended."


class SpanEvent(NamedTuple):
    name: str
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Span:
    trace: str
    id: str
    parent: str | None
    name: str
    start: int  # microseconds since 1970
    end: int
    attributes: dict[str, Any]  # under dotted names, with those of its resource
    events: list[SpanEvent]
    error: str | None

    def first(self, *names: str) -> Any:
        return next((self.attributes[name] for name in names if self.attributes.get(name) not in (None, "")), None)


def spans_in(value: Any) -> Iterator[Span]:
    if isinstance(value, list):
        for item in value:
            yield from spans_in(item)
    elif (batches := _field(value, *_BATCHES)) is not None:
        for batch in batches:
            resource = _attributes(at(batch, "resource.attributes", object))
            for scope in _field(batch, *_SCOPES) or ():
                yield from (_span(span, resource) for span in at(scope, "spans", list, []))
    elif at(value, "spans.0.spanID", str):
        yield from (_jaeger_span(span, at(value, "processes", dict, {})) for span in value["spans"])
    elif _field(value, *_SPAN_ID) is None and isinstance(inner := _field(value, *_WRAPPERS), list | dict):
        yield from spans_in(inner)
    else:
        resource = at(value, "resource.attributes", object)
        yield _span(value, _attributes(resource))


def _span(record: Any, resource: dict[str, Any]) -> Span:
    trace, id = _field(record, *_TRACE_ID), _field(record, *_SPAN_ID)
    if trace is None or id is None:
        raise InputError(f"{shown(record)} is not a span: it lacks its own id or its trace's.", fix=_AS_WRITTEN)
    columns = {
        name.removeprefix("attributes."): cell for name, cell in record.items() if name.startswith("attributes.")
    }
    attributes = resource | _attributes(record.get("attributes")) | _attributes(columns)
    if kind := record.get("span_kind"):
        attributes.setdefault("openinference.span.kind", kind)
    events = [
        SpanEvent(str(_field(event, "name", "event_name")), _attributes(_field(event, "attributes")))
        for event in _field(record, "events", "span_events") or ()
    ]
    code = str(_field(record, "status.code", "status.status_code", "status_code"))
    has_failed = code == "2" or code.upper().endswith("ERROR")
    cause = _field(record, "status.message", "status.description", "status_message")
    parent = _field(record, "parent_span_id", "parentSpanId", "parent_id")
    start, end = _time(_field(record, *_START)), _time(_field(record, *_END))
    error = _error(cause, attributes) if has_failed else None
    name = str(record.get("name") or id)
    return Span(_hex(trace), _hex(id), parent and _hex(parent), name, start, end, attributes, events, error)


def _jaeger_span(record: Any, processes: Mapping[str, Any]) -> Span:
    process = processes.get(at(record, "processID", str)) or at(record, "process", dict)
    attributes = _attributes(at(process, "tags", list)) | _attributes(at(record, "tags", list))
    start, duration = at(record, "startTime", int), at(record, "duration", int)
    if start is None or duration is None or not at(record, "traceID", str) or not at(record, "spanID", str):
        raise InputError(f"{shown(record)} is not a span: it lacks an id or a time.", fix=_AS_WRITTEN)
    logs = [_attributes(at(log, "fields", list)) for log in at(record, "logs", list, [])]
    has_failed = attributes.get("error") is True or attributes.get("otel.status_code") == "ERROR"
    error = _error(attributes.get("otel.status_description"), attributes) if has_failed else None
    parent = at(record, "references.0.spanID", str)
    events = [SpanEvent(str(log.get("event")), log) for log in logs]
    name = at(record, "operationName", str) or record["spanID"]
    return Span(record["traceID"], record["spanID"], parent, name, start, start + duration, attributes, events, error)


def _hex(id: Any) -> str:
    """As applications log it. Protobuf's JSON writes an id in Base64, and Python's SDK puts 0x before it."""
    return base64.b64decode(id).hex() if _BASE64_ID.fullmatch(str(id)) else str(id).removeprefix("0x")


def _error(cause: Any, attributes: Mapping[str, Any]) -> str:
    return str(cause or attributes.get("error.type") or "no cause is recorded")


def _field(record: Any, *names: str) -> Any:
    """The first of these that it has, as a key or as a path."""
    found = (record.get(name) or at(record, name, object) for name in names) if isinstance(record, dict) else ()
    return next((value for value in found if value not in (None, "")), None)


def _attributes(given: Any) -> dict[str, Any]:
    """From a list of keys and values, or from an object, whose inner objects are spelled out with dots."""
    if isinstance(given, list):
        return {str(pair["key"]): _value(pair.get("value")) for pair in given if at(pair, "key", str)}
    if not isinstance(given, dict):
        return {}
    flat: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(value, dict) and value:
            flat |= {f"{name}.{inner}": item for inner, item in _attributes(value).items()}
        if value is not None:
            flat[name] = value
    return flat


def _value(given: Any) -> Any:
    """OTLP wraps a value in the name of its type."""
    if not isinstance(given, dict):
        return given
    kind, value = next(iter(given.items()), ("", None))
    if kind.startswith("array"):
        return [_value(item) for item in at(value, "values", list, [])]
    if kind.startswith("kvlist"):
        return _attributes(at(value, "values", list, []))
    return int(str(value)) if kind.startswith("int") and str(value).removeprefix("-").isdecimal() else value


def _time(given: Any) -> int:
    """From a date, or from a count since 1970, whose size tells its unit."""
    if isinstance(given, list) and list(map(type, given)) == [int, int]:  # JavaScript's seconds and nanoseconds
        return int(given[0] * 10**6 + given[1] // 1000)
    count = int(given) if str(given).isdecimal() else as_number(given)
    if count is not None and 0 <= count < 10**20:
        if count >= 10**17:
            return int(count // 1000)
        if count >= 10**14:
            return round(count)
        return round(count * (1000 if count >= 10**11 else 10**6))
    try:
        date = datetime.fromisoformat(str(given))
    except ValueError:
        raise InputError(f"a span's start or end is {shown(given)}, which is no time.", fix=_AS_WRITTEN) from None
    return round(date.replace(tzinfo=date.tzinfo or UTC).timestamp() * 10**6)
