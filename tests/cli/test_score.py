import csv
import io
import json
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

import textgauge as tg
from tests.shared import records, shared_path

EXAMPLES = Path(__file__).parents[2] / "examples"
OUT = ["the train leaves at noon", "we ate cold soup"]
REF = ["the train leaves at noon", "they drank hot tea"]


def value(outcome, spec="bleu", system=0):
    return outcome.json["systems"][system]["scores"][spec]["value"]


def test_json_has_the_documented_shape_and_the_librarys_numbers(cli, write):
    result = cli("score", write("out.txt", OUT), "-r", write("ref.txt", REF), "-m", "bleu", "--format", "json").json
    assert (result["format"], result["warnings"]) == ("textgauge.scores/1", [])
    (system,) = result["systems"]
    assert (system["name"], system["n"], system["slices"]) == ("out", 2, {})
    assert system["scores"]["bleu"] == tg.score("bleu", OUT, REF).to_dict()
    promised = "value interval level interval_method n n_scored unscored higher_is_better parts signature"
    assert set(promised.split()) <= system["scores"]["bleu"].keys()


def test_the_table_shows_percentages_and_says_so(cli, write):
    table = cli("score", write("out.txt", OUT), "-r", write("ref.txt", REF), "-m", "bleu").out
    assert "×100" in table
    assert re.search(r"bleu +59\.7 \[", table)
    assert tg.score("bleu", OUT, REF).signature in table


@pytest.mark.parametrize("content", [b"the train leaves at noon\nwe ate cold soup\n", "jsonl"])
def test_standard_input(cli, write, content):
    if content == "jsonl":
        content = "".join(json.dumps({"output": text}) + "\n" for text in OUT).encode()
    outcome = cli("score", "-", "-r", write("ref.txt", REF), "-f", "json", stdin=content)
    assert value(outcome) == pytest.approx(0.596949, abs=1e-6)


def test_outputs_that_are_json_stay_text(cli, write):
    lines = ['{"output": "a", "id": 1}', '{"output": "b", "id": 2}']
    outcome = cli("score", write("out.txt", lines), "-r", write("ref.txt", lines), "-f", "json")
    assert outcome.json["systems"][0]["scores"]["bleu"]["parts"]["prediction_length"] > 20


@pytest.mark.parametrize(
    "content",
    [
        b"red fox\rruns far away\r\nblue bird sings all day\r\n",
        b"\xef\xbb\xbfred fox runs far away\nblue bird sings all day\n",
        "red fox\u2028runs\x85far\x0caway\nblue bird sings all day".encode(),
        "red fox runs far away\r\nblue bird sings all day\r\n".encode("utf-16"),
    ],
)
def test_only_lf_or_crlf_ends_a_line_and_a_bom_is_dropped(cli, write, content):
    reference = write("ref.txt", ["red fox runs far away", "blue bird sings all day"])
    outcome = cli("score", write("out.txt", content), "-r", reference, "-f", "json")
    assert (value(outcome), outcome.json["systems"][0]["n"]) == (1, 2)


def test_a_blank_line_is_an_example_and_is_named_by_its_line(cli, write):
    outcome = cli(
        "score", write("out.txt", "a\n\n\0\n"), "-r", write("ref.txt", "a\na\n\0\n"), "-m", "chrf", "-f", "json"
    )
    assert outcome.json["systems"][0]["scores"]["chrf"]["flagged"] == {"empty_prediction": 1}
    assert "1 of 3 examples (line 2)" in outcome.json["warnings"][0]
    assert outcome.err == f"warning: {outcome.json['warnings'][0]}\n"


def test_several_systems_are_ranked_with_their_ties(cli, write):
    references = [f"item {n} of the list" for n in range(40)]
    good = [text if n % 2 else "item" for n, text in enumerate(references)]
    files = [write("bad.txt", ["the"] * 40), write("a/sys.txt", good), write("b/sys.txt", good)]
    arguments = ["score", *files, "-r", write("ref.txt", references), "-m", "rouge1", "-m", "chrf"]
    result = cli(*arguments, "-f", "json").json
    assert [system["name"] for system in result["systems"]] == ["bad.txt", "a/sys.txt", "b/sys.txt"]
    first, second, last = result["ranking"]["systems"]
    assert [(each["rank"], each["tied_with"]) for each in (first, second, last)] == [
        (1, ["b/sys.txt"]),
        (1, ["a/sys.txt"]),
        (3, []),
    ]
    means = [sum(score["value"] for score in system["scores"].values()) / 2 for system in result["systems"]]
    assert last["from_best"] == pytest.approx(means[0] - means[1])
    assert re.search(r"3 +bad.txt +[\d.]+ +-[\d.]+ +none", cli(*arguments).out)


