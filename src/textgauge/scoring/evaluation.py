"""The result of several metrics on one system, whole and in slices."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import aligned, cluster_codes
from textgauge.core.score import Score, prepare_intervals
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError, InputError, first_few, shown, suggest
from textgauge.grouping import grouped
from textgauge.messages import Message
from textgauge.results import Presentable
from textgauge.scoring.set_languages import SetLanguage

if TYPE_CHECKING:
    from typing import TypeAlias, TypedDict

    from textgauge.core.score import ScoreRecord
    from textgauge.data.joins import Join, JoinRecord

    _Scores: TypeAlias = dict[str, ScoreRecord]  # by spec
    _Slices: TypeAlias = dict[str, dict[str, _Scores]]  # by field and value

    class _LanguageRecord(TypedDict):
        language: str | None
        source: str

    class JoinsPart(TypedDict, total=False):
        joins: list[JoinRecord]

    class _SetsPart(TypedDict, total=False):
        sets: dict[str, _Scores]
        slices_by_set: dict[str, _Slices]
        languages: dict[str, _LanguageRecord]
        shared_sets: list[list[str]]

    class EvaluationRecord(_SetsPart, JoinsPart):
        n: int
        scores: _Scores
        slices: _Slices
        warnings: list[str]

    class SystemRecord(EvaluationRecord):
        name: str


_WHICH_EXAMPLES = re.compile(r" in \d+ of \d+ examples \(.*?\);")
_SYSTEMS_SPELLED_OUT = 3

MISSING = "(missing)"

Slicing = dict[str, dict[Any, Indices]]


class Evaluation(Mapping[str, Score], Presentable):
    """Scores keyed by the spec as given. `slices[field][value]` is the evaluation of one slice.

    With several test sets, `sets[name]` is the evaluation of one, and the scores here are their macro averages.

    >>> import textgauge as tg
    >>> result = tg.evaluate(["exact_match", "rouge1"], ["red cat", "red dog"], ["red cat", "big dog"])
    >>> {spec: score.value for spec, score in result.items()}
    {'exact_match': 0.5, 'rouge1': 0.75}
    """

    def __init__(self, scores: Mapping[str, Score], slices: Mapping[str, dict[Any, "Evaluation"]] = {}) -> None:
        self._scores = dict(scores)
        self.n = next(iter(scores.values())).n
        self.warnings = list(dict.fromkeys(message for score in scores.values() for message in score.warnings))
        self.slices: dict[str, dict[Any, Evaluation]] = dict(slices)
        self.sets: dict[str, Evaluation] = {}
        self.languages: dict[str, SetLanguage] = {}  # of the sets that have one
        self.shared_sets: list[list[str]] = []  # those that hold the same examples, and so are resampled together
        self.joins: list[Join] | None = None  # how the files were paired, where it comes from files
        self.warnings += self._slice_warnings()

    def add_sets(
        self, sets: dict[str, "Evaluation"], languages: Mapping[str, SetLanguage], shared: list[list[str]]
    ) -> None:
        self.sets, self.languages, self.shared_sets = sets, dict(languages), shared
        self.warnings += [found.warning for found in languages.values() if found.warning]

    @property
    def notes_on_sets(self) -> list[str]:
        """What was chosen for the user."""
        notes = [
            f"{', '.join(names)} share their examples, so they are resampled together." for names in self.shared_sets
        ]
        sources = {"given": "as given", "name": "from its name"}
        for name, found in self.languages.items():
            how = "since the languages extra is missing" if found.warning else sources[found.source]
            notes.append(f"The language of {name} is {found.language or 'none'}, {how}.")
        return notes

    def sliced(self, slicing: Slicing) -> "Evaluation":
        slices = {
            field: {value: self.take(group) for value, group in groups.items()} for field, groups in slicing.items()
        }
        return Evaluation(self, slices)

    def _slice_warnings(self) -> list[str]:
        said: dict[tuple[str, str], dict[str, None]] = {}
        for field, groups in self.slices.items():
            for value, group in groups.items():
                for score in group.values():
                    if caution := score.slice_caution:
                        said.setdefault((field, caution), {})[str(value)] = None
        return [
            Message(f"in {len(values)} of {len(self.slices[field])} slices by {field} ({first_few(values)}), ", caution)
            for (field, caution), values in said.items()
        ]

    def take(self, indices: Indices) -> "Evaluation":
        return Evaluation({spec: score.take(indices) for spec, score in self.items()})

    def __getitem__(self, spec: str) -> Score:
        if spec not in self._scores:
            raise KeyError(f"{spec!r} was not evaluated; {suggest(str(spec), self._scores)}")
        return self._scores[spec]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def _scores_dict(self, level: float) -> "_Scores":
        prepare_intervals(self.values())
        return {spec: score.to_dict(level) for spec, score in self.items()}

    def to_dict(self, level: float = 0.95) -> "EvaluationRecord":
        """The scores and slices as strict JSON values."""
        return {
            "n": self.n,
            "scores": self._scores_dict(level),
            "slices": self._slices_dict(level),
            **self._sets_dict(level),
            "warnings": self.warnings,
            **joins_data(self.joins),
        }

    def _sets_dict(self, level: float) -> "_SetsPart":
        if not self.sets:
            return {}
        sets, languages = self.sets.items(), self.languages.items()
        return {
            "sets": {name: test_set._scores_dict(level) for name, test_set in sets},
            "slices_by_set": {name: test_set._slices_dict(level) for name, test_set in sets if test_set.slices},
            "languages": {name: {"language": found.language, "source": found.source} for name, found in languages},
            "shared_sets": self.shared_sets,
        }

    def _slices_dict(self, level: float) -> "_Slices":
        return {
            field: {str(value): sliced._scores_dict(level) for value, sliced in groups.items()}
            for field, groups in self.slices.items()
        }

    def __repr__(self) -> str:
        lines = [repr(score) for score in self.values()]
        for name, test_set in self.sets.items():
            lines += [f"set {name}", *(f"  {score!r}" for score in test_set.values())]
        lines += self.notes_on_sets
        for field, groups in self.slices.items():
            for value, sliced in groups.items():
                lines += [f"{field} = {value}", *(f"  {score!r}" for score in sliced.values())]
        return "\n".join(lines)


def joins_data(joins: "Iterable[Join] | None") -> "JoinsPart":
    return {} if joins is None else {"joins": [join.to_dict() for join in joins]}


def systems_data(evaluations: Mapping[str, Evaluation], level: float) -> "list[SystemRecord]":
    return [{"name": name, **evaluation.to_dict(level)} for name, evaluation in evaluations.items()]


def systems_warnings(evaluations: Mapping[str, Evaluation]) -> list[str]:
    return named_warnings({name: evaluation.warnings for name, evaluation in evaluations.items()})


def named_warnings(by_name: Mapping[str, Iterable[str]]) -> list[str]:
    """The warnings of systems, sets or runs, each kind once. One that does not hold for all alike says whose it is."""
    kinds = grouped(
        (_WHICH_EXAMPLES.sub("", warning), (name, warning))
        for name, given in by_name.items()
        for warning in dict.fromkeys(given)
    )
    warnings: list[str] = []
    for said in kinds.values():
        names, texts = (list(dict.fromkeys(column)) for column in zip(*said, strict=True))
        named = [Message(name, ": ", warning) for name, warning in said]
        if len(said) == len(by_name) * len(texts):
            warnings += texts
        elif len(names) <= _SYSTEMS_SPELLED_OUT:
            warnings += named
        else:
            warnings.append(Message(named[0], f" Likewise {', '.join(names[1:])}; the JSON has their counts."))
    return warnings


def slicing(by: Any, size: int) -> Slicing:
    """Field -> value -> examples. `by` is one column, named "group", or a mapping of names to columns."""
    if by is None:
        return {}
    if not isinstance(by, Mapping):
        return {"group": _groups(aligned(by, "by", size), "by")}
    return {str(name): _groups(aligned(column, f"by[{name!r}]", size), f"by[{name!r}]") for name, column in by.items()}


def _groups(column: list[Any], name: str) -> dict[Any, Indices]:
    """A list of tags puts an example in each of their slices. One with no value gets a slice too: none is lost."""
    if set(map(type, column)) in ({str}, {int}):  # the usual column meets no Python loop
        codes = cluster_codes(column, len(column))
        assert codes is not None
        in_turn = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return dict(zip(dict.fromkeys(column), in_turn, strict=True))
    groups: dict[Any, list[int]] = {}
    for index, entry in enumerate(column):
        tags = list(entry) if isinstance(entry, list | tuple | set | frozenset | np.ndarray) else [entry]
        for tag in tags or [None]:
            if not isinstance(tag, Hashable):
                fix = "slice by a text, a number, or a list of them."
                raise ExampleError(f"{shown(tag)} does not name a slice.", name, index, fix=fix)
            members = groups.setdefault(MISSING if is_missing(tag) else tag, [])
            if not members or members[-1] != index:
                members.append(index)
    refuse_twins(groups, name)
    return {tag: np.array(members, dtype=np.intp) for tag, members in groups.items()}


def refuse_twins(tags: Iterable[Any], name: str) -> None:
    spelled: dict[str, object] = {}
    for tag in tags:
        if (twin := spelled.setdefault(str(tag), tag)) is not tag:
            cause = f"{twin!r} and {tag!r} would be two slices of one name."
            raise InputError(cause, place=name, fix="use one type throughout.")
