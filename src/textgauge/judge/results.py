"""A grade and a preference, each joined from the answers of every judge and repeat."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NotRequired, TypedDict, TypeVar

from textgauge.core.to_json import jsonable
from textgauge.grouping import grouped
from textgauge.judge.panel import Answer, AnswerRecord
from textgauge.results import Presentable
from textgauge.rounding import write_number
from textgauge.rubrics.rubric import Rubric

POINTS = {"A": 1.0, "tie": 0.5, "B": 0.0}  # for the response that is called A


class GradeRecord(TypedDict):
    scored: bool
    error: str | None
    overall: float | None
    scores: dict[str, float]
    reasons: dict[str, str]
    summary: Any
    extra: dict[str, Any]  # whatever else the judge replied
    reply: str
    answers: list[AnswerRecord]


class PreferenceRecord(TypedDict):
    scored: bool
    error: str | None
    winner: str | None
    confidence: str | None
    consistent: bool | None
    length_a: int
    length_b: int
    answers: list[AnswerRecord]
    grades: NotRequired[list[GradeRecord]]


class BatchRecord(TypedDict):
    format: str
    n: int
    n_scored: int
    unscored: dict[str, int]  # by cause
    warnings: list[str]
    results: list[GradeRecord | PreferenceRecord]


def _mean_over_judges(values: Iterable[tuple[str, float]]) -> float:
    """Each judge has one say, however many of its repeats could be used."""
    return fmean(map(fmean, grouped(values).values()))


class Grade(Presentable):
    """One response's scores. With a panel or repeats they are means, and the texts are the first usable answer's."""

    def __init__(self, rubric: Rubric, answers: Sequence[Answer]) -> None:
        self.answers = list(answers)
        self.criteria = list(rubric.names)
        read = [(answer.model, answer.reading) for answer in answers if answer.reading]
        first = next((answer for answer in answers if answer.reading), answers[0])
        self.scored = bool(read)
        self.partial = 0 < len(read) < len(answers)  # some judges or repeats gave nothing usable
        self.error = first.error
        self.prompt = first.prompt
        self.reply = first.reply
        self.scores = dict(first.reading.scores) if first.reading else {}
        if len(read) > 1:
            for name in rubric.names:
                self.scores[name] = _mean_over_judges((judge, reading.scores[name]) for judge, reading in read)
        self.overall = float(rubric.weighted_mean(self.scores)) if read else None
        self.reasons = dict(first.reading.reasons) if first.reading else {}
        self.extra = dict(first.reading.extra) if first.reading else {}
        self.summary = self.extra.pop("summary", None)
        self.warnings: list[str] = []

    def to_dict(self) -> GradeRecord:
        return {
            "scored": self.scored,
            "error": self.error,
            "overall": self.overall,
            "scores": dict(self.scores),
            "reasons": dict(self.reasons),
            "summary": jsonable(self.summary),
            "extra": jsonable(self.extra),
            "reply": self.reply,
            "answers": [answer.to_dict() for answer in self.answers],
        }

    def __repr__(self) -> str:
        if not self.scored:
            return f"unscored: {self.error}"
        lines = (f"{name} = {score:g}  {self.reasons[name]}".rstrip() for name, score in self.scores.items())
        return "\n  ".join([f"overall = {write_number(self.overall, 2)}", *lines])


class Preference(Presentable):
    """Which of two responses is better. `answers` alternate: A shown first, then B shown first.

    Each judge and repeat votes with both orders, and orders that disagree are a tie. The side with more votes wins.
    """

    def __init__(self, a: str, b: str, answers: Sequence[Answer], grades: Sequence[Grade] = ()) -> None:
        self.length_a, self.length_b = len(a), len(b)
        self.answers = list(answers)
        self.grades = list(grades)  # of A and of B, where each was first graded alone
        votes = [
            (straight.model, POINTS[straight.reading.winner], 1 - POINTS[swapped.reading.winner])
            for straight, swapped in zip(answers[::2], answers[1::2], strict=True)
            if straight.reading and straight.reading.winner and swapped.reading and swapped.reading.winner
        ]
        self.scored = bool(votes)
        self.partial = 0 < 2 * len(votes) < len(answers)
        faults = [f"a response could not be graded alone: {grade.error}" for grade in grades if not grade.scored]
        self.error = None if votes else next(filter(None, [*faults, *(answer.error for answer in answers)]))
        self.winner: str | None = None
        self.confidence: str | None = None
        self.consistent: bool | None = None
        self.warnings: list[str] = []
        if votes:
            points = _mean_over_judges((judge, one if one == other else 0.5) for judge, one, other in votes)
            self.winner = "tie" if abs(points - 0.5) < 1e-9 else "A" if points > 0.5 else "B"
            self.consistent = all(one == other for _, one, other in votes)
            unanimous = self.consistent and len({one for _, one, _ in votes}) == 1
            self.confidence = "high" if unanimous else "low" if self.winner == "tie" else "medium"

    def to_dict(self) -> PreferenceRecord:
        record: PreferenceRecord = {
            "scored": self.scored,
            "error": self.error,
            "winner": self.winner,
            "confidence": self.confidence,
            "consistent": self.consistent,
            "length_a": self.length_a,
            "length_b": self.length_b,
            "answers": [answer.to_dict() for answer in self.answers],
        }
        for at, answer in enumerate(record["answers"]):
            answer["shown_first"] = "B" if at % 2 else "A"
        if self.grades:
            record["grades"] = [grade.to_dict() for grade in self.grades]
        return record

    def __repr__(self) -> str:
        if not self.scored:
            return f"unscored: {self.error}"
        outcome = "a tie" if self.winner == "tie" else f"{self.winner} wins"
        return f"{outcome}, with {self.confidence} confidence" + ("" if self.consistent else " (the orders disagree)")


Result = TypeVar("Result", bound=Grade | Preference)


class Batch(list[Result], Presentable):
    """A list of results that says how many were scored."""

    def __init__(self, results: Iterable[Result], cautions: Iterable[str] = ()) -> None:
        super().__init__(results)
        self.n = len(self)
        self.n_scored = sum(result.scored for result in self)
        self.unscored = dict(Counter(str(result.error) for result in self if not result.scored))
        self.warnings = list(cautions)
        if self.unscored:
            reasons = ", ".join(f"{reason} ({count})" for reason, count in self.unscored.items())
            self.warnings.append(f"judge: {self!r}; the rest could not be: {reasons}.")
        if partial := sum(result.partial for result in self):
            self.warnings.append(f"judge: {partial} of {self.n} results lack some judge's or repeat's answer.")

    def to_dict(self) -> BatchRecord:
        return {
            "format": "textgauge.judged/1",
            "n": self.n,
            "n_scored": self.n_scored,
            "unscored": self.unscored,
            "warnings": self.warnings,
            "results": [result.to_dict() for result in self],
        }

    def __repr__(self) -> str:
        return f"{self.n_scored} of {self.n} scored"
