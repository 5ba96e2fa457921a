"""Who gets what, what a link allows, and what becomes of the answers."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from tests.web.rating import SYSTEMS, TONE, export, put, quality, rate, result, rows, sheet, start, status
from textgauge.store import migrations
from textgauge.store.database import Store

ANA = {"study": "pilot", "rater": "Ana"}


def questions(http, rater):
    return Counter(item["question"] for item in sheet(http, rater)["items"])


def test_the_set_share_goes_to_everyone_and_the_rest_is_split_by_whole_items(client):
    http = client()
    raters = start(http, rows(40), rater=["Ana"], raters=2, overlap=0.25)["raters"]
    assert [rater["name"] for rater in raters] == ["Ana", "Rater 1", "Rater 2"]
    own = [questions(http, rater) for rater in raters]
    assert [(len(asked), set(asked.values())) for asked in own] == [(20, {3})] * 3
    assert Counter(Counter(question for asked in own for question in asked).values()) == {3: 10, 1: 30}


def test_order_and_sides_are_each_raters_own_and_the_side_shown_is_recorded(client):
    http = client()
    raters = start(http, rows(20), task="pick", overlap=1)["raters"]
    ana, ben = ([(x["question"], *map(quality, x["responses"])) for x in sheet(http, y)["items"]] for y in raters)
    assert [item[0] for item in ana] != [item[0] for item in ben]
    assert set(ana) != set(ben)
    assert sum(first > second for _, first, second in ana) == 30
    for number in range(1, 61):
        put(http, raters[0], number, winner="a")
    votes = export(http, "votes", "json").json()
    assert [(SYSTEMS[x["system_a"]], SYSTEMS[x["system_b"]], x["winner"]) for x in votes] == [
        (first, second, "system_a") for _, first, second in ana
    ]


@pytest.mark.parametrize("task", ["score", "pick"])
def test_nothing_that_a_rater_gets_depends_on_systems_or_other_answers(client, task):
    http = client()
    ana, ben = start(http, rows(5), task=task, overlap=1, study="zebra against yak")["raters"]
    before = http.get(f"/api{ana['link']}").content
    rate(http, ben)
    assert http.get(f"/api{ana['link']}").content == before
    seen = before.decode() + http.get(ana["link"]).text + put(http, ana, 1, x=1).text + put(http, ana, 99, x=1).text
    assert [word for word in ("zebra", "yak", "xerus", "case-", "Ben", 'href="/rate') if word in seen] == []
    items = sheet(http, ana)["items"]
    assert [item["number"] for item in items] == list(range(1, 16))
    assert {tuple(item) for item in items} == {("number", "question", "reference", "context", "responses", "answers")}


@pytest.mark.parametrize(
    ("task", "number", "answers", "code"),
    [
        *(("score", 1, {"accuracy": 3, "clarity": value}, 422) for value in (0, 6, 2.5, "3", True, [3], 10**400)),
        ("score", 1, {"overall": 3}, 422),
        ("score", 1, {"winner": "a"}, 422),
        ("score", 1, {}, 422),
        ("pick", 1, {"winner": "zebra-large"}, 422),
        ("pick", 1, {"winner": 1}, 422),
        *(("score", number, {"accuracy": 3}, 404) for number in (0, -1, 4, 10**30)),
    ],
)
def test_a_bad_answer_stores_nothing(client, task, number, answers, code):
    http = client()
    ana, _ = start(http, rows(2), task=task, overlap=0)["raters"]
    assert put(http, ana, number, **answers).status_code == code
    assert status(http)["revision"] == 0
    assert not any(item["answers"] for item in sheet(http, ana)["items"])


def test_an_answer_can_be_repeated_changed_and_taken_back(client):
    http = client()
    ana, _ = start(http, rows(2))["raters"]
    for answers, done in [
        ({"accuracy": 1, "clarity": 2}, 0),
        ({"clarity": 2, "relevance": 3, "completeness": 4}, 1),
        ({"accuracy": 5}, 1),
        ({"clarity": None}, 0),
    ]:
        assert put(http, ana, 2, **answers).status_code == 204
        assert status(http)["raters"][0]["n_done"] == done
    assert sheet(http, ana)["items"][1]["answers"] == {"accuracy": 5, "relevance": 3, "completeness": 4}
    assert len(export(http, "ratings", "json").json()) == 3


def test_a_link_can_be_withdrawn_and_replaced_without_losing_answers(client):
    http = client()
    assert http.get("/rater/0123").status_code == 404  # there is no store yet
    old, _ = start(http, rows(4))["raters"]
    rate(http, old, most=2)
    before = sheet(http, old)
    assert http.delete("/api/rate/link", params=ANA).json()["raters"][0] == old | {"link": None, "n_done": 2}
    new = http.post("/api/rate/link", json=ANA).json()["raters"][0]
    for answer in (http.get(old["link"]), http.get(f"/api{old['link']}"), put(http, old, 1, accuracy=1)):
        assert (answer.status_code, "ask the organiser" in answer.text.lower()) == (404, True)
    assert sheet(http, new) == before


def test_a_later_rater_takes_over_only_what_nobody_has_begun(client):
    http = client()
    ana, ben = start(http, rows(20), rubric=TONE, overlap=0.1)["raters"]
    rate(http, ana, most=4)
    open_page = sheet(http, ana)["items"]
    cy = http.post("/api/rate/raters", json={"study": "pilot", "names": [""]}).json()["raters"][2]
    own = [set(questions(http, rater)) for rater in (ana, ben, cy)]
    assert (cy["name"], len(set.intersection(*own)), sum(map(len, own))) == ("Rater 1", 2, 18 + 3 * 2)
    assert len(own[2]) >= 2 + 4
    assert {item["question"] for item in open_page[:4]} <= own[0]
    for item in open_page:  # a page that was open before still saves all its answers
        assert put(http, ana, item["number"], tone=3).status_code == 204
    assert len(sheet(http, ana)["items"]) == len(open_page)


def test_what_a_withdrawn_rater_left_can_be_shared_out(client):
    http = client()
    ana, ben = start(http, rows(10), rubric=TONE, overlap=0)["raters"]
    rate(http, ana, most=4)
    assert http.delete("/api/rate/link", params=ANA).json()["n_stranded"] == 11
    assert http.post("/api/rate/raters", json={"study": "pilot"}).json()["n_stranded"] == 0
    rate(http, ben)
    assert (status(http)["n_rated"], len(export(http, "ratings", "json").json())) == (30, 30)
    late = http.post("/api/rate/raters", json={"study": "pilot", "names": ["Cy"]}).json()["raters"][2]
    assert late["n"] == 15  # a second opinion, as nothing else is left


def test_the_results_are_those_of_the_commands(client, cli, write):
    http = client()
    ana, ben = start(http, rows(8), overlap=0.5, rubric='{"criteria": {"tone": 3, "=score": "0-5"}}')["raters"]
    rubric = write("rubric.json", http.get("/api/rate/export?study=pilot&table=rubric").content)
    assert "nobody has rated" in cli("ratings", "summary").error
    assert "first score" in result(http, "summary")["waiting"]
    assert http.get("/api/rate/export?study=pilot&table=ratings").status_code == 409
    rate(http, ana)
    assert "two raters" in result(http, "agreement")["waiting"]
    rate(http, ben, off=1)
    for part in ("summary", "agreement"):
        found = result(http, part)["result"]
        assert found == cli("ratings", part, "--study", "pilot", "-f", "json").json
        for format in ("csv", "json"):
            file = write(f"out.{format}", export(http, "ratings", format).content)
            assert found == cli("ratings", part, file, "--rubric", rubric, "-f", "json").json
    assert [system["name"] for system in result(http, "summary")["result"]["systems"]] == list(SYSTEMS)


def test_picks_between_systems_that_are_called_after_the_sides(client, cli, write):
    http = client()
    pairs = [{"system_a": "system_a", "system_b": "system_b", "a": "quality 1.", "b": "quality 5."}] * 6
    for rater in start(http, pairs, task="pick", overlap=1)["raters"]:
        rate(http, rater)
    found = result(http, "ranking")["result"]
    assert found == cli("ratings", "rank", "-f", "json").json
    assert found == cli("ratings", "rank", write("votes.csv", export(http, "votes").content), "-f", "json").json
    assert [(x["name"], x["wins"]) for x in found["criteria"]["winner"]["systems"]] == [
        ("system_b", 12),
        ("system_a", 0),
    ]


def test_a_study_imported_before_there_were_rounds_shows_its_results(client, cli, write, monkeypatch):
    with monkeypatch.context() as earlier:
        later = ("ratings/rounds", "ratings/last_numbers")
        steps = {name: step for name, step in migrations.MIGRATIONS.items() if name not in later}
        earlier.setattr(migrations, "MIGRATIONS", steps)
        file = write("r.csv", ["item,rater,score", "1,a,1", "1,b,2", "2,a,4", "2,b,4"])
        assert cli("ratings", "import", file, "--study", "old").status == 0
    http = client()
    assert result(http, "agreement", "old")["result"] == cli("ratings", "agreement", "-f", "json").json
    assert [(x["name"], x["task"]) for x in http.get("/api/rate/studies").json()["studies"]] == [("old", None)]
    assert http.post("/api/rate/raters", json={"study": "old", "names": ["Ana"]}).status_code == 409
    assert http.get("/api/rate/results/export?study=old&format=pdf").content.startswith(b"%PDF")
    assert http.get("/api/rate/results?study=new&part=summary").status_code == 404


def test_a_deleted_study_leaves_nothing(client):
    http = client()
    ana, _ = start(http, rows(2))["raters"]
    rate(http, ana)
    assert http.delete("/api/rate/study?study=pilot").status_code == 204
    with closing(sqlite3.connect(Store().path)) as db:
        for table in ("rounds", "subjects", "raters", "assignments", "ratings"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
