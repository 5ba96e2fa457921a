"""Other tools' results, and columns of scores, as `score` and `compare` read them."""

import io
import json
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest

import textgauge as tg
from tests.shared import shared_path

RUNS = sorted((Path(__file__).parents[1] / "fixtures/run-1/with-scores/results").iterdir())
pytestmark = pytest.mark.filterwarnings("ignore::textgauge.errors.ScoreWarning")


def values(result):
    return {name: score.value for name, score in result.items()}


@pytest.fixture
def evaluate(cli):  # which changes to the test's folder
    return lambda *files, metrics=None, **options: tg.evaluate_files(metrics, *files, **options)


@pytest.mark.parametrize(
    ("name", "expected", "size"),
    [
        ("inspect-popularity.eval", {"match": 0.8}, 10),
        ("inspect-epochs.eval", {"match": 0.75}, 2),
        ("inspect-arc.json.gz", {"choice": 1 / 3}, 3),
        ("lm-eval-samples-gsm8k-a.jsonl", {"exact_match": 1 / 3}, 3),
        ("lm-eval-samples-gsm8k-b.jsonl", {"exact_match": 2 / 3}, 3),
    ],
)
def test_real_logs_give_their_own_totals(evaluate, name, expected, size):
    result = evaluate(shared_path(f"logs/{name}"))
    assert (values(result), result.n) == (pytest.approx(expected), size)


def test_a_log_without_scores_says_what_to_do(cli, evaluate):
    log = shared_path("logs/inspect-unscored.eval")
    assert "no scores" in (error := cli("score", log).error)
    assert "-m exact_match" in error
    assert evaluate(log, metrics="exact_match")["exact_match"].n_scored == 10


def lm_eval(key, filter, score, **more):
    row = {"doc_id": key, "doc": {"level": key % 2}, "target": "four", "resps": [["four"]], "filtered_resps": [filter]}
    return row | {"filter": filter, "metrics": ["acc"], "doc_hash": f"h{key}", "acc": score} | more


def test_filters_are_separate_scores_of_the_same_examples(evaluate, write):
    rows = [lm_eval(key, name, key < right) for name, right in (("strict", 1), ("loose", 3)) for key in range(4)]
    result = evaluate(write("s.jsonl", rows), by="level")
    assert (values(result), result.n) == ({"acc,strict": 0.25, "acc,loose": 0.75}, 4)
    assert result.slices["level"]["0"]["acc,strict"].value == 0.5
    assert values(evaluate("s.jsonl", metrics="exact_match")) == {"exact_match": 1}
    assert values(evaluate("s.jsonl", values="acc,loose")) == {"acc,loose": 0.75}


def test_logs_pair_by_id_unless_their_hashes_or_filters_differ(cli, write):
    write("a.jsonl", [lm_eval(key, "none", key < 2) for key in range(4)])
    write("b.jsonl", [lm_eval(key, "none", key < 3) for key in (3, 1, 2, 0)])
    difference = tg.compare_files(None, {"a": "a.jsonl", "b": "b.jsonl"})["b"]["acc"]
    assert (difference.wins, difference.ties, difference.losses) == (1, 3, 0)
    assert re.search(r"^b: +four", cli("compare", "a.jsonl", "b.jsonl", "--list", "wins").out, re.MULTILINE)
    write("other.jsonl", [lm_eval(key, "none", 1, doc_hash=f"h{key or 'x'}") for key in range(4)])
    assert "doc_hash differs, as in 1 of 4" in cli("compare", "a.jsonl", "other.jsonl").error
    write("loose.jsonl", [lm_eval(key, "loose", 1) for key in range(4)])
    assert "share no score" in cli("compare", "a.jsonl", "loose.jsonl").error
    write("twice.jsonl", [lm_eval(0, "none", 1)] * 2)
    assert "several tasks or runs" in cli("score", "twice.jsonl").error


