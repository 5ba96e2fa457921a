"""One table with a column for each system gives what a file for each system gives."""

import csv
import io
import json
import math

import pytest

import textgauge as tg
from tests.streams import sentences

SIZE = 40
REFERENCES, OLD, NEW = (sentences(SIZE, seed) for seed in range(3))
METRICS = ("-m", "bleu", "-m", "rouge1", "-f", "json")


def sheet(**columns):
    csv.writer(text := io.StringIO()).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def scores(outcome):
    return {system["name"]: system["scores"] for system in outcome.json["systems"]}


@pytest.mark.parametrize("command", ["score", "compare"])
@pytest.mark.parametrize("fields", [["prediction=old,new"], ["prediction=old", "Predictions= new"]])
@pytest.mark.parametrize("header", ["old", " OLD "])
def test_columns_equal_files(cli, write, command, fields, header):
    files = [write(name, sheet(output=own, gold=REFERENCES)) for name, own in (("old.csv", OLD), ("new.csv", NEW))]
    path = write("wide.csv", sheet(**{header: OLD}, gold=REFERENCES, new=NEW))
    of_columns = cli(command, path, *(f"--field={x}" for x in fields), *METRICS).json
    assert of_columns == cli(command, *files, *METRICS).json | {"joins": []}


def test_a_systems_column_is_never_taken_for_the_reference(cli, write):
    path = write("wide.csv", sheet(answer=OLD, target=NEW, ground_truth=REFERENCES))
    found = scores(cli("score", path, "--field", "prediction=answer,target", *METRICS))
    assert found["answer"]["bleu"] == tg.score("bleu", OLD, REFERENCES).to_dict()
    assert found["target"]["bleu"] == tg.score("bleu", NEW, REFERENCES).to_dict()


def test_a_comma_may_be_part_of_a_name(cli, write):
    path = write("wide.csv", sheet(**{"big, tuned": OLD, "big": NEW, "gold": REFERENCES}))
    assert list(scores(cli("score", path, "--field", "prediction=big, tuned", *METRICS))) == ["wide"]
    both = cli("score", path, "--field", "prediction=big, tuned", "--field", "prediction=big", *METRICS)
    assert set(scores(both)) == {"big, tuned", "big"}


def test_nested_columns_join_references_by_id_beside_a_text_file(cli, write):
    rows = [{"id": n, "out": {"a": OLD[n], "b": NEW[n]}} for n in reversed(range(SIZE))]
    gold = write("gold.jsonl", [{"id": n, "gold": text} for n, text in enumerate(REFERENCES)])
    files = [write("wide.jsonl", rows), write("plain.txt", NEW), "-r", gold]
    found = scores(cli("score", *files, "--field", "prediction=out.a,out.b", *METRICS))
    assert found["wide/out.a"]["bleu"]["value"] == tg.score("bleu", OLD, REFERENCES).value
    assert found["wide/out.b"] == found["plain"]


def test_the_files_probabilities_belong_to_no_system(cli, write):
    columns = {"label": [0, 0, 1, 1], "a": [0.1, 0.2, 0.8, 0.9], "b": [0.1, 0.85, 0.8, 0.9], "prob": [1, 1, 0, 0]}
    asked = ("score", write("wide.csv", sheet(**columns)), "--field", "prediction=a,b", "-m", "roc_auc", "-f", "json")
    assert {name: each["roc_auc"]["value"] for name, each in scores(cli(*asked)).items()} == {"a": 1, "b": 0.75}
    assert "cannot belong to several systems" in cli(*asked, "--field", "probability=prob").error


def test_errors_name_the_column_and_the_way_on(cli, write):
    rows = [{"old": "a", "new": "b", "gold": "a"}, {"old": "a", "gold": "a"}]
    path = write("wide.jsonl", rows)
    assert 'wide.jsonl:2: the field "new" is missing' in cli("score", path, "--field", "prediction=old,new").error
    assert 'did you mean "new"' in cli("score", path, "--field", "prediction=old,neww").error
    assert "--field prediction=old,new" in cli("compare", path, "--field", "prediction=old").error


@pytest.mark.parametrize(
    ("name", "content", "metric"),
    [
        ("wide.csv", sheet(old=[0.1, 0.9], new=[0.2, "high"], gold=[0, 1]), "roc_auc"),
        ("wide.jsonl", [{"old": "a", "new": "a", "gold": "a"}] * 2 + [{"old": "a", "new": None, "gold": "a"}], "bleu"),
    ],
)
def test_a_bad_cell_says_whose_it_is(cli, write, name, content, metric):
    error = cli("score", write(name, content), "--field", "prediction=old,new", "-m", metric).error
    assert f'{name}:3, field "new": ' in error


def test_a_column_in_two_places(cli, write):
    asked = ("score", write("wide.csv", sheet(old=OLD, new=NEW, gold=REFERENCES)), *METRICS, "--field")
    assert 'the column "old" is named twice' in cli(*asked, "prediction=old,new,OLD").error
    assert '"gold" is named as the prediction' in cli(*asked, "prediction=old,gold").error
    warnings = cli(*asked, "prediction=old,gold", "--field", "reference=gold").json["warnings"]
    assert any('"gold" in wide.csv' in each and "against itself" in each for each in warnings)


def test_shards_may_spell_their_headers_differently(cli, write, tmp_path):
    (tmp_path / "shards").mkdir()
    write("shards/1.csv", sheet(old=OLD[:20], new=NEW[:20], gold=REFERENCES[:20]))
    write("shards/2.csv", sheet(NEW=NEW[20:], Old=OLD[20:], gold=REFERENCES[20:]))
    found = scores(cli("score", "shards", "--field", "prediction=old,new", *METRICS))
    assert found["old"]["bleu"]["value"] == tg.score("bleu", OLD, REFERENCES).value
    assert found["new"]["bleu"]["value"] == tg.score("bleu", NEW, REFERENCES).value


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_columns_of_log_probabilities(cli, write, spell):
    path = write("wide.csv", sheet(old=[spell({"logprobs": [-2.0]})], new=[spell({"logprobs": [None, -1.0]})]))
    found = scores(cli("score", path, "--field", "prediction=old,new", "-m", "perplexity", "-f", "json"))
    assert [each["perplexity"]["value"] for each in found.values()] == pytest.approx([math.e**2, math.e])


@pytest.mark.parametrize("columns", ["old,new", ["old", "new"]])
def test_from_python(write, tmp_path, columns):
    path = tmp_path / write("wide.csv", sheet(old=OLD, new=NEW, gold=REFERENCES))
    fields = {"prediction": columns}
    expected = tg.compare("chrf", {"old": OLD, "new": NEW}, REFERENCES)["new"]["chrf"]
    ours = tg.compare_files("chrf", {"sheet": path}, fields=fields)["new"]["chrf"]
    assert (ours.delta, ours.p_value) == (expected.delta, expected.p_value)
    with pytest.raises(tg.InputError, match="compare_files"):
        tg.evaluate_files("chrf", path, fields=fields)
