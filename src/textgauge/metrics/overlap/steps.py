"""Steps that several explanations share."""

from collections.abc import Sequence

from textgauge.core.explanation import Step, figure


def f_step(name: str, precision: float, recall: float, beta: float, value: float) -> Step:
    p, r, weight = figure(precision), figure(recall), figure(beta**2)
    if beta == 1:
        return Step(name, "2 P R / (P + R)", f"2 × {p} × {r} / ({p} + {r})", value)
    filled = f"(1 + {weight}) × {p} × {r} / ({weight} × {p} + {r})"
    return Step(name, "(1 + beta²) P R / (beta² P + R)", filled, value)


def best_step(name: str, values: Sequence[float]) -> Step:
    return Step(name, "the best over the references", f"max({', '.join(map(figure, values))})", max(values))
