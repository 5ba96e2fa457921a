"""Grading and comparing, through `tg.Judge` and the metric."""

import json
from pathlib import Path

import pytest

import textgauge as tg
from tests.judge.scripted import QUALITY, Says, always_first, block, fair, grade_reply, pair_reply
from tests.models import scripted as wire
from textgauge.errors import ModelError
from textgauge.judge.panel import family

UNIT = {"criteria": ["score"], "scale": [0, 1]}


def test_the_overall_score_is_ours_and_extra_keys_are_kept():
    names = ("relevance", "faithfulness", "completeness", "fluency")
    model = Says([grade_reply(5, 4, 3, 2, names=names, overall_score=1)])
    grade = tg.Judge(model, rubric="reference").grade("Why?", "Because.", reference=["One.", "Two."])
    assert (grade.scored, grade.error, grade.overall) == (True, None, pytest.approx(1.5 + 1.4 + 0.6 + 0.3))
    assert (grade.extra, grade.summary, grade.reasons["fluency"]) == ({"overall_score": 1}, "In short.", "Why fluency.")
    assert model.prompts == [grade.prompt]
    assert block(grade.prompt, "reference") == "Reference 1:\nOne.\n\nReference 2:\nTwo."


def test_the_prompt_is_shown_exactly_and_without_a_call():
    model = Says([grade_reply(3), pair_reply("A")])
    judge = tg.Judge(model, concurrency=1)
    shown = [judge.grade_prompt("q", "r", context="c"), judge.compare_prompt("q", "x", "y")]
    assert not model.prompts
    judge.grade("q", "r", context="c")
    judge.compare("q", "x", "y")
    assert model.prompts[:2] == shown
    assert all("not the length" in prompt and block(prompt, "reference") == "Not provided" for prompt in shown)
    assert all(f"- {name}:" in shown[1] for name in ("accuracy", "completeness", "clarity", "helpfulness"))


def test_a_second_reply_can_mend_the_first():
    model = Says(['{"accuracy": 4}', grade_reply(4)])
    grade = tg.Judge(model).grade("q", "r")
    assert (grade.overall, grade.answers[0].replies) == (4, tuple(model.replies))
    assert 'no score for "relevance"' in model.prompts[1]


def test_failures_are_neither_zero_nor_dropped_unseen():
    def model(prompt):
        if (reply := block(prompt, "response")) == "slow":
            raise TimeoutError("timed out")
        return reply

    responses = ['{"score": 1.0}', "unreadable", "slow", '{"score": 0.5}']
    with pytest.warns(tg.ScoreWarning, match="2 of 4 scored"):
        score = tg.score(tg.metric("judge", model=model, rubric=UNIT), responses, inputs=["q"] * 4)
    assert (score.value, score.per_example) == (0.75, [1, None, None, 0.5])
    assert ["no JSON" in cause for cause in score.unscored] == [True, False]
    assert "timed out" in list(score.unscored)[1]
    assert "2 of 4 scored" in repr(score)
    assert repr(tg.Judge(model, UNIT, retries=0).grade_all(["q"] * 4, responses)) == "2 of 4 scored"


def test_a_missing_verdict_is_an_error_and_zero_is_a_score():
    assert not tg.Judge(Says(['{"reason": "off topic"}']), UNIT).grade("q", "r").scored
    grade = tg.Judge(Says(['{"score": 0}']), UNIT).grade("q", "r")
    assert (grade.scored, grade.overall) == (True, 0)


def test_each_judge_of_a_panel_has_one_say():
    shaky = Says([grade_reply(1), "no", "no", "no"])
    judge = tg.Judge([Says([grade_reply(4), grade_reply(5), grade_reply(3)]), shaky], repeats=3, concurrency=1)
    with pytest.warns(tg.ScoreWarning, match="lack some judge's or repeat's answer"):
        grade = judge.grade("q", "r")
    assert (grade.overall, grade.partial, len(grade.answers)) == (2.5, True, 6)


@pytest.mark.parametrize(
    ("straight", "swapped", "expected"),
    [
        ("A", "B", ("A", "high", True)),
        ("b", "Response A", ("B", "high", True)),
        ("tie", "TIE", ("tie", "high", True)),
        *(
            (*winners, ("tie", "low", False))
            for winners in ["AA", "BB", ("A", "tie"), ("B", "tie"), ("tie", "A"), ("tie", "B")]
        ),
        ("A", "C", (None, None, None)),
        (None, "A", (None, None, None)),
    ],
)
def test_both_orders_decide(straight, swapped, expected):
    judge = tg.Judge(lambda prompt: pair_reply(straight if block(prompt, "response_a") == "x" else swapped))
    result = judge.compare("q", "x", "y")
    assert (result.winner, result.confidence, result.consistent) == expected
    assert result.scored == (result.error is None) == (expected[0] is not None)


