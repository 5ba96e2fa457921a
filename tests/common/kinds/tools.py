from hypothesis import strategies as st

_call = st.fixed_dictionaries(
    {"name": st.sampled_from("ab")}, optional={"arguments": st.dictionaries(st.sampled_from("xy"), st.integers(0, 1))}
)
_calls = st.lists(_call, max_size=3)

EXAMPLES = {"tool_calls": st.tuples(_calls, _calls)}
