"""Win rates and calibration: the published figures, and the coverage of the intervals."""

import csv
import json

import numpy as np
import pytest

import textgauge as tg
from tests.shared import shared_path
from textgauge.stats.alternative_annotator import contests
from textgauge.stats.length_control import controlled_win_rate
from textgauge.stats.prediction_powered import judge_weight, plain_mean, powered_mean
from textgauge.stats.resampling import Units


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def expected():
    return json.loads((shared_path("judging/expected.json")).read_text())


def assert_as_ppi_python(mean, wanted):
    assert (mean["n_labelled"], mean["n_unlabelled"]) == (wanted["n_labelled"], wanted["n_unlabelled"])
    assert mean["judge_alone"]["value"] == pytest.approx(wanted["judge_mean_all"], abs=1e-9)
    assert mean["labels_alone"]["interval"] == pytest.approx(wanted["classical_ci"], abs=1e-9)
    assert mean["corrected"]["value"] == pytest.approx(wanted["ppi_plus_plus"]["estimate"], abs=1e-9)
    assert mean["corrected"]["interval"] == pytest.approx(wanted["ppi_plus_plus"]["ci"], abs=1e-9)
    widths = [np.ptp(interval) for interval in (wanted["ppi_plus_plus"]["ci"], wanted["classical_ci"])]
    assert mean["narrowing"] == pytest.approx(1 - widths[0] / widths[1])


def test_alpacaeval_win_rates(cli):
    files = [shared_path("judging/alpacaeval") / name for name in ("annotations.csv", "difficulty.csv")]
    (result,) = cli("judge", "pairwise", *files, "-f", "json").json["results"]
    ours = {matchup["system"]: matchup for matchup in result["matchups"]}
    for row in table(shared_path("judging/alpacaeval/leaderboard.csv")):
        found = ours.pop(row["system"])
        wanted = [float(row[name]) / 100 for name in ("win_rate", "standard_error")]
        assert [found["win_rate"]["value"], found["standard_error"]] == pytest.approx(wanted, abs=1e-7)
        controlled = found["length_controlled"]
        if row["system"] == "gpt4_gamed":
            assert controlled["value"] is None
            assert "hardly overlap" in controlled["reason"]
        else:
            assert 100 * controlled["value"] == pytest.approx(float(row["lc_win_rate"]), abs=2.6)
            assert 100 * controlled["value"] == pytest.approx(float(row["lc_unregularised_refit"]), abs=1)
    assert not ours


def test_llmfao_ranking_by_gpt4(cli):
    (result,) = cli(
        "judge", "pairwise", shared_path("judging/llmfao/pairs.csv"), "--field", "winner=gpt4", "-f", "json"
    ).json["results"]
    strengths = {standing["name"]: standing["strength"]["value"] for standing in result["ranking"]}
    assert strengths == pytest.approx(expected()["llmfao"]["bradley_terry_gpt4"], abs=1e-6)


def test_ppi_on_summeval(cli, write):
    rows = [row for row in table(shared_path("ratings/summeval-experts.csv")) if row["criterion"] == "coherence"]
    chosen = set(sorted({(row["item"], row["system"]) for row in rows})[::7])
    labels = write("labels.jsonl", [row for row in rows if (row["item"], row["system"]) in chosen])
    done = cli(
        "judge",
        "calibrate",
        shared_path("ratings/summeval-llm.csv.gz"),
        "--human",
        labels,
        "--where",
        "rater=gpt-4o",
        "-f",
        "json",
    )
    assert_as_ppi_python(
        done.json["results"][0]["criteria"]["coherence"]["mean"], expected()["ppi"]["summeval_coherence"]
    )


def test_ppi_on_llmfao(cli, write):
    chosen = set(sorted(int(row["id"]) for row in table(shared_path("judging/llmfao/pairs.csv")))[::10])
    labels = write(
        "votes.jsonl", [row for row in table(shared_path("judging/llmfao/human.csv")) if int(row["id"]) in chosen]
    )
    done = cli(
        "judge",
        "calibrate",
        shared_path("judging/llmfao/pairs.csv"),
        "--field",
        "winner=gpt4",
        "--human",
        labels,
        "-f",
        "json",
    )
    assert_as_ppi_python(done.json["results"][0]["criteria"]["winner"]["mean"], expected()["ppi"]["llmfao_left_wins"])


