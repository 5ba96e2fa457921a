"""The loop of replies and tools."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

import textgauge as tg
from tests.models.scripted import HANG, busy, completion, error
from tests.suites.agents import RESULTS, TOOLS, calling, canceller, order_of, shop, step_of, tool
from tests.suites.builders import runs, stored_cases
from tests.suites.test_faults import started, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.errors.ScoreWarning")

TOOLS_PY = """import os, time

def note(text):
    with open("ran.txt", "a") as file:
        file.write(text + "\\n")

def get_order(id):
    note(f"get {id}")
    return {"id": id, "at": time.time()}

def cancel_order(id):
    note(f"cancel {id}")
    while os.path.exists(f"hold-{id}"):
        time.sleep(0.01)
"""


def ran():
    return Path("ran.txt").read_text().splitlines() if Path("ran.txt").exists() else []


@pytest.fixture
def command(write, server):
    """Runs two cases with the functions above, one at a time."""
    server.script = canceller
    write("tools.py", TOOLS_PY)
    suite = write("shop.json", json.dumps(shop({}, {}, tool_results="python:tools.py")))
    return ["run", suite, "--model", server.model(), "--concurrency", 1, "-f", "json"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_three_steps_are_one_reply_and_come_from_the_cache_next_time(server, provider):
    server.script = canceller
    model = server.model(provider, "input_price=1,output_price=2")
    (case,) = tg.run_suite(shop(max_steps=3), model).cases
    assert (case["passed"], case["actual"], case["tokens"], case["cached"]) == (True, "Done.", 45, False)
    assert case["cost"] == pytest.approx(60e-6)
    assert [(call["name"], call["arguments"]) for call in case["tool_calls"]] == [
        ("get_order", {"id": "A0"}),
        ("cancel_order", {"id": "A0"}),
    ]
    assert [message["role"] for message in case["messages"]] == ["assistant", "tool"] * 2 + ["assistant"]
    assert [message["content"] for message in case["messages"][1::2]] == ['{"state": "open"}', "cancelled"]
    assert ("cancelled" in json.dumps(server.calls[2].body), len(server.calls[0].body["tools"])) == (True, 2)
    again = tg.run_suite(shop(max_steps=3), model)
    assert (again.cases[0], len(server.calls), again.report["usage"]["cached"]) == (case | {"cached": True}, 3, 3)


def test_the_limit_fails_the_case_and_runs_no_further_tool(server):
    server.script, cancelled = canceller, []
    results = RESULTS | {"cancel_order": lambda id: cancelled.append(id)}
    suite = shop({"expected": None, "checks": [{"contains": "x", "negate": True}]}, tool_results=results, max_steps=2)
    run = tg.run_suite(suite, server.model(), results="results")
    assert run.cases[0]["reason"] == "max_steps: it was still calling tools at the limit of 2 steps"
    assert (run.cases[0]["passed"], len(server.calls), cancelled) == (False, 2, [])
    assert tg.run_suite(suite, outputs=run.folder).cases[0]["reason"] == run.cases[0]["reason"]


@pytest.mark.parametrize("results", [RESULTS, None])
@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("get_order", '{"id": ', "tools: it called get_order, but its arguments are broken JSON"),
        ("drop_table", {}, 'tools: it called the unknown tool "drop_table"; the tools are get_order, cancel_order'),
    ],
)
def test_a_call_that_cannot_be_made_fails_the_case(server, name, arguments, reason, results):
    server.script = lambda request: calling(request, name, arguments, "Done.")
    (case,) = tg.run_suite(shop(tool_results=results), server.model()).cases
    assert (case["passed"], case["reason"].startswith(reason), len(server.calls)) == (False, True, 1)


def test_without_results_a_call_is_the_reply(server):
    server.script = lambda request: calling(request, "get_order", {}, "Done.")
    (case,) = tg.run_suite(shop(tool_results=None), server.model()).cases
    assert (case["passed"], case["reply"], len(case["tool_calls"]), len(server.calls)) == (True, "complete", 1, 1)


def test_a_tool_without_a_result_is_an_error_and_a_case_can_bring_its_own(server):
    server.script = canceller
    suite = shop({}, {"tool_results": {"cancel_order": "ok"}}, tool_results={"get_order": "open"})
    suite["test_cases"][0] |= {"expected": None, "checks": [{"contains": "x", "negate": True}]}
    lacking, own = tg.run_suite(suite, server.model()).cases
    assert (lacking["passed"], "cancel_order, which has no result" in lacking["reason"]) == (None, True)
    assert own["passed"]


def test_an_exception_goes_back_to_the_model_without_keys(server, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "sk-0123456789abcdefghijkl")

    async def get_order(id):
        await asyncio.sleep(0)
        raise KeyError(f"{id} with {secret}")

    server.script = canceller
    results = {"get_order": get_order, "cancel_order": lambda id: {"key": secret}}
    (case,) = tg.run_suite(shop(tool_results=results), server.model()).cases
    told = server.calls[1].body["messages"][-1]
    assert (case["passed"], case["messages"][1]["is_error"]) == (True, True)
    assert (told["content"].startswith("Error: KeyError: 'A0 with"), "is_error" in told) == (True, False)
    assert secret not in json.dumps([case, server.calls[-1].body])


def test_cases_run_side_by_side(server):
    server.script, together = canceller, threading.Barrier(4, timeout=30)
    run = tg.run_suite(
        shop(*[{}] * 4, tool_results=RESULTS | {"get_order": lambda id: together.wait()}), server.model()
    )
    assert sorted(case["messages"][1]["content"] for case in run.cases) == ["0", "1", "2", "3"]


def test_equal_conversations_are_asked_once_and_repeats_apart(server):
    server.script = canceller
    assert tg.run_suite(shop({"input": "A"}, {"input": "A"}), server.model(), repeats=2).passed
    assert len(server.calls) == 6


def test_a_failed_step_is_an_error_that_keeps_the_earlier_ones(server):
    server.script = lambda request: error(400) if step_of(request) else canceller(request)
    (case,) = tg.run_suite(shop(), server.model()).cases
    assert (case["passed"], case["reply"], case["tokens"], len(case["messages"])) == (None, "failed", 15, 2)


def test_a_tool_that_times_out_runs_once(server):
    server.script, starts, release = canceller, [], threading.Event()
    results = RESULTS | {"get_order": lambda id: (starts.append(id), release.wait(30))}
    suite = shop({"expected": None, "checks": [{"contains": "x", "negate": True}]}, tool_results=results)
    tg.run_suite(shop(), server.model())  # so that only the tool has to be in time
    (case,) = tg.run_suite(suite, server.model(), timeout=0.2).cases
    release.set()
    assert (case["passed"], starts, "get_order timed out after 0.2 s" in case["reason"]) == (None, ["A0"], True)


@pytest.mark.parametrize("cache", ["--no-cache", "--cache=kept"])
def test_a_kill_in_a_call_of_the_model_repeats_no_tool(cli, server, command, cache):
    server.script = lambda request: HANG if (order_of(request), step_of(request)) == ("A1", 1) else canceller(request)
    with started(*command, cache):
        wait_until(lambda: len(server.calls) == 5)
    server.script = canceller
    outcome = cli(*command, cache)
    assert (outcome.json["overall"]["passed"], len(server.calls), len(runs())) == (2, 7, 1)
    assert (ran(), "again" in outcome.err.replace("run again.", "")) == (
        ["get A0", "cancel A0", "get A1", "cancel A1"],
        False,
    )


def test_a_tool_that_a_kill_cut_short_is_named_when_it_runs_again(cli, write, server, command):
    write("hold-A1", "")
    with started(*command):
        wait_until(lambda: "cancel A1" in ran())
    Path("hold-A1").unlink()
    outcome = cli(*command)
    assert (ran(), len(server.calls)) == (["get A0", "cancel A0", "get A1", "cancel A1", "cancel A1"], 6)
    assert "ran again, so the effect may be doubled: cancel_order in shop/c1." in outcome.json["warnings"][-1]


def test_a_spent_budget_stops_between_steps_and_starting_afresh_says_so(cli, server, command):
    assert (cli(*command, "--no-cache", "--max-calls", 2).status, len(server.calls)) == (3, 2)
    assert "was not resumed, so the tools that it had run ran again. --resume" in (
        cli(*command, "--no-cache", "--no-resume").err
    )


def test_a_cached_rerun_says_that_tools_ran_again_or_keeps_their_results(cli, server, command):
    assert not cli(*command).json["warnings"]
    assert "2 tool calls ran again, for replies that came from the cache" in cli(*command).err
    cli(*command, "--app-version", 1)
    calls, tools = len(server.calls), ran()
    assert (cli(*command, "--app-version", 1).json["warnings"], len(server.calls), ran()) == ([], calls, tools)


def test_a_tools_exception_is_not_kept_for_later_runs(server):
    server.script, states = canceller, []
    suite = shop(tool_results=RESULTS | {"get_order": lambda id: states.pop()})
    assert tg.run_suite(suite, server.model(), app_version="1").cases[0]["messages"][1]["is_error"]
    states.append("open")
    run = tg.run_suite(suite, server.model(), app_version="1")
    assert (run.cases[0]["messages"][1]["content"], "1 tool call ran again" in run.warnings[0]) == ("open", True)


def test_a_dry_run_runs_no_tool_and_knows_what_is_cached(cli, server, command):
    estimate = cli(*command, "--dry-run").json
    assert (estimate["calls"], estimate["most_calls"], ran(), server.calls) == (4, 20, [], [])
    cli(*command, "--app-version", 1)
    estimate = cli(*command, "--dry-run", "--app-version", 1).json
    assert (estimate["calls"], estimate["cached"], len(ran())) == (0, 6, 4)


def test_stored_steps_of_another_model_are_not_mixed_in(server):
    server.answer(completion("Done.", model="old"))
    tg.run_suite(shop({}), server.model())
    server.answer(completion("Done.", model="new"))
    with pytest.raises(tg.ModelError, match="another model now answers"):
        tg.run_suite(shop({}, {}), server.model(), concurrency=1)
    assert (tg.run_suite(shop({}, {}), server.model()).passed, server.prompts) == (True, ["A0", "A1", "A0"])


def test_a_function_may_leave_its_calls_to_the_loop_or_run_its_own():
    def asks(prompt):
        return {"tool_calls": [{"name": "get_order"}, {"name": "cancel_order"}]} if prompt == "A0" else "Done."

    messages = tg.run_suite(shop(), asks).cases[0]["messages"]
    assert [message.get("tool_call_id") for message in messages[1:3]] == [c["id"] for c in messages[0]["tool_calls"]]
    own = {"output": "Done.", "tool_calls": [{"name": "get_order"}], "route": "eu"}
    (case,) = tg.run_suite(shop(tool_results={"get_order": pytest.fail}), lambda prompt: own).cases
    assert (case["passed"], case["extras"], len(case["tool_calls"])) == (True, {"route": "eu"}, 1)


def test_an_application_with_tools_is_not_retried_in_silence(server):
    server.answer(busy(503), completion(output="Done.", tool_calls=[{"name": "get_order"}]))
    run = tg.run_suite(shop(), f"{server.url}/app,reply=output")
    assert "its tools may have run twice" in run.warnings[0]


def test_a_failure_shows_its_calls_and_its_reason_everywhere(cli, write, server):
    server.script = canceller
    suite = write("shop.json", json.dumps(shop()))
    cli("run", suite, "--model", server.model())
    write("checks.py", "def strict(output):\n    return False, 'it never asked ' + 'why ' * 30 + 'first'\n")
    write(suite, json.dumps(shop(checks=[{"python": "checks:strict"}])))
    options = ["--baseline", runs()[0], "--junit", "junit.xml", "--markdown", "summary.md"]
    shown = [cli("run", suite, "--model", server.model(), *options).out, cli("diff", *runs()).out]
    shown += [Path(name).read_text(encoding="utf-8") for name in ("junit.xml", "summary.md")]
    with pytest.raises(AssertionError) as failure:
        tg.assert_suite(suite, server.model())
    for text in (*shown, str(failure.value)):
        assert ("cancel_order(id=" in text.replace("\\", ""), "first" in text) == (True, True), text
    assert stored_cases(runs()[1])[0]["checks"][0]["reason"].endswith("why first")


@pytest.mark.parametrize(
    ("tools", "line", "words"),
    [
        ([tool("a"), {"type": "function", "function": {"parameters": {}}}], 3, '"name" is missing'),
        ([tool("a"), tool("a")], 3, 'two tools are named "a"'),
        ([tool("get order")], 2, "cannot be a tool's name"),
        ([{"name": "a", "paramters": {}}], 2, 'did you mean "parameters"'),
        (
            [tool("a"), {"name": "b", "parameters": {"properties": {"id": {"type": "str"}}}}],
            3,
            "not a valid JSON Schema",
        ),
        ([{"name": "a", "parameters": {"type": "string"}}], 2, "must be an object"),
        (["a"], 2, "is not an object"),
    ],
)
def test_a_malformed_tool_is_reported_with_its_line(cli, write, server, tools, line, words):
    write("suites/tools.json", "[\n" + ",\n".join(map(json.dumps, tools)) + "\n]")
    write("suites/shop.json", json.dumps(shop(tools="tools.json", tool_results=None)))
    message = cli("run", "suites", "--model", server.model()).error
    assert (f"tools.json:{line}" in message, words in message, server.calls) == (True, True, []), message


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("tool_results: python:tools.py", 'has no "cancel_order"'),
        ("tool_results: {get_ordr: x}", 'did you mean "get_order"'),
        ("tool_results: tools.py", "python:tools.py"),
        ("tool_results: [a]", "cannot be used"),
        ("max_steps: 0", "cannot be used"),
    ],
)
def test_malformed_results_are_reported_with_their_line(cli, write, server, key, words):
    write("tools.py", "def get_order(id): ...\n")
    suite = write("s.yaml", f"tools: {json.dumps(TOOLS)}\n{key}\ntest_cases: [{{id: 1, input: a, expected: b}}]\n")
    message = cli("run", suite, "--model", server.model()).error
    assert ("s.yaml:2" in message, words in message) == (True, True), message


def test_tools_and_turns_that_are_plain_data_stay_fields_of_the_case():
    case = {"id": 1, "input": "q", "tools": ["saw"], "turns": 3, "expected": 'q ["saw"] 3'}
    assert tg.run_suite([case], str, prompt="{input} {tools} {turns}").passed


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_real_model_calls_a_tool_and_reads_its_result(llama_server_with_tools, provider):
    history = []  # so small a model needs to be shown how
    for city, weather in (("Rome", "sunny"), ("Lima", "foggy")):
        history += [
            {"role": "user", "content": f"What is the weather in {city}?"},
            {"role": "assistant", "tool_calls": [{"name": "get_weather", "arguments": {"city": city}}]},
            {"role": "tool", "content": f"{city}: {weather}"},
            {"role": "assistant", "content": f"It is {weather} in {city}."},
        ]
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    suite = {
        "tools": [{"type": "function", "function": {"name": "get_weather", "parameters": parameters}}],
        "tool_results": {"get_weather": lambda city: f"{city}: snowy"},
        "checks": [{"contains": "snowy"}],
        "test_cases": [{"id": 1, "history": history, "input": "What is the weather in Oslo?"}],
    }
    url = llama_server_with_tools + ("/v1" if provider == "openai" else "")
    run = tg.assert_suite(suite, f"{provider}:smol,base_url={url},temperature=0,max_tokens=50", timeout=600)
    assert (run.cases[0]["messages"][1]["content"], run.report["usage"]["calls"]) == ("Oslo: snowy", 2)
