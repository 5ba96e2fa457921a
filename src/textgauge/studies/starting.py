"""Check a plan for a round, and make it in the store: wholly or not at all."""

import random
from collections.abc import Sequence
from dataclasses import replace

from textgauge.errors import InputError, counted
from textgauge.ratings.records import Scheme
from textgauge.ratings.tables import as_name
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.rubric import Rubric, write_scale
from textgauge.store.database import Store
from textgauge.studies.raters import enrol
from textgauge.studies.round import RatingTask, Subject, round_in
from textgauge.studies.stored import keep_scheme, writing_text

MOST_POINTS = 11  # each has a button and a key
_MOST_CRITERIA = 20


def n_shared(n_items: int, overlap: float) -> int:
    """How many items go to every rater. Any overlap at all is at least one item.

    >>> n_shared(50, 0.2), n_shared(3, 0.1), n_shared(3, 0)
    (10, 1, 0)
    """
    return max(round(n_items * overlap), 1 if overlap else 0)


def _checked(rubric: Rubric, task: RatingTask, subjects: Sequence[Subject]) -> Rubric:
    """The rubric, with its criteria spelled as a table of ratings reads them."""
    if len(rubric.criteria) > _MOST_CRITERIA:
        raise InputError(f"it has more than {_MOST_CRITERIA} criteria.", place="rubric", fix="remove some.")
    for each in rubric.criteria if task == "score" else ():
        marked = (*each.scale, *(score for score, _ in each.levels))
        if any(score % 1 or abs(score) > 1000 for score in marked) or each.scale[1] - each.scale[0] >= MOST_POINTS:
            cause = f"raters cannot be given a button for each score from {write_scale(each.scale)}."
            fix = f"use whole numbers, and at most {MOST_POINTS} of them, as in 1 to 5 or 0 to 10."
            raise InputError(cause, place=f'rubric: criterion "{each.name}"', fix=fix)
    if rubric.needs_context and (bare := next((subject for subject in subjects if subject.context is None), None)):
        cause = f'it needs the source passages, and item "{bare.item}" has none.'
        raise InputError(cause, place="rubric", fix="choose the column of the context, or another rubric.")
    if rubric == BUILT_IN["reference"] and not any(subject.reference for subject in subjects):
        cause = "it compares with a reference answer, and the items have none."
        raise InputError(cause, place="rubric", fix="choose the column of the reference, or another rubric.")
    criteria = tuple(replace(criterion, name=as_name(criterion.name)) for criterion in rubric.criteria)
    return replace(rubric, criteria=criteria)


def start_round(
    store: Store,
    name: str,
    subjects: Sequence[Subject],
    *,
    task: RatingTask,
    rubric: Rubric,
    raters: Sequence[str],
    overlap: float,
    instructions: str = "",
) -> None:
    """`overlap` is the share of the items that every rater gets. Each of the others goes to one rater."""
    if not name.strip():
        raise InputError("the study has no name.", fix="give it one.")
    if not raters:
        raise InputError("there are no raters.", fix="give their number, or their names.")
    rubric = _checked(rubric, task, subjects)
    items = list(dict.fromkeys(subject.item for subject in subjects))
    shared = set(random.sample(items, n_shared(len(items), overlap)))
    if not shared and len(items) < len(raters):
        cause = f"{counted(len(items), 'item')} cannot be shared out among {len(raters)} raters."
        raise InputError(cause, fix="let some items overlap, or have fewer raters.")
    with writing_text(store) as db:
        if db.execute("SELECT 1 FROM studies WHERE name = ?", (name,)).fetchone():
            raise InputError(f'there is a study called "{name}" already.', fix="give this one another name.")
        study = db.execute("INSERT INTO studies (name) VALUES (?)", (name,)).lastrowid
        keep_scheme(db, store, name, Scheme(rubric))
        " ".join(rubric.names).encode()  # the rubric is stored escaped, but a rating's criterion cannot be
        db.execute("INSERT INTO rounds (study, task, instructions) VALUES (?, ?, ?)", (study, task, instructions))
        round = round_in(db, name)
        assert round
        db.executemany(
            f"INSERT INTO subjects (round, shared, {', '.join(Subject._fields)}) "
            f"VALUES (?, ?{', ?' * len(Subject._fields)})",
            # In random order, so that what a judge has done at any moment is a random sample.
            ((round.id, each.item in shared, *each) for each in random.sample(subjects, len(subjects))),
        )
        enrol(db, round, raters)
