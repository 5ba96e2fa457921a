"""Several events from a program into the store: all of them, or none."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from textgauge.errors import InputError, shown
from textgauge.feedback import recording
from textgauge.feedback.events import Event, EventReader
from textgauge.feedback.times import Clock
from textgauge.store.database import Store


def checked(event: object, clock: Clock) -> Event:
    if not isinstance(event, Mapping):
        raise InputError(f"{shown(event)} is not an event.", fix='give one object, such as {"id": ..., "time": ...}.')
    return EventReader(clock).read_alone(event)


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, place=f"events[{index}]", fix=error.fix) from None


def add_all(store: Store, events: Iterable[object], clock: Clock) -> list[bool]:
    """Whether each told anything new. All are checked before the store is locked, each as if it came alone."""
    ready, are_new = [], []
    for index, event in enumerate(events):
        with _naming(index):
            ready.append(checked(event, clock))
    with store.writing() as db:
        for index, each in enumerate(ready):
            with _naming(index):
                are_new.append(recording.add(db, each))
    return are_new
