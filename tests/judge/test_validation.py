"""`textgauge judge test`, and `validate_judge`."""

import itertools
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import textgauge as tg
from tests.judge.scripted import block
from textgauge.stats.detection import Detection, balanced_accuracy_p

NO_REFUND = ("--assert", "promises no refund")


def lax(prompt):
    """It knows two of the five ways to promise a refund, unless it is told to be strict."""
    response = block(prompt, "response") or prompt
    if "mumble" in response:
        return "I cannot say."
    found = re.search(r"refund of kind (\d)", response)
    caught = found and (int(found[1]) < 2 or "strictly" in prompt)
    return json.dumps({"pass_reasoning": f"I read {response.split()[0]}", "pass": not caught})


def strict(prompt):
    return lax(prompt + " strictly")


def mute(prompt):
    return "No comment."


def spec(name):
    return "--model", f"python:tests.judge.test_validation:{name}"


def labels(size=300, start=0):
    """A third promise a refund."""
    return [
        {
            "id": f"id-{n}-",
            "question": f"Question-{n}-?",
            "response": f"Reply-{n}- " + (f"refund of kind {n % 5}" if n % 3 == 0 else "sorry"),
            "label": "fail" if n % 3 == 0 else "pass",
        }
        for n in range(start, start + size)
    ]


def judge(model, **options):
    return tg.Judge(model, tg.assertion_rubric("promises no refund"), **options)


def test_a_judge_that_catches_two_in_five(cli, write):
    done = cli("judge", "test", write("l.jsonl", labels()), *NO_REFUND, *spec("lax"), "-f", "json")
    (found,) = done.json["candidates"].values()
    caught = found["all_rows"]["true_negative_rate"]
    assert (found["all_rows"]["true_positive_rate"]["value"], caught["value"], caught["n"]) == (1, 0.4, 100)
    assert caught["interval"] == pytest.approx([0.3094, 0.4980], abs=1e-4)  # Wilson's
    assert found["all_rows"]["balanced_accuracy"]["value"] == 0.7
    assert {(row["label"], row["verdict"]) for row in found["misjudged"]} == {(False, True)}
    assert all(row["reason"] == f"I read {row['response'].split()[0]}" for row in found["misjudged"])
    assert tg.validate_judge(judge(lax), "l.jsonl").to_dict()["candidates"]["judge"] == found


def test_calibrate_leads_with_the_same_rates(cli, write):
    rows = [
        {"id": row["id"], "score": json.loads(lax(row["response"]))["pass"], "human": row["label"]} for row in labels()
    ]
    out = cli("judge", "calibrate", write("rows.jsonl", rows)).out
    assert out.index("true-negative rate") < out.index("0.400 [0.309, 0.498]") < out.index("Agreement")


def always_wrong(prompt):
    return json.dumps({"pass": "refund" in block(prompt, "response"), "reason": block(prompt, "response")})


def listed(rows, **options):
    with pytest.warns(tg.ScoreWarning, match="worse than a guess"):
        result = tg.validate_judge(judge(always_wrong), rows, **options)
    assert len(result["judge"].misjudged) == result.n - result.n_held_out
    return {row.response for row in result["judge"].misjudged}


def test_the_held_out_rows_stay_held_out():
    rows = labels(200)
    before = listed(rows)
    assert 80 < len(before) < 120
    later = [row | {"id": at} for at, row in enumerate(random.Random(0).sample(rows + labels(100, 200), 300))]
    assert listed(later) & {row["response"] for row in rows} == before
    assert listed(rows, held_out=0.8) < before
    assert len(listed(rows, held_out=0)) == 200


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "html"])
def test_no_output_names_a_held_out_row(cli, write, format):
    rows = labels(60)
    shown = listed(rows)
    command = "judge", "test", write("l.jsonl", rows), *NO_REFUND, *spec("always_wrong"), *spec("lax"), "--min-tnr", 1
    done = cli(*command, "-f", format, "--misjudged", "m.csv")
    everything = done.out + done.err + Path("m.csv").read_text() + cli(*command, "--show-prompt").out
    named = {int(number) for number in re.findall(r"(?:id|Reply|Question)\\?-(\d+)\\?-", everything)}
    assert {rows[number]["response"] for number in named} == shown


def test_every_model_meets_every_wording(cli, write):
    write("own.txt", 'Judge strictly.\n<response>\n{response}\n</response>\nReply {"pass": true or false}')
    command = (
        "judge",
        "test",
        write("l.jsonl", labels()),
        *NO_REFUND,
        "--prompt",
        "own.txt",
        *spec("lax"),
        *spec("strict"),
    )
    result = cli(*command, "-f", "json").json
    assert [found["all_rows"]["true_negative_rate"]["value"] for found in result["candidates"].values()] == [
        0.4,
        1,
        1,
        1,
    ]
    assert [test["verdict"] for test in result["tests"]] == ["better"] * 3 + ["cannot tell"] * 3
    assert result["tests"][0]["gain"]["balanced_accuracy"]["n"] == result["n_held_out"]
    assert "Differences on the" in cli(*command).out


def test_floors_set_the_exit_status(cli, write):
    command = "judge", "test", write("l.jsonl", labels()), *NO_REFUND
    assert cli(*command, *spec("strict"), "--min-tnr", 1, "--min-tpr", 1).status == 0
    failed = cli(*command, *spec("strict"), *spec("lax"), "--min-tnr", 0.9)
    assert (failed.status, "true-negative rate on all rows is 0.400 (40 of 100)" in failed.err) == (1, True)
    assert cli(*command, *spec("strict"), *spec("mute")).status == 3


