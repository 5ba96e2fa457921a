"""The built-in metrics as typed classes. Each loads when it is first used."""

from typing import TYPE_CHECKING

from textgauge.core import registry

if TYPE_CHECKING:
    from textgauge.metrics.classification import *  # noqa: F403
    from textgauge.metrics.embedding import *  # noqa: F403
    from textgauge.metrics.extraction import *  # noqa: F403
    from textgauge.metrics.likelihood import *  # noqa: F403
    from textgauge.metrics.overlap import *  # noqa: F403
    from textgauge.metrics.qa import *  # noqa: F403
    from textgauge.metrics.ranking import *  # noqa: F403
    from textgauge.metrics.tagging import *  # noqa: F403
    from textgauge.metrics.values import *  # noqa: F403


def _classes() -> dict[str, registry.Entry]:
    return {entry.target.partition(":")[2]: entry for entry in registry.built_in().values()}


def __dir__() -> list[str]:
    return sorted(_classes())


if not TYPE_CHECKING:  # a type checker would take this for a promise that every name exists

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name[:1].isupper() and name in _classes():
            return _classes()[name].load()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
