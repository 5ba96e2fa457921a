"""The input of the metrics for mathematics: a reply, and an answer or a worked solution."""

from textgauge.core.rows import Flag
from textgauge.core.traits import FRACTION, Scale, Traits
from textgauge.metrics.qa.matching import AnswerInput

NO_ANSWER = Flag("no_answer", "the reply gives no single final answer", "each counts as wrong; see the part no_answer.")


class SolutionInput(AnswerInput):
    name = "solution"
    prediction = "a model's reply, or a number"
    reference = "an answer or a worked solution, or a list of those that are right"


SOLUTIONS = SolutionInput()
SOLUTION_TRAITS = Traits(SOLUTIONS, FRACTION, {"no_answer": Scale(0, 1, False, percent=True)})
