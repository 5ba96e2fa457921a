"""The gate, baselines and diffs."""

import json
import re
from pathlib import Path

import pytest

import textgauge as tg
from tests.suites.builders import failing, runs, shouting


@pytest.fixture
def check(cli, write):
    """Run 40 cases on the command line, with these wrong and these without an output."""

    def call(wrong, *options, missing=(), suite=None):
        suite = suite or shouting(40)
        outputs = [
            {"id": case["id"], "output": "wrong" if number in wrong else case["expected"]}
            for number, case in enumerate(suite["test_cases"])
            if number not in missing
        ]
        return cli("run", write("s.json", json.dumps(suite)), "--outputs", write("o.jsonl", outputs), *options)

    return call


@pytest.mark.parametrize(
    ("wrong", "missing", "options", "status"),
    [
        ([], [], [], 0),
        ([1], [], [], 1),
        (range(4), [], ["--min-pass-rate", 0.9], 0),
        (range(5), [], ["--min-pass-rate", 0.9], 1),
        ([], [1], [], 3),
        ([2], [1], ["--min-pass-rate", 0], 3),
        ([], [1], ["--max-errors", 1], 0),
        ([2], [1], ["--max-errors", 1], 1),
        ([], [1], ["--max-errors", 1, "--min-pass-rate", 1], 0),
        ([], [], ["--min-pass-rate", 90], 2),
        ([], [], ["--max-regressions", 1], 2),
    ],
)
def test_exit_status(check, wrong, missing, options, status):
    assert check(wrong, *options, missing=missing).status == status


@pytest.mark.parametrize(
    ("wrong", "options", "status"),
    [
        ([0, 1, 2], [], 0),
        ([3, 4, 5], [], 0),  # as many fixed as broken
        (range(7), [], 0),  # 4 broken: p = 1/16
        (range(8), [], 1),  # 5 broken: p = 1/32
        (range(8), ["--alpha", 0.01], 0),
        ([3, 4], ["--max-regressions", 2], 0),
        ([3, 4], ["--max-regressions", 1], 1),
        ([0, 1, 2], ["--min-pass-rate", 0.95], 1),
    ],
)
def test_against_a_baseline_file_or_a_run(check, wrong, options, status):
    check([0, 1, 2], "--save-baseline", "b.json")
    first = runs()[0]
    for baseline in ("b.json", first, first / "report.json"):
        assert check(wrong, "--baseline", baseline, *options).status == status


def test_newly_failing_cases_and_the_detectable_drop_are_shown_when_the_gate_passes(check):
    check([0], "--save-baseline", "b.json")
    shown = check([0, 17], "--baseline", "b.json")
    assert (shown.status, "s/c17" in shown.out.partition("Newly failing (1)")[2]) == (0, True)
    assert "could detect a drop of 16.2 points" in shown.out
    found = check([0, 17], "--baseline", "b.json", "-f", "json").json["baseline"]
    assert ([case["id"] for case in found["newly_failing"]], found["p_value"], found["delta"]) == (["c17"], 0.5, -0.025)


@pytest.mark.parametrize("mark", [{"critical": True}, {"tags": ["critical"]}, {"category": "critical"}])
def test_a_critical_case_fails_the_gate_only_when_it_newly_fails(check, mark):
    suite = shouting(41)
    for number in (0, 1, 40):
        suite["test_cases"][number] |= mark
    check([0], "--save-baseline", "b.json")
    assert [check(wrong, "--baseline", "b.json", suite=suite).status for wrong in ([0], [1], [40])] == [0, 1, 1]


@pytest.mark.parametrize("mark", [{"critical": True}, {"tags": ["critical"]}, {"category": "critical"}])
def test_no_pass_rate_excuses_a_critical_case(check, mark):
    suite = shouting(40)
    suite["test_cases"][0] |= mark
    excused, failed = (check(wrong, "--min-pass-rate", 0.9, suite=suite) for wrong in ([1], [0, 1]))
    assert (excused.status, failed.status) == (0, 1)
    assert failed.out.endswith("The gate failed\n\n1 critical case failed: s/c0\n")
    check([0], "--save-baseline", "b.json", suite=suite)
    assert check([0], "--min-pass-rate", 0.9, "--baseline", "b.json", suite=suite).status == 0


