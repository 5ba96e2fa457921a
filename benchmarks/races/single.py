"""One short pair a call, with a ready-made scorer on both sides, as a reward function scores them."""

from collections.abc import Callable, Iterator
from functools import partial

import sacrebleu
from rouge_score import rouge_scorer
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

import textgauge as tg
from benchmarks.harness import Peer, Race
from benchmarks.races.overlap import forget_sacrebleu_tokens, translations

Call = Callable[[str, str], float]

_CALLS = 1000


def fresh(spec: str) -> tg.Metric:
    """With an option, because a bare spec gives the same metric again, with the stems that it remembers."""
    return tg.metric(spec, part=None)


def ways(spec: str) -> dict[str, Callable[[], Call]]:
    def through_score() -> Call:
        metric = fresh(spec)
        return lambda prediction, reference: metric.score([prediction], [reference]).value

    return {
        "metric.score_one": lambda: fresh(spec).score_one,
        "metric.score": through_score,
        "tg.score": lambda: lambda prediction, reference: tg.score(spec, [prediction], [reference]).value,
    }


def single(spec: str, name: str, theirs: Call, target: float | None, only: str = "") -> Iterator[Race]:
    # Distinct pairs, so that no cache of texts helps within a run; ASCII, where rouge-score keeps every letter.
    pairs = dict.fromkeys(zip(*translations("wmt22.de-en"), strict=True))
    chosen = [pair for pair in pairs if "".join(pair).isascii()][:_CALLS]

    def run(make: Callable[[], Call]) -> list[float]:
        call = make()
        return [call(prediction, reference) for prediction, reference in chosen]

    peer = Peer(name, partial(run, lambda: theirs), target, reset=forget_tokens)
    for way, make in ways(spec).items():
        if only in way:
            yield Race(f"{len(chosen):,} calls of {way}, {spec}", partial(run, make), [peer], seconds=0.5)


def forget_tokens() -> None:
    forget_sacrebleu_tokens()
    TercomTokenizer.__call__.cache_clear()


def rouge(kind: str, stem: bool = False) -> Call:
    scorer = rouge_scorer.RougeScorer([kind], use_stemmer=stem)
    return lambda prediction, reference: scorer.score(reference, prediction)[kind].fmeasure


def sentence(scorer: sacrebleu.metrics.base.Metric) -> Call:
    return lambda prediction, reference: scorer.sentence_score(prediction, [reference]).score / 100


def races() -> Iterator[Race]:
    for kind in ("rouge1", "rougeL"):
        yield from single(kind, "rouge-score", rouge(kind), 10)
    yield from single("rougeL:stem=true", "rouge-score", rouge("rougeL", stem=True), 10, only="score_one")
    yield from single("bleu:effective_order=true", "sacrebleu", sentence(sacrebleu.BLEU(effective_order=True)), 5)
    yield from single("chrf", "sacrebleu", sentence(sacrebleu.CHRF()), None, only="score_one")
    yield from single("ter", "sacrebleu", sentence(sacrebleu.TER()), None, only="score_one")
