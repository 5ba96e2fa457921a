"""Long iterators, and statistics that are folded by hand."""

import itertools
import pickle
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
import pytest

import textgauge as tg
from tests.streams import alike, few_buckets, sentences, stream_iterators
from textgauge.core.columns import hashes
from textgauge.stats.resampling import BUCKETS, MOST_UNITS

SIZE = 200
REFERENCES, OLD, NEW = (sentences(SIZE, seed) for seed in range(3))


@pytest.fixture
def small(monkeypatch):
    few_buckets(monkeypatch)
    stream_iterators(monkeypatch, 23)


@dataclass(frozen=True, kw_only=True)
class Picky(tg.ExampleMetric):
    word: str = tg.option("cat", "A prediction that starts with it is not scored.")

    def score_example(self, prediction, references):
        return tg.Unscored("picky") if prediction.startswith(self.word) else len(prediction) > len(references[0])


@dataclass(frozen=True, kw_only=True)
class Rarity(tg.ExampleMetric):
    longest: int | None = tg.state(None)

    def fitted(self, examples):
        return self if self.longest else replace(self, longest=max(map(len, examples.predictions)))

    def score_example(self, prediction, references):
        return len(prediction) / self.longest


@dataclass(frozen=True, kw_only=True)
class WithMedian(Picky):
    def details(self, values):
        return {"median": float(np.median(values)), "rows": len(values)}


@pytest.mark.parametrize("chunk", [1000, 8192])
def test_the_real_buckets_give_a_list_and_an_iterator_one_interval(monkeypatch, chunk):
    predictions, references = (sentences(MOST_UNITS + 500, seed) for seed in (1, 0))
    stream_iterators(monkeypatch, chunk)
    whole, streamed = tg.score("bleu", predictions, references), tg.score("bleu", iter(predictions), references)
    assert whole.buckets.count <= BUCKETS
    assert streamed.to_dict() == whole.to_dict()
    assert streamed.interval(seed=3) == whole.interval(seed=3)


