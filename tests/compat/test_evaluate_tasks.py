"""evaluate's scripts cannot be installed, so these compare with the libraries that the scripts wrap."""

import gzip
import json
import warnings

import numpy as np
import pytest
import seqeval.metrics
import seqeval.scheme
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.shared import lines, shared_path
from textgauge.compat.evaluate import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@st.composite
def labelled(draw):
    """Predictions, references and scikit-learn's options."""
    layout = draw(st.sampled_from(["binary", "classes", "multi-label"]))
    label = st.integers(0, 3 if layout == "classes" else 1)
    label = st.lists(label, min_size=4, max_size=4) if layout == "multi-label" else label
    rows = draw(st.lists(st.tuples(label, label, st.sampled_from([0, 0.5, 1, 3])), min_size=1, max_size=10))
    predictions, references, weights = map(list, zip(*rows, strict=True))
    averages = ["micro", "macro", "weighted", None, {"binary": "binary", "multi-label": "samples"}.get(layout)]
    options = {
        "average": draw(st.sampled_from(averages)),
        "zero_division": draw(st.sampled_from(["warn", 0, 1, np.nan])),
    }
    if options["average"] == "binary":
        options["pos_label"] = draw(label)
    elif draw(st.booleans()):
        seen = 0 if layout == "multi-label" else references[0]
        options["labels"] = list(dict.fromkeys([*draw(st.lists(st.integers(0, 3), max_size=3)), seen]))
    return (
        predictions,
        references,
        options | {"sample_weight": weights if any(weights) and draw(st.booleans()) else None},
    )


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
@given(labelled())
def test_precision_recall_and_f1_equal_scikit_learn(name, case):
    predictions, references, options = case
    expected = getattr(sklearn.metrics, f"{name}_score")(references, predictions, **options)
    (value,) = load(name).compute(predictions=predictions, references=references, **options).values()
    assert type(value) is (float if np.size(expected) == 1 else np.ndarray)
    np.testing.assert_allclose(value, expected, atol=1e-12)


@given(labelled(), st.booleans())
def test_accuracy_equals_scikit_learn(case, normalize):
    predictions, references, options = case
    options = {"normalize": normalize, "sample_weight": options["sample_weight"]}
    expected = sklearn.metrics.accuracy_score(references, predictions, **options)
    result = load("accuracy").compute(predictions=predictions, references=references, **options)
    assert result == {"accuracy": pytest.approx(expected)}


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ([0, 1, 2], {}, "out of two classes"),
        ([0, 1, 1], {"average": "samples"}, "several labels"),
        ([0.2, 0.9, 0.7], {}, "looks like a probability"),
        ([0, 1, 1], {"sample_weight": [1, 1]}, "sample_weight: 2 entries"),
        ([0, 1, 1], {"sample_weight": [1, -1, 1]}, "not weights"),
    ],
)
def test_bad_labels_are_refused(predictions, options, message):
    with pytest.raises(tg.InputError, match=message):
        load("f1").compute(predictions=predictions, references=[0, 1, 1], **options)


def test_a_chosen_zero_division_silences_its_warning():
    arguments = {"predictions": [0, 0], "references": [0, 1]}
    with pytest.warns(tg.ScoreWarning, match="0/0"):
        load("precision").compute(**arguments)
    with warnings.catch_warnings(action="error"):
        assert load("precision").compute(**arguments, zero_division=1) == {"precision": 1}


def assert_equals_seqeval(predictions, references, scheme=None, **options):
    report = seqeval.metrics.classification_report(
        references, predictions, output_dict=True, scheme=scheme and getattr(seqeval.scheme, scheme), **options
    )
    keys = {"precision": "precision", "recall": "recall", "f1": "f1-score", "number": "support"}
    expected = {
        name: {key: row[own] for key, own in keys.items()} for name, row in report.items() if " avg" not in name
    }
    expected |= {f"overall_{key}": report["micro avg"][keys[key]] for key in ("precision", "recall", "f1")}
    expected["overall_accuracy"] = seqeval.metrics.accuracy_score(references, predictions)
    result = load("seqeval").compute(predictions=predictions, references=references, scheme=scheme, **options)
    assert list(json.loads(json.dumps(result)).items()) == [
        (key, pytest.approx(each)) for key, each in expected.items()
    ]


