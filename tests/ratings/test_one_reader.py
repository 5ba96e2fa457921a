"""Ratings, votes, verdicts and a round's items are read alike by every command."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import textgauge as tg
from tests.judge.scripted import block
from tests.shared import shared_path
from textgauge.data.columns import Finder
from textgauge.data.table import Table
from textgauge.stats.estimate import rate_estimate, win_rate_estimate
from textgauge.studies.starting import ITEMS, item_rows, read_items

JSON = ("-f", "json")
FAIR = ("--model", "python:tests.judge.scripted:fair")
WORTHS = [3, 1, 4, 1, 5, 2, 2, 5, 3, 4]


def people(*columns):
    """Each line's worth, under keys that are numbers too but are not the line."""
    return [",".join([*columns, "line", "rater", "score"])] + [
        ",".join(map(str, [*(line % 10 + 1 for _ in columns), line, rater, worth]))
        for line, worth in enumerate(WORTHS, 1)
        for rater in "ab"
    ]


@pytest.mark.parametrize("other", ["seg_id", "item", "id", "doc_id", "HITId"])
def test_ratings_meet_scores_on_the_column_that_both_have(cli, write, other):
    outputs = write("out.txt", [" ".join("abcde"[:worth].ljust(5, "x")) for worth in WORTHS])
    cli("score", outputs, "-r", write("ref.txt", ["a b c d e"] * 10), "-m", "rouge1", "--per-example", "each.csv")
    arguments = "ratings", "correlate", write("people.csv", people(other)), "--scores", "each.csv"
    found = cli(*arguments, *JSON).json
    assert found["criteria"]["score"]["rouge1"]["example"]["pearson"]["value"] == pytest.approx(1)
    assert found["joins"] == [{"leader": "people.csv", "other": "each.csv", "on": ["line"], "other_on": ["line"]}]
    assert 'each.csv is joined to people.csv on "line"' in cli(*arguments).out
    assert cli(*arguments, "--field", f"item={other}", *JSON).json["joins"][0]["on"] == [other]


def test_a_judges_scores_meet_ratings_on_the_column_that_both_have(cli, write):
    rubric = write("r.yaml", "criteria: [score]")
    responses = write("out.txt", [f"[worth {worth}]" for worth in WORTHS])
    assert cli("judge", "grade", responses, *FAIR, "--rubric", rubric, "--ratings", "graded.csv").status == 0
    by_hand = write("own.csv", ["line,score", *(f"{line},{worth}" for line, worth in enumerate(WORTHS, 1))])
    for judged in ("graded.csv", by_hand):
        (found,) = cli("judge", "calibrate", judged, "--human", write("p.csv", people("seg_id")), *JSON).json["results"]
        assert found["criteria"]["score"]["agreement"]["judge"]["percent"]["value"] == 1
        assert found["joins"][0]["on"] == ["line"]


def test_two_keys_that_disagree_are_refused(cli, write):
    scores = write("s.csv", ["id,line,bleu", *(f"{line},{line},{worth}" for line, worth in enumerate(WORTHS, 1))])
    arguments = "ratings", "correlate", write("p.csv", people("seg_id")), "--scores", scores, *JSON
    scores_by_line = cli(*arguments).json  # its id is its line, so there is only one key
    assert scores_by_line["joins"][0]["on"] == ["line"]
    write("s.csv", ["id,line,bleu", *(f"{11 - line},{line},{worth}" for line, worth in enumerate(WORTHS, 1))])
    assert "lead to different rows" in cli(*arguments).error


def test_a_ratings_own_id_is_not_the_item(cli, write):
    rows = [
        f"{2 * item + at},{item},{rater},{worth}" for item, worth in enumerate(WORTHS) for at, rater in enumerate("ab")
    ]
    scores = write("s.csv", ["id,bleu", *(f"{item},{worth}" for item, worth in enumerate(WORTHS))])
    found = cli("ratings", "correlate", write("p.csv", ["id,item,rater,score", *rows]), "--scores", scores, *JSON).json
    assert found["criteria"]["score"]["bleu"]["example"]["pearson"]["value"] == pytest.approx(1)


def test_chrf_follows_mqm_by_line(cli):
    folder = shared_path("translation/ted21.en-de")
    systems = sorted(map(str, (folder / "systems").glob("*.txt")))
    cli("score", *systems, "-r", str(folder / "ref.A.txt"), "-m", "chrf", "--per-example", "each.csv")
    found = cli("ratings", "correlate", str(folder / "mqm.tsv"), "--scores", "each.csv", *JSON).json
    assert round(found["criteria"]["mqm"]["chrf"]["example"]["kendall"]["value"], 3) == 0.147
    cli("ratings", "import", str(folder / "mqm.tsv"))
    assert cli("ratings", "correlate", "--scores", "each.csv", *JSON).json["criteria"] == found["criteria"]