def test_a_label_has_the_same_hash_in_every_process_and_type():
    code = "from textgauge.core.columns import hashes; print(hashes(['doc 7'])[0])"
    assert (
        int(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
        == hashes(["doc 7"])[0]
    )
    assert len(set(hashes([7, "7", 7.0, np.int64(7)]))) == 1


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
@pytest.mark.parametrize("clusters", [None, [n % 6 for n in range(SIZE)], [f"d{n // 2}" for n in range(SIZE)]])
def test_systems_are_paired_on_the_examples_scored_in_both(small, test, clusters):
    def compare(wrap):
        systems = {"old": wrap(OLD), "new": wrap(NEW), "gold": REFERENCES}
        settings = {
            "by": {"n": [n % 10 > 0 for n in range(SIZE)]},
            "clusters": clusters,
            "test": test,
            "resamples": 200,
        }
        return tg.compare([Picky(), Picky(word="dog"), "chrf"], systems, wrap(REFERENCES), **settings)

    whole, streamed = compare(list), compare(iter)
    assert streamed.to_dict() == alike(whole.to_dict())
    assert 0 < streamed["new"]["picky"].n_paired < streamed.scores["new"]["picky"].n_scored


def test_what_was_not_kept_is_refused_with_the_fix(small):
    result = tg.compare("chrf", {"old": iter(OLD), "new": NEW}, REFERENCES)
    with pytest.raises(tg.TextgaugeError, match="per_example=function"):
        _ = result.scores["old"]["chrf"].per_example
    with pytest.raises(tg.InputError, match="only the 20 that moved most"):
        result["new"]["chrf"].most_improved(21)


@pytest.mark.parametrize("wrap", [list, iter])
def test_each_score_is_handed_over_in_order(small, wrap):
    seen = []
    tg.evaluate(
        [Picky()], wrap(OLD), REFERENCES, per_example=lambda index, scores: seen.append((index, scores["picky"]))
    )
    assert seen == list(enumerate(tg.score(Picky(), OLD, REFERENCES).per_example))


def test_a_judge_streams_with_its_failures(small):
    def model(prompt):
        return "no idea" if "猫" in prompt else f'{{"tone": {1 + prompt.count("dog") % 5}}}'

    judge = tg.metric("judge", model=model, rubric={"criteria": ["tone"]})
    whole = tg.score(judge, OLD[:50], inputs=NEW[:50])
    assert 0 < whole.n_scored < 50
    assert tg.score(judge, iter(OLD[:50]), inputs=iter(NEW[:50])).to_dict() == alike(whole.to_dict())


def test_a_short_iterator_keeps_its_examples():
    assert tg.score("chrf", iter(OLD), iter(REFERENCES)).per_example == tg.score("chrf", OLD, REFERENCES).per_example


def test_ones_own_fit_sees_the_whole_corpus_and_says_what_that_costs(small):
    expected, streamed = tg.score(Rarity(), OLD, REFERENCES), tg.score(Rarity(), iter(OLD), REFERENCES)
    assert streamed.value == pytest.approx(expected.value)
    assert "held in memory" in streamed.warnings[0]
    assert tg.score(Rarity().fit(OLD, REFERENCES), iter(OLD), REFERENCES).to_dict() == alike(expected.to_dict())


def test_ones_own_details_see_every_row(small):
    streamed = tg.score(WithMedian(), iter(OLD), REFERENCES)
    assert streamed.parts == tg.score(WithMedian(), OLD, REFERENCES).parts
    assert "needs every row" in streamed.warnings[-1]


def test_a_warning_about_memory_is_on_the_score_that_it_is_about(small):
    result = tg.evaluate(["chrf", WithMedian()], iter(OLD), REFERENCES)
    assert ["needs every row" in str(score.warnings) for score in result.values()] == [False, True]


def test_faults_are_named_by_their_index_in_the_whole(small):
    with pytest.raises(tg.InputError, match=r"predictions\[150\]: the text is missing"):
        tg.score("bleu", iter([*OLD[:150], None, *OLD[151:]]), REFERENCES)
    with pytest.raises(tg.InputError, match="references: 199 entries for 200 predictions"):
        tg.score("bleu", iter(OLD), iter(REFERENCES[1:]))
    with pytest.raises(tg.InputError, match=r"at least \d+ entries for 200 predictions"):
        tg.score("bleu", OLD, itertools.repeat("a"))


@pytest.mark.parametrize("buckets", [False, True])
@pytest.mark.parametrize("clusters", [None, [n // 3 for n in range(SIZE)]])
def test_folded_statistics_add_up_in_any_order(monkeypatch, buckets, clusters):
    if buckets:
        few_buckets(monkeypatch)
    metric = tg.metric("chrf")
    chunks = [
        metric.statistics(OLD[at : at + 50], REFERENCES[at : at + 50]).folded(
            start=at, clusters=clusters and clusters[at : at + 50]
        )
        for at in (100, 0, 150, 50)
    ]
    total = sum(pickle.loads(pickle.dumps(chunk)) for chunk in chunks)
    assert total.score().to_dict() == alike(metric.score(OLD, REFERENCES, clusters=clusters).to_dict())


@pytest.mark.parametrize("spec", ["bleu", "f1"])
def test_folded_statistics_stop_growing(spec):
    texts = ["a b", "b c", "c"] * 7000
    statistics = tg.metric(spec).statistics(texts, sorted(texts))

    def size(chunks):
        return len(pickle.dumps(reduce(add, (statistics.folded(start=n * len(texts)) for n in range(chunks)))))

    assert size(24) < 2.5 * size(6)


def test_statistics_that_do_not_belong_together_are_refused():
    statistics = tg.metric("chrf").statistics(OLD, REFERENCES)
    with pytest.raises(tg.InputError, match="nothing says which"):
        statistics.folded()
    with pytest.raises(tg.InputError, match="twice"):
        (statistics.folded(start=0) + statistics.folded(start=0)).score()
    with pytest.raises(tg.InputError, match="different ways"):
        statistics.folded(start=0) + statistics.folded(start=SIZE, seed=1)
