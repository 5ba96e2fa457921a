"""The organiser's and the raters' pages, in a browser."""

import json
from codecs import BOM_UTF8

import pytest
from playwright.sync_api import expect

import textgauge as tg
from tests.web.rating import SYSTEMS, TONE, as_csv, export, quality, rate, rows, sheet, start, status, with_judge
from tests.web.server import MARKUP

TOKEN = "0123456789abcdefghij"


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rate")
    return serve("--model", with_judge(folder), folder=folder)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def opened(visit, url, **options):
    page = visit(url, **options)
    expect(page.locator("#place")).to_contain_text("Item")
    return page


def saved(page, done):
    expect(page.locator("#count")).to_have_text(done)
    expect(page.locator("#saved")).to_have_text("Saved")


def answers(http, rater):
    return [list(item["answers"].values()) for item in sheet(http, rater)["items"]]


def choose_file(page, name, content):
    page.get_by_label("A table of responses").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def test_from_an_empty_store_to_the_exports_with_two_raters_at_once(server, visit):
    page = visit(f"{server.url}/rate")
    page.get_by_role("link", name="Try an example").click()
    expect(page.locator("#preview")).to_contain_text("30 responses for 10 items, by 3 systems")
    choose_file(page, "pilot.csv", as_csv(rows(4)))
    page.get_by_label("Or their names").fill("Ana\nBen\n")
    page.get_by_label("Items that every rater gets").fill("50")
    page.keyboard.press("Enter")
    expect(page.locator("#shared")).to_have_text("That is 2 of 4 items.")
    page.get_by_label("Name of the study").press("Enter")
    expect(page.locator("#local")).to_contain_text("work only on this computer")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy link of Ana").click()
    links = [
        page.evaluate("navigator.clipboard.readText()"),
        page.get_by_label("Link of Ben", exact=True).input_value(),
    ]
    tab(page, "Agreement")
    expect(page.locator("#agreement")).to_contain_text("Waiting for")

    ana, ben = opened(visit, links[0]), opened(visit, links[1], phone=True, dark=True)
    for _ in range(9):
        ana.keyboard.type(str(quality(ana.locator(".response p").inner_text())) * 4)
        score = str(quality(ben.locator(".response p").inner_text()))
        for group in ben.locator(".question").all():
            button(group, score).tap()
    for rater in (ana, ben):
        expect(rater.locator("#finished")).to_contain_text("All done")
        assert rater.locator("a[href]:not(.skip)").count() == 0
    scores = export(server.http, "ratings", "json").json()
    assert (len(scores), {(x["system"], x["score"]) for x in scores}) == (72, set(SYSTEMS.items()))

    expect(page.locator("#agreement table").first).to_contain_text("1.000")
    page.set_viewport_size({"width": 375, "height": 740})
    expect(page.locator("#agreement td.prose").first).to_have_css("position", "sticky")  # a long row name too
    page.set_viewport_size({"width": 1280, "height": 860})
    tab(page, "Results")
    expect(page.locator("#results tbody tr").first).to_contain_text("zebra-large")
    tab(page, "Judge")
    (server.folder / "broken").touch()
    button(page, "Run the judge").click()
    expect(page.locator("#judge")).to_contain_text("It failed on 3 responses")
    expect(page.locator("#judge-state")).to_have_text("The judge has finished.")
    (server.folder / "broken").unlink()
    button(page, "Try the failures again").click()
    expect(page.locator("[data-part=calibration]")).to_contain_text("12 of 12 scored")
    page.reload()
    expect(page.locator("[data-part=audit]")).to_contain_text("60 of 60 scored")
    tab(page, "Export")
    for name, begins in [
        ("Raters' scores as CSV", b"item,system,rater"),
        ("Judge's answers as JSON", b"["),
        ("Report as HTML", b"<!doctype html>"),
        ("Report as PDF", b"%PDF"),
    ]:
        with page.expect_download() as download:
            button(page, name).click()
        assert download.value.path().read_bytes().removeprefix(BOM_UTF8).startswith(begins)


