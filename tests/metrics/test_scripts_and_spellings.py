"""What the text metrics settle from the data: the tokeniser, sentences, the normal form and subword pieces."""

import json
import unicodedata

import pytest
import sacrebleu

import textgauge as tg
from tests.shared import lines
from textgauge.compat import evaluate
from textgauge.compat import sacrebleu as compat_sacrebleu
from textgauge.compat.trainer import reward
from textgauge.scoring import fitting, iterators

ENGLISH = "The cat sat on the warm mat.", "The cat lay on the warm mat."
CHINESE = "我们明天早上去北京开会。", "我们明天下午去北京开会。"
JAPANESE = "明日は東京へ行きます。", "明日は大阪へ行きます。"
THAI = "พรุ่งนี้ฉันจะไปกรุงเทพ", "พรุ่งนี้เขาจะไปกรุงเทพ"
KOREAN = "나는 내일 아침 서울에 간다", "나는 내일 저녁 서울에 간다"
NAMES = "We met 李明 in 北京 today.", "We saw 李明 in 北京 today."
USUAL = {"bleu": "13a", "ter": "tercom", "meteor": "treebank", "token_f1": "words"}
WORD_LEVEL = [*USUAL, "rouge1", "rougeL", "rougeLsum", "rougeS4", "rougeW", "chrf++", "exact_match"]


def corpus(*runs):
    """Predictions and references, from each pair with how often it comes."""
    return tuple(map(list, zip(*(pair for pair, count in runs for _ in range(count)), strict=True)))


def decomposed(texts):
    return [unicodedata.normalize("NFD", text) for text in texts]


@pytest.fixture
def streaming(monkeypatch):
    """Iterators stream, in chunks of 50, and the first decides."""
    monkeypatch.setattr(iterators, "HELD", 10)
    monkeypatch.setattr(iterators, "CHUNK", 50)
    monkeypatch.setattr(fitting, "BLOCK_SIZE", 50)


@pytest.mark.parametrize("name", USUAL)
@pytest.mark.parametrize(
    ("pair", "rule"), [(CHINESE, "zh"), (JAPANESE, "char"), (THAI, "char"), (KOREAN, None), (NAMES, None)]
)
def test_the_references_choose_the_tokeniser_and_the_signature_names_it(name, pair, rule):
    prediction, reference = pair
    score = tg.score(name, [prediction], [reference])
    named = tg.score(f"{name}:tokenize={rule or USUAL[name]}", [prediction], [reference])
    assert (score.value, score.signature, score.warnings) == (named.value, named.signature, [])
    assert 0 < score.value < 1
    assert score.statistics.score().value == tg.score(score.signature, [prediction], [reference]).value == score.value
    assert tg.metric(name).score_one(*pair) == tg.explain(name, *pair).value == score.per_example[0]
    assert tg.calculate(name, prediction, reference).summary[name].by_candidate == score.per_example
    assert tg.metric(name).score_one(reference, reference) == pytest.approx(0 if name == "ter" else 1, abs=0.005)


def test_predictions_have_no_say():
    result = tg.compare("bleu", {"good": [CHINESE[0]] * 9, "untranslated": [ENGLISH[0]] * 9}, [CHINESE[1]] * 9)
    assert all("tokenize=zh" in scores["bleu"].signature for scores in result.scores.values())


def test_wmt22_chinese_ranks_as_published():
    systems = {name: lines(f"translation/wmt22.en-zh/systems/{name}.txt") for name in ("HuaweiTSC", "Online-B")}
    references = lines("translation/wmt22.en-zh/ref.A.txt")
    difference = tg.compare("bleu", systems, references)["Online-B"]["bleu"]
    assert difference.delta == pytest.approx(-0.0063, abs=5e-5)
    some = systems["Online-B"][::20], references[::20]
    assert tg.score("ter", *some).value == tg.score("ter:normalized=true,asian_support=true", *some).value


@pytest.mark.parametrize(
    ("pair", "rule"), [("wmt22.en-ja", "char"), ("wmt22.en-ru", "13a"), ("wmt22.en-zh", "zh"), ("wmt24.en-hi", "13a")]
)
def test_real_references_get_the_published_tokeniser(pair, rule):
    references = lines(f"translation/{pair}/ref.A.txt")
    assert tg.metric("bleu").fit(references, references).tokenize == rule


@pytest.mark.parametrize("name", USUAL)
@pytest.mark.parametrize(
    "runs",
    [
        [(ENGLISH, 3), (CHINESE, 3)],
        [(CHINESE, 60), (JAPANESE, 60)],
        [(ENGLISH, 1), (THAI, 1)] * 128,
        [(JAPANESE, 100), (ENGLISH, 30)],
    ],
)
def test_several_language_pairs_are_refused_in_lists_and_streams(name, runs, streaming):
    predictions, references = corpus(*runs)
    for wrap in (list, iter):
        with pytest.raises(tg.InputError, match=r"(?s)references\[\d+\].*each language pair by itself"):
            tg.score(name, wrap(predictions), wrap(references))
    assert tg.score(f"{name}:tokenize=char", iter(predictions), iter(references)).value > 0


