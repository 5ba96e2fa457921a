"""Real outputs that stand for all examples, so that the true score is known. There are some for each kind of input."""

import csv
import gzip
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import textgauge as tg
from tests.shared import lines, records, shared_path
from textgauge.grouping import grouped

_RUN = 10  # where the data marks no documents, so many examples in a row are a cluster


@dataclass(frozen=True, eq=False)
class Population:
    name: str
    predictions: list[Any]
    references: list[Any] | None
    groups: Sequence[Any] | None = None  # each example's cluster
    rival: list[Any] | None = None  # another system's predictions
    only: tuple[str, ...] = ()  # the metrics that it is for, if not all of its kind

    @cached_property
    def clusters(self) -> list[np.ndarray]:
        groups = np.arange(len(self.predictions)) // _RUN if self.groups is None else self.groups
        codes = np.unique(groups, return_inverse=True)[1]
        return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    def draw(self, size: int, clustered: bool, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """The examples of a test set, and the cluster of each."""
        if not clustered:
            return generator.integers(len(self.predictions), size=size), None
        drawn = [self.clusters[number] for number in generator.integers(len(self.clusters), size=size)]
        return np.concatenate(drawn), np.repeat(np.arange(size), list(map(len, drawn)))


def _text(path: str) -> str:
    data = shared_path(path).read_bytes()
    return (gzip.decompress(data) if path.endswith(".gz") else data).decode()


def _mostly_right(predictions: list[Any], right: list[Any], one_in: int = 20) -> list[Any]:
    """A system near the ceiling: it keeps a few real outputs, and is right on the rest."""
    kept = np.random.default_rng(0).random(len(right)) < 1 / one_in
    return [ours if keep else theirs for ours, theirs, keep in zip(predictions, right, kept, strict=True)]


def _garbled(predictions: list[Any]) -> list[Any]:
    """A rival where the data has only one system: every tenth output is that of the example before."""
    return [predictions[index - (index % 10 == 0)] for index in range(len(predictions))]


def texts() -> Iterator[Population]:
    files = ("systems/Online-W.txt", "systems/PROMT.txt", "ref.A.txt")
    first, second, references = (lines(f"translation/wmt22.en-de/{name}") for name in files)
    yield Population("WMT22 en-de", first, references, rival=second)
    some = ("bleu", "chrf", "ter", "meteor", "rouge2", "rougeL")
    yield Population("WMT22 en-de, 95% right", _mostly_right(first, references), references, only=some)
    rows = records("summarization/realsumm.jsonl")
    predictions, references, articles = ([row[key] for row in rows] for key in ("prediction", "references", "doc_id"))
    yield Population("REALSumm", predictions, references, articles, only=("rouge1", "rouge4", "rougeLsum"))


def likelihoods() -> Iterator[Population]:
    """WMT22's English references under a unigram model of another translation of the same text."""
    counts = Counter(" ".join(lines("translation/wmt22.de-en/ref.B.txt")).split())
    total = counts.total() + len(counts)
    samples = [
        {"text": text, "logprobs": [math.log((counts[word] + 1) / total) for word in text.split()]}
        for text in lines("translation/wmt22.de-en/ref.A.txt")
    ]
    yield Population("WMT22 de-en", samples, None)


def _classified(name: str) -> np.ndarray:
    """Columns: the gold class, the predicted one, then any probabilities. The rows are shuffled."""
    table = np.loadtxt(_text(f"classification/{name}").splitlines(), delimiter=",", skiprows=1)
    return np.random.default_rng(0).permutation(table)


def _by_class(table: np.ndarray) -> np.ndarray:
    """Clusters that matter: each has five examples of one class, and five of any."""
    half = len(table) // 2
    places = np.concatenate([np.argsort(np.argsort(table[:half, 0], kind="stable")), np.arange(len(table) - half)])
    return places // (_RUN // 2)


def _rare_positives(table: np.ndarray) -> np.ndarray:
    """About one example in twenty is positive."""
    return table[(table[:, 0] == 0) | (np.arange(len(table)) % 19 == 0)]


def labels() -> Iterator[Population]:
    tables = {
        "TweetEval emoji": _classified("tweeteval-emoji.csv"),
        "20 Newsgroups": _classified("20news.csv.gz"),
        "IMDB, 5% positive": _rare_positives(_classified("imdb.csv.gz")),
    }
    for name, table in tables.items():
        gold, predicted = table[:, :2].astype(int).T.tolist()
        yield Population(
            name, predicted, gold, _by_class(table), _garbled(predicted) if name != "20 Newsgroups" else None
        )
    gold, predicted = tables["20 Newsgroups"][:, :2].astype(int).T.tolist()
    groups = np.argsort(np.argsort(gold, kind="stable")) // _RUN
    yield Population("20 Newsgroups, one class a cluster", predicted, gold, groups, only=("f1", "recall"))
    table = _classified("tweeteval-emotion.csv")
    gold, predicted = table[:, :2].astype(int).T.tolist()
    yield Population(
        "TweetEval emotion, 98% right", _mostly_right(predicted, gold, 10), gold, _by_class(table), predicted
    )


def probabilities() -> Iterator[Population]:
    imdb, news = _classified("imdb.csv.gz"), _classified("20news.csv.gz")
    for name, table in {"IMDB": imdb, "IMDB, 5% positive": _rare_positives(imdb), "20 Newsgroups": news}.items():
        given, gold = table[:, 2:].tolist(), table[:, 0].astype(int).tolist()
        yield Population(name, given, gold, _by_class(table), _garbled(given) if "positive" in name else None)
    # Noise raises calibration error most where there is none.
    drawn = np.random.default_rng(0).random(len(imdb)) < imdb[:, 3]
    yield Population("IMDB, calibrated", imdb[:, 2:].tolist(), drawn.astype(int).tolist(), only=("ece",))


def answers() -> Iterator[Population]:
    articles = json.loads(_text("qa/squad-v1.1/dev.json.gz"))["data"]
    paragraphs = [paragraph["qas"] for article in articles for paragraph in article["paragraphs"]]
    questions = [question for paragraph in paragraphs for question in paragraph]
    systems = (json.loads(_text(f"qa/squad-v1.1/{name}.json.gz")) for name in ("bert-ensemble", "r-net"))
    first, second = ([system.get(question["id"], "") for question in questions] for system in systems)
    gold = [[answer["text"] for answer in question["answers"]] for question in questions]
    yield Population("SQuAD", first, gold, np.repeat(np.arange(len(paragraphs)), list(map(len, paragraphs))), second)


def choices() -> Iterator[Population]:
    rows = list(csv.DictReader(_text("qa/mmlu-pro/predictions.csv.gz").splitlines()))
    predicted, gold = ([row[key] for row in rows if row["system"] == "llama-3-70b"] for key in ("pred", "gold"))
    yield Population("MMLU-Pro", predicted, gold)
    yield Population("MMLU-Pro, 98% right", _mostly_right(predicted, gold), gold)


def rankings() -> Iterator[Population]:
    """A cluster is three systems' rankings for one topic."""
    relevant: dict[str, dict[str, int]] = {}
    for topic, _, document, grade in map(str.split, _text("ranking/robust03/qrels.txt.gz").splitlines()):
        if int(grade) > 0:
            relevant.setdefault(topic, {})[document] = int(grade)
    runs: dict[tuple[str, str], dict[str, float]] = {}
    for name in ("pircRBa1", "aplrob03a", "rutcor03100"):
        for topic, _, document, _, score, _ in map(str.split, _text(f"ranking/robust03/{name}.run.gz").splitlines()):
            runs.setdefault((topic, name), {})[document] = float(score)
    topics = [topic for topic, _ in runs]
    yield Population("Robust03", list(runs.values()), [relevant[topic] for topic in topics], topics)


def _tagged(system: str, column: int) -> list[list[str]]:
    sentences = _text(f"tagging/wnut17/{system}.conll").strip().split("\n\n")
    return [[line.split()[column] for line in sentence.splitlines()] for sentence in sentences]


def tags() -> Iterator[Population]:
    predicted, gold = _tagged("uh_ritual", -1), _tagged("uh_ritual", -2)
    yield Population("WNUT17", predicted, gold, rival=_tagged("arcada", -1))
    yield Population("WNUT17, 95% right", _mostly_right(predicted, gold), gold)


def collections() -> Iterator[Population]:
    """The entity types that a sentence of WNUT17 mentions."""
    for tagged in tags():
        sides = (tagged.predictions, tagged.references)
        yield Population(tagged.name, *([sorted({tag[2:] for tag in row} - {""}) for row in side] for side in sides))


def values() -> Iterator[Population]:
    rows = list(csv.DictReader(_text("translation/ted21.en-de/mqm.tsv").splitlines(), delimiter="\t"))
    yield Population("TED21 MQM", [float(row["mqm"]) for row in rows], None, [row["seg_id"] for row in rows])
    for population, spec in ((next(texts()), "chrf"), (next(answers()), "token_f1")):
        first, second = (
            tg.score(spec, system, population.references).per_example
            for system in (population.predictions, population.rival)
        )
        yield Population(f"{population.name} {spec}", first, None, population.groups, second)


def samples() -> Iterator[Population]:
    rows = csv.DictReader(_text("reasoning/cruxeval-passes.csv.gz").splitlines())
    yield Population("CRUXEval", list(grouped((row["id"], row["passed"]) for row in rows).values()), None)


def _lines_of(path: str) -> list[dict[str, Any]]:
    return list(map(json.loads, _text(path).splitlines()))


def tool_calls() -> Iterator[Population]:
    rows = _lines_of("agents/tau-airline.jsonl.gz")
    yield Population("tau-bench", *([row[key] for row in rows] for key in ("messages", "expected_calls", "task_id")))


def solutions() -> Iterator[Population]:
    rows = [row for row in _lines_of("reasoning/gsm8k.jsonl.gz") if row["system"] == "175b_verification"]
    yield Population("GSM8K", *([row[key] for row in rows] for key in ("prediction", "reference")))


BY_KIND: dict[str, Callable[[], Iterator[Population]]] = {
    "text": texts,
    "likelihood": likelihoods,
    "label": labels,
    "probabilities": probabilities,
    "collection": collections,
    "answer": answers,
    "choice": choices,
    "ranking": rankings,
    "entities": tags,
    "tags": tags,
    "value": values,
    "samples": samples,
    "tool_calls": tool_calls,
    "solution": solutions,
}