def test_a_split_panel_is_not_sure():
    result = tg.Judge([fair, always_first], repeats=2).compare("q", "[worth 2]", "[worth 4]")
    assert (result.winner, result.confidence, result.consistent, len(result.answers)) == ("B", "medium", False, 8)


def test_grading_first_shows_each_grade_on_its_own_side():
    good, refused = tg.Judge(fair, grade_first=True).compare_all(
        ["q"] * 2, ["[worth 5]", "[refuse]"], ["[worth 2]"] * 2
    )
    assert (good.winner, [grade.overall for grade in good.grades]) == ("A", [5, 2])
    assert "Response A: accuracy 5" in good.answers[0].prompt
    assert "Response A: accuracy 2" in good.answers[1].prompt
    assert (refused.scored, refused.answers) == (False, [])
    assert "graded alone" in refused.error


def test_pairs_follow_a_rubric_or_criteria_of_the_users():
    assert "- faithfulness (weight 0.35):" in tg.Judge(fair, "reference").compare_prompt("q", "x", "y")
    assert "Criteria:\n- wit\n- clarity: " in tg.Judge(fair, criteria=["wit", "clarity"]).compare_prompt("q", "x", "y")


def test_the_users_own_prompt_is_filled_and_otherwise_left_alone(write):
    text = 'Q: {question}\r\nR: {response}\r\nRef: {reference}\r\n{other} {{x}} {"tone_reasoning": "", "tone": <0-10>}'
    model = Says(['{"tone": 8, "overall_score": 2}'])
    grade = tg.Judge(model, prompt=write("mine.txt", text.encode("utf-16"))).grade("{response}", "r")
    assert (
        grade.prompt == 'Q: {response}\nR: r\nRef: Not provided\n{other} {{x}} {"tone_reasoning": "", "tone": <0-10>}'
    )
    assert (grade.scores, grade.extra) == ({"tone": 8}, {"overall_score": 2})
    judge = tg.Judge(always_first, prompt="{response_a} or {response_b}?")
    assert [answer.prompt for answer in judge.compare("q", "x", "y").answers] == ["x or y?", "y or x?"]


