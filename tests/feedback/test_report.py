import csv
import io
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from textgauge.stats.clustered import ClusteredMean, difference


def users(prefix, count, liking, day, **fields):
    return [
        {"id": f"{prefix}{n}", "time": day, "user": f"{prefix}{n}", "thumbs": n < liking, **fields}
        for n in range(count)
    ]


def report(cli, *options):
    return cli("feedback", "report", "--format", "json", *options)


def test_every_slice_equals_what_pandas_finds(cli, load):
    draw, size = np.random.default_rng(0), 600
    frame = pd.DataFrame({"id": range(size), "time": 1772323200 + draw.integers(4 * 86400, size=size)})
    for name, choices in {"version": ["a", "b"], "user": range(40), "rating": [1, 3, 5, np.nan]}.items():
        frame[name] = draw.choice(choices, size)
    frame["tags"] = [[tag for tag in "xy" if draw.random() < 0.5] for _ in range(size)]
    frame["thumbs"], frame["cost"] = draw.choice([0, 1, np.nan], size), draw.random(size)
    frame["latency"] = np.where(draw.random(size) < 0.1, np.nan, draw.lognormal(size=size))
    load(frame.to_json(orient="records", lines=True, double_precision=15))
    result = report(cli, "--timezone", "Asia/Kathmandu").json
    frame["day"] = pd.to_datetime(frame.time, unit="s", utc=True).dt.tz_convert("Asia/Kathmandu").dt.strftime("%F")
    tagged = frame.explode("tags").fillna({"tags": "(none)"})
    for by, groups in {
        "version": frame.groupby("version"),
        "day": frame.groupby("day"),
        "tag": tagged.groupby("tags"),
    }.items():
        assert result["slices"][by].keys() == groups.groups.keys()
        for name, rows in groups:
            found = result["slices"][by][name]
            assert (found["interactions"], found["users"]) == (len(rows), rows.user.nunique())
            assert found["with_feedback"] == (rows.thumbs.notna() | rows.rating.notna()).sum()
            assert found["latency"]["p95"] == pytest.approx(rows.latency.quantile(0.95))
            assert found["cost"]["total"] == pytest.approx(rows.cost.sum())
            for outcome, estimate in found["outcomes"].items():
                assert (estimate["value"], estimate["n"]) == (
                    pytest.approx(rows[outcome].mean()),
                    rows[outcome].count(),
                )
    assert (result["interactions"], result["rates"]) == (size, ["thumbs"])
    assert report(cli, "--tag", "x", "--version", "a").json["interactions"] == len(
        tagged.query("tags=='x' and version=='a'")
    )


def test_with_one_event_a_user_the_figures_are_the_textbooks():
    draw = np.random.default_rng(0)
    a, b, ids = draw.normal(size=40), draw.normal(0.5, 2, 25), np.arange(65)
    first = ClusteredMean(a, ids[:40], False)
    assert first.interval(0.95) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    welch = stats.ttest_ind(b, a, equal_var=False)
    found = difference(first, ClusteredMean(b, ids[40:], False), 0.95)
    assert (found.error, found.degrees) == (pytest.approx((b.mean() - a.mean()) / welch.statistic), round(welch.df))
    paired = difference(first, ClusteredMean(a + b.repeat(2)[:40], ids[:40], False), 0.95)
    assert paired.error == pytest.approx(stats.sem(b.repeat(2)[:40]))
    wilson = stats.binomtest(30, 40).proportion_ci(method="wilson")
    assert ClusteredMean(1.0 * (ids[:40] < 30), ids[:40], True).interval(0.95) == pytest.approx(wilson)


def test_a_user_who_repeats_an_opinion_adds_no_certainty(cli, load):
    events = users("u", 50, 40, "2026-03-01")
    load(events)
    once = report(cli).json["outcomes"]["thumbs"]
    load([event | {"id": f"{event['id']}-{n}"} for event in events for n in range(9)])
    often = report(cli).json["outcomes"]["thumbs"]
    assert (often["n"], often["users"], often["interval"]) == (500, 50, pytest.approx(once["interval"], abs=0.01))


@pytest.mark.parametrize(
    ("liking", "status", "verdict"), [(300, 1, "worse"), (395, 0, "cannot tell"), (480, 0, "better")]
)
def test_the_gate(cli, load, liking, status, verdict):
    load(users("a", 500, 0, "2026-01-01") + users("b", 500, 400, "2026-03-01") + users("c", 500, liking, "2026-03-10"))
    for windows in (["7d", "28d"], ["2026-03-05", "2026-02-01"], ["2026-03-10..2026-03-11", "2026-03-01..2026-03-02"]):
        outcome = cli("feedback", "report", "--recent", windows[0], "--baseline", windows[1])
        assert (outcome.status, "Gate failed" in outcome.out) == (status, bool(status))
        assert verdict in outcome.out
    assert report(cli).status == 0


