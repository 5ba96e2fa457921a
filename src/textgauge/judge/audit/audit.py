"""A judge's biases, each as an effect with an interval and a plain verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textgauge.core.score import check_whole
from textgauge.errors import InputError, counted, warn
from textgauge.judge.audit.biases import Finding as Finding
from textgauge.judge.audit.biases import findings_of, pair_counts, untested
from textgauge.judge.tables import groups, rows_of
from textgauge.judge.to_json import to_json
from textgauge.judge.verdicts import Verdicts, by_order, one_way_round
from textgauge.ratings.tables import Rows
from textgauge.rubrics.loading import RubricSource, load_rubric, parse_scale
from textgauge.rubrics.rubric import Bounds
from textgauge.stats.intervals import FEW_UNITS, check_level
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.stats.significance import holm


@dataclass(frozen=True)
class Audit:
    """`audit["position"]` is a finding; the others are padding, length, self_preference, anchoring, consistency."""

    group: Mapping[str, str]  # which judge, and which slice
    pairwise: bool
    n_items: int
    n: int  # verdicts
    n_scored: int
    level: float
    findings: Mapping[str, Finding]
    counts: Mapping[str, int]
    warnings: Sequence[str]

    def __getitem__(self, name: str) -> Finding:
        return self.findings[name]

    @property
    def biases(self) -> list[str]:
        """What was found, but for low consistency, which is noise and favours nobody."""
        return [name for name, each in self.findings.items() if each.found and name != "consistency"]

    def to_dict(self) -> dict[str, Any]:
        return {**to_json(self, self.level), "biases": self.biases}

    def __repr__(self) -> str:
        lines = (
            f"{name}: {each.verdict}" + (f": {each.effect}" if each.effect.n else "")
            for name, each in self.findings.items()
        )
        return "\n  ".join([" ".join([*self.group.values(), f"{self.n_scored} of {self.n} scored"]), *lines])


def audit_judge(
    verdicts: Any,
    *,
    name: str | None = None,
    rubric: RubricSource | None = None,
    scale: Any = None,
    level: float = 0.95,
    seed: int = DEFAULT_SEED,
) -> list[Audit]:
    """Audit recorded verdicts, a row each: `id`, `shown_first` and `winner`, or `id` and a `score`.

    `winner` names the response (A, B or tie), not the place where it was shown. Rows may add `human`, `response_a`
    and `response_b` (or `length_a` and `length_b`), `system_a` and `system_b`, `repeat` and `judge`. Each judge gets
    an audit. What `Judge.compare_all` returns serves as rows too.
    `name` is the judge's model, as the systems' names spell it. Scores are on the scale of `rubric`, or on
    `scale`, or else from 1 to 5.

    >>> rows = [{"id": i, "shown_first": first, "winner": first} for i in range(40) for first in "AB"]
    >>> audit_judge(rows)[0].biases
    ['position']
    """
    audits = audit_rows(rows_of(verdicts, "verdicts"), (), name, scale_of(rubric, scale), level, seed)
    warn(message for each in audits for message in each.warnings)
    return audits


def scale_of(rubric: RubricSource | None, scale: Any) -> Bounds:
    """Of recorded scores."""
    if scale is None:
        return load_rubric("quality" if rubric is None else rubric).scale
    if rubric is not None:
        raise InputError("the rubric has scales of its own.", place="scale", fix="give a rubric or a scale.")
    return parse_scale(scale, "scale")


def audit_rows(
    rows: Rows, by: Sequence[str], name: str | None, scale: Bounds, level: float, seed: int = DEFAULT_SEED
) -> list[Audit]:
    level, seed = check_level(level), check_whole(seed, "seed", 0)
    return [
        _audit(group, Verdicts.of(one_way_round(own), scale), name, level, seed)
        for group, own in groups(by_order(rows), by)
    ]


def _audit(group: Mapping[str, str], verdicts: Verdicts, name: str | None, level: float, seed: int) -> Audit:
    judge = name or verdicts.rows.names("judge")[0]
    findings = findings_of(verdicts, judge, seed)
    for (key, each), p in zip(findings.items(), holm([each.p_value for each in findings.values()]), strict=True):
        if p is not None:
            clear = "not found to be unsteady" if key == "consistency" else "no bias found"
            found = p < 1 - level
            findings[key] = replace(each, p_adjusted=p, found=found, verdict=each.verdict if found else clear)
    n, n_scored = len(verdicts.values), int(np.isfinite(verdicts.values).sum())
    if not n_scored:
        findings = dict.fromkeys(findings, untested("no verdict was scored"))
    about = f"{', '.join(group.values())}: " if group else ""
    warnings = [f"{about}{n_scored} of {n} scored; the rest are left out of every effect."] if n_scored < n else []
    if verdicts.n_items < FEW_UNITS:
        warnings.append(f"{about}with {counted(verdicts.n_items, 'item')}, only a gross bias can be found.")
    counts = pair_counts(verdicts) if verdicts.pairwise else {}
    return Audit(group, verdicts.pairwise, verdicts.n_items, n, n_scored, level, findings, counts, warnings)
