"""Write docs/reference/metrics.md from the registry: python scripts/build_reference.py"""

import re
from collections.abc import Iterator
from pathlib import Path

from textgauge.core import registry
from textgauge.core.catalog import Description, describe
from textgauge.core.metric import Metric
from textgauge.core.plug_ins import Registered
from textgauge.core.spec import write_value

PAGE = Path(__file__).parents[1] / "docs/reference/metrics.md"
REQUIRED = ("Formula", "Range", "Blind to", "Canonical scorer")

# A family's package -> its title and the pages that say more. One that is not here comes last, under its own name.
_FAMILIES = {
    "overlap": ("Overlap", "metrics/overlap.md"),
    "embedding": ("Embeddings", "local-models.md"),
    "likelihood": ("Likelihood", "metrics/perplexity.md"),
    "classification": ("Classification", "metrics/classification.md"),
    "extraction": ("Extraction", "tasks.md"),
    "qa": ("Question answering", "metrics/qa.md"),
    "ranking": ("Ranking", "metrics/ranking.md"),
    "tagging": ("Sequence labelling", "metrics/tagging.md"),
    "tools": ("Tool calls", "agents.md"),
    "values": ("Scores from elsewhere", "other-tools.md"),
    "judge": ("Model judges", "judge.md", "metrics/faithfulness.md", "metrics/rag.md"),
}
_START = """# Metric reference

Every built-in metric; `textgauge metrics NAME` prints the same. Write options as `name:option=value,option=value`.
`part=NAME` makes one of a metric's parts its value, with an interval of its own.

The [differences](differences.md) from each canonical scorer are listed apart.

<!-- Written by scripts/build_reference.py. -->"""
_FEW_OPTIONS = 2  # so few are quicker to read again than to look up


def escaped(prose: str) -> str:
    """Prose that Markdown leaves as it is, but for what stands in backticks."""
    pieces = re.split("(`[^`]*`)", prose)
    return "".join(
        piece if piece.startswith("`") else re.sub(r"[\\*<$]|(?<!\w)_", r"\\\g<0>", piece) for piece in pieces
    )


def table(*rows: tuple[str, ...]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _anchor(name: str) -> str:
    return name.lower().replace("++", "-plus-plus")


def _options(metric: Description, listed: dict[str, list[tuple[str, ...]]]) -> Iterator[str]:
    """Options that an earlier entry has too, with the same words, are left to that entry."""
    options = [option for option in metric.options if option.name != "part"]
    rows = [
        (f"`{option.name}`", f"`{metric.default(option)}`", option.accepts.replace(" | ", ", "), escaped(option.help))
        for option in options
    ]
    earlier = next(
        (
            name
            for name, their_rows in listed.items()
            if len(their_rows) > _FEW_OPTIONS and set(their_rows) <= set(rows)
        ),
        None,
    )
    if earlier:
        rows = [row for row in rows if row not in listed[earlier]]
        yield f"The options are those of [`{earlier}`](#{_anchor(earlier)})" + (", and:" if rows else ".")
    else:
        listed[metric.name] = rows
    if rows:
        yield table(("Option", "Default", "Takes", "Meaning"), *rows)
    elif not earlier:
        yield "It has no options."


def _entry(entries: list[Registered[Metric]], listed: dict[str, list[tuple[str, ...]]]) -> Iterator[str]:
    """One entry for all the names that share a class."""
    metric, names = describe(entries[0].name), [entry.name for entry in entries]
    yield "### " + "".join(f'<a id="{_anchor(name)}"></a>' for name in names) + _code(names)
    yield escaped(metric.summary)
    yield from (
        escaped(paragraph) for paragraph in metric.paragraphs if paragraph.partition(":")[0] not in metric.sections
    )
    kind = metric.traits.kind
    facts = {heading: escaped(text) for heading, text in metric.sections.items()}
    facts["Input"] = escaped(f"{kind.prediction}. Its reference: {kind.reference}.")
    if metric.traits.parts:
        facts["Parts"] = f"{_code(list(metric.traits.parts))}."
    if implied := [(entry.name, key, write_value(value)) for entry in entries for key, value in entry.presets.items()]:
        facts["Names"] = ", ".join(f"`{name}` has {key} {value}" for name, key, value in implied) + "."
    yield "\n".join(f"- **{heading}:** {text}" for heading, text in facts.items())
    yield from _options(metric, listed)


def _family(entry: Registered[Metric]) -> str:
    return entry.target.removeprefix("textgauge.").removeprefix("metrics.").partition(".")[0]


def page() -> str:
    index, body = [], []
    for family in dict.fromkeys([*_FAMILIES, *map(_family, registry.built_in().values())]):
        title, *guides = _FAMILIES.get(family, (family.replace("_", " ").capitalize(),))
        entries = [entry for entry in registry.built_in().values() if _family(entry) == family]
        index.append((title, ", ".join(f"[`{entry.name}`](#{_anchor(entry.name)})" for entry in entries)))
        titles = ((PAGE.parent / guide).read_text("utf-8").partition("\n")[0].removeprefix("# ") for guide in guides)
        links = (f"[{name}]({guide})" for name, guide in zip(titles, guides, strict=True))
        body.append(f"## {title}")
        if guides:
            body.append(f"See also: {'; '.join(links)}.")
        listed: dict[str, list[tuple[str, ...]]] = {}
        for target in dict.fromkeys(entry.target for entry in entries):
            body += _entry([entry for entry in entries if entry.target == target], listed)
    return "\n\n".join([_START, table(("Family", "Metrics"), *index), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
