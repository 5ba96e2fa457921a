import pytest
from hypothesis import given
from hypothesis import strategies as st
from nervaluate import Evaluator
from seqeval import metrics as seqeval
from seqeval import scheme as schemes

import textgauge as tg

pytestmark = pytest.mark.filterwarnings("ignore:::seqeval")

PREFIXES = {"IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU"}
NERVALUATE = {"entity_f1": "strict", "span_f1": "exact", "partial_f1": "partial", "type_f1": "ent_type"}


def corpora(prefixes):
    tag = st.sampled_from(["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ("X", "Y-Z"))])
    sentences = st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=10), min_size=1, max_size=5)
    return sentences.map(lambda rows: [[[pair[side] for pair in row] for row in rows] for side in (0, 1)])


def figures(score):
    return [score.parts["precision"], score.parts["recall"], score.value]


def of_seqeval(predicted, gold, **options):
    peers = (seqeval.precision_score, seqeval.recall_score, seqeval.f1_score)
    return pytest.approx([peer(gold, predicted, **options) for peer in peers])


def has_entities(*sides):
    return any(tag != "O" for side in sides for tags in side for tag in tags)


@given(st.sampled_from(["BI", "IE", "BIES"]).flatmap(corpora))
def test_lenient_equals_seqeval(corpus):
    predicted, gold = corpus
    assert figures(tg.score("entity_f1", predicted, gold)) == of_seqeval(predicted, gold)
    assert tg.score("tag_accuracy", predicted, gold).value == pytest.approx(seqeval.accuracy_score(gold, predicted))
    if has_entities(*corpus):
        assert figures(tg.score("conll_score", predicted, gold)) == of_seqeval(predicted, gold, average="macro")


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "IOE2", "IOBES", "BILOU"])
@given(data=st.data())
def test_strict_equals_seqeval(scheme, data):
    predicted, gold = data.draw(corpora(PREFIXES[scheme]))
    score = tg.metric("entity_f1", scheme=scheme, strict=True).score(predicted, gold)
    assert figures(score) == of_seqeval(predicted, gold, mode="strict", scheme=getattr(schemes, scheme))
    assert score.parts["support"] == sum(map(len, schemes.Entities(gold, getattr(schemes, scheme)).entities))


@given(corpora("BI"))
def test_partial_credit_equals_nervaluate(corpus):
    predicted, gold = corpus
    expected = Evaluator(gold, predicted, tags=["X", "Y-Z"], loader="list").evaluate()["overall"]
    result = tg.evaluate(NERVALUATE, predicted, gold)
    for spec, name in NERVALUATE.items():
        assert figures(result[spec]) == pytest.approx(
            [getattr(expected[name], x) for x in ("precision", "recall", "f1")]
        )
    assert result["entity_f1"].parts["errors"] == {
        "wrong_type": expected["exact"].correct - expected["strict"].correct,
        "wrong_boundary": expected["partial"].partial,
        "missed": expected["strict"].missed,
        "spurious": expected["strict"].spurious,
    }


def spell(chunks, scheme):
    """Well-formed tags for (length, type) chunks."""
    tags, kinds = [], [None, *(kind for _, kind in chunks), None]
    for (length, kind), before, after in zip(chunks, kinds, kinds[2:], strict=False):
        begins = scheme in ("IOB2", "IOBES", "BILOU") or (scheme == "IOB1" and before == kind)
        ends = scheme in ("IOE2", "IOBES", "BILOU") or (scheme == "IOE1" and after == kind)
        last, single = "LU" if scheme == "BILOU" else "ES"
        prefixes = "B" * begins + "I" * (length - begins - ends) + last * ends
        tags += (
            [f"{prefix}-{kind}" for prefix in (prefixes if len(prefixes) == length else single)]
            if kind
            else ["O"] * length
        )
    return tags


@pytest.mark.parametrize("scheme", PREFIXES)
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["X", "Y", None])), min_size=1, max_size=6))
def test_well_formed_tags_read_alike_named_or_detected_strict_or_not(scheme, chunks):
    tags = [spell(chunks, scheme)]
    for spec in ("entity_f1", "entity_f1:strict=true", f"entity_f1:scheme={scheme.lower()},strict=true"):
        score = tg.score(spec, tags, tags)
        assert (score.parts["correct"], score.flagged) == (sum(kind is not None for _, kind in chunks), {})


