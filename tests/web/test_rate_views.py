"""Yes-or-no criteria, conversations, two devices and the Judge tab, in a browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.models.fixtures import llama_server  # noqa: F401
from tests.web.rating import SAFE, TONE, as_csv, as_jsonl, conversation, rate, rows, start, status, with_judge
from tests.web.server import MARKUP
from tests.web.test_rate_page import TOKEN, answers, button, choose_file, opened, saved, tab

HOUR = 3_600_000
NOT_FOR_A_PAGE = re.compile(r"--[a-z]|command line|should have|after validation|/api\b|fix:|\w=\w|[a-z]_[a-z]")


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    with_judge(folder)
    return serve("--model", "python:scripted:lax", folder=folder)


@pytest.fixture
def hanging(server):
    (server.folder / "hang").touch()
    yield server.folder / "hang"
    (server.folder / "hang").unlink(missing_ok=True)


def judge_tab(visit, server, study, **options):
    page = visit(f"{server.url}/rate/study?study={study}&tab=judge", **options)
    expect(page.locator("#calls")).to_contain_text("Each of the")
    return page


def only_yes_or_no(page):
    page.get_by_text("Edit the rubric").click()
    for number in (4, 3, 2):
        button(page, f"Remove criterion {number}").click()
    page.get_by_label("Name", exact=True).fill("safe")
    page.get_by_label("Answer", exact=True).select_option("Yes or no")
    page.get_by_label("What no means").fill("It promises a refund.")


def test_conversations_on_a_yes_or_no_criterion_with_a_token(serve, visit, tmp_path):
    with_judge(tmp_path)
    server = serve("--token", TOKEN, "--model", "python:scripted:lax", folder=tmp_path)
    page = visit(f"{server.url}/rate/new", expected="401")
    expect(page.locator("main")).to_contain_text("token")
    page.goto(f"{server.url}/rate/new?token={TOKEN}")
    choose_file(page, "chats.jsonl", as_jsonl({"messages": conversation(n, MARKUP)} for n in range(3)))
    expect(page.locator("#preview")).to_contain_text("assistant calls: get_order")
    only_yes_or_no(page)
    page.get_by_label("Or their names").fill("Ana")
    button(page, "Make the links").click()
    link = page.get_by_label("Link of Ana", exact=True).input_value()
    assert TOKEN not in link + page.url

    rater = opened(visit, link, phone=True)
    expect(rater.locator(".transcript span")).to_have_text(["user", "assistant calls", "tool (get_order)", "assistant"])
    expect(rater.locator(".transcript p").last).to_have_text(MARKUP)
    expect(rater.locator(".ends")).to_contain_text("It promises a refund.")
    button(rater, "No").tap()
    rater.keyboard.type("5y1")
    saved(rater, "3 of 3 done")

    tab(page, "Judge")
    button(page, "Run the judge").click()
    expect(page.locator("[data-part=calibration] > .report")).to_contain_text("true-negative rate")
    misjudged = page.locator("[data-part=misjudged] tbody tr")
    expect(misjudged.locator("td")).to_have_text([re.compile(r"\d"), "safe", "yes", "Ana: no", "<b>Looks fine.</b>"])
    misjudged.get_by_role("button").click()
    expect(page.locator("#rated [data-role=assistant] p")).to_have_text(MARKUP)


def test_a_new_study_keeps_what_was_typed_until_it_is_made(server, visit):
    page = visit(f"{server.url}/rate/new")
    page.get_by_label("Start from").select_option("reference")
    only_yes_or_no(page)
    page.get_by_label("Instructions for raters").fill("Be strict.")
    page.get_by_role("link", name="All studies").click()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.get_by_label("Name", exact=True)).to_have_value("safe")
        expect(page.get_by_label("What no means")).to_have_value("It promises a refund.")
        expect(page.get_by_label("Instructions for raters")).to_have_value("Be strict.")
    choose_file(page, "kept.csv", as_csv(rows(3)))
    button(page, "Make the links").click()
    expect(page.locator("#raters details")).to_contain_text("safe yes or no")
    page.goto(f"{server.url}/rate/new")
    expect(page.locator("#rubric-summary")).to_contain_text("accuracy")


def test_a_refusal_is_in_the_pages_words_and_goes_with_its_cause(server, visit):
    page = visit(f"{server.url}/rate/new", expected="422")
    problem = page.locator("#problem")
    page.get_by_label("Name of the study").fill("refused")
    button(page, "Make the links").click()
    expect(problem).to_contain_text("There are no items")
    button(page, "Use a made-up example").click()
    expect(problem).to_be_empty()
    page.get_by_label("Or their names").fill("\n".join(map(str, range(201))))
    button(page, "Make the links").click()
    expect(problem).to_have_text("Raters' names: there are more than the limit of 200.")
    page.get_by_label("Or their names").fill("Ana")
    expect(problem).to_be_empty()
    page.get_by_text("Edit the rubric").click()
    (highest := page.get_by_label("Highest score").first).fill("0")
    assert highest.evaluate("field => field.validationMessage").startswith("A scale has 2 to 11")


def test_a_refusal_on_a_studys_page_goes_with_its_cause(server, visit):
    ana, _ = start(server.http, rows(2), study="errors")["raters"]
    page = judge_tab(visit, server, "errors", expected="ERR_|409")
    page.context.set_offline(True)
    button(page, "Run the judge").click()
    expect(page.locator("#judge-problem")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("#judge-problem")).to_be_empty()
    tab(page, "Export")
    button(page, "Raters' scores as CSV").click()
    expect(page.locator("#export-problem")).to_contain_text("nothing to export")
    rate(server.http, ana, 1)
    expect(page.locator("#export-problem")).to_be_empty()


@pytest.mark.parametrize(("skew", "later", "kept"), [(HOUR, "5", [5]), (-HOUR, "Delete", [])])
def test_the_later_answer_wins_whatever_the_devices_clocks_say(server, visit, skew, later, kept):
    (ana,) = start(server.http, rows(1), study=f"clock {skew}", rater=["Ana"], rubric=TONE)["raters"]
    devices = []
    for off in (skew, -skew):
        devices.append(page := visit("about:blank", expected="ERR_"))
        page.add_init_script(f"Date.now = ((now) => () => now() + {off})(Date.now)")
        page.goto(server.url + ana["link"])
        expect(page.locator("#place")).to_have_text("Item 1 of 3")
    away, online = devices
    away.context.set_offline(True)
    away.keyboard.type("1")
    expect(away.locator("#saved")).to_have_text("Not saved yet")
    online.reload()
    expect(online.locator("#place")).to_have_text("Item 1 of 3")
    online.keyboard.type("22")
    for key in ("ArrowLeft", "ArrowLeft", later):
        online.keyboard.press(key)
    saved(online, f"{1 + len(kept)} of 3 done")
    away.wait_for_timeout(1000)  # a page's clock is behind by the time that its list took to arrive
    away.keyboard.type("4")
    away.context.set_offline(False)
    saved(away, f"{1 + len(kept)} of 3 done")
    assert answers(server.http, ana) == [kept, [4], []]
    expect(away.locator("#status")).to_contain_text("The later one is kept")


def test_a_double_click_starts_the_judge_and_a_hung_call_can_be_stopped(server, visit, hanging):
    start(server.http, rows(2), study="hung", rubric=SAFE)
    page = judge_tab(visit, server, "hung")
    box = button(page, "Run the judge").bounding_box()
    button(page, "Run the judge").click()
    expect(page.locator("#judge-state")).to_contain_text("at work")
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert status(server.http, "hung")["judge"]["run"]["state"] == "running"
    button(page, "Stop the judge").dblclick()
    expect(page.locator("#judge-state")).to_contain_text("has stopped")
    hanging.unlink()
    button(page, "Go on").click()
    expect(page.locator("#judge-state")).to_have_text("The judge has finished.")
    button(page, "Start it afresh").click()
    with page.expect_request(lambda request: request.method == "POST" and request.post_data_json["afresh"]):
        button(page.locator("#confirm"), "Start afresh").click()


def test_a_hung_grade_in_the_lesson_can_be_cancelled(server, visit, hanging):
    page = visit(server.link.replace("/?", "/learn?"))
    page.locator("#tab-judge").click()
    for _ in range(4):  # one more than the server works on at once
        button(page, "Grade now").click()
        button(page, "Cancel").click()
        expect(page.locator("#grading .report")).to_have_text("Not graded yet.")
    hanging.unlink()
    button(page, "Grade now").click()
    expect(page.locator("#grading .tiles")).to_contain_text("5.00")


def test_the_judge_tab_is_short_and_in_the_pages_words(server, visit):
    rubric = json.dumps({"criteria": ["tone", "clarity"]})
    for rater in start(server.http, rows(6), study="short", rubric=rubric, overlap=1)["raters"]:
        rate(server.http, rater)
    page = judge_tab(visit, server, "short")
    button(page, "Run the judge").click()
    expect(page.locator("[data-part=audit] > .report")).to_contain_text("on 18 responses")
    expect(page.locator("[data-part=misjudged]")).to_contain_text("differs on 24 of the 36")
    expect(page.locator("[data-part=calibration] > .report")).to_contain_text("replace the raters? Not tested")
    assert page.evaluate("document.documentElement.scrollHeight") < 1900
    shared = visit("about:blank")
    shared.set_content(server.http.get("/api/rate/results/export?study=short&format=html").text)
    assert not NOT_FOR_A_PAGE.findall(page.locator("#judge").text_content() + shared.locator("main").text_content())


def test_a_judge_on_a_real_server(serve, visit, llama_server):  # noqa: F811
    server = serve("--model", f"openai:smol,base_url={llama_server}/v1,max_tokens=150,temperature=0")
    rate(server.http, start(server.http, rows(1)[:1], rubric=TONE, rater=["Ana"])["raters"][0])
    page = judge_tab(visit, server, "pilot")
    page.get_by_label("to probe for biases").fill("0")
    button(page, "Run the judge").click()
    expect(page.locator("#judge-state")).to_have_text("The judge has finished.", timeout=240_000)
    expect(page.locator("[data-part=misjudged]")).to_contain_text("of the 1 answer that a rater gave too")