def test_files_join_on_id_whatever_their_order_and_format(cli, write):
    predictions = write("out.jsonl", [{"id": 2, "output": OUT[1]}, {"id": 1, "output": OUT[0]}])
    references = write("ref.csv", f"ID,gold,topic\n1,{REF[0]},rail\n 2 ,{REF[1]},food\n")
    (system,) = cli("score", predictions, "-r", references, "--by", "topic", "-m", "bleu", "-f", "json").json["systems"]
    assert system["scores"]["bleu"] == tg.score("bleu", OUT, REF).to_dict()
    assert {name: each["bleu"]["value"] for name, each in system["slices"]["topic"].items()} == {"rail": 1, "food": 0}


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 1], 'out.jsonl:2: duplicate id "1": line 1'),
        ([1], 'ref.jsonl:2: id "2" is not in out.jsonl'),
        ([1, 2, 3], 'out.jsonl:3: id "3" is not in ref.jsonl'),
        ([1, None], 'out.jsonl:2: "id" is empty'),
    ],
)
def test_ids_that_do_not_join_are_refused(cli, write, ids, message):
    predictions = write("out.jsonl", [{"id": each, "output": "a"} for each in ids])
    references = write("ref.jsonl", [{"id": each, "gold": "a"} for each in (1, 2)])
    assert message in cli("score", predictions, "-r", references).error


@pytest.mark.parametrize("key", ["id", "doc_id", "nothing_usual"])
def test_one_long_file_splits_into_paired_systems(cli, write, key):
    order = [0, 1] if key == "nothing_usual" else [1, 0]
    rows = [{key: n, "model": "x", "output": OUT[n], "gold": REF[n]} for n in (0, 1)]
    rows += [{key: n, "model": "y", "output": REF[n], "gold": REF[n]} for n in order]
    result = cli("compare", write("a.jsonl", rows), "--systems", "model", "-m", "rouge1", "-f", "json").json
    difference = result["differences"]["y"]["rouge1"]
    assert (difference["delta"], difference["wins"], difference["ties"], difference["losses"]) == (0.5, 1, 1, 0)


def test_rows_that_cannot_be_paired_are_refused(cli, write):
    rows = [{"model": model, "output": "a", "gold": gold} for model, gold in ("xa", "xb", "yb", "ya")]
    assert (
        "a.jsonl:3: in order, this row pairs with a.jsonl:1"
        in cli("score", write("a.jsonl", rows), "--systems", "model").error
    )


def test_files_pair_by_another_key_or_by_an_order_that_their_references_bear_out(cli, write):
    rows = [{"question_id": n, "output": text, "gold": text} for n, text in enumerate(OUT)]
    assert value(cli("score", write("a.jsonl", rows), "-r", write("b.jsonl", rows[::-1]), "-f", "json")) == 1
    by_id = write("c.jsonl", [{"id": n, "gold": OUT[n]} for n in (1, 0)])
    assert value(cli("score", "a.jsonl", "-r", by_id, "--field", "id=question_id", "-f", "json")) == 1
    table = write("d.csv", ["output,gold", *(f"{text},{text}" for text in OUT)])
    assert cli("compare", table, "a.jsonl").status == 0
    assert "b.jsonl:1: in order, this pairs with d.csv:2" in cli("compare", table, "b.jsonl").error


def test_text_that_only_looks_like_something_else(cli, write):
    prose = write("out.txt", ["Questions, answers, and more", "second line"])
    assert cli("score", prose, "-r", prose, "-f", "json").json["systems"][0]["n"] == 2
    piped = b'{"translation": "a"}\n{"translation": "b"}\n'
    assert "--input-format jsonl" in cli("score", "-", "-r", prose, stdin=piped).err
    assert "a -r of its own" in cli("score", prose, "-r", write("ref.A.txt", OUT), write("ref.B.txt", REF)).err
    assert "cannot be written" in cli("score", prose, "-r", prose, "--per-example", "each.xlsx").error


def test_a_slices_own_warning_is_shown(cli, write):
    rows = [{"output": text, "gold": text, "topic": topic} for text, topic in ((OUT[0], "long"), ("hi there", "short"))]
    assert "short: bleu is 0 because" in cli("score", write("a.jsonl", rows), "--by", "topic").out


def test_a_real_long_file(cli):
    arguments = ["--systems", "system", "--cluster", "doc_id", "-m", "rouge2", "-f", "json"]
    systems = cli("score", shared_path("summarization/realsumm.jsonl"), *arguments).json["systems"]
    rows = [row for row in records("summarization/realsumm.jsonl") if row["system"] == systems[7]["name"]]
    expected = tg.score("rouge2", [row["prediction"] for row in rows], [row["references"] for row in rows])
    assert (len(systems), systems[7]["scores"]["rouge2"]["value"]) == (25, pytest.approx(expected.value))


def test_slices_that_look_alike_and_repeated_ids_warn(cli, write):
    topics = ["café", unicodedata.normalize("NFD", "café"), "Café", None]
    rows = [{"id": 1, "output": "a", "gold": "a", "topic": topic} for topic in topics]
    result = cli("score", write("a.jsonl", rows), "--by", "topic", "-m", "rouge1", "-f", "json").json
    sizes = {name: each["rouge1"]["n"] for name, each in result["systems"][0]["slices"]["topic"].items()}
    assert sizes == {"café": 2, "Café": 1, "(missing)": 1}
    assert ['duplicate id "1"' in result["warnings"][0], '"café" and "Café"' in result["warnings"][1]] == [True, True]


