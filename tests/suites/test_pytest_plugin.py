"""The plug-in, in a pytest of its own."""

import json
import os
import subprocess
import sys
import threading
from xml.etree import ElementTree

import pytest

from tests.models.scripted import error
from tests.suites.builders import shouting


@pytest.fixture
def project(server, write):
    def call(*lines):
        suite = shouting(4)
        suite["test_cases"][3]["tags"] = ["slow"]
        write("s.json", json.dumps(suite))
        write("textgauge.yaml", ["suites: [s.json]", f"models: '{server.model()}'", "cache: false", *lines])

    return call


def run_pytest(*arguments):
    """The run, and what became of each item in its JUnit report."""
    command = [sys.executable, "-m", "pytest", "-p", "textgauge.pytest_plugin", "--junitxml=j.xml", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    items = ElementTree.parse("j.xml").iter("testcase")
    return done, {item.get("name"): item[0].tag if len(item) else "passed" for item in items}


def test_it_does_nothing_unasked(project, server, write):
    project()
    write("test_own.py", ["import sys", "def test_own():", "    assert not sys.modules.keys() & {'numpy', 'pydantic'}"])
    assert (run_pytest()[1], server.calls) == ({"test_own": "passed"}, [])


def test_only_the_selected_cases_are_asked_and_all_at_once(project, server):
    project()
    together = threading.Barrier(3, timeout=20)
    answers = {"q0": "Q0", "q1": "wrong", "q2": error(400, "too long")}
    server.script = lambda call: (together.wait(), answers[call.prompt])[1]
    done, items = run_pytest("s.json", "-k", "not slow")
    assert (items, len(server.calls)) == ({"c0": "passed", "c1": "failure", "c2": "error"}, 3)
    assert "expected: Q1\nactual: wrong" in done.stdout


def test_workers_share_one_run_and_the_gate_is_an_item(project, server):
    project("min_pass_rate: 0.5")
    server.script = lambda call: "wrong" if call.prompt == "q1" else call.prompt.upper()
    done, items = run_pytest("--textgauge", "-p", "xdist", "-n", "2")
    assert (done.returncode, sorted(server.prompts)) == (0, ["q0", "q1", "q2", "q3"]), done.stdout
    assert (len(items), items["s/c1"], items["textgauge gate"]) == (5, "skipped", "passed")


def test_a_matrix_has_an_item_for_each_cell(project, server, write):
    project("prompts: [a.txt, b.txt]")
    write("a.txt", "{input}")
    write("b.txt", "Say {input}")
    write("pytest.ini", ["[pytest]", "textgauge_project = textgauge.yaml"])
    assert run_pytest("-k", "c0")[1] == {"s/c0[m/a]": "passed", "s/c0[m/b]": "failure"}
    assert server.prompts == ["q0", "Say q0"]


def test_a_folder_of_the_projects_suites(cli):
    cli("init")
    done, items = run_pytest("evaluation/test_cases", "evaluation/agent", "evaluation/prompts", "-k", "adversarial")
    assert (done.returncode, {"support/pressure", "cancellations/refund"} <= items.keys()) == (0, True), done.stdout
    assert "support/delivery" not in items


def test_a_malformed_project_is_a_collection_error(project, server):
    project("repeets: 2")
    done, _ = run_pytest("textgauge.yaml")
    assert (done.returncode, "textgauge.yaml:4" in done.stdout, server.calls) == (2, True, [])
