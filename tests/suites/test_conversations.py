"""Scripted turns, simulated users, recorded conversations, and the figures over repeats."""

import json
import sys
from pathlib import Path

import pytest

import textgauge as tg
from tests import shared
from tests.models.scripted import error
from tests.suites.agents import calling, shop
from tests.suites.builders import runs, stored_cases
from textgauge.suites import runner

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.errors.ScoreWarning")

NO_REFUND = {"contains": "refund", "negate": True}
TURNS = [{"user": "one", "expected": "ONE"}, {"user": "two", "checks": [{"contains": "TWO"}]}, {"user": "three"}]


def shout(asked):
    said = asked if isinstance(asked, str) else asked[-1]["content"]
    return {"output": said.upper(), "input_tokens": 2, "output_tokens": 1, "cost": 0.5}


def talk(model, checks=(), options=None, **case):
    return tg.run_suite([{"id": "t", "checks": list(checks), **case}], model, **(options or {}))


def test_each_turn_is_checked_and_the_function_gets_the_conversation_so_far():
    seen = []
    history = [{"role": "system", "content": "Shout.", "name": "house"}]
    (case,) = talk(
        lambda asked: seen.append(asked) or shout(asked), [{"exact": "THREE"}], turns=TURNS, history=history
    ).cases
    assert [message["content"] for message in seen[-1]] == ["Shout.", "one", "ONE", "two", "TWO", "three"]
    assert [(entry["check"], entry["passed"]) for entry in case["checks"]] == [
        ("turn 1: exact", True),
        ("turn 2: contains", True),
        ("exact", True),
    ]
    assert (case["input"], case["actual"], case["tokens"], case["cost"]) == ("one", "THREE", 9, 1.5)
    assert (case["history"], case["messages"][:-1]) == (history, seen[-1][1:])
    assert [(turn["user"], turn["actual"]) for turn in case["turns"]] == [(t["user"], t["user"].upper()) for t in TURNS]


def test_a_prompt_wraps_the_first_turn_and_an_application_gets_the_messages(server):
    server.script = lambda call: "fine"
    prompt = [{"role": "system", "content": "Be {tone}."}, {"role": "user", "content": "Q: {input}"}]
    turns = [{"user": "one"}, {"user": "two"}]
    talk(server.url + ",reply=choices.0.message.content", [NO_REFUND], {"prompt": prompt}, turns=turns, tone="kind")
    assert [message["content"] for message in server.calls[1].body["messages"]] == ["Be kind.", "Q: one", "fine", "two"]
    with pytest.raises(tg.InputError, match="a place for only the last"):
        talk(server.url + ',body={"q": "{input}"}', turns=TURNS)
    assert len(server.calls) == 2


def test_an_application_gets_back_only_the_calls_that_have_results():
    seen = []
    calls = [{"name": "listed"}, {"name": "answered", "id": "c1", "result": "r"}]
    (case,) = talk(lambda asked: seen.append(asked) or shout(asked) | {"tool_calls": calls}, turns=TURNS[:2]).cases
    assert [message["role"] for message in seen[1]] == ["user", "assistant", "tool", "assistant", "user"]
    assert ("listed" in json.dumps(seen[1]), len(case["tool_calls"])) == (False, 4)


def test_a_matrix_gives_each_cells_figures_over_repeats(cli, write):
    write("app.py", "def loud(asked):\n    return 'ONE' if asked == 'one' else 'TWO'\n\n\nquiet = str\n")
    suite = write("s.json", json.dumps([{"id": 1, "turns": TURNS}]))
    command = ["run", suite, "--model", "python:app:loud", "--model", "python:app:quiet", "--repeats", 2]
    assert "pass^k" in cli(*command).out
    assert [cell["pass_at_k"]["2"]["value"] for cell in json.loads(cli(*command, "-f", "json").out)["cells"]] == [1, 0]


