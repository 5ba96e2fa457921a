"""The usual metrics of each task."""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from importlib.util import find_spec
from typing import TYPE_CHECKING

from textgauge.core.metric import Metric
from textgauge.core.replies import answers_in
from textgauge.errors import InputError
from textgauge.messages import Option

if TYPE_CHECKING:
    from textgauge.scoring.files.system_data import SystemData


class Task(StrEnum):
    CLASSIFICATION = "classification"
    EXTRACTION = "extraction"
    QA = "qa"
    MATH = "math"
    RAG = "rag"
    RANKING = "ranking"
    TAGGING = "tagging"
    TRANSLATION = "translation"
    SUMMARIZATION = "summarization"
    GENERATION = "generation"
    PARAPHRASE = "paraphrase"
    SAMPLING = "sampling"
    SPEECH = "speech"
    CAPTIONING = "captioning"
    DIVERSITY = "diversity"


_BY_KIND = {
    "label": Task.CLASSIFICATION,
    "probabilities": Task.CLASSIFICATION,
    "collection": Task.EXTRACTION,
    "answer": Task.QA,
    "choice": Task.QA,
    "solution": Task.MATH,
    "ranking": Task.RANKING,
    "tags": Task.TAGGING,
    "entities": Task.TAGGING,
    "samples": Task.SAMPLING,
}
_PROBABILITY_METRICS = ["log_loss", "roc_auc", "average_precision", "brier", "ece"]
_ENTITY_METRICS = ["entity_f1", "span_f1", "partial_f1", "type_f1", "conll_score"]
_LETTER = r"\(?[A-Za-z][).]?"
_NEURAL_EXTRA = ("torch", "transformers")


def implied_by(metrics: Iterable[Metric]) -> str | None:
    """The task that the first metric belongs to, as far as readers care: it tells what an unnamed format can be."""
    kinds = [metric.traits.kind.name for metric in metrics]
    if "response" in kinds:  # wherever it stands, since it decides which column is the answer
        return Task.RAG
    return next((_BY_KIND.get(kind, Task.GENERATION) for kind in kinds), None)


def _classification(system: "SystemData") -> list[str]:
    from textgauge.metrics.classification.base import is_binary
    from textgauge.metrics.classification.labels import LABELS, are_probabilities

    has_columns = bool(system.probability_columns)
    if (has_columns and not system.has("prediction")) or are_probabilities(examples := system.examples(LABELS)):
        return _PROBABILITY_METRICS
    labels = LABELS.of(answers_in(examples, LABELS).examples or examples)
    if labels.layout != "single":
        return ["f1", "f1:average=micro", "f1:average=weighted", "precision", "recall", "accuracy"]
    binary = is_binary({*labels.gold.labels, *labels.predicted.labels})
    averages = ["f1:average=macro", "f1:average=weighted"] if binary else ["f1:average=weighted"]
    specs = ["accuracy", "precision", "recall", "f1", *averages, "balanced_accuracy", "mcc", "kappa"]
    if has_columns and not _is_confidence(system, len(set(labels.predicted.labels))):
        return specs + _PROBABILITY_METRICS
    return specs


def _is_confidence(system: "SystemData", predicted_classes: int) -> bool:
    """Whether one number beside a label is the confidence in that label, which the probability metrics cannot use."""
    from textgauge.metrics.classification.probabilities import PROBABILITIES

    given = PROBABILITIES.of(system.examples(PROBABILITIES))
    if len(set(given.gold.labels)) > 2:
        return len(given.table.T) == 1
    return given.may_be_confidence and predicted_classes > 1


def _qa(system: "SystemData") -> list[str]:
    from textgauge.metrics.qa.choice import CHOICES
    from textgauge.metrics.qa.matching import ANSWERS
    from textgauge.text.answers.choices import stated_choices
    from textgauge.text.answers.reasoning import part_reasoning

    references = system.examples(ANSWERS).references or []
    gold = [reference for cell in references for reference in (cell if isinstance(cell, list) and cell else [cell])]
    given = [prediction for prediction in system.examples(CHOICES).predictions if prediction not in (None, "")]
    # Numbers in the references are answers, such as years, unless most replies choose a letter.
    choosing = (reply for reply in given if isinstance(reply, str) and stated_choices(part_reasoning(reply).answer))
    lettered = _all_match(r"\d\d?", gold) and 2 * len(list(choosing)) > len(given)
    is_choice = _all_match(_LETTER, gold) or lettered or (given and all(map(_are_scores, given)))
    return ["choice_accuracy"] if is_choice else ["exact_match", "token_f1"]


def _all_match(pattern: str, values: list[object]) -> bool:
    return all(re.fullmatch(pattern, str(value).strip()) for value in values)


def _are_scores(prediction: object) -> bool:
    values = list(prediction.values()) if isinstance(prediction, dict) else prediction
    return isinstance(values, list) and len(values) > 1 and all(isinstance(value, int | float) for value in values)


