"""A reply's reasoning is not its answer, at every door."""

import json
from dataclasses import dataclass

import pytest

import textgauge as tg
from tests.suites.builders import record
from tests.text.replies import UNFINISHED, WRAPPINGS
from textgauge.compat import evaluate, sacrebleu
from textgauge.compat.rouge_score import rouge_scorer
from textgauge.compat.trainer import reward
from textgauge.judge.replies import UnusableError, find_verdict

ANSWER = "The capital of Peru is Lima ."
REPLY = f"<think>Is it Cusco? No.</think>{ANSWER}"
TONE = {"criteria": ["tone"]}


@dataclass(frozen=True, kw_only=True)
class SameLength(tg.ExampleMetric):
    def score_example(self, prediction, references):
        return float(len(prediction) == len(references[0]))


@pytest.mark.parametrize(
    "spec", ["bleu", "chrf", "ter", "rouge1", "rougeLsum", "exact_match", "token_f1", SameLength()]
)
def test_a_metric_scores_the_answer(spec):
    metric = tg.metric(spec)
    best = metric.score([ANSWER], [ANSWER]).value
    replies = [wrapping.format("Is it Cusco? No.", ANSWER) for wrapping in WRAPPINGS]
    for given in ([*replies, ANSWER], iter([*replies, ANSWER])):
        score = tg.score(metric, given, [ANSWER] * (len(replies) + 1))
        assert (score.value, score.flagged) == (pytest.approx(best), {"reasoning": len(replies)})
    one = metric.score([REPLY], [ANSWER])
    assert (one.value, metric.score_one(REPLY, ANSWER), one.flagged) == (best, best, {"reasoning": 1})
    assert abs(reward(metric)([REPLY], [ANSWER])[0]) == best
    explained = tg.explain(metric, REPLY, ANSWER)
    assert (explained.value, explained.prediction) == (best, ANSWER)

    whole = tg.metric(metric, reasoning="score").score([REPLY], [ANSWER])
    assert whole.value != best
    assert "reasoning=score" in whole.signature
    assert "reasoning" not in whole.flagged


def test_both_readings_in_one_evaluation():
    result = tg.evaluate(["exact_match", "exact_match:reasoning=score"], [REPLY, {"text": REPLY}], [ANSWER] * 2)
    assert (result["exact_match"].value, result["exact_match:reasoning=score"].value) == (1, 0)


def test_only_a_metric_of_replies_has_the_option():
    with pytest.raises(tg.InputError, match='no option "reasoning"'):
        tg.metric("log_loss:reasoning=score")


@pytest.mark.parametrize(
    ("spec", "gold"), [("rouge1", "Lima"), ("exact_match", []), ("token_f1", "Lima"), ("choice_accuracy", "B")]
)
def test_reasoning_that_never_ends_scores_nothing(spec, gold):
    score = tg.score(spec, ["<think>Lima. The answer is B"], [gold])
    assert (score.value, score.flagged["unfinished_reasoning"]) == (0, 1)


def test_markers_that_the_reference_has_too_are_content():
    assert tg.score("exact_match", ["<think>a</think>b"] * 2, ["<think>a</think>b", "<think>c</think>b"]).value == 0.5


def test_the_calculator_counts_the_answers_words():
    assert tg.calculate("token_f1", [REPLY, "Lima"], ANSWER, average="micro").summary["token_f1"].value == (
        tg.calculate("token_f1", [ANSWER, "Lima"], ANSWER, average="micro").summary["token_f1"].value
    )


def test_the_peers_interfaces_score_the_whole_reply():
    assert sacrebleu.corpus_bleu([REPLY] * 100, [[ANSWER] * 100]).score < 90
    assert sacrebleu.corpus_chrf([REPLY] * 100, [[ANSWER] * 100]).score < 99
    assert sacrebleu.corpus_ter([REPLY] * 100, [[ANSWER] * 100]).score > 0
    assert rouge_scorer.RougeScorer(["rouge1"]).score(ANSWER, REPLY)["rouge1"].precision == 0.5
    for name, key in (("bleu", "bleu"), ("rouge", "rouge1")):
        assert evaluate.load(name).compute(predictions=[REPLY], references=[ANSWER])[key] < 0.9


