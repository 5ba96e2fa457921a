"""The calculator's API over HTTP on loopback: five candidates against three references, 200 words each."""

import tempfile
from collections.abc import Iterator
from itertools import islice

import sacrebleu
from rouge_score import rouge_scorer

from benchmarks.harness import Peer, Race
from benchmarks.races.overlap import forget_sacrebleu_tokens
from tests.shared import summaries
from tests.web.server import Server
from textgauge.web.calculator.wording import LEXICAL

_WORDS = 200
_TARGET_SECONDS = 0.05
_ROUGE = ["rouge1", "rouge2", "rougeL"]


def _texts() -> tuple[list[str], list[str]]:
    """People's summaries of one story. Where there are too few of that length, those of the next follow."""
    _, groups = summaries("squality")
    texts = dict.fromkeys(text for group in groups for text in group if len(text.split()) >= _WORDS)
    cut = [" ".join(text.split()[:_WORDS]) for text in islice(texts, 8)]
    return cut[:1] + cut[4:], cut[1:4]


def races() -> Iterator[Race]:
    candidates, references = _texts()

    def peers() -> list[float]:
        rouge = [rouge_scorer.RougeScorer(_ROUGE).score_multi(references, each) for each in candidates]
        values = [scores[kind].fmeasure for kind in _ROUGE for scores in rouge]
        scorers = (sacrebleu.sentence_bleu, sacrebleu.sentence_chrf)
        return values + [scorer(each, references).score / 100 for scorer in scorers for each in candidates]

    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder)
        try:
            for title, metrics in (
                ("the page's six metrics", [*_ROUGE, "bleu", "chrf", "meteor"]),
                (f"all {len(LEXICAL)} metrics without a model", list(LEXICAL)),
            ):
                body = {"candidates": candidates, "references": references, "metrics": metrics}

                def ours(body: dict = body) -> list[float]:
                    summary = server.http.post("/api/calculator", json=body | {"tokenize": "ascii"}).json()["summary"]
                    by_name = {spec.partition(":")[0]: each["by_candidate"] for spec, each in summary.items()}
                    return [value for name in (*_ROUGE, "bleu", "chrf") for value in by_name[name]]

                peer = Peer("five of them by the peers", peers, reset=forget_sacrebleu_tokens)
                yield Race(f"Calculator API, {title}", ours, [peer], target_seconds=_TARGET_SECONDS)
        finally:
            server.kill()
