"""The calculator's result: a summary, two charts, the ranking and the detailed scores."""

from collections.abc import Iterable, Iterator

from textgauge.errors import counted
from textgauge.render.blocks import Bars, Block, Cell, Heading, Highlighted, Number, Report, Series, Table, preview
from textgauge.render.records import Record, flattened
from textgauge.reports.scores.claims import claims_beside_evidence
from textgauge.scoring.calculator.calculation import Calculation, Row
from textgauge.scoring.calculator.pairs import beta_of, is_f_measure

_MOST_BARS = 30
_MOST_SERIES = 6
_MODES = {"best": "the best reference", "average": "the average over the references", "individual": "each reference"}
_AVERAGES = {"macro": "the mean of the rows' scores", "micro": "the rows' counts pooled"}
_COUNTED = {
    ("bleu", "chrf", "chrf++"): (
        "The counts of BLEU are of single words, and those of chrF of single characters; both use longer n-grams too."
    ),
    ("faithfulness",): "The units of faithfulness are claims, and its matches are the supported ones.",
}


def number(result: Calculation, spec: str, value: float | None) -> Number:
    return Number(value, result.metrics[spec].scale.percent)


def _part(value: float | None) -> Cell:
    return None if value is None else Number(value, percent=True)


def _count(value: float | None) -> Cell:
    return Number(value, digits=1) if isinstance(value, float) else value


def _scale(result: Calculation) -> str:
    scaled = [spec for spec, metric in result.metrics.items() if metric.scale.percent]
    if not scaled:
        return ""
    return " (×100)" if len(scaled) == len(result.metrics) else f" ({', '.join(scaled)} ×100)"


def basis(result: Calculation) -> str:
    """What the summary is of, in a sentence."""
    sides = {"candidate": result.candidates, "reference": result.references, "source": result.contexts}
    text = ", ".join(counted(len(texts), noun) for noun, texts in sides.items() if texts)
    if len(result.references) > 1:
        text += f"; a row for {_MODES[result.mode]}"
    if any(summary.n > 1 for summary in result.summary.values()):
        text += f"; {result.average}: {_AVERAGES[result.average]}"
    return f"{text}. One text gives no interval: to tell systems apart, score a data set."


def summary_table(result: Calculation) -> Table:
    rows: list[list[Cell]] = [
        [spec, number(result, spec, summary.value), _part(summary.precision), _part(summary.recall)]
        for spec, summary in result.summary.items()
    ]
    notes = [basis(result)]
    if lower := [spec for spec, summary in result.summary.items() if not summary.higher_is_better]:
        notes.append(f"Lower is better for {', '.join(lower)}.")
    notes += [summary.signature for summary in result.summary.values()]
    return Table(f"Summary{_scale(result)}", ["metric", "score", "precision", "recall"], rows, notes)


def parts_table(result: Calculation) -> list[Block]:
    """The summary's precision and recall, for a page that has the scores as tiles."""
    rows: list[list[Cell]] = [
        [spec, _part(summary.precision), _part(summary.recall), number(result, spec, summary.value)]
        for spec, summary in result.summary.items()
        if summary.precision is not None or summary.recall is not None
    ]
    is_averaged = any(summary.n > 1 for summary in result.summary.values())
    title = f"Precision and recall, {result.average}-averaged" if is_averaged else "Precision and recall"
    return [Table(f"{title} (×100)", ["metric", "precision", "recall", _value_heading(result)], rows)] if rows else []


def _f_name(result: Calculation, specs: Iterable[str]) -> str:
    betas = {beta_of(result.metrics[spec]) for spec in specs}
    return f"F{betas.pop():g}" if len(betas) == 1 else "F-score"


def _value_heading(result: Calculation) -> str:
    """chrF is known by its own name, whatever its beta."""
    specs = [spec for spec, metric in result.metrics.items() if is_f_measure(metric) and "chrf" not in metric.name]
    name = _f_name(result, specs)
    return "score" if name == "F-score" else f"{name} or score"


def metrics_chart(result: Calculation) -> list[Block]:
    """Of the metrics that are ratios; a bar for each candidate while that stays readable."""
    shown = {spec: summary for spec, summary in result.summary.items() if result.metrics[spec].scale.percent}
    labels = [
        result.metrics[spec].name + ("" if summary.higher_is_better else " (lower is better)")
        for spec, summary in shown.items()
    ]
    if len(set(labels)) < len(labels):
        labels = list(shown)
    size = len(result.candidates)
    if 1 < size <= _MOST_SERIES and size * len(shown) <= _MOST_BARS:
        columns = {f"Candidate {k + 1}": [summary.by_candidate[k] for summary in shown.values()] for k in range(size)}
    else:
        columns = {"": [summary.value for summary in shown.values()]}
    series = [Series(name, [Number(value, percent=True) for value in values]) for name, values in columns.items()]
    return [Bars("The metrics compared (×100)", labels, series, reach=(0, 1))] if shown else []


