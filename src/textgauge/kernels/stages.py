"""METEOR's alignment, stage by stage, as NLTK makes it. The twin of native/stages.hpp."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textgauge.kernels.pairwise import PairwiseKernel
from textgauge.kernels.sentences import Sentences, joined

STAGES = ("exact", "stem", "synonym")


class Link(NamedTuple):
    """The positions of two matched words, and the stage that matched them."""

    prediction: int
    reference: int
    stage: str


@dataclass(frozen=True)
class StagedAlignment(PairwiseKernel):
    """The matches of each stage, then the chunks."""

    native_name = "stages"
    numbers = len(STAGES) + 1

    exact: bool
    stem: Callable[[str], str] | None
    synonyms: Callable[[str], str] | None  # a word -> itself and its synonyms, with spaces between them
    porter: bool  # whether `stem` is Porter's, which the native kernel can do itself

    def links(self, prediction: Sequence[str], reference: Sequence[str]) -> list[Link]:
        """Each stage matches what the earlier ones left. After the stem stage, synonyms are those of the stems."""
        ours, theirs = dict(enumerate(prediction)), dict(enumerate(reference))
        links = _match("exact", ours, theirs, lambda word: [word]) if self.exact else []
        if stem := self.stem:
            ours, theirs = ({place: stem(word) for place, word in free.items()} for free in (ours, theirs))
            links += _match("stem", ours, theirs, lambda word: [word])
        if synonyms := self.synonyms:
            links += _match("synonym", ours, theirs, lambda word: synonyms(word).split())
        return sorted(links)

    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]:
        links = self.links(joined(prediction), joined(reference))
        stages = Counter(link.stage for link in links)
        return *(stages[stage] for stage in STAGES), len(chunks(links))


def _match(
    stage: str, ours: dict[int, str], theirs: dict[int, str], accepted: Callable[[str], Iterable[str]]
) -> list[Link]:
    """From the right, each word takes the rightmost reference word that it accepts. Both are then no longer free."""
    places: dict[str, list[int]] = {}
    for place, word in theirs.items():
        places.setdefault(word, []).append(place)
    links = []
    for place in reversed(list(ours)):
        if offers := [places[word] for word in accepted(ours[place]) if places.get(word)]:
            partner = max(offers, key=lambda free: free[-1]).pop()
            links.append(Link(place, partner, stage))
            del ours[place], theirs[partner]
    return links


def chunks(links: Iterable[Link]) -> list[list[Link]]:
    """The runs of links that are adjacent in both texts."""
    found: list[list[Link]] = []
    for link in links:
        if not found or found[-1][-1][:2] != (link.prediction - 1, link.reference - 1):
            found.append([])
        found[-1].append(link)
    return found
