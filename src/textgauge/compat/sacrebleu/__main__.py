"""sacrebleu's command line, for local files: python -m textgauge.compat.sacrebleu REF -i OUT."""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from textgauge.compat.sacrebleu.metrics import BLEU, CHRF, TER
from textgauge.compat.sacrebleu.metrics.base import VERSION, Metric, Score
from textgauge.data.files import STANDARD_INPUT, display_name
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.errors import InputError, TextgaugeError, counted
from textgauge.messages import Place, WithoutAdvice
from textgauge.render.blocks import Cell, Number, Table
from textgauge.render.latex import write_latex
from textgauge.render.terminal import Terminal

Streams: TypeAlias = Mapping[str, list[str]]  # lines, by the name of their file or column

_FORMATS = ("json", "text", "latex")
_NO_DOWNLOADS = "test sets are not downloaded. Give the references as files."
_NO_TESTS = "paired tests are not offered here. Use `textgauge compare`."
_REFUSED = {
    **dict.fromkeys(("-t", "--test-set", "--download", "--echo", "--list"), _NO_DOWNLOADS),
    **dict.fromkeys(("-ol", "--origlang", "--subset", "-d", "--detail"), _NO_DOWNLOADS),
    **dict.fromkeys(("-par", "--paired-ar", "-pbs", "--paired-bs"), _NO_TESTS),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m textgauge.compat.sacrebleu", description="BLEU, chrF and TER of files.")
    add = parser.add_argument
    add("references", nargs="*", metavar="REF", help="a file with one reference on each line")
    add("-i", "--input", nargs="*", help="each system's output; otherwise standard input, a column for each system")
    add("-nr", "--num-refs", type=int, default=1, help="the file of references has this many, between tabs")
    add("-e", "--encoding", help="of files without a byte order mark; otherwise UTF-8")
    add("-l", "--language-pair", default="", help="as in en-zh; the target language chooses BLEU's tokeniser")
    add("-m", "--metrics", nargs="+", choices=("bleu", "chrf", "ter"), default=["bleu"])
    add("-sl", "--sentence-level", action="store_true", help="score each line")
    add("-ci", "--confidence", action="store_true", help="add a bootstrap interval")
    add("-cin", "--confidence-n", type=int, default=1000, help="its number of resamples")
    add("-b", "--score-only", action="store_true")
    add("-w", "--width", type=int, default=1, help="decimal places")
    add("-f", "--format", choices=_FORMATS, default="json", help="SACREBLEU_FORMAT overrides it")
    add("-sh", "--short", action="store_true", help="a shorter signature")
    add("-q", "--quiet", action="store_true", help="no warnings")
    add("-nc", "--no-color", action="store_true", help="accepted; nothing is coloured")
    add("-V", "--version", action="version", version=f"sacrebleu {VERSION}")
    add = parser.add_argument_group("BLEU").add_argument
    add("-tok", "--tokenize", choices=BLEU.TOKENIZERS)
    add("-lc", "--lowercase", action="store_true")
    add("-s", "--smooth-method", choices=list(BLEU.SMOOTH_DEFAULTS), default="exp")
    add("-sv", "--smooth-value", type=float)
    add("--force", action="store_true", help="do not warn of tokenised text")
    add = parser.add_argument_group("chrF").add_argument
    add("-cc", "--chrf-char-order", type=int, default=CHRF.CHAR_ORDER)
    add("-cw", "--chrf-word-order", type=int, default=CHRF.WORD_ORDER)
    add("--chrf-beta", type=int, default=CHRF.BETA)
    for flag in ("lowercase", "whitespace", "eps-smoothing"):
        add(f"--chrf-{flag}", action="store_true")
    add = parser.add_argument_group("TER").add_argument
    for flag in ("normalized", "no-punct", "asian-support", "case-sensitive"):
        add(f"--ter-{flag}", action="store_true")
    return parser


def _metrics(given: argparse.Namespace) -> Iterator[Metric[Any]]:
    """In sacrebleu's order, whatever the user's."""
    if "bleu" in given.metrics:
        yield BLEU(
            given.lowercase,
            given.force,
            given.tokenize,
            given.smooth_method,
            given.smooth_value,
            effective_order=given.sentence_level,
            trg_lang=given.language_pair.partition("-")[2],
        )
    for name, metric in (("chrf", CHRF), ("ter", TER)):
        if name in given.metrics:
            own = (key for key in vars(given) if key.startswith(f"{name}_"))
            yield metric(**{key.removeprefix(f"{name}_"): getattr(given, key) for key in own})


def _lines(path: str, encoding: str | None) -> list[str]:
    table = read_table(path, Reading(display_name(path), bool, encoding), "text")
    return [line.rstrip("\r") for line in table.cells(table.sole or "")]


def _columns(lines: Sequence[str], count: int, name: str) -> list[list[str]]:
    rows = [line.split("\t") for line in lines]
    for number, row in enumerate(rows, 1):
        if len(row) != count:
            cause = f"this line has {counted(len(row), 'field')} between tabs, not {count}."
            raise InputError(cause, place=Place(name, number), fix="give each text a file of its own.")
    return list(map(list, zip(*rows, strict=True)))


def _references(given: argparse.Namespace) -> Streams:
    if given.num_refs == 1:
        return {f"{path} (reference {n})": _lines(path, given.encoding) for n, path in enumerate(given.references, 1)}
    if len(given.references) > 1:
        raise InputError("it splits one file of references.", place="--num-refs", fix="leave it out, or name one file.")
    (path,) = given.references
    columns = _columns(_lines(path, given.encoding), given.num_refs, path)
    return {f"{path} (reference {n})": column for n, column in enumerate(columns, 1)}


def _systems(given: argparse.Namespace) -> Streams:
    if given.input:
        return {path: _lines(path, given.encoding) for path in given.input}
    lines = _lines(STANDARD_INPUT, given.encoding)
    count = lines[0].count("\t") + 1
    columns = _columns(lines, count, display_name(STANDARD_INPUT)) if count > 1 else [lines]
    return {f"System {number}": column for number, column in enumerate(columns, 1)}


def _refuse_unequal(streams: Streams) -> None:
    (first, lines), *others = streams.items()
    for name, stream in others:
        if len(stream) != len(lines):
            cause = f"it has {counted(len(stream), 'line')}, but {first} has {len(lines)}."
            raise InputError(cause, place=name, fix="give every file one line for each segment.")


def _output(given: argparse.Namespace) -> str:
    metrics, references, systems = list(_metrics(given)), _references(given), _systems(given)
    _refuse_unequal({**references, **systems})
    streams = list(references.values())
    if given.sentence_level:
        if len(systems) * len(metrics) > 1:
            raise InputError("it takes one system and one metric.", place="--sentence-level", fix="run it for each.")
        return "\n".join(_sentence_lines(metrics[0], next(iter(systems.values())), streams, given))
    resamples = given.confidence_n if given.confidence else 1
    scores = {
        name: [metric.corpus_score(lines, streams, resamples) for metric in metrics] for name, lines in systems.items()
    }
    signatures = [metric.get_signature().format(given.short) for metric in metrics]
    if len(systems) > 1:
        return _several_systems(scores, signatures, given)
    is_json = given.format == "json"
    pairs = zip(next(iter(scores.values())), signatures, strict=True)
    texts = [score.format(given.width, given.score_only, signature, is_json) for score, signature in pairs]
    if is_json and len(texts) > 1:
        return "[\n" + ",\n".join(texts) + "\n]"
    widest = max(text.find(" = ") for text in texts)
    return "\n".join(" " * (widest - text.find(" = ")) + text for text in texts)


def _sentence_lines(
    metric: Metric[Any], lines: Sequence[str], streams: Sequence[Sequence[str]], given: argparse.Namespace
) -> Iterator[str]:
    for line, *references in zip(lines, *streams, strict=True):
        score = metric.sentence_score(line, references)
        yield score.format(given.width, given.score_only, metric.get_signature().format(given.short))


def _several_systems(scores: Mapping[str, list[Score]], signatures: Sequence[str], given: argparse.Namespace) -> str:
    figures = {
        name: {score.name: score.format(given.width, score_only=True) for score in system_scores}
        for name, system_scores in scores.items()
    }
    if given.format == "json":
        return json.dumps([{"system": name, **system_figures} for name, system_figures in figures.items()], indent=4)
    names = list(next(iter(figures.values())))
    rows: list[list[Cell]] = [
        [
            name,
            *(
                figures[name][score.name] if given.confidence else Number(score.score, digits=given.width)
                for score in system_scores
            ),
        ]
        for name, system_scores in scores.items()
    ]
    notes = [f"{name}|{signature}" for name, signature in zip(names, signatures, strict=True)]
    write = write_latex if given.format == "latex" else Terminal().write
    return write([Table("", ["System", *names], rows, notes)]).strip()


def main(arguments: Sequence[str]) -> int:
    parser = _parser()
    if refused := next((flag for word in arguments if (flag := word.partition("=")[0]) in _REFUSED), None):
        parser.error(f"{refused}: {_REFUSED[refused]}")
    given = parser.parse_args(arguments)
    if not given.references:
        parser.error("name a file of references, before -i and -m.")
    if given.width < 0:
        parser.error("-w cannot be negative.")
    if (format := os.environ.get("SACREBLEU_FORMAT", "").lower()) in _FORMATS:
        given.format = format
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            text = _output(given)
    except TextgaugeError as error:
        print(f"error: {WithoutAdvice()(error.message)}", file=sys.stderr)
        return error.exit_status
    for warning in [] if given.quiet else caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    print(text)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
