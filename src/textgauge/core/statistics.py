"""The measurement that users hold, which gives a score or folds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.core.columns import aligned, codes_and_keys, unit_keys
from textgauge.core.measurement import Measurement
from textgauge.core.rows import Places
from textgauge.core.score import Score, check_whole
from textgauge.errors import InputError, warn
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.core.folding.score import FoldedStatistics


class Statistics(Measurement):
    """The rows of some examples. They pickle, and `a + b` or `sum(chunks)` equals measuring all at once.

    >>> import textgauge as tg
    >>> rouge = tg.metric("rouge1")
    >>> (rouge.statistics(["a cat"], ["a cat"]) + rouge.statistics(["a dog"], ["the dog"])).score().value
    0.75
    """

    def score(self, *, clusters: Any = None, seed: int = DEFAULT_SEED) -> Score:
        """The score of these examples.

        Args:
            clusters: A label for each example, such as its document. Intervals resample whole clusters.
            seed: The seed of the resampling. The same seed gives the same intervals.

        >>> import textgauge as tg
        >>> tg.metric("rouge1").statistics(["a cat", "a dog"], ["a cat", "the dog"]).score().per_example
        [1.0, 0.5]
        """
        codes, keys = codes_and_keys(clusters, None, len(self))
        score = Score(self, codes, seed, keys=keys)
        warn(score.warnings)
        return score

    def folded(
        self, *, start: int | None = None, ids: Any = None, clusters: Any = None, seed: int = DEFAULT_SEED
    ) -> "FoldedStatistics":
        """These statistics in a form that stops growing as chunks are added, and has no `per_example`.

        Give one of `start`, `ids` and `clusters`, to say which examples these are.

        Args:
            start: The index of the first one in the whole corpus.
            ids: An id for each example.
            clusters: A label for each example, such as its document. Intervals resample whole clusters.
            seed: The seed of the resampling. The same seed gives the same intervals.

        >>> import textgauge as tg
        >>> rouge = tg.metric("rouge1")
        >>> first, second = rouge.statistics(["a cat"], ["a cat"]), rouge.statistics(["a dog"], ["the dog"])
        >>> (first.folded(start=0) + second.folded(start=1)).score().value
        0.75
        """
        from textgauge.core.folding.fold import Fold
        from textgauge.core.folding.score import FoldedStatistics

        if start is None and ids is None and clusters is None:
            fix = "give start= (the index of this chunk's first example), ids= or clusters=."
            raise InputError("nothing says which examples these are.", place="folded", fix=fix)
        start, size = check_whole(start or 0, "start", 0), len(self)
        ids = None if ids is None else aligned(ids, "ids", size)
        places = Places("index", range(start, start + size)) if ids is None else Places("id", ids)
        keys, positions = unit_keys(clusters, ids, size, start), np.arange(start, start + size)
        fold = Fold.of({0: (self, places)}, keys, positions, check_whole(seed, "seed", 0), clusters is not None)
        return FoldedStatistics(fold.merged())
