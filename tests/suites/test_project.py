"""textgauge.yaml: its keys, its paths, its faults, and what it may not allow itself."""

import json
from pathlib import Path
from typing import get_args

import jsonschema
import pytest
import typer
import yaml

import textgauge as tg
from tests.suites.builders import runs, shouting
from textgauge.cli.main import _app
from textgauge.cli.output import Format
from textgauge.suites.project import ReportFormat, project_schema

APP = "def loud(prompt):\n    return prompt.upper()\n\ndef quiet(prompt):\n    return prompt.lower()\n"
BASIC = ["suites: [s.json]", "models: {loud: 'python:app.py:loud'}"]


@pytest.fixture
def project(write):
    def call(*lines, folder="."):
        write(f"{folder}/s.json", json.dumps(shouting(6)))
        write(f"{folder}/app.py", APP)
        return write(f"{folder}/textgauge.yaml", list(lines))

    return call


def test_every_flag_has_a_key_and_the_schema_is_published():
    command = typer.main.get_command(_app(["run"])).commands["run"]
    flags = {max(parameter.opts, key=len).lstrip("-").replace("-", "_") for parameter in command.params}
    schema = project_schema()
    assert flags - schema["properties"].keys() == {"no_project"}
    assert set(get_args(ReportFormat)) == set(Format)
    assert json.loads((Path(__file__).parents[2] / "docs/project.schema.json").read_bytes()) == schema


def test_the_starter_runs_bare_with_an_agent_that_can_fail(cli):
    cli("init")
    schema = json.loads(Path("evaluation/project.schema.json").read_bytes())
    jsonschema.validate(yaml.safe_load(Path("textgauge.yaml").read_text()), schema)
    outcome = cli("run", "-f", "json")
    assert (outcome.json["summary"]["cancellations"]["passed"], outcome.err) == (3, "")
    app = Path("evaluation/app.py")
    Path("evaluation/bad.py").write_text(app.read_text().replace("call(cancel_order", "call(issue_refund"))
    assert "issue_refund" in cli("run", "--model", "python:evaluation/bad.py:answer").out


def test_init_beside_the_users_own_application_leaves_the_agent_out(cli, write):
    write("evaluation/app.py", "answer = str.upper")
    cli("init")
    assert list(json.loads(cli("run", "-f", "json").out)["summary"]) == ["sentiment", "orders", "support"]


def test_a_flag_overrides_a_key(cli, project, write):
    project(
        "suites: s.json", "models: {a: 'python:app.py:loud', b: 'python:app.py:quiet'}", "repeats: 2", "format: json"
    )
    assert [row["passed"] for row in json.loads(cli("run").out)["cells"]] == [6, 0]
    report = cli("run", "--model", "a", "--repeats", 3).json
    assert (report["model"], report["model_name"], report["repeats"]) == ("python:app.py:loud", "a", 3)
    assert "choose from a, b" in cli("run", "--model", "c").error
    write("out.jsonl", [{"id": f"c{number}", "output": f"Q{number}"} for number in range(6)])
    assert cli("run", "--outputs", "out.jsonl", "-o", "report.md").status == 0
    assert Path("report.md").read_text().startswith("#")
    assert "no model" in cli("run", "s.json", "--no-project").error


def test_a_batch_is_written_for_every_cell_and_only_by_the_command(cli, project, server):
    project(
        "suites: s.json", f"models: ['{server.model(name='a')}', '{server.model(name='b')}']", "write_batch: b.jsonl"
    )
    cli("run")
    assert sum(len(path.read_text().splitlines()) for path in Path().glob("b*.jsonl")) == 12
    with pytest.raises(tg.InputError, match="sets write_batch"):
        tg.run_project()
    assert server.calls == []


@pytest.mark.parametrize("suffix", ["txt", "csv", "tsv", "md", "tex"])
def test_a_project_replaces_the_report_of_a_failed_run_with_a_prompt_and_odd_names(cli, project, write, suffix):
    project(*BASIC, f"output: report.{suffix}", "prompt: my v_1.txt")
    write("my v_1.txt", "{input}")
    write("s.json", json.dumps({"test_cases": [{"id": "a", "input": "x", "expected": "y", "category": "a\nb"}]}))
    assert [cli("run").status, cli("run").status] == [1, 1]


