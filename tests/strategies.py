"""Texts for property tests. Small vocabularies make matches, repeats and ties common."""

import random

from hypothesis import strategies as st

any_character = st.characters(exclude_categories=()) | st.characters(categories=["Cs"])

# Everything that some tokeniser treats specially.
_AWKWARD = [
    *"ab.,-'5 0.,\n\t\r\x00\x1c\x85\xa0\u2028\u3000!?()\"&<>;$",
    *"€“”—…·¿٣½ⅣİıΣσςẞßÉéKȺ我们の力ーกัน्हि\u0301\ufe0f😀𠀀\ud800",
    *["&amp;", "&quot;", "&lt;", "&gt;", "&AMP;", "<skipped>", "-\n", "1.5", "2,000", "3-4", "...", "U.S."],
    *["the", "The", "running", "runs", "ponies", "Straße", "кот", "Кот", "internationalisations"],
]
awkward_text = st.lists(st.sampled_from(_AWKWARD) | st.just(" "), max_size=50).map("".join)
any_text = awkward_text | st.text(any_character, max_size=40)

_WORDS = ["the", "a", "cat", "cats", "sat", "on", "mat", "dog", "Running", "runs", "5", ",", "."]
sentence = st.lists(st.sampled_from(_WORDS), max_size=12).map(" ".join)
ascii_text = st.lists(sentence, min_size=1, max_size=3).map("\n".join)


@st.composite
def boundary_text(draw):
    """Words in a number on either side of a multiple of 64, where the kernels change word or method."""
    size = draw(st.sampled_from([1, 64, 128, 192, 256, 320])) + draw(st.integers(-1, 1))
    letters = draw(st.sampled_from(["a", "ab", "abc", "abcdefgh"]))
    breaks = draw(st.sampled_from([0, 0.01, 0.1]))
    random = draw(st.randoms(use_true_random=True))
    return "".join(random.choice(letters) + ("\n" if random.random() < breaks else " ") for _ in range(size))


@st.composite
def corpora(draw, texts, most_examples=3, most_references=3):
    """Predictions, and for each the same number of references."""
    count = draw(st.integers(1, most_references))
    example = st.tuples(texts, st.lists(texts, min_size=count, max_size=count))
    predictions, references = zip(*draw(st.lists(example, min_size=1, max_size=most_examples)), strict=True)
    return list(predictions), list(references)


@st.composite
def transcripts(draw):
    """Two lists of words, one made from the other by edits and gaps. Some are so long that aligning halves them."""
    generator = random.Random(draw(st.integers()))
    vocabulary = [f"w{number}" for number in range(draw(st.sampled_from([2, 30, 1000])))]
    size = draw(st.sampled_from([5, 64, 65, 130, 300, 300, 2300, 4500]))
    first, second = generator.choices(vocabulary, k=size), []
    rate = draw(st.sampled_from([0.01, 0.1, 0.5, 1]))
    for word in first:
        second += generator.choices(vocabulary, k=generator.randrange(3)) if generator.random() < rate else [word]
    start = draw(st.sampled_from([0, size // 2, size]))
    second[start:start] = ["extra"] * draw(st.sampled_from([0, 0, size // 3, size + 9]))
    return draw(st.permutations([first, second]))