@pytest.mark.parametrize("other", ["seg_id", "item", "id"])
def test_a_study_meets_scores_as_its_file_does(cli, write, other):
    cli("ratings", "import", write("people.csv", people(other)))
    scores = write("s.csv", ["line,bleu", *(f"{line},{worth}" for line, worth in enumerate(WORTHS, 1))])
    found = cli("ratings", "correlate", "--scores", scores, *JSON).json
    assert found["criteria"]["score"]["bleu"]["example"]["pearson"]["value"] == pytest.approx(1)
    chosen = cli("ratings", "correlate", "--scores", scores, "--field", f"item={other}", *JSON).json
    assert chosen["joins"][0]["on"] == [other]


def test_ids_that_are_no_line_numbers_are_not_joined_to_lines(cli, write):
    """As in a study that an earlier version imported, which kept no other column."""
    rows = [f"{2 * line},a,{worth}" for line, worth in enumerate(WORTHS, 1)]
    cli("ratings", "import", write("people.csv", ["item,rater,score", *rows]))
    scores = write("s.csv", ["line,bleu", *(f"{line},{worth}" for line, worth in enumerate(WORTHS, 1))])
    assert "does not look like a line number" in cli("ratings", "correlate", "--scores", scores).error
    assert cli("ratings", "correlate", "--scores", scores, "--field", "item=item").status == 0


PAIR = {"response_a": "One.", "response_b": "Two."}
SHOWN = [
    *(("reference", name) for name in ("ground_truth", "Expected Output", "answer", "gold_answer", "ref", "ref1")),
    *(("question", name) for name in ("query", "src", "Inputs")),
    *(("context", name) for name in ("passages", "Context")),
]


def round_subject(row):
    table = Table("items", {name: [cell] for name, cell in row.items()}, [1])
    return read_items(item_rows(table, Finder(ITEMS)), "score").subjects[0]


def audit_prompts(row):
    prompts = []
    with pytest.warns(tg.ScoreWarning):
        tg.Judge(lambda prompt: prompts.append(prompt) or '{"winner": "A"}').audit([row])
    return prompts


@pytest.mark.parametrize(("role", "name"), SHOWN)
def test_a_judge_of_pairs_sees_what_grade_would(cli, write, role, name):
    row = PAIR | {name: "Quokka."}
    assert "Quokka." in cli("judge", "pairwise", write("p.jsonl", [row]), "--show-prompt").out
    assert all("Quokka." in prompt for prompt in audit_prompts(row))
    assert getattr(round_subject(row), role) == "Quokka."


@pytest.mark.parametrize("name", ["label", "gold_label", "true_label"])
def test_a_label_beside_a_pair_is_not_shown(cli, write, name):
    row = PAIR | {name: "Quokka."}
    assert "One." in (prompt := cli("judge", "pairwise", write("p.jsonl", [row]), "--show-prompt").out)
    assert "Quokka." not in prompt + "".join(audit_prompts(row))
    assert round_subject(row).reference is None


def test_an_answer_by_itself_is_the_response():
    row = {"question": "Why?", "answer": "Quokka."}
    assert (round_subject(row).response_a, round_subject(row).reference) == ("Quokka.", None)
    assert "Quokka." in {block(prompt, "response") for prompt in audit_prompts(row)}


