import json
from pathlib import Path

import pytest

LONG = [
    "item,system,rater,criterion,score",
    *(
        f"{item},{system},{rater},{criterion},{1 + (item * (at + 1) + len(system) + len(rater)) % 5}"
        for item in range(4)
        for system in ("old", "=new")
        for rater in ("judge", "bé")
        for at, criterion in enumerate(("tone", "text"))
    ),
]
VOTES = ["item,rater,system_a,system_b,winner", "1,r,b,a,left", "2,r,b,a,left", "3,r,a,b,tie", "4,r,a,b,left"]


@pytest.fixture
def ratings(cli):
    return lambda *arguments: cli("ratings", *arguments)


def means(outcome):
    return {
        system["name"]: {key: own["value"] for key, own in system["scores"].items()}
        for system in outcome.json["systems"]
    }


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.json", "out.jsonl"])
@pytest.mark.parametrize("shape", [(), ("--columns", "raters"), ("--columns", "criteria")])
def test_an_export_reads_back_as_it_was(ratings, write, name, shape):
    assert "Added 32 ratings" in ratings("import", write("long.csv", LONG), "--scale", "1-5").out
    assert ratings("export", "-o", name, *shape).status == 0
    assert name.startswith("out.json") or "'=new" in Path(name).read_text()
    assert ratings("import", name, "-f", "json").json["duplicates"] == 32
    assert ratings("agreement", name, "-f", "csv").out == ratings("agreement", "-f", "csv").out


def test_overall_is_per_rater_then_over_raters_then_over_items(ratings, write):
    rubric = write("r.yaml", "criteria:\n  tone: {weight: 3}\n  facts: {weight: 1}")
    wide = ["item,rater,Tone,facts,comment", "1,a,5,1,fine", "1,b,3,3,", "1,c,1,,", "2,a,1,5,"]
    outcome = ratings("summary", write("wide.csv", wide), "--rubric", rubric, "-f", "json", "--per-example", "e.json")
    assert means(outcome) == {"": {"overall": (3.5 + 2) / 2, "tone": 2, "facts": 3.5}}
    assert "overall: 3 of 4 scored" in outcome.err
    assert [row["overall"] for row in json.loads(Path("e.json").read_text())] == [3.5, 2]


def test_a_file_for_each_rater(ratings, write):
    files = [write(f"{name}.csv", ["id;tone;facts", "1;2,5;3", "2;4;5"]) for name in ("ana", "ben")]
    found = ratings("agreement", *files, "--columns", "criteria", "-f", "json").json["criteria"]
    assert (list(found), list(found["tone"]["raters"])) == (["tone", "facts"], ["ana", "ben"])
    assert "are read as raters" in ratings("agreement", files[0]).err


def test_a_refused_import_changes_nothing(ratings, write):
    assert (
        "bad.csv:34: 9 is off" in ratings("import", write("bad.csv", [*LONG, "7,old,x,tone,9"]), "--scale", "1-5").error
    )
    assert not Path("textgauge.db").exists()
    ratings("import", write("long.csv", LONG), "--scale", "1-5")
    before = ratings("export").out
    assert "off the scale" in ratings("import", "bad.csv").error
    assert "another rubric or scale" in ratings("import", "bad.csv", "--scale", "1-9").error
    changed = write("more.csv", [LONG[0], "7,old,x,tone,1", LONG[1][:-1] + "1"])
    assert "more.csv:3: this is given twice" in ratings("import", changed).error
    assert "given twice" in ratings("import", write("case.csv", [LONG[0], LONG[1].replace("tone", "Tone")])).error
    assert "is the store" in ratings("export", "-o", "textgauge.db", "-f", "csv").error
    assert ratings("export").out == before
    assert "Added 1 rating to" in ratings("import", changed, "--replace").out
    assert ratings("export").out.splitlines()[1].startswith("0,old,judge,tone,1")


