"""Uploads as metrics and systems, under the user's own names and within the page's limits."""

from collections.abc import Sequence

from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.scoring.files.dataset import Sources
from textgauge.scoring.files.preparing import Run, prepare
from textgauge.scoring.slices import slicing
from textgauge.web.problems import TooLargeError

MOST_SLICES = 100  # of one column
MOST_SYSTEMS = 50
_MOST_EXAMPLES = 1_000_000  # of all the systems together


def load(sources: Sources, specs: Sequence[str], lang: str | None) -> Run:
    if sources.format in ("confusion", "counts"):  # a few bytes of these can stand for millions of examples
        for path in sources.outputs:
            check_count(len(read_table(path, Reading(path, bool, sources.encoding), sources.format)))
    return within_limits(prepare(sources, specs, lang))


def check_count(predictions: int) -> None:
    if predictions > _MOST_EXAMPLES:
        cause = f"there are {predictions:,} predictions, and this page takes {_MOST_EXAMPLES:,}."
        raise TooLargeError(cause, fix="use the command line.")


def within_limits(run: Run) -> Run:
    if len(run.systems) > MOST_SYSTEMS:
        cause = f"there are {len(run.systems):,} systems, and this page takes {MOST_SYSTEMS}."
        raise TooLargeError(cause, fix="check the “System column”, or use the command line.")
    sizes = [len(each.table) for each in run.dataset.systems.values()]
    check_count(sum(sizes))
    for system, size in zip(run.systems.values(), sizes, strict=True):
        for column, groups in slicing(system.by, size).items():
            if len(groups) > MOST_SLICES:
                cause = f'"{column}" has {len(groups):,} values, and this page slices by up to {MOST_SLICES}.'
                raise TooLargeError(cause, place="--by", fix="choose another column, or use the command line.")
    return run
