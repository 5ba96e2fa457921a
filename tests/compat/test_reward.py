import json
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given

import textgauge as tg
from tests.plain_models import DISTILGPT2
from tests.strategies import corpora, sentence
from textgauge.compat import reward

GOOD, BAD = "the cat sat on the mat", "mat dog the on"


def as_grpo_calls(function, completions, **columns):
    prompts = [[{"role": "user", "content": "Where did it sit?"}]] * len(completions)
    return function(
        prompts=prompts, completions=completions, completion_ids=[[1]] * len(completions), trainer_state=None, **columns
    )


@pytest.mark.parametrize("spec", ["bleu", "chrf++", "ter", "rougeL:part=recall", "meteor:part=penalty", "token_f1"])
@given(corpora(sentence, most_examples=4))
def test_a_reward_is_the_examples_own_score_alone_or_in_any_batch(spec, corpus):
    score = tg.score(spec, *corpus)
    expected = [value if score.higher_is_better else -value for value in score.per_example]
    function = reward(spec)
    assert [function([text], [group])[0] for text, group in zip(*corpus, strict=True)] == expected
    rewards = function(corpus[0] * 100, corpus[1] * 100)
    assert (rewards, set(map(type, rewards))) == (expected * 100, {float})


@pytest.mark.parametrize("spec", ["bleu", "ter", "exact_match", "accuracy", f"perplexity:model={DISTILGPT2}"])
def test_higher_is_always_better(spec):
    good, bad = as_grpo_calls(reward(spec), [GOOD, BAD], solution=[GOOD, GOOD])
    assert good > bad


@pytest.mark.parametrize(
    "completion",
    [
        [{"role": "assistant", "content": GOOD}],
        {"role": "assistant", "content": GOOD},
        [{"role": "assistant", "content": [{"type": "text", "text": GOOD}, {"type": "image", "text": None}]}],
        [
            {"role": "assistant", "tool_calls": []},
            {"role": "tool", "content": BAD},
            {"role": "assistant", "content": GOOD},
        ],
        np.str_(GOOD),
    ],
)
def test_chat_messages_count_by_the_assistants_last(completion):
    assert reward("rougeL")([completion], [GOOD]) == reward("rougeL")([GOOD], [completion]) == [1]


def test_an_empty_reply_is_scored_and_no_reply_is_refused():
    function = reward("chrf")
    assert function([[{"role": "assistant", "content": None, "tool_calls": []}]], [GOOD]) == [0]
    assert function([], []) == []
    for completion in ([{"role": "user", "content": GOOD}], [{"role": "assistant", "text": GOOD}], None, [1, 2]):
        with pytest.raises(tg.InputError):
            function([completion], [GOOD])


def test_the_references_are_found_by_their_columns_name():
    function = reward("rouge1")
    for name in ("references", "reference", "ground_truth", "answer", "label"):
        assert as_grpo_calls(function, [GOOD], **{name: [GOOD]}, topic=[BAD]) == [1]
    assert as_grpo_calls(function, [GOOD], reference=[GOOD], answer=[BAD]) == [1]
    chosen = reward("rouge1", column="summary")
    assert as_grpo_calls(chosen, [GOOD], summary=[GOOD], references=[BAD]) == chosen([GOOD], [GOOD]) == [1]


@pytest.mark.parametrize(
    ("column", "columns", "message"),
    [
        (None, {"summary": [GOOD]}, "other columns: .*summary"),
        (None, {"answer": [GOOD], "solution": [BAD]}, "solution, answer could hold"),
        (None, {"answer": [GOOD, GOOD]}, "2 entries for 1"),
        (None, {"answer": GOOD}, "one string"),
        ("sumary", {"summary": [GOOD], "references": [GOOD]}, 'did you mean "summary"'),
    ],
)
def test_references_are_never_guessed(column, columns, message):
    with pytest.raises(tg.InputError, match=message):
        as_grpo_calls(reward("rouge1", column=column), [GOOD], **columns)


@pytest.mark.parametrize(
    ("spec", "completions", "references", "first", "reason"),
    [
        ("rouge1", [GOOD, GOOD], [GOOD, None], 1, "no reference"),
        ("rouge1", [GOOD, GOOD], [GOOD, float("nan")], 1, "no reference"),
        ("perplexity", [{"probabilities": [0.5]}, {"probabilities": [0.0]}], None, -2, "infinite"),
        ("perplexity", [{"probabilities": [0.5]}, {"probabilities": []}], None, -2, "no token"),
    ],
)
def test_a_failure_is_no_reward_unless_one_is_chosen(spec, completions, references, first, reason):
    with pytest.raises(tg.InputError, match=rf"completions\[1\]: .*{reason}"):
        reward(spec)(completions, references)
    for chosen in (None, -100):
        assert reward(spec, unscored=chosen)(completions, references) == [first, chosen]
    with pytest.raises(tg.InputError, match="unscored"):
        reward(spec, unscored="skip")


def test_a_judge_sees_the_prompt_and_the_context():
    asked = []

    def model(prompt):
        asked.append(prompt)
        return "I cannot say." if BAD in prompt else json.dumps({"fit_reasoning": "", "fit": 4, "summary": ""})

    rubric = {"name": "fit", "criteria": [{"name": "fit", "description": "Does it fit?"}]}
    metric = tg.metric("judge", model=model, rubric=rubric)
    assert as_grpo_calls(reward(metric, unscored=None), [GOOD, BAD], context=["A rug story."] * 2) == [4, None]
    assert all("Where did it sit?" in prompt and "A rug story." in prompt for prompt in asked)


def test_it_has_a_name_and_pickles_after_use():
    function = reward("rougeL:stem=true")
    assert function(["cats"], ["cat"]) == [1]
    copy = pickle.loads(pickle.dumps(function))
    assert (copy.__name__, copy(["cats"], ["cat"])) == ("rougeL:stem=true", [1])
    assert reward("bleu", name="fluency").__name__ == "fluency"


@pytest.mark.parametrize("name", ["rouge1", "rougeL", "rougeLsum", "rougeS"])
def test_rewards_are_the_same_after_a_warning_of_dropped_letters(name):
    spec = f"{name}:tokenize=ascii"
    texts, references = ["un café très fort", "naïve art", "plain"], ["un cafe fort", "na ve art", "plain é"]
    function = reward(spec)
    with warnings.catch_warnings(record=True, action="always") as caught:
        steps = [function(texts, references) for _ in range(3)]
        assert ["drops letters" in str(each.message) for each in caught] == [True]
        assert steps == [tg.score(spec, texts, references).per_example] * 3
        caught.clear()
        tg.metric(spec).score_one(texts[0], references[0])
        assert len(caught) == 1


def test_a_warning_is_not_repeated_at_every_step():
    function = reward("rouge1")
    with warnings.catch_warnings(record=True, action="always") as caught:
        for step in range(1, 6):
            function([""] * step + [GOOD] * 300, [GOOD] * (step + 300))
    assert ["the prediction is empty" in str(each.message) for each in caught] == [True]