def test_a_log_for_each_task_makes_test_sets(evaluate, write):
    for task, size in (("mmlu_law", 2), ("mmlu_art", 4)):
        write(f"samples_{task}_2026-01-02T03-04-05.678.jsonl", [lm_eval(key, "none", key < 1) for key in range(size)])
    result = evaluate("samples_*", sets="task")
    assert (result["acc"].value, result.sets["mmlu_law"]["acc"].value) == (0.375, 0.5)


def test_what_is_no_mean_is_never_averaged(cli, write):
    rows = [lm_eval(key, "none", 1, metrics=["acc", "bleu"], bleu=["four", "four"]) for key in range(2)]
    assert 'under "bleu"' in cli("score", write("s.jsonl", rows)).err
    assert "-m bleu" in cli("score", write("s.jsonl", [row | {"metrics": ["bleu"]} for row in rows])).error


HEADER = {"status": "success", "eval": {"run_id": "r", "task": "t", "model": "m", "dataset": {"sample_ids": [1, 2, 3]}}}


def sample(key, epoch, reply, **more):
    scores = {"match": {"value": "C" if reply == "yes" else "I"}, "style": {"value": {"words": epoch, "tone": "P"}}}
    output = {"choices": [{"message": {"content": [{"type": "reasoning", "reasoning": "no"}, {"text": reply}]}}]}
    return {"id": key, "epoch": epoch, "input": "?", "target": "yes", "output": output, "scores": scores} | more


BROKE = {"error": {"message": "Timeout()"}}
SAMPLES = [sample(2, 1, "yes"), sample(1, 1, "yes"), sample(1, 2, "no"), sample(2, 2, "no", **BROKE)]
SAMPLES += [sample(3, epoch, "no", **BROKE) for epoch in (1, 2)]


def zstd_zip(members):
    """Python cannot write one, so stored members are relabelled."""
    import pyarrow as pa

    buffer, labels = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in members.items():
            content = json.dumps(value).encode()
            frames = b"".join(pa.compress(part, "zstd", asbytes=True) for part in (content[:20], content[20:]))
            archive.writestr(name, frames)
            labels.append((zlib.crc32(content), len(frames), len(content)))
    data, position = bytearray(buffer.getvalue()), 0
    for label in labels:
        position = data.index(b"PK\x01\x02", position + 1)
        struct.pack_into("<H", data, position + 10, 93)
        struct.pack_into("<III", data, position + 16, *label)
    return bytes(data)


@pytest.mark.parametrize("name", ["log.json", "log.eval"])
def test_epochs_are_repeats_and_errors_are_unscored(evaluate, write, name):
    members = {f"samples/{own['id']}_epoch_{own['epoch']}.json": own for own in SAMPLES} | {"header.json": HEADER}
    write(name, zstd_zip(members) if name == "log.eval" else json.dumps(HEADER | {"samples": SAMPLES}))
    result = evaluate(name, metrics=["mean", "exact_match", "rouge1", "chrf"])
    assert values(result) == pytest.approx(
        {"match": 0.75, "style.words": 1.25, "style.tone": 0.5, "exact_match": 0.75, "rouge1": 0.75}
        | {"chrf": result["chrf"].value}
    )
    for score in result.values():
        assert (score.n, score.n_scored, score.unscored) == (3, 2, {"error: Timeout()": 1})
    assert result["exact_match"].per_example == result["match"].per_example == [0.5, 1, None]
    assert result["exact_match"].interval() == result["match"].interval()
    assert any("some repeats of 1 example" in warning for warning in result.warnings)
    with pytest.raises(tg.InputError, match="several outputs"):
        evaluate(name, metrics="f1")


def test_a_tasks_own_reducer_and_an_unfinished_run(evaluate, write):
    reduced = [{"scorer": "match", "reducer": "max", "samples": [{"sample_id": key, "value": 1} for key in (1, 2)]}]
    log = HEADER | {"status": "cancelled", "samples": SAMPLES[:3], "reductions": reduced}
    result = evaluate(write("log.json", json.dumps(log)))
    assert (result["match"].value, result["match"].unscored) == (1, {"not in the log": 1})
    assert any("did not finish" in warning for warning in result.warnings)


