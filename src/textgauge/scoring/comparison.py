"""The result of `compare`: is a difference between systems real, and where does it come from?"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

from textgauge.arrays import Indices
from textgauge.core.score import Score, check_whole, resample
from textgauge.errors import InputError, counted, first_few, shown, suggest
from textgauge.results import Presentable
from textgauge.scoring.average_differences import difference_type
from textgauge.scoring.averages import RunAverage
from textgauge.scoring.difference import Changes, Difference, Plan, Test
from textgauge.scoring.evaluation import Evaluation, joins_data, named_warnings, systems_data, systems_warnings
from textgauge.scoring.ranking import Ranking, rank
from textgauge.stats.intervals import FEW_UNITS, check_level, too_few
from textgauge.stats.resampling import DEFAULT_RESAMPLES
from textgauge.stats.sign_test import drop_p_value
from textgauge.stats.significance import holm

if TYPE_CHECKING:
    from typing import TypeAlias, TypedDict

    from textgauge.data.joins import Join
    from textgauge.scoring.difference import DifferenceRecord
    from textgauge.scoring.evaluation import JoinsPart, SystemRecord
    from textgauge.scoring.ranking import RankingRecord

    _Differences: TypeAlias = dict[str, dict[str, DifferenceRecord]]  # by system and spec
    _Slices: TypeAlias = dict[str, dict[str, _Differences]]  # by field and value

    class _SetsPart(TypedDict, total=False):
        sets: dict[str, _Differences]
        slices_by_set: dict[str, _Slices]

    class ComparisonRecord(_SetsPart, JoinsPart):
        format: str
        baseline: str
        test: Test
        resamples: int
        systems: list[SystemRecord]
        differences: _Differences
        slices: _Slices
        ranking: RankingRecord
        warnings: list[str]


_TRIALS = 10_000

Swappable = Mapping[tuple[str, str], tuple[Score, Score]]  # by system and spec; see `Difference.run_test`


class Comparison(Mapping[str, Mapping[str, Difference]], Presentable):
    """`comparison[system][spec]` is a `Difference` from the baseline. `scores[system]` is each one's `Evaluation`.

    With several test sets, `sets[name]` is the comparison on one, and the differences here are of macro averages.

    Attributes:
        baseline: The name of the first system.
        slices: `slices[field][value]` is the comparison on one slice.
        ranking, warnings: The systems in order, with their ties; and what to beware of.
        regressions: The reasons for which `textgauge compare --fail-if-worse` would fail.

    >>> import textgauge as tg
    >>> comparison = tg.compare("mean", {"old": [0, 1] * 20, "new": [1, 1] * 20})
    >>> comparison.baseline, comparison.scores["new"]["mean"].value, comparison["new"]["mean"].delta
    ('old', 1.0, 0.5)
    """

    def __init__(
        self,
        scores: Mapping[str, Evaluation],
        plan: Plan,
        swappable: Swappable,
        streamed: Mapping[tuple[str, str], Changes] = {},
    ) -> None:
        self.scores = dict(scores)
        self.baseline, self.test, self.level = plan.baseline, plan.test, plan.level
        self._plan, self._swappable = plan, swappable
        self.slices: dict[str, dict[Any, Comparison]] = {}
        self.sets: dict[str, Comparison] = {}
        self.joins: list[Join] | None = None  # how the files were paired, where it comes from files
        before = scores[plan.baseline]
        self._differences = {
            name: {
                spec: difference_type(score)(name, spec, score, after[spec], plan, streamed.get((name, spec)))
                for spec, score in before.items()
            }
            for name, after in scores.items()
            if name != plan.baseline
        }
        resample([score for evaluation in scores.values() for score in evaluation.values()], plan.resamples)
        for spec in before:
            family = [differences[spec] for differences in self._differences.values()]
            for difference in family:
                difference.p_value = difference.run_test(swappable.get((difference.system_name, spec)))
            for difference, adjusted in zip(family, holm([difference.p_value for difference in family]), strict=True):
                difference.p_adjusted = adjusted
        self.warnings = list(dict.fromkeys([*systems_warnings(scores), *self._cautions()]))

    def take(self, indices: Indices) -> "Comparison":
        scores = {name: evaluation.take(indices) for name, evaluation in self.scores.items()}
        swappable = {
            key: (before.take(indices), after.take(indices)) for key, (before, after) in self._swappable.items()
        }
        return Comparison(scores, self._plan, swappable)

    @property
    def detect(self) -> float | None:
        """The size of difference whose need of examples the results give."""
        return self._plan.detect

    def add_sets(self, sets: dict[str, "Comparison"]) -> None:
        self.sets = sets
        cautions = named_warnings({f"set {name}": test_set._cautions() for name, test_set in sets.items()})
        self.warnings = list(dict.fromkeys([*systems_warnings(self.scores), *cautions]))

    def to_swap(self, system: str, spec: str) -> tuple[Score, Score]:
        """The baseline's score and this system's, as the randomisation test mixes them."""
        return self._swappable.get((system, spec)) or (self.scores[self.baseline][spec], self.scores[system][spec])

    def add_slices(self, field: str, slices: dict[Any, "Comparison"]) -> None:
        self.slices[field] = slices
        if small := [
            str(value) for value, sliced in slices.items() if sliced.differences[0].system.units.count < FEW_UNITS
        ]:
            named = f"{counted(len(small), 'slice')} of {field} ({first_few(small)})"
            self.warnings.append(f"{named} with under {FEW_UNITS} examples or clusters: their p-values are rough.")

    def __getitem__(self, system: str) -> Mapping[str, Difference]:
        if system == self.baseline:
            raise KeyError(f"{system!r} is the baseline; its own scores are in .scores[{system!r}]")
        if str(system) not in self._differences:
            raise KeyError(f"{system!r} was not compared; {suggest(str(system), self._differences)}")
        return self._differences[str(system)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    @property
    def differences(self) -> list[Difference]:
        return [difference for by_spec in self.values() for difference in by_spec.values()]

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self.scores, self.level)

    @property
    def regressions(self) -> list[str]:
        """Why a gate fails: a system is worse than the baseline under some metric, could not be tested, or is
        unscored significantly more often.

        A gain on one test set does not excuse a loss on another, so each set counts too, corrected for their number.
        """
        reasons = [
            difference.sentence()
            for difference in self.differences
            if difference.verdict == "worse" or difference.p_adjusted is None
        ]
        return [*reasons, *self.hidden_losses()]

    def hidden_losses(self, *, percent: bool = False) -> list[str]:
        """The `regressions` that the overall verdicts do not show. `percent` is as for `Difference.sentence`."""
        reasons = []
        for difference in self.differences:
            # The test sees only the examples that both have a score for, so failing on the others must not pass.
            sides = (self.scores[name][difference.spec] for name in (self.baseline, difference.system_name))
            lost, gained = (score.n_scored - difference.n_paired for score in sides)
            if lost > gained and drop_p_value(lost, gained) <= (1 - self.level) / 2:
                reasons.append(
                    f"{difference.system_name} has no {difference.spec} score for {counted(lost, 'example')} "
                    f"that {self.baseline} has one for."
                )
        if len(self.sets) < 2:
            return reasons
        for average in self.differences:
            by_set = {name: test_set[average.system_name][average.spec] for name, test_set in self.sets.items()}
            adjusted = holm([difference.p_adjusted for difference in by_set.values()])
            for (name, difference), p_value in zip(by_set.items(), adjusted, strict=True):
                if difference.verdict == "worse" and p_value is not None and p_value <= 1 - self.level:
                    reasons.append(f"On {name}, {difference.sentence(percent=percent)}")
        return reasons

    def _cautions(self) -> Iterator[str]:
        draws = self._plan.resamples if self.test == "bootstrap" else self._plan.trials
        if self._plan.systems / (draws + 1) > 1 - self.level:
            yield f"with only {draws} resamples no difference can be significant. Use more, or leave the number out."
        firsts = {name: next(iter(evaluation.values())) for name, evaluation in self.scores.items()}
        if lone := [name for name, score in firsts.items() if isinstance(score, RunAverage) and len(score.runs) == 1]:
            yield (
                f"there is only one run of {', '.join(lone)}. A lone run is taken to vary as the other system's runs "
                "do; between two lone runs, the test counts only the examples."
            )
        for difference in self.differences:
            score = difference.system
            if score.clusters is None and score.units.count < FEW_UNITS:
                yield too_few(score.units.count, "example")
            if difference.n_paired < (size := self.scores[self.baseline].n):
                paired = f"{difference.n_paired} of {size}"
                yield f"{difference.spec}: {difference.system_name} is compared on {paired}, those scored in both."

    def _differences_dict(self) -> "_Differences":
        return {
            name: {spec: difference.to_dict() for spec, difference in by_spec.items()} for name, by_spec in self.items()
        }

    def _slices_dict(self) -> "_Slices":
        return {
            field: {str(value): sliced._differences_dict() for value, sliced in groups.items()}
            for field, groups in self.slices.items()
        }

    def _sets_dict(self) -> "_SetsPart":
        if not self.sets:
            return {}
        return {
            "sets": {name: test_set._differences_dict() for name, test_set in self.sets.items()},
            "slices_by_set": {name: test_set._slices_dict() for name, test_set in self.sets.items() if test_set.slices},
        }

    def to_dict(self) -> "ComparisonRecord":
        """The comparison as strict JSON values."""
        return {
            "format": "textgauge.comparison/1",
            "baseline": self.baseline,
            "test": self.test,
            "resamples": self._plan.resamples if self.test == "bootstrap" else self._plan.trials,
            "systems": systems_data(self.scores, self.level),
            "differences": self._differences_dict(),
            "slices": self._slices_dict(),
            **self._sets_dict(),
            "ranking": self.ranking.to_dict(),
            "warnings": self.warnings,
            **joins_data(self.joins),
        }

    def __repr__(self) -> str:
        lines = list(map(repr, self.differences))
        for name, test_set in self.sets.items():
            lines += [f"set {name}", *(f"  {difference!r}" for difference in test_set.differences)]
        return "\n".join(lines)


def plan_of(names: list[str], test: str, level: float, resamples: int | None) -> Plan:
    if len(names) < 2:
        fix = "give the baseline and at least one other."
        raise InputError(f"there is {counted(len(names), 'system')} to compare.", place="systems", fix=fix)
    spelled = next((known for known in get_args(Test) if known == str(test).replace("isation", "ization")), None)
    if spelled is None:
        raise InputError(f"there is no test {shown(test)}.", place="test", fix=suggest(str(test), get_args(Test)))
    others, level = len(names) - 1, check_level(level)
    if resamples is not None:
        resamples = check_whole(resamples, "resamples", 2)
    # Enough that the smallest possible p-value is still significant after Holm's correction.
    least = min(int(4 * others / (1 - level)), 100_000)
    draws = resamples or max(DEFAULT_RESAMPLES, least)
    return Plan(names[0], others, spelled, level, draws, resamples or max(_TRIALS, least))
