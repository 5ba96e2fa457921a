"""Every native kernel against its twin, on any text and settings, and around the sizes where its method changes."""

import random
from collections import Counter
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.backends import using
from tests.strategies import any_text, boundary_text, transcripts
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.errors import InputError
from textgauge.kernels import subsequences
from textgauge.kernels.all_pairs import AllPairs, count_all_pairs
from textgauge.kernels.codes import encode
from textgauge.kernels.corpus_ngrams import NgramWeights, count_repeats
from textgauge.kernels.levenshtein import EditCounts, spelled_edits
from textgauge.kernels.one_example import Plan
from textgauge.kernels.overlap import MATCHES, OURS, THEIRS, Wanted, count_overlap
from textgauge.kernels.ranking import rank, rank_unchecked
from textgauge.kernels.shifts import ShiftSearch, edit_script
from textgauge.kernels.skip_bigrams import SkipBigrams
from textgauge.kernels.stages import StagedAlignment
from textgauge.kernels.survey import any_of_type, survey
from textgauge.kernels.weighted_lcs import WeightedLcs
from textgauge.text import wordnet
from textgauge.text.characters import CharClass
from textgauge.text.limits import LONGEST_NGRAM
from textgauge.text.normal_forms import loose_form
from textgauge.text.pairs import TextPairs
from textgauge.text.porter import porter_stem
from textgauge.text.stemming import PORTER, Stemmer
from textgauge.text.tokenizers import RULES, Tokenizer

_ENDINGS = "s ies sses eed ed ing y ational izer bli ization iveness logi icate ful ness ement ion ous ll e at bl iz"
_inflected = st.tuples(st.text("aeiybltsdcw", max_size=5), *[st.sampled_from(["", *_ENDINGS.split()])] * 2).map("".join)
_english = st.lists(_inflected | st.sampled_from(["car", "autos", "went", "go", "big", "large"]), max_size=20).map(
    " ".join
)
# Long words that start alike, and runs of one width of character, which cross the kernels' blocks of 8 to 64 bytes.
_runs = st.lists(st.tuples(st.sampled_from("aaé字😀.5\0 \n\u0301"), st.integers(1, 70)), max_size=6).map(
    lambda runs: "".join(character * times for character, times in runs)
)
# Mostly ASCII, which the kernels copy by the vector, with one other character here and there.
_stretch = st.tuples(
    st.integers(0, 9), st.integers(0, 45), st.sampled_from(".,-&@[`{_7\n\0\x7f\xa0Äÿ\u0141\u0301“Я字😀")
)
_prose = st.lists(_stretch, max_size=5).map(
    lambda stretches: "".join(
        ("Az the Quick aZ " * 4)[start : start + size] + other for start, size, other in stretches
    )
)
_short = any_text | _english | _runs | _prose
_texts = _short | st.lists(_short, max_size=8).map("".join) | boundary_text()

_watches = st.sampled_from([CharClass.NONE, CharClass.UNSPACED, CharClass.UNSPACED_BEYOND_ZH, CharClass.BEYOND_ASCII])
_wanted = st.builds(
    Wanted, st.integers(0, 7) | st.just(LONGEST_NGRAM), st.booleans(), st.booleans(), st.booleans(), _watches
)
_tokenizers = st.builds(Tokenizer, st.sampled_from(list(RULES)), st.booleans()) | st.builds(
    Tokenizer,
    st.sampled_from(["unicode", "ascii", "whitespace", "char"]),
    st.booleans(),
    st.sampled_from([None, PORTER, Stemmer("russian")]),
    st.frozensets(st.sampled_from(["the", "a", "кот", "\ud800"])),
)
_words = st.builds(Tokenizer, st.just("whitespace"), st.booleans())


@st.composite
def _edited(draw, text):
    """A text with pieces of it moved, doubled or dropped, so that the two sides share much."""
    for _ in range(draw(st.integers(0, 3))):
        first, second, third = sorted(draw(st.integers(0, len(text))) for _ in range(3))
        piece = text[first:second]
        text = (
            text[:first]
            + piece * draw(st.integers(0, 1))
            + text[second:third]
            + piece * draw(st.integers(0, 1))
            + text[third:]
        )
    return text


