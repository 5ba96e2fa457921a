"""The calculator's own words: its metrics' names, its one-click examples, which are made up, and its controls.

The metrics' messages name the options of a spec. The page has controls for them, or has no such choice.
"""

from functools import cache
from importlib.util import find_spec

from textgauge.core.base_metric import BaseMetric
from textgauge.metrics.overlap.rouge_pairwise import RougeS
from textgauge.web.wording import Controls

LEXICAL = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rouge3": "ROUGE-3",
    "rouge4": "ROUGE-4",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "rougeS": "ROUGE-S",
    "rougeSU": "ROUGE-SU",
    "bleu": "BLEU",
    "chrf": "chrF",
    "ter": "TER",
    "wer": "WER",
    "cer": "CER",
    "meteor": "METEOR",
    "exact_match": "Exact match",
    "token_f1": "Token F1",
}
_NEURAL = {
    "bertscore": ("BERTScore", "torch", "transformers"),
    "moverscore": ("MoverScore", "torch", "transformers", "ot"),
    "faithfulness": ("Faithfulness", "torch", "transformers"),
}

_REFERENCE = "The council approved a new bridge over the river on Tuesday, and building will start in spring."
_SOURCE = (
    "The city council met on Tuesday and approved a new bridge over the river. Building will start in spring. "
    "The bridge will cost 12 million euros."
)

EXAMPLES = {
    "Strong overlap": {
        "candidates": "On Tuesday the council approved a new bridge over the river, and building will start in spring.",
        "references": _REFERENCE,
        "contexts": _SOURCE,
        "lesson": "Nearly the same words in nearly the same order: every metric is high.",
    },
    "Moderate overlap": {
        "candidates": "A new bridge was approved by the council, with work due to start in spring.",
        "references": _REFERENCE,
        "contexts": _SOURCE,
        "lesson": "Many of the words, in another order: single words match well, longer runs much less.",
    },
    "Paraphrase": {
        "candidates": "City leaders gave their go-ahead for another crossing, with work beginning after winter.",
        "references": _REFERENCE,
        "contexts": _SOURCE,
        "lesson": "The same news in other words. Overlap misses it; only a metric that reads meaning can see it.",
    },
    "A wrong fact": {
        "candidates": "The council approved a new bridge over the river. Building will start in autumn.",
        "references": _REFERENCE,
        "contexts": _SOURCE,
        "lesson": "One word makes it false, and overlap hardly notices. Choose Faithfulness to check each claim.",
    },
    "Several of each": {
        "candidates": "The council approved a new bridge on Tuesday, and work starts in spring.\n|||\n"
        "A bridge over the river will be built in spring.\n|||\n"
        "The council rejected a new bridge over the river on Tuesday.",
        "references": f"{_REFERENCE}\n|||\nWork on a river bridge starts in spring, after the council said yes.",
        "contexts": _SOURCE,
        "lesson": "The third candidate says the opposite of the references, and still scores well.",
    },
}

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
        "contexts": "“Source”",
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
        "multilingual": "ask for the server to be started with a multilingual model, or leave this metric out.",
        "set_language": "Set “Language”",
    },
)


def runs_a_model(spec: str) -> bool:
    return spec.strip().lower().startswith((*_NEURAL, "judge"))


@cache
def metric_names() -> dict[str, str]:
    return LEXICAL | {spec: name for spec, (name, *needs) in _NEURAL.items() if all(map(find_spec, needs))}


def name_of(metric: BaseMetric) -> str:
    if isinstance(metric, RougeS):
        name = LEXICAL[metric.name.rstrip("0123456789")]
        return name if metric.skip is None else f"{name} (skips\xa0≤\xa0{metric.skip})"
    return metric_names().get(metric.name, metric.name)
