"""No reader of recorded replies takes one that was cut off, filtered or failed for an answer."""

import json

import pytest

import textgauge as tg
from tests.data.test_logs import anthropic, openai
from tests.data.test_traces import ANSWER, QUESTION, chat, span
from textgauge.data.columns import Finder
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.models.returned import reply_of
from textgauge.suites.recorded import OUTPUT_COLUMNS

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.errors.ScoreWarning")

TEXT = ANSWER["content"]
SAID = {"role": "assistant", "content": TEXT}
BAD = ["length", "model_length", "model_context_window_exceeded", "repetition", "aborted", "content_filter", "SAFETY"]
GOOD = [None, "", "stop", "END_TURN", "tool_calls", "tool_use", "FinishReason.STOP"]
SUITE = {"test_cases": [{"id": "a", "input": "Where is A7?", "checks": [{"contains": "sorry", "negate": True}]}]}


def trace(attributes, **more):
    return span("1", None, 0, 1, chat(QUESTION, ANSWER, **more) | {"case_id": "a"} | attributes)


def completion(reason, **message):
    return {"object": "chat.completion", "choices": [{"message": SAID | message, "finish_reason": reason}]}


def response(reason=None, part=None, **more):
    item = {"type": "message", "content": [part or {"type": "output_text", "text": TEXT}]}
    return {"object": "response", "output": [item], "incomplete_details": {"reason": reason}} | more


def inspect_log(reason, **more):
    output = {"choices": [{"message": SAID, "stop_reason": reason}]}
    sample = {"id": "a", "input": "?", "output": output, "scores": {"match": {"value": "C"}}} | more
    return {"status": "success", "eval": {"run_id": "r", "task": "t", "model": "m"}, "samples": [sample]}


def promptfoo(reason, **more):
    entry = {"success": True, "score": 1, "namedScores": {}, "prompt": {"raw": "?"}, "provider": {"id": "p"}}
    return entry | {"testCase": {"description": "a"}, "response": {"output": TEXT, "finishReason": reason} | more}


LOGS = {
    "trace, in its message": lambda reason: trace({}, finish_reason=reason),
    "trace, in an attribute": lambda reason: trace({"gen_ai.response.finish_reasons": json.dumps([reason])}),
    "trace, in the whole answer": lambda reason: trace({"output.value": json.dumps(completion(reason))}),
    "trace of an agent": lambda reason: trace({"gen_ai.operation.name": "invoke_agent"}, finish_reason=reason),
    "openai chat": lambda reason: openai("a", completion(reason)),
    "openai responses": lambda reason: openai("a", response(reason)),
    "anthropic": lambda reason: anthropic("a", "succeeded", message={"content": TEXT, "stop_reason": reason}),
    "chat, in its message": lambda reason: {"id": "a", "messages": [*QUESTION, SAID | {"finish_reason": reason}]},
    "chat, in its row": lambda reason: {"id": "a", "messages": [*QUESTION, SAID], "finish_reason": reason},
    "inspect": inspect_log,
    "promptfoo": promptfoo,
}
FAILED = [
    {"id": "batch_req_a", "custom_id": "a", "response": None, "error": {"code": "batch_expired"}},
    openai("a", {"error": {"type": "server_error"}}, 500),
    openai("a", completion("stop", content=None, refusal="No.")),
    openai("a", completion("stop", content=None)),
    openai("a", completion("stop", content="", reasoning_content="Hm.")),
    openai("a", response(status="cancelled")),
    openai("a", response(part={"type": "refusal", "refusal": "No."})),
    openai("a", response(output=[{"type": "reasoning"}])),
    anthropic("a", "expired"),
    anthropic("a", "succeeded", message={"content": [{"type": "thinking"}], "stop_reason": "end_turn"}),
    {"id": "a", "messages": [*QUESTION, {"role": "assistant", "content": None, "refusal": "No."}]},
    inspect_log("stop", error={"message": "Timeout()"}),
    inspect_log("stop", limit={"type": "time", "limit": 5}),
    promptfoo("stop") | {"failureReason": 2},
    promptfoo("stop", isRefusal=True),
]


