"""Find the sentences of a context that bear on a statement, by the words that they share with it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from textgauge.core.claims import Quote
from textgauge.metrics.stopwords import ENGLISH
from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.normal_forms import normalized
from textgauge.text.porter import porter_stem
from textgauge.text.statements import sentence_spans
from textgauge.text.wordnet import synonyms

_UNSPACED = SETS[CharClass.UNSPACED]
_WORD = rf"{_UNSPACED}\p{{M}}*|\d+(?:[.,]\d+)*|[[\p{{L}}\p{{M}}]--{_UNSPACED}]+"
_PREFIX = 5  # letters of a stem; "analysis" and "analyst" have different stems
_PRONOUN = re.compile(r"(?:he|she|it|they|his|her|its|their|this|these)\b", re.IGNORECASE)

# Sizes of evidence are in characters, so that they mean something in every script.
_CLOSE_SIZE, _CLOSE_COUNT = 700, 4
_WINDOW_SIZE = 1400
_ALREADY_FOUND = 0.15  # what a word still counts once a chosen sentence has it
_SYNONYM = 0.5  # what a synonym counts beside the word itself


def words_of(text: str) -> list[str]:
    return compiled(_WORD).findall(normalized("NFKC", text))


@lru_cache(maxsize=65536)
def key_of(word: str) -> str:
    """A form that a word shares with its inflections."""
    return word.replace(",", "") if word[0].isdigit() else porter_stem(word.lower())[:_PREFIX]


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word.lower() not in ENGLISH]


def content_keys(text: str) -> set[str]:
    return set(map(key_of, content_words(text)))


def _spelling(sentence: str) -> str:
    return " ".join(sentence.lower().rstrip(".。 ").split())


class Context:
    """The passages as sentences, with an index of their words. Methods name sentences by their positions."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.sentences = [
            Quote(number, span, passage[span.start : span.end])
            for number, passage in enumerate(passages)
            for span in sentence_spans(passage)
        ]
        self._places: dict[str, list[int]] = defaultdict(list)
        for position, sentence in enumerate(self.sentences):
            for key in content_keys(sentence.text):
                self._places[key].append(position)
        self._is_short = sum(map(self._size, range(len(self.sentences)))) <= _CLOSE_SIZE

    @cached_property
    def _spellings(self) -> dict[str, int]:
        return {_spelling(sentence.text): position for position, sentence in reversed(list(enumerate(self.sentences)))}

    def same_as(self, statement: str) -> int | None:
        """A whole sentence that is this statement, but for case and spacing."""
        return self._spellings.get(_spelling(statement))

    def share_in(self, statement: str, positions: Iterable[int]) -> float:
        """The share of the statement's content words that these sentences have."""
        keys = content_keys(statement)
        return len(keys & content_keys(self.text(positions))) / max(len(keys), 1)

    def quotes(self, statement: str, positions: Sequence[int]) -> tuple[Quote, ...]:
        """The first of these sentences, and each later one that has another of the statement's words."""
        wanted, kept = content_keys(statement), list[int]()
        for position in positions:
            keys = content_keys(self.sentences[position].text)
            if not kept or wanted & keys:
                kept.append(position)
            wanted -= keys
        return tuple(self.sentences[position] for position in sorted(kept))

    def has(self, word: str) -> bool:
        return key_of(word) in self._places

    def text(self, positions: Iterable[int]) -> str:
        return " ".join(self.sentences[position].text for position in sorted(positions))

    def _size(self, position: int) -> int:
        return len(self.sentences[position].text) + 1

    def _matches(self, statement: str) -> dict[int, dict[str, float]]:
        """For each sentence, the statement's words that it has, each weighted by its rarity."""
        matches: dict[int, dict[str, float]] = defaultdict(dict)
        for word in content_words(statement.lower()):
            key, worth = key_of(word), 1.0
            places = set(self._places.get(key, ()))
            if not places:
                worth = _SYNONYM
                places = {place for other in synonyms(word).split() for place in self._places.get(key_of(other), ())}
            for position in places:
                matches[position][key] = worth * math.log(1 + len(self.sentences) / len(places))
        return matches

    def closest(self, statement: str) -> list[int]:
        """The few sentences that together have most of the statement's words, the best first."""
        matches, room = self._matches(statement), _CLOSE_SIZE
        chosen: list[int] = []
        found: set[str] = set()

        def gain(position: int) -> tuple[float, int]:
            weights = matches[position].items()
            return sum(weight * (_ALREADY_FOUND if key in found else 1) for key, weight in weights), -position

        while len(chosen) < _CLOSE_COUNT:
            fitting = (position for position in matches if position not in chosen and self._size(position) <= room)
            best = max(fitting, key=gain, default=None)
            if best is None or (len(chosen) >= 2 and found.issuperset(matches[best])):
                break
            chosen.append(best)
            found.update(matches[best])
            room -= self._size(best)
        return chosen

    def around(self, chosen: Sequence[int]) -> list[int]:
        """All of a short context. Else `chosen`, with the sentence before each that opens with a pronoun."""
        if self._is_short:
            return list(range(len(self.sentences)))
        positions, room = set(chosen), _CLOSE_SIZE - sum(map(self._size, chosen))
        for position in chosen:
            sentence, before = self.sentences[position], position - 1
            is_missing = before >= 0 and before not in positions and self.sentences[before].passage == sentence.passage
            if is_missing and _PRONOUN.match(sentence.text) and self._size(before) <= room:
                positions.add(before)
                room -= self._size(before)
        return sorted(positions)

    def windows(self) -> Iterator[list[int]]:
        """The whole context in chunks, each starting with the last sentence of the one before."""
        window: list[int] = []
        for position in range(len(self.sentences)):
            if sum(map(self._size, window)) + self._size(position) > _WINDOW_SIZE:
                yield window
                window = window[-1:]
            window.append(position)
        if window:
            yield window
