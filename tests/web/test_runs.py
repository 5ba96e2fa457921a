"""The Runs page's API against what the command line wrote and says."""

import io
import json
import re
import shutil
from html import unescape
from itertools import cycle

import pytest
from pypdf import PdfReader

import textgauge as tg
from tests.models.fixtures import isolated, server  # noqa: F401
from tests.web.server import MARKUP
from tests.web.stored_runs import TRAIN, agent_run, echo, matrix, names, numbers, two_runs
from textgauge.reports.suites.history import differences
from textgauge.suites import history
from textgauge.suites.diff import CHANGES
from textgauge.web.runs import routes

STARTER = ["run", "evaluation/test_cases", "--prompt", "evaluation/prompts/v1.0.0"]
STARTER += ["--model", "python:evaluation/app.py:answer", "--results", "results"]


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    two_runs(folder := tmp_path_factory.mktemp("made"))
    return folder


@pytest.fixture
def runs(made, results):
    """The names of two runs in `results`, which the test may harm."""
    return names(shutil.copytree(made, results))


@pytest.fixture
def get(client, results):
    http = client(results=results)

    def call(route, expect=200, **query):
        response = http.get(f"/api/runs/{route}", params=query)
        assert response.status_code == expect, response.text
        assert str(results) not in response.text
        return response if expect == 200 and route.endswith("export") else response.json()

    return call


def texts(html):
    return [unescape(text).strip() for text in re.split("<[^>]*>", html) if text.strip()]


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_runs_of_the_starter_appear_without_a_restart(cli, get, results):
    assert (get("history")["runs"], results.exists()) == ([], False)
    cli("init")
    report = cli(*STARTER, "--format", "json").json
    (run,) = get("history")["runs"]
    assert (run["run"], run["state"], run["gate"]["passed"]) == (report["run"], "finished", True)
    assert (run["prompt_version"], run["model"]) == ("v1.0.0", "python:evaluation/app.py:answer")
    assert run["summary"]["orders"]["interval"] == report["summary"]["orders"]["interval"]
    assert get("run/export", run=run["run"]).json() == report
    whole = get("history", suite="sentiment")["html"]["charts"]

    cli(*STARTER, "--tag", "negation")
    listed = get("history", suite="sentiment")
    assert ([each["tags"] for each in listed["runs"]], listed["html"]["charts"]) == ([["negation"], []], whole)
    assert (get("history", suite="orders")["n"], get("history", model="other")["n"]) == (1, 0)
    assert get("run", run=listed["runs"][0]["run"])["previous"] == run["run"]
    shutil.rmtree(results / run["run"])
    assert get("history")["n"] == 1
    get("run", 404, run=run["run"])


def test_filters_search_and_pages(get, runs):
    _, run = runs
    report = get("run/export", run=run).json()

    def ids(**query):
        return [each["id"] for each in get("cases", run=run, **query)["cases"]]

    assert ids() + ids(page=2) + ids(page=99) == [f"n{n}" for n in range(59)] + [MARKUP]
    assert ids(status="failed") == [each["id"] for each in report["failures"]]
    assert ids(status="failed", category="even", tag="small", suite="numbers") == ["n0", "n14"]
    assert ids(status="error") == ids(search="DEAD line") == ["n1"]
    assert ids(search="c\u030ci\u0301slo 58") == ["n58"]
    assert ids(tag=MARKUP) == ids(search=MARKUP) == [MARKUP]
    assert ids(suite="other") == ids(search=".*") == []
    assert get("cases", run=run, tag="small", status="error")["overall"] == report["by_tag"]["small"] | {"flaky": 0}
    get("cases", 422, run=run, page=0)


def test_a_case_shows_the_prompt_that_was_sent(get, results, server):  # noqa: F811
    cases = [
        {"id": "plain", "input": "{id} one", "expected": "x", "tone": "dry"},
        {"id": "fields", "input": {"tone": "warm", "n": 1.0}, "expected": "x"},
    ]
    prompt = [{"role": "system", "content": "Be {tone}."}, {"role": "user", "content": "{category}: {input}"}]
    suite = {"test_suite": "s", "test_cases": cases}
    run = tg.run_suite(suite, server.model(), prompt=prompt, results=results, concurrency=1)
    plain, fields = (get("case", run=run.folder.name, suite="s", id=each["id"]) for each in cases)
    assert (fields["prompt"], fields["warnings"]) == (server.calls[1].body["messages"], [])
    assert (plain["prompt"], plain["warnings"]) == (server.calls[0].body["messages"], [])
    assert plain["records"] == run.cases[:1]
    first_format = shutil.copytree(run.folder, results / "old") / "cases.jsonl"
    first_format.write_text(first_format.read_text().replace("case/2", "case/1").replace('"fields":', '"other":'))
    old = get("case", run="old", suite="s", id="plain")
    assert (old["prompt"][0], "{tone}" in old["warnings"][0]) == (prompt[0], True)
    get("case", 404, run=run.folder.name, suite="s", id="other")


