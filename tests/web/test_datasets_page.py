import json
import re
from codecs import BOM_UTF8

import pytest
from playwright.sync_api import expect

from tests.web.rating import as_csv, with_judge
from tests.web.server import MARKUP


@pytest.fixture(scope="module")
def url(serve):
    return serve().url + "/datasets"


def add(page, side, name, text, encoding="utf-8"):
    page.set_input_files(
        f"[data-side={side}] input", {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)}
    )
    expect(page.locator(f"[data-side={side}] li").last).to_contain_text(name)


def settled(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def test_an_example_by_keyboard_then_reload_back_and_downloads(visit, url):
    page = visit(url)
    page.get_by_role("button", name="Two translators").press("Enter")
    expect(page.locator("#result-title")).to_be_focused()
    expect(page.locator("#verdict")).to_contain_text("careful is better than hasty on bleu")
    page.get_by_role("tab", name="Scores").press("End")
    expect(page.locator("#range")).to_contain_text("1 to 20 of 30")

    last = page.locator("#list [data-key]").last
    label, score = (cell.strip() for cell in page.locator("#list tr").last.locator("td").all_inner_texts()[:2])
    last.press("Enter")
    expect(page.locator("#explanation-title")).to_have_text(f"Example {label}")
    expect(page.locator("#explanation h3").first).to_contain_text(f"({score} in tables)")
    expect(page.locator("#explanation .badge")).to_have_text(["careful", "Baseline: hasty"])
    page.locator("#explanation").get_by_role("button", name="Next").press("Enter")
    expect(page.locator("#range")).to_contain_text("21 to 30 of 30")
    title = f"Example {page.locator('#list [data-key]').first.inner_text()}"
    expect(page.locator("#explanation-title")).to_have_text(title)

    page.reload()
    expect(page.locator("#explanation-title")).to_have_text(title)
    expect(page.locator("#range")).to_contain_text("21 to 30 of 30")
    page.keyboard.press("Escape")
    expect(page.locator("#list [data-key]").first).to_be_focused()
    page.select_option("[name=order]", "worsened")
    expect(page.locator("#range")).to_contain_text(re.compile(r"1 to \d of \d\."))
    page.go_back()
    expect(page.locator("#range")).to_contain_text("21 to 30 of 30")

    starts = {"PDF": b"%PDF", "HTML": b"<!doctype", "CSV": b"system,metric", "JSON": b"{", "Every": b"system,line"}
    for name, start in starts.items():
        with page.expect_download() as saved:
            page.locator("#result").get_by_role("button", name=name).press("Enter")
        assert saved.value.path().read_bytes().removeprefix(BOM_UTF8).startswith(start)

    page.locator("#setup > summary").press("Enter")
    expect(page.locator("[name=baseline]")).to_have_value("hasty")
    page.get_by_role("checkbox", name="TER", exact=True).press("Space")
    expect(page.locator("#outdated")).to_be_visible()
    page.locator("#score").press("Enter")
    expect(page.locator("#command")).to_contain_text("-r reference.txt -m bleu -m chrf --lang en --baseline hasty")
    expect(page.locator("#outdated")).to_be_hidden()


def test_classification_on_a_phone(visit, url):
    page = visit(url, phone=True, dark=True)
    page.get_by_role("button", name="Sorting support tickets").tap()
    page.get_by_role("tab", name="Details").tap()
    expect(page.locator("#details .chart", has_text="Confusion matrix").first).to_be_visible()
    page.get_by_role("tab", name="Slices").tap()
    expect(page.locator("#slices .chart").first).to_be_visible()
    page.get_by_role("tab", name="Examples").tap()
    page.select_option("[name=slice]", label="channel: email")
    expect(page.locator("#range")).to_contain_text("1 to 13 of 13")
    page.locator("#setup > summary").tap()
    expect(page.locator("[name=systems]")).to_have_value("model")


def test_a_dropped_file_is_mended_on_the_page(visit, url):
    page = visit(url, expected="422")
    dropped = page.evaluate_handle(
        """() => {
            const [data, text] = [new DataTransfer(), "réply;gold\\nthe cat sat on the mat;the cat sat on a mat today"];
            data.items.add(new File([Uint8Array.from(text, (letter) => letter.charCodeAt())], "a.csv"));
            return data;
        }"""
    )
    page.dispatch_event("[data-side=outputs]", "drop", {"dataTransfer": dropped})
    expect(page.locator("#setup-problem")).to_contain_text("“Western (Windows)”")
    page.select_option("[name=encoding]", label="Western (Windows)")
    expect(page.locator("#setup-problem")).to_contain_text("name it with “Prediction column”")
    page.get_by_label("Prediction column").select_option("réply")
    expect(page.locator("#setup-problem")).to_be_hidden()
    page.fill("[name=specs]", "rouge1:stemm=true")
    page.click("#score")
    expect(page.locator("#setup-problem")).to_contain_text('Did you mean "stem"')
    page.fill("[name=specs]", "rouge1:part=precision")
    page.click("#score")
    expect(page.locator("#summary tbody tr").first).to_contain_text("rouge1:part=precision83.3")


def test_each_file_has_its_own_encoding(visit, url):
    page = visit(url)
    add(page, "outputs", "a.txt", "学习\n系统\n", "gbk")
    add(page, "references", "r.txt", "学习\n系统\n")
    page.click("#more > summary")  # these bytes are valid UTF-8 too, so nothing prompts it
    page.get_by_label("Encoding of a.txt").select_option(label="Chinese, simplified")
    page.fill("[name=specs]", "chrf")
    page.click("#score")
    expect(page.locator("#summary tbody tr").first).to_contain_text("chrf100.0")


def test_a_sheet_with_a_column_for_each_system(visit, url):
    page = visit(url)
    rows = "a dog ran off,the cat sat down,a cat,the cat sat down\n" * 9
    add(page, "outputs", "wide.csv", f"v1,v2,first,second\n{rows}")
    page.get_by_role("combobox", name="Prediction column").select_option("v1")
    page.get_by_role("group", name="Further prediction columns").get_by_label("v2").check()
    settled(page)
    page.get_by_role("combobox", name="Reference column").select_option("first")
    page.get_by_role("group", name="Further reference columns").get_by_label("second").check()
    settled(page)
    expect(page.locator("[name=baseline]")).to_have_value("v1")
    page.click("#score")
    expect(page.locator("#verdict")).to_contain_text("v2 is better than v1")
    expect(page.locator("#command")).to_contain_text(
        "--field prediction=v1 --field prediction=v2 --field reference=first --field reference=second"
    )


def test_markup_in_every_field(visit, url):
    page = visit(url, phone=True, expected="422|404")
    rows = [
        {
            "id": f"{MARKUP}{n}",
            "pred": MARKUP * n,
            "gold": MARKUP,
            f"s{MARKUP}": f"{MARKUP}{system}",
            MARKUP: MARKUP * n,
        }
        for system in "ab"
        for n in (1, 2)
    ]
    add(page, "outputs", "<img src=x onerror=window.injected=1>.jsonl", "\n".join(map(json.dumps, rows)))
    page.select_option("[name=systems]", f"s{MARKUP}")
    expect(page.locator("[name=baseline]")).to_have_value(f"{MARKUP}a")
    page.locator("#slicing").get_by_label(MARKUP, exact=True).check()
    page.locator("#more summary").click()
    for name in ("sheet", "specs"):
        page.fill(f"[name={name}]", MARKUP)
    page.click("#score")
    expect(page.locator("#setup-problem")).to_contain_text("<img src=x")
    page.fill("[name=specs]", "")
    page.press("[name=sheet]", "Enter")
    expect(page.locator("#verdict")).to_contain_text(MARKUP)
    page.get_by_role("tab", name="Examples").click()
    page.locator("#list [data-key]").first.click()
    expect(page.locator("#explanation .highlighted").first).to_contain_text(MARKUP)
    settled(page)
    assert page.evaluate("!('injected' in window) && document.documentElement.scrollWidth") == 375

    page.goto(f"{url}?result=gone")
    expect(page.locator("#problem")).to_contain_text("no longer here")


def test_scoring_shows_its_progress_and_stops(visit, serve, tmp_path):
    (tmp_path / "hold").touch()
    server = serve("--metric", f"judge:model={with_judge(tmp_path)}", folder=tmp_path)
    page = visit(server.url + "/datasets", expected="409")
    answers = [{"input": f"Question {at}?", "output": "Of quality 3."} for at in range(200)]
    add(page, "outputs", "answers.csv", as_csv(answers).decode())
    settled(page)
    page.get_by_role("checkbox", name=re.compile("judge", re.IGNORECASE)).check()
    page.locator("#score").click()
    try:
        expect(page.locator("#working progress")).to_have_attribute("value", re.compile(r"^0\.[01]"))
        with page.expect_response(lambda response: response.request.method == "DELETE"):
            page.locator("#stop").press("Enter")
    finally:
        (tmp_path / "hold").unlink()
    expect(page.get_by_text("the scoring was stopped")).to_be_visible()
    expect(page.locator("#working")).to_be_hidden()
    assert len((tmp_path / "calls").read_text()) < len(answers)


def test_settings_and_the_baseline_outlast_new_files_and_a_reload(visit, url):
    page = visit(url)
    sheet = "reply,gold,topic\n" + "猫坐在垫子上了,猫坐在垫子上面,a\n今天下雨了吗,今天下雨了呢,b\n" * 2
    add(page, "outputs", "one.csv", sheet, "gbk")
    page.get_by_role("combobox", name="Encoding").select_option(label="Chinese, simplified")
    page.get_by_role("combobox", name="Prediction column").select_option("reply")
    page.select_option("[name=task]", "translation")
    page.locator("#slicing").get_by_label("topic").check()
    page.select_option("[name=lang]", "zh")

    page.get_by_role("button", name="Remove one.csv").click()
    add(page, "outputs", "old.csv", sheet, "gbk")
    expect(page.locator("#notice")).to_contain_text("takes the place of one.csv, and is read as Chinese, simplified")
    add(page, "outputs", "new.csv", sheet)
    settled(page)
    page.get_by_role("button", name="Remove old.csv").click()
    page.reload()
    add_first = {"name": "first.csv", "mimeType": "text/csv", "buffer": sheet.encode("gbk")}
    page.set_input_files("[data-side=outputs] input", add_first)
    expect(page.locator("[name=baseline]")).to_have_value("first")

    page.select_option("[name=baseline]", "new")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Replace new.csv").click()
    chooser.value.set_files({"name": "newer.csv", "mimeType": "text/csv", "buffer": sheet.encode()})
    expect(page.locator("#notice")).to_contain_text("The baseline is now newer.")
    page.click("#score")
    expect(page.locator("#command")).to_have_text(
        "textgauge compare first.csv newer.csv --field prediction=reply --by topic --encoding first.csv=gb18030"
        " --lang zh --task translation --baseline newer"
    )
    page.locator("#setup > summary").click()
    page.select_option("[name=lang]", "ja")
    page.reload()
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("[name=lang]")).to_have_value("ja")


