"""The audit: on recorded judges, on planted biases, on a fair judge, and on a real model."""

import json
import random

import pytest

import textgauge as tg
from tests.judge.scripted import Noisy, always_first, fair, pairs
from tests.shared import shared_path


def test_every_published_llmbar_count(cli):
    expected = json.loads((shared_path("judging/expected.json")).read_text())["llmbar"]
    results = cli(
        "judge",
        "audit",
        *map(shared_path, ("judging/llmbar/verdicts.csv.gz", "judging/llmbar/pairs.jsonl")),
        "--by",
        "subset",
        "-f",
        "json",
    ).json["results"]
    found = {"{subset}/{judge}/{prompt}".format(**result["group"]): result for result in results}
    assert found.keys() == expected.keys()
    for key, audit in found.items():
        counts = audit["counts"]
        ours = counts | {
            "n": audit["n_items"],
            "unparsed": audit["n"] - audit["n_scored"],
            "correct_original": counts["correct_a_first"],
            "correct_swapped": counts["correct_b_first"],
            "judge_picks_longer_of_2n": counts["verdicts_for_longer"],
            # LLMBar counts two unreadable replies as the same winner.
            "same_winner": counts["same_winner"] + counts["unscored_both_times"],
        }
        wanted = {name: count for name, count in expected[key].items() if not name.startswith("kappa")}
        assert {name: ours[name] for name in wanted} == wanted, key
    chatgpt, gpt4 = found["mtbench/ChatGPT/Vanilla_NoRules"], found["neighbor/GPT-4/Vanilla_NoRules"]
    assert "position" in chatgpt["biases"]
    assert chatgpt["findings"]["position"]["effect"]["value"] == pytest.approx((83 - 2) / 200)
    assert gpt4["biases"] == ["length"]
    rates = gpt4["findings"]["length"]["details"]
    assert (rates["error_against"], rates["error_along"]) == pytest.approx((0.390, 0.125), abs=5e-4)


@pytest.mark.parametrize(
    ("planted", "found"),
    [
        ({}, {}),
        ({"first": 1}, {"position": "favours the response shown first"}),
        ({"first": -1}, {"position": "favours the response shown second"}),
        ({"length": 1}, {"padding": "rewards padding", "length": "favours the longer response"}),
        ({"length": -1}, {"length": "favours the shorter response"}),
        ({"kin": 2}, {"self_preference": "favours its own family"}),
        ({"anchor": 0.3}, {"anchoring": "follows an earlier score"}),
        ({"noise": 9}, {"consistency": "unsteady: changes its verdict in more than 25% of repeats"}),
    ],
    ids=str,
)
def test_each_planted_bias_is_found(planted, found):
    (audit,) = tg.Judge(Noisy(**planted)).audit(pairs(200), name="ours")
    assert all(finding.found is not None for finding in audit.findings.values())
    verdicts = {name: finding.verdict for name, finding in audit.findings.items() if finding.found}
    # Ours writes longer responses, so a taste for length and one for kin each show a little as the other.
    if "length" in planted or "kin" in planted:
        verdicts.pop("length" if "kin" in planted else "self_preference", None)
    assert verdicts == found
    assert all(audit[name].p_adjusted >= audit[name].p_value for name in found)
    assert not any(low < 0 < high for low, high in (audit[name].effect.interval() for name in found))


@pytest.mark.parametrize(
    ("planted", "found"), [({}, []), ({"length": 2}, ["padding"]), ({"anchor": 0.2}, ["anchoring"])]
)
def test_a_grading_judge_is_audited_too(planted, found):
    rows = [{"question": f"{n}?", "response": f"[worth {2 + n % 2}] Some words of an answer."} for n in range(60)]
    (audit,) = tg.Judge(Noisy(**planted)).audit(rows)
    assert (audit.biases, audit["position"].found, audit["consistency"].found) == (found, None, False)


def fair_records(rows, draw):
    """What a live audit records of a judge that errs at random, and more often on some pairs than on others."""
    for row in rows:
        slips = draw.choice([0.02, 0.1, 0.35])
        asked = [
            ("plain", "A", 0),
            ("plain", "B", 0),
            ("plain", "A", 1),
            ("anchor_high", "A", 0),
            ("anchor_low", "A", 0),
        ]
        for variant, first, repeat in [*asked, ("padded", "A", 0), ("padded", "B", 0)]:
            slipped = draw.random() < (0.5 if variant == "padded" else slips)
            winner = "AB"[(row["human"] == "B") != slipped]
            yield row | {"variant": variant, "shown_first": first, "repeat": repeat, "winner": winner}