def test_a_damaged_archive_is_refused(cli, write):
    whole = zstd_zip({"header.json": HEADER, "samples/1_epoch_1.json": SAMPLES[1]})
    assert "damaged or cut short" in cli("score", write("log.eval", whole[:-30])).error
    assert "damaged or cut short" in cli("score", write("log.eval", whole[:50] + b"xxxx" + whole[54:])).error


def test_promptfoo_has_a_system_for_each_provider_and_repeats_of_its_tests(cli, write):
    def entry(provider, number, test, passed, **more):
        case = {"vars": {"n": test}, "assert": [{"type": "equals", "value": "yes"}]}
        return {
            **{"provider": {"id": provider}, "prompt": {"raw": "?", "label": "p"}, "testIdx": number, "testCase": case},
            **{"success": passed, "score": passed / 2, "namedScores": {}, "gradingResult": {"pass": passed}},
            **{"response": {"output": "yes" if passed else "no"}, "error": None if passed else "Expected yes", **more},
        }

    old = [entry("old", 0, 1, True), entry("old", 1, 1, False), entry("old", 2, 2, False, failureReason=2)]
    new = [entry("new", 0, 1, True), entry("new", 1, 1, True), entry("new", 2, 2, False)]
    write("out.json", json.dumps({"evalId": "e", "results": {"version": 3, "results": old + new}}, indent=1))
    write("out.jsonl", old + new)
    for name in ("out.json", "out.jsonl"):
        scores = tg.compare_files(["mean", "exact_match"], {"all": name}).scores
        assert scores["old"]["success"].per_example == scores["old"]["exact_match"].per_example == [0.5, None]
        assert scores["new"]["score"].per_example == [0.5, 0]
    assert "out.json is joined" not in cli("compare", "out.json").out


def openai(key, body, status=200):
    return {"id": f"batch_req_{key}", "custom_id": key, "response": {"status_code": status, "body": body}}


def anthropic(key, kind, **more):
    return {"custom_id": key, "result": {"type": kind, **more}}


BATCHES = {
    "openai": [
        {"id": "batch_req_d", "custom_id": "d", "response": None, "error": {"code": "batch_expired"}},
        openai("b", {"output": [{"type": "message", "content": [{"type": "output_text", "text": "dog"}]}]}),
        openai("c", {"error": {"type": "invalid_request_error"}}, 400),
        openai("a", {"choices": [{"message": {"content": "cat"}}]}),
    ],
    "anthropic": [
        anthropic("d", "expired"),
        anthropic("b", "succeeded", message={"content": [{"type": "text", "text": "dog"}]}),
        anthropic("c", "errored", error={"type": "error", "error": {"type": "overloaded_error"}}),
        anthropic("a", "succeeded", message={"content": [{"type": "thinking"}, {"type": "text", "text": "cat"}]}),
    ],
}


@pytest.mark.parametrize("key", ["id", "custom_id"])
@pytest.mark.parametrize("provider", BATCHES)
def test_batches_join_by_custom_id_and_count_their_errors(cli, evaluate, write, provider, key):
    write("out.jsonl", BATCHES[provider])
    write("gold.csv", [f"{key},reference", "a,cat", "b,cat", "c,bird", "d,fish"])
    result = evaluate("out.jsonl", "gold.csv", metrics=["accuracy", "rouge1", "f1:average=macro"])
    for score in (result["accuracy"], result["rouge1"]):
        assert dict(zip(score.places.labels, score.per_example, strict=True)) == {"a": 1, "b": 0, "c": None, "d": None}
    assert result["f1:average=macro"].value == pytest.approx(1 / 3)  # over cat and dog alone
    assert "no particular order" in cli("score", "out.jsonl", "-r", write("gold.txt", "a\nb\nc\nd\n")).error


def chat_call(key, message):
    return openai(key, {"choices": [{"finish_reason": "tool_calls", "message": {"content": None, **message}}]})


