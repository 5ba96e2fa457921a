"""`score` and `evaluate`, and the step under them and under every command: systems x metrics -> scores."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from textgauge.core import registry
from textgauge.core.columns import cluster_codes
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.rows import Places
from textgauge.core.score import Score, check_whole
from textgauge.errors import ExampleError, InputError, shown, warn
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.slices import slicing
from textgauge.stats.resampling import DEFAULT_SEED

Specs = str | Metric | Iterable[str | Metric]


def score(
    metric: str | Metric,
    predictions: Any,
    references: Any = None,
    *,
    inputs: Any = None,
    contexts: Any = None,
    clusters: Any = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
) -> Score:
    """Score predictions under one metric.

    `references[i]` belongs to `predictions[i]`; for text it is a string or a list of them. `clusters` labels
    examples that belong together (a document, a user), so that intervals resample them together.

    >>> score("rouge1", ["the cat sat", "a dog"], ["the cat sat", "the dog"]).value
    0.75
    """
    return registry.metric(metric).score(
        predictions,
        references,
        inputs=inputs,
        contexts=contexts,
        clusters=clusters,
        seed=seed,
        threads=threads,
    )


def evaluate(
    metrics: Specs,
    predictions: Any,
    references: Any = None,
    *,
    by: Any = None,
    inputs: Any = None,
    contexts: Any = None,
    clusters: Any = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
) -> Evaluation:
    """Score predictions under several metrics, which share what work they can.

    `by` slices the result: one column (named "group"), or a mapping of names to columns.

    >>> result = evaluate(["rouge1", "chrf"], ["a cat", "a dog"], ["a cat", "the dog"], by=["x", "y"])
    >>> result.slices["group"]["y"]["rouge1"].value
    0.5
    """
    chosen = resolve(metrics)
    systems = {"": Examples.of(predictions, references, inputs, contexts)}
    result = evaluate_systems(chosen, systems, by=by, clusters=clusters, seed=seed, threads=threads)[""]
    warn(result.warnings)
    return result


def resolve(metrics: Specs) -> dict[str, Metric]:
    """The metrics, keyed by the spec as given."""
    if not isinstance(metrics, Iterable) or isinstance(metrics, str):
        metrics = [metrics]
    chosen: dict[str, Metric] = {}
    for spec in metrics:
        metric = registry.metric(spec)
        if chosen.setdefault(str(spec), metric) != metric:
            fix = "score them in separate calls."
            raise InputError(f"two different metrics are both called {shown(str(spec))}.", place="metrics", fix=fix)
    if not chosen:
        raise InputError("no metric was named.", place="metrics", fix='give a list such as ["bleu", "chrf"].')
    return chosen


def evaluate_systems(
    metrics: Mapping[str, Metric],
    systems: Mapping[str, Examples],
    *,
    by: Any = None,
    clusters: Any = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    places: Mapping[str, Places] | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Evaluation]:
    """Evaluate systems that answered the same examples in the same order. No warning is raised."""
    size = len(next(iter(systems.values())))
    groups, codes, seed = slicing(by, size), cluster_codes(clusters, size), check_whole(seed, "seed", 0)
    for name, examples in systems.items():
        _check(metrics.values(), name, examples)
    jobs = [(metric, examples) for examples in systems.values() for metric in metrics.values()]
    measured = iter(measure_all(jobs, threads, progress))
    return {
        name: Evaluation(
            {spec: Score(next(measured), codes, seed, (places and places[name]) or None) for spec in metrics},
            groups,
        )
        for name in systems
    }


def _check(metrics: Iterable[Metric], system: str, examples: Examples) -> None:
    """Check one system's examples, so that an error can say whose they are."""
    try:
        for metric in metrics:
            metric.traits.kind.of(examples)
    except ExampleError as error:
        error.system = system
        if system and error.column == "predictions":
            error.place = f"systems[{system!r}][{error.index}]"
        raise
