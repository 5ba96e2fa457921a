"""Why a call got no reply, and whether asking again can help."""

import math
import re
import string
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, TypeAlias

from textgauge.errors import ModelError

# transient: may go away, so retry. throttled: a rate limit, which may take a minute to lift.
# request: this request will never work. unreachable: nothing listens there.
# setup: a wrong address or setting if nothing was ever answered, and else a fault of this request alone.
# forbidden: a fault of this request, unless many get it and nothing was ever answered.
Fault: TypeAlias = Literal["transient", "throttled", "request", "unreachable", "setup", "forbidden"]

_WAIT_IN_BODY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')  # Gemini's
_LONGEST_MESSAGE = 600
_IN_A_KEY = string.ascii_letters + string.digits + "-_+/=."


class CallError(Exception):
    """One attempt at a request got no reply. A provider raises it.

    Args:
        cause: What went wrong.
        fault: "transient" to be tried again, or "request" where that cannot help.
        wait: The seconds that the server asked for.
        billed: Whether the model may have done the work, so that the attempt is charged.
        fix: Advice, for when it stops the run.

    >>> CallError("HTTP 503", "transient", wait=2).wait
    2
    """

    def __init__(
        self, cause: str, fault: Fault, wait: float | None = None, *, billed: bool = False, fix: str | None = None
    ) -> None:
        super().__init__(cause)
        self.fault = fault
        self.wait = wait
        self.billed = billed
        self.fix = fix


class StoppedError(Exception):
    """The batch was stopped while this request waited for its turn."""


class BudgetError(ModelError):
    """The cap on calls, tokens or cost allows no further call."""


def cut_stream() -> CallError:
    return CallError("the event stream ended in the middle of the reply", "transient", billed=True)


def is_transient(status: int) -> bool:
    return status in (408, 409, 425, 429) or (status >= 500 and status not in (501, 505))


def transient_error(cause: str, status: int, headers: Mapping[str, str], body: str = "") -> CallError:
    wait = wait_asked(headers)
    if wait is None and (found := _WAIT_IN_BODY.search(body)):
        wait = float(found[1])
    fault: Fault = "throttled" if status == 429 and wait is None else "transient"
    return CallError(cause, fault, wait, billed=status in (504, 524))  # a gateway timed out, and the model went on


def wait_asked(headers: Mapping[str, str]) -> float | None:
    """Retry-After in seconds. It may be a date, and some services give milliseconds in a header of their own."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if math.isfinite(number := float(headers.get(name, ""))):
                return max(number * unit, 0)
    from email.utils import mktime_tz, parsedate_tz

    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0) if date else None


def brief(message: str) -> str:
    """A server's message on one line. It may be a whole web page."""
    line = " ".join(message.split())
    # Never in the middle of a word: the start of a key would not be known for one, and hidden.
    return line if len(line) <= _LONGEST_MESSAGE else line[:_LONGEST_MESSAGE].rstrip(_IN_A_KEY) + "..."
