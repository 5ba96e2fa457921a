"""A judge's answers beside the raters', where they differ."""

import json
from collections.abc import Iterator, Sequence

from textgauge.errors import counted
from textgauge.judge.material import Transcript
from textgauge.render.blocks import Block, Cell, Heading, Highlighted, Report, Table, preview
from textgauge.render.records import Record
from textgauge.render.transcript import transcript_blocks
from textgauge.studies.misjudged import Disagreement, Misjudged
from textgauge.studies.round import Subject

_MOST_LISTED = 200
_LONGEST_CELL = 90


def _systems(found: Disagreement) -> str:
    return f"{found.system_a} against {found.system_b}" if found.system_b else found.system_a


def _raters(found: Disagreement) -> str:
    return ", ".join(f"{rater}: {answer}" for rater, answer in found.raters.items())


def misjudged_report(result: Misjudged) -> Report:
    """A row's key is the item and its systems, as JSON."""
    listed = result.disagreements[:_MOST_LISTED]
    title = (
        f"It differs on {len(result.disagreements)} of the {counted(result.n_compared, 'answer')} that a rater gave too"
    )
    if not listed:
        return [f"{title}."]
    columns: dict[str, Sequence[Cell]] = {
        "item": [found.item for found in listed],
        "model": [found.judge for found in listed],
        "criterion": [found.criterion for found in listed],
        "judge": [found.answer for found in listed],
        "raters": [preview(_raters(found), _LONGEST_CELL) for found in listed],
        "system": list(map(_systems, listed)),
        "the judge's reason": [preview(found.reason, _LONGEST_CELL) for found in listed],
    }
    if len(set(columns["model"])) == 1:
        del columns["model"]
    if listed[0].system_b:
        del columns["criterion"]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    keys = [json.dumps([found.item, found.system_a, found.system_b]) for found in listed]
    notes = [f"The widest {len(listed)}. The Export tab has all."] if len(listed) < len(result.disagreements) else []
    return [Table(title, list(columns), list(zip(*columns.values(), strict=True)), notes, keys)]


def _text_blocks(label: str, text: str | None) -> list[Block]:
    if text is None:
        return []
    return [
        Heading(label),
        *(transcript_blocks(text.messages) if isinstance(text, Transcript) else [Highlighted("", text)]),
    ]


def subject_report(subject: Subject, disagreements: Sequence[Disagreement]) -> Report:
    """One response or pair in full, under the answers that differ."""
    blocks: list[Block] = []
    for found in disagreements:
        about = "" if found.system_b else f"{found.criterion}: "
        blocks += [Heading(f"{about}the judge says {found.answer}"), Highlighted("The raters", _raters(found))]
        blocks.append(Highlighted(f"The reason of {found.judge}", found.reason or "(none given)"))
    texts = [("Question", subject.question), ("Context", subject.context), ("Reference answer", subject.reference)]
    for system, response in ((subject.system_a, subject.response_a), (subject.system_b, subject.response_b)):
        texts.append((f"Response of {system}" if system else "Response", response))
    return [*blocks, *(block for text in texts for block in _text_blocks(*text))]


def misjudged_records(result: Misjudged) -> Iterator[Record]:
    for found in result.disagreements:
        pair = {"system_a": found.system_a, "system_b": found.system_b}
        about = pair if found.system_b else {"system": found.system_a, "criterion": found.criterion}
        said = {"judge": found.judge, "answer": found.answer, "reason": found.reason, "raters": dict(found.raters)}
        yield {"item": found.item, **about, **said}
