import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import textgauge as tg
from tests.shared import shared_path

SPECS = ["log_loss", "brier", "roc_auc", "average_precision"]


def values(specs, predicted, gold):
    return [score.value for score in tg.evaluate(specs, predicted, gold).values()]


@pytest.mark.parametrize("name", ["20news", "imdb"])
def test_the_recorded_figures(name):
    expected = json.loads((shared_path("classification/expected.json")).read_text())[name]
    table = pd.read_csv(shared_path(f"classification/{name}.csv.gz"))
    for spec in [*SPECS, "ece"]:
        for key in (key for key in expected if key.startswith(spec)):
            score = tg.score(spec, table.iloc[:, 2:].to_numpy(), table["gold"])
            # torchmetrics sums in single precision, which moves its figure for imdb by 1.7e-5.
            assert score.value == pytest.approx(expected[key], abs=2e-5 if spec == "ece" else 1e-9)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 1)), max_size=20))
def test_two_classes_equal_scikit_learn_in_every_layout(rows):
    predicted, gold = zip(*((n / 5, y) for n, y in [*rows, (2, 0), (3, 1)]), strict=True)
    peers = (sk.log_loss, sk.brier_score_loss, sk.roc_auc_score, sk.average_precision_score)
    expected = pytest.approx([peer(gold, predicted) for peer in peers])
    words = [("ham", "spam")[y] for y in gold]
    assert values(SPECS, predicted, gold) == expected
    assert values(SPECS, [[1 - p, p] for p in predicted], words) == expected
    assert values(SPECS, [{"1": p, "0": 1 - p} for p in predicted], gold) == expected
    assert values([f"{x}:positive=spam" for x in SPECS], predicted, words) == expected
    flipped = [f'{x}:labels=["spam","ham"],positive=spam' for x in SPECS]
    assert values(flipped, [[p, 1 - p] for p in predicted], words) == expected


@given(st.integers(0, 2**32), st.sampled_from(["macro", "weighted"]))
def test_several_classes_equal_scikit_learn(seed, average):
    generator = np.random.default_rng(seed)
    table, gold = generator.multinomial(8, [0.25] * 4, size=20) / 8, [0, 1, 2, 3, *generator.integers(4, size=16)]
    expected = [
        sk.log_loss(gold, table),
        sk.brier_score_loss(gold, table),
        sk.roc_auc_score(gold, table, multi_class="ovr", average=average),
        sk.average_precision_score(gold, table, average=average),
    ]
    assert values([*SPECS[:2], *(f"{x}:average={average}" for x in SPECS[2:])], table, gold) == pytest.approx(expected)


def test_calibration_error_and_its_table():
    score = tg.score("ece:bins=5", [0.9, 0.9, 0.3, 1.0], [1, 0, 0, 1])
    assert score.value == pytest.approx((abs(2 - 2.8) + abs(1 - 0.7)) / 4)
    assert [(row["low"], row["n"]) for row in score.parts["bins"]] == [(0.6, 1), (0.8, 3)]


def test_the_interval_of_roc_auc_matches_the_known_standard_error():
    generator = np.random.default_rng(0)
    low, high = tg.score("roc_auc", generator.random(4000), np.arange(4000) % 2).interval()
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(4001 / (12 * 2000 * 2000)), rel=0.1)


def test_what_is_undefined_or_doubtful_warns():
    one_class = tg.score("roc_auc", [0.2, 0.7], [1, 1])
    assert (one_class.value, "only one class" in one_class.warnings[0]) == (None, True)
    assert tg.score("log_loss", [0.0, 0.5], [1, 0]).flagged == {"certain_error": 1}
    assert tg.score("brier", [[0.5, 0.9], [0.5, 0.5]], [1, 0]).flagged == {"unnormalised_probabilities": 1}
    assert "that of 'spam'" in tg.score("roc_auc", [0.2, 0.7], ["ham", "spam"]).warnings[0]
    absent = tg.score("roc_auc", [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]], [0, 1])
    assert (absent.value, "1 class (2)" in absent.warnings[0]) == (1, True)


@pytest.mark.parametrize(
    ("predicted", "gold", "message"),
    [
        ([0.5, 1.2], [0, 1], r"predictions\[1\]: 1.2 is not a probability"),
        ([[0.5, 0.5], [1, -0.1]], [0, 1], r"predictions\[1\]\[1\]"),
        ([0.5, float("nan")], [0, 1], r"predictions\[1\]"),
        ([0.5, None], [0, 1], r"predictions\[1\]"),
        (["cat", "dog"], ["cat", "dog"], r"predictions\[0\]"),
        ([[0.5, 0.5], [1, 0, 0]], [0, 1], r"predictions\[1\]: there are 3"),
        ([[0.5, 0.5]] * 3, [0, 1, 2], "2 probabilities, for 3 labels"),
        ([0.5] * 3, [0, 1, 2], "not clear of which"),
        ([{"LABEL_0": 1.0}], ["cat"], "no reference is one of"),
    ],
)
def test_bad_input_is_refused_in_its_place(predicted, gold, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score("log_loss", predicted, gold)


@pytest.mark.parametrize(
    ("cell", "read"),
    [("0,25", 0.25), ("25%", 0.25), ("1,000", 1), ("０．５", 0.5), ("0,25 0,75", [0.25, 0.75]), ("0_1", "0_1")],
)
def test_a_cell_is_read_as_any_other_number(cell, read):
    assert tg.metric("brier").traits.kind.from_cell(cell, "predictions") == read
