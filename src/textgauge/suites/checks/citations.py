"""Each id that an answer cites was retrieved, and its passage supports the sentence that cites it."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import regex
from pydantic import Field

from textgauge.core.base_metric import Work
from textgauge.core.claims import Claim
from textgauge.core.examples import Examples
from textgauge.core.mean import Unscored
from textgauge.core.response import Scored
from textgauge.data.json_text import LimitError
from textgauge.errors import ExampleError, InputError, counted, shown
from textgauge.grouping import grouped
from textgauge.judge.rag.faithfulness import NO_CLAIMS, Faithfulness
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import CheckedClaim, Evidence, Trial, Verdict
from textgauge.suites.checks.measured import Measured, context_of
from textgauge.text.offsets import Span
from textgauge.text.statements import sentence_spans, statements_in

_IN_BRACKETS = r"\[\^?([^\[\]\n]*[^\[\]\s][^\[\]\n]*)\](?!\()"  # but not the text of a Markdown link
_BETWEEN_IDS = regex.compile(r"\s*[,;]\s*")
_SHOWN = 80  # characters of a sentence

Outcome = Literal["supported", "contradicted", "not found", "not retrieved", "no claim"]


@dataclass(frozen=True)
class _Sentence:
    span: Span  # in the answer
    claim: str  # what it says, made to stand alone; empty if it asserts nothing
    ids: tuple[str, ...]

    def questions(self) -> Iterator[tuple[str, ...]]:
        """The ids to hold it against: all together, each alone, and all but each."""
        yield self.ids
        if len(self.ids) > 1:
            for cited in self.ids:
                yield (cited,)
                yield self.without(cited)

    def without(self, cited: str) -> tuple[str, ...]:
        return tuple(other for other in self.ids if other != cited)


@dataclass(frozen=True)
class _Reading:
    """An answer's cited sentences, and the passage of each retrieved id. It is None where only the id is known."""

    sentences: Sequence[_Sentence]
    passages: Mapping[str, str | None]

    def questions(self) -> list[tuple[_Sentence, tuple[str, ...]]]:
        known = (own for own in self.sentences if all(self.passages.get(cited) is not None for cited in own.ids))
        return [(own, ids) for own in known if own.claim for ids in dict.fromkeys(own.questions())]


