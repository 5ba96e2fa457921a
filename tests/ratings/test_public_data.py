"""The published and peer-computed figures, from the files as they stand."""

import csv
import json

import pytest

import textgauge as tg
from tests.shared import lines, shared_path

FILES = {"summeval": "summeval-experts.csv", "hanna": "hanna-human.csv"}


def expected(folder):
    return json.loads((shared_path(folder) / "expected.json").read_text())


def check(found, figures):
    pair = found.pairs[sorted(found.pairs)[0]]
    values = {f"alpha_{level}": found.alpha[level].value for level in ("nominal", "ordinal", "interval")}
    values |= {"fleiss": found.fleiss.value, "icc2k_by_formula": found.icc["2,k"].value}
    values |= {"cohen_first_two": pair.kappa["plain"].value, "cohen_quadratic_first_two": pair.kappa["quadratic"].value}
    assert values == pytest.approx({name: figures[name] for name in values}, abs=1e-12)


@pytest.mark.parametrize("name", FILES)
def test_agreement(name):
    result = tg.agreement(csv.DictReader(lines(f"ratings/{FILES[name]}")), scale=(1, 5))
    assert set(result) == set(expected("ratings")[name])
    for criterion, figures in expected("ratings")[name].items():
        check(result[criterion], figures)
    if name == "summeval":
        check(result.pooled()["pooled"], expected("ratings")["summeval_pooled"])


def test_alpha_with_missing_ratings():
    found = tg.agreement(shared_path("ratings/cebab-stars-sparse.csv"))["stars"]
    assert (found.n, found.n_raters, found.n_ratings, found.n_missing) == (711, 10, 2193, 7110 - 2193)
    for name, value in expected("ratings")["cebab"].items():
        assert found.alpha[name.removeprefix("alpha_")].value == pytest.approx(value, abs=1e-12)


def test_alpha_of_votes():
    found = tg.agreement(shared_path("judging/llmfao/human.csv"))["winner"].alpha["nominal"]
    assert found.value == pytest.approx(expected("judging")["llmfao"]["human_alpha_nominal"], abs=1e-12)


@pytest.mark.parametrize("name", FILES)
def test_system_means_through_the_store(name, cli):
    assert cli("ratings", "import", shared_path("ratings") / FILES[name], "--scale", "1-5").status == 0
    systems = cli("ratings", "summary", "-f", "json").json["systems"]
    for criterion, figures in expected("ratings")[name].items():
        means = {system["name"]: system["scores"][criterion]["value"] for system in systems}
        assert means == pytest.approx(figures["system_means"], abs=1e-10)


@pytest.mark.parametrize("name", FILES)
def test_judges_against_people(name, cli):
    people, judges = shared_path("ratings") / FILES[name], shared_path("ratings") / f"{name}-llm.csv.gz"
    found = cli("ratings", "correlate", people, "--scores", judges, "--scale", "1-5", "-f", "json").json["criteria"]
    for criterion, figures in expected("ratings")[name].items():
        for judge, values in figures["judge_vs_human_mean"].items():
            fit = found[criterion][judge]
            ours = [fit["example"][method]["value"] for method in ("pearson", "spearman", "kendall")]
            ours.append(fit["system"]["kendall"]["value"])
            assert ours == pytest.approx(list(values.values()), abs=1e-9), (criterion, judge)


@pytest.mark.parametrize("voter", ["human", "gpt4", "gpt35"])
def test_bradley_terry(voter, cli):
    folder = shared_path("judging/llmfao")
    source = [folder / "human.csv"] if voter == "human" else [folder / "pairs.csv", "--field", f"winner={voter}"]
    systems = cli("ratings", "rank", *source, "-f", "json").json["criteria"]["winner"]["systems"]
    strengths = {system["name"]: system["strength"]["value"] for system in systems}
    assert strengths == pytest.approx(expected("judging")["llmfao"][f"bradley_terry_{voter}"], abs=1e-7)
