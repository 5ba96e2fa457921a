import csv
import io
import json

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

import textgauge as tg
from tests.web.server import MARKUP
from textgauge.render.blocks import Number
from textgauge.web.calculator.wording import EXAMPLES

SMALL_BERTSCORE = "bertscore:model=distilbert/distilbert-base-uncased"


@pytest.fixture(scope="module")
def server(serve):
    return serve("--metric", SMALL_BERTSCORE)


def tile(page, name):
    return page.locator("#tiles dl > div", has=page.get_by_text(name, exact=True)).locator("dd")


def type_texts(page, candidates, references):
    page.locator("#candidates").fill(candidates)
    page.locator("#references").fill(references)


def test_scores_follow_the_typing(server, visit):
    page = visit(server.url, expected="422")
    type_texts(page, "the cats", "the cat sat down")
    expect(tile(page, "ROUGE-1")).to_contain_text("33.3")
    page.locator("#candidates").press_sequentially(" sat down")
    expect(tile(page, "ROUGE-1")).to_contain_text("75.0")
    page.get_by_text("Preprocessing and settings").click()
    page.get_by_label("Stemming").select_option("On")
    expect(tile(page, "ROUGE-1")).to_have_text("100.0% rouge1:stem=true")
    expect(page.locator("#explanation mark")).to_have_text(["the", "cats", "sat", "down", "the", "cat", "sat", "down"])
    page.reload()
    expect(tile(page, "ROUGE-1")).to_contain_text("100.0")

    page.get_by_text("Preprocessing and settings").click()
    page.get_by_role("spinbutton", name="Beta").fill("-1")
    expect(page.locator("#problem")).to_contain_text("Beta: it must be at least 0, not -1.")
    expect(page.locator("#results")).to_contain_class("stale")
    page.locator("#candidates").fill("")
    expect(page.get_by_text("Nothing to score yet")).to_be_visible()


def test_typing_does_not_wait_for_a_model(server, visit):
    page, held = visit(server.url, routed=True), []
    page.route(
        "**/api/calculator",
        lambda route: held.append(route) if "bertscore" in route.request.post_data else route.continue_(),
    )
    type_texts(page, "the cat", "the cat")
    expect(tile(page, "ROUGE-1")).to_contain_text("100.0")
    page.get_by_label("BERTScore").check()
    expect(page.locator("#loading")).to_be_visible()
    for text, figure in (("the dog", "50.0"), ("the cat", "100.0")):
        page.locator("#candidates").fill(text)
        expect(tile(page, "ROUGE-1")).to_contain_text(figure)
    (route,) = held
    stand_in = route.request.post_data_json | {"metrics": ["ter"]}
    route.fulfill(json=server.http.post("/api/calculator", json=stand_in).json())
    expect(tile(page, "TER")).to_be_visible()
    expect(page.locator("#loading")).to_be_hidden()


def test_real_models_score_and_one_that_fails_leaves_the_others(server, visit):
    pytest.importorskip("Stemmer")  # for METEOR in German
    page, example = visit(server.link, expected="422"), EXAMPLES["A wrong fact"]
    page.get_by_role("button", name="A wrong fact").click()
    page.get_by_label("BERTScore").check()
    page.get_by_label("Faithfulness").check()
    expected = tg.score(SMALL_BERTSCORE, [example["candidates"]], [example["references"]]).value
    expect(tile(page, "Faithfulness")).to_contain_text("50.0%", timeout=120_000)
    expect(tile(page, "BERTScore")).to_contain_text(Number(expected, percent=True).figure(None))
    expect(page.locator("#claims mark")).to_have_text(["Building will start in autumn."])
    expect(page.locator("#claims tbody tr").last).to_contain_text("Building will start in spring.")
    page.locator("#pick-metric").select_option(label="BERTScore")
    expect(page.locator("#explanation h3").first).to_contain_text(f"{expected:.4f}")

    page.locator("#references").fill("")
    expect(page.locator("#tiles dt")).to_have_text(["Faithfulness"])
    with page.expect_download() as download:
        page.get_by_role("button", name="PDF").click()
    assert "contradicted" in "".join(sheet.extract_text() for sheet in PdfReader(download.value.path()).pages)
    page.locator("#references").fill(example["references"])

    page.get_by_text("Preprocessing and settings").click()
    page.locator("[name=lang]").select_option("de")
    expect(page.locator("#model-problems")).to_contain_text("Faithfulness has no score: the default model knows only")
    expect(page.locator("#model-problems")).not_to_contain_text("=")
    expect(page.locator("#loading")).to_be_hidden()
    expect(page.locator("#results")).not_to_contain_class("stale")
    expect(tile(page, "BERTScore")).to_be_visible()
    expect(page.locator("#claims-card")).to_be_hidden()
    page.get_by_label("Faithfulness").uncheck()
    expect(page.locator("#model-problems")).to_be_empty()


