from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from textgauge import InputError
from textgauge.feedback.times import Clock, write_time

EPOCH = 1_773_581_400  # 2026-03-15 13:30 UTC


@pytest.mark.parametrize(
    "value",
    [
        *("2026-03-15T13:30:00Z", "2026-03-15 13:30", " 2026-03-15T13:30:00.000000000Z ", "2026-03-15t13:30:00z"),
        *("2026-03-15T19:00:00+05:30", "2026-03-15T08:30:00-0500", "2026-03-15 14:30:00+01", "20260315T133000Z"),
        *("2026-03-15 13:30:00 UTC", "2026-03-15 14:30:00 +0100", "2026-03-16T00:30:00+11:00", "2026/03/15 13:30"),
        *("15/03/2026 13:30", "3/15/2026 1:30 PM", "15.03.2026 13:30:00", "15 Mar 2026 13:30", "15-Mar-2026 13:30"),
        *("March 15, 2026, 1:30\u202fpm", "Sun, 15 Mar 2026 13:30:00 GMT", "2026-03-15 13:30:00,000"),
        *(EPOCH, float(EPOCH), EPOCH * 10**3, EPOCH * 10**6, EPOCH * 10**9, np.int64(EPOCH * 10**9)),
        *(str(EPOCH), f"{EPOCH}.0", f"{EPOCH}000"),
        datetime(2026, 3, 15, 13, 30),
        datetime(2026, 3, 15, 15, 30, tzinfo=timezone(timedelta(hours=2))),
        pd.Timestamp("2026-03-15 22:30", tz="Asia/Tokyo"),
    ],
    ids=repr,
)
def test_every_spelling_is_the_same_time(value):
    assert Clock().read(value) == EPOCH * 10**6


def test_days_fractions_and_midnight():
    def read(value):
        return write_time(Clock().read(value))

    assert read("2026-03-15") == read("20260315") == read(date(2026, 3, 15)) == "2026-03-15T00:00:00Z"
    assert read("3/15/2026 12:00 AM") == "2026-03-15T00:00:00Z"
    assert read(EPOCH + 0.25) == read(EPOCH * 1000 + 250) == "2026-03-15T13:30:00.250000Z"


def test_a_zone_applies_only_where_the_time_names_none():
    clock = Clock.of("America/New_York")
    assert clock.read("2026-03-15 09:30") == clock.read("2026-03-15T13:30Z") == clock.read(EPOCH) == EPOCH * 10**6
    assert write_time(clock.read("2026-01-15 09:30")) == "2026-01-15T14:30:00Z"
    assert Clock.of("+05:30").read("2026-03-15 19:00") == EPOCH * 10**6
    assert clock.read(datetime(2026, 3, 15, 13, 30, tzinfo=UTC)) == EPOCH * 10**6


@pytest.mark.parametrize("text", ["01/02/2026", "1.2.2026 10:00", "01-02-2026", "15/03/26", "26-03-15"])
def test_an_ambiguous_date_is_refused(text):
    with pytest.raises(InputError, match="ambiguous"):
        Clock().read(text)


@pytest.mark.parametrize("text", ["2026-10-25 02:30", "2026-03-29 02:30"])
def test_an_hour_that_came_twice_or_never_is_refused(text):
    with pytest.raises(InputError, match="clocks of Europe/Paris changed"):
        Clock.of("Europe/Paris").read(text)


def test_a_given_date_order_holds_for_every_date():
    assert write_time(Clock.of(None, "dmy").read("01/02/2026")).startswith("2026-02-01")
    assert write_time(Clock.of(None, "mdy").read("01/02/2026")).startswith("2026-01-02")
    with pytest.raises(InputError, match="month must be"):
        Clock.of(None, "mdy").read("15/03/2026")


@pytest.mark.parametrize(
    "value",
    [
        *("yesterday", "2026-02-30", "2026-03-15T25:00", "2026-03-15+02:00", "2026-03-15 13:30 EST", "13:30"),
        *("46096.56", 46096, 0, -1, 202603151330, "1.77358E+12", float("inf"), True, [EPOCH], "0001-01-01T00:00:00Z"),
    ],
    ids=repr,
)
def test_what_is_no_time_is_never_guessed(value):
    with pytest.raises(InputError):
        Clock().read(value)
