"""A newcomer's slips get the fix that they need, and lose no file."""

import json
from pathlib import Path

import pytest

import textgauge as tg
from tests.suites.builders import failing, runs, shouting
from textgauge.data.json_text import MAX_NESTING
from textgauge.suites.history import History

UPPER = ("--model", "python:builtins:str.upper")


def test_the_gate_names_cases_with_their_suite():
    run = tg.run_suite([shouting(2, test_suite=name) for name in "ab"], failing(1))
    assert run.report["gate"]["reasons"] == ["2 cases failed: a/c1, b/c1"]


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (["--model", "app:answer"], "start with python:"),
        (["--model", "src/app.py:answer"], "start with python:"),
        ([*UPPER, "--min-pass-rate", "90"], "for 90%, give 0.9"),
        ([*UPPER, "--baseline", "none.json"], "--save-baseline"),
        ([*UPPER, "--max-regressions", "0"], "add --baseline"),
    ],
)
def test_a_slip_in_the_command(cli, write, options, fix):
    write("app.py", "answer = str")
    assert fix in cli("run", write("s.json", json.dumps(shouting(1))), *options).error


@pytest.mark.parametrize(
    ("option", "fix"), [("save_baseline", "on the result"), ("junit", "only the command"), ("seed", "NAME,seed=")]
)
def test_a_keyword_that_belongs_elsewhere(option, fix):
    with pytest.raises(tg.InputError, match=fix):
        tg.run_suite(shouting(1), str.upper, **{option: 1})


def test_no_result_is_written_over_what_is_read(cli, write):
    write("cases.csv", ["id,input,expected", "1,7,7"])
    write("number.json", '{"type": "number"}')
    write("s.json", json.dumps({"test_cases": "cases.csv", "checks": ["exact", {"schema": "number.json"}]}))
    assert cli("run", "s.json", *UPPER, "--save-baseline", "base.json").status == 0
    (run,) = runs()
    before = {path: path.read_bytes() for path in Path().rglob("*.*") if path.is_file()}
    for arguments in [
        ("run", "s.json", *UPPER, "-o", "cases.csv"),
        ("run", "cases.csv", *UPPER, "-o", "cases.csv"),
        ("run", "s.json", *UPPER, "-o", "number.json"),
        ("run", "s.json", *UPPER, "--save-baseline", "new.json", "-o", "new.json"),
        ("run", "s.json", *UPPER, "--baseline", run, "--save-baseline", run / "run.json"),
        ("run", "s.json", "--outputs", run, "-o", run / "report.json"),
        ("diff", "base.json", run, "-o", "base.json"),
        ("diff", "base.json", run, "-o", run / "report.json"),
    ]:
        assert "overwrite" in cli(*arguments).error
    assert before == {path: path.read_bytes() for path in before}


def test_digits_and_alpha(cli, write):
    tg.run_suite(shouting(9), failing()).save_baseline("good.json")
    tg.run_suite(shouting(9), failing(0, 1, 2, 3)).save_baseline("bad.json")
    tests = [cli("diff", "good.json", "bad.json", *more, "-f", "json").json for more in ([], ["--alpha", "0.1"])]
    assert [(each["p_value"], each["significant"]) for each in tests] == [(1 / 16, False), (1 / 16, True)]
    assert "-44.444 points" in cli("diff", "good.json", "bad.json", "--digits", "3").out
    assert "alpha cannot be" in cli("diff", "good.json", "bad.json", "--alpha", "5").error
    assert "100.000 [" in cli("run", write("s.json", json.dumps(shouting(2))), *UPPER, "--digits", "3").out


def test_a_run_of_the_deepest_input_is_listed(tmp_path):
    deep = json.loads("[" * (MAX_NESTING - 2) + "]" * (MAX_NESTING - 2))
    tg.run_suite([{"id": 1, "input": deep, "expected": "x"}], lambda prompt: "y", results=tmp_path / "runs")
    history = History(tmp_path / "runs")
    (entry,) = history.entries()
    assert history.open(entry).report["failures"][0]["input"] == deep
