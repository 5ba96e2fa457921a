"""Runs that are interrupted, killed or out of budget go on, and repeat no finished call."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

import textgauge as tg
from tests.models.scripted import CUT, HANG, Says, busy, error
from tests.suites.builders import runs, shouting, stored_cases
from textgauge.models.client import Client


@contextmanager
def started(*arguments):
    """The command in a process of its own. Python ignores Ctrl-C if it starts with it ignored, as under nohup."""
    program = "import signal; signal.signal(2, signal.default_int_handler); import textgauge.cli.main as m; m.main()"
    with subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def lines_written():
    return sum(path.read_bytes().count(b"\n") for path in Path("results").glob("*/cases.jsonl"))


def test_a_429_is_retried_and_after_ctrl_c_only_the_rest_is_asked(cli, write, server):
    def script(call):
        if server.prompts == ["q0", "q1", "q2"]:
            return error(429, headers={"retry-after": "0.2"})
        return HANG if call.prompt == "q7" else call.prompt.upper()

    server.script = script
    command = ["run", write("s.json", json.dumps(shouting(10))), "--model", server.model(), "--no-cache"]
    with started(*command, "--concurrency", 1) as process:
        wait_until(lambda: lines_written() == 7 and "q7" in server.prompts)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
        assert b"Traceback" not in process.stderr.read()
    assert server.prompts[2:4] == ["q2", "q2"]
    assert server.calls[3].time - server.calls[2].time >= 0.2

    server.calls.clear()
    server.script = lambda call: call.prompt.upper()
    outcome = cli(*command, "-f", "json")
    assert (outcome.json["overall"]["passed"], sorted(server.prompts)) == (10, ["q7", "q8", "q9"])
    assert (len(runs()), outcome.json["usage"]["input_tokens"], "resumed" in outcome.err) == (1, 100, True)


def test_an_interrupt_lets_the_calls_under_way_finish_and_keeps_them():
    asked, interrupting = [], threading.Event()

    def model(prompt):
        asked.append(prompt)
        if prompt == "q1" and not interrupting.is_set():
            interrupting.set()
            raise KeyboardInterrupt
        interrupting.wait(20)
        time.sleep(0.2)
        return prompt.upper()

    with pytest.raises(KeyboardInterrupt):
        tg.run_suite(shouting(3), model, results="results", concurrency=2)
    assert tg.run_suite(shouting(3), model, results="results", resume=True).passed
    assert sorted(asked) == ["q0", "q1", "q1", "q2"]


def test_a_thousand_cases_with_a_fifth_of_the_calls_failing_and_one_kill(cli, write, server):
    faults, answered, attempts = [busy(429), busy(529), busy(500), busy(503), CUT], Counter(), Counter()

    def script(call):
        attempts[call.prompt] += 1
        chance = random.Random(f"{call.prompt} {attempts[call.prompt]}")
        if chance.random() < 0.2:
            return chance.choice(faults)
        answered[call.prompt] += 1
        return call.prompt.upper()

    server.script = script
    command = ["run", write("s.json", json.dumps(shouting(1000))), "--model", server.model(), "--no-cache"]
    with started(*command) as process:
        wait_until(lambda: lines_written() >= 400)
        process.kill()
    (folder,) = runs()
    with (folder / "cases.jsonl").open("ab") as file:
        file.write(b'{"format": "textgauge.ca')  # as if the kill had come in the middle of a line
    recorded = [json.loads(line)["input"] for line in (folder / "cases.jsonl").read_text().split("\n")[:-1]]
    assert 400 <= len(recorded) < 1000

    assert cli(*command, "-f", "json").json["overall"]["passed"] == 1000
    assert [case["id"] for case in stored_cases(folder)] == [f"c{number}" for number in range(1000)]
    assert runs() == [folder]
    assert all(answered[prompt] == 1 for prompt in recorded)
    assert answered.total() <= 1000 + 8  # only the calls under way at the kill are made again
    assert 0.17 < 1 - answered.total() / len(server.calls) < 0.23


def test_the_same_command_goes_on_after_each_spent_budget(cli, write, server):
    server.script = lambda call: Says("no", "refused") if call.prompt == "q0" else call.prompt.upper()
    command = ["run", write("s.json", json.dumps(shouting(10))), "--model", server.model(), "--no-cache"]
    command += ["--max-calls", 4, "--max-errors", 1]
    first = cli(*command)
    assert (first.status, first.out, "4 of 10 are done" in first.err) == (3, "", True)
    assert cli(*command, "--dry-run", "-f", "json").json["calls"] == 6
    assert [cli(*command).status for _ in range(2)] == [3, 0]
    assert (sorted(server.prompts), len(runs())) == ([f"q{number}" for number in range(10)], 1)


def test_going_on_asks_again_only_for_failed_calls_and_edited_cases():
    asked = []

    def model(prompt):
        asked.append(prompt)
        return None if asked == ["q0"] else prompt.upper()

    suite = shouting(5)
    with pytest.raises(tg.ModelError, match="budget"):
        tg.run_suite(suite, model, results="results", max_calls=4, concurrency=1)
    suite["test_cases"][1] |= {"input": "new", "expected": "NEW"}
    suite["test_cases"][2] |= {"expected": "other"}
    run = tg.run_suite(suite, model, results="results", concurrency=1, resume=True)
    assert (asked[4:], [case["passed"] for case in run.cases]) == (["q0", "new", "q4"], [True, True, False, True, True])
    assert stored_cases(runs()[0]) == run.cases


@pytest.mark.parametrize("change", [{"prompt": "{input}!"}, {"app_version": "2"}, {"repeats": 2}, {"resume": False}])
def test_another_command_starts_a_run_of_its_own(change):
    with pytest.raises(tg.ModelError):
        tg.run_suite(shouting(3), str.upper, results="results", max_calls=2)
    tg.run_suite(shouting(3), str.upper, results="results", **{"resume": True} | change)
    assert sorted((folder / "report.json").exists() for folder in runs()) == [False, True]


def test_a_run_that_a_later_one_has_overtaken_is_not_resumed():
    with pytest.raises(tg.ModelError):
        tg.run_suite(shouting(3), str.upper, results="results", max_calls=2)
    tg.run_suite(shouting(3), str.upper, results="results", resume=False)
    assert (tg.run_suite(shouting(3), str.upper, results="results", resume=True).warnings, len(runs())) == ([], 3)


def test_a_run_under_way_is_not_taken_over(write, server, cli):
    release = threading.Event()
    server.script = lambda call: (
        release.wait(90) and call.prompt.upper() if len(server.calls) == 1 else call.prompt.upper()
    )
    command = ["run", write("s.json", json.dumps(shouting(3))), "--model", server.model(), "--concurrency", 1]
    with started(*command) as process:
        wait_until(lambda: server.calls)
        assert cli(*command).status == 0
        release.set()
        assert process.wait(60) == 0
    assert [len(stored_cases(folder)) for folder in runs()] == [3, 3]
    assert server.prompts == ["q0", "q0", "q1", "q2"]  # the first run took the rest from the cache that they share


def test_a_wrong_key_stops_the_run_and_is_written_nowhere(cli, write, server, monkeypatch):
    key = "sk-wrong-0123456789"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    server.answer(error(401, f"{key} is not a key"))
    outcome = cli("run", write("s.json", json.dumps(shouting(99))), "--model", server.model("anthropic"), "--debug")
    assert (outcome.status, len(server.calls) <= 8, runs()) == (3, True, [])
    assert "ANTHROPIC_API_KEY" in outcome.err
    assert key not in outcome.err


def test_a_model_asked_by_a_check_follows_the_runs_policy_and_budget(server):
    def judged(output):
        with Client(server.model()) as judge:
            return judge.ask(output).complete

    suite = shouting(3, checks=[judged])
    assert tg.run_suite(suite, str, cache=False).report["usage"]["calls"] == 6
    with pytest.raises(tg.ModelError, match="budget"):
        tg.run_suite(suite, str, cache=False, max_calls=5)
    assert not Path(".textgauge").exists()


def test_a_run_that_an_outage_stopped_counts_only_answers_as_done_and_goes_on(server):
    server.answer("Q0", "Q1", error(500))
    options = {"results": "results", "cache": False, "retries": 1, "concurrency": 1}
    with pytest.raises(tg.ModelError, match="2 of 60 are done"):
        tg.run_suite(shouting(60), server.model(), **options)
    server.calls.clear()
    server.script = lambda call: call.prompt.upper()
    assert (tg.run_suite(shouting(60), server.model(), **options).passed, len(server.calls)) == (True, 58)