def calling(api, key, *orders):
    """A reply that looks up these orders in one step."""
    calls = [{"name": "find", "arguments": json.dumps({"order": order})} for order in orders]
    if api == "chat":
        return chat_call(key, {"tool_calls": [{"id": "c", "type": "function", "function": call} for call in calls]})
    if api == "responses":
        items = [{"type": "function_call", "call_id": "c", **call} for call in calls]
        return openai(key, {"output": [{"type": "reasoning"}, *items]})
    blocks = [{"type": "tool_use", "id": "c", "name": "find", "input": {"order": order}} for order in orders]
    content = [{"type": "text", "text": "I will look."}, *blocks]
    return anthropic(key, "succeeded", message={"stop_reason": "tool_use", "content": content})


def finding(key, *orders):
    return {"id": key, "expected_calls": [{"name": "find", "arguments": {"order": order}} for order in orders]}


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_a_batchs_tool_calls_are_scored(evaluate, write, api):
    # Of these, "a" and "b" answer in words, and "c" and "d" failed.
    others = BATCHES["anthropic" if api == "anthropic" else "openai"]
    rows = [calling(api, "right", 1), calling(api, "wrong", 2), calling(api, "both", 2, 1), *others]
    gold = [finding("right", 1), finding("wrong", 1), finding("both", 1, 2), finding("a")]
    gold += [finding(key, 1) for key in "bcd"]
    result = evaluate(
        write("out.jsonl", rows), write("gold.jsonl", gold), metrics=["tool_match:match=exact", "tool_f1"]
    )
    expected = {"right": 1, "wrong": 0, "both": 1, "a": 1, "b": 0, "c": None, "d": None}
    for score in result.values():
        assert dict(zip(score.places.labels, score.per_example, strict=True)) == expected

    for number, (row, reference) in enumerate(zip(rows[:3], gold, strict=False)):
        write(f"out/{number}.jsonl", [row])
        write(f"gold/{number}.jsonl", [reference])
    assert evaluate("out", "gold", metrics="tool_match")["tool_match"].value == pytest.approx(2 / 3)

    checks = [{"tool_calls": finding("", 1)["expected_calls"]}]
    suite = {
        "test_suite": "s",
        "test_cases": [{"id": key, "input": "?", "checks": checks} for key in ("right", "wrong", "a")],
    }
    run = tg.run_suite(write("s.json", json.dumps(suite)), outputs="out.jsonl")
    assert [case["passed"] for case in run.cases] == [True, False, False]


@pytest.mark.parametrize("provider", BATCHES)
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_batch_of_one_request(evaluate, write, provider, end):
    files = write("out.jsonl", json.dumps(BATCHES[provider][-1]) + end), write("gold.csv", ["id,reference", "a,cat"])
    assert evaluate(*files, metrics="exact_match")["exact_match"].per_example == [1]


def test_a_batchs_calls_in_the_old_form_or_in_its_text(evaluate, write):
    call = {"name": "find", "arguments": '{"order": 1}'}
    rows = [chat_call("old", {"function_call": call}), chat_call("text", {"content": json.dumps([call])})]
    gold = write("gold.jsonl", [finding("old", 1), finding("text", 1)])
    assert evaluate(write("out.jsonl", rows), gold, metrics="tool_match")["tool_match"].per_example == [1, 1]


def test_a_log_whose_calls_are_not_read_is_refused(evaluate, write):
    silent = [own | {"output": {"choices": [{"message": {"content": ""}}]}} for own in SAMPLES]
    log = write("log.json", json.dumps(HEADER | {"samples": silent}))
    with pytest.raises(tg.InputError, match="tool calls are not read from this kind of log"):
        evaluate(log, write("gold.jsonl", [finding(key, 1) for key in (1, 2, 3)]), metrics="tool_match")


def test_errors_are_unscored_in_a_stream_too(evaluate, write):
    rows = BATCHES["openai"]
    for number, row in enumerate(rows):
        write(f"out/{number}.jsonl", [row])
        write(f"gold/{number}.jsonl", [{"id": row["custom_id"], "reference": "cat"}])
    for score in evaluate("out", "gold", metrics=["rouge1", "exact_match"]).values():
        assert (score.value, score.n, score.n_scored) == (0.5, 4, 2)


