"""Whether a response's claims are supported by its context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from textgauge.arrays import Floats
from textgauge.core.base_metric import Work
from textgauge.core.claims import Claim
from textgauge.core.examples import Examples
from textgauge.core.mean import Unscored
from textgauge.core.options import option, options_of
from textgauge.core.response import RESPONSES, Response, Scored
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import InputError
from textgauge.judge.judge_prompt import JudgePrompt
from textgauge.judge.judged_metric import JudgedMetric
from textgauge.judge.model_graded import Models
from textgauge.judge.rag.entailed_claims import ClaimChecker, Report, SplitResponse
from textgauge.judge.rag.evidence import Context, words_of
from textgauge.judge.rag.judged_claims import checked_claims, claims_prompt
from textgauge.messages import Message, SpecOption, Term
from textgauge.metrics.local_model import LocalModelMetric
from textgauge.models.local.batches import inference
from textgauge.models.local.checkpoints import resolve
from textgauge.models.local.entailment import labels_of, load_entailment
from textgauge.text.english import is_foreign
from textgauge.text.languages import language_code
from textgauge.text.statements import Statement, statements_in

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

NO_CLAIMS = Unscored("the response makes no claim")
_NOT_ENGLISH = Unscored("the default model knows only English; name a multilingual model or a judge")
_TOLD_ALONE = 6  # words of a sentence, whose language then counts apart from the response's
_LOCAL_OPTIONS = ("model", "revision", "dtype", "overlap")


@dataclass(frozen=True, kw_only=True)
class Faithfulness(JudgedMetric, LocalModelMetric):
    """The share of a response's claims that its context supports, by a local entailment model or a chat model.

    Formula: supported claims / all claims, averaged over the responses that make a claim. The part `weakest` is the
    lowest support of any claim in a response.
    Range: 0 to 1. Higher is better.
    Blind to: whether the context is true, and what the response leaves out.
    Canonical scorer: none. ragas's metric of this name has the same formula, with a chat model's claims.
    Reference: Es et al. (2023), arXiv:2309.15217; Laban et al. (2022), arXiv:2111.09525.

    >>> Faithfulness().score(["It leaves at noon. It is free."], contexts=[["It leaves at noon."]]).value
    0.5
    """

    name = "faithfulness"
    needs = ("contexts",)
    traits: ClassVar[Traits] = Traits(RESPONSES, parts={"weakest": FRACTION})

    model: str | None = option(None, f"An entailment model's hub name or folder; by default {DEFAULT_MODEL}.")
    judge: Models | None = option(None, "A chat model to ask instead, as in openai:NAME. A list of them is a panel.")  # type: ignore[assignment]
    overlap: bool = option(True, "Lower a claim's support for words that its context lacks.")
    lang: str | None = option(None, "The language of the texts. The default model refuses any but English.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.judge is not None:
            declared = options_of(type(self))
            if given := [name for name in _LOCAL_OPTIONS if getattr(self, name) != declared[name].default]:
                cause = f"{given[0]} is for a local entailment model, and judge replaces that with a chat model."
                raise InputError(cause, place=self.name, fix="leave one of them out.")
        elif self.lang and language_code(self.lang) != "en" and self._is_default_model:
            fix = Message("name a multilingual entailment model with ", SpecOption("model"), ", or use ")
            cause = f'the default model knows only English, and the language is "{self.lang}".'
            raise InputError(cause, place=self.name, fix=Term("multilingual", fix, SpecOption("judge"), "."))

    @property
    def _is_default_model(self) -> bool:
        return (self.model or DEFAULT_MODEL).removeprefix("hf:").lower() == DEFAULT_MODEL.lower()

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        unused = ("judge",) if self.judge is None else (*_LOCAL_OPTIONS, "lang")
        return {name: text for name, text in super().spelled_options(defaults=defaults).items() if name not in unused}

    def fitted(self, examples: Examples) -> Self:
        return self._resolved()

    def fitting(self) -> None:
        return None

    def _resolved(self) -> Self:
        if self.judge is not None:
            return self
        checkpoint = resolve(DEFAULT_MODEL if self.model is None else self.model, self.revision)
        labels_of(checkpoint)  # the wrong kind of model is refused before its weights are downloaded
        return replace(self, model=checkpoint.name, revision=checkpoint.revision)

    def ask(self, response: Response) -> JudgePrompt | Unscored:
        return claims_prompt(response) if response.text.strip() else NO_CLAIMS

    def score_reply(self, response: Response, reply: dict[str, Any]) -> Scored | Unscored:
        return _scored(checked_claims(reply["claims"], response.text, response.contexts))

    def score_responses(self, responses: Sequence[Response], work: Work) -> Sequence[float | Scored | Unscored]:
        if self.judge is not None:
            return super().score_responses(responses, work)
        context_of = cache(Context)  # responses often share one
        statements = list(map(self._statements, responses))
        scorable = [
            SplitResponse(own, context_of(response.contexts), response.question or "")
            for own, response in zip(statements, responses, strict=True)
            if not isinstance(own, Unscored)
        ]
        claims = iter(self._resolved().claim_checker(work.threads).claims(scorable, work.report))
        return [own if isinstance(own, Unscored) else _scored(next(claims)) for own in statements]

    def _statements(self, response: Response) -> list[Statement] | Unscored:
        statements = statements_in(response.text, response.question)
        if self._is_default_model:
            context = "\n".join(response.contexts)
            jargon = set(words_of(context.lower()))
            sentences = (own.words for own in statements if len(own.words.split()) >= _TOLD_ALONE)
            if is_foreign(context) or any(is_foreign(text, jargon) for text in (response.text, *sentences)):
                return _NOT_ENGLISH
        return statements or NO_CLAIMS

    def claim_checker(self, threads: int) -> ClaimChecker:
        """The model loads only once a claim needs it."""
        checkpoint = self.checkpoint

        def infer(pairs: Sequence[tuple[str, str]], report: Report) -> Floats:
            if not pairs:
                return np.zeros((0, 2))
            model = load_entailment(checkpoint, *self.loading)
            with inference(threads):
                return model.probabilities(pairs, self.batcher([self]), report)

        return ClaimChecker(infer, self.overlap)


def _scored(claims: Sequence[Claim]) -> Scored | Unscored:
    if not claims:
        return NO_CLAIMS
    supported = sum(claim.is_supported for claim in claims)
    formula = f"supported claims / claims = {supported} / {len(claims)}"
    return Scored(supported / len(claims), {"weakest": min(claim.support for claim in claims)}, formula, claims=claims)
