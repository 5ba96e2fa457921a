"""What the server keeps: scoring that is under way, to follow or stop, and the uploads and results, within bounds.

Those that were used longest ago make room.
"""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from textgauge.web.datasets.asking import Reading, Scoring
from textgauge.web.datasets.result import Result, score_uploads
from textgauge.web.problems import ConflictError, NotFoundError, TooLargeError
from textgauge.web.settings import MEGABYTE
from textgauge.web.upload_files import LARGER, Upload
from textgauge.web.workbench import Workbench

T = TypeVar("T")

KEPT_FILES = 120
KEPT_UPLOADS = 5  # of the largest size
_KEPT_RESULTS = 4
_KEPT_REQUESTS = 200
_GONE = "the server has been restarted, or needed the room."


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


class Recent(Generic[T]):
    def __init__(self, count: int, size: int) -> None:
        self._count, self._size = count, size
        self._items: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._turn = threading.Lock()

    def put(self, key: str, item: T, size: int = 0) -> None:
        with self._turn:
            self._items[key] = item, size
            while len(self._items) > self._count or sum(size for _, size in self._items.values()) > self._size:
                self._items.popitem(last=False)

    def get(self, key: str) -> T | None:
        with self._turn:
            if key not in self._items:
                return None
            self._items.move_to_end(key)
            return self._items[key][0]


class Cache:
    def __init__(self, workbench: Workbench) -> None:
        self._allowed, self.limit = workbench.allowed, workbench.settings.max_upload
        self.files = Recent[Upload](KEPT_FILES, KEPT_UPLOADS * self.limit)
        self.jobs = Jobs()
        self._results = Recent[Result](_KEPT_RESULTS, self.limit)
        self._requests = Recent[Scoring](_KEPT_REQUESTS, 0)

    def uploads(self, asked: Reading) -> list[Upload]:
        """The outputs, then the references."""
        uploads = list(filter(None, map(self.files.get, [*asked.outputs, *asked.references])))
        if len(uploads) < len(asked.outputs) + len(asked.references):
            raise NotFoundError(f"one of these files is no longer here: {_GONE}", fix="add the files again.")
        if sum(upload.size for upload in uploads) > self.limit:
            cause = f"together these files are larger than the limit of {self.limit / MEGABYTE:g} MB."
            raise TooLargeError(cause, fix=LARGER)
        return uploads

    def score(self, asked: Scoring, id: str | None = None, progress: Callable[[float], None] | None = None) -> Result:
        uploads = self.uploads(asked)
        result = score_uploads(id or secrets.token_hex(8), asked, uploads, self._allowed, progress)
        self._requests.put(result.id, asked)
        self._results.put(result.id, result, sum(upload.size for upload in uploads))
        return result

    def result(self, id: str) -> Result:
        """One that had to make room is scored again."""
        if (asked := self._requests.get(id)) is None:
            raise NotFoundError(f"this result is no longer here: {_GONE}", fix="add the files and score them again.")
        return self._results.get(id) or self.score(asked, id)
