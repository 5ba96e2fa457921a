"""Reports on mean ratings, on rankings from votes, and on how metrics follow the ratings."""

from collections.abc import Hashable, Iterator, Mapping

from textgauge.errors import counted
from textgauge.messages import Message, Option
from textgauge.ratings.correlation import Correlation, Fit, MetricTest
from textgauge.ratings.ranking import CriterionRanking, Ranking
from textgauge.ratings.summary import Summary
from textgauge.render.blocks import Bars, Block, Cell, Number, Report, Table
from textgauge.render.records import Record
from textgauge.reports.estimates import columns, fields, number, p_cell, reasons
from textgauge.reports.plots import bars, panels
from textgauge.rounding import write_level
from textgauge.rubrics.rubric import OVERALL, Bounds
from textgauge.stats.correlation import ACCURACY, METHODS

_TALLY = ("wins", "ties", "losses", "win rate (%)")
_MOST_METRICS_FOR_PAIRS = 4  # past this, the table has only the closest against the others
_MOST_FOR_PAIRS = 6  # systems; JSON has every pair however many there are


def summary_report(result: Summary, level: float) -> Report:
    rows: list[list[Cell]] = [
        [system.name or "all", system.n, system.n_ratings, *(number(score, level) for score in system.scores.values())]
        for system in result.systems
    ]
    notes = []
    if result.rubric:
        weights = ", ".join(f"{name} {share:.3g}" for name, share in result.rubric.shares.items())
        notes.append(f"overall is each rater's weighted mean ({weights}), averaged over raters, then over items.")
    title = f"Mean ratings, with {write_level(level)} intervals over items"
    return [Table(title, ["system", "items", "ratings", *result.means], rows, notes), *_mean_charts(result, level)]


def _mean_charts(result: Summary, level: float) -> Iterator[Bars]:
    means = {
        criterion: {system.name or "all": number(system.scores[criterion], level) for system in result.systems}
        for criterion in result.means
    }
    scales: dict[str, Hashable] = {name: name for name in means}
    declared: Mapping[str, Bounds] = dict.fromkeys(means, (1, 5))
    if rubric := result.rubric:
        declared = {criterion.name: criterion.scale for criterion in rubric.criteria} | {OVERALL: rubric.scale}
    # Without a rubric of the user's, the scales are only assumed, and a mean may show them wrong.
    for name, (low, high) in declared.items():
        if all(mean.value is None or low <= mean.value <= high for mean in means.get(name, {}).values()):
            scales[name] = (low, high)
    for criteria, system, values in panels(means, scales):
        title = f"{criteria[0]} by system" if system is None else "Mean ratings"
        yield from bars(title, values, axis=f"mean rating, {write_level(level)} intervals", dots=True)


def summary_records(result: Summary, level: float) -> Iterator[Record]:
    for system in result.systems:
        for criterion, score in system.scores.items():
            yield {"system": system.name, "criterion": criterion, **fields(score, level), "n_ratings": system.n_ratings}


def strength_chart(strengths: Mapping[str, Number], level: float, prefix: str = "") -> list[Bars]:
    return bars(f"{prefix}Bradley-Terry strength", strengths, axis=f"strength, {write_level(level)} intervals")


def ranking_report(result: Ranking, level: float) -> Report:
    blocks: list[Block] = []
    for name, own in result.criteria.items():
        prefix = f"{name}: " if len(result.criteria) > 1 else ""
        strengths = {system.name: number(system.strength, level) for system in own.systems}
        blocks += [*strength_chart(strengths, level, prefix), _ranking(prefix, own, level)]
        if 2 < len(own.systems) <= _MOST_FOR_PAIRS:
            rows: list[list[Cell]] = [
                [*names, matchup.wins, matchup.ties, matchup.losses, number(matchup.win_rate, level, percent=True)]
                for names, matchup in own.head_to_head().items()
            ]
            blocks.append(Table(f"{prefix}Head to head", ["system", "against", *_TALLY], rows))
        elif len(own.systems) > _MOST_FOR_PAIRS:
            blocks.append(Message(f"{prefix}Each pair's wins and losses are in ", Option("format", "json"), "."))
    return blocks


def _ranking(prefix: str, own: CriterionRanking, level: float) -> Table:
    ranks = own.rank_intervals(level)
    rows: list[list[Cell]] = [
        [
            Number(system.rank, interval=ranks[system.name], digits=0),
            system.name,
            number(system.strength, level),
            system.tally.wins,
            system.tally.ties,
            system.tally.losses,
            number(system.tally.win_rate, level, percent=True),
        ]
        for system in own.systems
    ]
    size = f"{counted(own.n, 'vote')} on {counted(own.n_items, 'item')}"
    notes = [
        "Bradley-Terry strengths sum to 1: A beats B with probability A / (A + B). A tie is half a win.",
        "A win rate depends on which opponents a system met; a strength allows for that.",
    ]
    title = f"{prefix}Ranking from {size}, with {write_level(level)} intervals over items"
    return Table(title, ["rank", "system", "strength", *_TALLY], rows, notes)


