import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider as CocoCider

import textgauge as tg
from tests.backends import on_each_backend
from tests.shared import e2e
from tests.strategies import any_text
from tests.streams import stream_iterators
from textgauge.text.captions import CaptionTokenizer, locate_words

PREDICTIONS = ["a dog runs", "two cats eat", "a man on a horse", "a dog sleeps"]
REFERENCES = [["A dog runs on grass.", "A brown dog runs."], ["Two cats sleep."], ["A man rides a horse."], ["A dog."]]
tokens = st.lists(st.sampled_from(["a", "b", "c", "A", ".", "dog"]), max_size=14).map(" ".join)


@given(st.lists(st.tuples(tokens, st.lists(tokens, min_size=1, max_size=3)), min_size=2, max_size=5))
def test_equal_to_pycocoevalcap_on_the_same_tokens(examples):
    predictions, references = map(list, zip(*examples, strict=True))
    assume(len(set(map(frozenset, references))) > 1)
    mean, own = CocoCider().compute_score(dict(enumerate(references)), {k: [x] for k, x in enumerate(predictions)})
    for score in on_each_backend(lambda: tg.score("cider:tokenize=none", predictions, references)):
        assert [score.value, *score.per_example] == pytest.approx([mean, *own], abs=1e-9)


@pytest.mark.parametrize(("system", "expected"), [("tgen", 2.233846), ("slug", 2.261547), ("tnt-sys1", 2.218329)])
def test_the_e2e_figures_from_raw_text(system, expected):
    assert tg.score("cider", *e2e(system)).value == pytest.approx(expected, abs=1e-6)


# The words are those that Stanford's tokeniser left in pycocoevalcap 1.2.
@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A man's dog isn't (really) [here].", "a man 's dog is n't -lrb- really -rrb- -lsb- here -rsb-"),
        ("Two dogs' toys, a t-shirt; black-and-white", "two dogs toys a t-shirt black-and-white"),
        ("At 5:30 p.m. on St. Mary's Ave. in the U.S.", "at 5:30 p.m. on st. mary 's ave. in the u.s."),
        ("and/or w/ w/o b&w B&W a &amp; b M&M's", "and/or w / w/o b & w b&w a & b m&m 's"),
        ("3.5 1,000 1/2 10% $5 £20-25 €30 #1 1950's '90s", "3.5 1,000 1/2 10 % $ 5 # 20-25 $ 30 # 1 1950 's '90s"),
        ("a sign that says\"stop\" 'sale' “curly” it’s -- a - b … !!", "a sign that says stop sale curly it 's a b !!"),
        ("cannot gonna can't won't I'm y'all o'clock", "can not gon na ca n't wo n't i 'm y' all o'clock"),
        ("rock'n'roll hors d'oeuvres Dunkin' runnin'", "rock 'n' roll hors d'oeuvres dunkin' runnin"),
        ("a dog.A cat,a bird dog., dog--cat hot-dog- 5.5ft", "a dog.a cat a bird dog. dog cat hot-dog 5.5 ft"),
        ("No. 5 no. x plan B. The end, wash. Wash. tv.", "no. 5 no x plan b the end wash wash. tv"),
        ("café 30°C 😀 <unk> www.google.com", "café 30 ° c <unk> www.google.com"),
    ],
)
def test_captions_are_split_as_the_java_tokeniser_does(caption, words):
    assert CaptionTokenizer()(caption) == words == " ".join(token.text for token in locate_words(caption))


def test_one_example_alone_is_refused_and_identical_ones_are_unscored():
    for alone in (lambda: tg.score("cider", ["a dog"], ["a dog"]), lambda: tg.explain("cider", "a dog", "a dog")):
        with pytest.raises(tg.InputError, match="frequencies"):
            alone()
    assert tg.score("cider", ["a dog", "a cat"], ["a dog", "a dog"]).value is None


def test_slices_systems_and_streams_share_one_table(monkeypatch):
    whole = tg.evaluate("cider", PREDICTIONS, REFERENCES, by=list("xyyy"))
    own = whole["cider"].per_example
    assert whole.slices["group"]["x"]["cider"].value == own[0] > 0
    compared = tg.compare("cider", {"a": PREDICTIONS, "b": PREDICTIONS[::-1]}, REFERENCES).scores
    assert compared["a"]["cider"].metric._table is compared["b"]["cider"].metric._table
    stream_iterators(monkeypatch, 1)
    assert tg.score("cider", iter(PREDICTIONS), iter(REFERENCES)).value == pytest.approx(whole["cider"].value)


ROWS = [(image, text) for image, texts in enumerate(REFERENCES) for text in texts]
FILES = {
    "lists.jsonl": "\n".join(json.dumps({"references": texts}) for texts in REFERENCES),
    "by_input.csv": "mr,ref\n" + "".join(f"m{image},{text}\n" for image, text in ROWS),
    "flickr.csv": "image,caption\n" + "".join(f"{image}.jpg,{text}\n" for image, text in ROWS),
    "coco.json": json.dumps(
        {
            "images": [{"id": image} for image in range(4)],
            "annotations": [{"image_id": image, "id": k, "caption": text} for k, (image, text) in enumerate(ROWS)],
        }
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_frequencies_from_a_file(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    metric = tg.metric("cider", frequencies=str(tmp_path / name))
    expected = tg.score("cider", PREDICTIONS, REFERENCES).per_example
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(metric.score_one, PREDICTIONS, REFERENCES)) == expected
    signature = metric.score(PREDICTIONS[:1], REFERENCES[:1]).signature
    assert tg.score(signature, PREDICTIONS, REFERENCES).per_example == expected
    (tmp_path / name).unlink()
    assert pickle.loads(pickle.dumps(metric)).score(PREDICTIONS, REFERENCES).per_example == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("one.txt", "a dog\n", "one example at most"),
        ("numbers.jsonl", '{"reference": "a"}\n{"reference": 7}', "7 is not text"),
        ("other.jsonl", '{"name": "a", "size": 2}\n' * 2, 'no "reference" field'),
    ],
)
def test_a_bad_file_of_frequencies(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(tg.InputError, match=cause):
        tg.metric("cider", frequencies=str(tmp_path / name))


def test_chinese_captions_are_split():
    assert tg.score("cider", ["一只狗在跑步", "两只猫睡觉"], ["一只狗在跑步。", "两只猫睡觉。"]).value == pytest.approx(
        10
    )


FITTED = tg.metric("cider").fit(PREDICTIONS, REFERENCES)


@given(any_text | tokens, st.lists(any_text | tokens, min_size=1, max_size=2))
def test_the_explanation_agrees_with_the_score(prediction, references):
    explained = tg.explain(FITTED, prediction, references)
    assert explained.steps[-1].value == pytest.approx(explained.value, abs=1e-9)
