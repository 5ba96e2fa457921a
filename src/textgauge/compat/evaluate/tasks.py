"""evaluate's squad and seqeval."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from textgauge.compat.bridge import AS_GIVEN, ArgumentError, quiet_scores, warn_of
from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.errors import ExampleError, counted, first_few, shown, warn
from textgauge.metrics.confusion import ClassTotals
from textgauge.metrics.tagging.entities import EntityF1
from textgauge.metrics.tagging.sequences import WITH_PADDING, is_padding


def squad(predictions: list[Any], references: list[Any]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for index, (key, answer) in enumerate(_records(predictions, "predictions", "prediction_text")):
        if answers.setdefault(key, answer) != answer:
            cause = f"the id {shown(key)} already has another answer."
            raise ExampleError(cause, "predictions", index, fix="give one answer for each question.")
    keys, gold = zip(*_records(references, "references", "answers"), strict=True)
    if strangers := sorted(answers.keys() - set(keys)):
        warn([f"the references lack {counted(len(strangers), 'id')} of the predictions: {first_few(strangers)}."])
    names = {"exact_match": "exact_match", "f1": "token_f1"}
    metrics = [registry.metric(name, normalize="squad", **AS_GIVEN) for name in names.values()]
    scores = quiet_scores(metrics, Examples(list(map(answers.get, keys)), list(gold)))
    warn_of(scores)
    return {key: score.value and 100 * score.value for key, score in zip(names, scores, strict=True)}


def _records(column: list[Any], name: str, field: str) -> list[tuple[str, Any]]:
    for index, record in enumerate(column):
        if not (isinstance(record, Mapping) and {"id", field} <= record.keys()):
            fix = f'give {{"id": ..., "{field}": ...}}; for plain texts, use textgauge.score("token_f1", ...).'
            raise ExampleError(f'{shown(record)} lacks "id" or "{field}".', name, index, fix=fix)
    return [(str(record["id"]), record[field]) for record in column]


def seqeval(
    predictions: list[Any],
    references: list[Any],
    *,
    suffix: bool = False,
    scheme: str | None = None,
    mode: str | None = None,
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> dict[str, Any]:
    if sample_weight is not None:
        raise ArgumentError("it is not supported.", place="sample_weight", fix="leave it out: seqeval ignores it.")
    if mode not in (None, "strict"):
        raise ArgumentError(f"{shown(mode)} is not a mode.", place="mode", fix='give "strict" or None.')
    if zero_division not in ("warn", 0, 1):
        raise ArgumentError(f"it cannot be {shown(zero_division)}.", place="zero_division", fix='give 0, 1 or "warn".')
    if suffix:
        predictions, references = (list(map(_prefixed, side)) for side in (predictions, references))
    examples = Examples(predictions, references)
    _refuse_padding(examples)
    if mode and not scheme:  # seqeval goes by the prefixes alone, and never guesses IOB1 or IOE1
        scheme = EntityF1().fitted(examples).scheme.replace("1", "2")
    entities = registry.metric("entity_f1", scheme=scheme or "auto", strict=mode == "strict")
    found, tags = quiet_scores([entities, registry.metric("tag_accuracy")], examples)
    warn_of([found], {"strict=true": 'mode="strict"'})
    types = found.parts["per_type"]
    counts = np.array([[row[key] for row in types.values()] for key in ClassTotals._fields], dtype=np.float64)
    undefined = float(zero_division == 1)
    each, overall = (ClassTotals(*totals).scores(undefined=undefined) for totals in (counts, counts.sum(axis=1)))
    return {
        **{
            name: {key: values[code] for key, values in each.items()} | {"number": row["support"]}
            for code, (name, row) in enumerate(types.items())
        },
        **{f"overall_{key}": np.float64(value) for key, value in overall.items()},
        "overall_accuracy": tags.value,
    }


def _refuse_padding(examples: Examples) -> None:
    """seqeval takes <PAD> for an entity of the type "PAD>", so leaving it out would not give seqeval's number."""
    sides = WITH_PADDING.of(examples)
    for side in (sides.gold, sides.predicted):
        tags = getattr(side, "types", side)
        for code, tag in enumerate(tags.labels):
            if is_padding(tag):
                fix = 'drop those positions, or use textgauge.score("entity_f1", ...), which leaves them out.'
                tags.refuse(code, f"{shown(tag)} marks padding, and is not an entity tag.", fix)


def _prefixed(tags: Any) -> Any:
    """
    >>> _prefixed(["WORK-OF-ART-B", "O"])
    ['B-WORK-OF-ART', 'O']
    """
    if not isinstance(tags, list):
        return tags
    return [f"{tag[-1]}-{tag[:-2]}" if isinstance(tag, str) and len(tag) > 2 else tag for tag in tags]
