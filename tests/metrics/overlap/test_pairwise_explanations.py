"""The explanations of TER, METEOR and ROUGE-S, SU and W."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.strategies import any_text, ascii_text
from textgauge.core.examples import Examples

SPECS = [
    "ter",
    "ter:normalized=true,asian_support=true",
    "ter:normalized=true,no_punct=true,asian_support=true",
    "ter:no_punct=true,case_sensitive=true",
    "meteor",
    "meteor:tokenize=whitespace,stages=stem+synonym,alpha=0.5,beta=0,gamma=1",
    "rougeS",
    "rougeS4:stem=true,references=average",
    "rougeSU:tokenize=char,skip=1",
    "rougeSU4:variant=perl,references=pooled",
    "rougeW:stopwords=english",
    "rougeW:variant=perl,sentences=punctuation,references=pooled,weight=2",
]
texts = ascii_text | any_text


def spelled(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize("spec", SPECS)
@given(prediction=texts, references=st.lists(texts, min_size=1, max_size=3))
def test_the_explanation_adds_up_to_the_score(spec, prediction, references):
    metric = tg.metric(spec)
    raw = metric.explanation(Examples.of([prediction], [references], None, None))
    together, *alone = metric.score([prediction] * (1 + len(references)), [references, *references]).per_example
    assert raw.value == pytest.approx(together, abs=1e-12)
    assert [against.value for against in raw.references] == pytest.approx(alone, abs=1e-12)
    for against in raw.references:
        (count,) = against.counts
        assert count.matches == pytest.approx(sum(match.weight or 1 for match in against.matches))
        assert against.steps[-1].value == against.value
        ours, theirs = ({(t.text, t.span) for t in tokens} for tokens in (raw.tokens, against.tokens))
        for match in against.matches:
            for pair in zip(match.prediction, match.reference, strict=True):
                left, right = (
                    {text for text, at in side if at == span} for side, span in zip((ours, theirs), pair, strict=True)
                )
                assert left & right or (left and right and match.kind in ("stem", "synonym"))


@given(ascii_text, ascii_text)
def test_ters_matches_and_edits_account_for_every_word(prediction, reference):
    (against,) = tg.explain("ter", prediction, reference).references
    kinds = [row[0] for listing in against.listings for row in listing.rows]
    paired = len(against.matches) + kinds.count("substitute")
    assert paired + kinds.count("delete") == len(prediction.split())
    assert paired + kinds.count("insert") == len(reference.split())
    assert len(kinds) == tg.score("ter", [prediction], [reference]).parts["edits"]


def test_ter_lists_its_shifts_and_edits():
    prediction, reference = "On Monday we all left early", "We left late on Monday"
    explanation = tg.explain("ter", prediction, reference)
    assert explanation.references[0].listings[0].rows == [
        ("shift", "on monday", "on monday", "after early"),
        ("delete", "all", "", "after we"),
        ("substitute", "early", "late", "after left"),
    ]
    found = [(*spelled(prediction, match.prediction), match.kind) for match in explanation.matches]
    assert found == [("we", "kept"), ("left", "kept"), ("On", "shifted"), ("Monday", "shifted")]
    assert [step.filled for step in explanation.steps] == ["1 + 1 + 1 + 0", "3 / 5"]


def test_ters_offsets_survive_normalising():
    text = "İt's (3.5) A&amp;B"
    tokens = tg.explain("ter:normalized=true,no_punct=true", text, text).tokens
    assert spelled(text, [token.span for token in tokens]) == ["İt", "'s", "3.5", "A", "&amp;", "B"]


def test_meteor_shows_each_stage_and_chunk():
    prediction, reference = 'The cars stopped "here".', "the auto stops."
    explanation = tg.explain("meteor", prediction, reference)
    found = [
        (*spelled(prediction, m.prediction), *spelled(reference, m.reference), m.kind) for m in explanation.matches
    ]
    assert found == [
        ("The", "the", "exact"),
        ("cars", "auto", "synonym"),
        ("stopped", "stops", "stem"),
        (".", ".", "exact"),
    ]
    assert explanation.references[0].listings[0].rows == [(1, "the cars stopped", "the auto stops"), (2, ".", ".")]
    assert {step.name: step.filled for step in explanation.steps}["penalty"] == "0.5 × (2 / 4)^3"


def test_a_skip_bigram_has_two_places_a_side():
    (match,) = tg.explain("rougeS", "Police kill gunman", "police, the Gunman").matches
    assert (match.prediction, match.reference) == (((0, 6), (12, 18)), ((0, 6), (12, 18)))


def test_more_pairs_than_memory_holds_are_not_listed():
    with pytest.raises(tg.InputError, match=r"(?s)pairs.*4,498,500.*skip=4"):
        tg.explain("rougeS", "a " * 3000, "a " * 3000)


def test_w_shows_what_each_run_is_worth():
    explanation = tg.explain("rougeW:weight=2", "a b x c", "a b c")
    assert [(match.unit, match.weight) for match in explanation.matches] == [("a b", 4), ("c", 1)]
    assert explanation.steps[1].filled == "(5 / 9)^(1 / 2)"
