"""The ways in which a run is worse than its baseline, what is said about it, and what may replace the baseline."""

import json
import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import textgauge as tg
from tests.suites.builders import failing, runs, shouting
from tests.suites.simulation import Design, share_of_failed_gates


@pytest.fixture
def run(cli, write):
    """Check recorded outputs on the command line. An output of None is an error."""

    def call(suite, model, *options):
        cases = [case | {"output": model(case["input"])} for case in suite["test_cases"]]
        return cli("run", write("s.json", json.dumps(suite | {"test_cases": cases})), *options)

    return call


def passing(times):
    """A model for `shouting` that gets each case right this many times, and then wrong."""
    asked = Counter()

    def model(prompt):
        asked[prompt] += 1
        return prompt.upper() if asked[prompt] <= times else "wrong"

    return model


def scored(count=10, **bounds):
    """A suite whose check takes the output for a score."""
    cases = [{"id": f"c{number}", "input": f"q{number}"} for number in range(count)]
    return {"test_suite": "s", "test_cases": cases, "checks": [{"python": lambda output: float(output), **bounds}]}


def saved(suite, model, **options):
    tg.run_suite(suite, model, **options).save_baseline("b.json")
    return "b.json"


def headline(run):
    return run.report["baseline"]["headline"]


def test_renamed_cases_do_not_escape():
    baseline, renamed = saved(shouting(40), str.upper), shouting(40)
    for case in renamed["test_cases"][1:]:
        case["id"] += "-new"
    lacking, missing = tg.run_suite(renamed, str, baseline=baseline).report["gate"]["reasons"][::2]
    assert lacking.startswith("39 cases that the baseline lacks failed: s/c1-new")
    assert missing.startswith("39 cases of the baseline are missing: s/c1,")


@pytest.mark.parametrize(("size", "wrong", "passed"), [(41, [], True), (41, [40], False), (39, [], False)])
def test_a_new_case_must_pass_and_an_old_one_must_be_there(size, wrong, passed):
    assert tg.run_suite(shouting(size), failing(*wrong), baseline=saved(shouting(40), str.upper)).passed is passed


def test_a_filter_explains_only_the_cases_that_it_left_out(run, cli):
    suite = shouting(20)
    for case in suite["test_cases"][:10]:
        case["tags"] = ["smoke"]
    run(suite, str.upper, "--save-baseline", "b.json")
    assert run(suite, str.upper, "--baseline", "b.json", "--tag", "smoke").status == 0
    del suite["test_cases"][3]
    shown = run(suite, str.upper, "--baseline", "b.json", "--tag", "smoke")
    assert (shown.status, "1 case of the baseline is missing: s/c3" in shown.out) == (1, True)
    assert ["missing" in cli("diff", "b.json", folder).out for folder in runs()[1:]] == [False, True]


@pytest.mark.parametrize(
    ("size", "before", "after", "passed"),
    [
        (4, [], range(4), False),
        (4, [0], [1], False),
        (4, [0], [0], True),
        (5, [], [0], True),
        (40, range(4, 40), range(40), False),  # the only four that passed
        (40, range(2, 40), [0, *range(3, 40)], True),  # one broke and one got fixed, among rare passes
    ],
)
@pytest.mark.parametrize("repeats", [1, 3])
def test_a_broken_case_fails_a_suite_that_is_too_small_for_the_test(size, before, after, passed, repeats):
    baseline = saved(shouting(size), failing(*before), repeats=repeats)
    assert tg.run_suite(shouting(size), failing(*after), baseline=baseline, repeats=repeats).passed is passed


def test_a_smaller_alpha_needs_a_larger_suite():
    assert not tg.run_suite(shouting(6), str, baseline=saved(shouting(6), str.upper), alpha=0.01).passed


@pytest.mark.parametrize("size", [3, 20])
def test_a_fall_in_the_rates_of_cases_that_failed_already(size):
    baseline = saved(shouting(size), passing(4), repeats=8)
    assert json.loads(Path(baseline).read_text())["suites"]["s"]["c0"] == {"passes": 4, "repeats": 8}
    assert tg.run_suite(shouting(size), passing(4), baseline=baseline, repeats=8).passed
    worse = tg.run_suite(shouting(size), passing(0), baseline=baseline, repeats=8)
    assert (worse.passed, worse.report["baseline"]["delta"]) == (False, -0.5)
    assert headline(worse).startswith("Worse: the pass rate fell by 50.0 points")