def test_a_project_replaces_the_batch_that_a_run_wrote(cli, project, server):
    project("suites: s.json", f"models: ['{server.model()}']", "write_batch: b.jsonl")
    first = cli("run").status
    assert (cli("run").status, len(Path("b.jsonl").read_text().splitlines())) == (first, 6)
    assert first != 2


def test_a_project_replaces_its_baseline_after_a_formatter_changed_it(cli, project):
    project(*BASIC, "save_baseline: b.json")
    cli("run")
    Path("b.json").write_text(json.dumps(json.loads(Path("b.json").read_bytes()), sort_keys=True), "utf-8-sig")
    assert cli("run").status == 0


def test_paths_start_from_the_file(cli, project, write):
    write("sub/p.txt", "{input}")
    project(*BASIC, "prompt: p.txt", "junit: junit.xml", "app_version: 1.10", folder="sub")
    write("app.py", "raise SystemExit")
    for named in ("sub/textgauge.yaml", "sub"):
        assert cli("run", named).status == 0
    assert {path.name for path in Path("sub").iterdir()} >= {"junit.xml", "results", ".textgauge"}
    assert {path.name for path in Path().iterdir()} == {"sub", "app.py"}
    assert json.loads((runs("sub/results")[0] / "run.json").read_bytes())["policy"]["app_version"] == "1.10"
    assert tg.run_project("sub", models=str.lower).report["overall"]["passed"] == 0


def test_the_baseline_is_for_the_projects_own_suites(cli, project, write):
    project("suites: [s.json, t.json]", BASIC[1], "baseline: base.json")
    write("t.json", json.dumps(shouting(2, test_suite="t")))
    write("other.json", json.dumps(shouting(2, test_suite="other")))
    assert "textgauge.yaml:3: baseline" in cli("run").error
    assert cli("run", "--save-baseline", "base.json").status == 0
    assert cli("run", "t.json", "-f", "json").json["baseline"]["n_paired"] == 2
    assert "would drop 6 cases" in cli("run", "t.json", "--save-baseline", "base.json").err
    assert cli("run", "other.json", "-f", "json").json["baseline"] is None


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("repeets: 2", 'did you mean "repeats"'),
        ("repeats: many", "valid integer"),
        ("repeats: true", "valid integer"),
        ("min_pass_rate: 90", "give 0.9"),
        ("concurrency: 0", "from 1"),
        ("prompts: [missing.txt]", "no file or folder"),
        ("prompts: []", "list of texts"),
        ("judge: opeanai:m", 'did you mean "openai"'),
        ("judge: openai:m,temprature=0", 'did you mean "temperature"'),
        ("model: openai:m", "are one key"),
        ("outputs: s.json", "both models and recorded outputs"),
        ("format: jsn", "'json'"),
        ("tags: a: b", "not valid YAML"),
        ("suites: [t.json]", "given twice"),
        ("send_key: {KEY: 'http://127.0.0.1/v1'}", "cannot say where a key may be sent"),
    ],
)
def test_a_fault_is_reported_with_its_line_before_any_call(cli, project, server, line, words):
    project("suites: [s.json]", f"models: ['{server.model()}']", line)
    error = cli("run").error
    assert (error.startswith("error: textgauge.yaml:3"), words in error) == (True, True), error
    assert (server.calls, runs()) == ([], [])


def test_a_fault_in_a_later_cell_comes_before_any_call(cli, project, server, write):
    project("suites: [s.json]", "models:", f"  a: '{server.model()}'", "  b: python:app.py:lound")
    assert "textgauge.yaml:4: models.b" in cli("run").error
    write("good.txt", "{input}")
    write("bad.txt", "{inptu}")
    assert "bad.txt:1" in cli("run", "--model", "a", "--prompt", "good.txt", "--prompt", "bad.txt").error
    assert server.calls == []


