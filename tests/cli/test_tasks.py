"""`--task`: each task's metrics and its report."""

import csv
import json
import re

import pytest

import textgauge as tg
from tests.shared import shared_path
from textgauge.scoring import tasks

PROBABILITIES = ["log_loss", "roc_auc", "average_precision", "brier", "ece"]
TEXTS = [{"prediction": "Dogs barked loudly. Cats sleep.", "reference": "Cats sleeping. Dogs bark loudly."}]


def scores(cli, file, task, *more):
    return cli("score", file, "--task", task, *more, "-f", "json").json["systems"][0]["scores"]


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return [re.split(r"\s{2,}", line.strip()) for line in outcome.out.splitlines()]


def records(predictions, references):
    return [{"prediction": ours, "reference": theirs} for ours, theirs in zip(predictions, references, strict=True)]


def test_labels_and_probabilities_from_one_file(cli):
    expected = json.loads((shared_path("classification/expected.json")).read_text())["20news"]
    found = scores(cli, shared_path("classification/20news.csv.gz"), "classification")
    wanted = {name: expected[name] for name in ("accuracy", "balanced_accuracy", "mcc", "kappa", "log_loss")}
    wanted |= expected["macro"] | {"roc_auc": expected["roc_auc_ovr_macro"], "brier": expected["brier_multiclass"]}
    assert {name: found[name]["value"] for name in wanted} == pytest.approx(wanted)
    assert list(found["f1"]["parts"]["per_class"]) == list(map(str, range(20)))


def test_the_classification_report(cli, write):
    file = write("a.csv", "gold,pred\ncat,cat\ncat,dog\ncat,cat\ndog, dog\n007,7\n")
    table = rows(cli("score", file, "--task", "classification"))
    assert ["cat", "100.0", "66.7", "80.0", "3", "2", "2"] in table
    assert ["gold", "007", "7", "cat", "dog"] in table
    assert ["cat", "0", "0", "2", "1"] in table
    assert next(row for row in table if row[0] == "accuracy")[-1] == "baseline 60.0 (always cat)"
    assert "Confusion" not in cli("score", file, "-m", "f1").out


def test_many_classes_list_their_commonest_confusions(cli, write):
    file = write("a.jsonl", records([*range(200), 5, 5], [*range(200), 9, 9]))
    outcome = cli("score", file, "--task", "classification")
    assert ["9", "5", "2"] in rows(outcome)
    assert "The 100 commonest of 200" in outcome.out


@pytest.mark.parametrize(
    ("gold", "predicted", "accuracy"),
    [
        ("1 0", "1.0 0.0", 1),
        ("1 0", "TRUE False", 1),
        ("1 x", "1 x", 1),
        ("1 1.0 0", "1.0 1 0.0", 1),
        ("1 1.0 0 0", "1.0 1 0.0 n/a", 0.75),
        ("1.1 1.10", "1.10 1.1", 0),
        ("250 250.0 250.1", "250.0 250 x", 0),
        ("NA null", "NA null", 1),
    ],
)
def test_cells_are_numbers_only_if_all_are(cli, write, gold, predicted, accuracy):
    reference = write("gold.txt", gold.split())
    assert (
        scores(cli, write("a.txt", predicted.split()), "classification", "-r", reference)["accuracy"]["value"]
        == accuracy
    )


def test_two_spellings_of_a_number_that_stay_apart_get_a_warning(cli, write):
    file = write("a.txt", ["1", "1.0", "other"])
    assert "'1' and '1.0' are different classes" in cli("score", file, "-r", file, "-m", "f1").err


def test_cells_meet_typed_labels_but_typed_labels_do_not_mix(cli, write):
    for gold in ([1, 0], ["1", "0"]):
        reference = write("gold.jsonl", [{"label": label} for label in gold])
        assert scores(cli, write("a.txt", "1\n0\n"), "classification", "-r", reference)["f1"]["value"] == 1
    mixed = write("b.jsonl", records([1, "0"], [1, 0]))
    assert "b.jsonl:2: the labels mix types" in cli("score", mixed, "--task", "classification").error


@pytest.mark.parametrize(
    "content",
    [
        "gold,pred\n1,0.9\n0,0.2\n",
        "gold;probability\n1;0,9\n0;20%\n",
        "label,prob_spam,prob_ham\nspam,0.9,0.1\nham,0.2,0.8\n",
        'gold,pred\n1,"[0.1, 0.9]"\n0,[0.8 0.2]\n',
    ],
)
def test_probabilities_alone(cli, write, content):
    found = scores(cli, write("a.csv", content), "classification")
    assert (list(found), found["brier"]["value"]) == (PROBABILITIES, pytest.approx(0.025))


def test_a_bad_probability_names_its_line(cli, write):
    file = write("a.csv", "gold,pred,p0,p1\n1,1,0.1,0.9\n0,0,1.5,0.2\n")
    assert "a.csv:3: 1.5 is not a probability" in cli("score", file, "--task", "classification").error