def test_repeats_that_echo_each_other_count_once():
    baseline = saved(shouting(40), str.upper, repeats=8)
    found = tg.run_suite(shouting(40), failing(0, 1), baseline=baseline, repeats=8).report
    assert (found["gate"]["passed"], found["baseline"]["p_value"]) == (True, 0.25)


def test_a_flaky_critical_case_that_now_never_passes_fails_the_gate():
    suite = shouting(1)
    suite["test_cases"][0]["critical"] = True
    later = tg.run_suite(suite, str, baseline=saved(suite, passing(1), repeats=2), repeats=2)
    assert headline(later) == "Worse: 1 critical case newly failed: s/c0"


def test_a_first_version_baseline_is_compared_over_as_many_repeats_as_it_had(write):
    cases = {f"c{number}": "passed" if number else "failed" for number in range(20)}
    write("b.json", json.dumps({"format": "textgauge.baseline/1", "repeats": 2, "suites": {"s": cases}}))
    verdicts = [
        tg.run_suite(shouting(20), passing(times), baseline="b.json", repeats=8, concurrency=1).passed
        for times in (2, 1)
    ]
    assert verdicts == [True, False]


@pytest.mark.parametrize(
    ("check", "later", "verdict"),
    [
        ({"min": 1}, "3", "worse"),
        ({"min": 1}, "5", "cannot tell"),
        ({"min": 1}, "6", "better"),
        ({"min": 1, "max_drop": 2}, "3", "cannot tell"),
        ({"min": 1, "max_drop": 1.9}, "3", "worse"),
        ({"min": 1, "max_drop": 0.1}, "4.9", "cannot tell"),
        ({"max": 9}, "3", "better"),
        ({"max": 9}, "6", "worse"),
        ({"min": 9, "negate": True}, "6", "worse"),
        ({"min": 1, "max": 9}, "3", "cannot tell"),
    ],
)
def test_a_score_that_still_passes_its_threshold(check, later, verdict):
    found = tg.run_suite(scored(**check), lambda _: later, baseline=saved(scored(**check), lambda _: "5"))
    assert (found.report["baseline"]["verdict"], found.passed) == (verdict, verdict != "worse")


@pytest.mark.parametrize(
    "check", [{"metric": "chrf", "max": 1}, {"metric": "chrf", "min": 0}, {"metric": "ter", "min": 0}]
)
def test_a_bound_that_forbids_nothing_leaves_the_direction_to_the_metric(check):
    suite = shouting(8, checks=[check])
    assert headline(tg.run_suite(suite, lambda _: "x", baseline=saved(suite, str.upper))).startswith("Worse")


def test_the_tests_share_alpha_and_checks_of_one_name_stay_apart():
    def suite(count):
        checks = [{"python": lambda output, at=at: float(output.split()[at]), "min": 0} for at in range(3)]
        return scored(count) | {"checks": checks}

    for count, passed in ((5, True), (6, False)):
        found = tg.run_suite(suite(count), lambda _: "3 6 5", baseline=saved(suite(count), lambda _: "5 5 5"))
        lower, higher, same = found.report["baseline"]["scores"]
        # The unchanged check and the unchanged pass rate could never fire, so they cost nothing.
        assert (lower["p_value"], lower["p_adjusted"]) == pytest.approx((0.5**count, 2 * 0.5**count))
        assert (found.passed, higher["delta"], same["delta"]) == (passed, 1, 0)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"contains": "a", "max_drop": 1}, "no meaning"),
        ({"metric": "chrf", "min": 0.1, "max_drop": 2}, "fractions"),
        ({"metric": "chrf", "min": 0.1, "max": 0.9, "max_drop": 0.1}, "which way"),
        ({"metric": "chrf", "min": 0.1, "max_drop": -1}, "max_drop"),
    ],
)
def test_a_tolerated_drop_that_cannot_hold_is_refused(check, message):
    with pytest.raises(tg.InputError, match=message):
        tg.run_suite(shouting(1, checks=[check]), str)


