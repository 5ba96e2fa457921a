"""The judge's commands and functions take the same options as the others, and say how to mend a slip."""

import csv
from pathlib import Path

import pytest

import textgauge as tg
from tests.judge.scripted import fair, pairs
from tests.judge.test_commands import FAIR, ONE, answers


def test_where_keeps_the_same_examples_of_every_system(cli, write):
    new, old = write("new.jsonl", answers([5, 1] * 4)), write("old.jsonl", answers([3] * 8)[::-1])
    done = cli("judge", "grade", new, old, *FAIR, "--where", "topic=y", "--cluster", "id", "-f", "json").json
    assert [(system["n"], system["scores"]["overall"]["value"]) for system in done["systems"]] == [(4, 1), (4, 3)]
    assert [grade["id"] for grade in done["systems"][1]["grades"]] == ["1", "3", "5", "7"]
    done = cli("judge", "pairwise", new, old, *FAIR, "--where", "topic=x", "-f", "json").json
    (matchup,) = done["results"][0]["matchups"]
    assert (done["format"], matchup["n"], matchup["wins"]) == ("textgauge.win-rates/1", 4, 4)
    assert "differs from system" in cli("judge", "grade", new, old, *FAIR, "--where", "response=[worth 3]").error
    assert "no row has" in cli("judge", "grade", new, *FAIR, "--where", "topic=x", "--where", "id=1").error
    assert "goes with files" in cli("judge", "grade", *ONE, "x", *FAIR, "--where", "topic=x").error


def test_each_responses_grades_are_read_again(cli, write):
    write("new.jsonl", answers([2, 3, 4, 5] * 3))
    assert cli("judge", "grade", "new.jsonl", *FAIR, "--per-example", "each.csv").status == 0
    rows = list(csv.DictReader(Path("each.csv").read_text().splitlines()))
    assert (rows[-1]["id"], float(rows[1]["overall"]), rows[1]["clarity_reasoning"]) == ("11", 3, "Why clarity.")
    people = write("people.csv", ["id,rater,clarity", *(f"{n},ana,{1 + n % 4}" for n in range(12))])
    (result,) = cli("judge", "calibrate", "each.csv", "--human", people, "-f", "json").json["results"]
    assert result["criteria"]["clarity"]["agreement"]["offset"]["value"] == 1
    assert "also reads or writes" in cli("judge", "grade", "new.jsonl", *FAIR, "--per-example", "new.jsonl").error


@pytest.mark.parametrize("command", [("grade", "a.csv"), ("pairwise", "a.csv", "b.csv")])
def test_roles_have_a_judges_names(cli, write, command):
    for name in ("a.csv", "b.csv"):
        write(name, ["asked,said", "Why so?,Just so."])
    shown = cli("judge", *command, "--field", "question=asked", "--field", "response=said", "--show-prompt").out
    assert "<question>\nWhy so?" in shown
    assert "Just so." in shown


@pytest.mark.parametrize("command", ["pairwise", "audit", "calibrate"])
def test_the_format_can_be_named(cli, write, command):
    write("verdicts.json", ["id,winner,human", "1,A,A", "2,B,A"])
    assert cli("judge", command, "verdicts.json").status == 2
    assert cli("judge", command, "verdicts.json", "--input-format", "csv").status == 0


def test_the_seed_reaches_the_audits_test(cli, write):
    rows = [{"id": n, "shown_first": x, "winner": x if n < 5 else "A"} for n in range(30) for x in "AB"]
    found = [tg.audit_judge(rows, seed=seed)[0]["position"].p_value for seed in (1, 2)]
    assert found[0] != found[1]
    assert found == pytest.approx([2 / 32] * 2, abs=0.01)
    (audit,) = cli("judge", "audit", write("v.jsonl", rows), "--seed", 2, "-f", "json").json["results"]
    assert audit["findings"]["position"]["p_value"] == found[1]


def test_recorded_scores_take_a_scale_or_a_rubric(cli, write):
    rows = [{"id": n, "score": 9} for n in range(30)]
    assert "off the scale" in cli("judge", "audit", write("s.jsonl", rows)).error
    assert cli("judge", "audit", "s.jsonl", "--scale", "0-10").status == 0
    assert tg.audit_judge(rows, rubric={"criteria": [{"name": "tone", "scale": "0-10"}]})[0].n_scored == 30
    assert "a rubric or a scale" in cli("judge", "audit", "s.jsonl", "--scale", "0-10", "--rubric", "quality").error


def test_a_further_file_is_never_passed_over_unseen(cli, write):
    for rows in (answers([2, 4]), pairs(2)):
        done = cli("judge", "audit", write("new.jsonl", rows), write("old.jsonl", rows), *FAIR)
        assert "old.jsonl: it holds responses, as new.jsonl does" in done.error
    files = write("a.csv", ["id,winner", "1,A"]), write("b.csv", ["id,p_a", "1,0"])
    for command in ("pairwise", "audit"):
        assert "b.csv only adds fields to a.csv" in cli("judge", command, *files).err


def test_python_speaks_of_a_judges_arguments():
    judge = tg.Judge(fair, criteria="tone")
    assert "- tone" in judge.compare_prompt("Why?", "x", "y")
    for call, message in [
        (lambda: judge.grade_all(["Why?"], "x"), "responses: this is one string"),
        (lambda: judge.grade_all(["Why?"], ["x", "y"]), "questions: 1 entry for 2 responses"),
        (lambda: judge.compare_all(["Why?"], ["x"], []), r"b\[i\] belongs to a\[i\]"),
        (lambda: tg.Judge(fair, temperature=0), "openai:NAME,temperature=VALUE"),
    ]:
        with pytest.raises(tg.InputError, match=message):
            call()


def test_grades_are_calibrated_under_their_ids():
    grades = tg.Judge(fair).grade_all(None, [f"[worth {2 + n % 4}]" for n in range(120)])
    human = [{"item": f"e{n}", "rater": "ana", "clarity": 1 + n % 4} for n in range(120)]
    with pytest.raises(tg.InputError, match=r"\*\*result.scores"):
        tg.calibrate_judge(grades, human)
    rows = [{"id": f"e{n}", **grade.scores} for n, grade in enumerate(grades)]
    assert tg.calibrate_judge(rows, human=human)[0]["clarity"].agreement.offset.value == 1


@pytest.mark.parametrize("flag", ["--rubric", "--prompt"])
def test_a_rubric_or_prompt_in_another_encoding_gets_only_advice_that_works(cli, tmp_path, flag):
    path = tmp_path / "own.yaml"
    path.write_bytes("criteria: [clarté]  # {response}".encode("cp1252"))
    error = cli("judge", "grade", "--response", "4", flag, path, "--show-prompt").error
    assert "save it as UTF-8" in error
    assert "--encoding" not in error
