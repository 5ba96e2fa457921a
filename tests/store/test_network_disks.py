"""The store, the reply cache and the journal on a disk that the table of mounts calls NFS."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from tests.store.test_database import add, names
from textgauge.data import sqlite_files
from textgauge.models.cache import InUseError, ReplyStore
from textgauge.models.chat import Reply
from textgauge.models.forgetting import forget
from textgauge.store.database import Store, StoreError, erase_deleted


@pytest.fixture
def share(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "share"
    (folder / "scratch").mkdir(parents=True)
    monkeypatch.setattr(sqlite_files, "_mounts", lambda: {"/": False, str(folder): True, f"{folder}/scratch": False})
    return folder


def mode_of(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


def test_the_nearest_mount_decides_wherever_a_link_lies(share, tmp_path):
    (tmp_path / "link.db").symlink_to(share / "a.db")
    paths = [share / "a/b.db", tmp_path / "link.db", share / "scratch/a.db", tmp_path / "shared/a.db"]
    assert list(map(sqlite_files.is_on_network_disk, paths)) == [True, True, False, False]


def test_this_machine_lists_its_mounts():
    assert "/" in sqlite_files._mounts()


def test_sqlite_opens_the_address_of_a_unc_path(tmp_path):
    path = Store(tmp_path / "a #1?é%20.db").path
    unc = PureWindowsPath(f"/{path}")  # POSIX reads //tmp/a as /tmp/a
    assert unc.drive.startswith("\\\\")
    with closing(sqlite3.connect(sqlite_files.address(unc, "mode=rw"), uri=True)) as db:
        assert db.execute("SELECT count(*) FROM about").fetchone() == (1,)


def test_writers_take_turns_without_the_log(share):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add(Store(share / "a.db"), str(number)), range(12)))
    store = Store(share / "a.db")
    erase_deleted(store)
    assert sorted(map(int, names(store))) == list(range(12))
    assert mode_of(store.path) == "delete"


def test_a_copied_store_leaves_the_log_and_the_file_server_does_not_bring_it_back(share, tmp_path):
    add(Store(tmp_path / "a.db"), "a")
    assert mode_of(tmp_path / "a.db") == "wal"
    shutil.copy(tmp_path / "a.db", share)
    assert names(Store(share / "a.db")) == ["a"]
    shutil.copy(share / "a.db", tmp_path / "served.db")
    assert mode_of(Store(tmp_path / "served.db").path) == "delete"


def test_one_who_may_only_read_still_waits_for_a_writer(share, monkeypatch):
    store = Store(share / "a.db", timeout=0.05)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert names(store) == []
    with closing(sqlite3.connect(store.path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="kept this store locked"):
            names(store)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(("where", "mode"), [(".", "delete"), ("scratch", "wal")])
def test_replies_are_kept_in_the_mode_of_their_disk(share, where, mode, exclusive):
    path = Path(share, where, "replies.sqlite3")
    with closing(ReplyStore(path, exclusive=exclusive)) as replies:
        replies.put("key", Reply("my secret plan"), {"prompt": "say it"})
        if exclusive:
            with pytest.raises(InUseError):
                ReplyStore(path, exclusive=True)
    assert mode_of(path) == mode
    with closing(ReplyStore(path)) as replies:
        assert replies.find(["key"])["key"].text == "my secret plan"
    assert forget(path, ["my secret plan"]) == 1
    assert [file.name for file in path.parent.glob("replies*")] == [path.name]
