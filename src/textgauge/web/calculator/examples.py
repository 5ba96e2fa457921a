"""The calculator's metrics and its one-click examples. The texts are made up."""

from functools import cache
from importlib.util import find_spec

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
    "meteor": "METEOR",
    "exact_match": "Exact match",
    "token_f1": "Token F1",
}
_NEURAL = {
    "bertscore": ("BERTScore", "torch", "transformers"),
    "moverscore": ("MoverScore", "torch", "transformers", "ot"),
}

_REFERENCE = "The council approved a new bridge over the river on Tuesday, and building will start in spring."

EXAMPLES = {
    "Strong overlap": {
        "candidates": "On Tuesday the council approved a new bridge over the river, and building will start in spring.",
        "references": _REFERENCE,
        "lesson": "Nearly the same words in nearly the same order: every metric is high.",
    },
    "Moderate overlap": {
        "candidates": "A new bridge was approved by the council, with work due to start in spring.",
        "references": _REFERENCE,
        "lesson": "Many of the words, in another order: single words match well, longer runs much less.",
    },
    "Paraphrase": {
        "candidates": "City leaders gave their go-ahead for another crossing, with work beginning after winter.",
        "references": _REFERENCE,
        "lesson": "The same news in other words. Overlap misses it; only a metric that reads meaning can see it.",
    },
    "Several of each": {
        "candidates": "The council approved a new bridge on Tuesday, and work starts in spring.\n|||\n"
        "A bridge over the river will be built in spring.\n|||\n"
        "The council rejected a new bridge over the river on Tuesday.",
        "references": f"{_REFERENCE}\n|||\nWork on a river bridge starts in spring, after the council said yes.",
        "lesson": "The third candidate says the opposite of the references, and still scores well.",
    },
}


@cache
def metric_names() -> dict[str, str]:
    return LEXICAL | {spec: name for spec, (name, *needs) in _NEURAL.items() if all(map(find_spec, needs))}
