"""The limits on JSON and YAML, at every door that takes either."""

import csv
import io
import json
import resource
import subprocess
import sys
from functools import reduce

import pytest

import textgauge as tg
from tests.models.fixtures import isolated, server  # noqa: F401
from tests.models.scripted import Raw
from tests.suites.builders import record, runs
from textgauge.data.cells import spelled_structure
from textgauge.data.documents import parse_yaml
from textgauge.data.json_text import MAX_NESTING, LimitError, load_json
from textgauge.models.client import Client
from textgauge.models.policy import Policy

TOO_DEEP = "nested too deeply: the limit is 100 levels"
RUN = ["run", "--model", "python:builtins:str"]


def nested(levels):
    return "[" * levels + "]" * levels


def nested_value(levels):
    return reduce(lambda inner, _: [inner], range(levels - 1), [])


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("parse", [load_json, spelled_structure, lambda text: parse_yaml(text, "file")])
def test_the_limit_is_exact(parse):
    assert parse(nested(MAX_NESTING)) == nested_value(MAX_NESTING)
    assert len(parse(json.dumps([["[" * 500]] * 500))) == 500  # wide, and brackets in text do not count
    with pytest.raises(LimitError, match=TOO_DEEP):
        parse(nested(MAX_NESTING + 1))


def test_an_alias_counts_with_the_levels_that_it_stands_for():
    text = f"a: &a {nested(60)}\nb: {'[' * 39}*a{']' * 39}\n"
    assert parse_yaml(text, "file")["b"] == nested_value(99)
    with pytest.raises(LimitError, match=f"file:2: .*{TOO_DEEP}"):
        parse_yaml(text.replace("*a", "[*a]"), "file")


def test_thousands_of_cases_may_share_an_anchor():
    shared = "- &all {checks: [exact, {contains: [a, b]}], context: " + "word " * 2000 + "}\n"
    cases = parse_yaml(shared + "".join(f"- {{<<: *all, id: {n}}}\n" for n in range(5000)), "file")
    assert cases[-1] == cases[0] | {"id": "4999"}


def doors(deep):
    """A file, the arguments that read it, and the place that the refusal names."""
    case = f'{{"id": "a", "time": 1772357400, "input": {deep}}}'
    rate = ["ratings", "summary", "plain.csv", "--rubric"]
    return [
        ("a.jsonl", f'{{"prediction": "a"}}\n{{"prediction": {deep}}}', ["score", "-m", "bleu"], "a.jsonl:2"),
        ("b.csv", table(["prediction", "reference"], [deep, "a"]), ["score", "-m", "accuracy"], "b.csv:2"),
        ("c.csv", table(["prediction", "reference"], [deep, "[]"]), ["score", "-m", "set_f1"], "c.csv:2"),
        ("d.csv", table(["text", "logprobs"], ["a", deep]), ["score", "-m", "bpc"], "d.csv:2"),
        ("suite.json", f"[{case}]", RUN, "suite.json:1"),
        ("suite.yaml", f"- id: a\n  input: {deep}", RUN, "suite.yaml:2"),
        ("suite.csv", table(["id", "input", "checks"], ["a", "q", deep]), RUN, "suite.csv:2"),
        ("rubric.json", f'{{"criteria": {deep}}}', rate, "rubric.json:1"),
        ("rubric.yaml", f"name: r\ncriteria: {deep}", rate, "rubric.yaml:2"),
        ("baseline.json", f'{{"suites": {deep}}}', ["diff", "baseline.json"], "baseline.json:1"),
        ("events.jsonl", f"{case}\n", ["feedback", "import"], "events.jsonl:1"),
        ("events.csv", table(["id", "time", "tags"], ["a", 1772357400, deep]), ["feedback", "import"], "events.csv:2"),
        ("verdicts.csv", table(["id", "winner", "answers"], [1, "A", deep]), ["judge", "audit"], "verdicts.csv:2"),
    ]


def bomb(first, levels=9, shape="[{}]"):
    lines = (f"a{n + 1}: &a{n + 1} " + shape.format(", ".join([f"*a{n}"] * 10)) for n in range(levels))
    return "\n".join([f"a0: &a0 {first}", *lines])


