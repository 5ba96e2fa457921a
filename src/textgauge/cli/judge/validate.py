"""`textgauge judge test`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from textgauge.cli import options
from textgauge.cli.judge import shared
from textgauge.cli.options import Limits, option
from textgauge.cli.output import Destination, complain, print_warnings
from textgauge.errors import InputError
from textgauge.render.blocks import preview
from textgauge.text.answers.reasoning import Reasoning

if TYPE_CHECKING:
    from textgauge.judge.forms import GradeForm
    from textgauge.judge.labelled import Labelled
    from textgauge.ratings.tables import Rows

EXAMPLES = """\b
Examples:
  textgauge judge test labels.jsonl --assert "promises no refund" --model openai:NAME
  textgauge judge test labels.csv --prompt v1.txt --prompt v2.txt --model openai:SMALL --model openai:LARGE
  textgauge judge test labels.jsonl --rubric grounded --pass-mark 4 --model openai:NAME --min-tnr 0.9

\b
Each model with each assertion, prompt or rubric is one judge. An unscored row counts as misjudged.
The exit status is 1 if a judge is below a floor, on all rows or on the held-out ones, and 3 if one scores nothing."""

_LONGEST_NAME = 40


class _NamedForm(NamedTuple):
    name: str
    form: "GradeForm"


def validate(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Responses, each with a label: pass or fail.")],
    model: Annotated[list[str] | None, option("MODEL", "The judge. Repeat it to compare models.")] = None,
    assertion: Annotated[
        list[str] | None, option("SENTENCE", "What must be true of a response. Repeat it to compare.", "--assert")
    ] = None,
    prompt: Annotated[list[str] | None, option("FILE", "Your own prompt. Repeat it to compare.")] = None,
    rubric: Annotated[list[str] | None, option("NAME|FILE", "A rubric. Repeat it to compare.")] = None,
    criterion: Annotated[str | None, option("NAME", "Of several criteria, the one that the labels are about.")] = None,
    pass_mark: Annotated[float | None, option("SCORE", "The lowest score that passes, on a scale of numbers.")] = None,
    pass_label: Annotated[str | None, option("TEXT", "The label that passes. Default: pass, true, yes or 1.")] = None,
    held_out: Annotated[float, option("SHARE", "These rows are never listed, and decide between judges.")] = 0.5,
    min_tpr: Annotated[float | None, option("RATE", "The floor for the share of passes that a judge passes.")] = None,
    min_tnr: Annotated[float | None, option("RATE", "The floor for the share of fails that it catches.")] = None,
    repeats: shared.Repeats = 1,
    reasoning: shared.ScoreReasoning = "drop",
    show_prompt: shared.ShowPrompt = False,
    misjudged: Annotated[str | None, option("FILE", "Write the misjudged rows that are not held out.")] = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    reader: shared.LabelReader,
    resume: options.Resume = None,
    limits: Limits,
) -> None:
    """Hold judges against people's labels: true-positive and true-negative rates, mistakes, and which is better."""
    from textgauge.judge import validation
    from textgauge.judge.judge import Judge
    from textgauge.judge.labelled import Labelled
    from textgauge.reports.judge.validation import judge_test_records, judge_test_report, misjudged_records

    shared.check_results([file, *(prompt or ()), *(rubric or ())], destination.path, misjudged)
    floors = validation.floors_of(min_tpr, min_tnr)
    wordings = _wordings(assertion or [], prompt or [], rubric or [])
    labelled = Labelled.of(_rows(file, reader), held_out, pass_label, criterion)
    if show_prompt:
        _show(wordings[0].form, labelled, reasoning)
        return
    models = shared.need_model(model)
    command = ("test", models, file, reader.where, assertion, prompt, rubric, repeats)
    with shared.calling(limits, resume, *command) as (budget, progress), ExitStack() as stack:
        judges = {
            (spec_at, wording.name): stack.enter_context(
                Judge(spec, wording.form.rubric, prompt=wording.form.template, repeats=repeats, reasoning=reasoning)
            )
            for spec_at, spec in enumerate(models)
            for wording in wordings
        }
        model_names = _model_names([judges[at, wordings[0].name].panel.names[0] for at in range(len(models))])
        named = {
            _judge_name(model_names[at], wording, len(models), len(wordings)): judge
            for (at, wording), judge in judges.items()
        }
        result = validation.validate(named, labelled, floors, criterion, pass_mark, level, progress)
    result = replace(result, warnings=[*budget.warnings, *result.warnings])
    print_warnings(result.warnings)
    usage = budget.usage.to_dict()
    shared.write_records(misjudged, misjudged_records(result), validation.MISJUDGED_FORMAT)
    destination.send(
        report=lambda: judge_test_report(result, usage),
        data=lambda: result.to_dict() | {"usage": usage},
        records=lambda: judge_test_records(result),
    )
    for candidate in result.candidates.values():
        if not candidate.n_scored:
            shared.fail_if_none_scored([next(iter(candidate.unscored))] * candidate.n)
    for failure in result.failures:
        complain("failed", failure)
    if not result.passed:
        raise typer.Exit(1)


