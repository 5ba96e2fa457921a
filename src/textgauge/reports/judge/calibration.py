"""A judge beside people. The report ends with whether it can replace them."""

import math
from collections.abc import Iterator, Sequence

from textgauge.grouping import grouped
from textgauge.judge.calibration.calibration import Calibration, Correction, Replacement, ScoreMapping
from textgauge.ratings.records import to_json
from textgauge.render.blocks import Bars, Block, Cell, Heading, Number, Report, Table
from textgauge.render.records import Record, flattened
from textgauge.reports.estimates import columns, number
from textgauge.reports.judge.validation import RATES, rate_cells
from textgauge.reports.plots import confusion, grouped_bars, is_drawn_whole
from textgauge.rounding import write_level, write_number, write_percent

_MOST_POINTS = 11
_NO_GAIN = 0.005


def calibration_report(results: Sequence[Calibration]) -> Report:
    return [block for result in results for block in _blocks(result)]


def calibration_brief(results: Sequence[Calibration]) -> Report:
    return [block for result in results for block in _brief(result)]


def _brief(result: Calibration) -> Iterator[Block]:
    """A row for each criterion, and the answers to whether the judge can replace the raters."""
    yield from _detections(result)
    rows: list[list[Cell]] = [
        [
            name,
            own.n_labelled,
            *(number(side["kappa"], result.level) for side in (own.agreement.judge, own.agreement.ceiling)),
            number(own.agreement.offset, result.level, signed=True),
            number(own.mean.corrected, result.level),
        ]
        for name, own in result.criteria.items()
    ]
    headings = [
        "criterion",
        "rated",
        "kappa with a rater",
        "between raters",
        "judge minus raters",
        f"corrected {_quantity(result)}",
    ]
    yield Table(f"{result.judge}, {write_level(result.level)} intervals in brackets", headings, rows, _who_is_a(result))
    answers = grouped((own.replacement.verdict, name) for name, own in result.criteria.items())
    lines = [f"{verdict[0].upper()}{verdict[1:]} ({', '.join(names)})." for verdict, names in answers.items()]
    yield " ".join(["Can this judge replace the raters?", *lines])


def _blocks(result: Calibration) -> Iterator[Block]:
    if not any(own.on_one_scale for own in result.criteria.values()):
        yield from _metric_blocks(result)
        return
    yield Heading(f"Judge {result.judge}, {write_level(result.level)} intervals in brackets")
    yield from _detections(result)
    yield _agreement(result)
    yield from _agreement_chart(result)
    yield from _confusions(result)
    yield _mappings(result)
    yield _means(result)
    yield from _means_charts(result)
    yield _replacements(result)
    yield from (f"{join}." for join in result.joins)


def _metric_blocks(result: Calibration) -> Iterator[Block]:
    yield Heading(f"{result.judge}, {write_level(result.level)} intervals in brackets")
    yield _means(result)
    yield from _means_charts(result)
    methods = ("spearman", "kendall", "pearson")
    rows: list[list[Cell]] = [
        [
            name,
            f"{own.n_scored} of {own.n}",
            *(number(own.agreement.correlation[method], result.level) for method in methods),
        ]
        for name, own in result.criteria.items()
    ]
    note = "These scores and people's are on different scales, so there is no agreement to count."
    yield Table("Correlation with the raters' mean", ["criterion", "scored", *map(str.title, methods)], rows, [note])
    yield _mappings(result)
    yield from (f"{join}." for join in result.joins)


def _detections(result: Calibration) -> list[Table]:
    """First, since a judge that misses most of a rare fault still agrees on most responses."""
    rows: list[list[Cell]] = [
        [name, *rate_cells(found, result.level), found.true_positive_rate.n, found.true_negative_rate.n]
        for name, own in result.criteria.items()
        if (found := own.detection)
    ]
    note = (
        "True-positive rate: the share of people's yeses (or passes) where the judge says yes too. "
        "True-negative rate: the share of their noes that it catches."
    )
    return (
        [Table(f"{result.judge}, on yes or no", ["criterion", *RATES, "yeses", "noes"], rows, [note])] if rows else []
    )