def ranking_records(result: Ranking, level: float) -> Iterator[Record]:
    for criterion, own in result.criteria.items():
        ranks = own.rank_intervals(level)
        opponents: dict[str, dict[str, Record]] = {system.name: {} for system in own.systems}
        for (name, other), tally in own.head_to_head().items():
            counts = {"wins": tally.wins, "ties": tally.ties, "losses": tally.losses}
            opponents[name][other] = counts | columns("win_rate", tally.win_rate, level)
        for system in own.systems:
            low, high = ranks[system.name] or (None, None)
            yield {
                "criterion": criterion,
                "system": system.name,
                "rank": system.rank,
                "rank_low": low,
                "rank_high": high,
                **columns("strength", system.strength, level),
                **columns("win_rate", system.tally.win_rate, level),
                **{"wins": system.tally.wins, "ties": system.tally.ties, "losses": system.tally.losses},
                "head_to_head": opponents[system.name],
            }


def correlation_report(result: Correlation, level: float) -> Report:
    blocks: list[Block] = []
    axis = f"Kendall's tau-b per example, {write_level(level)} intervals"
    for criterion, fits in result.criteria.items():
        taus = {metric: number(fit.example["kendall"], level) for metric, fit in fits.items()}
        blocks += bars(f"Correlation with {criterion}", taus, axis=axis, dots=True, line=0)
        blocks.append(_fits(criterion, fits, level))
        if len(fits) > 1:
            blocks.append(_metric_tests(criterion, list(fits), result.tests[criterion], level))
    blocks.append(f"{result.join}.")
    if result.n_clusters is not None:
        blocks.append(f"Intervals and tests resample {counted(result.n_clusters, 'cluster')} of {result.cluster}.")
    blocks.append(
        "The closest by Kendall's tau-b per example comes first. Where lower is better, as in TER, expect a minus sign."
    )
    blocks.append(
        "Pairwise accuracy is the share of pairs that the metric orders as the ratings do. A tie is right only if both "
        "tie. Per example, a pair is two systems' outputs for one item, or any two examples if no item has two."
    )
    return blocks


def _fits(criterion: str, fits: dict[str, Fit], level: float) -> Table:
    has_systems = any(fit.system["kendall"].n > 1 for fit in fits.values())
    units = ["example", "system"] if has_systems else ["example"]
    levels = [(per, metric, fit.levels[per]) for per in units for metric, fit in fits.items()]
    rows: list[list[Cell]] = [
        [per, metric, own["kendall"].n, *(number(own[method], level) for method in (*METHODS, ACCURACY))]
        for per, metric, own in levels
    ]
    notes = reasons((f"{metric} per {per}", own["kendall"]) for per, metric, own in levels)
    if turned := [metric for metric, fit in fits.items() if fit.direction < 0]:
        notes.append(f"Pairwise accuracy and the tests read lower scores as better for {', '.join(turned)}.")
    title = f"Correlation with {criterion}, with {write_level(level)} intervals"
    return Table(title, ["per", "metric", "n", "Pearson", "Spearman", "Kendall", "pairwise accuracy"], rows, notes)


def _metric_tests(criterion: str, metrics: list[str], tests: list[MetricTest], level: float) -> Table:
    shown = [
        test
        for test in tests
        if test.method == "kendall"
        and (test.per == "example" or test.difference.value is not None)
        and (len(metrics) <= _MOST_METRICS_FOR_PAIRS or test.metric == metrics[0])
    ]
    rows: list[list[Cell]] = [
        [
            *(test.per, test.metric, test.against, test.difference.n, number(test.difference, level, signed=True)),
            *(p_cell(test.p_value), p_cell(test.p_adjusted), test.verdict(level)),
        ]
        for test in shown
    ]
    notes = [
        "A paired bootstrap on the examples that both scored. The verdict has Holm's correction over all pairs of "
        "metrics; the interval has none.",
        Message("Every pair and method is in ", Option("format", "json"), "."),
        *reasons((f"{test.metric} against {test.against}", test.difference) for test in shown),
    ]
    headings = ["per", "metric", "against", "n", "difference in Kendall", "p", "p (Holm)", "verdict"]
    return Table(f"Which metric follows {criterion} more closely", headings, rows, notes)


def correlation_records(result: Correlation, level: float) -> Iterator[Record]:
    """`tests` has a figure's differences from those of the metrics that are less close."""
    for criterion, fits in result.criteria.items():
        tests: dict[tuple[str, str, str], dict[str, Record]] = {}
        for test in result.tests[criterion]:
            outcome = {**columns("difference", test.difference, level), "n": test.difference.n, **test.outcome(level)}
            tests.setdefault((test.metric, test.per, test.method), {})[test.against] = outcome
        for metric, fit in fits.items():
            for per, own in fit.levels.items():
                for method, estimate in own.items():
                    yield {
                        "criterion": criterion,
                        "metric": metric,
                        "per": per,
                        "method": method,
                        **fields(estimate, level),
                        "direction": fit.direction,
                        "tests": tests.get((metric, per, method)),
                    }
