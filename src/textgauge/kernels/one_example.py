"""Kernels that are set up once and then count one short example a call, without arrays.

They have no twins of their own: what they decline, and everything under the Python backend, goes to the batch
kernels, whose counts they equal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from textgauge import backend
from textgauge.kernels.overlap import Wanted
from textgauge.kernels.pairwise import PairwiseKernel
from textgauge.text.characters import CharClass
from textgauge.text.tokenizers import Tokenizer

PairCounts: TypeAlias = Sequence[float]  # one pair's column of the batch kernel's table
# A prediction, and a reference or a list of them -> the counts of each pair, or None if the example is declined.
CountOne: TypeAlias = Callable[[Any, Any], list[PairCounts] | None]


@dataclass(frozen=True)
class Plan:
    """How to read an example. One is declined unless it is short and all its texts are composed (NFC)."""

    variable: ClassVar[str] = backend.VARIABLE
    most_characters: ClassVar[int] = 1 << 13  # the GIL is held meanwhile
    most_references: ClassVar[int] = 32  # so that it stays within every limit of textgauge.text.limits

    tokenizer: Tokenizer
    prepare: Callable[[str], str | None] | None = None  # changes each text first; None declines the example

    def overlap(self, wanted: Wanted) -> CountOne | None:
        return self._standing("overlap", wanted)

    def pairwise(self, kernel: PairwiseKernel, watch: CharClass) -> CountOne | None:
        return self._standing(kernel.native_name, watch.value, kernel)

    def _standing(self, name: str, *settings: object) -> CountOne | None:
        native = backend.native()
        return None if native is None else getattr(native, f"standing_{name}")(self, *settings).count
