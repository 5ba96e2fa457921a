"""From a name in a request to a stored run, and from a long list to one page of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from textgauge.errors import TextgaugeError, shown
from textgauge.messages import Option, SpecOption
from textgauge.suites.history import Entry, History, OpenRun, damaged
from textgauge.suites.stored import REPORT
from textgauge.web.problems import NotFoundError, TooLargeError
from textgauge.web.settings import MEGABYTE
from textgauge.web.wording import Controls
from textgauge.web.workbench import Workbench

T = TypeVar("T")

PER_PAGE = 25
_LARGEST_RUN = 250 * MEGABYTE


class _NoControls(Controls):
    """The page reads only what runs stored, so it has not even a choice of encoding."""

    def offers(self, option: Option | SpecOption) -> bool:
        return False


def _history(workbench: Workbench) -> History:
    return History(workbench.settings.results, _NoControls({}))


def history_of(workbench: Workbench) -> History:
    return workbench.kept(_history)


def open_run(workbench: Workbench, name: str) -> tuple[Entry, OpenRun]:
    if (entry := history_of(workbench).find(name)) is None:
        raise NotFoundError(f"there is no run {shown(name)}.", fix="choose one from the list of runs.")
    if entry.size > _LARGEST_RUN:
        cause = f"its files are larger than the {_LARGEST_RUN // MEGABYTE} MB that the workbench opens."
        raise TooLargeError(cause, place=name, fix="read its report.json, or compare it with textgauge diff.")
    return entry, history_of(workbench).open(entry)


@contextmanager
def reading_report(workbench: Workbench, entry: Entry) -> Iterator[None]:
    """Only the head of a report is checked for the list. A fault in the rest shows when it is drawn."""
    try:
        yield
    except TextgaugeError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise history_of(workbench).condemn(entry, damaged(f"{entry.name}/{REPORT}")) from None


def paged(items: Sequence[T], page: int) -> tuple[Sequence[T], dict[str, Any]]:
    """A page past the end is the last one, since a list can shrink under a saved link."""
    pages = max(-(-len(items) // PER_PAGE), 1)
    page = min(page, pages)
    return items[(page - 1) * PER_PAGE : page * PER_PAGE], {"n": len(items), "page": page, "pages": pages}
