"""`textgauge judge grade`."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

import typer

from textgauge.cli import options
from textgauge.cli.judge import options as shared
from textgauge.cli.options import option, with_limits
from textgauge.cli.output import Destination, print_warnings
from textgauge.cli.scores.request import guard
from textgauge.stats.resampling import DEFAULT_SEED

EXAMPLES = """\b
Examples:
  textgauge judge grade --question "What is 2 + 2?" --response "4" --model openai:NAME
  textgauge judge grade answers.jsonl --model anthropic:NAME --rubric grounded --by topic
  textgauge judge grade answers.csv --model openai:NAME --ratings judged.csv
  textgauge judge grade answers.csv --prompt judges/accuracy.txt --show-prompt

\b
A reply that cannot be used leaves its response unscored. If none is scored, the exit status is 3."""


@with_limits
def grade(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Each system's responses, as for score.")
    ] = None,
    model: shared.Models = None,
    question: shared.Question = None,
    response: Annotated[str | None, option("TEXT", "Grade this one response.")] = None,
    reference: shared.References = None,
    context: shared.Context = None,
    rubric: shared.RubricOption = None,
    prompt: shared.Prompt = None,
    repeats: shared.Repeats = 1,
    author: shared.Authors = None,
    reasoning: shared.ScoreReasoning = "drop",
    show_prompt: shared.ShowPrompt = False,
    ratings: Annotated[str | None, option("FILE", "Also write the scores as ratings, for calibrate.")] = None,
    per_example: Annotated[str | None, option("FILE", "Write each response's scores, reasons and reply.")] = None,
    field: Annotated[
        list[str] | None, option("ROLE=COLUMN", "The column of the id, question, response, reference or context.")
    ] = None,
    where: shared.Where = None,
    by: options.By = None,
    systems: options.Systems = None,
    cluster: options.Cluster = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    input_format: options.InputFormat = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
    resume: options.Resume = None,
    limits: dict[str, Any],
) -> None:
    """Score responses against a rubric, with a justification for each criterion."""
    from textgauge.core.examples import Examples
    from textgauge.judge.judge import grade_form
    from textgauge.judge.material import GRADED
    from textgauge.judge.metric import JudgeMetric
    from textgauge.judge.own_prompt import OwnPrompt
    from textgauge.judge.panel import kinship_warnings, model_name
    from textgauge.judge.tables import examples_where
    from textgauge.ratings.tables import RATINGS_FORMAT, VERDICTS_FORMAT
    from textgauge.reports.judge import grades as render
    from textgauge.reports.scores.scores import with_joins
    from textgauge.rubrics.rubric import OVERALL
    from textgauge.scoring.chunks import Chunk, System
    from textgauge.scoring.driver import Settings, drive
    from textgauge.scoring.evaluation import joins_data, systems_warnings
    from textgauge.scoring.files.dataset import Sources, load
    from textgauge.stats.intervals import check_level

    level = check_level(level)
    shared.files_or_texts(files, response, question, context, where=where, by=by, systems=systems, cluster=cluster)
    shared.check_results([prompt, rubric], destination.path, ratings, per_example)
    form = grade_form(rubric, OwnPrompt.for_task(prompt, pairwise=False))
    with ExitStack() as stack:
        if files:
            fields, by = shared.metric_fields(field), by or []
            sources = Sources(files, reference or (), fields, by, systems, cluster, input_format, sheet=sheet)
            sources = sources.with_encodings(encoding)
            guard(sources, destination.path, ratings, per_example)
            dataset = examples_where(load(sources), where or ())
            chunk, warnings = dataset.chunk(), list(dataset.warnings)
            joins, keyless = dataset.joins, dataset.keyless
        else:
            examples = Examples([response], [reference], [question], [context])
            chunk, warnings = Chunk(1, {"response": System.of(examples)}), []
            joins, keyless = (), frozenset()
        named = chunk.systems
        if show_prompt:
            with chunk.naming_places():
                material = GRADED.of(next(iter(named.values())).examples(GRADED))
            task = material.tasks[0]
            shared.show(form.prompt(task, task.parted(material.responses[0], reasoning).answer))
            return
        command = ("grade", model, files or response, where, rubric, prompt, repeats)
        budget, progress = stack.enter_context(shared.calling(limits, resume, *command))
        metric = JudgeMetric(
            model=tuple(shared.need_model(model)), rubric=rubric, prompt=prompt, repeats=repeats, reasoning=reasoning
        )
        warnings += kinship_warnings(metric.signatures, [*(author or ()), *named])
        parts = {OVERALL: metric} | {name: replace(metric, part=name) for name in form.rubric.names}
        results = drive(chunk, parts, Settings(seed=seed, progress=progress)).evaluations
    usage = budget.usage
    warnings += budget.warnings
    graded = {
        name: render.Graded(results[name], GRADED.of(metric.answers(system.examples(GRADED))).grades, system.places)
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
    shared.fail_if_none_scored(each.error for system in graded.values() for each in system.grades)
