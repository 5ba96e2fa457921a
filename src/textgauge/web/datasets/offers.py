"""The metrics that the chooser shows for a task."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from textgauge.core.catalog import describe
from textgauge.core.spec import parse_spec
from textgauge.scoring.tasks import Task
from textgauge.web.allowed import AllowedMetrics

TASKS = {
    Task.TRANSLATION: "Translation",
    Task.SUMMARIZATION: "Summaries",
    Task.GENERATION: "Other generated text",
    Task.CLASSIFICATION: "Classification",
    Task.QA: "Question answering",
    Task.EXTRACTION: "Extraction",
    Task.RANKING: "Ranking and search",
    Task.TAGGING: "Tagging and entities",
}

_NEURAL = ("bertscore", "moverscore")
_SLOW = (*_NEURAL, "perplexity")
_TEXT = ("bleu", "chrf", "chrf++", "ter", "meteor", "rouge1", "rouge2", "rougeL", "rougeLsum", *_NEURAL)
# Beside the task's usual ones, which depend on the data.
_ALSO: dict[str, Sequence[str]] = {
    Task.TRANSLATION: ("bleu", "chrf", "chrf++", "ter", "meteor", *_NEURAL),
    Task.SUMMARIZATION: ("rougeSU4:stem=true", "meteor", "bleu", "chrf", *_NEURAL),
    Task.GENERATION: (*_TEXT, "exact_match", "perplexity"),
    Task.CLASSIFICATION: (),
    Task.QA: ("exact_match", "token_f1", "choice_accuracy"),
    Task.EXTRACTION: ("set_f1", "set_f1:part=precision", "set_f1:part=recall"),
    Task.RANKING: ("p@5", "ndcg@5", "r@100", "mrr@10"),
    Task.TAGGING: (),
}
_NAMES = {"chrf": "chrF", "chrf++": "chrF++", "bertscore": "BERTScore", "moverscore": "MoverScore"}
_NAMES |= {"ndcg": "nDCG", "p": "Precision", "r": "Recall", "conll_score": "CoNLL score", "brier": "Brier score"}
_NAMES |= {name: name.upper().replace("_", " ") for name in ("bleu", "ter", "meteor", "mcc", "map", "mrr", "roc_auc")}
_NAMES |= {"ece": "Calibration error"}


def _label(spec: str) -> str:
    """
    >>> list(map(_label, ["rougeL:stem=true", "f1:average=macro", "ndcg@10", "token_f1"]))
    ['ROUGE-L (stemmed)', 'F1 (macro)', 'nDCG at 10', 'Token F1']
    """
    parsed = parse_spec(spec)
    name = _NAMES.get(parsed.name) or parsed.name.replace("_", " ").capitalize().replace("f1", "F1")
    name = f"ROUGE-{parsed.name[5:]}" if parsed.name.startswith("rouge") else name
    options = parsed.options
    notes = [str(options[key]).replace("_", " ") for key in ("average", "part") if key in options]
    notes += ["stemmed"] * ("stem" in options)
    return name + (f" at {options['k']}" if "k" in options else "") + f" ({', '.join(notes)})" * bool(notes)


def offers(task: str, usual: Sequence[str], allowed: AllowedMetrics) -> list[dict[str, Any]]:
    """A metric that runs a model is never ticked at the start: it is slow, and may have to fetch the model."""
    has_models = all(map(find_spec, ("torch", "transformers")))
    also = [spec for spec in _ALSO[task] if has_models or spec not in _SLOW]
    # A bare name is scored with the model that the server offers, so the two are one choice.
    same = {allowed.spec(spec) for spec in (*usual, *also) if spec in _SLOW}
    own = [spec for spec in allowed.offered if spec not in same]
    return [
        {
            "spec": spec,
            "label": spec if spec in own else _label(spec) + " (slow)" * (spec in _SLOW),
            "summary": describe(spec).summary,
            "ticked": spec in usual and spec not in _NEURAL,
        }
        for spec in dict.fromkeys([*usual, *also, *own])
    ]