def test_what_is_forbidden_is_forbidden_in_every_turn():
    run = talk(
        lambda asked: "a refund" if asked == "one" else "no", [NO_REFUND], turns=[{"user": "one"}, {"user": "two"}]
    )
    assert run.cases[0]["passed"] is False


@pytest.mark.parametrize(("first", "passed"), [("ONE", None), ("wrong", False)])
def test_a_turn_that_gets_no_reply_ends_the_conversation_and_never_passes(server, first, passed):
    server.answer(first, error(400))
    (case,) = talk(server.model(), [NO_REFUND], turns=TURNS).cases
    assert (case["passed"], len(server.calls), "HTTP 400" in case["reason"]) == (passed, 2, True)


def test_a_call_without_a_result_cannot_be_followed_by_a_turn(server):
    server.script = lambda request: calling(request, "get_order", {}, "ONE")
    suite = shop({"input": None, "expected": None, "turns": TURNS}, tool_results=None)
    (case,) = tg.run_suite(suite, server.model()).cases
    assert (case["passed"], "no tool_results" in case["reason"], len(server.calls)) == (None, True, 1)


@pytest.mark.parametrize("prompt", [None, "Look: {input}"])
def test_content_parts_reach_the_model(server, prompt):
    server.answer("a cat")
    parts = [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]
    asked = [{"role": "user", "name": "ana", "content": parts}]
    run = talk(server.model(), options={"prompt": prompt}, input=asked, expected="a cat")
    text = {"type": "text", "text": "Look: What?" if prompt else "What?"}
    assert server.calls[0].body["messages"] == [asked[0] | {"content": [text, parts[1]]}]
    assert (run.passed, run.cases[0]["input"]) == (True, asked)


def test_a_simulated_user_talks_until_it_leaves_at_its_own_cost():
    prompts = []

    def user(prompt):
        prompts.append(prompt)
        return {"output": ["<think>Hm.</think>hello", "more", "Thanks. ###STOP###"][len(prompts) - 1], "cost": 7}

    def system(asked):
        return shout(asked) | {"tool_calls": [{"name": "secret_tool", "result": "secret"}]}

    (case,) = talk(system, [NO_REFUND], {"judge": user}, simulated_user={"goal": "Get {x}."}).cases
    assert [turn["actual"] for turn in case["turns"]] == ["HELLO", "MORE"]
    assert ("Get {x}." in prompts[0], "assistant: MORE" in prompts[2], "secret" in prompts[2]) == (True, True, False)
    assert (case["passed"], case["cost"], case["simulated_user"]["cost"]) == (True, 1, 21)
    assert (case["simulated_user"]["ended"], case["simulated_user"]["last_words"]) == ("user", "Thanks.")


def test_the_turn_limit_counts_the_opening_and_so_does_a_dry_run(cli, write, server):
    user = {"goal": "Haggle.", "max_turns": 3, "model": server.model(name="user")}
    server.script = lambda call: f"{call.body['model']} {len(server.calls)}"
    suite = write("s.json", json.dumps([{"id": 1, "input": "Hi.", "simulated_user": user, "checks": [NO_REFUND]}]))
    command = ["run", suite, "--model", server.model(), "-f", "json"]
    assert (cli(*command, "--dry-run").json["calls"], server.calls) == (5, [])
    assert cli(*command).json["usage"]["calls"] == 5
    assert [call.body["model"] for call in server.calls] == ["m", "user", "m", "user", "m"]
    assert cli(*command, "--dry-run").json["calls"] == 0


@pytest.mark.parametrize("opening", [None, "Hi."])
@pytest.mark.parametrize("user", [lambda prompt: 1 / 0, lambda prompt: " "], ids=["raises", "silent"])
def test_a_simulated_user_that_fails_is_an_error(user, opening):
    (case,) = talk(shout, [NO_REFUND], input=opening, simulated_user={"goal": "g", "model": user}).cases
    assert (case["passed"], "the simulated user" in case["reason"]) == (None, True)


