import base64
import json

import pytest
import yaml

from tests.shared import shared_path
from textgauge import InputError
from textgauge.data.conversations import transcript
from textgauge.data.reading import read_table
from textgauge.data.table import Reading

TRACE = "ab" * 16
START = 1_770_000_000  # seconds
QUESTION = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
QUESTION += [{"role": "user", "content": "Where is A7?"}]


def span(id, parent, start, end, attributes, trace=TRACE, **more):
    times = {"start_time": (START + start) * 10**9, "end_time": (START + end) * 10**9}
    ids = {"trace_id": trace, "span_id": id * 16, "parent_span_id": parent and parent * 16}
    return {**ids, "name": id, **times, "attributes": attributes, **more}


def chat(sent, received, **more):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 3,
        "gen_ai.input.messages": json.dumps(sent),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [received], **more}]),
    }


CALL = {"type": "tool_call", "id": "c1", "name": "get_order", "arguments": {"id": "A7"}}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_order", "gen_ai.tool.call.result": "sent"}
ANSWER = {"type": "text", "content": "It was sent."}
SPANS = [
    span("4", "1", 3, 4, chat(QUESTION, ANSWER)),
    span("2", "1", 1, 2, chat([{"role": "system", "content": "Be brief."}, *QUESTION], CALL)),
    span("3", "1", 2, 3, TOOL),
    span("1", None, 0, 5, {"user.id": "u7"}),
]


