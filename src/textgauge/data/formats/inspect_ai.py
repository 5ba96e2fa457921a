"""The logs of inspect_ai: one JSON document, or a zip (.eval) of a header and a file for each sample and epoch."""

import copy
import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from textgauge.data.cells import as_key
from textgauge.data.conversations import content_text
from textgauge.data.files import File
from textgauge.data.finish_reasons import recorded_ending
from textgauge.data.formats.json import first_value, whole_value
from textgauge.data.json_text import load_json
from textgauge.data.logs import Attempt, at, failed, log_table, required, score_number
from textgauge.data.table import Log, Reading, Recorded, Table
from textgauge.errors import InputError, import_extra

_ZSTD = 93  # zip's number for it; Python's zipfile reads it only from 3.14
_HEADERS = ("header.json", "_journal/start.json")  # a log that is still being written has only the second
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ATTACHMENT = "attachment://"


def recognises(file: File, reading: Reading) -> bool:
    if not file.head.startswith(b"PK"):
        log = first_value(file, reading)
        return all(at(log, path, str) for path in ("eval.run_id", "eval.task", "eval.model"))
    try:
        with zipfile.ZipFile(file.seekable()) as archive:
            return any(name in _HEADERS for name in archive.namelist())
    except zipfile.BadZipFile:
        return file.suffix == ".eval"


def read_log(file: File, reading: Reading) -> Iterator[Table]:
    if file.head.startswith(b"PK"):
        header, attempts = _read_archive(file, reading)
    else:
        header = whole_value(file, reading)
        attempts = [_attempt(sample, reading.name) for sample in at(header, "samples", list, [])]
    if not attempts:
        raise InputError("this log has no samples.", place=reading.name, fix="run it again with its samples logged.")
    planned = at(header, "eval.dataset.sample_ids", list, [])
    logged = {as_key(attempt.id) for attempt in attempts}
    attempts += [Attempt(key, 0, {}, failure="not in the log") for key in planned if as_key(key) not in logged]
    # Samples are logged as they finish.
    order = {as_key(key): position for position, key in enumerate(planned)}
    attempts.sort(key=lambda attempt: (order.get(key := as_key(attempt.id), 0), len(key or ""), key, attempt.number))
    names = dict.fromkeys(name for attempt in attempts for name in attempt.scores)
    log = Log(tuple(Recorded(name, name) for name in names), details=("metadata",))
    table = log_table(attempts, reading, log, "sample")
    table.columns["task"] = [at(header, "eval.task", str)] * len(table)
    table = _reduced(replace(table, numbers=range(1, len(table) + 1)), header, log)
    if (status := at(header, "status", str, "started")) != "success":
        table.warnings.append(f'the run in {reading.name} did not finish: its status is "{status}".')
    table.warnings.extend(_disagreements(table, header))
    yield table


def _read_archive(file: File, reading: Reading) -> tuple[Any, list[Attempt]]:
    try:
        with zipfile.ZipFile(file.seekable()) as archive:
            members = {member.filename: member for member in archive.infolist()}  # a later one replaces an earlier

            def value(name: str) -> Any:
                return load_json(_unpacked(archive, members[name]), f"{reading.name}, {name}")

            header: Any = next((value(name) for name in _HEADERS if name in members), None)
            required(header, "eval", dict, reading.name)
            if "reductions.json" in members:
                header["reductions"] = value("reductions.json")
            samples = (name for name in members if name.startswith("samples/") and name.endswith(".json"))
            return header, [_attempt(value(name), f"{reading.name}, {name}") for name in samples]
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        cause = f"this log is damaged or cut short ({error})."
        raise InputError(cause, place=reading.name, fix="copy it again, once its run has ended.") from None


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTD:
        return archive.read(member)
    arrow = import_extra("pyarrow", "tables", "reading a .eval log that is compressed with zstd")
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # which is of the unpacked bytes
    content: bytes = arrow.CompressedInputStream(arrow.BufferReader(archive.read(stored)), "zstd").read(
        member.file_size
    )
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {member.filename}")
    return content


