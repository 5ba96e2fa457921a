from hypothesis import strategies as st

from tests.strategies import awkward_text

_answer = st.builds(
    str.format,
    st.sampled_from(["{}", "1 + 1 = 2\n#### {}", "$\\boxed{{{}}}$", "The answer is {}."]),
    st.integers(-2, 2),
)

EXAMPLES = {"solution": st.tuples(_answer | awkward_text, _answer | st.lists(_answer, min_size=1, max_size=2))}
