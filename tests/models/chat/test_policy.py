"""The one policy: the cache, the limits and the budget."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from tests.models.scripted import ScriptedServer, busy, error
from textgauge.errors import InputError, ModelError
from textgauge.models.budget import Budget
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.faults import BudgetError
from textgauge.models.policy import Policy

CACHE = Path(".textgauge/cache/replies.sqlite3")
PRICES = "input_price=1000,output_price=4000"  # so a scripted call of 10 and 5 tokens costs 0.03


def numbered(count):
    return [Request.of(f"q{number}") for number in range(count)]


def ask_all(model, requests, **policy):
    with Client(model, Policy(**policy)) as client:
        return client.ask_all(requests)


def test_a_cached_reply_keeps_its_latency_and_needs_no_call(server):
    (first,), (second,) = ask_all(server.model(), numbered(1)), ask_all(server.model("openai", PRICES), numbered(1))
    assert vars(second) == vars(first) | {"cached": True, "cost": pytest.approx(0.03)}
    assert (first.cached, len(server.calls)) == (False, 1)


def test_the_key_covers_endpoint_model_settings_prompt_schema_and_repeat(server):
    other = ScriptedServer()
    server.script = other.script = lambda call: str(len(server.calls) + len(other.calls))
    asked = [
        (server.model(), Request.of("q")),
        (server.model(name="b"), Request.of("q")),
        (other.model(), Request.of("q")),
        (server.model("anthropic"), Request.of("q")),
        (server.model("openai", "temperature=0"), Request.of("q")),
        (server.model(), Request.of("q ")),
        (server.model(), Request.of("q", schema={"type": "object"})),
        (server.model(), Request.of("q", repeat=1)),
    ]
    rounds = [[ask_all(model, [request])[0].text for model, request in asked] for _ in range(2)]
    other.stop()
    assert rounds == [list("12345678")] * 2


@pytest.mark.parametrize(("cache", "calls"), [(True, 1), (False, 3)])
def test_equal_requests_are_paid_for_once_unless_the_cache_is_off(server, cache, calls):
    assert [reply.text for reply in ask_all(server.model(), [Request.of("a")] * 3, cache=cache)] == ["A"] * 3
    assert (len(server.calls), CACHE.exists()) == (calls, cache)


def test_a_function_is_cached_only_under_a_version():
    calls = []

    def application(prompt):
        calls.append(prompt)
        return {"output": "x", "context": ("p",)}

    policies = [{}, {}, {"app_version": "1"}, {"app_version": "1"}, {"app_version": "2"}]
    replies = [ask_all(application, numbered(1), **each)[0] for each in [*policies, policies[2] | {"cache": False}]]
    assert [reply.cached for reply in replies] == [False, False, False, True, False, False]
    assert (len(calls), replies[3].context) == (5, ["p"])


def test_lambdas_do_not_share_their_replies():
    def saying(word):
        return lambda prompt: word

    models = [lambda prompt: "a", lambda prompt: "b", saying("c"), saying("d")]
    assert [ask_all(model, numbered(1), app_version="1")[0].text for model in models] == list("abcd")


def test_two_processes_share_a_cache_from_its_first_moment():
    program = (
        "import sys; from textgauge.models.client import *\n"
        "client = Client(str.upper, Policy(app_version='1')); print(flush=True); sys.stdin.read()\n"
        "client.ask_all([Request.of(f'{sys.argv[1]}{n}') for n in range(200)]); sys.exit(len(client.warnings))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", program, name], **pipes) for name in "ab"]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait(60) for process in processes] == [0, 0]
    requests = [Request.of(f"{name}{number}") for name in "ab" for number in range(200)]
    assert all(reply.cached for reply in ask_all(str.upper, requests, app_version="1"))


def test_a_newer_or_damaged_cache_is_refused_and_a_deleted_one_is_made_again(server):
    ask_all(server.model(), numbered(1))
    with closing(sqlite3.connect(CACHE)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="a newer textgauge"):
        ask_all(server.model(), numbered(1))
    CACHE.write_text("not a database " * 50)
    with pytest.raises(InputError, match="delete the file"):
        ask_all(server.model(), numbered(1))
    CACHE.unlink()
    assert ask_all(server.model(), numbered(1))[0].text == "Q0"


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_concurrency_is_reached_and_never_passed(kind):
    running, peaks, barrier = set(), [], threading.Barrier(3, timeout=20)

    def plain(prompt):
        running.add(prompt)
        barrier.wait()
        time.sleep(0.01)
        peaks.append(len(running))
        running.remove(prompt)
        return prompt

    async def awaited(prompt):
        return await asyncio.to_thread(plain, prompt)

    replies = ask_all(plain if kind == "sync" else awaited, numbered(12), concurrency=3)
    assert ([reply.text for reply in replies], max(peaks)) == ([f"q{number}" for number in range(12)], 3)


def test_the_rate_limit_spaces_the_calls():
    start = time.monotonic()
    times = sorted(
        float(reply.text) for reply in ask_all(lambda _: time.monotonic(), numbered(5), requests_per_minute=1200)
    )
    assert all(moment - start >= 0.049 * number for number, moment in enumerate(times))


def test_waits_between_retries_grow(server, monkeypatch):
    monkeypatch.setattr("textgauge.models.caller._FIRST_WAIT", 0.04)
    server.answer(error(503))
    ask_all(server.model(), numbered(1), retries=3)
    gaps = [later.time - earlier.time for earlier, later in pairwise(server.calls)]
    assert all(gap >= least for gap, least in zip(gaps, [0.02, 0.04, 0.08], strict=True))


@pytest.mark.parametrize(
    ("cap", "calls"),
    [({"max_calls": 7}, 7), ({"max_total_tokens": 100}, 6), ({"max_cost": 0.09}, 3), ({"max_calls": 0}, 0)],
)
def test_a_cap_is_never_passed_and_what_was_paid_for_is_kept(server, cap, calls):
    model = server.model("openai", PRICES)
    with pytest.raises(BudgetError, match="budget"):
        ask_all(model, numbered(20), **cap)
    assert len(server.calls) == calls
    assert sum(reply.cached for reply in ask_all(model, numbered(20))) == calls


def test_a_cap_that_is_just_enough_stops_nothing_and_usage_adds_up(server):
    server.answer(busy(), "fine")
    with Client(server.model("openai", PRICES), Policy(max_calls=5, max_total_tokens=60, max_cost=0.12)) as client:
        client.ask_all(numbered(4))
        client.ask_all(numbered(4))
    counts = {"calls": 5, "cached": 4, "input_tokens": 40, "output_tokens": 20}
    assert client.usage.to_dict() == counts | {"cost": pytest.approx(0.12), "estimated": False}


def test_a_cap_on_cost_needs_prices(server):
    with pytest.raises(InputError, match="input_price"):
        Client(server.model(), Policy(max_cost=1))


def test_clients_can_share_a_budget():
    budget = Budget(Policy(max_calls=3))
    Client(str.upper, budget=budget).ask_all(numbered(2))
    with pytest.raises(BudgetError):
        Client(str.lower, budget=budget).ask_all(numbered(2))


def test_an_estimate_makes_no_call_and_learns_from_the_cache(server):
    model = server.model("openai", f"max_tokens=100,{PRICES}")
    blind = Client(model).estimate(numbered(10))
    assert (blind.calls, blind.input_tokens, blind.output_tokens, blind.cost) == (10, 50, 1000, pytest.approx(4.05))
    assert (server.calls, CACHE.parent.exists()) == ([], False)
    ask_all(model, numbered(4))
    with Client(model) as client:
        informed = client.estimate(numbered(10))
    assert (informed.calls, informed.cached, informed.output_tokens, len(server.calls)) == (6, 4, 30, 4)


def test_it_works_inside_a_running_event_loop(server):
    async def application(prompt):
        await asyncio.sleep(0)
        return Client(server.model()).ask(prompt).text  # and a model may be asked from inside a model

    async def notebook_cell():
        return ask_all(application, numbered(2))

    assert [reply.text for reply in asyncio.run(notebook_cell())] == ["Q0", "Q1"]


@pytest.mark.parametrize("policy", [{"concurrency": 0}, {"timeout": -1}, {"retries": 1.5}, {"app_version": " "}])
def test_a_bad_policy_is_refused(policy):
    with pytest.raises(InputError, match=next(iter(policy))):
        Policy(**policy)


def test_a_server_that_stays_down_costs_few_retries_and_then_stops_the_run(server):
    server.answer(error(503))
    assert {reply.status for reply in ask_all(server.model(), numbered(20), concurrency=1, retries=2)} == {"failed"}
    assert len(server.calls) == 8 * 3 + 12
    server.calls.clear()
    with pytest.raises(ModelError, match="50 requests in a row failed: HTTP 503"):
        ask_all(server.model(), numbered(500), concurrency=1, retries=2)
    assert len(server.calls) == 8 * 3 + 42
    assert len(ask_all(server.model(), numbered(60), retries=0)) == 60


def test_retries_come_back_with_the_first_answer(server):
    server.answer(*[error(503)] * 17, "back", error(503), "retried")
    replies = ask_all(server.model(), numbered(11), concurrency=1, retries=1)
    assert [reply.text for reply in replies[8:]] == ["", "back", "retried"]


def test_several_replies_a_call_are_refused_before_any_call(server):
    with pytest.raises(InputError, match='cannot set "n"'):
        Client(server.model("openai", 'extra={"n": 5}'), Policy())
