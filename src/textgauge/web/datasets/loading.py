"""Uploads as metrics and systems, under the user's own names and within the page's limits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from textgauge.jobs.preparing import Run, prepare
from textgauge.readers.dataset import Sources
from textgauge.readers.formats import read_table
from textgauge.readers.table import Reading
from textgauge.scoring.slices import slicing
from textgauge.web.problems import TooLargeError
from textgauge.web.upload_files import Copies, split_name

MOST_SLICES = 100  # of one column
MOST_SYSTEMS = 50
_MOST_EXAMPLES = 1_000_000  # of all the systems together


def load(sources: Sources, copies: Copies, specs: Sequence[str], lang: str | None = None) -> Run:
    if sources.format in ("confusion", "counts"):  # a few bytes of these can stand for millions of examples
        for path in sources.outputs:
            check_count(len(read_table(path, Reading(path, bool, sources.encoding), sources.format)))
    run = prepare(sources, specs, lang)
    _check_size(run)
    # As the command line names systems: by their files' stems, unless those do not tell them apart.
    labels = copies.labels[: len(sources.outputs)]
    stems = [split_name(label)[0] for label in labels]
    own = stems if len(set(stems)) == len(stems) else labels
    by_copy = {Path(path).stem: name for path, name in zip(sources.outputs, own, strict=True)}

    def named(system: str) -> str:
        copy, slash, rest = system.partition("/")
        return by_copy.get(copy, copy) + slash + rest

    dataset = replace(
        run.dataset,
        systems={named(name): each for name, each in run.dataset.systems.items()},
        warnings=list(map(copies.labelled, run.dataset.warnings)),
    )
    return replace(run, dataset=dataset, systems={named(name): each for name, each in run.systems.items()})


def check_count(predictions: int) -> None:
    if predictions > _MOST_EXAMPLES:
        cause = f"there are {predictions:,} predictions, and this page takes {_MOST_EXAMPLES:,}."
        raise TooLargeError(cause, fix="use the command line.")


def _check_size(run: Run) -> None:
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
