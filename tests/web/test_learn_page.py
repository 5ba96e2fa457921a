"""The Learn page in a browser."""

import json

import pytest
from playwright.sync_api import expect

import textgauge as tg
from tests.models.scripted import ScriptedServer
from tests.web.server import MARKUP

TOPICS = ["confusion", "perplexity", "bleu", "rouge", "judge", "rubric", "choosing", "disagree"]
CRITERIA = ["accuracy", "relevance", "clarity", "completeness"]


@pytest.fixture(scope="module")
def url(serve):
    return serve().url + "/learn"


def panel(page, name):
    return page.locator(f"[data-lesson={name}]")


def tile(form, name):
    return form.locator(f".tiles div:has(dt:text-is('{name}')) dd")


def settled(page):
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")


def test_every_topic_and_example_on_a_phone_with_markup_in_every_field(visit, url):
    page = visit(url, phone=True, dark=True, expected="422")
    for topic in TOPICS:
        page.locator(f"#tab-{topic}").click()
        for form in page.locator(f"#topic-{topic} form").all():
            for example in form.locator("[data-values]").all():
                example.dispatch_event("click")
                settled(page)
                assert form.locator(".problem").first.inner_text() == ""
                assert form.locator("[data-output]").inner_text()
            for field in form.locator("textarea").all():
                field.fill(MARKUP + "w" * 100)
            settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, topic
    assert MARKUP in page.locator("#prompt").text_content()
    expect(panel(page, "bleu").locator(".highlighted p").first).to_have_text(MARKUP + "w" * 100)
    expect(panel(page, "kappa").locator(".problem")).to_contain_text("Rater A, number 1: ")
    expect(page.locator("#topic-judge")).to_contain_text("No judge is set up")


def test_the_matrix_by_keyboard_with_reload_and_back(visit, url):
    page = visit(url)
    form = panel(page, "confusion")
    form.get_by_role("button", name="Flags nothing").press("Enter")
    expect(tile(form, "Precision")).to_contain_text("undefined")
    form.get_by_label("Found").fill("")
    expect(form.locator(".problem")).to_have_text("Found: this needs a number.")
    expect(form.locator("[data-output]")).to_have_class("report stale")
    page.keyboard.type("3000000")
    page.keyboard.press("Tab")
    page.keyboard.type("1000000")
    expect(tile(form, "Recall")).to_have_text("75.0%")
    page.locator("#tab-confusion").press("ArrowRight")
    assert page.url.endswith("#perplexity")
    page.reload()
    expect(panel(page, "perplexity")).to_be_visible()
    page.go_back()
    expect(tile(form, "Recall")).to_have_text("75.0%")


def test_perplexity_follows_each_probability(visit, url):
    page = visit(url + "#perplexity", expected="422")
    form = panel(page, "perplexity")
    form.get_by_role("button", name="One in four").click()
    expect(tile(form, "Perplexity")).to_contain_text("4.00")
    cat = form.get_by_label("Probability of token 2, cat")
    cat.fill("0.015625")
    expect(tile(form, "Perplexity")).to_contain_text("8.00")
    expect(cat).to_be_focused()
    cat.fill("7")
    expect(form.locator(".problem")).to_contain_text("Probability, number 2: it must be at most 1, not 7.")
    cat.fill("0")
    expect(tile(form, "Perplexity")).to_contain_text("infinite")
    form.get_by_role("button", name="Use the model's").click()
    expect(cat).to_have_value("0.452")
    cat.fill("0")
    form.locator("[name=sentence]").fill("the piano")
    expect(form.locator("tbody th")).to_have_text(["the", "piano unseen", "(end)"], use_inner_text=True)
    expect(tile(form, "Before your edits")).to_have_count(0)
    form.get_by_text("Bring back my own input").click()
    expect(cat).to_have_value("0")

    form.get_by_label("Training text").fill("the cat sat")
    form.get_by_label("Count the sentence's end").uncheck()
    expect(form.locator("tbody tr")).to_have_count(3)
    for field, probability in zip(form.locator("tbody input").all(), ("0.5", "0.2", "0.1"), strict=True):
        field.fill(probability)
    expect(tile(form, "Perplexity")).to_contain_text("4.64")
    for example in ("Scrambled", "Familiar"):
        form.get_by_role("button", name=example).click()
    page.reload()
    expect(form.locator("tbody tr")).to_have_count(7)
    form.get_by_text("Bring back my own input").click()
    expect(form.get_by_label("Training text")).to_have_value("the cat sat")
    expect(tile(form, "Perplexity")).to_contain_text("4.64")


def test_scoring_the_rubric_and_two_raters(visit, url):
    page = visit(url + "#rubric", expected="422")  # while one rater has more scores
    form = panel(page, "rubric")
    expect(tile(form, "Overall")).to_contain_text("3.40")
    form.locator("[name='scores.faithfulness']:checked").press("ArrowRight")
    form.get_by_label("Weight of relevance").fill("130")
    expect(tile(form, "Overall")).to_contain_text("4.38")
    form = panel(page, "kappa")
    form.get_by_label("Rater A").fill("1, 2, 4, 5, 3")
    form.get_by_label("Rater B").fill("1 3 4\n4 3")
    expect(tile(form, "Quadratic kappa")).to_contain_text("0.88")


def test_the_judge_is_called_once_for_a_pause_and_never_for_a_keystroke(visit, serve, request, monkeypatch):
    model = ScriptedServer()
    request.addfinalizer(model.stop)
    model.answer(json.dumps(dict.fromkeys(CRITERIA, 4) | {"accuracy_reasoning": MARKUP}), "No comment.")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    page = visit(serve("--model", model.model(), "--no-cache").link.replace("/?", "/learn?"))
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.locator("#tab-judge").click()
    form, prompt = panel(page, "prompt"), page.locator("#prompt")
    page.clock.run_for(5000)
    response = form.locator("[name=response]")
    response.fill("")
    for key in "Air.":
        page.keyboard.press(key)
        page.clock.run_for(1000)
    expect(prompt).to_contain_text("Air.")
    page.clock.resume()
    expect(tile(form, "Overall")).to_contain_text("4.00")
    expect(form.locator("#grading .highlighted p").first).to_have_text(MARKUP)
    assert (
        model.prompts == [prompt.text_content()] == [tg.Judge(str).grade_prompt("Why does ice float on water?", "Air.")]
    )

    form.get_by_label("Grade when I stop typing").uncheck()
    response.fill("Magic.")
    expect(form.locator("#grading .report")).to_have_text("Not graded yet.")
    page.clock.run_for(5000)
    response.fill("Air.")
    form.get_by_role("button", name="Grade now").click()
    expect(tile(form, "Overall")).to_contain_text("4.00")
    assert len(model.calls) == 1
    response.fill("Magic.")
    form.get_by_role("button", name="Grade now").click()
    expect(tile(form, "Overall")).to_contain_text("not scored")