def _attempt(sample: Any, place: str) -> Attempt:
    def text(content: Any) -> str:
        """Long texts may be stored once, by their hashes."""
        parts = content if isinstance(content, list) else [content]
        texts = filter(None, (content_text([part]) for part in parts))
        attachments = at(sample, "attachments", dict, {})
        return "\n".join(
            str(attachments.get(piece.removeprefix(_ATTACHMENT), piece)) if piece.startswith(_ATTACHMENT) else piece
            for piece in texts
        )

    key = required(sample, "id", int | str, place)
    fields = {
        "input": at(sample, "input", str) or text(at(sample, "input.-1.content", str | list)),
        "metadata": at(sample, "metadata", dict, {}),
    }
    if target := at(sample, "target", str | list):
        fields["target"] = target
    scores: dict[str, Any] = {}
    for scorer, score in at(sample, "scores", dict, {}).items():
        scores |= _values(scorer, at(score, "value", object))
    reply = at(sample, "output.completion", str) or at(sample, "output.choices.0.message.content", str | list)
    failure = f"error: {at(sample, 'error.message', str, 'unknown')}" if sample.get("error") else None
    texts, unfinished = [] if reply is None else [text(reply)], None if failure else _unfinished(sample)
    return Attempt(key, at(sample, "epoch", int, 1), fields, texts, scores, failure, unfinished=unfinished)


def _unfinished(sample: Any) -> str | None:
    if limit := at(sample, "limit.type", str):
        return f"the sample reached its {limit} limit"
    if error := at(sample, "output.error", str):
        return f"error: {error}"
    return recorded_ending(at(sample, "output", dict)).error


def _values(scorer: str, value: Any) -> dict[str, Any]:
    """A scorer gives one score, or several by name."""
    named = {f"{scorer}.{key}": grade for key, grade in value.items()} if isinstance(value, dict) else {scorer: value}
    return {name: _GRADES.get(grade, grade) if isinstance(grade, str) else grade for name, grade in named.items()}


def _reduced(table: Table, header: Any, log: Log) -> Table:
    """Where the task reduces its epochs otherwise than by their mean, the log has the results."""
    reductions = at(header, "reductions", list, [])
    reducers = {at(reduction, "reducer", str, "mean") for reduction in reductions}
    if reducers <= {"mean"}:
        return table
    reduced: dict[tuple[str, str], dict[str | None, float | None]] = {}
    for reduction in reductions:
        for sample in at(reduction, "samples", list, []):
            for name, value in _values(at(reduction, "scorer", str, ""), at(sample, "value", object)).items():
                by_sample = reduced.setdefault((name, at(reduction, "reducer", str, "mean")), {})
                by_sample[as_key(at(sample, "sample_id", int | str))] = score_number(value)
    columns, scores = dict(table.columns), []
    for (name, reducer), values in reduced.items():
        if name in table.columns:
            scores.append(Recorded(column := name if reducer == "mean" else f"{name},{reducer}", name))
            columns[column] = [
                _reduced_cell(mean, value)
                for mean, value in zip(table.columns[name], map(values.get, map(as_key, columns["id"])), strict=True)
            ]
    return replace(table, columns=columns, log=log._replace(scores=tuple(scores)))


def _reduced_cell(mean: float | str, reduced: float | None) -> float | str:
    if isinstance(mean, str):  # every epoch failed
        return mean
    return failed("no score") if reduced is None else reduced


def _disagreements(table: Table, header: Any) -> Iterator[str]:
    """A task may turn grades into numbers in its own way, which its log does not record."""
    for result in at(header, "results.scores", list, []):
        reducer, name = at(result, "reducer", str, "mean"), at(result, "name", str, "")
        column = name if reducer == "mean" else f"{name},{reducer}"
        theirs = at(result, "metrics.accuracy.value", int | float, at(result, "metrics.mean.value", int | float))
        values = [value for value in table.columns.get(column, ()) if isinstance(value, float)]
        if values and theirs is not None and not math.isclose(ours := sum(values) / len(values), theirs, abs_tol=1e-9):
            yield f'{table.name} reports {theirs:.4g} for "{column}", but its scored samples average {ours:.4g}.'
