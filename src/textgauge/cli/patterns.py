"""Windows' shells hand a program `*.txt` as it is typed. This expands it as other shells do."""

import glob
import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

_NAMES_FILES = re.compile(r"FILE|SUITE|CONFIG|BEFORE")  # in an argument's metavar


def typed_command_line() -> str | None:
    """The command with its quotes, on Windows. Elsewhere the shell has already expanded what was not quoted."""
    if sys.platform == "win32":
        import ctypes

        command_line = ctypes.windll.kernel32.GetCommandLineW
        command_line.restype = ctypes.c_wchar_p
        return str(command_line())
    return None


def expanded(words: list[str], parameters: Sequence[Any]) -> list[str]:
    """A command's words, with the patterns among its file arguments replaced by what they match.

    Texts and the values of options are left alone. So is a pattern in quotes, which names one system's shards.
    """
    typed = typed_command_line()
    arguments = [parameter for parameter in parameters if parameter.param_type_name == "argument"]
    if typed is None or not any(_NAMES_FILES.search(argument.metavar or "") for argument in arguments):
        return words
    options = [parameter for parameter in parameters if parameter not in arguments]
    take_a_value = {name for option in options if not option.is_flag for name in option.opts}
    result = []
    for previous, word in pairwise(["", *words]):
        if previous in take_a_value or word.startswith("-") or f'"{word}"' in typed or os.path.lexists(word):
            result.append(word)
        else:
            result += sorted(glob.glob(os.path.expanduser(word), recursive=True)) or [word]  # noqa: PTH111, PTH207
    return result
