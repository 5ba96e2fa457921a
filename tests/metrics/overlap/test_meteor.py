from types import SimpleNamespace

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer
from nltk.tokenize import NLTKWordTokenizer
from nltk.translate.meteor_score import meteor_score

import textgauge as tg
from tests.backends import on_each_backend
from tests.peers.wordnet import needs_wordnet, nltk_wordnet
from tests.shared import lines
from tests.strategies import any_text, corpora

NO_SYNONYMS = SimpleNamespace(synsets=lambda word: [])
NO_STEMS = SimpleNamespace(stem=lambda word: word)
_WORDS = (
    "the The car cars auto machine automobile go went goes run running ran big large was wa as a cafés café "
    "motor_vehicle internationalisations internationalisation internationalisa İs ΟΣ . x"
)
wordy_text = st.lists(st.sampled_from(_WORDS.split()), max_size=14).map(" ".join)


def canonical(predictions, references, split=str.split, **options):
    examples = zip(predictions, references, strict=True)
    return [meteor_score(map(split, group), split(prediction), **options) for prediction, group in examples]


def wmt(names="A"):
    streams = (lines(f"translation/wmt22.de-en/ref.{name}.txt") for name in names)
    return lines("translation/wmt22.de-en/systems/Online-W.txt"), list(zip(*streams, strict=True))


@needs_wordnet
def test_given_the_same_tokens_every_wmt22_line_equals_nltk():
    def spaced(text):
        return " ".join(NLTKWordTokenizer().tokenize(text))

    predictions, references = wmt("AB")
    predictions, references = list(map(spaced, predictions)), [list(map(spaced, group)) for group in references]
    expected = canonical(predictions, references, wordnet=nltk_wordnet())
    for score in on_each_backend(lambda: tg.score("meteor:tokenize=whitespace", predictions, references)):
        assert score.per_example == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize(
    ("spec", "nltks", "tolerance"),
    [("meteor", 0.623996163998285, 0.001), ("meteor:tokenize=whitespace", 0.5560543142974298, 1e-12)],
)
def test_the_mean_from_raw_text_is_nltks(spec, nltks, tolerance):
    """The first figure is that of NLTK 3.10.4 with `word_tokenize`, whose Punkt model has to be downloaded."""
    score = tg.score(spec, *wmt())
    assert (score.value, score.warnings) == (pytest.approx(nltks, abs=tolerance), [])


@needs_wordnet
@given(
    corpora(wordy_text | any_text),
    st.sampled_from(["exact", "exact+stem", "exact+synonym", "exact+stem+synonym"]),
    st.fixed_dictionaries({"alpha": st.floats(0, 1), "beta": st.floats(0, 5), "gamma": st.floats(0, 1)}),
)
def test_both_backends_equal_nltk_on_any_text(corpus, stages, weights):
    stemmer = PorterStemmer() if "stem" in stages else NO_STEMS
    wordnet = nltk_wordnet() if "synonym" in stages else NO_SYNONYMS
    expected = canonical(*corpus, stemmer=stemmer, wordnet=wordnet, **weights)
    scores = on_each_backend(
        lambda: tg.metric("meteor", tokenize="whitespace", stages=stages, **weights).score(*corpus)
    )
    for score in scores:
        assert score.per_example == pytest.approx(expected, abs=1e-15)
        assert score.parts == scores[0].parts


@given(corpora(wordy_text | any_text), st.sampled_from(["stages=stem", "stages=synonym", "lang=de", "lang=en"]))
def test_the_backends_agree_from_raw_text(corpus, option):
    first, *others = on_each_backend(lambda: tg.score(f"meteor:{option}", *corpus))
    for other in others:
        assert (other.per_example, other.parts, other.flagged) == (first.per_example, first.parts, first.flagged)


