"""`--write-batch` and `--batch-results`, as a user repeats them until the command finishes."""

import json
from dataclasses import astuple
from pathlib import Path

import pytest

from tests.models.shapes import APIS, answer_body, check_request, model_for
from textgauge.models import batch_files

SUITE = """
test_suite: s
checks: [{contains: ok}]
test_cases: [{id: a, input: one}, {id: b, input: two}, {id: c, input: three}]
"""
AGENT = """
test_suite: s
tools: [{type: function, function: {name: get_order, parameters: {type: object}}}]
tool_results: {get_order: shipped}
checks: [{contains: Gladly}, {assert: is polite}]
test_cases: [{id: a, input: one}, {id: b, input: two}]
"""


@pytest.fixture
def textgauge(cli):
    Path("suite.yaml").write_text(SUITE)
    return lambda *arguments: astuple(cli(*arguments))


def requests_in(path="in.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def answered(api, key, text="ok", calls=(), **changes):
    body = answer_body(api, text, calls) | changes
    if api != "anthropic":
        return {"id": "batch_req_1", "custom_id": key, "response": {"status_code": 200, "body": body}, "error": None}
    from anthropic.types.messages import MessageBatchIndividualResponse

    row = {"custom_id": key, "result": {"type": "succeeded", "message": body}}
    MessageBatchIndividualResponse.model_validate(row)
    return row


def failed(api, key, how):
    refusal = {"error": {"type": "invalid_request_error", "message": "it is too long"}}
    if api == "anthropic":
        result = {"type": how} if how == "expired" else {"type": "errored", "error": {"type": "error", **refusal}}
        return {"custom_id": key, "result": result}
    if how == "expired":
        return {"custom_id": key, "response": None, "error": {"code": "batch_expired", "message": "expired"}}
    return {"custom_id": key, "response": {"status_code": 400, "body": refusal}, "error": None}


def write(rows, path="out.jsonl"):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in reversed(list(rows))))
    return "--batch-results", path


