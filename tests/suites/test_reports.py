"""A run's folder, its report in each form, and the starter project."""

import gc
import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import textgauge as tg
from scripts.install_chat_server import ACTIONLINT
from tests.models.scripted import Says
from tests.suites.builders import runs, shouting, stored_cases
from textgauge.suites.costs import percentile
from textgauge.suites.stored import write_document

HOSTILE = "<b>|x|</b> ]]> \x00\x1b[2J \ufffe \ud800 \u2028 @all\n# =1+1"


def test_the_folder_and_the_report(cli, write, server):
    suite = shouting(10, version="2")
    for number, case in enumerate(suite["test_cases"]):
        case |= {"category": "edge_case" if number < 4 else "typical", "tags": ["odd"] * (number % 2)}
    server.script = lambda call: {"q0": "no", "q1": Says("Q1", "truncated")}.get(call.prompt, call.prompt.upper())
    model = server.model("openai", "input_price=1000,output_price=0")
    command = ["run", write("s.json", json.dumps(suite)), "--model", model, "--prompt", write('a:b?"c".txt', "{input}")]
    outcome = cli(*command, "-f", "json")
    (folder,) = runs()
    assert re.fullmatch(r"\d{8}T\d{6}Z_a-b-c", folder.name)
    assert sorted(path.name for path in folder.glob("[!.]*")) == [
        "cases.jsonl",
        "prompt.txt",
        "report.json",
        "run.json",
    ]
    assert (outcome.status, outcome.out) == (3, (folder / "report.json").read_text())
    report, cases = json.loads(outcome.out), stored_cases(folder)
    wanted = {"id": "c0", "category": "edge_case", "input": "q0", "expected": "Q0", "actual": "no", "passed": False}
    assert cases[0].items() >= (wanted | {"tokens": 15}).items()
    summary, latencies = report["summary"]["s"], sorted(case["latency"] for case in cases)
    assert [summary[name] for name in ("passed", "failed", "errors", "total", "accuracy")] == [8, 1, 1, 10, 8 / 9]
    assert summary["interval"] == pytest.approx(list(binomtest(8, 9).proportion_ci(method="wilson")))
    assert summary["avg_latency"] == pytest.approx(sum(latencies) / 10)
    assert latencies[4] <= summary["p50_latency"] <= latencies[5] <= latencies[8] <= summary["p95_latency"]
    assert (report["by_category"]["edge_case"]["accuracy"], report["by_tag"]["odd"]["errors"]) == (2 / 3, 1)
    assert [[case["id"] for case in report[name]] for name in ("failures", "errors")] == [["c0"], ["c1"]]
    assert (report["usage"]["cost"], summary["classification"]) == (pytest.approx(0.1), None)

    cli(*command)
    again = stored_cases(runs()[1])
    assert [(case["latency"], case["cached"]) for case in again[2:]] == [(case["latency"], True) for case in cases[2:]]
    assert len(server.calls) == 11


def test_filters(cli, write):
    suite = shouting(4)
    for case, (category, tags) in zip(
        suite["test_cases"], [("a", "x"), ("a", "y"), ("b", "xy"), ("b", "")], strict=True
    ):
        case |= {"category": category, "tags": list(tags)}

    def chosen(**filters):
        return [case["id"] for case in tg.run_suite(suite, str, **filters).cases]

    assert chosen(tags="x") == chosen(tags="X") == ["c0", "c2"]
    assert chosen(tags=["x", "y"], categories="a") == ["c0", "c1"]
    assert 'no case has the tag "z"' in cli("run", write("s.json", json.dumps(suite)), "--tag", "z").error


def test_repeats_find_flaky_cases_and_count_each_case_once(server):
    seen = Counter()

    def script(call):
        seen[call.prompt] += 1
        return "no" if call.prompt == "q0" or (call.prompt, seen[call.prompt]) == ("q1", 2) else call.prompt.upper()

    server.script = script
    for _ in range(2):
        run = tg.run_suite(shouting(3), server.model(), repeats=3, concurrency=1)
        assert [(case["id"], case["passes"], case["actual"]) for case in run.report["flaky"]] == [("c1", 2, "no")]
        assert (run.report["overall"]["total"], run.report["overall"]["passed"], len(run.cases)) == (3, 1, 9)
    assert len(server.calls) == 9


def test_a_classification_suite_has_f1_and_a_confusion_matrix():
    pairs = [("cat", "Cat."), ("cat", "cat"), ("cat", "DOG"), ("dog", "dog"), ("dog", "no idea"), ("dog", None)]
    cases = [{"id": at, "expected": label, "output": output} for at, (label, output) in enumerate(pairs)]
    run = tg.run_suite({"test_suite": "s", "evaluation_type": "normalized", "test_cases": cases})
    found = run.report["summary"]["s"]["classification"]
    assert {label: each["f1"] for label, each in found["per_class"].items()} == pytest.approx({"cat": 0.8, "dog": 0.5})
    assert found["macro_f1"] == pytest.approx(0.65)
    assert found["confusion"]["labels"] == ["(other)", "cat", "dog"]
    assert found["confusion"]["matrix"] == [[0, 0, 0], [0, 2, 1], [1, 0, 1]]


