"""The results of promptfoo, as JSON or JSON Lines: an entry for each test, prompt, provider and repeat."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from textgauge.data.files import File
from textgauge.data.finish_reasons import recorded_ending
from textgauge.data.formats.json import first_value, numbered_values
from textgauge.data.logs import Attempt, at, log_table, required
from textgauge.data.table import Log, Reading, Recorded, Table
from textgauge.messages import Place

_ERROR = 2  # its failureReason where the provider or a grader broke; 1 is a failed assertion
_LONGEST_NAME = 60
_EXPECTING = ("equals", "similar", "bleu", "gleu", "meteor", "rouge-n", "levenshtein", "factuality")


def _entries(value: Any) -> list[Any]:
    entries: list[Any] = at(value, "results.results", list, at(value, "results", list, [value]))
    return entries


def recognises(file: File, reading: Reading) -> bool:
    first = next(iter(_entries(first_value(file, reading))), None)
    shape = {"success": bool, "namedScores": dict, "prompt.raw": str, "provider": dict}
    return all(at(first, path, kind) is not None for path, kind in shape.items())


def read_results(file: File, reading: Reading) -> Iterator[Table]:
    entries = [entry for _, value in numbered_values(file, reading) for entry in _entries(value)]
    for number, entry in enumerate(entries, 1):
        required(entry, "success", bool, Place(reading.name, number, "result"))
    # They are written as they finish.
    ordered = sorted(
        enumerate(entries, 1), key=lambda pair: [at(pair[1], key, int, 0) for key in ("promptIdx", "testIdx")]
    )
    entries = [entry for _, entry in ordered]
    systems = _system_names(entries)
    attempts = list(map(_attempt, entries, _ids(entries), [number for number, _ in ordered], systems))
    names = dict.fromkeys(name for attempt in attempts for name in attempt.scores)
    log = Log(tuple(Recorded(name, name) for name in names), details=("vars", "metadata"))
    yield log_table(attempts, reading, log._replace(systems="system") if len(set(systems)) > 1 else log, "result")


def _attempt(entry: dict[str, Any], key: str, number: int, system: str) -> Attempt:
    fields = {
        "input": at(entry, "prompt.raw", str),
        "provider": _provider(entry),
        "vars": _variables(entry),
        "metadata": at(entry, "testCase.metadata", dict, {}),
    }
    assertions = at(entry, "testCase.assert", list, [])
    expected = [at(assertion, "value", str) for assertion in assertions if at(assertion, "type", str) in _EXPECTING]
    if references := [text for text in expected if text and "{{" not in text and not text.startswith("file://")]:
        fields["reference"] = references[0] if len(references) == 1 else references
    output = at(entry, "response.output", object)
    texts = [] if output is None else [output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)]
    # A failed assertion is also told in "error", but it has been graded.
    is_error = entry.get("failureReason") == _ERROR or (entry.get("error") and not entry.get("gradingResult"))
    overall = {"success": entry["success"], "score": entry.get("score")}
    taken = {*overall, *fields, "id", "prediction", "reference", "system"}
    named = {
        f"{name} (named)" if name in taken else name: value
        for name, value in at(entry, "namedScores", dict, {}).items()
    }
    failure = f"error: {entry.get('error') or 'unknown'}" if is_error else None
    unfinished = None if failure else recorded_ending(at(entry, "response", dict)).error
    if not (failure or unfinished) and at(entry, "response.isRefusal", bool):
        unfinished = "the model refused"
    return Attempt(key, number, fields, texts, overall | named, failure, system, unfinished)


def _provider(entry: Any) -> str:
    return str(at(entry, "provider.label", str) or at(entry, "provider.id", str, ""))


def _variables(entry: Any) -> dict[str, Any]:
    """Without those that promptfoo adds as it runs."""
    given = at(entry, "testCase.vars", dict, at(entry, "vars", dict, {}))
    return {name: value for name, value in given.items() if not name.startswith("_") and name != "sessionId"}


def _system_names(entries: Sequence[Any]) -> list[str]:
    """Each entry's provider, prompt or both: whatever tells them apart."""
    keys = [(_provider(entry), at(entry, "prompt.label", str, ""), at(entry, "promptIdx", int)) for entry in entries]
    providers, labels = (list(dict.fromkeys(key[part] for key in keys)) for part in (0, 1))
    names: dict[tuple[str, str, int | None], str] = {}
    for key in dict.fromkeys(keys):
        provider, label, _ = key
        prompt = label if 0 < len(label) <= 30 and "{{" not in label else f"prompt {labels.index(label) + 1}"
        name = provider
        if len(labels) > 1:
            name = prompt if len(providers) == 1 else f"{provider}, {prompt}"
        names[key] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return [names[key] for key in keys]


def _ids(entries: Sequence[Any]) -> Iterator[str]:
    """A test goes by its variables, since its number changes with the order of the tests and with each repeat."""
    variants: dict[str, list[Any]] = {}
    for entry in entries:
        spelled = (f"{name}={value}" for name, value in sorted(_variables(entry).items()))
        description = at(entry, "testCase.description", str)
        key = ", ".join(spelled) or description or "test"
        if len(key) > _LONGEST_NAME:
            key = f"{key[: _LONGEST_NAME - 10]}… {zlib.crc32(key.encode(errors='replace')):08x}"
        test = description, at(entry, "testCase.assert", list)
        if test not in (known := variants.setdefault(key, [])):
            known.append(test)
        yield f"{key} ({known.index(test) + 1})" if known.index(test) else key