def cases():
    (path,) = Path("results").glob("*/cases.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("api", APIS)
def test_results_come_back_in_any_order_with_their_errors(server, textgauge, api):
    command = ["run", "suite.yaml", "--model", model_for(server, api), "--write-batch", "in.jsonl"]
    status, out, err = textgauge(*command, "--save-baseline", "baseline.json")
    assert (status, out, "wrote 3 requests" in err, Path("baseline.json").exists()) == (3, "", True, False)
    lines = requests_in()
    check_request(api, lines[0].get("body") or lines[0]["params"])
    assert lines[0].get("url") == {"chat": "/v1/chat/completions", "responses": "/v1/responses"}.get(api)
    a, b, c = (line["custom_id"] for line in lines)
    assert len(a) <= 64

    first = write([answered(api, a, "ok a"), failed(api, b, "expired"), failed(api, c, "refused")])
    assert textgauge(*command, *first)[0] == 3
    assert [line["custom_id"] for line in requests_in()] == [b]
    status, out, _ = textgauge(*command, *first, *write([answered(api, b, "ok b")], "more.jsonl"), "--max-errors", "1")
    assert [(case["actual"], case["passed"]) for case in cases()][:2] == [("ok a", True), ("ok b", True)]
    assert (len(cases()), "too long" in cases()[2]["reason"], server.calls) == (3, True, [])


def test_tools_and_a_judge_take_further_rounds(server, textgauge):
    Path("suite.yaml").write_text(AGENT)
    command = ["run", "suite.yaml", "--model", server.model("anthropic"), "--judge", server.model(name="judge")]
    command += ["--write-batch", "in.jsonl", "--format", "json"]

    def result(line):
        if "body" in line:
            schema = line["body"]["response_format"]["json_schema"]["schema"]
            return answered("chat", line["custom_id"], json.dumps(best(schema)))
        calls = [("get_order", "{}")] if len(line["params"]["messages"]) == 1 else ()
        return answered("anthropic", line["custom_id"], "Gladly.", calls)

    results, rounds = (), 0
    while (ended := textgauge(*command, *results))[0] == 3 and rounds < 5:
        results, rounds = write(map(result, requests_in())), rounds + 1
    assert ended[0] == 0, ended
    assert (ended[0], rounds, json.loads(ended[1])["warnings"], server.calls) == (0, 3, [], [])
    assert [case["passed"] for case in cases()] == [True, True]


def best(schema):
    if "properties" in schema:
        return {name: best(inner) for name, inner in schema["properties"].items()}
    choices = schema.get("enum", [True if schema.get("type") == "boolean" else "Because."])
    return "yes" if "yes" in choices else choices[-1]


def test_a_judge_is_asked_again_after_a_reply_that_was_cut_off(server, textgauge):
    Path("answers.csv").write_text("question,response\nWhy?,Because.\n")
    command = ["judge", "grade", "answers.csv", "--model", server.model(), "--write-batch", "in.jsonl"]
    assert textgauge(*command)[:2] == (3, "")
    (line,) = requests_in()
    cut = [{"message": {"content": "{"}, "finish_reason": "length"}]
    assert textgauge(*command, *write([answered("chat", line["custom_id"], choices=cut)]))[:2] == (3, "")
    (again,) = requests_in()
    verdict = json.dumps(best(line["body"]["response_format"]["json_schema"]["schema"]))
    status, out, _ = textgauge(*command, *write([answered("chat", again["custom_id"], verdict)]))
    assert (status, "overall" in out, server.calls) == (0, True, [])
    protected = textgauge("judge", "grade", "out.jsonl", "--model", server.model(), "--write-batch", "out.jsonl")
    assert protected[0] == 2


def test_each_model_of_a_matrix_gets_files_of_its_own(server, textgauge, monkeypatch):
    monkeypatch.setattr(batch_files, "_MOST_REQUESTS", 2)
    models = ["--model", server.model(name="small"), "--model", server.model(name="large")]
    assert textgauge("run", "suite.yaml", *models, "--write-batch", "in.jsonl")[0] == 3
    files = [requests_in(f"in-{number}.jsonl") for number in range(1, 5)]
    assert [[line["body"]["model"] for line in lines] for lines in files] == [
        ["small", "small"],
        ["small"],
        ["large", "large"],
        ["large"],
    ]
    small = write(answered("chat", line["custom_id"]) for line in files[0] + files[1])
    status, out, err = textgauge("run", "suite.yaml", *models, *small)
    assert (status, out, "no result for 3 requests" in err) == (3, "", True)
    large = write(answered("chat", line["custom_id"]) for line in files[2] + files[3])
    assert (textgauge("run", "suite.yaml", *models, *large)[0], server.calls) == (0, [])


def test_results_of_other_requests_are_not_paid_for_again_by_calls(server, textgauge):
    status, _, err = textgauge("run", "suite.yaml", "--model", server.model(), *write([answered("chat", "other")]))
    assert (status, "no request matches 1 of" in err, server.calls) == (3, True, [])


@pytest.mark.parametrize(
    ("more", "status", "words"),
    [
        (["--no-cache"], 2, "need the cache"),
        (["--max-calls", "2"], 3, "does not allow a batch of 3 requests"),
        (["--dry-run"], 2, "neither writes nor reads"),
        (["--batch-results", "rows.jsonl"], 2, "rows.jsonl:1: this is not a batch's result"),
        (["--model", "python:string:capwords"], 2, "--app-version"),
        (["--model", "gemini:m,base_url=http://127.0.0.1:1"], 2, "takes no batch files"),
    ],
)
def test_what_a_batch_cannot_do_is_refused(server, textgauge, more, status, words):
    Path("rows.jsonl").write_text('{"custom_id": "a", "method": "POST", "body": {}}\n')
    ended = textgauge("run", "suite.yaml", "--model", server.model(), "--write-batch", "in.jsonl", *more)
    assert (ended[0], words in ended[2], Path("in.jsonl").exists()) == (status, True, False), ended


def test_a_conversation_runs_each_tool_once_over_its_rounds_and_a_replay_says_so(server, textgauge):
    Path("tools.py").write_text("def get_order():\n    with open('ran.txt', 'a') as file:\n        file.write('x')\n")
    suite = {"tools": [{"name": "get_order"}], "tool_results": "python:tools.py", "checks": [{"contains": "ok"}]}
    Path("s.json").write_text(
        json.dumps(suite | {"test_cases": [{"id": "a", "turns": [{"user": "1"}, {"user": "2"}]}]})
    )
    command = ["run", "s.json", "--model", server.model(), "--write-batch", "in.jsonl"]
    status, _, err = textgauge(*command)
    for calls in ([("get_order", "{}")], [], []):
        (request,) = requests_in()
        status, _, err = textgauge(*command, *write([answered("chat", request["custom_id"], calls=calls)]))
    assert (status, "ran again" in err, Path("ran.txt").read_text(), server.calls) == (0, False, "x", [])
    assert "ran again" in textgauge(*command)[2]


def test_no_cost_is_given_for_a_batch_with_an_unpriced_model(server, textgauge):
    command = ["run", "suite.yaml", "--write-batch", "in.jsonl"]
    command += ["--model", server.model(options="input_price=1,output_price=1")]
    assert "costs about" in textgauge(*command)[2]
    assert "costs about" not in textgauge(*command, "--model", server.model(name="other"))[2]
