"""Options in messages, as the command line's flags."""

import shlex
from typing import Any

from textgauge.messages import Option, Wording

_SHORT = {"metric": "-m", "output": "-o", "reference": "-r"}
_PLAIN = frozenset((str, int, float, bool, type(None)))


class Flags(Wording):
    def option(self, option: Option) -> str:
        flag = _SHORT.get(option.name) or f"--{option.name.replace('_', '-')}"
        pieces = [piece for piece in (option.key, option.value) if isinstance(piece, str)]
        return f"{flag} {shlex.quote('='.join(pieces))}" if pieces else flag


in_flags = Flags({"several_metrics": "-m bleu -m chrf"})


def data_in_flags(data: Any) -> Any:
    """JSON values with the messages among them worded."""
    if isinstance(data, dict):
        return {key: value if type(value) in _PLAIN else data_in_flags(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [item if type(item) in _PLAIN else data_in_flags(item) for item in data]
    return in_flags(data) if isinstance(data, str) else data
