"""Read the files within the page's limits: what they hold, and which metrics suit them.

The page offers only choices that are there.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from textgauge.core.catalog import describe
from textgauge.core.spec import parse_spec
from textgauge.data.cells import as_key
from textgauge.data.columns import column_named
from textgauge.data.reading import read_table
from textgauge.data.table import Reading, Table, Unreadable
from textgauge.errors import InputError, TextgaugeError, errors_worded
from textgauge.messages import Option
from textgauge.render.blocks import preview
from textgauge.scoring.evaluation import slicing
from textgauge.scoring.files.dataset import Dataset, Sources, check_paths, joined, load, readings
from textgauge.scoring.files.fields import Fields
from textgauge.scoring.files.request import Request
from textgauge.scoring.tasks import Task
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets import asking
from textgauge.web.problems import TooLargeError
from textgauge.web.upload_files import Upload, on_disk

MOST_SLICES = 100  # of one column
MOST_SYSTEMS = 50
_MOST_EXAMPLES = 1_000_000  # of all the systems together

_MOST_COLUMNS = 200
_SAMPLE = 200
_LONGEST_LABEL = 40
# A file of no format that belongs to a task reads the same under these as under none.
_PLAIN_TASKS = (Task.TRANSLATION, Task.GENERATION, Task.QA)

TASKS = {
    Task.TRANSLATION: "Translation",
    Task.SUMMARIZATION: "Summaries",
    Task.SPEECH: "Speech recognition",
    Task.CAPTIONING: "Captions and data-to-text",
    Task.DIVERSITY: "Diversity, without references",
    Task.GENERATION: "Other generated text",
    Task.CLASSIFICATION: "Classification",
    Task.QA: "Question answering",
    Task.MATH: "Mathematics",
    Task.EXTRACTION: "Extraction",
    Task.RANKING: "Ranking and search",
    Task.TAGGING: "Tagging and entities",
}

_NEURAL = ("bertscore", "moverscore")
_SLOW = (*_NEURAL, "perplexity")
_TEXT = ("bleu", "chrf", "chrf++", "ter", "meteor", "rouge1", "rouge2", "rougeL", "rougeLsum", *_NEURAL)
# Beside the task's usual ones, which depend on the data.
_ALSO: dict[str, Sequence[str]] = {
    Task.TRANSLATION: ("bleu", "chrf", "chrf++", "ter", "meteor", *_NEURAL),
    Task.SUMMARIZATION: ("rougeSU4:stem=true", "meteor", "bleu", "chrf", *_NEURAL),
    Task.GENERATION: (*_TEXT, "exact_match", "perplexity"),
    Task.SPEECH: ("wer:lowercase=true,no_punct=true", "cer:lowercase=true,no_punct=true"),
    Task.CAPTIONING: ("chrf", *_NEURAL),
    Task.DIVERSITY: ("distinct3", "distinct4"),
    Task.CLASSIFICATION: (),
    Task.QA: ("exact_match", "token_f1", "choice_accuracy"),
    Task.MATH: ("numeric_match",),
    Task.EXTRACTION: ("set_f1", "set_f1:part=precision", "set_f1:part=recall"),
    Task.RANKING: ("p@5", "ndcg@5", "r@100", "mrr@10"),
    Task.TAGGING: (),
}
_NAMES = {"chrf": "chrF", "chrf++": "chrF++", "bertscore": "BERTScore", "moverscore": "MoverScore"}
_NAMES |= {"ndcg": "nDCG", "p": "Precision", "r": "Recall", "conll_score": "CoNLL score", "brier": "Brier score"}
_NAMES |= {name: name.upper().replace("_", " ") for name in ("bleu", "ter", "meteor", "mcc", "map", "mrr", "roc_auc")}
_NAMES |= {"wer": "WER", "cer": "CER", "cider": "CIDEr", "self_bleu": "Self-BLEU"}
_NAMES |= {"ece": "Calibration error"}


def load_within_limits(sources: Sources) -> Dataset:
    if sources.format in ("confusion", "counts"):  # a few bytes of these can stand for millions of examples
        for path in sources.outputs:
            check_count(len(read_table(path, Reading(path, bool, sources.encodings(path)), sources.format)))
    return within_limits(load(sources))


def check_count(predictions: int) -> None:
    if predictions > _MOST_EXAMPLES:
        cause = f"there are {predictions:,} predictions, and this page takes {_MOST_EXAMPLES:,}."
        raise TooLargeError(cause, fix="use the command line.")


def within_limits(dataset: Dataset) -> Dataset:
    if len(dataset.systems) > MOST_SYSTEMS:
        cause = f"there are {len(dataset.systems):,} systems, and this page takes {MOST_SYSTEMS}."
        raise TooLargeError(cause, fix="check the “System column”, or use the command line.")
    check_count(dataset.size * len(dataset.systems))
    for system in dataset.chunk().systems.values():
        for column, groups in slicing(system.by, dataset.size).items():
            if len(groups) > MOST_SLICES:
                cause = f'"{column}" has {len(groups):,} values, and this page slices by up to {MOST_SLICES}.'
                raise TooLargeError(cause, place=Option("by"), fix="choose another column, or use the command line.")
    return dataset


def _tables(sources: Sources, fields: Fields) -> list[Table | InputError]:
    """Each file by itself, so that its columns can be chosen from even where the files do not yet fit together."""
    tables: list[Table | InputError] = []
    for path, (reading, format) in zip((*sources.outputs, *sources.references), readings(sources, fields), strict=True):
        try:
            tables.append(read_table(path, reading, format))
        except InputError as error:
            tables.append(error)
    check_count(max(map(len, _readable(tables)), default=0))
    return tables


def _readable(read: Sequence[Table | InputError]) -> list[Table]:
    return [each for each in read if isinstance(each, Table)]


def _systems_and_specs(
    sources: Sources, fields: Fields, read: Sequence[Table | InputError]
) -> tuple[list[str], list[str]]:
    """From the files as they have been read. It raises what scoring them would."""
    check_paths(sources)
    if fault := next((each for each in read if isinstance(each, InputError)), None):
        raise fault
    tables = _readable(read)
    dataset = within_limits(joined(sources, fields, tables[: len(sources.outputs)], tables[len(sources.outputs) :]))
    metrics, _ = Request(sources, {}).metrics(dataset)
    dataset.chunk().check(list(metrics.values())[:1])
    return list(dataset.systems), list(metrics)


def _columns(table: Table) -> list[dict[str, Any]]:
    """With the fields of nested objects as paths, such as meta.topic. `values` counts the distinct ones."""
    names = [name for name in table.columns if name != table.sole]
    for name in list(names) if table.task is None else ():
        inner = {key: None for cell in table.columns[name][:_SAMPLE] if isinstance(cell, dict) for key in cell}
        for key in inner if len(inner) <= 20 else ():
            with suppress(InputError):
                names.append(column_named(table, f"{name}.{key}", ""))
    columns = []
    for name in names[:_MOST_COLUMNS]:
        cells = [cell for cell in table.columns[name] if not isinstance(cell, Unreadable)]
        items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
        distinct = {item for item in items if isinstance(item, str | int | float)}
        columns.append({"name": name, "values": len(distinct), "first": preview(cells[0]) if cells else ""})
    return columns


def _found(tables: Sequence[Table], fields: Fields, role: str) -> list[str]:
    for table in tables:
        with suppress(InputError):
            if not table.sole and (columns := fields.find(table, role)):
                return columns
    return []


def _likely_task(tables: Sequence[Table], fields: Fields) -> str:
    """Only where the chooser starts: the format's own task, or else what the references look like."""
    if task := next((table.task for table in tables if table.task), None):
        return task
    gold: Sequence[Any] = []
    with suppress(InputError, IndexError):
        gold = tables[-1].columns[fields.need(tables[-1], "reference")[0]][:_SAMPLE]
    if gold and all(isinstance(each, dict) for each in gold):
        return Task.EXTRACTION
    texts = [as_key(each[0] if isinstance(each, list) and each else each) or "" for each in gold]
    if texts and all(len(text) == 1 and text.isupper() for text in texts):
        return Task.QA
    if texts and max(map(len, texts)) <= _LONGEST_LABEL and 2 * len(set(texts)) <= len(texts):
        return Task.CLASSIFICATION
    if texts and sum(len(text.encode(errors="replace")) for text in texts) <= 20 * len(texts):
        return Task.QA
    return Task.TRANSLATION if all(table.sole for table in tables) else Task.GENERATION