def test_any_text_stays_text_in_every_report(cli, write):
    cases = [{"id": '<&"\x01', "expected": "x", "output": HOSTILE}, {"id": "ok", "expected": "x", "output": "x"}]
    suite = write("s.json", json.dumps({"test_cases": [*cases, {"id": "none", "expected": "x"}]}))
    shown = cli("run", suite, "--junit", "j.xml", "--markdown", "m.md").out
    assert "\x1b" not in shown
    assert stored_cases(runs()[0])[0]["actual"] == HOSTILE
    root = ElementTree.parse("j.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in root.iter("testcase")] == [["failure"], [], ["error"]]
    assert "actual: <b>|x|</b> ]]>" in root.find(".//failure").text
    summary = Path("m.md").read_text()
    assert r"\<b\>\|x\|" in summary
    assert not re.search(r"(?<!\\)(<b>|@all)|\n# ", summary)
    assert "### The gate failed" in summary


def test_what_a_function_prints_stays_out_of_the_report(cli, write):
    write("bot.py", "print('loading')\ndef f(prompt):\n    print('asked')\n    return prompt.upper()\n")
    outcome = cli("run", write("s.json", json.dumps(shouting(2))), "--model", "python:bot:f", "-f", "json")
    assert (outcome.json["overall"]["passed"], outcome.err.count("asked")) == (2, 2)


def test_a_dry_run_makes_no_call_and_writes_nothing(cli, write, server):
    model = server.model("openai", "max_tokens=10,input_price=1e6,output_price=2e6")
    command = ["run", write("s.json", json.dumps(shouting(3))), "--model", model, "--repeats", 2, "--dry-run"]
    estimate = cli(*command, "-f", "json").json
    assert [estimate[name] for name in ("cases", "calls", "input_tokens", "output_tokens", "cost")] == [
        3,
        6,
        30,
        60,
        150,
    ]
    assert "6 calls" in cli(*command).out
    assert ["run out" in cli(*command, "--max-cost", cap).err for cap in (149, 150)] == [True, False]
    assert (server.calls, [path.name for path in Path().iterdir()]) == ([], ["s.json"])


def test_the_starter_project_runs_at_once_and_can_fail(cli):
    command = shlex.split(cli("init").out.splitlines()[-1])[1:]
    report = cli(*command, "-f", "json").json
    assert (report["prompt_version"], list(report["summary"])) == (
        "v1.0.0",
        ["sentiment", "orders", "support", "cancellations"],
    )
    assert len(runs("evaluation/results")) == 1
    schema = json.loads(Path("evaluation/suite.schema.json").read_bytes())
    for path in (*Path("evaluation/test_cases").glob("*/*"), *Path("evaluation/agent").iterdir()):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    assert sorted(path.stem for path in Path("evaluation/judges").iterdir()) == ["accuracy", "quality"]

    prompt = Path("evaluation/prompts/v1.0.0/sentiment.txt")
    prompt.write_text("Text: {input}")
    assert "wrote" not in cli("init").out
    assert cli(*command).status == 1


@pytest.mark.skipif(not ACTIONLINT.exists(), reason="actionlint is not installed: run scripts/install_chat_server.py")
def test_the_starter_workflow_is_valid_and_its_step_runs(cli, monkeypatch):
    cli("init")
    path = Path(".github/workflows/evaluation.yml")
    subprocess.run([ACTIONLINT, path], check=True)
    workflow = yaml.safe_load(path.read_text())
    assert "main" in workflow[True]["push"]["branches"]  # YAML reads `on` as true; pull requests share only its cache
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    (step,) = (each["run"] for each in workflow["jobs"]["suites"]["steps"] if each.get("name") == "Run the suites")
    subprocess.run(
        ["bash", "-ec", step.replace("textgauge", f"{shlex.quote(sys.executable)} -m textgauge")], check=True
    )
    assert "The gate passed" in Path("summary.md").read_text()


def test_help_and_import_load_nothing_heavy():
    program = (
        "import sys, textgauge.cli.main as main; main.run(['run', '--help'])\n"
        "assert not sys.modules.keys() & {'pydantic', 'yaml', 'openai', 'anthropic', 'asyncio', 'jsonschema'}"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_a_plain_run_loads_no_judge_and_no_history(write):
    unused = {"judge.metric", "suites.checks.metric", "suites.checks.numeric", "suites.history", "scoring.ranking"}
    code = (
        "import sys, textgauge as tg\n"
        "tg.run_suite([{'id': 1, 'input': 'a', 'expected': 'A'}], str.upper, results='results')\n"
        f"assert not (loaded := {{name.removeprefix('textgauge.') for name in sys.modules}} & {unused}), loaded"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_run_leaves_the_garbage_collector_as_it_was():
    before = gc.get_threshold()
    try:
        gc.set_threshold(700)
        with pytest.raises(tg.InputError):
            tg.run_suite([], str.upper)
        assert gc.get_threshold()[0] == 700
    finally:
        gc.set_threshold(*before)


_TEXT = st.text(st.characters(codec="utf-8"), max_size=4)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
)


@given(_JSON)
def test_a_document_is_written_as_json_indents_it(tmp_path_factory, content):
    write_document(path := tmp_path_factory.getbasetemp() / "document.json", content)
    # 1e16 and 1e+16 are one number.
    text = re.sub(r"(?m)\d[\d.]*(e[-+]?\d+)?(?=,?$)", lambda n: repr(json.loads(n[0])), path.read_bytes().decode())
    assert text == json.dumps(content, indent=2, ensure_ascii=False) + "\n"


@given(st.lists(st.floats(0, 1e6), min_size=1), st.sampled_from([50, 95]))
def test_percentiles_are_numpys(latencies, percent):
    assert percentile(sorted(latencies), percent) == np.percentile(latencies, percent)
