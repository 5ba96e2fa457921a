from hypothesis import strategies as st

from tests.strategies import ascii_text, awkward_text

_text = ascii_text | awkward_text

EXAMPLES = {
    "text": st.tuples(_text, _text | st.lists(_text, min_size=1, max_size=3)),
    "outputs": st.tuples(_text, st.none()),
}