def test_per_example_files(cli, write):
    rows = [{"id": "=cmd()", "output": "@a b", "gold": "a b"}, {"id": "q2", "output": "\ud800", "gold": "c"}]
    for name in ("each.jsonl", "each.csv"):
        assert cli("score", write("a.jsonl", rows), "-m", "rouge1", "--per-example", name).status == 0
    lines = [json.loads(line) for line in Path("each.jsonl").read_text().splitlines()]
    assert [(line["id"], line["rouge1"], line["prediction"]) for line in lines] == [
        ("=cmd()", 1, "@a b"),
        ("q2", 0, "\ud800"),
    ]
    first = next(csv.DictReader(io.StringIO(Path("each.csv").read_text())))
    assert (first["id"], first["rouge1"], first["prediction"]) == ("'=cmd()", "1.0", "'@a b")


def test_the_output_files_name_picks_the_format_and_inputs_are_safe(cli, write):
    arguments = ["score", write("out.txt", OUT), "-r", write("ref.txt", REF), "-o"]
    assert cli(*arguments, "scores.json").out == ""
    assert json.loads(Path("scores.json").read_text())["format"] == "textgauge.scores/1"
    assert "also reads" in cli(*arguments, "./ref.txt").error
    assert "no folder" in cli(*arguments, "missing/scores.json").error
    assert Path("ref.txt").read_text().splitlines() == REF


def test_lang_picks_the_tokeniser_unless_one_is_named(cli, write):
    arguments = [
        "score",
        write("out.txt", ["我们明天去北京"]),
        "-r",
        write("ref.txt", ["我们明天去上海"]),
        "-f",
        "json",
    ]
    assert value(cli(*arguments, "--lang", "en-zh")) == pytest.approx(0.614788, abs=1e-6)
    assert value(cli(*arguments, "--lang", "zh", "-m", "bleu:tokenize=13a"), "bleu:tokenize=13a") == 0
    assert value(cli(*arguments)) == pytest.approx(0.614788, abs=1e-6)
    assert "tokenize=zh" in cli(*arguments, "-m", "bleu:tokenize=13a").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("out.txt -r short.txt", "out.txt:2: out.txt has 2 lines, but short.txt has 1 line"),
        ("out.txt -r long.txt", "long.txt has 4 lines, but out.txt has 2 lines"),
        ("out.txt", "with -r FILE"),
        ("otu.txt -r out.txt", 'did you mean "out.txt"'),
        ("empty.txt -r out.txt", "empty.txt: this file has no examples"),
        ("out.txt -r out.txt -m blue", 'did you mean "bleu"'),
        ("out.txt -r out.txt -m rougeL:stemm=true", 'did you mean "stem"'),
        ("out.txt -r out.txt -m bleu chrf", "-m chrf"),
        ("out.txt -r out.txt --by topic", 'no field "topic"'),
        ("out.txt -r out.txt --level 95", "between 0 and 1"),
        ("out.txt -r out.txt --threads 0", "not a number of threads"),
        ("out.txt -r out.txt --lang germn", 'did you mean "german"'),
        ("- -r -", "standard input is named twice"),
        ("null.jsonl", "null.jsonl:2: the text is missing"),
        ("out.txt -r nan.jsonl", "nan.jsonl:2: the text is missing"),
        ("null.jsonl --field output=prediction", "the role comes first"),
    ],
)
def test_bad_input_is_refused(cli, write, arguments, message):
    files = {"out.txt": OUT, "short.txt": OUT[:1], "long.txt": [*OUT, "", "more"], "empty.txt": ""}
    files["null.jsonl"] = [{"output": "a", "gold": "a"}, {"output": None, "gold": "a"}]
    files["nan.jsonl"] = [{"gold": "a"}, {"gold": ["a", float("nan")]}]
    for name, content in files.items():
        write(name, content)
    assert message in cli("score", *arguments.split()).error


def test_debug_shows_the_traceback(cli):
    outcome = cli("score", "missing.txt", "--debug")
    assert (outcome.status, "Traceback" in outcome.err) == (2, True)


def test_the_real_program_on_the_example_files():
    folder = EXAMPLES / "translation"
    command = [sys.executable, "-m", "textgauge", "score", "-", "-r", folder / "reference.txt"]
    done = subprocess.run(command, input=(folder / "careful.txt").read_bytes(), capture_output=True, check=True)
    assert (done.stderr, b"\x1b" in done.stdout) == (b"", False)
    assert done.stdout.startswith(b"stdin: 12 examples")


def test_a_text_file_that_may_be_something_else_is_refused(cli, write, tmp_path):
    records = write("out.txt", ['{"prediction": "a b"}', '{"prediction": "c d"}'])
    prose = write("ref.txt", ["a b", "c d"])
    assert "--input-format jsonl" in cli("score", records, "-r", prose).error
    assert value(cli("score", records, "-r", prose, "--input-format", "jsonl", "-f", "json")) == 1
    (tmp_path / "mac.txt").write_bytes(b"a b\rc d\n")
    assert "bare CRs" in cli("score", tmp_path / "mac.txt", "-r", tmp_path / "mac.txt").error
