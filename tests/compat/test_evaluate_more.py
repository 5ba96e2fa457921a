"""evaluate's scripts cannot be installed, so these compare with the libraries that the scripts wrap."""

import gzip
import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import textgauge as tg
from tests.shared import shared_path
from textgauge.compat.evaluate import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RANDOM = np.random.default_rng(3)
GOLD, SAID = RANDOM.integers(0, 3, (2, 60))
LOGITS = RANDOM.normal(size=60).round(1)
SHARES = RANDOM.dirichlet(np.ones(3), 60)
FLAGS = np.array([RANDOM.permutation([0, 1, flag]) for flag in GOLD % 2])
WEIGHTS = pytest.mark.parametrize("weights", [None, RANDOM.random(60)], ids=["plain", "weighted"])


def computed(name, *config, **arguments):
    return load(name, *config).compute(**arguments)[name]


@WEIGHTS
def test_mcc_brier_and_the_confusion_matrix(weights):
    given = {"predictions": SAID, "references": GOLD, "sample_weight": weights}
    wanted = metrics.matthews_corrcoef(GOLD, SAID, sample_weight=weights)
    assert computed("matthews_correlation", **given) == pytest.approx(wanted)
    for options in ({}, {"labels": [2, 0, 5], "normalize": "true"}, {"normalize": "pred"}, {"normalize": "all"}):
        wanted = metrics.confusion_matrix(GOLD, SAID, sample_weight=weights, **options)
        assert computed("confusion_matrix", **given, **options) == pytest.approx(wanted)
    names = np.array(["ham", "spam"])[GOLD % 2]
    found = computed("brier_score", predictions=SHARES[:, 0], references=names, pos_label="ham", sample_weight=weights)
    assert found == pytest.approx(metrics.brier_score_loss(names, SHARES[:, 0], pos_label="ham", sample_weight=weights))


def test_mcc_of_one_class_and_of_several_labels():
    assert computed("matthews_correlation", predictions=[1, 1], references=[0, 1]) == 0
    wanted = list(map(metrics.matthews_corrcoef, FLAGS.T, FLAGS[::-1].T))
    found = computed("matthews_correlation", "multilabel", predictions=FLAGS[::-1], references=FLAGS)
    assert found == pytest.approx(wanted)


@WEIGHTS
@pytest.mark.parametrize(
    ("config", "scores", "gold", "options"),
    [
        (None, LOGITS, GOLD % 2, {}),
        *(("multiclass", SHARES, GOLD, {"multi_class": "ovr", "average": x}) for x in ("macro", "weighted", "micro")),
        *(("multilabel", SHARES, FLAGS, {"average": x}) for x in ("macro", "weighted", "micro", "samples", None)),
    ],
)
def test_roc_auc(config, scores, gold, options, weights):
    found = computed("roc_auc", config, prediction_scores=scores, references=gold, sample_weight=weights, **options)
    assert found == pytest.approx(metrics.roc_auc_score(gold, scores, sample_weight=weights, **options))


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_roc_auc_of_pairs_of_classes(average):
    options = {"multi_class": "ovo", "average": average}
    found = computed("roc_auc", "multiclass", prediction_scores=SHARES, references=GOLD, **options)
    assert found == pytest.approx(metrics.roc_auc_score(GOLD, SHARES, **options))
    with pytest.raises(tg.InputError, match="multi_class"):
        computed("roc_auc", prediction_scores=SHARES, references=GOLD)


def test_exact_match_ignores_only_what_it_is_told_to():
    given = {"predictions": ["The cat!", "Dog 7", "eel"], "references": ["cat", "dog ", "eel"]}
    assert computed("exact_match", **given) == pytest.approx(1 / 3)
    assert computed("exact_match", **given, ignore_case=True, ignore_numbers=True) == pytest.approx(2 / 3)
    assert computed("exact_match", **given, regexes_to_ignore=["The "], ignore_punctuation=True) == pytest.approx(2 / 3)
    assert computed("exact_match", **given, regexes_to_ignore=["the "], ignore_case=True) == pytest.approx(1 / 3)


def test_squad_v2_abstains_above_the_threshold_and_finds_the_best_one():
    rows = [("Oslo", ["oslo"], 0.1), ("Rome", [], 0.8), ("red fox", ["fox"], 0.5), ("", [], 0.9)]
    found = load("squad_v2").compute(
        predictions=[
            {"id": at, "prediction_text": said, "no_answer_probability": chance}
            for at, (said, _, chance) in enumerate(rows)
        ],
        references=[{"id": at, "answers": {"text": gold}} for at, (_, gold, _) in enumerate(rows)],
        no_answer_threshold=0.4,
    )
    wanted = {"exact": 75, "f1": 75, "total": 4, "HasAns_exact": 50, "HasAns_f1": 50, "HasAns_total": 2}
    wanted |= {"NoAns_exact": 100, "NoAns_f1": 100, "NoAns_total": 2, "best_exact": 75, "best_exact_thresh": 0.1}
    assert found == pytest.approx(wanted | {"best_f1": 100 * (3 + 2 / 3) / 4, "best_f1_thresh": 0.5})


def test_squad_v2_gives_the_official_scripts_figures():
    dev, answers = (
        json.loads(gzip.decompress(shared_path(f"qa/squad-v2.0/{name}.json.gz").read_bytes()))
        for name in ("dev", "bert-single")
    )
    questions = [question for article in dev["data"] for part in article["paragraphs"] for question in part["qas"]]
    found = load("squad_v2").compute(
        predictions=[{"id": id, "prediction_text": text, "no_answer_probability": 0} for id, text in answers.items()],
        references=[{"id": own["id"], "answers": {"text": [x["text"] for x in own["answers"]]}} for own in questions],
    )
    assert (found["exact"], found["f1"], found["NoAns_total"]) == pytest.approx((78.7417, 81.7753, 5945), abs=1e-4)


def test_poseval_is_the_classification_report():
    gold, said = (np.array(["NOUN", "VERB", "X"])[codes] for codes in (GOLD, SAID))
    found = load("poseval").compute(predictions=said.reshape(6, 10), references=gold.reshape(6, 10))
    wanted = metrics.classification_report(gold, said, output_dict=True)
    assert found == {name: pytest.approx(figures) for name, figures in wanted.items()}


def test_benchmarks_go_by_their_task():
    gold, said = GOLD % 2, SAID % 2
    found = load("glue", "mrpc").compute(predictions=said, references=gold)
    assert found == pytest.approx({"accuracy": metrics.accuracy_score(gold, said), "f1": metrics.f1_score(gold, said)})
    found = load("glue", "stsb").compute(predictions=LOGITS, references=GOLD)
    assert list(found.values()) == pytest.approx([stats.pearsonr(LOGITS, GOLD)[0], stats.spearmanr(LOGITS, GOLD)[0]])
    with pytest.raises(tg.InputError, match="glue needs a task"):
        load("glue")


def test_any_other_metric_loads_under_its_own_name():
    assert load("pass@2").compute(predictions=[[True, False, False, False]]) == {"pass@2": 0.5}
    assert computed("token_f1", predictions=["The cat"], references=["cat"], normalize="squad") == 1
    with pytest.raises(tg.InputError, match='no argument "normalise"'):
        computed("token_f1", predictions=["a"], references=["a"], normalise="squad")
