"""Test judges against people's labels: their rates and mistakes, which is better, and the floors."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from textgauge.arrays import Mask
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, shown, suggest, warn
from textgauge.judge.judge import Judge
from textgauge.judge.labelled import LABELLED, Labelled
from textgauge.judge.material import check_contexts, reasoning_warnings
from textgauge.judge.panel import Progress, part_of
from textgauge.judge.results import Grade
from textgauge.judge.tables import naming_rows
from textgauge.messages import Option
from textgauge.ratings.records import to_json
from textgauge.ratings.tables import Rows
from textgauge.results import Presentable
from textgauge.rounding import write_number
from textgauge.rubrics.rubric import Criterion, Rubric
from textgauge.stats.detection import Detection, balanced_accuracy_p
from textgauge.stats.intervals import check_level
from textgauge.stats.significance import holm

FORMAT = "textgauge.judge-test/1"
MISJUDGED_FORMAT = "textgauge.misjudged/1"
HELD_OUT = 0.5

_FEW_LABELS = 20  # of one kind; the interval of a rate is then some 40 points wide
_TIE = "as many answers say pass as fail"


@dataclass(frozen=True)
class Rule:
    """How a judge's grade becomes a pass or a fail."""

    criterion: Criterion
    pass_mark: float | None  # None for a yes-or-no criterion

    @classmethod
    def of(cls, rubric: Rubric, name: str | None, pass_mark: float | None) -> "Rule":
        criteria = {criterion.name: criterion for criterion in rubric.criteria}
        if len(criteria) > 1 and name is None:
            cause = f'the rubric "{rubric.name}" has several criteria, and a label is about one.'
            raise InputError(cause, fix=f"choose from {quoted(criteria)} with " + Option("criterion") + ".")
        if len(criteria) > 1 and name not in criteria:
            cause = f'the rubric "{rubric.name}" has no criterion "{name}".'
            raise InputError(cause, place=Option("criterion"), fix=suggest(str(name), criteria))
        criterion = criteria.get(name or "", rubric.criteria[0])
        if criterion.yes_no:
            return cls(criterion, None)
        if pass_mark is None:
            cause = f'"{criterion.name}" is scored from {criterion.write_scale()}, and a label is a pass or a fail.'
            fix = "give the lowest score that passes with " + Option("pass_mark") + ", or make its scale yes/no."
            raise InputError(cause, fix=fix)
        if not criterion.allows(pass_mark) or pass_mark == criterion.scale[0]:
            cause = f'"{criterion.name}" is scored from {criterion.write_scale()}, so {shown(pass_mark)} parts nothing.'
            raise InputError(cause, place=Option("pass_mark"), fix="give the lowest score that passes.")
        return cls(criterion, pass_mark)

    def passes(self, grade: Grade) -> bool | None:
        """None if it is unscored. A panel or repeats decide by their mean."""
        if not grade.scored:
            return None
        score = round(grade.scores[self.criterion.name], 12)
        if self.pass_mark is not None:
            return score >= self.pass_mark
        return None if score == 0.5 else score > 0.5


@dataclass(frozen=True)
class Misjudged:
    """A row that is not held out, on which the judge did not give people's label."""

    id: str
    label: bool
    verdict: bool | None  # None if it is unscored
    reason: str  # the judge's, or why there is no verdict
    question: str | None
    response: str


@dataclass(frozen=True)
class Candidate:
    """One judge. In every rate, a pass is positive and an unscored row counts as misjudged."""

    n: int
    n_scored: int
    unscored: Mapping[str, int]  # by cause
    all_rows: Detection
    held_out: Detection
    misjudged: Sequence[Misjudged]


@dataclass(frozen=True)
class CandidateTest:
    """`candidate` minus `against`, on the held-out rows, or on all if none is held out."""

    candidate: str
    against: str
    gain: Detection
    p_value: float | None  # of the balanced accuracy
    p_adjusted: float | None = None  # by Holm's method, over all pairs
    verdict: str = "cannot tell"  # or "better" or "worse"


@dataclass(frozen=True)
class JudgeTest(Presentable):
    """`result[name]` is a candidate. `passed` says whether all reach the floors, and `failures` why not."""

    n: int
    n_held_out: int
    level: float
    candidates: Mapping[str, Candidate]
    tests: Sequence[CandidateTest]
    floors: Mapping[str, float]
    failures: Sequence[str]
    warnings: Sequence[str]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __getitem__(self, name: str) -> Candidate:
        return self.candidates[name]

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "passed": self.passed, **to_json(self, self.level)}

    def __repr__(self) -> str:
        lines = (
            f"{name}: true-positive rate {own.all_rows.true_positive_rate}; "
            f"true-negative rate {own.all_rows.true_negative_rate}"
            for name, own in self.candidates.items()
        )
        return "\n".join([*lines, *self.failures])