def test_the_published_alternative_annotator_figures():
    results = {
        calibration.judge: calibration
        for calibration in tg.calibrate_judge(
            shared_path("ratings/summeval-llm.csv.gz"), shared_path("ratings/summeval-experts.csv")
        )
    }
    assert [calibration.pooled.winning_rate for calibration in results.values()] == [0] * 6
    advantages = [results[name].pooled.advantage_probability for name in ("gpt-4o", "llama-31", "mistral-v03")]
    assert advantages == pytest.approx([0.48, 0.58, 0.62], abs=0.005)
    close = results["gpt-4o"]["coherence"].agreement
    assert [close.ceiling["alpha"].value, close.correlation["spearman"].value] == pytest.approx(
        [0.5537, 0.5345], abs=5e-5
    )


def test_llmbar_kappa(cli):
    files = [shared_path("judging/llmbar") / name for name in ("verdicts.csv.gz", "pairs.jsonl")]
    where = [
        f"--where={condition}" for condition in ("judge=GPT-4", "prompt=Vanilla", "subset=natural", "shown_first=1")
    ]
    kappa = cli("judge", "calibrate", *files, *where, "-f", "json").json["results"][0]["criteria"]["winner"][
        "agreement"
    ]["judge"]["kappa"]
    assert kappa["value"] == pytest.approx(expected()["llmbar"]["natural/GPT-4/Vanilla"]["kappa_original_vs_human"])


def biased_judge(draw, size):
    """People's ratings have a mean of 3, and the judge is generous."""
    human = draw.integers(1, 6, size).astype(float)
    return human, np.clip(np.round(0.8 * human + 1.2 + draw.normal(0, 0.7, size)), 1, 5)


def test_ppi_covers_with_300_labels_where_the_judges_own_interval_does_not():
    draw, covered = np.random.default_rng(0), []
    for _ in range(2000):
        human, judged = biased_judge(draw, 3000)
        parts = human[:300], judged[:300], judged[300:]
        means = powered_mean(*parts, judge_weight(*parts)), plain_mean(judged)
        covered.append([low < 3 < high for low, high in (mean.interval(0.95) for mean in means)])
    corrected, alone = np.mean(covered, axis=0)
    assert 0.93 <= corrected <= 0.97
    assert alone < 0.05


def rows_of(human, judged, labelled, **more):
    return [
        {"item": at, "score": score, "human": label if at < labelled else None, **more}
        for at, (label, score) in enumerate(zip(human, judged, strict=True))
    ]


def test_the_mapping_and_the_gain_are_as_measured():
    draw = np.random.default_rng(1)
    human, judged = biased_judge(draw, 1000)
    (useful,) = tg.calibrate_judge(rows_of(human, judged, 300))
    fit = useful["score"].mapping
    assert (useful.warnings, useful["score"].replacement.can_replace) == ([], None)
    assert fit.gain.interval()[0] > 0
    assert fit(2) < fit(3) < 3 < fit(5)
    assert useful["score"].mean.worth_labels > 500
    with pytest.warns(tg.ScoreWarning, match="only 60 responses"):
        (useless,) = tg.calibrate_judge(rows_of(human, 6 - judged, 60))
    mean = useless["score"].mean
    assert (mean.weight, mean.narrowing, mean.corrected.interval()) == (0, 0, mean.labels_alone.interval())
    # Fitted and checked on the same items, a mapping of noise would seem to beat the plain mean.
    noise = tg.calibrate_judge(rows_of(human, draw.uniform(1, 5, 1000), 60))[0]["score"].mapping
    assert noise.mapped_error.value > noise.constant_error.value


def test_labels_that_were_not_drawn_at_random_are_flagged():
    human, judged = biased_judge(np.random.default_rng(2), 1000)
    order = np.argsort(judged)
    with pytest.warns(tg.ScoreWarning, match="drawn at random"):
        (result,) = tg.calibrate_judge(rows_of(human[order], judged[order], 200))
    assert (result["score"].mean.corrected.value, result["score"].mean.narrowing) == (None, None)


@pytest.mark.parametrize(("ours", "theirs"), [(1, 20), (20, 1), (1, 2), (1, 0.2)])
def test_a_judge_on_another_scale_has_no_agreement(cli, write, ours, theirs):
    human, judged = biased_judge(np.random.default_rng(2), 300)
    rows = rows_of(ours * human, theirs * judged, 120)
    with pytest.warns(tg.ScoreWarning, match="on one scale"):
        result = tg.calibrate_judge(rows)[0]["score"]
    assert {estimate.value for estimate in (*result.agreement.judge.values(), result.agreement.offset)} == {None}
    assert result.mean.corrected.value == pytest.approx(3 * ours, rel=0.1)
    assert tg.calibrate_judge(rows, scale=(0, 100))[0]["score"].agreement.offset.value is not None
    assert "different scales" in cli("judge", "calibrate", write("rows.jsonl", rows)).out


