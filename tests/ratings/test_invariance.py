"""No figure depends on names, on the order of rows, or on which response is called A."""

import itertools
import random
from dataclasses import dataclass

import numpy as np
import pytest

import textgauge as tg
from tests.judge.scripted import fair
from textgauge.ratings.correlation import Correlation
from textgauge.ratings.ranking import Ranking
from textgauge.ratings.reading import read_ratings
from textgauge.ratings.summary import Summary
from textgauge.ratings.tables import RATINGS_OR_VOTES, Rows
from textgauge.ratings.votes import read_votes
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.stats.content_order import content_order
from textgauge.store.database import Store
from textgauge.studies.judge_run import advance, begin, panel_name
from textgauge.studies.raters import progress, rater_sheet, save_answers
from textgauge.studies.results import StudyResults
from textgauge.studies.round import Subject, find_round
from textgauge.studies.starting import start_round

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")

ITEMS, SYSTEMS, RATERS = ([f"<{kind}{n:02}>" for n in range(size)] for kind, size in (("i", 24), ("s", 4), ("r", 3)))
OTHER = {"a": "b", "b": "a"}


@dataclass
class Disguise:
    """Other names, in another order, and shuffled rows. Swapped are "all" or "some" pairs, or "rows"."""

    seed: int
    swap: str = ""

    def __post_init__(self):
        self.draw, self.names, self.swapped = random.Random(self.seed), {}, {}
        for names in (ITEMS, SYSTEMS, RATERS):
            self.names |= zip(names, self.draw.sample(names, len(names)), strict=True)

    def __call__(self, rows):
        rows = [{key: self.names.get(cell, cell) for key, cell in self.turned(row).items()} for row in rows]
        return self.draw.sample(rows, len(rows))

    def turned(self, row):
        pair = row["item"], frozenset([row.get("system_a"), row.get("system_b")])
        by_lot = self.swap == "all" or (bool(self.swap) and self.draw.random() < 0.5)
        if not (by_lot if self.swap == "rows" else self.swapped.setdefault(pair, by_lot)):
            return row
        row = {key[:-1] + OTHER[key[-1]] if key[-2:] in ("_a", "_b") else key: cell for key, cell in row.items()}
        if "p_b" in row:
            row["p_a"] = 1 - row.pop("p_b")
        return {key: OTHER.get(cell, cell) for key, cell in row.items()}

    def undone(self, text):
        before = {new: old for old, new in self.names.items()}
        return "".join(before.get(f"<{part}>", part) for part in text.replace(">", "<").split("<"))


def figures(value, undo=str, path=""):
    """Every number of a result, under a path that has the original names and no position in a list of named things."""
    if isinstance(value, dict):
        own = {key: part for key, part in value.items() if key not in ("warnings", "disputed")}
        parts = [(undo(str(key)), part) for key, part in own.items()]
    elif isinstance(value, list | tuple):
        parts = [(label(part, undo) or at, part) for at, part in enumerate(value)]
    else:
        return {} if isinstance(value, str) else {path: value}
    return {key: number for name, part in parts for key, number in figures(part, undo, f"{path}/{name}").items()}


def label(part, undo):
    if not isinstance(part, dict):
        return None
    names = [part[key] for key in ("name", "system", "opponent") if key in part]
    return " ".join(sorted(map(undo, names or part.get("systems") or part.get("raters") or [])))


def assert_same(analyse, *tables, swap="", sided=()):
    """`sided` are the figures that are about A by definition, and so turn round with it."""

    def found(tables, undo=str):
        own = figures(analyse(*tables), undo)
        return {path: number for path, number in own.items() if not any(word in path for word in sided)}

    wanted, disguise = found(tables), Disguise(len(swap), swap)
    assert sum("interval/" in path for path in wanted) >= 4
    assert found(map(disguise, tables), disguise.undone) == pytest.approx(wanted, abs=1e-7)


def table(rows):
    return Rows.of(rows, RATINGS_OR_VOTES)


