"""Every sample of a source against every other, as minimum Bayes risk decoding needs."""

import random
from collections import deque
from collections.abc import Iterator

import fastchrf
import numpy as np

import textgauge as tg
from benchmarks.harness import Peer, Race, Run
from tests.shared import lines, shared_path
from textgauge.kernels.all_pairs import AllPairs, count_all_pairs
from textgauge.text.tokenizers import Tokenizer

_FOLDER = "translation/wmt22.en-de"


def pools(sources: int, size: int) -> list[list[str]]:
    """Made-up samples: two real translations of a source are spliced, and a word is replaced. No two are equal."""
    systems = [lines(f"{_FOLDER}/systems/{path.name}") for path in sorted(shared_path(f"{_FOLDER}/systems").iterdir())]
    generator, vocabulary = random.Random(0), " ".join(systems[0]).split()
    found = []
    for source in generator.sample(range(len(systems[0])), sources):
        samples: dict[str, None] = {}
        while len(samples) < size:
            first, second = (system[source].split() for system in generator.sample(systems, 2))
            cut = generator.randint(1, len(first))
            words = first[:cut] + second[cut:]
            words[generator.randrange(len(words))] = generator.choice(vocabulary)
            samples[" ".join(words)] = None
        found.append(list(samples))
    return found


def matrices(spec: str, sources: list[list[str]]) -> Run:
    return lambda: np.ravel([tg.pairwise(spec, samples, samples, threads=1) for samples in sources])


def pair_by_pair(spec: str, sources: list[list[str]]) -> Peer:
    def values(samples: list[str]) -> np.ndarray:
        candidates = [sample for sample in samples for _ in samples]
        return tg.score(spec, candidates, samples * len(samples), threads=1).example_values

    return Peer("tg.score on all the pairs", lambda: np.ravel(list(map(values, sources))), tolerance=1e-12)


def instructions(samples: list[str]) -> Race:
    def counting(wide: bool) -> Run:
        pairs = AllPairs.of(samples, samples)
        return lambda: deque(count_all_pairs(pairs, Tokenizer("char"), 6, wide=wide), maxlen=1)[0][-1].ravel()

    title = f"All pairs, chrF's counts alone, {len(samples):,} samples"
    return Race(title, counting(True), [Peer("without AVX2", counting(False), tolerance=0)])


def races() -> Iterator[Race]:
    sources = pools(8, 128)
    peer = Peer("fastchrf", lambda: np.ravel(fastchrf.pairwise_chrf(sources, sources)) / 100, 40, tolerance=1e-9)
    title = "All pairs, {}, 8 sources of 128 samples"
    yield Race(title.format("chrF"), matrices("chrf", sources), [peer, pair_by_pair("chrf", sources)])
    for name, spec in (("BLEU", "bleu"), ("ROUGE-2", "rouge2")):
        yield Race(title.format(name), matrices(spec, sources), [pair_by_pair(spec, sources)])
    yield instructions(pools(1, 1024)[0])
