"""The page's limits on a data set."""

from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.messages import Option
from textgauge.scoring.evaluation import slicing
from textgauge.scoring.files.dataset import Dataset, Sources, load
from textgauge.web.problems import TooLargeError

MOST_SLICES = 100  # of one column
MOST_SYSTEMS = 50
_MOST_EXAMPLES = 1_000_000  # of all the systems together


def load_within_limits(sources: Sources) -> Dataset:
    if sources.format in ("confusion", "counts"):  # a few bytes of these can stand for millions of examples
        for path in sources.outputs:
            check_count(len(read_table(path, Reading(path, bool, sources.encodings(path)), sources.format)))
    return within_limits(load(sources))


def check_count(predictions: int) -> None:
    if predictions > _MOST_EXAMPLES:
        cause = f"there are {predictions:,} predictions, and this page takes {_MOST_EXAMPLES:,}."
        raise TooLargeError(cause, fix="use the command line.")


def within_limits(dataset: Dataset) -> Dataset:
    if len(dataset.systems) > MOST_SYSTEMS:
        cause = f"there are {len(dataset.systems):,} systems, and this page takes {MOST_SYSTEMS}."
        raise TooLargeError(cause, fix="check the “System column”, or use the command line.")
    check_count(dataset.size * len(dataset.systems))
    for system in dataset.chunk().systems.values():
        for column, groups in slicing(system.by, dataset.size).items():
            if len(groups) > MOST_SLICES:
                cause = f'"{column}" has {len(groups):,} values, and this page slices by up to {MOST_SLICES}.'
                raise TooLargeError(cause, place=Option("by"), fix="choose another column, or use the command line.")
    return dataset
