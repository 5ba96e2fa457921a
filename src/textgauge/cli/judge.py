"""`textgauge judge`: its four commands."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textgauge.cli import judge_options as shared
from textgauge.cli import options
from textgauge.cli.options import Limits, option
from textgauge.cli.output import Destination, print_warnings
from textgauge.cli.scores import guard
from textgauge.errors import InputError
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.judge.contest import Contest
    from textgauge.judge.results import Preference
    from textgauge.judge.win_rates import WinRates

JUDGE_EXAMPLES = """\b
Examples:
  textgauge judge grade answers.jsonl --model openai:NAME --ratings judged.csv
  textgauge judge pairwise new.jsonl old.jsonl --model openai:NAME
  textgauge judge audit pairs.jsonl --model openai:NAME
  textgauge judge calibrate judged.csv --human ratings.csv"""

_GRADE_EXAMPLES = """\b
Examples:
  textgauge judge grade --question "What is 2 + 2?" --response "4" --model openai:NAME
  textgauge judge grade answers.jsonl --model anthropic:NAME --rubric grounded --by topic
  textgauge judge grade answers.csv --model openai:NAME --ratings judged.csv
  textgauge judge grade answers.csv --prompt judges/accuracy.txt --show-prompt

\b
A reply that cannot be used leaves its response unscored. If none is scored, the exit status is 3."""

_PAIRWISE_EXAMPLES = """\b
Examples:
  textgauge judge pairwise --question "What is 2 + 2?" --response "4" --response "5" --model openai:NAME
  textgauge judge pairwise new.jsonl old.jsonl --model openai:NAME --per-example verdicts.jsonl
  textgauge judge pairwise pairs.csv --model anthropic:NAME --grade-first
  textgauge judge pairwise verdicts.jsonl

\b
Without --model, the files hold recorded verdicts: a field winner (A, B or tie) or p_a (A's chance to win)."""

_AUDIT_EXAMPLES = """\b
Examples:
  textgauge judge audit pairs.jsonl --model openai:NAME --per-example verdicts.csv
  textgauge judge audit answers.jsonl --model anthropic:NAME --rubric grounded
  textgauge judge audit verdicts.csv pairs.jsonl --where judge=GPT-4 --by subset

\b
With --model, each pair takes 7 calls and each single response 5. Without it, a file holds recorded verdicts
(id, shown_first, winner). Further files add their fields, such as human or the responses, by id."""

_CALIBRATE_EXAMPLES = """\b
Examples:
  textgauge judge calibrate judged.csv --human ratings.csv --rubric quality
  textgauge judge calibrate judges.csv --human ratings.csv --where rater=gpt-4o --epsilon 0.1
  textgauge judge calibrate verdicts.jsonl --human votes.csv

\b
No model is called. The judge's file comes from `judge grade --ratings` or `judge pairwise --per-example`,
or is any table of ratings. People should have labelled a random sample of what the judge scored."""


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
    by: options.By = None,
    systems: options.Systems = None,
    cluster: options.Cluster = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.ResponseReader,
    resume: options.Resume = None,
    limits: Limits,
) -> None:
    """Score responses against a rubric, with a justification for each criterion."""
    from textgauge.core.examples import Examples
    from textgauge.judge.forms import OwnPrompt
    from textgauge.judge.judge import grade_form
    from textgauge.judge.material import GRADED
    from textgauge.judge.metric import JudgeMetric
    from textgauge.judge.panel import kinship_warnings, model_name
    from textgauge.judge.tables import examples_where
    from textgauge.ratings.tables import RATINGS_FORMAT, VERDICTS_FORMAT
    from textgauge.reports.judge import grades as render
    from textgauge.reports.scores.scores import with_joins
    from textgauge.rubrics.rubric import OVERALL
    from textgauge.scoring.chunks import Chunk, System
    from textgauge.scoring.driver import Settings, drive
    from textgauge.scoring.evaluation import joins_data, systems_warnings
    from textgauge.scoring.files.dataset import load
    from textgauge.stats.intervals import check_level

    level = check_level(level)
    shared.files_or_texts(
        files, response, question, context, where=reader.where, by=by, systems=systems, cluster=cluster
    )
    shared.check_results([prompt, rubric], destination.path, ratings, per_example)
    form = grade_form(rubric, OwnPrompt.for_task(prompt, pairwise=False))
    with ExitStack() as stack:
        if files:
            sources = reader.sources(files, reference, by or [], systems, cluster)
            guard(sources, destination.path, ratings, per_example)
            dataset = examples_where(load(sources), reader.where or ())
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
        command = ("grade", model, files or response, reader.where, rubric, prompt, repeats)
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


