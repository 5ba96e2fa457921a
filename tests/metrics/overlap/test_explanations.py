"""An explanation works its value out from the matches that it lists, and that value is the score."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.strategies import any_text, ascii_text
from textgauge.core import registry
from textgauge.core.examples import Examples

# CIDEr and diversity need a corpus, so their own tests explain them.
OVERLAP = [
    entry.name
    for entry in registry.built_in().values()
    if ".overlap." in entry.target and entry.name != "cider" and not entry.load().traits.depends_on_size
]
VARIED = [
    "bleu:tokenize=intl,lowercase=true,smooth=add-k,ref_length=shortest",
    "bleu:tokenize=zh,weights=[0,0.3,0.7],smooth=floor",
    "chrf++:whitespace=true,eps_smoothing=true,lowercase=true",
    "rouge2:stem=true,stopwords=english,references=pooled",
    "rougeL:tokenize=char,lowercase=false,references=average,beta=2",
    "rougeLsum:sentences=punctuation,tokenize=whitespace,references=average,average=micro",
]
text = any_text | ascii_text


@pytest.mark.parametrize("spec", [name for name in OVERLAP if name[-1] not in "356789"] + VARIED)
@given(prediction=text, references=st.lists(text, min_size=1, max_size=3))
def test_the_explanation_and_the_score_agree(spec, prediction, references):
    (expected,) = tg.score(spec, [prediction], [references]).per_example
    explanation = tg.explain(spec, prediction, references)
    raw = explanation.metric.explanation(Examples.of([prediction], [references]))
    assert [raw.value, explanation.value, explanation.steps[-1].value] == pytest.approx([expected] * 3, abs=1e-12)
    alone = tg.score(spec, [prediction] * len(references), references).per_example
    assert [each.value for each in explanation.references] == pytest.approx(alone, abs=1e-12)
    for reference, against in zip(references, explanation.references, strict=True):
        for match in against.matches:
            assert all(0 <= start < end <= len(prediction) for start, end in match.prediction)
            assert all(0 <= start < end <= len(reference) for start, end in match.reference)
    json.dumps(explanation.to_dict(), allow_nan=False)


def test_offsets_point_into_the_original_texts():
    prediction, reference = "İt’s the Running FOXES!", "A fox runs &amp; runs"
    (match,) = tg.explain("rougeL:stem=true", prediction, reference).matches
    ((start, end),), ((other_start, other_end),) = match.prediction, match.reference
    assert (match.unit, prediction[start:end], reference[other_start:other_end]) == ("fox", "FOXES", "fox")
    (ampersand,) = tg.explain("bleu", "&", reference).matches
    assert reference[slice(*ampersand.reference[0])] == "&amp;"


def test_a_chosen_part_ends_the_sum():
    explanation = tg.explain("rouge1:part=recall", "a b c", ["a", "a b c d"])
    assert explanation.steps[-1].value == explanation.value == 0.75


def test_the_fox_pair():
    pair = "The brown fox leaps over a lazy dog.", "The quick brown fox jumps over the lazy dog."
    assert [match.unit for match in tg.explain("rouge2", *pair).matches] == ["brown fox", "lazy dog"]
    explanation = tg.explain("rougeL", *pair)
    assert " ".join(match.unit for match in explanation.matches) == "the brown fox over lazy dog"
    assert [step.filled for step in explanation.steps[:2]] == ["6 / 8", "6 / 9"]
