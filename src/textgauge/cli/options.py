"""The options that several commands share."""

from typing import Annotated

import typer

from textgauge.scoring.tasks import Task

Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        "-m",
        metavar="SPEC",
        help="A metric, as in rougeL:stem=true. Repeat it for more. Default: the task's, or bleu and chrf.",
    ),
]
TaskOption = Annotated[
    Task | None,
    typer.Option("--task", "-t", case_sensitive=False, help="Use this task's usual metrics, after any that -m names."),
]
Align = Annotated[
    bool, typer.Option("--align", help="Match the words of CoNLL-U files by their text, where their tokens differ.")
]
References = Annotated[
    list[str] | None,
    typer.Option("--reference", "-r", metavar="FILE", help="References, one per example. Repeat it for several."),
]
Lang = Annotated[
    str | None,
    typer.Option(
        "--lang", "-l", metavar="CODE", help="The predictions' language. It picks the tokeniser and the stemmer."
    ),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        metavar="ROLE=COLUMN",
        help="The column of the prediction, reference, probability, id, input or context. "
        "Several predictions, as in prediction=old,new, are a system each.",
    ),
]
By = Annotated[list[str] | None, typer.Option(metavar="FIELD", help="Also score each value of this field apart.")]
Systems = Annotated[str | None, typer.Option(metavar="FIELD", help="Split one long file into systems by this field.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="FIELD", help="Resample together the examples that share this field, such as doc_id."),
]
PerExample = Annotated[
    str | None, typer.Option(metavar="FILE", help="Write each example's scores, as .csv, .tsv, .json or .jsonl.")
]
InputFormat = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The format of the systems' files and of -, where the name does not tell."),
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="For files that are neither UTF-8 nor UTF-16.")]
Encodings = Annotated[
    list[str] | None,
    typer.Option(
        "--encoding",
        metavar="PATTERN=NAME",
        help="The encoding of files that are not UTF-8, as in out.csv=cp1252. With one file, the name is enough.",
    ),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read in a workbook.")]
Level = Annotated[float, typer.Option(metavar="FRACTION", help="The confidence level.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed for resampling.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Default: every core. It never changes a result.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Score on this Dask cluster, whose workers read the shards.")
]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="Where models run: cpu, cuda or mps. Default: the best there is.")
]
