"""The metrics of local models on one thread, from lists of strings to each text's score, with the models loaded."""

import math
import os
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import textgauge as tg
from benchmarks.faithfulness import claims_of, ragtruth
from benchmarks.harness import Peer, Race
from benchmarks.peak import share_of_peak
from tests.plain_models import (
    DISTILBERT,
    DISTILGPT2,
    bert_score_peer,
    entailment_pair_by_pair,
    padded_perplexities,
    plain_mover_scores,
)
from tests.shared import lines
from textgauge.judge.rag.entailed_claims import ClaimChecker, SplitResponse
from textgauge.judge.rag.evidence import Context
from textgauge.judge.rag.faithfulness import DEFAULT_MODEL
from textgauge.metrics.embedding.similarity import ENGLISH
from textgauge.text.statements import statements_in

FOLDER = "translation/wmt22.de-en"
SYSTEMS = ("Online-W", "JDExploreAcademy", "Lan-Bridge", "LT22")


@cache
def sample(path: str, size: int) -> list[str]:
    """The same random lines of every file, in the files' order."""
    texts = lines(f"{FOLDER}/{path}.txt")
    return [texts[index] for index in sorted(random.Random(0).sample(range(len(texts)), size))]


def bertscore(systems: tuple[str, ...], size: int, target: float) -> Race:
    references = sample("ref.A", size)
    outputs = {name: sample(f"systems/{name}", size) for name in systems}
    spec = f"bertscore:model={DISTILBERT},device=cpu"

    def ours() -> list[float]:
        if len(outputs) == 1:
            return tg.score(spec, outputs[systems[0]], references, threads=1).per_example
        scores = tg.compare(spec, outputs, references, threads=1).scores
        return [value for name in outputs for value in scores[name][spec].per_example]

    def theirs() -> list[float]:
        peer = bert_score_peer(DISTILBERT, 5)
        return [value for each in outputs.values() for value in peer.score(each, references)[2].tolist()]

    title = f"BERTScore with distilbert, {len(systems)} x {size} pairs"
    return Race(title, ours, [Peer("bert-score", theirs, target, tolerance=1e-5)])


def moverscore(size: int) -> Race:
    predictions, references = sample("systems/Online-W", size), sample("ref.A", size)
    peer = Peer("padded batches of 256", lambda: plain_mover_scores(predictions, references), tolerance=1e-5)
    return Race(
        f"MoverScore, {size} pairs",
        lambda: tg.score("moverscore:device=cpu", predictions, references, threads=1).per_example,
        [peer],
    )


def similarity(size: int) -> Race:
    from sentence_transformers import SentenceTransformer

    predictions, references = sample("systems/Online-W", size), sample("ref.A", size)
    peer = SentenceTransformer(ENGLISH, device="cpu")

    def theirs() -> list[float]:
        return peer.similarity_pairwise(peer.encode(predictions), peer.encode(references)).tolist()

    return Race(
        f"Similarity with MiniLM, {size} pairs",
        lambda: tg.score("similarity:device=cpu", predictions, references, threads=1).per_example,
        [Peer("sentence-transformers", theirs, 1, tolerance=1e-5)],
    )


def perplexity(size: int) -> Race:
    texts = sample("ref.A", size)
    spec = f"perplexity:model={DISTILGPT2},device=cpu,part=bits_per_token"

    def theirs() -> list[float]:
        return [math.log2(each) for each in padded_perplexities(texts, batch_size=16)]

    return Race(
        f"Perplexity with distilgpt2, {size} texts",
        lambda: tg.score(spec, texts, threads=1).per_example,
        [Peer("padded batches of 16 in order", theirs, 2.5, tolerance=1e-4)],
    )


def faithfulness(size: int) -> Race:
    rows = [*ragtruth("qa", held_out=False)[: size // 2], *ragtruth("summary", held_out=False)[: size // 2]]

    def theirs() -> list[float]:
        """The same claims and evidence, so the model gets the same pairs."""
        checker = ClaimChecker(lambda pairs, report: entailment_pair_by_pair(DEFAULT_MODEL, pairs), overlap=True)
        split = [
            SplitResponse(statements_in(row.text, row.question), Context(row.contexts), row.question or "")
            for row in rows
        ]
        return [claim.support for claims in checker.claims(split, lambda share: None) for claim in claims]

    return Race(
        f"Faithfulness, {size} responses",
        lambda: [claim.support for claims in claims_of(rows) for claim in claims],
        [Peer("transformers, a pair at a time", theirs, 2, tolerance=1e-4)],
        clock=time.process_time,
    )


def races() -> Iterator[Race]:
    import torch

    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # A model loads in each side's first run, and the best run counts.
    for race in (
        bertscore(SYSTEMS[:1], 200, 1.5),
        bertscore(SYSTEMS, 64, 2.5),
        moverscore(64),
        similarity(500),
        perplexity(96),
    ):
        yield replace(race, remark=partial(share_of_peak, race))
    yield faithfulness(6)
    torch.set_num_threads(threads)
