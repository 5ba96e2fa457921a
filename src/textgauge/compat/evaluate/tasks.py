"""evaluate's exact_match, squad, squad_v2, seqeval and poseval."""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from textgauge.compat.bridge import AS_GIVEN, ArgumentError, listed_names, quiet_scores, warn_of
from textgauge.compat.evaluate.classification import accuracy, f1, precision, recall
from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.score import Score
from textgauge.errors import ExampleError, InputError, counted, first_few, shown, warn
from textgauge.metrics.confusion import ClassTotals
from textgauge.metrics.tagging.entities import EntityF1
from textgauge.metrics.tagging.sequences import WITH_PADDING, is_padding


def exact_match(
    predictions: list[Any],
    references: list[Any],
    *,
    regexes_to_ignore: Sequence[str] | None = None,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    ignore_numbers: bool = False,
) -> dict[str, Any]:
    patterns = [] if regexes_to_ignore is None else listed_names(regexes_to_ignore, "regexes_to_ignore")
    left_out = dict.fromkeys(map(ord, string.punctuation if ignore_punctuation else ""))
    left_out |= dict.fromkeys(map(ord, string.digits if ignore_numbers else ""))

    def cleaned(text: Any, column: str, index: int) -> str:
        if not isinstance(text, str | int | float):
            raise ExampleError(f"{shown(text)} is not a text.", column, index, fix="give one text for each example.")
        for pattern in patterns:
            text = re.sub(pattern, "", str(text))
        return (str(text).lower() if ignore_case else str(text)).translate(left_out)

    pairs = enumerate(zip(predictions, references, strict=True))
    equal = [cleaned(ours, "predictions", at) == cleaned(theirs, "references", at) for at, (ours, theirs) in pairs]
    return {"exact_match": np.mean(equal)}


def squad(predictions: list[Any], references: list[Any]) -> dict[str, Any]:
    _, scores = _squad_scores(predictions, references)
    return {key: score.value and 100 * score.value for key, score in zip(("exact_match", "f1"), scores, strict=True)}


def squad_v2(predictions: list[Any], references: list[Any], *, no_answer_threshold: float = 1.0) -> dict[str, Any]:
    chances = dict(_records(predictions, "predictions", "no_answer_probability"))
    answers = dict(_records(predictions, "predictions", "prediction_text"))
    keys, scores = _squad_scores(predictions, references)
    if missing := [key for key in keys if key not in chances]:
        fix = 'give each question an answer, which may be "", and its no_answer_probability.'
        raise InputError(
            f"they lack {counted(len(missing), 'id')}: {first_few(missing)}.", place="predictions", fix=fix
        )
    chance = np.array([chances[key] for key in keys], dtype=np.float64)
    gold = (record["answers"] for record in references)
    is_answerable = np.array([bool(answer["text"] if isinstance(answer, Mapping) else answer) for answer in gold])
    raw = {name: score.example_values for name, score in zip(("exact", "f1"), scores, strict=True)}
    values = {
        name: np.where(chance > no_answer_threshold, ~is_answerable, per_example) for name, per_example in raw.items()
    }
    result: dict[str, Any] = {}
    for prefix, rows in (("", np.ones_like(is_answerable)), ("HasAns_", is_answerable), ("NoAns_", ~is_answerable)):
        if rows.any():
            result |= {prefix + name: 100 * float(per_example[rows].mean()) for name, per_example in values.items()}
            result[f"{prefix}total"] = int(rows.sum())
    # Starting from abstaining everywhere, questions are answered in the order of their chance, ties as predicted.
    rank = {key: at for at, key in enumerate(chances)}
    order = np.lexsort((np.array([rank[key] for key in keys]), chance))
    spoils = np.array([bool(answers[key]) for key in keys])
    for name, per_example in raw.items():
        gains = np.where(is_answerable, per_example, -1.0 * spoils)[order]
        totals = np.cumsum([(~is_answerable).sum(), *gains])
        best = int(totals.argmax())
        result[f"best_{name}"] = 100 * float(totals[best]) / len(keys)
        result[f"best_{name}_thresh"] = float(chance[order[best - 1]]) if best else 0.0
    return result


def _squad_scores(predictions: list[Any], references: list[Any]) -> tuple[Sequence[str], list[Score]]:
    """The questions' ids, and exact match and F1."""
    answers: dict[str, Any] = {}
    for index, (key, answer) in enumerate(_records(predictions, "predictions", "prediction_text")):
        if answers.setdefault(key, answer) != answer:
            cause = f"the id {shown(key)} already has another answer."
            raise ExampleError(cause, "predictions", index, fix="give one answer for each question.")
    keys, gold = zip(*_records(references, "references", "answers"), strict=True)
    if unknown_ids := sorted(answers.keys() - set(keys)):
        warn([f"the references lack {counted(len(unknown_ids), 'id')} of the predictions: {first_few(unknown_ids)}."])
    metrics = [registry.metric(name, normalize="squad", **AS_GIVEN) for name in ("exact_match", "token_f1")]
    scores = quiet_scores(metrics, Examples(list(map(answers.get, keys)), list(gold)))
    warn_of(scores)
    return keys, scores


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
    per_type, overall = (ClassTotals(*totals).scores(undefined=undefined) for totals in (counts, counts.sum(axis=1)))
    return {
        **{
            name: {key: values[code] for key, values in per_type.items()} | {"number": row["support"]}
            for code, (name, row) in enumerate(types.items())
        },
        **{f"overall_{key}": np.float64(value) for key, value in overall.items()},
        "overall_accuracy": tags.value,
    }


def poseval(predictions: list[Any], references: list[Any], *, zero_division: Any = "warn") -> dict[str, Any]:
    """scikit-learn's classification_report of all the tags."""
    for index, (ours, theirs) in enumerate(zip(predictions, references, strict=True)):
        if not (isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs)):
            raise ExampleError("it is not a list as long as its reference.", "predictions", index, fix="tag each word.")
    ours, theirs = (list(chain.from_iterable(side)) for side in (predictions, references))
    support = Counter(theirs)

    def figures(average: str | None) -> dict[str, Any]:
        found = {"precision": precision, "recall": recall, "f1-score": f1}
        options = {"average": average, "zero_division": zero_division, "labels": sorted({*ours, *theirs})}
        return {name: next(iter(figure(ours, theirs, **options).values())) for name, figure in found.items()}

    by_tag = {name: np.atleast_1d(values).tolist() for name, values in figures(None).items()}
    return {
        **{
            str(tag): {name: values[code] for name, values in by_tag.items()} | {"support": support[tag]}
            for code, tag in enumerate(sorted({*ours, *theirs}))
        },
        **accuracy(ours, theirs),
        **{f"{average} avg": figures(average) | {"support": len(theirs)} for average in ("macro", "weighted")},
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