def test_a_case_shows_its_conversation(get, results):
    history = [{"role": "assistant", "tool_calls": [{"name": "greet"}]}, {"role": "tool", "content": "Hi."}]
    asked = [{"role": "user", "content": [{"type": "text", "text": "See?"}, {"type": "image_url"}]}]
    cases = [{"id": "x", "history": history, "input": asked, "expected": "a"}]
    reply = {"output": "a", "tool_calls": [{"name": "look"}]}
    run = tg.run_suite(cases, lambda _: reply, prompt="Q: {input}", results=results)
    html = get("case", run=run.folder.name, suite="suite", id="x")["html"]
    assert ("calls greet()" in html["asked"], "Q: See?\n[image_url]" in html["asked"]) == (True, True)
    said = ["assistant calls", "greet()", "tool (greet)", "Hi.", "user", "See? [image_url]"]
    assert texts(html["answered"])[:8] == [*said, "assistant calls", "look()"]


def test_repeats_and_recorded_outputs(get, results):
    replies, cases = cycle("ab"), [{"id": "x", "input": "?", "expected": "a"}]
    flaky = tg.run_suite(cases, lambda _: next(replies), repeats=2, results=results).folder.name
    (case,) = get("cases", run=flaky, status="flaky")["cases"]
    assert (case["status"], case["passes"], case["repeats"]) == ("failed", 1, 2)
    assert "Repeat 2 of 2" in get("case", run=flaky, suite=case["suite"], id="x")["html"]["answered"]
    recorded = tg.run_suite(cases, outputs={"x": "a"}, results=results).folder.name
    assert get("case", run=recorded, suite=case["suite"], id="x")["prompt"] is None
    assert get("run", run=recorded)["model"] is None
    assert "more repeats" in get("diff", before=flaky, after=recorded)["warnings"][0]


def test_the_diff_is_that_of_the_command(cli, get, results, monkeypatch, runs):
    before, after = runs
    monkeypatch.chdir(results)
    expected, answer = cli("diff", before, after, "--format", "json").json, get("diff", before=before, after=after)
    assert get("diff/export", before=before, after=after).json() == expected
    assert (
        get("diff/export", before=before, after=after, format="csv").text
        == cli("diff", before, after, "--format", "csv").out
    )
    shared = expected.keys() - {"format", *CHANGES}
    assert {key: answer[key] for key in shared} == {key: expected[key] for key in shared}
    assert answer["cases"] == [{"change": kind} | case for kind in CHANGES for case in expected[kind]]
    assert answer["headline"].partition(": ")[2].startswith("1 case ended in an error")
    assert answer["headline"].partition(";")[0] in answer["html"]["head"]
    assert list(answer["counts"].values()) == [8, 5, 1, 1, 1, 44, 1]
    assert [each["id"] for each in get("diff", before=before, after=after, change="failed")["cases"]] == ["n0"]
    assert "It is <mark>unknown</mark>." in answer["html"]["cases"][0]["after"]
    assert (len(answer["html"]["prompts"]), "<img" in str(answer["html"])) == (1, False)
    assert get("diff", before=after, after=after, change="broken")["n"] == 0


def test_differences_of_long_texts_are_what_lies_between_their_common_ends():
    before, after = (f"start {middle * 5000}end" for middle in ("a b ", "b c "))
    for text, (span,) in zip((before, after), differences(before, after), strict=True):
        assert (text[: span.start], text[span.end :]) == ("start ", " end")
    assert differences(before, before) == ([], [])


