"""What the files to share have in common: what they say about themselves, their fonts and their colours."""

import re
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

from textgauge.version import __version__

FORMAT = "textgauge.document/1"
GENERATOR = f"textgauge {__version__}"
FONTS = ("Liberation Sans", "Arial", "Helvetica", "Noto Sans", "DejaVu Sans")


def byline() -> str:
    return f"Made with {GENERATOR} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"


@cache
def light_colours() -> dict[str, str]:
    """The style sheet's light theme, so that paper looks like the pages."""
    sheet = (files("textgauge.render.html") / "static" / "report.css").read_text("utf-8")
    return dict(re.findall(r"(?:--|\.chart \.)([\w-]+)(?: \{ color)?: light-dark\((#\w{6}),", sheet))
