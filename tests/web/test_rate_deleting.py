import pytest

import textgauge as tg
from tests.web import rating


@pytest.mark.parametrize(("task", "has_ids"), [("score", True), ("score", False), ("pick", True)])
def test_a_deleted_users_texts_leave_a_round_and_it_goes_on(client, tmp_path, task, has_ids):
    log, rows = tg.FeedbackLog(tmp_path / "textgauge.db"), rating.rows(4)
    for row in rows:
        row["question"] = row["question"].replace("Question 2?", "SECRET\r\nQuestion 2?")
        if row["model"] == "zebra-large":
            user = "ann" if row["id"] == "case-2" else "bob"
            log.record(id=row["id"], time="2026-03-01", user=user, input=row["question"], output=row["output"])
        if not has_ids:
            del row["id"]
    with client(models=[rating.with_judge(tmp_path)]) as http:
        ana, ben = rating.start(http, rows, task=task, rubric=rating.TONE, overlap=1)["raters"]
        rating.rate(http, ana)
        http.post("/api/rate/judge", json={"study": "pilot", "audit": 0})
        rating.wait_for_judge(http)
        assert log.delete(user="ann").round_items == 3
        assert b"SECRET" not in b"".join(path.read_bytes() for path in tmp_path.glob("textgauge.db*"))
        assert len(rating.sheet(http, ben)["items"]) == 9
        rating.rate(http, ben)
        assert [(rater["n_done"], rater["n"]) for rater in rating.status(http)["raters"]] == [(9, 9)] * 2
        assert len(rating.export(http, "ratings" if task == "score" else "votes").text.splitlines()) == 1 + 18
        log.delete(user="bob")
        assert rating.sheet(http, ana)["items"] == []
        assert rating.status(http)["raters"][0]["n"] == 0
        assert http.get("/api/rate/studies").status_code == 200


def test_a_deleted_items_number_is_never_given_to_another(client, tmp_path):
    """A page that is still open may send an answer under that number."""
    log = tg.FeedbackLog(tmp_path / "textgauge.db")
    with client() as http:
        ana, _ = rating.start(http, rating.rows(8), rubric=rating.TONE, overlap=0)["raters"]
        before = rating.sheet(http, ana)["items"]
        last = before[-1]
        log.record(id="a", time="2026-03-01", user="ann", input=last["question"], output=last["responses"][0])
        assert log.delete(user="ann").round_items == 3
        http.delete("/api/rate/link", params={"study": "pilot", "rater": "Ben"})
        assert http.post("/api/rate/raters", json={"study": "pilot"}).status_code == 200
        assert len(rating.sheet(http, ana)["items"]) == 21
        assert rating.put(http, ana, last["number"], tone=1).json()["error"]["place"] == "item"
