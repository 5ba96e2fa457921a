"""Reports on rubrics and on what the store holds."""

from collections.abc import Sequence

from textgauge.errors import counted
from textgauge.render.blocks import Block, Heading, Report, Table
from textgauge.render.records import Record
from textgauge.rubrics.rubric import Rubric
from textgauge.studies.stored import Changes


def import_report(changes: Changes, store: str) -> Report:
    added = counted(changes.added, changes.kind.removesuffix("s"))
    counts = {"replaced": changes.replaced, "there already": changes.duplicates}
    rest = [f"{count} {words}" for words, count in counts.items() if count]
    return ["; ".join([f'Added {added} to the study "{changes.study}" in {store}', *rest]) + "."]


def studies_report(studies: Sequence[Record], store: str) -> Report:
    if not studies:
        return [f"{store} has no studies."]
    columns = [key.removeprefix("n_") for key in studies[0]]
    return [Table(f"Studies in {store}", columns, [list(study.values()) for study in studies])]


def rubric_report(rubric: Rubric) -> Report:
    blocks: list[Block] = [Heading(f"{rubric.name}: {rubric.description}" if rubric.description else rubric.name)]
    for criterion in rubric.criteria:
        about = f"{criterion.write_scale()}, weight {rubric.shares[criterion.name]:.3g}"
        title = f"{criterion.name} ({about}). {criterion.description}"
        levels = [[criterion.write_score(score), text] for score, text in criterion.levels]
        blocks.append(Table(title.strip(), ["score", "meaning"], levels) if levels else Heading(title.strip()))
    return blocks