def ratings(raters=RATERS, labels=False):
    draw = random.Random(len(raters))
    return [
        {"item": item, "system": system, "rater": rater, "criterion": criterion, "score": score}
        for (n, item), (m, system) in itertools.product(enumerate(ITEMS), enumerate(SYSTEMS))
        for rater, criterion in itertools.product(raters, ("tone", "facts"))
        if draw.random() < 0.9
        for worth in [min(5, 1 + (n % 2 + m + draw.randrange(3)) // 2)]
        for score in [f"label {worth}" if labels else worth]
    ]


def votes(raters=RATERS, systems=SYSTEMS, right=0.8, **more):
    """The systems are named from worst to best and stand in that order, so B mostly wins."""
    draw = random.Random(len(raters))
    return [
        {"item": item, "system_a": a, "system_b": b, "rater": rater, "winner": winner} | more
        for item, (a, b), rater in itertools.product(ITEMS, itertools.combinations(systems, 2), raters)
        for winner in ["b" if draw.random() < right else draw.choice(["a", "a", "tie"])]
    ]


def without(rows, *keys):
    return [{key: cell for key, cell in row.items() if key not in keys} for row in rows]


def verdicts(systems=SYSTEMS):
    """In both orders, with lengths and a person's pick."""
    draw, rows = random.Random(7), []
    for row in without(votes(["judge"], systems), "rater"):
        row |= {"length_a": draw.randrange(50, 99), "length_b": draw.randrange(50, 99), "human": draw.choice("abb")}
        rows += [row | {"shown_first": "a"}, row | {"shown_first": "b", "winner": draw.choice([row["winner"], "b"])}]
    return rows


def turned_rows(rows):
    """Each order as a row with its systems as they were shown."""
    swap = Disguise(0, "all")
    return without([swap.turned(row) if row["shown_first"] == "b" else row for row in rows], "shown_first")


def test_summary():
    assert_same(lambda rows: Summary(read_ratings([table(rows)])).to_dict(), ratings())


def agreement(rows):
    return tg.agreement(rows).to_dict()


@pytest.mark.parametrize("labels", [False, True])
def test_agreement_of_ratings(labels):
    assert_same(agreement, ratings(labels=labels))


@pytest.mark.parametrize(
    ("rows", "swap"),
    [
        (votes(), "all"),
        (votes(), "rows"),
        (votes(systems=SYSTEMS[:2]), "rows"),
        (votes(right=0.4), "all"),
        (without(votes(), "rater"), "rows"),
        (votes() + list(map(Disguise(0, "all").turned, votes(right=0.5)[::7])), "some"),
    ],
    ids=["sorted", "mixed", "two systems", "fair sides", "anonymous", "both ways"],
)
def test_agreement_and_rank_of_votes(rows, swap):
    assert_same(agreement, rows, swap=swap)
    assert_same(lambda rows: Ranking(read_votes([table(rows)])).to_dict(), rows, swap=swap)


def test_sides_drawn_by_lot_are_taken_as_shown_which_changes_little():
    as_sorted, by_lot = (
        tg.agreement(rows)["winner"].alpha["nominal"] for rows in (votes(), Disguise(0, "some")(votes()))
    )
    assert by_lot.value == pytest.approx(as_sorted.value, abs=0.01)


def test_correlate():
    scores = [row | {"score": row["score"] + at % 3 / 7} for at, row in enumerate(ratings(["metric"]))]
    assert_same(lambda people, own: Correlation([table(people)], [table(own)]).to_dict(), ratings(), scores)


@pytest.mark.parametrize("cluster", [None, "doc"])
def test_tests_between_metrics(cluster):
    scores = [
        row | {"score": row["score"] + at % 3 / 7, "doc": RATERS[ITEMS.index(row["item"]) % 3]}
        for at, row in enumerate(ratings(RATERS[:2]))
        if row["criterion"] == "tone"
    ]
    assert_same(
        lambda people, own: Correlation([table(people)], [table(own)], cluster=cluster).to_dict(), ratings(), scores
    )


def win_rates(rows):
    """Each matchup from the side of its winner."""
    result = tg.win_rates(rows)[0].to_dict()
    for matchup in result["matchups"]:
        if matchup["wins"] < matchup["losses"]:
            matchup["wins"], matchup["losses"] = matchup["losses"], matchup["wins"]
            for rate in (matchup["win_rate"], matchup["length_controlled"]):
                if rate["value"] is not None:
                    rate.update(value=1 - rate["value"], interval=[1 - end for end in rate["interval"][::-1]])
    return result


def chances():
    draw = random.Random(3)
    return [row | {"p_a": draw.randrange(8) / 10} for row in without(verdicts(), "winner")]


@pytest.mark.parametrize("rows", [verdicts(), turned_rows(verdicts()), chances()], ids=["stated", "turned", "chances"])
def test_pairwise_audit_and_calibrate(rows):
    swap = "some" if "shown_first" in rows[0] else ""  # without it, a swap would tell of another order
    assert_same(win_rates, rows, swap=swap)
    sided = ("_a_first", "_b_first") if swap else ()
    assert_same(lambda rows: tg.audit_judge(rows)[0].to_dict(), rows, swap=swap, sided=sided)
    assert_same(calibrate, rows, swap=swap)


def calibrate(*tables):
    return tg.calibrate_judge(*tables)[0].to_dict()


def test_calibration_of_scores():
    people = [row for row in ratings() if row["item"] in ITEMS[:16] and row["criterion"] == "tone"]
    assert_same(calibrate, ratings(["judge"]), people)


@pytest.mark.parametrize("systems", [2, 4, 0])
def test_calibration_of_pairs(systems):
    judged, people = (votes(who, SYSTEMS[: systems or 2]) for who in (["judge"], RATERS))
    judged, people = without(judged, "rater"), [row for row in people if row["item"] in ITEMS[:16]]
    if not systems:
        judged, people = (without(rows, "system_a", "system_b") for rows in (judged, people))
    sided = ("/mean/", "/systems/", "/offset/", "/confusion/", "/points/")
    assert_same(calibrate, judged, people, swap="some" if systems else "all", sided=sided)
    if systems > 2:
        assert_same(calibrate, judged, people, swap="all")


def test_a_judge_that_matches_the_raters_has_a_high_kappa_though_b_always_wins():
    judged = without(votes(["judge"], right=0.95), "rater")
    close = tg.calibrate_judge(judged, votes(right=1))[0]["winner"].agreement.judge
    assert close["percent"].value == pytest.approx(0.95, abs=0.03)
    assert close["kappa"].value == pytest.approx(2 * close["percent"].value - 1, abs=0.02)


def study(path, task, rows):
    """A round in which each rater and the judge go by what a response says it is worth, the raters with slips."""
    responses = sorted(rows, key=lambda row: row["system"])
    subjects = [Subject(row["item"], row["system"], "", "Why?", None, None, row["text"], None) for row in rows]
    if task == "pick":
        pairs = [(a, b) for a, b in itertools.combinations(responses, 2) if a["item"] == b["item"]]
        subjects = [
            Subject(a["item"], a["system"], b["system"], "Why?", None, None, a["text"], b["text"]) for a, b in pairs
        ]
    store = Store(str(path))
    start_round(store, "s", subjects, task=task, rubric=BUILT_IN["quality"], raters=["ana", "bo"], overlap=1)
    for rater in progress(store, find_round(store, "s")).raters:
        for shown in rater_sheet(store, rater.key)["items"]:
            worths = [int(text[7]) + random.Random(rater.name + text).random() * 1.9 for text in shown["responses"]]
            answers = {"winner": "ab"[worths.index(max(worths))]}
            if task == "score":
                answers = dict.fromkeys(BUILT_IN["quality"].names, int(worths[0]))
            save_answers(store, rater.key, shown["number"], answers)
    with tg.Judge(fair) as judge:
        begin(store, find_round(store, "s"), panel_name(judge.panel.names), 0)
        while advance(store, find_round(store, "s"), judge):
            pass
    results = StudyResults(store, "s")
    own = results.ranking() if task == "pick" else results.summary()
    return [part.to_dict() for part in (own, results.agreement(), *results.calibration())]


@pytest.mark.parametrize("task", ["score", "pick"])
def test_a_studys_results(tmp_path, task):
    rows = [
        {"item": item, "system": system, "text": f"[worth {1 + m + n % 2}] {n} {m}"}
        for (n, item), (m, system) in itertools.product(enumerate(ITEMS[:10]), enumerate(SYSTEMS[:3]))
    ]
    paths = (tmp_path / f"{n}.db" for n in itertools.count())
    assert_same(lambda rows: dict(enumerate(study(next(paths), task, rows))), rows)


@pytest.mark.parametrize("seed", range(30))
def test_units_that_only_their_raters_tell_apart_keep_their_order(seed):
    """Few values and few rows, so that there are many look-alikes."""
    draw = np.random.default_rng(seed)
    items, raters = np.nonzero(draw.random((7, 4)) < 0.7)
    values = draw.integers(2, size=len(items))

    def in_order(items, raters, values):
        return sorted(zip(*(codes.tolist() for codes in content_order(values, [items, raters])), values, strict=True))

    rows = draw.permutation(len(items))
    renamed = draw.permutation(7)[items][rows], draw.permutation(4)[raters][rows], values[rows]
    assert in_order(*renamed) == in_order(items, raters, values)
