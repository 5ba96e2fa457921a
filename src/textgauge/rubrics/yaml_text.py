"""YAML with every scalar left as text, so that a level described as "No" does not turn into False."""

from typing import Any

import yaml

from textgauge.errors import InputError


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for at, (key, _) in enumerate(node.value):
            if key.value in keys[:at]:
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
        own = super().construct_mapping(node, deep)
        return own.pop("<<") | own if isinstance(own.get("<<"), dict) else own


def parse_yaml(text: str, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"this is not valid YAML: {getattr(error, 'problem', None) or str(error).splitlines()[0]}.",
            place=f"{name}:{mark.line + 1}" if mark else name,
            fix="indent with spaces, give each key once, and quote any text with a colon in it.",
        ) from None
