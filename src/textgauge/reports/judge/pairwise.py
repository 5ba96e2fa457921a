"""Win rates, the ranking, and the verdict on a single pair."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textgauge.errors import counted
from textgauge.judge.win_rates import Standing, WinRates
from textgauge.messages import Advice, Option
from textgauge.render.blocks import Bars, Block, Cell, Heading, Report, Table
from textgauge.render.records import Record
from textgauge.reports.estimates import columns, number, subject
from textgauge.reports.plots import grouped_bars
from textgauge.reports.ratings.analysis import strength_chart
from textgauge.rounding import write_level

if TYPE_CHECKING:
    from textgauge.judge.results import Preference

_MOST_MATCHUPS = 45  # those of ten systems
_MOST_DRAWN = 15  # those of six


def preference_report(preference: "Preference") -> Report:
    rows: list[list[Cell]] = []
    for at, answer in enumerate(preference.answers):
        reading, sides = answer.reading, "BA" if at % 2 else "AB"
        winner = {"A": sides[0], "B": sides[1]}.get(reading.winner or "", "tie") if reading else "unscored"
        rows.append([sides[0], winner, reading.reasons.get("reasoning") if reading else answer.error])
    note = "In its reasoning, the judge calls whichever response it saw first A."
    table = Table("", ["shown first", "winner", "reasoning"], rows, [note])
    return [Heading(f"{int(preference.scored)} of 1 scored: {preference!r}"), *([table] if rows else [])]


def win_rates_report(results: Sequence[WinRates]) -> Report:
    return [block for result in results for block in _blocks(result)]


def _blocks(result: WinRates) -> Iterator[Block]:
    title = (
        f"{subject(result.group, 'Win rates')}: {result.n_scored} of {result.n} scored, rates ×100, "
        f"{write_level(result.level)} intervals in brackets"
    )
    if len(result.matchups) <= _MOST_MATCHUPS or not result.ranking:
        yield _matchups(result, title)
    else:
        yield f"{title}." + Advice(
            " ", Option("format", "csv"), f" lists all {counted(len(result.matchups), 'matchup')}."
        )
    yield from _matchup_chart(result)
    if result.ranking:
        strengths = {standing.name: number(standing.strength, result.level) for standing in result.ranking}
        yield from strength_chart(strengths, result.level)
        rows = [_standing(standing, result.level) for standing in result.ranking]
        notes = ["One system beats another with the chance strength / (strength + the other's strength)."]
        yield Table("Ranking", ["rank", "could be", "system", "strength", "win rate"], rows, notes)


def _matchup_chart(result: WinRates) -> list[Bars]:
    if result.ranking and len(result.matchups) > _MOST_DRAWN:
        return []
    pairs = {f"{matchup.system} against {matchup.opponent}": matchup for matchup in result.matchups}
    series = {"win rate": {name: number(pair.win_rate, result.level, percent=True) for name, pair in pairs.items()}}
    if any(matchup.length_controlled.value is not None for matchup in result.matchups):
        series["at equal length"] = {
            name: number(matchup.length_controlled, result.level, percent=True) for name, matchup in pairs.items()
        }
    axis = f"win rate ×100, {write_level(result.level)} intervals"
    return grouped_bars(subject(result.group, "Win rates"), series, axis=axis, dots=True, line=0.5, reach=(0, 1))


def _matchups(result: WinRates, title: str) -> Table:
    rows: list[list[Cell]] = [
        [
            *(matchup.system, matchup.opponent, matchup.wins, matchup.ties, matchup.losses, matchup.inconsistent),
            *(number(rate, result.level, percent=True) for rate in (matchup.win_rate, matchup.length_controlled)),
        ]
        for matchup in result.matchups
    ]
    reasons = dict.fromkeys(matchup.length_controlled.reason for matchup in result.matchups)
    notes = ["A tie is half a win. Where the two orders disagree, the pair is a tie and inconsistent."]
    notes += [f"At equal length: {reason}." for reason in reasons if reason]
    headings = ["system", "opponent", "wins", "ties", "losses", "inconsistent", "win rate", "at equal length"]
    return Table(title, headings, rows, notes)


def _standing(standing: Standing, level: float) -> list[Cell]:
    ranks = "-".join(map(str, dict.fromkeys(standing.rank_interval or ())))
    rates = number(standing.strength, level), number(standing.win_rate, level, percent=True)
    return [standing.rank, ranks, standing.name, *rates]


def win_rate_records(results: Sequence[WinRates]) -> Iterator[Record]:
    for result in results:
        standings = {standing.name: standing for standing in result.ranking or ()}
        for matchup in result.matchups:
            record: dict[str, object] = dict(result.group)
            for name, value in vars(matchup).items():
                record |= columns(name, value, result.level) if hasattr(value, "interval") else {name: value}
            for side, system in (("system", matchup.system), ("opponent", matchup.opponent)):
                if standing := standings.get(system):
                    record |= {f"{side}.rank": standing.rank, f"{side}.rank_interval": standing.rank_interval}
                    record |= columns(f"{side}.strength", standing.strength, result.level)
                    record |= columns(f"{side}.win_rate", standing.win_rate, result.level)
            yield record
