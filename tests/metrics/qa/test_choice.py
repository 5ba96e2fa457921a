import pytest

import textgauge as tg
from tests.shared import records
from textgauge.metrics.qa.replies import stated_choices


@pytest.mark.parametrize(
    "reply",
    [
        *(
            "C",
            " c\n",
            "(C)",
            "C.",
            "**C**",
            "[C]",
            "C) Paris",
            "C. Paris",
            "(c) Paris",
            "Option C",
            "C\nIt is a city.",
        ),
        *("The answer is (C).", "Answer: C", "**Answer:** C", "**Answer**: (C)", "ANSWER: $C$", "the answer is c"),
        *("The correct option is C, Paris.", "So the answer is:\n\n**C. Paris**", "The answer is option C"),
        *(r"Thus $\boxed{\text{C}}$", '{"answer": "C"}', "<answer>C</answer>", "答案是C。", "I would choose C."),
        "A bird is not a mammal. I think the answer is C because it lays eggs.",
        "A is wrong, but C is correct.",
        "The answer is (A). Wait, no: the answer is (C).",
        "<think>The answer is B.</think>C",
        "The answer is (C).\n\nQuestion:\nAnother one? The answer is (A).",
        "Let me see.\nParis is the capital.\nC",
        "The answer is (C), and B is a common mistake.",
    ],
)
def test_replies_that_choose_c(reply):
    *_, choice = stated_choices(reply)
    assert (choice.number, reply[slice(*choice.span)].upper()) == (2, "C")


@pytest.mark.parametrize(
    "reply",
    [
        *("", "I cannot say.", "A bird.", "Answer: I do not know", "The answer is a bird.", "The answer is Canada."),
        *("The answer is A or B.", "A or B", "The answer is not C.", "E. coli\nA. one\nB. two", "U.S. law applies."),
        *("<think>The answer is B", "The answer is F = ma", "The answer is X-rays.", "Answer: I'm unsure"),
    ],
)
def test_replies_without_a_choice(reply):
    assert stated_choices(reply) == []


def test_real_generations_give_the_published_letters():
    rows = records("qa/mmlu-pro/llama-3-70b-generations.jsonl")
    found = [stated[-1].number if (stated := stated_choices(row["text"])) else None for row in rows]
    assert found == [row["pred"] and ord(row["pred"]) - ord("A") for row in rows]
    score = tg.score("choice_accuracy", [row["text"] for row in rows], [row["answer"] for row in rows])
    assert (sum(score.per_example), score.flagged["no_choice"]) == (154, 26)


def test_every_form_of_prediction():
    predicted = ["b", 1, "1", [-3.0, -0.5], {"A": 0.1, "B": 0.9}, "Answer: B", "Hmm.", None, "1", [1, 1]]
    score = tg.score("choice_accuracy", predicted, [1, "B", 1, "B", "(B)", ["A", "B"], "B", "B", "B", "B"])
    assert score.per_example == [1] * 6 + [0] * 4
    assert (score.parts["no_choice"], score.n_scored, score.interval_method) == (0.3, 10, "wilson")
    assert score.flagged == {"no_choice": 3, "tied_choices": 1}


def test_counting_from_one_warns():
    assert "from 1" in tg.score("choice_accuracy", list("ABCD") * 10, [1, 2, 3, 4] * 10).warnings[0]
    assert not tg.score("choice_accuracy", list("ABCD") * 10, [0, 1, 2, 3] * 10).warnings


@pytest.mark.parametrize(
    ("predicted", "gold", "place"),
    [("A", "Paris", "references"), (0.7, "A", "predictions"), (["x"], "A", "predictions"), ([1, 2], "C", "references")],
)
def test_bad_input_is_refused_in_its_place(predicted, gold, place):
    with pytest.raises(tg.InputError, match=rf"{place}\[0\]"):
        tg.score("choice_accuracy", [predicted], [gold])


@pytest.mark.parametrize(("reference", "value"), [("D", 0), (["D"], 0), (["B", "D"], 0), (3, 1), ([3], 1)])
def test_a_reply_that_is_a_number_chooses_no_letter(reference, value):
    assert tg.metric("choice_accuracy").score(["3"], [reference]).value == value


def test_two_scores_for_one_choice_are_refused():
    with pytest.raises(tg.InputError, match="names a choice twice"):
        tg.score("choice_accuracy", [{"A": 0.9, " A": 0.1, "B": 0.5}], ["A"])
