"""Version against version, and whether traffic was split between them as declared."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from textgauge.arrays import Indices
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, suggest
from textgauge.feedback import values
from textgauge.feedback.changes import Change, Comparer
from textgauge.feedback.traffic import UNNAMED, Traffic
from textgauge.messages import Option
from textgauge.stats.distributions import normal_cdf
from textgauge.stats.significance import holm

# Strict, because this is checked at every report and a real fault in the split soon shows plainly.
_MISMATCH = 0.001
_NO_ROWS = np.empty(0, np.intp)


def declared_shares(split: str | Mapping[str, float]) -> dict[str, float]:
    """
    >>> declared_shares("old=90%, new=10%")
    {'old': 0.9, 'new': 0.1}
    """
    fix = (
        "give two or more versions, each once and with a positive weight, as in " + Option("split", "v1=90,v2=10") + "."
    )
    refusal = InputError(f'"{split}" is not a split.', place=Option("split"), fix=fix)
    if not isinstance(split, str | Mapping):
        raise refusal
    pairs = [part.rpartition("=")[::2] for part in split.split(",")] if isinstance(split, str) else split.items()
    try:
        weights = {values.name(name) or "": float(str(weight).strip().removesuffix("%")) for name, weight in pairs}
    except ValueError:
        raise refusal from None
    if "" in weights or not 2 <= len(weights) == len(pairs) or not all(0 < w < math.inf for w in weights.values()):
        raise refusal
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


@dataclass(frozen=True)
class Split:
    declared: dict[str, float]
    observed: dict[str, float]  # shares of users; one who met several versions is divided among them
    users: int
    users_in_several: int
    p_value: float
    mismatch: bool

    @classmethod
    def test(cls, traffic: Traffic, groups: Mapping[str, Indices], declared: dict[str, float]) -> Self:
        """Users are counted, since it is they who are assigned: counting interactions would raise false alarms."""
        parts = [traffic.user[groups.get(name, _NO_ROWS)] for name in declared]
        users, sizes = np.unique(np.concatenate(parts), return_counts=True)
        if not len(users):
            fix = suggest(next(iter(declared)), groups) if groups else "check the period."
            raise InputError(
                f"no interaction has any of the versions {quoted(declared)}.", place=Option("split"), fix=fix
            )
        observed, p_values = {}, []
        in_several = np.zeros(len(users), bool)
        for (name, share), part in zip(declared.items(), parts, strict=True):
            own = np.bincount(np.searchsorted(users, part), minlength=len(users)) / sizes
            observed[name] = float(own.mean())
            in_several |= (own > 0) & (own < 1)
            # Binomial where each user keeps a version; down to that of single requests as far as they do not.
            spread = share * (1 - share)
            variance = max(float((spread - own * (1 - own)).sum()), float((spread / sizes).sum()))
            gap = max(abs(float(own.sum()) - share * len(users)) - 0.5, 0)
            p_values.append(2 * normal_cdf(-gap / math.sqrt(variance)))
        p = p_values[0] if len(declared) == 2 else min(each or 0.0 for each in holm(p_values))
        return cls(declared, observed, len(users), int(in_several.sum()), p, p < _MISMATCH)

    def warnings(self, groups: Mapping[str, Indices]) -> Iterator[str]:
        if self.mismatch:
            shares = "; ".join(
                f"{name} has {self.observed[name]:.1%} of the users, not {share:.1%}"
                for name, share in self.declared.items()
            )
            yield (
                f"traffic was not split as declared (sample ratio mismatch, p = {self.p_value:.1g}): {shares}. "
                "Assignment or logging is at fault, so do not trust the comparison of versions."
            )
        if absent := [name for name in self.declared if name not in groups]:
            yield f"the split names {quoted(absent)}, which no interaction has."
        if others := [name for name in groups if name not in self.declared]:
            yield f"the split does not name {quoted(others)}, so the check of the split leaves that traffic out."
        if self.users_in_several:
            yield f"{counted(self.users_in_several, 'user')} of {self.users} met more than one version of the split."


@dataclass(frozen=True)
class Versions:
    control: str
    changes: dict[str, dict[str, Change]]  # version -> outcome -> its change from the control


def compare_versions(comparer: Comparer, groups: Mapping[str, Indices], control: str | None) -> Versions | None:
    """Each version against the control, which is the oldest unless it is named. None with fewer than two."""
    names = [name for name in groups if name != UNNAMED]
    if control is not None and control not in names:
        fix = suggest(control, names) if names else 'record interactions with a "version".'
        raise InputError(f'no interaction has the version "{control}".', place=Option("control"), fix=fix)
    if len(names) < 2:
        return None
    control = control or names[0]
    changes: dict[str, dict[str, Change]] = {name: {} for name in names if name != control}
    for outcome in comparer.traffic.outcomes:
        family = comparer.family([(outcome, groups[control], groups[name]) for name in changes])
        for name, change in zip(changes, family, strict=True):
            changes[name][outcome] = change
    return Versions(control, changes)
