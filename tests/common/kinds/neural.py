from hypothesis import strategies as st

from tests.plain_models import DISTILBERT, DISTILGPT2
from tests.strategies import ascii_text, awkward_text

_text = ascii_text | awkward_text
_given = st.fixed_dictionaries(
    {"text": _text, "probabilities": st.lists(st.sampled_from([0, 0.125, 0.3, 0.5, 0.9, 1]), max_size=6)}
)

EXAMPLES = {"likelihood": st.tuples(_given, st.none())}
# With a model named, bpc scores the texts; the other two take the probabilities as given.
SPECS = {
    "bertscore": f"bertscore:model={DISTILBERT},layer=2,idf=true",
    "moverscore": "moverscore:layer=2,idf=true",
    "bpc": f"bpc:model={DISTILGPT2}",
}
SLOW = {"bertscore", "moverscore", "similarity", "bpc"}
