import json
import sqlite3
import time
from contextlib import closing

import pytest

import textgauge as tg
from textgauge.store.database import Store

DAY = "2026-03-01"


@pytest.fixture(autouse=True)
def _sqlite_that_leaves_deleted_text(monkeypatch):
    """Debian builds SQLite to overwrite what is deleted. Most others do not, and these tests must hold there."""
    connect = sqlite3.connect

    def plain(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA secure_delete = OFF")
        return db

    monkeypatch.setattr(sqlite3, "connect", plain)


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("textgauge.db*"))


def test_a_users_text_leaves_the_file(cli, load, log, tmp_path):
    theirs = [
        {"id": "SECRET-1", "comment": "SECRET, before its interaction"},
        {"id": "SECRET-1", "time": DAY, "user": "SECRET-ann", "input": "SECRET " * 5000, "tags": "SECRET"},
        {"id": "SECRET-1", "comment": "SECRET, on second thoughts"},
        {"id": "SECRET-2", "user": "SECRET-ann", "comment": "SECRET, still waiting"},
        {"id": "SECRET-2", "rating": 1},
        {"id": "SECRET-3", "time": DAY, "output": "SECRET, and only its feedback says whose"},
        {"id": "SECRET-3", "user": "SECRET-ann", "thumbs": "down"},
        {"id": "0", "user": "SECRET-ann", "comment": "SECRET, about another's interaction"},
    ]
    others = [{"id": number, "time": DAY, "user": "bob", "input": "kept " * 50, "rating": 5} for number in range(300)]
    with closing(sqlite3.connect(tmp_path / "textgauge.db")) as idle:  # while it is open, the log stays
        idle.execute("SELECT 1 FROM about").fetchall()
        load([*others[:150], *theirs, *others[150:]])
        result = cli("feedback", "delete", "--user", "SECRET-ann", "--format", "json").json
        assert (result["interactions"], result["feedback"], result["warnings"]) == (2, 6, [])
        assert b"SECRET" not in on_disk(tmp_path)
    report = log.report()
    assert (report.interactions, report.outcomes["rating"].n, report.waiting) == (300, 300, 0)


def test_feedback_that_cannot_be_traced_to_anyone_is_pointed_out(log):
    log.record(id="late", comment="whose?")
    assert "names no user" in log.delete(user="ann").warnings[0]


def test_a_reader_delays_the_erasing_and_a_second_run_ends_it(tmp_path):
    store = Store(tmp_path / "textgauge.db", timeout=0.05)
    log = tg.FeedbackLog(store)
    log.record(id="a", time=DAY, user="ann", input="SECRET")
    with store.reading() as db:
        db.execute("SELECT 1 FROM interactions").fetchall()
        with pytest.raises(tg.TextgaugeError, match="still in the file"):
            log.delete(user="ann")
    assert log.delete(user="ann").interactions == 0
    assert b"SECRET" not in on_disk(tmp_path)


def test_deleting_by_age(log, tmp_path):
    old, fresh = time.time() - 91 * 86400, time.time() - 89 * 86400
    log.record(id="old", time=old, input="SECRET")
    log.record(id="old", time=fresh, comment="SECRET")
    log.record(interaction_id="lost", time=old, comment="SECRET")
    log.record(id="fresh", time=fresh, thumbs="up")
    log.record(id="waiting", comment="UNTIMED")
    deleted = log.delete(older_than="90d")
    assert (deleted.interactions, deleted.feedback, log.report().waiting) == (1, 2, 1)
    assert b"SECRET" not in on_disk(tmp_path)
    log.delete(older_than=time.time() + 5)
    assert b"UNTIMED" not in on_disk(tmp_path)


@pytest.mark.parametrize(
    "options", [[], ["--user", ""], ["--user", "ann", "--older-than", "1d"], ["--older-than", "90"]], ids=str
)
def test_an_unclear_deletion_is_refused(cli, log, options):
    log.record(id="a", time=DAY, user="ann")
    assert cli("feedback", "delete", *options).error
    assert log.report().interactions == 1


def test_the_result_can_go_to_a_file_but_not_over_the_store(cli, log, tmp_path):
    log.record(id=1, time="2026-03-01", user="ann")
    assert "would overwrite it" in cli("feedback", "delete", "--user", "ann", "-o", "textgauge.db").error
    assert cli("feedback", "delete", "--user", "ann", "-o", "receipt.json").out == ""
    assert json.loads((tmp_path / "receipt.json").read_text())["interactions"] == 1


