"""Numbers as people read them, rounded alike everywhere."""

import math


def write_number(number: float | None, digits: int = 4) -> str:
    """Rounded as by hand: a half goes away from zero, also where floating point has left it a hair short.

    >>> write_number(43.74999999999999, 1), write_number(18.75, 1), write_number(-6.25, 1)
    ('43.8', '18.8', '-6.3')
    """
    if number is None:
        return "undefined"
    hair = math.copysign(10.0 ** -(digits + 7), number)
    return f"{float(number) + hair:z.{digits}f}"


def write_signed(number: float, digits: int) -> str:
    text = write_number(number, digits)
    return text if text.startswith("-") else f"+{text}"


def write_percent(share: float, digits: int = 1) -> str:
    return f"{write_number(100 * share, digits)}%"


def write_level(level: float) -> str:
    return f"{100 * level:g}%"
