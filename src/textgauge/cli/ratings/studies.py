"""The commands that move ratings into and out of the store."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import TableFormat, write_table
from textgauge.cli.options import StoreOption
from textgauge.cli.output import Destination, FormatOption, OutputOption, print_warnings
from textgauge.cli.ratings.source import Columns, Fields, InputFormat, Rubric, Scale, Source, Study, Wide
from textgauge.errors import InputError
from textgauge.render.escaping import printable


def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Ratings or votes, in any input format.")],
    store: StoreOption = None,
    study: Annotated[str, typer.Option(metavar="NAME", help="The study to add to, or to make.")] = "default",
    rubric: Rubric = None,
    scale: Scale = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let a new answer replace a stored one.")] = False,
    field: Fields = None,
    columns: Columns = None,
    format: FormatOption = None,
    output: OutputOption = None,
    input_format: InputFormat = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
) -> None:
    """Add ratings or votes to the store: all of them, or after an error none."""
    from textgauge.ratings.reading import read_ratings
    from textgauge.ratings.records import Ratings, Votes
    from textgauge.ratings.tables import Rows
    from textgauge.ratings.votes import read_votes
    from textgauge.reports.ratings.studies import import_report
    from textgauge.store.database import Store, store_name
    from textgauge.studies.stored import add_to_study, stored_scheme

    destination = Destination(format, output)
    source = Source(files, None, None, rubric, scale, field, columns, input_format, encoding, sheet)
    source.protect(output, also=[store_name(store)])
    scheme = stored_scheme(Store(store), study) if Path(store_name(store)).expanduser().exists() else None
    read: Callable[[Sequence[Rows]], Ratings | Votes]
    if source.tables["ratings"]:
        tables, read = source.rating_tables(), partial(read_ratings, scheme=source.scheme(scheme))
    else:
        tables, read = source.vote_tables(), read_votes
    changes, warnings = add_to_study(partial(Store, store), study, tables, read, overwrite=replace)
    print_warnings(warnings)
    destination.send(
        report=lambda: import_report(changes, store_name(store)),
        data=lambda: {"format": "textgauge.ratings-import/1", "warnings": warnings, **vars(changes)},
        records=lambda: [vars(changes)],
    )


def export(
    store: StoreOption = None,
    study: Study = None,
    columns: Annotated[Wide | None, typer.Option(help="Write a wide table, with a column for each of these.")] = None,
    votes: Annotated[bool, typer.Option("--votes", help="The votes of a study that has ratings too.")] = False,
    format: Annotated[
        TableFormat | None, typer.Option("--format", "-f", help="Default: csv, or what the name after -o says.")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Write a study's ratings or votes as a table."""
    from textgauge.ratings.export import rating_records, vote_records

    source = Source(store=store, study=study)
    source.protect(output)
    if votes or not source.tables["ratings"]:
        if columns:
            raise InputError("votes have no wide form.", place="--columns", fix="leave it out.")
        write_table(vote_records(source.votes()), output, format)
    else:
        write_table(rating_records(source.ratings(), columns), output, format)
        print_warnings(["the study also has votes: export those with --votes."] if source.tables["votes"] else [])


def list_studies(store: StoreOption = None, format: FormatOption = None, output: OutputOption = None) -> None:
    """List the studies in the store."""
    from textgauge.reports.ratings.studies import studies_report
    from textgauge.store.database import Store
    from textgauge.studies.stored import load_study, study_names

    Source(store=store).protect(output)
    opened = Store(store, create=False)
    studies = [load_study(opened, name).counts() for name in study_names(opened)]
    Destination(format, output).send(
        report=lambda: studies_report(studies, opened.name),
        data=lambda: {"format": "textgauge.studies/1", "studies": studies},
        records=lambda: studies,
    )


def remove(study: Annotated[str, typer.Argument(help="Its name.")], store: StoreOption = None) -> None:
    """Delete a study from the store, with all its ratings and votes."""
    from textgauge.store.database import Store
    from textgauge.studies.stored import remove_study

    remove_study(Store(store, create=False), study)
    print(printable(f'Removed the study "{study}".'))


def rubric(
    name: Annotated[str, typer.Argument(metavar="NAME|FILE", help="quality, reference, grounded, or a file to check.")],
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Show a rubric. Save it with -o mine.json to start your own from it."""
    from textgauge.reports.ratings.studies import rubric_report
    from textgauge.rubrics.loading import load_rubric

    Source(rubric=name).protect(output)
    loaded = load_rubric(name)
    Destination(format, output).send(report=lambda: rubric_report(loaded), data=loaded.to_dict)