@pytest.mark.parametrize("key", ["models", "judge"])
def test_a_project_cannot_send_a_key_by_itself(cli, project, server, monkeypatch, key):
    monkeypatch.setenv("OUR_KEY", "a-key-of-this-test")
    spec = server.model(options="api_key_env=OUR_KEY")
    project("suites: [s.json]", f"{key}: '{spec}'", *([BASIC[1]] if key == "judge" else []))
    assert "textgauge.yaml:2" in (error := cli("run").error)
    assert (f"--send-key OUR_KEY={server.url}/v1" in error, server.calls, server.lookups) == (True, [], [])
    assert cli("run", "--send-key", f"OUR_KEY={server.url}/v1").status == 0
    monkeypatch.setenv("TEXTGAUGE_SEND_KEY", f"OUR_KEY={server.url}/v1")
    assert cli("run").status == 0


def test_a_project_cannot_send_a_hidden_file_by_itself(cli, project, server, write):
    write(".private/p.txt", "{input}")
    project("suites: [s.json]", f"models: '{server.model()}'", "prompts: .private/p.txt")
    assert ("would send .private/p.txt" in cli("run").error, server.calls) == (True, [])
    assert cli("run", "--prompt", ".private/p.txt").status == 0


def test_the_projects_judge_also_plays_the_user_in_every_cell(cli, write, server):
    cases = [{"id": number, "simulated_user": {"goal": f"Goal {number}", "max_turns": 3}} for number in range(12)]
    write("s.json", json.dumps({"checks": [{"assert": "is polite"}], "test_cases": cases}))
    write("app.py", "def one(said):\n    return 'One.'\n\ndef two(said):\n    return 'Two.'\n")
    judge = server.model(options="input_price=1,output_price=1")
    models = "models: ['python:app.py:one', 'python:app.py:two']"
    write("textgauge.yaml", ["suites: s.json", models, f"judge: '{judge}'", "concurrency: 2", "retries: 0"])
    server.script = lambda call: '{"pass_reasoning": "It is.", "pass": true}'
    cells = cli("run", "--no-cache", "-f", "json").json["cells"]
    assert [(row["passed"], row["cost"]) for row in cells] == [(12, None), (12, None)]
    assert [row["judge_cost"] for row in cells] == pytest.approx([12 * (3 + 1) * 15e-6] * 2)


@pytest.mark.parametrize("key", ["junit", "markdown", "output", "save_baseline", "write_batch"])
@pytest.mark.parametrize("name", ["../notes.jsonl", "link.jsonl", ".env", ".git/config"])
def test_a_project_cannot_replace_a_file_that_is_not_its_own(cli, project, write, key, name):
    project(*BASIC, f"{key}: {name}", folder="repo")
    mine = [Path(write(path, "mine")) for path in ("notes.jsonl", "repo/.env", "repo/.git/config")]
    Path("repo/link.jsonl").symlink_to("../notes.jsonl")
    outcome = cli("run", "repo")
    assert (outcome.status, f"textgauge.yaml:3: {key}" in outcome.err) == (2, True)
    assert [path.read_text().strip() for path in mine] == ["mine"] * 3


@pytest.mark.parametrize("key", ["junit", "markdown", "output", "save_baseline", "write_batch"])
def test_a_project_cannot_replace_a_file_that_no_run_wrote(cli, project, write, key):
    project(*BASIC, f"{key}: notes.md")
    notes = Path(write("notes.md", "How we use textgauge."))
    outcome = cli("run")
    assert (outcome.status, f"textgauge.yaml:3: {key}" in outcome.err) == (2, True)
    assert notes.read_text().strip() == "How we use textgauge."


@pytest.mark.parametrize(
    ("key", "content"),
    [
        ("markdown", "# Release notes\n\n### The gate passed\n"),
        ("output", "Our CI prints:\n\nNo prompt, on loud\n\nThe gate passed\n"),
        ("markdown", '### Prompt ideas on tone\n\nLast week CI said "The gate failed".'),
        ("output", "\\begin{abstract}\nThe gate passed\n\\end{abstract}"),
        ("output", 'Reports start with {"format": "textgauge.report/1"'),
        ("output", "format,notes\ncsv,fine\n"),
        ("save_baseline", 'A baseline has "format": "textgauge.baseline/2".'),
        ("junit", 'It writes <testsuites name="textgauge">.'),
        ("write_batch", json.dumps({"custom_id": "request-1", "method": "POST"})),
        ("write_batch", json.dumps({"custom_id": "a" * 64, "result": {"type": "succeeded"}})),
    ],
)
def test_a_file_that_only_resembles_a_runs_is_not_replaced(cli, project, write, key, content):
    project(*BASIC, f"{key}: mine.txt")
    mine = Path(write("mine.txt", content))
    outcome = cli("run")
    assert (outcome.status, "no run wrote it" in outcome.err) == (2, True)
    assert mine.read_text().strip() == content.strip()


