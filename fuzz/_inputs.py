"""Awkward input for a parser, and the two things that every parser owes to it: an end, and no error but its own."""

import signal
from contextlib import contextmanager
from typing import NamedTuple

from hypothesis import strategies as st

from textgauge.errors import InputError

_CPU_SECONDS = 5  # a linear parser needs a small part of it for the longest input, and a quadratic one far more
_LONG = 60_000  # characters

AWKWARD = [*" \t\n\r\\\"'[]{}(),:=|-.#*_0A", "\r\n", "\0", "\ufeff", "\u00a0", "\u2028", "²", "٣", "İ", "ſ", "😀"]
NUMBERS = ["0", "-1", "1.5", "1e308", "1e999", "NaN", "Infinity", "9" * 400, "9" * 5000]

words = st.text(st.characters(exclude_categories=["Z", "C"]), min_size=1, max_size=6)
texts = st.lists(st.sampled_from(AWKWARD) | words, max_size=6).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(
    scalars, lambda own: st.lists(own, max_size=3) | st.dictionaries(texts, own, max_size=3), max_leaves=8
)
extremes = st.sampled_from([10**400, -(10**400), 2**63, 1e308, -1e308, 5e-324, -1, 0, "", [], {}, [[]], [{}], [None]])


class Text(NamedTuple):
    """Text with a repeated middle, which prints briefly however long it is."""

    start: str
    middle: str
    times: int
    end: str

    def __str__(self):
        return self.start + self.middle * self.times + self.end


@st.composite
def mangled(draw, examples, pieces=()):
    """A well-formed example with pieces put in or cut out. At times a stretch repeats, as a stuck model's does."""
    piece = st.sampled_from([*pieces, *AWKWARD]) | st.sampled_from([*pieces, *NUMBERS]) | words
    text = draw(st.sampled_from(examples))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.sampled_from(range(len(text) + 1)))
        text = text[:at] + draw(st.just("") | piece) + text[at + draw(st.sampled_from([0, 0, 1, 3, 20])) :]
    at = draw(st.sampled_from(range(len(text) + 1)))
    middle = draw(st.just(text[at : at + 1]) | st.lists(piece, max_size=2).map("".join))
    times = draw(st.sampled_from([0, 0, 0, 1, 2, 150, _LONG]))
    return Text(text[:at], middle, min(times, _LONG // max(len(middle), 1)), text[at:])


@st.composite
def altered(draw, value):
    """A JSON value with one of its parts replaced or left out."""
    if not (value and isinstance(value, list | dict)) or draw(st.sampled_from([False] * 7 + [True])):
        return draw(extremes | values)
    copy = value.copy()
    key = draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    if draw(st.sampled_from([False] * 7 + [True])):
        del copy[key]
    else:
        copy[key] = draw(altered(copy[key]))
    return copy


class Hang(BaseException):
    """Not an `Exception`, so that no parser catches it and Hypothesis spends no time on making it smaller."""


@contextmanager
def promptly(given):
    def stop(*_):
        raise Hang(f"no result in {_CPU_SECONDS} s of CPU time for {given!r}")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def attempt(parse, given, refusal=InputError):
    """What `parse` returns, or None if it refuses with a reason."""
    with promptly(given):
        try:
            return parse(str(given) if isinstance(given, Text) else given)
        except refusal as error:
            reason = str(error)
    assert reason
    return None
