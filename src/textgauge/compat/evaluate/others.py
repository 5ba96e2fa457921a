"""textgauge's metrics that evaluate has no script for, behind the same interface."""

import inspect
from collections.abc import Callable
from typing import Any

from textgauge.compat.bridge import scored
from textgauge.core import registry
from textgauge.core.options import options_of
from textgauge.core.spec import parse_spec


def is_metric(spec: str) -> bool:
    return spec.partition("@")[0] in {entry.name for entry in registry.entries()}


def own_metric(spec: str) -> tuple[Callable[..., dict[str, Any]], tuple[str, ...]]:
    """A function whose keywords are the metric's options, and the names of its inputs."""
    cls = registry.find(parse_spec(spec).name).load()

    def compute(predictions: list[Any], references: list[Any] | None = None, **options: Any) -> dict[str, Any]:
        return {spec: scored(registry.metric(spec, **options), predictions, references).value}

    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in options_of(cls)]
    compute.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return compute, ("predictions", "references") if cls.traits.kind.needs_references else ("predictions",)
