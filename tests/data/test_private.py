"""The store, the cache and runs are their owner's alone, and git passes over them and nothing else."""

import os
import subprocess
from pathlib import Path

import pytest

import textgauge as tg
from textgauge.data.writing import write_atomically
from textgauge.store.database import Store

SUITE = {"test_cases": [{"id": 1, "input": "a", "expected": "A"}]}


@pytest.fixture(autouse=True)
def _open_umask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = os.umask(0)
    yield
    os.umask(earlier)


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize("repository_first", [True, False])
@pytest.mark.parametrize(("cache", "results"), [(True, "results"), ("my [data]", "my [data]")])
def test_what_is_stored_is_private_and_ignored(repository_first, cache, results):
    Path("my [data]").mkdir(0o755)
    theirs = {Path("my [data]", name) for name in (".gitignore", "notes.txt", "log*.db.md", "log1.db")}
    for path in theirs:
        path.write_text("*.pyc")
    if repository_first:
        git("init", "-q")
    exposed = []

    def look(output):
        ours = {path for path in Path().rglob("*") if ".git" not in path.parts} - theirs - {Path("my [data]")}
        exposed.extend(path for path in ours if mode(path) != (0o700 if path.is_dir() else 0o600))
        return True

    with Store("my [data]/log*.db").writing():
        assert Path("my [data]/log*.db-wal").exists()
        suite = SUITE | {"checks": [look]}
        tg.run_suite(suite, str.upper, prompt="{input}", cache=cache, results=results, app_version="1")
        look(None)
        git("init", "-q")
        seen = git("ls-files", "--others", "--exclude-standard").splitlines()
    assert (exposed, mode("my [data]")) == ([], 0o755)
    assert set(map(Path, seen)) == theirs
    content = Path("my [data]/.gitignore").read_text()
    assert content == "*.pyc" if repository_first else content.startswith("*.pyc\n")


def test_an_older_store_is_made_private_once():
    released = Path(__file__).parents[1] / "fixtures/store-1/first/store.sqlite3"
    Path("old.db").write_bytes(released.read_bytes())
    Store("old.db")
    assert mode("old.db") == 0o600
    Path("old.db").chmod(0o660)
    Store("old.db")
    assert mode("old.db") == 0o660


def test_an_older_store_that_cannot_be_written_is_still_read(monkeypatch):
    released = (Path(__file__).parents[1] / "fixtures/store-1/first/store.sqlite3").read_bytes()
    Path("old.db").write_bytes(released)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert len(list(tg.FeedbackLog("old.db").export())) == 8
    assert Path("old.db").read_bytes() == released


def test_the_draft_of_a_private_file_is_private_too():
    def pieces():
        yield oct(mode(next(Path().glob(".*.tmp"))))

    Path("export.jsonl").touch(0o600)
    write_atomically("export.jsonl", pieces())
    assert Path("export.jsonl").read_text() == "0o600"
