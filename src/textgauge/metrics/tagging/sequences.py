"""The input of sequence labelling: a list of spans for each sentence, or a tag per token under some scheme."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from textgauge.arrays import Array, Indices, Mask
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, counted, shown
from textgauge.messages import with_options
from textgauge.metrics.coded import Coded, Label, unify_labels
from textgauge.metrics.tagging.spans import UNTYPED, GivenSpans, Spans, is_span

Scheme = Literal["IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU"]

ALIASES = {"BIO": "IOB2", "IOE": "IOE2", "BIOES": "IOBES", "BMES": "IOBES", "BILUO": "BILOU"}

_PREFIXES = {"IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIMES", "BILOU": "BILU"}
_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE = range(5)
_ROLES = {"O": _OUTSIDE, "B": _BEGIN, "I": _INSIDE, "M": _INSIDE, "E": _END, "L": _END, "S": _SINGLE, "U": _SINGLE}
_TAG = re.compile(r"(O)|([BIMELSU])(?:[-_](.+))?", re.DOTALL)
_PADDING = re.compile(
    r"(?:[\[<_@-]|<\|)+/?(?:pad|padding|cls|sep|bos|eos|sos|start|stop|end)(?:[\]>_@-]|\|>)+|</?s>", re.IGNORECASE
)

_IGNORED = -100  # the label that PyTorch's losses ignore


def is_padding(tag: object) -> bool:
    """Whether this fills a sequence up or frames it, and so is no token's tag.

    >>> [is_padding(tag) for tag in ("<PAD>", "[cls]", "</s>", "__pad__", "PAD", "-LRB-", "[UNK]")]
    [True, True, True, True, False, False, False]
    """
    return isinstance(tag, str) and _PADDING.fullmatch(tag.strip()) is not None


def padding_in(tags: Coded) -> Mask:
    """Which positions hold padding."""
    return np.array(list(map(is_padding, tags.labels)), dtype=np.bool_).take(tags.codes)


def marks_entities(tags: Sequence[Label]) -> bool:
    """Whether these are meant as entity tags, even if some are misspelt."""
    found = [_TAG.fullmatch(str(tag)) for tag in tags]
    return all(found) or 2 * sum(bool(ending and (ending[1] or ending[3])) for ending in found) > len(found)


class _Chunks(NamedTuple):
    """The most lenient reading: every tag but O is in a chunk. Positions count through all the sentences."""

    starts: Indices
    ends: Indices
    first_roles: Array
    last_roles: Array
    follows_its_type: Mask  # it touches the chunk before it, and that has the same type


@dataclass(frozen=True, eq=False)
class Tags:
    coded: Coded
    prefixes: list[str]  # by code
    types: list[str | None]

    @classmethod
    def of(cls, coded: Coded) -> Self:
        tags = ["O" if is_padding(tag) else tag for tag in coded.labels]  # predicted for a real token: no entity
        parsed = [_TAG.fullmatch(tag) if isinstance(tag, str) else None for tag in tags]
        if None in parsed:
            code = parsed.index(None)
            fix = "for parts of speech, or any tags that stand for single tokens, use tag_accuracy."
            if not isinstance(coded.labels[code], str):
                fix = "turn the numbers into their tags first, and drop the padding."
            coded.refuse(code, f"{shown(coded.labels[code])} is not an entity tag such as B-PER, I-PER or O.", fix)
        found = [match for match in parsed if match]
        return cls(
            coded, [match[1] or match[2] for match in found], [match[2] and (match[3] or UNTYPED) for match in found]
        )

    @cached_property
    def _offsets(self) -> Indices:
        """Where each sentence starts, and where the last ends."""
        return np.concatenate([[0], np.cumsum(self.coded.sizes)])

    @cached_property
    def _chunks(self) -> _Chunks:
        role_of = np.array([_ROLES[prefix] for prefix in self.prefixes], dtype=np.int8)
        numbers = {name: number for number, name in enumerate(self.types)}
        places = np.flatnonzero(role_of.take(self.coded.codes) != _OUTSIDE)
        codes = self.coded.codes[places]
        roles, types = role_of[codes], np.array([numbers[name] for name in self.types])[codes]
        opens_sentence = np.zeros(len(self.coded.codes) + 1, np.bool_)
        opens_sentence[self._offsets] = True
        follows = np.zeros(len(places), np.bool_)
        follows[1:] = (np.diff(places) == 1) & (np.diff(types) == 0) & ~opens_sentence[places[1:]]
        opens = ~follows | (roles == _BEGIN) | (roles == _SINGLE) | (np.roll(roles, 1) >= _END)
        first, last = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
        return _Chunks(places[first], places[last] + 1, roles[first], roles[last], follows[first])

    def _well_formed(self, scheme: Scheme) -> Mask:
        starts, ends, first, last, follows = self._chunks
        if scheme == "IOB1":  # B only parts two entities of one type
            sound = (first == _INSIDE) | follows
        elif scheme == "IOE1":  # and so does E
            sound = (last == _INSIDE) | np.roll(follows, -1)
        elif scheme in ("IOB2", "IOE2"):
            sound = first == _BEGIN if scheme == "IOB2" else last == _END
        else:
            sound = (first == _SINGLE) | ((first == _BEGIN) & (last == _END))
        foreign = np.array([prefix not in "O" + _PREFIXES[scheme] for prefix in self.prefixes])
        if foreign.any():
            seen = np.concatenate([[0], np.cumsum(foreign[self.coded.codes])])
            sound = sound & (seen[ends] == seen[starts])
        return np.asarray(sound)

    def scheme(self) -> Scheme | None:
        """The scheme that these tags follow best. None if they mark no entity."""
        used = set(self.prefixes) - {"O"}
        if not used:
            return None
        if used & set("LU"):
            return "BILOU"
        if used & set("MS") or used >= set("BE"):
            return "IOBES"
        rivals: tuple[Scheme, Scheme] = ("IOE2", "IOE1") if "E" in used else ("IOB2", "IOB1")
        return max(rivals, key=lambda scheme: int(self._well_formed(scheme).sum()))

    def refuse_foreign(self, scheme: Scheme) -> None:
        for code, prefix in enumerate(self.prefixes):
            if prefix not in "O" + _PREFIXES[scheme]:
                fix = with_options(
                    "use one scheme on both sides, and name it with {scheme=} (these tags look like {}).", self.scheme()
                )
                self.coded.refuse(code, f"{scheme} has no tag such as {shown(self.coded.labels[code])}.", fix)

    def spans(self, types: Sequence[Label], scheme: Scheme, strict: bool) -> tuple[Spans, Indices]:
        """The entities, and the examples with ill-formed tags. `strict` drops the entities that those spell."""
        chunks, sound = self._chunks, self._well_formed(scheme)
        owners = self._offsets.searchsorted(chunks.starts, side="right") - 1
        type_of = replace(self.coded, labels=self.types).positions([*types, None])[self.coded.codes[chunks.starts]]
        spans = Spans(owners, chunks.starts - self._offsets[owners], chunks.ends - self._offsets[owners], type_of)
        if strict and scheme == "IOB1":
            spans = self._strict_iob1(spans, sound)
        elif strict:
            spans = spans.take(sound)
        return spans, np.unique(owners[~sound])

    def _strict_iob1(self, spans: Spans, sound: Mask) -> Spans:
        """As seqeval reads it: only a stray B is lost, with a lone B just before it, and the I after it count."""
        starts, ends, first, last, follows = self._chunks
        touches = (np.roll(starts, -1) == ends) & (np.roll(spans.starts, -1) > 0)
        before_stray = (last == _BEGIN) & touches & np.roll((first == _BEGIN) & ~follows, -1)
        spans = replace(spans, starts=spans.starts + ~sound)
        return spans.take((spans.starts < spans.ends) & ~before_stray)


@dataclass(frozen=True)
class Sides:
    """Both are tags, or both are spans."""

    predicted: Any
    gold: Any
    padded: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # the examples whose padding was left out


def _groups(values: list[Any], column: str) -> list[Any]:
    if set(map(type, values)) <= {list, tuple}:
        return values
    for index, value in enumerate(values):
        if not is_collection(value):
            cause = "the tags are missing." if is_missing(value) else f"{shown(value)} is not a list of tags or spans."
            fix = 'give a list for each sentence, as in [["B-PER", "O"], ["O"]]; for a single sentence, [tags].'
            raise ExampleError(cause, column, index, fix=fix)
    return list(map(members, values))


def _refuse_unequal(predicted: Coded, gold: Coded) -> None:
    if (unequal := np.flatnonzero(predicted.sizes != gold.sizes)).size:
        index = int(unequal[0])
        more = f" So it is in {counted(len(unequal) - 1, 'more sentence')}." if len(unequal) > 1 else ""
        raise ExampleError(
            f"this sentence has {counted(predicted.sizes[index], 'tag')}, but its reference has {gold.sizes[index]}."
            + more,
            "predictions",
            index,
            fix="give one tag for each token of the reference; if the tokens differ, score character spans.",
        )


def _tags_without_padding(predicted: Coded, gold: Coded) -> Sides:
    """A prediction has a tag for every position of its reference, or just for those that are no padding."""
    padding = padding_in(gold)
    is_full = predicted.sizes == gold.sizes
    real = gold.only(~padding)
    fits = is_full | (predicted.sizes == real.sizes)
    _refuse_unequal(predicted, replace(gold, list_sizes=np.where(fits, predicted.sizes, gold.sizes)))
    kept = np.ones(len(predicted.codes), np.bool_)
    kept[is_full[predicted.owners]] = ~padding[is_full[gold.owners]]
    return Sides(predicted.only(kept), real, np.unique(gold.owners[padding]))


def _spans_without_padding(predicted: GivenSpans, gold: GivenSpans) -> Sides:
    padding = padding_in(gold.types)
    places = set(gold.only(padding).places)
    kept = np.array([place not in places for place in predicted.places], dtype=np.bool_)
    return Sides(predicted.only(kept), gold.only(~padding), np.unique(gold.types.owners[padding]))


class SequenceInput(InputKind[Sides]):
    """Each side is `Coded` tags, or `GivenSpans`. Where the reference has padding, both sides are left out."""

    drops_padding: ClassVar[bool] = True
    name = "tags"
    prediction = "a list with a tag for each token, or a list of (start, end, type) spans"
    reference = "a list with a tag for each token, or a list of (start, end, type) spans"

    def read(self, examples: Examples) -> Sides:
        columns = {"predictions": examples.predictions, "references": examples.references or []}
        groups = {name: _groups(values, name) for name, values in columns.items()}
        first = next((group[0] for side in reversed(groups.values()) for group in side if group), None)
        if first is None or is_span(first):
            return self._spans(*(GivenSpans.of(*side) for side in groups.items()))
        return self._tags(*(Coded.nested(*side) for side in groups.items()))

    def _spans(self, predicted: GivenSpans, gold: GivenSpans) -> Sides:
        is_padded = self.drops_padding and any(map(is_padding, gold.types.labels))
        sides = _spans_without_padding(predicted, gold) if is_padded else Sides(predicted, gold)
        ours, theirs = unify_labels(sides.predicted.types, sides.gold.types)
        return Sides(replace(sides.predicted, types=ours), replace(sides.gold, types=theirs), sides.padded)

    def _tags(self, predicted: Coded, gold: Coded) -> Sides:
        is_padded = self.drops_padding and any(map(is_padding, gold.labels))
        sides = _tags_without_padding(predicted, gold) if is_padded else Sides(predicted, gold)
        predicted, gold = unify_labels(sides.predicted, sides.gold)
        _refuse_unequal(predicted, gold)
        if _IGNORED in gold.labels:
            cause = f"{_IGNORED} marks padding, and is not a tag."
            gold.refuse(gold.labels.index(_IGNORED), cause, "drop those positions from both sides.")
        return Sides(predicted, gold, sides.padded)

    def telling(self, examples: Examples) -> Indices:
        self.of(examples)  # which checks more for entities
        sides = (SEQUENCES if self.drops_padding else WITH_PADDING).of(examples)
        return np.concatenate([getattr(side, "types", side).firsts() for side in (sides.predicted, sides.gold)])

    def from_cell(self, cell: str, column: str) -> Any:
        return structure if isinstance(structure := spelled_structure(cell), list) else cell.split()


SEQUENCES = SequenceInput()


class PaddedSequenceInput(SequenceInput):
    """Padding is a tag like any other."""

    drops_padding = False


WITH_PADDING = PaddedSequenceInput()


class EntityInput(SequenceInput):
    """Each side is `Tags` that mark entities, or `GivenSpans`."""

    name = "entities"
    prediction = "a list of tags such as B-PER, I-PER and O, or a list of (start, end, type) spans"
    reference = "a list of tags such as B-PER, I-PER and O, or a list of (start, end, type) spans"

    def read(self, examples: Examples) -> Sides:
        sides = SEQUENCES.of(examples)
        if isinstance(sides.gold, GivenSpans):
            return sides
        return Sides(gold=Tags.of(sides.gold), predicted=Tags.of(sides.predicted), padded=sides.padded)


ENTITIES = EntityInput()