def test_downloads(get, monkeypatch, runs):
    before, after = runs
    views = [("history", {}, "Runs of numbers"), ("run", {"run": after}, "The gate failed")]
    for view, query, words in [*views, ("diff", {"before": before, "after": after}, "8 broke and 5 got fixed")]:
        html, pdf = (get(f"{view}/export", format=format, **query) for format in ("html", "pdf"))
        assert (words in html.text, "<svg" in html.text, "<img" in html.text) == (True, True, False)
        assert words in "".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf.content)).pages)
    assert "49 of 59, 1 error" in get("history/export", format="html").text
    assert get("history/export").json()["runs"] == get("history")["runs"]
    assert "'=1+1" in get("run/export", run=after, format="csv").text
    monkeypatch.setattr(routes, "_MOST_IN_PDF", 15)
    get("diff/export", 413, before=before, after=after, format="pdf")
    monkeypatch.setattr(routes, "_LARGEST_RUN", 1000)
    get("run", 413, run=after)


def replacing(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


def cutting(path):
    path.write_bytes(path.read_bytes()[:-40])


@pytest.mark.parametrize(
    ("file", "harm", "words"),
    [
        ("report.json", lambda path: path.unlink(), "under way"),
        ("run.json", lambda path: path.unlink(), "missing"),
        ("cases.jsonl", lambda path: path.unlink(), "missing"),
        ("run.json", replacing("run/1", "run/2"), "newer textgauge"),
        ("report.json", replacing("report/1", "report/2"), "newer textgauge"),
        ("cases.jsonl", replacing("case/2", "case/3"), "newer textgauge"),
        ("report.json", cutting, "not valid JSON"),
        ("cases.jsonl", cutting, "not valid JSON"),
        ("cases.jsonl", lambda path: path.write_text(path.read_text().partition("\n")[2]), "it has 59 cases"),
        ("report.json", lambda path: path.write_bytes(b"\xff\x00\xfe"), "not valid UTF-8"),
        ("report.json", lambda path: path.write_text("[]"), "names no format"),
        ("report.json", lambda path: edit(path, lambda report: report.pop("gate")), '"gate" is missing'),
        ("run.json", lambda path: edit(path, lambda run: run.update(timestamp="noon")), '"timestamp" is not valid'),
    ],
)
def test_a_faulty_run_is_listed_with_its_reason_and_breaks_nothing(get, results, file, harm, words, runs):
    good, bad = runs
    get("run", run=bad)
    whole = (results / bad / file).read_bytes()
    harm(results / bad / file)
    (results / "notes.txt").write_text("not a run")
    (results / "empty").mkdir()
    faulty, sound = get("history")["runs"]
    assert (faulty["state"], faulty["overall"]) == ("unfinished" if words == "under way" else "unreadable", None)
    assert words in faulty["problem"]["cause"]
    assert sound["state"] == "finished"
    assert get("run", 422, run=bad)["error"] == get("diff", 422, before=good, after=bad)["error"] == faulty["problem"]
    assert bad in get("history/export", format="html").text
    (results / bad / file).write_bytes(whole)
    assert get("run", run=bad)["state"] == "finished"


@pytest.mark.parametrize(
    ("file", "harm"),
    [
        ("cases.jsonl:3", replacing('"passed":true,"reason":null', '"passed":"yes","reason":null')),
        ("cases.jsonl:4", replacing('"id":"n3"', '"id":[]')),
        ("cases.jsonl", replacing('"tags":[]', '"tags":null')),
        ("report.json", lambda path: edit(path, lambda report: report.update(by_tag={"a": 1}))),
    ],
)
def test_a_fault_that_shows_on_opening_is_listed_from_then_on(get, results, file, harm, runs):
    _, bad = runs
    harm(results / bad / file.partition(":")[0])
    assert get("run", 422, run=bad)["error"]["place"] == f"{bad}/{file}"
    assert get("history")["runs"][0]["state"] == "unreadable"


def test_a_run_that_a_spent_budget_stopped_is_unfinished_until_it_goes_on(cli, get):
    cli("init")
    assert cli(*STARTER, "--max-calls", 3).status == 3
    assert [each["state"] for each in get("history", suite="orders")["runs"]] == ["unfinished"]
    assert cli(*STARTER, "--resume").status == 0
    assert [each["state"] for each in get("history")["runs"]] == ["finished"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_again_on_windows_read_the_same(get, results, encoding, runs):
    _, run = runs
    asked = {"history": {}, "case": {"run": run, "suite": "numbers", "id": "n7"}}
    expected = [get(route, **query) for route, query in asked.items()]
    for path in (results / run).iterdir():
        path.write_text(path.read_text(), encoding, newline="\r\n")
    assert [get(route, **query) for route, query in asked.items()] == expected


def test_neither_a_request_nor_a_run_can_name_a_file_outside(get, results, tmp_path, runs):
    outside, run = runs
    shutil.move(results / outside, tmp_path / "elsewhere")
    for name in ("../elsewhere", str(tmp_path / "elsewhere"), "", ".", f"{run}/", "\0"):
        get("run", 404, run=name)
    (tmp_path / "private.txt").write_text("private {input}")
    (results / run / "prompt.txt").symlink_to(tmp_path / "private.txt")
    for name in ("../../private.txt", "prompt.txt"):
        edit(results / run / "run.json", lambda content, name=name: content.update(prompts={"numbers": name}))
        case = get("case", run=run, suite="numbers", id="n2")
        assert (case["prompt"], "private" in str(case), "missing" in case["warnings"][0]) == (None, False, True)


def test_files_are_read_once_and_few_runs_stay_in_memory(get, results, monkeypatch, runs):
    first, _ = runs
    for number in range(28):
        shutil.copytree(results / first, results / f"copy {number}")
    reads = []
    for name in ("read_document", "read_stored"):
        real = getattr(history, name)
        monkeypatch.setattr(history, name, lambda path, *rest, real=real: reads.append(path.name) or real(path, *rest))
    listed = get("history")["runs"] + get("history", page=2)["runs"]
    assert sorted(each["run"] for each in listed) == names(results)
    assert sorted(reads) == ["report.json"] * 30 + ["run.json"] * 30
    for number in (0, 0, 1, 2, 3, 0, 4, 0, 1):
        get("cases", run=f"copy {number}")
    assert reads.count("cases.jsonl") == 6


def test_a_run_with_reasoning_is_listed_and_shows_it(get, results):
    cases = [{"id": "a", "input": "q", "expected": "Lima"}]
    run = tg.run_suite({"test_suite": "s", "test_cases": cases}, lambda _: "<think>Peru.</think>Lima", results=results)
    assert [listed["state"] for listed in get("history")["runs"]] == ["finished"]
    assert "Peru." in str(get("case", run=run.folder.name, suite="s", id="a")["html"])


@pytest.mark.filterwarnings("ignore::textgauge.errors.ScoreWarning")
def test_a_matrix_is_listed_and_each_cell_is_held_against_the_same_cell(get, results):
    first, second = matrix(results), matrix(results, wrong=(5, 6, 7, 8))
    listed = get("history")["matrices"]
    assert [own["matrix"] for own in listed] == [second.file.name, first.file.name]
    assert (listed[0]["best"], get("history", suite="other")["matrices"]) == (["large/terse", "large/polite"], [])
    shown = get("matrix", matrix=second.file.name)
    assert shown["cells"] == tg.read_matrix(second.file)["cells"]
    keys = re.findall(r'data-key="([^"]*)"', shown["html"]["report"])
    assert sorted(keys) == sorted(run.folder.name for run in second.runs.values())
    assert "Not drawn, since too many cases ended in an error: shaky/terse" in shown["html"]["report"]
    table = texts(shown["html"]["report"])
    assert table[table.index("shaky") :][2:5] == ["5 of 30", "25", "not ranked"]
    assert "raise “max_errors”." in shown["html"]["head"]
    assert "small/terse" in texts(get("matrix", matrix=first.file.name)["html"]["head"])
    for cell, run in second.runs.items():
        later, earlier = (get("run", run=own.folder.name) for own in (run, first.runs[cell]))
        assert (later["previous"], later["matrix"], earlier["previous"]) == (earlier["run"], second.file.name, None)
    for format, start in {"json": b"{", "csv": b"cell,", "html": b"<!doctype", "pdf": b"%PDF"}.items():
        assert get("matrix/export", matrix=second.file.name, format=format).content.startswith(start)

    get("matrix", 404, matrix=f"../results/{first.file.name}")
    edit(first.file, lambda report: report.update(usage={}))
    assert "damaged" in get("matrix", 422, matrix=first.file.name)["error"]["cause"]
    first.file.write_text("{")
    assert get("history")["matrices"][1]["problem"] == get("matrix", 422, matrix=first.file.name)["error"]


def test_the_cheapest_cell_is_not_put_forward_without_its_broken_critical_case(get, results):
    head = " ".join(texts(get("matrix", matrix=matrix(results, wrong=[3]).file.name)["html"]["head"]))
    best, _, cheapest = head.partition("Cheapest")
    assert ("its gate failed" in best, "its gate failed: 1 critical case failed" in cheapest) == (False, True)


def test_the_run_before_is_one_that_asked_the_same_cases(get, results):
    def run(model, suites=None, **options):
        suites = suites or [numbers(), numbers() | {"test_suite": "other"}]
        return tg.run_suite(suites, model, results=results, retries=0, **options).folder.name

    tagged_first, whole = run(echo(), tags=["few"]), run(echo())
    run(echo(), numbers())
    run(echo(crashing=range(10)))
    tagged, last = run(echo(), tags=["few"]), run(echo(wrong=(4, 5, 6)))
    before = [get("run", run=name)["previous"] for name in (tagged_first, whole, tagged, last)]
    assert before == [None, None, whole, whole]
    assert get("diff", before=whole, after=last)["n_broken"] == 6


def test_no_headline_hides_crashed_cases_or_a_critical_one(cli, get, results):
    sound, crashed, broken = (
        tg.run_suite(numbers(), model, results=results, retries=0, max_errors=10, min_pass_rate=0.5).folder
        for model in (echo(), echo(crashing=range(10)), echo(wrong=[3]))
    )
    head = texts(get("diff", before=sound.name, after=crashed.name)["html"]["head"])
    assert head[0].startswith("Cannot tell: 10 cases ended in an error")
    assert head[head.index("Passed after") :][1:3] == ["3 of 13", "10 ended in an error"]
    assert "Not compared: 10 cases with an error." in cli("diff", sound, crashed).out
    own = get("run", run=crashed.name)["html"]
    assert (texts(own["head"])[:2], "Only 3 of 13 passed" in own["report"]) == (["Passed", "3 of 13"], True)
    assert "100.0" not in own["head"] + get("cases", run=crashed.name)["html"]["summary"]
    listed = get("history")["html"]
    assert (listed["rates"][1]["figure"], listed["charts"].count("<circle")) == ("3 of 13", 2 * 2)  # wide and narrow

    head = texts(get("diff", before=sound.name, after=broken.name)["html"]["head"])
    assert head[0].startswith("Worse: 1 critical case newly failed: echo/3")
    assert head[0] in " ".join(cli("diff", sound, broken).out.split())
    assert "1 critical" in texts(get("run", run=broken.name)["html"]["head"])


def test_a_case_shows_calls_against_the_expected_ones_and_claims_with_their_evidence(get, results):
    run = agent_run(results).folder.name
    cancel, train = (get("case", run=run, suite="agent", id=id)["html"]["answered"] for id in ("cancel", "train"))
    assert re.findall(r'data-role="(\w+)"', cancel) == ["user", "assistant", "user", "call", "tool", "assistant"]
    for check in ("turn 2: tool_calls", "tool_f1"):
        table = texts(cancel)[texts(cancel).index(f"Calls of “{check}”") :]
        assert table[5:8] == ["misargued", 'get_order(id="B2")', 'get_order(id="A7")']
        assert table[9:11] == ["missing", "cancel_order"]
    answer, passages = train.split("Passage 1")
    assert re.findall("<mark>(.*?)</mark>", answer) == ["Lunch is served [d2]."]
    assert re.findall("<mark>(.*?)</mark>", passages) == [TRAIN.rstrip(".")]
    assert texts(train)[texts(train).index("faithfulness") :][1:3] == ["failed", "0.500"]
    assert "<img" not in cancel + train
    replacing('"evidence":[]', '"evidence":1')(results / run / "cases.jsonl")
    assert "damaged" in get("case", 422, run=run, suite="agent", id="train")["error"]["cause"]


def test_the_folder_of_runs_follows_the_project_while_the_server_runs(cli, client, tmp_path):
    http, project = client(), tmp_path / "textgauge.yaml"

    def history():
        return http.get("/api/runs/history").json()

    assert history()["n"] == 0
    cli("init")
    cli("run")
    assert history()["n"] == 1
    starter = project.read_text()
    project.write_text(starter + "results: [3]\n")
    assert history()["error"]["place"].startswith("textgauge.yaml")
    project.write_text(starter + "results: kept/runs\n")
    assert history()["n"] == 0
    cli("run")
    project.write_text(project.read_text() + "repeats: many\n")
    assert [run["run"] for run in history()["runs"]] == names(tmp_path / "kept/runs")
