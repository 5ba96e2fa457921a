"""Options in messages, as the controls of a page."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager

from textgauge.errors import errors_worded
from textgauge.messages import Option, SpecOption, Wording
from textgauge.render.blocks import Block, worded
from textgauge.render.html.blocks import write_blocks

_EVERYWHERE = {
    "encoding=cp1252": "“Western (Windows)” under “Encoding”",
    "encoding": "“Encoding”",
    "sheet": "“Sheet”",
    "format=json": "the JSON download",
}


class Controls(Wording):
    """`controls` maps an option to what the page calls it: by `name=value`, `name=key` or `name`, the first it has.

    In those words, {key} and {value} stand for the option's own. Advice on an option that is not there is left out.
    """

    def __init__(self, controls: Mapping[str, str], terms: Mapping[str, str] = {}) -> None:
        super().__init__(terms)
        self._controls = {**_EVERYWHERE, **controls}

    def _control(self, option: Option | SpecOption) -> str | None:
        key = option.key if isinstance(option, Option) else None
        names = (f"{option.name}={option.value}", f"{option.name}={key}", option.name)
        words = next((self._controls[name] for name in names if name in self._controls), None)
        return words and words.format(key=key, value=option.value)

    def offers(self, option: Option | SpecOption) -> bool:
        return self._control(option) is not None

    def option(self, option: Option) -> str:
        return self._control(option) or f"the command line's option “{option.name.replace('_', '-')}”"

    def spec_option(self, option: SpecOption) -> str:
        return self._control(option) or str(option)

    def in_errors(self) -> AbstractContextManager[None]:
        return errors_worded(self)

    def html(self, report: Iterable[Block], warnings: Iterable[str] = ()) -> str:
        return write_blocks(worded(report, self), map(self, warnings))
