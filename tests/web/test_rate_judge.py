"""The judge on a study's items."""

import signal

import pytest

from tests.models.fixtures import isolated  # noqa: F401
from tests.web.rating import TONE, export, put, rate, result, rows, start, status, wait_for_judge, with_judge


def run(http, **more):
    answer = http.post("/api/rate/judge", json={"study": "pilot", **more})
    assert answer.status_code == 202, answer.text
    return wait_for_judge(http)


def test_without_a_model_it_says_how_to_get_one(client):
    http = client()
    start(http, rows(2))
    assert "--model" in http.post("/api/rate/judge", json={"study": "pilot"}).json()["error"]["fix"]
    assert "serve --model" in http.get("/rate/study?study=pilot").text
    assert ["the judge" in result(http, part)["waiting"] for part in ("audit", "calibration")] == [True, True]


@pytest.mark.parametrize(("task", "table", "calls"), [("score", "ratings", 24 + 6 * 5), ("pick", "votes", 48 + 6 * 7)])
def test_calibration_and_audit_are_those_of_the_commands(client, cli, write, tmp_path, task, table, calls):
    http = client(models=[with_judge(tmp_path)])
    ana, ben = start(http, rows(8), task=task, overlap=0.5)["raters"]
    assert run(http, audit=6)["state"] == "done"
    assert len((tmp_path / "calls").read_text()) == calls
    assert "a rater's first" in result(http, "calibration")["waiting"]
    assert cli("ratings", "list", "-f", "json").json["studies"][0]["n_raters"] == 0
    rate(http, ana)
    rate(http, ben, off=1)
    rubric = ["--rubric", "quality"] * (task == "score")
    for format in ("csv", "json"):
        people, judged, probed = (
            write(f"{x}.{format}", export(http, x, format).content) for x in (table, "judge", "audit")
        )
        calibration = cli("judge", "calibrate", judged, "--human", people, *rubric, "-f", "json").json
        calibration["results"][0]["joins"] = []  # a round has no files to join
        assert result(http, "calibration")["result"] == calibration
        assert result(http, "audit")["result"]["results"] == cli("judge", "audit", probed, "-f", "json").json["results"]
    (judge,) = calibration["results"]
    close = judge["criteria"]["overall" if task == "score" else "winner"]
    assert (close["n_scored"], close["n_labelled"]) == (24, 24)
    assert close["agreement"]["judge"]["percent"]["value"] > (0.8 if task == "score" else 0.999)
    assert {each["rater"] for each in export(http, table, "json").json()} == {"Ana", "Ben"}
    report = http.get("/api/rate/results/export?study=pilot&format=html").text
    assert ("Can this judge replace" in report, "anchoring" in report, "/rater/" in report) == (True, True, False)


def test_the_audit_finds_a_planted_bias_and_each_judge_is_kept_apart(client, tmp_path):
    http = client(models=[with_judge(tmp_path)])
    start(http, rows(10), task="pick")
    run(http, audit=0)
    http = client(models=["python:scripted:first"])
    run(http, audit=2)
    audits = result(http, "audit")["result"]["results"]
    assert {each["group"]["judge"]: each["biases"] for each in audits} == {
        "scripted:first": ["position"],
        "scripted:judge": [],
    }


@pytest.mark.parametrize(("task", "judges"), [("score", 1), ("pick", 2)])
def test_a_panel_grades_as_one_and_votes_one_by_one(client, tmp_path, task, judges):
    http = client(models=[with_judge(tmp_path), "python:scripted:first"])
    rate(http, start(http, rows(2), task=task, rubric=TONE, rater=["Ana"])["raters"][0])
    assert run(http, audit=2)["rating"] == {"n": 6, "n_done": 6, "n_failed": 0}
    assert len(result(http, "calibration")["result"]["results"]) == judges
    assert len(result(http, "audit")["result"]["results"]) == 2


@pytest.mark.parametrize(("task", "answer"), [("score", {"clarity": 3}), ("pick", {"winner": "tie"})])
def test_with_hardly_any_data_each_part_is_shown_or_waits(client, tmp_path, task, answer):
    http = client(models=[with_judge(tmp_path)])
    raters = start(http, rows(1)[:2], task=task, overlap=1)["raters"]
    run(http, audit=1)
    for rater in raters:
        put(http, rater, 1, **answer)
        for part in ("summary", "ranking", "agreement", "audit", "calibration"):
            found = result(http, part)
            assert found["html"] or found["waiting"].startswith("Waiting for"), found
    assert http.get("/api/rate/results/export?study=pilot&format=html").status_code == 200


def test_failures_are_counted_never_scored_and_can_be_asked_again(client, tmp_path):
    http = client(models=[with_judge(tmp_path)], limits={"app_version": "1"})  # so that its replies are cached
    start(http, rows(4), rubric=TONE)
    (tmp_path / "broken").touch()
    found = run(http, audit=0)
    assert (found["rating"], list(found["reasons"].values())) == ({"n": 12, "n_done": 12, "n_failed": 3}, [3])
    assert {x["item"] for x in export(http, "judge", "json").json() if x["score"] is None} == {"case-2"}
    assert run(http, audit=0)["rating"]["n_failed"] == 3
    (tmp_path / "broken").unlink()
    (tmp_path / "calls").write_text("")
    assert (run(http, audit=0)["rating"]["n_failed"], (tmp_path / "calls").read_text()) == (0, "...")


def test_a_spent_budget_ends_the_run_and_keeps_what_is_done(client, tmp_path):
    http = client(models=[with_judge(tmp_path)], limits={"max_calls": 10})
    start(http, rows(8), rubric=TONE)
    found = run(http)
    assert (found["state"], found["rating"]["n_done"], "budget of 10 calls" in found["error"]) == ("failed", 8, True)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_can_be_stopped_and_goes_on_after_a_restart(serve, tmp_path, ending):
    (tmp_path / "hold").touch()
    workbench = serve("--model", with_judge(tmp_path), folder=tmp_path)
    start(workbench.http, rows(8), rubric=TONE)
    body = {"study": "pilot", "audit": 0}
    workbench.http.post("/api/rate/judge", json=body)
    wait_for_judge(workbench.http, lambda found: found["rating"]["n_done"] == 8)
    assert workbench.http.delete("/api/rate/judge?study=pilot").json()["judge"]["run"]["state"] == "stopped"
    workbench.http.post("/api/rate/judge", json=body)
    assert status(workbench.http)["judge"]["run"]["state"] == "running"
    workbench.process.send_signal(ending)
    workbench.process.wait(60)
    workbench.kill()
    (tmp_path / "hold").unlink()
    workbench.start()
    assert wait_for_judge(workbench.http)["rating"] == {"n": 24, "n_done": 24, "n_failed": 0}
    assert len((tmp_path / "calls").read_text()) == 24
