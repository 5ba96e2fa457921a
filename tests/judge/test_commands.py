"""`textgauge judge`, as a user runs it."""

import csv
import json
from pathlib import Path

import pytest

import textgauge as tg
from tests.judge.scripted import fair, pairs

FAIR = ("--model", "python:tests.judge.scripted:fair")
ONE = ("--question", "Why?", "--response")


def answers(worths):
    return [
        {"id": n, "question": f"{n}?", "response": f"[worth {worth}]", "topic": "xy"[n % 2]}
        for n, worth in enumerate(worths)
    ]


def test_one_response(cli):
    done = cli("judge", "grade", *ONE, "[worth 4]", *FAIR)
    assert (done.status, done.err) == (0, "")
    assert "1 of 1 scored" in done.out
    assert "Why clarity." in done.out
    assert cli("judge", "grade", *ONE, "r", "-r", "ref", "--show-prompt").out == tg.Judge(fair).grade_prompt(
        "Why?", "r", "ref"
    )
    assert cli("judge", "pairwise", *ONE, "x", "--response", "y", "--show-prompt").out == tg.Judge(fair).compare_prompt(
        "Why?", "x", "y"
    )
    assert (
        "B wins, with high confidence"
        in cli("judge", "pairwise", *ONE, "[worth 1]", "--response", "[worth 2]", *FAIR).out
    )


@pytest.mark.parametrize("command", [("grade",), ("pairwise", "--response", "x")])
def test_nothing_scored_is_a_failure_of_the_model(cli, command):
    done = cli("judge", *command, *ONE, "[refuse]", *FAIR, "-f", "json")
    assert done.status == 3
    assert "0 of 1 scored" in done.err
    assert "I would rather not." in done.out


def test_a_batch_goes_on_to_calibration(cli, write):
    rows = answers([2, 3, 4, 5] * 10)
    rows[0] |= {"response": "[refuse]", "reference": "Only this row has one."}
    done = cli(
        "judge", "grade", write("new.jsonl", rows), *FAIR, "--by", "topic", "--ratings", "judged.csv", "-f", "json"
    )
    (system,) = done.json["systems"]
    assert (system["scores"]["overall"]["n_scored"], system["slices"]["topic"]["y"]["clarity"]["value"]) == (39, 4)
    assert (system["grades"][0]["reply"], done.json["usage"]["calls"]) == ("I would rather not.", 41)
    assert done.err.count("39 of 40 scored") == 1
    assert cli("judge", "grade", "new.jsonl", *FAIR, "-o", "wide.csv").status == 0
    lines = [f"{n};{rater};{1 + n % 4};{1 + n % 4}" for n in range(36) for rater in ("r1", "r2", "r3")]
    people = write("people.csv", ["item;rater;Accuracy;clarity", *lines])
    for judged in ("judged.csv", "wide.csv"):
        (result,) = cli("judge", "calibrate", judged, "--human", people, "-f", "json").json["results"]
        clarity = result["criteria"]["clarity"]
        assert (clarity["n"], clarity["n_scored"], clarity["n_labelled"]) == (40, 39, 35)
        assert (clarity["agreement"]["offset"]["value"], clarity["agreement"]["confusion"][0][1]) == (1, 24)
        assert clarity["replacement"]["can_replace"] is False
    for format in ("table", "markdown", "latex", "csv"):
        assert "clarity" in cli("judge", "calibrate", "judged.csv", "--human", people, "-f", format).out


def test_systems_are_ranked_and_their_verdicts_read_again(cli, write):
    files = [
        write(f"{name}.jsonl", answers(worths * 8))
        for name, worths in {"B": [5, 5, 1], "A": [3, 3, 3], "C": [3, 1, 2]}.items()
    ]
    live = cli("judge", "pairwise", *files, *FAIR, "--per-example", "verdicts.jsonl", "-f", "json").json
    (result,) = live["results"]
    assert [standing["name"] for standing in result["ranking"]] == ["B", "A", "C"]
    assert [(matchup["wins"], matchup["ties"], matchup["losses"]) for matchup in result["matchups"]] == [
        (16, 0, 8),
        (16, 0, 8),
        (16, 8, 0),
    ]
    assert cli("judge", "pairwise", "verdicts.jsonl", "-f", "json").json["results"] == live["results"]
    (audit,) = cli("judge", "audit", "verdicts.jsonl", "-f", "json").json["results"]
    assert (audit["n"], audit["counts"]["same_winner"]) == (144, 72)
    votes = write(
        "votes.csv", ["id,left,right,winner", *(f"{n},A,B,{'right' if n % 3 < 2 else 'left'}" for n in range(12))]
    )
    (calibration,) = cli("judge", "calibrate", "verdicts.jsonl", "--human", votes, "-f", "json").json["results"]
    assert calibration["criteria"]["winner"]["agreement"]["confusion"] == [[4, 0, 0], [0, 0, 0], [0, 0, 8]]
    done = cli("judge", "pairwise", *files, *FAIR, "--baseline", "A", "--by", "topic", "-f", "csv")
    assert [(row["topic"], row["system"]) for row in csv.DictReader(done.out.splitlines())] == [
        (t, s) for t in "xy" for s in "BC"
    ]


