"""Caps hold, finished work is kept, and one request's fault stays its own."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import textgauge as tg
from tests.judge.scripted import fair
from tests.models.scripted import HANG, Raw, completion, error
from tests.suites.builders import shouting
from textgauge.models import caller
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.faults import BudgetError, transient_error
from textgauge.models.policy import Policy

PRICES = "input_price=1,output_price=10"


def numbered(count):
    return [Request.of(f"q{number}") for number in range(count)]


def wordy(wanted, billed):
    """A model that writes `wanted(prompt)` tokens, or up to its limit."""

    def script(call):
        length = min(wanted(call.prompt), call.body.get("max_tokens", 10**9))
        billed.append((30, length))
        return completion("x", "stop" if length == wanted(call.prompt) else "length", billed[-1])

    return script


@pytest.mark.parametrize("options", ["", "max_tokens=700", "max_tokens=90000", 'extra={"max_tokens": 90000}'])
@pytest.mark.parametrize("cap", [{"max_cost": 0.01}, {"max_cost": 0.5}, {"max_total_tokens": 9000}])
def test_a_cap_holds_when_replies_grow_under_concurrency(server, options, cap):
    billed = []
    server.script = wordy(lambda prompt: 3 if prompt == "q0" else 20_000, billed)
    with Client(server.model(options=f"{PRICES},{options}"), Policy(**cap)) as client, pytest.raises(BudgetError):
        client.ask_all(numbered(200))
    sent, received = map(sum, zip(*billed, strict=True))
    assert sent + received <= cap.get("max_total_tokens", 10**9)
    assert client.usage.cost == pytest.approx((sent + 10 * received) / 1e6)
    assert 0.6 * cap.get("max_cost", 0) <= client.usage.cost <= cap.get("max_cost", 1)


def test_a_function_takes_no_limit_so_near_the_cap_it_is_called_one_at_a_time():
    def application(prompt):
        return {"output": "x", "input_tokens": 5, "output_tokens": 5 if prompt == "q0" else 900}

    with Client(application, Policy(max_total_tokens=1000)) as client, pytest.raises(BudgetError):
        client.ask_all(numbered(20))
    assert (client.usage.calls, client.usage.output_tokens) == (2, 905)


def test_a_roomy_cap_cuts_no_reply_and_suits_a_small_context(server):
    server.script = wordy(lambda prompt: 5000, [])
    with Client(server.model(), Policy(max_total_tokens=10**7, cache=False)) as client:
        assert client.ask("a").complete
        server.script = lambda call: (
            error(400, f"max_tokens is too large: {limit}") if (limit := call.body["max_tokens"]) > 1500 else "fine"
        )
        assert client.ask("b").complete


def test_a_timed_out_attempt_is_charged(server):
    server.answer(HANG)
    policy = Policy(max_total_tokens=250, timeout=0.2)
    with Client(server.model(options="max_tokens=50"), policy) as client, pytest.raises(BudgetError):
        client.ask("hi")
    assert (client.usage.calls, client.usage.estimated) == (3, True)
    assert 100 < client.usage.input_tokens + client.usage.output_tokens <= 250


def test_reasoning_in_the_total_alone_is_counted(server):
    server.answer(completion(usage=(10, 5, 900)))
    with Client(server.model()) as client:
        assert client.ask("hi").output_tokens == 890


@pytest.mark.parametrize("own", [{}, {"retries": 1}, {"max_calls": 99, "cache": "mine"}])
def test_a_judge_made_before_the_run_keeps_to_its_caps_and_its_cache_setting(server, own):
    server.script = lambda call: fair(call.prompt)
    with tg.Judge(server.model(), **own) as judge:
        suite = shouting(3, checks=[lambda output: judge.grade("q", "the same").scored])
        assert tg.run_suite(suite, str, cache=False, results="results").report["usage"]["calls"] == 6
        with pytest.raises(BudgetError):
            tg.run_suite(suite, str, cache=False, max_calls=5)
    assert (len(server.calls), [path.name for path in Path().iterdir()]) == (5, ["results"])


def test_a_judges_own_cap_holds_inside_a_run():
    judge = tg.Judge(fair, max_calls=2)
    with pytest.raises(BudgetError, match="2 calls"):
        tg.run_suite(shouting(3, checks=[lambda output: judge.grade("q", output).scored]), str)


@pytest.fixture
def judged_run(server, write):
    server.script = lambda call: fair(call.prompt) if len(call.prompt) > 9 else call.prompt
    check = {"metric": f"judge:model={json.dumps(server.model(name='judge'))},repeats=2", "min": 1}
    return ["run", write("s.json", json.dumps(shouting(4, checks=[check]))), "--model", server.model(), "-f", "json"]


def test_a_dry_run_counts_judges(server, cli, judged_run):
    assert (cli(*judged_run, "--dry-run").json["calls"], server.calls, server.lookups) == (12, [], [])
    assert cli(*judged_run).json["usage"]["calls"] == 12
    again = cli(*judged_run, "--dry-run").json
    assert (again["calls"], again["cached"]) == (0, 12)


def test_a_run_keeps_its_judges_verdicts_without_the_cache(server, cli, judged_run):
    assert [cli(*judged_run, "--no-cache", "--max-calls", 5).status for _ in range(3)] == [3, 3, 0]
    assert len(server.calls) == 12


@pytest.mark.parametrize(("flags", "calls"), [([], 4), (["--resume"], 2), (["--app-version", "1"], 2)])
def test_an_application_resumes_only_when_told(server, cli, write, flags, calls):
    server.script = lambda call: Raw(call.body["input"].upper())
    command = ["run", write("s.json", json.dumps(shouting(4))), "--model", server.url, "--no-cache", *flags]
    assert ("--resume" in cli(*command, "--max-calls", 2).err) == (not flags)
    server.calls.clear()
    assert (cli(*command).status, len(server.calls)) == (0, calls)


@pytest.fixture
def pairs(write):
    rows = [{"id": n, "question": f"q{n}", "response_a": f"a{n}", "response_b": f"b{n}"} for n in range(3)]
    write("single.jsonl", "".join(json.dumps({"question": "q", "response": f"r{n % 5}"}) + "\n" for n in range(6)))
    return write("pairs.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("name", ["grade", "pairwise", "audit"])
def test_a_judge_command_goes_on_without_the_cache(server, cli, pairs, name):
    server.script = lambda call: fair(call.prompt)
    command = ["judge", name, "single.jsonl" if name == "grade" else pairs, "--model", server.model(), "--no-cache"]
    whole = cli(*command, "-f", "csv")
    needed = len(server.calls)
    stopped = cli(*command, "--max-calls", needed - 2)
    assert (stopped.status, f"{needed - 2} replies are kept" in stopped.err) == (3, True)
    kept = list(Path(".textgauge").rglob("*"))
    assert [path for path in kept if path.stat().st_mode & 0o077] == []
    resumed = cli(*command, "-f", "csv")
    assert (resumed.status, resumed.out, len(server.calls)) == (0, whole.out, 2 * needed)
    assert not list(Path().rglob("*.sqlite3"))


@pytest.mark.parametrize(("flags", "calls"), [([], 6), (["--resume"], 2), (["--no-resume"], 6)])
def test_a_function_as_a_judge_resumes_only_when_told(cli, pairs, flags, calls):
    command = ["judge", "grade", "single.jsonl", "--model", "python:tests.judge.scripted:fair", "-f", "json"]
    assert "--resume" in cli(*command, "--max-calls", 4).err
    assert cli(*command, *flags).json["usage"]["calls"] == calls


def test_a_cache_that_cannot_be_written_is_reported(server, cli, pairs, judged_run):
    with Client(server.model()) as client:
        client.ask("hi")
    with closing(sqlite3.connect(".textgauge/cache/replies.sqlite3")) as database:
        database.execute("CREATE TRIGGER full BEFORE INSERT ON replies BEGIN SELECT RAISE(FAIL, 'disk full'); END")
    commands = [["judge", "grade", "single.jsonl"], ["judge", "pairwise", pairs], ["judge", "audit", pairs]]
    for command in commands:
        assert "could not be written" in cli(*command, "--model", server.model()).err
    assert "could not be written" in cli(*judged_run[:2], "--model", "python:string:capwords").err
    with pytest.warns(tg.ScoreWarning, match="could not be written"):
        tg.score(f"judge:model={json.dumps(server.model())}", ["a"], inputs=["q"])


@pytest.mark.parametrize(
    "fault",
    [
        error(403, "Your input was flagged", metadata={"flagged_input": "my credit balance"}),
        error(403, "Blocked"),
        Raw({"error": {"code": 403, "message": "it requires moderation"}}),
        error(400, "`inputs` tokens + `max_tokens` must be <= 4096"),
        error(400, "The input token count exceeds the maximum; lower max_tokens"),
        error(413, "no"),
        error(429, "Request too large for m on tokens per min"),
    ],
)
def test_one_requests_fault_stops_nothing_even_if_it_comes_first(server, fault):
    server.answer(fault, "fine")
    with Client(server.model(options="max_tokens=5"), Policy(concurrency=1)) as client:
        assert [reply.status for reply in client.ask_all(numbered(2))] == ["failed", "complete"]


@pytest.mark.parametrize(("message", "calls"), [("Blocked", 50), ("Your API key lacks permission", 1)])
def test_a_403_for_every_request_stops_the_run(server, message, calls):
    server.answer(error(403, message))
    with Client(server.model(), Policy(concurrency=1)) as client, pytest.raises(tg.ModelError, match="403"):
        client.ask_all(numbered(99))
    assert len(server.calls) == calls


def test_a_429_without_a_wait_is_retried_past_a_minute(server, monkeypatch):
    waits, pause = [], caller._pause

    async def counted(seconds, stop):
        waits.append(seconds)
        await pause(0, stop)

    monkeypatch.setattr(caller, "_FIRST_WAIT", 0.25)
    monkeypatch.setattr(caller, "_pause", counted)
    server.script = lambda call: error(429) if sum(waits) <= 90 else "fine"
    with Client(server.model()) as client:
        assert client.ask("hi").complete


def test_a_wait_in_the_body_is_obeyed():
    assert transient_error("", 429, {}, '{"details": [{"retryDelay": "37s"}]}').wait == 37