@pytest.mark.parametrize(
    ("asked", "criteria"),
    [
        ('{"score": <1-10>, "reasoning": "2-3 sentences"}', {"score": (1, 10)}),
        ('{"reasoning": "1-2 sentences", "score": 3}', {"score": (1, 5)}),
        (
            '{"a": {"score": <0-3>, "why": ""}, "b": {"why": "", "score": 1}, "overall_score": <1-5>}',
            {"a": (0, 3), "b": (1, 5)},
        ),
        ('{"a": <1 to 7>, "b": "<0-1>", "overall": <1-7>, "summary": "1-2 lines"}', {"a": (1, 7), "b": (0, 1)}),
        ("Grade it.", dict.fromkeys(QUALITY, (1, 5))),
    ],
)
def test_the_criteria_are_those_that_the_prompt_asks_for(asked, criteria):
    rubric = tg.Judge(fair, prompt="{response} " + asked).rubric
    assert {criterion.name: criterion.scale for criterion in rubric.criteria} == criteria


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tg.Judge(fair, prompt="Grade {answer}"), "no place for the response"),
        (lambda: tg.Judge(fair, prompt="{response_a}"), "both {response_a} and {response_b}"),
        (lambda: tg.Judge(fair, prompt="missing.txt"), "missing.txt"),
        (lambda: tg.Judge(fair, repeat=2), 'did you mean "repeats"'),
        (lambda: tg.Judge(fair, repeats=0), "repeats"),
        (lambda: tg.Judge([]), "no judge"),
        (lambda: tg.Judge(fair, author=3), "author"),
        (lambda: tg.Judge(fair, criteria=[7]), "not the names of criteria"),
        (lambda: tg.Judge(fair).grade("q", None), "missing"),
        (lambda: tg.Judge(fair).compare("q", "a", b"b"), "bytes"),
        (lambda: tg.Judge(fair).compare_all(["q"], ["a"], ["b", "c"]), "2 entries"),
        (lambda: tg.Judge(fair, "grounded").grade("q", "r", context=" "), "needs a context"),
        (lambda: tg.metric("judge"), '"model" has no default'),
        (lambda: tg.metric("judge", model=fair, part="acuracy"), 'did you mean "accuracy"'),
        (lambda: tg.metric("judge", model=fair, prompt="{response_a}{response_b}"), "compares two"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(tg.InputError) as raised:
        make()
    assert message in str(raised.value)


def test_kin_are_warned_of(server):
    with pytest.warns(tg.ScoreWarning, match="one model family"):
        tg.Judge(server.model(name="gpt-6-luna"), author="ChatGPT")
    assert not tg.Judge(server.model(name="Qwen2.5-7B"), author=["openai:gpt-4o", "claude-opus-5-6"]).warnings
    assert [family(model) for model in ("o3-mini", "GPT-NeoX", "dolphin", "DeepSeek-R1-Distill-Qwen")] == [
        *("GPT", "gpt-neox", "dolphin", "DeepSeek")
    ]
    spec = "judge:model=python:tests.judge.scripted:fair,author=python:tests.judge.scripted:fair"
    assert "one model family" in tg.score(spec, ["r"], inputs=["q"]).warnings[0]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_providers_get_the_schema_and_their_bad_endings_are_asked_again(server, provider):
    server.answer(wire.Says(grade_reply(5), "truncated"), wire.Says("No.", "refused"), grade_reply(2))
    with tg.Judge(server.model(provider), cache=False) as judge:
        first, second = judge.grade("q", "r"), judge.grade("q", "r")
    assert (first.scored, second.overall, len(server.calls)) == (False, 2, 3)
    assert "refused" in first.error
    assert "cut off at the token limit" in server.prompts[1]
    body = server.calls[0].body
    schema = (body["response_format"]["json_schema"] if provider == "openai" else body["output_config"]["format"])[
        "schema"
    ]
    assert list(schema["properties"])[:2] == ["accuracy_reasoning", "accuracy"]
    assert schema["properties"]["accuracy"]["enum"] == [1, 2, 3, 4, 5]


def test_repeats_are_cached_apart_and_a_rerun_is_free(server):
    server.script = lambda call: fair(call.prompt)
    spec = f"judge:model={json.dumps(server.model())},repeats=2"
    result = tg.evaluate([spec, f"{spec},part=clarity"], ["[worth 2]", "[worth 5]"], inputs=["q", "q"])
    assert ([score.value for score in result.values()], len(server.calls)) == ([3.5, 3.5], 4)
    assert tg.score(result[spec].signature, ["[worth 2]", "[worth 5]"], inputs=["q", "q"]).warnings == []
    assert len(server.calls) == 4


def test_a_bad_key_stops_the_run(server):
    server.answer(wire.error(401))
    with pytest.raises(ModelError, match="401"), tg.Judge(server.model()) as judge:
        judge.grade("q", "r")


def test_the_signature_notices_a_changed_rubric(write):
    write("mine.json", '{"criteria": ["tone"]}')
    signature = tg.score("judge:model=python:tests.judge.scripted:fair,rubric=mine.json", ["r"], inputs=["q"]).signature
    Path("mine.json").write_text('{"criteria": {"tone": "Is it kind?"}}')
    assert "wording" in tg.score(signature, ["r"], inputs=["q"]).warnings[0]


def test_the_metric_flags_what_the_judge_lacked_and_explains_without_asking_again():
    score = tg.metric("judge", model=fair, rubric="reference").score(["a", "b"], ["x", None])
    assert score.flagged == {"no_question": 2, "no_reference": 1}
    model = Says([grade_reply(5, 4, 3, 2)])
    explained = tg.explain(tg.metric("judge", model=model), "r", input="q")
    assert (explained.value, len(model.prompts)) == (3.5, 1)
    assert explained.listings[0].rows[1] == ["relevance", 4, 0.25, "Why relevance."]


def test_a_real_server_enforces_the_schema(llama_server):
    model = f"openai:smol,base_url={llama_server}/v1,temperature=0,max_tokens=150"
    with tg.Judge(model, {"criteria": ["tone"]}) as judge:
        grade = judge.grade("Can you help?", "Gladly.")
    assert grade.scored, grade.reply
    assert list(json.loads(grade.reply)) == ["tone_reasoning", "tone", "summary"]


@pytest.mark.parametrize(
    ("prompt", "scales"),
    [
        ('Rate {response} from 1 to 10. Reply {"score": <number>}', {"score": (1, 10)}),
        ('{response} Reply {"score": N}, on a scale of 0-100. Score 0-20 if it is wrong.', {"score": (0, 100)}),
        ('Grade {response} from 1 (poor) to 7 (good). {"tone_reasoning": "", "tone": N}', {"tone": (1, 7)}),
        ('Grade {response} in 2-3 short sentences. {"score": N}', {"score": (1, 5)}),
        ('{response} {"score": 0 or 1}', {"score": (0, 1)}),
        ('{response} {"rating": <-2 to 2>, "why": "10-20 words"}', {"rating": (-2, 2)}),
    ],
)
def test_a_prompts_scale_is_read_as_people_write_it(prompt, scales):
    assert {criterion.name: criterion.scale for criterion in tg.Judge(fair, prompt=prompt).rubric.criteria} == scales