def test_errors_go_with_their_cause(server, visit):
    page = visit(server.url, expected="422|ERR_FAILED", routed=True)
    expect(tile(page, "ROUGE-1")).to_be_visible()
    page.get_by_text("Preprocessing and settings").click()
    page.get_by_role("spinbutton", name="Beta").fill("-1")
    page.get_by_role("button", name="CSV").click()
    expect(page.locator("#download-problem")).to_have_text("Beta: it must be at least 0, not -1.")
    page.route("**/api/calculator", lambda route: route.abort())
    page.get_by_role("spinbutton", name="Beta").fill("1")
    expect(page.locator("#download-problem")).to_be_empty()
    expect(page.locator("#problem")).to_contain_text("does not answer")
    page.unroute("**/api/calculator")
    expect(page.locator("#problem")).to_be_empty()


def test_an_averaged_row_opens_its_own_score(server, visit):
    page = visit(server.url)
    type_texts(page, "a b c d", "a b c d\n|||\na x y z")
    page.get_by_label("Reference mode").select_option("Average")
    page.get_by_label("WER", exact=True).check()
    page.get_by_label("ROUGE-S (skips ≤ 4)").check()
    row = page.locator("#rows tbody tr", has_text="wer")
    expect(row).to_contain_text("37.5")
    row.get_by_role("button").click()
    expect(page.locator("#explanation h3").first).to_have_text("wer = 0.3750 (37.5 in tables)")
    expect(page.locator("#parts tbody tr").first).to_contain_text("62.5")
    type_texts(page, "a b", "a b")
    expect(tile(page, "ROUGE-1")).to_contain_text("100.0%")
    lines = """dd => {
        const figure = new Range();
        figure.selectNode(dd.firstChild);
        return figure.getClientRects().length;
    }"""
    assert {figure.evaluate(lines) for figure in page.locator("#tiles dd").all()} == {1}


def test_examples_and_rows_by_keyboard_on_a_phone(server, visit):
    page = visit(server.url, phone=True, dark=True)
    assert len({link.bounding_box()["y"] for link in page.locator(".top nav a").all()}) == 1
    expect(page.get_by_role("link", name="Feedback")).to_be_in_viewport(ratio=1)
    type_texts(page, "my own", "my texts")
    page.get_by_label("Averaging").scroll_into_view_if_needed()
    expect(page.locator("#glance dd").first).to_contain_text("50.0%")
    expect(page.locator("#glance")).to_be_in_viewport()
    for name, example in EXAMPLES.items():
        page.get_by_role("button", name=name).press("Enter")
        expect(page.locator("#lesson")).to_have_text(example["lesson"])
    page.get_by_label("Reference mode").select_option("Individual")
    expect(page.locator("#rows tbody tr")).to_have_count(3 * 2 * 6)
    page.locator("#rows button").last.press("Enter")
    expect(page.locator("#matches-title")).to_be_focused()
    expect(page.locator("#explanation h3").first).to_contain_text("meteor")
    expect(page.locator("#explanation .highlighted").last).to_contain_text("after the council said yes")
    assert page.locator("#rows .scroll").evaluate("table => table.scrollWidth <= table.clientWidth")
    page.locator("#candidates").fill("an edited example")
    page.get_by_role("button", name="Paraphrase").click()
    page.reload()
    page.get_by_text("Bring back my own texts").press("Enter")
    expect(page.locator("#candidates")).to_have_value("an edited example")
    page.get_by_text("Bring back my own texts").press("Enter")
    expect(page.locator("#candidates")).to_have_value("my own")


def test_uploads_markup_and_the_three_exports(server, visit):
    page = visit(server.url)
    files = [
        {"name": MARKUP, "mimeType": "text/plain", "buffer": text.encode("utf-16")} for text in (MARKUP, "=café Мир")
    ]
    page.get_by_label("Upload candidates").set_input_files(files)
    expect(page.locator("#candidates")).to_have_value(f"{MARKUP}\n|||\n=café Мир")
    page.locator("#references").fill(MARKUP)
    expect(page.locator("#explanation .highlighted p")).to_have_text([MARKUP, MARKUP])
    expect(page.locator("#ranking")).to_contain_text(MARKUP[:30])

    saved = {}
    for name in ("CSV", "JSON", "PDF"):
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        assert download.value.suggested_filename == f"calculation.{name.lower()}"
        saved[name] = download.value.path()
    assert saved["CSV"].read_text("utf-8").startswith("\ufeffcandidate,")
    rows = list(csv.DictReader(io.StringIO(saved["CSV"].read_text("utf-8-sig"))))
    assert (len(rows), rows[0]["value"], rows[-1]["candidate_text"]) == (12, "1.0", "'=café Мир")
    assert json.loads(saved["JSON"].read_text())["summary"]["rouge1"]["by_candidate"] == [1, 0]
    text = "".join(page.extract_text() for page in PdfReader(saved["PDF"]).pages)
    assert all(piece in text for piece in ("Ranking", "=café Мир", "<img src=x"))


def test_the_theme_is_kept_and_the_api_page_opens(server, visit):
    page = visit(server.url, phone=True)
    for _ in range(2):
        page.locator("#theme").click()
    page.get_by_role("link", name="JSON API").click()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_text("/api/calculator", exact=True).click()
    expect(page.get_by_text("separates them.").first).to_be_visible()


def test_signing_in(serve, visit):
    page = visit(serve("--token", "the-right-token-of-this-test").url, expected="401")
    page.get_by_label("Token").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill("the-right-token-of-this-test")
    page.keyboard.press("Enter")
    expect(tile(page, "ROUGE-1")).to_be_visible()
