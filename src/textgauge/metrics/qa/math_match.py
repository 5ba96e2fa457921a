"""Whether a reply's final expression equals the reference's, by Math-Verify."""

import atexit
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar, NamedTuple

import numpy as np

from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Listing, RawExplanation, Step
from textgauge.core.mean import MeanMetric, Unscored
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.traits import Traits
from textgauge.errors import ExampleError, TextgaugeError, import_extra
from textgauge.metrics.qa.solutions import NO_ANSWER, SOLUTION_TRAITS, SOLUTIONS


class _Compared(NamedTuple):
    answer: str | None  # as Math-Verify found it
    gold: str | None
    is_equal: bool


class _Worker:
    """A running `math_worker`. It ends itself when a comparison's time is up, so the limit holds from any thread."""

    idle: ClassVar[dict[int, list["_Worker"]]] = {}  # by process id, since a fork must not talk to its parent's

    def __init__(self) -> None:
        if not find_spec("math_verify"):
            import_extra("math_verify", "math", "math_match")
        module = f"{__package__}.math_worker"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        if not self.answer(b""):
            raise TextgaugeError("Math-Verify did not start.", fix=f"run `python -m {module}` to see why.")

    def answer(self, line: bytes) -> bytes:
        """Empty if the process has ended."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        answer = b""
        try:
            with suppress(OSError):
                self.process.stdin.write(line)
                self.process.stdin.flush()
                answer = self.process.stdout.readline()
        finally:
            if not answer:  # also after Ctrl-C
                self.close()
        return answer

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()

    @classmethod
    def compare(cls, reply: str, reference: str, seconds: float) -> _Compared | Unscored:
        idle, worker = cls.idle.setdefault(os.getpid(), []), None
        with suppress(IndexError):
            worker = idle.pop()
        if worker is None or worker.process.poll() is not None:
            worker = cls()
        start = time.monotonic()
        if answer := worker.answer(json.dumps([reply, reference, seconds]).encode() + b"\n"):
            idle.append(worker)
            return _Compared(*json.loads(answer))
        if time.monotonic() - start >= seconds:
            return Unscored(f"the comparison took more than {seconds:g} s")
        return Unscored("Math-Verify failed")

    @classmethod
    def close_idle(cls) -> None:
        for worker in cls.idle.pop(os.getpid(), ()):
            worker.close()


atexit.register(_Worker.close_idle)


@dataclass(frozen=True, kw_only=True)
class MathMatch(MeanMetric):
    r"""The share of replies whose final answer is mathematically equal to the reference's. It needs the `math` extra.

    A bare formula is read as LaTeX, and a last line such as `#### 18` as the answer.

    Formula: correct / problems that were scored. Math-Verify finds and compares numbers, expressions, sets, intervals,
    equations and matrices. A reply in which it finds nothing is wrong; the part `no_answer` is their share. A
    comparison that runs out of time leaves its example unscored.
    Range: 0 to 1, higher is better.
    Blind to: the working, and units. Where a reply marks no answer, its last formula or number counts.
    Canonical scorer: Math-Verify 0.9.0, which also calls 10% equal to 10, and any two tiny numbers equal.

    >>> MathMatch().score([r"So it is $\boxed{2x + 2}$.", "10%"], ["2(x + 1)", "10"]).per_example
    [1.0, 0.0]
    """

    name = "math_match"
    traits: ClassVar[Traits] = SOLUTION_TRAITS
    is_rate = True

    timeout: float = option(5.0, "Seconds that one comparison may take.", low=0.001, high=86400, role="speed")

    @property
    def facts(self) -> Mapping[str, str]:
        from importlib.metadata import version

        return {"math_verify": version("math-verify")} if find_spec("math_verify") else {}

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        for index, answered in enumerate(SOLUTIONS.of(examples)):
            if not any(map(str.strip, answered.gold)):
                raise ExampleError("there is no answer.", "references", index, fix="give one, or leave the row out.")

    def _compared(self, reply: str | None, references: list[str]) -> dict[str, _Compared] | Unscored:
        """A reference that cannot be compared matters only if no other one is equal."""
        compared, fault = {}, None
        for reference in references:
            result = _Worker.compare(reply or "", reference, self.timeout)
            if isinstance(result, Unscored):
                fault = result
            elif result.gold is None:
                fault = Unscored("no answer can be read in the reference; put it between dollar signs")
            else:
                compared[reference] = result
        return compared if fault is None or any(result.is_equal for result in compared.values()) else fault

    def measure(self, examples: Examples, work: Work) -> Rows:
        values, unscored = np.zeros((len(examples), 2)), {}
        for index, answered in enumerate(SOLUTIONS.of(examples)):
            compared = self._compared(answered.answer, answered.gold)
            if isinstance(compared, Unscored):
                unscored[index] = compared.reason
            else:
                results = compared.values()
                values[index] = (
                    any(result.is_equal for result in results),
                    all(result.answer is None for result in results),
                )
            work.report((index + 1) / len(examples))
        return Rows(values, unscored, {NO_ANSWER: np.flatnonzero(values[:, 1])})

    def explanation(self, example: Examples) -> RawExplanation:
        (answered,) = SOLUTIONS.of(example)
        reply, compared = answered.answer or "", self._compared(answered.answer, answered.gold)
        if isinstance(compared, Unscored):
            return RawExplanation(reply, None, listings=[Listing("Unscored", ["cause"], [[compared.reason]])])
        references = []
        for text, result in compared.items():
            filled = f"{result.answer or 'no answer'} against {result.gold}"
            step = Step(self.name, "1 if the final answers are equal, else 0", filled, float(result.is_equal))
            references.append(Against(text, step.value, steps=[step]))
        value = float(any(result.is_equal for result in compared.values()))
        steps = [Step(self.name, "that of the best reference", "", value)] if len(references) > 1 else []
        return RawExplanation(reply, value, references=references, steps=steps)
