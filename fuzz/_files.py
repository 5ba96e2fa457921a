"""CoNLL, CoNLL-U, TREC, JSON and the cells of a table."""

import json
import math

from hypothesis import given
from hypothesis import strategies as st

from fuzz._inputs import altered, attempt, mangled, texts, values, words
from textgauge.data.cells import spelled_list, spelled_structure
from textgauge.data.files import File
from textgauge.data.formats import conll, trec
from textgauge.data.json_text import MAX_NESTING, load_json
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.ratings.reading import as_score
from textgauge.scoring.files.fields import Fields

_CONLL = ["-DOCSTART- O O\n\n# id = 1\nAda B-PER B-PER\nwrote O O\n\n#\tO\tO\nNew York\tB-LOC\tO\n", "O\nB-X\n\nO\n"]
_WORD = "{}\t{}\t_\t{}\t_\t_\t0\tdep\t_\t_\n"
_ROWS = [("1-2", "zum", "_"), (1, "zu", "ADP"), (2, "dem", "DET"), ("2.1", "x", "_"), (3, "Haus", "NOUN")]
_CONLLU = ["# newdoc\n" + "".join(_WORD.format(*row) for row in _ROWS) + "\n" + _WORD.format(1, "Ja", "INTJ")]
_TREC = [
    "q1 Q0 d1 1 2.5 run\nq1 Q0 d2 2 -1e3 run\n# note\nq2 Q0 d1 1 0 run\n",
    "q1 0 d1 2\nq1 0 d2 0\n",
    "query-id\tcorpus-id\tscore\nq1\td1\t1\n",
]
_DOCUMENTS = [
    [{"prediction": "a", "reference": ["b"]}, {"Prediction": "c", "reference": "d"}],
    {"columns": ["prediction", "reference"], "data": [["a", "b"], ["c", "d"]]},
    {"prediction": {"0": "a", "1": "c"}, "reference": {"0": "b", "1": "d"}},
    {"predictions": ["a"], "references": ["b"]},
    {"x": {"prediction": "a"}, "y": {"prediction": "b"}},
    {"data": [{"title": "t", "paragraphs": [{"context": "c", "qas": [{"id": "1", "answers": [{"text": "c"}]}]}]}]},
]
_CELLS = ['["a", {"b": [1.5, null]}]', "['a' 'b']", "{'a': (1, True)}", "('a', 'b')", "[0x1f, 1+2j]", "3,5"]

