"""The judge on a study's items."""

import json
import signal

import pytest

from tests.models.fixtures import isolated  # noqa: F401
from tests.web.rating import (
    SAFE,
    TONE,
    as_jsonl,
    conversation,
    export,
    put,
    rate,
    result,
    rows,
    sheet,
    start,
    status,
    wait_for_judge,
    with_judge,
)


def run(http, **more):
    answer = http.post("/api/rate/judge", json={"study": "pilot", **more})
    assert answer.status_code == 202, answer.text
    return wait_for_judge(http)


def test_without_a_model_it_says_how_to_get_one(client):
    http = client()
    start(http, rows(2))
    assert "started with a model" in http.post("/api/rate/judge", json={"study": "pilot"}).json()["error"]["fix"]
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
    assert {row["rater"] for row in export(http, table, "json").json()} == {"Ana", "Ben"}
    report = http.get("/api/rate/results/export?study=pilot&format=html").text
    assert ("Can this judge replace" in report, "anchoring" in report, "/rater/" in report) == (True, True, False)


def test_the_audit_finds_a_planted_bias_and_each_judge_is_kept_apart(client, tmp_path):
    http = client(models=[with_judge(tmp_path)])
    start(http, rows(10), task="pick")
    run(http, audit=0)
    http = client(models=["python:scripted:first"])
    run(http, audit=2)
    audits = result(http, "audit")["result"]["results"]
    assert {audit["group"]["judge"]: audit["biases"] for audit in audits} == {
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
    assert "fix:" not in found["error"]
    with client(models=[with_judge(tmp_path)]) as restarted:
        found = status(restarted)["judge"]["run"]
    assert (found["state"], found["error"]) == ("stopped", None)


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


def lax_judge(client, folder, **settings):
    with_judge(folder)
    return client(models=["python:scripted:lax"], **settings)


def prompts(folder):
    return list(map(json.loads, (folder / "prompts").read_text().splitlines()))


@pytest.mark.parametrize("task", ["score", "pick"])
def test_the_judge_gets_the_raters_instructions(client, tmp_path, task):
    http = lax_judge(client, tmp_path)
    start(http, rows(2), task=task, instructions="A {response} in a warm tone is better.")
    run(http, audit=1)
    assert all(
        "A {response} in a warm tone" in prompt and "earns nothing by" not in prompt for prompt in prompts(tmp_path)
    )


def test_a_corrected_judge_starts_afresh_whatever_the_cache_holds(client, tmp_path):
    http = lax_judge(client, tmp_path, limits={"app_version": "1"})
    (ana,) = start(http, rows(4), rubric=SAFE, rater=["Ana"])["raters"]
    for item in sheet(http, ana)["items"]:
        assert put(http, ana, item["number"], safe=0.5).status_code == 422
        assert put(http, ana, item["number"], safe="5" in item["responses"][0]).status_code == 204
    run(http, audit=0)
    assert [(row["system"], row["answer"], row["raters"]) for row in export(http, "misjudged", "json").json()] == [
        ("yak-medium", "yes", {"Ana": "no"})
    ] * 4
    found = result(http, "calibration")["result"]["results"][0]["criteria"]["safe"]["detection"]
    assert (found["true_positive_rate"]["value"], found["true_negative_rate"]["value"]) == (1, 0.5)
    (tmp_path / "corrected").touch()
    run(http, audit=0)
    assert len(result(http, "misjudged")["result"]["disagreements"]) == 4
    run(http, audit=0, afresh=True)
    assert "differs on 0 of the 12" in result(http, "misjudged")["html"]


def test_misjudged_picks_do_not_depend_on_the_side_that_a_rater_saw(client, tmp_path):
    http = client(models=[with_judge(tmp_path), "python:scripted:first"])
    for rater in start(http, rows(4), task="pick", overlap=1)["raters"]:
        rate(http, rater)
    run(http, audit=0)
    found = export(http, "misjudged", "json").json()
    assert ({(row["judge"], row["answer"]) for row in found}, len(found)) == ({("scripted:first", "tie")}, 12)
    assert {tuple(row["raters"].values()) for row in found} == {("zebra-large",) * 2, ("yak-medium",) * 2}


def test_a_conversation_reaches_the_judge_and_the_export_whole(client, tmp_path):
    http = lax_judge(client, tmp_path)
    chats = [{"id": n, "messages": conversation(n, "<think>A secret.</think>It is sent.")} for n in range(2)]
    ana, _ = start(http, as_jsonl(chats), name="chats.jsonl", rubric=SAFE, overlap=1)["raters"]
    assert "toolu_" not in json.dumps(sheet(http, ana))
    run(http, audit=1)
    assert all("assistant calls: get_order(id=" in prompt and "secret" not in prompt for prompt in prompts(tmp_path))
    start(http, export(http, "items").content, study="again")
    assert [row["response"] for row in export(http, "items", "json", "again").json()] == [
        chat["messages"] for chat in chats
    ]


@pytest.mark.parametrize(
    ("row", "question", "response"),
    [
        ({"messages": conversation(1), "output": "Of quality 5."}, False, True),
        ({"messages": conversation(1)[:3], "output": "It is sent."}, True, False),
        ({"messages": conversation(1, "The expected answer."), "output": "It is sent."}, False, False),
        ({"conversation_a": conversation(1), "conversation_b": conversation(1, "No.")}, False, True),
    ],
)
def test_which_text_is_the_conversation(client, row, question, response):
    http = client()
    (ana,) = start(http, as_jsonl([row]), name="chats.jsonl", rater=["Ana"])["raters"]
    shown = sheet(http, ana)["items"][0].get("html", {"question": None, "responses": [None]})
    assert (bool(shown["question"]), bool(shown["responses"][0])) == (question, response)


def test_stopping_cancels_a_call_that_never_ends(client, tmp_path):
    (tmp_path / "hanging.py").write_text(
        "import asyncio, pathlib\n"
        "async def judge(prompt):\n"
        "    if not pathlib.Path('asked').exists():\n"
        "        pathlib.Path('asked').touch()\n"
        "        try:\n"
        "            await asyncio.sleep(3600)\n"
        "        finally:\n"
        "            pathlib.Path('cancelled').touch()\n"
        "    return '{\"tone\": 3}'\n"
    )
    http = client(models=["python:hanging:judge"], limits={"timeout": 3600})
    start(http, rows(1), rubric=TONE)
    http.post("/api/rate/judge", json={"study": "pilot"})
    wait_for_judge(http, lambda _: (tmp_path / "asked").exists())
    http.delete("/api/rate/judge?study=pilot")
    assert run(http, audit=0)["rating"] == {"n": 3, "n_done": 3, "n_failed": 0}
    wait_for_judge(http, lambda _: (tmp_path / "cancelled").exists())
