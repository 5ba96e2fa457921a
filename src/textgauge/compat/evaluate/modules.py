"""A metric that collects batches and scores them when asked, its loading by name, and several as one."""

import importlib
import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from textgauge.compat.bridge import ArgumentError, listed_names, python_column
from textgauge.compat.evaluate.others import is_metric, own_metric
from textgauge.core.columns import aligned
from textgauge.errors import InputError, shown, suggest

# Each metric is the function of its name in one of these modules, or a mapping from its configs to functions.
_HOMES = {
    **dict.fromkeys(("bleu", "sacrebleu", "chrf", "ter", "rouge", "meteor", "wer", "cer"), "overlap"),
    **dict.fromkeys(("bertscore", "perplexity"), "neural"),
    **dict.fromkeys(("exact_match", "squad", "squad_v2", "seqeval", "poseval"), "tasks"),
    **dict.fromkeys(("accuracy", "precision", "recall", "f1", "matthews_correlation"), "classification"),
    **dict.fromkeys(("roc_auc", "brier_score", "confusion_matrix"), "classification"),
    **dict.fromkeys(("pearsonr", "spearmanr", "glue", "super_glue", "xnli"), "benchmarks"),
}
_INPUTS = {"perplexity": ("predictions",), "roc_auc": ("prediction_scores", "references")}
_OWN_NAMES = {"chrf": "chr_f", "bertscore": "bert_score"}  # `combine` puts them before keys
# They say where evaluate keeps its scripts and its Arrow files, or seed a bootstrap. None can change a score here.
_IDLE = {"max_concurrent_cache_files", "seed", "timeout", "trust_remote_code"}


def refuse_unknown(given: Mapping[str, Any], known: Iterable[str], owner: str) -> None:
    known = list(known)
    for key, value in given.items():
        if key not in known and not (key in ("predictions", "references") and value is None):
            raise ArgumentError(f'there is no argument "{key}".', place=owner, fix=suggest(key, known))


class EvaluationModule:
    """`function` takes a list for each of the `inputs`, then its options as keywords."""

    def __init__(self, name: str, function: Callable[..., Any], inputs: tuple[str, ...], config_name: str) -> None:
        self.name, self.config_name = name, config_name
        self._function = function
        self._stored: dict[str, list[Any]] = {key: [] for key in inputs}
        parameters = inspect.signature(function).parameters.values()
        self._options = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]

    def __len__(self) -> int:
        """How many examples wait to be scored."""
        return len(next(iter(self._stored.values())))

    def __repr__(self) -> str:
        return f'EvaluationModule(name: "{self.name}", options: {self._options}, stored examples: {len(self)})'

    @property
    def _arguments(self) -> list[str]:
        return [*self._stored, *self._options]

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Keep one example for `compute`."""
        given = {"predictions": prediction, "references": reference} | kwargs
        self.add_batch(**{key: [value] for key, value in given.items() if value is not None})

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Keep some examples for `compute`."""
        for key, column in self._batch({"predictions": predictions, "references": references, **kwargs}).items():
            self._stored[key] += column

    def compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> Any:
        """Score these examples with those that were kept, and forget them. After an error the kept ones remain."""
        result = self._result({"predictions": predictions, "references": references, **kwargs})
        self._forget()
        return result

    def _forget(self) -> None:
        self._stored = {key: [] for key in self._stored}

    def _result(self, arguments: Mapping[str, Any]) -> Any:
        """A dict, but for wer and cer a bare number."""
        options = {key: value for key, value in arguments.items() if key in self._options}
        given = {key: value for key, value in arguments.items() if key not in options and value is not None}
        refuse_unknown(arguments, self._arguments, self.name)
        batch = self._batch(given) if given else {}
        columns = [stored + batch.get(key, []) for key, stored in self._stored.items()]
        if not columns[0]:
            fix = f"give {' and '.join(self._stored)}, or call add_batch() first; compute() forgets what it has scored."
            raise InputError("there are no examples to score.", place=self.name, fix=fix)
        return self._function(*columns, **options)

    def _batch(self, arguments: Mapping[str, Any]) -> dict[str, list[Any]]:
        given = {key: value for key, value in arguments.items() if value is not None}
        refuse_unknown(given, self._stored, self.name)
        for key in self._stored:
            if key not in given:
                raise ArgumentError(f"{key} is missing.", place=self.name, fix=f"give {' and '.join(self._stored)}.")
        columns = {key: python_column(given[key], key) for key in self._stored}
        size = len(next(iter(columns.values())))
        return {key: aligned(column, key, size) for key, column in columns.items()}


