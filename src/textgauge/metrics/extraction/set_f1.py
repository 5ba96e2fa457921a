"""Precision, recall and F1 between sets. Their input is a collection of items, or a JSON object, as a set."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.base_metric import Work
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Against, Count, Listing, RawExplanation, Step
from textgauge.core.folding.folding import Summing
from textgauge.core.metric import Metric
from textgauge.core.options import option
from textgauge.core.replies import holds_reasoning
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.traits import FRACTION, Traits
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.data.json_text import LimitError
from textgauge.errors import ExampleError, shown
from textgauge.text.normal_forms import loose_form, normalized

_FENCED = re.compile(r"```\w*+(.*)```", re.DOTALL)

LOOK_ALIKE = Flag(
    "look_alike",
    "an item differs from the reference's only in type, letter case, spacing or Unicode form",
    'it counts as wrong, as 7 does for "7". If they are the same, clean both sides first.',
)


@dataclass(frozen=True)
class _Truth:
    """In Python True equals 1; in JSON it does not."""

    value: bool


@dataclass(frozen=True)
class _Object:
    """An object inside a list, which is one item: its fields belong together."""

    fields: frozenset[tuple[str, Hashable]]


class Field(NamedTuple):
    """One (path, value) pair of a JSON object. Each item of a list is a pair of its own."""

    path: tuple[str, ...]
    value: Hashable


Items = frozenset[Hashable]


def _item(value: Any) -> Hashable:
    if type(value) is str:
        return value if value.isascii() else normalized("NFC", value)
    if isinstance(value, bool | np.bool_):
        return _Truth(bool(value))
    if isinstance(value, Mapping):
        return _Object(frozenset((str(key), _item(member)) for key, member in value.items()))
    if is_collection(value):
        return (frozenset if isinstance(value, set | frozenset) else tuple)(map(_item, members(value)))
    return None if is_missing(value) else value.item() if isinstance(value, np.generic) else value


def _fields(value: Any, path: tuple[str, ...]) -> Iterator[Field]:
    if isinstance(value, Mapping) and (value or not path):
        for key, member in value.items():
            yield from _fields(member, (*path, str(key)))
    elif is_collection(value):
        yield from [Field(path, _item(member)) for member in members(value)] or [Field(path, ())]
    else:
        yield Field(path, _item(value))


def _as_python(item: Hashable) -> Any:
    if isinstance(item, _Truth):
        return item.value
    if isinstance(item, _Object):
        return {key: _as_python(value) for key, value in sorted(item.fields, key=lambda field: field[0])}
    if isinstance(item, frozenset):
        return sorted(map(_as_python, item), key=str)
    return list(map(_as_python, item)) if isinstance(item, tuple) else item


def dotted(path: tuple[str, ...]) -> str:
    return ".".join(json.dumps(key, ensure_ascii=False) if "." in key else key for key in path)


def written(item: Hashable) -> str:
    """
    >>> written(Field(("address", "zip"), 75001)), written("Paris")
    ('address.zip = 75001', '"Paris"')
    """
    if isinstance(item, Field):
        return f"{dotted(item.path)} = {written(item.value)}"
    return json.dumps(_as_python(item), ensure_ascii=False, default=str)


def _items(value: Any, column: str, index: int) -> Items:
    given = value
    try:
        if isinstance(value, str):  # a model's reply
            value = spelled_structure(fenced[1] if (fenced := _FENCED.fullmatch(value.strip())) else value)
        if isinstance(value, Mapping):
            return frozenset(_fields(value, ()))
        if is_collection(value):
            return frozenset(map(_item, members(value)))
        cause = "the items are missing." if is_missing(given) else f"{shown(given)} is not a list or a JSON object."
    except TypeError:
        cause = f"the items of {shown(given)} cannot be compared."
    except LimitError as error:
        cause = error.cause
    except RecursionError:
        cause = "this object is nested too deeply."
    fix = 'give a list such as ["Paris", "Rome"], or an object; [] stands for nothing found, or an unusable reply.'
    raise ExampleError(cause, column, index, fix=fix)


class CollectionInput(InputKind[list[tuple[Items, Items]]]):
    name = "collection"
    prediction = "a list or set of items, or a JSON object"
    reference = "a list or set of items, or a JSON object"
    takes_replies = True

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        return self.from_cell(answer or "", "predictions")

    def read(self, examples: Examples) -> list[tuple[Items, Items]]:
        pairs = enumerate(zip(examples.predictions, examples.references or [], strict=True))
        return [(_items(ours, "predictions", i), _items(theirs, "references", i)) for i, (ours, theirs) in pairs]

    def from_cell(self, cell: str, column: str) -> Any:
        """JSON, or items between ; or |. A comma may be inside an item or between two, so it alone is refused."""
        if holds_reasoning(cell, column):
            return cell
        if cell.lstrip().startswith(("[", "{", "```")) or ("," in cell and not re.search("[;|]", cell)):
            return cell
        return [item for piece in re.split("[;|]", cell) if (item := piece.strip())]


COLLECTIONS = CollectionInput()


def _scores(matches: Any, ours: Any, theirs: Any) -> tuple[Floats, Floats, Floats]:
    """Nothing claimed is nothing claimed wrongly, and nothing to find is nothing missed."""
    return ratio(matches, ours, 1), ratio(matches, theirs, 1), ratio(2 * matches, ours + theirs, 1)


def _by_field(ours: Items, theirs: Items) -> tuple[tuple[tuple[str, ...], int], ...]:
    """The path of each field, with 0 if it is shared, 1 if predicted, and 2 if in the reference."""
    sides = enumerate((ours & theirs, ours, theirs))
    return tuple((item.path, side) for side, items in sides for item in items if isinstance(item, Field))


def _look_alike(ours: Items, theirs: Items) -> bool:
    def looks(items: Items) -> set[tuple[object, str]]:
        return {
            (item.path, loose_form(item.value)) if isinstance(item, Field) else ((), loose_form(item)) for item in items
        }

    return ours != theirs and not looks(ours - theirs).isdisjoint(looks(theirs - ours))


class _CountingFields(Summing["SetF1"]):
    def digest(self, values: Array) -> Counter[Any]:
        return Counter(chain.from_iterable(values[:, -1]))

    def details(self, rows: Array, digest: Counter[Any]) -> dict[str, Any]:
        return self.metric.details_of(rows, digest)

    def cautions(self, rows: Array, digest: Counter[Any]) -> list[str]:
        return []


@dataclass(frozen=True, kw_only=True)
class SetF1(Metric):
    """The F1 of the items that were extracted. A JSON object counts as its set of (path, value) pairs.

    An item is a member of a list or set; order and repeats do not count, and a member such as a triple is one item. In
    an object, a list gives a pair for each of its members. A text must spell a JSON list or object, so give `[]` for a
    reply that cannot be used. Items must be equal: 1 equals 1.0, but neither `true` nor `"1"`. The parts `per_field`
    and `errors` say what was missed or spurious.

    Formula: P = shared / predicted, R = shared / reference, F1 = 2 shared / (predicted + reference), averaged over
    examples. Each is 1 where it would be 0/0. `exact_match` is the share of examples whose sets are equal.
    Range: 0 to 1, higher is better.
    Blind to: order, repeats, and how near a wrong item is: items must be equal, letter case included.
    Canonical scorer: none; it follows the definition.

    >>> SetF1().score([{"name": "Ada", "born": 1816}], [{"name": "Ada", "born": 1815}]).value
    0.5
    """

    name = "set_f1"
    traits: ClassVar[Traits] = Traits(
        COLLECTIONS, FRACTION, dict.fromkeys(("precision", "recall", "exact_match"), FRACTION)
    )
    folding = _CountingFields

    average: Literal["macro", "micro"] = option(
        "macro", "Over examples: the mean of their scores, or their counts summed."
    )

    @property
    def is_rate(self) -> bool:
        return self.part == "exact_match"

    # A row: 1, whether the sets are equal, the example's precision, recall and F1, its three counts, and last
    # the fields that those count.

    def measure(self, examples: Examples, work: Work) -> Rows:
        sets = COLLECTIONS.of(examples)
        counts = np.array([(len(ours & theirs), len(ours), len(theirs)) for ours, theirs in sets]).T
        equal = 2 * counts[0] == counts[1] + counts[2]
        by_field = np.fromiter((_by_field(*pair) for pair in sets), object, len(sets))
        alike = np.flatnonzero([_look_alike(*pair) for pair in sets])
        table = np.vstack([np.ones(len(sets)), equal, *_scores(*counts), counts, by_field])
        return Rows(table.T, flags={LOOK_ALIKE: alike})

    def summands(self, values: Array) -> Floats:
        return values[:, :-1].astype(np.float64)

    def each(self, values: Array) -> Numbers:
        return self.aggregate(self.summands(values))

    def aggregate(self, totals: Floats) -> Numbers:
        exact_match, precision, recall, value = ratio(totals[:, 1:5], totals[:, :1], np.nan).T
        if self.average == "micro":
            precision, recall, value = _scores(*totals[:, 5:].T)
        return {"value": value, "precision": precision, "recall": recall, "exact_match": exact_match}

    def details(self, values: Array) -> dict[str, Any]:
        return self.details_of(self.summands(values), Counter(chain.from_iterable(values[:, -1])))

    def details_of(self, summands: Array, counts: Counter[Any]) -> dict[str, Any]:
        """`counts` has the entries of the rows' last column."""
        matches, ours, theirs = map(int, summands[:, 5:].sum(axis=0))
        per_field = {}
        for path in sorted({path for path, _ in counts}):
            correct, predicted, support = (counts[path, side] for side in range(3))
            precision, recall, f1 = map(float, _scores(correct, predicted, support))
            scores = {"precision": precision, "recall": recall, "f1": f1}
            per_field[dotted(path)] = scores | {"support": support, "predicted": predicted, "correct": correct}
        errors = {"missed": theirs - matches, "spurious": ours - matches}
        return {"support": theirs, "predicted": ours, "correct": matches, "errors": errors, "per_field": per_field}

    def explanation(self, example: Examples) -> RawExplanation:
        ((ours, theirs),) = COLLECTIONS.of(example)
        shared, p, r = len(ours & theirs), len(ours), len(theirs)
        precision, recall, value = map(float, _scores(shared, p, r))
        steps = [
            Step("precision", "shared / predicted; 1 for 0/0", f"{shared} / {p}", precision),
            Step("recall", "shared / reference; 1 for 0/0", f"{shared} / {r}", recall),
            Step("F1", "2 shared / (predicted + reference); 1 for 0/0", f"2 × {shared} / ({p} + {r})", value),
        ]
        outcomes = {"correct": ours & theirs, "spurious": ours - theirs, "missed": theirs - ours}
        rows = [(item, outcome) for outcome, items in outcomes.items() for item in sorted(map(written, items))]
        against = Against(
            _joined(theirs),
            value,
            counts=[Count("item", shared, p, r)],
            steps=steps,
            listings=[Listing("Items", ("item", "outcome"), rows)],
        )
        return RawExplanation(_joined(ours), value, references=[against])


def _joined(items: Items) -> str:
    return ", ".join(sorted(map(written, items)))