def test_a_suite_cannot_send_a_key_through_its_simulated_user(cli, write, server, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k" * 30)
    user = {"goal": "g", "model": server.model(options="api_key_env=SHOP_KEY")}
    suite = write("s.json", json.dumps([{"id": 1, "simulated_user": user, "checks": [NO_REFUND]}]))
    assert "a simulated user would send SHOP_KEY" in cli("run", suite, "--model", server.model()).error
    assert server.calls == []


@pytest.mark.parametrize(
    ("written", "line", "words"),
    [
        ("turns:\n    - user: a\n    - usr: b", 5, 'did you mean "user"'),
        ("turns:\n    - user: a\n    - b", 5, "the keys are user, expected, checks"),
        ("turns:\n    - user: ''", 4, "not something that a user can say"),
        ("turns:\n    - user: a\n      checks: [{contians: b}]", 5, 'did you mean "contains"'),
        ("turns:\n    - user: a\n      checks: [exact]", 4, 'no "expected"'),
        ("turns: []", 3, "cannot be used"),
        ("input: a\n  turns: [{user: b}]", 4, "both input and turns"),
        ("simulated_user: {max_turns: 2}", 3, '"goal" is missing'),
        ("simulated_user: {goal: g, max_turn: 2}", 3, 'did you mean "max_turns"'),
        ("simulated_user: {goal: g}", 1, "--judge"),
        ("simulated_user: {goal: g, model: nobody}", 1, "names no provider"),
        ("input: a\n  history:\n    - {role: tool, content: x}", 5, "answers no call"),
        ("input: a\n  history:\n    - {role: assistant, tool_calls: [{}]}", 5, "names no tool"),
        ("input: a\n  history:\n    - {role: user, contnet: x}", 5, 'did you mean "content"'),
    ],
)
def test_a_malformed_turn_is_reported_with_its_line(cli, write, server, written, line, words):
    suite = write("s.yaml", f"- id: 1\n  checks: [{{contains: x}}]\n  {written}\n")
    message = cli("run", suite, "--model", server.model()).error
    assert (f"s.yaml:{line}" in message, words in message, server.calls) == (True, True, []), message


def test_a_plain_cases_record_stays_small():
    """One key more would add 50 MB to a run of 100,000 cases."""
    (record,) = talk(shout, input="a", expected="A").cases
    assert sys.getsizeof(record) < sys.getsizeof(dict(record.items())) / 2


def test_a_large_run_gives_back_the_extras_that_it_packed(monkeypatch):
    monkeypatch.setattr(runner, "_PACKED_ABOVE", 0)
    cases = [{"id": "late", "turns": TURNS[:1]}, {"id": "early", "input": "a", "expected": "A"}]
    run = tg.run_suite(cases, lambda asked: shout(asked) | {"route": ["é"]}, results="results")
    assert [(case["id"], case["extras"]) for case in run.cases] == [(case["id"], {"route": ["é"]}) for case in cases]
    assert stored_cases(run.folder) == run.cases


def test_a_run_with_turns_is_checked_again_as_it_was():
    case = {"turns": TURNS, "topic": "counting", "notes": "n"}
    first = talk(shout, [{"exact": "x"}], {"results": "results"}, **case)
    assert talk(None, [{"exact": "x"}], {"outputs": first.folder}, **case).cases == first.cases
    assert (first.cases[0]["fields"], first.cases[0]["notes"]) == ({"topic": "counting"}, "n")


@pytest.mark.parametrize(("turns", "passed"), [(3, True), (1, None)])
def test_a_recorded_conversation_is_cut_into_its_turns(turns, passed):
    messages = [{"role": "system", "content": "Shout."}]
    for turn in TURNS[:turns]:
        messages += [{"role": "user", "content": turn["user"]}, {"role": "assistant", "content": turn["user"].upper()}]
    assert talk(None, options={"outputs": {"t": {"messages": messages}}}, turns=TURNS).cases[0]["passed"] is passed


@pytest.mark.parametrize("source", ["mapping", "case", "fields", "jsonl", "csv"])
def test_recorded_outputs_carry_the_whole_record(write, source):
    calls = [{"name": "refund", "arguments": {"amount": 9}}]
    reply = {"output": "Done.", "tool_calls": calls, "reasoning": "Why not.", "cost": 0.25, "latency": 2}
    table = ["id,output,tool_calls,reasoning,cost,latency,route", f't,Done.,"{calls}",Why not.,0.25,2,eu']
    routed = reply | {"route": "eu"}
    outputs = {
        "mapping": {"t": routed},
        "jsonl": write("o.jsonl", [{"id": "t"} | routed]),
        "csv": write("o.csv", table),
    }
    own = {"case": {"actual": routed}, "fields": reply}.get(source, {})
    (case,) = talk(None, options={"outputs": outputs.get(source)}, expected="Done.", **own).cases
    assert [case[key] for key in ("passed", "tool_calls", "reasoning", "cost", "latency")] == [
        True,
        calls,
        "Why not.",
        0.25,
        2,
    ]
    assert case["extras"] == ({} if source == "fields" else {"route": "eu"})


def test_calls_in_the_history_of_a_log_are_not_the_replys():
    earlier = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "x", "tool_calls": [{"name": "old"}]}]
    log = [*earlier, {"role": "user", "content": "b"}, {"role": "assistant", "content": "B"}]
    (case,) = talk(None, options={"outputs": {"t": {"messages": log}}}, history=earlier, input="b", expected="B").cases
    assert (case["passed"], case["tool_calls"], case["messages"]) == (True, [], log[-1:])


