"""What the overlap metrics' explanations share: n-gram matches with their places, and common steps."""

from collections import deque
from collections.abc import Sequence

from textgauge.core.explanation import Against, Count, Match, RawExplanation, Step, figure
from textgauge.kernels.overlap import ngrams
from textgauge.text.offsets import Span, Token


def matched_ngrams(ours: Sequence[Token], theirs: Sequence[Token], n: int) -> list[tuple[int, int]]:
    """Where matched n-grams start on each side. The k-th occurrence in one text goes with the k-th in the other."""
    free: dict[tuple[str, ...], deque[int]] = {}
    for start, gram in enumerate(ngrams([token.text for token in theirs], n)):
        free.setdefault(gram, deque()).append(start)
    grams = enumerate(ngrams([token.text for token in ours], n))
    return [(start, free[gram].popleft()) for start, gram in grams if free.get(gram)]


def ngram_matches(
    ours: Sequence[Token], theirs: Sequence[Token], n: int, kind: str, joiner: str = " "
) -> tuple[list[Match], Count]:
    matches = [
        Match(
            joiner.join(token.text for token in ours[i : i + n]),
            (Span(ours[i].start, ours[i + n - 1].end),),
            (Span(theirs[j].start, theirs[j + n - 1].end),),
            kind,
        )
        for i, j in matched_ngrams(ours, theirs, n)
    ]
    return matches, Count(kind, len(matches), max(len(ours) - n + 1, 0), max(len(theirs) - n + 1, 0))


def f_step(name: str, precision: float, recall: float, beta: float, value: float) -> Step:
    p, r, weight = figure(precision), figure(recall), figure(beta**2)
    if beta == 1:
        return Step(name, "2 P R / (P + R)", f"2 × {p} × {r} / ({p} + {r})", value)
    filled = f"(1 + {weight}) × {p} × {r} / ({weight} × {p} + {r})"
    return Step(name, "(1 + beta²) P R / (beta² P + R)", filled, value)


def best_step(name: str, values: Sequence[float]) -> Step:
    return Step(name, "the best over the references", f"max({', '.join(map(figure, values))})", max(values))


def best_of(name: str, prediction: str, tokens: Sequence[Token], against: Sequence[Against]) -> RawExplanation:
    """For a metric whose value is that of the best reference."""
    values = [reference.value or 0 for reference in against]
    steps = [best_step(name, values)] if len(values) > 1 else []
    return RawExplanation(prediction, max(values), tokens, against, steps)
