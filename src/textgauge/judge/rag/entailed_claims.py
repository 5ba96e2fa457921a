"""A local entailment model holds each statement of a response against the sentences that bear on it.

The constants were chosen on half of the labelled data; docs/reference/metrics/faithfulness.md has the evidence.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from textgauge.arrays import Floats
from textgauge.core.claims import Claim, Verdict
from textgauge.judge.rag.evidence import Context, content_keys, content_words, key_of
from textgauge.models.local.batches import stages
from textgauge.text.statements import Statement

Report: TypeAlias = Callable[[float], None]
# Pairs of premise and hypothesis -> a row for each: the probabilities of entailment and of contradiction.
Infer: TypeAlias = Callable[[Sequence[tuple[str, str]], Report], Floats]

_STAGES = (16, 1, 1)  # their usual shares of the time
# Shares of a statement's content words that its closest sentences have.
_NO_CLUE, _SAME_TOPIC, _PLAIN_TO_SEE = 0.25, 1 / 3, 0.5
_CONTRADICTED = 0.9
# support = sigmoid((log-odds of entailment - _CONFLICT * contradiction - _NOVELTY * novelty + _LENIENCE) / _SOFTNESS)
_CONFLICT, _NOVELTY, _LENIENCE, _SOFTNESS = 3.0, 10.0, 3.0, 2.0
_SURE = 1e-6  # a probability counts as no nearer to 0 or 1
_NAME_OR_NUMBER = 3  # new words that a new name or number counts for
_SHORT = 6  # added to a statement's length, so that one new word is not most of a short one


class SplitResponse(NamedTuple):
    statements: Sequence[Statement]
    context: Context
    question: str = ""


@dataclass
class _Trial:
    """A statement, and the best evidence for it so far."""

    statement: Statement
    context: Context
    novelty: float | None  # None leaves the support to the model alone
    evidence: list[int] = field(default_factory=list)  # the sentences to quote
    premise: list[int] = field(default_factory=list)  # the sentences that the model read
    entailment: float = 0.0
    contradiction: float = 0.0
    is_verbatim: bool = False

    @property
    def support(self) -> float:
        if self.is_verbatim or not self.premise:
            return float(self.is_verbatim)
        if self.novelty is None:
            return self.entailment
        entailment = min(max(self.entailment, _SURE), 1 - _SURE)
        doubt = _CONFLICT * self.contradiction + _NOVELTY * self.novelty
        margin = math.log(entailment / (1 - entailment)) - doubt + _LENIENCE
        return 1 / (1 + math.exp(-margin / _SOFTNESS))

    @property
    def is_supported(self) -> bool:
        return self.support >= 0.5

    @property
    def shared(self) -> float:
        return self.context.share_in(self.statement.text, self.evidence)

    def pair(self, positions: Sequence[int]) -> tuple[str, str]:
        return self.context.text(positions), self.statement.text

    @property
    def verdict(self) -> Verdict:
        if self.is_supported:
            return "supported"
        # Models call unrelated texts contradictory, so the evidence must be about the same thing.
        return "contradicted" if self.contradiction >= _CONTRADICTED and self.shared >= _SAME_TOPIC else "not found"

    def claim(self) -> Claim:
        verdict = self.verdict
        quoted = () if verdict == "not found" else self.context.quotes(self.statement.text, self.evidence)
        return Claim(self.statement.text, self.statement.span, verdict, self.support, quoted)


def novelty(statement: Statement, context: Context, question: str) -> float:
    """Roughly the share of its content words that are in neither context nor question. Models overlook one of them."""
    words, asked = content_words(statement.words), content_keys(question)
    new = {word.lower(): word for word in words if not context.has(word) and key_of(word) not in asked}.values()
    names = sum(word[0].isdigit() or (word[0].isupper() and not statement.words.startswith(word)) for word in new)
    return (len(new) + (_NAME_OR_NUMBER - 1) * names) / (len(words) + _SHORT)


@dataclass(frozen=True)
class ClaimChecker:
    infer: Infer
    overlap: bool

    def claims(self, responses: Sequence[SplitResponse], report: Report) -> list[list[Claim]]:
        """Each response's claims. All go through the model together, and only the doubtful ones more than once."""
        trials = [
            [_Trial(own, context, novelty(own, context, question) if self.overlap else None) for own in statements]
            for statements, context, question in responses
        ]
        pending = [trial for own in trials for trial in own]
        for trial in pending:
            same = trial.context.same_as(trial.statement.text)
            trial.is_verbatim = same is not None
            trial.evidence = trial.context.closest(trial.statement.text) if same is None else [same]
        steps = (self._read_closest, self._read_all, self._locate)
        for step, stage in zip(steps, stages(_STAGES, report), strict=True):
            step([trial for trial in pending if not trial.is_verbatim], stage)
        return [[trial.claim() for trial in own] for own in trials]

    def _read_closest(self, trials: Sequence[_Trial], report: Report) -> None:
        self._read([(trial, trial.context.around(trial.evidence)) for trial in trials], report)

    def _read_all(self, trials: Sequence[_Trial], report: Report) -> None:
        """Where words give no clue, as with a paraphrase, the evidence may be anywhere."""
        lost = (trial for trial in trials if not trial.is_supported and trial.shared <= _NO_CLUE)
        self._read([(trial, window) for trial in lost for window in trial.context.windows()], report)

    def _read(self, premises: Sequence[tuple[_Trial, list[int]]], report: Report) -> None:
        """Keep, for each trial, the premise that entails it best."""
        new = [(trial, premise) for trial, premise in premises if premise and premise != trial.premise]
        rows = self.infer([trial.pair(premise) for trial, premise in new], report)
        for (trial, premise), (entailment, contradiction) in zip(new, rows.tolist(), strict=True):
            if entailment >= trial.entailment:
                trial.premise, trial.entailment, trial.contradiction = premise, entailment, contradiction

    def _locate(self, trials: Sequence[_Trial], report: Report) -> None:
        """Find the sentence of the premise that gives the support, where shared words do not show it."""
        vague = [trial for trial in trials if trial.is_supported and trial.shared < _PLAIN_TO_SEE]
        pairs = [trial.pair([position]) for trial in vague for position in trial.premise]
        entailments = iter(self.infer(pairs, report)[:, 0].tolist())
        for trial in vague:
            best, position = max((next(entailments), position) for position in trial.premise)
            if best >= 0.5 or not set(trial.evidence) & set(trial.premise):
                trial.evidence = [position]
