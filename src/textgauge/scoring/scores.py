"""`score` and `evaluate`, and the step under them and under every command: systems x metrics -> scores."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from textgauge.core import registry
from textgauge.core.columns import codes_and_keys
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.score import Score, check_whole
from textgauge.errors import InputError, shown, warn
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.iterators import Columns, PerExample, may_be_endless
from textgauge.scoring.slices import slicing
from textgauge.scoring.system import System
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
    chosen = registry.metric(metric)
    # Asking whether a list may be endless would take a good part of the time for one short pair.
    if type(predictions) is type(references) is list or not any(map(may_be_endless, (predictions, references))):
        return chosen.score(
            predictions, references, inputs=inputs, contexts=contexts, clusters=clusters, seed=seed, threads=threads
        )
    (result,) = evaluate(
        chosen, predictions, references, inputs=inputs, contexts=contexts, clusters=clusters, seed=seed, threads=threads
    ).values()
    return result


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
    per_example: PerExample | None = None,
) -> Evaluation:
    """Score predictions under several metrics, which share what work they can.

    `by` slices the result: one column (named "group"), or a mapping of names to columns. Long iterators stream, and
    their examples' own scores are not kept: `per_example(index, scores)` is called with each, in order.

    >>> result = evaluate(["rouge1", "chrf"], ["a cat", "a dog"], ["a cat", "the dog"], by=["x", "y"])
    >>> result.slices["group"]["y"]["rouge1"].value
    0.5
    """
    chosen = resolve(metrics)
    given = Columns.of(
        {"": predictions}, by, references=references, inputs=inputs, contexts=contexts, clusters=clusters
    )
    columns, is_long = given.peeked()
    if is_long:
        from textgauge.scoring.streaming import stream

        result = stream(chosen, columns, seed=seed, threads=threads, per_example=per_example).evaluations()[""]
    else:
        clusters = columns.given.get("clusters")
        result = evaluate_systems(chosen, columns.built(), clusters=clusters, seed=seed, threads=threads)[""]
        if per_example is not None:
            for index in range(result.n):
                per_example(index, {spec: each.per_example[index] for spec, each in result.items()})
    warn(result.warnings)
    return result


def resolve(metrics: Specs, where_taken: Mapping[str, object] = {}) -> dict[str, Metric]:
    """The metrics, keyed by the spec as given. `where_taken` is as in `registry.build`."""
    if not isinstance(metrics, Iterable) or isinstance(metrics, str):
        metrics = [metrics]
    chosen: dict[str, Metric] = {}
    for spec in metrics:
        metric = registry.build(spec, where_taken=where_taken) if isinstance(spec, str) else registry.metric(spec)
        if chosen.setdefault(str(spec), metric) != metric:
            fix = "score them in separate calls."
            raise InputError(f"two different metrics are both called {shown(str(spec))}.", place="metrics", fix=fix)
    if not chosen:
        raise InputError("no metric was named.", place="metrics", fix='give a list such as ["bleu", "chrf"].')
    return chosen


def evaluate_systems(
    metrics: Mapping[str, Metric],
    systems: Mapping[str, System],
    *,
    clusters: Any = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Evaluation]:
    """Evaluate systems that answered the same examples in the same order. No warning is raised."""
    seed = check_whole(seed, "seed", 0)
    jobs = [(metric, system.checked(metric, name)) for name, system in systems.items() for metric in metrics.values()]
    size = len(jobs[0][1])
    codes, keys = codes_and_keys(clusters, next(iter(systems.values())).ids, size)
    slicings = [slicing(system.by, size) for system in systems.values()]
    measured = iter(measure_all(jobs, threads, progress))
    return {
        name: Evaluation({spec: Score(next(measured), codes, seed, system.places, keys) for spec in metrics}).sliced(
            groups
        )
        for (name, system), groups in zip(systems.items(), slicings, strict=True)
    }
