import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

import textgauge as tg
from tests.web.server import MARKUP
from textgauge.web.calculator.examples import EXAMPLES

TEXTS = {"candidates": "The Cats sat.\n|||\nA dog ran.", "references": ["the cat sat", "the dogs ran"]}


def ask(client, status=200, **fields):
    answer = client().post("/api/calculator", json=TEXTS | fields)
    assert answer.status_code == status, answer.text
    return answer.json()


def test_the_answer_is_the_librarys(client):
    answer = ask(client, metrics=["rougeL", "bleu"], mode="individual", average="micro")
    own = tg.calculate(
        ["rougeL", "bleu"], ["The Cats sat.", "A dog ran."], TEXTS["references"], mode="individual", average="micro"
    )
    assert {key: answer[key] for key in own.to_dict()} == own.to_dict()


def test_settings_reach_the_metrics_that_have_them(client):
    metrics = ["rouge1", "rougeSU", "rougeS4", "rougeL:beta=3", "bleu", "chrf", "ter", "meteor", "token_f1"]
    answer = ask(client, metrics=metrics, lowercase=False, tokenize="whitespace", stem=True, beta=2, skip=1)
    rouge = "tokenize=whitespace,lowercase=false,stem=true,beta="
    assert list(answer["summary"]) == [
        *(f"rouge1:{rouge}2", f"rougeSU:{rouge}2,skip=1", f"rougeS4:{rouge}2", f"rougeL:{rouge}3"),
        *("bleu:tokenize=none", "chrf", "ter:case_sensitive=true", "meteor:tokenize=whitespace", "token_f1"),
    ]


def test_the_commands_give_the_same_result(client, tmp_path):
    texts = {
        "candidates": ['-it\'s $(x) `y` \\ "é"', "tab\there\nline 2", "--debug"],
        "references": ["--it's", "here!"],
    }
    answer = ask(
        client, **texts, metrics=["rouge1", "bleu", "meteor"], stopwords=["x"], mode="average", average="micro"
    )
    scope = {}
    exec(answer["commands"]["python"], scope)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = answer["commands"]["shell"].replace("calculate", "calculate --format json", 1)
    printed = subprocess.run(["bash", "-c", command], env=os.environ | path, capture_output=True, check=True).stdout
    for result in (scope["result"].to_dict(), json.loads(printed)):
        assert result == {key: answer[key] for key in result}


def test_a_model_that_the_server_offers_is_used(client):
    spec = "bertscore:model=distilbert/distilbert-base-uncased"
    texts = EXAMPLES["Paraphrase"]
    body = {"candidates": texts["candidates"], "references": texts["references"], "metrics": ["bertscore", "rouge1"]}
    summary = client(metrics=[spec]).post("/api/calculator", json=body).json()["summary"]
    assert summary[spec]["value"] == pytest.approx(tg.score(spec, [texts["candidates"]], [texts["references"]]).value)
    assert summary["rouge1"]["value"] < 0.1 < 0.7 < summary[spec]["value"]


@pytest.mark.parametrize(
    ("fields", "status", "said"),
    [
        ({"candidates": " \n|||\n"}, 422, "there are none"),
        ({"metrics": []}, 422, "no metric"),
        ({"metrics": ["ruoge1"]}, 422, "did you mean"),
        ({"beta": -1}, 422, "beta cannot be"),
        ({"mode": "worst"}, 422, "individual"),
        ({"stopwords": "words.txt"}, 422, "stopwords"),
        ({"metrics": ["rouge1:stopwords=words.txt"]}, 403, "may not set stopwords"),
        ({"metrics": ["judge:model=python:app:answer"]}, 403, "may not set model"),
        ({"candidates": ["a"] * 51}, 413, "takes 50"),
        ({"references": "a" * 100_001}, 413, "100,000 characters"),
        ({"candidates": ["a" * 99_000] * 2, "references": ["a" * 99_000] * 2}, 413, "too long"),
    ],
)
def test_refusals(client, fields, status, said):
    assert said in json.dumps(ask(client, status, **fields)["error"])


def test_a_lone_surrogate_is_no_crash(client):
    body = json.dumps({"candidates": "a \ud800", "references": "a"})
    answer = client().post("/api/calculator", content=body, headers={"Content-Type": "application/json"})
    assert answer.json()["summary"]["rouge1"]["value"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_people_save_them(client, encoding):
    files = [("files", ("a.txt", "café\r\nau lait\r\n|||\r\nthé\r\n".encode(encoding))), ("files", ("b.txt", b"milk"))]
    assert client().post("/api/calculator/read", files=files).json() == {"texts": ["café\nau lait", "thé", "milk"]}


@pytest.mark.parametrize("content", [b"", b"caf\xe9", b"%PDF-1.7"])
def test_a_file_that_is_not_text_is_named(client, content):
    answer = client().post("/api/calculator/read", files={"files": ("mine.txt", content)})
    assert (answer.status_code, answer.json()["error"]["place"][:8]) == (422, "mine.txt")


@pytest.fixture(scope="module")
def server(serve):
    return serve()


def tile(page, name):
    return page.locator("#tiles div", has=page.get_by_text(name, exact=True)).locator("dd")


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
    expect(tile(page, "ROUGE-1")).to_have_text("100.0rouge1:stem=true")
    expect(page.locator("#explanation mark")).to_have_text(["the", "cats", "sat", "down", "the", "cat", "sat", "down"])
    page.reload()
    expect(tile(page, "ROUGE-1")).to_contain_text("100.0")

    page.get_by_text("Preprocessing and settings").click()
    page.get_by_role("spinbutton", name="Beta").fill("-1")
    expect(page.locator("#problem")).to_contain_text("beta cannot be")
    expect(page.locator("#results")).to_contain_class("stale")
    page.locator("#candidates").fill("")
    expect(page.get_by_text("Nothing to score yet")).to_be_visible()


def test_examples_and_rows_by_keyboard_on_a_phone(server, visit):
    page = visit(server.url, phone=True, dark=True)
    type_texts(page, "my own", "texts")
    for name, example in EXAMPLES.items():
        page.get_by_role("button", name=name).press("Enter")
        expect(page.locator("#lesson")).to_have_text(example["lesson"])
    page.get_by_label("Reference mode").select_option("Individual")
    expect(page.locator("#rows tbody tr")).to_have_count(3 * 2 * 6)
    page.locator("#rows button").last.press("Enter")
    expect(page.locator("#matches-title")).to_be_focused()
    expect(page.locator("#explanation h3").first).to_contain_text("meteor")
    expect(page.locator("#explanation .highlighted").last).to_contain_text("after the council said yes")
    page.get_by_text("Bring back my own texts").press("Enter")
    expect(page.locator("#candidates")).to_have_value("my own")


def test_the_examples_teach_what_they_say():
    values = [
        tg.calculate("rouge1", each["candidates"], each["references"]).summary["rouge1"].value
        for each in EXAMPLES.values()
    ]
    assert values[0] > 0.9 > 0.7 > values[1] > 0.4 > 0.1 > values[2]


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
    rows = list(csv.DictReader(io.StringIO(saved["CSV"].read_text("utf-8-sig"))))
    assert (len(rows), rows[0]["value"], rows[-1]["candidate_text"]) == (12, "1.0", "'=café Мир")
    assert json.loads(saved["JSON"].read_text())["summary"]["rouge1"]["by_candidate"] == [1, 0]
    text = "".join(each.extract_text() for each in PdfReader(saved["PDF"]).pages)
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
