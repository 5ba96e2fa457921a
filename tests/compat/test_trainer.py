import json
import math
import pickle

import numpy as np
import pytest
import sacrebleu
import seqeval.metrics
import sklearn.metrics
import torch
import transformers
from rouge_score import rouge_scorer

import textgauge as tg
from tests.plain_models import DISTILGPT2, loaded
from textgauge.compat.trainer import compute_metrics

T5 = "google-t5/t5-small"
PAIRS = [
    ("The house is wonderful.", "Das Haus ist wunderbar."),
    ("I like to read books in the garden.", "Ich lese gerne Bücher im Garten."),
    ("We are going home now.", "Wir gehen jetzt nach Hause."),
]
GERMAN = [german for _, german in PAIRS]


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(T5)


def settings(folder, kind=transformers.TrainingArguments, **options):
    return kind(folder, per_device_eval_batch_size=2, use_cpu=True, report_to=[], disable_tqdm=True, **options)


def test_a_real_seq2seq_trainer(tmp_path, tokenizer):
    model = loaded(T5, "AutoModelForSeq2SeqLM")[1]
    rows = [tokenizer(f"translate English to German: {english}", text_target=german) for english, german in PAIRS]

    def trainer(specs, **options):
        return transformers.Seq2SeqTrainer(
            model,
            settings(tmp_path, transformers.Seq2SeqTrainingArguments, **options),
            transformers.DataCollatorForSeq2Seq(tokenizer, model),
            processing_class=tokenizer,
            compute_metrics=compute_metrics(specs, tokenizer),
        )

    specs = ["bleu", "chrf++", "rougeL:tokenize=ascii", "exact_match"]
    output = trainer(specs, predict_with_generate=True).predict(rows, max_new_tokens=16)
    assert (output.label_ids == -100).any()
    texts = [tokenizer.decode(ids[ids >= 0], skip_special_tokens=True) for ids in output.predictions]
    rouge = [rouge_scorer.RougeScorer(["rougeL"]).score(*each)["rougeL"] for each in zip(GERMAN, texts, strict=True)]
    expected = [
        sacrebleu.corpus_bleu(texts, [GERMAN]).score / 100,
        sacrebleu.corpus_chrf(texts, [GERMAN], word_order=2).score / 100,
        np.mean([each.fmeasure for each in rouge]),
        np.mean(np.array(texts) == GERMAN),
    ]
    assert 0.3 < expected[0] < 1
    assert [output.metrics[f"test_{spec}"] for spec in specs] == pytest.approx(expected)
    in_batches = trainer({"own": "bleu"}, predict_with_generate=True, batch_eval_metrics=True)
    assert in_batches.evaluate(rows, max_new_tokens=16)["eval_own"] == pytest.approx(expected[0])
    # Without generation the Trainer hands over a tuple that starts with the logits.
    with pytest.warns(tg.ScoreWarning, match="not what would be generated"):
        forced = trainer(["chrf", "perplexity"]).evaluate(rows[:2])
    assert forced["eval_perplexity"] == pytest.approx(math.exp(forced["eval_loss"]), rel=1e-4)
    assert 0.5 < forced["eval_chrf"] <= 1


def test_a_real_classification_trainer_keeps_its_best_checkpoint(tmp_path):
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(vocab_size=8, dim=8, hidden_dim=8, n_layers=1, n_heads=1, num_labels=3)
    rows = [{"input_ids": [index % 5, index % 3], "labels": index % 3} for index in range(12)]
    best = "f1:average=weighted"
    trainer = transformers.Trainer(
        transformers.DistilBertForSequenceClassification(config),
        settings(
            tmp_path, eval_strategy="epoch", save_strategy="epoch", learning_rate=0.02, metric_for_best_model=best
        ),
        train_dataset=rows,
        eval_dataset=rows,
        compute_metrics=compute_metrics(["accuracy", best, "log_loss"]),
    )
    trainer.train()
    assert trainer.state.best_metric == max(each.get(f"eval_{best}", 0) for each in trainer.state.log_history) > 0
    logits, labels, metrics = trainer.predict(rows)
    assert metrics[f"test_{best}"] == pytest.approx(
        sklearn.metrics.f1_score(labels, logits.argmax(1), average="weighted")
    )
    assert metrics["test_log_loss"] == pytest.approx(metrics["test_loss"], rel=1e-5)


def test_a_causal_models_predictions_are_for_the_next_label():
    tokenizer, model = loaded(DISTILGPT2, "AutoModelForCausalLM")
    ids = tokenizer(
        "one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve", return_tensors="pt"
    ).input_ids
    labels = ids.masked_fill(torch.arange(ids.shape[1]) < 2, -100)
    with torch.inference_mode():
        output = model(ids, labels=labels)
    result = compute_metrics(["perplexity", "tag_accuracy", "rouge1"], tokenizer, causal=True)((output.logits, labels))
    assert result["perplexity"] == pytest.approx(output.loss.exp().item(), rel=1e-4)
    assert result["tag_accuracy"] == pytest.approx(
        (output.logits.argmax(-1)[0, 1:-1] == ids[0, 2:]).float().mean().item()
    )
    assert (
        compute_metrics("rouge1", tokenizer, causal=True)((output.logits.argmax(-1), labels))["rouge1"]
        == result["rouge1"]
    )
    with pytest.warns(tg.ScoreWarning, match="causal=True"):
        compute_metrics("perplexity")((output.logits, labels))