def test_studies_are_kept_apart(ratings, write):
    assert "no store here" in ratings("summary").error
    ratings("import", write("long.csv", LONG), "--study", "one")
    ratings("import", write("votes.csv", VOTES), "--study", "two")
    assert "--study NAME" in ratings("summary").error
    assert "pairwise votes" in ratings("summary", "--study", "two").error
    counts = [(study["n_ratings"], study["n_votes"]) for study in ratings("list", "-f", "json").json["studies"]]
    assert counts == [(32, 0), (0, 4)]
    assert ratings("remove", "one").status == 0
    ratings("export", "-o", "again.csv")
    assert ratings("rank").out == ratings("rank", "votes.csv").out == ratings("rank", "again.csv").out


def test_votes_give_win_rates_and_strengths(ratings, write):
    first = ratings("rank", write("v.csv", [*VOTES, "5,r,a,b,"]), "-f", "json").json["criteria"]["winner"]["systems"][0]
    assert [first[key] for key in ("name", "rank", "wins", "ties", "losses")] == ["b", 1, 2, 1, 1]
    assert first["win_rate"]["value"] == pytest.approx(first["strength"]["value"]) == 0.625


@pytest.mark.parametrize(
    "table",
    [
        ["model_a,model_b,winner", "x,y,model_a", "y,x,model_b", "x,y,model_b"],
        ["a,b,winner", "x,y,x", "y,x,x", "x,y,y"],
        ["winner,loser", "x,y", "x,y", "y,x"],
    ],
)
def test_ways_to_name_a_winner(ratings, write, table):
    first = ratings("rank", write("v.csv", table), "-f", "json").json["criteria"]["winner"]["systems"][0]
    assert (first["name"], first["wins"], first["losses"]) == ("x", 2, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1,r,b,a,a"], "v.csv:2: \"winner\" is 'a', which is one side's word and the other's system"),
        (["1,r,x,y,left", "2,r,x,y,z"], "v.csv:3: \"winner\" is 'z', which names no side"),
        (["1,r,x,x,left"], "compared with itself"),
        (["1,r,x,y,left", "1,r,x,y,tie"], "v.csv:3: this vote is given twice"),
    ],
)
def test_bad_votes_are_named(ratings, write, rows, message):
    assert message in ratings("rank", write("v.csv", [VOTES[0], *rows])).error


@pytest.mark.parametrize("name", ["each.csv", "each.jsonl"])
def test_correlate_takes_what_score_writes(cli, ratings, write, name):
    outputs = ["a b c d", "a b c x", "a b x x", "a x x x"]
    write(
        "data.jsonl",
        [{"id": f"q{at}", "label": at, "output": text, "reference": "a b c d"} for at, text in enumerate(outputs)],
    )
    assert cli("score", "data.jsonl", "-m", "rouge1", "-m", "ter", "--by", "label", "--per-example", name).status == 0
    people = write("people.csv", ["item,rater,score", "q3,a,2", "q0,a,5", "q1,a,4", "q2,a,3", "q9,a,1"])
    outcome = ratings("correlate", people, "--scores", name, "-f", "json")
    found = {metric: fit["example"]["pearson"]["value"] for metric, fit in outcome.json["criteria"]["score"].items()}
    assert found == pytest.approx({"rouge1": 1, "ter": -1})
    assert "rouge1: 4 of 5 scored" in outcome.err
    other = write("other.csv", ["item,rater,score", "1,a,2"])
    assert "no scored example is a rated one" in ratings("correlate", other, "--scores", name).error


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "latex"])
def test_every_report_in_every_format(ratings, write, format):
    long, votes = write("long.csv", LONG), write("votes.csv", VOTES)
    labels = write("labels.csv", ["item,r1,r2", "1,ok,ok", "2,ok,ok"])
    for word, *arguments in (
        ("tone", "summary", long),
        ("tone", "agreement", long),
        ("pooled", "agreement", long, "--pooled"),
        ("only one label", "agreement", labels),
        ("strength", "rank", votes),
        ("judge", "correlate", long, "--scores", long),
    ):
        outcome = ratings(*arguments, "-f", format)
        assert (outcome.status, word in outcome.out) == (0, True), outcome.err


def test_a_saved_rubric_is_a_rubric(ratings):
    ratings("rubric", "reference", "-o", "mine.json")
    assert "faithfulness (1 to 5, weight 0.35)" in ratings("rubric", "mine.json").out


