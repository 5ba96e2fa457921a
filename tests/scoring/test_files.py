"""Files are paired, decoded and read in the same way whether they are held or streamed."""

import json
import threading
from dataclasses import dataclass, replace

import pytest

import textgauge as tg
from tests.streams import stream_files, stream_iterators
from textgauge import backend
from textgauge.scoring.files import lockstep

CITIES = {"t1": "Lima", "t2": "Oslo", "t3": "Rome"}
SHUFFLED = ("t3", "t1", "t2")
EXACT = ("-m", "exact_match", "-f", "json")


@pytest.fixture(params=["held", "streamed"])
def size(request, monkeypatch):
    if request.param == "streamed":
        stream_files(monkeypatch, chunk=2, piece=40)


def rows(role, order=CITIES, key="custom_id", **more):
    return [{key: name, role: CITIES[name], **more} for name in order]


def values(result):
    return [score["value"] for system in result["systems"] for score in system["scores"].values()]


def joined(leader, other, *on):
    return {"leader": leader, "other": other, "on": list(on), "other_on": list(on)}


@pytest.mark.parametrize("order", [SHUFFLED, CITIES])
@pytest.mark.parametrize("key", ["id", "custom_id"])
def test_files_join_on_a_shared_key_and_say_so(size, cli, write, key, order):
    files = write("a.jsonl", rows("prediction", order, key)), "-r", write("r.jsonl", rows("reference", key=key))
    result = cli("score", *files, *EXACT).json
    assert (values(result), result["joins"]) == ([1], [joined("r.jsonl", "a.jsonl", key)])
    assert f'a.jsonl is joined to r.jsonl on "{key}".' in cli("score", *files, "-m", "exact_match").out
    assert "a.jsonl is joined to r.jsonl on" in cli("score", *files, "-m", "exact_match", "-f", "html").out


def test_any_column_with_the_same_values_in_another_order_joins(size, cli, write):
    files = write("a.jsonl", rows("prediction", SHUFFLED, "ticket")), write("r.jsonl", rows("reference", key="ticket"))
    result = cli("score", files[0], "-r", files[1], *EXACT).json
    assert (values(result), result["joins"]) == ([1], [joined("r.jsonl", "a.jsonl", "ticket")])


def test_pairing_by_position_is_named_where_there_was_a_choice(size, cli, write):
    tables = [
        write(f"{role}.jsonl", [{role: city} for city in CITIES.values()]) for role in ("prediction", "reference")
    ]
    assert "prediction.jsonl is joined to reference.jsonl by position." in cli("score", tables[0], "-r", tables[1]).out
    texts = write("a.txt", list(CITIES.values())), "-r", write("r.txt", list(CITIES.values()))
    assert cli("score", *texts, *EXACT).json["joins"] == [joined("r.txt", "a.txt")]
    assert "joined" not in cli("score", *texts).out


def with_references(order, key="custom_id", **more):
    return [row | {"reference": row["prediction"]} for row in rows("prediction", order, key, **more)]


@pytest.mark.parametrize("key", ["custom_id", "ticket"])
def test_compared_systems_join_on_a_shared_key(size, cli, write, key):
    files = write("a.jsonl", with_references(CITIES, key)), write("b.jsonl", with_references(SHUFFLED, key))
    result = cli("compare", *files, *EXACT).json
    assert (values(result), result["joins"]) == ([1, 1], [joined("a.jsonl", "b.jsonl", key)])
    assert not any("references differ" in warning for warning in result["warnings"])
    assert f'b.jsonl is joined to a.jsonl on "{key}".' in cli("compare", *files, "-m", "exact_match").out


def test_systems_with_no_key_and_other_references_are_refused(size, cli, write):
    a, b = ([{"prediction": CITIES[x], "reference": CITIES[x]} for x in order] for order in (CITIES, SHUFFLED))
    error = cli("compare", write("a.jsonl", a), write("b.jsonl", b)).error
    assert "b.jsonl:1: in order, this pairs with a.jsonl:1, but the systems' references differ in 3 of 3" in error


def test_the_systems_of_a_long_file_join_on_a_shared_key(size, cli, write, tmp_path):
    file = write("all.jsonl", with_references(CITIES, s="a") + with_references(SHUFFLED, s="b"))
    result = cli("compare", file, "--systems", "s", *EXACT, "--per-example", "each.jsonl").json
    assert (values(result), result["joins"]) == ([1, 1], [joined('system "a"', 'system "b"', "custom_id")])
    written = map(json.loads, (tmp_path / "each.jsonl").read_text().splitlines())
    assert [row["prediction"] for row in written] == 2 * list(CITIES.values())


