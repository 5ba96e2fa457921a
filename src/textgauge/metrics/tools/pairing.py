"""Pair the calls that were made with those that were expected, as many as can be, with or without regard to order."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Literal, TypeAlias

from textgauge.data.conversations import ToolCall
from textgauge.metrics.tools.arguments import CallComparer

Match: TypeAlias = Literal["any_order", "in_order", "exact", "includes"]
Steps: TypeAlias = Sequence[Sequence[ToolCall]]  # the calls of one step have no order
Outcome: TypeAlias = Literal["matched", "out of order", "misargued", "missing", "extra", "allowed"]

# Calls are numbered from 0 on each side.
_Candidates: TypeAlias = Sequence[Sequence[int]]  # for each expected call, the calls made that would do
_Pairs: TypeAlias = dict[int, int]  # a call made -> the expected call that it stands for


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    made: ToolCall | None = None
    expected: ToolCall | None = None
    difference: str = ""

    def to_dict(self) -> dict[str, str]:
        """With the calls spelled for a reader."""
        calls = {"made": str(self.made or ""), "expected": str(self.expected or "")}
        return {"outcome": self.outcome, **calls, "difference": self.difference}

    def __str__(self) -> str:
        if self.outcome == "misargued" and self.made:
            return f"misargued {self.made.name}: {self.difference}"
        return f"{self.outcome} {self.made or self.expected}"


class Pairing:
    """
    >>> made, expected = [[ToolCall("b")], [ToolCall("a")]], [[ToolCall("a")], [ToolCall("c")]]
    >>> print(*Pairing(made, expected, "any_order", CallComparer()).findings(), sep="; ")
    matched a; missing c; extra b
    """

    def __init__(self, made: Steps, expected: Steps, match: Match, comparer: CallComparer) -> None:
        self.made, self.expected = list(chain(*made)), list(chain(*expected))
        self._comparer = comparer
        self._allows_others = match in ("includes", "in_order")
        self._candidates = [
            [at for at, call in enumerate(self.made) if comparer.matches(call, wanted)] for wanted in self.expected
        ]
        self._pairs = _most_pairs(self._candidates, {})
        if match in ("exact", "in_order") and len(self._pairs) > 1:
            made_steps, expected_steps = _numbered(made), _numbered(expected)
            self._pairs = _all_in_order(self._candidates, made_steps, expected_steps) or _most_in_order(
                self._candidates, made_steps, _as_made(expected_steps, self._pairs)
            )

    @property
    def matched(self) -> int:
        return len(self._pairs)

    @property
    def counted(self) -> int:
        """The calls made, without the others where those are allowed."""
        return self.matched if self._allows_others else len(self.made)

    @property
    def is_match(self) -> bool:
        return self.matched == self.counted == len(self.expected)

    def findings(self) -> list[Finding]:
        """What became of each expected call, and then of the other calls."""
        kept = set(self._pairs.values())
        paired = {wanted: at for at, wanted in _most_pairs(self._candidates, dict(self._pairs)).items()}
        misargued = self._nearest_pairs(paired)
        findings = []
        for number, wanted in enumerate(self.expected):
            if number in paired:
                findings.append(
                    Finding("matched" if number in kept else "out of order", self.made[paired[number]], wanted)
                )
            elif number in misargued:
                call = self.made[misargued[number]]
                findings.append(Finding("misargued", call, wanted, ", ".join(self._comparer.differences(call, wanted))))
            else:
                findings.append(Finding("missing", None, wanted))
        used = {*paired.values(), *misargued.values()}
        outcome: Outcome = "allowed" if self._allows_others else "extra"
        others = (call for at, call in enumerate(self.made) if at not in used)
        return findings + [Finding(outcome, call, None, call.error or "") for call in others]

    def _nearest_pairs(self, paired: dict[int, int]) -> dict[int, int]:
        """Among the calls that are left, each expected one with the call of its tool that differs least."""
        used = set(paired.values())
        distances = [
            (sum(1 for _ in self._comparer.differences(call, wanted)), number, at)
            for number, wanted in enumerate(self.expected)
            if number not in paired
            for at, call in enumerate(self.made)
            if at not in used and call.name == wanted.name
        ]
        nearest: dict[int, int] = {}
        for _, number, at in sorted(distances):
            if number not in nearest and at not in used:
                nearest[number] = at
                used.add(at)
        return nearest


def _numbered(steps: Steps) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(accumulate(map(len, steps), initial=0))]


def _add(wanted: int, candidates: _Candidates, pairs: _Pairs) -> bool:
    """Find a call for one more expected call, moving others to their other candidates if need be."""
    reached_from: dict[int, tuple[int, int | None]] = {}  # a call -> who wants it, and which call that one gives up
    queue: deque[tuple[int, int | None]] = deque([(wanted, None)])
    while queue:
        asker = queue.popleft()
        for call in candidates[asker[0]]:
            if call in reached_from:
                continue
            reached_from[call] = asker
            if call in pairs:
                queue.append((pairs[call], call))
                continue
            free: int | None = call
            while free is not None:
                taker, given_up = reached_from[free]
                pairs[free], free = taker, given_up
            return True
    return False


def _most_pairs(candidates: _Candidates, pairs: _Pairs) -> _Pairs:
    """A maximum matching that extends `pairs`. To take the first candidate could use up another's only one."""
    for wanted in sorted(set(range(len(candidates))).difference(pairs.values())):
        _add(wanted, candidates, pairs)
    return pairs


def _all_in_order(candidates: _Candidates, made: Sequence[range], expected: Sequence[range]) -> _Pairs | None:
    """Each expected step ends at the earliest step made that allows it, which leaves the most for those after it."""
    allowed: list[Sequence[int]] = [()] * len(candidates)
    pairs: _Pairs = {}
    last = 0
    for step in expected:
        start, waiting = made[last].start, list(step)
        while True:
            for wanted in step:
                allowed[wanted] = [call for call in candidates[wanted] if start <= call < made[last].stop]
            if not (waiting := [wanted for wanted in waiting if not _add(wanted, allowed, pairs)]):
                break
            if (last := last + 1) == len(made):
                return None
    return pairs


def _as_made(expected: Sequence[range], pairs: _Pairs) -> list[int]:
    """The expected calls in one line, those of a step in the order of the calls that they are paired with."""
    place = {wanted: call for call, wanted in pairs.items()}
    return [wanted for step in expected for wanted in sorted(step, key=lambda number: place.get(number, -1))]


def _most_in_order(candidates: _Candidates, made: Sequence[range], order: Sequence[int]) -> _Pairs:
    """As a longest common subsequence, but a step takes any run of the expected calls in any order."""
    best: list[_Pairs] = [{} for _ in range(len(order) + 1)]  # for the steps so far and the first so many of `order`
    for step in made:
        allowed = [[call for call in calls if call in step] for calls in candidates]
        before = list(best)
        for start in (start for start, wanted in enumerate(order) if allowed[wanted]):
            pairs: _Pairs = {}
            for stop, wanted in enumerate(order[start:], start + 1):
                if _add(wanted, allowed, pairs) and len(before[start]) + len(pairs) > len(best[stop]):
                    best[stop] = before[start] | pairs
                if len(pairs) == len(step):
                    break
        for stop in range(1, len(best)):
            best[stop] = max(best[stop], best[stop - 1], key=len)
    return best[-1]
