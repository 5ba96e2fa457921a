"""The metrics' messages name the options of a spec. The page has controls for them, or has no such choice."""

from textgauge.web.rewording import Wording

_UNDER = " under “Preprocessing and settings”"

# These hold wherever a person types a text and picks a tokeniser, as on the Learn page.
TYPED_TEXTS = {
    r"prediction": "candidate",
    r" in this example": "",
    r"^tokenize=(13a|intl|none|zh)\b": "BLEU's tokeniser",
    r"Pass both through unicodedata.*": "Type the accented letters again in both.",
}

PAGE_WORDS = Wording(
    {
        **TYPED_TEXTS,
        r"^candidates\[0\]$": "",
        r"( in [\d,]+ of [\d,]+) examples": r"\1 comparisons",
        r"^tokenize=treebank": "METEOR",
        r"^tokenize=whitespace": "splitting at spaces",
        r"^tokenize=ascii": "the chosen tokeniser",
        r"Use tokenize=zh": f"Set “Language” to Chinese, or “Tokeniser” to “Characters”,{_UNDER}",
        r"([Uu])se (tokenize=ja-mecab or )?tokenize=char": rf"\1se the “Tokeniser” “Characters”{_UNDER}",
        r"Use tokenize=unicode": f"Use the “Tokeniser” “Words, any script”{_UNDER}",
        r"sentences=punctuation": f"“Sentences end at: Punctuation”{_UNDER}",
        r": skip=4": "",
        r"normalized=true,asian_support=true": "Setting “Language” to Chinese",
        r"normalized=true": "for this language, TER",
        r"Use order=\d+ or effective_order=true, or score with chrf": "Use chrF for such short texts",
        r" normalize=strict (keeps it|splits them)\.": "",
        r"for lang=\S+,": "for this language,",
        r"but lang=\S+ Give a file of your own": "but the texts are not",
    },
    {"skip": "Skip distance"},
)
