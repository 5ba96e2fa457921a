"""Which metrics a request may ask for. Free text in an option could name a file, a model, a function or a URL."""

from collections.abc import Iterator, Sequence

from textgauge.core import registry
from textgauge.core.options import Option, choices_of, options_of
from textgauge.core.spec import parse_spec, write_spec
from textgauge.errors import InputError, shown
from textgauge.messages import Term
from textgauge.web.problems import ForbiddenError

_LONGEST_SPEC = 20_000

# Text options of the built-in metrics that name nothing on the server.
_WORDS = frozenset({"labels", "lang", "part", "positive", "stages"})


def _is_harmless(option: Option, value: object, built_in: bool) -> bool:
    if value == option.default:
        return True
    if option.role == "speed":
        return False
    if built_in and option.name == "stopwords":
        return not isinstance(value, str) or value.lower() in ("english", "en")
    items = value if isinstance(value, tuple) else [value]
    return (built_in and option.name in _WORDS) or all(
        item is None or isinstance(item, int | float) or item in choices_of(option.type) for item in items
    )


def _restricted(spec: str) -> Iterator[tuple[Option, object]]:
    """The options of a spec that only the person who starts the server may set. Nothing is opened or loaded."""
    parsed = parse_spec(spec)
    entry = registry.find(parsed.name)
    known = {name.lower(): option for name, option in options_of(entry.load()).items()}
    for key, given in parsed.options.items():
        if option := known.get(key.lower().replace("-", "_")):
            value = option.convert(given, entry.name)
            if not _is_harmless(option, value, entry.name.lower() in registry.built_in()):
                yield option, value


class AllowedMetrics:
    """`offered` are the specs given to `serve --metric`."""

    def __init__(self, offered: Sequence[str] = ()) -> None:
        self.offered = list(offered)
        self._settings: dict[str, list[dict[Option, object]]] = {}
        for spec in offered:
            registry.metric(spec)  # a mistake shows at the start
            self._settings.setdefault(parse_spec(spec).name.lower(), []).append(dict(_restricted(spec)))

    def spec(self, spec: str) -> str:
        """The spec to score with. A metric that the server offers gets the model and files that it was offered with."""
        if len(spec) > _LONGEST_SPEC:
            raise InputError(f"this spec is longer than {_LONGEST_SPEC:,} characters.", place=shown(spec))
        parsed, asked = parse_spec(spec), dict(_restricted(spec))
        choices = self._settings.get(parsed.name.lower(), [{}])
        chosen = next((choice for choice in choices if all(choice.get(key) == asked[key] for key in asked)), None)
        if chosen is None:
            raise ForbiddenError(
                f"a request may not set {', '.join(option.name for option in asked)}.",
                place=parsed.name,
                fix="whoever starts the server can allow it"
                + Term("how_to_offer", ": textgauge serve --metric SPEC")
                + ".",
            )
        given = {key.lower().replace("-", "_") for key in parsed.options}
        added = {option.name: option.write(value) for option, value in chosen.items() if option.name not in given}
        if not added:
            return spec
        name, _, rest = spec.partition("|")[0].partition(":") if not parsed.options else spec.partition(":")
        return write_spec(name, added) + (f",{rest}" if rest else "")
