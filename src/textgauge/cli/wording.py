"""Options in messages, as the command line's flags."""

import shlex

from textgauge.messages import Option, Wording

_FLAGS = {"contexts": "--context", "metric": "-m", "output": "-o", "reference": "-r"}


class Flags(Wording):
    def option(self, option: Option) -> str:
        flag = _FLAGS.get(option.name) or f"--{option.name.replace('_', '-')}"
        pieces = [piece for piece in (option.key, option.value) if isinstance(piece, str)]
        return f"{flag} {shlex.quote('='.join(pieces))}" if pieces else flag


in_flags = Flags(
    {
        "several_metrics": "-m bleu -m chrf",
        "declare": "`textgauge feedback declare`",
        "in_scoring": " In score and compare, test sets",
    }
)
