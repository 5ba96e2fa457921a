"""What the interfaces share: their input as plain lists, and scores whose warnings speak the caller's language."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.rows import Rows
from textgauge.core.score import Score
from textgauge.core.statistics import Statistics
from textgauge.core.text_input import TEXT
from textgauge.errors import InputError, shown, warn
from textgauge.messages import SpecOption, Wording
from textgauge.version import __version__

FEW = 64  # up to this many examples, scoring them one by one costs less than setting up a batch
# The peers score texts as they are: reasoning, decomposed letters and subword pieces included.
AS_GIVEN: Mapping[str, Any] = {"reasoning": "score", "normal_form": "keep", "subwords": "keep"}
_SCALARS = frozenset({str, int, float, bool, type(None)})


class ArgumentError(InputError, TypeError):
    """An argument that is unsupported or has the wrong shape. The peers raise a ValueError or a TypeError."""


class PeerWording(Wording):
    """`terms` has a peer's own for terms, and for options by name, in which {value} stands for the option's."""

    def spec_option(self, option: SpecOption) -> str:
        return self._terms.get(option.name, "{name}={value}").format(name=option.name, value=option.value or "")


def version_beside(peer_version: str) -> str:
    """The peer's version whose numbers the tests reproduce, marked (as PEP 440 allows) with who computed them."""
    return f"{peer_version}+textgauge.{__version__}"


def as_python(value: Any) -> Any:
    """A copy in which arrays and tensors, however deep, are lists and Python's own numbers."""
    if isinstance(value, list | tuple):
        return list(value) if set(map(type, value)) <= _SCALARS else list(map(as_python, value))
    return as_python(value.tolist()) if hasattr(value, "tolist") else value


def python_column(column: Any, name: str) -> list[Any]:
    values: list[Any] = as_python(as_list(column, name))
    return values


def listed_names(names: Any, place: str) -> list[Any]:
    """Names of metrics, which may come in a set or as a mapping's keys, as a column may not."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ArgumentError(f"{shown(names)} is not a list.", place=place, fix=f"give a list: [{shown(names)}].")
    return sorted(names, key=str) if isinstance(names, set | frozenset) else list(names)


def quiet_scores(metrics: Iterable[Metric], examples: Examples) -> list[Score]:
    """A score for each metric. Nothing is raised as a warning."""
    return [Score(statistics) for statistics in measure_all([(metric, examples) for metric in metrics])]


def warn_of(scores: Iterable[Score], wording: Mapping[str, str] = {}) -> None:
    """Raise the scores' warnings. `wording` replaces advice that names options which the caller does not have."""
    warn(PeerWording(wording)(message) for score in scores for message in score.warnings)


def scored(metric: Metric, predictions: Any, references: Any, wording: Mapping[str, str] = {}) -> Score:
    scores = quiet_scores([metric], Examples.of(predictions, references))
    warn_of(scores, wording)
    return scores[0]


def bleu_of_counts(
    metric: Metric, lengths: Sequence[float], matches: Sequence[float], totals: Sequence[float]
) -> Score:
    """BLEU from the lengths of the predictions and of the references, and the counts of each order."""
    return Score(Statistics(metric, Rows(np.array([[*lengths, *matches, *totals]], dtype=np.float64))))


def as_numpy(value: float | None) -> np.float64 | None:
    """For a number that the peer gives as NumPy's float, on which scripts call `item` or `round`."""
    return None if value is None else np.float64(value)


def each_number(score: Score, name: str = "value") -> list[float | None]:
    """`per_example`, for the value or a part."""
    values = np.full(score.n, None)
    if score.n_scored:
        rows = score.statistics.rows
        values[rows.scored] = score.metric.each(rows.scored_values)[name].tolist()
    return list(values)


def numbering(tokenize: Callable[[str], Iterable[Hashable]]) -> Callable[[str], str]:
    """A user's tokeniser as a rewriting of texts, in which each token is a number between spaces.

    Joining the tokens themselves would split one that holds a space, and lose an empty one.

    >>> numbering(lambda text: text.split(","))("New York,,New York")
    '0 1 0'
    """
    numbers: dict[Hashable, str] = {}

    def rewrite(text: str) -> str:
        tokens = tokenize(text)
        if type(tokens) is not list and (isinstance(tokens, str | Mapping) or not isinstance(tokens, Iterable)):
            fix = "return a list of tokens; for a Hugging Face tokenizer, that is what its method tokenize does."
            raise ArgumentError(f"it returned {shown(tokens)}.", place="tokenizer", fix=fix)
        return " ".join(
            [numbers.get(token) or numbers.setdefault(token, str(len(numbers))) for token in as_python(tokens)]
        )

    return rewrite


def rewritten(examples: Examples, rewrite: Callable[[str], str]) -> Examples:
    """These examples of text, checked, with every text rewritten."""
    pairs = TEXT.of(examples).map(rewrite)
    return Examples(pairs.predictions, [references for _, references in pairs])