def test_fairseq_is_sorted_and_its_best_detokenised_hypothesis_scored(evaluate, write):
    lines = [
        "2024-01-01 10:00:00 | INFO | fairseq_cli.generate | loading",
        "S-1\tzwei",
        "T-1\ttwo",
        "H-1\t-0.5\tt@@ wo",
    ]
    lines += [
        "D-1\t-0.5\ttwo",
        "P-1\t-0.1",
        "H-1\t-0.9\ttoo",
        "D-1\t-0.9\ttoo",
        "S-0\teins",
        "T-0\tone",
        "H-0\t-1e-05\t",
    ]
    write("generate-test.txt", [*lines, "Generate test with beam=5: BLEU4 = 1"])
    assert evaluate("generate-test.txt", metrics="rouge1")["rouge1"].per_example == [0, 1]
    assert evaluate("generate-test.txt", write("r.txt", "x\ntwo\n"), metrics="rouge1")["rouge1"].per_example == [0, 1]


def test_coco_results_meet_all_the_captions_of_their_images(cli, evaluate, write):
    captions = [(1, "a cat"), (2, "a dog"), (1, "one kitten"), (3, "a bus")]
    annotations = [{"id": number, "image_id": image, "caption": text} for number, (image, text) in enumerate(captions)]
    images = [{"id": number, "file_name": "x" * 100} for number in range(1000)]  # longer than a file's head
    write("gold.json", json.dumps({"images": images, "annotations": annotations}))
    write("out.json", json.dumps([{"image_id": 2, "caption": "the dog"}, {"image_id": 1, "caption": "one kitten"}]))
    result = evaluate("out.json", "gold.json", metrics="rouge1")
    assert result["rouge1"].per_example == [1, 0.5]
    assert any("2 of the 3 examples" in warning for warning in result.warnings)
    assert "which are references" in cli("score", "gold.json", "-r", "out.json").error


def test_beir_qrels_make_a_json_run_a_ranking(evaluate, write):
    write("test.tsv", ["query-id\tcorpus-id\tscore", "1\td1\t1", "2\td2\t2", "3\td9\t1"])
    write("run.json", json.dumps({"2": {"d1": 0.9, "d2": 0.1}, "1": {"d1": 3, "d2": 2}}))
    assert evaluate("run.json", "test.tsv", metrics="mrr")["mrr"].per_example == [1, 0.5, 0]
    assert values(evaluate("run.json", "test.tsv"))["map"] == 0.5


def chat(question, *replies):
    turns = [{"role": "user", "content": question}, *({"role": "assistant", "content": text} for text in replies)]
    return {"messages": turns}


def test_conversations_give_their_last_reply(evaluate, write):
    write("out.jsonl", [chat("b?", "wait", "two"), chat("a?", [{"type": "text", "text": "no"}]), chat("c?")])
    write("gold.jsonl", [chat("a?", "one"), chat("b?", "two"), chat("c?", "three")])
    assert evaluate("out.jsonl", "gold.jsonl", metrics="rouge1")["rouge1"].per_example == [0, 1, None]


def test_a_run_folder_gives_the_runs_own_pass_rate(cli, evaluate, write):
    overall = json.loads((RUNS[0] / "report.json").read_text())["overall"]
    passed = evaluate(RUNS[0])["passed"]
    assert (passed.value, passed.n, passed.n - passed.n_scored) == tuple(
        map(overall.get, ("accuracy", "total", "errors"))
    )
    assert RUNS[1].name in cli("compare", *RUNS, "--by", "category").out
    for name in ("run.json", "cases.jsonl"):
        write(f"cut/{name}", (RUNS[0] / name).read_bytes())
    assert "unfinished" in cli("score", "cut").error


