"""What a request says about a data set, and the command that does the same."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from textgauge.data.encodings import Encodings
from textgauge.scoring.files.dataset import Sources
from textgauge.scoring.tasks import Task
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.web.responses import Body
from textgauge.web.rewording import Wording
from textgauge.web.upload_files import MOST_FILES, Copies, split_name

Name = Annotated[str, Field(max_length=1000)]

PAGE_WORDS = Wording(
    {
        r"name the one that holds it with --field (\w+)=[^,]*?(?=, or give|\.(?: A table|$))": r"choose the \1 column",
        r"choose one, as in --field (\w+)=.*, or": r"choose one as the \1 column, or",
        r"add --input-format jsonl and --field prediction=NAME": "set the format to JSON Lines and choose that column",
        r"write it as in --field ": "write it as in ",
        r"--field (\w+)=(?:COLUMN|NAME)": r"choose the \1 column",
        r"\(--field (\w+)=.*\)": r"(the \1 column)",
        r"add --systems FIELD": "choose its “System column”",
        r"add -r FILE": "add a file of references",
        r"add -r GOLD\.conllu": "add the gold CoNLL-U file as references",
        r"(references) with -r\b": r"\1",
        r"add --align\b": "tick “Match CoNLL-U words by their text”",
        r"run `textgauge metrics` for the list": "choose from the list",
    },
    {
        "--by": "Slice by",
        "--systems": "System column",
        "--cluster": "Cluster column",
        "--input-format": "Format",
        "--align": "Match CoNLL-U words by their text",
        "--lang": "Language",
        "--task": "Task",
        "--baseline": "Baseline",
        "--field": "Columns",
    },
)


class Reading(Body):
    outputs: list[Name] = Field(min_length=1, max_length=MOST_FILES)
    """The ids of the systems' files."""
    references: list[Name] = Field([], max_length=MOST_FILES)
    """The ids of files of references."""
    task: Task | None = None
    """Its usual metrics are scored where `metrics` is empty."""
    fields: list[Name] = Field([], max_length=50)
    """Each is ROLE=COLUMN, as in `prediction=reply`."""
    by: list[Name] = Field([], max_length=10)
    """Columns whose values are also scored apart."""
    systems: Name | None = None
    """The column that splits one long file into systems."""
    cluster: Name | None = None
    """Examples that share this column are resampled together."""
    input_format: Name | None = None
    """Of the systems' files, where their names do not tell."""
    encoding: Name | Annotated[list[Name], Field(max_length=MOST_FILES)] | None = None
    """For files that are not UTF-8. Each is FILE=NAME, as in `out.csv=cp1252`; with one file, the name is enough."""
    sheet: Name | None = None
    """The sheet to read in a workbook."""
    align: bool = False
    """Match the words of CoNLL-U files by their text."""

    def encodings(self) -> list[str]:
        return [self.encoding] if self.encoding and isinstance(self.encoding, str) else list(self.encoding or ())

    def sources(self, copies: Copies, task: str | None) -> Sources:
        """`copies` are of the outputs, then of the references."""
        count = len(self.outputs)
        # As the command line names systems: by their files' stems, unless those do not tell them apart.
        stems = [split_name(label)[0] for label in copies.labels[:count]]
        by_label = Encodings.parse(self.encodings(), copies.labels)
        named = zip(copies.paths, map(by_label, copies.labels), strict=True)
        return Sources(
            outputs=copies.paths[:count],
            references=copies.paths[count:],
            names=stems if len(set(stems)) == count else copies.labels[:count],
            format=self.input_format,
            encodings=Encodings(tuple((path, encoding) for path, encoding in named if encoding)),
            task=task,
            **self.model_dump(include={"fields", "by", "systems", "cluster", "sheet", "align"}),
        )


class Scoring(Reading):
    metrics: list[str] = Field([], max_length=30)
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
    single = ["lang", "systems", "cluster", "input_format", "sheet", "level", "seed"]
    single += ["task"] * (not specs) + ["baseline", "test"] * (asked.baseline is not None)
    options = [
        *(("-r", path) for path in paths[len(asked.outputs) :]),
        *(("-m", spec) for spec in specs),
        *(("--field", each) for each in asked.fields),
        *(("--by", each) for each in asked.by),
        *(("--encoding", assignment) for assignment in asked.encodings()),
        *((f"--{name.replace('_', '-')}", str(changed[name])) for name in single if name in changed),
        *[("--align",)] * asked.align,
    ]
    verb = "score" if asked.baseline is None else "compare"
    return shlex.join(["textgauge", verb, *paths[: len(asked.outputs)], *(word for each in options for word in each)])
