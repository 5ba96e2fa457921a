"""Probabilities that the user brings."""

import json
import math
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest

import textgauge as tg
from textgauge.core.fitting import SAMPLED

PROBABILITIES = [0.5, 0.2, 0.1]
LOGPROBS = [math.log(each) for each in PROBABILITIES]
TOKENS = ["a", " b", " é"]
PERPLEXITY = pytest.approx(4.6416, abs=5e-5)


@pytest.mark.parametrize(
    "example",
    [
        {"probabilities": PROBABILITIES},
        {"probabilities": np.array(PROBABILITIES, np.float32), "logprobs": None, "text": math.nan},
        {"logprobs": tuple(LOGPROBS)},
        {"logprobs": [np.array(each) for each in LOGPROBS]},
        {"probabilities": ["0.5", Decimal("0.2"), "1e-1"]},
        {"logprobs": {"token_logprobs": None, "content": [{"logprob": each} for each in LOGPROBS]}},
        {"logprobs": {"content": [{"token": a, "logprob": b} for a, b in zip(TOKENS, LOGPROBS, strict=True)]}},
        {"logprobs": {"tokens": ["so", *TOKENS], "token_logprobs": [None, *LOGPROBS]}},
    ],
)
def test_every_shape_gives_the_same(example):
    score = tg.score("perplexity", [example])
    assert (score.value, score.parts["tokens"], score.parts["word_perplexity"]) == (PERPLEXITY, 3, None)


def test_a_null_first_token_is_left_out_with_a_warning():
    score = tg.score("perplexity", [{"probabilities": [None, 0.5]}, {"probabilities": [0.5]}])
    assert (score.value, score.flagged) == (pytest.approx(2), {"first_token_unscored": 1})


def test_the_value_weighs_tokens_and_the_mean_weighs_texts():
    score = tg.score("perplexity", [{"probabilities": [1 / 16]}, {"probabilities": [1, 1, 1]}])
    assert [score.value, score.parts["mean_perplexity"], *score.per_example] == pytest.approx([2, 8.5, 16, 1])


def test_bits_need_the_text():
    examples = [{"text": "é€", "probabilities": [0.25, 0.125]}, {"text": "", "probabilities": [0.5]}]
    bpc, bpb = tg.evaluate(["bpc", "bpb"], examples).values()
    assert (bpc.value, bpb.value, bpb.unscored) == (pytest.approx(2.5), pytest.approx(1), {"the text is empty": 1})
    with pytest.raises(tg.InputError, match=r'predictions\[1\]: this example has no "text"'):
        tg.score("bpc", [examples[0], {"probabilities": [0.5]}])


@pytest.mark.parametrize("zero", [{"probabilities": [0.5, 0]}, {"logprobs": [-math.inf]}, {"logprobs": ["-Infinity"]}])
def test_a_probability_of_0_is_infinite_in_strict_json(zero):
    result = tg.evaluate("perplexity", [zero, *[{"probabilities": [0.5]}] * 3], by=["x", "y", "y", "y"])
    score = result["perplexity"]
    assert (score.per_example, score.flagged) == ([math.inf, 2, 2, 2], {"zero_probability": 1})
    written = json.loads(json.dumps(score.to_dict(), allow_nan=False))
    assert (written["value"], written["interval"]) == ("Infinity", [pytest.approx(2), "Infinity"])
    assert result.slices["group"]["y"]["perplexity"].value == pytest.approx(2)


