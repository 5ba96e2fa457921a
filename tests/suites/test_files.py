"""Suites, prompts and recorded outputs as people write them, and what is wrong with them."""

import json
from pathlib import Path

import jsonschema
import pytest

import textgauge as tg
from tests.suites.builders import shouting
from textgauge.suites.schema import json_schema

ECHO = "python:builtins:str"


def sent(suite, prompt):
    """What the model is asked for each case."""
    asked = []
    tg.run_suite(suite, lambda request: asked.append(request) or "", prompt=prompt, concurrency=1)
    return asked


def one(**case):
    return {"test_cases": [{"id": "a", "expected": "x", **case}]}


@pytest.mark.parametrize(
    "spelled", ["no", "on", "True", "010", "1.50", "12:30", "2026-01-02", "1e3", "7", "true", "None"]
)
def test_yaml_keeps_what_was_written(write, spelled):
    write("s.yaml", f"version: 1.10\ntest_cases:\n- {{id: {spelled}, input: {spelled}, expected: {spelled}}}\n")
    run = tg.run_suite("s.yaml", outputs={spelled: spelled})
    assert (run.passed, run.report["summary"]["s"]["version"]) == (True, "1.10")


def test_yaml_numbers_inside_objects_anchors_and_merges(write):
    first = '- &base {id: a, input: \'{"id": 1.5, "ok": true}\', expected: {id: 1.50, ok: True}, critical: yes}'
    write("s.yml", f"test_cases:\n{first}\n- <<: *base\n  id: b\n")
    assert [(case["id"], case["passed"], case["critical"]) for case in tg.run_suite("s.yml", str).cases] == [
        ("a", True, True),
        ("b", True, True),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(write, encoding):
    write("s.yaml", "test_cases:\r\n- id: a\r\n  input: |\r\n    é\r\n  expected: x\r\n".encode(encoding))
    assert sent("s.yaml", write("p.txt", "A\r\n{input}".encode(encoding))) == ["A\né\n"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'ID;Input;Expected;Tags;Critical;Notes;lang\r\n007;"a;b";"a;b";x, y;TRUE;;fr\r\n2;;z;;;;de\r\n'),
        (
            "t.jsonl",
            [
                {"id": "007", "input": "a;b", "expected": "a;b", "tags": ["x", "y"], "critical": True, "lang": "fr"},
                {"id": 2, "input": "", "expected": "z", "tags": None, "lang": "de"},
            ],
        ),
    ],
)
def test_cases_from_a_table_alone_or_named_by_a_suite(write, name, content):
    write(f"suites/{name}", content)
    write("suites/named.yaml", f"test_cases: {name}")
    for source in (f"suites/{name}", "suites"):
        found = [(c["id"], c["tags"], c["critical"], c["passed"]) for c in tg.run_suite(source, str).cases]
        assert found == [("007", ["x", "y"], True, True), ("2", [], False, False)]
    assert sent("suites", "{lang}") == ["fr", "de"]


CASE = "test_cases:\n- id: a\n  input: q\n  expected: e\n"