def validate_judge(
    judges: Judge | Mapping[str, Judge],
    rows: Any,
    *,
    held_out: float = HELD_OUT,
    min_tpr: float | None = None,
    min_tnr: float | None = None,
    criterion: str | None = None,
    pass_mark: float | None = None,
    pass_label: object = None,
    level: float = 0.95,
) -> JudgeTest:
    """Put labelled responses to a judge, and compare its verdicts with the labels.

    Args:
        judges: A judge, or several by name.
        rows: Mappings, a data frame or a path, with `response`, `label` and what else a judge should see. A label is
            pass or fail, true or false, yes or no.
        held_out: The share of the rows that is never listed, and decides between the judges.
        min_tpr, min_tnr: Floors for the true-positive and the true-negative rate.
        criterion: Which of the rubric's criteria the labels are about.
        pass_mark: The lowest score that passes, on a criterion that is not yes-or-no.
        pass_label: Which of two other labels passes.
        level: The confidence of the intervals.

    >>> judge = Judge(lambda prompt: '{"pass": true}', {"criteria": {"pass": "yes/no"}})
    >>> rows = [{"response": f"Answer {n}.", "label": n % 5 > 0} for n in range(100)]
    >>> result = validate_judge(judge, rows, min_tnr=0.8)
    >>> result["judge"].all_rows.true_negative_rate.value, result.passed
    (0.0, False)
    """
    named = {"judge": judges} if isinstance(judges, Judge) else judges
    if not (isinstance(named, Mapping) and named and all(isinstance(judge, Judge) for judge in named.values())):
        fix = 'give a Judge, or a dict of them by name, as in {"old": old, "new": new}.'
        raise InputError(f"{shown(judges)} is not a judge.", place="judges", fix=fix)
    labelled = Labelled.of(Rows.of(rows, LABELLED), held_out, pass_label, criterion)
    result = validate(named, labelled, floors_of(min_tpr, min_tnr), criterion, pass_mark, level)
    warnings = [message for judge in named.values() for message in judge.panel.warnings]
    warn(warnings := list(dict.fromkeys([*warnings, *result.warnings])))
    return replace(result, warnings=warnings)


def floors_of(min_tpr: float | None, min_tnr: float | None) -> dict[str, float]:
    for name, floor in (("min_tpr", min_tpr), ("min_tnr", min_tnr)):
        if floor is not None and (isinstance(floor, bool) or not isinstance(floor, Real) or not 0 <= floor <= 1):
            raise InputError(f"{shown(floor)} is not from 0 to 1.", place=Option(name), fix="write 90% as 0.9.")
    floors = {"true_positive_rate": min_tpr, "true_negative_rate": min_tnr}
    return {rate: floor for rate, floor in floors.items() if floor is not None}


def validate(
    judges: Mapping[str, Judge],
    labelled: Labelled,
    floors: Mapping[str, float],
    criterion: str | None,
    pass_mark: float | None,
    level: float,
    progress: Progress = None,
) -> JudgeTest:
    """Whatever can be refused is refused before the first call."""
    level = check_level(level)
    rules = {name: Rule.of(judge.rubric, criterion, pass_mark) for name, judge in judges.items()}
    _check_options_apply(list(rules.values()), labelled, floors, criterion, pass_mark)
    with naming_rows(labelled.rows.place):
        for judge in judges.values():
            check_contexts(judge.rubric, [task for task, _ in labelled.jobs])
    candidates, right, warnings = {}, {}, [*labelled.warnings, *_on_labels(labelled)]
    for at, (name, judge) in enumerate(judges.items()):
        grades = judge.grades_of(labelled.jobs, part_of(progress, at / len(judges), 1 / len(judges)))
        candidates[name], right[name] = _candidate(labelled, grades, rules[name])
        warnings += [*reasoning_warnings(labelled.jobs, judge.reasoning), *_on_grades(name, candidates[name], grades)]
    return JudgeTest(
        n=len(labelled.jobs),
        n_held_out=int(labelled.held_out.sum()),
        level=level,
        candidates=candidates,
        tests=_tests(labelled, right, level),
        floors=floors,
        failures=[failure for name, candidate in candidates.items() for failure in _failures(name, candidate, floors)],
        warnings=list(dict.fromkeys(warnings)),
    )


def _check_options_apply(
    rules: Sequence[Rule], labelled: Labelled, floors: Mapping[str, float], criterion: str | None, mark: float | None
) -> None:
    names = dict.fromkeys(rule.criterion.name for rule in rules)
    if criterion is not None and criterion not in names:
        raise InputError(
            f'there is no criterion "{criterion}".', place=Option("criterion"), fix=suggest(criterion, names)
        )
    if mark is not None and all(rule.pass_mark is None for rule in rules):
        raise InputError("a yes-or-no criterion has no pass mark.", place=Option("pass_mark"), fix="leave it out.")
    for rate, label, rows in (
        ("true_positive_rate", "pass", labelled.passes),
        ("true_negative_rate", "fail", ~labelled.passes),
    ):
        if rate in floors and not rows.any():
            cause = f"no row is labelled {label}, so there is no {_in_words(rate)} to hold to its floor."
            raise InputError(cause, place=labelled.rows.name, fix=f"add responses that should {label}.")


