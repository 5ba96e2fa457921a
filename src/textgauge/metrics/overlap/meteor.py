"""METEOR."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, ClassVar, Literal, Self

import numpy as np

from textgauge.arrays import Array, Number, power, quotient
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Listing, Match, RawExplanation, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import FRACTION, Scale, Traits
from textgauge.errors import InputError, suggest
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import OURS, THEIRS
from textgauge.kernels.pairwise import NUMBERS
from textgauge.kernels.stages import STAGES, Link, StagedAlignment, chunks
from textgauge.messages import with_options
from textgauge.metrics.overlap.base import OverlapMetric, empty_texts, runs_together, unsplit_scripts
from textgauge.metrics.overlap.explaining import best_of
from textgauge.text import wordnet
from textgauge.text.characters import CharClass
from textgauge.text.languages import language_code
from textgauge.text.offsets import Token
from textgauge.text.pairs import TextPairs
from textgauge.text.porter import porter_stem
from textgauge.text.stemming import PORTER, Stemmer, stemmer_for
from textgauge.text.tokenizers import Tokenizer
from textgauge.text.treebank import locate_words, space_words

_PARTS = {"precision": FRACTION, "recall": FRACTION, "penalty": Scale(0, 1, higher_is_better=False, percent=True)}
_AVERAGED = 1 + len(_PARTS)
_WORDS_REMEMBERED = 1 << 16
_PAIRS_WORTH_A_THREAD = 20_000  # each thread asks Python for its words' synonyms again


@dataclass(frozen=True, kw_only=True)
class Meteor(OverlapMetric, MeanMetric):
    """Words matched exactly, by stem or as synonyms, with a penalty for matches that are out of order.

    As in NLTK, synonyms are looked up for stems, so `big` does not match `large`; `stages=exact+synonym` looks up the
    words themselves. Nothing is downloaded. Languages other than English are stemmed with the `languages` extra.

    Formula: F x (1 - gamma x (chunks / matches)^beta), where F = P R / (alpha P + (1 - alpha) R) and a chunk is a
    run of matches that are adjacent in both texts. Each example takes its best reference; then the mean.
    Range: 0 to 1, higher is better. Identical texts score just under 1, as they are one chunk.
    Blind to: phrases that mean the same, and word sense. As in NLTK, synonyms are looked up after stemming,
    which hides those whose stem is not a word.
    Canonical scorer: NLTK, with WordNet 3.0. The Java tool Meteor 1.5 is another metric, with far lower scores.
    Reference: Banerjee and Lavie (2005), METEOR: An Automatic Metric for MT Evaluation.

    >>> round(Meteor().score(["the cars stopped"], ["the auto stopped"]).value, 4)
    0.9815
    """

    name = "meteor"
    traits: ClassVar[Traits] = Traits(TEXT, FRACTION, _PARTS)
    folding = Summing
    fast_path = True
    usual: ClassVar[Mapping[str, str]] = {"tokenize": "treebank"}

    alpha: float = option(0.9, "The weight of recall in F; precision has the rest.", low=0, high=1)
    beta: float = option(3.0, "The power of the share of chunks in the penalty.", low=0)
    gamma: float = option(0.5, "The largest penalty.", low=0, high=1)
    stages: str | tuple[str, ...] | None = option(
        None, "Which of exact+stem+synonym run, in that order. If left out, all that the language has."
    )
    tokenize: Literal["auto", "treebank", "zh", "char", "whitespace", "none"] = option(
        "auto",
        "treebank splits as NLTK's word_tokenize does, zh and char as for BLEU; whitespace and none take your own "
        "tokens. auto goes by the references' script.",
    )
    lang: str = option("en", "The language to stem. Only English has synonyms.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_field("lang", language_code(self.lang))
        self._set_field(
            "stages", "+".join(self._language_stages if self.stages is None else self._checked(self.stages))
        )

    def _checked(self, given: str | tuple[str, ...]) -> list[str]:
        stages = re.findall(r"[^+,\s]+", (given if isinstance(given, str) else "+".join(given)).lower())
        for stage in stages or [""]:
            if stage not in STAGES:
                fix = suggest(stage, STAGES, "join some of exact, stem and synonym, as in stages=exact+stem.")
                raise InputError(f'"{stage}" is not a stage.', place=self.name, fix=fix)
            if stage != "exact" and stage not in self._language_stages:
                fix = with_options("use {stages}, or leave stages out.", stages="+".join(self._language_stages))
                cause = with_options("there is no {} stage for {lang}.", stage, lang=self.lang)
                raise InputError(cause, place=self.name, fix=fix)
        if stages != (ordered := [stage for stage in STAGES if stage in stages]):
            fix = with_options("write {stages}.", stages="+".join(ordered))
            raise InputError("the stages run once each, in a fixed order.", place=self.name, fix=fix)
        return stages

    @property
    def _language_stages(self) -> tuple[str, ...]:
        return STAGES if self.lang == "en" else STAGES[:2] if stemmer_for(self.lang) else STAGES[:1]

    @property
    def running(self) -> list[str]:
        """The stages that run."""
        return str(self.stages).split("+")

    @property
    def _stemmer(self) -> Stemmer | None:
        return stemmer_for(self.lang) if "stem" in self.running else None

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if not defaults and tuple(self.running) == STAGES:
            del spelled["stages"]
        return spelled

    @property
    def facts(self) -> Mapping[str, str]:
        facts = self._stemmer.facts if self._stemmer else {}
        return {**facts, "wordnet": wordnet.VERSION} if "synonym" in self.running else facts

    def alignment(self) -> StagedAlignment:
        """A kernel that remembers the stems and synonyms of the words that it met last."""
        porter = self._stemmer == PORTER
        stem = porter_stem if porter else self._stemmer  # unlike ROUGE, METEOR stems three-letter words too
        remembered = lru_cache(_WORDS_REMEMBERED)
        synonyms = remembered(wordnet.synonyms) if "synonym" in self.running else None
        return StagedAlignment("exact" in self.running, remembered(stem) if stem else None, synonyms, porter)

    @property
    def _is_treebank(self) -> bool:
        """Under "auto" too: the fast path declines the examples that need another rule."""
        return self.tokenize in ("treebank", "auto")

    @property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.tokenize if self.tokenize in ("zh", "char") else "whitespace", lowercase=True)

    def locate(self, text: str) -> list[Token]:
        return locate_words(text) if self._is_treebank else self._tokenizer.locate(text)

    def formula(self, matches: Number, chunks: Number, ours: Number, theirs: Number) -> dict[str, Number]:
        """The value and its steps, from the counts of each pair."""
        precision, recall = quotient(matches, ours), quotient(matches, theirs)
        f = quotient(precision * recall, self.alpha * precision + (1 - self.alpha) * recall)
        penalty = self.gamma * power(quotient(chunks, matches), self.beta) * (matches > 0)
        return {"value": (1 - penalty) * f, "precision": precision, "recall": recall, "penalty": penalty, "f": f}

    def _numbers(self, table: Sequence[Number]) -> dict[str, Number]:
        exact, stem, synonym, chunks = table[NUMBERS:]
        return self.formula(exact + stem + synonym, chunks, table[OURS], table[THEIRS])

    def counter(self) -> CountOne | None:
        plan = Plan(self._tokenizer, space_words if self._is_treebank else None)
        return plan.pairwise(self.alignment(), CharClass.UNSPACED)

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float]:
        return max(map(self._numbers, pairs), key=lambda numbers: numbers["value"])

    # A row: the value and its parts, then the matches of each stage and the chunks.

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        space = cache(space_words)  # the slowest step, and systems share their references
        return [metric._rows(TEXT.of(examples), space, work) for metric, examples in jobs]

    def _rows(self, pairs: TextPairs, space: Callable[[str], str], work: Work) -> Rows:
        spaced = pairs.map(space) if self._is_treebank else pairs
        threads = min(work.threads, 1 + len(pairs.references) // _PAIRS_WORTH_A_THREAD)
        lengths = self.alignment().run(spaced, self._tokenizer, CharClass.UNSPACED, threads)
        numbers, counts = self._numbers(list(lengths.table)), lengths.table[NUMBERS:]
        table = np.vstack([*(numbers[name] for name in ("value", *_PARTS)), counts])
        flags = empty_texts(pairs, lengths.prediction_length, lengths.reference_length)
        advice = {"Chinese": with_options("Use {tokenize=zh}")}
        flags |= unsplit_scripts(
            pairs, runs_together(lengths), self.tokenize, advice, with_options("Use {tokenize=char}")
        )
        return Rows(table[:, pairs.best(numbers["value"])].T, flags=flags)

    def summands(self, values: Array) -> Array:
        return super().summands(values[:, :_AVERAGED])

    def each(self, values: Array) -> Numbers:
        return super().each(values[:, :_AVERAGED])

    def details(self, values: Array) -> dict[str, Any]:
        *matches, chunks = map(int, values[:, _AVERAGED:].sum(axis=0))
        return {"matches": {stage: matches[STAGES.index(stage)] for stage in self.running}, "chunks": chunks}

    def explanation(self, example: Examples) -> RawExplanation:
        prediction, references = TEXT.of(example).example(0)
        ours = self.locate(prediction)
        return best_of("METEOR", prediction, ours, [_against(self, ours, text) for text in references])


def _against(metric: Meteor, ours: list[Token], reference: str) -> Against:
    theirs = metric.locate(reference)
    links = metric.alignment().links([token.text for token in ours], [token.text for token in theirs])
    matches = [_match(ours[i], theirs[j], stage) for i, j, stage in links]
    rows = [
        (number, " ".join(ours[i].text for i, _, _ in chunk), " ".join(theirs[j].text for _, j, _ in chunk))
        for number, chunk in enumerate(chunks(links), 1)
    ]
    steps = _steps(metric, links, len(rows), len(ours), len(theirs))
    count = Count("words", len(matches), len(ours), len(theirs))
    listings = [Listing("chunks", ("chunk", "prediction", "reference"), rows)] if rows else []
    return Against(reference, steps[-1].value, theirs, matches, [count], steps, listings)


def _match(ours: Token, theirs: Token, stage: str) -> Match:
    unit = ours.text if ours.text == theirs.text else f"{ours.text} ~ {theirs.text}"
    return Match(unit, (ours.span,), (theirs.span,), stage)


def _steps(metric: Meteor, links: list[Link], chunk_count: int, ours: int, theirs: int) -> list[Step]:
    matches = len(links)
    by_stage = " + ".join(str(sum(link.stage == stage for link in links)) for stage in metric.running)
    found = Step("matches", " + ".join(metric.running), by_stage, matches)
    if not matches:
        return [found, Step("METEOR", "0 without matches", "0", 0.0)]
    counts = np.array([[matches], [chunk_count], [ours], [theirs]], dtype=np.float64)
    numbers = {name: float(value[0]) for name, value in metric.formula(*counts).items()}
    p, r, f, penalty = (figure(numbers[name]) for name in ("precision", "recall", "f", "penalty"))
    mean = f"{p} × {r} / ({figure(metric.alpha)} × {p} + {figure(1 - metric.alpha)} × {r})"
    disorder = f"{figure(metric.gamma)} × ({chunk_count} / {matches})^{figure(metric.beta)}"
    return [
        found,
        Step("P", "matches / the prediction's words", f"{matches} / {ours}", numbers["precision"]),
        Step("R", "matches / the reference's words", f"{matches} / {theirs}", numbers["recall"]),
        Step("F", "P R / (alpha P + (1 - alpha) R)", mean, numbers["f"]),
        Step("penalty", "gamma × (chunks / matches)^beta", disorder, numbers["penalty"]),
        Step("METEOR", "F × (1 - penalty)", f"{f} × (1 - {penalty})", numbers["value"]),
    ]
