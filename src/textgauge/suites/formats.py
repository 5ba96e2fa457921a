"""The names and versions of what suites store. Every later version must still read each of these."""

from typing import Any

from textgauge.errors import InputError, shown

SUITE = "textgauge.suite/1"
RUN = "textgauge.run/1"
CASE = "textgauge.case/1"
REPORT = "textgauge.report/1"
BASELINE = "textgauge.baseline/1"


def format_name(content: Any) -> str:
    """The format that a file's content names, without its version; "" if it names none."""
    named = content.get("format") if isinstance(content, dict) else None
    return named.partition("/")[0] if isinstance(named, str) else ""


def check_format(content: Any, wanted: str, place: str) -> None:
    name, _, newest = wanted.partition("/")
    named = content.get("format") if isinstance(content, dict) else None
    version = str(named).partition("/")[2]
    if format_name(content) != name or not version.isdecimal():
        found = f"its format is {shown(named)}" if named else "it names no format"
        raise InputError(f"this is not a {wanted} file: {found}.", place=place, fix="check the path.")
    if int(version) > int(newest):
        cause = f"a newer textgauge wrote it as {named}; this one reads up to {wanted}."
        raise InputError(cause, place=place, fix="upgrade textgauge.")
