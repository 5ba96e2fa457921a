import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.shared import lines, shared_path
from textgauge.models.local.ngram import NgramModel

training = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=6), min_size=1, max_size=6)
line = st.lists(st.sampled_from("abcz"), max_size=6)


def grams(tokens, order):
    padded = ["<s>"] * (order - 1) + [*tokens, "</s>"]
    return [tuple(padded[start : start + order]) for start in range(len(tokens) + 1)]


def textbook_kneser_ney(corpus, order, discount, gram):
    seen = [each for tokens in corpus for each in grams(tokens, order)]
    probability = 1 / (len({each[-1] for each in seen}) + 1)
    for length in range(1, order + 1):
        counted = seen if length == order else {each[-length - 1 :] for each in seen}
        followers = Counter(each[-1] for each in counted if each[-length:-1] == gram[-length:-1])
        if followers:
            spared = discount * len(followers) * probability
            probability = (max(followers[gram[-1]] - discount, 0) + spared) / followers.total()
    return probability


@given(training, line, st.integers(1, 4), st.sampled_from([0.1, 0.75, 1]))
def test_kneser_ney_equals_its_definition(corpus, tokens, order, discount):
    ours, unknown = NgramModel(corpus, order).probabilities([tokens], "kneser-ney", discount)
    assert ours.tolist() == pytest.approx(
        [textbook_kneser_ney(corpus, order, discount, g) for g in grams(tokens, order)]
    )
    assert unknown.tolist() == [*(all(token not in each for each in corpus) for token in tokens), False]


@given(training, line, st.integers(1, 4), st.sampled_from(["kneser-ney", "add-k"]))
def test_after_any_context_the_probabilities_add_up_to_1(corpus, context, order, smooth):
    model = NgramModel(corpus, order)
    endings = [[], ["z"], *([token] for token in {token for each in corpus for token in each})]
    total = sum(model.probabilities([context + ending], smooth, 0.5)[0][len(context)] for ending in endings)
    assert total == pytest.approx(1)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_add_k_equals_nltk(order, tmp_path):
    from nltk.lm import Lidstone, Vocabulary

    corpus, text = ["the cat sat", "the cat ran", "a dog sat on the cat"], "the dog sat on a cat"
    (tmp_path / "train.txt").write_text("\n".join(corpus))
    # NLTK would count <s> among the outcomes. Left out, it reads as its unknown token, which is one.
    peer = Lidstone(0.3, order, vocabulary=Vocabulary([*" ".join(corpus).split(), "</s>"]))
    peer.fit([grams(each.split(), order) for each in corpus])
    metric = tg.metric("perplexity", train=tmp_path / "train.txt", order=order, smooth="add-k", smooth_value=0.3)
    assert metric.score([text]).value == pytest.approx(peer.perplexity(grams(text.split(), order)))


def test_characters_and_line_ends_by_hand(tmp_path):
    (tmp_path / "train.txt").write_text("a a\n")
    metric = tg.metric("bpc", train=tmp_path / "train.txt", tokenize="char", order=1, smooth="add-k")
    result = tg.explain(metric, "a\r\n\n ?")
    expected = [("a", 3 / 8), ("</s>", 2 / 8), (" ", 2 / 8), ("?", 1 / 8), ("</s>", 2 / 8)]
    assert [row[:2] for row in result.listings[0].rows] == [(token, pytest.approx(p)) for token, p in expected]
    assert [token.start for token in result.tokens] == [0, 1, 4, 5, 6]
    assert result.value == pytest.approx(-sum(math.log2(p) for _, p in expected) / 6)
    assert result.parts["unseen_tokens"] == 1
    assert "not in the training text" in result.warnings[0]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_on_real_text_word_order_and_longer_contexts_pay(unit):
    texts = lines("translation/wmt22.de-en/ref.B.txt")[:200]
    metric = tg.metric("perplexity", train=shared_path("translation/wmt22.de-en/ref.A.txt"), tokenize=unit)
    backwards = [" ".join(text.split()[::-1]) for text in texts]
    assert metric.score(texts).value < metric.score(backwards).value
    assert metric.score(texts).value < tg.metric(metric, order=1).score(texts).value / 2


def test_the_signature_knows_the_training_text_but_not_how_it_was_saved(tmp_path):
    path = tmp_path / "train.txt"
    path.write_text("é b.\nb c\n", encoding="utf-8")
    first = tg.metric("perplexity", train=path).score(["é b c."])
    path.write_bytes("é b.\r\n\r\nb c".encode("utf-16"))
    again = tg.score(first.signature, ["é b c."])
    assert (again.value, again.warnings) == (first.value, [])
    path.write_text("é b.\nc b\n", encoding="utf-8")
    assert "train_sha256" in tg.score(first.signature, ["é b c."]).warnings[0]
    with pytest.raises(tg.InputError, match="read different files"):
        first.statistics + first.metric.statistics(["b"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (" \n\n", {}, "no text to train on"),
        (None, {}, "no such file"),
        ("a", {"smooth_value": 1.5}, "smooth_value cannot be 1.5"),
        ("a", {"smooth": "add-k", "smooth_value": 0}, "smooth_value cannot be 0"),
        ("a", {"model": "gpt2"}, "model is an option of a causal language model"),
    ],
)
def test_what_cannot_be_trained(content, options, message, tmp_path):
    if content is not None:
        (tmp_path / "train.txt").write_text(content)
    with pytest.raises(tg.InputError, match=message):
        tg.metric("perplexity", train=tmp_path / "train.txt", **options).score(["a"])


@pytest.mark.parametrize("name", ["bpc", "bpb"])
def test_bits_per_length_pay_for_spelling_an_unseen_word(name, tmp_path):
    (tmp_path / "train.txt").write_text("the cat sat on the mat\n")
    score = tg.metric(name, train=tmp_path / "train.txt").score(["the cat", "the " + "tacos" * 20])
    assert score.per_example[1] > score.per_example[0]
