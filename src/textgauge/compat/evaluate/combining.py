"""Several modules as one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from textgauge.compat.bridge import listed_names
from textgauge.compat.evaluate.loading import load
from textgauge.compat.evaluate.module import EvaluationModule, refuse_unknown

Evaluations: TypeAlias = Iterable[str | EvaluationModule] | Mapping[str, str | EvaluationModule]


class CombinedEvaluations:
    """Each argument goes to the modules that take it. A key that several results have gets its module's name."""

    def __init__(self, evaluation_modules: Evaluations, force_prefix: bool = False) -> None:
        named = evaluation_modules if isinstance(evaluation_modules, Mapping) else {}
        given = listed_names(named.values() or evaluation_modules, "evaluations")
        self.evaluation_modules = [load(each) if isinstance(each, str) else each for each in given]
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
        results = [module._result(arguments) for module, arguments in shares]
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
        given = {key: list(each) if isinstance(each, Iterator) else each for key, each in arguments.items()}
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
