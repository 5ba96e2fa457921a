"""`score`, `compare` and `explain` with a judge, and `--task rag`."""

import csv
import io
import json

import pytest

from textgauge.scoring import tasks

JUDGE = "--judge", "python:tests.judge.rag_judge:literal"
OLD = "question", "contexts", "answer", "ground_truth"
NEW = "user_input", "retrieved_contexts", "response", "reference"
NOON, FARES = "This train does leave around noon.", "Tickets cost four euros."
ROWS = [
    ("When does this train leave?", [FARES, NOON], NOON, NOON),
    ("When does this train leave?", [FARES], "I do not know.", NOON),
    ("When does this train leave?", [NOON], "This train does leave after midnight.", NOON),
    ("When does this train leave?", [], "This train does leave before dawn.", NOON),
]


def records(names=NEW, rows=ROWS):
    return [dict(zip(names, row, strict=False)) for row in rows]


def as_csv(names):
    text = io.StringIO()
    csv.writer(text).writerows([names, *ROWS])
    return text.getvalue()


def result(cli, *arguments):
    outcome = cli(*arguments, "--format", "json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def values(data):
    return {spec: score["value"] for spec, score in data["systems"][0]["scores"].items()}


@pytest.mark.parametrize("names", [OLD, NEW])
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_the_task_reads_ragas_files_and_names_the_fault(cli, write, names, suffix):
    file = write(f"rag.{suffix}", records(names) if suffix == "jsonl" else as_csv(names))
    data = result(cli, "score", file, "--task", "rag", *JUDGE)
    scores = values(data)
    assert list(scores) == ["faithfulness", "answer_relevance", "context_precision", "context_recall", "token_f1"]
    assert list(scores.values())[:4] == pytest.approx([1 / 3, 0.75, 1.5 / 4, 0.5])
    assert [worst["fault"] for worst in data["worst"]["rag"]] == ["retrieval", "retrieval", "generation"]
    assert data["faults"] == {"rag": {"retrieval": 2, "generation": 1, "cannot tell": 0}}


def test_the_task_picks_what_the_columns_allow(cli, write, monkeypatch):
    def picked(rows, *more):
        return list(values(result(cli, "score", write("a.jsonl", rows), "--task", "rag", *more)))

    assert picked(records(OLD[:3]), *JUDGE) == ["faithfulness", "answer_relevance", "context_precision"]
    assert picked([{"question": "When?", "answer": NOON}], *JUDGE) == ["answer_relevance"]
    retriever = [{"question": question, "contexts": passages, "ground_truth": NOON} for question, passages, *_ in ROWS]
    assert picked(retriever, *JUDGE) == ["context_precision", "context_recall"]
    mixed = cli("score", "a.jsonl", "-m", "context_recall", "-m", "answer_relevance", *JUDGE)
    assert 'no "prediction" field' in mixed.error
    assert "token_f1" not in picked([*records(), *records(NEW[:3])], *JUDGE)
    monkeypatch.setattr(tasks, "_NEURAL_EXTRA", ("not_installed",))
    assert picked(records()) == ["token_f1"]
    assert "--judge MODEL" in cli("score", write("a.jsonl", records(OLD[:3])), "--task", "rag").err
    assert "no passages" in cli("score", write("a.txt", [NOON]), "--task", "rag").err


def test_faults_without_a_judge_and_from_shards(cli, write, monkeypatch):
    monkeypatch.setattr(tasks, "_NEURAL_EXTRA", ("not_installed",))
    write("rag/1.jsonl", records()[:2])
    write("rag/2.jsonl", records()[2:])
    assert "At fault over all examples: retrieval 2, generation 1." in cli("score", "rag", "--task", "rag").out


def test_answer_is_the_reference_beside_a_response_and_in_a_file_of_references(cli, write):
    own = write("a.jsonl", records((*NEW[:3], "answer")))
    apart = write("b.jsonl", records(OLD[:3])), "-r", write("gold.jsonl", [{"answer": NOON}] * 4)
    for files in ([own], apart):
        assert values(result(cli, "score", *files, "-m", "context_recall", *JUDGE)) == {"context_recall": 0.5}


@pytest.mark.parametrize(
    ("metric", "judge"), [("answer_relevance", JUDGE[1]), ("judge", "python:tests.judge.scripted:fair")]
)
@pytest.mark.parametrize("command", ["score", "compare"])
def test_dry_run_budget_cache_and_usage(cli, write, command, metric, judge):
    rows = [{"question": "Why?", "old": f"Old {n}.", "new": f"New {n}."} for n in range(3)]
    file = write("a.jsonl", rows)
    run = command, file, "--field", "prediction=old,new", "-m", metric, "--judge", judge, "--app-version", "1"
    estimate = result(cli, *run, "--dry-run", "--max-calls", "2")
    assert (estimate["calls"], estimate["cached"], len(estimate["warnings"])) == (6, 0, 1)
    stopped = cli(*run, "--max-calls", "2")
    assert (stopped.status, stopped.out) == (3, "")
    assert "budget of 2 calls" in stopped.err
    assert result(cli, *run, "--dry-run")["calls"] == 4
    assert [result(cli, *run)["usage"]["calls"] for _ in range(2)] == [4, 0]
    assert "Judging took 0 calls and 6 stored replies" in cli(*run).out


def test_a_judge_must_be_named_and_used(cli, write):
    file = write("a.jsonl", records())
    assert "--judge MODEL" in cli("score", file, "-m", "context_recall").err
    assert "no metric would ask this judge" in cli("score", file, "-m", "bleu", *JUDGE).err
    assert "usage" not in result(cli, "score", file, "-m", "bleu")


def test_explain(cli):
    explain = "explain", "-m", "context_precision", *JUDGE, NOON, "--context", FARES, "--context", NOON
    assert "(1/2) / 1 = 0.5" in cli(*explain, "--question", "Which train?").out
    assert "--question TEXT" in cli(*explain).err


def test_the_task_math(cli, write):
    rows = [{"response": "The answer is 4.", "answer": "2 + 2 = 4\n#### 4"}]
    assert values(result(cli, "score", write("a.jsonl", rows), "--task", "math")) == {"numeric_match": 1}
    rows.append({"response": r"\boxed{1 + x}", "answer": "x + 1"})
    assert values(result(cli, "score", write("a.jsonl", rows), "--task", "math")) == {"math_match": 1}