def lengths_chart(result: Calculation) -> Bars:
    lengths = {
        f"{side.title().removesuffix('s')} {position}": Number(words, digits=0)
        for side, counts in result.words.items()
        for position, words in enumerate(counts, 1)
    }
    return Bars("Lengths, in words", list(lengths), [Series("", list(lengths.values()))], reach=(0, 5))


def ranking_table(result: Calculation) -> Table:
    first = result.ranked_by[0]
    percent = result.metrics[first].scale.percent
    rows: list[list[Cell]] = [
        [
            ranked.rank,
            ranked.candidate,
            Number(ranked.value, percent, best=ranked.rank == 1),
            Number(ranked.from_best, percent, signed=ranked.rank != 1),
            preview(result.candidates[ranked.candidate - 1]),
        ]
        for ranked in result.ranking
    ]
    value = f"average {_f_name(result, result.ranked_by)}" if len(result.ranked_by) > 1 else first
    notes = [f"The mean of the F-measures {', '.join(result.ranked_by)}."] if len(result.ranked_by) > 1 else []
    title = "Ranking (×100)" if percent else "Ranking"
    return Table(title, ["rank", "candidate", value, "from best", "preview"], rows, notes)


def _against(result: Calculation, row: Row) -> str:
    if row.metric in result.claims:
        return "source"
    return str(row.reference or ("average" if result.mode == "average" else "all"))


def rows_table(result: Calculation) -> Table:
    rows: list[list[Cell]] = [
        [
            f"Candidate {row.candidate}",
            _against(result, row),
            row.metric,
            *map(_part, (row.precision, row.recall)),
            number(result, row.metric, row.value),
            *map(_count, (row.matches, row.candidate_units, row.reference_units)),
        ]
        for row in result.rows
    ]
    names = {metric.name for metric in result.metrics.values()}
    notes = [note for metrics, note in _COUNTED.items() if names.intersection(metrics)]
    columns = ["candidate", "reference", "metric", "precision", "recall", _value_heading(result)]
    return Table(
        f"Detailed scores{_scale(result)}",
        [*columns, "matches", "candidate units", "reference units"],
        rows,
        notes,
        keys=list(map(str, range(len(rows)))),
    )


def claims_of(result: Calculation, spec: str, candidate: int) -> list[Block]:
    if (response := result.claims[spec].get(candidate)) is None:
        return []
    supported = len(response.claims) - len(response.unsupported)
    label = f"Candidate {candidate}: {supported} of {counted(len(response.claims), 'claim')} supported"
    return list(claims_beside_evidence(response, label))


def _claims(result: Calculation) -> Iterator[Block]:
    for spec, responses in result.claims.items():
        if responses:
            yield Heading(f"Claims under {spec}, with the unsupported ones marked")
        for candidate in responses:
            yield from claims_of(result, spec, candidate)


def calculation_report(result: Calculation) -> Report:
    ranking = [ranking_table(result)] if len(result.candidates) > 1 else []
    lengths = lengths_chart(result)
    counts = list(zip(lengths.labels, lengths.series[0].values, strict=True))
    words = Table(lengths.title, ["text", "words"], counts, drawn=True)
    return [
        summary_table(result),
        *metrics_chart(result),
        *ranking,
        rows_table(result),
        *_claims(result),
        lengths,
        words,
    ]


def calculation_texts(result: Calculation) -> Iterator[Block]:
    for side, texts in (
        ("Candidate", result.candidates),
        ("Reference", result.references),
        ("Source", result.contexts),
    ):
        yield from (Highlighted(f"{side} {position}", text) for position, text in enumerate(texts, 1))


def calculation_records(result: Calculation) -> Iterator[Record]:
    """A record for each row, with its texts and settings, its metric's summary and its candidate's rank."""
    ranks = {rank.candidate: rank for rank in result.ranking}
    for row in result.rows:
        summary, rank = result.summary[row.metric], ranks[row.candidate]
        yield vars(row) | {
            "mode": result.mode,
            "signature": result.summary[row.metric].signature,
            "candidate_text": result.candidates[row.candidate - 1],
            "reference_text": row.reference and result.references[row.reference - 1],
            **({"contexts": result.contexts} if result.contexts else {}),
            "candidate_words": result.words["candidates"][row.candidate - 1],
            "reference_words": result.words["references"],
            "candidate_value": summary.by_candidate[row.candidate - 1],
            "average": result.average,
            **flattened("summary", {name: getattr(summary, name) for name in ("value", "precision", "recall")}),
            **flattened("ranking", {name: getattr(rank, name) for name in ("rank", "value", "from_best")}),
        }
