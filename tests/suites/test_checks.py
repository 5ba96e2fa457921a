import pytest

import textgauge as tg
from tests.suites.builders import record
from textgauge.reports.suites.run import run_report

SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
RETRIEVED = {"output": "o", "context": ["Oslo is cold.", "Rome is warm."], "retrieved_ids": ["d12", "d3"]}


@pytest.mark.parametrize(
    ("check", "expected", "output", "passed"),
    [
        ("exact", "yes", " yes\n", True),
        ("exact", "yes", "Yes", False),
        ("exact", "café", "cafe\u0301", True),
        ("exact", "", "", True),
        ("exact", 0, "0", True),
        ("exact", False, "false", True),
        ("exact", ["a", "b"], "a", False),
        ("exact", {"a": 1}, '{"a":1}', True),
        ({"exact": "own"}, None, "own", True),
        ("normalized", "Oslo", "  “**OSLO**”.", True),
        ("normalized", "don't stop", "Dont  stop!", True),
        ("normalized", "Straße", "STRASSE", True),
        ("normalized", "25", "2.5", False),
        ("normalized", "8", "-8", False),
        ("normalized", "5", ".5", False),
        ("normalized", "C", "C#", False),
        ("normalized", "A", "", False),
        ("normalized", "?", "!", False),
        ("contains", "fund", "a refund", True),
        ("contains", "Fund", "a refund", False),
        ({"contains": "Fund", "ignore_case": True}, None, "a refund", True),
        ({"contains": ["a", "z"]}, None, "a b", False),
        ({"contains": ["a", "z"], "negate": True}, None, "a b", False),
        ({"contains": ["y", "z"], "negate": True}, None, "a b", True),
        ("regex", r"^\d{3}$", "123\n", True),
        ({"regex": "b+c"}, None, "abbcd", True),
        ({"regex": "B"}, None, "b", False),
        ("numeric", 1200.5, "It costs $1,200.50.", True),
        ("numeric", "-8", "−8 °C", True),
        ("numeric", 8, "-8", False),
        ("numeric", 0, "0.0", True),
        ("numeric", 42, "答案是42", True),
        ("numeric", 3, "either 3 or 4", False),
        ("numeric", 3, "three", False),
        ("numeric", 3, "nan", False),
        ("numeric", 10**20, str(10**20 + 1), False),
        ({"numeric": 1.1, "tolerance": 0.1}, None, "1.0", True),
        ({"numeric": True, "tolerance": 0.1}, 1.1, "0.99", False),
        ({"numeric": 200, "tolerance": 0.05, "relative": True}, None, "210", True),
        ({"numeric": 1}, 7, "1", True),
        ("numeric", 48, r"\boxed{-\$48}", False),
        ("numeric", "3/4", r"\frac{3}{4}, or 0.75", True),
        ("numeric", 1 / 3, "1/3", True),
        ("numeric", 2.236, r"\sqrt{5}", False),
        ({"numeric": 2.236, "tolerance": 0.001}, None, r"\sqrt{5}", True),
        ("numeric", 2, "2^{x}", False),
        ("numeric", 2, "2, or 2^{x}", False),
        ({"numeric": 4, "negate": True}, None, "3-5", None),
        ({"numeric": 4, "negate": True}, None, "3-5, say 4", False),
        ({"numeric": 4, "negate": True}, None, "3 or 5", True),
        ("choice", "C", "Antwort: C", True),
        ("choice", "A", "A, C and D", False),
        ({"choice": ["B", "C"]}, None, "(C) Copper", True),
        ({"choice": "A", "negate": True}, None, "A or B", None),
        ({"choice": "C", "pattern": "pick=(.)"}, None, "The answer is A. pick=c", True),
        ("json", {"a": 1, "b": [2]}, '```json\n{"b": [2.0], "a": 1}\n```', True),
        ("json", '{"a": 1}', '{"a": 1}', True),
        ("json", {"a": 1}, '{"a": true}', False),
        ("json", {"a": 1}, '{"a": 1, "b": 2}', False),
        ("json", [1, 2], "[2, 1]", False),
        ("json", {"a": 1}, 'Sure: {"a": 1}', False),
        ({"schema": SCHEMA}, None, '{"n": 1}', True),
        ({"json": True, "schema": SCHEMA}, None, '{"n": "1"}', False),
        ({"schema": {}}, None, "NaN", False),
        ({"schema": {}}, None, "[" * 100_000, False),
        ({"schema": {"$ref": "#/nowhere"}}, None, "1", None),
        ({"metric": "rouge1", "min": 0.4}, "a b c d", "a", True),
        ({"metric": "rouge1", "min": 0.41}, "a b c d", "a", False),
        ({"metric": "rouge1:part=precision", "min": 1}, ["x", "a b"], "a", True),
        ({"metric": "rouge1", "max": 0.1, "expected": "secret"}, None, "secret", False),
        ({"metric": "exact_match", "min": 1}, ["The cat", "dog"], "cat", True),
        ({"metric": "mrr", "min": 0.5}, ["d3"], RETRIEVED, True),
        ({"metric": "hit@1", "min": 1}, ["d3"], RETRIEVED, False),
        ({"metric": "mrr", "min": 0.5}, ["d3"], "nothing retrieved", None),
        ({"metric": "mrr", "min": 0.5}, ["d3"], '["d1", "d3"]', True),
        ({"contains": "Rome", "field": "context"}, None, RETRIEVED, True),
        ({"contains": "d1", "field": "retrieved_ids"}, None, RETRIEVED, False),
        ({"contains": "x", "field": "context", "negate": True}, None, "no context", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_verdicts(check, expected, output, passed):
    assert record(output, expected=expected, checks=[check])["passed"] is passed


def asserts(output):
    assert output == "other", "not the other"


async def awaited(output, *, context):
    return len(context) == 2


@pytest.mark.parametrize(
    ("check", "passed", "reason"),
    [
        (lambda output, expected, input, case: (output, expected, input, case["id"]) == ("o", "e", "q", "1"), True, ""),
        (lambda output, **rest: rest["retrieved_ids"] == ["d12", "d3"], True, ""),
        (awaited, True, ""),
        (lambda output: (False, "too short"), False, "too short"),
        (asserts, False, "not the other"),
        ({"python": len, "min": 2}, False, "1 is below 2"),
        (lambda output: None, None, "returned None"),
        (lambda output: 0.2, None, "needs min or max"),
        ({"python": lambda output: float("nan"), "max": 1}, None, "nan"),
        ({"python": lambda output: 1 / 0, "negate": True}, None, "ZeroDivisionError"),
    ],
)
def test_a_function_as_a_check(check, passed, reason):
    found = record(RETRIEVED, expected="e", checks=[check])
    assert (found["passed"], reason in (found["reason"] or "")) == (passed, True)


def test_several_checks_must_all_pass_and_each_is_recorded():
    checks = [{"metric": "rougeL", "min": 0.4}, {"contains": "refund", "negate": True}]
    found = record("a refund", expected="a refund", checks=checks)
    listed = [(each["check"], each["passed"], each["value"]) for each in found["checks"]]
    assert listed == [("rougeL", True, 1), ("not contains", False, None)]
    assert (found["passed"], found["reason"]) == (False, "not contains: contains 'refund'")


def test_which_checks_a_case_gets():
    cases = [
        {"id": "plain", "expected": "1"},
        {"id": "own", "expected": "1", "checks": ["regex"]},
        {"id": "typed", "expected": "1", "evaluation_type": "numeric"},
        {"id": "open", "checks": [{"regex": "1"}]},
    ]
    suite = {"evaluation_type": "normalized", "checks": ["contains", {"contains": "x", "negate": True}]}
    run = tg.run_suite(suite | {"test_cases": [case | {"input": "1"} for case in cases]}, str)
    assert [[each["check"] for each in case["checks"]] for case in run.cases] == [
        ["normalized", "contains", "not contains"],
        ["regex", "contains", "not contains"],
        ["numeric", "contains", "not contains"],
        ["regex", "not contains"],
    ]


@pytest.mark.parametrize("suite", [{"evaluation_type": "numeric"}, {"checks": ["numeric"]}])
def test_a_tolerance_for_the_suite_and_for_a_case(suite):
    cases = [{"id": 1, "input": "10.4", "expected": 10}, {"id": 2, "input": "10.4", "expected": 10, "tolerance": 0}]
    run = tg.run_suite(suite | {"tolerance": 0.5, "test_cases": cases}, str)
    assert [case["passed"] for case in run.cases] == [True, False]


@pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")
@pytest.mark.parametrize(
    ("of_suite", "of_case", "said"),
    [
        ({"tolerance": 0.5}, {}, "suite: its tolerance has no effect"),
        ({"tolerance": 0.5}, {"checks": [{"metric": "numeric_match", "min": 1}]}, "suite: its tolerance has no effect"),
        ({}, {"tolerance": 0.5}, 'suite: the tolerance has no effect in 1 case, such as "a"'),
        ({}, {"tolerance": 0}, None),
        ({"tolerance": 0.5}, {"checks": ["numeric"]}, None),
        ({"tolerance": 0.5}, {"input": None, "turns": [{"user": "1", "checks": [{"numeric": 1}]}]}, None),
    ],
)
def test_a_tolerance_that_no_check_uses_is_named(of_suite, of_case, said):
    cases = [{"id": "a", "input": "10.4", "expected": 10} | of_case, {"id": "b", "input": "x", "expected": "x"}]
    warnings = tg.run_suite(of_suite | {"test_cases": cases}, lambda prompt: "1").warnings
    assert [text[: len(said or "")] for text in warnings if "tolerance" in text] == ([said] if said else [])


def test_functions_and_schemas_are_found_beside_their_suite(write):
    for name, answer in (("a", True), ("b", False)):
        write(f"suites/{name}/rules.py", f"def fine(output):\n    return {answer}\n")
        write(f"suites/{name}/shape.json", '{"type": "integer"}')
        checks = "[{python: 'rules:fine'}, {schema: shape.json}]"
        write(f"suites/{name}/{name}.yaml", f"checks: {checks}\ntest_cases: [{{id: 1, input: '1'}}]")
    assert [case["passed"] for case in tg.run_suite("suites", str).cases] == [True, False]


def test_a_metric_check_equals_the_metric_however_the_cases_arrive():
    outputs, references = ["the cat sat", "a dog", "", "x y z"], ["the cat sat down", "the dog", "a", "z y x"]
    cases = [
        {"id": at, "input": each[0], "expected": each[1]}
        for at, each in enumerate(zip(outputs, references, strict=True))
    ]
    suite = {"test_suite": "s", "checks": [{"metric": "chrf", "min": 0.3}], "test_cases": cases}
    wanted = tg.score("chrf", outputs, references).per_example
    for run in (tg.run_suite(suite, str, concurrency=1), tg.run_suite(suite, outputs=dict(enumerate(outputs)))):
        assert [case["checks"][0]["value"] for case in run.cases] == wanted
        mean = run.report["summary"]["s"]["metrics"]["chrf"]
        assert mean["interval"][0] <= mean["mean"] == pytest.approx(sum(wanted) / 4)


def test_an_unscored_case_is_an_error_and_stays_out_of_the_mean():
    class Reads(tg.ExampleMetric):
        def score_example(self, prediction, references):
            return tg.Unscored("unreadable") if prediction == "?" else float(prediction)

    cases = [{"id": at, "input": each, "expected": "x"} for at, each in enumerate(["1.0", "?", "?", "0.5"])]
    run = tg.run_suite({"test_suite": "s", "checks": [{"metric": Reads(), "min": 0.1}], "test_cases": cases}, str)
    mean = run.report["summary"]["s"]["metrics"]["reads"]
    assert (mean["mean"], mean["n_scored"], mean["n"], run.report["gate"]["exit_status"]) == (0.75, 2, 4, 3)
    assert str(run_report(run.report)).count("'2 of 4'") == 1  # the metric's cell


def test_reasoning_with_no_answer_after_it_passes_no_negated_check():
    check = {"contains": "refund", "negate": True}
    assert record("<think>Hm.</think>\n", checks=[check])["passed"] is None
    assert record("<think>Hm.</think>\n", checks=[check | {"reasoning": "score"}])["passed"] is True


def test_every_line_has_the_second_format():
    formats = [record(text, expected="a")["format"] for text in ("a", "<think>Hm.</think>a")]
    assert formats == ["textgauge.case/2", "textgauge.case/2"]
