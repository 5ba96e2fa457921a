import csv
import pickle

import pytest
import sacrebleu
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import corpus_bleu

import textgauge as tg
from tests.backends import on_each_backend
from tests.shared import lines, shared_path
from tests.strategies import any_text, ascii_text, boundary_text, corpora

FOX = ["The brown fox leaps over a lazy dog."], ["The quick brown fox jumps over the lazy dog."]


def streams(references):
    return [list(stream) for stream in zip(*references, strict=True)]


def test_all_the_published_wmt22_figures():
    with (shared_path("translation/published.tsv")).open() as file:
        figures = list(csv.DictReader(file, delimiter="\t"))
    assert len(figures) == 114
    for figure in figures:
        folder = f"translation/{figure['set']}"
        references = zip(*(lines(f"{folder}/ref.{name}.txt") for name in figure["references"].split("+")), strict=True)
        spec = f"bleu:tokenize={figure['tokenize']}" if figure["metric"] == "bleu" else "chrf"
        score = tg.score(spec, lines(f"{folder}/systems/{figure['system']}.txt"), references)
        assert 100 * score.value == pytest.approx(float(figure["published"]), abs=1e-9), figure
        assert "unsplit_script" not in score.flagged


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh", "char", "none"])
@given(
    corpus=corpora(any_text | ascii_text) | corpora(boundary_text(), 1, 2),
    lowercase=st.booleans(),
    order=st.integers(1, 6),
    smooth=st.sampled_from(
        [("exp", None), ("none", None), ("floor", None), ("floor", 0.5), ("add-k", None), ("add-k", 2)]
    ),
    effective=st.booleans(),
)
def test_equals_sacrebleu(tokenize, corpus, lowercase, order, smooth, effective):
    predictions, references = corpus
    shared = {"tokenize": tokenize, "lowercase": lowercase, "smooth_value": smooth[1]}
    peer = {**shared, "smooth_method": smooth[0], "max_ngram_order": order}
    expected = sacrebleu.BLEU(**peer, effective_order=effective).corpus_score(predictions, streams(references))
    sentence = sacrebleu.BLEU(**peer, effective_order=True).sentence_score
    each = [sentence(*example).score / 100 for example in zip(predictions, references, strict=True)]
    metric = tg.metric("bleu", **shared, smooth=smooth[0], order=order, effective_order=effective)
    for score in on_each_backend(lambda: metric.score(predictions, references)):
        assert score.value == pytest.approx(expected.score / 100, abs=1e-12)
        assert score.per_example == pytest.approx(each, abs=1e-12)
        assert score.parts["brevity_penalty"] == pytest.approx(expected.bp)
        assert score.parts["precisions"] == pytest.approx([p / 100 for p in expected.precisions])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(corpora(boundary_text(), 2, 2), st.sampled_from([(1,), (0.5, 0.5), (0.1, 0.2, 0.3, 0.4), (0, 1, 0), (1, 1)]))
def test_weights_equal_nltks(corpus, weights):
    # NLTK counts an n-gram even in a text too short to have one, so keep the predictions long enough.
    predictions, references = [f"a a a a {text}" for text in corpus[0]], corpus[1]
    expected = corpus_bleu(
        [[text.split() for text in group] for group in references], [p.split() for p in predictions], weights
    )
    score = tg.metric("bleu", weights=weights, smooth="none").score(predictions, references)
    assert score.value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("smooth", "expected"), [("exp", 0.217219), ("floor", 0.145263), ("add-k", 0.298280), ("none", 0)]
)
def test_smoothing_on_the_fox_pair(smooth, expected):
    assert tg.score(f"bleu:smooth={smooth}", *FOX).value == pytest.approx(expected, abs=1e-6)


def test_matches_are_clipped():
    assert tg.score("bleu", ["the the the"], ["the cat the"]).parts["matches"][0] == 2


def test_reference_length():
    example = ["a b c d e"], [["a b c d e f", "a b"]]
    assert tg.score("bleu", *example).value == pytest.approx(0.8187, abs=1e-4)
    assert tg.score("bleu:ref_length=shortest", *example).value == 1


def test_too_short_for_four_grams_is_zero_with_a_warning_but_perfect_per_example():
    score = tg.score("bleu:effective_order=false", ["good morning"], ["good morning"])
    assert (score.value, score.per_example) == (0, [1])
    assert "3- or 4-grams" in score.warnings[0]
    assert tg.score("bleu:order=2", ["good morning"], ["good morning"]).warnings == []


