"""English synonyms from WordNet 3.0, looked up as NLTK's METEOR looks them up. NOTICE has Princeton's licence.

scripts/build_wordnet_table.py writes the table. Its lines are sorted, so it is searched as it is, with no index:

    lemma n synonym ...     the lower-case, one-word lemmas of its synsets as a noun (v verb, a adjective, r adverb)
    form N lemma ...        the lemmas of an irregular form, likewise with V, A and R

Among its own synonyms, a lemma is written as =.
"""

import gzip
import zlib
from bisect import bisect_left
from functools import cache, lru_cache
from importlib.resources import files

from textgauge.errors import TextgaugeError

VERSION = "3.0"
TABLE = "synonyms.txt.gz"
ITSELF = "="

# For each part of speech: a regular ending, and what the lemma has in its place.
_ENDINGS = {
    "n": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
    "v": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "a": "er> est> er>e est>e",
}
_INFLECTIONS = [(part, *rule.split(">")) for part, rules in _ENDINGS.items() for rule in rules.split()]
_ANY_ENDING = tuple(ending for _, ending, _ in _INFLECTIONS)


@cache
def _lines() -> list[str]:
    path = files(__name__) / TABLE
    try:
        lines = gzip.decompress(path.read_bytes()).decode("ascii").split("\n")
    except (OSError, EOFError, zlib.error) as error:
        fix = "reinstall textgauge, or score without synonyms: meteor:stages=exact+stem."
        raise TextgaugeError(f"the synonym table cannot be read ({error}).", place=str(path), fix=fix) from error
    return [line for line in lines if not line.startswith("#")][:-1]


def _entries(word: str) -> dict[str, str]:
    """What the table says of a word, by the letter that follows it."""
    lines, prefix = _lines(), word + " "
    entries = {}
    index = bisect_left(lines, prefix)
    while index < len(lines) and lines[index].startswith(prefix):
        _, letter, entries[letter] = lines[index].split(" ", 2)
        index += 1
    return entries


@lru_cache(maxsize=4096)  # the calculator scores nearly the same words again at every key
def synonyms(word: str) -> str:
    """A lower-case word, then the synonyms of each lemma that it may be a form of, with spaces between them.

    >>> {"auto", "car", "cars"} <= set(synonyms("cars").split()), "go" in synonyms("went").split()
    (True, True)
    """
    own = _entries(word)
    lemmas = [(letter.lower(), lemma) for letter in own if letter.isupper() for lemma in own[letter].split()]
    if word.endswith(_ANY_ENDING):
        lemmas += [
            (part, word.removesuffix(ending) + plain)
            for part, ending, plain in _INFLECTIONS
            if word.endswith(ending) and part.upper() not in own
        ]
    found = [own[letter].replace(ITSELF, word) for letter in own if letter.islower()]
    found += [_entries(lemma).get(part, "").replace(ITSELF, lemma) for part, lemma in lemmas]
    return " ".join([word, *found])
