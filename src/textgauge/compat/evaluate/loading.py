"""From evaluate's names to modules."""

import importlib
import re
from typing import Any

from textgauge.compat.bridge import ArgumentError
from textgauge.compat.evaluate.module import EvaluationModule
from textgauge.errors import shown, suggest

# Each metric is the function of its name in one of these modules.
_HOMES = {
    **dict.fromkeys(("bleu", "sacrebleu", "chrf", "ter", "rouge", "meteor"), "overlap"),
    **dict.fromkeys(("bertscore", "perplexity"), "neural"),
    **dict.fromkeys(("squad", "seqeval"), "tasks"),
    **dict.fromkeys(("accuracy", "precision", "recall", "f1"), "classification"),
}
_OWN_NAMES = {"chrf": "chr_f", "bertscore": "bert_score"}  # `combine` puts them before keys
# They say where evaluate keeps its scripts and its Arrow files, or seed a bootstrap. None can change a score here.
_IDLE = {"max_concurrent_cache_files", "seed", "timeout", "trust_remote_code"}


def load(
    path: str,
    config_name: str | None = None,
    module_type: str | None = None,
    process_id: int = 0,
    num_process: int = 1,
    cache_dir: Any = None,
    experiment_id: str | None = None,
    keep_in_memory: bool = False,
    download_config: Any = None,
    download_mode: Any = None,
    revision: str | None = None,
    **init_kwargs: Any,
) -> EvaluationModule:
    """
    >>> load("accuracy").compute(predictions=[0, 1, 1, 0], references=[0, 1, 0, 0])
    {'accuracy': 0.75}
    """
    name = re.sub("^evaluate-(metric|measurement)/", "", str(path))
    if name not in _HOMES:
        fix = suggest(name, _HOMES, f"choose from {', '.join(_HOMES)}, or see `textgauge metrics` for textgauge.score.")
        raise ArgumentError(
            f"{shown(path)} is not one of the metrics here, and no script is run.", place="path", fix=fix
        )
    configs = ["default", "multilabel"] if _HOMES[name] == "classification" else ["default"]
    types = ["metric", "measurement"] if name == "perplexity" else ["metric"]
    for key, given, allowed in (
        ("config_name", config_name, configs),
        ("module_type", module_type, types),
        ("revision", revision, ["main"]),
    ):
        if given is not None and given not in allowed:
            fix = f"leave it out, or give {' or '.join(map(repr, allowed))}."
            raise ArgumentError(f"{shown(given)} is not supported for {name}.", place=key, fix=fix)
    if (process_id, num_process) != (0, 1):
        fix = "gather the predictions in one process, or add up each one's Metric.statistics."
        raise ArgumentError("scoring across processes is not supported.", place="num_process", fix=fix)
    if unknown := sorted(init_kwargs.keys() - _IDLE):
        fix = "give a metric's options to compute(); evaluate ignores them in load()."
        raise ArgumentError("load() does not take it.", place=unknown[0], fix=fix)
    function = getattr(importlib.import_module(f"{__package__}.{_HOMES[name]}"), name)
    is_measurement = module_type == "measurement" or str(path).startswith("evaluate-measurement/")
    inputs = ("predictions", "references") if name != "perplexity" else ("data" if is_measurement else "predictions",)
    return EvaluationModule(_OWN_NAMES.get(name, name), function, inputs, config_name or "default")
