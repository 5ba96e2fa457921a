"""A name is suggested for a misspelling of it, and for nothing else."""

import pytest

from textgauge.errors import nearest

NAMES = ["bleu", "chrf", "ter", "meteor", "rouge1", "rougeL", "rougeS", "brier", "map", "f1", "mse", "prediction"]
NAMES += ["accuracy", "exact_match", "stem", "day"]


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("blue", "bleu"),
        ("BLEU-4", "bleu"),
        ("rogueL", "rougeL"),
        ("rouge", "rouge1"),
        ("chrF2", "chrf"),
        ("predicton", "prediction"),
        ("predictions", "prediction"),
        ("acurracy", "accuracy"),
        ("Exact Match", "exact_match"),
        ("exact_mtach", "exact_match"),
        ("stemming", "stem"),
        ("dya", "day"),
    ],
)
def test_a_misspelling_gets_a_guess(word, meant):
    assert nearest(word, NAMES) == meant


@pytest.mark.parametrize(
    "word", ["wer", "cer", "cider", "bleurt", "comet", "gleu", "mae", "rmse", "f2", "precision", ""]
)
def test_another_word_gets_none(word):
    assert nearest(word, NAMES) is None
