"""`score`, `evaluate` and `compare`, for lists and iterators."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from textgauge.core import registry
from textgauge.core.columns import may_be_endless
from textgauge.core.metric import Metric
from textgauge.core.score import Score
from textgauge.errors import InputError, shown, warn
from textgauge.scoring.runs import Runs
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:  # scoring one pair loads none of these
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.difference import Test
    from textgauge.scoring.driver import Result, Settings
    from textgauge.scoring.evaluation import Evaluation
    from textgauge.scoring.iterators import Columns

DEFAULT_METRICS = ("bleu", "chrf")

Specs = str | Metric | Iterable[str | Metric]
# Called with an example's index and its scores by spec.
PerExample: TypeAlias = Callable[[int, dict[str, float | None]], object]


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

    Args:
        metric: A spec such as "rougeL:stem=true", or a `Metric`.
        predictions: The outputs to score: a list, an iterator, an array or a data frame's column.
        references: `references[i]` belongs to `predictions[i]`. For text it is a string or a list of them.
        inputs: Each example's question or source, for metrics that read it.
        contexts: Each example's retrieved passages, for metrics that read them.
        clusters: A label for each example, such as its document. Intervals resample whole clusters.
        seed: The seed of the resampling. The same seed gives the same intervals.
        threads: How many threads measure. By default, one for each core. It changes no score.

    >>> score("rouge1", ["the cat sat", "a dog"], ["the cat sat", "the dog"]).value
    0.75
    """
    chosen = registry.metric(metric)
    # Asking whether a list may be endless would take a good part of the time for one short pair.
    if type(predictions) is type(references) is list or not (
        isinstance(predictions, Runs) or any(map(may_be_endless, (predictions, references)))
    ):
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
    sets: Any = None,
    languages: Mapping[str, str] | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    per_example: PerExample | None = None,
) -> "Evaluation":
    """Score predictions under several metrics, which share what work they can.

    Args:
        metrics: A spec or a `Metric`, or a list of them.
        predictions, references, inputs, contexts, clusters, seed, threads: As for `score`. The predictions may be
            `Runs`.
        by: What to slice by: one column (named "group"), or a mapping of names to columns.
        sets: Each example's test set. Each set is scored by itself, in `result.sets[name]`, and `result[spec]` is their
            macro average.
        languages: The language of each set whose name does not say it, as "en-zh" does.
        per_example: A function that is called with each example's index and scores, in order. Long iterators stream,
            and their examples' own scores are not kept otherwise.

    >>> result = evaluate(["rouge1", "chrf"], ["a cat", "a dog"], ["a cat", "the dog"], by=["x", "y"])
    >>> result.slices["group"]["y"]["rouge1"].value
    0.5
    """
    from textgauge.scoring.driver import Settings
    from textgauge.scoring.iterators import Columns

    def hand_over(start: int, _: object, evaluations: Mapping[str, "Evaluation"]) -> None:
        assert per_example is not None
        columns = [score.per_example for score in evaluations[""].values()]
        for index, values in enumerate(zip(*columns, strict=True), start):
            per_example(index, dict(zip(chosen, values, strict=True)))

    metrics = listed(metrics)
    chosen = resolve(metrics)
    given = Columns.of(
        {"": predictions}, by, references=references, inputs=inputs, contexts=contexts, clusters=clusters
    )
    is_average = sets is not None or bool(given.runs)  # whose examples are in order only at the end
    settings = Settings(None, seed, threads, on_chunk=None if per_example is None or is_average else hand_over)
    result = _drive(metrics, chosen, given, sets, languages, settings).evaluations[""]
    if per_example is not None and is_average:
        hand_over(0, None, {"": result})
    warn(result.warnings)
    return result