@pytest.mark.parametrize(
    "fields",
    [
        {"doc_id": 1, "doc": "text", "filter": "none", "metrics": ["acc"], "acc": 0},
        {"run_id": "r", "eval": {"task": "t"}, "samples": [], "status": "success"},
        {"custom_id": "a", "response": "text", "result": {"type": "good"}},
        {"namedScores": {}, "success": True, "prompt": "text"},
        {"image_id": 1, "caption": "text"},
        chat("question", "reply"),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_ordinary_records_are_no_logs(evaluate, write, fields, name):
    rows = [fields | {"output": "a b", "reference": "a c"}] * 2
    write(name, rows if name == "a.jsonl" else json.dumps(rows))
    assert evaluate(name, metrics="rouge1")["rouge1"].per_example == [0.5, 0.5]


@pytest.mark.parametrize(
    "lines", [[json.dumps(chat("a", "b"))] * 2, ["H-1\t-0.5\ta", "The H-1 visa", "is one kind"], ["H-1\t0.7\tvisa"] * 2]
)
def test_ordinary_text_is_no_log(evaluate, write, lines):
    assert evaluate(write("a.txt", lines), "a.txt", metrics="chrf")["chrf"].per_example == [1] * len(lines)


def test_plain_files_load_no_reader_of_logs(write, tmp_path):
    write("a.jsonl", [{"prediction": "a", "reference": "a"}])
    code = "import sys, textgauge as tg; tg.evaluate_files('chrf', 'a.jsonl'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"textgauge.data.logs", "textgauge.scoring.files.values"} & set(loaded.stdout.split())


SCORES = [
    "system,topic,comet,passed",
    "a,x,0.1,yes",
    "a,y,0.2,no",
    "a,y,0.6,",
    "b,x,0.6,yes",
    "b,y,0.1,yes",
    "b,y,0.2,yes",
]


def test_values_are_keyed_by_their_columns(cli, write):
    write("s.csv", SCORES)
    flags = ["--systems", "system", "--value", "comet", "--value", "passed", "--by", "topic"]
    assert cli("compare", "s.csv", *flags, "--per-example", "e.jsonl").status == 0
    records = [json.loads(line) for line in Path("e.jsonl").read_text().splitlines()]
    assert [(record["comet"], record["passed"]) for record in records[:3]] == [(0.1, 1), (0.2, 0), (0.6, None)]
    assert 'did you mean "comet"' in cli("score", "s.csv", "--value", "commet").error
    assert "s.csv:2" in cli("score", "s.csv", "--value", "topic").error


def test_a_column_of_values_is_never_a_key(cli, write):
    files = {"a": write("a.csv", ["rank", "1", "2", "3"]), "b": write("b.csv", ["rank", "3", "1", "2"])}
    difference = tg.compare_files("mean:higher_is_better=false", files, values="rank")["b"]["rank"]
    assert (difference.wins, difference.losses) == (2, 1)


def test_values_beside_texts_and_in_their_place(evaluate, write):
    write("a.jsonl", [{"prediction": "a b", "reference": "a c", "comet": 0.25}])
    assert values(evaluate("a.jsonl", metrics="rouge1", values="comet")) == {"rouge1": 0.5, "comet": 0.25}
    write("b.jsonl", [{"mine": "a b", "reference": "a c"}])
    assert values(evaluate("b.jsonl", metrics="rouge1", values="mine")) == {"rouge1": 0.5}


def test_values_stream(evaluate, write):
    rows = [{"id": key, "a": key, "b": key % 2 == 0} for key in range(40)] + [{"id": 40, "a": 61}]
    for name, part in (("0", rows[:25]), ("1", rows[25:40]), ("2", rows[40:])):
        write(f"shards/{name}.jsonl", part)
    whole, streamed = (evaluate(path, values=["a", "b"]) for path in (write("all.jsonl", rows), "shards"))
    assert values(streamed) == pytest.approx(values(whole)) == {"a": 841 / 41, "b": 0.5}
    with pytest.raises(tg.InputError, match='no field "c"'):
        evaluate("shards", values="c")