@st.composite
def _pairs(draw, texts, most=3):
    predictions = draw(st.lists(texts, min_size=1, max_size=most))
    groups = [draw(st.lists(texts | _edited(text), min_size=1, max_size=most)) for text in predictions]
    return TextPairs(predictions, [text for group in groups for text in group], np.cumsum([0, *map(len, groups)]))


@st.composite
def _lopsided(draw):
    """Words of lengths whose ratio moves TER's band by anything from no column a row to more than its width."""
    generator, vocabulary = random.Random(draw(st.integers())), range(draw(st.sampled_from([2, 8, 40, 200])))
    sizes = draw(
        st.permutations([draw(st.integers(0, 6) | st.integers(0, 60)), draw(st.integers(0, 110) | st.integers(0, 330))])
    )
    return [list(map(str, generator.choices(vocabulary, k=size))) for size in sizes]


def _on_both(compute):
    """Unlike the tests' `on_each_backend`, it fails where there are no native kernels."""
    with using("native"):
        native = compute()
    with using("python"):
        return native, compute()


def _agree(pairs, table, standing):
    """The batch kernel equals its twin, and so does the standing one on the examples that it takes."""
    native, twin = _on_both(table)
    np.testing.assert_array_equal(native, twin)
    with using("native"):
        count = standing()
        for index, example in enumerate(pairs):
            if (counts := count(*example)) is not None:
                np.testing.assert_array_equal(counts, twin.T[pairs.starts[index] : pairs.starts[index + 1]])


def _pairwise(kernel, pairs, tokenizer, watch):
    _agree(pairs, lambda: kernel.run(pairs, tokenizer, watch, 1).table, lambda: Plan(tokenizer).pairwise(kernel, watch))


@given(_pairs(_texts), _tokenizers, _wanted, st.sampled_from([7, 64, 4096]))
def overlap(pairs, tokenizer, wanted, stripe):
    with mock.patch.object(subsequences, "_STRIPE", stripe):
        _agree(pairs, lambda: count_overlap(pairs, tokenizer, wanted).table, lambda: Plan(tokenizer).overlap(wanted))


@given(_texts, st.sampled_from([rule for rule in RULES if rule != "char+space"]), st.booleans())
def tokens(text, rule, lowercase):
    """A text against its own tokens, one by one: a token that the kernel spells otherwise loses its match."""
    tokenizer = Tokenizer(rule, lowercase)
    references = [text, *Counter(tokenizer(text))]
    pairs = TextPairs([text], references, np.array([0, len(references)]))
    np.testing.assert_array_equal(*_on_both(lambda: count_overlap(pairs, tokenizer, Wanted(1)).table))


@given(st.lists(_inflected, min_size=1, max_size=30))
def porter(words):
    """Each word against its stem by the twin, and against what that is stemmed to."""
    pairs = TextPairs(words, list(map(porter_stem, words)), np.arange(len(words) + 1))
    tokenizer = Tokenizer("whitespace", stemmer=PORTER)
    np.testing.assert_array_equal(*_on_both(lambda: count_overlap(pairs, tokenizer, Wanted(1)).table))


@given(_pairs(_texts), _tokenizers, _watches, st.none() | st.integers(0, 70) | st.just(2**40))
def skip_bigrams(pairs, tokenizer, watch, skip):
    _pairwise(SkipBigrams(skip), pairs, tokenizer, watch)


@given(_pairs(_short | boundary_text(), most=2), _tokenizers, _watches, st.floats(1, 5), st.booleans())
def weighted_lcs(pairs, tokenizer, watch, weight, perl):
    _pairwise(WeightedLcs(weight, perl), pairs, tokenizer, watch)


@given(_pairs(_short), _words, _watches)
def shifts(pairs, tokenizer, watch):
    _pairwise(ShiftSearch(), pairs, tokenizer, watch)


@given(_lopsided())
def shifts_in_a_band(sides):
    native, twin = _on_both(lambda: edit_script(*sides))
    assert native == twin