def _math(system: "SystemData") -> list[str]:
    from textgauge.metrics.qa.solutions import SOLUTIONS
    from textgauge.text.answers.final_number import final_number

    references = {text for answered in SOLUTIONS.of(system.examples(SOLUTIONS)) for text in answered.gold}
    return ["numeric_match"] if all(map(final_number, references)) else ["math_match"]


def _rag(system: "SystemData", *, has_judge: bool) -> list[str]:
    from textgauge.core.response import RESPONSES, RETRIEVALS

    # A retriever can be judged by itself. Without a judge, the missing responses are an error.
    has_responses = not has_judge or bool(system.table.sole) or system.has("prediction")
    examples = system.examples(RESPONSES if has_responses else RETRIEVALS)
    responses = RESPONSES.of(examples)
    has_passages = examples.contexts is not None
    has_questions = any(response.question for response in responses)
    allowed = {
        "faithfulness": has_responses and has_passages and (has_judge or all(map(find_spec, _NEURAL_EXTRA))),
        "answer_relevance": has_responses and has_judge and has_questions,
        "context_precision": has_judge and has_questions and has_passages,
        "context_recall": has_judge and has_passages and any(response.references for response in responses),
        "token_f1": has_responses and all(response.references for response in responses),
    }
    if not any(allowed.values()):
        system.fields.need(system.table, "prediction")
        if has_passages or (has_questions and not has_judge):
            cause, fix = "its metrics need a model.", "add " + Option("judge", "MODEL")
            fix += ', or install the "neural" extra.' if has_passages else ", or a column of passages."
        else:
            cause = "there are no passages, questions or references to score against."
            fix = "name the passages' column with " + Option("field", "COLUMN", key="context") + "."
        raise InputError(cause, place=Option("task", "rag"), fix=fix)
    return [spec for spec, is_allowed in allowed.items() if is_allowed]


def _tagging(system: "SystemData") -> list[str]:
    from textgauge.metrics.coded import Coded
    from textgauge.metrics.tagging.sequences import SEQUENCES, marks_entities

    gold = SEQUENCES.of(system.examples(SEQUENCES)).gold
    if not isinstance(gold, Coded):
        return ["tag_accuracy"] if system.table.aligned else _ENTITY_METRICS
    return [*_ENTITY_METRICS, "tag_accuracy"] if marks_entities(gold.labels) else ["tag_accuracy"]


def _generation(system: "SystemData") -> list[str]:
    specs = ["bleu", "rouge1", "rouge2", "rougeL", "meteor"]
    return [*specs, "bertscore"] if all(map(find_spec, _NEURAL_EXTRA)) else specs


def _sampling(system: "SystemData") -> list[str]:
    from textgauge.metrics.values.sampling import SAMPLES, PassAtK

    recorded = [score.column for score in (system.table.log and system.table.log.scores) or ()]
    kind = PassAtK(column=next(iter([*system.fields.values, *recorded]), None)).traits.kind
    counts = SAMPLES.of(system.examples(kind))
    fewest = int(min(counts.samples[counts.gaps == 0], default=1))
    sizes = sorted({k for k in (1, 5, 10, 100, fewest) if k <= fewest})
    return [*(f"pass@{k}" for k in sizes), *(f"all_pass@{k}" for k in sizes[1:])]


_USUAL: dict[str, list[str] | Callable[["SystemData"], list[str]]] = {
    Task.CLASSIFICATION: _classification,
    Task.EXTRACTION: ["set_f1", "set_f1:average=micro", "set_f1:part=exact_match"],
    Task.QA: _qa,
    Task.MATH: _math,
    Task.RANKING: ["map", "mrr", "ndcg", "ndcg@10", "p@10", "r@10", "hit@1", "hit@10"],
    Task.TAGGING: _tagging,
    Task.TRANSLATION: ["bleu", "chrf", "ter"],
    Task.SUMMARIZATION: [
        *(f"rouge{variant}:stem=true" for variant in "12L"),
        "rougeLsum:stem=true,sentences=punctuation",
    ],
    Task.GENERATION: _generation,
    Task.SAMPLING: _sampling,
    Task.PARAPHRASE: ["similarity", "bertscore"],
    Task.SPEECH: ["wer", "cer"],
    Task.CAPTIONING: ["cider", "bleu", "rougeL", "meteor"],
    Task.DIVERSITY: ["distinct1", "distinct2", "self_bleu"],
}


def usual_specs(task: str, system: "SystemData", *, has_judge: bool = False) -> list[str]:
    """Some tasks' metrics depend on the data: labels or probabilities, answers or letters, entities or tags."""
    if task == Task.RAG:
        return _rag(system, has_judge=has_judge)
    usual = _USUAL[task]
    return usual(system) if callable(usual) else usual
