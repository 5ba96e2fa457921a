"""BLEU, chrF and ROUGE, from lists of strings to the value."""

import json
from collections.abc import Iterator, Sequence
from statistics import fmean

import bleuscore
import fastchrf
import sacrebleu
from rouge_score import rouge_scorer
from rouge_score_rs import rouge_scorer as rouge_scorer_rs
from sacrebleu.tokenizers import tokenizer_13a, tokenizer_re, tokenizer_zh

import textgauge as tg
from benchmarks.harness import Peer, Race, Run, command
from tests.shared import lines, shared_path, summaries


def values(specs: Sequence[str], predictions: list[str], references: list[str], threads: int = 1) -> Run:
    return lambda: [score.value for score in tg.evaluate(specs, predictions, references, threads=threads).values()]


def forget_sacrebleu_tokens() -> None:
    for tokenizer in (tokenizer_13a.Tokenizer13a, tokenizer_re.TokenizerRegexp, tokenizer_zh.TokenizerZh):
        tokenizer.__call__.cache_clear()


def first_references(name: str) -> tuple[list[str], list[str]]:
    predictions, references = summaries(name)
    return predictions, [group[0] for group in references]


def translations(pair: str, system: str = "Online-W") -> tuple[list[str], list[str]]:
    return lines(f"translation/{pair}/systems/{system}.txt"), lines(f"translation/{pair}/ref.A.txt")


def rouge(title: str, name: str, kinds: list[str], stem: bool, targets: tuple[float | None, float]) -> Iterator[Race]:
    predictions, references = first_references(name)

    def means(scores: list[dict]) -> list[float]:
        return [fmean(score[kind].fmeasure for score in scores) for kind in kinds]

    def canonical() -> list[float]:
        return means(list(map(rouge_scorer.RougeScorer(kinds, use_stemmer=stem).score, references, predictions)))

    def native() -> list[float]:
        return means(rouge_scorer_rs.RougeScorer(kinds, use_stemmer=stem).score_batch(references, predictions))

    def ours(rule: str) -> Run:
        return values([f"{kind}:stem={stem},tokenize={rule}" for kind in kinds], predictions, references)

    # The default tokeniser keeps letters that the peers drop, so they are checked against tokenize=ascii.
    peers = [Peer("rouge-score-rs", native, targets[1], expected=ours("ascii"))]
    if targets[0]:
        peers.insert(0, Peer("rouge-score", canonical, targets[0], expected=ours("ascii")))
    for rule in ("ascii", "unicode"):
        yield Race(f"{title}, tokenize={rule}", ours(rule), peers)


def bleu(pair: str, system: str, rule: str, targets: Sequence[float | None] = (None, None)) -> Race:
    predictions, references = translations(pair, system)
    grouped = [[reference] for reference in references]

    def canonical() -> list[float]:
        return [sacrebleu.corpus_bleu(predictions, [references], tokenize=rule).score / 100]

    def native() -> list[float]:
        return [bleuscore.compute(grouped, predictions, ref_len_method="closest")["bleu"]]

    peers = [Peer("sacrebleu", canonical, targets[0], reset=forget_sacrebleu_tokens)]
    if rule == "13a":
        peers.append(Peer("bleuscore", native, targets[1]))
    return Race(f"BLEU on {pair}", values([f"bleu:tokenize={rule}"], predictions, references), peers)


def chrf(pair: str, system: str, targets: Sequence[float | None] = (None, None)) -> Race:
    predictions, references = translations(pair, system)
    batches = [[text] for text in predictions], [[text] for text in references]
    peers = [
        Peer("sacrebleu", lambda: [sacrebleu.corpus_chrf(predictions, [references]).score / 100], targets[0]),
        # fastchrf has no corpus score, so its sentence scores are checked against ours.
        Peer(
            "fastchrf",
            lambda: [scores[0][0] / 100 for scores in fastchrf.pairwise_chrf(*batches)],
            targets[1],
            tolerance=1e-6,
            expected=lambda: tg.score("chrf", predictions, references).per_example,
        ),
    ]
    return Race(f"chrF on {pair}", values(["chrf"], predictions, references), peers)


def whole_command() -> Race:
    folder = shared_path("translation/wmt22.en-de")
    system, reference = folder / "systems/Online-W.txt", folder / "ref.A.txt"

    def ours() -> list[float]:
        output = command("textgauge", "score", system, "-r", reference, "-m", "bleu", "-m", "chrf", "--threads", 1)
        return [float(line.split()[1]) for line in output.splitlines() if line.startswith(("bleu ", "chrf "))]

    def theirs() -> list[float]:
        return json.loads(command("sacrebleu", reference, "-i", system, "-m", "bleu", "chrf", "-b"))

    title = "The whole command, BLEU and chrF with intervals"
    return Race(title, ours, [Peer("sacrebleu, without intervals", theirs, 3.5)])


def two_threads(title: str, specs: list[str], pairs: tuple[list[str], list[str]]) -> Race:
    # Distinct string objects, as a real corpus has, so that they do not all sit in the cache.
    predictions, references = ([f"{texts[i % len(texts)]} {i}" for i in range(200_000)] for texts in pairs)
    one = Peer("one thread", values(specs, predictions, references), 1.7, tolerance=0)
    return Race(f"Two threads, {title} on 200,000 pairs", values(specs, predictions, references, 2), [one], seconds=10)


def races() -> Iterator[Race]:
    three = ["rouge1", "rouge2", "rougeL"]
    yield from rouge("ROUGE-1, 2, L on REALSumm", "realsumm", three, False, (200, 2))
    yield from rouge("ROUGE-1, 2, L, Lsum on REALSumm, stemmed", "realsumm", [*three, "rougeLsum"], True, (200, 2))
    yield from rouge("ROUGE-1, 2, L on the long books", "long_books", three, False, (None, 1.5))
    yield bleu("wmt22.en-de", "Online-W", "13a", (40, 6))
    yield chrf("wmt22.en-de", "Online-W", (75, 25))
    for pair, rule in (("wmt22.en-ru", "13a"), ("wmt22.en-zh", "zh")):
        yield bleu(pair, "Online-B", rule)
        yield chrf(pair, "Online-B")
    yield whole_command()
    yield two_threads("BLEU", ["bleu"], translations("wmt22.en-de"))
    yield two_threads("chrF", ["chrf"], translations("wmt22.en-de"))
    yield two_threads("ROUGE-1, 2, L", three, first_references("realsumm"))
