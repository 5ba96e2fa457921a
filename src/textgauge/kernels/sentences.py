"""Texts as the twins hold them: a list of tokens for each sentence."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain
from typing import TypeAlias

Sentences: TypeAlias = Sequence[Sequence[str]]


def sentences_of(text: str, tokenize: Callable[[str], list[str]], by_line: bool) -> Sentences:
    """With `by_line`, each line that has tokens is a sentence. Otherwise the whole text is one."""
    return list(filter(None, map(tokenize, text.split("\n") if by_line else [text])))


def with_offsets(sentences: Sentences) -> Iterator[tuple[Sequence[str], int]]:
    return zip(sentences, accumulate(map(len, sentences), initial=0), strict=False)


def joined(sentences: Sentences) -> list[str]:
    return list(chain.from_iterable(sentences))
