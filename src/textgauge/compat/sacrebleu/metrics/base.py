"""What sacrebleu's metrics share: reading reference streams, scoring them, the bootstrap, and how results print."""

import json
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from textgauge.compat.bridge import FEW, ArgumentError, scored, version_beside
from textgauge.core import score as scores
from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.rows import Places
from textgauge.core.text_input import TEXT
from textgauge.errors import InputError, counted, shown, warn
from textgauge.kernels.overlap import OURS
from textgauge.metrics.overlap.base import EMPTY_PREDICTION
from textgauge.metrics.overlap.bleu import Bleu
from textgauge.metrics.overlap.chrf import Chrf
from textgauge.metrics.overlap.ter import Ter
from textgauge.stats.resampling import DEFAULT_SEED

VERSION = version_beside("2.6.0")

References: TypeAlias = Sequence[str | None]  # of one hypothesis
Streams: TypeAlias = Sequence[Sequence[str | None]]  # each has one reference, or None, for every hypothesis

_SEED_VARIABLE = "SACREBLEU_SEED"
_TAIL = 40  # one resample in this many lies beyond each end of a 95% interval
_LAYOUT = "give a list of streams, each with one reference for every hypothesis"
_WORDING = {"reference_layout": _LAYOUT}


class Score:
    def __init__(self, name: str, score: float) -> None:
        self.name = name
        self.score = score
        # The bootstrap's mean and half its interval's width. Scripts read them under these names.
        self._mean = self._ci = -1.0

    @property
    def _verbose(self) -> str:
        return ""

    def format(self, width: int = 2, score_only: bool = False, signature: str = "", is_json: bool = False) -> str:
        score, mean, margin = (f"{number:.{width}f}" for number in (self.score, self._mean, self._ci))
        confidence = f"μ = {mean} ± {margin}" if self._mean > 0 else ""
        figure = f"{score} ({confidence})" if confidence else score
        if score_only:
            return figure
        if not is_json:
            title = f"{self.name}|{signature}" if signature else self.name
            return f"{title} = {figure} {self._verbose}".rstrip()
        fields: dict[str, object] = {"name": self.name, "score": float(score), "signature": str(signature)}
        if confidence:
            fields |= {"confidence_mean": float(mean), "confidence_var": float(margin), "confidence": confidence}
        if self._verbose:
            fields["verbose_score"] = self._verbose
        fields.update(pair.partition(":")[::2] for pair in str(signature).split("|") if pair)
        return json.dumps(fields, indent=1, ensure_ascii=False)

    def __repr__(self) -> str:
        return self.format()


class Signature:
    """`info` holds the fields; those that are None are not shown."""

    def __init__(self, info: Mapping[str, object], short_names: Mapping[str, str]) -> None:
        self.info = {"version": VERSION, **info}
        self._short_names = {"version": "v", "nrefs": "#", "seed": "rs", **short_names}

    def update(self, key: str, value: object) -> None:
        self.info[key] = value

    def format(self, short: bool = False) -> str:
        names = self._short_names if short else {}
        return "|".join(
            f"{names.get(key, key)}:{('yes' if value else 'no') if isinstance(value, bool) else value}"
            for key in sorted(self.info, key="version".__eq__)
            if (value := self.info[key]) is not None
        )

    def __repr__(self) -> str:
        return self.format()


Result = TypeVar("Result", bound=Score)