def compare(
    metrics: Specs,
    systems: Mapping[str, Any],
    references: Any = None,
    *,
    by: Any = None,
    inputs: Any = None,
    contexts: Any = None,
    clusters: Any = None,
    sets: Any = None,
    languages: Mapping[str, str] | None = None,
    test: "Test" = "bootstrap",
    level: float = 0.95,
    resamples: int | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
) -> "Comparison":
    """Test each system against the first, on the same examples.

    Tests are two-sided, and Holm's correction runs across the systems within each metric.

    Args:
        systems: Each system's predictions, by its name. A system may be `Runs`, and the test then counts its training
            runs too.
        metrics, references, by, inputs, contexts, clusters, sets, languages, seed, threads: As for `evaluate`.
        test: "bootstrap" or "randomization". Both are paired.
        level: The confidence of the intervals and the verdicts.
        resamples: How many resamples the test draws. By default the test chooses.

    >>> references = [f"item number {n}" for n in range(40)]
    >>> result = compare("rouge1", {"old": ["an item"] * 40, "new": references}, references)
    >>> result["new"]["rouge1"].verdict
    'better'
    """
    from textgauge.scoring.comparison import plan_of
    from textgauge.scoring.driver import Settings
    from textgauge.scoring.iterators import Columns

    metrics = listed(metrics)
    chosen = resolve(metrics)
    if not isinstance(systems, Mapping):
        fix = 'give {"old": predictions, "new": predictions}; the first is the baseline.'
        raise InputError(f"{shown(systems)} does not map names to predictions.", place="systems", fix=fix)
    named = {str(name): predictions for name, predictions in systems.items()}
    given = Columns.of(named, by, references=references, inputs=inputs, contexts=contexts, clusters=clusters)
    settings = Settings(plan_of(list(named), test, level, resamples), seed, threads)
    result = _drive(metrics, chosen, given, sets, languages, settings).comparison
    assert result is not None
    warn(result.warnings)
    return result


def _drive(
    specs: Specs,
    metrics: Mapping[str, Metric],
    columns: "Columns",
    sets: Any,
    languages: Mapping[str, str] | None,
    settings: "Settings",
) -> "Result":
    from textgauge.scoring.chunks import Sets
    from textgauge.scoring.driver import drive, drive_sets
    from textgauge.scoring.set_languages import check_languages, in_set_languages

    if sets is None:
        check_languages(languages, [], "languages")
        with columns.opened() as source:
            return drive(source, metrics, settings)
    chunks, positions = columns.by_set(sets)
    by_set, spoken = in_set_languages(
        lambda _, lang: resolve(specs, {"lang": lang}) if lang else metrics, list(chunks), languages, "languages"
    )
    return drive_sets(Sets(chunks, by_set, positions, spoken), settings)


def listed(metrics: Specs) -> list[str | Metric]:
    return [metrics] if not isinstance(metrics, Iterable) or isinstance(metrics, str) else list(metrics)


def resolve(metrics: Specs, where_taken: Mapping[str, object] = {}) -> dict[str, Metric]:
    """The metrics, keyed by the spec as given. `where_taken` is as in `registry.build`."""
    chosen: dict[str, Metric] = {}
    for spec in listed(metrics):
        takes_settings = where_taken and isinstance(spec, str)
        metric = registry.build(str(spec), where_taken=where_taken) if takes_settings else registry.metric(spec)
        if chosen.setdefault(str(spec), metric) != metric:
            fix = "score them in separate calls."
            raise InputError(f"two different metrics are both called {shown(str(spec))}.", place="metrics", fix=fix)
    if not chosen:
        raise InputError("no metric was named.", place="metrics", fix='give a list such as ["bleu", "chrf"].')
    return chosen


def chosen_metrics(
    specs: Sequence[str | Metric] | None, lang: str | None = None, device: str | None = None, judge: str | None = None
) -> dict[str, Metric]:
    """As a front end asks for them: its language, device and judge go to the metrics that take them."""
    settings = {
        name: value for name, value in (("lang", lang), ("device", device), ("judge", judge)) if value is not None
    }
    return resolve(specs or DEFAULT_METRICS, settings)