@pytest.mark.parametrize(
    ("name", "content", "place", "words"),
    [
        ("s.yaml", "", "s.yaml", "empty"),
        ("s.yaml", "test_cases: []", "s.yaml:1", "no cases"),
        ("s.yaml", "version: 1\ntestcases: []", "s.yaml:2", 'did you mean "test_cases"'),
        ("s.yaml", "test_cases:\n- id: a\n\tinput: b", "s.yaml:3", "not valid YAML"),
        ("s.yaml", "test_cases: &a [*a]", "s.yaml", "without end"),
        ("s.yaml", CASE + "- id: a\n  expected: e", "s.yaml:5", 'duplicate id "a": it is first used at s.yaml:2'),
        ("s.yaml", CASE + "  input: r", "s.yaml:5", '"input" is given twice'),
        ("s.yaml", CASE + "- input: q", "s.yaml:5: test_cases[1]", '"id" is missing'),
        ("s.yaml", CASE + "- just text", "s.yaml:5", "not an object"),
        ("s.yaml", CASE + "- {id: b, input: q, expeted: e}", "s.yaml:5", "It has expeted"),
        ("s.yaml", CASE + "- {id: b, expected: e}", "s.yaml:5", "has no input"),
        ("s.yaml", CASE + "  critcal: true", "s.yaml:2", 'did you mean "critical"'),
        ("s.yaml", CASE + "  history: [{role: bot, content: x}]", "s.yaml:5", "user, assistant, tool"),
        ("s.yaml", CASE + "evaluation_type: fuzzy", "s.yaml:5", "'normalized'"),
        ("s.yaml", CASE + "evaluation_type: numeric", "s.yaml:2", "numeric cannot compare"),
        ("s.yaml", CASE + "format: textgauge.suite/2", "s.yaml", "a newer textgauge"),
        ("s.yaml", CASE + "  checks:\n  - exact\n  - contians: x", "s.yaml:7", 'did you mean "contains"'),
        ("s.yaml", CASE + "checks: [normalised]", "s.yaml:5", 'did you mean "normalized"'),
        ("s.yaml", CASE + "checks: [{regex: '('}]", "s.yaml:5: checks[0]", "not a valid pattern"),
        ("s.yaml", CASE + "checks: [{contains: ''}]", "s.yaml:5", "cannot look for"),
        ("s.yaml", CASE + "checks: [{contains: a, regex: b}]", "s.yaml:5", "both contains and regex"),
        ("s.yaml", CASE + "checks: [{contains: a, min: 1}]", "s.yaml:5", "min has no meaning"),
        ("s.yaml", CASE + "checks: [{negate: true}]", "s.yaml:5", "no kind"),
        ("s.yaml", CASE + "checks: [{metric: rogueL, min: 1}]", "s.yaml:5", 'did you mean "rougeL"'),
        ("s.yaml", CASE + "checks: [{metric: rougeL}]", "s.yaml:5", "no threshold"),
        ("s.yaml", CASE + "checks: [{metric: bleu, min: 40}]", "s.yaml:5", "0.4, not 40"),
        ("s.yaml", CASE + "checks: [{schema: {type: thing}}]", "s.yaml:5", "schema is not valid"),
        ("s.yaml", CASE + "checks: [{python: 'nowhere:f'}]", "s.yaml:5", "cannot be imported"),
        # Python 3.13 and later point at a trailing comma, and earlier ones at the bracket after it.
        ("s.json", '{"test_cases": [\n\n{"id": 1},]}', "s.json:3", "not valid JSON"),
        (
            "s.json",
            '{\n\t"test_cases": [\n\t\t{"id": "\\ud83d\\ude00", "expected": 1},\n\t\t{}]}',
            "s.json:4",
            "missing",
        ),
        ("s.csv", "id,input,expected\na,q,e\nb,q,e\na,q,e\n", "s.csv:4", "duplicate id"),
        ("s.csv", "input,expected\nq,e\n", "s.csv", 'no "id" field'),
        ("s.csv", "id,input,expected\na,q,\n", "s.csv:2", 'no "expected"'),
    ],
    ids=lambda value: value[-24:],
)
def test_a_malformed_suite_is_reported_with_its_place_before_any_call(cli, write, server, name, content, place, words):
    good = write("good.json", json.dumps(shouting(2, test_suite="good")))
    message = cli("run", good, write(name, content), "--model", server.model()).error
    assert message.startswith(f"error: {place}"), message
    assert words in message
    assert (server.calls, Path("results").exists()) == ([], False)


def test_a_folder_passes_over_only_what_is_plainly_no_suite(cli, write):
    write("all/s.json", json.dumps(shouting(1)))
    write("all/README.md", "notes")
    write("all/p.yaml", "- {role: user, content: '{input}'}")
    command = [
        "run",
        "all",
        "all/s.json",
        "--model",
        ECHO,
        "--prompt",
        "all/p.yaml",
        "--results",
        "all/out",
        "-f",
        "json",
    ]
    for _ in range(2):
        outcome = cli(*command, "--save-baseline", "all/baseline.json", "--min-pass-rate", 0)
        assert outcome.json["overall"]["total"] == 1
    write("all/deep/t.yaml", "cases: []")
    assert "t.yaml" in cli(*command).error
    write("all/deep/t.yaml", "test_suite: s\n" + CASE)
    assert "same name" in cli(*command).error


