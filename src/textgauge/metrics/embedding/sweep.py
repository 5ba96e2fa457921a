"""Go through all the pairs of a run, encoding each distinct text once and holding few vectors at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.models.local.batches import Batcher, stages
from textgauge.models.local.encoder import Cosines, Encoder, stitched
from textgauge.models.local.pieces import EncoderPieces
from textgauge.text.pairs import TextPairs

Pair: TypeAlias = tuple[int, int]  # the numbers of a prediction and of a reference

# The vectors of one round of encoding take about this much, and those kept for later rounds at most as much again.
ROUND_BYTES = 256 << 20


class DistinctTexts:
    """Numbers the texts of several systems. Texts with the same tokens get the same number."""

    def __init__(self, systems: Sequence[TextPairs], pieces: EncoderPieces) -> None:
        # References first and in order, so that sorting pairs by reference keeps an example's pairs together.
        columns = chain((system.references for system in systems), (system.predictions for system in systems))
        texts = list(dict.fromkeys(chain.from_iterable(columns)))
        self.pieces = pieces
        self.ids: list[Array] = []
        self._number: dict[str, int] = {}
        self._truncated: set[str] = set()
        number_of_ids: dict[bytes, int] = {}
        for text, (ids, truncated) in zip(texts, pieces.framed(texts), strict=True):
            self._number[text] = number_of_ids.setdefault(ids.tobytes(), len(self.ids))
            if self._number[text] == len(self.ids):
                self.ids.append(ids)
            if truncated:
                self._truncated.add(text)

    def numbers(self, pairs: TextPairs) -> tuple[Indices, Indices]:
        """Per pair: the prediction's number, and the reference's."""
        ours, theirs = ([self._number[text] for text in side] for side in (pairs.predictions, pairs.references))
        return np.repeat(np.array(ours, np.intp), pairs.sizes), np.array(theirs, np.intp)

    def truncated(self, pairs: TextPairs) -> Indices:
        """The examples that have a text which was cut."""
        cut = [not self._truncated.isdisjoint((prediction, *references)) for prediction, references in pairs]
        return np.flatnonzero(cut)


def similarities(
    pairs: Iterable[Pair],
    texts: DistinctTexts,
    encoder: Encoder,
    layers: Sequence[int],
    batcher: Batcher,
    report: Callable[[float], None],
) -> Iterator[tuple[Pair, list[Cosines]]]:
    """Each pair with its cosines at each of the layers."""
    ids = texts.ids
    room = max(ROUND_BYTES // (4 * encoder.width * len(layers)), 1)
    rounds = _plan(sorted(pairs, key=lambda pair: pair[::-1]), [len(token_ids) for token_ids in ids], room)
    reports = stages([sum(len(ids[text]) for text in new) for new, _, _ in rounds], report)
    vectors: dict[int, Any] = {}
    for (new, some_pairs, kept), report_round in zip(rounds, reports, strict=True):
        windows = {text: texts.pieces.windows(ids[text]) for text in new}
        sequences = [window.ids for text in new for window in windows[text]]
        encoded = iter(encoder.encode(sequences, layers, batcher, report_round))
        vectors.update(
            {
                text: stitched(list(islice(encoded, len(text_windows))), text_windows)
                for text, text_windows in windows.items()
            }
        )
        for ours, theirs in some_pairs:
            yield (ours, theirs), list(map(Cosines, vectors[ours].split(1), vectors[theirs].split(1)))
        vectors = {text: vectors[text] for text in kept}


def _plan(pairs: list[Pair], lengths: list[int], room: int) -> list[tuple[list[int], list[Pair], list[int]]]:
    """Rounds of (texts to encode, pairs to score, texts to keep), with about `room` tokens new and as many kept.

    A text is encoded twice only when more than `room` tokens are all needed again later.
    """
    uses: dict[int, list[int]] = {}  # of each text, the positions of its pairs, the soonest last
    for position in reversed(range(len(pairs))):
        for text in set(pairs[position]):
            uses.setdefault(text, []).append(position)
    rounds = []
    kept: list[int] = []
    position = 0
    while position < len(pairs):
        start, held, new, tokens = position, set(kept), [], 0
        while position < len(pairs) and tokens < room:
            for text in set(pairs[position]):
                uses[text].pop()
                if text not in held:
                    held.add(text)
                    new.append(text)
                    tokens += lengths[text]
            position += 1
        waiting = sorted((text for text in held if uses[text]), key=lambda text: uses[text][-1])
        kept = waiting[: int(np.searchsorted(np.cumsum([lengths[text] for text in waiting]), room, side="right"))]
        rounds.append((new, pairs[start:position], kept))
    return rounds