@pytest.mark.parametrize("key", ["custom_id", "ticket"])
def test_shards_in_another_order_are_refused(cli, write, key):
    for folder, own in {"a": rows("prediction", SHUFFLED, key), "r": rows("reference", key=key)}.items():
        write(f"{folder}/0.jsonl", own[:2])
        write(f"{folder}/1.jsonl", own[2:])
    assert f'"{key}" is not in the same order' in cli("score", "a", "-r", "r", *EXACT).error


def test_rows_in_another_order_are_not_taken_for_bad_examples(size, cli, write):
    tags = [{"ticket": f"t{n}", "prediction": ["O"] * n, "reference": ["O"] * n} for n in range(1, 9)]
    files = write("a.jsonl", tags[::-1]), "-r", write("r.jsonl", tags)
    assert values(cli("score", *files, "-m", "tag_accuracy", "-f", "json").json) == [1]


def test_a_column_that_is_reordered_only_late_still_joins(size, cli, write):
    names = [f"n{n}" for n in range(8)]
    a = [{"ticket": name, "prediction": name} for name in [*names[:4], *reversed(names[4:])]]
    files = write("a.jsonl", a), "-r", write("r.jsonl", [{"ticket": name, "reference": name} for name in names])
    assert values(cli("score", *files, *EXACT).json) == [1]


def test_an_id_that_goes_missing_late_leaves_the_examples_named_by_line(size, cli, write):
    own = [{"id": f"e{n}", "prediction": "", "reference": "a"} for n in range(4)] + [
        {"prediction": "a", "reference": "a"}
    ]
    assert "in 4 of 5 examples (line 1, 2, 3, ...)" in cli("score", write("a.jsonl", own), "-m", "bleu").err


def test_an_id_twice_in_joined_files_is_refused(size, cli, write):
    file = write("a.jsonl", with_references(["t1", "t1", "t2"], "id"))
    assert 'a.jsonl:2: duplicate id "t1": line 1 has it too' in cli("score", file, "-r", file).error


@pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")
def test_python_results_name_the_join(size, write, tmp_path):
    a, r = tmp_path / write("a.jsonl", rows("prediction", SHUFFLED)), tmp_path / write("r.jsonl", rows("reference"))
    for result in (tg.evaluate_files("exact_match", a, r), tg.compare_files("exact_match", {"x": a, "y": a}, r)):
        assert list(map(str, result.joins)) == [f'{a} is joined to {r} on "custom_id"']
        assert result.to_dict()["joins"] == [joined(str(r), str(a), "custom_id")]


def test_a_nested_reference_in_a_long_file_without_ids(size, cli, write):
    file = write("a.jsonl", [{"s": s, "prediction": x, "v": {"e": x}} for s in "ab" for x in CITIES.values()])
    assert values(cli("score", file, "--field", "reference=v.e", "--systems", "s", *EXACT).json) == [1, 1]


def test_a_path_counts_from_the_end(size, cli, write):
    turns = [[{"text": "?"}] * n + [{"text": city}] for n, city in enumerate(CITIES.values())]
    file = write("a.jsonl", [{"turns": own, "reference": own[-1]["text"]} for own in turns])
    assert values(cli("score", file, "--field", "prediction=turns.-1.text", *EXACT).json) == [1]


CHINESE = "学习\n系统\n谢谢\n"


def test_each_file_has_its_own_encoding(size, cli, write, tmp_path):
    files = write("a.txt", CHINESE.encode("gbk")), "-r", write("r.txt", CHINESE.encode())
    assert values(cli("score", *files, "-m", "chrf", "-f", "json", "--encoding", "a.txt=gbk").json) == [1]
    assert "--encoding a.txt=gbk" in cli("score", *files, "--encoding", "gbk").error
    paths = tmp_path / "a.txt", tmp_path / "r.txt"
    assert tg.evaluate_files("chrf", *paths, encoding={"a.txt": "gbk"})["chrf"].value == 1
    with pytest.raises(tg.InputError, match=r'encoding=\{".*a.txt": "gbk"\}'):
        tg.evaluate_files("chrf", *paths, encoding="gbk")


def test_each_shard_has_its_own_encoding(cli, write):
    write("a/0.txt", CHINESE.encode("gbk"))
    write("a/1.txt", CHINESE.encode())
    files = "a", "-r", write("r.txt", 2 * CHINESE.encode())
    assert values(cli("score", *files, "-m", "chrf", "-f", "json", "--encoding", "a/0.txt=gbk").json) == [1]
    assert "does not say which" in cli("score", "a", "--encoding", "gbk").error


