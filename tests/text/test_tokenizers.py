import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score import tokenize as rouge_tokenize
from sacrebleu import BLEU

from tests.strategies import any_text
from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.sentences import one_sentence_per_line
from textgauge.text.tokenizers import RULES, Tokenizer

EVERY_CHARACTER = "".join(map(chr, range(0x110000)))


@pytest.mark.parametrize("rule", ["13a", "intl", "zh", "char"])
@given(text=any_text | st.text("a1.,- ", max_size=10))
def test_sacrebleus_tokens(rule, text):
    assert Tokenizer(rule)(text) == BLEU(tokenize=rule).tokenizer(text.rstrip()).split()


def test_the_chinese_ranges_are_sacrebleus():
    theirs = list(filter(BLEU(tokenize="zh").tokenizer._is_chinese_char, EVERY_CHARACTER[:0x30000]))
    assert compiled(SETS[CharClass.ZH]).findall(EVERY_CHARACTER) == theirs


@given(any_text)
def test_rouge_scores_tokens(text):
    assert Tokenizer("ascii", lowercase=True)(text) == rouge_tokenize.tokenize(text, None)


@given(st.text(st.characters(max_codepoint=127)))
def test_unicode_equals_ascii_on_ascii_text(text):
    assert Tokenizer("unicode", lowercase=True)(text) == rouge_tokenize.tokenize(text, None)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Café, l'été_2!", "café l été 2"),
        ("кот спит", "кот спит"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("한국어 문장", "한국어 문장"),
        ("GPT4是模型。コーヒー", "gpt4 是 模 型 コ ー ヒ ー"),
        ("กินข้าว", "กิ น ข้ า ว"),
        ("love ❤️ it", "love it"),
    ],
)
def test_unicode_keeps_every_script(text, tokens):
    assert Tokenizer("unicode", lowercase=True)(text) == tokens.split()


def test_what_the_native_code_assumes_of_unicode():
    assert compiled(SETS[CharClass.SPACE]).findall(EVERY_CHARACTER) == list(filter(str.isspace, EVERY_CHARACTER))
    assert compiled(SETS[CharClass.UNSPACED]).search(EVERY_CHARACTER).start() >= 0xE00
    assert [each for each in EVERY_CHARACTER if len(each.lower()) > 1] == ["İ"]
    assert EVERY_CHARACTER.lower().lower() == EVERY_CHARACTER.lower()


@pytest.mark.parametrize("rule", RULES)
@given(text=any_text, lowercase=st.booleans())
def test_offsets_point_at_the_tokens(rule, text, lowercase):
    tokenizer = Tokenizer(rule, lowercase)
    located = tokenizer.locate(text)
    assert [token.text for token in located] == tokenizer(text)
    assert [token.start for token in located] == sorted(token.start for token in located)
    for token in located:
        original = text[token.start : token.end]
        if rule != "13a" or not set(original) & set("&<\n"):
            assert token.text.casefold() in original.casefold()


@pytest.mark.parametrize(
    "sentences",
    [
        ["dogs bark loudly.", "cats sleep."],
        ["Mr. J. Smith of the U.S. Navy paid 3.5 dollars, e.g. in cash.", "Why?", '"Go!"', "He went..."],
        ["tokenised text ends so .", "and goes on ."],
        ["你好。", "「再见！！」"],
    ],
)
def test_sentences(sentences):
    assert [line.strip() for line in one_sentence_per_line(" ".join(sentences)).split("\n")] == sentences
