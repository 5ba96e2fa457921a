"""`textgauge judge pairwise`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textgauge.cli import options
from textgauge.cli.judge import shared
from textgauge.cli.options import Limits, option
from textgauge.cli.output import Destination, print_warnings
from textgauge.errors import InputError
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.judge.pair_set import PairSet
    from textgauge.judge.results import Preference
    from textgauge.judge.win_rates import WinRates

EXAMPLES = """\b
Examples:
  textgauge judge pairwise --question "What is 2 + 2?" --response "4" --response "5" --model openai:NAME
  textgauge judge pairwise new.jsonl old.jsonl --model openai:NAME --per-example verdicts.jsonl
  textgauge judge pairwise pairs.csv --model anthropic:NAME --grade-first
  textgauge judge pairwise verdicts.jsonl

\b
Without --model, the files hold recorded verdicts: a field winner (A, B or tie) or p_a (A's chance to win)."""


def pairwise(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="A file for each system, or one with response_a and response_b."),
    ] = None,
    *,
    judging: shared.Judging,
    criterion: shared.Criteria = None,
    grade_first: Annotated[bool, option(None, "Grade each response alone first.", "--grade-first")] = False,
    baseline: Annotated[str | None, option("NAME", "Compare each system with this one only.")] = None,
    response: Annotated[list[str] | None, option("TEXT", "Give it twice: response A, then B.")] = None,
    inputs: shared.Inputs,
    per_example: Annotated[str | None, option("FILE", "Write each pair's verdict and replies.")] = None,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.Reader,
    resume: options.Resume = None,
    limits: Limits,
) -> None:
    """Compare responses in both orders: win rates, raw and at equal length, and a ranking."""
    from textgauge.judge.forms import OwnPrompt
    from textgauge.judge.judge import Judge, grade_form, pair_form
    from textgauge.judge.pair_set import PairSet
    from textgauge.judge.tables import examples_where, rows_of, warnings_of
    from textgauge.judge.win_rates import win_rates_of
    from textgauge.ratings.tables import VERDICTS_FORMAT
    from textgauge.scoring.files.dataset import load
    from textgauge.stats.intervals import check_level

    level, by, cluster = check_level(level), inputs.by or [], inputs.cluster
    rubric, prompt, reasoning = judging.rubric, judging.prompt, judging.reasoning
    inputs.check(files, response, reader.where)
    read = [*files, *(inputs.reference or ())] if files else []
    shared.check_results([*read, prompt, rubric], destination.path, per_example)
    if files and not (judging.model or judging.show_prompt):
        shared.only_with_model(
            prompt=prompt,
            rubric=rubric,
            criterion=criterion,
            per_example=per_example,
            baseline=baseline,
            grade_first=grade_first,
            reference=inputs.reference,
            systems=inputs.systems,
            repeats=judging.repeats != 1,
            author=judging.author,
            reasoning=reasoning != "drop",
        )
        rows = reader.rows(files)
        shared.need_verdicts(rows, "winner", "p_a")
        _report(destination, win_rates_of(rows, by, cluster, level, seed), warnings_of(rows))
        return
    own = OwnPrompt.for_task(prompt, pairwise=True)
    if files and len(files) == 1 and inputs.systems is None:
        if inputs.reference or baseline:
            fix = 'a file of pairs holds its references itself, in a field "reference".'
            raise InputError("--reference and --baseline go with a file for each system.", fix=fix)
        pair_set = PairSet.of_rows(reader.rows(files), by, cluster)
    elif files:
        dataset = examples_where(load(reader.sources(files, inputs)), reader.where or ())
        pair_set = PairSet.of_dataset(dataset, baseline, by, cluster)
    else:
        pair_set = _one_pair(response or [], inputs)
    if judging.show_prompt:
        task, *responses = pair_set.pairs[0]
        first, second = (task.parted(text, reasoning).answer for text in responses)
        shared.show(pair_form(grade_form(rubric, own).rubric, criterion, own).prompt(task, first, second))
        return
    asked: dict[str, Any] = {"prompt": own and own.text, "criteria": criterion, "repeats": judging.repeats}
    asked["author"] = [*(judging.author or ()), *pair_set.authors]
    command = ("pairwise", judging.model, files or response, reader.where, rubric, asked)
    with (
        shared.calling(limits, resume, *command) as (budget, progress),
        Judge(shared.need_model(judging.model), rubric, grade_first=grade_first, reasoning=reasoning, **asked) as judge,
    ):
        preferences = pair_set.judged_by(judge, progress)
    records = pair_set.records(preferences)
    shared.write_records(per_example, records, VERDICTS_FORMAT)
    results = win_rates_of(rows_of(records), by, cluster, level, seed)
    usage = budget.usage.to_dict()
    more = {"judges": judge.panel.names, "usage": usage, "unscored": preferences.unscored, "pairs": records}
    warnings = [*pair_set.cautions, *judge.warnings, *budget.warnings, *preferences.warnings]
    _report(destination, results, warnings, more, None if files else preferences[0])
    shared.fail_if_none_scored(preference.error for preference in preferences)


def _one_pair(responses: list[str], inputs: shared.Inputs) -> "PairSet":
    from textgauge.judge.material import Task
    from textgauge.judge.pair_set import PairSet

    if len(responses) != 2:
        raise InputError("a pair is two responses.", place="--response", fix="give it twice: response A, then B.")
    return PairSet(
        [(Task.of(inputs.question, inputs.reference, inputs.context), responses[0], responses[1])], [{"id": 1}]
    )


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