@given(_pairs(_texts), st.booleans(), st.sampled_from([None, porter_stem, Stemmer("german")]), st.booleans())
def stages(pairs, exact, stem, synonyms):
    kernel = StagedAlignment(exact, stem, wordnet.synonyms if synonyms else None, porter=stem is porter_stem)
    _pairwise(kernel, pairs, Tokenizer("whitespace", lowercase=True), CharClass.UNSPACED)


def _same_edits(pairs, tokenizer, watch):
    (native, spelled), (twin, twins) = _on_both(lambda: spelled_edits(pairs, tokenizer, watch, 1))
    np.testing.assert_array_equal(native.table, twin.table)
    assert spelled == twins


@given(_pairs(_texts), st.sampled_from(["whitespace", "zh", "char", "char+space"]), st.booleans(), _watches)
def levenshtein(pairs, rule, lowercase, watch):
    _pairwise(EditCounts(), pairs, Tokenizer(rule, lowercase), watch)
    _same_edits(pairs, Tokenizer(rule, lowercase), watch)


@given(transcripts())
def levenshtein_in_halves(sides):
    pairs = TextPairs([" ".join(sides[0])], [" ".join(sides[1])], np.arange(2))
    _same_edits(pairs, Tokenizer("whitespace"), CharClass.NONE)


@given(_pairs(_texts), _tokenizers, st.integers(1, 5))
def repeats(pairs, tokenizer, order):
    native, twin = _on_both(lambda: count_repeats(pairs.predictions + pairs.references, tokenizer, order))
    np.testing.assert_array_equal(np.vstack(native), np.vstack(twin))


@given(_pairs(_texts), _pairs(_short, most=2), _tokenizers, st.integers(1, 5), _watches)
def ngram_weights(documents, others, tokenizer, order, watch):
    """One table, on the texts that it was made from and then on others."""
    weights = NgramWeights(documents, tokenizer, order)
    for pairs in (documents, others):
        np.testing.assert_allclose(*_on_both(lambda pairs=pairs: weights.compare(pairs, watch).table), atol=1e-12)


