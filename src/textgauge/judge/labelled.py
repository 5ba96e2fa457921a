"""Responses that people passed or failed, and the share of them that is held out."""

import hashlib
import json
from dataclasses import dataclass
from numbers import Real

import numpy as np

from textgauge.arrays import Mask
from textgauge.data.cells import as_key, as_yes_no, is_gap
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, shown
from textgauge.judge.material import Task
from textgauge.judge.tables import VERDICTS, responses_of, tasks_of
from textgauge.messages import Option
from textgauge.ratings.tables import Rows
from textgauge.text.normal_forms import normalized

LABELLED = Precedence(
    "`judge test`",
    {
        **{role: VERDICTS.roles[role] for role in ("item", "question", "context", "response")},
        "label": Role("gold label", first="human human_label", last="verdict pass passed"),
        "reference": VERDICTS.roles["reference"],
    },
    {"input": "question", "prediction": "response", "id": "item", "human": "label"},
)


@dataclass(frozen=True)
class Labelled:
    rows: Rows
    ids: list[str]
    jobs: list[tuple[Task, str]]  # what a judge is shown, which never holds the label
    passes: Mask  # by people's labels
    held_out: Mask
    warnings: list[str]

    @classmethod
    def of(cls, rows: Rows, held_out: float, pass_label: object = None, criterion: str | None = None) -> "Labelled":
        """Rows without a label are left out. A column that bears the `criterion`'s name holds the labels."""
        if isinstance(held_out, bool) or not isinstance(held_out, Real) or not 0 <= held_out <= 1:
            fix = "give a share such as 0.5, or 0 to list every misjudged row."
            raise InputError(f"{shown(held_out)} is not from 0 to 1.", place=Option("held_out"), fix=fix)
        if criterion and "label" not in rows.finder.named and rows.has_column(criterion):
            rows = rows.naming("label", criterion)
        rows = rows.naming("label", rows.need("label"))  # so that no other role takes that column
        ids = [name or str(rows.table.numbers[row]) for row, name in enumerate(rows.names("item"))]
        labels = _labels(rows, pass_label)
        if not (kept := [row for row, label in enumerate(labels) if label is not None]):
            raise InputError("no row has a label.", place=rows.name, fix="label some responses pass or fail.")
        warnings = list(rows.warnings)
        if unlabelled := len(rows) - len(kept):
            warnings.append(
                f"{rows.name}: {unlabelled} of {counted(len(rows), 'row')} have no label, and are left out."
            )
        rows = rows.take(kept)
        jobs = list(zip(tasks_of(rows), responses_of(rows, "response"), strict=True))
        is_held_out = np.array([_hashed_fraction(task, response) < held_out for task, response in jobs])
        return cls(
            rows, [ids[row] for row in kept], jobs, np.array([labels[row] for row in kept]), is_held_out, warnings
        )


def _hashed_fraction(task: Task, response: str) -> float:
    """From 0 to below 1, by the texts alone: no other row, new id or corrected label moves a row between the shares."""
    texts = [normalized("NFC", " ".join(text.split())) for text in (task.question or "", response)]
    return int.from_bytes(hashlib.sha256(json.dumps(texts).encode()).digest()[:6]) / 2**48


def _labels(rows: Rows, pass_label: object) -> list[bool | None]:
    cells = rows.cells("label")
    if pass_label is None:
        for row, cell in enumerate(cells):
            if not is_gap(cell) and as_yes_no(cell) is None:
                fix = "write pass or fail, or name the label that passes with " + Option("pass_label") + "."
                raise rows.refuse("label", row, "is neither a pass nor a fail.", fix)
        return list(map(as_yes_no, cells))
    passing = _meaning(pass_label)
    meanings = [None if is_gap(cell) and _meaning(cell) != passing else _meaning(cell) for cell in cells]
    spelled = {own: as_key(cell) or "" for cell, own in zip(cells, meanings, strict=True) if own is not None}
    if len(spelled.keys() - {passing}) > 1 or (passing not in spelled and isinstance(passing, str)):
        cause = f'the labels are {quoted(spelled.values())}; there must be two, and "{as_key(pass_label)}" one of them.'
        raise InputError(cause, place=rows.name, fix="give each row the label that passes or the one that fails.")
    return [None if own is None else own == passing for own in meanings]


def _meaning(label: object) -> bool | str:
    return fold(as_key(label) or "") if (truth := as_yes_no(label)) is None else truth