def test_errors_are_left_out_of_the_pairs(check):
    check([], "--save-baseline", "b.json", missing=range(3))
    found = check(range(3), "--baseline", "b.json", "--max-errors", 9, "-f", "json", missing=range(3, 12)).json
    assert (found["baseline"]["n_paired"], found["baseline"]["n_broken"], found["overall"]["accuracy"]) == (
        28,
        0,
        28 / 31,
    )


def test_a_run_with_nothing_but_errors_never_passes():
    assert tg.run_suite(shouting(2), lambda prompt: None, max_errors=9).report["gate"]["exit_status"] == 3


def test_the_baseline_is_small_stable_and_not_lowered_by_a_failed_gate(check):
    check([1], "--save-baseline", "b.json")
    saved = Path("b.json").read_text()
    check([1], "--save-baseline", "b.json")
    assert check(range(20), "--baseline", "b.json", "--save-baseline", "b.json").status == 1
    assert Path("b.json").read_text() == saved
    assert (len(saved) < 1200, '"c1": "failed"' in saved) == (True, True)


def test_the_first_versions_of_the_formats_stay_readable(cli, write):
    write("b.json", '{"format": "textgauge.baseline/1", "suites": {"s": {"a": "passed"}}}')
    write("run/run.json", '{"format": "textgauge.run/1"}')
    write("run/report.json", '{"format": "textgauge.report/1", "overall": {"total": 1}}')
    write("run/cases.jsonl", [{"format": "textgauge.case/1", "suite": "s", "id": "a", "passed": False, "actual": "x"}])
    assert cli("diff", "b.json", "run", "-f", "json").json["broken"][0]["after"]["actual"] == "x"


@pytest.mark.parametrize("name", ["b.json", "run.json", "report.json", "cases.jsonl"])
def test_a_newer_format_is_refused(check, name):
    check([], "--save-baseline", "b.json")
    path = Path(name) if name == "b.json" else runs()[0] / name
    path.write_text(re.sub(r'/\d"', '/3"' if name in ("b.json", "cases.jsonl") else '/2"', path.read_text()))
    assert "a newer textgauge" in check([], "--baseline", path).error


def test_a_baseline_that_cannot_serve_is_refused(check, write):
    check([], "--save-baseline", "b.json")
    (run,) = runs()
    assert "in common" in check([], "--baseline", "b.json", suite=shouting(3, test_suite="renamed")).error
    assert "not a textgauge.baseline/2" in check([], "--baseline", "s.json").error
    assert f"such as {run}" in check([], "--baseline", "results").error
    write("b.json", Path("b.json").read_text().replace('"c2": "passed"', '"c2": true'))
    assert "b.json:10: suites.s.c2" in check([], "--baseline", "b.json").error
    write(f"{run}/cases.jsonl", (run / "cases.jsonl").read_text().splitlines()[:5])
    assert "has 5 cases" in check([], "--baseline", run).error
    (run / "report.json").unlink()
    assert "unfinished" in check([], "--baseline", run).error


def test_diff(check, cli):
    later = shouting(6)
    del later["test_cases"][4]
    check([0], suite=shouting(5))
    check([1], suite=later, missing=[2])
    found = cli("diff", *runs(), "-f", "json").json
    changes = {
        name: [case["id"] for case in found[name]] for name in ("fixed", "broken", "added", "removed", "errored")
    }
    assert changes == {"fixed": ["c0"], "broken": ["c1"], "added": ["c5"], "removed": ["c4"], "errored": ["c2"]}
    shown = " ".join(cli("diff", *runs()).out.split())
    assert "case: s/c1 input: q1 expected: Q1 before: [passed] Q1 after: [failed] wrong" in shown
    assert "broken,s,c1,q1,Q1,passed,Q1,failed,wrong" in cli("diff", *runs(), "-f", "csv").out


def test_the_helper_for_pytest():
    before = tg.assert_suite(shouting(30), failing(0), min_pass_rate=0.9)
    tg.assert_suite(shouting(30), failing(0, 1), baseline=before)
    with pytest.raises(
        AssertionError, match=r"(?s)28 of 30 passed.*1 case broke.*s/c7: exact: differs from 'Q7'.*'wrong'"
    ):
        tg.assert_suite(shouting(30), failing(0, 7), baseline=before, max_regressions=0)
    with pytest.raises(tg.InputError, match='did you mean "min_pass_rate"'):
        tg.assert_suite(shouting(1), str, min_passrate=1)
    assert list(Path().iterdir()) == []
