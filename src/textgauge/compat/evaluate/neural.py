"""evaluate's bertscore and perplexity.

Batches are sized by tokens and shrink when memory runs out, so `batch_size` has nothing to set. Nor have `nthreads`,
`verbose` and `use_fast_tokenizer`. None of them can change a score.
"""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from textgauge.backend import thread_count
from textgauge.compat.bridge import ArgumentError, as_numpy, each_number, scored, version_beside
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.score import check_whole
from textgauge.errors import warn
from textgauge.metrics.embedding.bertscore import BertScore
from textgauge.metrics.embedding.published import full_name
from textgauge.metrics.likelihood.perplexity import Perplexity


def _device(device: Any) -> str:
    """A name, a card's number or a torch.device."""
    if isinstance(device, int):
        return f"cuda:{device}"
    return {None: "auto", "gpu": "cuda"}.get(device, str(device))


def bertscore(
    predictions: list[Any],
    references: list[Any],
    *,
    lang: str | None = None,
    model_type: str | None = None,
    num_layers: int | None = None,
    verbose: bool = False,
    idf: bool = False,
    device: Any = None,
    batch_size: int = 64,
    nthreads: int = 4,
    all_layers: bool = False,
    rescale_with_baseline: bool = False,
    baseline_path: str | None = None,
    use_fast_tokenizer: bool = False,
) -> dict[str, Any]:
    if all_layers:
        raise ArgumentError("it is not supported.", place="all_layers", fix="call once for each value of num_layers.")
    if idf not in (True, False, None):
        fix = 'give True; to count in other texts, use textgauge.metric("bertscore:idf=true").fit(...).'
        raise ArgumentError("a table of weights is not supported.", place="idf", fix=fix)
    if lang is None and (model_type is None or (rescale_with_baseline and baseline_path is None)):
        raise ArgumentError("it chooses the default model and the baseline.", place="lang", fix='give one, as in "en".')
    if baseline_path is not None and not rescale_with_baseline:
        warn(["baseline_path has no effect without rescale_with_baseline=True."])
    model = model_type and str(model_type)
    metric = BertScore(
        model=full_name(model) if model and not Path(model).is_dir() else model,
        lang=lang or "en",
        layer=num_layers,
        idf=bool(idf),
        normal_form="keep",
        rescale=bool(rescale_with_baseline) and (baseline_path is None or str(baseline_path)),
        device=_device(device),
        rescale_empty=True,
        truncate=True,
        unknown="score",
        reasoning="score",
    )
    score = scored(metric, predictions, references, {"choose with layer=": "choose with num_layers="})
    fitted: Any = score.metric
    hashcode = (
        f"{model or fitted.model.rpartition('/')[2]}_L{fitted.layer}_{'idf' if idf else 'no-idf'}"
        f"_version={version_beside('0.3.13')}(hug_trans={version('transformers')})"
    )
    if rescale_with_baseline:
        hashcode += "-rescaled" if baseline_path is None else "-custom-rescaled"
    if use_fast_tokenizer:
        hashcode += "_fast-tokenizer"
    parts = {name: each_number(score, name) for name in ("precision", "recall")}
    return {**parts, "f1": score.per_example, "hashcode": hashcode}


def perplexity(
    predictions: list[Any],
    *,
    model_id: str | None = None,
    batch_size: int = 16,
    add_start_token: bool = True,
    device: Any = None,
    max_length: int | None = None,
) -> dict[str, Any]:
    if model_id is None:
        raise ArgumentError("it is missing.", place="model_id", fix="name a causal model, by hub name or folder.")
    metric = Perplexity(model=str(model_id), start_token=bool(add_start_token), device=_device(device))
    if max_length is not None:
        predictions, metric = _beginnings(metric, predictions, check_whole(max_length, "max_length", 2)), Perplexity()
    score = scored(metric, predictions, None)
    return {"perplexities": score.per_example, "mean_perplexity": as_numpy(score.parts.get("mean_perplexity"))}


def _beginnings(metric: Perplexity, texts: list[Any], length: int) -> list[Any]:
    """The log-probabilities of each text's first `length` tokens, of which the very first has none."""
    fitted = metric.fitted(Examples(texts))
    window = min(length, fitted.window or length)
    scorer = Perplexity.scorer([replace(fitted, window=window, stride=window if window == length else fitted.stride)])
    assert scorer is not None, "a model was named"
    return [
        {"logprobs": sample.logprobs[: length - 1].tolist()} for sample in scorer.score(texts, Work(thread_count(None)))
    ]
