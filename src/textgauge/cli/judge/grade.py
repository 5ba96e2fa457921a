"""`textgauge judge grade`."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.batches import Batches
from textgauge.cli.judge import shared
from textgauge.cli.options import Limits, option
from textgauge.cli.output import Destination, print_warnings
from textgauge.cli.scores.commands import guard
from textgauge.errors import InputError
from textgauge.stats.resampling import DEFAULT_SEED

EXAMPLES = """\b
Examples:
  textgauge judge grade --question "What is 2 + 2?" --response "4" --model openai:NAME
  textgauge judge grade answers.jsonl --model anthropic:NAME --rubric grounded --by topic
  textgauge judge grade answers.csv --model openai:NAME --ratings judged.csv
  textgauge judge grade results/RUN --model openai:NAME --assert "promises no refund"
  textgauge judge grade answers.csv --prompt judges/accuracy.txt --show-prompt

\b
A reply that cannot be used leaves its response unscored. If none is scored, the exit status is 3."""


def grade(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Each system's responses, as for score, or a run.")
    ] = None,
    *,
    judging: shared.Judging,
    assertion: Annotated[
        str | None,
        option("SENTENCE", "In place of a rubric: what must be true of a response. Yes scores 1.", "--assert"),
    ] = None,
    response: Annotated[str | None, option("TEXT", "Grade this one response.")] = None,
    inputs: shared.Inputs,
    ratings: Annotated[str | None, option("FILE", "Also write the scores as ratings, for calibrate.")] = None,
    per_example: Annotated[str | None, option("FILE", "Write each response's scores, reasons and reply.")] = None,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.ResponseReader,
    resume: options.Resume = None,
    limits: Limits,
    batches: Batches,
) -> None:
    """Score responses against a rubric, with a justification for each criterion."""
    from textgauge.core.examples import Examples
    from textgauge.data.files import read_bytes
    from textgauge.data.shards import cases_of_run
    from textgauge.judge.forms import OwnPrompt
    from textgauge.judge.judge import grade_form
    from textgauge.judge.material import GRADED
    from textgauge.judge.metric import JudgeMetric
    from textgauge.judge.panel import kinship_warnings, model_name
    from textgauge.judge.tables import examples_where, with_conversations
    from textgauge.ratings.tables import RATINGS_FORMAT, VERDICTS_FORMAT
    from textgauge.reports.judge import grades as render
    from textgauge.reports.scores.scores import with_joins
    from textgauge.rubrics.built_in import assertion_rubric
    from textgauge.rubrics.rubric import OVERALL
    from textgauge.scoring.chunks import Chunk, System
    from textgauge.scoring.driver import Settings, drive
    from textgauge.scoring.evaluation import joins_data, systems_warnings
    from textgauge.scoring.files.dataset import load
    from textgauge.stats.intervals import check_level

    level, rubric, prompt = check_level(level), judging.rubric, judging.prompt
    inputs.check(files, response, reader.where)
    shared.check_results([prompt, rubric], destination.path, ratings, per_example)
    if assertion is not None and (rubric or prompt):
        raise InputError("it is a rubric and a prompt in itself.", place="--assert", fix="give one of the three.")
    criteria = rubric if assertion is None else dict(assertion_rubric(assertion).to_dict())
    form = grade_form(criteria, OwnPrompt.for_task(prompt, pairwise=False))
    with ExitStack() as stack:
        if files:
            sources = reader.sources(files, inputs)._replace(takes_logs=True)
            guard(sources, destination.path, ratings, per_example)
            shared.check_results(map(cases_of_run, files), destination.path, ratings, per_example)
            dataset = load(sources, lambda path: read_bytes(cases_of_run(path) or path))
            dataset = examples_where(with_conversations(dataset), reader.where or ())
            chunk, warnings = dataset.chunk(), list(dataset.warnings)
            joins, keyless = dataset.joins, dataset.keyless
        else:
            examples = Examples([response], [inputs.reference], [inputs.question], [inputs.context])
            chunk, warnings = Chunk(1, {"response": System.of(examples)}), []
            joins, keyless = (), frozenset()
        named = chunk.systems
        if judging.show_prompt:
            with chunk.naming_places():
                material = GRADED.of(chunk.examples(next(iter(named)), GRADED))
            task = material.tasks[0]
            shared.show(form.prompt(task, task.parted(material.responses[0], judging.reasoning).answer))
            return
        command = ("grade", judging.model, files or response, reader.where, criteria, prompt, judging.repeats)
        stack.enter_context(
            batches.in_use([*(files or ()), *(inputs.reference or ()), prompt, rubric] if files else [])
        )
        budget, progress = stack.enter_context(shared.calling(limits, resume, *command))
        models = tuple(shared.need_model(judging.model))
        metric = JudgeMetric(
            model=models, rubric=criteria, prompt=prompt, repeats=judging.repeats, reasoning=judging.reasoning
        )
        warnings += kinship_warnings(metric.signatures, [*(judging.author or ()), *named])
        parts = {OVERALL: metric} | {name: replace(metric, part=name) for name in form.rubric.names}
        results = drive(chunk, parts, Settings(seed=seed, progress=progress)).evaluations
    usage = budget.usage
    warnings += budget.warnings
    graded = {
        name: render.Graded(results[name], metric.grades_in(system.examples(GRADED)), system.places)
        for name, system in named.items()
    }
    if files or graded["response"].grades[0].scored:  # else the report and the error say it all
        warnings += systems_warnings(results)
    print_warnings(warnings)
    rater = " + ".join(map(model_name, metric.signatures))
    shared.write_records(ratings, render.rating_records(graded, form.rubric, rater), RATINGS_FORMAT)
    shared.write_records(per_example, render.grade_records(graded, form.rubric), VERDICTS_FORMAT)
    destination.send(
        report=lambda: with_joins(render.grades_report(graded, form.rubric, level, usage), joins, keyless),
        data=lambda: (
            render.grades_data(graded, form.rubric, level)
            | {"usage": usage.to_dict(), "warnings": warnings, **joins_data(joins)}
        ),
        records=lambda: render.summarised_grade_records(graded, form.rubric, level),
    )
    shared.fail_if_none_scored(grade.error for system in graded.values() for grade in system.grades)
