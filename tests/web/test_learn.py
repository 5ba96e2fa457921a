"""The Learn page's API against the library, and the claims that its examples make."""

import json
import math
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn

import textgauge as tg
from tests.models.fixtures import isolated, server  # noqa: F401
from tests.web.server import MARKUP
from textgauge.web.learn.confusion import Counts, confusion
from textgauge.web.learn.perplexity import TRAINING
from textgauge.web.learn.presets import PRESETS

GRADE = json.dumps({"grounded_reasoning": MARKUP, "grounded": 2, "summary": "It adds a claim."})


def preset(panel, name):
    return next(preset.values for preset in PRESETS[panel] if preset.name == name)


@pytest.fixture
def ask(client):
    """`ask(panel, "An example's name")` or `ask(panel, **body)`."""
    http = client()

    def post(panel, name=None, status=200, **body):
        content = json.dumps((preset(panel, name) if name else {}) | body)
        response = http.post(f"/api/learn/{panel}", content=content, headers={"Content-Type": "application/json"})
        assert response.status_code == status, response.text
        return response.json()

    return post


@settings(max_examples=25)
@given(st.lists(st.integers(0, 4), min_size=4, max_size=4).filter(any))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_counts_score_as_their_examples_do_in_scikit_learn(counts):
    pairs = [pair for pair, n in zip([(1, 1), (0, 1), (1, 0), (0, 0)], counts, strict=True) for _ in range(n)]
    gold, predicted = zip(*pairs, strict=True)
    expected = {
        "accuracy": sklearn.accuracy_score(gold, predicted),
        "balanced_accuracy": sklearn.balanced_accuracy_score(gold, predicted),
        **{
            name: getattr(sklearn, f"{name}_score")(gold, predicted, zero_division=math.nan)
            for name in ("precision", "recall", "f1")
        },
    }
    answer = confusion(Counts(**dict(zip(("tp", "fp", "fn", "tn"), counts, strict=True))))
    assert answer["scores"] == pytest.approx({name: None if math.isnan(x) else x for name, x in expected.items()})
    assert answer["baseline"]["accuracy"] == tg.score("accuracy", predicted, gold).parts["baseline"]


def test_counts_far_beyond_memory_and_undefined_scores(ask):
    assert ask("confusion", tp=3 * 10**11, fp=10**11, fn=0, tn=10**12)["scores"]["precision"] == 0.75
    nothing = ask("confusion", "Flags nothing")
    assert (nothing["scores"]["accuracy"], nothing["scores"]["precision"]) == (0.99, None)
    assert "<dd>undefined" in nothing["html"]
    rare = ask("confusion", "Rare positives")["scores"]
    assert (rare["accuracy"], rare["recall"]) == (0.99, 0.1)
    fraud = ask("confusion", "Ten million payments")
    assert (fraud["n"], fraud["scores"]["recall"], fraud["scores"]["precision"] < 0.5) == (10**7, 0.9, True)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_perplexity_is_that_of_the_metric_trained_on_a_file(ask, write, order):
    sentence = "The cat sat on the piano, quietly."
    expected = tg.explain(f"perplexity:train={write('train.txt', TRAINING)},order={order}", sentence)
    answer = ask("perplexity", sentence=sentence.replace(" on", "\non"), order=order)
    assert answer["value"] == pytest.approx(expected.value)
    rows = [(token["token"], token["probability"], token["surprisal"]) for token in answer["tokens"]]
    assert rows == [pytest.approx(row) for row in expected.listings[0].rows]
    assert [token["token"] for token in answer["tokens"] if token["unseen"]] == ["The", "piano", ",", "quietly", "."]


def test_perplexity_follows_edits_and_training(ask):
    familiar = ask("perplexity", "Familiar")["value"]
    assert ask("perplexity", "One in four")["value"] == pytest.approx(4)
    zero = ask("perplexity", "A zero")
    assert (zero["value"], zero["model_value"], "<dd>infinite" in zero["html"]) == ("Infinity", familiar, True)
    assert "e+" in ask("perplexity", sentence="a", probabilities=[1e-200, 1e-200])["html"]
    scrambled = ask("perplexity", "Scrambled")["value"]
    assert familiar < ask("perplexity", "Fluent nonsense")["value"] < scrambled / 4
    assert ask("perplexity", "Scrambled", training=TRAINING + "mat the on sat cat the")["value"] < scrambled / 4


