"""A study's results, worked out as the commands do. Each says what it waits for while it cannot be given."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Literal

from textgauge.errors import InputError
from textgauge.judge.audit import Audit, audit_rows
from textgauge.judge.calibration.calibration import Calibration, calibrations
from textgauge.judge.calibration.labels import read_labels, subject_of
from textgauge.judge.tables import VERDICTS, rows_of
from textgauge.ratings.agreement import Agreement
from textgauge.ratings.ranking import Ranking
from textgauge.ratings.reading import read_ratings
from textgauge.ratings.records import Ratings, Scheme, Votes
from textgauge.ratings.sides import as_ratings
from textgauge.ratings.summary import Summary
from textgauge.ratings.votes import read_votes
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.store.database import Store
from textgauge.studies.judge_run import VerdictRow, audit_records, judged_records, stored_verdicts
from textgauge.studies.misjudged import Misjudged, misjudged_picks, misjudged_scores
from textgauge.studies.round import find_round
from textgauge.studies.stored import load_study

LEVEL = 0.95
_EPSILON = 0.2  # as for experts
_NOT_RUN = "waiting for the judge to be run."
_NOTHING_SHARED = "waiting for something that both a rater and the judge have scored."


class WaitingError(InputError):
    """There is too little data so far."""


class StudyResults:
    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.study = load_study(store, name)
        self.round = find_round(store, name)

    def has(self, kind: str) -> bool:
        """Whether there are "ratings" or "votes", or raters have been asked for them."""
        asked = self.round and {"score": "ratings", "pick": "votes"}[self.round.task]
        return kind == asked or len(self.study.tables[kind]) > 0

    @cached_property
    def ratings(self) -> Ratings:
        if not len(self.study.tables["ratings"]):
            raise WaitingError("waiting for a rater's first score.")
        return read_ratings([self.study.tables["ratings"]], self.study.scheme)

    @cached_property
    def votes(self) -> Votes:
        if not len(self.study.tables["votes"]):
            raise WaitingError("waiting for a rater's first pick.")
        return read_votes([self.study.tables["votes"]])

    @cached_property
    def _judged(self) -> list[VerdictRow]:
        return judged_records(self.store, self.round) if self.round else []

    @property
    def has_verdicts(self) -> bool:
        return bool(self._judged)

    @property
    def judged(self) -> list[VerdictRow]:
        if not self.has_verdicts:
            raise WaitingError(_NOT_RUN)
        return self._judged

    @cached_property
    def probed(self) -> list[VerdictRow]:
        votes = self.votes.rows if len(self.study.tables["votes"]) else []
        if not (records := audit_records(self.store, self.round, votes) if self.round else []):
            raise WaitingError("waiting for the judge to be run with an audit.")
        return records

    def summary(self) -> Summary:
        return Summary(self.ratings)

    def ranking(self) -> Ranking:
        return Ranking(self.votes, DEFAULT_SEED)

    def agreement(self) -> Agreement:
        ratings = self.ratings if self.has("ratings") else as_ratings(self.votes)
        if max(Counter((row.item, row.system, row.criterion) for row in ratings.rows).values()) < 2:
            raise WaitingError("waiting for two raters to answer the same item. That takes items that overlap.")
        result = Agreement(ratings)
        if self.has("ratings") and self.has("votes"):
            result.warnings.append("the study's votes are left out.")
        return result

    def audit(self) -> list[Audit]:
        rows = rows_of(self.probed, "the judge's verdicts")
        assert self.round
        return audit_rows(rows, (), None, self.round.rubric.scale, LEVEL)

    def misjudged(self) -> Misjudged:
        if not (self.round and (verdicts := stored_verdicts(self.store, self.round, ["rating"]))):
            raise WaitingError(_NOT_RUN)
        if self.round.task == "pick":
            found = misjudged_picks(verdicts, self.votes.rows)
        else:
            found = misjudged_scores(self.round, verdicts, self.ratings.rows)
        if not found.n_compared:
            raise WaitingError(_NOTHING_SHARED)
        return found

    def calibration(self) -> list[Calibration]:
        """Of each judge that has scored something that a rater has too."""
        judged, picking = self.judged, self.round is not None and self.round.task == "pick"
        item: Literal["id", "item"] = "id" if picking else "item"
        who: Literal["judge", "rater"] = "judge" if picking else "rater"
        answer: Literal["winner", "score"] = "winner" if picking else "score"
        people = [self.study.tables["votes" if picking else "ratings"].under(VERDICTS)]
        rated = {row.item for row in (self.votes if picking else self.ratings).rows}
        results, scheme = [], Scheme() if picking else self.study.scheme
        for judge in dict.fromkeys(
            record[who] for record in judged if record[item] in rated and record[answer] is not None
        ):
            own = rows_of([record for record in judged if record[who] == judge], "the judge's scores")
            labels = read_labels([own], people, scheme, sides_given=False)
            keys = {subject_of(verdict) for verdict in labels.verdicts if not math.isnan(verdict.score)}
            if not keys.isdisjoint(map(subject_of, labels.labels)):
                results += calibrations(replace(labels, joins=[]), _EPSILON, LEVEL, DEFAULT_SEED)
        if not results:
            raise WaitingError(_NOTHING_SHARED)
        return results