def test_a_first_place_judge_ties_every_pair(cli, write):
    done = cli(
        "judge",
        "pairwise",
        write("pairs.jsonl", pairs(20)),
        "--model",
        "python:tests.judge.scripted:always_first",
        "-f",
        "json",
    )
    (matchup,) = done.json["results"][0]["matchups"]
    assert (matchup["ties"], matchup["inconsistent"], matchup["win_rate"]["value"]) == (20, 20, 0.5)


@pytest.mark.parametrize("rows", [pairs(30), answers([2, 4] * 15)], ids=["pairs", "responses"])
def test_a_live_audit_equals_that_of_its_saved_verdicts(cli, write, rows):
    live = cli(
        "judge", "audit", write("in.jsonl", rows), *FAIR, "--name", "ours", "--per-example", "saved.csv", "-f", "json"
    )
    assert cli("judge", "audit", "saved.csv", "--name", "ours", "-f", "json").json["results"] == live.json["results"]
    assert "no bias found" in cli("judge", "audit", "saved.csv").out


def test_the_limits_on_calls_hold(cli, write):
    done = cli("judge", "audit", write("in.jsonl", pairs(3)), *FAIR, "--max-calls", 5)
    assert (done.status, done.out) == (3, "")
    assert "budget of 5 calls" in done.err


def test_a_judges_score_off_the_scale_is_unscored_and_a_persons_is_an_error(cli, write):
    good, bad = (
        write(name, ["item,score", f"1,{first}", "2,3", "3,4"]) for name, first in (("good.csv", 2), ("bad.csv", 9))
    )
    assert "2 of 3 scored" in cli("judge", "calibrate", bad, "--human", good, "--scale", "1-5").err
    assert "bad.csv:2: 9 is off the scale" in cli("judge", "calibrate", good, "--human", bad, "--scale", "1-5").error


VERDICTS = ["id,shown_first,winner", "1,A,A"]


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["audit"], [*VERDICTS, "1,B,maybe"], "in.csv:3: \"winner\" is 'maybe', which names no side"),
        (["audit"], [*VERDICTS, "1,A,B"], "in.csv:3: this verdict is given twice: in.csv:2"),
        (["audit", "--where", "id=2"], VERDICTS, "no row has this value"),
        (["audit", "--field", "winer=x"], VERDICTS, 'did you mean "winner"'),
        (["audit", "-o", "in.csv"], VERDICTS, "also reads or writes"),
        (["audit", "other.csv"], VERDICTS, 'in.csv:2: the id "1" is not in other.csv'),
        (["audit"], ["id,response_a,response_b", "1,x,y"], "add --model"),
        (["pairwise"], ["id,p_a", "1,73"], "in.csv:2: \"p_a\" is '73', which is off the scale"),
        (["pairwise"], ["left,right,winner", "B,A,A"], "one side's word and the other's system"),
        (["pairwise", "--grade-first"], VERDICTS, "--grade-first: it has no meaning without a judge"),
        (["pairwise", *FAIR], ["id,response", "1,x"], 'there is no "response_a" field'),
        (["pairwise", *FAIR, "--rubric", "grounded"], ["response_a,response_b", "x,y"], "in.csv:2: the rubric"),
        (["grade", *FAIR, "--rubric", "grounded"], ["id,response", "1,x"], 'in.csv:2: the rubric "grounded" needs'),
        (["audit", *FAIR], ["id,response", "1,x", "1,y"], "in.csv:3: an earlier row has this id"),
        (["calibrate", "--human", "in.csv"], [*VERDICTS, "1,B,A"], "in.csv:3: this vote is given twice"),
        (["audit"], ["id,winner,format", "1,A,textgauge.verdicts/2"], "upgrade textgauge"),
        (["audit", *FAIR, "--per-example", "out.pdf"], VERDICTS, "out.pdf"),
        (["grade"], ["id,response", "1,x"], "there is no judge"),
        (["calibrate"], ["item,score", "1,3"], "no labels by people"),
        (["calibrate", "--human", "other.csv"], VERDICTS, "no response has both"),
    ],
)
def test_bad_input_names_its_place(cli, write, arguments, content, message):
    write("other.csv", ["id,human", "2,A"])
    assert message in cli("judge", arguments[0], write("in.csv", content), *arguments[1:]).error


