"""The Python file that an import writes, for the assertions and providers that no check or model of ours equals."""

import ast
import os
import textwrap
from pathlib import Path

from textgauge.suites.promptfoo.source import UnconvertibleError

FILE_NAME = "promptfoo_adapters.py"
_TEMPLATE = Path(__file__).with_name("adapters.py.txt")


class Adapters:
    """It holds only the template's functions that are used, and one for each piece of the user's own code."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used: set[str] = set()
        self._own: dict[str, str] = {}  # names, by the rest of the definition

    def use(self, name: str) -> str:
        """The function, as a check or a model names it."""
        self._used.add(name)
        return f"{FILE_NAME}:{name}"

    def define(self, kind: str, parameters: str, body: str) -> str:
        definition = f"({parameters}):\n{textwrap.indent(body, '    ')}\n"
        try:
            ast.parse(f"def function{definition}")
        except (SyntaxError, ValueError) as error:
            raise UnconvertibleError(f"it is not valid Python: {error}.") from None
        return self.use(self._own.setdefault(definition, f"{kind}_{len(self._own) + 1}"))

    def loading(self, path: Path, function: str) -> str:
        """An expression for a function in one of the user's files, which stay where they are."""
        return f"_load({Path(os.path.relpath(path, self._folder)).as_posix()!r}, {function!r})"

    def text(self) -> str | None:
        if not self._used:
            return None
        head, *functions = _TEMPLATE.read_text(encoding="utf-8").split("\n\n\n")
        definitions = {text.removeprefix("def ").partition("(")[0]: text.rstrip() + "\n" for text in functions}
        definitions |= {name: f"def {name}{definition}" for definition, name in self._own.items()}
        used = set(self._used)
        for name in reversed(definitions):  # a function calls only those above it
            if name in used:
                used |= {other for other in definitions if f"{other}(" in definitions[name]}
        return "\n\n".join([head + "\n", *(text for name, text in definitions.items() if name in used)])
