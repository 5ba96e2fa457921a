"""The language of each test set, and where that came from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from textgauge.errors import InputError, MissingExtraError, shown, suggest
from textgauge.messages import Message, Option

Built = TypeVar("Built")

_SPLIT_BY_MECAB = ("ja", "ko")  # without it, tokenisers follow the script; a stemmer has no such stand-in


class SetLanguage(NamedTuple):
    language: str | None
    source: Literal["given", "name"]
    warning: str | None = None  # why the language that the name states was not taken


def in_set_languages(
    build: Callable[[str, str | None], Built],
    names: Sequence[str],
    given: Mapping[str, str] | None,
    option: str,
    common: str | None = None,
) -> tuple[dict[str, Built], dict[str, SetLanguage]]:
    """`build(set, language)` for each set, in its language as given, the common one, or else as its name says."""
    from textgauge.text.languages import languages_in

    named = dict.fromkeys(names, common) if common else {}
    languages = {name: SetLanguage(code, "name") for name, code in languages_in(names).items()}
    languages |= {
        name: SetLanguage(code, "given") for name, code in (named | check_languages(given, names, option)).items()
    }
    built = {}
    for name in names:
        language = languages[name].language if name in languages else None
        try:
            built[name] = build(name, language)
        except MissingExtraError as error:
            if language not in _SPLIT_BY_MECAB or languages[name].source != "name":
                raise
            built[name] = build(name, None)
            warning = Message(
                f'set "{name}" is scored with no language, so its tokeniser follows the script, and its BLEU cannot be '
                f"compared with published ones. Its name says {language}, but {error}. To keep this tokeniser, add ",
                Option(option, "none", key=name),
                ".",
            )
            languages[name] = SetLanguage(None, "name", warning)
    return built, {name: languages[name] for name in names if name in languages}


def check_languages(given: Mapping[str, str] | None, sets: Sequence[str], option: str) -> dict[str, str]:
    place = Option(option)
    if not isinstance(given, Mapping | None):
        raise InputError(f"{shown(given)} does not map sets to languages.", place=place, fix='give {"news": "zh"}.')
    named = {str(name): str(language) for name, language in (given or {}).items()}
    for name in named:
        if name not in sets:
            fix = suggest(name, sets) if sets else "name the sets with " + Option("sets") + "."
            raise InputError(f"there is no test set {shown(name)}.", place=place, fix=fix)
    return named
