"""Metric names, and the way from a spec to a metric.

`textgauge.metrics.CATALOG` lists the built-in metrics, by lazy "module:Class" names. Other distributions add
theirs through the entry point group `textgauge.metrics`.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from textgauge.core.metric import Metric
from textgauge.core.options import options_of
from textgauge.core.plug_ins import Registered, Registry
from textgauge.core.spec import NONE_WORDS, parse_spec
from textgauge.errors import InputError, shown, suggest
from textgauge.messages import Advice, Option, Term
from textgauge.text.languages import language_code

_METRICS: Registry[Metric] = Registry("metric", Metric, "textgauge.metrics")
_LANG = "lang"  # every spec takes it; it stands for the options that suit the language
# A loop names the same spec on every call, and building the metric would cost more than scoring one example.
_READY: dict[str, Metric] = {}
_MOST_READY = 256


def built_in() -> Mapping[str, Registered[Metric]]:
    return _METRICS.built_in


def entries() -> list[Registered[Metric]]:
    return _METRICS.entries()


def find(name: str) -> Registered[Metric]:
    entry = _METRICS.get(name)
    if entry is None:
        see_list = Term("list_of_metrics", "run `textgauge metrics` for the list.")
        fix = suggest(name, (entry.name for entry in entries()), see_list)
        if "." in name:  # a file or a module
            fix = f"a metric of your own gets its name from an entry point in the group {_METRICS.group}."
        raise InputError(f'there is no metric named "{name}".', fix=fix)
    return entry


def metric(spec: str | Metric, /, **options: Any) -> Metric:
    """The metric that a spec or a signature names.

    Args:
        spec: A name with any options, as in "rougeL:stem=true"; a score's signature; or a `Metric`.
        options: Options as keywords. They override those of the spec.

    >>> print(metric("rougeL", stem=True))
    rougeL:stem=true
    """
    if type(spec) is str and not options and (ready := _READY.get(spec)) is not None:
        return ready
    if isinstance(spec, Metric):
        return dataclasses.replace(spec, **_known(options, type(spec), spec.name)) if options else spec
    if not isinstance(spec, str):
        raise InputError(f"{shown(spec)} is not a metric.", place="metric", fix=_way_to_a_metric(spec))
    built = build(spec, options)
    if not options and getattr(built, "reusable", False):
        if len(_READY) >= _MOST_READY:
            _READY.clear()
        _READY[spec] = built
    return built


def _way_to_a_metric(given: object) -> str:
    if isinstance(given, type) and issubclass(given, Metric):
        return f"give an instance of it: {given.__name__}()."
    if callable(given):
        return "make the function the score_example method of a subclass of textgauge.ExampleMetric."
    several = " For several metrics, call evaluate." if isinstance(given, list | tuple) else ""
    return f'give a spec such as "bleu", or an instance of a Metric. The metric comes before the predictions.{several}'


def build(spec: str, options: Mapping[str, object] = {}, where_taken: Mapping[str, object] = {}) -> Metric:
    """As `metric`. `where_taken` holds settings of a whole run: each goes to the metrics that take it and lack it."""
    parsed = parse_spec(spec)
    entry = find(parsed.name)
    cls = entry.load()
    known = options_of(cls)
    given = {**_known(parsed.options, cls, entry.name, _LANG), **_known(options, cls, entry.name, _LANG)}
    implied = {key: value for key, value in where_taken.items() if key in known and key != _LANG}
    if (judge := implied.pop("judge", where_taken.get("judge"))) and cls.judge_option in known and "model" not in given:
        implied[cls.judge_option] = judge
    if (lang := given.get(_LANG, where_taken.get(_LANG))) is not None and str(lang).lower() not in NONE_WORDS:
        implied |= cls.options_for_language(language_code(str(lang)))
    if _LANG not in known:
        given.pop(_LANG, None)
    arguments: dict[str, Any] = {**entry.presets, **implied, **given, "signed": parsed.facts}
    for option in known.values():
        if option.default is dataclasses.MISSING and option.name not in arguments:
            fix = f"write {entry.name}:{option.name}=VALUE."
            if option.name == cls.judge_option:
                fix = (
                    f"name a chat model, as in {entry.name}:{option.name}=openai:NAME"
                    + Advice(" or ", Option("judge", "MODEL"))
                    + "."
                )
            raise InputError(f'the option "{option.name}" has no default.', place=entry.name, fix=fix)
    return cls(**arguments)


def _known(options: Mapping[str, object], cls: type[Metric], name: str, *more: str) -> dict[str, Any]:
    """The options under their own spelling; letter case and - for _ do not matter."""
    if not options:
        return {}
    known = {key.lower(): key for key, option in options_of(cls).items() if option.role != "name"} | {
        key: key for key in more
    }
    result = {}
    for key, value in options.items():
        if (own := known.get(key.lower().replace("-", "_"))) is None:
            ranked = key == "k" and name in ("precision", "recall")
            fix = f"for a ranking, write {name[0]}@{value}." if ranked else suggest(key, known.values())
            raise InputError(f'there is no option "{key}".', place=name, fix=fix)
        if own in result:
            raise InputError(f'"{own}" is given twice.', place=name, fix="keep one of them.")
        result[own] = value
    return result
