"""Run the driver's passes on a Dask cluster, a task for each shard.

A task only returns its result, and each result is taken once, in the order of the shards. So when a worker dies and
Dask runs its tasks again, nothing counts twice.
"""

import pickle
import pkgutil
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from textgauge.errors import InputError, ModelError, import_extra, shown
from textgauge.version import __version__

T = TypeVar("T")

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 600  # a batch queue may take a while to start them

_TASKS_PER_WORKER = 4  # sent ahead; finished ones wait for their turn in the workers' memory
_SAME_EVERYWHERE = "install the same versions of Python, Dask and textgauge here and on every worker."

# Models are cached for each process. Two tasks at once would each load their own, and the kernels have threads anyway.
_measuring = threading.Lock()


def _dask() -> Any:
    return import_extra("distributed", "cluster", "scoring on a cluster")


@contextmanager
def connected(scheduler: Any) -> Iterator["Cluster"]:
    """`scheduler` is an address, or a client, which stays open."""
    dask = _dask()
    closed_client = getattr(dask.client, "ClosedClientError", OSError)  # Dask 2025.1 lacks it
    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, dask.Client) else stack.enter_context(_client(scheduler))
        place = str(getattr(client.scheduler, "address", "the scheduler"))
        try:
            if client.status != "running":
                raise OSError(f"the client is {client.status}")
            _check_versions(client)
            yield Cluster(client)
        except (OSError, dask.CancelledError, closed_client) as error:
            raise ModelError(f"the cluster failed: {error}", place=place, fix="see the scheduler's log.") from error
        except dask.KilledWorker as error:
            fix = "see the workers' logs; if they ran out of memory, give them more."
            raise ModelError("one shard killed every worker that tried it.", place=place, fix=fix) from error


def _client(address: Any) -> Any:
    dask, fix = _dask(), "give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
    if not isinstance(address, str) or not address.strip():  # for none, Dask would start a cluster of its own
        raise InputError(f"{shown(address)} is neither an address nor a Dask client.", place="scheduler", fix=fix)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dask.versions.VersionMismatchWarning)  # those that matter are refused below
            return dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"this is not a scheduler's address ({error}).", place=address, fix=fix) from error
    except OSError as error:
        cause = f"no scheduler answered within {CONNECT_SECONDS} seconds."
        raise ModelError(cause, place=address, fix=f"check that it is running, and {fix}") from error


def _check_versions(client: Any) -> None:
    def main_ones(versions: Mapping[str, Any]) -> dict[str, str]:
        packages = versions["packages"]
        return {"Python": ".".join(packages["python"].split(".")[:2]), "Dask": packages["distributed"]}

    versions = client.get_versions()
    ours = main_ones(versions["client"])
    for address, theirs in {"the scheduler": versions["scheduler"], **versions["workers"]}.items():
        for name, version in main_ones(theirs).items():
            _refuse_other(name, ours[name], version, address)
    # By a function of Python's own, which a worker without textgauge can run too.
    found = client.run(pkgutil.resolve_name, "textgauge.version:__version__", on_error="return")
    for address, version in found.items():
        _refuse_other("textgauge", __version__, version if isinstance(version, str) else None, address)


def _refuse_other(name: str, ours: str, theirs: str | None, worker: str) -> None:
    if theirs != ours:
        cause = f"it has {f'{name} {theirs}' if theirs else f'no {name}'}, but the run was started with {name} {ours}."
        raise ModelError(cause, place=worker, fix=_SAME_EVERYWHERE)


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    def measure(self, tasks: Iterable[Callable[[int], T]], threads: int | None) -> Iterator[T]:
        """As `map`, one task at a time on each worker. A task is told how many threads to use."""
        return self.map(partial(_measure, threads), tasks)

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        # As bytes, so that a worker compares versions before it meets a class that it may not have.
        waiting = (_dask().protocol.pickle.dumps(partial(function, item)) for item in items)
        running: deque[Any] = deque()
        try:
            while True:
                room = max(_TASKS_PER_WORKER * max(self._workers(), 4) - len(running), 0)
                running += [self.client.submit(_task, __version__, task, pure=False) for task in islice(waiting, room)]
                if not running:
                    return
                result = self._result(running[0])
                running.popleft().release()
                yield result
        finally:
            if running and self.client.status == "running":
                self.client.cancel(list(running))

    def _workers(self) -> int:
        return len(self.client.nthreads())

    def _result(self, future: Any) -> Any:
        last_seen = time.monotonic()
        while True:
            try:
                return future.result(timeout=min(WORKERLESS_SECONDS, 5))
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
            if self._workers():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > WORKERLESS_SECONDS:
                cause = f"it has had no workers for {WORKERLESS_SECONDS} seconds."
                raise ModelError(cause, place=self.client.scheduler.address, fix="start some: dask worker ADDRESS.")


def _task(version: str, pickled: bytes) -> Any:
    """A worker may join after the others were checked."""
    worker = _dask().get_worker().address
    _refuse_other("textgauge", version, __version__, worker)
    try:
        work = pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        fix = "install the package that defines it on every worker."
        raise ModelError(f"it cannot load a metric: {error}.", place=worker, fix=fix) from None
    return work()


def _measure(threads: int | None, task: Callable[[int], T]) -> T:
    with _measuring:
        return task(threads or _dask().get_worker().state.nthreads)