def test_a_perplexity_beyond_floats_is_infinite_but_the_corpus_is_not():
    score = tg.score("perplexity", [{"logprobs": [-999]}, {"logprobs": [0] * 998}])
    assert (score.value, score.parts["mean_perplexity"]) == (pytest.approx(math.e), math.inf)


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_comparing_follows_the_direction_and_survives_infinity(test):
    sure, unsure = ([{"probabilities": [p + i / 1000]} for i in range(40)] for p in (0.5, 0.25))
    result = tg.compare(
        "perplexity", {"old": unsure, "new": sure, "odd": [{"probabilities": [0]}, *sure[1:]]}, test=test
    )
    assert [result[name]["perplexity"].verdict for name in result] == ["better", "cannot tell"]
    assert '"delta": "Infinity"' in json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ({"probabilities": [0.5, 1.2]}, r"probabilities\[1\] is 1.2, which is outside 0 to 1"),
        ({"probabilities": [-0.1]}, "outside 0 to 1"),
        ({"probabilities": [0.5, math.nan]}, "not a number"),
        ({"probabilities": [0.5, None]}, "not a number"),
        ({"probabilities": [True]}, "not a number"),
        ({"probabilities": [[0.5, 0.5]]}, "not a number"),
        ({"probabilities": 0.5}, "not a list"),
        ({"logprobs": [None, 0.3]}, r"logprobs\[1\] is 0.3, which means a probability above 1"),
        ({"logprobs": [-1], "probabilities": [0.5]}, "has both"),
        ({"logprobs": [-1], "tokens": ["a", "b"]}, '"tokens" has 2 entries'),
        ({"logprobs": {"token_logprobs": [-1], "tokens": 5}}, "not a list"),
        ({"probabilities": ["half"]}, "not a number"),
        ({"logprobs": [-1], "text": 5}, "not text"),
        ({"probs": [0.5]}, "none of"),
        ([0.5, 0.2], "does not say what kind of numbers"),
        (None, "missing"),
        ("a plain text", "no probabilities, but others do"),
    ],
)
def test_an_example_that_cannot_be_used_is_named(example, message):
    with pytest.raises(tg.InputError, match=rf"predictions\[1\]: .*{message}"):
        tg.score("perplexity", [{"probabilities": [0.5]}, example])


def test_a_clients_objects_are_read_like_their_json():
    from pydantic import create_model

    entry = create_model("Entry", token=(str, ...), logprob=(float, ...))
    content = [entry(token=token, logprob=logprob) for token, logprob in zip(TOKENS, LOGPROBS, strict=True)]
    whole = create_model("Logprobs", content=(list[entry], ...))(content=content)
    assert tg.score("perplexity", [{"logprobs": whole}, {"logprobs": content}]).per_example == [PERPLEXITY] * 2


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ({"token_logprobs": LOGPROBS}, '"token_logprobs" is not a key that is read'),
        ({"probs": PROBABILITIES}, '"probs" is not a key that is read'),
        ({"logprobs": None}, '"logprobs" is empty in every example'),
    ],
)
def test_the_default_model_never_stands_in_for_numbers_that_were_missed(cli, write, numbers, message):
    rows = [{"text": "a b", **numbers}] * 2
    with pytest.raises(tg.InputError, match=message):
        tg.score("perplexity", rows)
    assert f"a.jsonl:1: {message}" in cli("score", write("a.jsonl", rows), "-m", "perplexity").error
    assert tg.score(f"perplexity:train={write('train.txt', 'a b')}", rows).n_scored == 2


def test_a_first_token_without_probability_has_no_length():
    given = {"text": "so it goes", "probabilities": [None, 0.5, 0.5]}
    spelled = {**given, "tokens": ["so", " it", " goes"]}
    started = {"text": "it goes", "probabilities": [None, 0.5, 0.5], "tokens": ["<s>", "it", " goes"]}
    assert tg.score("bpc", [spelled, started, given]).per_example == [pytest.approx(2 / 8), pytest.approx(2 / 7), None]
    assert tg.score("perplexity:part=word_perplexity", [spelled]).value == pytest.approx(2)
    score = tg.score("perplexity", [given])
    assert (score.value, score.parts["byte_perplexity"]) == (pytest.approx(2), None)


def test_a_servers_placeholder_is_unscored():
    score = tg.score("perplexity", [{"logprobs": [-9999.0, *[-1] * 99]}, {"logprobs": [-40]}])
    assert (score.n_scored, score.value) == (1, pytest.approx(math.exp(40)))
    assert tg.score("perplexity", [{"logprobs": [-700, -1]}]).flagged == {"tiny_probability": 1}


@pytest.mark.parametrize("part", ["word_perplexity", "byte_perplexity"])
def test_parts_per_length_say_when_loss_and_length_disagree(part):
    spec, whole = f"perplexity:part={part}", {"text": "a b", "logprobs": [-1, -2]}
    assert tg.score(spec, [whole]).warnings == []
    score = tg.score(spec, [whole, {"text": "", "logprobs": [-3]}])
    assert score.value is None
    assert "missing or empty in 1 example" in score.warnings[0]
    assert "length is not known" in tg.score(spec, [{"text": "a b", "logprobs": [None, -2]}]).warnings[-1]


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(tg.InputError, match="window is an option of a causal language model"):
        tg.score("perplexity:window=8", [{"probabilities": [0.5]}])


