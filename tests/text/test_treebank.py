import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from tests.shared import lines
from tests.strategies import any_text
from textgauge.text.treebank import locate_words, space_sentence, space_words

_PIECES = [
    *"ab5٣_½\u0301ſİ.,:;?!$*-–'\"`()[]<>«»“”‘’„ \t\n\x1c\xa0",
    *["''", "...", "--", " ", " ", "'s", "'S", "'d", "'ll", "'RE", "n't", "N'T", "'t", "'tis", "'Twas", "'n"],
    *["cannot", "Gonna", "wanna", "gimme", "lemme", "gotta", "d'ye", "more'n"],
]
treebank_text = st.lists(st.sampled_from(_PIECES), max_size=12).map("".join) | any_text


@settings(max_examples=settings().max_examples * 20)
@given(treebank_text)
@example("cannot'tis'twas")
@example("it's' it's'* ,,a ``` \"\"a")
def test_a_sentence_splits_as_in_nltk(text):
    assert space_sentence(text).split() == NLTKWordTokenizer().tokenize(text)


@pytest.mark.parametrize("pair", ["wmt22.de-en", "wmt22.en-de"])
def test_real_sentences_split_as_in_nltk(pair):
    texts = lines(f"translation/{pair}/ref.A.txt")
    assert [space_sentence(text).split() for text in texts] == list(map(NLTKWordTokenizer().tokenize, texts))


def test_each_sentence_sheds_its_own_full_stop():
    words = space_words('Mr. Lee left.\n"So did I." We stayed.').split()
    assert words == ["Mr.", "Lee", "left", ".", "``", "So", "did", "I", ".", "''", "We", "stayed", "."]


@settings(max_examples=settings().max_examples * 5)
@given(treebank_text)
def test_the_tokens_cover_the_text_in_order(text):
    tokens = locate_words(text)
    assert [token.text for token in tokens] == space_words(text).lower().split()
    assert "".join(text[token.start : token.end] for token in tokens) == "".join(text.split())
    for token in tokens:
        original = text[token.start : token.end]
        assert original.lower() == token.text or (original in ('"', "''") and token.text in ("``", "''"))
