"""What a command spent on models, in a sentence."""

from collections.abc import Mapping
from typing import Any

from textgauge.errors import counted


def describe_usage(usage: Mapping[str, Any]) -> str:
    about = "about " if usage["estimated"] else ""
    text = f"{counted(usage['calls'], 'call')} and {counted(usage['cached'], 'stored reply', 'stored replies')}"
    if usage["calls"]:
        text += f"; {about}{usage['input_tokens']} tokens in and {usage['output_tokens']} out"
    return text + ("." if usage["cost"] is None else f"; cost {about}{usage['cost']:.4g}.")