@pytest.mark.parametrize(
    ("spec", "text", "advice"),
    [
        ("bleu:tokenize=13a", "我们明天去北京", "tokenize=zh"),
        ("bleu:tokenize=intl", "我们明天去北京，你呢？", "tokenize=zh"),
        ("bleu:tokenize=13a", "明日は東京へ行きます。", "tokenize=ja-mecab or tokenize=char"),
        ("bleu:tokenize=zh", "明日は東京へ行きます。", "tokenize=ja-mecab"),
        ("bleu:tokenize=13a", "พรุ่งนี้ไปกรุงเทพ", "tokenize=char"),
        ("bleu", "We fly to Beijing (北京) tomorrow", None),
        ("bleu:tokenize=none", "我们 明天 去 北京", None),
        ("bleu:tokenize=zh", "我们明天去北京", None),
    ],
)
def test_unspaced_scripts_get_a_warning_that_names_the_option(spec, text, advice):
    for score in on_each_backend(lambda: tg.score(spec, [text], [text])):
        assert [advice in message for message in score.warnings if "does not split" in message] == [True] * bool(advice)


def test_the_chinese_example():
    assert tg.score("bleu:tokenize=zh", ["我们明天去北京"], ["我们明天去上海"]).value == pytest.approx(
        0.614788, abs=1e-6
    )


@pytest.mark.parametrize(
    "spec",
    [
        "weights=[0.5,0.5],order=3",
        "weights=[0,0]",
        "weights=[-1,2]",
        "order=0",
        "smooth_value=1",
        "smooth=floor,smooth_value=2",
        "tokenize=spm",
        "spm_model=x",
    ],
)
def test_options_that_make_no_sense_are_refused(spec):
    with pytest.raises(tg.InputError):
        tg.metric(f"bleu:{spec}")


def test_japanese_with_mecab():
    pytest.importorskip("MeCab")
    predictions, references = (
        lines("translation/wmt22.en-ja/systems/NT5.txt"),
        lines("translation/wmt22.en-ja/ref.A.txt"),
    )
    expected = sacrebleu.corpus_bleu(predictions, [references], tokenize="ja-mecab").score / 100
    assert tg.score("bleu:lang=ja", predictions, references).value == pytest.approx(expected, abs=1e-12)
    assert expected == pytest.approx(0.2761, abs=1e-4)


def test_korean_with_mecab():
    predictions, references = ["나는 오늘 학교에 갔습니다. OK"], ["나는 어제 학교에 갔습니다. ok"]
    expected = sacrebleu.corpus_bleu(predictions, [references], tokenize="ko-mecab", lowercase=True).score / 100
    score = tg.score("bleu:lang=ko,lowercase=true", predictions, references)
    assert (score.value, "mecab=" in score.signature) == (pytest.approx(expected), True)


def test_mecab_reads_past_a_nul_and_a_lone_surrogate():
    assert tg.score("bleu:tokenize=ja-mecab", ["猫\0犬\ud800鳥"], ["猫"]).parts["prediction_length"] == 5


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "byte-fallback"])
def spm_model(request, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("spm") / "model, trained"
    texts = [f"{text} number {n}" for n in range(50) for (text,) in FOX]
    with prefix.with_suffix(".model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=file,
            vocab_size=320,
            hard_vocab_limit=False,
            minloglevel=2,
            byte_fallback=request.param,
        )
    return prefix.with_suffix(".model")


def test_sentencepiece(spm_model):
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(spm_model)).EncodeAsPieces
    predictions, references = ([" ".join(pieces(text))] for (text,) in FOX)
    score = pickle.loads(pickle.dumps(tg.metric("bleu", tokenize="spm", spm_model=spm_model))).score(*FOX)
    assert score.value == pytest.approx(sacrebleu.corpus_bleu(predictions, [references], tokenize="none").score / 100)
    assert tg.score(score.signature, *FOX).signature == score.signature


@given(prediction=any_text | ascii_text, reference=any_text | ascii_text, lowercase=st.booleans())
def test_segmenters_explain_what_they_score(spm_model, prediction, reference, lowercase):
    for options in ({"tokenize": "ja-mecab"}, {"tokenize": "spm", "spm_model": spm_model}):
        explanation = tg.explain(tg.metric("bleu", lowercase=lowercase, **options), prediction, reference)
        assert explanation.references[0].value == pytest.approx(explanation.value)
        assert all(0 <= token.start <= token.end <= len(prediction) for token in explanation.tokens)


def test_sentencepiece_offsets_point_into_the_original(spm_model):
    text = "Ｔhe  北 lazy dog"
    tokens = tg.explain(tg.metric("bleu", tokenize="spm", spm_model=spm_model), text, "dog").tokens
    assert text[tokens[-1].start : tokens[-1].end].strip() == tokens[-1].text.strip("▁")
    assert {text[token.start : token.end] for token in tokens if token.text in ("北", "<0xE5>", "<0x97>")} == {"北"}


def test_a_file_that_is_no_sentencepiece_model(tmp_path):
    (tmp_path / "x.model").write_text("text")
    with pytest.raises(tg.InputError, match="not a SentencePiece model"):
        tg.metric("bleu", tokenize="spm", spm_model=tmp_path / "x.model")