def pairwise(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="A file for each system, or one with response_a and response_b."),
    ] = None,
    model: shared.Models = None,
    question: shared.Question = None,
    response: Annotated[list[str] | None, option("TEXT", "Give it twice: response A, then B.")] = None,
    reference: shared.References = None,
    context: shared.Context = None,
    criterion: shared.Criteria = None,
    rubric: shared.RubricOption = None,
    prompt: shared.Prompt = None,
    repeats: shared.Repeats = 1,
    grade_first: Annotated[bool, option(None, "Grade each response alone first.", "--grade-first")] = False,
    baseline: Annotated[str | None, option("NAME", "Compare each system with this one only.")] = None,
    author: shared.Authors = None,
    reasoning: shared.ScoreReasoning = "drop",
    show_prompt: shared.ShowPrompt = False,
    per_example: Annotated[str | None, option("FILE", "Write each pair's verdict and replies.")] = None,
    by: options.By = None,
    systems: options.Systems = None,
    cluster: options.Cluster = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.Reader,
    resume: options.Resume = None,
    limits: Limits,
) -> None:
    """Compare responses in both orders: win rates, raw and at equal length, and a ranking."""
    from textgauge.judge.contest import Contest
    from textgauge.judge.forms import OwnPrompt
    from textgauge.judge.judge import Judge, grade_form, pair_form
    from textgauge.judge.tables import examples_where, rows_of, warnings_of
    from textgauge.judge.win_rates import win_rates_of
    from textgauge.ratings.tables import VERDICTS_FORMAT
    from textgauge.scoring.files.dataset import load
    from textgauge.stats.intervals import check_level

    level, by = check_level(level), by or []
    shared.files_or_texts(
        files, response, question, context, where=reader.where, by=by, systems=systems, cluster=cluster
    )
    shared.check_results(
        [*(files or ()), *((files and reference) or ()), prompt, rubric], destination.path, per_example
    )
    if files and not (model or show_prompt):
        shared.only_with_model(
            prompt=prompt,
            rubric=rubric,
            criterion=criterion,
            per_example=per_example,
            baseline=baseline,
            grade_first=grade_first,
            reference=reference,
            systems=systems,
            repeats=repeats != 1,
            author=author,
            reasoning=reasoning != "drop",
        )
        rows = reader.rows(files)
        shared.need_verdicts(rows, "winner", "p_a")
        _report(destination, win_rates_of(rows, by, cluster, level, seed), warnings_of(rows))
        return
    own = OwnPrompt.for_task(prompt, pairwise=True)
    if files and len(files) == 1 and systems is None:
        if reference or baseline:
            fix = 'a file of pairs holds its references itself, in a field "reference".'
            raise InputError("--reference and --baseline go with a file for each system.", fix=fix)
        contest = Contest.of_rows(reader.rows(files), by, cluster)
    elif files:
        dataset = examples_where(load(reader.sources(files, reference, by, systems, cluster)), reader.where or ())
        contest = Contest.of_dataset(dataset, baseline, by, cluster)
    else:
        contest = _one_pair(question, response or [], reference, context)
    if show_prompt:
        task, *responses = contest.pairs[0]
        first, second = (task.parted(text, reasoning).answer for text in responses)
        shared.show(pair_form(grade_form(rubric, own).rubric, criterion, own).prompt(task, first, second))
        return
    authors = [*(author or ()), *contest.authors]
    asked: dict[str, Any] = {"prompt": own and own.text, "criteria": criterion, "repeats": repeats, "author": authors}
    command = ("pairwise", model, files or response, reader.where, rubric, asked)
    with (
        shared.calling(limits, resume, *command) as (budget, progress),
        Judge(shared.need_model(model), rubric, grade_first=grade_first, reasoning=reasoning, **asked) as judge,
    ):
        preferences = contest.put_to(judge, progress)
    records = contest.records(preferences)
    shared.write_records(per_example, records, VERDICTS_FORMAT)
    results = win_rates_of(rows_of(records), by, cluster, level, seed)
    usage = budget.usage.to_dict()
    more = {"judges": judge.panel.names, "usage": usage, "unscored": preferences.unscored, "pairs": records}
    warnings = [*contest.cautions, *judge.warnings, *budget.warnings, *preferences.warnings]
    _report(destination, results, warnings, more, None if files else preferences[0])
    shared.fail_if_none_scored(preference.error for preference in preferences)


