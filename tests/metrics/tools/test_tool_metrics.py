"""`tool_match` and `tool_f1`: against a search of every pairing, against public verdicts, and from files."""

import gzip
import json
import re
from itertools import combinations, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.shared import shared_path


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def messages(*steps):
    return [{"role": "assistant", "tool_calls": list(step)} for step in steps]


def matches(made, expected, options=""):
    return tg.score(f"tool_match:{options}", [made], [expected]).value == 1


@pytest.mark.parametrize(
    ("made", "passing"),
    [
        (["a", "b"], "any_order exact includes in_order"),
        (["b", "a"], "any_order includes"),
        (["a", "c", "b"], "includes in_order"),
        (["b", "a", "b"], "includes in_order"),
        (["b", "c", "a"], "includes"),
        (["a", "a"], ""),
        (None, ""),
        (messages(["b", "a"]), "any_order exact includes in_order"),
        (messages(["b"], ["a"]), "any_order includes"),
    ],
)
def test_the_four_ways_to_match(made, passing):
    ways = ("any_order", "exact", "includes", "in_order")
    assert [way for way in ways if matches(made, ["a", "b"], f"match={way}")] == passing.split()


@pytest.mark.parametrize(
    ("value", "wanted", "options", "equal"),
    [
        (1, 1.0, "", True),
        (True, 1, "", False),
        ([0], [False], "", False),
        ("1", 1, "", False),
        (2**53 + 1, float(2**53), "", False),
        ("café", "cafe\u0301", "", True),
        ({"a": ["NYC"]}, {"a": ["nyc"]}, "", False),
        ({"a": ["NYC"]}, {"a": [{"$one_of": ["la", "nyc"]}]}, "ignore_case=true", True),
        (True, {"$one_of": [0, 1]}, "", False),
        ([1, 2], [2, 1], "arguments=subset", False),
        ({"a": 1, "b": 2}, {"a": 1}, "", False),
        ([{"a": 1, "b": 2}], [{"a": 1}], "arguments=subset", True),
        ({}, {"a": 1}, "arguments=subset", False),
        ({}, {"a": 1}, "arguments=ignore", True),
        ({}, {"a": {"$optional": 1}}, "", True),
        ({"a": None}, {"a": {"$optional": 1}}, "", True),
        ({"a": 2}, {"a": {"$optional": {"$one_of": [1, 3]}}}, "", False),
        ([1, 3], [1, {"$optional": 2}, 3], "", True),
        ([1, 2], [1, {"$optional": 2}, 3], "", False),
        ({"a": [7]}, {"a": {"$any": True}}, "", True),
        ({}, {"a": {"$any": True}}, "", False),
        ({"$or": [1], "$in": 2}, {"$or": [1], "$in": 2}, "", True),
    ],
)
def test_arguments(value, wanted, options, equal):
    assert matches([call("f", x=value)], [call("f", x=wanted)], options) is equal


def test_a_broken_call_matches_nothing_and_is_no_error():
    assert not matches([{"function": {"name": "f", "arguments": '{"x": '}}], ["f"], "arguments=ignore")


def test_a_loose_expectation_does_not_use_up_the_call_that_a_strict_one_needs():
    assert matches([call("f", x=1), call("f", x=2)], [{"name": "f"}, call("f", x=1)])


def best_pairing(made, expected, ordered):
    made, expected = ([(at, item) for at, step in enumerate(side) for item in step] for side in (made, expected))
    for size in range(min(len(made), len(expected)), 0, -1):
        for wanted in combinations(expected, size):
            for chosen in permutations(made, size):
                pairs = list(zip(chosen, wanted, strict=True))
                swapped = any(b[0][0] < a[0][0] and a[1][0] < b[1][0] for a, b in combinations(pairs, 2))
                if all(own[1] in allowed[1] for own, allowed in pairs) and not (ordered and swapped):
                    return size
    return 0


def _steps(item):
    return st.lists(st.lists(item, min_size=1, max_size=3), max_size=4).filter(lambda own: sum(map(len, own)) <= 5)


@settings(max_examples=300, deadline=None)
@given(_steps(st.integers(0, 2)), _steps(st.lists(st.integers(0, 2), min_size=1, max_size=2)), st.booleans())
def test_the_pairing_is_the_best_of_all(made, expected, ordered):
    ours = messages(*([call("f", x=value) for value in step] for step in made))
    theirs = messages(*([call("f", x={"$one_of": values}) for values in step] for step in expected))
    score = tg.score(f"tool_f1:match={'exact' if ordered else 'any_order'},part=recall", [ours], [theirs])
    best, total = best_pairing(made, expected, ordered), sum(map(len, expected))
    assert (score.value == 1) == (best == total)
    if total and (not ordered or total == len(expected)):
        assert score.value == pytest.approx(best / total)


def test_f1_counts_a_repeated_call_twice():
    score = tg.score("tool_f1", [["a", "a"], ["a", "a", "b"], []], [["a", "a"], ["a"], []])
    assert score.per_example == [1, 0.5, 1]