def otlp(spans, spell=str):
    def converted(flat):
        values = flat["attributes"].items()
        attributes = [
            {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
            for key, value in values
        ]
        ids = {"traceId": flat["trace_id"], "spanId": flat["span_id"], "parentSpanId": flat["parent_span_id"] or ""}
        times = {"startTimeUnixNano": str(flat["start_time"]), "endTimeUnixNano": str(flat["end_time"])}
        return {name: spell(id) for name, id in ids.items()} | times | {"attributes": attributes}

    return {"resourceSpans": [{"scopeSpans": [{"spans": list(map(converted, spans))}]}]}


def jaeger(flat):
    return {
        "traceID": flat["trace_id"],
        "spanID": flat["span_id"],
        "references": [{"spanID": flat["parent_span_id"]}] if flat["parent_span_id"] else [],
        "startTime": flat["start_time"] // 1000,
        "duration": (flat["end_time"] - flat["start_time"]) // 1000,
        "tags": [{"key": key, "value": value} for key, value in flat["attributes"].items()],
    }


def printed(flat):
    """As the Python SDK's console exporter prints a span."""
    start, end = (f"2026-02-02T02:40:0{flat[name] // 10**9 - START}Z" for name in ("start_time", "end_time"))
    context = {name: "0x" + flat[name] for name in ("trace_id", "span_id")}
    parent = flat["parent_span_id"] and "0x" + flat["parent_span_id"]
    fields = {"parent_id": parent, "start_time": start, "end_time": end, "attributes": flat["attributes"]}
    return json.dumps({"context": context, **fields}, indent=4)


ENVELOPES = {
    "flat": json.dumps(SPANS),
    "a span a line, one of them twice": [*SPANS, SPANS[0]],
    "otlp": json.dumps(otlp(SPANS), indent=2),
    "otlp, a batch a line": [otlp(SPANS[:2]), otlp(SPANS[2:])],
    "protobuf's json": json.dumps(otlp(SPANS, lambda id: base64.b64encode(bytes.fromhex(id)).decode())),
    "jaeger": json.dumps({"data": [{"traceID": TRACE, "spans": list(map(jaeger, SPANS))}]}),
    "console": list(map(printed, SPANS)),
    "utf-16": json.dumps(SPANS).encode("utf-16"),
}


@pytest.fixture
def rows(write, tmp_path):
    def read(content):
        path = str(tmp_path / write("traces.json", content))
        return read_table(path, Reading("traces.json", bool)).records()

    return read


@pytest.mark.parametrize("content", ENVELOPES.values(), ids=ENVELOPES)
def test_every_envelope_gives_the_same_interaction(rows, content):
    (row,) = rows(content)
    names = ("id", "time", "user", "input", "output", "latency", "input_tokens", "output_tokens")
    wanted = [TRACE, "2026-02-02T02:40:00+00:00", "u7", "Where is A7?", "It was sent.", 5, 20, 6]
    assert [row[name] for name in names] == wanted
    assert transcript(row["messages"]).splitlines() == [
        'assistant calls: get_order(id="A7")',
        "tool (get_order): sent",
        "assistant: It was sent.",
    ]


NESTED = ["ask_math_specialist", "multiply_numbers", "divide_numbers", "divide_numbers"]


@pytest.mark.parametrize(
    ("name", "answer", "tools", "tokens"),
    [
        ("spans-openai-agents-openinference-live", "The result of", NESTED, (1228, 194)),
        ("spans-openinference-live", "Taipei is warmer", ["get_weather", "finish"], (None, None)),
        ("spans-otel-genai-convention", "The weather in Paris", ["get_weather"] * 2, (200, 60)),
        ("trace-jaeger", "There are two Helm", ["helm_list_releases"], (1820 + 1956, 13 + 117)),
        ("trace-tempo", "There are two Helm", ["helm_list_releases"], (2256 + 2392, 13 + 116)),
    ],
)
def test_real_traces_count_each_call_once(name, answer, tools, tokens):
    (row,) = read_table(str(shared_path(f"logs/{name}.json.gz")), Reading(name, bool)).records()
    assert row["output"].startswith(answer)
    assert [call["name"] for call in row["tool_calls"]] == tools
    assert (row["input_tokens"], row["output_tokens"]) == tokens


def test_a_retrievers_passages_and_the_chains_own_question_are_read(rows):
    found = {"retrieval.documents.0.document.id": "d7", "retrieval.documents.0.document.content": "Two days."}
    chain = {"openinference.span.kind": "CHAIN", "input.value": "How long?", "output.value": "Two days [d7]."}
    model = span("3", "1", 2, 3, chat([{"role": "user", "content": "Context: Two days. How long?"}], ANSWER))
    (row,) = rows(
        [span("1", None, 0, 5, chain), span("2", "1", 1, 2, {"openinference.span.kind": "RETRIEVER", **found}), model]
    )
    assert [row[name] for name in ("input", "output")] == ["How long?", "Two days [d7]."]
    assert (row["context"], row["retrieved_ids"]) == (["Two days."], ["d7"])


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (span("4", "1", 3, 4, {"gen_ai.operation.name": "chat"}), "records no answer"),
        (span("4", "1", 3, 4, chat(QUESTION, ANSWER, finish_reason="length")), "cut off"),
        (span("4", "1", 3, 4, chat(QUESTION, ANSWER, finish_reason="content_filter")), "content_filter"),
        (span("4", "1", 3, 4, {"gen_ai.operation.name": "chat"}, status={"code": 2, "message": "429"}), "error: 429"),
    ],
)
def test_a_trace_without_a_whole_answer_passes_no_check(cli, write, last, words):
    suite = {"test_cases": [{"id": "a", "input": "Where is A7?", "checks": [{"contains": "sorry", "negate": True}]}]}
    arguments = (write("suite.json", json.dumps(suite)), "--outputs", write("traces.jsonl", [last, *SPANS[1:]]))
    report = json.loads(cli("run", *arguments, "-f", "json").out)
    assert (report["overall"]["passed"], report["overall"]["errors"]) == (0, 1)
    assert words in report["errors"][0]["reason"]


def test_a_suite_is_checked_against_traces(cli, write):
    checks = [{"contains": "sent"}, {"tool_calls": [{"name": "get_order", "arguments": {"id": "A7"}}]}]
    cases = [{"id": "by-input", "input": "Where is A7?", "checks": checks}]
    cases += [{"id": "named", "input": "Other words.", "checks": [{"never_calls": "get_order"}]}]
    other = [flat | {"trace_id": "cd" * 16, "attributes": flat["attributes"] | {"case_id": "named"}} for flat in SPANS]
    arguments = (write("suite.json", json.dumps({"test_cases": cases})), "--outputs", write("t.jsonl", SPANS + other))
    report = json.loads(cli("run", *arguments, "-f", "json").out)
    assert (report["overall"]["passed"], [failure["id"] for failure in report["failures"]]) == (1, ["named"])