def _one_pair(question: str | None, responses: list[str], references: Any, contexts: Any) -> "Contest":
    from textgauge.judge.contest import Contest
    from textgauge.judge.material import Task

    if len(responses) != 2:
        raise InputError("a pair is two responses.", place="--response", fix="give it twice: response A, then B.")
    return Contest([(Task.of(question, references, contexts), responses[0], responses[1])], [{"id": 1}])


def _report(
    destination: Destination,
    results: "list[WinRates]",
    warnings: list[str],
    more: Mapping[str, Any] = {},
    single: "Preference | None" = None,
) -> None:
    from textgauge.render.records import with_summary
    from textgauge.reports.judge.pairwise import preference_report, win_rate_records, win_rates_report

    warnings = [*warnings, *(message for result in results for message in result.warnings)]
    print_warnings(warnings)
    head = {"format": "textgauge.win-rates/1", "warnings": warnings, "usage": None}
    destination.send(
        report=lambda: preference_report(single) if single else win_rates_report(results),
        data=lambda: {**head, "results": [result.to_dict() for result in results], **more},
        records=lambda: with_summary(win_rate_records(results), {"pairs": more["pairs"]} if single else {}),
    )


def audit(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Pairs or responses, or recorded verdicts.")],
    model: shared.Models = None,
    criterion: shared.Criteria = None,
    rubric: shared.RubricOption = None,
    scale: Annotated[str | None, option("LEVELS", "Of recorded scores, as 0-10. Default: the rubric's.")] = None,
    prompt: shared.Prompt = None,
    name: Annotated[str | None, option("TEXT", "The judge's model, as the systems' names spell it.")] = None,
    per_example: Annotated[str | None, option("FILE", "Write every verdict, to audit or read later.")] = None,
    by: options.By = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.Reader,
    resume: options.Resume = None,
    limits: Limits,
) -> None:
    """Measure a judge's biases: position, verbosity, self-preference, anchoring, and its consistency."""
    from textgauge.judge.audit import audit_rows, scale_of
    from textgauge.judge.tables import warnings_of
    from textgauge.ratings.tables import VERDICTS_FORMAT
    from textgauge.reports.judge.audit import audit_records, audit_report

    shared.check_results([*files, prompt, rubric], destination.path, per_example)
    rows = reader.rows(files)
    warnings, usage = list(warnings_of(rows)), None
    if model:
        from textgauge.judge.audit import holds_pairs, probe
        from textgauge.judge.forms import OwnPrompt
        from textgauge.judge.judge import Judge

        if scale:
            raise InputError("it goes with recorded scores.", place="--scale", fix="give the judge a --rubric instead.")
        own = OwnPrompt.for_task(prompt, pairwise=holds_pairs(rows))
        command = ("audit", model, files, reader.where, rubric, prompt, criterion)
        with (
            shared.calling(limits, resume, *command) as (budget, progress),
            Judge(model, rubric, prompt=own.text if own else None, criteria=criterion) as judge,
        ):
            audits, records = probe(judge, rows, by or (), name, level, progress, seed)
        warnings, usage = [*warnings, *budget.warnings], budget.usage.to_dict()
        shared.write_records(per_example, records, VERDICTS_FORMAT)
    else:
        shared.only_with_model(prompt=prompt, criterion=criterion, per_example=per_example)
        shared.need_verdicts(rows, "winner", "p_a", "score")
        audits = audit_rows(rows, by or (), name, scale_of(rubric, scale), level, seed)
    warnings += [message for audit in audits for message in audit.warnings]
    print_warnings(warnings)
    head = {"format": "textgauge.audit/1", "warnings": warnings, "usage": usage}
    destination.send(
        report=lambda: audit_report(audits),
        data=lambda: {**head, "results": [audit.to_dict() for audit in audits]},
        records=lambda: audit_records(audits),
    )
    if model:
        shared.fail_if_none_scored(record["error"] for record in records)


