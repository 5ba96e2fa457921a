"""Make streams of small inputs, and compare their results with those from memory."""

import random

import pytest

from textgauge.core import columns
from textgauge.core.folding import fold
from textgauge.data import files
from textgauge.scoring import iterators
from textgauge.scoring.files import inputs, lockstep
from textgauge.stats import resampling

WORDS = "the a cat dog sat ran on under mat tree big small quickly home é 猫".split()  # noqa: SIM905


def sentences(count, seed, words=WORDS):
    draw = random.Random(seed)
    return [" ".join(draw.choices(words, k=draw.randint(4, 9))) for _ in range(count)]


def few_buckets(patch, units=40, buckets=16):
    for module in (resampling, fold, columns):
        patch.setattr(module, "MOST_UNITS", units)
    patch.setattr(resampling, "BUCKETS", buckets)


def stream_iterators(patch, chunk):
    patch.setattr(iterators, "HELD", 1)
    patch.setattr(iterators, "CHUNK", chunk)


def stream_files(patch, chunk=37, piece=600):
    patch.setattr(inputs, "HELD_BYTES", 0)
    patch.setattr(lockstep, "CHUNK", chunk)
    patch.setattr(files, "CHUNK_BYTES", piece)


def alike(value, tolerance=1e-10):
    """Equal to JSON values that differ from `value` only by rounding, and in the order of their warnings."""
    if isinstance(value, dict):
        return {key: _AnyOrder(each) if key == "warnings" else alike(each, tolerance) for key, each in value.items()}
    if isinstance(value, list):
        return [alike(each, tolerance) for each in value]
    return pytest.approx(value, rel=tolerance, abs=tolerance) if isinstance(value, float) else value


class _AnyOrder(list):
    def __eq__(self, other):
        return sorted(self) == sorted(other)
