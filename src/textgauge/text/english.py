"""Tell English from other languages, with no model: by script, and by the words that WordNet knows."""

from collections.abc import Container

from textgauge.text.characters import compiled
from textgauge.text.wordnet import synonyms

_READ = 2000  # characters
_SHORT = 6  # words that are no names
# WordNet has only nouns, verbs, adjectives and adverbs. These are seldom words of another language.
_ENGLISH = frozenset(
    word
    for line in (
        "the and of to that this these those with without from for by at into onto upon than then there is are were be",
        "been has have had it its they them their she her his him you your our we who whom whose which what when where",
        "why how not nor or but if because although whether would should could can cannot will does did any each about",
        "since until during against among amongst toward towards unless shall else others something anything",
        "everything everyone anyone itself myself yourself himself herself themselves ourselves",
        "ours yours theirs via per",
    )
    for word in line.split()
)
# WordNet has many of these, as abbreviations or rare nouns.
_FOREIGN = frozenset(
    word
    for line in (
        "der die das den dem ein eine ist und von zu im um auf mit le la les un une des du de est et au dans sur pour",
        "el los las es en del por con una se al il di che ha da um uma em na os het een van op och att er av og ja ei",
        "dan ini itu ve bir si ni ya wa za je",
    )
    for word in line.split()
)
# One of these is enough in a short text, where German's nouns pass for names.
_ONLY_FOREIGN = frozenset(
    word
    for line in (
        "nicht sie wir ich ihr ihre ihnen ist sind wird werden kann haben auf zum zur für über nach noch nur auch sich",
        "eine einen einem einer kein keine diese dieser diesen welche warum wie bitte danke vielen oder aber beim vom",
        "nous vous avec cette sont une très merci está están usted también gracias não você obrigado sono questo niet",
    )
    for word in line.split()
)
# Capitals within a sentence mark names, and a digit or a symbol beside letters marks code, units or an address.
_PLAIN_WORD = r"(?:(?<=^|[.!?\n¿¡] ?)\p{Lu}|(?<=^|[\s(\"'’])\p{Ll})[\p{Ll}\p{M}]+(?=[.,;:!?)\"]*(?:\s|$))"
_LISTED = r"(?<=, )[a-z]+(?=[,.]|$)"  # as jargon is, with no English word between
_GLOSS = r"(?<=\p{Latin} )\([^()\p{Latin}]{1,20}\)"  # a name in its own script
_OTHER_SCRIPT = r"[[\p{L}\p{M}]--[\p{Latin}\p{Common}\p{Inherited}]]{2,}"  # a lone Greek letter is a symbol


def is_foreign(text: str, known: Container[str] = ()) -> bool:
    """Whether a text is clearly not English. Words in `known` are taken for jargon, and say nothing.

    >>> [is_foreign(text) for text in ("Le train part à midi.", "火车中午出发。", "Add gochujang and mirin.", "42")]
    [True, True, False, False]
    """
    text = compiled(_GLOSS).sub("", text[:_READ])
    words = compiled(_PLAIN_WORD).findall(text)
    english = sum(word.lower() in _ENGLISH for word in words)
    other_letters = sum(map(len, compiled(_OTHER_SCRIPT).findall(text)))
    if 3 * other_letters > len(compiled(r"\p{Latin}").findall(text)) and other_letters > 8 * english:
        return True
    if not english and len(words) <= _SHORT and any(word.lower() in _ONLY_FOREIGN for word in words):
        return True
    listed = set(compiled(_LISTED).findall(text))
    foreign = [word for word in words if word.lower() in _FOREIGN or (word not in listed and _is_unknown(word, known))]
    foreign += compiled(r"(?<!\S)[àèéô](?!\S)").findall(text)
    return len(set(foreign)) >= 2 and len(foreign) > 2 * english and 3 * len(foreign) >= len(words)


def _is_unknown(word: str, known: Container[str]) -> bool:
    """A sentence's first word may be a name, so it never is."""
    return word.islower() and word not in _ENGLISH and word not in known and synonyms(word).split() == [word]