def votes(header, tie):
    draw, rows = random.Random(0), []
    for number in range(90):
        a, b = draw.sample(["x", "y", "z"], 2)
        cells = {"id": number, "prompt": f"p{number // 3}", "item": number // 3, "rater": f"r{number % 3}"}
        cells |= {"HITId": cells["item"], "WorkerId": cells["rater"], "system_a": a, "system_b": b, "loser": b}
        cells |= {"judge": cells["rater"], "a": a, "b": b}
        cells["winner"] = a if "loser" in header else draw.choice(["a", "first", "right", b, tie])
        rows.append(",".join(str(cells[name]) for name in header.split(",")))
    return [header, *rows]


@pytest.mark.parametrize(
    ("header", "tie"),
    [
        ("system_a,system_b,winner", "same"),
        ("item,rater,system_a,system_b,winner", "both good"),
        ("item,system_a,system_b,winner", "neither"),
        ("id,prompt,system_a,system_b,winner", "="),
        ("HITId,WorkerId,system_a,system_b,winner", "draw"),
        ("winner,loser", ""),
        ("item,judge,system_a,system_b,winner", "tie"),
        ("item,rater,a,b,winner", "tie"),
    ],
)
def test_rank_and_pairwise_give_one_result(cli, write, header, tie):
    file = write("votes.csv", votes(header, tie))
    assert one_result(cli, file)["n_items"] == (90 if header.startswith(("system", "winner")) else 30)


@pytest.mark.parametrize(
    ("header", "copies", "n"),
    [("id", 1, 30), ("prompt", 1, 30), ("id,rater", 1, 30), ("id,judge", 2, 60), ("id", 2, 120)],
)
def test_rank_and_pairwise_agree_on_rows_with_swapped_systems(cli, write, header, copies, n):
    """Two ways round are one vote, unless nobody is named and the pair recurs: each row is then someone's."""
    draw, rows = random.Random(0), [f"{header},system_a,system_b,winner"]
    for item in range(30):
        pair = draw.sample("xyz", 2)
        for copy in range(copies):
            key = f"{item},r{copy}" if "," in header else item
            rows += [f"{key},{a},{b},{draw.choice([a, a, b, 'tie'])}" for a, b in (pair, pair[::-1])]
    ranked = one_result(cli, write("votes.csv", rows))
    assert ranked["n"] == n
    cli("ratings", "import", "votes.csv")
    cli("ratings", "export", "-o", "exported.csv")
    assert one_result(cli, "exported.csv") == ranked == cli("ratings", "rank", *JSON).json["criteria"]["winner"]


def test_the_judges_of_plain_votes_can_be_taken_apart(cli, write):
    file = write("votes.csv", votes("item,judge,system_a,system_b,winner", "tie"))
    assert "--by judge" in cli("judge", "pairwise", file).err
    apart = cli("judge", "pairwise", file, "--by", "judge", *JSON).json["results"]
    assert [result["group"] for result in apart] == [{"judge": f"r{n}"} for n in range(3)]
    assert len(tg.win_rates(file, by="judge")) == 3


def test_columns_a_and_b_may_still_hold_responses():
    rows = [{"a": f"Answer {n}.", "b": f"Reply {n}.", "winner": "a"} for n in range(5)]
    assert [(matchup.system, matchup.wins) for matchup in tg.win_rates(rows)[0].matchups] == [("A", 5)]


def one_result(cli, file):
    ranked = cli("ratings", "rank", file, *JSON).json["criteria"]["winner"]
    (judged,) = cli("judge", "pairwise", file, *JSON).json["results"]
    assert judged["n"] == ranked["n"]
    assert judged["ranking"] == [{key: system[key] for key in judged["ranking"][0]} for system in ranked["systems"]]
    pairs = {tuple(pair["systems"]): pair["win_rate"]["interval"] for pair in ranked["pairs"]}
    for matchup in judged["matchups"]:
        names = matchup["system"], matchup["opponent"]
        interval = pairs[names] if names in pairs else [1 - end for end in reversed(pairs[names[::-1]])]
        assert matchup["win_rate"]["interval"] == pytest.approx(interval)
    return ranked


@pytest.mark.parametrize(
    ("sizes", "ties", "chance"),
    [([1] * 100, 0.4, 0.6), ([1] * 40, 0.9, 0.9), ([3] * 30, 0.3, 0.8), ([60, 30, 10] + [2] * 12, 0.2, 0.6)],
)
def test_a_win_rates_interval_covers(sizes, ties, chance):
    draw, items = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    truth, covered = ties / 2 + (1 - ties) * chance, 0
    for _ in range(500):
        chances = draw.beta(3 * chance, 3 * (1 - chance), len(sizes))[items]
        outcomes = np.where(draw.random(len(items)) < ties, 0.5, draw.random(len(items)) < chances)
        low, high = win_rate_estimate(outcomes, items).interval()
        covered += low <= truth <= high
    assert covered / 500 > 0.93


def test_only_ties_make_a_win_rate_surer_than_wilsons():
    decided, tied, items = np.array([1, 1, 1, 0.0] * 10), np.array([1, 1, 0.5, 0.5] * 10), np.arange(40)
    assert win_rate_estimate(decided, items).interval() == pytest.approx(rate_estimate(decided).interval())
    assert np.ptp(win_rate_estimate(tied, items).interval()) < 0.7 * np.ptp(rate_estimate(tied).interval())


def stored(cli, *store):
    return sorted((row["rater"], row["item"], row["score"]) for row in cli("ratings", "export", *store, *JSON).json)


@pytest.mark.parametrize("bobs", [4, 2])
def test_files_of_one_name_are_two_raters_one_at_a_time(cli, write, monkeypatch, bobs):
    store = "--store", str(Path("s.db").absolute())
    ana, bob = write("ana/ratings.csv", ["item,score", "1,4"]), write("bob/ratings.csv", ["item,score", f"1,{bobs}"])
    for files in ([ana], [bob, "--replace"], [ana], [bob], [bob, ana]):
        assert cli("ratings", "import", *files, *store).status == 0
    assert stored(cli, *store) == [("bob/ratings", "1", bobs), ("ratings", "1", 4)]
    write(bob, ["item,score", "1,5", "2,1"])
    monkeypatch.chdir("bob")
    assert "--replace" in cli("ratings", "import", "ratings.csv", *store).error
    assert cli("ratings", "import", "ratings.csv", "--replace", *store, *JSON).json["replaced"] == 1
    assert cli("ratings", "import", "../ana/ratings.csv", *store, *JSON).json["duplicates"] == 1
    assert stored(cli, *store) == [("bob/ratings", "1", 5), ("bob/ratings", "2", 1), ("ratings", "1", 4)]


def test_a_moved_file_keeps_its_rater(cli, write):
    for who, score in (("ana", 4), ("bob", 2)):
        cli("ratings", "import", write(f"old/{who}/ratings.csv", ["item,score", f"1,{score}"]))
    shutil.move("old", "new")
    assert cli("ratings", "import", "new/bob/ratings.csv", *JSON).json["duplicates"] == 1
    assert cli("ratings", "import", write("cy/ratings.csv", ["item,score", "1,1"]), *JSON).json["added"] == 1
    assert len(stored(cli)) == 3


@pytest.mark.parametrize("bobs", ["1", "2"])
def test_a_store_from_before_rater_files_opens(cli, write, bobs):
    ana = write("ana/ratings.csv", ["item,score", "1,4"])
    cli("ratings", "import", ana)
    with closing(sqlite3.connect("textgauge.db")) as db:
        db.executescript("DROP TABLE rater_files; DELETE FROM migrations WHERE name = 'ratings/rater_files'")
    bob = write("bob/ratings.csv", ["item,score", f"{bobs},2"])
    assert "someone else's" in cli("ratings", "import", bob).error
    assert cli("ratings", "import", ana, *JSON).json["duplicates"] == 1
    assert cli("ratings", "import", bob, *JSON).json["added"] == 1
    assert stored(cli) == [("bob/ratings", bobs, 2), ("ratings", "1", 4)]


def test_a_judges_replies_are_not_read_as_raters(cli, write):
    cli("judge", "grade", write("out.txt", ["One.", "Two."]), *FAIR, "--per-example", "each.csv")
    assert "a judge's verdicts" in cli("ratings", "summary", "each.csv").error


def test_a_crowd_platforms_headers_are_found(cli, write):
    file = write("batch.csv", ["HITId,AssignmentId,WorkerId,Rating", "h1,1,w1,4", "h1,2,w2,5", "h2,3,w1,1"])
    assert cli("ratings", "import", file).err == ""
    assert stored(cli) == [("w1", "h1", 4), ("w1", "h2", 1), ("w2", "h1", 5)]


def test_a_row_for_each_rater_and_a_column_for_each_item(cli, write):
    survey = write("survey.csv", ["Timestamp,rater,q1,q2", "7,ana,4,2", "8,bob,5,"])
    assert "--columns items" in cli("ratings", "import", survey).err
    assert stored(cli) == [("ana", "q1", 4), ("ana", "q2", 2), ("bob", "q1", 5)]
    unnamed = write("other.csv", ["who,q1,q2", "ana,4,2", "bob,5,"])
    assert "--columns items" in cli("ratings", "summary", unnamed).error
    found = cli("ratings", "import", unnamed, "--columns", "items", "--field", "rater=who", *JSON).json
    assert found["duplicates"] == 3


@pytest.mark.parametrize(
    "command",
    [
        ("ratings", "correlate", "old.csv", "--scores", "new.csv"),
        ("judge", "calibrate", "new.csv", "--human", "old.csv"),
    ],
)
def test_each_file_has_its_own_encoding(cli, write, command):
    text = "item,rater,score\n" + "".join(f"é{item},a,{worth}\n" for item, worth in enumerate(WORTHS))
    write("old.csv", text.encode("cp1252"))
    write("new.csv", text)
    assert "does not say which" in cli(*command, "--encoding", "cp1252").error
    assert '"n": 10' in json.dumps(cli(*command, "--encoding", "old.csv=cp1252", *JSON).json)