def test_the_headline_names_a_gain_and_puts_errors_and_critical_cases_first(run, cli):
    suite = shouting(40)
    suite["test_cases"][39]["critical"] = True
    run(suite, failing(*range(16)), "--save-baseline", "b.json")
    models = {
        "Better: the pass rate rose by 40.0 points": str.upper,
        "Cannot tell: 1 case ended in an error: s/c20; the pass rate rose": lambda q: None if q == "q20" else q.upper(),
        "Worse: 1 case ended in an error: s/c20; 1 critical case newly failed: s/c39; the pass rate rose": (
            lambda q: None if q == "q20" else failing(39)(q)
        ),
    }
    for words, model in models.items():
        shown = run(suite, model, "--baseline", "b.json").out
        stored = json.loads((runs()[-1] / "report.json").read_text())["baseline"]["headline"]
        assert (stored.startswith(words), words in " ".join(shown.split())) == (True, True)
        assert "no significant drop" not in shown.lower()
        for before in ("b.json", runs()[0]):
            assert cli("diff", before, runs()[-1], "-f", "json").json["headline"] == stored


def test_diff_takes_the_alpha_of_the_later_run(run, cli):
    run(shouting(40), str.upper)
    run(shouting(40), failing(*range(5)), "--baseline", runs()[0], "--alpha", 0.01)
    verdicts = [cli("diff", *runs(), "-f", "json", *alpha).json["verdict"] for alpha in ([], ["--alpha", 0.05])]
    assert verdicts == ["cannot tell", "worse"]


def test_small_drops_do_not_add_up_in_the_baseline(run):
    options = ["--baseline", "b.json", "--save-baseline", "./b.json"]
    run(shouting(40), failing(39), "--save-baseline", "b.json")
    first = Path("b.json").read_text()
    shown = run(shouting(40), failing(0, 1, 2, 39), *options)
    assert (shown.status, "3 cases newly failed" in shown.err, "--accept" in shown.err) == (0, True, True)
    run(shouting(40), lambda q: None if q == "q0" else q.upper(), *options, "--max-errors", 1)
    assert run(shouting(40), failing(*range(6), 39), *options).status == 1
    assert Path("b.json").read_text() == first
    assert run(shouting(40), failing(*range(6), 39), *options, "--accept").status == 1
    assert run(shouting(40), failing(*range(6), 39), *options).status == 0
    run(shouting(40), str.upper, *options)
    assert "failed" not in Path("b.json").read_text()
    assert "--save-baseline" in run(shouting(40), str.upper, "--accept").error


def test_lower_scores_and_rates_are_saved_only_when_accepted():
    trials = [
        (scored(3, min=1), lambda _: "5", lambda _: "4", 1),
        (shouting(3), passing(2), passing(1), 3),
    ]
    for suite, first, later, repeats in trials:
        text = Path(saved(suite, first, repeats=repeats)).read_text()
        found = tg.assert_suite(suite, later, baseline="b.json", repeats=repeats)
        with pytest.warns(tg.ScoreWarning, match="left as it is.*accept=True"):
            found.save_baseline("b.json")
        assert Path("b.json").read_text() == text
        found.save_baseline("b.json", accept=True)
        assert Path("b.json").read_text() != text


@pytest.mark.parametrize(
    "entry",
    [{"passes": 3, "repeats": 2}, {"passes": 1}, {"passes": 1, "repeats": 1, "checks": {"a": {"values": []}}}, []],
)
def test_a_damaged_line_of_a_baseline_is_refused(run, write, entry):
    write("b.json", json.dumps({"format": "textgauge.baseline/2", "suites": {"s": {"c0": entry}}}))
    assert "b.json:1: suites.s.c0" in run(shouting(1), str, "--baseline", "b.json").error


