from hypothesis import strategies as st

from tests.strategies import ascii_text, awkward_text

_text = ascii_text | awkward_text

EXAMPLES = {"graded": st.tuples(_text | st.just("[refuse]"), st.none() | _text | st.lists(_text, max_size=2))}
SPECS = {"judge": "judge:model=python:tests.judge.scripted:fair"}
