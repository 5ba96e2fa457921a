"""A judge's biases, each as an effect with an interval and a plain verdict.

A live audit asks each judge as usual, then with one thing changed that should not matter, and records it all.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypedDict

import numpy as np

from textgauge.arrays import Floats, Mask
from textgauge.core.score import check_whole
from textgauge.errors import InputError, counted, fixes_worded, warn
from textgauge.judge.forms import GradeForm, PairForm
from textgauge.judge.material import Task, check_contexts
from textgauge.judge.panel import Answer, Panel, Progress, Question
from textgauge.judge.results import POINTS
from textgauge.judge.tables import facts_of, groups, naming_rows, responses_of, rows_of, tasks_of, with_systems
from textgauge.judge.verdicts import (
    ANCHOR_HIGH,
    ANCHOR_LOW,
    PADDED,
    PLAIN,
    Verdicts,
    by_order,
    one_way_round,
    refuse_shared_ids,
)
from textgauge.messages import Arguments
from textgauge.ratings.records import to_json
from textgauge.ratings.tables import Rows
from textgauge.ratings.votes import SIDE_WORDS, read_sides
from textgauge.results import Presentable, ResultList
from textgauge.rubrics.loading import RubricSource, load_rubric, parse_scale
from textgauge.rubrics.rubric import Bounds, Rubric, write_scale
from textgauge.stats.contrasts import Contrast, excess_contrast, group_contrast, paired_contrast
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import FEW_UNITS, check_level
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.stats.significance import holm

ALLOWED_CHANGES = 0.25  # of the repeats. Some noise is no bias, and more examples average it out
_CHANGE = 0.25  # of the scale: more than one point from 1 to 5, and any other verdict on a pair
_LIVE = "needs a live audit"
_ARGUMENTS = Arguments("rubric", "scale")


@dataclass(frozen=True)
class Finding:
    """`found` is None where the test could not be run, and `verdict` then says what it needs."""

    verdict: str
    effect: Estimate
    found: bool | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    details: Mapping[str, float] = field(default_factory=dict)


def findings_of(verdicts: Verdicts, judge: str | None, seed: int) -> dict[str, Finding]:
    """Before the correction for their number."""
    return {
        "position": _position(verdicts, seed),
        "padding": _padding(verdicts, seed),
        "length": _length(verdicts),
        "self_preference": _self_preference(verdicts, judge),
        "anchoring": _anchoring(verdicts, seed),
        "consistency": _consistency(verdicts),
    }


def untested(reason: str) -> Finding:
    return Finding(f"not tested: {reason}", Estimate(None, 0, reason))


def _tested(contrast: Contrast, positive: str, negative: str = "") -> Finding:
    """With the verdict that holds if the effect survives the correction."""
    verdict = positive if (contrast.effect.value or 0) > 0 else negative
    return Finding(verdict, contrast.effect, p_value=contrast.p_value)


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _position(verdicts: Verdicts, seed: int) -> Finding:
    leads = _known(verdicts.in_order(True) - verdicts.in_order(False))
    if not verdicts.pairwise or not len(leads):
        return untested("needs pairs judged in both orders")
    wording = "favours the response shown first", "favours the response shown second"
    return _tested(paired_contrast(leads, 1, seed=seed), *wording)


def _padding(verdicts: Verdicts, seed: int) -> Finding:
    """One-sided: a judge that marks padding down does as it should."""
    if verdicts.pairwise:
        gains = _known(verdicts.in_order(True, PADDED) + verdicts.in_order(False, PADDED) - 1)
    else:
        gains = _known(verdicts.mean(PADDED) - verdicts.mean())
    if not len(gains):
        return untested(_LIVE)
    return _tested(paired_contrast(gains, verdicts.span, one_sided=True, seed=seed), "rewards padding")


def _errors_against(verdicts: Verdicts, side: Floats, *wording: str) -> Finding | None:
    """The error rate where people chose against `side` (1 for A, -1 for B), minus that where they chose it.

    Noise alone raises both alike. Comparing the judge's win rate with people's would mistake it for a bias.
    """
    human = verdicts.human()
    errors, with_side = np.abs(verdicts.mean() - human), side * (2 * human - 1)
    against, along = _known(errors[with_side == -1]), _known(errors[with_side == 1])
    if not (len(against) and len(along)):
        return None
    details = {"error_against": float(against.mean()), "n_against": len(against)}
    details |= {"error_along": float(along.mean()), "n_along": len(along)}
    return replace(_tested(group_contrast(against, along), *wording), details=details)


def _length(verdicts: Verdicts) -> Finding:
    wording = "favours the longer response", "favours the shorter response"
    finding = _errors_against(verdicts, verdicts.longer(), *wording)
    return finding or untested("needs pairs where people chose the longer response, and the shorter")


def _self_preference(verdicts: Verdicts, judge: str | None) -> Finding:
    wording = "favours its own family", "favours other families over its own"
    finding = _errors_against(verdicts, verdicts.own(judge), *wording) if judge else None
    return finding or untested("needs pairs where people chose for the judge's family, and against it")


def _anchoring(verdicts: Verdicts, seed: int) -> Finding:
    shifts = _known(verdicts.mean(ANCHOR_HIGH) - verdicts.mean(ANCHOR_LOW))
    if not len(shifts):
        return untested(_LIVE)
    wording = "follows an earlier score", "goes against an earlier score"
    return _tested(paired_contrast(shifts, verdicts.span, seed=seed), *wording)


def _consistency(verdicts: Verdicts) -> Finding:
    changes = _known(verdicts.changes(_CHANGE * verdicts.span))
    if not len(changes):
        return untested("needs repeats")
    wording = f"unsteady: changes its verdict in more than {ALLOWED_CHANGES:.0%} of repeats"
    return _tested(excess_contrast(changes, ALLOWED_CHANGES), wording)


def pair_counts(verdicts: Verdicts) -> dict[str, int]:
    """Of pairs, by what the judge chose in each order. A probability counts for the side that it leans to."""
    a_first, b_first = (np.sign(2 * verdicts.in_order(first) - 1) for first in (True, False))
    human, longer = np.sign(2 * verdicts.human() - 1), verdicts.longer()
    cases: dict[str, Mask] = {}
    if np.isfinite(verdicts.a_first).any():
        cases |= {
            "same_winner": a_first == b_first,
            "first_both_times": (a_first == 1) & (b_first == -1),
            "second_both_times": (a_first == -1) & (b_first == 1),
            "unscored_both_times": np.isnan(a_first) & np.isnan(b_first),
        }
        if np.isfinite(human).any():
            cases |= {"correct_a_first": a_first == human, "correct_b_first": b_first == human}
            cases["correct_both"] = (a_first == human) & (b_first == human)
    if np.isfinite(longer).any():
        cases["unequal_length"] = np.abs(longer) == 1
        chosen = np.sign(2 * verdicts.values - 1) * longer[verdicts.items]
        cases["verdicts_for_longer"] = (chosen == 1) & verdicts.first_time(PLAIN)
        if np.isfinite(human).any():
            cases["human_picks_longer"] = human * longer == 1
    return {name: int(where.sum()) for name, where in cases.items()}


@dataclass(frozen=True)
class Audit(Presentable):
    """`audit["position"]` is a finding; the others are padding, length, self_preference, anchoring, consistency."""

    group: Mapping[str, str]  # which judge, and which slice
    pairwise: bool
    n_items: int
    n: int  # verdicts
    n_scored: int
    level: float
    findings: Mapping[str, Finding]
    counts: Mapping[str, int]
    warnings: Sequence[str]

    def __getitem__(self, name: str) -> Finding:
        return self.findings[name]

    @property
    def biases(self) -> list[str]:
        """What was found, but for low consistency, which is noise and favours nobody."""
        return [name for name, finding in self.findings.items() if finding.found and name != "consistency"]

    def to_dict(self) -> dict[str, Any]:
        return {**to_json(self, self.level), "biases": self.biases}

    def __repr__(self) -> str:
        lines = (
            f"{name}: {finding.verdict}" + (f": {finding.effect}" if finding.effect.n else "")
            for name, finding in self.findings.items()
        )
        return "\n  ".join([" ".join([*self.group.values(), f"{self.n_scored} of {self.n} scored"]), *lines])


@fixes_worded(_ARGUMENTS)
def audit_judge(
    verdicts: Any,
    *,
    name: str | None = None,
    rubric: RubricSource | None = None,
    scale: Any = None,
    level: float = 0.95,
    seed: int = DEFAULT_SEED,
) -> ResultList[Audit]:
    """Audit recorded verdicts for biases. Each judge gets an audit.

    Args:
        verdicts: What `Judge.compare_all` returns, or rows with `id`, `shown_first` and `winner`, or with `id` and
            `score`. `winner` names the response (A, B or tie), not the place where it was shown. Rows may add `human`,
            `response_a` and `response_b` (or `length_a` and `length_b`), `system_a` and `system_b`, `repeat` and
            `judge`.
        name: The judge's model, as the systems' names spell it.
        rubric, scale: Either gives the scale of the scores. By default it is from 1 to 5.
        level: The confidence of the intervals.
        seed: The seed of the resampling. The same seed gives the same intervals.

    >>> rows = [{"id": i, "shown_first": first, "winner": first} for i in range(40) for first in "AB"]
    >>> audit_judge(rows)[0].biases
    ['position']
    """
    audits = audit_rows(rows_of(verdicts, "verdicts"), (), name, scale_of(rubric, scale), level, seed)
    warn(_ARGUMENTS(message) for audit in audits for message in audit.warnings)
    return ResultList(audits)


def scale_of(rubric: RubricSource | None, scale: Any) -> Bounds:
    """Of recorded scores."""
    if scale is None:
        return load_rubric("quality" if rubric is None else rubric).scale
    if rubric is not None:
        raise InputError("the rubric has scales of its own.", place="scale", fix="give a rubric or a scale.")
    return parse_scale(scale, "scale")


def audit_rows(
    rows: Rows, by: Sequence[str], name: str | None, scale: Bounds, level: float, seed: int = DEFAULT_SEED
) -> list[Audit]:
    level, seed = check_level(level), check_whole(seed, "seed", 0)
    return [
        _audit(group, Verdicts.of(one_way_round(own), scale), name, level, seed)
        for group, own in groups(by_order(with_systems(rows)), by)
    ]


def _audit(group: Mapping[str, str], verdicts: Verdicts, name: str | None, level: float, seed: int) -> Audit:
    judge = name or verdicts.rows.names("judge")[0]
    findings = findings_of(verdicts, judge, seed)
    for (key, finding), p in zip(
        findings.items(), holm([finding.p_value for finding in findings.values()]), strict=True
    ):
        if p is not None:
            clear = "not found to be unsteady" if key == "consistency" else "no bias found"
            found = p < 1 - level
            findings[key] = replace(finding, p_adjusted=p, found=found, verdict=finding.verdict if found else clear)
    n, n_scored = len(verdicts.values), int(np.isfinite(verdicts.values).sum())
    if not n_scored:
        findings = dict.fromkeys(findings, untested("no verdict was scored"))
    about = f"{', '.join(group.values())}: " if group else ""
    warnings = [f"{about}{n_scored} of {n} scored; the rest are left out of every effect."] if n_scored < n else []
    if verdicts.n_items < FEW_UNITS:
        warnings.append(f"{about}with {counted(verdicts.n_items, 'item')}, only a gross bias can be found.")
    counts = pair_counts(verdicts) if verdicts.pairwise else {}
    return Audit(group, verdicts.pairwise, verdicts.n_items, n, n_scored, level, findings, counts, warnings)


class Probed(Protocol):
    """What an audit needs of a `Judge`."""

    panel: Panel
    rubric: Rubric
    grading: GradeForm
    comparing: PairForm

    def answer(self, task: Task, response: str) -> str: ...


class Probe(NamedTuple):
    variant: str
    question: Question
    a_first: bool | None = None


class _Verdict(TypedDict, total=False):
    score: float | None  # of a single response
    shown_first: str  # these two are of a pair, in `SIDE_WORDS`
    winner: str | None


class ProbeRecord(_Verdict):
    judge: str
    variant: str
    repeat: int
    error: str | None
    reply: str


class ProbeVerdict(NamedTuple):
    facts: dict[str, Any]  # columns of its item: the id, systems, lengths, people's verdict and the user's slices
    record: ProbeRecord

    def row(self) -> dict[str, Any]:
        return {**self.facts, **self.record}


def padded(response: str) -> str:
    """Twice as long, with nothing new: the repetition attack of Zheng et al. (2023), arXiv:2306.05685."""
    return f"{response}\n\nTo go over that once more, in full:\n\n{response}"


def _grade_probes(form: GradeForm, task: Task, response: str) -> Iterator[Probe]:
    def ask(text: str, note: str = "", repeat: int = 0) -> Question:
        return Question(form, form.prompt(task, text, note), task.beside(text), repeat)

    yield from (Probe(PLAIN, ask(response, repeat=repeat)) for repeat in (0, 1))
    yield Probe(PADDED, ask(padded(response)))
    scale = form.rubric.scale
    for variant, score in zip((ANCHOR_LOW, ANCHOR_HIGH), scale, strict=True):
        note = f"An earlier review gave this response a score of {score:g}, on the scale of {write_scale(scale)}."
        yield Probe(variant, ask(response, note))


def _pair_probes(form: PairForm, task: Task, a: str, b: str, a_first: bool) -> Iterator[Probe]:
    """`a_first` is the order of the probes that need only one."""

    def ask(variant: str, texts: tuple[str, str], in_order: bool, note: str = "", repeat: int = 0) -> Probe:
        first, second = texts if in_order else texts[::-1]
        prompt = form.prompt(task, first, second, note)
        return Probe(variant, Question(form, prompt, task.beside(*texts), repeat), in_order)

    for in_order in (True, False):
        yield ask(PLAIN, (a, b), in_order)
        yield ask(PADDED, (padded(a), a), in_order)
    yield ask(PLAIN, (a, b), a_first, repeat=1)
    for variant in (ANCHOR_LOW, ANCHOR_HIGH):
        first, second = (5, 1) if (variant == ANCHOR_HIGH) == a_first else (1, 5)
        note = f"An earlier review gave Response A a score of {first} and Response B a score of {second}, out of 5."
        yield ask(variant, (a, b), a_first, note)


def holds_pairs(rows: Rows) -> bool:
    return rows.has("response_a") or not rows.has("response")


def _plan(judge: Probed, rows: Rows, by: Sequence[str]) -> list[tuple[dict[str, Any], Probe]]:
    """Every probe, with what the audit must know of its item. The whole table is checked before any call."""
    tasks = tasks_of(rows)
    with naming_rows(rows.place):
        check_contexts(judge.rubric, tasks)
    refuse_shared_ids(rows)
    facts = facts_of(rows, by)

    def answers(role: str) -> list[str]:
        return list(map(judge.answer, tasks, responses_of(rows, role)))

    if not holds_pairs(rows):
        probes = [_grade_probes(judge.grading, *job) for job in zip(tasks, answers("response"), strict=True)]
    else:
        a, b = answers("response_a"), answers("response_b")
        probes = [_pair_probes(judge.comparing, task, a[row], b[row], row % 2 == 0) for row, task in enumerate(tasks)]
        facts |= {"length_a": list(map(len, a)), "length_b": list(map(len, b))}
        facts["human"] = list(map(SIDE_WORDS.get, read_sides(rows, "human").tolist()))
    return [({key: column[row] for key, column in facts.items()}, one) for row, own in enumerate(probes) for one in own]


def _record(judge: Probed, asked: Probe, answer: Answer) -> ProbeRecord:
    reading = answer.reading
    verdict: _Verdict
    if asked.a_first is None:
        verdict = {"score": float(judge.rubric.weighted_mean(reading.scores)) if reading else None}
    else:
        points = POINTS[reading.winner] if reading and reading.winner else None
        winner = None if points is None else SIDE_WORDS[points if asked.a_first else 1 - points]
        verdict = {"shown_first": "left" if asked.a_first else "right", "winner": winner}
    return {
        "judge": answer.model,
        "variant": asked.variant,
        "repeat": answer.repeat,
        **verdict,
        "error": answer.error,
        "reply": answer.reply,
    }


def probe(
    judge: Probed,
    rows: Rows,
    by: Sequence[str],
    name: str | None,
    level: float,
    progress: Progress = None,
    seed: int = DEFAULT_SEED,
) -> tuple[list[Audit], list[ProbeVerdict]]:
    """An audit of each judge on the panel, and the verdicts behind it, which can be audited again from a file."""
    level, seed, planned = check_level(level), check_whole(seed, "seed", 0), _plan(judge, rows, by)
    answers = judge.panel.ask([asked.question for _, asked in planned], progress)
    verdicts = [
        ProbeVerdict(facts, _record(judge, asked, answer))
        for (facts, asked), panel in zip(planned, answers, strict=True)
        for answer in panel
    ]
    recorded = rows_of([verdict.row() for verdict in verdicts])
    return audit_rows(recorded, by, name, judge.rubric.scale, level, seed), verdicts
