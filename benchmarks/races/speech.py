"""WER and CER, from lists of raw strings to the value. The peers give no confusions, and the native ones no counts."""

from collections.abc import Iterator, Sequence

import jiwer
import werx
from rapidfuzz.distance import Levenshtein

from benchmarks.harness import Peer, Race
from benchmarks.races.overlap import values
from tests.shared import records


def distance(predictions: Sequence[Sequence[str]], references: Sequence[Sequence[str]]) -> list[float]:
    return [sum(map(Levenshtein.distance, references, predictions)) / sum(map(len, references))]


def word_errors(title: str, predictions: list[str], references: list[str], target: float | None) -> Race:
    sides = predictions, references
    peers = [
        Peer("jiwer", lambda: [jiwer.wer(references, predictions)], target),
        Peer("werx", lambda: [werx.wer(references, predictions)], 1),
        Peer("RapidFuzz, the distance alone", lambda: distance(*(list(map(str.split, side)) for side in sides)), 1),
    ]
    return Race(f"WER on {title}", values(["wer"], predictions, references), peers, seconds=1)


def character_errors(predictions: list[str], references: list[str]) -> Race:
    peers = [
        Peer("jiwer", lambda: [jiwer.cer(references, predictions)], 10),
        Peer("RapidFuzz, the distance alone", lambda: distance(predictions, references)),
    ]
    return Race(f"CER on {len(predictions):,} utterances", values(["cer"], predictions, references), peers, seconds=1)


def races() -> Iterator[Race]:
    rows = records("generation/csrnab.jsonl")
    predictions, references = ([row[side] for row in rows] for side in ("prediction", "reference"))
    yield word_errors("4,500 utterances", predictions * 100, references * 100, 10)
    yield character_errors(predictions * 100, references * 100)
    yield word_errors("one pair of 10,584 words", [" ".join(predictions * 9)], [" ".join(references * 9)], None)
