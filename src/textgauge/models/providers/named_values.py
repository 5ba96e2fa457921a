"""The options `headers` and `query`: a JSON object of texts, in which $NAME is read from the environment."""

import re
from typing import Literal

from textgauge.errors import InputError, ModelError
from textgauge.models.privacy import from_environment, is_secret_name, public_value
from textgauge.models.spec import json_option

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_HEADER = re.compile(r"[\w-]+:[ -~]*", re.ASCII)


class NamedValues:
    def __init__(self, option: Literal["headers", "query"], written: str | None) -> None:
        self.option = option
        self.values = json_option(option, written) if written else {}
        self._file = written if written and not written.lstrip().startswith("{") else None
        for name, value in self.values.items():
            if option == "headers" and not (isinstance(value, str) and _HEADER.fullmatch(f"{name}:{value}")):
                fix = 'write {"Name": "one line of ASCII"}.'
                raise InputError("a header cannot be sent as it is written.", place="model", fix=fix)
            if not isinstance(value, str):
                raise InputError(f'"{name}" in the query is not text.', place="model", fix='put its value in "quotes".')

    @property
    def spelled(self) -> dict[str, object]:
        """For a signature."""
        return {self.option: public_value(self.values)} if self.values else {}

    @property
    def surroundings(self) -> list[str]:
        """A variable may pick a tenant or a variant. A key is left out, so that a new one keeps the cache."""
        values = (value for name, value in self.values.items() if not is_secret_name(name))
        names = (braced or bare for value in values for braced, bare in _VARIABLE.findall(value))
        return [from_environment(name) for name in names if not is_secret_name(name)]

    @property
    def sources(self) -> list[str]:
        """The variables that it reads, and its file, which may hold a key written out."""
        names = [braced or bare for value in self.values.values() for braced, bare in _VARIABLE.findall(value)]
        return [*names, self._file] if self._file else names

    def read(self, place: str) -> tuple[dict[str, str], list[str]]:
        """The values to send, and the secrets in them."""
        secrets = []

        def value_of(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if not (value := from_environment(name)):
                user = "a header" if self.option == "headers" else "the query"
                raise ModelError(f"{user} needs {name}, which is not set.", place=place, fix="export it.")
            secrets.append(value)
            return value

        values = {name: _VARIABLE.sub(value_of, value) for name, value in self.values.items()}
        return values, secrets + [value.split(" ")[-1] for name, value in values.items() if is_secret_name(name)]