def test_the_judge_is_a_check_in_suites(cli, write):
    def outcome(response, **more):
        check = {"metric": "judge:model=python:tests.judge.scripted:fair", "min": 4, **more}
        write("suite.json", json.dumps({"test_cases": [{"id": "one", "input": response, "checks": [check]}]}))
        return cli("run", "suite.json", "--model", "python:builtins:str").status

    assert [outcome(response) for response in ("[worth 4]", "[worth 3]", "[refuse]")] == [0, 1, 3]
    assert [outcome(response, negate=True) for response in ("[worth 3]", "[refuse]")] == [0, 3]


def test_the_prompts_that_init_writes_can_be_used(cli):
    assert cli("init").status == 0
    judges = {path.stem: tg.Judge(fair, prompt=path).rubric.names for path in Path("evaluation/judges").iterdir()}
    assert judges == {"accuracy": ["accuracy"], "quality": ["accuracy", "relevance", "clarity", "completeness"]}


def test_a_suite_warns_when_its_model_judges_itself(cli, write):
    check = {"metric": f"judge:model={FAIR[1]}", "min": 1}
    write(
        "suite.json",
        json.dumps({"test_cases": [{"id": "one", "input": "<response>\nx\n</response>", "checks": [check]}]}),
    )
    assert "one model family" in cli("run", "suite.json", *FAIR).err


def test_a_run_is_graded_from_its_folder(cli, write):
    cases = [{"id": name, "input": name, "expected": "[worth 5]"} for name in ("good", "crash", "varies")]
    write("suite.json", json.dumps({"test_suite": "s", "test_cases": cases}))
    write(
        "graded_app.py",
        "worths = iter([2, 3])\n"
        "def answer(text):\n"
        "    return f'[worth {dict(good=5)[text] if text != \"varies\" else next(worths)}]'\n",
    )
    cli("run", "suite.json", "--model", "python:graded_app.py:answer", "--repeats", 2, "--retries", 0)
    (run,) = (path.parent for path in Path("results").glob("*/run.json"))
    (system,) = cli("judge", "grade", run, *FAIR, "-f", "json").json["systems"]
    grades = {grade["id"]: grade for grade in system["grades"]}
    assert {name: grade["overall"] for name, grade in grades.items()} == {"s/good": 5, "s/crash": None, "s/varies": 2.5}
    assert "KeyError" in grades["s/crash"]["error"]
    assert (system["name"], system["scores"]["overall"]["value"]) == (run.name, 3.75)
    assert "<question>\ngood\n" in cli("judge", "grade", run, "--show-prompt").out
    assert "overwrite" in cli("judge", "grade", run, *FAIR, "--per-example", run / "cases.jsonl").error


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_runs_conversation_is_graded_whole(cli, write, repeats):
    case = {"id": "a", "turns": [{"user": "First?"}, {"user": "Second?", "checks": [{"contains": "Bye"}]}]}
    write("suite.json", json.dumps({"test_suite": "s", "test_cases": [case]}))
    write(
        "talking_app.py",
        "def answer(text):\n    return 'Bye.' if 'Second' in str(text) else '<think>Hm.</think>A refund!'\n",
    )
    cli("run", "suite.json", "--model", "python:talking_app.py:answer", "--repeats", repeats)
    (run,) = (path.parent for path in Path("results").glob("*/run.json"))
    prompt = cli("judge", "grade", run, "--assert", "promises no refund", "--show-prompt").out
    assert ("assistant: A refund!\nuser: Second?\nassistant: Bye." in prompt, "First?" in prompt) == (True, True)
    assert "1 of 1" in cli("judge", "grade", run, *FAIR).out


def test_an_assertions_grades_go_on_to_calibration(cli, write):
    write("answers.jsonl", answers([0, 1, 1, 1] * 10))
    assert cli("judge", "grade", "answers.jsonl", "--assert", "is good", *FAIR, "--ratings", "judged.csv").status == 0
    write("labels.csv", ["id,label", *(f"{n},{'pass' if n % 2 else 'fail'}" for n in range(20))])
    (result,) = cli("judge", "calibrate", "judged.csv", "--human", "labels.csv", "-f", "json").json["results"]
    assert result["criteria"]["pass"]["detection"]["true_negative_rate"]["value"] == 0.5