def test_an_error_is_no_sample(write):
    rows = [("a", "y"), ("a", "n"), ("a", "y"), ("b", "y"), ("b", "y"), ("b", None)]
    outputs = write("o.jsonl", [{"id": case, "repeat": at, "output": text} for at, (case, text) in enumerate(rows)])
    run = tg.run_suite([{"id": case, "expected": "y"} for case in "ab"], outputs=outputs)
    every = run.report["overall"]["all_pass_at_k"]
    assert [every[k]["value"] for k in "123"] == pytest.approx([5 / 6, 2 / 3, 0])
    assert ([every[k]["n"] for k in "123"], "pass@3 1.000" in repr(run)) == ([2, 2, 1], True)


def test_tau_benchs_published_figures(cli, write):
    episodes = shared.shared_path("agents/tau-airline.jsonl.gz")
    check = {"numeric": 1, "field": "extras.reward"}
    suite = write("tau.json", json.dumps({"checks": [check], "test_cases": [{"id": task} for task in range(50)]}))
    shown = cli("run", suite, "--outputs", episodes, "--markdown", "summary.md").out
    figures = json.loads((runs()[0] / "report.json").read_bytes())["overall"]
    assert [round(chance["value"], 3) for chance in figures["all_pass_at_k"].values()] == [0.42, 0.273, 0.22, 0.2]
    assert [round(chance["value"], 3) for chance in figures["pass_at_k"].values()] == [0.42, 0.567, 0.66, 0.72]
    low, high = figures["mean_pass_rate"]["interval"]
    assert (figures["errors"], 0.18 < high - low < 0.27) == (0, True)  # over 200 episodes it would be 0.14
    assert ("27.3" in shown, "27.3" in Path("summary.md").read_text(encoding="utf-8")) == (True, True)
    lines = map(json.loads, (runs()[0] / "cases.jsonl").read_bytes().splitlines())
    stored = {(int(line["id"]), line["repeat"]): line for line in lines}
    assert sum(len(line["tool_calls"]) for line in stored.values()) == 1164
    for episode in shared.records("agents/tau-airline.jsonl.gz"):
        assert len(stored[episode["task_id"], episode["trial"]]["messages"]) == len(episode["messages"])