@pytest.mark.parametrize(
    ("prefixes", "options"),
    [
        ("BI", {}),
        ("BIES", {"zero_division": 1}),
        ("BI", {"suffix": True}),
        ("BI", {"mode": "strict"}),
        ("BIES", {"mode": "strict", "scheme": "IOBES", "zero_division": 1}),
        ("BILU", {"mode": "strict", "scheme": "BILOU", "suffix": True}),
    ],
)
@given(st.data())
def test_seqeval_equals_the_peer(prefixes, options, data):
    spelled = "{1}-{0}" if "suffix" in options else "{0}-{1}"
    tags = [spelled.format(prefix, kind) for prefix in prefixes for kind in ("PER", "A-B")]
    tag = st.sampled_from(["O", *tags])
    sentences = data.draw(st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=6), max_size=3))
    # One sound entity, as the peer fails without any.
    sentences.append([(each, each) for each in (tags[0], tags[2 * min(len(prefixes) - 1, 2)])])
    assert_equals_seqeval(*([[pair[side] for pair in pairs] for pairs in sentences] for side in (0, 1)), **options)


def test_seqeval_on_wnut17():
    blocks = "\n".join(line.strip() for line in lines("tagging/wnut17/arcada.conll")).split("\n\n")[:300]
    sentences = [[line.split() for line in block.split("\n")] for block in blocks]
    assert_equals_seqeval(*([[row[side] for row in rows] for rows in sentences] for side in (-1, -2)))


@pytest.mark.parametrize("options", [{"sample_weight": [1]}, {"mode": "exact"}, {"zero_division": 2}, {"scheme": "X"}])
def test_seqeval_refuses_what_it_cannot_honour(options):
    with pytest.raises(tg.InputError, match=next(iter(options))):
        load("seqeval").compute(predictions=[["B-X"]], references=[["B-X"]], **options)


def questions(**answers):
    return [{"id": key, "answers": {"text": texts, "answer_start": [0] * len(texts)}} for key, texts in answers.items()]


def answered(pairs):
    return [{"id": key, "prediction_text": text} for key, text in pairs]


def test_squad_pairs_by_id_and_gives_the_official_scripts_figures():
    dev, answers = (
        json.loads(gzip.decompress((shared_path(f"qa/squad-v1.1/{name}.json.gz")).read_bytes()))
        for name in ("dev", "bert-ensemble")
    )
    asked = (each for article in dev["data"] for passage in article["paragraphs"] for each in passage["qas"])
    references = questions(**{each["id"]: [answer["text"] for answer in each["answers"]] for each in asked})
    result = load("squad").compute(predictions=answered(sorted(answers.items())), references=references)
    expected = json.loads((shared_path("qa/expected.json")).read_text())
    assert result == pytest.approx(expected["squad-v1.1/bert-ensemble"]["dev"])


def test_squad_with_ids_that_do_not_pair():
    squad, references = load("squad"), questions(a=["Oslo"], b=["Rome"])
    with pytest.warns(tg.ScoreWarning, match="lack 1 id of the predictions: c|no answer") as caught:
        result = squad.compute(predictions=answered([("c", "Rome"), ("a", "in Oslo")]), references=references)
    assert (result, len(caught)) == ({"exact_match": 0, "f1": pytest.approx(100 / 3)}, 2)
    with pytest.raises(tg.InputError, match=r"predictions\[1\]: the id 'a' already"):
        squad.compute(predictions=answered([("a", "Oslo"), ("a", "Rome")]), references=references)
    with pytest.raises(tg.InputError, match="prediction_text"):
        squad.compute(predictions=["Oslo", "Rome"], references=references)
