"""TER and METEOR, from lists of raw strings to the value."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from nltk.translate.meteor_score import meteor_score
from sacrebleu.metrics import TER
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

from benchmarks.harness import Peer, Race
from benchmarks.races.overlap import translations, values
from tests.peers.wordnet import HAS_WORDNET, WORDNET, nltk_wordnet
from textgauge.text.wordnet import synonyms


def ter(pair: str, target: float | None, size: int | None = None, **options: bool) -> Race:
    predictions, references = (texts[:size] for texts in translations(pair, "Online-W" if "de" in pair else "Online-B"))
    spec = ":".join(filter(None, ["ter", ",".join(f"{name}=true" for name in options)]))

    def canonical() -> list[float]:
        return [TER(**options).corpus_score(predictions, [references]).score / 100]

    peer = Peer("sacrebleu", canonical, target, reset=TercomTokenizer.__call__.cache_clear)
    return Race(f"TER on {len(predictions):,} lines of {pair}, {spec}", values([spec], predictions, references), [peer])


def meteor() -> Race:
    """Both sides have WordNet loaded, and remember no word from one run to the next."""
    predictions, references = translations("wmt22.de-en")
    wordnet, sentences, words = nltk_wordnet(), PunktSentenceTokenizer(), NLTKWordTokenizer()

    def word_tokenize(text: str) -> list[str]:
        """NLTK's two steps. Punkt goes without its English model, a download, so the means differ slightly."""
        return [word for sentence in sentences.tokenize(text) for word in words.tokenize(sentence)]

    def canonical() -> list[float]:
        pairs = zip(map(word_tokenize, predictions), map(word_tokenize, references), strict=True)
        return [fmean(meteor_score([theirs], ours, wordnet=wordnet) for ours, theirs in pairs)]

    def ours() -> Sequence[float]:
        synonyms.cache_clear()
        return values(["meteor"], predictions, references)()

    peers = [
        Peer("NLTK", canonical, 6, tolerance=0.001, reset=wordnet._synset_offset_cache.clear),
        Peer("NLTK, keeping its synsets", canonical, 6, tolerance=0.001),
    ]
    return Race("METEOR from raw text on wmt22.de-en", ours, peers)


def races() -> Iterator[Race]:
    yield ter("wmt22.de-en", 50)
    yield ter("wmt22.en-de", 50)
    yield ter("wmt22.de-en", None, normalized=True)
    yield ter("wmt22.en-zh", None, 300, normalized=True, asian_support=True)
    if HAS_WORDNET:
        yield meteor()
    else:
        print(f"METEOR is not raced: NLTK needs WordNet 3.0 at {WORDNET}. Install wordnet-base.")
