"""`python -m benchmarks.gate [TRIALS]`: how often the gate fails, on an unchanged noisy model and on a worse one.

The table is in docs/reference/suites.md.
"""

import sys

from tests.suites.simulation import Design, share_of_failed_gates

REPEATS = [(1, 1), (2, 2), (8, 8), (1, 8), (8, 1)]
MODELS = {
    "Unchanged, 50% a call": {"chance": 0.5},
    "Unchanged, 90% a call": {"chance": 0.9},
    "Unchanged, cases of mixed difficulty": {},
    "The same, with three scored checks": {"checks": 3},
    "50% falls to 5% a call": {"chance": 0.5, "later_chance": 0.05},
    "The same, with 10 cases": {"chance": 0.5, "later_chance": 0.05, "cases": 10},
    "90% falls to 80% a call": {"chance": 0.9, "later_chance": 0.8},
    "One of three scores falls by 0.3 of 5": {"checks": 3, "score_drop": 0.3},
}


def main(trials: int = 2000) -> None:
    print("| Model | " + " | ".join(f"{before}, {after}" for before, after in REPEATS) + " |")
    print("|---" * (1 + len(REPEATS)) + "|")
    for name, model in MODELS.items():
        shares = (share_of_failed_gates(Design(repeats, **model), trials) for repeats in REPEATS)
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
