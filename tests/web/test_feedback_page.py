import shlex
from codecs import BOM_UTF8
from pathlib import Path

from playwright.sync_api import expect

from tests.web.server import MARKUP

LOG = Path(__file__).parents[2] / "examples/feedback.csv"


def interactions(page):
    return page.locator(".tiles dd").first


def test_from_an_empty_page_to_a_comparison_by_keyboard(serve, visit):
    server = serve()
    page = visit(f"{server.url}/feedback", expected="422")
    expect(page.get_by_role("heading", name="No feedback yet")).to_be_visible()
    assert not (server.folder / "textgauge.db").exists()
    command = shlex.split(page.inner_text("#curl"))
    assert command[1] == f"{server.url}/api/feedback/events"
    assert server.http.post("/api/feedback/events", content=command[-1]).json()["added"] == 1
    page.get_by_role("button", name="Check again").press("Enter")
    expect(interactions(page)).to_have_text("1")
    expect(page.locator("#report-title")).to_be_focused()

    page.set_input_files("#import [type=file]", LOG)
    page.get_by_role("button", name="Import", exact=True).press("Enter")
    expect(interactions(page)).to_contain_text("241")
    expect(page.locator("#time .chart", has_text="thumbs up % by day")).to_be_visible()
    page.select_option("[name=period]", "dates")
    page.get_by_label("Before", exact=True).fill("2026-03-05")
    expect(interactions(page)).to_contain_text("240")
    page.get_by_role("tab", name="Over time").press("ArrowRight")
    page.get_by_label("Compare with").select_option("v2")
    expect(page.locator("#versions")).to_contain_text("Against version v2")
    page.get_by_role("checkbox", name="v2").press("Space")
    page.reload()
    expect(page.get_by_role("checkbox", name="v2")).to_be_checked()
    expect(page.get_by_role("tab", name="Versions")).to_have_attribute("aria-selected", "true")
    expect(interactions(page)).to_contain_text("131")
    page.go_back()
    expect(interactions(page)).to_contain_text("240")

    page.get_by_role("tab", name="Versions").press("End")
    page.get_by_role("button", name="The last day").press("Enter")
    expect(page.locator("#recent h3")).to_have_text("Significantly worse in the recent period: thumbs")
    expect(page.locator("#recent")).to_contain_text("“Keep these directions”")
    page.get_by_text("More choices", exact=True).press("Enter")
    for direction in ("Lower", "Higher"):  # the second takes the first back
        page.get_by_role("group", name=f"{direction} is better").get_by_label("resolved").press("Space")
    page.get_by_role("button", name="Keep these directions").press("Enter")
    expect(page.locator("#declared")).to_contain_text("resolved (higher)")
    assert "higher_is_better" not in page.url
    expect(page.locator("#recent h3")).to_have_text("Significantly worse in the recent period: thumbs, resolved")
    starts = {"PDF": b"%PDF", "HTML": b"<!doctype", "CSV": b"by,slice", "JSON": b"{", "random sample": b"id,input"}
    for name, start in (starts | {"test cases": b"format:", "Every event": b'{"format"'}).items():
        with page.expect_download() as saved:
            page.get_by_role("button", name=name).first.press("Enter")
        assert saved.value.path().read_bytes().removeprefix(BOM_UTF8).startswith(start)
    page.get_by_label("How many").fill("5")
    page.get_by_role("button", name="test cases").press("Enter")
    expect(page.locator("#given")).to_contain_text("The file has 5 of the")

    page.get_by_label("Before", exact=True).fill("2020-01-01")
    page.get_by_role("button", name="test cases").press("Enter")
    expect(page.locator("#exits .problem")).to_contain_text("No disliked interaction")
    page.get_by_role("button", name="Clear filters").press("Enter")
    expect(page.locator("#exits .problem")).to_be_hidden()
    page.get_by_label("Recent period").fill("7" * 1001)
    page.get_by_label("Recent period").press("Tab")
    expect(page.locator("#report-problem")).to_have_text(
        "Recent period: it is longer than the limit of 1,000 characters."
    )


def test_open_signs_in_without_the_token_and_the_browser_stays_signed_in(serve, visit, tmp_path, monkeypatch):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$1"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    server = serve("--open")
    link = server.process.stdout.readline().strip()
    assert server.token not in link
    page = visit(link, expected="CONNECTION")  # the server is killed under it
    assert page.url == f"{server.url}/"
    assert "set-cookie" not in server.http.get(link).headers  # it works once
    server.kill()
    server.start()
    page.get_by_role("link", name="Feedback").click()
    expect(page.get_by_role("heading", name="No feedback yet")).to_be_visible()


def test_markup_in_every_field_on_a_phone(serve, visit):
    server = serve()
    events = [
        {"id": n, "time": 1772357400 + 40_000 * n, "version": f"{MARKUP}{n % 2}", "model": MARKUP, "tags": [MARKUP]}
        | {"outcomes": {MARKUP: n % 3 == 0}}
        for n in range(8)
    ]
    server.http.post("/api/feedback/events", json=events).raise_for_status()
    page = visit(f"{server.url}/feedback", phone=True, dark=True, expected="422")
    page.get_by_role("checkbox", name=MARKUP, exact=True).tap()
    page.locator("#more summary").tap()
    for tab, name in (("Groups", "timezone"), ("Versions", "split"), ("Recent", "recent"), ("Recent", "baseline")):
        page.get_by_role("tab", name=tab).tap()
        field = page.locator(f"#board [name={name}]")
        field.fill(MARKUP)
        field.blur()
        expect(page.locator("#report-problem")).not_to_be_empty()
        expect(page.locator("#output")).to_contain_class("stale")
        field.fill("")
        field.blur()
        expect(page.locator("#report-problem")).to_be_empty()
    page.get_by_role("tab", name="Versions").tap()
    expect(page.locator("#versions .report")).to_contain_text(f"Against version {MARKUP}0")

    name = "<img src=x onerror=window.injected=1>.csv"
    page.set_input_files("#import [type=file]", {"name": name, "mimeType": "text/csv", "buffer": b"id,time\n1,soon\n"})
    page.get_by_role("button", name="Import", exact=True).tap()
    expect(page.locator("#import .problem")).to_contain_text(f"{name}:2")
    for control in ("timezone", "field", "ignore"):
        page.fill(f"#import [name={control}]", MARKUP)
    page.get_by_role("button", name="Import", exact=True).tap()
    expect(page.locator("#import .problem")).to_contain_text(MARKUP)
