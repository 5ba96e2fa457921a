"""From a study's name in a request to the study."""

from typing import Annotated

from fastapi import Query

from textgauge.errors import shown
from textgauge.store.database import Store
from textgauge.studies.round import Round, find_round
from textgauge.studies.stored import study_names
from textgauge.web.problems import ConflictError, NotFoundError
from textgauge.web.workbench import Workbench

StudyName = Annotated[str, Query(description="The study's name.")]


def store_of(workbench: Workbench, study: str) -> Store:
    store = workbench.existing_store()
    if store is None or study not in study_names(store):
        raise NotFoundError(f"there is no study {shown(study)}.", fix="choose one from the list on the Rate page.")
    return store


def round_of(workbench: Workbench, study: str) -> tuple[Store, Round]:
    store = store_of(workbench, study)
    if (round := find_round(store, study)) is None:
        cause = "this study was imported, so it has ratings but no texts to show to a rater or a judge."
        raise ConflictError(cause, fix="start a new study from the items.")
    return store, round