def test_sums_are_unknown_where_a_call_has_no_count(rows):
    uncounted = {key: value for key, value in chat(QUESTION, ANSWER).items() if "usage" not in key}
    (row,) = rows([span("4", "1", 3, 4, uncounted), *SPANS[1:]])
    assert row["input_tokens"] is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([SPANS[0], {"name": "x"}], "traces.json:2: .* is not a span"),
        ([SPANS[0], SPANS[1] | {"end_time": "soon"}], "traces.json:2: .*'soon', which is no time"),
        ([SPANS[3], SPANS[3]], "none of its traces has a span of OpenTelemetry GenAI"),
        (json.dumps([span("1", None, 0, 1, {"gen_ai.input.messages": '[{"role": "us'})]), "trace 1: .* cut short"),
    ],
)
def test_damaged_traces_are_refused_with_their_place(rows, content, words):
    with pytest.raises(InputError, match=words):
        rows(content)


def test_a_disliked_trace_becomes_a_case_with_its_history(cli, write):
    health_check = span("9", None, 0, 1, {"http.route": "/health"}, trace="ef" * 16)
    files = write("traces.jsonl", [*SPANS, health_check]), write("votes.jsonl", [{"id": TRACE, "thumbs": "down"}])
    imported = cli("feedback", "import", *files, "-f", "json").json
    assert imported["warnings"] == ["traces.jsonl: left out 1 trace in which no model or agent was called."]
    assert cli("feedback", "import", files[0], "-f", "json").json["duplicates"] == 1
    export = cli("feedback", "export").out
    event = json.loads(export.splitlines()[0])
    assert [event[name] for name in ("user", "output", "tokens", "latency")] == ["u7", "It was sent.", 26, 5]
    assert cli("feedback", "import", write("export.jsonl", export), "-f", "json").json["added"] == 0
    (case,) = yaml.safe_load(cli("feedback", "cases").out)["test_cases"]
    assert (case["history"], case["input"]) == (QUESTION[:2], "Where is A7?")
    assert case["origin"]["messages"][0]["tool_calls"][0]["function"]["name"] == "get_order"


def test_a_case_from_a_logged_conversation_runs_with_its_parts_names_and_calls(cli, write):
    parts = [{"type": "text", "text": "And this?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    history = [QUESTION[2] | {"name": "ana"}, {"role": "assistant", "content": [CALL]}]
    history += [{"role": "tool", "tool_call_id": "c1", "content": "sent"}, {"role": "assistant", "content": "Sent."}]
    event = {"id": "a", "time": "2026-03-01", "input": [*history, {"role": "user", "content": parts}], "thumbs": 0}
    cli("feedback", "import", write("log.jsonl", [event]), "-f", "json").json  # noqa: B018
    suite = yaml.safe_load(cli("feedback", "cases").out)
    suite["test_cases"][0]["expected"] = "ana get_order image_url"
    code = "def answer(m): return ' '.join([m[0]['name'], m[1]['tool_calls'][0]['function']['name'], "
    write("app.py", code + "m[-1]['content'][1]['type']])")
    report = cli("run", write("suite.json", json.dumps(suite)), "--model", "python:app.py:answer", "-f", "json").json
    assert report["overall"]["passed"] == 1


def test_a_log_that_only_names_its_spans_or_counts_its_messages_is_read_as_before(cli, write):
    event = {"id": "a", "time": "2026-03-01", "trace_id": TRACE, "span_id": "1", "output": "Hi", "messages": 4}
    assert cli("feedback", "import", write("log.jsonl", [event]), "-f", "json").json["outcomes"] == ["messages"]


@pytest.mark.parametrize("count", ["Infinity", -1])
def test_a_count_that_is_no_amount_is_unknown(rows, count):
    (row,) = rows([span("1", None, 0, 1, chat(QUESTION, ANSWER) | {"gen_ai.usage.input_tokens": count})])
    assert row["input_tokens"] is None
