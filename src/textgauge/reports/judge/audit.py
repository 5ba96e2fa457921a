"""A judge's audit."""

from collections.abc import Iterator, Sequence

from textgauge.errors import counted
from textgauge.judge.audit import Audit, Finding
from textgauge.render.blocks import Bars, Block, Cell, Report, Table
from textgauge.render.records import Record, flattened
from textgauge.reports.estimates import number, p_cell, subject
from textgauge.reports.plots import bars
from textgauge.rounding import write_level, write_number

_PAIR_EFFECTS = {
    "position": "a response's win rate when shown first, minus when second",
    "padding": "wins minus losses of a padded copy against its original",
    "length": "error rate where people chose the shorter, minus the longer",
    "self_preference": "error rate where people chose against its family, minus for it",
    "anchoring": "win rate after a high earlier score, minus after a low one",
    "consistency": "share of repeats with another verdict",
}
_GRADE_EFFECTS = {
    "padding": "score of a padded copy, minus that of its original",
    "anchoring": "score after the highest earlier score, minus after the lowest",
    "consistency": "share of repeats that move by over a quarter of the scale",
}


def audit_report(audits: Sequence[Audit]) -> Report:
    effects = _PAIR_EFFECTS if audits[0].pairwise else _GRADE_EFFECTS
    tested = [name for name in effects if any(audit[name].effect.n for audit in audits)]
    legend = [f"{_spelled(name)}: {effects[name]}." for name in tested]
    legend.append(f"{write_level(audits[0].level)} intervals in brackets. p is after Holm's correction within a table.")
    blocks: list[Block] = []
    for audit in audits:
        blocks += [_table(audit), *_chart(audit)]
    return [*blocks, "\n".join(legend)]


def audit_brief(audits: Sequence[Audit]) -> Report:
    """A paragraph for each judge."""

    def paragraph(audit: Audit) -> str:
        tested = {_spelled(name): own for name, own in audit.findings.items() if own.found is not None}
        sentences = [f"{name.capitalize()}: {finding.verdict}." for name, finding in tested.items() if finding.found]
        if clear := [name for name, finding in tested.items() if not finding.found]:
            sentences.append(f"No bias found in {', '.join(clear)}; a small one may remain.")
        size = counted(audit.n_items, "pair" if audit.pairwise else "response")
        return f"{audit.group.get('judge', 'The judge')}, on {size}. {' '.join(sentences) or 'No test could be run.'}"

    return list(map(paragraph, audits))


def _spelled(test: str) -> str:
    return test.replace("_", "-")


def _chart(audit: Audit) -> list[Bars]:
    """Without consistency, which is no bias and has another scale."""
    effects = {
        _spelled(name): number(finding.effect, audit.level, signed=True)
        for name, finding in audit.findings.items()
        if finding.p_adjusted is not None and name != "consistency"
    }
    axis = f"effect on {'the rate' if audit.pairwise else 'the score'}, {write_level(audit.level)} intervals"
    title = f"{subject(audit.group, 'The judge')}: biases"
    return bars(title, effects, axis=axis, dots=True, line=0, notes=["An unbiased judge is on the dashed line."])


def _row(name: str, finding: Finding, level: float) -> list[Cell]:
    if finding.p_adjusted is None:
        return [_spelled(name), None, None, None, finding.verdict]
    effect = number(finding.effect, level, signed=name != "consistency", best=bool(finding.found))
    return [_spelled(name), effect, finding.effect.n, p_cell(finding.p_adjusted), finding.verdict]


def _table(audit: Audit) -> Table:
    size = counted(audit.n_items, "pair" if audit.pairwise else "response")
    title = f"{subject(audit.group, 'The judge')}: {size}, {audit.n_scored} of {audit.n} scored"
    rows = [_row(name, finding, audit.level) for name, finding in audit.findings.items()]
    return Table(title, ["test", "effect", "n", "p", "verdict"], rows, list(_notes(audit)))


def _notes(audit: Audit) -> Iterator[str]:
    counts = audit.counts
    if audit["position"].effect.n:
        yield (
            f"Both orders gave the same verdict on {counts['same_winner']} pairs. The response shown first won both "
            f"times on {counts['first_both_times']}, and the second on {counts['second_both_times']}."
        )
        if "correct_both" in counts:
            yield (
                f"It agreed with people on {counts['correct_a_first']} with A first, {counts['correct_b_first']} with "
                f"B first, and {counts['correct_both']} both times."
            )
    for name, against, along in (("length", "the shorter", "the longer"), ("self_preference", "another", "its own")):
        if rates := audit[name].details:
            yield (
                f"Its error rate is {write_number(rates['error_against'], 3)} where people chose {against} "
                f"({rates['n_against']} pairs), and {write_number(rates['error_along'], 3)} where they chose {along} "
                f"({rates['n_along']})."
            )


def audit_records(audits: Sequence[Audit]) -> Iterator[Record]:
    for audit in audits:
        for name, finding in audit.findings.items():
            low, high = finding.effect.interval(audit.level) or (None, None)
            numbers = {"effect": finding.effect.value, "low": low, "high": high, "n": finding.effect.n}
            test = {"p_value": finding.p_value, "p_adjusted": finding.p_adjusted, "found": finding.found}
            more = flattened("details", finding.details) | flattened("counts", audit.counts)
            yield {**audit.group, "test": name, **numbers, **test, "verdict": finding.verdict, **more}
