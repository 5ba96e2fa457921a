"""The options that the `textgauge judge` commands share."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from textgauge.cli import options
from textgauge.cli.files import TableFormat, protect, table_format, write_out, write_table
from textgauge.cli.options import Limits, option
from textgauge.cli.output import print_warnings, progress_bar
from textgauge.errors import InputError, ModelError, counted
from textgauge.render.escaping import printable
from textgauge.render.records import Record
from textgauge.text.answers.reasoning import Reasoning

if TYPE_CHECKING:
    from textgauge.judge.panel import Progress
    from textgauge.models.budget import Budget
    from textgauge.ratings.tables import Rows
    from textgauge.scoring.files.dataset import Sources

_METRIC_ROLES = {"response": "prediction", "question": "input", "item": "id"}

Models = Annotated[
    list[str] | None,
    option(
        "MODEL", "The judge: openai:NAME, anthropic:NAME, hf:ORG/NAME or python:module:function. Repeat for a panel."
    ),
]
RubricOption = Annotated[str | None, option("NAME|FILE", "quality (the default), reference, grounded, or a file.")]
Prompt = Annotated[str | None, option("FILE", "Your own prompt.")]
Criteria = Annotated[
    list[str] | None, option("NAME", "Compare on this instead of the usual four. Repeat it for more.", "--criterion")
]
Repeats = Annotated[int, option("N", "Ask each judge N times.", show_default=False)]
ScoreReasoning = Annotated[
    Reasoning,
    option(
        "drop|score",
        "Whether the judge sees the reasoning in a response, such as <think> tags hold.",
        show_default=False,
    ),
]
ShowPrompt = Annotated[bool, option(None, "Print the first example's exact prompt, and make no call.", "--show-prompt")]


@dataclass(frozen=True)
class Judging:
    """The options of `grade` and `pairwise` that say who judges, and how it is asked."""

    model: Models = None
    rubric: RubricOption = None
    prompt: Prompt = None
    repeats: Repeats = 1
    author: Annotated[list[str] | None, option("MODEL", "Who wrote the responses, for a warning about kinship.")] = None
    reasoning: ScoreReasoning = "drop"
    show_prompt: ShowPrompt = False


@dataclass(frozen=True)
class Inputs:
    """The options of `grade` and `pairwise` that say what goes with the responses, and how those are grouped."""

    question: Annotated[str | None, option("TEXT", "With --response: what was asked.")] = None
    reference: Annotated[
        list[str] | None, option("FILE|TEXT", "A file of references; with --response, the text.", "--reference", "-r")
    ] = None
    context: Annotated[list[str] | None, option("TEXT", "With --response: a source passage.")] = None
    by: options.By = None
    systems: options.Systems = None
    cluster: options.Cluster = None

    def check(self, files: Sequence[str] | None, responses: object, where: Sequence[str] | None) -> None:
        """There are files or else responses, and no option of the other kind."""
        if bool(files) == (responses is not None):
            cause = "there are both files and a --response." if files else "there is nothing to judge."
            raise InputError(cause, fix="give files, or else --question and --response.")
        if files and (self.question is not None or self.context is not None):
            fix = "put them in the file, in fields named question and context."
            raise InputError("--question and --context go with --response.", fix=fix)
        of_files = {"--where": where, "--by": self.by, "--systems": self.systems, "--cluster": self.cluster}
        for flag, value in of_files.items():
            if value and not files:
                raise InputError("it goes with files, and not with --response.", place=flag, fix="leave it out.")


@dataclass(frozen=True)
class Reader:
    """The options that say how to read the files, and which of their rows to keep."""

    field: Annotated[
        list[str] | None,
        option(
            "ROLE=COLUMN", "The column of the id, question, response, response_a, winner, score, human or other role."
        ),
    ] = None
    where: Annotated[
        list[str] | None, option("FIELD=VALUE", "Only these rows. Repeat it for more fields or values.")
    ] = None
    input_format: Annotated[
        str | None, option("NAME", "The format of FILE and of -, where the name does not tell.")
    ] = None
    encoding: options.Encodings = None
    sheet: options.Sheet = None

    def rows(self, files: Sequence[str]) -> "Rows":
        """The files joined by id, and of that the rows that --where keeps."""
        from textgauge.data.encodings import Encodings
        from textgauge.judge.tables import joined, read_judge_files, where

        encodings = Encodings.parse(self.encoding or (), files)
        read = read_judge_files(files, self.field or (), self.input_format, encodings, self.sheet)
        return where(joined(read), self.where or ())

    def sources(self, files: Sequence[str], inputs: Inputs) -> "Sources":
        """For files that are read as `score` reads them, where a judge's roles go by other names."""
        from textgauge.scoring.files.dataset import Sources

        parts = (assignment.partition("=") for assignment in self.field or ())
        fields = [_METRIC_ROLES.get(role.strip().lower(), role) + equals + column for role, equals, column in parts]
        grouping = inputs.by or [], inputs.systems, inputs.cluster
        sources = Sources(files, inputs.reference or (), fields, *grouping, self.input_format, sheet=self.sheet)
        return sources.with_encodings(self.encoding)