def test_multi_label(cli, write):
    found = scores(cli, write("a.csv", "gold,pred\n\"['a', 'b']\",a\n[],\n"), "classification")
    assert (found["f1:average=micro"]["value"], found["accuracy"]["value"]) == (2 / 3, 0.5)


def test_a_named_metric_takes_the_place_of_the_usual_one(cli, write):
    found = scores(cli, write("a.csv", "gold,pred\nham,spam\nspam,spam\n"), "classification", "-m", "f1:positive=spam")
    assert [spec for spec in found if spec.startswith("f1")] == ["f1:positive=spam"]
    assert "accuracy" in found


def test_the_extraction_report(cli, write):
    file = write("a.jsonl", records(['{"name": "Ada", "born": 1816}'], [{"name": "Ada", "born": 1815}]))
    table = rows(cli("score", file, "--task", "extraction"))
    assert ["born", "0.0", "0.0", "0.0", "1", "1", "0"] in table
    assert ["spurious", "1"] in table
    cells = write("a.csv", "gold,pred\nRome; Oslo,\"['Oslo' 'Rome']\"\nRome,\n")
    assert scores(cli, cells, "extraction")["set_f1"]["value"] == 0.5
    assert "a.csv:2" in cli("score", write("a.csv", 'gold,pred\nRome,"Rome, Oslo"\n'), "-t", "extraction").error


def test_the_question_answering_report(cli, write):
    gold = write("gold.jsonl", [{"id": k, "answers": {"text": x}} for k, x in enumerate((["Oslo"], [], ["Rome"]))])
    file = write("a.jsonl", [{"id": 1, "prediction_text": ""}, {"id": 0, "prediction_text": "oslo"}])
    outcome = cli("score", file, "-r", gold, "--task", "qa")
    assert ["answerable", "2", "50.0", "50.0"] in rows(outcome)
    assert "the system gave no answer in 1 of 3 examples (id 2)" in outcome.err
    choices = write("a.csv", "gold,pred\nC,The answer is (C).\nA,No idea.\nB,A\n")
    assert ["no choice", "1"] in rows(cli("score", choices, "--task", "qa"))
    assert scores(cli, write("b.csv", "gold,pred\n2,C\n0,B\n"), "qa")["choice_accuracy"]["value"] == 0.5


def test_the_ranking_report(cli, write):
    file = write("a.jsonl", records([["a", "b"], {"a": 1, "b": 2}], ["b", {"b": 2}]))
    assert scores(cli, file, "ranking")["mrr"]["value"] == 0.75
    assert ["1", "50.0", "a | b", "b"] in rows(cli("score", file, "--task", "ranking"))


def test_the_entity_report(cli, write):
    file = write("a.conll", "Ada B-PER B-ORG\nin O B-LOC\nNew B-LOC B-LOC\nYork I-LOC O\n\nRome B-LOC O\n")
    table = rows(cli("score", file, "--task", "tagging"))
    for outcome in ("wrong type", "wrong boundary", "missed", "spurious"):
        assert [outcome, "1"] in table
    assert ["1", 'LOC 2:3 "New"', 'LOC 2:4 "New York"'] in table
    assert list(scores(cli, write("b.conll", "dogs NOUN NOUN\nbark VERB NOUN\n"), "tagging")) == ["tag_accuracy"]
    spans = write("a.jsonl", records([[[0, 3, "PER"]]], [[{"start": 0, "end": 9, "label": "PER"}]]))
    assert scores(cli, spans, "tagging")["partial_f1"]["value"] == 0.5


def test_summarization_is_stemmed_and_split_at_punctuation(cli, write):
    found = scores(cli, write("a.jsonl", TEXTS), "summarization")
    expected = {"rouge1": 1, "rouge2": 0.75, "rougeL": 0.6, "rougeLsum": 1}
    assert {spec.partition(":")[0]: score["value"] for spec, score in found.items()} == pytest.approx(expected)


def test_translation(cli, write):
    found = scores(cli, write("a.jsonl", TEXTS), "translation")
    assert list(found) == ["bleu", "chrf", "ter"]
    assert found["ter"]["value"] == tg.score("ter", [TEXTS[0]["prediction"]], [TEXTS[0]["reference"]]).value


def test_generation_without_the_neural_extra(cli, write, monkeypatch):
    monkeypatch.setattr(tasks, "find_spec", lambda name: None)
    assert list(scores(cli, write("a.jsonl", TEXTS), "generation")) == ["bleu", "rouge1", "rouge2", "rougeL", "meteor"]


def test_generation_adds_bertscore_with_the_neural_extra(monkeypatch):
    monkeypatch.setattr(tasks, "find_spec", lambda name: object())
    assert tg.metric(tasks.usual_specs("generation", None)[-1]).name == "bertscore"


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv"])
def test_several_systems_with_slices_in_every_format(cli, write, format):
    lines = [
        f"{name},{k % 2},{'ab'[k % 2]},{'ab'[k % step % 2]}" for name, step in (("x", 2), ("y", 3)) for k in range(12)
    ]
    file = write("a.csv", ["model,topic,gold,pred", *lines])
    for command in ("score", "compare"):
        outcome = cli(command, file, "--systems", "model", "--by", "topic", "--task", "classification", "-f", format)
        assert (outcome.status, "kappa" in outcome.out) == (0, True), outcome.err


