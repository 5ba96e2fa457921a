"""The input of the likelihood metrics: a text, or the probabilities that some model gave its tokens."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.examples import Examples, InputKind
from textgauge.core.text_input import refuse_as_text
from textgauge.data.cells import as_number, is_gap, is_missing, spelled_structure
from textgauge.errors import ExampleError, InputError, counted, shown
from textgauge.kernels.survey import is_text
from textgauge.messages import with_options

_KEYS = ("probabilities", "logprobs")
# Other names that people give such numbers. Taking the row for a plain text would score it with another model.
_LOOKALIKES = ("probs", "probability", "token_probs", "token_probabilities", "logprob", "log_probs", "token_logprobs")
_SHAPES = 'give each example as a text, as {"probabilities": [0.5, 0.2]}, or as {"logprobs": [-0.7, -1.6]}.'
_AS_GOOD_AS_ZERO = -1e100  # a sum of lower logarithms could overflow
_PYTHONS_MINUS_INFINITY = re.compile(r"-inf\b(?=\s*[,\]])")
# A list of fractions, or a structure with such a key. Neither need be whole: a spreadsheet cuts a long cell short.
_WRITTEN_NUMBERS = re.compile(
    r"\s*\[(?=[^.]*\.\d)(?:[-+.,\s\de]|null|None|nan|inf|Infinity|NaN)*+\]?\s*\Z"
    rf"""|\s*[\[{{].*?["'](?:logprob["']:|(?:{"|".join((*_KEYS, *_LOOKALIKES))})["']\s*:\s*\[)""",
    re.DOTALL,
)


class Sample(NamedTuple):
    text: str | None
    logprobs: Floats | None = None  # natural logarithms; -inf for a probability of 0
    tokens: list[str] | None = None  # one for each of `logprobs`
    skips_first: bool = False  # the text's first token came with no probability
    unused_key: str | None = None  # of a text without numbers: a key that was meant to hold them

    @property
    def is_written_numbers(self) -> bool:
        """Whether the text is, by the look of it, the numbers themselves.

        >>> [Sample(x).is_written_numbers for x in ("[-0.5]", "[1, 2]", "[0.5] is half.", '{"probability": 0.9}')]
        [True, False, False, False]
        """
        return self.logprobs is None and self.text is not None and _WRITTEN_NUMBERS.match(self.text) is not None


class LikelihoodInput(InputKind[list[Sample]]):
    name = "likelihood"
    prediction = 'a text, or {"probabilities": [...]} or {"logprobs": [...]} with an optional "text"'
    reference = "none"
    needs_references = False
    record_fields = ("text", *_KEYS, *_LOOKALIKES)

    def read(self, examples: Examples) -> list[Sample]:
        return [_sample(prediction, index) for index, prediction in enumerate(examples.predictions)]

    def telling(self, examples: Examples) -> Indices:
        # The first of each sort: 0 has numbers, 1 is a text, and 2 is a text that spells numbers.
        sorts = [(sample.logprobs is None) + sample.is_written_numbers for sample in self.of(examples)]
        return np.unique(sorts, return_index=True)[1]

    def from_cell(self, cell: str, column: str) -> Any:
        if column in _KEYS:
            numbers = spelled_structure(_PYTHONS_MINUS_INFINITY.sub("-Infinity", cell))
            return cell if numbers is None and not is_gap(cell) else numbers
        record = spelled_structure(cell) if cell.lstrip().startswith("{") else None
        return record if isinstance(record, dict) and not record.keys().isdisjoint(("text", *_KEYS)) else cell


class SpelledInput(LikelihoodInput):
    """For the metrics that divide by a text's length."""

    prediction = 'a text, or {"probabilities": [...]} or {"logprobs": [...]} with its "text"'

    def read(self, examples: Examples) -> list[Sample]:
        samples = LIKELIHOOD.of(examples)
        require_texts(samples, "bits per character or byte need the text's length")
        return samples


LIKELIHOOD = LikelihoodInput()
SPELLED = SpelledInput()


def require_texts(samples: list[Sample], why: str) -> None:
    for index, sample in enumerate(samples):
        if sample.text is None:
            fix = 'add "text" beside the probabilities.'
            raise ExampleError('this example has no "text", but ' + why + ".", "predictions", index, fix=fix)


def refuse_unused_numbers(samples: list[Sample]) -> None:
    """For examples without probabilities, before the default model stands in for the user's own."""
    for index, sample in enumerate(samples):
        if (key := sample.unused_key) is not None:
            cause = f'"{key}" is empty in every example.' if key in _KEYS else f'"{key}" is not a key that is read.'
            fix = with_options(
                'put the numbers under "probabilities" or "logprobs", or have a model score the texts: {model=NAME}.'
            )
            raise ExampleError(cause, "predictions", index, fix=fix)
        if sample.is_written_numbers:
            cause = f"{shown(sample.text)} looks like a model's numbers, but would be scored as a text."
            fix = with_options(
                'write it as {{"logprobs": [...]}} or {{"probabilities": [...]}}. If it is a text, add {model=NAME}.'
            )
            raise ExampleError(cause, "predictions", index, fix=fix)


def _sample(prediction: Any, index: int) -> Sample:
    if is_text(prediction):
        return Sample(prediction)
    if is_missing(prediction) or isinstance(prediction, str | bytes):
        refuse_as_text(prediction, "predictions", index)
    if not isinstance(prediction, Mapping):
        cause = f"{shown(prediction)} is not a text, and does not say what kind of numbers it holds."
        raise ExampleError(cause, "predictions", index, fix=_SHAPES)
    # A table gives every row every column, with gaps in those that it does not use.
    record = {key: value for key, value in prediction.items() if not is_missing(value)}
    if (text := record.get("text")) is not None and not is_text(text):
        refuse_as_text(text, "predictions", index)
    if text is not None and record.keys().isdisjoint(_KEYS):
        return Sample(text, unused_key=next((key for key in (*_LOOKALIKES, *_KEYS) if key in prediction), None))
    try:
        return _with_numbers(record, text)
    except InputError as error:
        raise ExampleError(error.cause, "predictions", index, fix=error.fix) from None


def _with_numbers(record: dict[str, Any], text: str | None) -> Sample:
    keys = [key for key in _KEYS if key in record]
    if len(keys) != 1:
        has = 'both "probabilities" and "logprobs"' if keys else 'none of "text", "probabilities" and "logprobs"'
        raise InputError(f"this example has {has}.", fix=_SHAPES)
    (key,) = keys
    values, tokens = _unwrapped(record[key], key)
    tokens = _listed(record["tokens"], "tokens") if "tokens" in record else tokens
    if tokens is not None and len(tokens) != len(values):
        cause = f'"tokens" has {counted(len(tokens), "entry", "entries")}, but "{key}" has {len(values)}.'
        raise InputError(cause, fix="give one token for each number, or leave the tokens out.")
    skip = int(bool(values) and values[0] is None)  # as servers that echo a prompt have it
    names = None if tokens is None else [str(token) for token in tokens[skip:]]
    return Sample(text, _logarithms(values, key, skip), names, bool(skip))


def _unwrapped(given: Any, key: str) -> tuple[list[Any], list[Any] | None]:
    """The numbers and their tokens, from a list or from what an OpenAI-compatible server calls `logprobs`."""
    if key == "logprobs" and isinstance(given := _as_python(given), Mapping):
        if given.get("token_logprobs") is not None:
            tokens = given.get("tokens")
            return _listed(given["token_logprobs"], key), None if tokens is None else _listed(tokens, "tokens")
        given = given.get("content", given)
    values = _listed(given, key)
    if key == "logprobs" and values and all(isinstance(entry, Mapping) and "logprob" in entry for entry in values):
        return [entry["logprob"] for entry in values], [entry.get("token", "") for entry in values]
    return values, None


def _listed(given: Any, key: str) -> list[Any]:
    given = _as_python(given)
    if isinstance(given, str | bytes | Mapping | set) or not isinstance(given, Iterable):
        raise InputError(f'"{key}" is {shown(given)}, not a list.', fix="give a list with one entry for each token.")
    return [entry if type(entry) is float else _as_python(entry) for entry in given]


def _as_python(given: Any) -> Any:
    """Lists, dicts and numbers, from NumPy's and torch's arrays and from the objects of OpenAI's client."""
    if hasattr(given, "tolist"):
        return given.tolist()
    return given.model_dump() if hasattr(given, "model_dump") else given


def _logarithms(values: list[Any], key: str, skip: int) -> Floats:
    used = values[skip:]
    # What is no number becomes NaN. Strict JSON has to write the logarithm of 0 as a string.
    numbers = np.array(used if set(map(type, used)) <= {float} else list(map(as_number, used)), dtype=np.float64)
    valid = numbers <= 0 if key == "logprobs" else (numbers >= 0) & (numbers <= 1)
    if not valid.all():
        place = skip + int(valid.argmin())
        raise InputError(
            f"{key}[{place}] is {shown(values[place])}, which {_fault(numbers[place - skip], key)}", fix=_FIX[key]
        )
    if key == "logprobs":
        return np.where(numbers < _AS_GOOD_AS_ZERO, -np.inf, numbers)
    with np.errstate(divide="ignore"):
        return np.log(numbers)


_FIX = {
    "probabilities": 'give the probability of each token as a fraction from 0 to 1; logarithms go under "logprobs".',
    "logprobs": "give the natural logarithm of each token's probability, which is 0 or less; negate a loss.",
}


def _fault(number: float, key: str) -> str:
    if math.isnan(number):
        return "is not a number."
    return "means a probability above 1." if key == "logprobs" else "is outside 0 to 1."
