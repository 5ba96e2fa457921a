"""The two kinds of model that give a text's tokens their probabilities."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.core.base_metric import Work
from textgauge.data.writing import encode
from textgauge.errors import InputError
from textgauge.messages import with_options
from textgauge.models.local.batches import Batcher, inference, stages
from textgauge.models.local.causal import CausalModel
from textgauge.models.local.checkpoints import Checkpoint
from textgauge.models.local.ngram import NgramModel, Smoothing
from textgauge.models.local.pieces import Pieces
from textgauge.text.offsets import Token
from textgauge.text.tokenizers import Rule, Tokenizer

Unit: TypeAlias = Literal["word", "whitespace", "char"]

_RULES: dict[Unit, Rule] = {"word": "intl", "whitespace": "whitespace", "char": "char+space"}
_LINE = re.compile(r"[^\r\n]+")
_END = "</s>"
_CHARACTERS_AT_ONCE = 1 << 20


class Scored(NamedTuple):
    logprobs: Floats
    skips_first: bool = False  # the text's first token has no probability
    unknown: int = 0  # tokens that the model has never seen
    # The text's start that has no probability, and so is no part of its length. None where it is not known.
    lead: str | None = ""


class Scorer(Protocol):
    def score(self, texts: Sequence[str], work: Work) -> Iterator[Scored]:
        """One result per text, in order."""

    def tokens(self, text: str) -> list[Token]:
        """The tokens of `text`. `Scored.logprobs` belong to the last of them."""


def _in_blocks(texts: Sequence[str], work: Work) -> Iterator[tuple[Sequence[str], Callable[[float], None]]]:
    """Runs of texts that are small enough to hold, each with the way to report a share of it as done."""
    blocks: list[list[str]] = []
    sizes: list[int] = []
    for text in texts:
        if not blocks or sizes[-1] >= _CHARACTERS_AT_ONCE:
            blocks.append([])
            sizes.append(0)
        blocks[-1].append(text)
        sizes[-1] += len(text) + 1
    return zip(blocks, stages(sizes, work.report), strict=True)


def start_token_of(checkpoint: Checkpoint, pieces: Pieces) -> int:
    """The model's own start token, or else the token that ends a text, after which the next one starts."""
    tokenizer = pieces.tokenizer
    for token in (tokenizer.bos_token_id, checkpoint.config.get("bos_token_id"), tokenizer.eos_token_id):
        if isinstance(token, int) and 0 <= token < len(tokenizer):
            return token
    fix = with_options("add {start_token=false}; the first token of each text is then not scored.")
    raise InputError("it has no token for the start or the end of a text.", place=checkpoint.place, fix=fix)


@dataclass(frozen=True)
class NeuralScorer:
    pieces: Pieces
    model: CausalModel
    batcher: Batcher
    start: int | None
    window: int | None
    stride: int | None

    def score(self, texts: Sequence[str], work: Work) -> Iterator[Scored]:
        for block, report in _in_blocks(texts, work):
            own = self.pieces.ids(block)
            with inference(work.threads):
                sequences = [self._started(ids) for ids in own]
                scored = self.model.log_probabilities(sequences, self.window, self.stride, self.batcher, report)
            for ids, logprobs in zip(own, scored, strict=True):
                if self.start is None:
                    yield Scored(logprobs, len(ids) > 0, lead=self.pieces.spelling(int(ids[0])) if len(ids) else "")
                else:
                    yield Scored(logprobs, lead=self.pieces.spelling(self.start) if len(logprobs) < len(ids) else "")

    def _started(self, ids: Array) -> Array:
        has_one = self.start is None or (len(ids) and ids[0] == self.start)
        return ids if has_one else np.concatenate([np.array([self.start], np.int32), ids])

    def tokens(self, text: str) -> list[Token]:
        return self.pieces.locate(text)


@dataclass(frozen=True)
class NgramScorer:
    model: NgramModel
    unit: Unit
    smooth: Smoothing
    smooth_value: float

    def score(self, texts: Sequence[str], work: Work) -> Iterator[Scored]:
        for block, report in _in_blocks(texts, work):
            lines = [list(_lines(text, self.unit)) for text in block]
            every_line = (line for of_text in lines for line in of_text)
            probabilities, unknown = self.model.probabilities(every_line, self.smooth, self.smooth_value)
            cuts = np.cumsum([sum(len(line) + 1 for line in of_text) for of_text in lines])[:-1]
            with np.errstate(divide="ignore"):  # a tiny smooth_value can round a probability to 0
                logprobs = np.log(probabilities)
            for values, marks in zip(np.split(logprobs, cuts), np.split(unknown, cuts), strict=True):
                yield Scored(values, unknown=int(marks.sum()))
            report(1)

    def tokens(self, text: str) -> list[Token]:
        tokens = []
        for line in _LINE.finditer(text):
            if not line[0].isspace():
                located = Tokenizer(_RULES[self.unit]).locate(line[0])
                tokens += [Token(each.text, line.start() + each.start, line.start() + each.end) for each in located]
                tokens.append(Token(_END, line.end(), line.end()))
        return tokens


def _lines(text: str, unit: Unit) -> Iterator[list[str]]:
    """The tokens of each line that is not blank."""
    split = Tokenizer(_RULES[unit]).split
    return (split(line[0]) for line in _LINE.finditer(text) if not line[0].isspace())


def corpus_digest(text: str, path: str) -> str:
    """The same for a training text however its lines end."""
    lines = [line for line in _LINE.findall(text) if not line.isspace()]
    if not lines:
        raise InputError("this file holds no text to train on.", place=path, fix="put a sentence on each line.")
    return sha256(encode("\n".join(lines))).hexdigest()[:12]


@lru_cache(maxsize=2)
def train_ngrams(text: str, unit: Unit, order: int) -> NgramModel:
    return NgramModel(_lines(text, unit), order)
