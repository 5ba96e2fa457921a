import re

from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.stem import PorterStemmer

import textgauge as tg
from tests.backends import on_each_backend
from tests.shared import shared_path
from textgauge.text.porter import porter_stem

ENDINGS = """ational tional enci anci izer bli abli alli entli eli ousli ization ation ator alism iveness fulness
ousness aliti iviti biliti fulli logi icate ative alize iciti ical ful ness al ance ence er ic able ible ant ement
ment ent sion tion ion ou ism ate iti ous ive ize e ll y ly ally logy s ss sses ies ied eed ed ing at bl iz"""
word = st.builds(
    lambda stem, endings: stem + "".join(endings),
    st.text("aeybtlswé", max_size=6) | st.sampled_from(["sky", "ski", "dy", "new", "inn", "how", "proc", "out"]),
    st.lists(st.sampled_from(ENDINGS.split()), max_size=3),
)


def assert_stems_equal_nltks(words):
    stems = list(map(PorterStemmer().stem, words))
    assert list(map(porter_stem, words)) == stems
    # Only a kernel that stems as NLTK does can match each word with a word of the same NLTK stem and no other.
    long = [(each, stem) for each, stem in zip(words, stems, strict=True) if len(each) > 3]
    predictions = [each for each, _ in long] or ["a"]
    references = [stem for _, stem in long] or ["a"]
    restemmed = [PorterStemmer().stem(stem) if len(stem) > 3 else stem for stem in references]
    expected = [float(again == stem) for again, stem in zip(restemmed, references, strict=True)]
    for result in on_each_backend(lambda: tg.score("rouge1:stem=true", predictions, references).per_example):
        assert result == expected


@settings(max_examples=settings().max_examples * 2)
@given(st.lists(word.filter(bool), min_size=20, max_size=20))
def test_built_words(words):
    assert_stems_equal_nltks(words)


def test_every_word_of_the_summaries():
    text = " ".join(path.read_text("utf-8") for path in shared_path("summarization").glob("*.jsonl"))
    assert_stems_equal_nltks(sorted(set(re.findall("[a-z]+", text.lower()))))
