"""The library's messages name the command line's flags. On a page they should name its controls."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from textgauge.errors import TextgaugeError
from textgauge.render.blocks import Block, Table
from textgauge.render.html.blocks import write_blocks

_EVERYWHERE = {
    r"(are |is )in --format json": r"\1in the JSON download",
    r"--format json": "the JSON download",
    r"save it as UTF-8\. Commands with --encoding .*": (
        "choose its “Encoding”. For a file from Excel in a Western language, that is usually “Western (Windows)”."
    ),
    r"--sheet \".*\"": "type its name under “Sheet”",
}
_CONTROLS = {"--encoding": "Encoding", "--sheet": "Sheet"}


@contextmanager
def rewording(change: Callable[[str], str]) -> Iterator[None]:
    """Within this, `change` is applied to each part of an error."""
    try:
        yield
    except TextgaugeError as error:
        error.cause, error.place, error.fix = change(error.cause), change(error.place or ""), change(error.fix or "")
        error.place, error.fix = error.place or None, error.fix or None
        raise


class Wording:
    """`phrases` maps patterns to what replaces them, in order. `controls` then names the control of each flag left."""

    def __init__(self, phrases: Mapping[str, str], controls: Mapping[str, str]) -> None:
        self._controls = {**_CONTROLS, **controls}
        self._phrases = {**phrases, **_EVERYWHERE}
        self._flag = re.compile(rf"(?<![\w\"'-])({'|'.join(self._controls)})(?![\w-])")

    def __call__(self, text: str) -> str:
        if text in self._controls:
            return self._controls[text]
        for pattern, replacement in self._phrases.items():
            text = re.sub(pattern, replacement, text)
        return self._flag.sub(lambda found: f"“{self._controls[found[1]]}”", text)

    def html(self, report: Iterable[Block], warnings: Iterable[str] = ()) -> str:
        blocks = [replace(x, notes=list(map(self, x.notes))) if isinstance(x, Table) else x for x in report]
        return write_blocks(blocks, map(self, warnings))