def test_the_explanation_uses_the_given_tokens():
    result = tg.explain("bpb", {"text": "a b é", "tokens": TOKENS, "probabilities": [0.5, 0.25, 0]})
    assert result.listings[0].rows == [("a", 0.5, 1), (" b", 0.25, 2), (" é", 0, math.inf)]
    assert [token.span for token in result.tokens] == [(0, 1), (1, 3), (3, 5)]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["steps"][-1]["value"] == "Infinity"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", [{"text": "a b é", "probabilities": PROBABILITIES}]),
        ("a.jsonl", [{"id": 1, "text": "the source", "output": "a b é", "logprobs": LOGPROBS}]),
        ("a.jsonl", [{"prediction": {"text": "a b é", "logprobs": LOGPROBS}}]),
        ("a.csv", f'Text,LogProbs\na b é,"{LOGPROBS}"\n'),
        ("a.txt", [{"text": "a b é", "logprobs": LOGPROBS}]),
        ("-", [{"text": "a b é", "logprobs": LOGPROBS}]),
    ],
)
def test_files_need_no_references(cli, write, name, content):
    stdin = json.dumps(content[0]).encode() if name == "-" else b""
    outcome = cli("score", write(name, content), "-m", "perplexity", "-m", "bpc", "--format", "json", stdin=stdin)
    scores = outcome.json["systems"][0]["scores"]
    assert (scores["perplexity"]["value"], scores["bpc"]["value"]) == (PERPLEXITY, pytest.approx(math.log2(100) / 5))


@pytest.mark.parametrize("name", ["a.jsonl", "-"])
def test_a_file_of_one_record_is_one_example(cli, write, name):
    record = json.dumps({"probabilities": PROBABILITIES})
    outcome = cli("score", write(name, record), "-m", "perplexity", "--format", "json", stdin=record.encode())
    assert outcome.json["systems"][0]["scores"]["perplexity"]["value"] == PERPLEXITY


@pytest.mark.parametrize(
    "cell",
    [
        "[-0.1,-0.1]",
        "[0.5 0.25]",
        "[nan, -1.5e-05, -inf]",
        "[-0.1, -0.",
        "{'logprobs': [-0.1, -inf]}",
        '{"token_logprobs": [-0.1]}',
        '{"content": [{"token": "a", "logprob": -0.1}]}',
    ],
)
@pytest.mark.parametrize("sharded", [False, True])
def test_numbers_in_a_cell_are_never_scored_as_a_text(cli, write, tmp_path, cell, sharded):
    (tmp_path / "shards").mkdir()
    content = 'output\n[1] is a note.\n"' + cell.replace('"', '""') + '"\n'
    paths = [write(f"shards/{name}.csv", content) for name in "ab"]
    error = cli("score", "shards" if sharded else paths[0], "-m", "perplexity").error
    assert "a.csv:3" in error
    assert "looks like a model's numbers" in error


def test_a_stream_finds_written_numbers_past_its_sample(cli, write, tmp_path):
    (tmp_path / "shards").mkdir()
    write("shards/a.csv", "output\n" + "A text.\n" * SAMPLED)
    write("shards/b.csv", "output\n" + "A text.\n" * SAMPLED + "[-0.5]\n")
    error = cli("score", "shards", "-m", "perplexity").error
    assert f"b.csv:{SAMPLED + 2}" in error
    assert "looks like a model's numbers" in error


def test_the_command_names_the_line_at_fault(cli, write):
    name = write("a.jsonl", [{"probabilities": [0.5]}, {"probabilities": [50]}])
    assert "a.jsonl:2: probabilities[0] is 50" in cli("score", name, "-m", "perplexity").error


def test_only_neural_models_need_the_extra(tmp_path):
    (tmp_path / "train.txt").write_text("a b\n")
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "huggingface_hub", "tokenizers", "ot"]))
import textgauge as tg
print(tg.score("perplexity", [{"probabilities": [0.5]}]).value, tg.score("bpc:train=train.txt", ["a b"]).n_scored)
tg.score("bertscore", ["a"], ["b"])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "2.0 1\n"
    assert 'pip install ".[neural]"' in done.stderr


@pytest.mark.parametrize("cell", ["[null, -0.5, -1.5]", "[None, -0.5, -1.5]", "[-0.5 -1.5]", '["-0,5", "-1,5"]'])
def test_a_cell_is_read_as_any_other_list(cell):
    metric = tg.metric("perplexity")
    logprobs = metric.traits.kind.from_cell(cell, "logprobs")
    assert metric.score([{"logprobs": logprobs}]).value == pytest.approx(math.e)
