"""The Runs page in a browser."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.web.server import MARKUP
from tests.web.stored_runs import TRAIN, agent_run, matrix, two_runs

_NO_SLASHES = MARKUP.replace("/", "")


@pytest.fixture(scope="module")
def url(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    before, after = (folder / "results" / name for name in two_runs(folder / "results"))
    settings = json.loads((after / "run.json").read_text())
    (after / "run.json").write_text(json.dumps(settings | {"prompt_version": MARKUP, "model": MARKUP}))
    after.rename(after.with_name(f"{after.name} &#%{_NO_SLASHES}"))
    newer = shutil.copytree(before, before.with_name("newer"))
    (newer / "run.json").write_text(json.dumps({"format": "textgauge.run/2"}))
    return serve(folder=folder).url + "/runs"


def test_the_commands_of_the_empty_state_make_a_run_that_appears_by_itself(visit, serve):
    server = serve()
    page = visit(server.url + "/runs", phone=True)
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
    for line in page.locator("#commands").inner_text().splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=server.folder, check=True, capture_output=True)
    expect(page.locator("#runs li")).to_contain_text(["16 passed, 0 failed"])
    expect(page.locator("#charts figcaption")).to_have_text(["sentiment", "orders", "support", "cancellations"])
    page.get_by_label("Suite").select_option("orders")
    expect(page.locator("#charts figcaption")).to_have_text(["orders"])
    expect(page.locator("#runs li")).to_contain_text(["3 passed, 0 failed"])


def test_one_run_by_keyboard(visit, url):
    page = visit(url)
    expect(page.locator("#runs li")).to_contain_text(["Gate failed", "Gate passed", "a newer textgauge wrote it"])
    page.locator("#runs a").first.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Run of {MARKUP}")
    ids = page.locator(".case summary bdi")
    page.get_by_role("button", name="Next").press("Enter")
    expect(ids.first).to_have_text("n25")
    expect(page.locator("#count")).to_be_focused()

    page.get_by_role("combobox", name="Category").select_option("even")
    page.get_by_role("radio", name="Passed").press("ArrowRight")
    page.get_by_role("combobox", name="Tag").select_option("small")
    expect(ids).to_have_text(["n0", "n14"])
    page.locator(".case summary").last.press("Enter")
    texts = ["Číslo 14", "It is 14.", f"{MARKUP} Say: Číslo 14", "It is unknown."]
    expect(page.locator(".case .highlighted p")).to_have_text(texts)
    page.reload()
    expect(page.locator(".case .highlighted p")).to_have_text(texts)
    expect(page.locator(".case td")).to_contain_text(["exact", "failed", "It is 14."])
    page.go_back()
    expect(ids).to_have_text(["n0", "n14", "n28", "n42", "n56"])

    page.get_by_label("Search").fill(MARKUP)
    page.get_by_role("button", name="Clear them").press("Enter")
    expect(ids).to_have_count(25)
    page.get_by_label("Search").fill(MARKUP)
    expect(ids).to_have_text([MARKUP])
    page.locator(".case summary").press("Enter")
    expect(page.locator(".case .highlighted p").last).to_have_text(MARKUP)
    page.set_viewport_size({"width": 375, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("tab", name="Cases").press("ArrowRight")
    expect(page.locator("#report")).to_contain_text("Pass rate by category")


def test_two_runs_side_by_side_and_their_downloads(visit, url):
    page = visit(url, phone=True)
    for box in ("first", "last"):
        getattr(page.locator("#runs input"), box).press("Space")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="Compare").press("Enter")
    expect(page.locator("#head")).to_contain_text("8 broke and 5 got fixed")
    page.get_by_text("The prompt changed").click()
    left, right = (page.locator(f".change .{side}").first for side in ("before", "after"))
    expect(left.locator("mark")).to_have_text("7")
    expect(right.locator("mark")).to_have_text("unknown")
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    for format, start in {"JSON": b"{", "CSV": "\ufeffchange,".encode(), "HTML": b"<!doctype", "PDF": b"%PDF"}.items():
        with page.expect_download() as saved:
            page.get_by_role("button", name=format).click()
        assert saved.value.path().read_bytes().startswith(start)
    page.get_by_role("radio", name="Added").check()
    expect(page.locator(".change h3 a")).to_have_text([f"numbers/{MARKUP}"])
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.locator(".change h3 a").click()
    expect(page.locator(".case[open] .highlighted p").last).to_have_text(MARKUP)
    page.get_by_role("link", name="Compare with the run before").click()
    page.get_by_role("link", name="Swap").click()
    expect(page.locator("#head")).to_contain_text("5 broke and 8 got fixed")
    verdict = page.locator("#verdict .badge").first.inner_text()
    assert verdict in ("Better", "Worse", "Cannot tell")
    expect(page.locator("#head")).to_contain_text(f"{verdict}: ")


def test_an_address_without_a_sound_run_says_why(visit, url):
    page = visit(url + "/run?run=gone", expected="404|422")
    expect(page.locator("#problem")).to_contain_text("There is no run 'gone'")
    page.goto(url + "/diff?before=newer&after=newer")
    expect(page.locator("#problem")).to_contain_text("Upgrade textgauge")


@pytest.mark.filterwarnings("ignore::textgauge.errors.ScoreWarning")
def test_from_a_matrix_to_the_case_that_broke_and_an_agents_run(visit, serve, tmp_path):
    results = tmp_path / "results"
    matrix(results)
    matrix(results, wrong=(3, 5))
    agent = agent_run(results).folder
    page = visit(serve(folder=tmp_path).url + "/runs?page=none", phone=True, dark=True, expected="422")
    page.locator("#matrices a").first.click()
    expect(page.get_by_role("img", name="Quality against cost")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("link", name="small/polite").click()
    page.get_by_role("link", name="Compare with the run before").click()
    expect(page.locator("#before a")).to_have_text("small/polite")
    expect(page.locator("#head h3")).to_contain_text("Worse: 1 critical case newly failed")
    page.get_by_role("link", name="echo/3").click()  # it is on the second page
    expect(page.locator(".case[open] summary bdi")).to_have_text("3")
    expect(page.locator(".case[open] .highlighted p").last).to_be_in_viewport()
    expect(page.get_by_label("Search")).to_have_value("")

    report = (agent / "report.json").rename(tmp_path / "report.json")
    page.goto(f"{page.url.partition('?')[0]}?run={agent.name}&status=other&open=agent/cancel")
    expect(page.locator("#problem")).to_contain_text("still under way")
    report.rename(agent / "report.json")
    expect(page.locator("[data-role=call] p")).to_have_text('get_order(id="B2")')
    expect(page.locator("#problem")).to_be_hidden()
    page.locator(".case summary").last.click()
    expect(page.locator(".case mark")).to_have_text(["Lunch is served [d2].", TRAIN.rstrip(".")])