def test_padding_in_predictions_ragged_lists_and_pickling(tokenizer):
    ids = tokenizer(GERMAN)["input_ids"]
    padded = np.array([[0, *row] + [-100] * (20 - len(row)) for row in ids])
    function = pickle.loads(pickle.dumps(compute_metrics(["chrf", "ter", "accuracy"], tokenizer)))
    for predictions in (padded, (padded, np.zeros(3)), torch.tensor(padded), padded.astype(float), ids):
        result = function(transformers.EvalPrediction(predictions, ids))
        assert result == {"chrf": 1, "ter": 0, "accuracy": 1}
        assert set(map(type, result.values())) == {float}


def test_token_classification():
    names = ["O", "B-PER", "I-PER", "B-LOC"]
    generator = np.random.default_rng(0)
    logits, labels = generator.normal(size=(30, 8, 4)), generator.choice([-100, 0, 1, 2, 3], size=(30, 8))
    gold, predicted = (
        [[names[k] for k in row[kept]] for row, kept in zip(side, labels >= 0, strict=True)]
        for side in (labels, logits.argmax(-1))
    )
    accuracy = seqeval.metrics.accuracy_score(gold, predicted)
    expected = {"entity_f1": seqeval.metrics.f1_score(gold, predicted), "tag_accuracy": accuracy, "accuracy": accuracy}
    for id2label in (names, {str(code): name for code, name in enumerate(names)}):
        assert compute_metrics(list(expected), id2label=id2label)((logits, labels)) == pytest.approx(expected)


def test_one_logit_named_classes_and_multi_label(tokenizer):
    logits, labels = np.array([[2.0], [-1.0], [0.5], [-3.0], [1.0]]), np.array([1, 1, 0, 0, -100])
    expected = {"accuracy": 0.5, "roc_auc": 0.75}
    assert compute_metrics(list(expected), tokenizer)((logits, labels)) == expected
    named = compute_metrics({"recall": "recall:positive=spam", "roc_auc": "roc_auc"}, id2label=["spam", "ham"])
    assert named((logits, labels)) == {"recall": 0.5, "roc_auc": 0.75}
    assert compute_metrics("accuracy")((np.array([1, 1, 0, 1]), labels[:4])) == {"accuracy": 0.75}
    several = np.array([[1.0, -1.0, 2.0], [-1.0, 3.0, 1.0]]), np.array([[1.0, 0, 1], [0, 1, 0]])
    for predictions in (several[0], (several[0] > 0).astype(int)):
        result = compute_metrics({"f1": "f1:average=micro"}, tokenizer)((predictions, several[1]))
        assert result == {"f1": pytest.approx(6 / 7)}


def test_a_judge_is_shown_the_inputs(tokenizer):
    def model(prompt):
        return json.dumps({"fit_reasoning": "", "fit": 5 if PAIRS[0][0] in prompt else 1, "summary": ""})

    judge = tg.metric("judge", model=model, rubric={"name": "fit", "criteria": [{"name": "fit", "description": "?"}]})
    english, german = (np.array(tokenizer([text])["input_ids"]) for text in PAIRS[0])
    assert compute_metrics({"fit": judge}, tokenizer)(transformers.EvalPrediction(german, german, english)) == {
        "fit": 5
    }


def test_an_undefined_score_is_nan_with_a_warning():
    with pytest.warns(tg.ScoreWarning):
        assert math.isnan(compute_metrics("roc_auc")((np.array([[0.1, 0.9], [0.8, 0.2]]), np.array([1, 1])))["roc_auc"])


@pytest.mark.parametrize(
    ("spec", "predictions", "labels", "message"),
    [
        ("accuracy", [[np.nan, 1.0]], [1], "NaN"),
        ("accuracy", [[0.0, 1.0]], [1, 0], "does not fit"),
        ("accuracy", [[0.3]], [0.7], "regression"),
        ("accuracy", [[0.0, 1.0]], None, "label_ids: there are none"),
        ("accuracy", [[0.0, 1.0]], (np.array([1]), np.array([2])), "several kinds"),
        ("log_loss", [1, 0], [1, 0], "needs the logits"),
        ("perplexity", [[5, 6]], [[5, 6]], "needs the logits"),
        ("bleu", [[0.2, 0.8]], [[5, 6]], "not token ids"),
        ("bleu", [[5, 6]], [[5], [6]], "2 entries for 1 prediction"),
    ],
)
def test_output_that_cannot_be_scored_is_refused(tokenizer, spec, predictions, labels, message):
    with pytest.raises(tg.InputError, match=message):
        compute_metrics(spec, tokenizer)((predictions, labels))


@pytest.mark.parametrize(("spec", "message"), [("bleu", "tokenizer"), ("entity_f1", "id2label"), ("mrr", "ranking")])
def test_what_is_lacking_is_named_before_training_starts(spec, message):
    with pytest.raises(tg.InputError, match=message):
        compute_metrics([spec])
