"""Real processes, a real kill, a real lock, and a limit on the size of files for a full disk."""

import multiprocessing
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import textgauge as tg
from textgauge.store.database import Store

resource = pytest.importorskip("resource", reason="file-size limits need a POSIX system")

WRITER = """
import sys, textgauge as tg
log, name = tg.FeedbackLog(sys.argv[1]), sys.argv[2]
for number in range(int(sys.argv[3])):
    log.record(id=f"{name}-{number}", time=1772357400, output="x" * 5000, thumbs="up", rating=number)
    print(f"{name}-{number}", flush=True)
"""


def is_whole(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def many(count, size):
    return [{"id": number, "time": 1772357400, "user": number % 2, "output": "x" * size} for number in range(count)]


def test_four_writers_and_a_kill_lose_no_acknowledged_event(tmp_path):
    path = tmp_path / "new.db"  # they also race to create it
    victim, *others = writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, path, name, count], stdout=subprocess.PIPE, text=True)
        for name, count in (("victim", "1000000"), ("a", "100"), ("b", "100"), ("c", "100"))
    ]
    try:
        acknowledged = [writer.stdout.readline().strip() for writer in [*others, *[victim] * 20]]
        victim.kill()
        for writer in writers:
            acknowledged += writer.stdout.read().split()
        assert [writer.wait() for writer in writers] == [-9, 0, 0, 0]
    finally:
        for writer in writers:
            writer.kill()
            writer.stdout.close()
    log = tg.FeedbackLog(path)
    stored = {event["id"] for event in log.export() if "id" in event}
    assert len(set(acknowledged)) >= 320
    assert stored >= set(acknowledged)
    assert len(stored) <= len(acknowledged) + 1
    assert [outcome.n for outcome in log.report().outcomes.values()] == [len(stored)] * 2  # none is half there
    assert is_whole(path)


def _record_all(log):
    return sum(log.record(event) for event in many(25, 1))


def test_threads_that_send_the_same_events_add_each_once(log):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(_record_all, [log] * 8)) == 25
    assert log.report().interactions == 25


def test_a_log_can_be_handed_to_a_pool_of_processes(log):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert sum(pool.map(_record_all, [log] * 2)) == 25


def test_a_killed_import_changes_nothing(log, write, tmp_path):
    log.record(id="old", time=1772357400)
    command = [sys.executable, "-m", "textgauge", "feedback", "import", write("big.jsonl", many(10_000, 100))]
    # With a small cache the open transaction shows in the log, so the kill can be timed to fall within it.
    shrink = "import textgauge.feedback.importing as i, textgauge.cli.main as m; i._CACHE_KIB = 10; m.main()"
    journal = tmp_path / "textgauge.db-wal"
    with (
        Store(tmp_path / "textgauge.db").reading() as db,  # keeps the log in place
        subprocess.Popen([sys.executable, "-c", shrink, *command[3:]], cwd=tmp_path) as process,
    ):
        db.execute("SELECT 1 FROM interactions")
        while process.poll() is None and journal.stat().st_size < 20_000:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -9
    assert log.report().interactions == 1
    assert is_whole(tmp_path / "textgauge.db")


def test_a_locked_store_says_so_and_can_still_be_read(tmp_path):
    store = Store(tmp_path / "textgauge.db", timeout=0.05)
    log = tg.FeedbackLog(store)
    log.record(id="old", time=1772357400, user="ann")
    with store.writing():
        for change in (lambda: log.record(id="new", time=1772357400), lambda: log.delete(user="ann")):
            with pytest.raises(tg.TextgaugeError, match=r"textgauge\.db: .*locked\. Nothing was changed"):
                change()
        assert log.report().interactions == 1
    assert log.record(id="new", time=1772357400)


def with_little_room(folder, limit, *arguments):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = [sys.executable, "-B", "-m", "textgauge", "feedback", *arguments]
    done = subprocess.run(command, cwd=folder, preexec_fn=restrict, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "unexpected" not in done.stderr
    return done.stderr


# A row of 2100 bytes takes a page of 4096, so the second limit holds the checked rows but not the store.
@pytest.mark.parametrize("limit", [200_000, 900_000], ids=["while checking", "while writing"])
def test_an_import_to_a_full_disk_changes_nothing(log, write, tmp_path, limit):
    log.record(id="old", time=1772357400)
    error = with_little_room(tmp_path, limit, "import", write("big.jsonl", many(300, 2100)))
    assert "Nothing was changed" in error
    assert "space" in error
    assert ("SQLite" in error) == (limit == 900_000)
    assert log.report().interactions == 1
    assert is_whole(tmp_path / "textgauge.db")


def test_an_export_to_a_full_disk_leaves_the_last_one(load, write, tmp_path):
    load(many(100, 2000))
    assert "cannot be written" in with_little_room(tmp_path, 100_000, "export", "-o", write("all.jsonl", "before"))
    assert (tmp_path / "all.jsonl").read_text() == "before"


def test_recording_to_a_full_store(log, monkeypatch, tmp_path):
    log.record(id="old", time=1772357400)
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 1")  # it takes the present size instead
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(tg.TextgaugeError, match=r"the disk is full\. Nothing was changed"):
            log.record(id="new", time=1772357400, thumbs="down", comment="x" * 50_000)
    assert [event["id"] for event in log.export()] == ["old"]
    assert is_whole(tmp_path / "textgauge.db")