def test_an_old_log_does_not_bring_a_user_back_but_they_may_return(load, log, tmp_path):
    imported = [
        {"id": "SECRET-1", "time": DAY, "user": "SECRET-ann", "input": "SECRET"},
        {"id": "SECRET-1", "comment": "SECRET, under no name"},
        {"id": "SECRET-2", "time": DAY, "output": "SECRET"},
        {"id": "SECRET-2", "user": "SECRET-ann", "thumbs": "down"},
        {"id": "b", "time": DAY, "user": "bob"},
        {"id": "b", "user": "SECRET-ann", "comment": "SECRET, about another's interaction"},
    ]
    never_imported = [
        {"id": "SECRET-3", "comment": "SECRET, before its interaction"},
        {"id": "SECRET-3", "time": DAY, "user": "SECRET-ann", "input": "SECRET"},
        {"id": "SECRET-3", "comment": "SECRET, after it"},
    ]
    load(imported)
    log.delete(user="SECRET-ann")
    result = load(imported)
    assert (result["added"], result["deleted"], len(result["warnings"])) == (0, 5, 1)
    load(never_imported)
    assert [event["id"] for event in log.export()] == ["b"]
    assert b"SECRET" not in on_disk(tmp_path)
    assert log.record(id="new", time=time.time() + 1, user="SECRET-ann")
    assert log.record(id="new", user="SECRET-ann", thumbs="up")


def test_the_replies_about_a_user_leave_the_cache(cli, log, tmp_path):
    texts = {"ann": "My card is 4111, 请退款", "bob": "Where is my order?"}
    calls = []

    def judge(prompt):
        calls.append(prompt)
        return json.dumps({"tone_reasoning": "SECRET in other words" if "4111" in prompt else "Fine", "tone": 3})

    def grade_all(**cache):
        with tg.Judge(judge, {"criteria": ["tone"]}, app_version="1", **cache) as grader:
            for text in texts.values():
                grader.grade(text, "Sorry.")

    for user, text in texts.items():
        log.record(id=user, time=DAY, user=user, input=[{"role": "user", "content": text}], output="Sorry.")
    grade_all()
    grade_all(cache="elsewhere")
    assert "no reply cache" in cli("feedback", "delete", "--user", "ann", "--cache", "misspelt").error
    assert cli("feedback", "delete", "--user", "ann", "--cache", "elsewhere", "-f", "json").json["cached_replies"] == 2
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
    calls.clear()
    grade_all()
    assert ["4111" in prompt for prompt in calls] == [True]


def test_a_cached_reply_of_unknown_origin_goes_too(cli, log, tmp_path):
    (tmp_path / ".textgauge/cache").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / ".textgauge/cache/replies.sqlite3")) as db:
        db.executescript("""CREATE TABLE replies (key, reply); INSERT INTO replies VALUES ('k', '{"text": "Hm"}')""")
    log.record(id="a", time=DAY, user="ann", input="Hello")
    assert log.delete(user="ann").cached_replies == 1


def test_the_verdicts_about_a_user_leave_a_stopped_judge_command(cli, log, write, tmp_path):
    texts = {"ann": "My card is 4111, please refund", "bob": "Where is my order?", "cy": "Is the shop open?"}
    for user, text in texts.items():
        log.record(id=user, time=DAY, user=user, input=text, output="Sorry.")
    reply = "{'tone_reasoning': 'SECRET' if '4111' in prompt else 'KEPT', 'tone': 3}"
    write("marks.py", f"import json\ndef judge(prompt): return json.dumps({reply})\n")
    table = write("answers.jsonl", [{"question": text, "response": "Sorry."} for text in texts.values()])
    options = ["--model", "python:marks.py:judge", "--rubric", write("r.json", '{"criteria": ["tone"]}')]
    assert cli("judge", "grade", table, *options, "--concurrency", 1, "--max-calls", 2).status == 3

    def kept():
        return b"".join(path.read_bytes() for path in tmp_path.glob(".textgauge/unfinished/*"))

    assert b"SECRET" in kept()
    assert log.delete(user="ann").cached_replies == 1
    assert (b"SECRET" in kept(), b"KEPT" in kept()) == (False, True)
