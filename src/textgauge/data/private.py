"""Files and folders that only their owner can read, from their first byte, and that git passes over."""

import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

FILE_MODE = 0o600
_FOLDER_MODE = 0o700
_IGNORE_FILE = ".gitignore"
_PATTERN_CHARACTER = re.compile(r"[\\*?\[\] ]")

# Closing a file drops every lock that the process holds on it, so no thread may open a database that is being made.
_creating = threading.Lock()


def open_private(path: str | Path, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, FILE_MODE)


def create_private_file(path: Path) -> bool:
    """Make an empty file, and return True, unless there is one. SQLite gives its side files the database's mode."""
    with _creating, suppress(FileExistsError):
        os.close(open_private(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        return True
    return False


def create_private_folder(folder: Path, ignored: Sequence[str] = ()) -> bool:
    """Make the folder and any parents, and return True, unless it exists: then it may be the user's, and is left alone.

    `ignored` are git's patterns for what textgauge will put into it.
    """
    if not folder.parent.exists():
        create_private_folder(folder.parent)
    try:
        folder.mkdir(_FOLDER_MODE)
    except FileExistsError:
        if not folder.is_dir():
            raise
        return False
    if ignored:
        with open(folder / _IGNORE_FILE, "w", encoding="utf-8", opener=open_private) as file:
            file.writelines(f"/{pattern}\n" for pattern in (_IGNORE_FILE, *ignored))
    return True


def database_files(name: str) -> list[str]:
    """An SQLite file, and those that SQLite keeps beside it."""
    return [name + suffix for suffix in ("", "-wal", "-shm", "-journal")]


def make_private(folder: Path, names: Sequence[str]) -> None:
    """Close to other users those of these files that exist and are this user's."""
    for name in names:
        with suppress(OSError):
            if (folder / name).is_file() and (mode := (folder / name).stat().st_mode) & 0o077:
                (folder / name).chmod(mode & 0o700)


def ignore_in_git(folder: Path, names: Sequence[str]) -> None:
    """Have git pass over these files of a folder, and no others.

    In a repository they go into .git/info/exclude, which changes no file of the user's. Elsewhere they go into the
    folder's .gitignore, for a repository that is made later.
    """
    import subprocess

    def git(*arguments: str) -> list[str]:
        with suppress(OSError):  # git is not installed
            done = subprocess.run(["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
            return os.fsdecode(done.stdout).splitlines()
        return []

    if len(git("check-ignore", "--no-index", "--", *names)) == len(names):
        return
    found = git("rev-parse", "--git-path", "info/exclude", "--show-prefix")
    listing, prefix = (folder / found[0], found[1]) if len(found) == 2 else (folder / _IGNORE_FILE, "")
    patterns = (_PATTERN_CHARACTER.sub(r"\\\g<0>", f"/{prefix}{name}").replace("\n", "?") for name in names)
    with suppress(OSError):  # a list that cannot be written must not cost the user their work
        listing.parent.mkdir(exist_ok=True)
        if not listing.is_symlink():
            _add_lines(listing, list(map(os.fsencode, patterns)))


def _add_lines(path: Path, lines: Sequence[bytes]) -> None:
    with path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        present = set(content.splitlines())
        if missing := [line + b"\n" for line in lines if line not in present]:
            file.writelines([b"\n", *missing] if content and not content.endswith(b"\n") else missing)
