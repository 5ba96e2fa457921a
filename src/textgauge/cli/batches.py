"""The options that put batch files in the place of calls."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from textgauge.cli.files import protect
from textgauge.cli.options import option
from textgauge.cli.output import complain, print_warnings
from textgauge.data.writing import check_writable
from textgauge.errors import InputError, counted


@dataclass(frozen=True)
class Batches:
    write_batch: Annotated[
        str | None, option("FILE", "Make no call: write the requests that the cache lacks as a batch file.")
    ] = None
    batch_results: Annotated[
        list[str] | None, option("FILE", "Take replies from a batch's output or error file. Repeat for several.")
    ] = None

    @contextmanager
    def in_use(self, inputs: Sequence[str | Path | None]) -> Iterator[None]:
        """If requests are left waiting, they are written, and the command ends with no report."""
        target, results = self.write_batch, self.batch_results or []
        if not (target or results):
            yield
            return
        from textgauge.models.batch_files import BatchFiles, WaitingError

        if target:
            if Path(target).suffix.lower() != ".jsonl":
                raise InputError("a batch file is JSON Lines.", place=target, fix="give a name that ends in .jsonl.")
            check_writable(target)
            protect([*inputs, *results], target)
        batch = BatchFiles(target, results)
        try:
            with batch.in_use():
                yield
        except WaitingError:
            print_warnings(batch.warnings)
            if not target:
                raise
            files = batch.files()
            protect([*inputs, *results], *map(str, files))
            if link := next((path for path in files if path != Path(target) and path.is_symlink()), None):
                raise InputError("this is a link to another file.", place=str(link), fix="remove it.") from None
            batch.write()
            for path, (model, lines) in files.items():
                complain("note", f"wrote {counted(len(lines), 'request')} for {model} to {path}.")
            cost = "" if batch.cost is None else f" At the model's prices it costs about {batch.cost:.3g}."
            complain("note", f"submit the batch, then give this command again with --batch-results FILE.{cost}")
            raise typer.Exit(WaitingError.exit_status) from None
        print_warnings(batch.warnings)