class Citations(Measured):
    """Each id that this pattern's group finds in the answer was retrieved, and supports its sentence.

    Where a sentence cites several, they must support it together, and each must be enough alone or be needed.
    """

    value: str | Literal[True] = True
    model: str | None = Field(default=None, description="The entailment model, as for the metric faithfulness.")
    required: bool = Field(default=True, description="An answer that cites nothing fails.")

    @cached_property
    def metric(self) -> Faithfulness:
        return Faithfulness(model=self.model, judge=None if self.judge is None else self.chosen_judge())

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        try:
            return regex.compile(_IN_BRACKETS if self.value is True else self.value)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(f"{shown(self.value)} is not a valid pattern: {error}.", fix="mend it.") from None

    def prepare(self) -> None:
        if not self._pattern.groups:
            raise InputError("the pattern has no group for the id.", fix=r"put it in parentheses, as in '\[(\w+)\]'.")
        for key in self.model_fields_set & {"expected", "expected_from", "field", "reasoning"}:
            raise InputError(f"{key} has no meaning for {self.kind}.", fix="leave it out.")
        super().prepare()

    @property
    def may_read_expected(self) -> bool:
        return False

    def earlier_trials(self, trial: Trial) -> Sequence[Trial]:
        return ()

    def _examples(self, trials: Sequence[Trial]) -> Examples:
        """One for each sentence and set of passages."""
        asked = [
            (sentence.claim, [reading.passages[cited] for cited in ids])
            for reading in map(self._read, trials)
            for sentence, ids in reading.questions()
        ]
        return Examples([claim for claim, _ in asked], contexts=[passages for _, passages in asked])

    def judge_jobs(self, trials: Sequence[Trial]) -> list[Any]:
        return self.metric.jobs(self._examples([trial for trial in trials if not self.lack(trial)]))

    def check_together(self, trials: Sequence[Trial]) -> list[Verdict] | None:
        with suppress(ExampleError, LimitError, TimeoutError):
            return self._verdicts(trials)
        return None

    def _verdicts(self, trials: Sequence[Trial]) -> list[Verdict]:
        examples = self._examples(trials)
        results = iter(self.metric.results(examples, Work()) if len(examples) else ())
        verdicts = []
        for trial, reading in zip(trials, map(self._read, trials), strict=True):
            weakest = {question: _weakest(next(results)) for question in reading.questions()}
            verdicts.append(self._verdict(trial.answer, reading, weakest))
        return verdicts

    def check(self, trial: Trial) -> Verdict:
        try:
            return self._verdicts([trial])[0]
        except TimeoutError:
            return self.out_of_time()
        except (ExampleError, LimitError) as error:
            return Verdict(None, error.cause)

    def _read(self, trial: Trial) -> _Reading:
        passages = _passages(trial.reply.retrieved_ids, context_of(trial))
        return _Reading(list(self._sentences(trial.answer, passages)), passages)

    def _sentences(self, answer: str, retrieved: Mapping[str, object]) -> Iterator[_Sentence]:
        """A citation belongs to the sentence that it stands in or after, or to the one whose line it opens."""
        kept: list[int] = []  # the place in the answer of each character that is no citation
        marks: list[tuple[int, list[str]]] = []
        position = 0
        for found in self._pattern.finditer(answer, timeout=self.usual_time_limit):
            if ids := [cited for group in found.groups() if group for cited in _ids(group, retrieved)]:
                kept += range(position, position + len(answer[position : found.start()].rstrip(" ")))
                marks.append((len(kept), ids))
                position = found.end()
        kept += range(position, len(answer))
        text = "".join(answer[at] for at in kept)
        spans, statements = list(sentence_spans(text)), statements_in(text)
        cited_in: dict[Span | None, dict[str, None]] = {}
        for place, ids in marks:
            cited_in.setdefault(_sentence_at(text, spans, place), {}).update(dict.fromkeys(ids))
        for span, distinct in cited_in.items():
            if span is None:
                yield _Sentence(Span(0, len(answer)), "", tuple(distinct))
                continue
            claim = " ".join(own.text for own in statements if span.start <= own.span.start < span.end)
            yield _Sentence(Span(kept[span.start], kept[span.end - 1] + 1), claim, tuple(distinct))

    def _verdict(
        self, answer: str, reading: _Reading, weakest: Mapping[tuple[_Sentence, tuple[str, ...]], Claim | Unscored]
    ) -> Verdict:
        if not reading.sentences:
            return Verdict(not self.required, "cites nothing")
        entries: list[CheckedClaim] = []
        faults, errors = [], []
        for sentence in reading.sentences:
            found = {ids: result for (own, ids), result in weakest.items() if own is sentence}
            words = answer[sentence.span.start : sentence.span.end]
            unknown = [cited for cited in sentence.ids if cited not in reading.passages]
            outcomes: dict[str, Outcome] = dict.fromkeys(unknown, "not retrieved")
            faults += [f"{cited} was not retrieved" for cited in unknown]
            if not unknown:
                if unscored := _why_unscored(sentence, found):
                    errors.append(unscored)
                    continue
                outcomes = {cited: _outcome(sentence, cited, found) for cited in sentence.ids}
                faults += [
                    f"{cited} {_FAULTS[outcome]} {shown(words, _SHOWN)}{_reason(found[cited,])}"
                    for cited, outcome in outcomes.items()
                    if outcome in _FAULTS
                ]
            start, end = sentence.span
            for cited, outcome in outcomes.items():
                evidence = _evidence(found, cited, sentence)
                entries.append(
                    CheckedClaim(id=cited, text=words, start=start, end=end, verdict=outcome, evidence=evidence)
                )
        details = {"citations": entries}
        if faults:
            return Verdict(False, "; ".join(dict.fromkeys(faults)), details=details)
        if any(own.claim for own in reading.sentences) and all(entry["verdict"] == "no claim" for entry in entries):
            errors = errors or ["no claim was found in any sentence that cites"]
        if errors:
            return Verdict(None, "; ".join(dict.fromkeys(errors)), details=details)
        return Verdict(True, f"{counted(len(entries), 'citation')}, each retrieved and supporting", details=details)


