"""Runs for the tests of the Runs page."""

import textgauge as tg
from tests.web.server import MARKUP


def names(results):
    """Oldest first."""
    return sorted(path.name for path in results.iterdir())


def two_runs(results):
    """Of 60 numbers, the first run gets the multiples of 10 wrong and the second those of 7.

    The second also has an error on 1, lacks case 59, and has a case that is all markup.
    """
    cases = [
        {"id": f"n{n}", "input": f"Číslo {n}", "expected": f"It is {n}.", "category": ["even", "odd"][n % 2]}
        | {"tags": ["small"] * (n < 20)}
        for n in range(60)
    ]
    odd = {"id": MARKUP, "input": MARKUP, "expected": "=1+1", "category": MARKUP, "tags": [MARKUP]}

    def model(wrong):
        def answer(prompt):
            if MARKUP in prompt.partition(": ")[2]:
                return MARKUP
            n = int(prompt.split()[-1])
            if (wrong, n) == (7, 1):
                raise RuntimeError("the line went dead")
            return f"It is {n if n % wrong else 'unknown'}."

        return answer

    suite = {"test_suite": "numbers", "test_cases": cases}
    tg.run_suite(suite, model(10), prompt="Say: {input}", results=results, min_pass_rate=0.8)
    suite["test_cases"] = [*cases[:-1], odd]
    tg.run_suite(suite, model(7), prompt=MARKUP + " Say: {input}", results=results, retries=0)
    return names(results)
