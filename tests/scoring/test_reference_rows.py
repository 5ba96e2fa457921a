"""A file with a row for each reference gives every example all its references, where the key is beyond doubt."""

import pytest

import textgauge as tg
from tests.shared import shared_path
from tests.streams import stream_files

OUTPUTS = {"cat": "a cat sits on the mat", "dog": "a dog runs in the park", "owl": "an owl sleeps by day"}
ROWS = [
    ("dog", "a dog runs"),
    ("cat", "a cat sits"),
    ("dog", "it is in the park"),
    ("owl", "an owl sleeps all day"),
    ("cat", "it is on the mat"),
]
BLEU = ("-m", "bleu", "-f", "json")


@pytest.fixture(params=["held", "streamed"], autouse=True)
def size(request, monkeypatch):
    if request.param == "streamed":
        stream_files(monkeypatch, chunk=2, piece=40)


def expected(rows=ROWS):
    groups = [[text for own, text in rows if own == name] for name in OUTPUTS]
    return pytest.approx(tg.score("bleu", list(OUTPUTS.values()), groups).value)


def value(result):
    (score,) = result.json["systems"][0]["scores"].values()
    return score["value"]


def outputs(key, names=OUTPUTS):
    return [{key: name, "prediction": OUTPUTS[name]} for name in names]


def references(key, rows=ROWS):
    return [{key: name, "reference": text} for name, text in rows]


@pytest.mark.parametrize("key", ["id", "image_id", "input", "mr"])
@pytest.mark.parametrize("rows", [ROWS, sorted(ROWS)])
def test_rows_that_share_a_key_are_one_examples_references(cli, write, key, rows):
    result = cli("score", write("a.jsonl", outputs(key)), "-r", write("r.jsonl", references(key, rows)), *BLEU)
    assert value(result) == expected()
    assert result.json["joins"][0]["on"] == [key]


def test_ids_of_the_references_themselves_and_other_fields_that_vary_are_no_obstacle(cli, write):
    rows = [row | {"id": n, "writer": n, "kind": row["image_id"][0]} for n, row in enumerate(references("image_id"))]
    files = write("a.jsonl", outputs("image_id")), "-r", write("r.jsonl", rows)
    assert value(cli("score", *files, *BLEU, "--by", "kind")) == expected()
    assert "the references of this example differ in it" in cli("score", *files, *BLEU, "--by", "writer").err


def test_cells_with_lists_further_columns_and_further_files_all_add_references(cli, write):
    table = [
        "mr,ref,ref2",
        "cat,\"['a cat sits', 'the mat']\",",
        "cat,on the,sits on",
        "dog,a dog runs,",
        "owl,an owl,",
    ]
    first = [("cat", text) for text in ("a cat sits", "the mat", "on the", "sits on")] + [ROWS[0], ("owl", "an owl")]
    files = write("a.jsonl", outputs("mr")), "-r", write("r.csv", table)
    assert value(cli("score", *files, *BLEU)) == expected(first)
    assert value(cli("score", *files, "-r", write("s.jsonl", references("mr")), *BLEU)) == expected(first + ROWS)


def test_an_example_that_the_system_lacks_is_named(cli, write):
    result = cli("score", write("a.jsonl", outputs("mr", ["cat", "dog"])), "-r", write("r.jsonl", references("mr")))
    assert 'r.jsonl:4: mr "owl" is not in a.jsonl' in result.err


def test_one_id_with_two_inputs_is_still_a_duplicate(cli, write):
    rows = [row | {"input": f"text {n}"} for n, row in enumerate(references("id"))]
    assert 'duplicate id "dog"' in cli("score", write("a.jsonl", outputs("id")), "-r", write("r.jsonl", rows)).err


def test_two_keys_that_disagree_are_refused(cli, write):
    ours = [row | {"topic": topic} for row, topic in zip(outputs("mr"), ("dog", "cat", "owl"), strict=True)]
    theirs = [row | {"topic": row["mr"]} for row in references("mr")]
    assert "has 5 examples" in cli("score", write("a.jsonl", ours), "-r", write("r.jsonl", theirs)).err


def test_a_constant_column_is_no_key_of_a_lone_example(cli, write):
    ours, theirs = [{"split": "test", "prediction": "a"}], [{"split": "test", "reference": text} for text in "abc"]
    assert "has 3 examples" in cli("score", write("a.jsonl", ours), "-r", write("r.jsonl", theirs)).err


def test_labels_are_not_gathered(cli, write):
    files = write("a.jsonl", outputs("id")), "-r", write("r.jsonl", references("id"))
    assert 'duplicate id "dog"' in cli("score", *files, "-m", "accuracy").err


@pytest.mark.parametrize("size", ["held"], indirect=True)
@pytest.mark.parametrize(("system", "published"), [("slug", 2.261547), ("tgen", 2.233846)])
def test_the_e2e_challenges_own_files_give_its_figures(cli, system, published):
    output, reference = (shared_path(f"generation/e2e/{name}.gz") for name in (f"{system}.tsv", "references.csv"))
    result = cli("score", output, "-r", reference, "-m", "cider", "-f", "json")
    assert value(result) == pytest.approx(published, abs=1e-6)