def inspect(asked: asking.Reading, uploads: Sequence[Upload], allowed: AllowedMetrics) -> dict[str, Any]:
    answer: dict[str, Any] = {"files": [], "systems": [], "usual": [], "problem": None}
    with on_disk(uploads) as copies:
        sources = asked.sources(copies, asked.task)
        fields = sources.parsed_fields()
        read = _tables(sources, fields)
        sources = replace(sources, task=asked.task or _likely_task(_readable(read), fields))
        if asked.task is None and (sources.task not in _PLAIN_TASKS or any(each.task for each in _readable(read))):
            read = _tables(sources, fields)
        answer["found"] = {
            role: _found(_readable(read), Fields.of(others=fields.others), role) for role in asking.ROLES
        }
        try:
            with asking.PAGE_WORDS.in_errors(), errors_worded(copies.labelled):
                systems, specs = _systems_and_specs(sources, fields, read)
            answer |= {"systems": systems, "usual": specs}
        except TextgaugeError as error:
            answer["problem"] = {"cause": error.cause, "place": error.place, "fix": error.fix}
    for upload, label, table in zip(uploads, copies.labels, read, strict=True):
        rows, columns = (len(table), _columns(table)) if isinstance(table, Table) else (None, [])
        answer["files"].append({"id": upload.id, "name": label, "rows": rows, "columns": columns})
    assert sources.task
    return answer | {"task": sources.task, "metrics": offers(sources.task, answer["usual"], allowed)}


