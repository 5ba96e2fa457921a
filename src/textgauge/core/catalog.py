"""What the registry can tell about each metric, for help and docs."""

import dataclasses
import inspect
import re
from typing import Any

from textgauge.core import registry
from textgauge.core.options import Option, options_of
from textgauge.core.spec import parse_spec, write_value
from textgauge.core.to_json import jsonable
from textgauge.core.traits import Traits
from textgauge.errors import TextgaugeError

_HEADING = re.compile(r"\s+(?=(?:Formula|Range|Blind to|Canonical scorer|References?):)")


@dataclasses.dataclass(frozen=True)
class Description:
    name: str
    summary: str
    paragraphs: list[str]
    traits: Traits
    options: list[Option]

    @property
    def sections(self) -> dict[str, str]:
        """The paragraphs that have a heading, such as "Formula", by that heading."""
        headed = (paragraph.partition(":") for paragraph in self.paragraphs if _HEADING.match(f" {paragraph}"))
        return {heading: text.strip() for heading, _, text in headed}

    def default(self, option: Option) -> str:
        return "(required)" if option.default is dataclasses.MISSING else write_value(option.default)

    def to_dict(self) -> dict[str, Any]:
        kind, scale = self.traits.kind, self.traits.scale
        options = {
            option.name: {"default": self.default(option), "accepts": option.accepts, "help": option.help}
            for option in self.options
        }
        return {
            "name": self.name,
            "summary": self.summary,
            "description": self.paragraphs,
            "input": {"kind": kind.name, "prediction": kind.prediction, "reference": kind.reference},
            "bounds": jsonable([scale.low, scale.high]),
            "higher_is_better": scale.higher_is_better,
            "options": options,
            "parts": list(self.traits.parts),
        }


def describe(spec: str) -> Description:
    entry = registry.find(parse_spec(spec).name)
    cls = entry.load()
    prose = inspect.cleandoc(cls.__doc__ or entry.name).partition(">>>")[0]
    pieces = (piece for paragraph in prose.split("\n\n") for piece in _HEADING.split(paragraph))
    summary, *paragraphs = [" ".join(piece.split()) for piece in pieces if piece.strip()] or [entry.name]
    options = [
        option._replace(default=entry.presets.get(option.name, option.default))
        for option in options_of(cls).values()
        if option.role != "name"
    ]
    return Description(entry.name, summary, paragraphs, cls.traits, options)


def describe_all() -> tuple[list[Description], list[str]]:
    """Every metric, and a message for each plug-in that does not load: one bad plug-in must not hide the rest."""
    described, problems = [], []
    for entry in registry.entries():
        try:
            described.append(describe(entry.name))
        except TextgaugeError as error:
            problems.append(str(error))
    return described, problems
