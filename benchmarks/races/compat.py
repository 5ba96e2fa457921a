"""The same script before and after its import is changed."""

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType

import sacrebleu
from rouge_score import rouge_scorer

from benchmarks.harness import Peer, Race
from benchmarks.races.overlap import first_references, forget_sacrebleu_tokens, translations
from textgauge import compat

Pairs = Sequence[tuple[str, str]]
Script = Callable[[ModuleType], list[float]]


def sentences(function: str, pairs: Pairs) -> Script:
    return lambda module: [getattr(module, function)(text, [reference]).score for text, reference in pairs]


def rouge(types: list[str], pairs: Pairs, stem: bool = False) -> Script:
    def script(module: ModuleType) -> list[float]:
        scorer = module.RougeScorer(types, use_stemmer=stem)
        return [each.fmeasure for text, reference in pairs for each in scorer.score(reference, text).values()]

    return script


def sacrebleu_race(title: str, script: Script) -> Race:
    peer = Peer("sacrebleu", lambda: script(sacrebleu), 1, reset=forget_sacrebleu_tokens)
    return Race(f"compat: {title}", lambda: script(compat.sacrebleu), [peer])


def rouge_race(title: str, script: Script) -> Race:
    peer = Peer("rouge-score", lambda: script(rouge_scorer), 1)
    return Race(f"compat: {title}", lambda: script(compat.rouge_score.rouge_scorer), [peer])


def rewards(pairs: Pairs, size: int) -> Race:
    function = compat.reward("rougeL:tokenize=ascii")
    batches = [list(map(list, zip(*pairs[at : at + size], strict=True))) for at in range(0, len(pairs), size)]

    def ours() -> list[float]:
        return [each for texts, references in batches for each in function(completions=texts, answer=references)]

    peer = Peer("rouge-score", lambda: rouge(["rougeL"], pairs)(rouge_scorer), 1)
    return Race(f"compat: ROUGE-L as a reward, {len(pairs)} sentences, {size} a call", ours, [peer])


def races() -> Iterator[Race]:
    predictions, references = translations("wmt22.de-en")
    pairs = list(zip(predictions, references, strict=True))[:512]
    summaries = list(zip(*first_references("summeval"), strict=True))[:100]
    yield sacrebleu_race("corpus_bleu, WMT22", lambda module: [module.corpus_bleu(predictions, [references]).score])
    for function in ("sentence_bleu", "sentence_chrf", "sentence_ter"):
        yield sacrebleu_race(f"{function}, 512 sentences", sentences(function, pairs))
    yield rouge_race("RougeScorer.score, ROUGE-1, 512 sentences", rouge(["rouge1"], pairs))
    every = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    yield rouge_race("RougeScorer.score, four types stemmed, 100 summaries", rouge(every, summaries, stem=True))
    for size in (1, 8, 256):
        yield rewards(pairs, size)