@dataclass(frozen=True)
class ResponseReader(Reader):
    """For `grade`, whose files hold no verdicts."""

    field: Annotated[
        list[str] | None, option("ROLE=COLUMN", "The column of the id, question, response, reference or context.")
    ] = None
    input_format: options.InputFormat = None


@dataclass(frozen=True)
class LabelReader(Reader):
    """For `test`."""

    field: Annotated[
        list[str] | None,
        option("ROLE=COLUMN", "The column of the id, question, response, label, reference or context."),
    ] = None


def need_model(models: Sequence[str] | None) -> list[str]:
    if not models:
        raise InputError("there is no judge.", fix="add --model MODEL, or --show-prompt to see the prompt alone.")
    return list(models)


def only_with_model(**given: object) -> None:
    for name, value in given.items():
        if value:
            fix = "add --model MODEL, or leave it out to read recorded verdicts."
            raise InputError("it has no meaning without a judge.", place=f"--{name.replace('_', '-')}", fix=fix)


def need_verdicts(rows: "Rows", *roles: str) -> None:
    if not any(map(rows.has, roles)):
        fix = f"add --model MODEL to ask a judge, or name the recorded verdicts with --field {roles[0]}=COLUMN."
        raise InputError("there is no judge, and no field of verdicts.", place=rows.name, fix=fix)


def show(prompt: str) -> None:
    """Byte for byte, unless a terminal would obey what the text holds."""
    write_out(None, printable(prompt) + "\n" if sys.stdout.isatty() else prompt)


@contextmanager
def calling(limits: Limits, resume: bool | None, *command: object) -> "Iterator[tuple[Budget, Progress]]":
    """Judges made within this keep to `limits` together, and what their functions print stays out of the report.

    Their replies are kept until all have arrived, so that the same `command` goes on after a stop.
    """
    from textgauge.models.batch_files import stop_if_waiting
    from textgauge.models.budget import Budget
    from textgauge.models.journal import journal_of
    from textgauge.models.policy import Policy

    budget, journal = Budget(Policy(**limits.given())), None
    identity = hashlib.sha256(ascii([command, budget.policy.app_version]).encode()).hexdigest()[:16]
    try:
        with ExitStack() as stack:
            try:
                journal = stack.enter_context(journal_of(identity, resume))
            except InputError as error:
                budget.warnings[f"{error.place}: {error.cause} After a stop, only cached replies are kept."] = None
            with budget.governing(journal), redirect_stdout(sys.stderr), progress_bar("Judging") as progress:
                yield budget, progress
                stop_if_waiting()
    except ModelError as error:
        if journal and (kept := journal.kept + budget.earlier.calls):
            error.fix = journal.advice(error.fix, f"{counted(kept, 'reply is', 'replies are')} kept; ", resume)
        if journal and journal.store.trouble:
            budget.warnings[journal.store.trouble] = None
        print_warnings(budget.warnings)
        raise
    if earlier := budget.earlier.calls:
        budget.usage.cached += earlier
        budget.warnings[f"an unfinished command was resumed, with its {counted(earlier, 'reply', 'replies')}."] = None


def check_results(sources: Iterable[str | None], output: str | None, *tables: str | None) -> None:
    """Before any call is paid for: each result can be written, and over nothing that this run needs."""
    protect(sources, output, *tables)
    for table in tables:
        if table == "-":
            raise InputError("standard output has the report.", place="-", fix="name a file for the table.")
        table_format(table)


def write_records(path: str | None, records: Iterable[Record], format: str) -> None:
    if path is not None:
        rows = [{**record, "format": format} for record in records]
        write_table(rows, path, table_format(path, otherwise=TableFormat.JSONL))


def fail_if_none_scored(errors: Iterable[str | None]) -> None:
    """After the report, which holds the raw replies."""
    causes = list(errors)
    if all(causes):
        raise ModelError(
            f"0 of {len(causes)} scored: {causes[0]}.",
            fix="a judge replies in JSON, with a winner or each criterion's score. Check the model and your prompt.",
        )
