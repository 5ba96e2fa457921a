"""The hashes by which a stream deals its examples to buckets and finds repeated ids."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.backends import needs_native, on_each_backend
from tests.strategies import any_text
from textgauge.kernels.codes import hash_texts


@needs_native
@given(st.lists(any_text, max_size=5))
def test_both_backends_give_the_same_hashes(texts):
    np.testing.assert_array_equal(*on_each_backend(lambda: hash_texts(texts)))


@pytest.mark.parametrize("pattern", ["{}", "segment-{}", "{}-of-a-long-and-constant-name", "文{:08x}"])
def test_similar_ids_get_distinct_and_evenly_spread_hashes(pattern):
    hashes = hash_texts([pattern.format(number) for number in range(51_200)])
    assert len(set(hashes.tolist())) == len(hashes)
    counts = np.bincount((hashes >> np.uint64(56)).astype(np.intp), minlength=256)
    assert 140 < counts.min() <= counts.max() < 260  # 200 are expected, give or take 14


def test_length_and_order_count():
    texts = ["", "\0", "\0\0", "\1", "a", "a\0", "\0a", "ab", "ba"]
    assert len(set(hash_texts(texts).tolist())) == len(texts)