@pytest.mark.parametrize(
    ("tags", "scheme", "lenient", "strict"),
    [
        *(("O I I", "IOB2", 1, 0), ("I B", "IOB1", 2, 2), ("O B O", "IOB1", 1, 0), ("B I", "IOB1", 1, 1)),
        *(("I E O", "IOE1", 1, 0), ("I I O", "IOE2", 1, 0), ("I E E", "IOE2", 2, 2), ("S S", "IOBES", 2, 2)),
        *(("B I O", "IOBES", 1, 0), ("U U", "BILOU", 2, 2), ("B L B L", "BILOU", 2, 2), ("B M E", "BMES", 1, 1)),
    ],
)
def test_how_many_entities_a_sequence_has(tags, scheme, lenient, strict):
    for mode, expected in ((False, lenient), (True, strict)):
        score = tg.metric("entity_f1", scheme=scheme, strict=mode).score([tags.split()], [tags.split()])
        assert score.parts["support"] == expected


def test_the_mode_and_the_ill_formed_tags_are_reported():
    predicted, gold = [["I-LOC", "I-LOC", "O", "B-PER"]], [["B-LOC", "I-LOC", "O", "B-PER"]]
    lenient, strict = tg.evaluate(["entity_f1", "entity_f1:strict=true"], predicted, gold).values()
    assert (lenient.value, strict.value) == (1, pytest.approx(2 / 3))
    assert lenient.flagged == strict.flagged == {"ill_formed_prediction": 1}
    assert "scheme=IOB2,strict=false" in lenient.signature


def test_parts_of_speech_are_not_entities():
    predicted, gold = [["NOUN", "NOUN", "NOUN"]], [["NOUN", "NOUN", "VERB"]]
    with pytest.raises(tg.InputError, match=r"(?s)references\[0\]\[0\]: 'NOUN'.*tag_accuracy"):
        tg.score("entity_f1", predicted, gold)
    score = tg.score("tag_accuracy", predicted, gold)
    assert (score.value, score.parts["confusion"]["matrix"]) == (pytest.approx(2 / 3), [[2, 0], [1, 0]])


def test_character_spans_may_nest_and_touch():
    gold = [[(0, 20, "ORG"), (5, 10, "LOC")], [{"start": 0, "end": 4, "label": "PER"}], [(0, 500, "DOC")]]
    predicted = [[(5, 10, "LOC"), (0, 8, "ORG"), (5, 10, "LOC")], [[4, 8, "PER"]], [(0, 4, "DOC")]]
    result = tg.evaluate(NERVALUATE, predicted, gold)
    assert [score.value for score in result.values()] == [1 / 4, 1 / 4, 1.5 / 4, 2 / 4]
    assert result["entity_f1"].parts["errors"] == {"wrong_type": 0, "wrong_boundary": 1, "missed": 2, "spurious": 2}
    assert result["entity_f1"].flagged == {"repeated_span": 1}


def test_tags_on_other_tokens():
    score = tg.score("tag_accuracy", [[(0, 4, "X"), (5, 7, "Y")]], [[(0, 3, "X"), (3, 4, "P"), (5, 7, "Y")]])
    assert [score.value, score.parts["precision"], score.parts["aligned_accuracy"]] == [1 / 3, 1 / 2, 1]
    assert score.flagged == {"other_tokens": 1}


@pytest.mark.parametrize("spec", [*NERVALUATE, "conll_score"])
@pytest.mark.parametrize("sentence", [[], ["O"]])
def test_no_entities_score_zero_with_a_warning(spec, sentence):
    score = tg.score(spec, [sentence] * 2, [sentence] * 2)
    assert (score.value, score.per_example, score.interval()) == (0, [None, None], (0, 1))
    assert "neither side has an entity" in score.warnings[0]


@pytest.mark.parametrize(
    ("spec", "predicted", "gold", "message"),
    [
        ("tag_accuracy", [["O"], ["O"]], [["O"], ["O", "O"]], r"predictions\[1\].*1 tag, but its reference has 2"),
        ("entity_f1", ["O", "B-X"], ["O", "B-X"], "not a list of tags"),
        ("entity_f1", [["O", None]], [["O", "O"]], r"predictions\[0\]\[1\]"),
        ("entity_f1", [[0, 1]], [[0, 1]], "turn the numbers into their tags"),
        ("entity_f1:scheme=IOB2", [["O", "S-X"]], [["O", "S-X"]], r"references\[0\]\[1\]: IOB2 has no tag"),
        ("entity_f1:strict=true", [["U-X"]], [["B-X"]], r"predictions\[0\]\[0\]: IOB2 has no tag"),
        ("entity_f1", [[(3, 3, "X")]], [[]], "no span runs from 3 to 3"),
        ("entity_f1", [["B-X"]], [[(0, 1, "X")]], "is not a span"),
    ],
)
def test_bad_input_is_refused_in_its_place(spec, predicted, gold, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score(spec, predicted, gold)
