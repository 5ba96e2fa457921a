"""Samples go to the judge as they are, and disliked interactions become a suite that waits for a person."""

import json
import sys

import pytest
import yaml

INPUTS = ["no", "1e3", "010", " two\nlines: {input} # \u2028 é ", [{"role": "user", "content": "1.10"}]]


@pytest.fixture
def traffic(load):
    events = [
        {"id": n, "time": "2026-03-01", "user": f"private-{n}", "version": f"v{n % 2}", "output": f"Answer {n}"}
        | {"input": INPUTS[n] if n < len(INPUTS) else f"Question {n}", "thumbs": n >= len(INPUTS), "rating": n}
        for n in range(40)
    ]
    load([*events, {"id": "bare", "time": "2026-03-01", "thumbs": "down"}, {"id": 0, "comment": "Wrong \ud83d"}])
    return events


@pytest.fixture
def model(write, monkeypatch, tmp_path):
    """Name a model that is this Python source's function `reply`."""

    def call(source):
        write("stand_in.py", source)
        monkeypatch.syspath_prepend(tmp_path)
        return "python:stand_in:reply"

    yield call
    sys.modules.pop("stand_in", None)


def ids(cli, *options):
    return [json.loads(line)["id"] for line in cli("feedback", "sample", *options).out.split("\n")[:-1]]


def test_a_sample_depends_on_its_seed_and_not_on_the_order_of_arrival(cli, load, traffic):
    load(traffic[::-1], "--store", "reversed.db")
    drawn = ids(cli, "-n", 10)
    assert len(set(drawn)) == 10
    assert drawn == ids(cli, "-n", 10, "--store", "reversed.db") == ids(cli, "-n", 20)[:10]
    assert drawn != ids(cli, "-n", 10, "--seed", 1)
    assert {id for seed in range(40) for id in ids(cli, "-n", 10, "--seed", seed)} == set(map(str, range(40)))


def test_what_a_sample_holds(cli, traffic):
    everything = cli("feedback", "sample")
    assert "private" not in everything.out
    assert "thumbs" not in everything.out
    assert 'left out 1 interaction without an "output"' in everything.err
    assert sorted(ids(cli, "--disliked", "--version", "v0")) == ["0", "2", "4"]
    assert sorted(ids(cli, "--max-rating", 6, "--version", "v0")) == ["0", "2", "4", "6"]
    assert "no interaction is selected" in cli("feedback", "sample", "--since", "2026-03-02").error


@pytest.mark.parametrize("name", ["sample.jsonl", "sample.csv"])
def test_the_judge_takes_a_sample_as_it_is(cli, traffic, model, name):
    judge = model(
        "import json\n"
        "def reply(prompt):\n"
        "    score = 5 if 'Question ' in str(prompt) and 'Answer ' in str(prompt) else 1\n"
        "    names = ('accuracy', 'relevance', 'clarity', 'completeness')\n"
        "    reasons = {f'{name}_reasoning': 'So it is.' for name in names}\n"
        "    return json.dumps({**reasons, **dict.fromkeys(names, score), 'summary': 'Done.'})\n"
    )
    assert cli("feedback", "sample", "-o", name).status == 0
    graded = cli("judge", "grade", name, "--model", judge, "--by", "version", "--format", "json").json
    overall = graded["systems"][0]["scores"]["overall"]
    assert (overall["n_scored"], overall["value"]) == (40, pytest.approx((35 * 5 + 5) / 40))


@pytest.mark.parametrize("name", ["disliked.yaml", "disliked.json"])
def test_a_suite_of_dislikes_runs_only_once_it_is_filled_in(cli, traffic, model, tmp_path, name):
    made = cli("feedback", "cases", "-o", name)
    assert "made 5 cases" in made.err
    assert 'left out 1 disliked interaction without an "input"' in made.err
    text = (tmp_path / name).read_text()
    cases = (json.loads if name.endswith("json") else yaml.safe_load)(text)["test_cases"]
    assert [case["input"] for case in cases] == [*INPUTS[:4], INPUTS[4][0]["content"]]
    assert cases[1]["origin"] == {
        "interaction": "1",
        "time": "2026-03-01T00:00:00Z",
        "version": "v1",
        "output": "Answer 1",
        "feedback": {"rating": 1, "thumbs": "down"},
    }
    assert "private" not in text
    run = "run", name, "--model", model("def reply(prompt):\n    return 'Mended'\n")
    for filled in (0, 4):
        (tmp_path / name).write_text(text.replace(": null", ': "Mended"', filled))
        assert f'case "feedback-{filled}": it has no "expected"' in cli(*run).error
    (tmp_path / name).write_text(text.replace(": null", ': "Mended"'))
    assert cli(*run).status == 0
    assert "someone may have filled it in" in cli("feedback", "cases", "-o", name).error


def test_a_dislike_that_was_taken_back_is_no_case(cli, load):
    load([{"id": 1, "time": "2026-03-01", "input": "Hi", "thumbs": "down", "rating": 1}, {"id": 1, "thumbs": "up"}])
    assert "--max-rating" in cli("feedback", "cases").error


@pytest.mark.parametrize("models", [[None], [None, "m"]])
def test_a_rated_sample_is_imported_as_ratings(cli, load, write, tmp_path, models):
    about = {"time": "2026-03-01", "output": "Hi"}
    load([{"id": n, "version": n % 2, "model": models[n % len(models)], **about} for n in range(6)])
    cli("feedback", "sample", "-o", "sample.csv")
    header, *rows = (tmp_path / "sample.csv").read_text("utf-8-sig").splitlines()
    rated = write("rated.csv", "\n".join([f"{header},rater,score", *(f"{row},ana,4" for row in rows)]))
    assert "Added 6 ratings" in cli("ratings", "import", rated).out
    by_version = "--field", "system=version", "--scale", "1-5", "--study", "versions"
    assert "Added 6 ratings" in cli("ratings", "import", rated, *by_version).out


def test_a_format_can_be_named(cli, traffic, tmp_path):
    assert cli("feedback", "sample", "-f", "tsv").out.startswith("id\tinput\t")
    (drawn,) = cli("feedback", "sample", "-n", 1, "--format", "json").json
    assert drawn["format"] == "textgauge.feedback-sample/1"
    cases = "feedback", "cases", "--version", "v1"
    assert cli(*cases, "--format", "json", "-o", "suite.txt").status == 0
    assert json.loads((tmp_path / "suite.txt").read_text()) == yaml.safe_load(cli(*cases).out)
    for command in ("sample", "cases"):
        assert "xlsx" in cli("feedback", command, "-o", "drawn.xlsx").error


@pytest.mark.parametrize("command", ["report", "report --recent 1d", "report --outcome thumbs", "sample", "cases"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--version v9", 'no interaction has the version "v9"'),
        ("--tag rare", 'no interaction has the tag "rare"'),
        ("--since 2026-04-01", "they run from 2026-03-01T00:00:00Z to 2026-03-01T00:00:00Z"),
    ],
)
def test_a_selection_of_nothing_says_why(cli, traffic, command, options, message):
    assert message in cli("feedback", *command.split(), *options.split()).err


@pytest.mark.parametrize("command", ["report", "sample", "cases"])
def test_a_misspelt_version_beside_a_good_one_is_warned_of(cli, traffic, command):
    result = cli("feedback", command, "--version", "v0", "--version", "V1")
    assert (result.status, result.err.count("no interaction has the version")) == (0, 1)
