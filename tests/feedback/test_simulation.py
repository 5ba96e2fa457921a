"""How often the gate and the check of a split are right, on seeded traffic whose truth is known."""

import numpy as np
import pytest

from textgauge.feedback.changes import Comparer, Gate, Split
from textgauge.feedback.times import Clock
from textgauge.feedback.traffic import Labels, Outcome, Traffic

RUNS = 1000  # a true rate of 5% then shows as 7% once in 400 seeds
USERS = 2000
SIZES = {
    "one event each": lambda draw, users: np.ones(users, int),
    "several each": lambda draw, users: draw.integers(1, 10, users),
    "a few heavy users": lambda draw, users: np.ceil(draw.lognormal(0, 1.5, users)).astype(int),
}


def traffic_of(users, sides, values, is_rate=True):
    nothing, labels = np.full(len(users), np.nan), Labels(sides, ["a", "b"])
    outcomes = {"outcome": Outcome(np.arange(len(users)), values, is_rate, higher_is_better=True)}
    times = Clock().read("2026-03-01") + sides * 86400 * 10**6
    return Traffic(times, users + 1, labels, labels, labels, nothing, nothing, nothing, users >= 0, outcomes, 0)


def simulated(draw, sizes, rates, users=(USERS, USERS), same_users=False):
    """Each user has a leaning of their own, so two events of one user correlate at about 0.5."""
    leanings = draw.beta(0.8, 0.2, sum(users))
    ids = [np.arange(users[0]), np.arange(users[1]) + (0 if same_users else users[0])]
    senders = [np.repeat(id, sizes(draw, len(id))) for id in ids]
    sides, senders = np.repeat([0, 1], list(map(len, senders))), np.concatenate(senders)
    liked = draw.random(len(senders)) < leanings[senders] * np.array(rates)[sides] / 0.8
    return senders, sides, liked.astype(float)


def changes(*arguments, ratings=False, **options):
    draw = np.random.default_rng(8)
    for _ in range(RUNS):
        senders, sides, values = simulated(draw, *arguments, **options)
        values = 1 + 3 * values + draw.integers(2, size=len(values)) if ratings else values
        comparer = Comparer(traffic_of(senders, sides, values, not ratings), 0.95)
        yield Gate("2026-03-02", None, None, Clock()).compare(comparer).changes["outcome"]


def share(results, *verdicts):
    return np.mean([change.verdict in verdicts for change in results])


@pytest.mark.parametrize("sizes", ["one event each", "several each"])
@pytest.mark.parametrize("same_users", [False, True])
def test_a_drop_from_80_to_75_is_found(sizes, same_users):
    assert share(changes(SIZES[sizes], (0.8, 0.75), same_users=same_users), "worse") >= 0.9


def test_a_few_heavy_users_blunt_the_gate_as_the_manual_says():
    assert 0.5 <= share(changes(SIZES["a few heavy users"], (0.8, 0.75)), "worse") <= 0.7


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(
    "options", [{}, {"same_users": True}, {"users": (USERS, 15)}, {"users": (300, 300), "ratings": True}], ids=str
)
def test_false_alarms_are_rare(sizes, options):
    results = list(changes(SIZES[sizes], (0.8, 0.8), **options))
    assert share(results, "worse") <= 0.05
    assert share(results, "worse", "better") <= 0.07


def test_these_events_would_fool_a_test_that_ignored_users():
    draw, verdicts = np.random.default_rng(8), []
    for _ in range(RUNS // 10):
        senders, sides, values = simulated(draw, SIZES["several each"], (0.8, 0.8))
        comparer = Comparer(traffic_of(np.arange(len(senders)), sides, values), 0.95)
        verdicts += comparer.family([("outcome", np.flatnonzero(sides == 0), np.flatnonzero(sides == 1))])
    assert share(verdicts, "worse", "better") > 0.2


@pytest.mark.parametrize(("ratings", "truth", "drop"), [(False, 0.8, -0.05), (True, 3.9, -0.15)])
def test_intervals_cover_the_truth(ratings, truth, drop):
    results = list(changes(SIZES["several each"], (0.8, 0.75), users=(300, 300), ratings=ratings))
    assert (
        0.92
        <= np.mean([change.before.interval()[0] <= truth <= change.before.interval()[1] for change in results])
        <= 0.98
    )
    assert 0.92 <= np.mean([change.interval()[0] <= drop <= change.interval()[1] for change in results]) <= 0.98


@pytest.mark.parametrize("assigned", ["by user", "by request"])
@pytest.mark.parametrize(("actual", "fewest", "most"), [(0.1, 0, 0.01), (0.15, 0.95, 1)])
def test_a_wrong_split_is_found_and_a_right_one_is_not(assigned, actual, fewest, most):
    draw, alarms = np.random.default_rng(8), []
    for _ in range(RUNS // 4):
        senders = np.repeat(np.arange(USERS), SIZES["a few heavy users"](draw, USERS))
        lots = draw.random(USERS)[senders] if assigned == "by user" else draw.random(len(senders))
        traffic = traffic_of(senders, (lots < actual).astype(int), lots)
        alarms.append(Split.test(traffic, dict(traffic.version.groups()), {"a": 0.9, "b": 0.1}).mismatch)
    assert fewest <= np.mean(alarms) <= most
