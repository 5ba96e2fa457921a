"""What a request says about a data set, and the command that does the same."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from textgauge.data.encodings import Encodings
from textgauge.render.escaping import shell
from textgauge.scoring.files.dataset import Sources
from textgauge.scoring.tasks import Task
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.web.responses import Body, Name
from textgauge.web.upload_files import MOST_FILES, Copies, split_name
from textgauge.web.wording import Controls

ROLES = ("prediction", "reference", "probability", "id", "input", "context")

PAGE_WORDS = Controls(
    {
        **{f"field={role}": f"“{role.capitalize()} column”" for role in ROLES},
        "field": "“Columns”",
        "reference": "“References”",
        "metric=SPEC": "“Metrics”",
        "metric": "{value} under “Metrics”",
        "value": "“Score columns”",
        "sets": "“Test set column”",
        "runs": "“Training run column”",
        "test": "“Test”",
        "judge": "a judged metric that the server offers",
        "by": "“Slice by”",
        "systems": "“System column”",
        "cluster": "“Cluster column”",
        "input_format": "“Format”",
        "align": "“Match CoNLL-U words by their text”",
        "lang": "“Language”",
        "task": "“Task”",
        "baseline": "“Baseline”",
    },
    {"list_of_metrics": "tick one under “Metrics”.", "how_to_offer": ""},
)


class PageTask(StrEnum):
    """What the page lists beside the library's tasks. On the command line, their metrics are named."""

    SCORES = "scores"
    TOOLS = "tools"


USUAL_SPECS: dict[str | None, list[str]] = {PageTask.SCORES: ["mean"], PageTask.TOOLS: ["tool_match", "tool_f1"]}


class Reading(Body):
    outputs: list[Name] = Field(min_length=1, max_length=MOST_FILES)
    """The ids of the systems' files."""
    references: list[Name] = Field([], max_length=MOST_FILES)
    """The ids of files of references."""
    task: Task | PageTask | None = None
    """Its usual metrics are scored where `metrics` is empty."""
    fields: list[Name] = Field([], max_length=50)
    """Each is ROLE=COLUMN, as in `prediction=reply`."""
    by: list[Name] = Field([], max_length=10)
    """Columns whose values are also scored apart."""
    systems: Name | None = None
    """The column that splits one long file into systems."""
    sets: Name | None = None
    """The column that names each row's test set. The sets are scored apart, and averaged."""
    runs: Name | None = None
    """The column that names each row's training run, such as its seed."""
    values: list[Name] | None = Field(None, max_length=30)
    """Columns of scores from elsewhere."""
    cluster: Name | None = None
    """Examples that share this column are resampled together."""
    input_format: Name | None = None
    """Of the systems' files, where their names do not tell."""
    encoding: Name | Annotated[list[Name], Field(max_length=MOST_FILES)] | None = None
    """For files that are not UTF-8. Each is a file's id, name or pattern and an encoding, as in `out.csv=cp1252`.
    With one file, the encoding is enough.
    """
    sheet: Name | None = None
    """The sheet to read in a workbook."""
    align: bool = False
    """Match the words of CoNLL-U files by their text."""

    def encodings(self, names: Sequence[str]) -> list[str]:
        """As the command line takes them. `names` are those of the outputs, then of the references."""
        given = [self.encoding] if isinstance(self.encoding, str) else self.encoding or []
        files, assignments = list(zip([*self.outputs, *self.references], names, strict=True)), []
        for assignment in filter(None, given):
            file, _, encoding = assignment.rpartition("=")
            assignments += [f"{name}={encoding}" for id, name in files if id == file] or [assignment]
        return assignments

    def sources(self, copies: Copies, task: str | None) -> Sources:
        """`copies` are of the outputs, then of the references."""
        count = len(self.outputs)
        # As the command line names systems: by their files' stems, unless those do not tell them apart.
        stems = [split_name(label)[0] for label in copies.labels[:count]]
        by_label = Encodings.parse(self.encodings(copies.labels), copies.labels)
        named = zip(copies.paths, map(by_label, copies.labels), strict=True)
        return Sources(
            outputs=copies.paths[:count],
            references=copies.paths[count:],
            names=stems if len(set(stems)) == count else copies.labels[:count],
            format=self.input_format,
            encodings=Encodings(tuple((path, encoding) for path, encoding in named if encoding)),
            task=None if task in USUAL_SPECS else task,
            values=self.values or (),
            **self.model_dump(include={"fields", "by", "systems", "sets", "runs", "cluster", "sheet", "align"}),
        )


class Scoring(Reading):
    metrics: list[str] = Field([], max_length=100)
    """Specs, as in `rougeL:stem=true`. Default: the task's, or else `bleu` and `chrf`."""
    lang: Name | None = None
    """The predictions' language."""
    baseline: Name | None = None
    """The system to test the others against. Without one they are ranked."""
    test: Literal["bootstrap", "randomization"] = "bootstrap"
    """The test against the baseline."""
    level: float = 0.95
    """The confidence level."""
    seed: int = Field(DEFAULT_SEED, ge=0, lt=2**53)
    """The seed for resampling."""


def command(asked: Scoring, names: Sequence[str], specs: Sequence[str]) -> str:
    """For a shell in the folder of the user's files. Without `specs`, the task chooses the metrics."""
    paths = [f"./{name}" if name.startswith("-") else name for name in names]
    changed = asked.model_dump(mode="json", exclude_defaults=True)
    single = ["lang", "systems", "sets", "runs", "cluster", "input_format", "sheet", "level", "seed"]
    if not specs:
        single.append("task")
    if asked.baseline is not None:
        single += ["baseline", "test"]
    options = [
        *(("-r", path) for path in paths[len(asked.outputs) :]),
        *(("-m", spec) for spec in specs),
        *(("--value", column) for column in asked.values or ()),
        *(("--field", assignment) for assignment in asked.fields),
        *(("--by", column) for column in asked.by),
        *(("--encoding", assignment) for assignment in asked.encodings(paths)),
        *((f"--{name.replace('_', '-')}", str(changed[name])) for name in single if name in changed),
        *([("--align",)] if asked.align else []),
    ]
    verb = "score" if asked.baseline is None else "compare"
    words = ["textgauge", verb, *paths[: len(asked.outputs)], *(word for option in options for word in option)]
    return " ".join(map(shell, words))
