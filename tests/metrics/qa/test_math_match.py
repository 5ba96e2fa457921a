from concurrent.futures import ThreadPoolExecutor
from itertools import product

import math_verify
import pytest

import textgauge as tg
from tests.shared import records

ANSWERS = [
    r"\frac{1}{2}", "0.5", r"\frac{1}{3}", "0.333333", "0.33", r"\frac{1}{81}", "0.012346", "2(x+1)", "2x+2",
    "x = 2", "2", r"\sqrt{4}", r"\{1, 2\}", "2, 1", "(1, 2)", "1 < x < 2", r"50\%", r"\text{red}",
    r"\begin{pmatrix} 1 \\ 0.5 \end{pmatrix}", r"\begin{pmatrix} 1 \\ \frac{1}{2} \end{pmatrix}",
]  # fmt: skip


def peer(reply, reference):
    return math_verify.verify(math_verify.parse(reference), math_verify.parse(reply))


def test_it_equals_math_verify():
    pairs = [(rf"So it is $\boxed{{{ours}}}$.", f"${theirs}$") for ours, theirs in product(ANSWERS, ANSWERS)]
    score = tg.score("math_match:timeout=120", *zip(*pairs, strict=True))  # a busy machine must not decide
    assert dict(zip(pairs, score.per_example, strict=True)) == {pair: float(peer(*pair)) for pair in pairs}


@pytest.mark.parametrize(
    ("reply", "reference"),
    [
        (r"$\frac{1}{2^{99}}$", r"$\frac{1}{2^{98}}$"),
        ("1/2^99", "1/2^98"),
        ("0.0000001", "0.0000004"),
        ("$(1, 0.0000001)$", "$(1, 0.0000004)$"),
        (r"$1 + 2^{-99}$", r"$1 + 2^{-98}$"),
        ("10%", "10"),
        ("$10$", r"$10\%$"),
    ],
)
def test_what_math_verify_wrongly_calls_equal(reply, reference):
    assert peer(reply, reference)
    assert tg.score("math_match", [reply, reply], [reference, reply]).per_example == [0, 1]


@pytest.mark.parametrize(
    ("reply", "reference"),
    [
        (r"$2^{-99}$", r"$\frac{2}{2^{100}}$"),
        ("0.0000001", r"$10^{-7}$"),
        ("0.0000001", 1e-7),
        ("10%", "0.1"),
        ("10%", r"10\%"),
        (r"$\sqrt{2}^2 - 2$", "0"),
        (r"\frac{1}{2}", 0.5),
        ("The answer is $1 + x^2$.", "x^2+1"),
        (r"\boxed{(1, 2)}", "(1,2)"),
        ("1,000", "It costs $4.00 + $996 = $<<4+996=1000>>1000.\n#### 1,000"),
        (r"\boxed{1, 2}", "2, 1"),
        ("4", ["3", "4"]),
    ],
)
def test_equal_answers_and_bare_formulas(reply, reference):
    assert tg.explain("math_match", reply, reference).steps[-1].value == 1


def test_recorded_verdicts_of_gsm8k():
    rows = [row for row in records("reasoning/gsm8k.jsonl.gz")[::15] if "\nA: " in row["prediction"]]
    score = tg.score("math_match", [row["prediction"] for row in rows], [row["reference"] for row in rows])
    assert score.per_example == [float(row["is_correct"]) for row in rows]


def test_a_time_out_is_no_verdict_even_on_a_thread():
    with ThreadPoolExecutor(1) as pool:
        score = pool.submit(tg.score, "math_match:timeout=2", [r"$9^{9^{9^9}}$", "2"], ["1", "2"]).result()
    assert (score.per_example, score.unscored) == ([None, 1], {"the comparison took more than 2 s": 1})


def test_no_answer_and_an_unreadable_reference():
    score = tg.score("math_match", ["I cannot say.", None, "2"], ["2", "2", "nothing here"])
    assert (score.per_example, score.parts["no_answer"]) == ([0, 0, None], 1)
    with pytest.raises(tg.InputError, match=r"references\[0\]"):
        tg.score("math_match", ["2"], [""])
