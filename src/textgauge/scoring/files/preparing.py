"""The way from files, specs and a task to metrics and systems, whole in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from textgauge.core.metric import Metric
from textgauge.scoring.scores import resolve
from textgauge.scoring.system import System
from textgauge.scoring.tasks import implied_by, usual_specs

if TYPE_CHECKING:
    from textgauge.scoring.files.dataset import Dataset, Sources

DEFAULT_METRICS = ("bleu", "chrf")


@dataclass(frozen=True)
class Run:
    metrics: dict[str, Metric]
    dataset: "Dataset"
    systems: dict[str, System]
    task: str | None  # as named, or else, where no metric was named either, as the files' format shows
    warnings: list[str]  # about the files


def chosen_metrics(
    specs: Sequence[str] | None, lang: str | None = None, device: str | None = None
) -> dict[str, Metric]:
    settings = {name: value for name, value in (("lang", lang), ("device", device)) if value is not None}
    return resolve(specs or DEFAULT_METRICS, settings)


def load(sources: "Sources") -> tuple["Dataset", dict[str, System]]:
    from textgauge.scoring.files import dataset

    data = dataset.load(sources)
    return data, systems_of(data, sources)


def systems_of(data: "Dataset", sources: "Sources") -> dict[str, System]:
    return {name: System(each.examples, each.slices(sources.by), each.places) for name, each in data.systems.items()}


def prepare(
    sources: "Sources", specs: Sequence[str] | None = None, lang: str | None = None, device: str | None = None
) -> Run:
    """The metrics and the data. Named metrics are checked before any file is read; a task's may depend on the data."""
    named = chosen_metrics(specs, lang, device) if specs else {}
    dataset, systems = load(replace(sources, task=sources.task or implied_by(named.values())))
    metrics, task = metrics_for(sources, named, dataset, lang, device)
    return Run(metrics, dataset, systems, task, dataset.warnings)


def metrics_for(
    sources: "Sources", named: Mapping[str, Metric], dataset: "Dataset", lang: str | None, device: str | None
) -> tuple[dict[str, Metric], str | None]:
    """The named metrics and then the task's, and the task."""
    task = sources.task or (None if named else dataset.task)
    if task is None:
        return dict(named) or chosen_metrics(None, lang, device), None
    offers = []
    for name, system in dataset.systems.items():
        with dataset.naming_lines(name):
            offers.append(usual_specs(task, system))
    usual = [spec for spec in offers[0] if all(spec in offer for offer in offers)] or offers[0]
    # -m f1:positive=spam takes the place of the task's own f1.
    replaced = {spec.partition(":")[0].lower() for spec in named}
    others = [spec for spec in usual if spec.partition(":")[0].lower() not in replaced]
    return chosen_metrics([*named, *others], lang, device), task
