"""The official layout of SQuAD 1.1 and 2.0: articles, their paragraphs, and the questions on each."""

from typing import Any

from textgauge.data.table import Reading, Table
from textgauge.errors import InputError


class SquadAnswers(list[str]):
    """The gold answers of a question in such a file, whose scores follow SQuAD's own rules."""


def is_squad(document: dict[str, Any]) -> bool:
    articles = document.get("data")
    return isinstance(articles, list) and any(
        isinstance(article, dict) and "paragraphs" in article for article in articles[:1]
    )


def squad_table(document: dict[str, Any], reading: Reading) -> Table:
    """A row for each question. One that is marked impossible has no answers."""

    def field(record: Any, key: str, path: str, kind: type | tuple[type, ...] = list) -> Any:
        if not (isinstance(record, dict) and isinstance(record.get(key), kind)):
            cause = f'"{key}" is missing here, or is not {"a list" if kind is list else "text"}.'
            raise InputError(cause, place=f"{reading.name}, {path}", fix="follow the layout of SQuAD's dev file.")
        return record[key]

    rows = []
    for a, article in enumerate(document["data"]):
        for p, paragraph in enumerate(field(article, "paragraphs", f"data[{a}]")):
            for q, question in enumerate(field(paragraph, "qas", f"data[{a}].paragraphs[{p}]")):
                path = f"data[{a}].paragraphs[{p}].qas[{q}]"
                key = field(question, "id", path, (str, int))
                given = [] if question.get("is_impossible") is True else field(question, "answers", path)
                answers = SquadAnswers(field(answer, "text", f"{path}.answers", str) for answer in given)
                rows.append((key, answers, question.get("question"), paragraph.get("context"), article.get("title")))
    names = ("id", "answers", "question", "context", "title")
    columns: dict[str, Any] = {name: [row[position] for row in rows] for position, name in enumerate(names)}
    return Table(reading.name, columns, range(1, len(rows) + 1), "question", task="qa")
