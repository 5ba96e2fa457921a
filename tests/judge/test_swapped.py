"""Recorded verdicts whose two orders are rows with their systems swapped."""

import random

import pytest

import textgauge as tg

OTHER = {"A": "B", "B": "A", "tie": "tie", None: None}


def both_spellings(role="winner"):
    """The same verdicts with `shown_first`, and with the systems swapped instead."""
    draw, stated, swapped = random.Random(0), [], []
    for item in range(40):
        pair = {"id": item, "system_a": "x", "system_b": "y", "human": draw.choice("AB")}
        pair |= {"length_a": draw.randrange(99), "length_b": draw.randrange(99)}
        one, two = (draw.choice([*"AAB", "tie", None]) if role == "winner" else draw.randrange(9) / 8 for _ in "AB")
        stated += [pair | {"shown_first": "A", role: one}, pair | {"shown_first": "B", role: two}]
        turned = {"id": item, "system_a": "y", "system_b": "x", "human": OTHER[pair["human"]]}
        turned |= {"length_a": pair["length_b"], "length_b": pair["length_a"]}
        swapped += [pair | {role: one}, turned | {role: OTHER[two] if role == "winner" else 1 - two}]
    return stated, swapped


@pytest.mark.parametrize("role", ["winner", "p_a"])
@pytest.mark.parametrize("analyse", [tg.win_rates, tg.audit_judge, tg.calibrate_judge])
def test_swapped_systems_are_the_two_orders(analyse, role):
    stated, swapped = both_spellings(role)
    (expected,) = analyse(stated)
    assert analyse(swapped)[0].to_dict() == expected.to_dict()
    assert analyse([row | {"shown_first": "A"} for row in swapped])[0].to_dict() == expected.to_dict()


def test_a_judge_that_always_picks_the_first_is_found_out():
    rows = [{"id": item, "system_a": a, "system_b": b, "winner": a} for item in range(30) for a, b in ("xy", "yx")]
    (matchup,) = tg.win_rates(rows)[0].matchups
    assert (matchup.n, matchup.ties, matchup.inconsistent) == (30, 30, 30)
    assert tg.audit_judge(rows)[0].biases == ["position"]


def test_pairs_that_were_each_judged_in_both_orders_stay_apart():
    pairs = [{"id": 1, "system_a": a, "system_b": b, "winner": "A"} for a, b in ("xy", "yx")]
    assert tg.win_rates([pair | {"shown_first": first} for pair in pairs for first in "AB"])[0].n == 2
    assert tg.win_rates([pair | {"consistent": True} for pair in pairs])[0].n == 2


def test_a_joined_file_keeps_its_way_round(cli, write):
    verdicts = [{"id": item, "system_a": a, "system_b": b, "winner": "x"} for item in range(9) for a, b in ("yx", "xy")]
    pairs = [{"id": item, "system_a": "x", "system_b": "y", "human": "A"} for item in range(9)]
    audit = cli("judge", "audit", write("verdicts.jsonl", verdicts), write("pairs.jsonl", pairs), "-f", "json").json
    assert audit["results"][0]["counts"]["correct_both"] == 9


@pytest.mark.parametrize("column", ["score", "winner"])
def test_labels_of_one_name_in_different_folders_are_by_different_raters(cli, write, column):
    rows = [f"id,{column}", *(f"{item},{1 + item % 2}" for item in range(12))]
    people = ["--human", write("ana/labels.csv", rows), "--human", write("bo/labels.csv", rows)]
    outcome = cli("judge", "calibrate", write("judged.csv", rows), *people)
    assert outcome.status == 0
    assert "different raters" in outcome.err