def test_a_failed_request_changes_no_task_and_errors_go_with_their_cause(visit, url):
    page = visit(f"{url}?result=gone", expected="404|500", routed=True)
    expect(page.locator("#problem")).to_contain_text("no longer here")
    page.route("**/inspect", lambda route: route.fulfill(status=500), times=1)
    add(page, "outputs", "labels.csv", "gold,pred\nY,Y\nN,Y\nN,N\nY,Y\n")
    expect(page.locator("#setup-problem")).to_contain_text("500")
    expect(page.locator("#problem")).to_be_hidden()
    expect(page.locator("[name=task]")).to_have_value("")
    page.click("#score")
    expect(page.locator("#summary tbody tr").first).to_contain_text("accuracy75.0")


def test_sets_and_seeds_of_given_scores(visit, url):
    page = visit(url, phone=True)
    page.get_by_role("button", name="Test sets and seeds").tap()
    expect(page.locator("#verdict")).to_contain_text("large is better than small on quality")
    expect(page.locator("#summary")).to_contain_text("Training runs")
    page.get_by_role("tab", name="Examples").tap()
    page.select_option("[name=test_set]", "en-fi")
    page.select_option("[name=run]", "3")
    settled(page)
    page.locator("#list [data-key]").first.tap()
    expect(page.locator("#explanation .badge")).to_have_text(["large, run 3", "Baseline: small, run 3"])
