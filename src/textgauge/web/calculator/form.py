"""What the calculator is asked: texts, metrics and preprocessing, and the specs that they come to.

It takes as much as it can answer in seconds. The library's own limits allow minutes.
"""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from pydantic import Field

from textgauge.core import registry
from textgauge.core.metric import Metric
from textgauge.core.spec import parse_spec
from textgauge.errors import InputError
from textgauge.scoring.calculator.calculation import USUAL_METRICS, Average, Calculation, Mode, calculate_with
from textgauge.scoring.calculator.pairs import is_quadratic, reads_contexts, units_to_explain
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.problems import TooLargeError
from textgauge.web.responses import Body

_SEPARATOR = re.compile(r"^[^\S\n]*\|\|\|[^\S\n]*$", re.MULTILINE)
_BLEU_TOKENIZERS = {"unicode": "intl", "whitespace": "none", "char": "char"}
_WER_TOKENIZERS = {"whitespace": "none", "char": "char"}

Texts = str | list[str]

MOST_TEXTS = 50
LONGEST_TEXT = 100_000
_MOST_READ = 50_000_000  # characters, counted again for each pair and metric
_MOST_COMPARED = 2 * LONGEST_TEXT**2  # the candidates' characters times the references', for each quadratic metric
_MOST_BY_SENTENCE = 10**9  # the candidates' characters times the references' sentences, for each ROUGE-Lsum
_MOST_CHECKED = 20_000  # characters of the candidates, whose every claim goes through a model
_MOST_ROWS = 5000
_MOST_EXPLAINED = 250_000  # units
_MOST_IN_PDF = 250_000  # characters
_SENTENCE_ENDS = "\n.!?。！？"
_LARGER = "use the Data sets page, which takes files of any length."


def split_texts(given: Texts) -> list[str]:
    r"""A list is taken as it is. A separator at either end, as while typing, adds no empty text.

    >>> split_texts("a\r\n ||| \r\nb ||| c\n|||\n")
    ['a', 'b ||| c']
    """
    if not isinstance(given, str):
        return given
    texts = [piece.strip() for piece in _SEPARATOR.split(re.sub(r"\r\n?", "\n", given).lstrip("\ufeff"))]
    filled = [index for index, text in enumerate(texts) if text]
    return texts[filled[0] : filled[-1] + 1] if filled else []


class Form(Body):
    candidates: Texts
    """A list, or one text in which a line holding only `|||` separates them."""
    references: Texts = Field([])
    """The same. Each candidate is scored against all of them. Faithfulness needs none."""
    contexts: Texts = Field([])
    """The same. The source that faithfulness checks each candidate's claims against."""
    metrics: list[str] = Field(list(USUAL_METRICS), max_length=30)
    """Specs. An option in a spec wins over the settings below."""
    lowercase: bool | None = None
    """Ignore letter case, in ROUGE, BLEU, chrF, TER, WER and CER. Default: what each of them usually does."""
    no_punct: bool = False
    """Delete punctuation, in WER and CER."""
    tokenize: Literal["unicode", "ascii", "whitespace", "char"] | None = None
    """For ROUGE. BLEU takes the nearest of its own, except for ascii; METEOR takes whitespace, and WER char too."""
    stem: bool = False
    """For ROUGE."""
    stopwords: bool | list[str] = False
    """Drop English stop words, or these, in ROUGE and MoverScore."""
    lang: str | None = None
    """The language of the texts, which picks tokenisers, stemmers and models."""
    sentences: Literal["auto", "newline", "punctuation"] = "auto"
    """Where sentences end, for ROUGE-Lsum. `auto` is punctuation if no reference has a line break."""
    beta: float = Field(1, ge=0, le=1000)
    """How many times more recall counts than precision, in ROUGE."""
    skip: int | None = Field(None, ge=0)
    """The most words between the two of a pair, in ROUGE-S and ROUGE-SU. Default: no limit."""
    mode: Mode = "best"
    """A row for each candidate's best reference, for the average over them, or for each individual one."""
    average: Average = "macro"
    """The mean of the rows' scores, or their counts pooled."""

    def _options(self, name: str) -> dict[str, object]:
        """The settings under this metric's own names. None leaves its default."""
        stopwords = tuple(self.stopwords) if isinstance(self.stopwords, list) else self.stopwords
        if name.startswith("rouge"):
            shared = {key: getattr(self, key) for key in ("lowercase", "tokenize", "stem", "beta", "skip")}
            return {**shared, "stopwords": stopwords, "sentences": self.sentences if name == "rougelsum" else None}
        error_rate: dict[str, object] = {"lowercase": self.lowercase, "no_punct": self.no_punct}
        by_name: dict[str, dict[str, object]] = {
            "bleu": {"lowercase": self.lowercase, "tokenize": _BLEU_TOKENIZERS.get(self.tokenize or "")},
            "chrf": {"lowercase": self.lowercase},
            "ter": {"case_sensitive": None if self.lowercase is None else not self.lowercase},
            "meteor": {"tokenize": "whitespace" if self.tokenize == "whitespace" else None},
            "wer": {**error_rate, "tokenize": _WER_TOKENIZERS.get(self.tokenize or "")},
            "cer": error_rate,
            "moverscore": {"stopwords": stopwords},
        }
        return by_name.get(name.removesuffix("++"), {})

    def _metric(self, given: str) -> Metric:
        parsed = parse_spec(given)
        entry = registry.find(parsed.name)
        taken = {key.lower() for key in (*parsed.options, *entry.presets)}
        options = self._options(entry.name.lower()) | {"lang": self.lang or None}
        if entry.name not in ("rougeS", "rougeSU"):
            options.pop("skip", None)
        chosen = {key: value for key, value in options.items() if value is not None and key not in taken}
        return registry.build(given, chosen)

    def calculated(self, allowed: AllowedMetrics) -> Calculation:
        candidates, references = split_texts(self.candidates), split_texts(self.references)
        contexts = split_texts(self.contexts)
        check_texts(candidates, references, contexts)
        if not self.metrics:
            raise InputError("no metric is chosen.", fix="choose at least one.")
        metrics = {str(metric): metric for metric in (self._metric(allowed.spec(spec)) for spec in self.metrics)}
        check_work(metrics.values(), candidates, references, self.mode)
        return calculate_with(metrics, candidates, references, self.mode, self.average, contexts)


def check_texts(candidates: list[str], references: list[str], contexts: Sequence[str] = ()) -> None:
    for side, texts in (("candidates", candidates), ("references", references), ("sources", contexts)):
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
    if ours > _MOST_CHECKED and any(map(reads_contexts, metrics)):
        cause = f"the calculator checks the claims in {_MOST_CHECKED:,} characters, not {ours:,}."
        raise TooLargeError(cause, place="candidates", fix=_LARGER)
    read = (ours * len(references) + theirs * len(candidates)) * len(metrics)
    compared = ours * theirs * max(sum(map(is_quadratic, metrics)), 1)
    sentences = sum(text.count(end) for text in references for end in _SENTENCE_ENDS)
    by_sentence = ours * sentences * sum(metric.name == "rougeLsum" for metric in metrics)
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