def test_labels_of_whole_items_count_as_one():
    human, judged = biased_judge(np.random.default_rng(3), 300)
    once = tg.calibrate_judge(rows_of(human, judged, 100))[0]["score"]
    thrice = tg.calibrate_judge([row for name in "xyz" for row in rows_of(human, judged, 100, system=name)])[0]["score"]
    assert (thrice.mean.unit, list(thrice.systems)) == ("item", ["x", "y", "z"])
    assert thrice.mean.corrected.interval() == pytest.approx(once.mean.corrected.interval())


@pytest.mark.parametrize("nominal", [False, True])
def test_the_alternative_annotator_test_follows_its_definition(nominal):
    from scipy.stats import false_discovery_control, ttest_1samp

    draw = np.random.default_rng(4)
    truth = draw.integers(1, 4, 120)
    grid = np.clip(truth[:, None] + np.round(draw.normal(0, [0.2, 0.3, 0.6, 0.9, 1.5], (120, 5))), 1, 3)
    grid[draw.random(grid.shape) < 0.3] = np.nan
    judged = np.clip(truth + np.round(draw.normal(0, 0.8, 120)), 1, 3)
    units, raters = np.nonzero(~np.isnan(grid))
    ours = contests(units, raters, grid[units, raters], judged[units], 0.15, nominal=nominal)

    def fit(score, others):
        return np.mean(others == score) if nominal else -np.mean((others - score) ** 2)

    def leads(rater):
        for unit in units[raters == rater]:
            if len(others := grid[unit, raters[(units == unit) & (raters != rater)]]):
                yield np.sign(fit(grid[unit, rater], others) - fit(judged[unit], others))

    p_values = [ttest_1samp(list(leads(rater)), 0.15, alternative="less").pvalue for rater in range(5)]
    assert [contest.p_value for contest in ours.values()] == pytest.approx(p_values, abs=1e-6)
    assert [contest.won for contest in ours.values()] == list(false_discovery_control(p_values, method="by") <= 0.05)
    assert 0 < sum(contest.won for contest in ours.values()) < 5


def test_length_control_undoes_a_taste_for_length_and_its_interval_covers():
    draw, covered, raw = np.random.default_rng(5), [], []
    for _ in range(500):
        extra = draw.normal(150, 200, 300)
        wins = (draw.random(300) < 1 / (1 + np.exp(-2 * np.tanh(extra / extra.std(ddof=1))))).astype(float)
        low, high = controlled_win_rate(wins, extra, None, Units(300)).interval()
        covered.append(low < 0.5 < high)
        raw.append(wins.mean())
    assert 0.93 <= np.mean(covered) <= 0.97
    assert np.mean(raw) > 0.65


def controlled(wins, ours, theirs):
    rows = [{"p_a": p, "length_a": a, "length_b": b} for p, a, b in zip(wins, ours, theirs, strict=True)]
    return tg.win_rates(rows)[0].matchups[0].length_controlled


GAMES = {
    "losses cut to nothing": lambda ours, lost: np.where(lost, 5, ours),
    "losses cut to a tenth": lambda ours, lost: np.where(lost, ours / 10, ours),
    "losses cut to a third": lambda ours, lost: np.where(lost, ours / 3, ours),
    "half the losses cut to nothing": lambda ours, lost: np.where(lost & (np.arange(800) % 2 == 0), 5, ours),
    "losses padded fivefold": lambda ours, lost: np.where(lost, ours * 5, ours),
    "everything cut short": lambda ours, lost: ours / 10,
}


@pytest.mark.parametrize("game", GAMES)
def test_a_system_gains_nothing_by_gaming_its_lengths(game):
    draw = np.random.default_rng(0)
    wins, (ours, theirs) = (draw.random(800) < 0.107) * 1.0, draw.normal(1500, 400, (2, 800)).clip(50)
    assert controlled(wins, ours, theirs).value == pytest.approx(wins.mean(), abs=0.01)
    gamed = controlled(wins, GAMES[game](ours, wins == 0), theirs)
    assert gamed.reason or gamed.value < wins.mean() + 0.02


