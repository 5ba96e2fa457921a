"""The default model on plain cases, and the marking of places, for which a scripted judge finds the claims."""

import json
import pickle

import pytest

import textgauge as tg
from tests.streams import stream_iterators
from textgauge.judge.rag.faithfulness import DEFAULT_MODEL, NO_CLAIMS

JUDGED = "faithfulness:judge=python:tests.judge.rag_judge:literal"
PLANS = ["The Basic plan costs $5 a month. The Pro plan includes phone support.", "Orders ship in three days."]
REPLY = "Sure! The Basic plan costs $50 a month [1]. Orders are dispatched within three days. Returns are free."
ROWS = [
    {"id": "good", "response": "Orders ship in three days.", "context": PLANS},
    {"id": "bad", "response": "Orders ship in three days. Returns <b>are</b> free.", "context": PLANS},
    {"id": "none", "response": "I do not know.", "context": PLANS},
]


def verdicts(response, context, **given):
    return [claim.verdict for claim in tg.explain("faithfulness", response, context=context, **given).claims]


def test_each_claim_has_its_place_verdict_and_evidence():
    result = tg.explain("faithfulness", REPLY, context=PLANS)
    assert [(REPLY[slice(*claim.span)], claim.verdict) for claim in result.claims] == [
        ("The Basic plan costs $50 a month [1].", "contradicted"),
        ("Orders are dispatched within three days.", "supported"),
        ("Returns are free.", "not found"),
    ]
    assert [[PLANS[quote.passage][slice(*quote.span)] for quote in claim.evidence] for claim in result.claims] == [
        ["The Basic plan costs $5 a month."],
        ["Orders ship in three days."],
        [],
    ]
    assert result.value == pytest.approx(1 / 3)
    assert result.parts["weakest"] == min(claim.support for claim in result.claims) < 0.1
    assert f"model={DEFAULT_MODEL},revision=" in result.signature
    assert "judge" not in result.signature


def test_the_same_words_are_no_support():
    response = "Orders do not ship in three days. The Basic plan is cheap. It includes phone support."
    found = verdicts(response, PLANS)
    assert (found[0], found[2] == "supported") == ("contradicted", False)


def test_a_short_answer_is_held_against_its_question():
    context = ["Paris is the capital of France. Lyon is a large city."]
    found = [verdicts(answer, context, input="What is the capital of France?") for answer in ("Paris.", "Lyon.")]
    assert found == [["supported"], ["contradicted"]]


@pytest.mark.parametrize(
    ("rooms", "claim"),
    [(3000, "Acme made twice the profits this year."), (16, "The firm is doing better financially.")],
)
def test_the_end_of_a_long_source_is_in_reach_even_with_no_shared_word(rooms, claim):
    source = " ".join(f"Room {number} of the museum shows pottery from the valley." for number in range(rooms))
    (found,) = tg.explain("faithfulness", claim, context=f"{source} Profits at Acme doubled this year.").claims
    assert [quote.text for quote in found.evidence] == ["Profits at Acme doubled this year."]
    assert found.is_supported


def test_what_needs_no_model():
    responses = ["I don't know.", "Tea is hot.", "tea is  hot", "Der Zug fährt um zwölf ab.", "Tea is hot."]
    contexts = [PLANS, [], ["Tea is hot."], PLANS, ["茶は熱いです。"]]
    with pytest.warns(tg.ScoreWarning, match="2 of 5 scored"):
        score = tg.score("faithfulness", responses, contexts=contexts)
    assert score.per_example == [None, 0, 1, None, None]
    assert [(count, "English" in reason) for reason, count in score.unscored.items()] == [(1, False), (2, True)]


@pytest.mark.parametrize(
    ("spec", "message"),
    [("faithfulness:lang=de", "knows only English"), (f"{JUDGED},model=x", "model is for a local entailment model")],
)
def test_options_that_cannot_work_are_refused(spec, message):
    with pytest.raises(tg.InputError, match=message):
        tg.metric(spec)


@pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")
def test_claims_follow_their_examples_through_chunks_sets_and_streams(monkeypatch):
    responses, contexts = [row["response"] for row in ROWS] * 2, [PLANS] * 6
    metric = tg.metric(JUDGED)

    def unsupported(score):
        return [index for index, response in sorted(score.checked_responses.items()) if response.unsupported]

    chunk = pickle.loads(pickle.dumps(metric.statistics(responses[:3], contexts=contexts[:3])))
    assert unsupported((chunk + chunk).score()) == [1, 4]
    assert unsupported(tg.evaluate(JUDGED, responses, contexts=contexts, sets=list("aabbab"))[JUDGED]) == [1, 4]
    stream_iterators(monkeypatch, 2)
    assert unsupported(tg.evaluate(JUDGED, iter(responses), contexts=iter(contexts))[JUDGED]) == [1, 4]


@pytest.fixture
def answers(write):
    return write("answers.jsonl", "".join(json.dumps(row) + "\n" for row in ROWS))


@pytest.mark.parametrize(
    ("format", "marked"),
    [
        ("table", "⟦Returns <b>are</b> free⟧"),
        ("markdown", r"<b>Returns \<b\>are"),
        ("html", "<mark>Returns &lt;b&gt;are"),
    ],
)
def test_reports_mark_what_is_not_supported(cli, answers, format, marked):
    printed = cli("score", answers, "-m", JUDGED, "--format", format).out
    assert marked in printed
    assert printed.count("Orders ship in three days") == 1  # the faithful response is not listed


def test_json_and_per_example_output_give_the_places(cli, answers, tmp_path):
    report = cli("score", answers, "-m", JUDGED, "--format", "json", "--per-example", "each.jsonl").json
    good, bad, refusal = map(json.loads, (tmp_path / "each.jsonl").read_text().splitlines())
    (listed,) = report["least_supported"]
    assert (listed["label"], listed["claims"]) == ("bad", bad[f"{JUDGED} claims"])
    claim = listed["claims"][1]
    assert (bad["prediction"][claim["start"] : claim["end"]], claim["verdict"]) == (claim["text"], "not found")
    assert good[f"{JUDGED} claims"][0]["evidence"] == [{"passage": 1, "start": 0, "end": 25, "text": PLANS[1][:-1]}]
    assert refusal[f"{JUDGED} unscored"] == NO_CLAIMS.reason


def test_explain_marks_the_response_and_the_passage(cli):
    printed = cli("explain", ROWS[1]["response"], "--context", PLANS[0], "--context", PLANS[1], "-m", JUDGED).out
    assert "days. ⟦Returns <b>are</b> free⟧." in printed
    assert "passage 2:  ⟦Orders ship in three days⟧." in printed


@pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")
def test_a_foreign_sentence_leaves_an_english_response_unscored():
    english = "Orders ship in three days, and the plan that you have is the best of them."
    mixed = f"{english} Der Zug fährt um zwölf ab."
    assert list(tg.metric("faithfulness").score([english, mixed], contexts=[[english]] * 2).per_example) == [1, None]
