"""What the readers of other tools' results share: one row for each example, however often it was tried."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from textgauge.data.cells import Repeats, Summary, as_key, as_number, as_truth
from textgauge.data.columns import follow
from textgauge.data.table import ABSENT, Log, Reading, Table, quoted
from textgauge.errors import InputError, counted, shown
from textgauge.grouping import grouped

_LONGEST_REASON = 80


def failed(reason: str) -> Repeats:
    """The cell of an example that no metric may score."""
    line = reason.strip().partition("\n")[0]
    return Repeats.of((), line if len(line) <= _LONGEST_REASON else line[: _LONGEST_REASON - 1] + "…")


@dataclass(frozen=True)
class Attempt:
    """One try at one example."""

    id: Any
    number: int  # of its line or item
    fields: Mapping[str, Any]  # the example's own, such as its reference
    texts: Sequence[str] = ()
    scores: Mapping[str, Any] = field(default_factory=dict)
    failure: str | None = None
    system: str = ""
    unfinished: str | None = None  # why its text is no answer, although the tool scored it

    @property
    def is_answered(self) -> bool:
        return self.failure is None and self.unfinished is None


def log_table(attempts: Iterable[Attempt], reading: Reading, log: Log, noun: str = "line") -> Table:
    """An example's score is the mean over the attempts that have one."""
    examples = list(grouped(((attempt.system, as_key(attempt.id)), attempt) for attempt in attempts).values())
    names = dict.fromkeys(name for tries in examples for name in tries[0].fields)
    columns: dict[str, Sequence[Any]] = {
        name: [tries[0].fields.get(name, ABSENT) for tries in examples] for name in names
    }
    columns["id"] = [tries[0].id for tries in examples]
    if any(attempt.texts or not attempt.is_answered for tries in examples for attempt in tries):
        columns["prediction"] = list(map(_prediction, examples))
    if log.systems:
        columns[log.systems] = [tries[0].system for tries in examples]
    for score in log.scores or ():
        columns[score.column] = [_mean(tries, score.column) for tries in examples]
    warnings = []
    if partly := [tries[0].id for tries in examples if len({attempt.failure is None for attempt in tries}) > 1]:
        warnings.append(
            f"in {reading.name}, some repeats of {counted(len(partly), 'example')} ended in an error "
            f"({quoted(partly, 3)}); the other repeats are scored."
        )
    if unfinished := [tries[0].id for tries in examples if any(attempt.unfinished for attempt in tries)]:
        warnings.append(
            f"{reading.name} has a cut-off or refused reply for {counted(len(unfinished), 'example')} "
            f"({quoted(unfinished, 3)}). The log's own scores count such a reply, but no other metric does."
        )
    return Table(reading.name, columns, [tries[0].number for tries in examples], noun, warnings=warnings, log=log)


def _prediction(attempts: Sequence[Attempt]) -> str:
    texts = [text for attempt in attempts if attempt.is_answered for text in attempt.texts]
    if not texts:
        return failed(attempts[0].failure or attempts[0].unfinished or "no output")
    return texts[0] if len(texts) == 1 else Repeats.of(texts)


def _mean(attempts: Sequence[Attempt], name: str) -> float | Repeats:
    given = [attempt.scores.get(name) for attempt in attempts if attempt.failure is None]
    if numbers := [number for number in map(score_number, given) if number is not None]:
        if len(attempts) == 1:
            return numbers[0]
        return Summary.of(sum(numbers) / len(numbers), numbers + [None] * (len(attempts) - len(numbers)))
    if not given:
        return failed(attempts[0].failure or "")
    return failed(f"the score is {shown(given[0])}" if isinstance(given[0], str | list | dict) else "no score")


def score_number(value: Any) -> float | None:
    """
    >>> [score_number(value) for value in (True, "no", "0.5", 2, [1], None)]
    [1.0, 0.0, 0.5, 2.0, None, None]
    """
    return as_number(value) if (truth := as_truth(value)) is None else float(truth)


def at(record: Any, path: str, kind: Any, default: Any = None) -> Any:
    """The value at a path such as "output.choices", if it is of this type."""
    value = follow(record, path.split("."))
    return value if value is not ABSENT and isinstance(value, kind) else default


def required(record: Any, path: str, kind: Any, place: str) -> Any:
    if (value := at(record, path, kind)) is None:
        fix = "use the file as its tool wrote it, with nothing else appended."
        raise InputError(f'"{path}" is missing here, or is not what this format has there.', place=place, fix=fix)
    return value


class Outcome(NamedTuple):
    """What became of one request of a batch, as the answer to a call would have told it."""

    status: int
    body: dict[str, Any]


def batch_table(table: Table, text_of: Callable[[Any], str], calls_of: Callable[[Any], list[Any]]) -> Table:
    """A provider's lines, which go by the "custom_id" of their requests. "messages" has each reply with its calls."""
    rows = table.records()
    ids = [required(row, "custom_id", str, table.place(number)) for number, row in enumerate(rows)]
    texts = list(map(text_of, rows))
    messages = [
        None if isinstance(text, Repeats) else [{"role": "assistant", "content": text, "tool_calls": calls_of(row)}]
        for text, row in zip(texts, rows, strict=True)
    ]
    columns = {**table.columns, "id": ids, "prediction": texts, "messages": messages}
    return replace(table, columns=columns, log=Log(is_ordered=False))
