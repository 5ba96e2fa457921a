"""evaluate's bleu, sacrebleu, chrf, ter, rouge, meteor, wer and cer."""

from collections.abc import Callable, Iterable
from typing import Any

from textgauge.compat.bridge import AS_GIVEN, ArgumentError, as_numpy, bleu_of_counts, numbering, rewritten, scored
from textgauge.compat.rouge_score.rouge_scorer import Variants
from textgauge.compat.sacrebleu import BLEU, CHRF, TER
from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.errors import shown
from textgauge.metrics.overlap.bleu import Bleu

Tokenizer = Callable[[str], Any]

_BLEU_WORDING = {"order": "max_order={value}", "effective_order": "smooth=True", "use_tokenizer": "Use sacrebleu with "}


def _function(tokenizer: Tokenizer | None) -> Tokenizer | None:
    if tokenizer is None or callable(tokenizer):
        return tokenizer
    fix = "give a function from a text to its tokens, such as str.split."
    raise ArgumentError(f"{shown(tokenizer)} is not a function.", place="tokenizer", fix=fix)


def _fields(result: object, names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names.split()}


def bleu(
    predictions: list[Any],
    references: list[Any],
    *,
    tokenizer: Tokenizer | None = None,
    max_order: int = 4,
    smooth: bool = False,
) -> dict[str, Any]:
    examples = Examples(predictions, references)
    if split := _function(tokenizer):
        examples = rewritten(examples, numbering(split))
    metric = Bleu(
        effective_order=False,
        tokenize="none" if split else "13a",
        order=max_order,
        smooth="add-k" if smooth else "none",
        ref_length="shortest",
        **AS_GIVEN,
    )
    score = scored(metric, examples.predictions, examples.references, _BLEU_WORDING)
    lengths = score.parts["prediction_length"], score.parts["reference_length"]
    if smooth:  # add-k spares the unigrams, but evaluate does not
        matches, totals = ([counts[0] + 1, *counts[1:]] for counts in (score.parts["matches"], score.parts["totals"]))
        score = bleu_of_counts(metric, lengths, matches, totals)
    return {
        "bleu": score.value,
        **{name: score.parts[name] for name in ("precisions", "brevity_penalty", "length_ratio")},
        "translation_length": lengths[0],
        "reference_length": lengths[1],
    }


def sacrebleu(
    predictions: list[Any],
    references: list[Any],
    *,
    smooth_method: str = "exp",
    smooth_value: float | None = None,
    force: bool = False,
    lowercase: bool = False,
    tokenize: str | None = None,
    use_effective_order: bool = False,
) -> dict[str, Any]:
    metric = BLEU(lowercase, force, tokenize, smooth_method, smooth_value, effective_order=use_effective_order)
    return _fields(metric._score_groups(predictions, references), "score counts totals precisions bp sys_len ref_len")


def chrf(
    predictions: list[Any],
    references: list[Any],
    *,
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2,
    lowercase: bool = False,
    whitespace: bool = False,
    eps_smoothing: bool = False,
) -> dict[str, Any]:
    metric = CHRF(char_order, word_order, beta, lowercase, whitespace, eps_smoothing)
    return _fields(metric._score_groups(predictions, references), "score char_order word_order beta")


def ter(
    predictions: list[Any],
    references: list[Any],
    *,
    normalized: bool = False,
    ignore_punct: bool = False,
    support_zh_ja_chars: bool = False,
    case_sensitive: bool = False,
) -> dict[str, Any]:
    metric = TER(normalized, ignore_punct, support_zh_ja_chars, case_sensitive)
    return _fields(metric._score_groups(predictions, references), "score num_edits ref_length")


def rouge(
    predictions: list[Any],
    references: list[Any],
    *,
    rouge_types: Iterable[str] | None = None,
    use_aggregator: bool = True,
    use_stemmer: bool = False,
    tokenizer: Tokenizer | None = None,
    split_summaries: bool = False,
    tokenize: str = "ascii",
) -> dict[str, Any]:
    types = ("rouge1", "rouge2", "rougeL", "rougeLsum") if rouge_types is None else rouge_types
    variants = Variants(types, use_stemmer, split_summaries, _function(tokenizer), tokenize)
    scores = variants.scores(Examples(predictions, references))
    return {name: as_numpy(score.value) if use_aggregator else score.per_example for name, score in scores.items()}


def meteor(
    predictions: list[Any], references: list[Any], *, alpha: float = 0.9, beta: float = 3, gamma: float = 0.5
) -> dict[str, Any]:
    metric = registry.metric("meteor", alpha=alpha, beta=beta, gamma=gamma, tokenize="treebank", **AS_GIVEN)
    return {"meteor": as_numpy(scored(metric, predictions, references).value)}


def wer(predictions: list[Any], references: list[Any], *, concatenate_texts: bool = False) -> float | None:
    """With jiwer 4, `concatenate_texts` changes nothing in evaluate either."""
    return scored(registry.metric("wer", tokenize="none", **AS_GIVEN), predictions, references).value


def cer(predictions: list[Any], references: list[Any], *, concatenate_texts: bool = False) -> float | None:
    return scored(registry.metric("cer", spaces="count", **AS_GIVEN), predictions, references).value
