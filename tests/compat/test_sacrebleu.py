import inspect
import json
import pickle
import warnings
from unittest import mock

import numpy as np
import pytest
import sacrebleu as peer
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

import textgauge as tg
from tests.backends import needs_native, using
from tests.shared import lines
from tests.strategies import awkward_text, corpora, sentence
from textgauge.compat import sacrebleu as ours
from textgauge.compat.sacrebleu.metrics import base

HYPOTHESES = ["The dog bit the man.", "It wasn't surprising.", "The man had just bitten him."]
STREAMS = [
    ["The dog bit the man.", "It was not unexpected.", "The man bit him first."],
    ["The dog had bit the man.", "No one was surprised.", "The man had bitten the dog."],
]
flag = st.booleans()
OPTIONS = {
    "BLEU": st.builds(
        lambda smoothing, **rest: dict(zip(("smooth_method", "smooth_value"), smoothing, strict=True)) | rest,
        st.sampled_from(
            [
                ("exp", None),
                ("exp", 0.0),
                ("none", None),
                ("floor", None),
                ("floor", 0),
                ("add-k", None),
                ("add-k", 0.5),
            ]
        ),
        lowercase=flag,
        tokenize=st.sampled_from([None, "13a", "intl", "zh", "char", "none"]),
        max_ngram_order=st.integers(1, 5),
        effective_order=flag,
        trg_lang=st.sampled_from(["", "de", "zh"]),
    ),
    "CHRF": st.builds(
        dict,
        char_order=st.integers(1, 6),
        word_order=st.integers(0, 2),
        beta=st.integers(1, 3),
        lowercase=flag,
        whitespace=flag,
        eps_smoothing=flag,
    ),
    "TER": st.builds(dict, normalized=flag, no_punct=flag, asian_support=flag, case_sensitive=flag),
}


def assert_same(result, expected):
    for name, value in vars(expected).items():
        if name not in ("_mean", "_ci"):
            assert getattr(result, name) == pytest.approx(value, abs=1e-9), name
    assert result.format(width=4) == expected.format(width=4)
    assert type(result.score) is float


def signatures(metric):
    """Long and short, without the version."""
    return [metric.get_signature().format(short).rpartition("|")[0] for short in (False, True)]


@pytest.mark.parametrize("name", OPTIONS)
@given(corpus=corpora(sentence | awkward_text), data=st.data())
def test_each_class_equals_the_peer_under_every_option(name, corpus, data):
    options = data.draw(OPTIONS[name])
    hypotheses, groups = corpus
    groups = [[group[0], *(data.draw(st.sampled_from([text, None])) for text in group[1:])] for group in groups]
    streams = list(zip(*groups, strict=True))
    mine, theirs = getattr(ours, name)(**options), getattr(peer, name)(**options)
    assert_same(mine.corpus_score(hypotheses, streams), theirs.corpus_score(hypotheses, streams))
    assert signatures(mine) == signatures(theirs)
    assert_same(mine.sentence_score(hypotheses[0], groups[0]), theirs.sentence_score(hypotheses[0], groups[0]))
    assert signatures(mine) == signatures(theirs)


def assert_few_score_as_many(metric, hypotheses, streams):
    def outcome():
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = metric.corpus_score(hypotheses, streams)
        return repr(vars(result)), [(str(each.message), each.filename) for each in caught]

    with mock.patch.object(base, "FEW", 0):
        expected = outcome()
    assert outcome() == expected


@pytest.mark.parametrize("name", OPTIONS)
@given(corpus=corpora(sentence | awkward_text), data=st.data())
def test_a_few_sentences_give_the_result_and_the_warnings_of_the_full_path(name, corpus, data):
    hypotheses, groups = corpus
    streams = list(zip(*groups, strict=True))[:2]  # the mean of two lengths sums exactly, in any order
    assert_few_score_as_many(getattr(ours, name)(**data.draw(OPTIONS[name])), hypotheses, streams)


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize(
    ("hypotheses", "streams"),
    [
        ([""], [["a b"]]),
        ([" ", "a b c d", ""], [["a", "a b c e", "b"]]),
        (["", "a b"], [["a", "a b"]]),
        (["a b c d", "w x y z"], [["a b c d", "a b c e"], ["w x y z", "w x y q"]]),  # transposed
        (["a", "a b c d e f g"], [["a", "a"], ["b", "b"], ["c", "c"]]),  # tokens, but only when taken together
    ],
)
def test_a_few_sentences_that_draw_a_warning(name, hypotheses, streams):
    assert_few_score_as_many(getattr(ours, name)(), hypotheses, streams)