@pytest.mark.parametrize(
    ("prediction", "reference", "expected"),
    [
        ("the cat sat on the mat", "the cat sat on the mat", 0.9976851851851852),
        ("the cat was sat on the mat", "the cat sat on the mat", 0.9653916211293262),
        ("on the mat sat the cat", "the cat sat on the mat", 0.5),
        ("the car stopped", "the auto stopped", 0.9814814814814815),
        ("the car stopped", "the automobile stopped", 1 / 3),
        ("big", "large", 0),
        ("went", "go", 0.5),
        ("go", "went", 0),
    ],
)
def test_nltks_known_scores(prediction, reference, expected):
    assert tg.score("meteor", [prediction], [reference]).value == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("spec", ["meteor", "meteor:stages=exact+stem"])
def test_the_result_names_the_stages_that_ran(spec):
    score = tg.score(spec, ["boats sail north", "ships sail north"], ["boats sail north"] * 2)
    assert score.per_example == pytest.approx([1 - 0.5 / 27, 0.625])
    stages = ["exact", "stem", "synonym"] if spec == "meteor" else ["exact", "stem"]
    assert f"stages={'+'.join(stages)}," in score.signature
    assert ("wordnet=3.0" in score.signature) == ("synonym" in stages)
    assert list(score.parts["matches"]) == stages


def test_the_parts():
    score = tg.score("meteor", ["The cars stopped here."], ["the auto stops."])
    assert score.parts == {
        "precision": 4 / 5,
        "recall": 1,
        "penalty": 0.5 * (2 / 4) ** 3,
        "matches": {"exact": 2, "stem": 1, "synonym": 1},
        "chunks": 2,
    }


def test_without_the_stem_stage_synonyms_are_those_of_the_words():
    assert tg.score("meteor:stages=exact+synonym", ["big"], ["large"]).value == 0.5


@pytest.mark.parametrize("stages", ["exact+stem", "Exact, stem", ["exact", "stem"], {"stem", "exact"}])
def test_stages_can_be_spelled_in_several_ways(stages):
    assert str(tg.metric("meteor", stages=stages)) == "meteor:stages=exact+stem"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("meteor:stages=exact+synonyms", 'did you mean "synonym"'),
        ("meteor:stages=[]", "is not a stage"),
        ("meteor:stages=stem+exact", r"stages=exact\+stem"),
        ("meteor:lang=de,stages=exact+synonym", "no synonym stage for lang=de"),
        ("meteor:lang=ko,stages=exact+stem", "no stem stage for lang=ko"),
        ("meteor:gamma=2", "gamma cannot be"),
    ],
)
def test_bad_options_are_refused(spec, message):
    with pytest.raises(tg.InputError, match=message):
        tg.metric(spec)


def test_german_has_snowball_stems_and_no_english_synonyms():
    predictions = [*lines("translation/wmt22.en-de/systems/Online-W.txt")[:200], "car"]
    references = [[text] for text in (*lines("translation/wmt22.en-de/ref.A.txt")[:200], "auto")]
    stemmer = SimpleNamespace(stem=Stemmer.Stemmer("german").stemWord)
    score = tg.score("meteor:lang=de,tokenize=whitespace", predictions, references)
    assert score.per_example == pytest.approx(canonical(predictions, references, stemmer=stemmer, wordnet=NO_SYNONYMS))
    assert "stages=exact+stem,tokenize=whitespace,lang=de|" in score.signature
    assert "snowball=" in score.signature


def test_a_language_without_a_stemmer_matches_exact_words_and_says_so():
    assert "stages=exact," in tg.score("meteor:lang=ko", ["a"], ["a"]).signature


def test_empty_and_unsplit_texts_are_flagged():
    score = tg.score("meteor:tokenize=treebank", ["", "a", "我们明天去北京"], ["a", " ", "我们明天去上海"])
    assert score.per_example == [0, 0, 0]
    assert score.flagged == {"empty_prediction": 1, "empty_reference": 1, "unsplit_script": 1}