class Metric(ABC, Generic[Result]):
    """The options are plain attributes, as in sacrebleu, and are read at each call."""

    _short_names: ClassVar[Mapping[str, str]]
    _wording: ClassVar[Mapping[str, str]] = {}

    def __init__(self, references: Streams | None) -> None:
        _ = self._metric  # a bad option should fail now
        self.num_refs: int | None = None  # -1 where it varies
        self.n_bootstrap: int | None = None
        self.seed: str | None = None
        self._references = None if references is None else self._counted(_by_example(references))

    @property
    @abstractmethod
    def _metric(self) -> Bleu | Chrf | Ter: ...

    @abstractmethod
    def _result(self, value: float, parts: Mapping[str, Any]) -> Result: ...

    @abstractmethod
    def _of_sums(self, metric: Any, sums: Sequence[float], longest: int) -> Result | None:
        """The result from the summed rows of `metric.row_of`, and the longest hypothesis's length. None declines."""

    @abstractmethod
    def _signed(self) -> dict[str, object]:
        """The fields of the signature that are this metric's own."""

    def sentence_score(self, hypothesis: str, references: References) -> Result:
        if not isinstance(hypothesis, str):
            fix = "give one string; for several, use the corpus function."
            raise ArgumentError(f"{shown(hypothesis)} is not a text.", place="hypothesis", fix=fix)
        if isinstance(references, str):
            raise ArgumentError("this is one string.", place="references", fix="put it in a list: [reference].")
        return self._score_groups([hypothesis], [as_list(references, "references")])

    def corpus_score(self, hypotheses: Sequence[str], references: Streams | None, n_bootstrap: int = 1) -> Result:
        """With `references=None`, those of the constructor are used."""
        texts = as_list(hypotheses, "hypotheses")
        groups = self._references if references is None else _by_example(references)
        if groups is None:
            raise ArgumentError("there are none.", place="references", fix="give them here, or to the constructor.")
        if len(groups) != len(texts):
            raise InputError(
                f"each stream has {counted(len(groups), 'reference')}, "
                f"for {counted(len(texts), 'hypothesis', 'hypotheses')}.",
                place="references",
                fix=f"{_LAYOUT}; from a list of references for each hypothesis, pass list(zip(*references)).",
            )
        return self._score_groups(texts, groups, n_bootstrap)

    def _score_groups(self, hypotheses: list[str], groups: list[Any], n_bootstrap: int = 1) -> Result:
        """Score hypotheses that each have a reference, or a list of them."""
        groups = self._counted(groups)
        self.n_bootstrap = self.seed = None
        if 0 < len(groups) <= FEW and n_bootstrap <= 1 and (result := self._score_few(hypotheses, groups)):
            return result
        score = scored(self._metric, hypotheses, groups, {**_WORDING, **self._wording})
        assert score.value is not None, "these metrics are defined on all texts"
        result = self._result(score.value, score.parts)
        if n_bootstrap > 1:
            self.n_bootstrap, self.seed = n_bootstrap, os.environ.get(_SEED_VARIABLE, str(DEFAULT_SEED)).lower()
            values = 100 * np.sort(scores.resample([score], n_bootstrap, _seed(self.seed))[0])
            outside = n_bootstrap // _TAIL
            result._mean, result._ci = float(values.mean()), float(values[-1 - outside] - values[outside]) / 2
        return result

    def _score_few(self, hypotheses: list[str], groups: list[Any]) -> Result | None:
        """The same without arrays, which would cost more than sacrebleu does. None leaves it to them."""
        metric, rows, lengths = self._metric, [], []
        for hypothesis, group in zip(hypotheses, groups, strict=True):
            if not ((pairs := metric.fast_counts(hypothesis, group, True)) and (row := metric.row_of(pairs))):
                return None
            rows.append(row)
            lengths.append(pairs[0][OURS])
        if len(rows) > 1 and self.num_refs != 1 and TEXT.cautions(Examples(hypotheses, groups)):
            return None
        sums = rows[0] if len(rows) == 1 else [sum(column) for column in zip(*rows, strict=True)]
        result = self._of_sums(metric, sums, int(max(lengths)))
        if result and 0 in lengths:
            empty = Places().describe(np.flatnonzero(np.equal(lengths, 0)), len(rows))
            warn([f"{EMPTY_PREDICTION.problem} in {empty}; {EMPTY_PREDICTION.advice}"])
        return result

    def _counted(self, groups: list[Any]) -> list[Any]:
        """The groups without their None, with their size noted for the signature."""
        if set(map(type, groups)) == {str}:
            self.num_refs = 1
            return groups
        lists = (group if isinstance(group, list | tuple) else [group] for group in groups)
        groups = [[text for text in group if text is not None] for group in lists]
        sizes = set(map(len, groups))
        self.num_refs = sizes.pop() if len(sizes) == 1 else -1
        return groups

    def get_signature(self) -> Signature:
        if self.num_refs is None:
            fix = "score something first, or give references= to the constructor."
            raise InputError("the number of references is not known yet.", place="get_signature", fix=fix)
        run = {"nrefs": "var" if self.num_refs == -1 else self.num_refs, "bs": self.n_bootstrap, "seed": self.seed}
        return Signature(run | self._signed(), self._short_names)


def _seed(setting: str) -> int:
    if setting != "none" and not setting.isdecimal():
        raise InputError(f'"{setting}" is not a seed.', place=_SEED_VARIABLE, fix="give a whole number, or None.")
    return secrets.randbits(64) if setting == "none" else int(setting)


def _by_example(references: Streams) -> list[Any]:
    given = [] if isinstance(references, str) else as_list(references, "references")
    if not given or any(isinstance(stream, str) for stream in given):
        fix = f"{_LAYOUT}: [references] if there is one."
        raise ArgumentError(f"{shown(references)} is not a list of streams.", place="references", fix=fix)
    streams = [as_list(stream, f"references[{number}]") for number, stream in enumerate(given)]
    for number, stream in enumerate(streams):
        if len(stream) != len(streams[0]):
            raise InputError(
                f"this stream has {counted(len(stream), 'reference')}, but the first has {len(streams[0])}.",
                place=f"references[{number}]",
                fix=f"{_LAYOUT}, and None where a stream lacks one.",
            )
    if len(streams) == 1 and set(map(type, streams[0])) == {str}:
        return streams[0].copy()
    return list(zip(*streams, strict=True))
