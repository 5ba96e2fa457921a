"""The quick looks at every text, with what they look for at each place of texts around the length of a block."""

import pytest

from tests.backends import on_each_backend
from textgauge.kernels.survey import plain_pair_test, starting_with, survey, with_markers

FILLERS = ["x", "é", "’", "😀"]


def placed(mark, filler):
    return [filler * before + mark + filler * after for before in range(35) for after in (0, 1, 15, 16, 17)]


@pytest.mark.parametrize("filler", FILLERS)
def test_no_mark_is_missed(filler):
    replies = [text for mark in ("</think>", "[THINK]", "◁think▷", "assistantfinal") for text in placed(mark, filler)]
    pieces = [text for mark in ("@@", " ##", "▁") for text in placed(mark, filler)]
    accented = placed("\u0301", filler)

    def look():
        is_plain = plain_pair_test()
        passed = [text for text in replies + pieces if is_plain(text, "a")]
        passed += [text for text in pieces if is_plain("a", text)]
        return len(with_markers(replies)), len(survey(accented).maybe_decomposed), passed

    assert list(on_each_backend(look)) == [(len(replies), len(accented), [])] * 2


@pytest.mark.parametrize("filler", FILLERS)
def test_plain_texts_pass(filler):
    texts = placed("an assistant", filler)

    def look():
        is_plain = plain_pair_test()
        passes = all(is_plain(text, text) for text in texts)
        return with_markers(texts), survey(texts).maybe_decomposed, passes, is_plain("a", ["a"]), is_plain(1, "a")

    assert list(on_each_backend(look)) == [([], [], True, False, False)] * 2


def test_texts_by_their_first_character():
    values = ["[a]", "", " x", "a[", None, ["["], "\xa0é", "’[", "😀", "(😀"]
    assert list(on_each_backend(lambda: starting_with(values, "[( \xa0"))) == [[0, 2, 6, 9]] * 2