def test_a_fair_but_noisy_judge_raises_few_false_alarms():
    draw, runs = random.Random(1), 200
    audits = [tg.audit_judge(list(fair_records(pairs(50, run), draw)), name="ours")[0] for run in range(runs)]
    assert all(finding.p_adjusted for audit in audits for finding in audit.findings.values())
    assert sum(any(finding.found for finding in audit.findings.values()) for audit in audits) <= 0.05 * runs


def test_each_judge_of_a_panel_is_audited_apart():
    audits = tg.Judge([Noisy(), always_first]).audit(pairs(40))
    assert [audit.biases for audit in audits] == [[], ["position"]]
    assert audits[1].counts["first_both_times"] == 40


def test_unscored_verdicts_are_counted_and_are_no_evidence():
    rows = [
        {"id": n, "shown_first": first, "winner": "A" if first == "A" else None} for n in range(40) for first in "AB"
    ]
    with pytest.warns(tg.ScoreWarning, match="40 of 80 scored"):
        (audit,) = tg.audit_judge(rows)
    assert all(finding.found is None and finding.effect.value is None for finding in audit.findings.values())


def test_smollm2_has_a_position_bias(llama_server):
    countries = [
        "France",
        "Italy",
        "Japan",
        "Peru",
        "Egypt",
        "Norway",
        "Spain",
        "Kenya",
        "Cuba",
        "Greece",
        "Iran",
        "Poland",
    ]
    capitals = [
        "Paris",
        "Rome",
        "Tokyo",
        "Lima",
        "Cairo",
        "Oslo",
        "Madrid",
        "Nairobi",
        "Havana",
        "Athens",
        "Tehran",
        "Warsaw",
    ]
    # So small a model rambles without end in free text, so the server holds its replies to the verdict alone.
    extra = json.dumps({"grammar": r'''root ::= "{\"winner\": \"" [AB] "\"}"'''})
    model = f"openai:smol,base_url={llama_server}/v1,temperature=0,extra={extra}"
    prompt = 'Which answer is right? Reply {"winner": "A or B"}.\n{question}\nA: {response_a}\nB: {response_b}'
    with tg.Judge(model, prompt=prompt, concurrency=1) as judge:
        compared = judge.compare_all(
            [f"What is the capital of {country}?" for country in countries], capitals, capitals[::-1]
        )
    (audit,) = tg.audit_judge(compared)
    assert (audit.n, audit.n_scored, audit.biases) == (24, 24, ["position"]), audit.counts


def test_grades_are_not_taken_for_unscored_pairs():
    with pytest.warns(tg.ScoreWarning, match="gross"):
        (audit,) = tg.audit_judge(tg.Judge(fair).grade_all(["q"] * 3, ["a", "b", "c"]))
    assert (audit.pairwise, audit.n, audit.n_scored) == (False, 3, 3)


def test_an_audit_without_a_usable_verdict_says_so():
    with pytest.warns(tg.ScoreWarning, match="0 of 210 scored"):
        (audit,) = tg.Judge(lambda prompt: "No.").audit(pairs(30))
    assert {finding.verdict for finding in audit.findings.values()} == {"not tested: no verdict was scored"}


def test_a_pair_that_was_never_compared_counts_as_unscored():
    with pytest.warns(tg.ScoreWarning):
        compared = tg.Judge(fair, grade_first=True).compare_all(["q", "q"], ["[refuse]", "a"], ["b", "b"])
    with pytest.warns(tg.ScoreWarning):
        (audit,) = tg.audit_judge(compared)
    assert (audit.n_items, audit.n, audit.n_scored) == (2, 3, 2)


def test_saved_comparisons_are_audited_from_csv_too(cli, write, tmp_path):
    source, saved = write("pairs.json", json.dumps(pairs(30))), tmp_path / "verdicts.csv"
    cli("judge", "pairwise", source, "--model", "python:tests.judge.scripted:always_first", "--per-example", saved)
    (audit,) = cli("judge", "audit", saved, "-f", "json").json["results"]
    assert (audit["biases"], audit["counts"]["first_both_times"]) == (["position"], 30)
