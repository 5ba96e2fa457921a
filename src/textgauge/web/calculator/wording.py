"""The metrics' messages name the options of a spec. The page has controls for them, or has no such choice."""

from textgauge.web.wording import Controls

_UNDER = " under “Preprocessing and settings”"

# These hold wherever a person types a text and picks a tokeniser, as on the Learn page.
TYPED_TEXTS = {
    "prediction": "candidate",
    "in_this_example": "",
    "normalize_both": "Type the accented letters again in both.",
    "join_pieces": "join the pieces into words first",
    **{f"tokenizer_{rule}": "BLEU's tokeniser" for rule in ("13a", "intl", "none", "zh")},
}

PAGE_WORDS = Controls(
    {
        "tokenize=zh": f"the “Language” Chinese, or the “Tokeniser” “Characters”,{_UNDER}",
        "tokenize=char": f"the “Tokeniser” “Characters”{_UNDER}",
        "tokenize=unicode": f"the “Tokeniser” “Words, any script”{_UNDER}",
        "sentences=punctuation": f"“Sentences end at: Punctuation”{_UNDER}",
        "skip": "a “Skip distance” of {value}",
        "lang": "this language",
    },
    {
        **TYPED_TEXTS,
        "examples": "comparisons",
        "tokenizer_treebank": "METEOR",
        "tokenizer_whitespace": "splitting at spaces",
        **{f"tokenizer_{rule}": "the chosen tokeniser" for rule in ("ascii", "unicode", "char")},
        "asian_ter": "Set “Language” to that of the texts.",
        "normalized_ter": "for this language, TER",
        "not_english": "the texts are not.",
        "set_language": "Set “Language”",
    },
)