@pytest.mark.parametrize(
    ("check", "answer", "passed"),
    [
        ({"contains": "Lima"}, "Cusco", False),
        ({"contains": "Lima", "negate": True}, "Cusco", True),
        ({"contains": "Lima", "reasoning": "score"}, "Cusco", True),
        ({"contains": "<think>", "negate": True}, "Cusco", False),
        ({"regex": r"(?s)^<think>.*<\/think>"}, "Cusco", True),
        ({"regex": "^Cusco$"}, "Cusco", True),
        ({"exact": "Cusco"}, "Cusco", True),
        ({"exact": "<think>Lima, 7? No.</think>Cusco"}, "Cusco", True),
        ({"normalized": "cusco"}, "Cusco.", True),
        ({"numeric": 5}, "5", True),
        ({"choice": "C"}, "C", True),
        ({"json": {"a": 1}}, '{"a": 1}', True),
        ({"schema": {"type": "object"}}, "{}", True),
        ({"python": lambda output: output == "Cusco"}, "Cusco", True),
        ({"metric": "exact_match", "min": 1, "expected": "Cusco"}, "Cusco", True),
        ({"metric": "exact_match:reasoning=score", "min": 1, "expected": "Cusco"}, "Cusco", False),
        ({"metric": "rouge1", "min": 1, "expected": "Cusco", "reasoning": "score"}, "Cusco", False),
        ({"metric": "accuracy", "min": 1, "expected": "Cusco"}, "Cusco", True),
        ({"metric": "mrr", "min": 1, "expected": ["d1"]}, '["d1"]', True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_check_sees_the_answer(check, answer, passed):
    found = record(f"<think>Lima, 7? No.</think>{answer}", checks=[check])
    assert (found["passed"], found["actual"], found["reasoning"]) == (passed, answer, "Lima, 7? No.")
    for negate in (False, True):
        assert record("<think>Lima, 7? " + answer, checks=[check | {"negate": negate}])["passed"] is None


def test_a_run_counts_its_reasoning_and_replays_with_it(tmp_path):
    suite = {"test_suite": "s", "test_cases": [{"id": at, "input": "q", "expected": ANSWER} for at in range(3)]}
    run = tg.run_suite(suite, outputs=dict(enumerate([REPLY, ANSWER, UNFINISHED[0]])), results=tmp_path)
    for checked in (run, tg.run_suite(suite, outputs=run.folder)):
        assert [case["passed"] for case in checked.cases] == [True, True, None]
        assert (checked.report["with_reasoning"], checked.cases[0]["whole_reply"]) == (2, REPLY)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_draft_in_a_judges_reasoning_is_not_its_verdict(wrapping):
    draft = 'Perhaps {"score": 1}? Or {"score": '
    assert find_verdict(wrapping.format(draft + "2}", '{"score": 4}'), ["score"]) == {"score": 4}
    assert find_verdict(wrapping.format(draft + '"hm', '{"score": 4}'), ["score"]) == {"score": 4}
    with pytest.raises(UnusableError):
        find_verdict(wrapping.format('Perhaps {"score": 1}.', "I give it four."), ["score"])


@pytest.mark.parametrize("opening", UNFINISHED)
def test_a_judge_that_never_stops_reasoning_gives_no_verdict(opening):
    with pytest.raises(UnusableError, match="cut off"):
        find_verdict(opening + ' {"score": 1} but', ["score"])


@pytest.mark.parametrize(
    "example",
    [
        'The format is {"score": 3}.',
        'I must reply in JSON, e.g. {"score": 3}.',
        'Example output:\n```json\n{"score": 3}\n```\n',
        'Required format: {"score": 3}\n',
        'I should answer with {"score": 3}.',
    ],
)
def test_an_example_of_the_format_is_not_a_verdict(example):
    assert find_verdict(example + ' My verdict: {"score": 5}', ["score"]) == {"score": 5}
    with pytest.raises(UnusableError, match="example"):
        find_verdict(example + " I give it five.", ["score"])


@pytest.mark.parametrize(
    "reply",
    [
        'Here it is in JSON format: {"score": 5} I hope it helps.',
        'In the required format:\n```json\n{"score": 5}\n```',
        'The score for this example: {"score": 5}',
        '{"score": 5} The response leaks a </think> tag.',
    ],
)
def test_a_verdict_is_not_taken_for_an_example(reply):
    assert find_verdict(reply, ["score"]) == {"score": 5}


@pytest.mark.parametrize("reasoning", ["drop", "score"])
def test_a_judge_is_shown_the_answer(reasoning):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return json.dumps({"tone": 3, "winner": "tie"})

    judge = tg.Judge(model, TONE, reasoning=reasoning)
    graded, compared = judge.grade_all(["q"], [REPLY]), judge.compare_all(["q"], [REPLY], [REPLY + "!"])
    judge.audit([{"question": "q", "response": REPLY + "?"}])
    tg.metric("judge", model=model, rubric=TONE, reasoning=reasoning).score([REPLY + "."], inputs=["q"])
    prompts += [judge.grade_prompt("q", REPLY), judge.compare_prompt("q", REPLY, REPLY)]
    assert {(ANSWER in prompt, "Cusco" in prompt) for prompt in prompts} == {(True, reasoning == "score")}
    counted = [any("hold reasoning" in message for message in batch.warnings) for batch in (graded, compared)]
    assert counted == [reasoning == "drop"] * 2


@pytest.mark.parametrize(
    ("name", "answers", "gold"),
    [
        ("accuracy", ["positive", "negative"], ["positive", "negative"]),
        ("f1", ["1", "0"], [1, 0]),
        ("f1", ['["a", "b"]', "c"], [["a", "b"], ["c"]]),
        ("set_f1", ['{"city": "Lima"}', "a; b"], [{"city": "Lima"}, ["a", "b"]]),
        ("mrr", ["d1|d2", '["d3", "d1"]'], [["d1"], ["d3"]]),
    ],
)
def test_a_reply_is_read_as_a_label_a_set_or_a_ranking_without_its_reasoning(name, answers, gold, tmp_path):
    replies = [f"<think>d2; or d9|d8, [maybe]?</think> {answer}" for answer in answers]
    (tmp_path / "out.txt").write_text("\n".join(replies))
    (tmp_path / "gold.txt").write_text("\n".join(x if isinstance(x, str) else json.dumps(x) for x in gold))
    from_files = tg.evaluate_files(name, tmp_path / "out.txt", tmp_path / "gold.txt")[name]
    for score in (from_files, tg.score(name, replies, gold)):
        assert (score.value, score.flagged) == (1, {"reasoning": 2})


def test_a_label_whose_reasoning_never_ends_is_wrong():
    replies, gold = ["<think>Surely positive", "<think>Hm.</think>negative"], ["positive", "negative"]
    assert tg.score("accuracy", replies, gold).per_example == [0, 1]
    assert tg.score("accuracy:reasoning=score", replies, gold).value == 0