@pytest.fixture
def is_an_answer(cli, write):
    """Whether a metric scores the row's reply, and whether it passes a check that forbids a word."""

    def read(row):
        cell = read_table(
            path := write("log.jsonl", [row]), Reading(path, Finder(OUTPUT_COLUMNS).is_field, takes_logs=True)
        ).columns
        result = cli("run", write("suite.json", json.dumps(SUITE)), "--outputs", path, "-f", "json")
        overall = json.loads(result.out)["overall"]
        assert overall["passed"] + overall["errors"] == 1
        return not hasattr(cell.get("prediction", cell.get("output"))[0], "failure"), overall["passed"] == 1

    return read


@pytest.mark.parametrize("log", LOGS)
def test_a_logs_finish_reason_decides(is_an_answer, log):
    assert {is_an_answer(LOGS[log](reason)) for reason in BAD} == {(False, False)}
    assert {is_an_answer(LOGS[log](reason)) for reason in GOOD} == {(True, True)}


@pytest.mark.parametrize("row", FAILED)
def test_a_failed_row_is_no_answer(is_an_answer, row):
    assert is_an_answer(row) == (False, False)


@pytest.mark.parametrize(("log", "score"), [(inspect_log, "match"), (promptfoo, "success")])
def test_a_log_keeps_its_own_score_of_a_cut_off_reply_and_says_so(cli, write, log, score):
    result = tg.evaluate_files(None, write("log.jsonl", [log("max_tokens")]))
    assert result[score].value == 1
    shown = cli("score", "log.jsonl")
    assert "cut-off or refused" in " ".join(shown.err.split())


def test_a_cut_off_reply_in_a_batch_is_unscored(cli, write):
    write("out.jsonl", [openai("a", completion("stop")), openai("b", completion("length"))])
    score = tg.evaluate_files("exact_match", "out.jsonl", write("gold.csv", ["id,reference", f"a,{TEXT}", "b,x"]))
    assert score["exact_match"].per_example == [1, None]


def test_each_epoch_of_a_log_is_checked(cli, write):
    log = inspect_log("stop")
    log["samples"].append(log["samples"][0] | {"epoch": 2, "output": {"completion": "I am sorry."}})
    result = cli("run", write("suite.json", json.dumps(SUITE)), "--outputs", write("log.jsonl", [log]), "-f", "json")
    assert json.loads(result.out)["overall"]["failed"] == 1


@pytest.mark.parametrize(("status", "passed"), [("complete", 1), ("truncated", 0)])
def test_a_runs_line_keeps_its_status_outside_its_folder(cli, write, status, passed):
    outputs = write("copy.jsonl", [{"format": "textgauge.case/2", "id": "a", "actual": TEXT, "reply": status}])
    result = cli("run", write("suite.json", json.dumps(SUITE)), "--outputs", outputs, "-f", "json")
    assert json.loads(result.out)["overall"]["passed"] == passed


def test_a_finish_reason_beside_a_recorded_output(cli, write):
    suite, case = write("suite.json", json.dumps(SUITE)), SUITE["test_cases"][0]
    for reason, passed in (("length", 0), ("stop", 1), ("", 1)):
        outputs = write("out.csv", ["id,output,finish_reason", f"a,{TEXT},{reason}"])
        own = write("own.json", json.dumps({"test_cases": [case | {"output": TEXT, "finish_reason": reason}]}))
        for arguments in ((suite, "--outputs", outputs), (own,)):
            assert json.loads(cli("run", *arguments, "-f", "json").out)["overall"]["passed"] == passed


@pytest.mark.parametrize(
    "returned",
    [
        lambda reason: {"output": TEXT, "finish_reason": reason},
        lambda reason: {"output": TEXT, "finish_reason": reason or "stop", "stop_reason": 128009},
        lambda reason: {"output": TEXT, "stop_reason": reason},
        lambda reason: SAID | {"finish_reason": reason},
        lambda reason: {"output": SAID | {"finish_reason": reason}},
        lambda reason: {
            "type": "ai",
            "content": TEXT,
            "tool_calls": [],
            "response_metadata": {"finish_reason": reason},
        },
    ],
)
def test_what_a_function_returns(returned):
    assert not any(reply_of(returned(reason)).complete for reason in BAD)
    assert all(reply_of(returned(reason)).complete for reason in GOOD)


def test_an_answer_may_itself_be_json_about_a_finish_reason():
    assert reply_of({"finish_reason": "length"}).complete
