"""A rubric from its name, from a JSON or YAML file, or from what such a file holds."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from textgauge.data.cells import MAX_MAGNITUDE, as_number, as_truth, as_yes_no
from textgauge.data.names import fold
from textgauge.errors import InputError, errors_worded, shown, suggest
from textgauge.messages import WithoutAdvice
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.rubric import FORMAT, OVERALL, Bounds, Criterion, Rubric, write_scale

RubricSource = Rubric | str | os.PathLike[str] | Mapping[str, Any]

_RUBRIC_KEYS = ("format", "name", "description", "scale", "needs_context", "criteria")
_CRITERION_KEYS = ("name", "description", "scale", "levels", "weight")
# A judge's reply and a table of ratings have keys of these names beside the criteria.
_TAKEN = (OVERALL, "summary", "item", "system", "rater")
_DEFAULT_SCALE = (1, 5)
_WEIGHT = re.compile(r"[-+]?(?:\d*\.)?\d+\s*%?")
_SCALE = re.compile(r"[\[(]?(-?\d+(?:\.\d+)?)\s*(?:[-–,:]|\.\.|to)\s*(-?\d+(?:\.\d+)?)[\])]?")
_YES_NO_NAMES = ("binary", "boolean", "bool", "0 or 1", "0/1")
_BETWEEN_ANSWERS = re.compile(r"[\s_-]+or[\s_-]+|\s*[-/_,|]\s*")


class _Scale(NamedTuple):
    bounds: Bounds
    yes_no: bool = False


_YES_NO = _Scale((0, 1), yes_no=True)


def load_rubric(source: RubricSource) -> Rubric:
    """
    >>> load_rubric("reference").shares
    {'relevance': 0.3, 'faithfulness': 0.35, 'completeness': 0.2, 'fluency': 0.15}
    >>> load_rubric({"criteria": {"tone": {"levels": {0: "rude", 1: "polite"}}}}).scale
    (0, 1)
    """
    if isinstance(source, Rubric):
        return source
    if isinstance(source, Mapping):
        return _rubric(source, "rubric", "custom")
    if not isinstance(source, str | os.PathLike):
        fix = "give a built-in rubric's name, a file, or a dict with criteria."
        raise InputError(f"{shown(source)} is not a rubric.", place="rubric", fix=fix)
    if isinstance(source, str) and source.lower() in BUILT_IN:
        return BUILT_IN[source.lower()]
    path = Path(source)
    if not path.suffix and not path.is_file():
        fix = suggest(str(source), BUILT_IN, f"choose from {', '.join(BUILT_IN)}, or name a JSON or YAML file.")
        raise InputError(f'there is no rubric "{source}".', place="rubric", fix=fix)
    from textgauge.data.documents import Document  # a built-in rubric needs no YAML parser

    with errors_worded(WithoutAdvice()):  # no option names a rubric's encoding
        content = Document.read(path, typed=None).content
    return _rubric(content, str(path), path.stem)


def _fields(value: Any, keys: tuple[str, ...], place: str) -> dict[str, Any]:
    """An object's keys that have a value. A misspelt key or an empty weight must not turn into the default unseen."""
    if not isinstance(value, Mapping):
        raise InputError(f"{shown(value)} is not an object.", place=place, fix=f"give one with {', '.join(keys)}.")
    fields: dict[str, Any] = {}
    for key, content in value.items():
        if (name := fold(str(key))) in fields:
            raise InputError(f'"{name}" is given twice.', place=place, fix="keep one of them.")
        fields[name] = content
    if "format" in keys and fields.get("format") not in (None, "", FORMAT):
        cause = f"its format is {shown(fields['format'])}, and this textgauge reads {FORMAT}."
        raise InputError(cause, place=place, fix="if it is a rubric in a newer format, upgrade textgauge.")
    for name in fields:
        if name not in keys:
            raise InputError(f'there is no key "{name}" here.', place=place, fix=suggest(name, keys))
    return {name: value for name, value in fields.items() if value not in (None, "") or name == "weight"}


def _rubric(content: Any, place: str, name: str) -> Rubric:
    fields = _fields(content, _RUBRIC_KEYS, place)
    scale = _scale(fields["scale"], f"{place}: scale") if "scale" in fields else None
    listed = fields.get("criteria")
    if not listed or not isinstance(listed, Mapping | list | tuple):
        raise InputError("there are no criteria.", place=place, fix='add "criteria": a list, each with a name.')
    if isinstance(listed, Mapping):
        listed = [{**_spelled_out(entry), "name": key} for key, entry in listed.items()]
    criteria = tuple(_criterion(entry, scale, place, number) for number, entry in enumerate(listed, 1))
    names = [fold(criterion.name) for criterion in criteria]
    for at, criterion in enumerate(criteria):
        if names[at] in names[:at]:
            raise InputError(f'the criterion "{criterion.name}" is given twice.', place=place, fix="keep one of them.")
    if not any(criterion.weight for criterion in criteria):
        raise InputError("every weight is 0.", place=place, fix="give at least one criterion a weight.")
    if (needs_context := as_truth(fields.get("needs_context", False))) is None:
        raise InputError(
            f'"needs_context" is {shown(fields["needs_context"])}.', place=place, fix="write true or false."
        )
    description = _text(fields.get("description", ""), f"{place}: description")
    return Rubric(_text(fields.get("name", name), place), criteria, description, needs_context)