@needs_native
@pytest.mark.parametrize("name", OPTIONS)
def test_a_few_sentences_meet_no_array_even_if_one_is_empty(name):
    with using("native"), mock.patch.object(base, "scored", side_effect=AssertionError):
        assert getattr(ours, name)().corpus_score(["", *HYPOTHESES[1:]], STREAMS).score > 0


def parameters(function):
    return [(each.name, each.default) for each in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", sorted(set(ours.__all__) - {"__version__"}))
def test_the_arguments_and_their_defaults_are_the_peers(name):
    assert parameters(getattr(ours, name)) == parameters(getattr(peer, name))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("corpus_bleu", ("floor", 0.2, True, True, "char", True)),
        ("raw_corpus_bleu", (0.01,)),
        ("sentence_bleu", ("add-k", 2, True, "intl", False)),
        ("corpus_chrf", (4, 2, 1, False, True)),
        ("sentence_chrf", (4, 2, 1, False, True)),
        ("corpus_ter", (True, False, False, True)),
        ("sentence_ter", (False, True, False, True)),
    ],
)
def test_each_function_passes_its_arguments_on(name, arguments):
    texts = (
        ("the Man had, just bitten him.", [stream[2] for stream in STREAMS])
        if "sentence" in name
        else (HYPOTHESES[::-1], STREAMS)
    )
    for size in range(len(arguments) + 1):
        assert_same(*(getattr(each, name)(*texts, *arguments[:size]) for each in (ours, peer)))


@pytest.mark.parametrize(
    ("name", "pair", "options"),
    [("BLEU", "de-en", {}), ("CHRF", "de-en", {}), ("TER", "de-en", {}), ("BLEU", "en-ja", {"trg_lang": "ja"})],
)
def test_wmt22_prints_alike_with_its_bootstrap(name, pair, options):
    size = 41 if name == "TER" else 151  # the peer's TER is slow
    hypotheses, stream = (
        lines(f"translation/wmt22.{pair}/{each}.txt")[:size] for each in ("systems/Online-W", "ref.A")
    )
    printed = []
    for module in (ours, peer):
        metric = getattr(module, name)(references=[stream], **options)
        score = metric.corpus_score(hypotheses, None, n_bootstrap=200)
        signature = signatures(metric)[0]
        printed.append(
            [
                str(score),
                score.format(1, True),
                score.format(signature=signature),
                score.format(3, False, signature, True),
            ]
        )
    assert printed[0] == printed[1]
    assert "±" in printed[0][0]


def test_the_bootstrap_takes_the_peers_seed(monkeypatch):
    def run(module):
        metric = module.CHRF()
        return str(metric.corpus_score(HYPOTHESES, STREAMS, 50)), signatures(metric)

    usual = run(ours)
    monkeypatch.setenv("SACREBLEU_SEED", "7")
    assert run(ours) == run(peer) != usual
    monkeypatch.setenv("SACREBLEU_SEED", "soon")
    with pytest.raises(tg.InputError, match="SACREBLEU_SEED"):
        run(ours)


def test_the_signature_says_who_computed_the_score():
    metric = ours.BLEU()
    with pytest.raises(ValueError, match="score something first"):
        metric.get_signature()
    metric.corpus_score(HYPOTHESES, STREAMS, n_bootstrap=10)
    score = metric.corpus_score(HYPOTHESES, STREAMS)
    signature = metric.get_signature()
    signature.update("test", "wmt22")
    version = f"{peer.__version__}+textgauge.{tg.__version__}"
    assert str(signature) == f"nrefs:2|case:mixed|eff:no|tok:13a|smooth:exp|test:wmt22|version:{version}"
    assert Version(ours.__version__) >= Version("2.0.0")
    assert json.loads(score.format(is_json=True))["score"] == 48.53


