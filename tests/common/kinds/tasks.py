from hypothesis import strategies as st

from tests.strategies import ascii_text, awkward_text


def _pairs(strategy):
    return st.tuples(strategy, strategy)


def _sentences(tags):
    return st.lists(_pairs(st.sampled_from(tags)), max_size=6).map(lambda x: ([a for a, _ in x], [b for _, b in x]))


_shares = st.lists(st.integers(0, 4), min_size=3, max_size=3).filter(any).map(lambda x: [n / sum(x) for n in x])
_items = st.lists(st.sampled_from("abcd"), max_size=3) | st.dictionaries(st.sampled_from("xy"), st.integers(0, 2))
_answer = ascii_text | awkward_text | st.sampled_from(["", "the cat", "A cat!", "a"])
_choice = st.sampled_from(["A", "B", 0, 2, "The answer is (C).", "no idea", None]) | _shares
_ids = st.sampled_from("abcde")

EXAMPLES = {
    "label": _pairs(st.sampled_from(["cat", "dog", "eel"])),
    "probabilities": st.tuples(_shares, st.integers(0, 2)),
    "collection": _pairs(_items),
    "answer": st.tuples(_answer | st.none(), _answer | st.lists(_answer, max_size=3)),
    "choice": st.tuples(_choice, st.sampled_from(["A", "C", 1])),
    "ranking": st.tuples(
        st.lists(_ids, unique=True) | st.dictionaries(_ids, st.integers(0, 2)),
        _ids | st.dictionaries(_ids, st.integers(-1, 3)),
    ),
    "samples": st.tuples(st.lists(st.booleans() | st.none(), min_size=1, max_size=5), st.none()),
    "value": st.tuples(st.floats(-5, 5) | st.booleans() | st.none(), st.none()),
    "tags": _sentences(["NOUN", "VERB", "DET"]),
    "entities": _sentences(["O", "B-X", "I-X", "B-Y", "I-Y"]),
}
SPECS = {"p": "p@2", "hit": "hit@1"}