def _in_words(rate: str) -> str:
    return rate.replace("_", "-", 1).replace("_", " ")


def _candidate(labelled: Labelled, grades: Sequence[Grade], rule: Rule) -> tuple[Candidate, Mask]:
    """With the rows that it has right."""
    verdicts, labels, held = list(map(rule.passes, grades)), labelled.passes, labelled.held_out
    right = np.array([verdict == label for verdict, label in zip(verdicts, labels.tolist(), strict=True)])
    unscored = Counter(grade.error or _TIE for grade, verdict in zip(grades, verdicts, strict=True) if verdict is None)

    def misjudged(row: int) -> Misjudged:
        (task, response), grade, verdict = labelled.jobs[row], grades[row], verdicts[row]
        reason = (grade.error or _TIE) if verdict is None else _reason(grade, rule, verdict)
        return Misjudged(labelled.ids[row], bool(labels[row]), verdict, reason, task.question, response)

    candidate = Candidate(
        n=len(grades),
        n_scored=len(grades) - unscored.total(),
        unscored=dict(unscored),
        all_rows=Detection.of(labels, right),
        held_out=Detection.of(labels[held], right[held]),
        misjudged=list(map(misjudged, np.flatnonzero(~right & ~held).tolist())),
    )
    return candidate, right


def _reason(grade: Grade, rule: Rule, verdict: bool) -> str:
    """Of a panel or repeats, that of an answer which agrees with the verdict."""
    name = rule.criterion.name
    readings = [answer.reading for answer in grade.answers if answer.reading]
    reading = (max if verdict else min)(readings, key=lambda reading: reading.scores[name])
    return reading.reasons[name] or str(reading.extra.get("summary", ""))


def _tests(labelled: Labelled, right: Mapping[str, Mask], level: float) -> list[CandidateTest]:
    rows = labelled.held_out if labelled.held_out.any() else ~labelled.held_out
    tests = []
    for against, name in combinations(right, 2):
        paired = labelled.passes[rows], right[name][rows], right[against][rows]
        tests.append(CandidateTest(name, against, Detection.gain(*paired), balanced_accuracy_p(*paired)))

    def concluded(test: CandidateTest, p: float | None) -> CandidateTest:
        if p is None or p > 1 - level or not (gain := test.gain.balanced_accuracy.value):
            return replace(test, p_adjusted=p)
        return replace(test, p_adjusted=p, verdict="better" if gain > 0 else "worse")

    return list(map(concluded, tests, holm([test.p_value for test in tests])))


def _failures(name: str, candidate: Candidate, floors: Mapping[str, float]) -> Iterator[str]:
    """A prompt that was tuned on the listed rows must still reach the floor on the others."""
    for rate, floor in floors.items():
        for rows, detection in (("all rows", candidate.all_rows), ("the held-out rows", candidate.held_out)):
            found = getattr(detection, rate)
            if found.value is not None and found.value < floor:
                count = f"{round(found.value * found.n)} of {found.n}"
                value = write_number(found.value, 3)
                yield f"{name}: the {_in_words(rate)} on {rows} is {value} ({count}), below {floor:g}."
                break


def _on_labels(labelled: Labelled) -> Iterator[str]:
    for label, rows in (("pass", labelled.passes), ("fail", ~labelled.passes)):
        if (count := int(rows.sum())) < _FEW_LABELS:
            yield f"the labels say {label} for only {counted(count, 'row')}; a rate needs {_FEW_LABELS} or more."
        if count and labelled.held_out.any() and not (rows & labelled.held_out).any():
            yield f"no held-out row is labelled {label}, so that rate is known only on rows that are listed."


def _on_grades(name: str, candidate: Candidate, grades: Sequence[Grade]) -> Iterator[str]:
    if candidate.unscored:
        causes = ", ".join(f"{cause} ({count})" for cause, count in Counter(candidate.unscored).most_common(3))
        yield f"{name}: {candidate.n_scored} of {candidate.n} scored, and the rest count as misjudged: {causes}."
    if partial := sum(grade.partial for grade in grades):
        yield f"{name}: {partial} of {candidate.n} verdicts lack some judge's or repeat's answer."
    _, highest = candidate.all_rows.balanced_accuracy.interval() or (0, 1)
    if highest < 0.5 and not candidate.unscored:
        yield (
            f"{name} does worse than a guess. If true marks a fault in your labels, give "
            + Option("pass_label", "false")
            + "."
        )
