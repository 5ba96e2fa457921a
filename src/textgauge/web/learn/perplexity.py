"""A sentence under an n-gram model that is trained on the request's own text."""

from typing import Annotated, TypedDict

from pydantic import Field

from textgauge.errors import InputError, counted
from textgauge.metrics.likelihood.source import NgramScorer, train_ngrams
from textgauge.render.blocks import Number
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.scoring.explanation import explain
from textgauge.web.learn.limits import LONGEST_DOCUMENT, check_size
from textgauge.web.responses import Body

_MOST_TOKENS = 200
_DISCOUNT = 0.75
_LARGEST_SPELLED = 1e7

TRAINING = """\
the cat sat on the mat
the cat sat on the warm step
the cat sat by the door
the cat slept on the mat
the cat drank the milk
the dog sat on the rug
the dog slept by the fire
the dog ran to the gate
the dog chased the cat
a bird sat on the gate
a bird sang in the garden
the rain fell on the garden
we sat by the fire
we walked the dog in the rain
we gave the cat some milk
she opened the door
she read a book in the garden
he left the book on the step
"""


class Sentence(Body):
    sentence: str
    """The text to score. Line ends count as spaces."""
    training: str = TRAINING
    """The text that the model learns from, a sentence on each line."""
    order: Annotated[int, Field(ge=1, le=5)] = 3
    """The model's n: it sees the n - 1 tokens before."""
    end: bool = True
    """Count the sentence's end as its last token."""
    probabilities: list[Annotated[float, Field(ge=0, le=1)] | None] = Field([])
    """Empty, or one entry for each token that counts: a probability in place of the model's, or null."""


class _Token(TypedDict):
    token: str
    probability: float
    model_probability: float
    surprisal: float
    unseen: bool
    is_end: bool


class PerplexityAnswer(TypedDict):
    value: float | None
    bits_per_token: float
    model_value: float | None
    tokens: list[_Token]
    warnings: list[str]
    html: str


def _large(value: float) -> Number | str:
    if value == float("inf"):
        return "infinite"
    return Number(value, digits=2) if value < _LARGEST_SPELLED else f"{value:.2e}"


def perplexity(asked: Sentence) -> PerplexityAnswer:
    check_size(asked.sentence, "sentence")
    check_size(asked.training, "training", LONGEST_DOCUMENT)
    for place in ("sentence", "training"):
        if not getattr(asked, place).strip():
            raise InputError("there is no text.", place=place, fix="type some.")
    scorer = NgramScorer(train_ngrams(asked.training, "word", asked.order), "word", "kneser-ney", _DISCOUNT)
    tokens = [token.text for token in scorer.tokens(" ".join(asked.sentence.split()))]
    check_size(tokens[:-1], "sentence", _MOST_TOKENS, "words and marks")
    own, unseen = (column.tolist() for column in scorer.model.probabilities([tokens[:-1]], scorer.smooth, _DISCOUNT))
    if not asked.end:
        tokens, own, unseen = tokens[:-1], own[:-1], unseen[:-1]
    if not tokens:
        raise InputError("there is no token.", place="sentence", fix="type a word.")
    edits = asked.probabilities or [None] * len(tokens)
    if len(edits) != len(tokens):
        size = f"{counted(len(tokens), 'token')} {'with' if asked.end else 'without'} its end"
        cause = f"there are {len(edits)}, but the sentence has {size}."
        raise InputError(cause, place="probabilities", fix="give one for each, or null to keep the model's.")
    used = [model if edit is None else edit for model, edit in zip(own, edits, strict=True)]
    result, unedited = (explain("perplexity", {"probabilities": given}) for given in (used, own))
    surprisals = [row[2] for row in result.listings[0].rows]

    tiles = [
        Tile("Perplexity", _large(result.steps[-1].value or 0), "lower is better"),
        Tile("Bits per token", _large(result.parts["bits_per_token"]), f"over {counted(len(tokens), 'token')}"),
        Tile("Blind guessing", str(scorer.model.outcomes), "the perplexity if all tokens were equally likely"),
    ]
    notes = []
    if used != own:
        tiles.insert(1, Tile("Before your edits", _large(unedited.steps[-1].value or 0)))
    if 0 in used:
        notes.append("a probability of 0 calls a token impossible. It happened, so the perplexity is infinite.")
    if any(unseen):
        notes.append(
            f"the model has never seen {counted(sum(unseen), 'token')} here (capitals count). "
            "It treats all unseen tokens as one, with a small probability."
        )
    listed: list[_Token] = [
        {
            "token": token,
            "probability": used[at],
            "model_probability": own[at],
            "surprisal": surprisals[at],
            "unseen": unseen[at],
            "is_end": asked.end and at == len(tokens) - 1,
        }
        for at, token in enumerate(tokens)
    ]
    steps = "\n".join(map(str, result.steps))
    return {
        "value": result.value,
        "bits_per_token": result.parts["bits_per_token"],
        "model_value": unedited.value,
        "tokens": listed,
        "warnings": notes,
        "html": write_tiles(tiles) + write_blocks([] if 0 in used else [steps], notes),
    }
