"""Reading reasoning and numbers out of a reply."""

import gzip
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.backends import on_each_backend
from tests.shared import shared_path
from tests.text.replies import MENTIONS, UNFINISHED, WRAPPINGS
from textgauge.kernels.survey import with_markers
from textgauge.text.answers.choices import stated_choices
from textgauge.text.answers.numbers import numbers_in, only_number
from textgauge.text.answers.reasoning import Parted, part_reasoning


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "answer", ["Cusco", "cusco", "-48", '{"city": "Cusco"}', "库斯科", "Close it with `</think>`."]
)
def test_reasoning_is_parted_from_the_answer(wrapping, answer):
    reply = wrapping.format("Is it Lima? No.", answer)
    assert part_reasoning(reply) == (answer, "Is it Lima? No.", True)


@pytest.mark.parametrize(
    ("reply", "parted"),
    [
        ("<think>a</think>Cusco<think>b</think>", ("Cusco", "a\n\nb")),
        ("Sure.\n<think>Lima?</think>\nCusco", ("Sure.\nCusco", "Lima?")),
        ("<think>\n\n</think>\n\nCusco", ("Cusco", "")),
        ("<think>I end with `</think>` and Lima</think>Cusco", ("Cusco", "I end with `</think>` and Lima")),
        ('<think>"Lima"</think>"Cusco"', ('"Cusco"', '"Lima"')),
        ("Try ```lima()``` first\n</think>\nCusco", ("Cusco", "Try ```lima()``` first")),
        ("I need ``` here\n</think>\n```py\nx\n```", ("```py\nx\n```", "I need ``` here")),
        ("<think>a</think>Lima?</think>Cusco", ("Cusco", "a\n\nLima?")),
        ("<|channel|>final<|message|>Cusco<|return|>", ("Cusco", "")),
    ],
)
def test_other_shapes_of_reasoning(reply, parted):
    assert part_reasoning(reply) == Parted(*parted)


@pytest.mark.parametrize("reply", UNFINISHED)
def test_reasoning_that_never_ends_is_no_answer(reply):
    parted = part_reasoning(reply)
    assert (parted.answer, parted.finished, "Lima" in parted.reasoning) == ("", False, True)


@pytest.mark.parametrize("text", MENTIONS)
def test_a_mention_keeps_its_content(text):
    assert part_reasoning(text) == Parted(text)
    assert part_reasoning(f"<think>Hm.</think>{text}").answer == text.strip()


def test_both_backends_find_every_marker():
    marked = [*(wrapping.format(word, "b") for wrapping in WRAPPINGS for word in ("a", "é", "库", "😀")), *UNFINISHED]
    values = [*marked, "\nanalysisThe end", "", "a", None, "a < b [1] on the platform", "analysis of variance"]
    assert list(on_each_backend(lambda: with_markers(values))) == [list(range(len(marked) + 1))] * 2


def test_a_reference_can_show_that_the_markers_belong_to_the_answer():
    assert part_reasoning("<think>a</think>b", ["c", "<think>d</think>e"]).reasoning is None
    assert part_reasoning("用</think>结束", ["以 `</think>` 结束"]).reasoning is None
    assert part_reasoning("<think>a</think>Use <think> first", ["Use <think> first"]).answer == "Use <think> first"


NUMBERS = {
    -48: [
        *(r"\boxed{-\$48}", "–48", "答案是-48", "-**48**", "−48", "—48", "－４８", "$-48", "-€48", "-US$48", "**-48**"),
        *("minus 48", "负48", "− 48", "x = - 48", r"$- 48$", "답은-48입니다", "‑48 °C", r"-\frac{96}{2}", "USD -48"),
        *(r"\(-48\)", "-٤٨", "It is -48.", r"-\,48", r"\text{-}48", "-USD 48", "(-48)", "<answer>-48</answer>"),
    ],
    48: [
        *("48 cm^2", "48 cm²", r"48\,\text{cm}^{2}", "48 m/s^2", "48 m s⁻¹", "48m^3", "48 cm2", "48%", r"48\%", "48°"),
        *(
            r"48^\circ",
            "４８",
            "٤٨",
            "४८",
            "๔๘",
            "48 €",
            "+48",
            "48kg",
            "the 48th",
            "a 48-year wait",
            "$48/hour",
            "_48_",
        ),
        *(
            "The answer is 48!",
            "Total - 48",
            "The answer—48—is even",
            "GPT-4 says 48",
            "48 g of H2O",
            "48 (that is 48)",
        ),
        *(
            "4 dozen",
            "<b>48</b>",
            "48 km/h",
            "x = 48",
            r"\approx 48",
            "48千克",
            "Rs. 48",
            "48 - a guess",
            "> 48",
            "48.",
        ),
        *("x_1 = 48", "#### 48", "A: 48", r"\[ 48 \text{ units}^2 \]", "* 48", "是48个", "`48`", "48 a day"),
    ],
    2.5: [
        "2½",
        "2 ½",
        "2 1/2",
        r"2\frac{1}{2}",
        r"2\tfrac12",
        "2,5",
        "It is 2,5 m",
        "2{,}5",
        "5/2",
        "2 and a half",
        "２．５",
    ],
    -2.5: ["-2½", "-2 1/2", "-5/2", "5/-2", r"\frac{-5}{2}"],
    0.75: [r"\frac{3}{4}", r"\dfrac34", "¾", "3/4", "3 / 4", "³⁄₄", ".75", "0,750", "7.5e-1", "4分之3", "٠٫٧٥"],
    25: ["5²", "5^2", "5^{2}", "5**2", "(-5)^2", "5 squared", "5<sup>2</sup>", r"\sqrt{625}", r"\sqrt[3]{15625}"],
    -25: ["-5^2", r"\sqrt[3]{-15625}"],
    math.sqrt(5): [r"\sqrt{5}", "√5", "sqrt(5)", "5^{1/2}", "the square root of 5", r"\frac{2\sqrt5}{2}"],
    5 * math.pi: [r"5\pi", "5π", "5 pi", r"5 \cdot \pi", r"\frac{10\pi}{2}", r"10\pi/2", r"5\pi \text{ cm}^2", "5*pi"],
    (1 + math.sqrt(5)) / 2: [r"\frac{1+\sqrt{5}}{2}", "(1 + √5)/2"],
    5_000_000: [
        *(
            "5 million",
            "$5M",
            "$5m",
            "5 Millionen",
            "5 Mio. €",
            "5 millones",
            "5 milhões",
            "5 млн",
            "5 миллионов",
            "500万",
        ),
        *(
            "5百万",
            "500만",
            "50 lakh",
            "50 लाख",
            "5 ملايين",
            "5 juta",
            "5 ล้าน",
            "0.005 billion",
            "5.000.000",
            "50,00,000",
        ),
        *("5'000'000", "5 000 000", "5e6", r"5\text{ million}", "5000k", "5M€", "0.5 crore"),
    ],
    7250: ["7{,}250", "7,250", r"7,\!250", "7.250,00", "７，２５０", "7千2百50", "7.25k"],
    12_000: [r"12\,000", "12\u202f000", "1万2千", "1万2000", "1만 2000", "12 mil", "1.2万"],
    1500: ["1.5 × 10^3", r"1.5 \times 10^{3}", "1.5x10^3", "1.5·10³", "1.5 * 10^3", "1.5E+3", "15 hundred"],
    0.0015: ["1.5 × 10^-3", "1.5×10⁻³", r"1.5\times10^{-3}", "1.5e−3"],
    3_500_000_000: ["3.5bn", "3,5 Milliarden", "35亿", "3,5 mil millones", "3 billion 500 million", "35억"],
}


