"""A local entailment model holds each statement of a response against the sentences that bear on it.

The constants were chosen on the tuning half of the labelled data; docs/metrics/faithfulness.md has the evidence.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from textgauge.arrays import Floats
from textgauge.core.claims import Claim, Verdict
from textgauge.judge.rag.evidence import Context, content_keys, content_words, key_of
from textgauge.models.local.batches import stages
from textgauge.text.statements import Statement

Report = Callable[[float], None]
# Pairs of premise and hypothesis -> for each, the probabilities of entailment and of contradiction.
Infer = Callable[[Sequence[tuple[str, str]], Report], Floats]

_STAGES = (6, 3, 1, 1, 1)  # the usual shares of the time
_FEW_SHARED, _SOME_SHARED = 0.2, 0.5  # of a statement's content words
_CONTRADICTED = 0.9
_SURE = 1e-6  # a probability counts as no nearer to 0 or 1
# support = sigmoid((log-odds of entailment - _NOVELTY * novelty + _LENIENCE) / _SOFTNESS)
_NOVELTY, _LENIENCE, _SOFTNESS = 10.0, 2.0, 2.0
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
    novelty: float
    evidence: list[int] = field(default_factory=list)
    entailment: float = 0.0
    contradiction: float = 0.0
    is_verbatim: bool = False
    window: list[int] = field(default_factory=list)  # a wider stretch that entails it better than `evidence` does

    @property
    def support(self) -> float:
        if self.is_verbatim or not self.context.sentences:
            return float(self.is_verbatim)
        entailment = min(max(self.entailment, _SURE), 1 - _SURE)
        margin = math.log(entailment / (1 - entailment)) - _NOVELTY * self.novelty + _LENIENCE
        return 1 / (1 + math.exp(-margin / _SOFTNESS))

    @property
    def is_supported(self) -> bool:
        return self.support >= 0.5

    @property
    def shared(self) -> float:
        return self.context.share_in(self.statement.text, self.evidence)

    def pair(self, positions: Sequence[int]) -> tuple[str, str]:
        return self.context.text(positions), self.statement.text

    def claim(self) -> Claim:
        verdict: Verdict = "contradicted" if self.contradiction >= _CONTRADICTED else "not found"
        if self.is_supported:
            verdict = "supported"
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
    knows_contradiction: bool  # a model with two labels is asked about the statement's denial instead
    overlap: bool

    def claims(self, responses: Sequence[SplitResponse], report: Report) -> list[list[Claim]]:
        """Each response's claims. All go through the model together, and only the doubtful ones more than once."""
        trials = [
            [
                _Trial(statement, context, novelty(statement, context, question) if self.overlap else 0.0)
                for statement in own
            ]
            for own, context, question in responses
        ]
        pending = [trial for own in trials for trial in own if trial.context.sentences]
        steps = (self._read_closest, self._read_wider, self._read_all, self._locate, self._contradict)
        for step, stage in zip(steps, stages(_STAGES, report), strict=True):
            step([trial for trial in pending if not trial.is_verbatim], stage)
        return [[trial.claim() for trial in own] for own in trials]

    def _read_closest(self, trials: Sequence[_Trial], report: Report) -> None:
        for trial in trials:
            same = trial.context.same_as(trial.statement.text)
            trial.is_verbatim = same is not None
            trial.evidence = trial.context.closest(trial.statement.text) if same is None else [same]
        asked = [trial for trial in trials if trial.evidence and not trial.is_verbatim]
        for trial, row in zip(asked, self.infer([trial.pair(trial.evidence) for trial in asked], report), strict=True):
            trial.entailment, trial.contradiction = row.tolist()

    def _read_wider(self, trials: Sequence[_Trial], report: Report) -> None:
        """A statement may draw on more sentences, or on one whose subject is in the sentence before."""
        doubtful = (trial for trial in trials if trial.entailment < 0.5 and trial.evidence)
        self._read([(trial, trial.context.widened(trial.statement.text, trial.evidence)) for trial in doubtful], report)

    def _read_all(self, trials: Sequence[_Trial], report: Report) -> None:
        """Where words give no clue, as with a paraphrase, the evidence may be anywhere."""
        lost = (trial for trial in trials if trial.entailment < 0.5 and trial.shared <= _FEW_SHARED)
        self._read([(trial, window) for trial in lost for window in trial.context.windows()], report)

    def _read(self, windows: Sequence[tuple[_Trial, list[int]]], report: Report) -> None:
        new = [(trial, window) for trial, window in windows if set(window) != set(trial.evidence)]
        rows = self.infer([trial.pair(window) for trial, window in new], report)
        for (trial, window), entailment in zip(new, rows[:, 0].tolist(), strict=True):
            if entailment > trial.entailment:
                trial.entailment, trial.window = entailment, window

    def _locate(self, trials: Sequence[_Trial], report: Report) -> None:
        """Find the supporting sentence of a window, where shared words do not show it."""
        vague = [trial for trial in trials if trial.window and trial.is_supported and trial.shared < _SOME_SHARED]
        pairs = [trial.pair([position]) for trial in vague for position in trial.window]
        entailments = iter(self.infer(pairs, report)[:, 0].tolist())
        for trial in vague:
            best, position = max((next(entailments), position) for position in trial.window)
            trial.evidence = [position] if best >= 0.5 or not trial.evidence else trial.evidence

    def _contradict(self, trials: Sequence[_Trial], report: Report) -> None:
        """Models call unrelated texts contradictory, so the evidence must be about the same thing."""
        related = []
        for trial in trials:
            if trial.is_supported or trial.shared < _SOME_SHARED:
                trial.contradiction = 0.0
            elif not self.knows_contradiction:
                related.append(trial)
        denials = [
            (trial.context.text(trial.evidence), f"It is not true that {trial.statement.text}") for trial in related
        ]
        for trial, entailment in zip(related, self.infer(denials, report)[:, 0].tolist(), strict=True):
            trial.contradiction = entailment
