"""Suites, prompts and arguments that are easy to write and easy to misread."""

import json
from pathlib import Path

import pytest

import textgauge as tg
from tests.suites.builders import record, shouting


@pytest.mark.parametrize(("output", "passed"), [("3 or 4", False), ("4 or 5", True), ("none", True), ("3", False)])
def test_a_forbidden_number_fails_among_others_too(output, passed):
    assert record(output, checks=[{"numeric": 3, "negate": True}])["passed"] is passed


def test_an_expected_that_no_check_reads_gets_a_warning():
    forbidding = {"contains": "refund", "negate": True}
    (warning,) = tg.run_suite(shouting(2, checks=[forbidding]), str).warnings
    assert 'no check reads "expected" in 2 cases' in warning
    assert tg.run_suite(shouting(2, checks=[forbidding, "exact"]), str).warnings == []


def test_an_empty_answer_is_a_class_like_any_other():
    cases = [{"id": at, "input": label, "expected": label} for at, label in enumerate(["", "a", " ", "a"])]
    figures = tg.run_suite(cases, str).report["summary"]["suite"]["classification"]
    assert (figures["confusion"]["labels"], figures["confusion"]["matrix"]) == (["(empty)", "a"], [[2, 0], [0, 2]])


def test_a_field_with_a_space_or_a_hyphen_fills_its_placeholder(write):
    cases = [{"id": 1, "first name": "Al", "target-language": "French", "expected": "x"}]
    prompt = write("p.txt", "Greet {first name} in {target-language} {or not}")
    assert tg.run_suite(cases, str, prompt=prompt).cases[0]["actual"] == "Greet Al in French {or not}"
    with pytest.raises(tg.InputError, match=r"unknown placeholder \{first name\}"):
        tg.run_suite([*cases, {"id": 2, "target-language": "Dutch", "expected": "x"}], str, prompt=prompt)


def test_a_recorded_output_in_yaml_keeps_its_spelling(write):
    assert tg.run_suite(write("s.yaml", "- {id: a, expected: 1.50, output: 1.50}")).passed


@pytest.mark.parametrize(
    "options",
    [{"prompt": "word " * 200}, {"prompt": 5}, {"baseline": 5}, {"results": 5}, {"tags": [1]}, {"suites": None}],
)
def test_a_wrong_argument_is_an_input_error(options):
    with pytest.raises(tg.InputError):
        tg.run_suite(**{"suites": shouting(1), "model": str, "tags": None} | options)


def test_a_list_of_outputs_and_a_damaged_schema_are_input_errors():
    with pytest.raises(tg.InputError, match="mapping from ids"):
        tg.run_suite(shouting(1), outputs=["Q0"])
    with pytest.raises(tg.InputError, match="not a JSON Schema"):
        record("{}", checks=[{"schema": {"$schema": 5}}])


@pytest.mark.parametrize("flag", ["-o", "--junit", "--markdown", "--save-baseline"])
def test_a_run_does_not_overwrite_what_it_reads(cli, write, flag):
    texts = {"s.json": json.dumps(shouting(1)), "o.csv": "id,output\nc0,Q0\n"}
    for name, text in texts.items():
        write(name, text)
    assert [cli("run", "s.json", "--outputs", "o.csv", flag, name).status for name in texts] == [2, 2]
    assert {name: Path(name).read_text() for name in texts} == texts


def test_a_dash_makes_no_file_of_that_name(cli, write):
    outcome = cli("run", write("s.json", json.dumps(shouting(1))), "--model", "python:html:escape", "--junit", "-")
    assert (outcome.status, Path("-").exists()) == (2, False)


def test_a_filtered_run_does_not_shrink_its_baseline(cli, write):
    suite = write("s.csv", "id,category,expected,output\na,one,x,x\nb,two,y,y\n")
    cli("run", suite, "--save-baseline", "b.json")
    whole = Path("b.json").read_text()
    outcome = cli("run", suite, "--category", "one", "--baseline", "b.json", "--save-baseline", "b.json")
    assert (outcome.status, "drop 1 case" in outcome.err, Path("b.json").read_text()) == (0, True, whole)


@pytest.mark.parametrize("stray", [{"negate": True}, {"contains": "b"}, {"assert": [{"contains": "b"}]}])
def test_a_check_written_outside_checks_is_refused(stray):
    with pytest.raises(tg.InputError, match="which nothing uses"):
        record("a", expected="a", **stray)
    assert record("a", checks=[lambda output, case: stray.items() <= case.items()], **stray)["passed"]


def test_tags_in_one_text_and_a_blank_category_are_read_as_in_a_table():
    case = record("a", expected="a", tags="billing, critical", category="")
    assert (case["tags"], case["critical"], case["category"]) == (["billing", "critical"], True, "uncategorized")


def test_recorded_ids_with_a_point_are_found_and_an_unread_latency_is_named(write):
    cases = [{"id": name, "expected": "x"} for name in (1, "2.0", 3)]
    run = tg.run_suite(cases, outputs=write("o.csv", "id;output;latency\n1.0;x;slow\n2.0;x;2\n3;x;0,5\n"))
    assert (run.passed, [case["latency"] for case in run.cases]) == (True, [None, 2, 0.5])
    assert "o.csv:2: the latency of 1 row" in run.warnings[0]


def test_an_encoding_holds_for_every_file_of_a_run(cli, write):
    files = {
        "suites/s.yaml": "description: é\nchecks: [{schema: shape.json}]\ntest_cases: cases.csv\n",
        "suites/shape.json": '{"const": "café"}',
        "suites/cases.csv": "id,input\nné,café\n",
        "prompt.txt": '"{input}"\u00a0',
        "outputs.csv": 'id,output\nné,"""café"""\n',
    }
    for name, text in files.items():
        write(name, text.encode("cp1252"))
    command = ["run", "suites", "--prompt", "prompt.txt", "--outputs", "outputs.csv", "-f", "json"]
    assert "--encoding" in cli(*command).error
    assert "'*=cp1252'" in cli(*command, "--encoding", "cp1252").error
    assert cli(*command, "--encoding", "*=cp1252", "--save-baseline", "b.json").json["overall"]["passed"] == 1
    assert cli(*command, "--encoding", "*=cp1252", "--baseline", "b.json").json["baseline"]["n_paired"] == 1
