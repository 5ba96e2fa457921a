"""Made-up files under the names that the manual's commands use."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.judge.scripted import QUALITY, pairs

ROOT = Path(__file__).parents[2]


def _lines(name):
    return (ROOT / "examples/translation" / name).read_text().splitlines()


def _texts():
    good, poor, references = map(_lines, ("careful.txt", "hasty.txt", "reference.txt"))

    def rows(system, outputs):
        return [
            {"id": n, "model": system, "prediction": output, "reference": reference, "topic": n % 2, "doc_id": n // 2}
            for n, (output, reference) in enumerate(zip(outputs, references, strict=True))
        ]

    old, new = rows("v1", poor), rows("v2", good)
    return {
        **dict.fromkeys(("out.txt", "new.txt", "texts.txt", "ref.B.txt"), good),
        "old.txt": poor,
        **dict.fromkeys(("ref.txt", "ref.A.txt", "corpus.txt"), references),
        "data.jsonl": new,
        "runs.jsonl": old + new,
        **{
            f"{name}.jsonl": [{**x, "model": name, "question": "Why?"} for x in own]
            for name, own in (("old", old), ("new", new))
        },
    }


def _tasks():
    words = [("Ann", "B-PER", "B-PER"), ("left", "O", "O"), ("Rome", "B-LOC", "B-PER")]
    question = {"id": "q", "question": "Who?", "answers": [{"text": "Ann", "answer_start": 0}]}
    return {
        "labels.csv": ["prediction,reference", "spam,spam", "ham,spam", "ham,ham"],
        "matrix.csv": [",ham,spam", "ham,8,2", "spam,1,9"],
        "predictions.json": [{"q": "Ann"}],
        "dev-v2.0.json": [{"data": [{"title": "A", "paragraphs": [{"context": "Ann left.", "qas": [question]}]}]}],
        "system.run": ["1 Q0 d1 1 2.0 mine", "1 Q0 d2 2 1.0 mine"],
        "qrels.txt": ["1 0 d2 1"],
        "output.conll": list(map(" ".join, words)),
        "gold.conll": [f"{word} {gold}" for word, gold, _ in words],
        "system.conll": [f"{word} {tag}" for word, _, tag in words],
        **dict.fromkeys(("system.conllu", "gold.conllu"), ("1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_", "")),
    }


def _people_and_judges():
    worth = [1 + n % 5 for n in range(12)]
    ratings = [
        f"{n},{system},{rater}," + ",".join([str(min(value + (system == "new") + (rater == "b" and n == 0), 5))] * 4)
        for n, value in enumerate(worth)
        for system in ("old", "new")
        for rater in "ab"
    ]
    answer = {"system": "old", "question": "Why?", "context": "Because."}
    return {
        "ratings.csv": [f"item,system,rater,{','.join(QUALITY)}", *ratings],
        "answers.jsonl": [{"id": n, **answer, "response": f"[worth {x}]", "topic": n % 2} for n, x in enumerate(worth)],
        "hallucinated.csv": ["id,hallucinated", "0,yes", "1,no"],
        "pairs.jsonl": [{**row, "topic": row["id"] % 2} for row in pairs(8)],
        "suite.yaml": ["test_cases:", "  - {id: a, input: Hello, expected: Hello}"],
        "rag.jsonl": [{"question": "When?", "contexts": ["It leaves at noon."], "answer": "It leaves at noon."}] * 2,
        "outputs.jsonl": [{"id": "a", "output": "Hello"}],
    }


def furnish(folder):
    files = _texts() | _tasks() | _people_and_judges()
    for name, rows in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("".join(f"{json.dumps(row) if isinstance(row, dict) else row}\n" for row in rows))
    for name in ("old", "new"):
        (folder / name).mkdir()
        pq.write_table(pa.Table.from_pylist(files[f"{name}.jsonl"]), folder / name / "part-1.parquet")
