"""Whether a reply's final number is the reference's."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np

from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Match, RawExplanation, Step
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.traits import Traits
from textgauge.errors import ExampleError, shown
from textgauge.metrics.qa.solutions import NO_ANSWER, SOLUTION_TRAITS, SOLUTIONS
from textgauge.text.answers.final_number import FinalNumber, final_number
from textgauge.text.answers.numbers import Number, is_near
from textgauge.text.offsets import Token


def gold_numbers(examples: Examples) -> list[dict[str, FinalNumber]]:
    """The final number of each example's references. One that has none is an error."""

    def read() -> list[dict[str, FinalNumber]]:
        known: dict[str, FinalNumber] = {}
        for index, answered in enumerate(SOLUTIONS.of(examples)):
            for text in answered.gold or [""]:
                if (found := known.get(text) or final_number(text)) is None:
                    fix = 'end it with a line such as "#### 18". For answers that are expressions, use math_match.'
                    raise ExampleError(f"{shown(text)} has no single final number.", "references", index, fix=fix)
                known[text] = found
        return [{text: known[text] for text in answered.gold} for answered in SOLUTIONS.of(examples)]

    return examples.remembered(gold_numbers, read)


@dataclass(frozen=True, kw_only=True)
class NumericMatch(MeanMetric):
    r"""The share of replies whose final number equals the reference's.

    Formula: correct / problems. The final number is the last that a text marks (`#### 18`, `\boxed{18}`) or states
    ("The answer is 18"); failing that, its only number, or that of its conclusion. A reply without one is wrong; the
    part `no_answer` is their share.
    Range: 0 to 1, higher is better.
    Blind to: the working, units, and numbers written in words. 25% equals both 25 and 0.25.
    Canonical scorer: GSM8K's, which reads only marked answers and compares them as text.
    Reference: Cobbe et al. (2021), arXiv:2110.14168.

    >>> NumericMatch().score(["The answer is $1,200.", "3 or 4"], ["600 * 2 = 1200\n#### 1200", 4]).parts
    {'no_answer': 0.5}
    """

    name = "numeric_match"
    traits: ClassVar[Traits] = SOLUTION_TRAITS
    is_rate = True

    tolerance: float = option(0.0, "How far from the reference a right answer may be.", low=0)
    relative: bool = option(False, "The tolerance is a share of the reference, so 0.01 is 1%.")

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        gold_numbers(examples)

    def _matches(self, ours: Number, theirs: Number) -> bool:
        if is_near(ours, theirs, self.tolerance, relative=self.relative):
            return True
        if ours.percent == theirs.percent:
            return False
        assert ours.value is not None
        rescaled = ours._replace(value=ours.value * (Fraction(1, 100) if ours.percent else 100))
        return is_near(rescaled, theirs, self.tolerance, relative=self.relative)

    def measure(self, examples: Examples, work: Work) -> Rows:
        rows = []
        for answered, gold in zip(SOLUTIONS.of(examples), gold_numbers(examples), strict=True):
            found = final_number(answered.answer or "")
            is_right = found is not None and any(self._matches(found.number, right.number) for right in gold.values())
            rows.append((is_right, found is None))
        values = np.array(rows, dtype=np.float64)
        return Rows(values, flags={NO_ANSWER: np.flatnonzero(values[:, 1])})

    def explanation(self, example: Examples) -> RawExplanation:
        reply = SOLUTIONS.of(example)[0].answer or ""
        found, references = final_number(reply), []
        for text, right in gold_numbers(example)[0].items():
            matches = []
            if found and self._matches(found.number, right.number):
                matches.append(Match(found.number.text, (found.span,), (right.span,), "number"))
            filled = f"{found.number.text if found else 'no answer'} against {right.number.text}"
            step = Step(self.name, "1 if the final numbers are equal, else 0", filled, float(len(matches)))
            tokens = [Token(right.number.text, *right.span)]
            references.append(Against(text, step.value, tokens, matches, steps=[step]))
        value = float(any(against.matches for against in references))
        steps = [Step(self.name, "that of the best reference", "", value)] if len(references) > 1 else []
        return RawExplanation(reply, value, [Token(found.number.text, *found.span)] if found else [], references, steps)
