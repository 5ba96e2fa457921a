"""CIDEr and self-BLEU."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean

from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from pycocoevalcap.cider.cider import Cider

import textgauge as tg
from benchmarks.harness import Peer, Race
from tests.shared import e2e, lines
from textgauge.text.captions import CaptionTokenizer


def cider() -> Iterator[Race]:
    """The peer is always given tokens: its own tokeniser needs Java. Both sides count the frequencies in each run."""
    predictions, references = e2e("slug")
    split = CaptionTokenizer()
    ours, theirs = list(map(split, predictions)), [list(map(split, group)) for group in references]

    def canonical() -> list[float]:
        return [Cider().compute_score(dict(enumerate(theirs)), {k: [text] for k, text in enumerate(ours)})[0]]

    yield Race(
        "CIDEr on E2E, from tokens",
        lambda: [float(tg.score("cider:tokenize=none", ours, theirs, threads=1))],
        [Peer("pycocoevalcap", canonical, 50)],
    )
    yield Race(
        "CIDEr on E2E, from raw text",
        lambda: [float(tg.score("cider", predictions, references, threads=1))],
        [Peer("pycocoevalcap, from tokens", canonical)],
    )


def self_bleu(texts: list[str]) -> list[float]:
    return [float(tg.score("self_bleu:tokenize=none", texts, threads=1))]


def nltk_self_bleu(texts: list[str]) -> list[float]:
    words, smooth = [text.split() for text in texts], SmoothingFunction().method1
    return [
        fmean(sentence_bleu(words[:k] + words[k + 1 :], own, smoothing_function=smooth) for k, own in enumerate(words))
    ]


def races() -> Iterator[Race]:
    yield from cider()
    files = ["de-en/ref.A", "de-en/ref.B", "de-en/source", "en-de/ref.A", "en-de/source"]
    texts = [text for name in files for text in lines(f"translation/wmt22.{name}.txt")][:10_000]
    yield Race(
        "Self-BLEU of 200 texts", lambda: self_bleu(texts[:200]), [Peer("NLTK", lambda: nltk_self_bleu(texts[:200]))]
    )
    for size in (1_000, 10_000):
        yield Race(f"Self-BLEU of {size:,} texts", partial(self_bleu, texts[:size]), [])
