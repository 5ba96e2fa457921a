"""The fuzz targets on a few seeded inputs, the runner, and what fuzzing has found."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fuzz
import textgauge as tg
from fuzz._inputs import Text, attempt
from tests.suites.builders import record, runs, shouting
from textgauge.core.spec import parse_spec
from textgauge.data.cells import spelled_structure
from textgauge.data.formats.conll import looks_like_conll
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.models.spec import provider_of
from textgauge.ratings.reading import as_score
from textgauge.rubrics.loading import load_rubric

TARGETS = {name: target for module in fuzz.modules() for name, target in fuzz.targets(module).items()}
PLANTED = """
import os
from hypothesis import given, strategies as st

@given(st.integers(0, 9))
def sound(number):
    assert number < 10

@given(st.integers(0, 9))
def wrong(number):
    assert number != 7

@given(st.integers(0, 9))
def fatal(number):
    if number == 3:
        os._exit(1)

TARGETS = {"sound": sound, "wrong": wrong, "fatal": fatal}
"""


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds(name):
    TARGETS[name]()


def test_the_runner_prints_the_input_of_a_failure_and_of_a_crash(tmp_path):
    shutil.copytree(Path(fuzz.__file__).parent, tmp_path / "fuzz")
    (tmp_path / "fuzz/planted.py").write_text(PLANTED)
    command = [sys.executable, "-m", "fuzz", "planted", "--seconds", "0", "--seed", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    sound, wrong, fatal = done.stdout.partition("planted.wrong: FAILED")
    assert (done.returncode, bool(wrong)) == (1, True), done.stderr
    assert "planted.sound: nothing found" in sound
    assert "number=7" in sound
    assert fatal.rpartition("number=")[2].startswith("3")
    assert "planted.fatal: FAILED" in fatal


@pytest.mark.parametrize(
    ("parse", "start", "middle", "end"),
    [
        (parse_spec, "bleu:a", " ", "b"),
        (provider_of, 'http://127.0.0.1:1/,reply="', '\\"', ""),
        (spelled_structure, "['", "\\'", "]"),
        (as_score, "", "1", "x"),
        (lambda text: load_rubric({"criteria": {"a": text}}), "", "1", "x"),
        (lambda text: read_table("file", Reading("file", bool), "conll", text.encode()), "a O\n", "\r", "b O\n"),
        (lambda text: looks_like_conll(text, Reading("file", bool)), "a O\n", "\r", "b O\n"),
    ],
)
def test_a_long_run_of_one_character_does_not_hang(parse, start, middle, end):
    attempt(parse, Text(start, middle, 300_000, end))


@pytest.mark.parametrize("value", [[{"a": None}], [{"name": "Ada L"}], [["a b"]], [("a b",)]])
def test_a_cell_of_pandas_with_one_item_is_read(value):
    assert spelled_structure(repr(value)) == value


@pytest.mark.parametrize(
    "value", [["a b", "c"], [["a b", "c"], ["d", "e f"]], [[1.5, -20], [3, 4]], [{"a": 1}, {"b": 2}]]
)
def test_a_cell_of_numpy_is_read(value):
    assert spelled_structure(str(np.array(value))) == value


def test_a_number_that_python_reads_but_cannot_write_is_refused():
    with pytest.raises(tg.InputError, match="a number is too long"):
        spelled_structure(f"[0x{'f' * 5000}]")


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["1.1"], ":1: the sentence ends before word 1"),
        ([1, "2-3", 2, "2.1"], ":2: the sentence ends before word 3"),
        (["1-2", 1, "2-3", 2, 3], ":3: 2-3 stands where"),
    ],
)
def test_a_conllu_sentence_has_the_words_that_its_ranges_name(cli, write, ids, message):
    name = write("a.conllu", [f"{each}\tx\t_\tX\t_\t_\t0\tdep\t_\t_" for each in ids])
    assert message in cli("score", name, "-r", name).error


@pytest.mark.parametrize(
    ("columns", "data", "message"),
    [
        (["prediction", "reference"], [["a", "a"], 1], "item 2: 1 does not fit the columns"),
        (["prediction", "reference", "ref2"], [["a", "b", "a"], ["a", "a"]], "item 2: ['a', 'a'] does not fit"),
        (["prediction", "reference", "reference"], [["a", "b", "a"]], 'two columns are named "reference"'),
    ],
)
def test_no_cell_of_a_split_table_is_dropped(cli, write, columns, data, message):
    assert message in cli("score", write("a.json", json.dumps({"columns": columns, "data": data})), "-m", "bleu").error


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        *(("cases.jsonl", *each) for each in [("suite", []), ("passed", "yes"), ("actual", 1), ("latency", 10**400)]),
        ("report.json", "overall", None),
        ("run.json", "repeats", "2"),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_damaged_run_is_refused(cli, name, key, value):
    tg.run_suite(shouting(1), str.upper, results="results")
    path = runs()[0] / name
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {key: value}))
    assert f'it is damaged: "{key}"' in cli("diff", *runs() * 2).error


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"regex": "(" * 2000 + ")" * 2000}, "not a valid pattern"),
        ({"regex": "(?V0V1)"}, "not a valid pattern"),
        ({"schema": "a\0b"}, "no file can have this name"),
        ({"schema": "\ud800"}, "no file can have this name"),
        ("\ud800", "is not a check"),
    ],
    ids=range(5),
)
def test_an_odd_check_is_refused(check, message):
    with pytest.raises(tg.InputError, match=message):
        record("a", checks=[check])


def test_a_rubric_keeps_every_digit_of_a_level():
    rubric = load_rubric({"scale": "0-1", "criteria": [{"name": "a", "levels": {0: "no", 1 / 3: "partly"}}]})
    assert load_rubric(rubric.to_dict()) == rubric
