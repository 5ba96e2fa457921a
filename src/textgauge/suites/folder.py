"""A run's folder. It is finished once it has a report; until then the same command goes on with it."""

import json
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

from textgauge.core.to_json import jsonable
from textgauge.data.json_text import load_json
from textgauge.data.writing import encode, write_atomically
from textgauge.errors import InputError
from textgauge.models.cache import InUseError, ReplyStore
from textgauge.suites import formats
from textgauge.suites.prompts import Prompts
from textgauge.suites.results import Record

SETTINGS, CASES, REPORT = "run.json", "cases.jsonl", "report.json"
_JOURNAL = "unfinished.sqlite3"  # every reply as it arrives, and the lock that keeps a second process out
_LONGEST_NAME = 60
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # to str.splitlines, though not to JSON


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def portable(name: str) -> str:
    """
    >>> portable('v1: "a/b".')
    'v1-a-b'
    """
    return re.sub(r"[^\w.+-]+", "-", name)[:_LONGEST_NAME].strip("-.") or "unnamed"


def write_document(path: str | Path, content: Any) -> None:
    write_atomically(path, json.dumps(jsonable(content), indent=2, ensure_ascii=False) + "\n")


def _line(record: Record) -> str:
    try:
        text = json.dumps(record, ensure_ascii=False, allow_nan=False)
    except ValueError:
        text = json.dumps(jsonable(record), ensure_ascii=False)
    return (text if text.isascii() else _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)) + "\n"


class RunFolder:
    def __init__(self, path: Path, journal: ReplyStore, timestamp: str, resumed: bool) -> None:
        self.path = path
        self.journal = journal
        self.timestamp = timestamp
        self.resumed = resumed
        self._lines: dict[int, str] = {}

    @classmethod
    def unfinished(cls, results: Path, identity: str) -> Self | None:
        """This command's latest run that no other process is working on, if it is unfinished.

        One that a later run has overtaken is left alone: its replies may be stale.
        """
        if not any(results.glob(f"*/{_JOURNAL}")):
            return None
        for path in sorted(results.iterdir(), reverse=True):
            settings = _settings_of(path)
            if (settings.get("format"), settings.get("identity")) != (formats.RUN, identity):
                continue
            if not (path / _JOURNAL).exists():
                return None
            with suppress(InUseError):
                folder = cls(path, ReplyStore(path / _JOURNAL, exclusive=True), settings["timestamp"], resumed=True)
                if not (path / REPORT).exists():
                    return folder
                folder.close()  # it was killed between writing its report and tidying up
                return None
        return None

    @classmethod
    def create(cls, results: Path, settings: Mapping[str, Any], prompts: Prompts) -> Self:
        timestamp = now()
        try:
            results.mkdir(parents=True, exist_ok=True)
            for number in count():
                # Runs of one second get a number, placed so that the names still sort by time.
                stamp = re.sub("[-:]", "", timestamp) + (f"z{number:02}" if number else "")
                path = results / f"{stamp}_{portable(prompts.version)}"
                with suppress(FileExistsError):
                    path.mkdir()
                    break
        except OSError as error:
            fix = "name another folder for the results."
            raise InputError(f"a run cannot be stored here: {error.strerror}.", place=str(results), fix=fix) from None
        folder = cls(path, ReplyStore(path / _JOURNAL, exclusive=True), timestamp, resumed=False)
        files = _write_prompts(path, prompts)
        # Last, since it is by this file that another process would take the folder for its own.
        write_document(path / SETTINGS, {"format": formats.RUN, "timestamp": timestamp, **settings, "prompts": files})
        return folder

    def append(self, records: Mapping[int, Record]) -> None:
        """A resumed run starts the file again: it checks the journal's replies anew, and so lists each once."""
        lines = {index: _line(record) for index, record in records.items()}
        try:
            with (self.path / CASES).open("ab" if self._lines else "wb") as file:
                file.write(encode("".join(lines.values())))
        except OSError as error:
            fix = "free some space; the same command then goes on."
            raise InputError(
                f"it cannot be written: {error.strerror}.", place=str(self.path / CASES), fix=fix
            ) from None
        self._lines |= lines

    def finish(self, report: Mapping[str, Any]) -> None:
        """Put the cases in the suites' order, so that two runs diff well."""
        write_atomically(self.path / CASES, "".join(line for _, line in sorted(self._lines.items())))
        write_document(self.path / REPORT, report)

    def close(self) -> None:
        """A finished run needs no journal, and a run that got no reply needs no folder."""
        empty = not self.resumed and not self._lines and self.journal.is_empty()
        self.journal.close()
        if empty:
            shutil.rmtree(self.path, ignore_errors=True)
        elif (self.path / REPORT).exists():
            with suppress(OSError):  # on Windows, while another process looks at it
                (self.path / _JOURNAL).unlink()


def _settings_of(folder: Path) -> dict[str, Any]:
    try:
        return dict(load_json((folder / SETTINGS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _write_prompts(folder: Path, prompts: Prompts) -> dict[str, str]:
    """Copy the prompts, and return the name of each suite's."""
    used = {suite: prompt for suite, prompt in prompts.by_suite.items() if prompt.messages}
    distinct = dict.fromkeys(map(id, used.values()))
    numbers = {each: number for number, each in enumerate(distinct, 1)}
    names = {}
    for suite, prompt in used.items():
        stem = f"prompt-{numbers[id(prompt)]}-{portable(suite)}" if len(numbers) > 1 else "prompt"
        names[suite] = stem + (prompt.path.suffix if prompt.path else ".json")
        if prompt.path:
            write_atomically(folder / names[suite], prompt.text)
        else:
            write_document(folder / names[suite], prompt.messages)
    return names