def test_a_language_pair_does_not_vanish_in_a_long_corpus():
    with pytest.raises(tg.InputError, match="Chinese"):
        tg.score("bleu", *corpus((ENGLISH, 30_000), (CHINESE, 300), (ENGLISH, 5000)))


@pytest.mark.parametrize(("most", "stray", "rule"), [(ENGLISH, CHINESE, "13a"), (CHINESE, ENGLISH, "zh")])
def test_strays_change_nothing_even_as_a_chunk_or_a_slice(most, stray, rule, streaming):
    predictions, references = corpus((stray, 2), (most, 98), (stray, 2))
    by = [text == stray[1] for text in references]
    expected = tg.evaluate(f"bleu:tokenize={rule}", predictions, references, by=by)
    for wrap in (list, iter):
        result = tg.evaluate("bleu", wrap(predictions), wrap(references), by=by)
        assert result["bleu"].value == pytest.approx(expected[f"bleu:tokenize={rule}"].value)
        assert all(f"tokenize={rule}," in own["bleu"].signature for own in result.slices["group"].values())


def test_a_small_first_shard_of_strays_does_not_decide(tmp_path):
    for number, rows in enumerate([[ENGLISH], [CHINESE] * 40, [CHINESE] * 40]):
        records = (json.dumps({"prediction": ours, "reference": theirs}) for ours, theirs in rows)
        (tmp_path / f"{number}.jsonl").write_text("\n".join(records))
    score = tg.evaluate_files("bleu", tmp_path)["bleu"]
    assert score.value == pytest.approx(tg.score("bleu:tokenize=zh", *corpus((ENGLISH, 1), (CHINESE, 80))).value)


def test_chunks_add_up_or_say_why_not():
    chinese, english = (tg.metric("bleu").statistics(*corpus((pair, 2))) for pair in (CHINESE, ENGLISH))
    assert (chinese + chinese).score().value == tg.score("bleu", *corpus((CHINESE, 4))).value
    with pytest.raises(tg.InputError, match=r"metric\.fit\(\) on the whole corpus"):
        chinese + english


def test_a_reward_does_not_depend_on_its_batch():
    completions, references = corpus((ENGLISH, 40), (CHINESE, 40), (("b. a.", "a. b."), 1), (("b. a.", "a.\nb."), 1))
    for name in ("bleu", "rougeLsum"):
        assert reward(name)(completions, references) == list(map(tg.metric(name).score_one, completions, references))


@pytest.mark.parametrize("name", [*WORD_LEVEL, "chrf", "exact_match:normalize=squad", "token_f1:normalize=none"])
def test_a_side_that_is_decomposed_throughout_is_composed(name, streaming):
    predictions, references = corpus((KOREAN, 1), (("Où est passé le café ?",) * 2, 1), (ENGLISH, 60))
    expected = tg.score(name, predictions, references).value
    for sides in ((decomposed(predictions), references), (predictions, decomposed(references))):
        score = tg.score(name, *sides)
        assert (score.value, score.warnings) == (expected, [])
        assert "normal_form=nfc" in score.signature
        assert tg.score(name, *map(iter, sides)).value == pytest.approx(expected)
    assert tg.explain(name, *decomposed(KOREAN[:1]), KOREAN[1]).value == tg.metric(name).score_one(*KOREAN)


def test_the_canonical_number_of_decomposed_text_stays_within_reach():
    predictions, references = decomposed(KOREAN[:1]), [KOREAN[1]]
    canonical = sacrebleu.corpus_chrf(predictions, [references]).score
    kept = tg.score("chrf:normal_form=keep", predictions, references)
    assert (100 * kept.value, "normal_form=keep" in kept.signature) == (canonical, True)
    assert compat_sacrebleu.corpus_chrf(predictions, [references]).score == canonical


def test_each_system_and_each_candidate_has_its_own_normal_form():
    predictions, references = corpus((KOREAN, 30))
    result = tg.compare("bleu", {"nfc": predictions, "nfd": decomposed(predictions)}, references, test="randomization")
    assert (result["nfd"]["bleu"].delta, result["nfd"]["bleu"].p_value) == (0, 1)
    assert not any("differently" in warning for warning in result.warnings)
    candidates = [KOREAN[1], KOREAN[1], *decomposed(KOREAN[1:])]
    assert tg.calculate("rouge1", candidates, KOREAN[1]).summary["rouge1"].by_candidate == [1, 1, 1]


