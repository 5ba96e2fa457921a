"""Score long iterators a chunk at a time."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, Any

from textgauge.core.metric import Metric
from textgauge.core.rows import Places
from textgauge.core.to_json import defined
from textgauge.errors import InputError, NotStreamableError
from textgauge.scoring.chunks import Chunk, Need, Survey
from textgauge.scoring.difference import Plan
from textgauge.scoring.iterators import Columns, PerExample
from textgauge.scoring.recipe import Recipe
from textgauge.scoring.streamed import Streamed
from textgauge.scoring.summary import Measured, Summary

CHUNK = 8192  # examples

Piece = dict[str, list[Any]]


def stream(
    metrics: Mapping[str, Metric],
    columns: Columns,
    *,
    plan: Plan | None = None,
    seed: int,
    threads: int | None,
    per_example: PerExample | None = None,
) -> Streamed:
    pieces = columns.pieces(CHUNK)
    first = next(pieces)
    head, pieces = _chunk(columns, first, 0), chain([first], pieces)
    survey = Survey({spec: Need.of(metric, head) for spec, metric in metrics.items()})
    with tempfile.SpooledTemporaryFile(max_size=1) as spool:
        if any(need.fitting for need in survey.needs.values()):
            try:
                for chunk, _ in _chunks(columns, _spooled(pieces, spool)):
                    survey.add(chunk)
            except NotStreamableError as error:
                raise InputError(error.cause, fix=f"give lists, which are scored whole; or, {error.fix}") from None
            pieces = _unspooled(spool)
        recipe = Recipe.of(metrics, survey, head, plan, seed)
        summary: Summary | None = None
        for chunk, start in _chunks(columns, pieces):
            measured = Measured(recipe, chunk, start, threads)
            summary = summary + measured.summary() if summary else measured.summary()
            if per_example is not None:
                scores = [map(defined, values.tolist()) for values in measured.values.values()]
                for index, row in enumerate(zip(*scores, strict=True), start):
                    per_example(index, dict(zip(metrics, row, strict=True)))
    assert summary is not None
    return Streamed(recipe, summary.merged())


def _chunk(columns: Columns, piece: Piece, start: int) -> Chunk:
    size = len(next(iter(piece.values())))
    places = Places("index", range(start, start + size))
    systems = {name: replace(system, places=places) for name, system in columns.with_cells(piece).built().items()}
    return Chunk(size, systems, piece.get("clusters"), partial(columns.place_of, start=start))


def _chunks(columns: Columns, pieces: Iterator[Piece]) -> Iterator[tuple[Chunk, int]]:
    start = 0
    for piece in pieces:
        yield (chunk := _chunk(columns, piece, start)), start
        start += chunk.size


def _spooled(pieces: Iterator[Piece], spool: IO[bytes]) -> Iterator[Piece]:
    """An iterator can be read once, so the second pass reads a copy."""
    for piece in pieces:
        try:
            pickle.dump(piece, spool, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, TypeError, AttributeError, OSError) as error:
            cause = f"a metric must be fitted first, and the examples cannot be saved for a second pass ({error})."
            raise InputError(
                cause, fix="give plain values, or set TMPDIR to a folder with room, or give lists."
            ) from None
        yield piece


def _unspooled(spool: IO[bytes]) -> Iterator[Piece]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)
