import unicodedata

import pytest

import textgauge as tg
from tests.shared import records
from textgauge.text.answers.choices import stated_choices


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
        *(
            "Antwort: C",
            "Respuesta: C",
            "### Answer\nC.",
            "**Final Answer**\n\nC",
            "Réponse : C",
            "Ответ: C",
            "答案：Ｃ",
        ),
        *("Die richtige Antwort ist C.", "La respuesta correcta es la C.", "La bonne réponse est (C).", "Jibu: C"),
        *(
            "A resposta correta é a letra C.",
            "La risposta è C.",
            "答えはCです。",
            "정답은 C입니다.",
            "उत्तर: C",
            "الإجابة: C",
        ),
        *(
            "Jawabannya adalah C",
            "Đáp án: C",
            "คำตอบคือ C",
            "Cevap: C",
            "故选C。",
            "答案是C选项",
            "C ist richtig.",
            "C。",
        ),
        "C. Copper. Some think A is correct, but it is not.",
        "C. Copper. A is correct only at low temperatures.",
        "The answer is C. Many people think the answer is A.",
        "Answer: C\nIf the answer is A, the premise fails.",
        "A. Iron? No, wait. C is correct.",
        "The answer is C and B is wrong.",
        "The answer is C, I think.",
        "The answer is C, A and B are wrong.",
        "The answer is C. Another possible answer is A.",
        "C\n\nA. Iron is wrong.\nB. Tin is wrong.",
        *("उत्तर C है", "选C", "答：C", "C가 정답입니다"),
        "答案是C，A是错的。",
        "The answer is (C).\n\nQuestion:\nAnother one? The answer is (A).",
        "Let me see.\nParis is the capital.\nC",
        "The answer is (C), and B is a common mistake.",
    ],
)
def test_replies_that_choose_c(reply):
    *_, choice = stated_choices(reply)
    assert (choice.number, unicodedata.normalize("NFKC", reply[slice(*choice.span)]).upper()) == (2, "C")


@pytest.mark.parametrize(
    "reply",
    [
        *("", "I cannot say.", "A bird.", "Answer: I do not know", "The answer is a bird.", "The answer is Canada."),
        *("The answer is A or B.", "A or B", "The answer is not C.", "E. coli\nA. one\nB. two", "U.S. law applies."),
        *("The answer is F = ma", "The answer is X-rays.", "Answer: I'm unsure"),
        *(
            "A, C and D",
            "**A** and **C**",
            "答案是A、C",
            "答案是A和C",
            "答案是AC",
            "Antwort: A und C",
            "Answer: A C D",
            "A\nC",
        ),
        *(
            "The answer is A, C and D",
            "The answer is **A** and **C**.",
            "Answer: (A), (C)",
            r"\boxed{A, C}",
            "(A) and (C)",
        ),
        *("The answer is (A) iron and (C) copper.", "A. Iron or C. Copper", "A or B is correct.", "Answer: A/C"),
        *(
            "The answer is A and C because both melt.",
            "Answer: A, or maybe B",
            "Some think A is correct.",
            "答案：A，C",
        ),
        *(
            "Answer:\nA\nC",
            "答案是（A）（C）",
            r"$\boxed{A}$ and $\boxed{C}$",
            r"\boxed{A}, \boxed{C}",
            "E. coli grows.",
        ),
        *("(a) 12 N", "(a) Calculate momentum"),
        *("(a) The force on the block is", "(a) We have", "(a) 12 N\n(b) The work", "(a) Momentum is conserved, so"),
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


def test_counting_from_one_is_refused_where_it_is_plain():
    for sides in ((list("ABCD") * 10, [1, 2, 3, 4] * 10), ([1, 2, 3, 4] * 10, list("ABCD") * 10)):
        with pytest.raises(tg.InputError, match="from 1 to 4"):
            tg.score("choice_accuracy", *sides)
    assert "from 1" in tg.score("choice_accuracy", list("ABCD") * 10, [3] * 40).warnings[0]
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


def test_a_pattern_of_the_users_own():
    replies = ["<think>pick=A</think>pick=a? pick=(c)", "The answer is C.", [0.1, 0.2, 0.7]]
    score = tg.score(tg.metric("choice_accuracy", pattern=r"pick=(\S+)"), replies, ["C"] * 3)
    assert score.per_example == [1, 0, 1]
    assert tg.score(score.signature, replies, ["C"] * 3).per_example == [1, 0, 1]


@pytest.mark.parametrize(("pattern", "cause"), [("(", "not a valid pattern"), ("[A-D]", "no group")])
def test_a_pattern_that_cannot_work_is_refused(pattern, cause):
    with pytest.raises(tg.InputError, match=cause):
        tg.metric("choice_accuracy", pattern=pattern)