def test_labels_and_items_are_one_in_either_normal_form():
    gold = ["긍정", "négatif"]
    assert tg.score("f1:positive=긍정", decomposed(gold), gold).value == 1
    assert tg.score("set_f1", [decomposed(gold)], [gold]).value == 1


def test_stray_marks_are_left_as_they_are():
    predictions, references = corpus((KOREAN, 9))
    predictions[4:5] = decomposed(predictions[4:5])
    score = tg.score("chrf", predictions, references)
    assert score.value == tg.score("chrf:normal_form=keep", predictions, references).value
    assert score.flagged == {"mixed_normal_forms": 1}


@pytest.mark.parametrize(
    ("predicted", "gold", "equal"),
    [
        ("2.5", "25", 0),
        ("-8", "8", 0),
        ("C++", "C#", 0),
        ("北京。", "北京", 1),
        ("「東京」", "東京", 1),
        ("是-8", "是8", 0),
        ("－8", "8", 0),
    ],
)
def test_answers_are_compared_strictly(predicted, gold, equal):
    assert tg.score("exact_match", [predicted], [gold]).value == equal
    assert (tg.score("token_f1", [predicted], [gold]).value == 1) == equal


@pytest.mark.parametrize(("answer", "gold", "rule"), [("2.5", "25", "squad"), ("北京。", "北京", "strict")])
def test_squads_own_files_get_squads_rule(answer, gold, rule, tmp_path):
    questions = [{"id": "q", "question": "?", "answers": [{"text": gold}]}]
    (tmp_path / "dev.json").write_text(json.dumps({"data": [{"paragraphs": [{"qas": questions}]}]}))
    (tmp_path / "out.json").write_text(json.dumps({"q": answer}))
    specs = ["exact_match", "token_f1", "exact_match:normalize=none"]
    result = tg.evaluate_files(specs, tmp_path / "out.json", tmp_path / "dev.json")
    assert [score.value for score in result.values()] == [1, 1, 0]
    assert f"normalize={rule}" in result["token_f1"].signature


def test_token_f1_can_split_chinese_under_squads_rule():
    assert tg.score("token_f1:normalize=squad", ["北京市"], ["北京"]).value == 0
    assert tg.explain("token_f1:normalize=squad,tokenize=zh", "北京市", "北京").value == pytest.approx(0.8)


def test_sentences_end_at_punctuation_unless_a_reference_has_a_newline(streaming):
    swapped, by_line = ("Dogs bark. Cats sleep.", "Cats sleep. Dogs bark.\n"), ("a\nb", "b\na")
    assert tg.score("rougeLsum", *corpus((swapped, 2))).per_example == [1, 1]
    assert tg.metric("rougeLsum").score_one(*swapped) == 1
    predictions, references = corpus((swapped, 60), (by_line, 1))
    for wrap in (list, iter):
        score = tg.score("rougeLsum", wrap(predictions), wrap(references))
        assert (score.value, "sentences=mixed" in score.signature, score.warnings) == (1, True, [])


def test_a_system_that_writes_one_line_is_split_beside_references_in_lines():
    reference = "Cats sleep all day and dogs bark.\nBirds sing."
    one_line = "Dogs bark. Cats sleep all day. Birds sing."
    systems = {"lines": [one_line.replace(". ", ".\n")] * 30, "one line": [one_line] * 30}
    result = tg.compare("rougeLsum", systems, [reference] * 30)
    assert result["one line"]["rougeLsum"].delta == 0
    expected = result.scores["lines"]["rougeLsum"]
    assert "sentences=newline" in expected.signature
    assert tg.metric("rougeLsum").score_one(one_line, reference) == pytest.approx(expected.value)
    assert tg.explain("rougeLsum", one_line, reference).value == pytest.approx(expected.value)
    strays = tg.score("rougeLsum", [*systems["lines"], one_line], [reference] * 31)
    assert strays.flagged == {"unsplit_sentences": 1}


@pytest.mark.parametrize("stray", [CHINESE, ("a light@@ house", "a lighthouse")])
def test_small_shards_are_judged_as_their_list_is(stray, tmp_path):
    def write(shards):
        for number, rows in enumerate(shards):
            records = (json.dumps({"prediction": ours, "reference": theirs}) for ours, theirs in rows)
            (tmp_path / f"{number:02}.jsonl").write_text("\n".join(records))
        return corpus(*((pair, 1) for rows in shards for pair in rows))

    texts = write([[ENGLISH] * 4096, [stray] * 8])
    assert tg.evaluate_files("bleu", tmp_path)["bleu"].value == pytest.approx(tg.score("bleu", *texts).value)
    texts = write([[ENGLISH] * 4096, *[[stray] * 100] * 10])
    for score in (lambda: tg.evaluate_files("bleu", tmp_path), lambda: tg.score("bleu", *texts)):
        with pytest.raises(tg.InputError, match=r"Chinese|subword"):
            score()


