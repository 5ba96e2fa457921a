import pytest
from hypothesis import given

from tests.strategies import ascii_text, awkward_text
from textgauge.text.english import is_foreign
from textgauge.text.statements import sentence_spans, statements_in


def texts(response, question=None):
    return [statement.text for statement in statements_in(response, question)]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("It rained. Wet. Dr. Ray paid $2.50.", ["It rained.", "Wet.", "Dr. Ray paid $2.50."]),
        ("Apple Inc. was founded in 1976.", ["Apple Inc. was founded in 1976."]),
        ("Tea is hot.[1][2] Ice is cold [doc_2].", ["Tea is hot.", "Ice is cold."]),
        ("The train leaves\nat noon.\r\nBuses run late.", ["The train leaves at noon.", "Buses run late."]),
        ("Here is how:\n\n1. Boil **water**.\n2) Add tea (Passage 2).", ["Boil water.", "Add tea."]),
        ("## Colours\n- red\n- dark green", ["Colours: red", "Colours: dark green"]),
        ("# Paris", ["Paris"]),
        ("Approved in 1999, it has these effects:", ["Approved in 1999, it has these effects:"]),
        ("| Plan | Price |\n|---|---|\n| Basic | $5 |", ["Plan: Basic, Price: $5"]),
        ("Based on the given passages, tea is hot. I hope this helps!", ["tea is hot."]),
        ("Here is a summary in 20 words: Tea is hot.", ["Tea is hot."]),
        ("I don't know the price, but it ships today.", ["it ships today."]),
        ("The passages do not mention fees; returns are free.", ["returns are free."]),
        ("No information is shared with advertisers.", ["No information is shared with advertisers."]),
        ("Let me know by 5 May to get the discount.", ["Let me know by 5 May to get the discount."]),
        ("Yes. Returns are free.", ["Returns are free."]),
        ("The Pro plan is new. It costs $9.", ["The Pro plan is new.", "The Pro plan costs $9."]),
        ("Ada Byron was a poet. She died young.", ["Ada Byron was a poet.", "Ada Byron died young."]),
        ("Tom married Ada. She died young.", ["Tom married Ada.", "She died young."]),
        ("The oven is hot. It is best to wait.", ["The oven is hot.", "It is best to wait."]),
    ],
)
def test_statements(response, expected):
    assert texts(response) == expected


@pytest.mark.parametrize(
    "response",
    [
        "",
        "...",
        "I don't know.",
        "I’m sorry, but I can’t help with that.",
        "Unable to answer based on given passages.",
        "The provided context does not contain information about fees.",
        "There is no information about that in the documents. Can I help with anything else?",
        "Sorry, I cannot answer that question.",
    ],
)
def test_a_refusal_states_nothing(response):
    assert texts(response) == []


def test_a_short_answer_is_read_with_its_question():
    assert texts("Lyon.", "What is the capital?") == ["What is the capital? Lyon."]
    assert texts("Yes.", "Is it free?") == ["Is it free? Yes."]


@pytest.mark.parametrize("unit", ["tea is hot, ", "word ", "茶", "x"])
def test_a_long_sentence_is_cut_and_loses_nothing(unit):
    response = unit * 900
    parts = [response[start:end] for start, end in (statement.span for statement in statements_in(response))]
    assert max(map(len, parts)) <= 500
    assert "".join("".join(parts).split()) == "".join(response.split())


@given(ascii_text | awkward_text)
def test_places_are_in_order_and_within_the_text(response):
    for spans in (list(sentence_spans(response)), [statement.span for statement in statements_in(response)]):
        edges = [edge for span in spans for edge in span]
        assert [0, *edges, len(response)] == sorted([0, *edges, len(response)])


@pytest.mark.parametrize(
    "text",
    [
        "Der Zug fährt um zwölf ab.",
        "El tren sale a mediodía.",
        "Juna lähtee keskipäivällä.",
        "Gehen Sie zum Startbildschirm.",
        "Vielen Dank.",
        "Поезд уходит.",
        "猫が好き",
    ],
)
def test_other_languages_are_foreign(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text", ["We met 李明 in 北京.", "Kubernetes uses etcd.", "α = β + γ", "Paris", "Leonardo da Vinci painted it.", ""]
)
def test_english_with_names_and_jargon_is_not(text):
    assert not is_foreign(text)


@pytest.mark.parametrize(
    "text", ["Supports webhooks, websockets, plugins.", "Tokyo (東京)", "4 sqft x 48 sqft", "It is called Auf Achse."]
)
def test_english_lists_and_glosses_are_not_foreign(text):
    assert not is_foreign(text)
