"""Metrics that act on the worker which runs them."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

import textgauge as tg


@dataclass(frozen=True, kw_only=True)
class Fatal(tg.ExampleMetric):
    """The first process to meet the text "fatal" is killed on the spot, and leaves its id in `note`."""

    note: str = tg.option("", "A file.")

    def score_example(self, prediction, references):
        if prediction == "fatal" and not Path(self.note).exists():
            Path(self.note).write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return len(prediction) % 7 / 7
