"""`textgauge judge audit`."""

from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.judge import shared
from textgauge.cli.options import Limits, option
from textgauge.cli.output import Destination, print_warnings
from textgauge.errors import InputError
from textgauge.stats.resampling import DEFAULT_SEED

EXAMPLES = """\b
Examples:
  textgauge judge audit pairs.jsonl --model openai:NAME --per-example verdicts.csv
  textgauge judge audit answers.jsonl --model anthropic:NAME --rubric grounded
  textgauge judge audit verdicts.csv pairs.jsonl --where judge=GPT-4 --by subset

\b
With --model, each pair takes 7 calls and each single response 5. Without it, a file holds recorded verdicts
(id, shown_first, winner). Further files add their fields, such as human or the responses, by id."""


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
            audits, verdicts = probe(judge, rows, by or (), name, level, progress, seed)
        warnings, usage = [*warnings, *budget.warnings], budget.usage.to_dict()
        shared.write_records(per_example, (verdict.row() for verdict in verdicts), VERDICTS_FORMAT)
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
        shared.fail_if_none_scored(verdict.record["error"] for verdict in verdicts)
