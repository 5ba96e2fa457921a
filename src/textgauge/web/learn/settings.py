"""The same texts under the settings on which implementations differ."""

from statistics import fmean
from typing import NamedTuple, TypedDict

from textgauge.errors import InputError, counted
from textgauge.render.blocks import Cell, Number, Table
from textgauge.render.html.blocks import write_blocks
from textgauge.scoring.scores import evaluate
from textgauge.web.learn.limits import check_texts
from textgauge.web.responses import Body

_MOST_EXAMPLES = 50


class Setting(NamedTuple):
    words: str
    spec: str
    mean_of_examples: bool = False


_TOPICS = {
    "tokenizing": [
        Setting("BLEU, punctuation split off (13a)", "bleu:tokenize=13a"),
        Setting("BLEU, all Unicode punctuation too", "bleu:tokenize=intl"),
        Setting("BLEU, split at spaces only", "bleu:tokenize=none"),
        Setting("BLEU, Chinese characters split", "bleu:tokenize=zh"),
        Setting("BLEU, 13a in lower case", "bleu:tokenize=13a,lowercase=true"),
        Setting("ROUGE-1, letters of every script", "rouge1"),
        Setting("ROUGE-1, only a to z and digits", "rouge1:tokenize=ascii"),
    ],
    "stemming": [
        Setting("ROUGE-1, words as written", "rouge1"),
        Setting("ROUGE-1, stemmed", "rouge1:stem=true"),
        Setting("ROUGE-1, without stop words", "rouge1:stopwords=english"),
        Setting("ROUGE-1, both", "rouge1:stem=true,stopwords=english"),
    ],
    "smoothing": [
        Setting("BLEU, none", "bleu:smooth=none"),
        Setting("BLEU, a miss counts as 0.1", "bleu:smooth=floor"),
        Setting("BLEU, misses count as ½, ¼, ⅛", "bleu"),
        Setting("BLEU, add 1 from 2-grams up", "bleu:smooth=add-k"),
    ],
    "averaging": [
        Setting("BLEU, counts pooled", "bleu"),
        Setting("BLEU, mean of the lines' scores", "bleu", mean_of_examples=True),
        Setting("ROUGE-1, counts pooled (micro)", "rouge1:average=micro"),
        Setting("ROUGE-1, mean of the lines' scores (macro)", "rouge1"),
    ],
    "naming": [
        Setting("ROUGE-L, F1", "rougeL"),
        Setting("ROUGE-L, recall", "rougeL:part=recall"),
        Setting("ROUGE-Lsum, sentences not split", "rougeLsum:sentences=newline"),
        Setting("ROUGE-Lsum, split at punctuation", "rougeLsum:sentences=punctuation"),
    ],
}


class Pairs(Body):
    predictions: list[str]
    """Up to 50 texts to score."""
    references: list[str]
    """A right answer for each."""


class _Result(TypedDict):
    metric: str
    mean_of_examples: bool
    value: float | None
    signature: str
    warnings: list[str]


class SettingsAnswer(TypedDict):
    topics: dict[str, list[_Result]]
    html: dict[str, str]  # by topic


def settings(asked: Pairs) -> SettingsAnswer:
    check_texts(asked.predictions, "predictions", _MOST_EXAMPLES)
    check_texts(asked.references, "references", _MOST_EXAMPLES)
    if len(asked.predictions) != len(asked.references):
        cause = f"{counted(len(asked.predictions), 'candidate')} and {counted(len(asked.references), 'reference')}"
        raise InputError(f"there are {cause}.", fix="give a reference for each candidate, on the same line.")
    specs = list(dict.fromkeys(setting.spec for topic in _TOPICS.values() for setting in topic))
    scores = evaluate(specs, asked.predictions, asked.references, threads=1)

    def described(setting: Setting) -> _Result:
        score = scores[setting.spec]
        value = fmean(score.example_values) if setting.mean_of_examples else score.value
        return {
            "metric": setting.spec,
            "mean_of_examples": setting.mean_of_examples,
            "value": value,
            "signature": score.signature,
            "warnings": score.warnings,
        }

    def table(topic: str) -> str:
        rows: list[list[Cell]] = [
            [setting.words, Number(value["value"], True)]
            for setting, value in zip(_TOPICS[topic], topics[topic], strict=True)
        ]
        return write_blocks([Table("", ["setting", "score %"], rows)])

    topics = {topic: list(map(described, listed)) for topic, listed in _TOPICS.items()}
    return {"topics": topics, "html": {topic: table(topic) for topic in topics}}
