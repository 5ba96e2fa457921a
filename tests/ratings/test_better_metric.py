"""`ratings correlate`: clusters, and the test between two metrics."""

import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def correlate(cli):
    """Twelve documents, in each of which five items are copies of one."""
    draws = np.random.default_rng(0).normal(size=(3, 12, 4))
    ratings, scores = ["item,system,doc,score"], ["item,system,good,poor,ter,twin"]
    for item, system in np.ndindex(60, 4):
        worth, first, second = draws[:, item // 5, system]
        good = worth + first / 4
        ratings.append(f"{item},s{system},{item // 5},{worth}")
        scores.append(f"{item},s{system},{good},{worth + 3 * second},{-good},{good if item < 30 else ''}")
    Path("ratings.csv").write_text("\n".join(ratings))
    Path("scores.csv").write_text("\n".join(scores))
    return lambda *more: cli("ratings", "correlate", "ratings.csv", "--scores", "scores.csv", *more)


def test_the_closer_metric_is_better_and_neither_direction_nor_gaps_make_a_difference(correlate):
    result = json.loads(correlate("--cluster", "doc", "-f", "json").out)
    fits = result["criteria"]["score"]
    tests = {
        frozenset([a, b]): own["example"] for a, pairs in result["tests"]["score"].items() for b, own in pairs.items()
    }
    better = tests[frozenset(["good", "poor"])]["kendall"]
    assert better["value"] == pytest.approx(
        fits["good"]["example"]["kendall"]["value"] - fits["poor"]["example"]["kendall"]["value"]
    )
    assert better["verdict"] == "better"
    assert better["p_value"] < better["p_adjusted"]
    for other, n in (("ter", 240), ("twin", 120)):
        assert {(test["value"], test["p_value"], test["n"]) for test in tests[frozenset(["good", other])].values()} == {
            (0, 1, n)
        }
    assert fits["ter"]["direction"] == -1
    assert fits["ter"]["example"]["accuracy"]["value"] == pytest.approx(fits["good"]["example"]["accuracy"]["value"])


def test_copies_within_a_cluster_do_not_narrow_the_interval(correlate):
    clustered, plain = (
        json.loads(correlate("-m", "poor", "-f", "json", *more).out) for more in (["--cluster", "doc"], [])
    )
    wide, narrow = (
        np.ptp(x["criteria"]["score"]["poor"]["example"]["pearson"]["interval"]) for x in (clustered, plain)
    )
    assert wide > 2 * narrow
    assert clustered["n_clusters"] == 12
    assert not any("not read" in warning for warning in clustered["warnings"])


@pytest.mark.parametrize(("column", "said"), [("dco", "dco"), ("system", 'item "0" is in two clusters')])
def test_bad_clusters_are_refused(correlate, column, said):
    outcome = correlate("--cluster", column)
    assert outcome.status == 2
    assert said in outcome.err


def test_scores_from_elsewhere_are_read_from_a_file_of_examples(correlate, cli):
    Path("values.csv").write_text(Path("scores.csv").read_text().replace("item,", "id,"))
    cli("score", "values.csv", "--systems", "system", "--value", "good", "--value", "poor", "--per-example", "each.csv")
    result = cli(
        "ratings", "correlate", "ratings.csv", "--scores", "each.csv", "-m", "good", "-m", "poor", "-f", "json"
    )
    assert result.json["tests"]["score"]["good"]["poor"]["example"]["kendall"]["verdict"] == "better"
