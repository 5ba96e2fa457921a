import gzip
import io
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import httpx
import pytest
from pypdf import PdfReader

import textgauge as tg
from textgauge.store.database import Store

EVENTS = "/api/feedback/events"
LOG = Path(__file__).parents[2] / "examples/feedback.csv"
FIRST = {"id": "a1", "time": "2026-03-01T09:30:00Z", "userId": "u7", "version": "v2", "input": "Hé", "output": "Hello"}


def stored(path="textgauge.db"):
    return list(tg.FeedbackLog(path).export())


def imported(http, content, name="my log.csv", status=200, **form):
    answer = http.post("/api/feedback/import", files={"files": (name, content)}, data=form)
    assert answer.status_code == status, answer.text
    return answer.json()


def test_events_are_stored_as_the_library_stores_them(client):
    events = [
        {"id": "b", "thumbs": "up"},
        FIRST,
        FIRST,
        {"id": "a1", "thumbs": "👎", "comment": "Curt", "resolved": "no", "latency_ms": None},
        {"id": 17.0, "time": "2026-03-01 10:00", "input": [{"role": "user"}], "tags": {"lang": "de"}, "latency_ms": 5},
    ]
    http, own = client(), tg.FeedbackLog("own.db", timezone="Asia/Tokyo")
    assert [own.record(event) for event in events] == [True, True, False, True, True]
    assert http.post(EVENTS, json=events[0]).json() == {"added": 1, "duplicates": 0}
    assert http.post(EVENTS, json=events, params={"timezone": "Asia/Tokyo"}).json() == {"added": 3, "duplicates": 2}
    assert stored() == stored("own.db")
    assert http.post(EVENTS, content="\n".join(map(json.dumps, events[:2]))).json() == {"added": 0, "duplicates": 2}
    assert http.post(EVENTS, json=[]).json() == {"added": 0, "duplicates": 0}


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"id": "c", "thumbs": "sideways"}, '"thumbs"'),
        ({"time": FIRST["time"]}, '"id" is missing'),
        ({"id": "c", "time": "01/02/26"}, '"time"'),
        ({"id": "c", "thumbs": "up", "coment": "Fine"}, '"coment"'),
        ({**FIRST, "output": "Another"}, 'another "output"'),  # shows only while it is written
        (None, "not an event"),
    ],
)
def test_one_bad_event_stops_them_all_and_is_named(client, bad, words):
    http = client()
    answer = http.post(EVENTS, json=[FIRST, bad, {"id": "z", "rating": 1}])
    error = answer.json()["error"]
    assert (answer.status_code, error["place"]) == (422, "events[1]")
    assert words in error["cause"]
    assert "--field" not in error["fix"]
    assert stored() == []


@pytest.mark.parametrize(
    "body",
    ["", "{", "id=a1", '{"id": 1, "id": 2}', "[" * 50_000, b'{"id": "\xe9"}', '{"id": 1, "rating": 1e999}', "7"],
    ids=lambda body: repr(body[:20]),
)
def test_a_body_that_is_no_event_is_refused(client, body):
    assert client().post(EVENTS, content=body).status_code == 422


def test_a_locked_store_says_to_try_again(client, monkeypatch):
    http = client()
    monkeypatch.setattr(http.app.state.workbench, "store", lambda: Store(timeout=0.01))
    with closing(sqlite3.connect(Store().path)) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = http.post(EVENTS, json=FIRST)
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "2")
    assert http.post(EVENTS, json=FIRST).json()["added"] == 1


def test_looking_creates_no_store(client, tmp_path):
    http = client()
    assert http.get("/feedback").status_code == 200
    assert http.get("/api/feedback/names").json() == {"empty": True, "versions": [], "tags": [], "outcomes": []}
    for route in ("report", "events", "sample", "cases"):
        assert http.get(f"/api/feedback/{route}").status_code == 404
    assert list(tmp_path.iterdir()) == []


def test_the_report_and_its_files_are_the_command_lines(client, cli):
    http = client()
    answer = imported(http, gzip.compress(LOG.read_bytes()))
    assert answer == cli("feedback", "import", LOG, "--store", "own.db", "-f", "json").json | {"html": ""}
    assert http.get("/api/feedback/names").json()["tags"] == ["orders", "refunds"]
    selection = {"since": "2026-03-02", "tag": "orders", "timezone": "Asia/Tokyo"}
    questions = {"split": "v1=50,v2=50", "control": "v2", "recent": "1d", "lower_is_better": "resolved", "level": 0.9}

    def both(route, asked, command, *more):
        flags = [word for name, value in asked.items() for word in (f"--{name.replace('_', '-')}", value)]
        return http.get(f"/api/feedback/{route}", params=asked).text, cli("feedback", command, *flags, *more).out

    for asked in ({"format": "csv"}, {"format": "json", **selection, **questions}):
        ours, theirs = both("report/export", asked, "report", "--store", "own.db")
        assert ours == theirs != ""
    shown = http.get("/api/feedback/report", params=selection | questions).json()
    assert shown["result"] == json.loads(theirs)
    assert "thumbs up % by day" in shown["html"]["time"]
    assert "Against version v2" in shown["html"]["versions"]
    for route, asked, command in (("events", {}, "export"), ("sample", selection, "sample"), ("cases", {}, "cases")):
        ours, theirs = both(route, asked, command, "--store", "own.db")
        assert ours == theirs != ""
    assert "thumbs up % by day" in http.get("/api/feedback/report/export?format=html").text
    pdf = PdfReader(io.BytesIO(http.get("/api/feedback/report/export?format=pdf").content))
    assert "240 interactions" in pdf.pages[0].extract_text()
    assert http.get("/api/feedback/report?split=v1").json()["error"]["place"] == "Intended split"


