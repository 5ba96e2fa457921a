"""Which column pairs two tables, whole or chunk by chunk."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgauge import InputError
from textgauge.data.joins import ChunkedJoin, find_join, line_up_systems, rows_by_system
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.errors import NotStreamableError
from textgauge.scoring.files.fields import Fields

FIELDS = Fields.of()
CITIES = ["Lima", "Oslo", "Rome"]
SHUFFLED = ["Rome", "Lima", "Oslo"]


def table(name, **columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return read_table(name, Reading(name, FIELDS.is_field), "jsonl", "\n".join(map(json.dumps, rows)).encode())


def paired(ours, theirs, fields=FIELDS):
    gold, system = table("gold", reference=CITIES, **ours), table("system", prediction=SHUFFLED, **theirs)
    join = find_join(gold, system, fields)
    return join.to_dict()["on"], join.line_up(gold, system).cells("prediction")


@pytest.mark.parametrize("name", ["id", "custom_id", "HITId", "uuid", "key", "question", "anything at all", "n"])
@pytest.mark.parametrize("values", [["t1", "t2", "t3"], [1, 2, 3], [[{"content": city}] for city in "abc"]])
def test_a_shared_column_in_another_order_joins(name, values):
    assert paired({name: values}, {name: [values[2], *values[:2]]}) == ([name], CITIES)


def test_keys_may_differ_in_name_spelling_and_type():
    assert paired({"Custom ID": [1, 2, 3]}, {"customId": ["3", "1", " 2"]}) == (["Custom ID"], CITIES)
    assert paired({"id": list("abc")}, {"custom_id": list("cab")}) == (["id"], CITIES)


def test_columns_that_name_rows_do_not_join():
    requests = {"id": list("uvw"), "index": [0, 1, 2]}, {"id": list("xyz"), "index": [0, 1, 2]}
    ours, theirs = requests[0] | {"custom_id": list("abc")}, requests[1] | {"custom_id": list("cab")}
    assert paired(ours, theirs) == (["custom_id"], CITIES)
    assert paired({"request_id": list("uvw")}, {"request_id": list("xyz")}) == ([], SHUFFLED)
    with pytest.raises(InputError, match='id "u" is not in system'):
        paired(*requests)


def test_scored_columns_do_not_join():
    old, new = (table(name, prediction=cities, gold=CITIES) for name, cities in (("old", CITIES), ("new", SHUFFLED)))
    assert not find_join(old, new, FIELDS).columns


def test_several_columns_together_can_be_the_key():
    ours, theirs = {"doc_id": [1, 1, 2], "seg_id": [1, 2, 1]}, {"doc_id": [2, 1, 1], "seg_id": [1, 1, 2]}
    assert paired(ours, theirs) == (["doc_id", "seg_id"], CITIES)


@pytest.mark.parametrize("other", [list("xyz"), list("yzx")])
def test_two_candidates_that_disagree_are_an_error(other):
    ours, theirs = {"custom_id": list("abc"), "source": list("xyz")}, {"custom_id": list("cab"), "source": other}
    with pytest.raises(InputError, match=r'gold:1: by "custom_id" this pairs with system:2, but by "source" with'):
        paired(ours, theirs)
    assert paired(ours, theirs, Fields.of(["id=custom_id"])) == (["custom_id"], CITIES)


@pytest.mark.parametrize(
    ("keys", "message"), [("caa", "duplicate"), ("cad", '"b" is not in'), (["c", "a", ""], "empty")]
)
def test_a_faulty_key_is_not_passed_over(keys, message):
    with pytest.raises(InputError, match=message):
        paired({"custom_id": list("abc")}, {"custom_id": list(keys)})


def test_the_systems_of_one_file():
    rows = {"s": list("aaabbb"), "id": range(6), "prediction": CITIES + SHUFFLED}
    long = table("long", **rows, prompt=list("xyzzxy"))
    systems, (join,) = line_up_systems(rows_by_system(long, "s"), FIELDS)
    assert (systems["b"].cells("prediction"), str(join)) == (CITIES, 'system "b" is joined to system "a" on "prompt"')
    nested = table("long", **rows, v=[{"e": [city]} for city in CITIES + SHUFFLED])
    with pytest.raises(InputError, match="their references differ"):
        line_up_systems(rows_by_system(nested, "s"), Fields.of(["reference=v.e.-1"]))


@given(
    st.sampled_from(["id", "custom_id", "trace_id", "source"]),
    st.permutations(range(8)) | st.just(range(8)) | st.just(range(20, 28)) | st.just(range(4, 12)),
    st.sampled_from([2, 4, 8]),
)
def test_chunks_pair_as_the_whole_does_or_not_at_all(name, order, size):
    gold = table("gold", reference=list("abcdefgh"), **{name: [f"k{n}" for n in range(8)]})
    system = table("system", prediction=list("abcdefgh"), **{name: [f"k{n}" for n in order]})
    chunked = ChunkedJoin(FIELDS)
    try:
        chunks = [chunked.line_up(gold.between(n, n + size), system.between(n, n + size)) for n in range(0, 8, size)]
        join = chunked.finish()
    except NotStreamableError:
        assert list(order) != list(range(8))
        return
    assert join == find_join(gold, system, FIELDS)
    assert [cell for chunk in chunks for cell in chunk.cells("prediction")] == join.line_up(gold, system).cells(
        "prediction"
    )


def test_the_input_joins_under_two_of_its_names():
    assert paired({"question": list("abc")}, {"prompt": list("cab")}) == (["question"], CITIES)
    assert paired({"question": list("abc")}, {"prompt": ["Q: a", "Q: b", "Q: c"]}) == ([], SHUFFLED)


def joined_in_chunks(gold, system, size):
    chunked = ChunkedJoin(FIELDS)
    for start in range(0, len(gold), size):
        chunked.line_up(gold.between(start, start + size), system.between(start, start + size))
    return chunked.finish()


@pytest.mark.parametrize("size", [4, 12])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("abcdefghijkk", "kkjihgfedcba"),  # one text is there twice
        ("abcdefghijkk", "abcdjfghiekk"),
        ("abcdefghijkl", "Lkjihgfedcba"),  # one was edited
    ],
)
def test_texts_in_another_order_are_not_paired_by_position(ours, theirs, size):
    gold, system = table("gold", reference=ours, text=ours), table("system", prediction=theirs, text=theirs)
    with pytest.raises(InputError, match=r'system:\d: in order, this pairs with gold:\d, but "text" shows another'):
        find_join(gold, system, FIELDS)
    with pytest.raises(NotStreamableError, match='"text" is not in the same order'):
        joined_in_chunks(gold, system, size)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("abcdefghijkk", "abcdefghijKk"), ("abcdefghijkl", "bamnopqrstuv"), ("ynynynynynyn", "nynynynynyny")],
)
def test_texts_that_only_differ_leave_the_position(ours, theirs):
    gold, system = table("gold", reference=ours, note=ours), table("system", prediction=theirs, note=theirs)
    assert not find_join(gold, system, FIELDS).columns
    assert not joined_in_chunks(gold, system, 6).columns


def test_systems_join_each_other_beside_references_without_a_key(cli, write):
    old = write("old.csv", ["custom_id,prediction", "t1,Lima", "t2,Oslo", "t3,Rome"])
    new = write("new.csv", ["custom_id,prediction", "t3,Rome", "t1,Lima", "t2,Oslo"])
    result = cli("score", old, new, "-r", write("gold.txt", CITIES), "-m", "exact_match", "-f", "json").json
    assert [system["scores"]["exact_match"]["value"] for system in result["systems"]] == [1, 1]


@pytest.mark.parametrize("longer", ["out.txt", "gold.txt"])
def test_blank_lines_after_the_last_example(cli, write, longer):
    for name in ("out.txt", "gold.txt"):
        write(name, [*CITIES, "", "  "] if name == longer else CITIES)
    outcome = cli("score", "out.txt", "-r", "gold.txt", "-m", "exact_match", "-f", "json")
    assert (outcome.json["systems"][0]["n"], f"{longer} ends in 2 blank lines" in outcome.err) == (3, True)
    write(longer, [*CITIES, "", "Bern"])
    assert f"{longer} has 5 lines" in cli("score", "out.txt", "-r", "gold.txt").error


def test_a_key_inside_an_object_joins():
    ours, theirs = ([{"id": key, "by": name} for key in keys] for keys, name in (("abc", "people"), ("cab", "model")))
    assert paired({"meta": ours}, {"meta": theirs}) == (["meta.id"], CITIES)


def test_references_that_a_systems_file_repeats_show_its_order(cli, write):
    system = write("out.csv", ["prediction,reference", *(f"{city},{city}" for city in SHUFFLED)])
    for gold in (write("gold.txt", CITIES), write("gold.csv", ["gold", *CITIES])):
        result = cli("score", system, "-r", gold, "-m", "exact_match", "-f", "json").json
        assert result["systems"][0]["scores"]["exact_match"]["value"] == 1
    by_position = cli("score", write("out.txt", SHUFFLED), "-r", "gold.csv", "-m", "exact_match", "-f", "json").json
    assert by_position["systems"][0]["scores"]["exact_match"]["value"] == 0
