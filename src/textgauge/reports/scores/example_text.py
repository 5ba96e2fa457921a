"""A prediction or a reference of any kind, as the text of a cell."""

from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import Repeats
from textgauge.errors import counted


def spelled(value: Any, most: int | None = None) -> str:
    """A prediction or a reference of any kind as text. Of a list or an object, the first `most` items."""
    if isinstance(value, dict):
        pairs = list(value.items())
        if len(pairs) > 10 and all(isinstance(member, int | float) for member in value.values()):
            pairs.sort(key=lambda pair: pair[1], reverse=True)  # a run or its judgments: the top ids say more
        return ", ".join(f"{key}: {spelled(member, most)}" for key, member in pairs[:most])
    if isinstance(value, list | tuple):
        return " | ".join(spelled(member, most) for member in value[:most])
    return "(none)" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def spelled_as_read(kind: InputKind[Any], examples: Examples, index: int) -> dict[str, str]:
    """A scored example's calls or samples as read, by side: that says more than its cells. Empty for other kinds."""
    if kind.name not in ("tool_calls", "samples") or isinstance(examples.predictions[index], Repeats | None):
        return {}
    if kind.name == "tool_calls":
        made, expected = (
            ", ".join(str(call) for step in steps for call in step) or "(no calls)"
            for steps in kind.of(examples.take([index]))[0]
        )
        return {"prediction": made, "reference": expected}
    counts = kind.of(examples.take([index]))
    return {"prediction": f"{counts.passes[0]} of {counted(int(counts.samples[0]), 'sample')} passed"}
