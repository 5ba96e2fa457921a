"""One example's TER, edit by edit."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from textgauge.core.explanation import Against, Count, Listing, Match, RawExplanation, Step, figure
from textgauge.kernels.shifts import Shift, edit_script
from textgauge.text.offsets import Token
from textgauge.text.pairs import TextPairs

if TYPE_CHECKING:
    from textgauge.metrics.overlap.ter import Ter

_KINDS = ("shift", "substitute", "delete", "insert")
_COLUMNS = ("edit", "prediction", "reference", "where")


def ter_explanation(metric: "Ter", pairs: TextPairs, ours: list[Token], located: list[list[Token]]) -> RawExplanation:
    against = [_against(metric, text, ours, theirs) for text, theirs in zip(pairs.references, located, strict=True)]
    if len(against) == 1:
        return RawExplanation(pairs.predictions[0], against[0].value, ours, against)
    edits, lengths = [int(each.steps[0].value or 0) for each in against], [len(theirs) for theirs in located]
    mean_length = sum(lengths) / len(lengths)
    mean = f"({' + '.join(map(str, lengths))}) / {len(lengths)}"
    steps = [
        Step("edits", "the fewest over the references", f"min({', '.join(map(str, edits))})", min(edits)),
        Step("reference words", "the mean over the references", mean, mean_length),
        _rate(metric, min(edits), mean_length),
    ]
    return RawExplanation(pairs.predictions[0], steps[-1].value, ours, against, steps)


def _against(metric: "Ter", reference: str, ours: list[Token], theirs: list[Token]) -> Against:
    script = edit_script([token.text for token in ours], [token.text for token in theirs])
    shifted, moved, rows = _replay(script.shifts, ours)
    matches = []
    for kind, i, j in script.edits:
        old, new = shifted[i - 1 : i] * (kind != "insert"), theirs[j - 1 : j] * (kind != "delete")
        if kind == "keep":
            matches.append(Match(old[0].text, (old[0].span,), (new[0].span,), "shifted" if old[0] in moved else "kept"))
        else:
            rows.append((kind, _words(old), _words(new), _after(theirs, j - len(new))))
    kinds = Counter(row[0] for row in rows)
    filled = " + ".join(str(kinds[kind]) for kind in _KINDS)
    steps = [
        Step("edits", "shifts + substitutions + deletions + insertions", filled, len(rows)),
        _rate(metric, len(rows), len(theirs)),
    ]
    count = Count("words", len(matches), len(ours), len(theirs))
    listings = [Listing("edits", _COLUMNS, rows)] if rows else []
    return Against(reference, steps[-1].value, theirs, matches, [count], steps, listings)


def _replay(
    shifts: list[Shift], tokens: list[Token]
) -> tuple[list[Token], set[Token], list[tuple[str, str, str, str]]]:
    """The tokens after the shifts, those that were moved, and a row for each shift."""
    moved: set[Token] = set()
    rows = []
    for shift in shifts:
        phrase = tokens[shift.start : shift.start + shift.length]
        moved.update(phrase)
        tokens = shift.apply(tokens)
        rows.append(("shift", _words(phrase), _words(phrase), _after(tokens, tokens.index(phrase[0]))))
    return tokens, moved, rows


def _words(tokens: Sequence[Token]) -> str:
    return " ".join(token.text for token in tokens)


def _after(tokens: Sequence[Token], place: int) -> str:
    return f"after {tokens[place - 1].text}" if place else "at the start"


def _rate(metric: "Ter", edits: int, length: float) -> Step:
    value = float(metric.aggregate(np.array([[length, edits]], dtype=np.float64))["value"][0])
    if not length:
        return Step("TER", "min(edits, 1) without reference words", f"min({edits}, 1)", value)
    return Step("TER", "edits / reference words", f"{edits} / {figure(length)}", value)