@pytest.mark.parametrize("more", [[], ["--dry-run"]])
@pytest.mark.parametrize("models", ["[python:app.py:loud]", "{a: 'python:app.py:loud', b: 'python:app.py:loud'}"])
@pytest.mark.parametrize("suffix", ["txt", "json", "csv", "tsv", "md", "tex", "html"])
def test_a_project_replaces_what_a_run_wrote(cli, project, suffix, models, more):
    written = [f"output: report.{suffix}", "junit: j.xml", "markdown: summary.md", "save_baseline: b.json"]
    project("suites: [s.json]", f"models: {models}", *written)
    assert [cli("run", *more).status, cli("run", *more).status] == [0, 0]


@pytest.mark.parametrize("format", ["pdf", "svg", "png", "chart-pdf"])
def test_a_project_replaces_a_drawing_that_a_run_wrote(cli, project, format):
    project(*BASIC, f"format: {format}", f"output: report.{format[-3:]}")
    assert [cli("run").status, cli("run").status] == [0, 0]


@pytest.mark.parametrize("key", ["results", "cache"])
@pytest.mark.parametrize("name", ["../elsewhere", "link/kept", ".git/hooks"])
def test_a_project_keeps_its_runs_and_its_cache_in_its_own_folder(cli, project, key, name):
    project(*BASIC, f"{key}: {name}", "app_version: 1", folder="repo")
    Path("elsewhere").mkdir()
    Path("repo/link").symlink_to("../elsewhere")
    outcome = cli("run", "repo")
    assert (outcome.status, f"textgauge.yaml:3: {key}" in outcome.err) == (2, True)
    assert not any(Path("elsewhere").iterdir())
    assert cli("run", "repo", f"--{key}", "elsewhere").status == 0
    assert any(Path("elsewhere").iterdir())


def test_a_project_may_hide_its_runs_and_its_cache(cli, project):
    project(*BASIC, "results: .runs", "cache: .replies", "app_version: 1")
    assert (cli("run").status, Path(".runs").is_dir(), Path(".replies").is_dir()) == (0, True, True)


def test_a_flag_may_write_anywhere_and_a_project_in_evaluation_beside_it(cli, project):
    project(*BASIC, "junit: ../junit.xml", "markdown: ../../outside.md", folder="evaluation")
    assert cli("run", "--markdown", ".summary.md").status == 0
    assert (Path("junit.xml").exists(), Path(".summary.md").exists()) == (True, True)


def test_an_unfinished_run_with_a_link_in_it_is_not_resumed(cli, project, write):
    project(*BASIC, "resume: true")
    assert cli("run", "--max-calls", "2").status == 3
    cases = runs()[0] / "cases.jsonl"
    cases.unlink()
    cases.symlink_to(Path(write("notes.txt", "mine")).resolve())
    assert (cli("run").status, Path("notes.txt").read_text().strip()) == (0, "mine")


@pytest.mark.parametrize("case", [{"checks": [{"assert": "is kind"}]}, {"simulated_user": {"goal": "Chat."}}])
def test_a_projects_judge_gets_no_key_as_a_judge_or_as_a_user(cli, project, write, server, monkeypatch, case):
    monkeypatch.setenv("MY_API_KEY", "made-up-0123456789abcdef")
    project(*BASIC, f"judge: '{server.model(options='api_key_env=MY_API_KEY')}'")
    write("s.json", json.dumps({"test_cases": [{"id": "a", "input": "a", "expected": "A"} | case]}))
    outcome = cli("run")
    assert (outcome.status, "would send MY_API_KEY" in outcome.err, server.calls, server.lookups) == (2, True, [], [])
