"""The samples that lm-evaluation-harness writes with --log_samples: a line for each document and filter."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from textgauge.data.files import File, bare_name
from textgauge.data.formats.json import first_value, numbered_values
from textgauge.data.logs import Attempt, at, log_table, required, score_number
from textgauge.data.table import Log, Reading, Recorded, Table
from textgauge.errors import InputError
from textgauge.messages import Place

_ALWAYS = {"doc_id", "doc", "resps", "filtered_resps"}
_NO_SCORES = _ALWAYS | {"target", "arguments", "filter", "metrics", "doc_hash", "prompt_hash", "target_hash"}
_RENAMED = {"perplexity": "log_likelihood"}  # which is what a document has under that name
_NO_FILTER = "none"
_PROMPTS = ("arguments.gen_args_0.arg_0", "arguments.gen_args_0.arg_0.0", "arguments.0.0")
_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.-]+")


class _Line(NamedTuple):
    number: int
    row: dict[str, Any]


def recognises(file: File, reading: Reading) -> bool:
    return isinstance(row := first_value(file, reading), dict) and row.keys() >= _ALWAYS


def read_samples(file: File, reading: Reading) -> Iterator[Table]:
    documents: dict[int, dict[str, _Line]] = {}  # by id and filter
    for line, row in numbered_values(file, reading):
        filters = documents.setdefault(required(row, "doc_id", int, Place(reading.name, line)), {})
        # Before rows named their filters, they came in the filters' order.
        name = at(row, "filter", str) or (f"filter-{len(filters) + 1}" if filters else _NO_FILTER)
        of_another_document = (seen for seen in filters.values() if seen.row.get("doc") != row.get("doc"))
        if earlier := filters.get(name) or next(of_another_document, None):
            cause = f"line {earlier.number} has doc_id {row['doc_id']} too, so this file holds several tasks or runs."
            raise InputError(cause, place=Place(reading.name, line), fix="give one task's samples from one run.")
        filters[name] = _Line(line, row)
    attempts, scores, others = [], dict[str, Recorded](), dict[str, None]()
    for key, rows in sorted(documents.items()):
        line, first = next(iter(rows.values()))
        fields = {name: value for name, value in first.items() if name in _NO_SCORES - {"filter", "metrics"}}
        values = {}
        for name, (_, row) in rows.items():
            if len(filtered := at(row, "filtered_resps", list, [])) == 1 and isinstance(filtered[0], str):
                fields["filtered" if name == _NO_FILTER else f"filtered,{name}"] = filtered[0]
            for metric in map(str, at(row, "metrics", list) or [field for field in row if field not in _NO_SCORES]):
                if metric == "bypass":  # the placeholder of --predict_only
                    continue
                if isinstance(value := row.get(metric), list | dict):
                    others[metric] = None
                    continue
                short = _RENAMED.get(metric, metric)
                values[column := short if name == _NO_FILTER else f"{short},{name}"] = score_number(value)
                scores.setdefault(column, Recorded(column, short))
        prompt = next(filter(None, (at(first, path, str) for path in _PROMPTS)), None)
        texts = [text for text in at(first, "resps.0", list, []) if isinstance(text, str)]
        attempts.append(Attempt(key, line, {**fields, "input": prompt}, texts, values))
    log = Log(tuple(scores.values()), tuple(others), details=("doc",), fingerprint="doc_hash")
    table = log_table(attempts, reading, log)
    if named := _FILE_NAME.fullmatch(bare_name(file.path).stem):  # only the name tells the task
        table.columns["task"] = [named[1]] * len(table)
    yield table