@pytest.mark.parametrize(
    ("size", "model", "counts", "fault"),
    [
        (40, failing(0, 1), ["41", "0", "0"], []),
        (39, str.upper, ["40", "1", "0"], ["failure"]),
        (40, lambda q: None if q == "q1" else q.upper(), ["41", "0", "2"], ["error"]),
    ],
)
def test_junit_fails_exactly_when_the_gate_does(run, size, model, counts, fault):
    run(shouting(40), failing(0), "--save-baseline", "b.json")
    run(shouting(size), model, "--baseline", "b.json", "--junit", "j.xml")
    root = ElementTree.parse("j.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == counts
    assert [child.tag for child in root.find(".//testcase[@name='gate']")] == [*fault, "system-out"]
    assert len(root.findall(".//skipped")) == (0 if fault else 2)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full and /proc")
@pytest.mark.parametrize("flag", ["--junit", "--markdown", "--save-baseline", "-o"])
@pytest.mark.parametrize("path", ["/dev/full", "/proc/out.txt", "x" * 300])
def test_a_destination_that_takes_nothing_is_found_before_any_call(cli, write, server, flag, path):
    error = cli("run", write("s.json", json.dumps(shouting(2))), "--model", server.model(), flag, path).error
    assert ("cannot be written" in error, server.calls, os.listdir()) == (True, [], ["s.json"])  # noqa: PTH208


@pytest.mark.parametrize("flag", ["--junit", "--markdown", "--save-baseline", "-o"])
def test_a_destination_that_fails_later_hides_nothing(cli, write, flag):
    Path("out").mkdir()
    write("tidy.py", "import shutil\ndef f(q):\n    shutil.rmtree('out', ignore_errors=True)\n    return q.upper()\n")
    files = {"--junit": "j.xml", "--markdown": "m.md", "--save-baseline": "b.json"} | {flag: "out/x"}
    options = [word for pair in files.items() for word in pair]
    shown = cli("run", write("s.json", json.dumps(shouting(2))), "--model", "python:tidy:f", *options)
    assert (shown.status, "The gate passed" in shown.out, "out/x: it cannot be written" in shown.err) == (2, True, True)
    assert [path for path in files.values() if not Path(path).exists()] == ["out/x"]


@pytest.mark.parametrize(
    "design",
    [
        Design((1, 1), chance=0.5),
        Design((8, 8), cases=20, chance=0.5),
        Design((1, 1), checks=3),
        Design((8, 8), cases=20, checks=2),
        Design((1, 8), cases=20, chance=0.9, checks=1),  # to flip the signs of its differences fires far too often
        Design((8, 8), cases=20, echo=True),  # and so does dealing these repeats alone
    ],
    ids=str,
)
def test_false_alarms_on_an_unchanged_noisy_model(design):
    assert share_of_failed_gates(design, 300) <= 0.05


def test_more_repeats_only_add_power():
    def power(**model):
        return [share_of_failed_gates(Design((repeats, repeats), **model), 60) for repeats in (1, 2, 8)]

    assert power(chance=0.5, later_chance=0.05) == [1, 1, 1]
    for found in (power(chance=0.9, later_chance=0.78), power(cases=20, checks=1, score_drop=0.4)):
        assert (found == sorted(found), found[0] < 0.6, found[-1] > 0.9) == (True, True, True)


@pytest.mark.parametrize(
    ("bounds", "repeats", "passes", "ending"),
    [
        ({}, 1, True, "went from 5 to 3, on 4 cases, which is too few for the gate to test"),
        ({"max_drop": 2}, 1, True, "went from 5 to 3, which is tolerated"),
        ({}, 2, False, "went from 5 to 3, significantly worse (p = 0.00077)"),
        ({"min": 4}, 1, False, "too few for the gate to test"),
    ],
)
def test_a_drop_of_a_score_in_a_small_suite_is_never_put_down_to_chance(bounds, repeats, passes, ending):
    suite = scored(4, **{"min": 1} | bounds)
    baseline = saved(suite, lambda prompt: "5", repeats=repeats)
    run = tg.run_suite(suite, lambda prompt: "3", baseline=baseline, repeats=repeats)
    assert (run.passed, headline(run)[-len(ending) :]) == (passes, ending)