_FAULTS = {"contradicted": "contradicts", "not found": "does not support"}
# The least supported claim of a sentence, by the ids that it was held against.
_Found = Mapping[tuple[str, ...], Claim | Unscored]


def _weakest(result: Scored | Unscored) -> Claim | Unscored:
    return result if isinstance(result, Unscored) else min(result.claims, key=lambda claim: claim.support)


def _why_unscored(sentence: _Sentence, found: _Found) -> str | None:
    if sentence.claim and not found:
        return "the reply's context does not have one passage for each of its retrieved_ids"
    return next((own.reason for own in found.values() if isinstance(own, Unscored) and own != NO_CLAIMS), None)


def _outcome(sentence: _Sentence, cited: str, found: _Found) -> Outcome:
    def supports(ids: tuple[str, ...]) -> bool:
        return isinstance(claim := found.get(ids), Claim) and claim.is_supported

    alone = found.get((cited,))
    if not any(isinstance(claim, Claim) for claim in found.values()):
        return "no claim"
    if supports((cited,)) or (supports(sentence.ids) and not supports(sentence.without(cited))):
        return "supported"
    return alone.verdict if isinstance(alone, Claim) else "not found"


def _reason(claim: Claim | Unscored) -> str:
    return f": {claim.reason}" if claim.reason else ""


def _evidence(found: _Found, cited: str, sentence: _Sentence) -> list[Evidence]:
    """The places in this id's passage."""
    for ids in ((cited,), sentence.ids):
        if isinstance(claim := found.get(ids), Claim) and claim.evidence:
            own = (quote for quote in claim.evidence if ids[quote.passage] == cited)
            return [Evidence(start=quote.span.start, end=quote.span.end, text=quote.text) for quote in own]
    return []


def _ids(cited: str, retrieved: Mapping[str, object]) -> list[str]:
    """Several may share a pair of brackets, as in [1, 2]."""
    cited = cited.strip()
    return [cited] if cited in retrieved else list(filter(None, _BETWEEN_IDS.split(cited)))


def _sentence_at(text: str, spans: Sequence[Span], place: int) -> Span | None:
    following = bisect_left([span.start for span in spans], place)
    opens_line = following < len(spans) and "\n" not in text[place : spans[following].start]
    if opens_line and (not following or "\n" in text[spans[following - 1].end : place]):
        return spans[following]
    return spans[max(following - 1, 0)] if spans else None


def _passages(ids: Any, context: Any) -> dict[str, str | None]:
    """By id: the context's own keys or ids, else the retrieved ids in their order, else numbers from 1."""
    named = None if ids is None else list(map(as_text, ids if isinstance(ids, list | dict) else [ids]))
    listed = context if isinstance(context, list) else [] if context is None else [context]
    pairs: list[tuple[str, Any]] = []
    if isinstance(context, dict) and (named is None or not context.keys().isdisjoint(named)):
        pairs = list(context.items())
    elif listed and all(isinstance(passage, dict) and passage.get("id") is not None for passage in listed):
        pairs = [(as_text(passage["id"]), passage) for passage in listed]
    if named is None:
        pairs = pairs or [(str(number), passage) for number, passage in enumerate(listed, 1)]
    elif len(named) == len(listed) and {cited for cited, _ in pairs}.isdisjoint(named):
        pairs = list(zip(named, listed, strict=True))
    texts = {cited: "\n\n".join(map(as_text, own)) for cited, own in grouped(pairs).items()}
    return {cited: texts.get(cited) for cited in named or texts}