def _rows(file: str, reader: shared.Reader) -> "Rows":
    from textgauge.data.columns import Finder
    from textgauge.data.encodings import Encodings
    from textgauge.judge.labelled import LABELLED
    from textgauge.judge.tables import where
    from textgauge.ratings.tables import read_files

    finder, encodings = Finder.parse(LABELLED, reader.field or ()), Encodings.parse(reader.encoding or (), [file])
    (rows,) = read_files([file], finder, reader.input_format, encodings, reader.sheet)
    return where(rows, reader.where or ())


def _wordings(assertions: list[str], prompts: list[str], rubrics: list[str]) -> list[_NamedForm]:
    """Beside prompts, a rubric says how their replies are read, as it does for `grade`."""
    from textgauge.judge.forms import GradeForm, OwnPrompt
    from textgauge.judge.judge import grade_form
    from textgauge.judge.panel import told_apart
    from textgauge.rubrics.built_in import assertion_rubric

    if not (assertions or prompts or rubrics):
        raise InputError(
            "the judge has nothing to ask.", fix='add --assert "SENTENCE", --prompt FILE or --rubric FILE.'
        )
    if prompts and len(rubrics) > 1:
        raise InputError("prompts are read by one rubric.", place="--rubric", fix="compare prompts, or else rubrics.")
    forms = [GradeForm(assertion_rubric(sentence)) for sentence in assertions]
    if prompts:
        forms += [grade_form(next(iter(rubrics), None), OwnPrompt.for_task(own, pairwise=False)) for own in prompts]
    else:
        forms += [grade_form(source, None) for source in rubrics]
    names = [preview(name, _LONGEST_NAME) for name in (*assertions, *(Path(own).name for own in prompts or rubrics))]
    return list(map(_NamedForm, told_apart(names), forms))


def _model_names(signatures: list[str]) -> list[str]:
    """A signature holds no secret, as a spec may."""
    from textgauge.judge.panel import model_name, told_apart

    names = list(map(model_name, signatures))
    return told_apart(names if len(set(names)) == len(set(signatures)) else signatures)


def _judge_name(model: str, wording: str, n_models: int, n_wordings: int) -> str:
    if n_wordings == 1:
        return model
    return wording if n_models == 1 else f"{model}, {wording}"


def _show(form: "GradeForm", labelled: "Labelled", reasoning: Reasoning) -> None:
    listed = [job for job, is_held_out in zip(labelled.jobs, labelled.held_out, strict=True) if not is_held_out]
    if not listed:
        raise InputError("every row is held out, so none may be shown.", fix="lower --held-out.")
    task, response = listed[0]
    shared.show(form.prompt(task, task.parted(response, reasoning).answer))
