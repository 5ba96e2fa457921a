"""The judge on a study's items."""

import pytest

from tests.models.fixtures import isolated  # noqa: F401
from tests.web.rating import TONE, export, rate, result, rows, start, status, wait_for_judge, with_judge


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
        people, judged, probed = (write(f"{x}.{format}", export(http, x, format).content) for x in (table, "judge", "audit"))
        calibration = cli("judge", "calibrate", judged, "--human", people, *rubric, "-f", "json").json
        assert result(http, "calibration")["result"] == calibration
        assert result(http, "audit")["result"]["results"] == cli("judge", "audit", probed, "-f", "json").json["results"]
    (judge,) = calibration["results"]
    close = judge["criteria"]["overall" if task == "score" else "winner"]
    assert (close["n_scored"], close["n_labelled"]) == (24, 24)
    assert close["agreement"]["judge"]["percent"]["value"] > (0.8 if task == "score" else 0.999)
    assert {each["rater"] for each in export(http, table, "json").json()} == {"Ana", "Ben"}
    report = http.get("/api/rate/report?study=pilot&format=html").text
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


def test_failures_are_counted_never_scored_and_can_be_asked_again(client, tmp_path):
    http = client(models=[with_judge(tmp_path)])
    start(http, rows(4), rubric=TONE)
    (tmp_path / "broken").touch()
    found = run(http, audit=0)
    assert (found["rating"], list(found["reasons"].values())) == ({"n": 12, "n_done": 12, "n_failed": 3}, [3])
    assert {x["item"] for x in export(http, "judge", "json").json() if x["score"] is None} == {"case-2"}
    (tmp_path / "broken").unlink()
    (tmp_path / "calls").write_text("")
    assert (run(http, audit=0)["rating"]["n_failed"], (tmp_path / "calls").read_text()) == (0, "...")


def test_a_spent_budget_ends_the_run_and_keeps_what_is_done(client, tmp_path):
    http = client(models=[with_judge(tmp_path)], limits={"max_calls": 10})
    start(http, rows(8), rubric=TONE)
    found = run(http)
    assert (found["state"], found["rating"]["n_done"], "budget of 10 calls" in found["error"]) == ("failed", 8, True)


def test_a_run_can_be_stopped_and_goes_on_after_a_kill(serve, tmp_path):
    (tmp_path / "hold").touch()
    workbench = serve("--model", with_judge(tmp_path), folder=tmp_path)
    start(workbench.http, rows(8), rubric=TONE)
    body = {"study": "pilot", "audit": 0}
    workbench.http.post("/api/rate/judge", json=body)
    wait_for_judge(workbench.http, lambda found: found["rating"]["n_done"] == 8)
    assert workbench.http.delete("/api/rate/judge?study=pilot").json()["judge"]["run"]["state"] == "stopped"
    workbench.http.post("/api/rate/judge", json=body)
    assert status(workbench.http)["judge"]["run"]["state"] == "running"
    workbench.kill()
    (tmp_path / "hold").unlink()
    workbench.start()
    assert wait_for_judge(workbench.http)["rating"] == {"n": 24, "n_done": 24, "n_failed": 0}
    assert len((tmp_path / "calls").read_text()) == 24