def test_the_training_text_is_never_a_file_name(ask, write):
    answer = ask("perplexity", sentence="secret", training=write("train.txt", "secret\n"))
    assert answer["tokens"][0]["unseen"]


@pytest.mark.parametrize("name", [preset.name for preset in PRESETS["bleu"]])
def test_bleu_is_the_explanation_and_clipping_adds_up_to_its_matches(ask, name):
    answer, expected = ask("bleu", name), tg.explain("bleu", *preset("bleu", name).values()).to_dict()
    assert {key: answer[key] for key in expected} == expected
    for n, matches in enumerate(expected["parts"]["matches"], 1):
        assert sum(ngram["matches"] for ngram in answer["clipping"] if ngram["n"] == n) == matches
    assert all(ngram["matches"] == min(ngram["in_prediction"], ngram["in_reference"]) for ngram in answer["clipping"])


def test_the_examples_of_bleu_and_rouge_make_their_points(ask):
    assert ask("bleu", "Close")["parts"]["matches"] == [8, 6, 4, 3]
    clipped = {"n": 1, "ngram": "the", "in_prediction": 9, "in_reference": 2, "matches": 2}
    assert ask("bleu", "Repetition")["clipping"][0] == clipped
    assert ask("bleu", "Repetition", smooth="none")["value"] == 0
    short = ask("bleu", "Too short")
    assert short["value"] == short["parts"]["brevity_penalty"] == pytest.approx(math.exp(1 - 9 / 5))
    assert ask("bleu", "Paraphrase")["value"] < 0.1 < 0.6 < ask("bleu", "Two references")["value"]
    assert ask("rouge", "Short summary")["variants"]["rouge1"] == pytest.approx(
        {"precision": 1, "recall": 0.5, "value": 2 / 3}
    )
    shuffled = ask("rouge", "Shuffled")
    assert (shuffled["variants"]["rouge1"]["value"], shuffled["value"]) == pytest.approx((1, 0.4))
    assert ask("rouge", "Padded")["parts"]["recall"] == 1
    assert ask("rouge", "Paraphrase")["value"] < 0.2 < 0.8 < ask("rouge", "Opposite")["value"]
    assert ask("rouge", prediction="approves", reference="approved", stem=True)["value"] == 1


@pytest.mark.parametrize(
    "body", [*(preset.values for preset in PRESETS["prompt"]), {"response": f" <|im_end|>\r\n{MARKUP}", "question": ""}]
)
def test_the_prompt_is_what_a_provider_receives(client, server, body):  # noqa: F811
    http = client(models=[server.model()], limits={"cache": False})
    shown = http.post("/api/learn/prompt", json=body).json()
    assert server.calls == []
    http.post("/api/learn/grade", json=body)
    sent = server.calls[0].body
    assert sent["messages"] == [{"role": "user", "content": shown["prompt"]}]
    assert sent["response_format"]["json_schema"]["schema"] == shown["schema"]


def test_a_grade_is_the_judges_own_or_none(ask, client, server):  # noqa: F811
    body = preset("prompt", "Beyond its source")
    assert "no judge" in ask("grade", status=409, **body)["error"]["cause"]
    http = client(models=[server.model()], limits={"cache": False, "max_calls": 3})
    server.answer(GRADE, "I would rather not.")
    graded, unscored, spent = (http.post("/api/learn/grade", json=body) for _ in range(3))
    assert (graded.json()["overall"], graded.json()["reply"], "<img" in graded.json()["html"]) == (2, GRADE, False)
    assert (unscored.json()["scored"], unscored.json()["overall"]) == (False, None)
    assert "not scored" in unscored.json()["html"]
    assert (spent.status_code, len(server.calls)) == (502, 3)


def test_the_rubric_is_a_weighted_mean(ask):
    usual = ask("rubric", "Built-in weights")
    assert usual == ask("rubric", "Built-in weights", weights={})
    assert (usual["overall"], usual["unweighted"], usual["shares"]["faithfulness"]) == (3.4, 3.75, 0.35)
    assert ask("rubric", "Facts first")["overall"] == 2.1


@pytest.mark.parametrize("name", ["Good agreement", "One is stricter", "Nearly all fives"])
def test_kappa_is_scikit_learns(ask, name):
    for weighting, found in ask("kappa", name)["kappa"].items():
        weights = None if weighting == "plain" else weighting
        expected = sklearn.cohen_kappa_score(*preset("kappa", name).values(), labels=range(1, 6), weights=weights)
        assert found["value"] == pytest.approx(expected)


