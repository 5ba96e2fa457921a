"""What textgauge writes names its format and version, as in textgauge.run/1. A newer version is refused."""

import re
from typing import Any

from textgauge.errors import InputError, shown

# What suites store. Every later version must still read each of these.
SUITE = "textgauge.suite/1"
CASE = "textgauge.case/2"
FIRST_CASE = "textgauge.case/1"  # it has only the text of a reply, with any reasoning in it
RUN = "textgauge.run/1"
REPORT = "textgauge.report/1"
MATRIX = "textgauge.matrix/1"
BASELINE = "textgauge.baseline/2"

_VERSION = re.compile("[1-9][0-9]{0,8}")


def format_name(content: Any) -> str:
    """The format that a file's content names, without its version; "" if it names none."""
    named = content.get("format") if isinstance(content, dict) else None
    return named.partition("/")[0] if isinstance(named, str) else ""


def refuse_newer(named: Any, known: str, place: str | None = None) -> None:
    """Refuse a version of the `known` format that came after it. Any other value passes."""
    family, _, newest = known.partition("/")
    if isinstance(named, str) and named != known and named.startswith(f"{family}/"):
        version = named.removeprefix(f"{family}/")
        if not _VERSION.fullmatch(version) or int(version) > int(newest):
            cause = f"a newer textgauge wrote it as {named[:60]}; this one reads up to {known}."
            raise InputError(cause, place=place, fix="upgrade textgauge.")


def check_format(content: Any, wanted: str, place: str) -> None:
    """Refuse all but an object in the `wanted` format, or in an earlier version of it."""
    named = content.get("format") if isinstance(content, dict) else None
    if format_name(content) != wanted.partition("/")[0] or not _VERSION.fullmatch(str(named).partition("/")[2]):
        found = f"its format is {shown(named)}" if named else "it names no format"
        raise InputError(f"this is not a {wanted} file: {found}.", place=place, fix="check the path.")
    refuse_newer(named, wanted, place)