@pytest.mark.parametrize("smoothing", ["none", "exp", "floor", "add-k"])
def test_bleu_from_counts(smoothing):
    results = (each.BLEU.compute_bleu([23, 5, 0, 0], [80, 70, 60, 50], 80, 90, smoothing) for each in (ours, peer))
    assert_same(*results)


def test_an_option_can_be_changed_later_and_a_metric_pickles():
    metric = ours.BLEU(references=STREAMS)
    metric.max_ngram_order = 2
    expected = peer.BLEU(max_ngram_order=2).corpus_score(HYPOTHESES, STREAMS)
    assert_same(pickle.loads(pickle.dumps(metric)).corpus_score(np.array(HYPOTHESES), None), expected)


def test_a_sentencepiece_model_is_read_from_where_the_peer_keeps_it(tmp_path, monkeypatch):
    import sentencepiece
    from sacrebleu.tokenizers import tokenizer_spm

    monkeypatch.setenv("SACREBLEU", str(tmp_path))
    monkeypatch.setattr(tokenizer_spm, "SACREBLEU_DIR", str(tmp_path))
    with pytest.raises(tg.InputError, match="downloads none"):
        ours.BLEU(tokenize="flores200")
    (tmp_path / "models").mkdir()
    for name, entry in tokenizer_spm.SPM_MODELS.items():
        with (tmp_path / "models" / entry["url"].rpartition("/")[2]).open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(STREAMS[0] + STREAMS[1]), model_writer=file, vocab_size=30, minloglevel=2
            )
        mine, theirs = ours.BLEU(tokenize=name), peer.BLEU(tokenize=name)
        assert_same(mine.corpus_score(HYPOTHESES, STREAMS), theirs.corpus_score(HYPOTHESES, STREAMS))
        assert signatures(mine) == signatures(theirs)


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ([STREAMS[0][:1]], "each stream has 1 reference, for 3 hypotheses"),
        (list(zip(*STREAMS, strict=True)), r"list\(zip\(\*references\)\)"),
        ([STREAMS[0], STREAMS[1][:2]], r"references\[1\]: this stream has 2 references"),
        (STREAMS[0], "not a list of streams"),
    ],
)
def test_references_that_the_peer_silently_cuts_are_refused(references, message):
    assert peer.corpus_chrf(HYPOTHESES, references).score >= 0
    with pytest.raises(tg.InputError, match=message):
        ours.corpus_chrf(HYPOTHESES, references)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.sentence_bleu("a b", "a b"), r"\[reference\]"),
        (lambda: ours.sentence_bleu(["a b"], ["a b"]), "hypothesis: "),
        (lambda: ours.sentence_chrf("a b", [None]), "empty list of references"),
        (lambda: ours.corpus_bleu("ab", [["a", "b"]]), "one string"),
        (lambda: ours.corpus_ter(["a", None], [["a", "b"]]), "missing"),
        (lambda: ours.TER().corpus_score(["a"], None), "constructor"),
        (lambda: ours.BLEU(tokenize="13b"), 'tokenize: .*\n.*"13a"'),
        (lambda: ours.BLEU(smooth_method="laplace"), "smooth_method: "),
        (lambda: ours.BLEU(smooth_method="floor", smooth_value=2), "a miss would beat a match"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(tg.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.BLEU(smooth_value=0.5), "smooth_value has no effect"),
        (lambda: ours.corpus_bleu(["a b c d ."] * 100, [["a b c d."] * 100]), "force=True"),
        (lambda: ours.sentence_bleu("我们今天去了北京", ["我们今天去了上海"]), "tokenize=zh"),
        (lambda: ours.BLEU().sentence_score("a b", ["a b"]), "too short"),
        (lambda: ours.sentence_chrf("a b", ["a b", ""]), "a reference is empty"),
    ],
)
def test_a_doubtful_score_warns_at_the_callers_line(call, message):
    with pytest.warns(tg.ScoreWarning, match=message) as caught:
        call()
    assert caught[0].filename == __file__
