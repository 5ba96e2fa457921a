"""Where a judge's answer is far from the raters'."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from textgauge.grouping import grouped
from textgauge.ratings.records import OUTCOMES, WINNER, Rating, Vote
from textgauge.studies.judge_run import StoredVerdict
from textgauge.studies.round import Round

_DIGITS = 9


@dataclass(frozen=True)
class Disagreement:
    """On one criterion of one response, or on one pair. The answers are in words."""

    item: str
    system_a: str
    system_b: str
    criterion: str
    judge: str
    answer: str
    reason: str
    raters: Mapping[str, str]
    distance: float  # from the raters' mean, as a share of the scale


@dataclass(frozen=True)
class Misjudged:
    n_compared: int  # a judge's answers that a rater gave too
    disagreements: Sequence[Disagreement]  # the widest first

    @classmethod
    def of(cls, compared: Iterable[Disagreement | None]) -> "Misjudged":
        listed = list(compared)
        return cls(len(listed), sorted(filter(None, listed), key=lambda found: (-found.distance, -len(found.raters))))


def misjudged_scores(round: Round, verdicts: Iterable[StoredVerdict], ratings: Iterable[Rating]) -> Misjudged:
    """A point or more from the raters' mean; on a yes-or-no criterion, against their majority."""
    given = grouped(((row.item, row.system, row.criterion), row) for row in ratings)
    criteria = {criterion.name: criterion for criterion in round.rubric.criteria}

    def compared() -> Iterator[Disagreement | None]:
        for item, system, _, judge, record in verdicts:
            criterion, score = criteria[record["criterion"]], record["score"]
            if score is None or not (rows := given.get((item, system, criterion.name))):
                continue
            mean = fmean(row.score for row in rows)
            gap = _rounded(abs(score - mean))
            if not (_side(score) * _side(mean) < 0 if criterion.yes_no else gap >= 1):
                yield None
                continue
            raters = {row.rater: criterion.write_score(row.score) for row in rows}
            answer, share = criterion.write_score(score), gap / (criterion.scale[1] - criterion.scale[0])
            yield Disagreement(item, system, "", criterion.name, judge, answer, record["reason"] or "", raters, share)

    return Misjudged.of(compared())


def misjudged_picks(verdicts: Iterable[StoredVerdict], votes: Iterable[Vote]) -> Misjudged:
    """Another pick than the raters' on balance. A judge whose two orders disagree has picked a tie."""
    given = grouped((turned[:3], turned) for vote in votes for turned in (vote, vote.turned()))

    def compared() -> Iterator[Disagreement | None]:
        for (item, a, b, judge), records in grouped((verdict[:4], verdict.record) for verdict in verdicts).items():
            winners = {record["winner"] or "" for record in records}
            if "" in winners or not (rows := given.get((item, a, b))):
                continue
            winner, mean = winners.pop() if len(winners) == 1 else "tie", fmean(vote.p_a for vote in rows)
            if _side(OUTCOMES[winner]) == _side(mean):
                yield None
                continue
            words: dict[str | None, str] = {"a": a, "b": b, "tie": "tie"}
            reason = "\n".join(
                f"With {words[own['shown_first']]} as A, it picked {words[own['winner']]}. {own['reason'] or ''}"
                for own in records
            )
            raters = {vote.rater: words[vote.winner] for vote in rows}
            yield Disagreement(item, a, b, WINNER, judge, words[winner], reason, raters, abs(OUTCOMES[winner] - mean))

    return Misjudged.of(compared())


def _rounded(number: float) -> float:
    return round(number, _DIGITS)


def _side(share: float) -> int:
    return (_rounded(share) > 0.5) - (_rounded(share) < 0.5)
