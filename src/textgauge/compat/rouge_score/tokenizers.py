"""rouge-score's tokenisers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from textgauge.core import registry


class Tokenizer(ABC):
    @abstractmethod
    def tokenize(self, text: str) -> list[str]: ...


class DefaultTokenizer(Tokenizer):
    """
    >>> DefaultTokenizer(use_stemmer=True).tokenize("Running cafés")
    ['run', 'caf', 's']
    """

    def __init__(self, use_stemmer: bool = False, *, tokenize: str = "ascii") -> None:
        metric: Any = registry.metric("rougeL", tokenize=tokenize, stem=bool(use_stemmer))
        self._split: Callable[[str], list[str]] = metric.tokenizer

    def tokenize(self, text: str) -> list[str]:
        return self._split(text)
