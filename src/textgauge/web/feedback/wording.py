"""What the Feedback page calls the command line's flags."""

from collections.abc import AsyncIterator

from textgauge.store.database import StoreError
from textgauge.web.problems import BusyError
from textgauge.web.rewording import Wording, rewording

PAGE_WORDS = Wording(
    {
        r"as in --(?:split|recent) ": "as in ",
        r"add --field (\w+=COLUMN)": r"write \1 under “Columns with other names”",
        r"as in --field ": "under “Columns with other names”, as in ",
        r"add --recent": "give a recent period",
        r", or count low ratings too with --max-rating": ", or count low ratings as dislikes too",
        r"add --date-order dmy or --date-order mdy": "choose a “Date order”",
        r"\(--field (\w+)=.*\)": r"(named as the \1)",
    },
    {
        "--since": "From",
        "--until": "Before",
        "--timezone": "Time zone",
        "--control": "Compare with",
        "--split": "Intended split",
        "--recent": "Recent period",
        "--baseline": "Earlier period",
        "--outcome": "Outcomes",
        "--lower-is-better": "Lower is better",
        "--by": "by",
        "--skip-bad": "Skip bad rows",
        "--ignore": "Columns to leave out",
        "--field": "Columns with other names",
        "--date-order": "Date order",
    },
)


async def in_page_words() -> AsyncIterator[None]:
    with rewording(PAGE_WORDS):
        yield


async def worth_retrying() -> AsyncIterator[None]:
    """A store that is locked or full has changed nothing, and the request was not at fault."""
    try:
        yield
    except StoreError as error:
        raise BusyError(error.cause, place="the store", fix=error.fix) from error
