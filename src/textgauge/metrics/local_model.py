"""The options of every metric that runs a model in this process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from textgauge.core.metric import Metric
from textgauge.core.options import option
from textgauge.models.local.batches import Batcher
from textgauge.models.local.checkpoints import Checkpoint, resolve
from textgauge.models.local.loading import Dtype, choose_device


@dataclass(frozen=True, kw_only=True)
class LocalModelMetric(Metric):
    """`fitted` fills in the model and its revision, so that the signature names just what ran."""

    model: str | None = option(None, "A hub name or a folder.")
    revision: str | None = option(None, "A commit, branch or tag; by default the one downloaded, or else the latest.")
    dtype: Dtype = option("float32", "The model's type of numbers. The others can be faster, and move the score.")
    device: str = option("auto", "auto, cpu, cuda, cuda:N or mps.", role="speed")
    batch_tokens: int | None = option(
        None, "The most tokens in a batch; by default set by device.", low=1, role="speed"
    )
    # Kept out of the signature, so that using somebody else's never runs their code.
    trust_remote_code: bool = option(False, "Let the model run code of its own.", role="speed")

    @property
    def checkpoint(self) -> Checkpoint:
        assert self.model is not None, "the metric is not fitted"
        return resolve(self.model, self.revision)

    @property
    def loading(self) -> tuple[str, Dtype, bool]:
        """With the checkpoint, what makes two loaded models the same."""
        return choose_device(self.device), self.dtype, self.trust_remote_code

    @classmethod
    def batcher(cls, batch: Sequence[Self]) -> Batcher:
        budgets = (metric.batch_tokens for metric in batch if metric.batch_tokens)
        return Batcher(choose_device(batch[0].device), min(budgets, default=None))
