from itertools import combinations, product

import pytest

import textgauge as tg
from tests.shared import shared_path

ROWS = ["task_id,topic,passed", "a,x,1", "b,y,no", "a,x,0", "b,y,no", "a,x,true", "b,y,1"]


def values(outcome):
    (system,) = outcome.json["systems"]
    return {spec: score["value"] for spec, score in system["scores"].items()}


@pytest.mark.parametrize("k", [1, 2, 5])
def test_they_equal_the_count_over_every_draw(k):
    tasks = list(product([True, False], repeat=5))
    for name, passes in (("pass", any), ("all_pass", all)):
        draws = [list(map(passes, combinations(task, k))) for task in tasks]
        found = tg.score(f"{name}@{k}", [list(task) for task in tasks]).per_example
        assert found == pytest.approx([sum(own) / len(own) for own in draws])


def test_the_figures_of_cruxeval(cli):
    path = shared_path("reasoning/cruxeval-passes.csv.gz")
    found = values(cli("score", path, "--value", "passed", "-m", "pass@1", "-m", "pass@5", "-f", "json"))
    assert found == pytest.approx({"pass@1": 0.342125, "pass@5": 0.40286706})


def test_the_figures_of_tau_bench(cli):
    specs = [word for name in ("all_pass", "pass") for k in range(1, 5) for word in ("-m", f"{name}@{k}")]
    found = values(cli("score", shared_path("agents/tau-airline.jsonl.gz"), "--value", "reward", *specs, "-f", "json"))
    assert list(found.values()) == pytest.approx([0.42, 0.273, 0.22, 0.2, 0.42, 0.567, 0.66, 0.72], abs=5e-4)


def test_a_logs_epochs_are_samples(cli):
    found = values(cli("score", shared_path("logs/inspect-epochs.eval"), "--task", "sampling", "-f", "json"))
    assert found == {"pass@1": 0.75, "pass@2": 1.0, "all_pass@2": 0.5}


def test_rows_that_share_an_id_are_one_task_as_a_list_is(cli, write):
    listed = [{"id": "a", "passed": [1, 0, 1]}, {"id": "b", "passed": [False, False, True]}]
    for path in (write("long.csv", ROWS), write("lists.jsonl", listed)):
        found = values(cli("score", path, "--value", "passed", "-m", "pass@2", "-m", "all_pass@2", "-f", "json"))
        assert found == pytest.approx({"pass@2": 5 / 6, "all_pass@2": 1 / 6})


def test_tasks_are_sliced_and_shards_are_gathered(cli, write):
    write("part-1.csv", ROWS[:3])
    write("part-2.csv", [ROWS[0], *ROWS[3:]])
    (system,) = cli("score", "part-*.csv", "--value", "passed", "-m", "pass@2", "--by", "topic", "-f", "json").json[
        "systems"
    ]
    assert {name: own["pass@2"]["value"] for name, own in system["slices"]["topic"].items()} == pytest.approx(
        {"x": 1, "y": 2 / 3}
    )


def test_systems_are_paired_by_task_and_never_pooled(cli, write):
    rows = ["model,id,passed", "old,a,0", "old,a,0", "old,b,0", "old,b,1", "new,b,1", "new,b,1", "new,a,0", "new,a,1"]
    arguments = (write("both.csv", rows), "--value", "passed", "-m", "pass@2")
    assert "--systems model" in cli("score", *arguments).error
    systems = cli("compare", *arguments, "--systems", "model", "-f", "json").json["systems"]
    assert [system["scores"]["pass@2"]["value"] for system in systems] == [0.5, 1.0]


def test_too_few_samples_are_an_error_that_names_the_task(cli, write):
    error = cli("score", write("a.csv", ROWS[:-1]), "--value", "passed", "-m", "pass@3").error
    assert "a.csv:3: this task has 2 samples, but pass@3 needs 3" in error


def test_a_missing_outcome_leaves_its_task_unscored_and_a_score_is_no_outcome():
    assert tg.score("pass@2", [[True, None, False], [False, False]]).per_example == [None, 0.0]
    with pytest.raises(tg.InputError, match=r"predictions\[1\]: 0.5 is not an outcome"):
        tg.score("pass@1", [[1], [0.5]])


def test_an_id_that_two_test_sets_share_is_not_pooled(cli, write):
    rows = ["set,id,repeat,passed", "x,1,0,1", "x,1,1,0", "y,1,0,0", "y,1,1,0"]
    arguments = (write("sets.csv", rows), "--value", "passed", "-m", "pass@2")
    error = cli("score", *arguments).error
    assert 'sets.csv:4: its task has another sample with "repeat" 0, at sets.csv:2' in error
    assert "--sets FIELD" in error
    assert values(cli("score", *arguments, "--sets", "set", "-f", "json")) == {"pass@2": 0.5}


def test_generated_code_is_no_outcome(cli, write):
    path = write("results.jsonl", [{"task_id": "a", "completion": "return 1", "passed": True}] * 2)
    assert "--value COLUMN" in cli("score", path, "-m", "pass@1").error


@pytest.mark.parametrize("spec", ["pass@1", "pass@2", "all_pass@1"])
def test_an_explanation_names_its_k(cli, spec):
    assert str(tg.metric(spec)) == spec
    assert repr(tg.explain(spec, [True, False])).startswith(f"{spec} = ")
    assert cli("explain", "[true, false]", "-m", spec).out.startswith(f"{spec} = ")