def test_only_placeholders_are_filled_and_only_once():
    prompt = 'Say {"a": {input}} {} { x } {{lang}} {0} {a b} $input \\1'
    assert sent(one(input="{lang} \\g<0>", lang="{input}"), prompt) == [
        'Say {"a": {lang} \\g<0>} {} { x } {input} {0} {a b} $input \\1'
    ]


def test_with_no_prompt_the_input_goes_as_it_is(server):
    assert sent(one(input=" {x}\n"), None) == [" {x}\n"]
    assert sent(one(input={"q": 1}), None) == [{"q": 1}]
    assert sent(one(input={"q": [1]}), "Q: {q}") == ["Q: [1]"]
    tg.run_suite(one(input={"q": "é"}), server.model())
    assert server.prompts == ['{"q": "é"}']


def test_chat_prompts_and_earlier_turns(write):
    def turn(role, content):
        return {"role": role, "content": content}

    history = [turn("user", "{lang}"), turn("assistant", "b")]
    wanted = [[turn("system", "In fr."), *history, turn("user", "q")]]
    case = one(input="q", lang="fr", history=history)
    assert sent(case, write("p.json", json.dumps([turn("system", "In {lang}."), turn("user", "{input}")]))) == wanted
    assert sent(case, write("p.yaml", "messages:\n- {role: system, content: 'In {lang}.'}")) == wanted
    assert sent(one(input=[*history, turn("user", "q")], lang="fr"), [turn("system", "In {lang}.")]) == wanted


def test_a_prompt_at_fault_is_reported_with_its_place(cli, write, server):
    command = ["run", write("s.json", json.dumps(shouting(2))), "--model", server.model(), "--prompt"]
    message = cli(*command, write("p.txt", "One\nTwo {inptu}")).error
    assert message.startswith("error: p.txt:2: unknown placeholder {inptu}")
    assert 'did you mean "input"' in message
    assert "no placeholder" in cli(*command, write("p.txt", "One")).error
    assert "no such file" in cli(*command, "q.txt").error
    assert 'no prompt for the suite "s"' in cli(*command, Path(write("v1/t.txt", "{input}")).parent).error
    assert server.calls == []


@pytest.mark.parametrize(
    ("path", "version"),
    [
        ("prompts/v1.0.0/p.txt", "v1.0.0"),
        ("prompts/2.1-rc/p.txt", "2.1-rc"),
        ("prompts/v3/classify/p.txt", "v3"),
        ("v2/prompts/terse.v2.txt", "terse.v2"),
        ("prompts/various/terse.txt", "terse"),
    ],
)
def test_the_prompts_version(write, path, version):
    assert tg.run_suite(shouting(1), str, prompt=write(path, "{input}")).report["prompt_version"] == version


def test_recorded_outputs(cli, write):
    suite = write("s.json", json.dumps(shouting(4)))
    write("o.csv", "Id,Output,latency\nc1,wrong,2\nc0,Q0,1\nc2,,\nelse,x,\n")
    outcome = cli("run", suite, "--outputs", "o.csv", "-f", "json")
    report = json.loads(outcome.out)
    figures = [report["overall"][name] for name in ("passed", "failed", "errors", "avg_latency")]
    assert (outcome.status, figures, report["model"]) == (3, [1, 2, 1, 1.5], None)
    assert "1 output for no case" in outcome.err
    again = json.loads(cli("run", suite, "--outputs", f"results/{report['run']}", "-f", "json").out)
    assert again["summary"] == report["summary"]
    assert "o.csv:3: duplicate id" in cli("run", suite, "--outputs", write("o.csv", "id,output\nc0,a\nc0,b\n")).error
    assert "none of its ids" in cli("run", suite, "--outputs", write("o.csv", "id,output\nx,a\n")).error
    assert "no model" in cli("run", suite).error
    assert cli("run", write("own.csv", "id,expected,output\na,x,x\n")).status == 0


def test_the_published_schema_is_current_and_agrees_with_the_reader():
    published = json.loads((Path(__file__).parents[2] / "docs/suite.schema.json").read_bytes())
    assert published == json_schema()
    jsonschema.validate(shouting(1, version=1, checks=["exact", {"metric": "rougeL", "min": 0.4}]), published)
    jsonschema.validate({"test_cases": "cases.csv"}, published)
    for wrong in ({}, {"test_cases": [{}]}, shouting(1, checks=["fuzzy"]), shouting(1, evaluation_type="x")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, published)
