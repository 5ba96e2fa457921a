from hypothesis import strategies as st

from tests.strategies import ascii_text, awkward_text

_text = ascii_text | awkward_text

EXAMPLES = {"response": st.tuples(_text | st.just("[refuse]"), _text | st.lists(_text, max_size=3))}
_JUDGED = ("faithfulness", "context_precision", "context_recall", "answer_relevance")
SPECS = {name: f"{name}:judge=python:tests.judge.rag_judge:literal" for name in _JUDGED}