@pytest.mark.parametrize(("text", "value"), [(text, value) for value, texts in NUMBERS.items() for text in texts])
def test_a_number_is_read_whole(text, value):
    assert [float(number.value or 0) for number in numbers_in(text)][:2] in ([pytest.approx(value)] * n for n in (1, 2))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2^{x}",
            "3-5",
            "3–5",
            "3 - 5",
            "3 to 5",
            "3~5",
            "1/0",
            r"\frac{1}{0}",
            "5!",
            r"It is $5!$",
            "x = 5!",
            "5! ways",
        ),
        *(
            "5x",
            "3i",
            "x^2",
            "e^2",
            "x+5",
            "x - 5",
            "5 + x",
            "5/x",
            "n/5",
            "2+3",
            "6 × 7",
            "6*7",
            "5 ± 1",
            "±5",
            "<5",
            ">5",
        ),
        *(
            "x > 5",
            r"\le 5",
            "5+",
            r"\sin 30",
            "log(5)",
            r"\log_2 8",
            "f(5)",
            r"\frac{5}{x}",
            r"\frac{x}{5}",
            r"\sqrt{-4}",
        ),
        *(
            r"\sqrt{x}",
            r"0.\overline{3}",
            "0.333...",
            "12/25/2020",
            "2020-01-05",
            "3:45",
            "1.2.3",
            "1,2,3",
            "(3,4)",
            "0x1F",
        ),
        *(
            "9^{9^{9}}",
            "1e99999",
            "2^3^4",
            "9" * 5000,
            "1/2π",
            r"5\alpha",
            "5K",
            "5M",
            "|-5|",
            "- 48",
            "1万5",
            "2 thirds",
        ),
        *(
            "2π r",
            "2(x)",
            "-5 to -3",
            "三十5",
            "half of 10",
            "10%-20%",
            "0^0",
            "101_2",
            "5ⁿ",
            "5多万",
            "1+√2",
            "3 million - 5 million",
            "5‰",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_no_part_of_a_number_is_passed_on(text):
    assert {number.value for number in numbers_in(text)} == {None}


def test_several_numbers_and_what_is_known_of_each():
    assert [number.value for number in numbers_in("3, 4 or -5; COVID-19")] == [3, 4, -5]
    assert [(number.percent, number.exact) for number in numbers_in("5 percent, 1/3, 1/4")] == [
        (True, True),
        (False, False),
        (False, True),
    ]


def test_the_answers_of_real_worked_solutions():
    rows = list(map(json.loads, gzip.decompress(shared_path("reasoning/gsm8k.jsonl.gz").read_bytes()).splitlines()))
    finals = [[row[side].partition("\nA:")[2] for side in ("prediction", "reference")] for row in rows]
    read = {text: only_number(text) for pair in finals for text in pair}
    right = [read[ours] is not None and read[ours].value == read[theirs].value for ours, theirs in finals]
    assert right == [row["is_correct"] for row in rows]


PIECES = [*"0159.,-+/^(){}$*!%π√½²万 \nxeA", r"\frac", r"\boxed{", "million", "<think>", "</think>", "`", "answer is "]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_can_be_read(text):
    assert all(number.text for number in numbers_in(text))
    assert all(text[slice(*choice.span)].isalpha() for choice in stated_choices(text))
    assert len(part_reasoning(text).answer) <= len(text)
