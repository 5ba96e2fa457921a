"""rouge-score's tokenisers."""

from abc import ABC, abstractmethod

from textgauge.metrics.overlap.rouge import RougeL


class Tokenizer(ABC):
    @abstractmethod
    def tokenize(self, text: str) -> list[str]: ...


class DefaultTokenizer(Tokenizer):
    """
    >>> DefaultTokenizer(use_stemmer=True).tokenize("Running cafés")
    ['run', 'caf', 's']
    """

    def __init__(self, use_stemmer: bool = False) -> None:
        self._split = RougeL(tokenize="ascii", stem=bool(use_stemmer)).tokenizer

    def tokenize(self, text: str) -> list[str]:
        return self._split(text)