@given(_pairs(_short), _tokenizers, _wanted, st.integers(2, 5))
def threads(pairs, tokenizer, wanted, count):
    """Enough copies for threads to start."""
    copies = min(70_000 // (1 + sum(map(len, pairs.predictions + pairs.references))) + 1, 1000)
    many = TextPairs(
        pairs.predictions * copies, pairs.references * copies, np.cumsum([0, *pairs.sizes.tolist() * copies])
    )
    with using("python"):
        twin = count_overlap(pairs, tokenizer, wanted).table
    with using("native"):
        np.testing.assert_array_equal(count_overlap(many, tokenizer, wanted, count).table, np.tile(twin, copies))


@given(st.lists(_short | st.none() | st.binary(max_size=2), max_size=5))
def surveys(values):
    native, twin = _on_both(lambda: (survey(values), any_of_type(values, bytes)))
    assert native == twin


@given(
    st.lists(
        st.none()
        | st.booleans()
        | st.integers(-2, 2)
        | st.floats(-1, 1)
        | st.text("ab", max_size=2)
        | st.tuples(st.integers(0, 1))
    )
)
def codes(values):
    native, twin = _on_both(lambda: encode(values))
    assert (native[0].tolist(), repr(native[1])) == (twin[0].tolist(), repr(twin[1]))


@st.composite
def _pools(draw):
    """Texts that share much. Many references make some n-grams rare, and their number crosses the kernel's 64 lanes."""
    texts = draw(_pairs(_texts, most=2))
    generator = random.Random(draw(st.integers()))
    many = draw(st.sampled_from([0, 0, 61, 130]))
    words = [" ".join(generator.choices("abcdefghijklmnop", k=generator.randrange(5))) for _ in range(many)]
    references = texts.references + words
    return AllPairs.of(draw(st.sampled_from([references, texts.predictions + words[:2]])), references)


@given(_pools(), _tokenizers, st.integers(1, 7), st.booleans())
def all_pairs(pairs, tokenizer, order, wide):
    """It also equals the kernel that counts pair by pair."""

    def table():
        blocks = count_all_pairs(pairs, tokenizer, order, wide=wide)
        return np.hstack([np.broadcast_arrays(block[OURS], block[THEIRS], *block[MATCHES:]) for block in blocks])

    native, twin = _on_both(table)
    np.testing.assert_array_equal(native, twin)
    references = pairs.texts[-pairs.references :] * pairs.candidates
    starts = np.arange(pairs.candidates + 1) * pairs.references
    with using("native"):
        plain = count_overlap(TextPairs(pairs.texts[: pairs.candidates], references, starts), tokenizer, Wanted(order))
    np.testing.assert_array_equal(native.reshape(order + 2, -1), [*plain.table[[OURS, THEIRS]], *plain.matches])


_ids = st.text("aAb .\x1cßｂ😀\ud800", max_size=2)
_grades = st.integers(-1, 3) | st.booleans() | st.floats(-1, 3)
_scores = st.integers(-1, 1) | st.integers(-(2**53), 2**53) | st.floats(allow_nan=False)
_results = st.lists(_ids, unique=True, max_size=30) | st.dictionaries(_ids, _scores, max_size=30)


@given(st.lists(st.tuples(_results, st.dictionaries(_ids, _grades) | st.lists(_ids) | _ids), min_size=1, max_size=4))
def rankings(queries):
    results, judgments = map(list, zip(*queries, strict=True))
    listed = [[judged] if isinstance(judged, str) else judged for judged in judgments]
    grades = [own if isinstance(own, dict) else dict.fromkeys(filter(None, own), 1) for own in listed]
    with using("native"):
        native = rank_unchecked(results, judgments)
    with using("python"):
        twin = rank(results, grades)
    np.testing.assert_equal(native[:-1], twin[:-1])
    assert set(native.suspects) <= set(twin.suspects)
    for query in set(twin.suspects) - set(native.suspects):
        relevant = {loose_form(name) for name, grade in grades[query].items() if grade > 0}
        assert relevant.isdisjoint(map(loose_form, results[query]))


@st.composite
def _trec_lines(draw, fields):
    """Mostly sound, or else the kernel would seldom finish a file."""
    odd = st.sampled_from(
        ["", "#", "nan", "-inf", "1e999", "1_0", "+.5", "1,5", "0x1", "٣", "x y", "\x0b", "\r", "\xa0"]
    )
    words = {
        "query": st.sampled_from(["1", "2", "é"]),
        "document": st.text("abcdefé字#", min_size=1, max_size=4),
        "number": st.integers(-1, 2).map(str) | st.floats(allow_nan=False).map(repr),
    }
    line = [draw(words.get(field, st.just(field))) for field in fields.split()]
    if draw(st.integers(0, 9)) == 5:
        line[draw(st.integers(0, len(line) - 1))] = draw(odd)
    padding = st.sampled_from(["", "", " ", "\t", "\r", " \r", "\n", "\n# a b\n"])
    return draw(padding) + draw(st.sampled_from([" ", "\t", " \t "])).join(line) + draw(padding)


@given(
    st.data(), st.sampled_from(["query Q0 document 1 number run", "query 0 document number", "query document number"])
)
def trec_files(data, fields):
    header = {3: ["query-id corpus-id score"], 4: data.draw(st.sampled_from([[], ["q i doc grade"]])), 6: []}
    text = "\n".join([*header[len(fields.split())], *data.draw(st.lists(_trec_lines(fields), max_size=8))])
    reading = Reading("file", bool, side="prediction" if "Q0" in fields else "reference")

    def read():
        try:
            return repr(read_table("file", reading, "trec", text.encode()))
        except InputError as error:
            return str(error)

    native, twin = _on_both(read)
    assert native == twin


TARGETS = {
    each.__name__: each
    for each in (
        overlap,
        tokens,
        porter,
        skip_bigrams,
        weighted_lcs,
        shifts,
        shifts_in_a_band,
        stages,
        levenshtein,
        levenshtein_in_halves,
        repeats,
        all_pairs,
        ngram_weights,
        threads,
        surveys,
        codes,
        rankings,
        trec_files,
    )
}
