"""The tasks and the metrics that the page offers. Both come from the library, so a new one needs no line here."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TypedDict

from textgauge.core import registry
from textgauge.core.catalog import describe
from textgauge.core.metric import Metric
from textgauge.core.spec import parse_spec
from textgauge.errors import TextgaugeError
from textgauge.metrics.local_model import LocalModelMetric
from textgauge.scoring.tasks import Task, implied_by
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets.asking import PageTask

_TASK_NAMES: dict[str, str] = {
    Task.TRANSLATION: "Translation",
    Task.SUMMARIZATION: "Summaries",
    Task.SPEECH: "Speech recognition",
    Task.CAPTIONING: "Captions and data-to-text",
    Task.DIVERSITY: "Diversity, without references",
    Task.GENERATION: "Other generated text",
    Task.QA: "Question answering",
    Task.RAG: "RAG answers",
    Task.MATH: "Mathematics",
    Task.RANKING: "Ranking and search",
    Task.TAGGING: "Tagging and entities",
    Task.SAMPLING: "Samples that pass (pass@K)",
    PageTask.TOOLS: "Tool calls",
    PageTask.SCORES: "Scores that the files hold",
}
_LABELS = {task: _TASK_NAMES.get(task, task.capitalize()) for task in (*Task, *PageTask)}
TASKS = dict(sorted(_LABELS.items(), key=lambda item: item[1]))

# The kinds of input that a task's files can be read as, beside those that imply it and those of its usual metrics.
_ALSO_READ_AS: dict[str, Sequence[str]] = {
    **dict.fromkeys((Task.TRANSLATION, Task.SUMMARIZATION, Task.PARAPHRASE, Task.SPEECH, Task.CAPTIONING), ("text",)),
    Task.DIVERSITY: ("outputs",),
    Task.GENERATION: ("answer",),
    Task.MATH: ("answer",),
    Task.QA: ("solution",),
    Task.RAG: ("answer", "text"),
}
_PAGE_TASK_OF_KIND = {"value": PageTask.SCORES, "tool_calls": PageTask.TOOLS}
# Options that are wanted often enough to save typing them.
_VARIANTS: dict[str, Sequence[str]] = {
    Task.SUMMARIZATION: ("rougeSU4:stem=true",),
    Task.SPEECH: ("wer:lowercase=true,no_punct=true", "cer:lowercase=true,no_punct=true"),
    Task.EXTRACTION: ("set_f1:part=precision", "set_f1:part=recall"),
    Task.RANKING: ("p@5", "ndcg@5", "r@100", "mrr@10"),
    PageTask.TOOLS: ("tool_match:match=exact", "tool_match:match=includes", "tool_match:arguments=ignore"),
    PageTask.SCORES: ("mean:higher_is_better=false",),
}
_NAMES = {"chrf": "chrF", "chrf++": "chrF++", "bertscore": "BERTScore", "moverscore": "MoverScore"}
_NAMES |= {"ndcg": "nDCG", "p": "Precision", "r": "Recall", "conll_score": "CoNLL score", "brier": "Brier score"}
_NAMES |= {name: name.upper().replace("_", " ") for name in ("bleu", "ter", "meteor", "mcc", "map", "mrr", "roc_auc")}
_NAMES |= {"wer": "WER", "cer": "CER", "cider": "CIDEr", "self_bleu": "Self-BLEU", "ece": "Calibration error"}
_NAMES |= {"bpc": "Bits per character", "bpb": "Bits per byte"}
_OPTION_WORDS = {
    "stem=true": "stemmed",
    "lowercase=true": "any case",
    "no_punct=true": "no punctuation",
    "sentences=punctuation": "",
    "higher_is_better=false": "lower is better",
    "match=exact": "in order",
    "match=includes": "other calls allowed",
    "arguments=ignore": "names only",
}


class Offer(TypedDict):
    spec: str
    label: str
    summary: str
    ticked: bool
    featured: bool  # the others are a click away
    takes_lang: bool


def _label(spec: str) -> str:
    """
    >>> list(map(_label, ["rougeL:stem=true", "f1:average=macro", "ndcg@10", "token_f1"]))
    ['ROUGE-L (stemmed)', 'F1 (macro)', 'nDCG at 10', 'Token F1']
    """
    parsed = parse_spec(spec)
    name = _NAMES.get(parsed.name) or parsed.name.replace("_", " ").capitalize().replace("f1", "F1")
    if parsed.name.startswith("rouge"):
        name = f"ROUGE-{parsed.name[5:]}"
    options = dict(parsed.options)
    if "k" in options:
        name += f" at {options.pop('k')}"
    words = (_OPTION_WORDS.get(f"{key}={value}", str(value).replace("_", " ")) for key, value in options.items())
    notes = ", ".join(filter(None, words))
    return f"{name} ({notes})" if notes else name


def _usable(specs: Sequence[str], allowed: AllowedMetrics) -> Iterator[tuple[str, Metric]]:
    """Those that a request can score as they stand. One that needs a judge is usable once the server offers it."""
    has_local_models = all(map(find_spec, ("torch", "transformers")))
    for spec in specs:
        try:
            metric = registry.metric(allowed.spec(spec))
        except TextgaugeError:  # typing its name shows why
            continue
        if has_local_models or spec in allowed.offered or not isinstance(metric, LocalModelMetric):
            yield spec, metric


def offers(task: str, usual: Sequence[str], allowed: AllowedMetrics) -> list[Offer]:
    """A metric that runs a model is never ticked at the start: it is slow, and may have to fetch the model."""
    usual_metrics = dict(_usable(usual, allowed))
    kinds = {metric.traits.kind.name for metric in usual_metrics.values()} | set(_ALSO_READ_AS.get(task, ()))

    def suits(metric: Metric) -> bool:
        kind = metric.traits.kind.name
        return kind in kinds or _PAGE_TASK_OF_KIND.get(kind, implied_by([metric])) == task

    names = [*_VARIANTS.get(task, ()), *(entry.name for entry in registry.entries())]
    suited = {spec: metric for spec, metric in _usable(names, allowed) if suits(metric)}
    # A bare name is scored with the model that the server offers, so the two are one choice.
    choices: dict[str, Offer] = {}
    for spec, metric in [*usual_metrics.items(), *suited.items(), *_usable(allowed.offered, allowed)]:
        is_slow = metric.traits.runs_a_model
        is_plug_in = parse_spec(spec).name.lower() not in registry.built_in()
        is_offered = allowed.spec(spec) in allowed.offered
        label = spec if spec in allowed.offered and spec not in suited else _label(spec)
        offer = Offer(
            spec=spec,
            label=f"{label} (slow)" if is_slow else label,
            summary=describe(spec).summary,
            ticked=spec in usual and not is_slow,
            featured=spec in (*usual, *_VARIANTS.get(task, ())) or is_plug_in or is_offered,
            takes_lang=bool(metric.options_for_language("zh")),
        )
        choices.setdefault(str(metric), offer)
    return list(choices.values())
