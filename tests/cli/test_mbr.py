"""`textgauge mbr`."""

import csv
import io
import json
from pathlib import Path

import pytest

import textgauge as tg

CATS = ["a dog barked", "the cat", "the cat sat", "cat sat"]
BIRDS = ["birds sing well", "birds sing", "fish swim", "sing well"]
PICKS = ["the cat sat", "birds sing well"]
ROWS = [(name, n, text) for n in range(4) for name, text in (("cats", CATS[n]), ("birds", BIRDS[n]))]


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def picked(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.mark.parametrize(
    ("name", "content", "more"),
    [
        ("a.txt", CATS + BIRDS, ["-n", 4]),
        ("a.jsonl", [{"id": name, "output": text} for name, _, text in ROWS], []),
        ("a.jsonl", [{"id": f"{name}{n}", "source": name, "output": text} for name, n, text in ROWS], []),
        ("a.jsonl", [{"id": n, "prompt": name, "output": text} for name, n, text in ROWS], []),
        ("a.jsonl", [{"sample_id": n, "task_id": name, "completion": text} for name, n, text in ROWS], []),
        ("a.jsonl", [{"input": "same", "samples": CATS}, {"input": "same", "samples": BIRDS}], []),
        ("a.csv", as_csv(["id", "candidates"], [1, CATS], [2, json.dumps(BIRDS)]), []),
        ("a.csv", as_csv(["key", "n", "text"], *ROWS), ["--field", "id=key", "--field", "prediction=text"]),
        ("a.csv", as_csv("abcd", CATS, BIRDS), ["--field", "prediction=a,b,c,d"]),
    ],
)
def test_layouts(cli, write, name, content, more):
    assert [row["prediction"] for row in picked(cli("mbr", write(name, content), *more, "-f", "jsonl"))] == PICKS


def test_lines_give_lines_and_blank_ones_count(cli, write):
    file = write("a.de", ["", *CATS, *BIRDS, ""])
    outcome = cli("mbr", file, "--samples", 5, "-o", "picks.de")
    assert Path("picks.de").read_text().splitlines() == PICKS
    assert "is empty for 2 of 2 sources" in outcome.err


def test_picks_can_be_scored(cli, write):
    rows = [{"id": 7, "samples": CATS, "reference": "the cat sat", "topic": "pets"}]
    (pick,) = picked(cli("mbr", write("a.jsonl", rows), "-m", "rouge1", "--keep", "topic"))
    assert pick.pop("utility") == pytest.approx((0 + 0.8 + 1 + 0.8) / 4)
    kept = {"id": 7, "reference": "the cat sat", "topic": "pets"}
    assert pick == kept | {"prediction": "the cat sat", "sample_index": 2, "sample_count": 4}
    cli("mbr", "a.jsonl", "-o", "picks.csv")
    assert cli("score", "picks.csv", "-m", "chrf", "-f", "json").json["systems"][0]["scores"]["chrf"]["value"] == 1


def test_frequencies_come_from_the_whole_file(cli, write):
    rows = [{"samples": ["the cat sat down"] * 2}, {"samples": BIRDS}]
    assert picked(cli("mbr", write("a.jsonl", rows), "-m", "cider"))[0]["utility"] == pytest.approx(10)


@pytest.mark.parametrize(
    ("name", "content", "more", "message"),
    [
        ("a.txt", CATS, [], "--samples 16"),
        ("a.txt", CATS, ["-n", 3], "4 lines cannot be divided"),
        ("a.txt", CATS, ["-n", 4, "-o", "a.txt"], "overwrite"),
        ("a.txt", CATS, ["-n", 4, "-o", "a.xlsx"], 'cannot be written as "xlsx"'),
        ("a.txt", CATS, ["-n", 4, "--field", "id=x"], 'no field "x"'),
        ("a.jsonl", [{"id": 1, "output": "a"}, {"id": 2, "output": "b"}], [], "no rows share"),
        ("a.jsonl", [{"samples": ["a"]}, {"samples": ["a", None]}], [], "a.jsonl:2, sample 2: the text is missing"),
        ("a.jsonl", [{"samples": ["a"]}, {"samples": []}], [], "a.jsonl:2: this source has no samples"),
        ("a.jsonl", [{"id": 1, "samples": ["a\nb"]}], ["-f", "text"], "line break"),
        ("a.csv", as_csv(["id", "samples"], [1, CATS], [2, "['cut"]), [], 'a.csv:3: "samples" is not a list'),
    ],
)
def test_refusals(cli, write, name, content, more, message):
    outcome = cli("mbr", write(name, content), *more)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_chinese_file_has_one_tokeniser_and_a_mixed_one_several(cli, write):
    chinese = [{"samples": ["我们今天去公园散步", "我们今天去商店"]}] * 60
    brand = {"samples": ["iPhone Pro Max Ultra 很好", "iPhone Pro Max Ultra 很贵"]}
    (alone,) = picked(cli("mbr", write("a.jsonl", [{"id": 1} | brand]), "-m", "bleu:tokenize=zh"))
    assert picked(cli("mbr", write("a.jsonl", [*chinese, brand]), "-m", "bleu"))[-1]["utility"] == alone["utility"]
    mixed = picked(cli("mbr", write("a.jsonl", [*chinese, *[{"samples": CATS}] * 60]), "-m", "bleu"))
    assert mixed[0]["utility"] == tg.pairwise("bleu:tokenize=zh", *[chinese[0]["samples"]] * 2).mean(axis=1).max()
    assert mixed[-1]["utility"] == tg.pairwise("bleu:tokenize=13a", CATS, CATS).mean(axis=1).max()


def test_keys_that_look_alike(cli, write):
    assert '"cats" and "Cats"' in cli("mbr", write("a.csv", "id,output\ncats,a\ncats,b\nCats,c\n")).err


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_lone_object_with_a_list_is_one_source(cli, tmp_path, name):
    (path := tmp_path / name).write_text(json.dumps({"samples": CATS}) + "\n")
    assert [(row["prediction"], row["sample_count"]) for row in picked(cli("mbr", path))] == [(PICKS[0], 4)]
