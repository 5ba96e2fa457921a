"""A judge's grades: of one response with its justifications, or of whole systems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textgauge.core.rows import Places
from textgauge.render.blocks import Cell, Number, Report, Table
from textgauge.render.records import Record, with_summary
from textgauge.reports.estimates import describe_usage
from textgauge.reports.scores.charts import number, score_charts
from textgauge.reports.scores.scores import score_record
from textgauge.rounding import write_level
from textgauge.rubrics.rubric import OVERALL, Rubric, write_scale
from textgauge.scoring.evaluation import Evaluation

if TYPE_CHECKING:
    from typing import TypedDict

    from textgauge.judge.results import Grade, GradeRecord
    from textgauge.models.budget import Usage
    from textgauge.rubrics.rubric import RubricRecord
    from textgauge.scoring.evaluation import SystemRecord

    class _GradeWithId(GradeRecord):
        id: object

    class _GradedSystem(SystemRecord):
        grades: list[_GradeWithId]

    class GradesDocument(TypedDict):
        format: str
        rubric: RubricRecord
        systems: list[_GradedSystem]


@dataclass(frozen=True)
class Graded:
    """One system. `evaluation` has the overall score, then each criterion."""

    evaluation: Evaluation
    grades: "Sequence[Grade]"
    places: Places


def grades_report(systems: Mapping[str, Graded], rubric: Rubric, level: float, usage: "Usage") -> Report:
    first = next(iter(systems.values()))
    notes = [describe_usage(usage.to_dict()), first.evaluation[OVERALL].signature]
    if len(systems) == len(first.grades) == 1:
        return _one_response(first.grades[0], rubric, notes)

    def row(name: str, evaluation: Evaluation) -> list[Cell]:
        overall = evaluation[OVERALL]
        scores = (number(score, level) for score in evaluation.values())
        return [name, f"{overall.n_scored} of {overall.n}", *scores]

    rows = []
    for name, system in systems.items():
        rows.append(row(name, system.evaluation))
        for field, groups in system.evaluation.slices.items():
            rows += [row(f"  {field} = {value}", sliced) for value, sliced in groups.items()]
    title = f"Rubric {rubric.name}, {_scale(rubric)}, {write_level(level)} intervals in brackets"
    charts = score_charts({name: system.evaluation for name, system in systems.items()}, level)
    return [Table(title, ["system", "scored", *first.evaluation], rows, notes), *charts]


def _scale(rubric: Rubric) -> str:
    return "1 for yes and 0 for no" if rubric.yes_no else write_scale(rubric.scale)


def _one_response(grade: "Grade", rubric: Rubric, notes: Sequence[str]) -> Report:
    if not grade.scored:
        return [f"0 of 1 scored: {grade.error}.", *([f"The reply: {grade.reply}"] if grade.reply else [])]
    rows: list[list[Cell]] = [[name, Number(score), grade.reasons[name]] for name, score in grade.scores.items()]
    rows.append([OVERALL, Number(grade.overall, best=True), str(grade.summary or "")])
    title = f"Rubric {rubric.name}, {_scale(rubric)}: 1 of 1 scored"
    return [Table(title, ["criterion", "score", "justification"], rows, notes)]


def grades_data(systems: Mapping[str, Graded], rubric: Rubric, level: float) -> "GradesDocument":
    listed: list[_GradedSystem] = [
        {
            "name": name,
            **system.evaluation.to_dict(level),
            "grades": [{"id": system.places.label(at), **grade.to_dict()} for at, grade in enumerate(system.grades)],
        }
        for name, system in systems.items()
    ]
    return {"format": "textgauge.grades/1", "rubric": rubric.to_dict(), "systems": listed}


def _each_grade(systems: Mapping[str, Graded]) -> "Iterator[tuple[object, str, Grade]]":
    for name, system in systems.items():
        for index, grade in enumerate(system.grades):
            yield system.places.label(index), name, grade


def grade_record(grade: "Grade", criteria: Sequence[str]) -> Record:
    scores = {name: grade.scores.get(name) for name in criteria}
    reasons = {f"{name}_reasoning": grade.reasons.get(name) for name in criteria}
    texts = {"summary": grade.summary, "error": grade.error, "reply": grade.reply}
    return {OVERALL: grade.overall, **scores, **reasons, **texts}


def grade_records(systems: Mapping[str, Graded], rubric: Rubric) -> Iterator[Record]:
    for item, system, grade in _each_grade(systems):
        yield {"id": item, "system": system, **grade_record(grade, rubric.names)}


def summarised_grade_records(systems: Mapping[str, Graded], rubric: Rubric, level: float) -> Iterator[Record]:
    """Each system's first record also has its means and slices."""
    for name, graded in systems.items():
        whole = graded.evaluation.to_dict(level)
        means = {f"mean_{spec}": score_record(score, level) for spec, score in graded.evaluation.items()}
        summary = {**means, "slices": whole["slices"], "signature": graded.evaluation[OVERALL].signature}
        yield from with_summary(grade_records({name: graded}, rubric), summary)


def rating_records(systems: Mapping[str, Graded], rubric: Rubric, rater: str) -> Iterator[Record]:
    """The long table that people's ratings come in. An unscored response has empty scores."""
    for item, system, grade in _each_grade(systems):
        # Numbers in a file say so, or they could be joined to ids that are numbers too.
        noun = systems[system].places.noun
        example = {"item": item, noun: item} if noun in ("line", "row") else {"item": item}
        for name in rubric.names:
            yield {**example, "system": system, "rater": rater, "criterion": name, "score": grade.scores.get(name)}