_sides = st.sampled_from(["both", "prediction", "reference"])
_savings = st.tuples(st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
_gaps = st.sampled_from([" ", "\t", "  "])
_tokens = words.filter(lambda word: not word.startswith("#") and word not in ("-X-", "-DOCSTART-"))
_tags = st.sampled_from(["O", "B-PER", "I-PER", "S-LOC"])


def _read(format, text, side, saving=("\n", "utf-8")):
    content = text.replace("\n", saving[0]).encode(saving[1])
    table = read_table("file", Reading("file", Fields.of().is_field, side=side), format, content)
    assert all(len(cells) == len(table) for cells in table.columns.values())
    return table


@given(
    st.lists(st.lists(st.tuples(_tokens, _tags, _tags), min_size=1, max_size=4), min_size=1, max_size=4),
    _gaps,
    _savings,
)
def conll_round_trip(sentences, gap, saving):
    text = "\n".join("".join(gap.join(row) + "\n" for row in sentence) for sentence in sentences)
    table = _read("conll", text, "both", saving)
    for at, name in enumerate(["1", "reference", "prediction"]):
        assert table.columns[name] == [[row[at] for row in sentence] for sentence in sentences]


@given(mangled(_CONLL, ["-DOCSTART-", "-X- ", "\n\n", " O", "B-"]), _sides)
def conll_text(text, side):
    attempt(lambda text: conll.looks_like_conll(text, Reading("file", bool, side=side, task="tagging")), text)
    if table := attempt(lambda text: _read("conll", text, side), text):
        tags = table.columns["reference" if side == "reference" else "prediction"]
        assert all(tags)
        assert list(map(len, tags)) == list(map(len, table.columns["1"]))


@given(st.lists(st.lists(st.tuples(words, words), min_size=1, max_size=4), min_size=1, max_size=4), _savings)
def conllu_round_trip(sentences, saving):
    text = "\n".join("".join(_WORD.format(at, *row) for at, row in enumerate(each, 1)) for each in sentences)
    table = _read("conllu", text, "prediction", saving)
    for at, name in enumerate(["input", "prediction"]):
        assert table.columns[name] == [[row[at] for row in sentence] for sentence in sentences]


_conllu_ids = st.lists(st.sampled_from([1, 2, 3, 4, "1-2", "1-3", "2-3", "1-4", "1.1"]), max_size=6)


@given(
    mangled(_CONLLU, ["\n\n", "1-3", "\t_"])
    | _conllu_ids.map(lambda ids: "".join(_WORD.format(i, "a", "X") for i in ids))
)
def conllu_text(text):
    attempt(lambda text: conll.recognises_conllu(File("file", text.encode()), Reading("file", bool)), text)
    if table := attempt(lambda text: _read("conllu", text, "prediction"), text):
        for tokens, tags in zip(table.columns[conll.TOKENS], table.columns["prediction"], strict=True):
            assert sum(token.words for token in tokens) == len(tags) > 0


_rankings = st.dictionaries(_tokens, st.dictionaries(words, st.floats(allow_nan=False), min_size=1), min_size=1)


@given(_rankings, _gaps, _savings)
def trec_round_trip(queries, gap, saving):
    rows = [(query, "Q0", name, "1", repr(score), "run") for query in queries for name, score in queries[query].items()]
    table = _read("trec", "".join(gap.join(row) + "\n" for row in rows), "prediction", saving)
    assert dict(zip(table.columns["id"], table.columns["prediction"], strict=True)) == queries


@given(mangled(_TREC, ["Q0", " 1", "nan", "d1"]), st.sampled_from(["prediction", "reference"]))
def trec_text(text, side):
    readings = [Reading("file", bool, task=task) for task in ("ranking", None)]
    attempt(lambda text: [trec.recognises(File("file", text.encode()), reading) for reading in readings], text)
    if table := attempt(lambda text: _read("trec", text, side), text):
        numbers = [number for query in table.columns[side] for number in query.values()]
        assert not any(map(math.isnan, numbers))
        lines = [line.strip(" \t\r\ufeff") for line in str(text).split("\n")]
        assert len(numbers) >= sum(bool(line.strip()) and not line.startswith("#") for line in lines) - 1  # a header


@given(
    mangled(list(map(json.dumps, _DOCUMENTS))) | st.sampled_from(_DOCUMENTS).flatmap(altered).map(json.dumps), _sides
)
def json_file(text, side):
    attempt(lambda text: _read("json", text, side), text)


def _levels(value):
    members = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_levels, members), default=0) if isinstance(value, list | dict) else 0


@given(values, st.lists(st.booleans(), min_size=MAX_NESTING - 3, max_size=MAX_NESTING + 1))
def json_nesting(value, wrappings):
    for in_list in wrappings:
        value = ["]", value] if in_list else {"{": value}
    expected = value if _levels(value) <= MAX_NESTING else None
    assert attempt(load_json, json.dumps(value)) == attempt(spelled_structure, repr(value)) == expected


@given(st.lists(values, max_size=3) | st.dictionaries(texts, values, max_size=3))
def cell_round_trip(value):
    assert spelled_structure(json.dumps(value)) == spelled_structure(repr(value)) == value


@given(mangled(_CELLS, ["\\'", "f", "+1", "0x", "..."]))
def cell_text(text):
    attempt(as_score, text)
    for parse in (spelled_structure, spelled_list):
        assert repr(attempt(parse, text))
