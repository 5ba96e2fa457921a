"""What every metric that asks a chat model has, so that runs can estimate it, budget it and vet its addresses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from textgauge.core.examples import Examples

if TYPE_CHECKING:
    from textgauge.models.budget import Usage
    from textgauge.models.chat import Provider

# Without their arguments, which `textgauge metrics` would take to mean a list.
Models: TypeAlias = str | tuple[Any, ...] | Callable  # type: ignore[type-arg]


class ModelGraded(ABC):
    judge_option: ClassVar[str]  # the option that holds the judges
    signatures: tuple[str, ...]  # of the judges; they hold no secret

    @property
    def models(self) -> tuple[Any, ...]:
        """The judges, as they were given. A metric whose judge is optional may have none."""
        given = getattr(self, self.judge_option)
        if given is None:
            return ()
        return given if isinstance(given, tuple) else (given,)

    @property
    def providers(self) -> "list[Provider]":
        from textgauge.models.spec import provider_of

        return [provider_of(model) for model in self.models]

    @property
    def files(self) -> list[str]:
        """Those whose content a judge is shown."""
        return []

    @abstractmethod
    def jobs(self, examples: Examples) -> list[Any]:
        """What the judges would be asked about these examples."""

    @abstractmethod
    def estimate(self, jobs: Sequence[Any]) -> "Usage":
        """What these jobs would take, without a call."""