def calibrate(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The judge's scores, or its verdicts on pairs.")
    ],
    human: Annotated[list[str] | None, option("FILE", 'People\'s labels. Default: the field "human".')] = None,
    rubric: Annotated[str | None, option("NAME|FILE", "Check the scales, and add the overall score.")] = None,
    scale: Annotated[str | None, option("LEVELS", "As 1-5, or labels from worst to best, as fail,pass.")] = None,
    epsilon: Annotated[
        float, option("X", "A rater's allowed lead: 0.2 for experts, 0.15 if skilled, 0.1 for crowds.")
    ] = 0.2,
    human_field: Annotated[list[str] | None, option("ROLE=COLUMN", "As --field, for people's files.")] = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.Reader,
) -> None:
    """Hold a judge against people's labels, correct its mean, and test whether it can replace them."""
    from textgauge.data.encodings import Encodings
    from textgauge.judge.calibration.calibration import calibrations
    from textgauge.judge.calibration.labels import read_labels
    from textgauge.judge.tables import read_judge_files
    from textgauge.ratings.records import Scheme
    from textgauge.reports.judge.calibration import calibration_records, calibration_report

    shared.check_results([*files, *(human or ()), rubric], destination.path)
    encodings = Encodings.parse(reader.encoding or (), [*files, *(human or ())])
    judged = read_judge_files(files, reader.field or (), reader.input_format, encodings, reader.sheet)
    people = read_judge_files(human, human_field or (), None, encodings, reader.sheet) if human else []
    labels = read_labels(judged, people, Scheme.of(rubric, scale), reader.where or ())
    results = calibrations(labels, epsilon, level, seed)
    warnings = list(dict.fromkeys(message for result in results for message in result.warnings))
    print_warnings(warnings)
    head = {"format": "textgauge.calibration/1", "warnings": warnings}
    destination.send(
        report=lambda: calibration_report(results),
        data=lambda: {**head, "results": [result.to_dict() for result in results]},
        records=lambda: calibration_records(results),
    )


judge = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Grade and compare with a model as judge; audit and calibrate it.",
)
judge.command(epilog=_GRADE_EXAMPLES, short_help="Score responses against a rubric.")(grade)
judge.command(epilog=_PAIRWISE_EXAMPLES, short_help="Compare responses, and give win rates.")(pairwise)
judge.command(epilog=_AUDIT_EXAMPLES, short_help="Measure a judge's biases.")(audit)
judge.command(epilog=_CALIBRATE_EXAMPLES, short_help="Hold a judge against people's labels.")(calibrate)