def test_bleu_of_short_references_leaves_out_the_orders_that_none_has():
    titles = ["Save as", "Open file", "Close all windows"]
    score = tg.score("bleu", titles, titles)
    assert (score.value, score.warnings, "effective_order=true" in score.signature) == (1, [], True)
    assert tg.score("bleu:effective_order=false", titles, titles).value == 0
    assert compat_sacrebleu.corpus_bleu(titles, [titles]).score == 0
    assert evaluate.load("bleu").compute(predictions=titles, references=titles)["bleu"] == 0
    assert tg.score("bleu", ["The cat"], ENGLISH[:1]).value == 0


WHOLE = "the lighthouse stands by the sea"


@pytest.mark.parametrize("name", WORD_LEVEL)
@pytest.mark.parametrize(
    "pieces",
    [
        "the light@@ house stands by the sea",
        "▁the ▁light house ▁stands ▁by ▁the ▁sea",
        "the light ##house stands by the sea",
    ],
)
def test_subword_pieces_are_refused_or_joined(name, pieces):
    for predictions, references, place in (
        ([pieces], [WHOLE], "predictions"),
        ([WHOLE] * 9, [pieces] * 9, "references"),
    ):
        with pytest.raises(tg.InputError, match=rf"(?s){place}\[0\].*subwords=join"):
            tg.score(name, predictions, references)
        joined = tg.metric(name, subwords="join").score(predictions, references)
        assert joined.value == pytest.approx(tg.score(name, [WHOLE], [WHOLE]).value)
        assert "subwords=join" in joined.signature
    as_they_are = {"subwords": "keep"} if name in ("chrf++", "exact_match") else {"tokenize": "none"}
    assert tg.metric(name, **as_they_are).score([pieces], [WHOLE]).value != joined.value


@pytest.mark.parametrize("pieces", ["a light@@ house", "▁a ▁light house", "a light ##house"])
def test_one_pair_in_pieces_is_refused_on_every_call(pieces):
    metric = tg.metric("rouge1")
    assert metric.score_one(WHOLE, WHOLE) == 1
    for pair in ((pieces, WHOLE), (WHOLE, pieces), (WHOLE, [WHOLE, pieces])):
        with pytest.raises(tg.InputError, match="subword pieces"):
            metric.score_one(*pair)


def test_a_later_chunk_in_pieces_is_refused(streaming):
    predictions, references = corpus(((WHOLE, WHOLE), 50), (("a light@@ house", WHOLE), 50))
    with pytest.raises(tg.InputError, match=r"(?s)predictions\[50\].*subword"):
        tg.score("bleu", iter(predictions), iter(references))


def test_chrf_joins_pieces_and_says_so():
    texts = ["a light@@ house"] * 2, ["a lighthouse"] * 2
    score = tg.score("chrf", *texts)
    assert (score.value, score.warnings, "subwords=join" in score.signature) == (1, [], True)
    assert tg.metric("chrf").score_one("a light@@ house", "a lighthouse") == 1
    assert tg.score("chrf:subwords=keep", *texts).value < 1


@pytest.mark.parametrize("text", ["@@ -1,3 +1,4 @@ def f():", "sales ▁▂▃▅▇ rose", "## A heading\n\nText ## more"])
def test_text_that_only_resembles_pieces_is_scored(text):
    assert tg.score("rouge1", [text] * 9, [text] * 9).value == 1


def test_a_stray_line_in_pieces_is_scored_and_explained():
    score = tg.score("bleu", *corpus((ENGLISH, 9), (("a light@@ house", WHOLE), 1)))
    assert tg.explain(score.metric, "a light@@ house", WHOLE).value == score.per_example[9]


def test_the_peers_interfaces_keep_their_defaults():
    for prediction, reference in (CHINESE, ("the light@@ house stands by the sea", WHOLE)):
        for function in ("corpus_bleu", "corpus_ter"):
            ours, theirs = (
                getattr(peer, function)([prediction] * 70, [[reference] * 70]) for peer in (compat_sacrebleu, sacrebleu)
            )
            assert ours.score == pytest.approx(theirs.score)
    assert evaluate.load("meteor").compute(predictions=CHINESE[:1], references=CHINESE[1:])["meteor"] == 0
    gold = [{"id": "q", "answers": {"text": ["25"], "answer_start": [0]}}]
    assert (
        evaluate.load("squad").compute(predictions=[{"id": "q", "prediction_text": "2.5"}], references=gold)["f1"]
        == 100
    )
