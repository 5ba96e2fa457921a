import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import textgauge as tg
from textgauge.compat import evaluate

PREDICTED, GOLD = [0, 1, 1, 0, 1], [0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "column",
    [tuple, iter, np.array, pd.Series, torch.tensor, lambda x: list(torch.tensor(x)), lambda x: np.array(x, float)],
)
def test_batches_of_any_container_add_up_and_are_forgotten(column):
    module = evaluate.load("f1")
    module.add_batch(predictions=column(PREDICTED[:2]), references=column(GOLD[:2]))
    module.add(prediction=torch.tensor(PREDICTED[2]), reference=np.int64(GOLD[2]))
    module = pickle.loads(pickle.dumps(module))
    assert len(module) == 3
    result = module.compute(predictions=column(PREDICTED[3:]), references=column(GOLD[3:]))
    assert (result, type(result["f1"]), len(module)) == ({"f1": 0.8}, float, 0)
    with pytest.raises(tg.InputError, match="no examples"):
        module.compute()


def test_a_batch_is_copied_and_survives_errors():
    module, references = evaluate.load("chrf"), [["a cat"]]
    module.add_batch(predictions=["a cat"], references=references)
    references[0][0] = "xyz"
    with pytest.raises(tg.InputError, match="1 entry for 2 predictions"):
        module.add_batch(predictions=["a", "b"], references=["a"])
    with pytest.raises(TypeError, match=r'no argument "word_ordre".*\n.*"word_order"'):
        module.compute(word_ordre=None)
    with pytest.raises(tg.InputError, match="word_order"):
        module.compute(predictions=["b"], references=["c"], word_order=-1)
    with pytest.raises(tg.InputError, match="references is missing"):
        module.add_batch(predictions=["a"])
    assert module.compute()["score"] == 100


def test_load_takes_the_keywords_that_cannot_change_a_score(tmp_path):
    module = evaluate.load(
        "evaluate-metric/f1", "multilabel", "metric", cache_dir=tmp_path, experiment_id="a", keep_in_memory=True, seed=1
    )
    assert module.compute(predictions=[[0, 1], [1, 1]], references=[[0, 1], [1, 0]], average="micro") == {"f1": 0.8}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "rogue"}, 'did you mean "rouge"'),
        ({"path": "bleurt", "config_name": "base"}, "not one of the metrics"),
        ({"path": "bleu", "config_name": "multilabel"}, "config_name: "),
        ({"path": "bleu", "module_type": "comparison"}, "module_type: "),
        ({"path": "bleu", "revision": "v0.1.0"}, "revision: "),
        ({"path": "bleu", "num_process": 2}, "gather"),
        ({"path": "f1", "average": "macro"}, r"average: .*\n.*compute\(\)"),
    ],
)
def test_load_refuses_the_rest(arguments, message):
    with pytest.raises(tg.InputError, match=message):
        evaluate.load(**arguments)


def test_combine_gives_each_option_to_those_that_take_it():
    combined = evaluate.combine(["accuracy", evaluate.load("recall")])
    combined.add(PREDICTED[0], GOLD[0])
    combined.add_batch(iter(PREDICTED[1:]), iter(GOLD[1:]))
    with pytest.raises(tg.InputError, match="averag"):
        combined.compute(averag="macro")
    with pytest.raises(tg.InputError, match="not an average"):
        combined.compute(average="mean")
    assert combined.compute(average="macro") == pytest.approx({"accuracy": 0.8, "recall": 5 / 6})


@pytest.mark.parametrize(
    ("evaluations", "force", "keys"),
    [
        (["chrf", "ter"], False, "chr_f_score char_order word_order beta ter_score num_edits ref_length"),
        ({"a": "meteor", "b": "meteor"}, False, "a_meteor b_meteor"),
        (["meteor", "meteor"], False, "meteor_0_meteor meteor_1_meteor"),
        (["meteor"], True, "meteor_meteor"),
    ],
)
def test_combine_prefixes_keys_that_clash(evaluations, force, keys):
    assert list(evaluate.combine(evaluations, force).compute(["a cat"], ["a cat"])) == keys.split()


def test_every_usual_import_works_and_loads_nothing_heavy():
    script = """
import sys
from textgauge.compat import compute_metrics, evaluate, reward, rouge_score, sacrebleu
from textgauge.compat.evaluate import combine, load
from textgauge.compat.rouge_score import rouge_scorer, scoring, tokenizers
from textgauge.compat.rouge_score.rouge_scorer import RougeScorer
from textgauge.compat.rouge_score.scoring import AggregateScore, BootstrapAggregator, Score
from textgauge.compat.sacrebleu import BLEU, corpus_bleu
from textgauge.compat.sacrebleu.metrics import BLEU, CHRF, TER, BLEUScore
from textgauge.compat.sacrebleu.metrics.bleu import BLEU, BLEUScore
from textgauge.compat.trainer import compute_metrics, reward
import textgauge.compat.sacrebleu as sacrebleu
sacrebleu.metrics.CHRF, rouge_score.rouge_scorer.scoring.Score
names = "bleu sacrebleu chrf ter rouge meteor bertscore perplexity squad seqeval accuracy precision recall f1"
for name in names.split():
    load(name)
reward("rougeL")(["a b"], ["a b"])
heavy = "torch transformers scipy pydantic openai anthropic"
heavy += " evaluate sacrebleu rouge_score nltk sklearn seqeval datasets"
print(sorted(set(heavy.split()) & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
