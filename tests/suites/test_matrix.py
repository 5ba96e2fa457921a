"""Several models and prompts in one run: the table, the costs, the budget and the baseline."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import textgauge as tg
from tests.models.scripted import error
from tests.suites.builders import failing, runs, shouting
from textgauge.render.blocks import Number, Scatter, Series
from textgauge.render.charts import draw
from textgauge.render.charts.shapes import Dot, Label
from textgauge.reports.suites.history import history_report
from textgauge.suites.history import History

PRICES = {"small": 1, "large": 100}  # of a million tokens, and a reply takes 15


@pytest.fixture
def command(server, write):
    write("s.json", json.dumps(shouting(8)))
    models = (
        server.model(name=name, options=f"input_price={price},output_price={price}") for name, price in PRICES.items()
    )
    return ["run", "s.json", *(word for model in models for word in ("--model", model))]


def column(report, name):
    return [row[name] for row in report["cells"]]


def test_each_cell_is_an_ordinary_run(cli, command, server, write):
    write("v1.txt", "{input}")
    write("v2.txt", "Say {input}")
    outcome = cli(*command, "--prompt", "v1.txt", "--prompt", "v2.txt", "-f", "json", "--junit", "junit.xml")
    report = json.loads(outcome.out)
    assert (outcome.status, len(server.calls)) == (1, 32)
    assert column(report, "cell") == ["small/v1", "small/v2", "large/v1", "large/v2"]
    assert (column(report, "passed"), column(report, "tied_with_best")) == ([8, 0, 8, 0], [True, False, True, False])
    assert [name.partition("_")[2] for name in column(report, "run")] == [
        "v1_small",
        "v2_small",
        "v1_large",
        "v2_large",
    ]
    for row in report["cells"]:
        own = json.loads(Path("results", row["run"], "report.json").read_bytes())
        assert (own["usage"]["calls"], own["overall"]["interval"]) == (8, row["interval"])
    assert (tg.read_matrix("results"), len(History(Path("results")).entries())) == (report, 4)
    junit = ElementTree.parse("junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures"), junit[1].get("name")) == ("32", "16", "small/v2: s")
    assert "Worse" in cli("diff", *(f"results/{name}" for name in column(report, "run")[:2])).out


def test_a_systems_cost_is_its_own_whether_cached_or_not(cli, command, server, write):
    write("s.json", json.dumps(shouting(8, checks=[{"assert": "is polite"}])))
    server.script = lambda call: '{"pass_reasoning": "It is.", "pass": true}' if call.body["model"] == "j" else "Hello"
    command += ["--judge", server.model(name="j", options="input_price=1000,output_price=1000"), "-f", "json"]
    fresh, cached = cli(*command).json, cli(*command).json
    for report in (fresh, cached):
        assert column(report, "cost_per_1000_cases") == pytest.approx([0.015, 1.5])
        assert column(report, "judge_cost") == pytest.approx([0.12, 0.12])  # paid once: the cells share the cache
    assert (fresh["spent"], cached["spent"]) == (pytest.approx(0.12 + 8 * 15 * 101e-6), 0)
    assert column(cached, "p95_latency") == column(fresh, "p95_latency")
    changes = cli("diff", *(f"results/{name}" for name in column(cached, "run")), "-f", "json").json
    assert [changes[side]["cost_per_1000_cases"] for side in ("before", "after")] == pytest.approx([0.015, 1.5])
    table = history_report(History(Path("results")).entries(), ["s"])[-1]
    assert sorted(row[-1].value for row in table.rows) == pytest.approx([0.015, 0.015, 1.5, 1.5])


def test_an_unknown_cost_is_not_zero():
    def priced(prompt):
        return {"output": prompt.upper(), "cost": 0.002}

    def partly(prompt):
        return priced(prompt) if prompt == "q0" else prompt.upper()

    matrix = tg.run_matrix(shouting(4), [priced, partly, str.upper], repeats=2)
    assert (column(matrix.report, "cost_per_1000_cases"), matrix.report["spent"]) == ([2, None, None], None)
    assert matrix.to_frame()["cost_per_1000_cases"].isna().tolist() == [False, True, True]
    assert "unknown" in matrix._repr_html_()


def test_ties_are_paired_and_corrected():
    models = {"best": failing(), "near": failing(0), "edge": failing(*range(5)), "far": failing(*range(20))}
    pair = tg.run_matrix(shouting(60), {name: models[name] for name in ("best", "edge")})
    assert column(pair.report, "tied_with_best") == [True, False]
    assert column(tg.run_matrix(shouting(60), models).report, "tied_with_best") == [True, True, True, False]
    # Their intervals overlap, but one fails wherever the other does, and on more.
    nested = tg.run_matrix(shouting(60), {"a": failing(*range(25)), "b": failing(*range(33))}).report
    assert (column(nested, "tied_with_best"), nested["cells"][0]["interval"][0] < 0.5) == ([True, False], True)


def test_errors_never_make_a_cell_the_best():
    def crashing(prompt):
        return {"q0": "Q0"}[prompt]

    matrix = tg.run_matrix(shouting(8), {"crashing": crashing, "sound": failing(1)})
    assert (column(matrix.report, "rank"), matrix.report["gate"]["exit_status"]) == ([None, 1], 3)
    assert "crashing is not ranked" in matrix.warnings[0]


def test_one_budget_holds_for_all_and_a_stop_repeats_no_call(cli, command, server):
    assert "would run out" in cli(*command, "--dry-run", "--max-calls", 12).err
    stopped = cli(*command, "--no-cache", "--max-calls", 12)
    assert (stopped.status, len(server.calls), "large, cell 2 of 2" in stopped.err) == (3, 12, True)
    assert column(cli(*command, "--no-cache", "--max-calls", 12, "-f", "json").json, "passed") == [8, 8]
    assert (len(server.calls), len(runs())) == (16, 2)


def test_a_model_that_cannot_be_used_costs_only_its_cell(cli, command, server):
    server.script = lambda call: error(404, "no such model") if call.body["model"] == "small" else call.prompt.upper()
    outcome = cli(*command, "--save-baseline", "base.json", "--junit", "junit.xml")
    assert (outcome.status, "8 of 8" in outcome.out, "small: it did not run: HTTP 404" in outcome.out) == (
        3,
        True,
        True,
    )
    assert (Path("base.json").exists(), ElementTree.parse("junit.xml").getroot().get("errors")) == (False, "1")


def test_each_cell_is_held_against_its_own_entry(cli):
    suite, weak = shouting(20), failing(*range(10))
    tg.run_matrix(suite, {"strong": failing(), "weak": weak}).save_baseline("base.json")
    assert tg.run_matrix(suite, {"weak": weak, "strong": failing()}, baseline="base.json").passed
    saved = Path("base.json").read_text()
    worse = tg.run_matrix(suite, {"strong": weak, "weak": failing(), "new": str.upper}, baseline="base.json")
    assert [gate["passed"] for gate in column(worse.report, "gate")] == [False, True, True]
    assert "no entry for new" in worse.warnings[0]
    worse.save_baseline("base.json")
    assert Path("base.json").read_text() == saved
    tg.run_matrix(suite, {"weak": failing()}, baseline="base.json").save_baseline("base.json")
    cells = json.loads(Path("base.json").read_bytes())["cells"]
    assert [(cell["model_name"], cell["suites"]["s"]["c0"]) for cell in cells] == [
        ("strong", "passed"),
        ("weak", "passed"),
    ]
    Path("old.json").write_text(saved)
    assert "--cell NAME: strong, weak" in cli("diff", "old.json", "base.json").error
    assert cli("diff", "old.json", "base.json", "--cell", "weak", "-f", "json").json["n_fixed"] == 10
    with pytest.raises(tg.InputError, match="only for strong, weak"):
        tg.run_suite(suite, str.upper, baseline="base.json")


def test_a_single_runs_baseline_holds_for_every_cell():
    earlier = {"format": "textgauge.baseline/1", "suites": {"s": {f"c{number}": "passed" for number in range(8)}}}
    Path("base.json").write_text(json.dumps(earlier))
    matrix = tg.run_matrix(shouting(8), [str.upper, str.lower], baseline="base.json")
    assert [gate["passed"] for gate in column(matrix.report, "gate")] == [True, False]


def test_names_tell_cells_apart(cli, server, write):
    write("s.json", json.dumps(shouting(1)))
    prompts = [word for name in ("a/p.txt", "b/p.txt") for word in ("--prompt", write(name, "{input}"))]
    models = [
        "--model",
        server.model(),
        "--model",
        server.model(options="temperature=0"),
        "--model",
        f"own={server.model()}",
    ]
    report = cli("run", "s.json", *models, *prompts, "-f", "json").json
    assert column(report, "cell")[::2] == ["m/a-p", "m,temperature=0/a-p", "own/a-p"]
    assert "given twice" in cli("run", "s.json", *models[:2], *models[:2]).error


@pytest.mark.parametrize("suffix", ["md", "tex", "html", "pdf", "svg", "csv"])
def test_every_format(cli, command, suffix):
    assert cli(*command, "-o", f"matrix.{suffix}").status == 0
    content = Path(f"matrix.{suffix}").read_bytes()
    assert content.startswith(b"%PDF") if suffix == "pdf" else b"large" in content
    assert (b"Quality against cost" in content) == (suffix in ("html", "svg")) or suffix == "pdf"


@pytest.mark.parametrize("costs", [[0, 0, 0], [0, 1, 5], [0.0005, 0.0054, 24], [3, 3, 3]])
def test_the_chart_keeps_points_in_order_and_names_apart(costs):
    chart = Scatter("", list("abc"), [Series("", [Number(1.0, True, (0.8, 1.0))] * 3)], costs)
    drawing = draw(chart, 340)
    xs = [shape.x for shape in drawing.shapes if isinstance(shape, Dot)]
    names = {(shape.x, shape.y) for shape in drawing.shapes if isinstance(shape, Label) and shape.text in chart.labels}
    assert (xs == sorted(xs), len(set(xs)), len(names)) == (True, len(set(costs)), 3)


def test_git_ignores_a_stored_matrix_as_it_does_the_runs(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    matrix = tg.run_matrix(
        [{"id": 1, "input": "a", "expected": "A"}], [str.upper, str.lower], results=tmp_path / "runs"
    )
    assert matrix.file.exists()
    assert subprocess.check_output(["git", "status", "--short"], cwd=tmp_path) == b""