@pytest.mark.parametrize("share", [0.1, 0.2])
def test_a_real_system_whose_losses_are_cut_short_gets_no_figure(share):
    rows = [row for row in table(shared_path("judging/alpacaeval/annotations.csv")) if row["system"] == "claude-2.1"]
    wins, ours, theirs = (
        np.array([float(row[name]) for row in rows]) for name in ("p_system_wins", "len_system", "len_baseline")
    )
    assert controlled(wins, np.where(wins < 0.5, np.ceil(ours * share), ours), theirs).value is None


def test_one_huge_response_does_not_hide_that_a_system_wins_by_length():
    draw = np.random.default_rng(0)
    extra, theirs = draw.normal(150, 200, 800), np.full(800, 1500)
    wins = 1 / (1 + np.exp(-2 * np.tanh(extra / 200)))
    extra[0] = 60_000
    assert wins.mean() > 0.65
    assert controlled(wins, theirs + extra, theirs).value == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("rubric", [None, "quality"])
def test_an_overall_score_is_not_rounded_for_agreement(rubric):
    draw, names = np.random.default_rng(0), ("accuracy", "relevance", "clarity", "completeness")
    people = draw.integers(1, 6, (2, 60, 4))
    judged = (people[0] + draw.integers(-1, 2, (60, 4))).clip(1, 5)

    def rows(rater, scores):
        columns = (
            dict(zip(names, own, strict=True)) if rubric else {"overall": np.mean(own)} for own in scores.tolist()
        )
        return [{"item": item, "rater": rater, **own} for item, own in enumerate(columns)]

    (result,) = tg.calibrate_judge(rows("j", judged), rows("a", people[0]) + rows("b", people[1]), rubric=rubric)
    close, totals = result["overall"].agreement, people.sum(axis=2)
    assert close.judge["percent"].value == pytest.approx((totals == judged.sum(axis=1)).mean())
    assert close.ceiling["percent"].value == pytest.approx((totals[0] == totals[1]).mean())
    among = tg.agreement([{"item": n, "a": a / 4, "b": b / 4} for n, (a, b) in enumerate(totals.T.tolist())])["score"]
    assert close.ceiling["kappa"].value == pytest.approx(among.kappa["quadratic"].value)


def test_a_judge_of_length_alone_has_no_controlled_rate():
    rows = [{"winner": "A" if n > 10 else "B", "length_a": n, "length_b": 10.5} for n in range(40)]
    (matchup,) = tg.win_rates(rows)[0].matchups
    assert (matchup.wins, matchup.length_controlled.value) == (29, None)
    assert "cannot tell length from system" in matchup.length_controlled.reason


def test_a_rater_who_saw_a_pair_both_ways_counts_once():
    verdicts = [{"id": 1, "left": "x", "right": "y", "winner": "x"}]
    votes = [{"id": 1, "left": a, "right": b, "rater": "r1", "winner": "left"} for a, b in ("xy", "yx")]
    (result,) = tg.calibrate_judge(verdicts, votes)
    assert result["winner"].mean.labels_alone.value == 0.5
    assert "both ways round in 1 case" in result.warnings[0]


def test_a_variant_of_the_users_own_drops_no_verdict():
    rows = [{"winner": "A", "variant": "v1"}, {"winner": "B"}, {"winner": "A", "variant": "padded"}]
    (result,) = tg.win_rates(rows)
    assert (result.n, result.matchups[0].win_rate.value) == (2, 0.5)


def test_a_third_verdict_without_an_order_is_refused():
    with pytest.raises(tg.InputError, match=r"verdicts\[2\].*shown first"):
        tg.win_rates([{"id": 1, "winner": "A", "shown_first": first} for first in ("A", "B", None)])


@pytest.mark.parametrize("rubric", ["quality", {"criteria": ["tone"]}])
def test_a_rubric_gives_its_scale_to_one_score_beside_a_label(rubric):
    rows = [{"item": n, "score": 1 + n % 5 if n else 9, "human": 1 + n % 5} for n in range(120)]
    with pytest.warns(tg.ScoreWarning):
        (result,) = tg.calibrate_judge(rows, rubric=rubric)
    assert [(name, criterion.n, criterion.n_scored) for name, criterion in result.criteria.items()] == [
        ("score", 120, 119)
    ]
    with pytest.raises(tg.InputError, match=r"judge\[0\]"):
        tg.calibrate_judge([{"item": 1, "score": 3, "human": 9}], rubric=rubric)