def _spelled_out(given: Any) -> Mapping[str, Any]:
    """What follows a criterion's name: its fields, or only its weight, its scale or its description."""
    if isinstance(given, Mapping):
        return given
    text = str(given).strip()
    if _WEIGHT.fullmatch(text):
        return {"weight": given}
    return {"scale" if _SCALE.fullmatch(text) or is_yes_no(text) else "description": given}


def _criterion(content: Any, shared: _Scale | None, source: str, number: int) -> Criterion:
    place = f"{source}: criterion {number}"
    fields = _fields({"name": content} if isinstance(content, str) else content, _CRITERION_KEYS, place)
    if not (name := _text(fields.get("name", ""), place)):
        raise InputError("it has no name.", place=place, fix='add "name".')
    place = f'{source}: criterion "{name}"'
    if fold(name) in _TAKEN or fold(name).endswith("_reasoning"):
        cause = "this name has another meaning in results and in a judge's reply."
        raise InputError(cause, place=place, fix=f'rename it, as in "{name}_quality".')
    scale, described = shared, fields.get("levels", {})
    if "scale" in fields:
        scale = _scale(fields["scale"], f"{place}, scale")
    elif isinstance(described, Mapping) and is_yes_no(list(described)):
        scale = _YES_NO
    levels = _levels(described, scale, f"{place}, levels")
    scale = scale or _Scale((levels[0][0], levels[-1][0]) if len(levels) > 1 else _DEFAULT_SCALE)
    if (weight := _number(fields.get("weight", 1), f"{place}, weight")) < 0:
        raise InputError("its weight is negative.", place=place, fix="word it so that higher is better.")
    description = _text(fields.get("description", ""), place)
    criterion = Criterion(name, description, scale.bounds, levels, float(weight), scale.yes_no)
    for score, _ in levels:
        if criterion.score_of(score) is None:
            cause = f"level {score:g} is off the scale, which is {criterion.write_scale()}."
            raise InputError(cause, place=place, fix='remove the level, or widen "scale".')
    return criterion


def _levels(given: Any, declared: _Scale | None, place: str) -> tuple[tuple[float, str], ...]:
    scale = declared.bounds if declared else None

    def score_of(key: Any) -> float:
        truth = as_yes_no(key) if scale == (0, 1) else None
        return _number(key, place) if truth is None else int(truth)

    fix = 'give each description its score, as in {"1": "wrong", "5": "right"}.'
    if isinstance(given, list | tuple):
        if scale and len(given) != scale[1] - scale[0] + 1:
            raise InputError(f"{len(given)} levels do not fit the scale {write_scale(scale)}.", place=place, fix=fix)
        given = {(scale[0] if scale else 1) + at: text for at, text in enumerate(given)}
    if not isinstance(given, Mapping):
        raise InputError(f"{shown(given)} cannot be read as levels.", place=place, fix=fix)
    levels = {score_of(score): _text(text, place) for score, text in given.items()}
    if len(levels) < len(given):
        raise InputError("a level is given twice.", place=place, fix="keep one of them.")
    return tuple(sorted(levels.items()))


def is_yes_no(scale: Any) -> bool:
    """Whether a scale is written as the two answers to a question. The range 0-1 is not: it takes 0.5.

    >>> [is_yes_no(scale) for scale in ("yes/no", "pass or fail", [False, True], "binary", "0 or 1", "0-1", [0, 1])]
    [True, True, True, True, True, False, False]
    """
    if isinstance(scale, str):
        text = scale.strip().lower()
        if text in _YES_NO_NAMES:
            return True
        scale = _BETWEEN_ANSWERS.split(text)
    if not isinstance(scale, list | tuple) or len(scale) != 2:
        return False
    return {as_yes_no(answer) for answer in scale if as_number(answer) is None} == {False, True}


def _scale(given: Any, place: str) -> _Scale:
    return _YES_NO if is_yes_no(given) else _Scale(parse_scale(given, place))


def parse_scale(given: Any, place: str) -> Bounds:
    """From a pair, every point in rising order, {"min": 1, "max": 5}, or text.

    >>> parse_scale("1-5", "scale"), parse_scale("-3..3", "scale"), parse_scale([0, 0.5], "scale")
    ((1, 5), (-3, 3), (0, 0.5))
    """
    ends = given
    if isinstance(given, str):
        ends = found.groups() if (found := _SCALE.fullmatch(given.strip())) else ()
    elif isinstance(given, Mapping) and set(given) == {"min", "max"}:
        ends = (given["min"], given["max"])
    if isinstance(ends, list | tuple) and len(ends) > 1:
        points = [_number(end, place) for end in ends]
        if points == sorted(set(points)):
            return points[0], points[-1]
    fix = "give the lowest score, then the highest, as in 1-5 or [1, 5]."
    raise InputError(f"{shown(given)} is not a scale.", place=place, fix=fix)


def _number(given: Any, place: str) -> float:
    if (number := as_number(given)) is None or not math.isfinite(number):
        raise InputError(f"{shown(given)} is not a number.", place=place, fix="write one, as in 2 or 0.35.")
    if abs(number) > MAX_MAGNITUDE:
        raise InputError(
            f"{shown(given)} is too large: the limit is {MAX_MAGNITUDE:g}.", place=place, fix="rescale it."
        )
    return int(number) if number.is_integer() else number


def _text(given: Any, place: str) -> str:
    if not isinstance(given, str):
        raise InputError(f"{shown(given)} is not text.", place=place, fix="put it in quotes.")
    return given.strip()
