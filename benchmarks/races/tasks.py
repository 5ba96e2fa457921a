"""The full reports of the task metrics, from lists of labels or tags to every figure."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import math_verify
import numpy as np
import pytrec_eval
from nervaluate import Evaluator
from seqeval.metrics import classification_report as seqeval_report
from sklearn.metrics import classification_report

import textgauge as tg
from benchmarks.harness import Peer, Race
from tests.shared import lines, records, shared_path
from textgauge.data.files import read_text

OURS, THEIRS = ("precision", "recall", "f1", "support"), ("precision", "recall", "f1-score", "support")
AVERAGES = ("macro", "weighted")
RANKING = {"map": "map", "mrr": "recip_rank", "p@10": "P_10", "ndcg@10": "ndcg_cut_10"}


def flat(table: dict, rows: list[str], columns: tuple[str, ...]) -> list[float]:
    return [table[row][column] for row in rows for column in columns]


def sentences(copies: int) -> tuple[list[list[str]], list[list[str]]]:
    blocks = "\n".join(lines("tagging/wnut17/spinningbytes.conll") * copies).split("\n\n")
    rows = [[line.split() for line in block.splitlines() if line] for block in blocks if block.strip()]
    return [[row[-1] for row in block] for block in rows], [[row[-2] for row in block] for block in rows]


def entity_report() -> Race:
    predicted, gold = sentences(10)
    types = sorted({tag[2:] for tags in gold for tag in tags} - {""})

    def ours() -> list[float]:
        pooled, mean = tg.evaluate(["entity_f1", "conll_score"], predicted, gold, threads=1).values()
        return [pooled.value, mean.value, *flat(pooled.parts["per_type"], types, OURS)]

    def theirs() -> list[float]:
        report = seqeval_report(gold, predicted, output_dict=True)
        return flat(report, ["micro avg", "macro avg"], ("f1-score",)) + flat(report, types, THEIRS)

    return Race(f"The entity report on {sum(map(len, gold)):,} tokens", ours, [Peer("seqeval", theirs, 30)])


def partial_credit() -> Race:
    predicted, gold = sentences(10)
    types = sorted({tag[2:] for tags in gold for tag in tags} - {""})
    names = {"entity_f1": "strict", "span_f1": "exact", "partial_f1": "partial", "type_f1": "ent_type"}

    def theirs() -> list[float]:
        overall = Evaluator(gold, predicted, tags=types, loader="list").evaluate()["overall"]
        return [overall[name].f1 for name in names.values()]

    def ours() -> list[float]:
        return [score.value for score in tg.evaluate(names, predicted, gold, threads=1).values()]

    return Race("The four kinds of entity credit on the same tokens", ours, [Peer("nervaluate", theirs)])


def class_report() -> Race:
    rows = [line.split(",") for line in lines("classification/tweeteval-emoji.csv")[1:]] * 20
    # Distinct string objects, as a file gives, so that they do not all sit in the cache.
    gold, predicted = ([f"emoji {row[column]}" for row in rows] for column in (0, 1))
    labels = sorted(set(gold))

    def ours() -> list[float]:
        specs = ["accuracy", *(f"f1:average={average}" for average in AVERAGES)]
        accuracy, *means = tg.evaluate(specs, predicted, gold, threads=1).values()
        averages = [mean.parts[name] for mean in means for name in OURS[:3]]
        return [accuracy.value, *averages, *flat(means[0].parts["per_class"], labels, OURS)]

    def theirs() -> list[float]:
        report = classification_report(gold, predicted, output_dict=True)
        averages = flat(report, [f"{average} avg" for average in AVERAGES], THEIRS[:3])
        return [report["accuracy"], *averages, *flat(report, labels, THEIRS)]

    return Race(f"The classification report on {len(gold):,} string labels", ours, [Peer("scikit-learn", theirs, 20)])


def trec_eval_means(run: dict, qrels: dict) -> list[float]:
    scores = pytrec_eval.RelevanceEvaluator(qrels, set(RANKING.values())).evaluate(run).values()
    return [np.mean([query[name] for query in scores]) for name in RANKING.values()]


def ranking(title: str, run: dict, qrels: dict) -> Race:
    def ours() -> list[float]:
        result = tg.evaluate(RANKING, [run[query] for query in qrels], list(qrels.values()), threads=1)
        return [score.value for score in result.values()]

    return Race(title, ours, [Peer("pytrec_eval", lambda: trec_eval_means(run, qrels), 3)])


def parsed(run: Path, qrels: Path) -> tuple[dict, dict]:
    with run.open() as run_lines, qrels.open() as qrels_lines:
        return pytrec_eval.parse_run(run_lines), pytrec_eval.parse_qrel(qrels_lines)


def short_rankings(queries: int) -> tuple[dict, dict]:
    """As in retrieval for RAG: ten results a query, and two relevant documents that may be among them."""
    generator = np.random.default_rng(0)
    run, qrels = {}, {}
    for query in map(str, range(queries)):
        documents = [f"doc{number}" for number in generator.choice(10**6, 20, replace=False)]
        run[query] = dict(zip(documents[:10], generator.random(10, np.float32).tolist(), strict=True))
        qrels[query] = {documents[place]: 1 for place in generator.choice(20, 2, replace=False)}
    return run, qrels


def rankings() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        run, qrels = Path(folder, "aplrob03a.run"), Path(folder, "qrels.txt")
        for path in (run, qrels):
            path.write_text(read_text(str(shared_path(f"ranking/robust03/{path.name}.gz"))))

        def ours() -> list[float]:
            return [score.value for score in tg.evaluate_files(list(RANKING), run, qrels, threads=1).values()]

        yield ranking("MAP, MRR, P@10 and nDCG@10 on Robust 2003", *parsed(run, qrels))
        peer = Peer("pytrec_eval", lambda: trec_eval_means(*parsed(run, qrels)), 3)
        yield Race("The same from its TREC files", ours, [peer])
    yield ranking("The same on 10,000 made-up queries with 10 results each", *short_rankings(10_000))


def final_numbers() -> Race:
    """One system's replies, so that no reference comes twice. Math-Verify misreads a few of the solutions."""
    rows = [row for row in records("reasoning/gsm8k.jsonl.gz") if row["system"] == "175b_verification"]
    replies, solutions = ([row[column] for row in rows] for column in ("prediction", "reference"))

    def ours() -> list[float]:
        return [tg.score("numeric_match", replies, solutions, threads=1).value]

    def theirs() -> list[float]:
        pairs = zip(map(math_verify.parse, solutions), map(math_verify.parse, replies), strict=True)
        return [np.mean([math_verify.verify(gold, answer) for gold, answer in pairs])]

    peer = Peer("Math-Verify", theirs, 20, tolerance=0.005)
    return Race(f"The final numbers of {len(rows):,} GSM8K solutions", ours, [peer])


def races() -> Iterator[Race]:
    yield entity_report()
    yield partial_credit()
    yield class_report()
    yield final_numbers()
    yield from rankings()