def test_kappa_where_one_score_is_common(ask):
    nearly, only = ask("kappa", "Nearly all fives"), ask("kappa", "Only fives")
    assert (nearly["percent"]["value"], nearly["kappa"]["plain"]["value"] < 0) == (0.9, True)
    assert (only["percent"]["value"], only["kappa"]["plain"]["value"]) == (1, None)


def test_each_setting_is_reproduced_by_its_signature(ask):
    texts = preset("settings", "Two short texts").values()
    for rows in ask("settings", "Two short texts")["topics"].values():
        assert len({row["value"] for row in rows}) >= 3
        for row in rows:
            score = tg.score(row["signature"], *texts)
            assert row["value"] == (fmean(score.per_example) if row["mean_of_examples"] else score.value)
    russian, chinese = (
        {row["metric"]: row["value"] for row in ask("settings", name)["topics"]["tokenizing"]}
        for name in ("Russian", "Chinese")
    )
    assert (russian["rouge1"], russian["rouge1:tokenize=ascii"], chinese["bleu:tokenize=13a"]) == (1, 0, 0)


def test_the_interval_in_the_guide(client):
    low, high = tg.score("accuracy", [1] * 18 + [0] * 2, [1] * 20).interval()
    assert f"from {low:.0%} to {high:.0%}" in client().get("/learn").text


@pytest.mark.parametrize("text", ["", " \n", "...", "\0", "\ud800", "שלום 你好 e\u0301", MARKUP, "a " * 190])
def test_odd_texts_get_an_answer_with_no_markup(ask, text):
    answers = [
        ask("bleu", prediction=text, references=[text, "a"], smooth="add-k", tokenize="intl"),
        ask("rouge", prediction=text, reference=text, metric="rougeSU4"),
        ask("settings", predictions=[text], references=[text]),
        ask("perplexity", sentence=text, training=text, status=200 if text.strip() else 422),
    ]
    assert not [reply for reply in answers if "<img" in str(reply.get("html"))]


@pytest.mark.parametrize(
    ("panel", "name", "body", "status", "place"),
    [
        ("confusion", None, dict.fromkeys(("tp", "fp", "fn", "tn"), 0), 422, None),
        ("confusion", "Flags nothing", {"tp": -1}, 422, "tp"),
        ("confusion", "Flags nothing", {"fn": 1.5}, 422, "fn"),
        ("confusion", "Flags nothing", {"tn": 10**400}, 422, "tn"),
        ("perplexity", "Familiar", {"probabilities": [0.5]}, 422, "probabilities"),
        ("perplexity", None, {"sentence": "a", "probabilities": [None, 2]}, 422, "probabilities[1]"),
        ("perplexity", None, {"sentence": "a " * 201}, 413, "sentence"),
        ("perplexity", "Familiar", {"training": "a" * 50_001}, 413, "training"),
        ("bleu", "Close", {"references": []}, 422, "references"),
        ("bleu", "Close", {"references": ["a"] * 11}, 413, "references"),
        ("bleu", "Close", {"tokenize": "spm"}, 422, "tokenize"),
        ("rouge", "Padded", {"reference": "a" * 2001}, 413, "reference"),
        ("prompt", "Good answer", {"rubric": "rubric.yaml"}, 422, "rubric"),
        ("prompt", "Good answer", {"rubric": "grounded"}, 422, "context"),
        ("rubric", "Facts first", {"weights": {"fluent": 1}}, 422, "weights"),
        ("rubric", "Facts first", {"weights": {"fluency": -1}}, 422, "weights.fluency"),
        ("rubric", None, {"rubric": "grounded", "scores": {"grounded": 6}}, 422, "grounded"),
        ("rubric", None, {"rubric": "grounded", "scores": {"grounded": 1}, "weights": {"grounded": 0}}, 422, "rubric"),
        ("kappa", None, {"a": [1, 2], "b": [1]}, 422, None),
        ("kappa", None, {"a": [1, 6], "b": [1, 2]}, 422, "a[1]"),
        ("settings", "Russian", {"references": ["a", "b"]}, 422, None),
    ],
)
def test_bad_input_is_refused_with_its_place(ask, panel, name, body, status, place):
    assert ask(panel, name, status, **body)["error"]["place"] == place