def test_python_names_the_format_and_the_sheet(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    (tmp_path / "a.txt").write_text("x,y\nLima,Lima\n")
    fields = {"prediction": "x", "reference": "y"}
    assert tg.evaluate_files("chrf", tmp_path / "a.txt", fields=fields, input_format="csv")["chrf"].value == 1
    book = openpyxl.Workbook()
    for sheet, prediction in ((book.active, "x"), (book.create_sheet("new"), "Lima")):
        sheet.append(["prediction", "reference"])
        sheet.append([prediction, "Lima"])
    book.save(tmp_path / "a.xlsx")
    assert tg.evaluate_files("chrf", tmp_path / "a.xlsx", sheet="new")["chrf"].value == 1


@dataclass(frozen=True, kw_only=True)
class Paid(tg.ExampleMetric):
    traits = replace(tg.Traits(tg.TEXT), runs_a_model=True)

    def score_example(self, prediction, references):
        raise AssertionError("money was spent")


def test_several_prediction_columns_are_refused_before_scoring(size, write, tmp_path):
    file = tmp_path / write("a.csv", "old,new,reference\na,b,c\n")
    with pytest.raises(tg.InputError, match="name one, or call compare_files"):
        tg.evaluate_files(Paid(), file, fields={"prediction": "old,new"})


def test_an_iterator_is_checked_before_a_model_is_run(monkeypatch):
    stream_iterators(monkeypatch, 2)
    with pytest.raises(tg.InputError, match=r"predictions\[4\]"):
        tg.evaluate(Paid(), iter(["a"] * 4 + [None]), ["a"] * 5)


@pytest.fixture
def readers(monkeypatch):
    """The thread that started each reading of a streamed file."""
    stream_files(monkeypatch, chunk=2, piece=40)
    threads, real = [], lockstep.read_chunks
    monkeypatch.setattr(
        lockstep, "read_chunks", lambda *given: threads.append(threading.current_thread()) or real(*given)
    )
    return threads


@pytest.mark.parametrize(("metric", "readings"), [("bleu", 1), ("f1", 2)])
def test_a_file_is_read_once_unless_a_metric_is_fitted(readers, cli, write, metric, readings):
    assert cli("score", write("a.jsonl", with_references(CITIES, "id")), "-m", metric).status == 0
    assert len(readers) == readings


@pytest.mark.parametrize("threads", [1, 2])
def test_a_file_is_read_on_the_calling_thread(readers, cli, write, threads):
    assert cli("score", write("a.jsonl", with_references(CITIES)), "--threads", threads).status == 0
    assert readers == [threading.current_thread()]


def test_the_next_chunk_is_read_inside_the_kernel_and_its_error_waits(cli, write, monkeypatch):
    stream_files(monkeypatch, chunk=2000, piece=100_000)
    rows = [{"prediction": f"the cat {n % 7} sat on the mat", "reference": f"a cat {n % 5} sat"} for n in range(9000)]
    ran, run = [], backend.run_side_job
    monkeypatch.setattr(backend, "run_side_job", lambda: ran.append(run()))
    command = ("score", write("a.jsonl", rows), "-m", "bleu", "-f", "json", "--threads")
    alone = cli(*command, 1).json
    assert not ran
    assert cli(*command, 2).json == alone
    assert ran or backend.name() == "python"
    write("a.jsonl", [*rows[:5000], "{broken", *rows[5000:]])
    assert "a.jsonl:5001: this is not valid JSON" in cli(*command, 2).error


class Fragile(tg.ExampleMetric):
    def score_example(self, prediction, references):
        if prediction == "fragile":
            raise LookupError
        return 1.0


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("metrics", [["bleu", Fragile()], [Fragile(), "bleu"]], ids=["kernel first", "kernel last"])
@pytest.mark.parametrize(("late", "error"), [(7, tg.InputError), ("fragile", LookupError)], ids=["input", "metric"])
def test_the_chunks_before_an_error_are_reported_and_fail_first(monkeypatch, late, error, metrics, threads):
    stream_iterators(monkeypatch, chunk=2500)
    texts = [f"the cat {n % 7} sat on the mat" for n in range(5000)]

    def evaluate(per_example):
        tg.evaluate(metrics, iter([*texts, late]), [*texts, "a cat"], threads=threads, per_example=per_example)

    def fail_at_the_last(index, scores):
        if index == len(texts) - 1:
            raise BrokenPipeError

    seen = []
    with pytest.raises(error):
        evaluate(lambda index, scores: seen.append(index))
    assert seen == list(range(len(texts)))
    with pytest.raises(BrokenPipeError):
        evaluate(fail_at_the_last)