def test_the_explanation_names_each_fault():
    made = [call("pay", amount=9, to="A"), call("log"), call("b"), call("a")]
    expected = [call("a"), call("b"), call("pay", amount=5, to="A"), call("mail")]
    rows = tg.explain("tool_match:match=exact", made, expected).references[0].listings[0].rows
    assert sorted(row[0] for row in rows) == ["extra", "matched", "misargued", "missing", "out of order"]
    assert ("misargued", 'pay(amount=9, to="A")', 'pay(amount=5, to="A")', "amount is 9, not 5") in rows


@pytest.mark.parametrize(
    ("made", "expected", "words"),
    [
        ("I will refund it.", [], "is text"),
        ([], None, "missing"),
        ([], [{"name": "f", "argumnets": {"x": 1}}], "would take any"),
        ([], [{"name": "f", "arguments": "{"}], "broken JSON"),
        ([], [call("f", x={"$oneOf": [1]})], "$one_of"),
        ([], [call("f", x=[{"$one_of": 1}])], "$one_of"),
        ([], [call("f", x={"$optional": 1, "y": 2})], "no other key"),
    ],
)
def test_bad_input(made, expected, words):
    with pytest.raises(tg.InputError, match=re.escape(words)):
        tg.score("tool_match", [[], made], [[], expected])


@pytest.mark.parametrize(
    "made",
    [
        {"prediction": ["a"]},
        {"tool_calls": ["a"], "output": "Done."},
        {"messages": [{"role": "user", "content": "?"}], "output": ["a"]},
        {"messages": [{"role": "user", "content": "?"}, *messages(["a"]), {"role": "assistant", "content": "Done."}]},
    ],
)
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_the_columns_of_a_file(write, tmp_path, made, suffix):
    rows = [made | {"expected_calls": ["a"], "expected": "Done."}, made | {"expected_calls": [], "expected": "No."}]
    lines = list(map(json.dumps, rows))
    if suffix == "csv":
        cells = ([cell if isinstance(cell, str) else json.dumps(cell) for cell in row.values()] for row in rows)
        lines = [",".join(rows[0]), *(",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in cells)]
    path = tmp_path / write(f"out.{suffix}", lines)
    assert tg.evaluate_files("tool_match", path)["tool_match"].per_example == [1, 0]


def test_a_file_of_one_example_is_not_read_as_columns(write, tmp_path):
    row = {"prediction": [call("a"), call("b")], "expected": [call("b"), call("a")]}
    assert tg.evaluate_files("tool_match", tmp_path / write("one.jsonl", [row]))["tool_match"].per_example == [1]


def test_a_row_with_neither_calls_nor_an_answer_is_refused(write, tmp_path):
    rows = [{"tool_calls": None, "expected_calls": []}, {"tool_cals": ["a"], "expected_calls": []}]
    with pytest.raises(tg.InputError, match=r'out\.jsonl:2: the field "tool_calls" is missing'):
        tg.evaluate_files("tool_match", tmp_path / write("out.jsonl", rows))


def test_a_run_is_scored_over_its_repeats_and_a_failed_case_is_unscored(tmp_path):
    calls = iter([["a"], ["b"]])

    def application(prompt):
        return {"tool_calls": next(calls)} if prompt == "fine" else 1 / 0

    cases = [{"id": name, "input": name, "expected": ["a"], "checks": ["tool_calls"]} for name in ("fine", "broken")]
    run = tg.run_suite(cases, application, repeats=2, results=tmp_path, concurrency=1, retries=0)
    with pytest.warns(tg.ScoreWarning):
        assert tg.evaluate_files("tool_match", run.folder / "cases.jsonl")["tool_match"].per_example == [0.5, None]


def public_rows(name):
    with gzip.open(shared_path(f"agents/{name}.jsonl.gz"), "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def test_tau_bench_from_its_file():
    specs = ["tool_match", "tool_match:match=exact", "tool_match:match=includes"]
    result = tg.evaluate_files(specs, shared_path("agents/tau-airline.jsonl.gz"))
    assert [sum(result[spec].per_example) for spec in specs] == [12, 12, 76]


def accepted(values):
    """BFCL lists an argument's values, with "" among them if it is optional."""
    choice = {"$one_of": [nested(value) for value in values if value != ""] or [""]}
    return {"$optional": choice} if "" in values else choice


def nested(value):
    if isinstance(value, dict):
        return {key: accepted(own) if isinstance(own, list) else own for key, own in value.items()}
    return list(map(nested, value)) if isinstance(value, list) else value


def bfcl_verdicts():
    rows = public_rows("bfcl-gpt-4o")
    made = [
        [{"name": name, "arguments": text} for own in row["result"] for name, text in own.items()]
        if isinstance(row["result"], list)
        else []
        for row in rows
    ]
    expected = [
        [
            {
                "name": (name if row["category"] != "parallel_function" else re.sub(r"[_ ]\d+$", "", name)).replace(
                    ".", "_"
                ),
                "arguments": {key: accepted(values) for key, values in arguments.items()},
            }
            for name, arguments in row["accepted"].items()
        ]
        for row in rows
    ]
    return rows, made, expected, tg.score("tool_match:ignore_case=true", made, expected).per_example


def test_verdicts_agree_with_bfcl():
    rows, _, _, verdicts = bfcl_verdicts()
    assert sum(ours == row["valid"] for ours, row in zip(verdicts, rows, strict=True)) >= 0.94 * 800