Evaluations: TypeAlias = Iterable[str | EvaluationModule] | Mapping[str, str | EvaluationModule]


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
    if name not in _HOMES and not is_metric(name):
        fix = suggest(name, _HOMES, f"choose from {', '.join(_HOMES)}, or see `textgauge metrics` for textgauge.score.")
        raise ArgumentError(
            f"{shown(path)} is not one of the metrics here, and no script is run.", place="path", fix=fix
        )
    functions, inputs = _functions(name)
    if config_name is None and "default" not in functions:
        raise ArgumentError(f"{name} needs a task.", place="config_name", fix=f"choose from {', '.join(functions)}.")
    types = ["metric", "measurement"] if name == "perplexity" else ["metric"]
    for key, given, allowed in (
        ("config_name", config_name, list(functions)),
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
    if name == "perplexity" and (module_type == "measurement" or str(path).startswith("evaluate-measurement/")):
        inputs = ("data",)
    config_name = config_name or "default"
    return EvaluationModule(_OWN_NAMES.get(name, name), functions[config_name], inputs, config_name)


def _functions(name: str) -> tuple[Mapping[str, Callable[..., Any]], tuple[str, ...]]:
    """A metric's function under each of its configs, and the names of its inputs."""
    if name not in _HOMES:
        function, inputs = own_metric(name)
        return {"default": function}, inputs
    found = getattr(importlib.import_module(f"{__package__}.{_HOMES[name]}"), name)
    configs = ["default", "multilabel"] if _HOMES[name] == "classification" else ["default"]
    configs += ["multiclass"] if name == "roc_auc" else []
    inputs = _INPUTS.get(name, ("predictions", "references"))
    return found if isinstance(found, Mapping) else dict.fromkeys(configs, found), inputs


class CombinedEvaluations:
    """Each argument goes to the modules that take it. A key that several results have gets its module's name."""

    def __init__(self, evaluation_modules: Evaluations, force_prefix: bool = False) -> None:
        named = evaluation_modules if isinstance(evaluation_modules, Mapping) else {}
        given = listed_names(named.values() or evaluation_modules, "evaluations")
        self.evaluation_modules = [load(module) if isinstance(module, str) else module for module in given]
        self.evaluation_module_names = list(named) or [module.name for module in self.evaluation_modules]
        self.force_prefix = force_prefix

    def add(self, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        for module, arguments in self._shared_out({"predictions": prediction, "references": reference} | kwargs):
            module.add(**arguments)

    def add_batch(self, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        for module, arguments in self._shared_out({"predictions": predictions, "references": references} | kwargs):
            module.add_batch(**arguments)

    def compute(self, predictions: Any = None, references: Any = None, **kwargs: Any) -> dict[str, Any]:
        shares = self._shared_out({"predictions": predictions, "references": references} | kwargs)
        given = [(module.name, module._result(arguments)) for module, arguments in shares]
        results = [result if isinstance(result, dict) else {name: result} for name, result in given]
        for module in self.evaluation_modules:
            module._forget()
        uses = Counter(key for result in results for key in result)
        return {
            f"{prefix}_{key}" if self.force_prefix or uses[key] > 1 else key: value
            for prefix, result in zip(self._prefixes(), results, strict=True)
            for key, value in result.items()
        }

    def _prefixes(self) -> list[str]:
        names = self.evaluation_module_names
        return [f"{name}_{names[:k].count(name)}" if names.count(name) > 1 else name for k, name in enumerate(names)]

    def _shared_out(self, arguments: Mapping[str, Any]) -> list[tuple[EvaluationModule, dict[str, Any]]]:
        # An iterator would be used up by the first module.
        given = {key: list(value) if isinstance(value, Iterator) else value for key, value in arguments.items()}
        known = dict.fromkeys(key for module in self.evaluation_modules for key in module._arguments)
        refuse_unknown(given, known, "combine")
        return [
            (module, {key: value for key, value in given.items() if key in module._arguments})
            for module in self.evaluation_modules
        ]


def combine(evaluations: Evaluations, force_prefix: bool = False) -> CombinedEvaluations:
    """
    >>> combine(["accuracy", "recall"]).compute([0, 1, 1, 0], [0, 1, 0, 0])
    {'accuracy': 0.75, 'recall': 1.0}
    """
    return CombinedEvaluations(evaluations, force_prefix)
