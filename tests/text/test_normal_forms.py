import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgauge.text.normal_forms import normalized

marks = st.text("\u0301\u0316\u0323\u0327\u0344\u0345\u034f\u093e\u0bbe\u0bc6\u0f73\uff9e", min_size=1, max_size=12)
letters = st.lists(st.tuples(st.sampled_from(["", "a", "\u1e69", "\u03b1", "\uff76", " "]), marks), max_size=4)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
@given(letters)
def test_long_runs_of_marks_normalise_as_in_unicodedata(form, letters):
    text = "x" * 1000 + "".join(letter + run * 30 for letter, run in letters)
    assert normalized(form, text) == unicodedata.normalize(form, text)
