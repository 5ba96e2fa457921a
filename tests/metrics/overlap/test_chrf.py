import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.backends import on_each_backend
from tests.shared import lines
from tests.strategies import any_text, ascii_text, boundary_text, corpora

options = st.fixed_dictionaries(
    {
        "char_order": st.integers(1, 8),
        "word_order": st.integers(0, 3),
        "beta": st.integers(0, 3),
        **dict.fromkeys(("lowercase", "whitespace", "eps_smoothing"), st.booleans()),
    }
)


@settings(max_examples=settings().max_examples * 3)
@given(corpora(any_text | ascii_text) | corpora(boundary_text(), 1, 2), options)
def test_equals_sacrebleu(corpus, options):
    predictions, references = corpus
    peer = sacrebleu.CHRF(**options)
    expected = peer.corpus_score(predictions, list(zip(*references, strict=True))).score / 100
    each = [peer.sentence_score(*example).score / 100 for example in zip(predictions, references, strict=True)]
    for score in on_each_backend(lambda: tg.metric("chrf", **options).score(predictions, references)):
        assert (score.value, score.per_example) == (pytest.approx(expected, abs=1e-12), pytest.approx(each, abs=1e-12))


def test_the_fox_pair():
    pair = ["The brown fox leaps over a lazy dog."], ["The quick brown fox jumps over the lazy dog."]
    assert [tg.score(name, *pair).value for name in ("chrf", "chrf++")] == pytest.approx([0.478776, 0.491181], abs=1e-6)


def test_chrf_plus_plus_on_hindi_paragraphs():
    predictions = lines("translation/wmt24.en-hi/systems/Gemini-1.5-Pro.txt")[:300]
    references = lines("translation/wmt24.en-hi/ref.A.txt")[:300]
    expected = sacrebleu.corpus_chrf(predictions, [references], word_order=2).score / 100
    assert tg.score("chrf++", predictions, references).value == pytest.approx(expected, abs=1e-12)
