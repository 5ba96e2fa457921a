"""What the calculator takes: as much as it can answer in seconds. The library's own limits allow minutes."""

from collections.abc import Collection

from textgauge.core.metric import Metric
from textgauge.scoring.calculator.pairs import is_quadratic, units_to_explain
from textgauge.web.problems import TooLargeError

MOST_TEXTS = 50
LONGEST_TEXT = 100_000
_MOST_READ = 50_000_000  # characters, counted again for each pair and metric
_MOST_COMPARED = 2 * LONGEST_TEXT**2  # the candidates' characters times the references', for each quadratic metric
_MOST_BY_SENTENCE = 10**9  # the candidates' characters times the references' sentences, for each ROUGE-Lsum
_MOST_ROWS = 5000
_MOST_EXPLAINED = 250_000  # units
_MOST_IN_PDF = 250_000  # characters
_SENTENCE_ENDS = "\n.!?。！？"
_LARGER = "use the Data sets page, which takes files of any length."


def check_texts(candidates: list[str], references: list[str]) -> None:
    for side, texts in (("candidates", candidates), ("references", references)):
        if len(texts) > MOST_TEXTS:
            raise TooLargeError(f"the calculator takes {MOST_TEXTS}, not {len(texts)}.", place=side, fix=_LARGER)
        for number, text in enumerate(texts, 1):
            if len(text) > LONGEST_TEXT:
                cause = f"the calculator takes {LONGEST_TEXT:,} characters, not {len(text):,}."
                raise TooLargeError(cause, place=f"{side.removesuffix('s')} {number}", fix=_LARGER)


def check_work(metrics: Collection[Metric], candidates: list[str], references: list[str], mode: str) -> None:
    rows = len(candidates) * len(metrics) * (len(references) if mode == "individual" else 1)
    if rows > _MOST_ROWS:
        raise TooLargeError(f"this would be {rows:,} rows.", fix=f"choose fewer metrics or texts: {_MOST_ROWS:,} fit.")
    ours, theirs = sum(map(len, candidates)), sum(map(len, references))
    read = (ours * len(references) + theirs * len(candidates)) * len(metrics)
    compared = ours * theirs * max(sum(map(is_quadratic, metrics)), 1)
    sentences = sum(text.count(end) for text in references for end in _SENTENCE_ENDS)
    by_sentence = ours * sentences * sum(each.name == "rougeLsum" for each in metrics)
    if read > _MOST_READ or compared > _MOST_COMPARED or by_sentence > _MOST_BY_SENTENCE:
        fix = f"choose fewer metrics or texts, or {_LARGER}"
        raise TooLargeError("together these texts are too long to score as you type.", fix=fix)


def check_explained(metric: Metric, candidate: str, references: list[str]) -> None:
    check_texts([candidate], references)
    units = sum(units_to_explain(metric, text) for text in references)
    if units + len(references) * units_to_explain(metric, candidate) > _MOST_EXPLAINED:
        fix = "choose another metric or a single reference, or shorten the texts."
        raise TooLargeError(f"these texts are too long to list every match of {metric.name}.", fix=fix)


def check_printed(texts: list[str]) -> None:
    if (size := sum(map(len, texts))) > _MOST_IN_PDF:
        cause = f"the texts have {size:,} characters, and a PDF holds up to {_MOST_IN_PDF:,}."
        raise TooLargeError(cause, fix="download HTML, CSV or JSON.")