def test_a_newer_export_is_refused(ratings, write):
    assert (
        "upgrade" in ratings("summary", write("r.csv", ["item,rater,score,format", "1,a,2,textgauge.ratings/2"])).error
    )


def test_a_column_of_a_judges_scores_is_not_taken_for_the_rater(ratings, write):
    found = ratings("agreement", write("r.csv", ["item,human,judge", "1,2,2", "2,4,5"]), "-f", "json").json
    assert found["criteria"]["score"]["percent"]["value"] == 0.5


def test_labels_have_a_mean_once_they_are_in_order(ratings, write):
    labels = write("r.csv", ["item,rater,score", "1,a,good", "2,a,bad"])
    assert "--scale bad,fair,good" in ratings("summary", labels).error
    assert means(ratings("summary", labels, "--scale", "bad,good", "-f", "json")) == {"": {"score": 1.5}}


def test_a_criterion_spelled_in_two_ways_is_pointed_out(ratings, write):
    assert '"tone" and "tone."' in ratings("summary", write("r.csv", [*LONG, "9,old,x,tone.,1"])).err


def test_a_numeral_among_labels_is_a_label(ratings, write):
    errors = write("r.csv", ["item,rater,score", "1,a,0", "2,a,1", "3,a,2", "4,a,3+"])
    ratings("import", errors, "--scale", "0,1,2,3+")
    assert means(ratings("summary", "-f", "json")) == {"": {"score": 2.5}}
    assert "4 is off" in ratings("import", write("s.csv", ["item,rater,score", "5,a,4"])).error


def test_a_study_keeps_its_labels(ratings, write):
    labels = write("r.csv", ["item,rater,tone", "1,a,good", "2,a,bad", "3,a,good"])
    ratings("import", labels, "--scale", "bad,good")
    assert [row["score"] for row in ratings("export", "-f", "json").json] == ["good", "bad", "good"]
    assert ratings("import", labels, "-f", "json").json["duplicates"] == 3
    assert means(ratings("summary", "--scale", "bad,fair,good", "-f", "json"))[""]["tone"] == pytest.approx(7 / 3)
    rubric = write("r.yaml", "criteria: {tone: 0-1}")
    assert means(ratings("summary", "--rubric", rubric, "-f", "json"))[""]["tone"] == pytest.approx(2 / 3)
    assert "which is 1 to 5" in ratings("summary", "--rubric", write("five.yaml", "criteria: [tone]")).error


def test_votes_in_files_of_one_name_are_not_lost(ratings, write):
    Path("later").mkdir()
    first = write("v.csv", ["winner,loser", "x,y", "y,x"])
    later = write("later/v.csv", ["winner,loser", "x,y", "x,y", "x,y"])
    assert ratings("rank", first, later, "-f", "json").json["criteria"]["winner"]["n"] == 5
    ratings("import", first)
    assert ratings("import", first, "-f", "json").json["duplicates"] == 2
    write("v.csv", ["winner,loser", "x,y", "x,y", "x,y"])
    assert "rename the file" in ratings("import", first).error
    changes = ratings("import", first, "--replace", "-f", "json").json
    assert [changes[key] for key in ("added", "replaced", "duplicates")] == [1, 1, 1]
    assert ratings("rank").out == ratings("rank", first).out
    assert ratings("import", later, "-f", "json").json["added"] == 3
    assert ratings("rank", "-f", "json").json["criteria"]["winner"]["n"] == 6


def test_votes_take_no_rubric(ratings, write):
    assert "no rubric or scale" in ratings("import", write("v.csv", VOTES), "--rubric", "quality").error


def test_no_column_of_scores_goes_unseen(ratings, write):
    wide = write("r.csv", ["item,rater,tone,reasoning,format,context,tone_reasoning", "1,a,2,3,4,5,curt"])
    outcome = ratings("summary", wide, "-f", "json", "--per-example", "e.json")
    assert means(outcome) == {"": {"overall": 3, "tone": 2, "reasoning": 3, "format": 4}}
    assert 'not read as ratings: "context".' in outcome.err
    assert json.loads(Path("e.json").read_text())[0]["format_mean"] == 4