@pytest.mark.parametrize(
    ("spec", "prediction", "reference", "value"),
    [
        ("accuracy", "cat", "dog", 0),
        ("f1:average=micro", '["a", "b"]', '["a"]', 2 / 3),
        ("brier", "0.8", "1", 0.04),
        ("set_f1", '{"a": 1, "b": 2}', '{"a": 1}', 2 / 3),
        ("token_f1", "in Paris", "Paris", 2 / 3),
        ("choice_accuracy", "The answer is (C).", "C", 1),
        ("mrr", "a|b|c", "c", 1 / 3),
        ("partial_f1", "B-PER O", "B-PER I-PER", 0.5),
        ("tag_accuracy", "DET NOUN", "DET VERB", 0.5),
    ],
)
def test_explain_takes_each_kind_of_input(cli, spec, prediction, reference, value):
    assert cli("explain", "-m", spec, prediction, reference, "-f", "json").json["value"] == pytest.approx(value)
    assert f"= {value:.4f}" in cli("explain", "-m", spec, prediction, reference).out


@pytest.mark.parametrize(
    ("predictions", "references", "expected"),
    [
        (["The answer is (C).", "B"], [2, 1], {"choice_accuracy": 1}),
        (["B", None], [1, 1], {"choice_accuracy": 0.5}),
        ([{"A": 0.2, "B": 0.8}], [1], {"choice_accuracy": 1}),
        (["The answer is B."], [["A", "B"]], {"choice_accuracy": 1}),
        (["4", "about 12"], [4, 12], {"exact_match": 0.5, "token_f1": 5 / 6}),
    ],
)
def test_qa_tells_choices_from_answers(cli, write, predictions, references, expected):
    found = scores(cli, write("a.jsonl", records(predictions, references)), "qa")
    assert {spec: each["value"] for spec, each in found.items()} == pytest.approx(expected)


def test_squad_answers_in_a_cell(cli, write):
    file = write("a.csv", """prediction,reference\nParis,"[{'text': 'Paris', 'answer_start': 3}]"\n""")
    assert scores(cli, file, "qa")["exact_match"]["value"] == 1


def test_one_word_among_predicted_numbers_costs_one_example(cli, write):
    file = write("a.csv", "gold,pred\n1,1.0\n0,refused\n1,1.0\n0,0.0\n")
    assert scores(cli, file, "classification")["accuracy"]["value"] == 0.75
    file = write("b.csv", "gold,pred\n1,0.9\n0,refused\n")
    assert "b.csv:2: 0.9 looks like a probability" in cli("score", file, "-m", "accuracy").error


def test_confidence_in_one_of_two_labels_is_not_scored_as_a_probability(cli, write):
    assert "roc_auc" not in scores(cli, write("a.csv", "gold,pred,probability\n1,1,.9\n0,0,.9\n"), "classification")
    assert "roc_auc" in scores(cli, write("b.csv", "gold,pred,probability\n1,1,.9\n0,0,.1\n"), "classification")


@pytest.mark.parametrize("text", ["[[86, 2], [4, 8]]", "[[86  2]\n [ 4  8]]\n", "array([[86,  2],\n  [ 4,  8]])\n"])
def test_a_matrix_as_json_or_numpy_prints_it(cli, write, text):
    found = scores(cli, write("m.txt", text), "classification", "--input-format", "confusion")
    assert found["f1"]["parts"]["confusion"]["matrix"] == [[86, 2], [4, 8]]


def test_a_matrix_with_a_label_twice(cli, write):
    assert "twice" in cli("score", write("m.csv", ",a,b\na,1,2\na,3,4\n"), "--input-format", "confusion").error


def test_the_diagonal_of_entities_is_explained(cli, write):
    assert "diagonal includes wrong boundaries" in cli("score", write("a.conll", "Ada B-X B-X\nKing I-X O\n")).out


def test_the_csv_of_a_comparison_has_the_figures_that_each_score_has(cli, write):
    files = write("a.txt", "x\ny\nx\n"), write("b.txt", "x\nx\nx\n")
    arguments = (*files, "-r", write("gold.txt", "x\ny\ny\n"), "--task", "classification", "-f", "csv")
    compared, scored = (list(csv.DictReader(cli(name, *arguments).out.splitlines())) for name in ("compare", "score"))
    columns = ("system", "metric", "label", "prediction", "value", "parts.baseline")
    figures = [[row[column] for column in columns] for row in compared]
    assert ["a", "per_class.recall", "y", "", "0.5", ""] in figures
    assert figures == [[row[column] for column in columns] for row in scored]