def _label(spec: str) -> str:
    """
    >>> list(map(_label, ["rougeL:stem=true", "f1:average=macro", "ndcg@10", "token_f1"]))
    ['ROUGE-L (stemmed)', 'F1 (macro)', 'nDCG at 10', 'Token F1']
    """
    parsed = parse_spec(spec)
    name = _NAMES.get(parsed.name) or parsed.name.replace("_", " ").capitalize().replace("f1", "F1")
    name = f"ROUGE-{parsed.name[5:]}" if parsed.name.startswith("rouge") else name
    options = parsed.options
    notes = [str(options[key]).replace("_", " ") for key in ("average", "part") if key in options]
    notes += ["stemmed"] * ("stem" in options)
    return name + (f" at {options['k']}" if "k" in options else "") + f" ({', '.join(notes)})" * bool(notes)


def offers(task: str, usual: Sequence[str], allowed: AllowedMetrics) -> list[dict[str, Any]]:
    """A metric that runs a model is never ticked at the start: it is slow, and may have to fetch the model."""
    has_models = all(map(find_spec, ("torch", "transformers")))
    also = [spec for spec in _ALSO.get(task, ()) if has_models or spec not in _SLOW]
    # A bare name is scored with the model that the server offers, so the two are one choice.
    same = {allowed.spec(spec) for spec in (*usual, *also) if spec in _SLOW}
    own = [spec for spec in allowed.offered if spec not in same]
    return [
        {
            "spec": spec,
            "label": spec if spec in own else _label(spec) + " (slow)" * (spec in _SLOW),
            "summary": describe(spec).summary,
            "ticked": spec in usual and spec not in _NEURAL,
        }
        for spec in dict.fromkeys([*usual, *also, *own])
    ]