def test_an_import_names_the_users_file_and_takes_its_options(client):
    http = client(max_upload=100_000)
    log = "id,when,thumbs,note\n1,01/02/2026,up,a\n2,02/02/2026,sideways,b\n"
    options = {"field": ["time=when"], "date_order": "dmy"}
    error = imported(http, log, "-", 422, **options)["error"]
    assert error["place"] == "-:3"
    assert "“Skip bad rows” imports the good rows" in error["fix"]
    assert stored() == []
    answer = imported(http, log, skip_bad=True, ignore=["note"], **options)
    assert (answer["added"], answer["skipped"]) == (1, 1)
    assert [warning.partition(": ")[0] for warning in answer["warnings"]] == ["skipped my log.csv:3"]
    assert stored()[0]["time"] == "2026-02-01T00:00:00Z"
    imported(http, gzip.compress(b"a" * 200_000), status=413)


def test_what_was_answered_survives_a_kill_among_many_senders(serve):
    server, answered, enough = serve(), [], threading.Event()

    def send(sender):
        with suppress(httpx.TransportError):
            for number in count():
                name = f"{sender}.{number}"
                events = [{**FIRST, "id": f"{name}/{part}"} for part in range(3)] + [FIRST]
                answer = http.post(EVENTS, json=events).raise_for_status().json()
                answered.append((name, answer["added"]))
                if len(answered) >= 200:
                    enough.set()

    http = httpx.Client(base_url=server.url, headers=server.headers, trust_env=False, timeout=120)
    with http, ThreadPoolExecutor(60) as pool:
        senders = [pool.submit(send, sender) for sender in range(60)]
        assert enough.wait(120) or server.kill()
        server.kill()
        assert [sender.result() for sender in senders] == [None] * 60
    server.start()
    ids = [json.loads(line)["id"] for line in server.http.get(EVENTS).text.splitlines()]
    batches = {id.partition("/")[0] for id in ids} - {"a1"}
    assert batches >= {name for name, _ in answered}
    assert len(ids) == 3 * len(batches) + 1  # none in part, and the shared event once
    assert sum(added for _, added in answered) == 3 * len(answered) + 1


def test_senders_that_wait_for_the_store_hold_up_no_page(serve):
    server = serve()
    server.http.post(EVENTS, json=FIRST)
    with closing(sqlite3.connect(server.folder / "textgauge.db")) as other, ThreadPoolExecutor(60) as pool:
        other.execute("BEGIN IMMEDIATE")
        waiting = [pool.submit(server.http.post, EVENTS, json={**FIRST, "id": n}) for n in range(60)]
        for _ in range(5):
            assert server.http.get("/api/feedback/report").json()["result"]["interactions"] == 1
        assert not any(request.done() for request in waiting)
        other.rollback()
        assert [request.result().json()["added"] for request in waiting] == [1] * 60


def test_latency_and_cost_are_charted_across_a_silence(client):
    http = client()
    events = [{"id": day, "time": f"2026-03-{day:02}T09:00:00Z", "latency": day, "cost": 0.5} for day in (1, 2, 9)]
    http.post("/api/feedback/events", json=events).raise_for_status()
    charts = http.get("/api/feedback/report").json()["html"]["time"]
    assert ("Latency by day" in charts, "Cost by day" in charts) == (True, True)


def test_an_import_words_its_options_and_leaves_the_users_text(client):
    http, log = client(), b"id,time,note --ignore\n1,2026-03-01,caf\xe9\n"
    files = [("files", ("a.csv", log)), ("files", ("b.csv", b"id,time\n2,2026-03-01\n"))]
    refused = http.post("/api/feedback/import", files=files, data={"encoding": "cp1252"}).json()["error"]
    assert "one at a time" in refused["fix"]
    (warning,) = http.post("/api/feedback/import", files=files, data={"encoding": "a.csv=cp1252"}).json()["warnings"]
    assert warning.startswith("a.csv: not stored")
    assert "“Columns to leave out”" in warning
    bad = [("files", ("c.csv", b"id,time\n1,as in --recent 7d\n"))]
    refused = http.post("/api/feedback/import", files=bad).json()["error"]
    assert refused["place"].startswith("c.csv")
    assert "'as in --recent 7d'" in refused["cause"]


def test_a_download_says_what_it_leaves_out_in_the_pages_words(client):
    http = client()
    disliked = [FIRST | {"id": f"a{n}", "userId": f"u{n}", "thumbs": "down", "solved": n % 2} for n in range(175)]
    http.post(EVENTS, json=disliked)

    def said(route, **query):
        return json.loads(http.get(f"/api/feedback/{route}", params=query).headers.get("Textgauge-Warnings", "[]"))

    assert said("cases")[0].startswith("the file has 100 of the 175 disliked interactions")
    assert (said("cases", size=175), "5 of the 175 interactions" in said("sample", size=5)[0]) == ([], True)
    imported(http, LOG.read_bytes())
    report = http.get("/api/feedback/report/export?format=html&recent=1d").text
    assert ("“Higher is better”" in report, "command line" in report, "_is_better" in report) == (True, False, False)