def test_a_row_of_totals_is_refused_but_an_item_of_that_name_is_not(ratings, write):
    rows = ["item,rater1,rater2", "1,4,5", "2,2,2", "3,1,4"]
    for totals in ("Total,7,11", "Mean,2.3,3.7"):
        assert "is a row of totals" in ratings("summary", write("r.csv", [*rows, totals])).error
    assert means(ratings("summary", write("r.csv", [*rows, "mean,5,1"]), "-f", "json")) == {"": {"score": 3}}


def test_an_overall_of_unlike_scales_is_not_given(ratings, write):
    wide = write("r.csv", ["item,rater,tone,seconds", "1,a,4,33", "2,a,5,20"])
    outcome = ratings("summary", wide, "-f", "json")
    assert 'no overall score: "seconds"' in outcome.err
    assert means(outcome) == {"": {"tone": 4.5, "seconds": 26.5}}
    assert means(ratings("summary", wide, "--scale", "0-100", "-f", "json"))[""]["overall"] == 15.5
    assert "no overall" not in ratings("summary", write("long.csv", LONG)).err


@pytest.mark.parametrize(
    "table",
    [
        ["item,bleu,score", "1,1,3", "2,2,2", "3,3,1"],
        ["item,metric,value", "1,bleu,1", "2,bleu,2", "3,bleu,3", "1,score,3", "2,score,2", "3,score,1"],
    ],
)
def test_correlate_finds_every_metric_of_a_table(ratings, write, table):
    people = write("people.csv", ["item,rater,score", "1,a,1", "2,a,2", "3,a,3"])
    fits = ratings("correlate", people, "--scores", write("m.csv", table), "-f", "json").json["criteria"]["score"]
    found = {metric: fit["example"]["pearson"]["value"] for metric, fit in fits.items()}
    assert found == pytest.approx({"bleu": 1, "score": -1})


def test_files_of_one_name_in_different_folders_are_different_raters(ratings, write):
    files = [
        write(f"round/{who}/scores.csv", ["item,score", "1,1", f"2,{score}"]) for who, score in [("a", 4), ("b", 5)]
    ]
    imported = ratings("import", *files, write("round/a/cy.csv", ["item,score", "1,2"]))
    assert 'different raters: "a/scores", "b/scores"' in imported.err
    rows = [(row["rater"], row["score"]) for row in ratings("export", "-f", "json").json]
    assert rows == [("a/scores", 1), ("a/scores", 4), ("b/scores", 1), ("b/scores", 5), ("cy", 2)]
    assert "given twice" in ratings("summary", files[0], "round/b/../a/scores.csv").error


def test_votes_of_one_name_in_different_folders_are_by_different_raters(ratings, write):
    files = [write(f"{who}/votes.csv", ["item,system_a,system_b,winner", "1,x,y,left"]) for who in "ab"]
    assert ratings("import", *files).status == 0
    assert [row["rater"] for row in ratings("export", "-f", "json").json] == ["a/votes", "b/votes"]


@pytest.mark.parametrize("command", ["summary", "agreement"])
def test_a_rating_too_large_to_square_is_refused(ratings, write, command):
    def file(top):
        rows = (f"{item},{rater},{top * (-1) ** item / (at + 1)}" for item in range(4) for at, rater in enumerate("ab"))
        return write("big.csv", ["item,rater,score", *rows])

    assert "big.csv:2: 1e+308 is too large" in ratings(command, file(1e308)).error
    assert "too large" in ratings(command, file(1), "--scale", f"0-{10**308}").error
    assert "Infinity" not in json.dumps(ratings(command, file(1e50), "-f", "json").json)


def test_scores_given_to_the_wrong_command_or_option(cli, write):
    file = write("scores.csv", "item,rater,score\n1,ana,4\n")
    assert "textgauge ratings summary" in cli("ratings", "rank", file).error
    assert "standard output has the report" in cli("ratings", "summary", file, "--per-example", "-").error
