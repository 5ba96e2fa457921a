import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from textgauge.errors import InputError
from textgauge.store import migrations
from textgauge.store.database import Store, StoreError

OPENING = "import os, sys; from textgauge.store.database import Store; store = Store(sys.argv[1])\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a store?#é.db"


def add(store, *names):
    with store.writing() as db:
        db.executemany("INSERT INTO studies (name) VALUES (?)", [(name,) for name in names])


def names(store):
    with store.reading() as db:
        return [name for (name,) in db.execute("SELECT name FROM studies ORDER BY id")]


def test_a_new_store_names_its_format_and_is_one_file(path):
    store = Store(path)
    add(store, "a")
    with store.reading() as db:
        assert db.execute("SELECT format FROM about").fetchall() == [("textgauge.store/1",)]
        assert db.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
    assert names(Store(path, create=False)) == ["a"]
    assert list(path.parent.glob("[!.]*")) == [path]


def test_the_default_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TEXTGAUGE_STORE", raising=False)
    assert Store().path == tmp_path / "textgauge.db"
    monkeypatch.setenv("TEXTGAUGE_STORE", "other.db")
    assert Store().path == tmp_path / "other.db"


def test_reading_makes_no_store(path):
    with pytest.raises(InputError, match="no store here"):
        Store(path, create=False)
    assert not path.exists()


def test_threads_create_and_write_at_once(path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: add(Store(path), str(number)), range(40)))
    assert sorted(map(int, names(Store(path)))) == list(range(40))


def test_processes_create_and_write_at_once(path):
    script = OPENING + (
        "for _ in range(10):\n"
        "    with store.writing() as db:\n"
        "        (count,) = db.execute('SELECT count(*) FROM studies').fetchone()\n"
        "        db.execute('INSERT INTO studies (name) VALUES (?)', (count,))"
    )
    children = [subprocess.Popen([sys.executable, "-c", script, path]) for _ in range(3)]
    assert [child.wait() for child in children] == [0, 0, 0]
    assert names(Store(path)) == [str(number) for number in range(30)]


def test_a_failed_transaction_changes_nothing(path):
    store = Store(path, timeout=0.05)
    with pytest.raises(sqlite3.IntegrityError):
        add(store, "a", "a")
    add(store, "b")
    assert names(store) == ["b"]


def test_a_kill_keeps_finished_work_and_no_other(path):
    script = OPENING + (
        "with store.writing() as db: db.execute(\"INSERT INTO studies (name) VALUES ('done')\")\n"
        "with store.writing() as db:\n"
        "    db.executemany('INSERT INTO studies (name) VALUES (?)', [(f'{n:9999}',) for n in range(500)])\n"
        "    os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert names(Store(path)) == ["done"]


def test_a_locked_store_can_be_read_and_says_why_it_cannot_be_written(path):
    store = Store(path, timeout=0.05)
    with store.writing():
        assert names(Store(path, timeout=0.05)) == []
        with pytest.raises(StoreError, match="kept this store locked"):
            add(store, "a")


def test_a_full_disk_leaves_the_store_whole(path):
    def overfill():
        with store.writing() as db:
            db.execute("PRAGMA max_page_count = 1")  # no more pages than it has: SQLite's own "disk is full"
            db.executemany("INSERT INTO studies (name) VALUES (?)", [(f"{n:9999}",) for n in range(50)])

    store = Store(path)
    add(store, "a")
    with pytest.raises(StoreError, match="disk is full"):
        overfill()
    assert names(store) == ["a"]


def test_a_store_in_a_folder_that_cannot_be_written_is_read(path, monkeypatch):
    add(Store(path), "a")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with Store(path).reading() as db:
        assert db.execute("SELECT name FROM studies").fetchall() == [("a",)]
        assert list(path.parent.glob("[!.]*")) == [path]


def run_sql(statement):
    def spoil(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(statement)

    return spoil


def foreign(path):
    path.unlink()
    run_sql("CREATE TABLE customers (name)")(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (foreign, "not a textgauge store"),
        (lambda path: path.write_text("item,rater,score\n" * 20), "not a textgauge store"),
        (lambda path: path.write_text("\n"), "not a textgauge store"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (run_sql("UPDATE about SET format = 'textgauge.store/2'"), "newer textgauge.*store/2"),
        (run_sql("INSERT INTO migrations VALUES ('ratings/later', '9.0')"), "newer textgauge: textgauge 9.0"),
    ],
)
def test_what_is_not_ours_to_change_is_refused_untouched(path, spoil, message):
    Store(path)
    spoil(path)
    before = path.read_bytes()
    with pytest.raises((InputError, StoreError), match=message):
        Store(path)
    assert path.read_bytes() == before


def test_an_older_store_is_brought_up_to_date_wholly_or_not_at_all(path, monkeypatch):
    add(Store(path), "a")
    step = "ALTER TABLE studies ADD COLUMN note TEXT DEFAULT 'none'"
    monkeypatch.setitem(migrations.MIGRATIONS, "ratings/notes", (step, "not SQL"))
    with pytest.raises(sqlite3.OperationalError):
        Store(path)
    monkeypatch.setitem(migrations.MIGRATIONS, "ratings/notes", (step,))
    Store(path)
    with Store(path).reading() as db:
        assert db.execute("SELECT name, note FROM studies").fetchall() == [("a", "none")]
