"""Times as people and programs write them. They are kept as whole microseconds since 1970, UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from numbers import Real
from typing import Self

import numpy as np

from textgauge.errors import InputError, shown
from textgauge.messages import Advice, Option

SECOND = 1_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# From 1990 to 2200 no number can be two of seconds, milliseconds, microseconds and nanoseconds.
_EARLIEST, _LATEST = 631_152_000, 7_258_118_400
_YEARS = range(1970, 2200)  # outside them lie placeholders such as 0001-01-01 and 9999-12-31

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_OFFSET = r"(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
_ISO_ZONE = r"(?:Z|[+-]\d\d(?::?[0-5]\d)?)?"
_ISO = re.compile(
    rf"\d{{4}}-\d\d-\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:[.,]\d+)?)?)?{_ISO_ZONE})?"
    rf"|\d{{8}}(?:T\d{{4}}(?:\d\d(?:\.\d+)?)?{_ISO_ZONE})?"
)
_ZONE_NAME = r"(?: [a-z]{3,5}| \([^()]+\)|\[[\w/+-]+\])?"  # Go, JavaScript and Java put it after the offset
_NUMBER = re.compile(r"\d{1,20}(\.\d*)?")
_SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[a-z]+)[-/., ]+(?P<second>\d\d?|[a-z]+)[-/., ]+(?P<third>\d{1,4})"
    r"(?:(?:T|:|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf" ?(?P<half>[ap]m)? ?(?:(?P<utc>Z|UTC|GMT)|{_OFFSET}{_ZONE_NAME})?)?",
    re.IGNORECASE | re.ASCII,
)
_AS_ISO = "write it as 2026-03-01T09:30:00Z, or as seconds since 1970."


def zone_named(name: str | tzinfo | None) -> tzinfo:
    if isinstance(name, tzinfo):
        return name
    if name is None or (name := str(name)).upper() in ("UTC", "Z"):
        return UTC
    from zoneinfo import ZoneInfo

    try:
        offset = re.fullmatch(_OFFSET, name)
        return _zone_of(offset) if offset else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        fix = "use a name such as Europe/Paris, or an offset such as +05:30."
        raise InputError(f'there is no time zone "{name}".', place=Option("timezone"), fix=fix) from None


def _zone_of(found: re.Match[str]) -> tzinfo:
    offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    return timezone(-offset if found["sign"] == "-" else offset)


def moment_of(time: int) -> datetime:
    return _EPOCH + time * _MICROSECOND


def write_time(time: int) -> str:
    """
    >>> write_time(1_772_357_400 * SECOND)
    '2026-03-01T09:30:00Z'
    """
    return moment_of(time).isoformat().replace("+00:00", "Z")


def write_second(time: int) -> str:
    return write_time(time - time % SECOND)


def now() -> int:
    return (datetime.now(UTC) - _EPOCH) // _MICROSECOND


def duration(value: object) -> int | None:
    """The length of a timedelta, or of text such as 12h, 7d or 4w. None for anything else."""
    if isinstance(value, timedelta):
        return value // _MICROSECOND if value >= timedelta() else None
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?(min|h|hours?|d|days?|w|weeks?)", str(value).strip().lower())
    return found and round(float(found[1]) * {"m": 60, "h": 3600, "d": 86400, "w": 604800}[found[2][0]] * SECOND)


@dataclass(frozen=True)
class Clock:
    """What a time's own spelling may leave open."""

    zone: tzinfo = UTC
    date_order: str | None = None  # dmy or mdy

    @classmethod
    def of(cls, zone: str | tzinfo | None = None, date_order: str | None = None) -> Self:
        if date_order not in (None, "dmy", "mdy"):
            raise InputError(
                f'there is no date order "{date_order}".', place=Option("date_order"), fix="use dmy or mdy."
            )
        return cls(zone_named(zone), date_order)

    def read(self, value: object) -> int:
        """
        >>> Clock().read("2026-03-01 10:30+01:00") == Clock().read(1772357400000) == Clock().read("1 Mar 2026 9:30")
        True
        """
        if isinstance(value, str):
            return self._of_text(" ".join(value.split()))
        if isinstance(value, np.datetime64):
            value = value.astype("datetime64[us]").item()
        if isinstance(value, date):
            return self._placed(value if isinstance(value, datetime) else datetime(value.year, value.month, value.day))
        if isinstance(value, Real) and not isinstance(value, bool):
            return _of_epoch(value if isinstance(value, int) else float(value))
        raise InputError(f"{shown(value)} is not a time.", fix=_AS_ISO)

    def bound(self, value: object, option: Option) -> int | None:
        """An option's value: a time, or how long before now."""
        if value is None:
            return None
        try:
            return self.read(value) if (age := duration(value)) is None else max(now() - age, 0)
        except InputError as error:
            fix = "give a time such as 2026-03-01, or an age such as 12h, 7d or 4w."
            raise InputError(error.cause, place=option, fix=fix) from None

    def _of_text(self, text: str) -> int:
        try:
            if _ISO.fullmatch(text):
                moment = datetime.fromisoformat(text)
            elif number := _NUMBER.fullmatch(text):
                return _of_epoch(float(text) if number[1] else int(text))
            elif spelled := _SPELLED.fullmatch(text):
                moment = self._spelled(spelled)
            else:
                raise InputError(f"{shown(text)} is not a time.", fix=_AS_ISO)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{shown(text)} is not a time: {error}.", fix=_AS_ISO) from None
        return self._placed(moment)

    def _spelled(self, found: re.Match[str]) -> datetime:
        hour = int(found["hour"] or 0)
        half = (found["half"] or "").lower()
        if half == "am" and hour > 12:
            raise ValueError("that hour is not in the morning")
        if half and hour <= 12:
            hour = hour % 12 + (12 if half == "pm" else 0)
        fraction = int((found["fraction"] or "").ljust(6, "0")[:6])
        zone = UTC if found["utc"] else _zone_of(found) if found["sign"] else None
        return datetime(*self._date(found), hour, int(found["minute"] or 0), int(found["seconds"] or 0), fraction, zone)

    def _date(self, found: re.Match[str]) -> tuple[int, int, int]:
        words = found["first"], found["second"], found["third"]
        if not all(word.isdigit() or word.lower() in _MONTH_NUMBERS for word in words):
            raise ValueError("the month is unknown")
        if words[0].isalpha() and words[1].isalpha():
            raise ValueError("it has two months")
        first, second, third = (int(word) if word.isdigit() else _MONTH_NUMBERS[word.lower()] for word in words)
        if first > 999:
            return first, second, third
        if third <= 999:
            raise InputError(f"{shown(found[0])} is ambiguous: its year is not written in full.", fix=_AS_ISO)
        order = "mdy" if words[0].isalpha() else "dmy" if words[1].isalpha() else self.date_order
        if order is None and first != second and max(first, second) <= 12:
            cause = f"{shown(found[0])} is ambiguous: the day or the month may come first."
            by_option = Advice(" Or choose ", Option("date_order", "dmy"), " or ", Option("date_order", "mdy"), ".")
            raise InputError(cause, fix="write dates as 2026-03-01." + by_option)
        return (third, second, first) if order == "dmy" or (order is None and first > 12) else (third, first, second)

    def _placed(self, moment: datetime) -> int:
        if moment.year not in _YEARS:
            raise InputError(f"the year {moment.year} is not that of an event.", fix="give the real time.")
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self.zone)
            if self.zone is not UTC and moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset():
                cause = f"{moment:%Y-%m-%d %H:%M} is ambiguous: the clocks of {self.zone} changed in that hour."
                raise InputError(cause, fix="add its offset, as in 02:30+01:00.")
        return (moment - _EPOCH) // _MICROSECOND


def _of_epoch(number: float) -> int:
    for per_second in (1, 10**3, 10**6, 10**9):
        if _EARLIEST * per_second <= number < _LATEST * per_second:
            return number * SECOND // per_second if isinstance(number, int) else round(number * (SECOND / per_second))
    cause = f"{shown(number)} is not a time from 1990 to 2200, in seconds or their thousandths since 1970."
    raise InputError(cause, fix=f"{_AS_ISO} In a spreadsheet, give the column a date format.")
