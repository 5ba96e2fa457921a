"""Where the probabilities come from: the examples themselves, a causal language model, or an n-gram model."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.fitting import Fitting, Sampling
from textgauge.core.options import option, options_of, read_option_file, state
from textgauge.data.writing import encode
from textgauge.errors import ExampleError, InputError
from textgauge.messages import with_options
from textgauge.metrics.likelihood.samples import LIKELIHOOD, refuse_unused_numbers, require_texts
from textgauge.metrics.local_model import LocalModelMetric
from textgauge.models.local.batches import Batcher, inference, stages
from textgauge.models.local.causal import CausalModel, load_causal_model
from textgauge.models.local.checkpoints import Checkpoint, resolve
from textgauge.models.local.loading import check_causal
from textgauge.models.local.ngram import NgramModel, Smoothing
from textgauge.models.local.pieces import Pieces, context_length, plain_pieces
from textgauge.text.offsets import Token
from textgauge.text.tokenizers import Rule, Tokenizer

Unit: TypeAlias = Literal["word", "whitespace", "char"]

_RULES: dict[Unit, Rule] = {"word": "intl", "whitespace": "whitespace", "char": "char+space"}
_LINE = re.compile(r"[^\r\n]+")
_END = "</s>"
_CHARACTERS_AT_ONCE = 1 << 20

Source = Literal["given", "model", "ngram"]

DEFAULT_MODEL = "openai-community/gpt2"

_SMOOTH_VALUES = {"kneser-ney": 0.75, "add-k": 1.0}
_OPTIONS: Mapping[Source, tuple[str, ...]] = {
    "model": ("model", "revision", "dtype", "window", "stride", "start_token"),
    "ngram": ("train", "tokenize", "order", "smooth", "smooth_value"),
}
_IN_WORDS: Mapping[Source, str] = {
    "given": "the examples' own probabilities",
    "model": with_options("a causal language model ({model=NAME})"),
    "ngram": with_options("an n-gram model ({train=FILE})"),
}


class Scored(NamedTuple):
    logprobs: Floats
    skips_first: bool = False  # the text's first token has no probability
    unknown: int = 0  # tokens that the model has never seen
    # The text's start that has no probability, and so is no part of its length. None where it is not known.
    lead: str | None = ""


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
        """One result per text, in order."""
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
        """The tokens of `text`. `Scored.logprobs` belong to the last of them."""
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
                tokens += [
                    Token(sample.text, line.start() + sample.start, line.start() + sample.end) for sample in located
                ]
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


@dataclass(frozen=True, kw_only=True)
class SourcedMetric(LocalModelMetric):
    model: str | None = option(None, f"A causal model's hub name or folder; for plain texts, {DEFAULT_MODEL}.")
    window: int | None = option(None, "The most tokens that the model reads at once; by default all it can.", low=1)
    stride: int | None = option(None, "How far the window moves each time; by default half its size.", low=1)
    start_token: bool = option(True, "Put the model's start token first, so that the first token is scored too.")
    train: str | None = option(None, "A text file to train an n-gram model on, in place of model.")
    tokenize: Unit = option(
        "word", "The n-gram model's tokens: words and punctuation, what spaces part, or characters."
    )
    order: int = option(3, "The n-gram model's n.", low=1, high=32)
    smooth: Smoothing = option("kneser-ney", "How the n-gram model gives probability to what it has not seen.")
    smooth_value: float | None = option(None, "The discount for kneser-ney (0.75), or the k of add-k (1).", low=0)
    start: tuple[int, str] | None = state(None)  # the start token's id and spelling
    train_digest: str | None = state(None)

    @property
    def source(self) -> Source:
        """Only final once the metric is fitted, which names the default model if the examples need one."""
        return "ngram" if self.train is not None else "given" if self.model is None else "model"

    def fitted(self, examples: Examples) -> Self:
        samples = LIKELIHOOD.of(examples)
        if self.source == "given" and all(sample.logprobs is None for sample in samples):
            refuse_unused_numbers(samples)
            return replace(self, model=DEFAULT_MODEL).fitted(examples)
        self._refuse_idle_options()
        if self.source != "given":
            require_texts(samples, _IN_WORDS[self.source] + " is to score it")
            return self._with_model() if self.source == "model" else self._with_ngrams()
        for index, sample in enumerate(samples):
            if sample.logprobs is None:
                fix = with_options(
                    "give every example its probabilities, or name one model to score all the texts: {model=NAME}."
                )
                raise ExampleError("this example has no probabilities, but others do.", "predictions", index, fix=fix)
        return self

    def fitting(self) -> Fitting | None:
        return Sampling(LIKELIHOOD, joins_each_chunk=False) if self.source == "given" else None

    def _idle_options(self) -> dict[str, Source]:
        """The options of the other sources."""
        return {name: source for source, names in _OPTIONS.items() if source != self.source for name in names}

    def _refuse_idle_options(self) -> None:
        for name, source in self._idle_options().items():
            if getattr(self, name) != options_of(type(self))[name].default:
                cause = f"{name} is an option of " + _IN_WORDS[source] + ", but this run uses " + _IN_WORDS[self.source]
                self._refuse(cause + ".", f"leave {name} out, or choose that source alone.")

    def _refuse(self, cause: str, fix: str) -> NoReturn:
        raise InputError(cause, place=self.name, fix=fix)

    def _with_model(self) -> Self:
        name = str(self.model)
        if Path(name).is_file():
            self._refuse(
                f'the model "{name}" is a file.',
                with_options("give a model's folder; for n-grams, write {train}.", train=name),
            )
        checkpoint = resolve(name, self.revision)
        check_causal(checkpoint)
        longest = context_length(checkpoint)
        window = self.window or longest
        stride = self.stride or (window and max(window // 2, 1))
        if window and longest and window > longest:
            self._refuse(
                f'"{name}" reads at most {longest} tokens at once.',
                with_options("use {window} or less.", window=longest),
            )
        if stride and stride > (window or 0):
            fix = (
                with_options("use {stride} or less, as the window is {}.", window, stride=window)
                if window
                else "give a window too."
            )
            self._refuse(with_options("{stride} would leave tokens unscored.", stride=stride), fix)
        start = None
        if self.start_token:
            pieces = plain_pieces(checkpoint, self.trust_remote_code)
            start = (token := start_token_of(checkpoint, pieces)), pieces.spelling(token)
        return replace(
            self, model=checkpoint.name, revision=checkpoint.revision, window=window, stride=stride, start=start
        )

    def _with_ngrams(self) -> Self:
        value = _SMOOTH_VALUES[self.smooth] if self.smooth_value is None else self.smooth_value
        if not 0 < value <= (1 if self.smooth == "kneser-ney" else 1e9):
            fix = "give a discount above 0 and up to 1 for kneser-ney, or a k above 0 for add-k."
            self._refuse(f"smooth_value cannot be {value:g}.", fix)
        digest = corpus_digest(read_option_file(str(self.train)), str(self.train))
        return replace(self, smooth_value=value, train_digest=digest)

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        """A signature leaves out the options of the other sources, which had no part in the score."""
        idle = self._idle_options() if defaults else {}
        return {name: value for name, value in super().spelled_options(defaults=defaults).items() if name not in idle}

    @property
    def facts(self) -> Mapping[str, str]:
        facts: dict[str, str] = {"source": self.source}
        if self.source == "model":
            facts["start"] = "none" if self.start is None else self.start[1]
        elif self.train_digest is not None:
            facts["train_sha256"] = self.train_digest
        return facts

    @property
    def batch_key(self) -> Hashable:
        """Perplexity, bpc and bpb from one source are the same rows."""
        options = tuple(getattr(self, name) for name in _OPTIONS.get(self.source, ()))
        return SourcedMetric, options, self.loading if self.source == "model" else None

    @classmethod
    def scorer(cls, batch: Sequence[Self]) -> NeuralScorer | NgramScorer | None:
        """None where the examples bring their probabilities."""
        metric = batch[0]
        if metric.source == "ngram":
            model = train_ngrams(read_option_file(str(metric.train)), metric.tokenize, metric.order)
            return NgramScorer(model, metric.tokenize, metric.smooth, metric.smooth_value or 0)
        if metric.source == "given":
            return None
        checkpoint = metric.checkpoint
        return NeuralScorer(
            plain_pieces(checkpoint, metric.trust_remote_code),
            load_causal_model(checkpoint, *metric.loading),
            cls.batcher(batch),
            metric.start[0] if metric.start else None,
            metric.window,
            metric.stride,
        )