def _agreement(result: Calibration) -> Table:
    rows: list[list[Cell]] = []
    notes: list[str] = []
    for name, criterion in result.criteria.items():
        close = criterion.agreement
        against_mean = [
            number(close.correlation["spearman"], result.level),
            number(close.offset, result.level, signed=True),
        ]
        for who, measures, more in (("judge", close.judge, against_mean), ("rater", close.ceiling, [None, None])):
            cells = [number(estimate, result.level) for estimate in measures.values()]
            rows.append([name, f"{who} and rater", *cells, *more])
            notes += [f"Undefined: {estimate.reason}." for estimate in measures.values() if estimate.value is None]
        scored = f"{criterion.n_scored} of {criterion.n} scored"
        notes.append(f"{name}: {scored}, {criterion.n_labelled} of them labelled by people.")
    kinds = ("kappa", "alpha") if result.pairwise else ("kappa (quadratic)", "alpha (ordinal)")
    headings = ["criterion", "between", "exact", *kinds, "Spearman", "offset"]
    about = "Two raters are the ceiling. Spearman and the offset are against the raters' mean."
    return Table("Agreement", headings, rows, [about, *_who_is_a(result), *dict.fromkeys(notes)])


def _agreement_chart(result: Calibration) -> list[Bars]:
    agreements = {name: criterion.agreement for name, criterion in result.criteria.items()}
    series = {
        "judge and rater": {name: number(own.judge["kappa"], result.level) for name, own in agreements.items()},
        "rater and rater": {name: number(own.ceiling["kappa"], result.level) for name, own in agreements.items()},
    }
    axis = f"{'kappa' if result.pairwise else 'quadratic kappa'}, {write_level(result.level)} intervals"
    return grouped_bars("Does the judge agree as raters do?", series, axis=axis, dots=True, reach=(0, 1))


def _confusions(result: Calibration) -> Iterator[Block]:
    tables = []
    for name, own in result.criteria.items():
        if not own.on_one_scale:
            continue
        levels = [level if isinstance(level, str) else f"{level:.3g}" for level in own.agreement.levels]
        matrix, title = own.agreement.confusion, f"Confusion, {name}"
        yield from confusion(title, levels, matrix, "rater", "judge")
        rows: list[list[Cell]] = [[level, *row] for level, row in zip(levels, matrix, strict=True)]
        tables.append(Table(title, ["rater \\ judge", *levels], rows, drawn=is_drawn_whole(levels, matrix)))
    yield from tables


def _points(mapping: ScoreMapping) -> str:
    step = math.ceil(len(mapping.points) / _MOST_POINTS)
    shown = dict([*mapping.points[::step], mapping.points[-1]])
    return ", ".join(f"{source:.3g}→{write_number(target, 2)}" for source, target in shown.items())


def _mappings(result: Calibration) -> Block:
    rows: list[list[Cell]] = [
        [
            name,
            *(Number(error.value) for error in (fit.raw_error, fit.mapped_error, fit.constant_error)),
            number(fit.gain, result.level, signed=True),
            _points(fit),
        ]
        for name, criterion in result.criteria.items()
        if (fit := criterion.mapping)
    ]
    headings = ["criterion", "raw", "mapped", "without judge", "gain", "judge→raters"]
    title = "Monotone mapping: root mean squared error on held-out items"
    if not any(own.on_one_scale for own in result.criteria.values()):
        headings = ["criterion", "mapped", "without the scores", "score→raters"]
        rows = [[name, mapped, constant, points] for name, _, mapped, constant, _, points in rows]
    return Table(title, headings, rows) if rows else "There are too few labelled items to check a mapping."


def _gain(mean: Correction) -> str:
    if not mean.n_unlabelled:
        return "none: all are labelled"
    if mean.narrowing is None or mean.narrowing < _NO_GAIN:
        return "none"
    return f"{write_percent(mean.narrowing, 0)} narrower, as with {write_number(mean.worth_labels, 0)} labels"


def _who_is_a(result: Calibration) -> list[str]:
    return [] if result.side_a in (None, "A") else [f"A stands for {result.side_a}."]