def test_quick_keys_keep_their_order_and_nothing_is_called_saved_before_it_is(server, visit):
    (ana,) = start(server.http, rows(2), study="quick", rater=["Ana"], rubric=TONE)["raters"]
    page, held = opened(visit, server.url + ana["link"], routed=True), []
    page.route("**/items/*", lambda route: held.append(route), times=1)
    page.keyboard.type("1923")  # 9 is off the scale
    for key in ["ArrowLeft", "ArrowLeft", "ArrowLeft", "5"]:  # changes the answer that is on its way
        page.keyboard.press(key)
    for _ in range(3):  # held down
        page.keyboard.down("4")
    page.keyboard.up("4")
    expect(page.locator("#saved")).not_to_have_text("Saved")
    assert not any(answers(server.http, ana))
    held[0].continue_()
    saved(page, "4 of 6 done")
    assert answers(server.http, ana) == [[5], [2], [3], [4], [], []]

    page.get_by_text("All items").click()
    button(page, "Item 2, done").click()
    expect(button(page.locator(".question"), "2")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Delete")
    saved(page, "3 of 6 done")
    button(page, "Item 6, to do").click()
    page.reload()
    expect(page.locator("#place")).to_have_text("Item 6 of 6")
    page.keyboard.press("1")
    expect(page.locator("#finished")).to_contain_text("2 of 6 still to do")
    page.keyboard.press("ArrowRight")
    button(page.locator(".question"), "3").dblclick()
    saved(page, "5 of 6 done")
    assert answers(server.http, ana) == [[5], [3], [3], [4], [], [1]]


def test_answers_outlast_a_kill_of_the_server_a_closed_page_and_a_new_link(server, visit):
    ana, ben = start(server.http, rows(2), study="kill", task="pick", overlap=1)["raters"]
    pages = [opened(visit, server.url + rater["link"], expected="ERR_|404") for rater in (ana, ben)]
    for page in pages:
        page.keyboard.type("12")
        saved(page, "2 of 6 done")
    server.kill()
    for page in pages:
        page.keyboard.type("321")
        expect(page.locator("#away")).to_contain_text("3 answers are kept in this browser")
        expect(page.locator("#saved")).to_have_text("Not saved yet")
    pages[1].goto("about:blank")
    server.start()
    given = [["a"], ["b"], ["tie"], ["b"], ["a"], []]
    saved(pages[0], "5 of 6 done")
    expect(pages[0].locator("#away")).to_be_hidden()
    assert answers(server.http, ana) == given

    ben = server.http.post("/api/rate/link", json={"study": "kill", "rater": "Ben"}).json()["raters"][1]
    pages[1].goto(server.url + ben["link"])
    saved(pages[1], "5 of 6 done")
    expect(pages[1].locator("#place")).to_have_text("Item 6 of 6")
    assert answers(server.http, ben) == given

    server.http.delete("/api/rate/link", params={"study": "kill", "rater": "Ana"})
    pages[0].keyboard.type("1")
    expect(pages[0].locator("#problem")).to_contain_text("This link does not work")
    expect(pages[0].locator("#finished")).not_to_contain_text("All done")


def test_a_rater_who_finishes_is_shown_what_was_added_meanwhile(server, visit):
    ana, _ = start(server.http, rows(2), study="more", task="pick", overlap=0)["raters"]
    page = opened(visit, server.url + ana["link"])
    server.http.delete("/api/rate/link", params={"study": "more", "rater": "Ben"})
    server.http.post("/api/rate/raters", json={"study": "more"})
    page.keyboard.type("123")
    expect(page.locator("#place")).to_have_text("Item 4 of 6")
    saved(page, "3 of 6 done")
    assert answers(server.http, ana) == [["a"], ["b"], ["tie"], [], [], []]


def test_with_a_token_a_link_can_rate_and_nothing_else(serve, visit):
    server = serve("--token", TOKEN)
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    ana, _ = start(server.http, rows(2), rubric=json.dumps({"criteria": {"tone": "1-10"}}))["raters"]
    page = opened(visit, server.url + ana["link"], expected="401")
    page.keyboard.type("0")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert answers(server.http, ana)[0] == [10]
    key = ana["link"].rpartition("/")[2]
    paths = server.http.get("/api/openapi.json").json()["paths"]
    calls = [(method.upper(), path) for path, by in paths.items() if path.startswith("/api/rate/") for method in by]
    calls += [("GET", "/rate"), ("GET", "/rate/study"), ("GET", "/rate/new")]
    fetch = """([method, path, key]) =>
        fetch(`${path}?study=pilot&token=${key}`, {method, headers: {Authorization: `Bearer ${key}`}})
        .then(x => x.status)"""
    assert {page.evaluate(fetch, [*call, key]) for call in calls} == {401}
    assert [path for path in paths if path.startswith("/api/rater/")] == [
        "/api/rater/{key}",
        "/api/rater/{key}/items/{number}",
    ]


def test_markup_in_every_field_on_a_phone(server, visit):
    page = visit(f"{server.url}/rate/new", phone=True, dark=True, expected="422")
    columns = {
        role: f"{role} {MARKUP}" for role in ("Item id", "System", "Question", "Reference", "Context", "Response")
    }
    records = [dict.fromkeys(columns.values(), MARKUP) | {columns["System"]: f"{n}{MARKUP}"} for n in range(2)]
    choose_file(page, "<img src=x onerror=window.injected=1>.csv", as_csv(records))
    expect(page.locator("#file-problem")).to_contain_text("not clear where the responses are")
    for role, column in columns.items():
        with page.expect_response("**/inspect"):
            page.get_by_label(role, exact=True).select_option(column)
        expect(page.locator("#preview")).not_to_have_attribute("aria-busy", "true")
    expect(page.locator("#preview td").first).to_have_text(MARKUP)
    page.get_by_text("Edit the rubric").click()
    for number in (4, 3, 2):
        button(page, f"Remove criterion {number}").click()
    button(page, "Add a criterion").click()
    page.keyboard.type("overall")
    added = page.get_by_role("group", name="Criterion 2")
    added.get_by_label("Highest score").fill("3")
    for label in ("What it asks", "What 1 means", "What 2 means", "What 3 means"):
        added.get_by_label(label).fill(MARKUP)
    for label in ("Instructions for raters", "Or their names", "Name of the study"):
        page.get_by_label(label).fill(MARKUP)
    button(page, "Make the links").click()
    expect(page.locator("#problem")).to_contain_text("this name has another meaning")
    added.get_by_label("Name").fill(MARKUP)
    assert page.evaluate("!('injected' in window) && document.documentElement.scrollWidth <= innerWidth")
    button(page, "Make the links").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.get_by_label("Another rater's name").fill(f"2{MARKUP}")
    page.keyboard.press("Enter")
    expect(button(page, f"Copy link of 2{MARKUP}")).to_be_focused()

    for enrolled in status(server.http, MARKUP)["raters"]:
        rater = opened(visit, server.url + enrolled["link"], phone=True)
        expect(rater.locator("#texts p")).to_have_text([MARKUP] * 4)
        expect(rater.locator("#instructions p")).to_have_text(MARKUP)
        expect(rater.locator(".question").last.locator("strong")).to_have_text(MARKUP)
        rater.keyboard.type("53" + "1" + enrolled["name"][0].replace("<", "1"))
        saved(rater, "2 of 2 done")
        rater.keyboard.press("ArrowLeft")
    button(page, f"Withdraw the link of {MARKUP}").click()
    button(page.locator("dialog"), "Withdraw").click()
    expect(button(page, f"New link for {MARKUP}")).to_be_focused()
    for name in ("Results", "Agreement"):
        tab(page, name)
        expect(page.locator(f"#{name.lower()} .report").first).to_contain_text(MARKUP)
    expect(visit(f"{server.url}/rate", phone=True).get_by_role("link", name=MARKUP)).to_be_visible()


def test_an_imported_study_shows_its_results_and_can_be_deleted(server, visit, cli, write):
    ana, _ = start(server.http, rows(3), study="picks", task="pick", overlap=1)["raters"]
    rate(server.http, ana)
    votes = write("votes.csv", export(server.http, "votes", study="picks").content)
    assert cli("ratings", "import", votes, "--study", "a/b?c", "--store", server.folder / "textgauge.db").status == 0
    page = visit(f"{server.url}/rate", expected="404")
    page.get_by_role("link", name="a/b?c").click()
    expect(page.locator("[data-part=ranking] tbody tr").first).to_contain_text("zebra-large")
    expect(page.get_by_role("tab")).to_have_text(["Results", "Agreement", "Export"])
    page.get_by_role("tab", name="Results").press("End")
    button(page, "Delete the study").click()
    button(page.locator("dialog"), "Delete").click()
    expect(page.get_by_role("link", name="picks")).to_be_visible()
    expect(page.get_by_role("link", name="a/b?c")).to_have_count(0)


def test_an_open_page_goes_on_after_its_item_was_deleted(server, visit):
    table = [{"question": f"Where is parcel {number} of mine?", "output": "Of quality 3."} for number in range(3)]
    (ana,) = start(server.http, table, study="deleted", rater=["Ana"], rubric=TONE)["raters"]
    page = opened(visit, server.url + ana["link"], expected="40[34]")
    log = tg.FeedbackLog(server.folder / "textgauge.db")
    question = sheet(server.http, ana)["items"][0]["question"]
    log.record(id="a", time="2026-03-01", user="ann", input=question, output="Of quality 3.")
    assert log.delete(user="ann").round_items == 1
    page.keyboard.type("123")
    saved(page, "2 of 2 done")
    expect(page.locator("#finished")).to_contain_text("All done")
    assert answers(server.http, ana) == [[2], [3]]
