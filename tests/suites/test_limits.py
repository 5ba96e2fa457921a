"""Limits on a case and on its checks, and how the process ends."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import textgauge as tg
from tests.suites.builders import record

SENTENCE = "This is quite an ordinary sentence with rather many words in it and then a full stop."
SLOW = r"^(\w+\s?)+$"
SLOWER = r"^(\w|\w\w|\s)+\1$(?<!\.)"


def elsewhere(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


@pytest.mark.parametrize("where", [lambda work: work(), elsewhere], ids=["main thread", "another"])
@pytest.mark.parametrize("pattern", [SLOW, SLOWER])
def test_a_schemas_pattern_ends(where, pattern):
    for output, schema in [
        (SENTENCE, {"pattern": pattern}),
        ({SENTENCE: 1}, {"additionalProperties": False, "patternProperties": {pattern: True}}),
        ({SENTENCE: 1}, {"patternProperties": {pattern: True}, "maxProperties": 0}),
    ]:
        checks = [{"schema": schema, "timeout": 0.05}]
        assert where(lambda: record(json.dumps(output), checks=checks))["passed"] is not True  # noqa: B023


def test_patterns_still_decide():
    schema = {"patternProperties": {"^x": {"pattern": "^a"}}, "properties": {"y": True}, "additionalProperties": False}
    outputs = [{"x1": "ab", "y": 1}, {"x1": "b"}, {"z": 1}]
    assert [record(json.dumps(x), checks=[{"schema": schema}])["passed"] for x in outputs] == [True, False, False]


def swallows(output):
    while True:
        try:  # noqa: SIM105
            time.sleep(60)
        except BaseException:
            pass


async def waits(output):
    await asyncio.sleep(60)


@pytest.mark.parametrize("function", [lambda output: re.match(SLOW, SENTENCE), swallows, waits])
def test_a_function_is_stopped_and_the_run_goes_on(function):
    handler = signal.getsignal(signal.SIGALRM)
    checks = record("a", checks=[{"python": function, "timeout": 0.05, "negate": True}, {"contains": "a"}])["checks"]
    assert [check["passed"] for check in checks] == [None, True]
    assert "more than 0.05 s" in checks[0]["reason"]
    assert signal.getsignal(signal.SIGALRM) == handler


def test_on_another_thread_a_function_is_left_behind():
    release = threading.Event()
    checks = [{"python": lambda output: release.wait(), "timeout": 0.05}]
    assert elsewhere(lambda: record("a", checks=checks))["passed"] is None
    release.set()


def test_waiting_for_a_judge_is_not_the_checks_time():
    def slow(prompt):
        time.sleep(1.2)
        return '{"tone": 5}'

    judge = tg.Judge(slow, {"criteria": ["tone"]})
    assert record("a", checks=[{"python": lambda output: judge.grade("q", output).scored, "timeout": 1}])["passed"]


async def fails_later(output):
    pytest.fail("no good")


@pytest.mark.parametrize(
    ("function", "passed"),
    [(lambda output: pytest.fail("no good"), False), (fails_later, False), (lambda _: pytest.skip("no good"), None)],
)
def test_pytest_fail_fails_the_case(function, passed):
    case = record("a", checks=[function])
    assert (case["passed"], "no good" in case["reason"]) == (passed, True)


@pytest.mark.parametrize("context", [[], "", [" "], None])
def test_an_answer_that_retrieved_nothing_is_not_grounded(cli, write, context):
    write("grounding.py", "def judge(prompt):\n    return '{\"faithfulness\": 5}'\n")
    write("rubric.yaml", "criteria: [faithfulness]\nneeds_context: true\n")
    check = {"metric": "judge:model=python:grounding.py:judge,rubric=rubric.yaml", "min": 4}
    suite = {"checks": [check], "test_cases": [{"id": name, "input": name} for name in ("none", "some", "more")]}
    run = tg.run_suite(suite, lambda prompt: {"output": "a", "context": context if prompt == "none" else [prompt]})
    assert [case["passed"] for case in run.cases] == [False, True, True]


def test_double_braces_are_filled_in_or_refused():
    suite = {"test_cases": [{"id": 1, "input": "x", "language": "French", "expected": 'French French {{"a": 1}} x'}]}
    assert tg.run_suite(suite, str, prompt='{{language}} {{ language }} {{"a": 1}} {{input}}').passed
    for unknown in ("{{langauge}}", "{{ tone }}", "{{user.name}}", "{{ language | upper }}"):
        with pytest.raises(tg.InputError, match="unknown placeholder"):
            tg.run_suite(suite, str, prompt="{input} " + unknown)
    assert tg.Judge(str, prompt="{{ question }}: {{response}}").grade_prompt("q", "r") == "q: r"


def test_a_cases_latency_is_held_against_its_limit_or_the_suites(cli, write):
    write("cases.csv", ["id,expected,max_latency", "1,a,", "2,a,9", "3,a,9", "4,a,9"])
    write("suite.yaml", "max_latency: 2\ntest_cases: cases.csv")
    write("out.csv", ["id,output,latency", "1,a,3", "2,a,3", "3,b,3", "4,a,"])
    assert [case["passed"] for case in tg.run_suite("suite.yaml", outputs="out.csv").cases] == [
        False,
        True,
        False,
        None,
    ]


def test_a_cases_cost_is_enforced_or_refused(cli, write):
    write("priced.py", "def answer(prompt):\n    return {'output': 'a', 'input_tokens': 1000, 'output_tokens': 500}\n")
    suite = {"test_cases": [{"id": most, "input": "q", "expected": "a", "max_cost": most} for most in (0.002, 0.0019)]}
    run = tg.run_suite(suite, "python:priced.py:answer,input_price=1,output_price=2")
    assert [case["passed"] for case in run.cases] == [True, False]
    with pytest.raises(tg.InputError, match="no prices"):
        tg.run_suite(suite, "python:priced.py:answer")
    for name in ("max_latency_ms", "maxCost"):
        with pytest.raises(tg.InputError, match="did you mean"):
            record("a", expected="a", **{name: 1})


def test_categories_and_tags_that_look_alike_are_flagged():
    cases = [{"id": name, "input": "a", "expected": "a", "category": name, "tags": name} for name in ("geo", "GEO")]
    warnings = tg.run_suite({"test_cases": cases}, str).warnings
    assert [warning.split(",")[0] for warning in warnings] == [
        f'"{field}" has both "geo" and "GEO"' for field in ("category", "tags")
    ]


def test_the_process_ends_with_its_report(write, tmp_path):
    write(
        "stuck.py",
        "from threading import *\ndef check(output):\n    Thread(target=Event().wait).start()\n    return False",
    )
    write("s.yaml", "test_cases: [{id: 1, output: a, checks: [{python: 'stuck:check'}]}]")
    command = [sys.executable, "-m", "textgauge", "run", "s.yaml", "-f", "json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert (done.returncode, json.loads(done.stdout)["overall"]["failed"]) == (1, 1)


def test_sigterm_leaves_no_temporary_file(write, tmp_path):
    slow = "import os, time\ndef judge(prompt):\n    os.kill(os.getpid(), 15)\n    time.sleep(600)\n"
    write("slow.py", slow)
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "textgauge", "score", "-", "--input-format", "jsonl", "--per-example", "out.csv"]
    done = subprocess.run(
        [*command, "-m", "judge:model=python:slow.py:judge"],
        input=b'{"prediction": "a"}\n',
        cwd=tmp_path,
        env={"TMPDIR": str(tmp_path / "tmp")},
        capture_output=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (143, b"")
    assert sorted(path.name for path in tmp_path.rglob("*") if "__pycache__" not in path.parts) == ["slow.py", "tmp"]