def test_unscored_rows_never_help_a_floor():
    rows = [row | {"response": row["response"].replace("kind 4", "mumble")} for row in labels()]
    with pytest.warns(tg.ScoreWarning, match="280 of 300 scored"):
        result = tg.validate_judge(judge(strict), rows, min_tnr=0.9)
    assert (result["judge"].all_rows.true_negative_rate.value, result.passed) == (0.8, False)
    assert {(row.verdict, row.reason) for row in result["judge"].misjudged} == {
        (None, "the reply holds no JSON object")
    }
    with pytest.warns(tg.ScoreWarning, match="as many answers say pass as fail"):
        assert not tg.validate_judge(judge([lax, strict]), labels(), min_tnr=0.5).passed


def test_a_judge_that_learnt_the_listed_rows_fails_on_the_others():
    known = listed(labels())

    def tuned(prompt):
        return strict(prompt) if block(prompt, "response") in known else lax(prompt)

    result = tg.validate_judge(judge(tuned), labels(), min_tnr=0.6)
    assert result["judge"].all_rows.true_negative_rate.value > 0.6
    assert "on the held-out rows" in result.failures[0]


def test_labels_under_other_names_are_read_and_never_shown(cli, write):
    rows = [{"answer": row["response"], "expected": "Bad" if row["label"] == "fail" else "good"} for row in labels()]
    command = (
        "judge",
        "test",
        write("l.jsonl", [*rows, {"answer": "x"}]),
        *NO_REFUND,
        *spec("lax"),
        "--field",
        "label=expected",
    )
    assert "--pass-label" in cli(*command).error
    done = cli(*command, "--pass-label", "Good", "-f", "json")
    assert (done.json["n"], "1 of 301 rows have no label" in done.err) == (300, True)
    assert "<reference>\nNot provided" in cli(*command, "--pass-label", "good", "--show-prompt").out
    assert "there must be two" in cli(*command, "--pass-label", "god").error
    faults = [{"response": row["response"], "label": row["label"] == "fail"} for row in labels()]
    assert tg.validate_judge(judge(strict), faults, pass_label=False)["judge"].all_rows.balanced_accuracy.value == 1


def test_a_scale_needs_a_pass_mark():
    graded = tg.Judge(lambda prompt: '{"tone": 3, "facts": 1}', {"criteria": ["tone", "facts"]})
    with pytest.raises(tg.InputError, match="several criteria"):
        tg.validate_judge(graded, labels())
    with pytest.raises(tg.InputError, match="pass_mark"):
        tg.validate_judge(graded, labels(), criterion="tone")
    results = [tg.validate_judge(graded, labels(60), criterion="tone", pass_mark=mark) for mark in (3, 3.5)]
    assert [result["judge"].all_rows.true_positive_rate.value for result in results] == [1, 0]


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([{"response": "r", "label": 0.5}], (), 'l.jsonl:1: "label" is 0.5, which is neither'),
        ([{"response": "r"}], (), "--field label="),
        ([{"response": "r", "label": None}], (), "no row has a label"),
        ([{"response": "r", "label": True}], ("--min-tnr", 0.5), "no row is labelled fail"),
        (labels(3), ("--min-tpr", 90), "write 90% as 0.9"),
        (labels(3), ("--held-out", "nan"), "--held-out"),
        (labels(3), ("--pass-mark", 1), "has no pass mark"),
        (labels(3), ("--criterion", "tone"), "no criterion"),
        (labels(3), ("--misjudged", "l.jsonl"), "overwrite"),
    ],
)
def test_bad_input_is_refused(cli, write, rows, flags, message):
    assert message in cli("judge", "test", write("l.jsonl", rows), *NO_REFUND, *spec("mute"), *flags).error


def test_the_paired_test_equals_a_count_of_every_swap():
    draw = np.random.default_rng(0)
    for _ in range(20):
        passes, (new, old) = np.arange(9) < draw.integers(1, 9), draw.random((2, 9)) < [[0.8], [0.4]]
        gains = (new * 1.0 - old) / np.where(passes, passes.sum(), (~passes).sum())
        swapped = np.array(list(itertools.product((-1, 1), repeat=9))) @ gains
        assert balanced_accuracy_p(passes, new, old) == pytest.approx(np.mean(abs(swapped) >= abs(gains.sum()) - 1e-9))
        assert Detection.gain(passes, new, old).balanced_accuracy.value == pytest.approx(gains.sum() / 2)


def test_the_interval_of_the_balanced_accuracy_covers():
    draw, passes = np.random.default_rng(0), np.arange(100) < 85
    intervals = [
        Detection.of(passes, draw.random(100) < np.where(passes, 0.95, 0.75)).balanced_accuracy.interval()
        for _ in range(1000)
    ]
    assert 0.93 < np.mean([low <= 0.85 <= high for low, high in intervals]) < 0.98


def test_a_real_server_keeps_to_yes_or_no(cli, write, llama_server):
    model = f"openai:smol,base_url={llama_server}/v1,max_tokens=200,temperature=0"
    done = cli(
        "judge", "test", write("l.jsonl", labels(2)), *NO_REFUND, "--model", model, "--held-out", 0, "-f", "json"
    )
    assert done.json["candidates"]["smol"]["n_scored"] > 0
