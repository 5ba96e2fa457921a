"""Scoring that is under way, so that whoever asked for it can follow it or stop it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from textgauge.web.problems import ConflictError


@dataclass
class Job:
    done: float = 0
    is_stopped: bool = False

    def report(self, share: float) -> None:
        if self.is_stopped:
            raise ConflictError("the scoring was stopped.")
        self.done = share


class Jobs(dict[str, Job]):
    @contextmanager
    def running(self, name: str | None) -> Iterator[Job]:
        job = Job()
        if name and self.setdefault(name, job) is not job:
            raise ConflictError("a job of this name is under way.", place="job", fix="make up another name.")
        try:
            yield job
        finally:
            self.pop(name or "", None)
