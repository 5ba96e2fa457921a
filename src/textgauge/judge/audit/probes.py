"""A live audit: ask each judge as usual, then with one thing changed that should not matter, and record it all."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from textgauge.core.score import check_whole
from textgauge.judge.audit.audit import Audit, audit_rows
from textgauge.judge.forms import GradeForm, PairForm
from textgauge.judge.material import Task, check_contexts
from textgauge.judge.panel import Answer, Panel, Progress, Question
from textgauge.judge.results import POINTS
from textgauge.judge.tables import facts_of, naming_rows, responses_of, rows_of, tasks_of
from textgauge.judge.verdicts import ANCHOR_HIGH, ANCHOR_LOW, PADDED, PLAIN, refuse_shared_ids
from textgauge.ratings.tables import Rows
from textgauge.ratings.votes import SIDE_WORDS, read_sides
from textgauge.rubrics.rubric import Rubric, write_scale
from textgauge.stats.intervals import check_level
from textgauge.stats.resampling import DEFAULT_SEED

Record = dict[str, Any]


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


def _plan(judge: Probed, rows: Rows, by: Sequence[str]) -> list[tuple[Record, Probe]]:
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


def _outcome(judge: Probed, asked: Probe, answer: Answer) -> Record:
    reading, record = answer.reading, Record({"judge": answer.model, "variant": asked.variant, "repeat": answer.repeat})
    if asked.a_first is None:
        record["score"] = float(judge.rubric.weighted_mean(reading.scores)) if reading else None
    else:
        points = POINTS[reading.winner] if reading and reading.winner else None
        record["shown_first"] = SIDE_WORDS[asked.a_first]
        record["winner"] = None if points is None else SIDE_WORDS[points if asked.a_first else 1 - points]
    return record | {"error": answer.error, "reply": answer.reply}


def probe(
    judge: Probed,
    rows: Rows,
    by: Sequence[str],
    name: str | None,
    level: float,
    progress: Progress = None,
    seed: int = DEFAULT_SEED,
) -> tuple[list[Audit], list[Record]]:
    """An audit of each judge on the panel, and the verdicts behind it, which can be audited again from a file."""
    level, seed, planned = check_level(level), check_whole(seed, "seed", 0), _plan(judge, rows, by)
    answers = judge.panel.ask([asked.question for _, asked in planned], progress)
    records = [
        facts | _outcome(judge, asked, answer)
        for (facts, asked), panel in zip(planned, answers, strict=True)
        for answer in panel
    ]
    return audit_rows(rows_of(records), by, name, judge.rubric.scale, level, seed), records