def test_a_rise_fails_the_gate_where_lower_is_better(cli, load):
    load(users("a", 50, 40, "2026-03-01", escalated=False) + users("b", 50, 40, "2026-03-10", escalated=True))
    assert report(cli, "--recent", "1d").status == 0
    assert report(cli, "--recent", "1d", "--lower-is-better", "escalated").status == 1
    assert report(cli, "--recent", "1d", "--lower-is-better", "escalated", "--outcome", "thumbs").status == 0


@pytest.mark.parametrize(("count", "status"), [(3, 0), (50, 1)])
def test_unanimous_users_fail_the_gate_only_if_there_are_enough(cli, load, count, status):
    load(users("a", count, count, "2026-03-01", rating=5) + users("b", count, 0, "2026-03-10", rating=1))
    for outcome in ("thumbs", "rating"):
        assert report(cli, "--recent", "1d", "--outcome", outcome).status == status


def test_a_gate_without_feedback_does_not_pass(cli, load):
    load([*users("a", 50, 40, "2026-03-01"), {"id": "quiet", "time": "2026-03-10"}])
    assert "no outcome has feedback from two users in both windows" in report(cli, "--recent", "1d").error


def test_a_wrong_clock_does_not_move_the_windows(log, load):
    load(users("a", 50, 45, time.time() - 10 * 86400) + users("b", 50, 5, time.time()) + users("c", 1, 1, "2150-01-01"))
    result = log.report(recent="7d")
    assert result.windows.dropped == ["thumbs"]
    assert repr(result).endswith("n = 101)\nsignificant drops: thumbs")
    assert result.warnings == ["1 of the interactions are dated in the future: check the clock that timed them."]


def test_versions_and_their_split(cli, load):
    load(users("n", 300, 150, "2026-03-02", version="a-new") + users("o", 500, 400, "2026-03-01", version="old"))
    result = report(cli, "--split", "old=5,a-new=3").json
    change = result["versions"]["changes"]["a-new"]["thumbs"]
    assert (change["delta"], change["verdict"], result["warnings"]) == (pytest.approx(-0.3), "worse", [])
    assert report(cli).json["versions"]["control"] == "old"
    assert report(cli, "--control", "a-new").json["versions"]["changes"]["old"]["thumbs"]["verdict"] == "better"
    wrong = report(cli, "--split", "old=50,a-new=50")
    assert "not split as declared" in wrong.err
    expected = stats.binomtest(500, 800, 0.6).pvalue
    assert report(cli, "--split", "old=60%,a-new=40%").json["split"]["p_value"] == pytest.approx(expected, abs=0.01)


def test_what_weakens_the_figures_is_pointed_out(log, load):
    load(users("u", 30, 20, "2026-03-01", version="V1") + users("bot", 20, 0, "2026-03-01", user="bot", version="v1"))
    load([{"id": "nobody's", "time": "2026-03-01", "thumbs": "up"}, {"id": "early", "thumbs": "up"}])
    warnings = " ".join(log.report().warnings)
    for words in ("is not counted until", 'have no "user"', "one user gave 39%", 'both "V1" and "v1"'):
        assert words in warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by dya", 'did you mean "day"'),
        ("--outcome thums", 'did you mean "thumbs"'),
        ("--control v2", 'no interaction has the version "v2"'),
        ("--split v1=50", "not a split"),
        ("--split v1=50,v2=half", "not a split"),
        ("--split x=1,y=1", "no interaction has any of the versions"),
        ("--baseline 7d", "add --recent"),
        ("--recent soon", "--recent: 'soon' is not a time"),
        ("--recent 2026-03-01 --baseline 2026-02-01..2026-03-02", "after the recent window starts"),
        ("--since 2026-03-02 --until 2026-03-01", "is empty"),
        ("--timezone Mars/Base", "no time zone"),
        ("--level 95", "not a confidence level"),
        ("--store typo.db", "no store here"),
    ],
)
def test_bad_options(cli, load, options, message):
    load(users("a", 5, 4, "2026-03-01", version="v1"))
    assert message in report(cli, *options.split()).error


def test_names_stay_text_in_every_format(cli, load):
    load(users("a", 5, 4, "2026-03-01", version="=1+1", tags=["\x1b[31m|<b>"], latency=1))
    assert "\x1b" not in cli("feedback", "report").out
    assert "<b>" not in cli("feedback", "report", "--format", "markdown").out.replace("\\<b\\>", "")
    rows = list(csv.DictReader(io.StringIO(cli("feedback", "report", "--format", "csv").out)))
    assert [rows[1][key] for key in ("by", "slice", "outcome", "value")] == ["version", "'=1+1", "thumbs", "0.8"]


def test_an_empty_store(cli, log):
    assert report(cli).json["interactions"] == 0
    assert cli("feedback", "report").out == "0 interactions; 0 got feedback.\n"


def test_a_gate_that_surprises_says_what_to_do(cli, load):
    load(users("a", 50, 40, "2026-03-01", cached=True) + users("b", 50, 40, "2026-03-10", cached=False))
    assert "--higher-is-better cached" in report(cli, "--recent", "1d", "--outcome", "cached").error
    assert "start the recent window later" in report(cli, "--recent", "99d").error
