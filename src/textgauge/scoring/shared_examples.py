"""Which test sets hold the same examples, as translations of one text into several languages do."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from textgauge.arrays import Indices
from textgauge.data.cells import is_missing
from textgauge.stats.intervals import FEW_UNITS

# For each set of a group that is resampled together: the unit of each example, numbered alike in all of them.
Shared = Mapping[str, Indices]

_Keys = list[tuple[Hashable, int]]  # for each example: what its unit is, and how many units before it are the same


def shared_examples(
    inputs: Mapping[str, Sequence[Any] | None], clusters: Mapping[str, Sequence[Any] | None]
) -> list[Shared]:
    """The groups of sets with mostly the same inputs, or else the same clusters.

    Units that only look alike lose little: resampled together, independent ones still vary independently.

    >>> shared_examples({"de": ["a", "b"], "ja": ["b", "a"], "chat": ["c", "d"]}, {})
    [{'de': array([0, 1]), 'ja': array([1, 0])}]
    """
    by_inputs = {name: _keys(texts, clusters.get(name)) for name, texts in inputs.items() if texts}
    by_label: dict[str, _Keys] = {
        name: [(str(label), 0) for label in labels] for name, labels in clusters.items() if labels
    }
    found = (list(_groups(keys)) for keys in (by_inputs, by_label))
    return max(found, key=lambda groups: sum(len(group) - 1 for group in groups))


def _keys(inputs: Sequence[Any], clusters: Sequence[Any] | None) -> _Keys:
    """A cluster is known by its inputs. Equal ones within a set stay apart, as they do in its own interval."""
    owners = clusters or range(len(inputs))
    texts: dict[Any, list[str]] = {}
    for owner, text in zip(owners, inputs, strict=True):
        texts.setdefault(owner, []).extend([] if is_missing(text) else [str(text)])
    keys, seen = {}, Counter[Hashable]()
    for owner, owned in texts.items():
        content = tuple(sorted(owned)) or object()
        keys[owner] = content, seen[content]
        seen[content] += 1
    return [keys[owner] for owner in owners]


def _groups(keys: Mapping[str, _Keys]) -> Iterator[Shared]:
    contents = {name: {content for content, _ in set_keys} for name, set_keys in keys.items()}
    sizes = {name: len(set(set_keys)) for name, set_keys in keys.items()}

    def share(first: str, second: str) -> bool:
        common, (smaller, larger) = len(contents[first] & contents[second]), sorted((sizes[first], sizes[second]))
        return 2 * common >= smaller and common >= min(larger / 2, FEW_UNITS)

    groups: list[set[str]] = []
    for name in keys:
        met = [group for group in groups if any(share(name, other) for other in group)]
        groups = [*(group for group in groups if group not in met), {name}.union(*met)]
    for group in groups:
        if len(group) > 1:
            codes: dict[Hashable, int] = {}
            yield {
                name: np.array([codes.setdefault(key, len(codes)) for key in set_keys], np.intp)
                for name, set_keys in keys.items()
                if name in group
            }