YAML_FAULTS = [
    (bomb("[x]"), "aliases repeat more than 2,000,000 values"),
    (bomb("{x: y}", shape="{{<<: [{}]}}"), "aliases repeat more than"),
    (bomb("x" * 100_000, levels=5), "200,000,000 characters"),
    ("a: &a [*a]", "nested without end"),
    ("a: &a {<<: *a}", "nested without end"),
    ("- " * 500_000 + "x", TOO_DEEP),
    ("{a: " * 500_000, TOO_DEEP),
]
CHILD = """
import contextlib, io, json, sys
from textgauge.cli.main import run
for arguments in json.load(sys.stdin):
    with contextlib.redirect_stderr(io.StringIO()) as message:
        status = run(arguments)
    print(json.dumps([status, message.getvalue()]))
"""


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def test_refusals_come_under_a_cap_on_memory_and_time(write, monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # each thread's stack and buffers count as memory
        monkeypatch.setenv(name, "1")
    write("plain.csv", "item,rater,score\n1,a,1\n")
    write("pair.jsonl", [{"prediction": "a", "reference": "a"}])
    write("plain.json", '[{"id": 1, "input": "q", "expected": "q"}]')
    asked = []
    for folder, deep, cause in [
        ("just", nested(MAX_NESTING + 1), TOO_DEEP),
        ("far", nested(500_000), TOO_DEEP),
        ("long", f"[{'9' * 1_000_000}]", "a number is too long: the limit is 4,300 digits"),
    ]:
        for name, content, arguments, place in doors(deep):
            if not (folder == "long" and name.endswith("yaml")):  # there a long number stays text
                path = write(f"{folder}/{name}", content)
                asked.append(([*(path if each == name else each for each in arguments), path], place, cause))
        asked.append((["score", "pair.jsonl", "-m", f"f1:labels={deep}"], "spec", cause))
        asked.append((["run", "plain.json", "--model", f'http://127.0.0.1:1/,body={{"a": {deep}}}'], "model", cause))
    for number, (content, cause) in enumerate(YAML_FAULTS):
        for arguments in (RUN, ["ratings", "summary", "plain.csv", "--rubric"]):
            asked.append(([*arguments, write(f"{number}.yaml", content)], f"{number}.yaml:", cause))

    commands = json.dumps([arguments for arguments, _, _ in asked])
    child = subprocess.run(
        [sys.executable, "-c", CHILD], input=commands, capture_output=True, text=True, preexec_fn=capped
    )
    assert child.returncode == 0, child.stderr
    for (status, message), (_, place, cause) in zip(map(json.loads, child.stdout.splitlines()), asked, strict=True):
        assert (status, place in message, cause in message, len(message) < 500) == (2, True, True, True), message[:500]


def test_a_case_at_the_limit_is_stored_and_read_back(cli, write):
    write("s.jsonl", [{"id": "a", "input": "q", "expected": nested_value(MAX_NESTING - 1)}])
    assert cli(*RUN, "s.jsonl").status == 1
    assert cli("diff", *runs() * 2, "-f", "json").json["n_paired"] == 1


@pytest.mark.parametrize("levels", [MAX_NESTING, 5000])
def test_a_value_from_python_must_read_back_too(levels):
    deep = nested_value(levels)
    with pytest.raises(tg.InputError, match=TOO_DEEP):
        record("a", expected=deep)
    with pytest.raises(tg.InputError, match=TOO_DEEP):
        tg.FeedbackLog("log.db").record(id="a", time=1772357400, input=deep)
    returned = record({"output": "a", "context": deep}, expected="a")
    assert (returned["passed"], TOO_DEEP in returned["reason"]) == (None, True)


@pytest.mark.parametrize("levels", [MAX_NESTING + 1, 100_000])
@pytest.mark.parametrize(
    ("check", "passed"),
    [
        ({"json": [1]}, False),
        ({"exact": [1]}, False),
        ({"schema": {"type": "array"}}, False),
        ({"schema": {"type": "array"}, "negate": True}, None),
        ({"metric": "accuracy", "min": 1, "expected": "a"}, None),
        ({"metric": "set_f1", "min": 1, "expected": ["a"]}, None),
    ],
)
def test_an_output_past_the_limit_does_not_pass(check, passed, levels):
    checked = record(nested(levels), checks=[check])
    assert (checked["passed"], TOO_DEEP in checked["reason"]) == (passed, True)


def test_an_output_at_the_limit_can_be_held_to_a_recursive_schema():
    assert record(nested(MAX_NESTING), checks=[{"schema": {"type": "array", "items": {"$ref": "#"}}}])["passed"]


@pytest.mark.parametrize("levels", [MAX_NESTING, 100_000])
def test_a_verdict_past_the_limit_is_unscored(levels):
    judge = tg.Judge(lambda prompt: f'{{"tone": 4, "more": {nested(levels)}}}', rubric={"criteria": ["tone"]})
    verdict = judge.grade("q", "a")
    assert (verdict.scored, TOO_DEEP in verdict.error) == (False, True)


@pytest.mark.parametrize("provider", ["openai", "application"])
def test_an_answer_past_the_limit_fails_its_call_alone(server, provider):  # noqa: F811
    server.answer(Raw(f'{{"output": "a", "more": {nested(100_000)}}}'))
    with Client(server.url if provider == "application" else server.model(), Policy(cache=False)) as client:
        reply = client.ask("q")
    assert (reply.status, TOO_DEEP in reply.error, len(server.calls)) == ("failed", True, 1)
