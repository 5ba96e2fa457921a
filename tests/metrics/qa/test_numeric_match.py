from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.shared import records
from textgauge.text.answers.final_number import final_number

FINAL = {
    "18": 18,
    "$1,200.50": Fraction(2401, 2),
    "She makes $18.": 18,
    "9 * 2 = 18": 18,
    "9 * 2 = <<9*2=18>>18 a day\n#### 18": 18,
    "9 * 2 = 18 #### -18": -18,
    "#### 1. Count the 16 eggs\n#### Step 2\n16 - 7 = 9\n#### 9\nThat took 2 steps.": 9,
    "16 - 7 = 9\nA: 1.8 billion": 1_800_000_000,
    "A: She has 3 and gets 4. The answer is 7.\n\nQ: What is 1 + 1?\nA: The answer is 2.": 7,
    r"So $\boxed{\frac{3}{4}}$ of the 12 are left.": Fraction(3, 4),
    "\\[\n\\boxed{\\$1{,}200}\n\\]\nWe used 3 steps.": 1200,
    r"\boxed{x = 5}": 5,
    r"\boxed{18 \text{ dollars}}": 18,
    r"Put it in \boxed{}. The answer is 5, so I write that in \boxed{}.": 5,
    r"First \boxed{5}. Wait, that is wrong: the answer is 7.": 7,
    r"The final answer is $\boxed{7}$. I hope it is correct.": 7,
    "The answer is 18. To check: 18 / 2 = 9.": 18,
    "The answer is 18 because 9 * 2 makes that. This answer is right for all 7 days.": 18,
    "The answer is 18 dollars for 9 eggs.": 18,
    "The answer is 18, not 20.": 18,
    "The answer is 9 * 2 = 18.": 18,
    "The answer is 18. Some might say the answer is 20.": 18,
    "The answer to 50% of 80 is 40.": 40,
    "9 * 2 = 18\nFinal answer 18": 18,
    "To find the answer: we start with 16 eggs.\n16 - 7 = 9.\nSo she sells 9.": 9,
    "The answer is 3.5.": Fraction(7, 2),
    "**Final Answer:** From 9 eggs she makes **$18**.": 18,
    "**Answer**: -3\n\nAsk if you want 2 more.": -3,
    "1 + 2\n### Final Answer\n\n18 dollars": 18,
    "3 * 6\n<answer>\n18\n</answer>": 18,
    '{"steps": 3, "answer": 18}': 18,
    '{"answer": 18, "steps": 3}': 18,
    "3 mal 6. Die Antwort ist 18.": 18,
    "9 × 2，所以答案是18。": 18,
    "16 - 7 = 9. Therefore, she makes 9 * 2 = $18 a day. Hope this helps!": 18,
    "16 - 7 = 9.\nOver 7 days she makes **$126**.": 126,
    "9 * 2 = 18\nJanet makes $18 a day.": 18,
    "16 - 7 = 9\n9 * 2\n\n18": 18,
    "The result is 18. I checked it 2 times.": 18,
    "9 * 2 = 18\nSo she makes $18 per day.\n\nNote: this assumes 7 days a week.": 18,
    "So he earns $18 in 2 years.": 18,
    "So the total cost is 18 dollars for the 3 shirts.": 18,
    "She has 18 left (20 - 2).": 18,
    "### Final Answer\n\nJanet sells 9 eggs and makes **$18**.": 18,
    "**Final Answer:**\nAfter 3 days, she has 18 apples.": 18,
    "**Final Answer:** She makes $18.\nThat took 2 steps.": 18,
    "**Step 1:** add.\n**Step 2:** she has 18 left.": 18,
    "#### 1. Add\n9+9\n#### 2. Total\nShe has 18.": 18,
    "18\n\nExplanation: 9 eggs times 2.": 18,
    "Ray takes 34 - 16 = 18 minutes longer to swim 3 miles.": 18,
    "18. She sells the rest.": 18,
    "The total is 18, which is 3 more than before.": 18,
    "She has 16 - 7 = 9 eggs.\nShe makes 9 * 2 = $18 a day.": 18,
    "6 * 3 = 18\nThe 3 boys have 18 marbles. 🎉": 18,
    "She makes **$18**. That is 2 an egg.": 18,
    "She has 9 eggs. The result is 9. Doubling it gives 18.": 18,
    "She has 9 eggs.\nNote that each costs 2.\nShe makes $18.": 18,
}
NO_ANSWER = [
    "",
    "I cannot say.",
    "3 or 4",
    "1 + 2 = 3. So it is 3 or 4.",
    "So it is **3** or 4.",
    "So she has 3 cats and 4 dogs.",
    "**Step 1:** Count the eggs.",
    "The answer is 3 or 4.",
    "The answer is 3, 4 or 5.",
    "The answer is x = 3 or x = 4.",
    "The answer is 3-5.",
    "The answer is not 18.",
    "The answer is 2 hours 30 minutes.",
    r"$\boxed{3}$ or $\boxed{4}$",
    r"5 + 1 = 6, so \boxed{2x}",
    r"The answer is 5. No: \boxed{\text{none}}",
    "She has 16 - 3 = 13 eggs. So she sells 13 * 2 = 26 and then",
    "She has 16 eggs and eats 3. Let me know if you want 2 more examples.",
    "#### 1. Count the eggs\nThere are 16, less 3",
]