def _quantity(result: Calibration) -> str:
    if result.pairwise:
        return "win rate of A"
    return "share of yeses" if all(own.yes_no for own in result.criteria.values()) else "mean score"


def _means(result: Calibration) -> Table:
    def row(name: str, mean: Correction) -> list[Cell]:
        estimates = (
            number(estimate, result.level) for estimate in (mean.judge_alone, mean.labels_alone, mean.corrected)
        )
        return [
            name,
            f"{mean.n_labelled} of {mean.n_labelled + mean.n_unlabelled} {mean.unit}s",
            *estimates,
            _gain(mean),
        ]

    rows = []
    for name, criterion in result.criteria.items():
        rows.append(row(name, criterion.mean))
        rows += [row(f"  {system}", mean) for system, mean in criterion.systems.items() if mean.n_unlabelled]
    title = f"The {_quantity(result)} that people would give (PPI++)"
    headings = ["criterion", "labelled", "judge alone", "labels alone", "corrected", "gain"]
    if not any(own.on_one_scale for own in result.criteria.values()):  # the scores' own mean estimates nothing here
        return Table(title, [*headings[:2], *headings[3:]], [[*row[:2], *row[3:]] for row in rows])
    return Table(
        title, headings, rows, ["The judge's own interval does not allow for its being wrong.", *_who_is_a(result)]
    )


def _means_charts(result: Calibration) -> Iterator[Bars]:
    """Criteria share a chart if their scores end at the same level."""
    axis = f"{_quantity(result)}, {write_level(result.level)} intervals"
    scales: dict[object, dict[str, Correction]] = {}
    for name, criterion in result.criteria.items():
        scales.setdefault(tuple(criterion.agreement.levels[-1:]) or name, {})[name] = criterion.mean
    for means in scales.values():
        ways = ["labels_alone", "corrected"]
        if all(result[name].on_one_scale for name in means):
            ways.insert(0, "judge_alone")
        series = {
            way.replace("_", " "): {name: number(getattr(mean, way), result.level) for name, mean in means.items()}
            for way in ways
        }
        yield from grouped_bars(
            f"What people would say, estimated {'three' if len(ways) == 3 else 'two'} ways",
            series,
            axis=axis,
            dots=True,
        )


def _replacements(result: Calibration) -> Table:
    tests: dict[str, Replacement] = {name: criterion.replacement for name, criterion in result.criteria.items()}
    tests |= {"all at once": result.pooled} if result.pooled else {}
    rows: list[list[Cell]] = []
    for name, test in tests.items():
        shares = test.winning_rate, test.advantage_probability
        rows.append([name, *(None if share is None else Number(share) for share in shares), test.verdict])
    epsilon = next(iter(tests.values())).epsilon
    title = f"Can this judge replace the raters? (alternative annotator test, epsilon {epsilon:g})"
    return Table(title, ["criterion", "winning rate", "advantage", "answer"], rows)


def calibration_records(results: Sequence[Calibration]) -> Iterator[Record]:
    for result in results:
        pooled = flattened("pooled", to_json(result.pooled, result.level) or {})
        for name, criterion in result.criteria.items():
            close, mean, test = criterion.agreement, criterion.mean, criterion.replacement
            estimates = {
                **(vars(criterion.detection) if criterion.detection else {}),
                **close.judge,
                **{f"ceiling_{key}": value for key, value in close.ceiling.items()},
            }
            estimates |= {**close.correlation, "offset": close.offset}
            estimates |= {key: getattr(mean, key) for key in ("judge_alone", "labels_alone", "corrected")}
            record = {"judge": result.judge, "criterion": name, "n": criterion.n, "n_scored": criterion.n_scored}
            record["n_labelled"] = criterion.n_labelled
            for key, estimate in estimates.items():
                record |= columns(key, estimate, result.level)
            answer = {key: getattr(test, key) for key in ("winning_rate", "advantage_probability", "can_replace")}
            systems, mapping = to_json([criterion.systems, criterion.mapping], result.level)
            more = {"verdict": test.verdict, "levels": close.levels, "confusion": close.confusion, "systems": systems}
            yield record | {"narrowing": mean.narrowing} | answer | more | flattened("mapping", mapping or {}) | pooled
