"""What the HTML file and the PDF both say about themselves."""

from datetime import UTC, datetime

from textgauge.version import __version__

FORMAT = "textgauge.document/1"
GENERATOR = f"textgauge {__version__}"


def byline() -> str:
    return f"Made with {GENERATOR} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