@pytest.mark.parametrize("text", FINAL)
def test_the_final_number(text):
    assert final_number(text).number.value == FINAL[text]


@pytest.mark.parametrize("text", NO_ANSWER)
def test_no_final_number(text):
    assert final_number(text) is None


@given(
    st.lists(st.sampled_from([*"12 \n.{}=*$-", "####", "A:", "\\boxed{", "The answer is", "Q:", "So "])).map("".join)
)
def test_any_text_is_read_and_placed(text):
    if found := final_number(text):
        assert any(map(str.isdigit, text[found.span.start : found.span.end]))


def test_every_recorded_verdict_of_gsm8k():
    rows = records("reasoning/gsm8k.jsonl.gz")
    score = tg.score("numeric_match", [row["prediction"] for row in rows], [row["reference"] for row in rows])
    assert score.per_example == [float(row["is_correct"]) for row in rows]
    assert score.n == 5276


def test_gsm8k_solutions_without_their_marked_line():
    split = [row["prediction"].rpartition("\nA: ") for row in records("reasoning/gsm8k.jsonl.gz")[::5]]
    pairs = [(working.rstrip(". ") + ".", answer) for working, _, answer in split if working and answer.isdigit()]
    assert tg.score("numeric_match", *zip(*pairs, strict=True)).value > 0.95


def test_no_answer_is_wrong_and_counted_apart():
    replies = ["#### 4", "#### 5", "No idea.", None, "<think>4</think>It is 5.", "<think>The answer is 4"]
    score = tg.score("numeric_match", replies, [4] * 6)
    assert score.per_example == [1, 0, 0, 0, 0, 0]
    assert (score.parts["no_answer"], score.flagged["no_answer"], score.n_scored) == (0.5, 3, 6)


@pytest.mark.parametrize(
    ("spec", "reply", "reference", "value"),
    [
        ("numeric_match", "18.00", 18, 1),
        ("numeric_match", "1/2", 0.5, 1),
        ("numeric_match", "0.0000001", 1e-7, 1),
        ("numeric_match", "0.0000001", "0.0000004", 0),
        ("numeric_match", "1/2^99", "1/2^98", 0),
        ("numeric_match", "9007199254740993", "9007199254740992", 0),
        ("numeric_match", "25%", "25", 1),
        ("numeric_match", "25%", "0.25", 1),
        ("numeric_match", "25%", "0.25%", 0),
        ("numeric_match", "4", ["3", "4"], 1),
        ("numeric_match", "0.33", "1/3", 0),
        ("numeric_match:tolerance=0.01", "0.33", "1/3", 1),
        ("numeric_match:tolerance=0.01,relative=true", "1011", "1000", 0),
        ("numeric_match:tolerance=0.01,relative=true", "1010", "1000", 1),
    ],
)
def test_equality(spec, reply, reference, value):
    assert tg.score(spec, [reply], [reference]).value == value
    assert tg.explain(spec, reply, reference).steps[-1].value == value


@pytest.mark.parametrize("reference", ["x + 1", "", [], None])
def test_a_reference_needs_a_number(reference):
    with pytest.raises(tg.InputError, match=r"references\[1\]"):
        tg.score("numeric_match", ["1", "2"], ["1", reference])


def test_the_explanation_marks_both_answers():
    reply, reference = "The answer is 18. Check: 18 / 2 = 9", "9 * 2 = 18\n#### 18.0"
    (match,) = tg.explain("numeric_match", reply, reference).matches
    assert (tuple(match.prediction[0]), reference[slice(*match.reference[0])]) == ((14, 16), "18.0")
