"""The report on agreement between raters."""

from collections.abc import Iterator

from textgauge.messages import Advice, Message, Option
from textgauge.ratings.agreement import Agreement, CriterionAgreement
from textgauge.render.blocks import Bars, Block, Cell, Number, Report, Table
from textgauge.render.records import Record, with_summary
from textgauge.reports.estimates import fields, number, reasons
from textgauge.reports.plots import bars
from textgauge.rounding import write_level, write_number
from textgauge.stats.estimate import Estimate

# Krippendorff's own thresholds.
_VERDICTS = ((0.8, "reliable"), (0.667, "good for tentative conclusions only"), (float("-inf"), "unreliable"))
_LEGEND = (
    "offset: a rater's score minus the others' mean. distance: the mean difference between two ratings; for labels,\n"
    "the share that differ. excess: a rater's distance from the others, minus theirs from each other."
)


def agreement_report(result: Agreement, level: float, top: int) -> Report:
    blocks: list[Block] = [
        _coefficients(result, level),
        "\n".join(_verdict(*criterion, level) for criterion in result.items()),
    ]
    blocks += _alpha_chart(result, level)
    tables = []
    for name, own in result.items():
        tables += [_pairs(name, own, level, top)] if own.n_raters > 2 else []
        tables += [_raters(name, own, level, top), _disputed(name, own, top)]
    return [*blocks, *(table for table in tables if table.rows), _LEGEND]


def _coefficients(result: Agreement, level: float) -> Table:
    criteria = list(result.values())
    rows: list[list[Cell]] = [["raw agreement (%)", *(number(own.percent, level, percent=True) for own in criteria)]]
    rows += [
        [name, *(number(own.named[name], level) for own in criteria)]
        for name in list(criteria[0].named)[1:]
        if any(own.is_numeric for own in criteria) or name.endswith(("nominal", "plain", "Fleiss' kappa"))
    ]
    counts = {"raters": "n_raters", "ratings": "n_ratings", "missing": "n_missing", "rated twice or more": "n_scored"}
    rows += [[label, *(getattr(own, count) for own in criteria)] for label, count in counts.items()]
    shown = {row[0] for row in rows}
    notes = reasons(coefficient for own in criteria for coefficient in own.named.items() if coefficient[0] in shown)
    if any(own.n_raters > 2 for own in criteria):
        notes.insert(0, "Cohen's kappa is the mean over the pairs of raters.")
    return Table(f"Agreement, with {write_level(level)} intervals over items", ["", *result], rows, notes)


def _kind(own: CriterionAgreement) -> str:
    return "ordinal" if own.is_numeric else "nominal"


def _alpha_chart(result: Agreement, level: float) -> list[Bars]:
    alphas = {name: number(own.alpha[_kind(own)], level) for name, own in result.items()}
    axis = f"{' or '.join(dict.fromkeys(map(_kind, result.values())))} alpha, {write_level(level)} intervals"
    least = _VERDICTS[0][0]
    notes = [f"0 is chance. From the dashed line at {least}, one person's rating is reliable."]
    return bars("Agreement by criterion", alphas, axis=axis, dots=True, line=least, reach=(0, 1), notes=notes)


def _verdict(name: str, own: CriterionAgreement, level: float) -> str:
    kind = _kind(own)
    alpha = own.alpha[kind]
    if alpha.value is None:
        return f"{name}: no verdict, since {alpha.reason}."
    word, low, high = (
        next(word for least, word in _VERDICTS if value >= least)
        for value in (alpha.value, *(alpha.interval(level) or (-1, 1)))
    )
    doubt = "" if low == high else ", though the interval does not settle it"
    return f"{name}: by {kind} alpha ({write_number(alpha.value, 3)}), one person's rating is {word}{doubt}."


def _of(shown: int, total: int) -> str:
    return Message(f" ({shown} of {total}", Advice("; ", Option("top"), " shows more"), ")") if shown < total else ""


def _pairs(name: str, own: CriterionAgreement, level: float, top: int) -> Table:
    weightings = list(own.kappa) if own.is_numeric else ["plain"]
    rows: list[list[Cell]] = [
        [
            *raters,
            pair.percent.n,
            number(pair.percent, level, percent=True),
            *(number(pair.kappa[weighting], level) for weighting in weightings),
        ]
        for raters, pair in own.pairs.first(top)
    ]
    columns = ["rater", "and", "shared", "raw (%)", *(f"kappa, {weighting}" for weighting in weightings)]
    return Table(f"{name}: pairs of raters" + _of(len(rows), len(own.pairs)), columns, rows)


def _raters(name: str, own: CriterionAgreement, level: float, top: int) -> Table:
    count = max(top, sum(rater.stands_apart for rater in own.raters.values()))
    rows: list[list[Cell]] = [
        [
            rater,
            standing.distance.n,
            *([number(standing.offset, level, signed=True)] if own.is_numeric else []),
            number(standing.distance, level),
            _excess(standing.excess, level),
            "stands apart" if standing.stands_apart else "",
        ]
        for rater, standing in list(own.raters.items())[:count]
    ]
    columns = ["rater", "n", *(["offset"] if own.is_numeric else []), "distance", "excess", ""]
    return Table(f"{name}: each rater against the others" + _of(len(rows), len(own.raters)), columns, rows)


def _excess(excess: Estimate, level: float) -> Cell:
    return None if excess.value is None else number(excess, level, signed=True)


def _disputed(name: str, own: CriterionAgreement, top: int) -> Table:
    disputes = own.disputed[:top]
    has_systems = any(dispute.system for dispute in disputes)
    rows: list[list[Cell]] = [
        [
            dispute.item,
            *([dispute.system] if has_systems else []),
            Number(dispute.distance),
            ", ".join(
                f"{rater}: {score if isinstance(score, str) else f'{score:g}'}"
                for rater, score in dispute.scores.items()
            ),
        ]
        for dispute in disputes
    ]
    columns = ["item", *(["system"] if has_systems else []), "distance", "ratings"]
    return Table(f"{name}: most disputed" + _of(len(rows), len(own.disputed)), columns, rows)


def agreement_records(result: Agreement, level: float, top: int) -> Iterator[Record]:
    for criterion, own in result.items():
        records = (
            {"criterion": criterion, "statistic": name, **fields(estimate, level)}
            for name, estimate in own.named.items()
        )
        whole = own.to_dict(level, top)
        counts = {name: getattr(own, name) for name in ("n_scored", "n_raters", "n_ratings", "n_missing")}
        raters = [{"rater": name, **figures} for name, figures in whole["raters"].items()]
        yield from with_summary(
            records, counts | {"pairs": whole["pairs"], "disputed": whole["disputed"], "raters": raters}
        )
