import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from textgauge.core.spec import parse_spec
from textgauge.metrics import Bleu, RougeL, RougeN


@dataclasses.dataclass(frozen=True, kw_only=True)
class Typed(tg.ExampleMetric):
    label: int | float | bool | str | None = None
    items: tuple[str, ...] = ()

    def score_example(self, prediction, references):
        return 0


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("ROUGEl:Stem=TRUE", RougeL(stem=True)),
        (" rougeL : stem = yes , beta = 2 , ", RougeL(stem=True, beta=2.0)),
        ("rouge2", RougeN(order=2)),
        ("bleu:weights=[0.5, 0.5],smooth=none", Bleu(weights=[0.5, 0.5], smooth="none")),
        ("bleu:order=4,ref-length=closest", Bleu()),
        ("bleu:lang=zh", Bleu(tokenize="zh")),
        ('rougeL:stopwords=["a","b|c"]|version=0', RougeL(stopwords={"b|c", "a"})),
    ],
)
def test_spellings(spec, expected):
    assert tg.metric(spec) == expected


def test_the_grammar():
    assert parse_spec("ndcg@10:part=x").options == {"k": "10", "part": "x"}
    spec = parse_spec('judge:model="openai:NAME,base_url=URL",rubric=a:b=c|x=1|y=2')
    assert (spec.options, spec.facts) == (
        {"model": "openai:NAME,base_url=URL", "rubric": "a:b=c"},
        {"x": "1", "y": "2"},
    )


@given(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.sampled_from(["none", "true", "7", "1e3", "[x", '"', " a", "a,b", "a|b"]),
    st.lists(st.text()),
)
def test_any_option_survives_its_spec(label, items):
    metric = Typed(label=label, items=items)
    assert Typed(**parse_spec(str(metric)).options) == metric


@given(st.text('bleu:=,|@"[]1 ', max_size=12).map("bleu:".__add__) | st.text())
def test_any_text_is_a_metric_or_a_clear_error(spec):
    try:
        assert isinstance(tg.metric(spec), tg.Metric)
    except tg.InputError as error:
        assert error.fix  # noqa: PT017


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("blue", 'did you mean "bleu"'),
        ("rouge", 'did you mean "rouge1"'),
        ("rouge-L", 'did you mean "rougeL"'),
        ("rougeL:stemming=true", 'did you mean "stem"'),
        ("bleu:tokenize=13b", 'did you mean "13a"'),
        ("rouge1:part=recal", 'did you mean "recall"'),
        ("rouge1:order=2", 'no option "order"'),
        ("bleu:order=two", "a whole number from 1"),
        ("rougeL:stem=maybe", "true or false"),
        ("rougeL:beta=nan", "a number from 0"),
        ("rougeL:stem", "not option=value"),
        ("rougeL:stem=true,STEM=false", "given twice"),
        ("bleu:weights=0.5,0.5", "not option=value"),
        ("bleu:weights=[0.5", "not valid JSON"),
        ("bleu,chrf", "one metric"),
        ("recall@5", "write r@5"),
        ("bleu@2", 'no option "k"'),
        ("", "no name"),
    ],
)
def test_mistakes_are_explained(spec, message):
    with pytest.raises(tg.InputError, match=message):
        tg.metric(spec)


def test_python_options_are_checked_too():
    for options in ({"stem": "false"}, {"beta": True}, {"tokenize": None}):
        with pytest.raises(tg.InputError):
            RougeL(**options)
    with pytest.raises(dataclasses.FrozenInstanceError):
        RougeL().stem = True


def test_a_signature_spells_every_option_and_warns_when_its_facts_differ():
    signature = tg.score("rouge1:part=recall", ["a"], [["a", "b"]], threads=1).signature
    assert signature.startswith("rouge1:tokenize=unicode,lowercase=true,stem=false,")
    assert signature.endswith(f",part=recall|references=2,version={tg.__version__}")
    assert "threads" not in signature
    (warning,) = tg.score(signature, ["a"], ["a"]).warnings
    assert "references=2" in warning
    assert "references=1" in warning


def test_statistics_of_differing_options_refuse_to_join():
    with pytest.raises(tg.InputError, match="cannot be joined"):
        RougeL().statistics(["a"], ["a"]) + RougeL(stem=True).statistics(["a"], ["a"])
