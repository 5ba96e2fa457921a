"""Runs for the tests of the Runs page."""

import textgauge as tg
from tests.judge.rag_judge import literal
from tests.web.server import MARKUP


def names(results):
    """Oldest first."""
    return sorted(path.name for path in results.iterdir() if path.is_dir())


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


def numbers(count=13):
    """Case 3 is critical, and the first two have a tag."""
    cases = [{"id": str(n), "input": str(n), "expected": str(n), "critical": n == 3} for n in reversed(range(count))]
    return {
        "test_suite": "echo",
        "test_cases": [case | {"tags": ["few"] if int(case["id"]) < 2 else []} for case in cases],
    }


def echo(wrong=(), crashing=(), cost=None):
    def answer(prompt):
        number = int(prompt.split()[-1])
        if number in crashing:
            raise RuntimeError("the line went dead")
        return {"output": "unknown" if number in wrong else str(number), "cost": cost}

    return answer


def matrix(results, wrong=(5,)):
    """Of 30 cases, "small" gets `wrong` wrong, and "shaky" crashes on most."""
    models = {
        "large": echo(cost=0.02),
        "small": echo(wrong, cost=0.0005),
        "tiny": echo(range(12), cost=0.0001),
        "shaky": echo(crashing=range(25), cost=0.004),
    }
    prompts = {"terse": "{input}", "polite": "Please repeat {input}"}
    return tg.run_matrix(numbers(30), models, prompts, results=results, retries=0)


TRAIN, FARE = "The train leaves at noon.", "Tickets cost nine euros."


def agent_run(results):
    """A conversation in which a call is misargued and one is missing, and an answer with an unsupported claim."""
    expected = [{"name": "get_order", "arguments": {"id": "A7"}}, {"name": "cancel_order"}]
    turns = [{"user": "Cancel my order."}, {"user": "It is A7.", "checks": [{"tool_calls": expected}]}]
    grounded = [{"metric": "faithfulness", "min": 1, "judge": True}, {"citations": True, "judge": True}]
    cases = [
        {"id": "cancel", "turns": turns, "checks": [{"metric": "tool_f1", "min": 0.9, "expected": expected}]},
        {"id": "train", "input": "When is the train?", "checks": grounded},
    ]

    def answer(asked):
        if "train" in str(asked):
            output = "The train leaves at noon [d1]. Lunch is served [d2]."
            return {"output": output, "context": [TRAIN, FARE + MARKUP], "retrieved_ids": ["d1", "d2"]}
        if "A7" not in str(asked):
            return "Which order is it?"
        call = {"name": "get_order", "arguments": {"id": "B2"}, "result": {"shipped": True, "note": MARKUP}}
        return {"output": "It has shipped.", "tool_calls": [call]}

    return tg.run_suite({"test_suite": "agent", "test_cases": cases}, answer, judge=literal, results=results)
