import csv
import io
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import textgauge as tg
from textgauge.web.calculator.form import Form
from textgauge.web.calculator.wording import EXAMPLES, LEXICAL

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
        ({"beta": -1}, 422, '"place": "beta"'),
        ({"mode": "worst"}, 422, "individual"),
        ({"stopwords": "words.txt"}, 422, "stopwords"),
        ({"metrics": ["rouge1:stopwords=words.txt"]}, 403, "may not set stopwords"),
        ({"metrics": ["judge:model=python:app:answer"]}, 403, "may not set model"),
        ({"candidates": ["a"] * 51}, 413, "takes 50"),
        ({"references": "a" * 100_001}, 413, "100,000 characters"),
        ({"candidates": ["a" * 99_000] * 2, "references": ["a" * 99_000] * 2}, 413, "too long"),
        ({"candidates": "a\n" * 40_000, "references": "a\n" * 40_000, "metrics": ["rougeLsum"]}, 413, "too long"),
        ({"candidates": ["a" * 99_000] * 10, "references": ["a"] * 50}, 413, "too long"),
        (
            {"candidates": "a" * 99_000, "references": "a" * 99_000, "metrics": ["ter", "rougeS", "rougeW"]},
            413,
            "fewer",
        ),
    ],
)
def test_refusals(client, fields, status, said):
    assert said in json.dumps(ask(client, status, **fields)["error"])


@pytest.mark.parametrize(
    ("metric", "words", "references"),
    [("rougeS", 1000, 1), ("chrf", 25_000, 1), ("bleu", 40_000, 1), ("rouge1", 5000, 50)],
)
def test_too_many_matches_to_list_are_refused(client, metric, words, references):
    body = {"metric": metric, "candidate": "a " * words, "references": ["a b"] * references}
    answer = client().post("/api/calculator/explain", json=body)
    assert (answer.status_code, "every match" in answer.text) == (413, True)


def test_texts_too_long_for_a_pdf_still_export_as_html(client):
    http, body = client(), {"candidates": ["a" * 99_000] * 3, "references": "a"}
    statuses = [
        http.post(f"/api/calculator/export?format={format}", json=body).status_code for format in ("pdf", "html")
    ]
    assert statuses == [413, 200]


@pytest.mark.parametrize(
    "settings", [{"tokenize": "unicode"}, {"tokenize": "ascii"}, {"tokenize": "whitespace"}, {"lang": "zh"}]
)
def test_warnings_name_the_pages_controls_and_no_option_of_a_spec(client, settings):
    texts = [
        "我们今天去公园散步了",
        "きょうはこうえんへいきました",
        "It's. One here. Two there.",
        "A",
        "",
        "😀",
        "café",
        "cafe\u0301",
    ]
    for ours, theirs in ((texts, texts), (texts[:1], texts[:1]), (texts[1:2], texts[1:2])):
        answer = ask(
            client, candidates=ours, references=theirs, metrics=list(LEXICAL), stem=True, stopwords=True, **settings
        )
        assert any("=" in warning for warning in answer["warnings"])
        shown = re.findall("<li>(.*?)</li>", answer["html"]["warnings"])
        assert shown
        assert [part for part in shown if re.search("=|prediction|unicodedata|example", part)] == []


def test_requests_that_wait_for_a_model_leave_the_others_a_lane(client, monkeypatch):
    waiting, release, calculated = threading.Semaphore(0), threading.Event(), Form.calculated

    def loading(form, allowed):
        if form.metrics == ["bertscore"]:
            waiting.release()
            release.wait(60)
        return calculated(Form(**TEXTS), allowed)

    monkeypatch.setattr(Form, "calculated", loading)
    with client() as http, ThreadPoolExecutor(3) as pool:
        slow = [pool.submit(http.post, "/api/calculator", json=TEXTS | {"metrics": ["bertscore"]}) for _ in range(3)]
        assert all(waiting.acquire(timeout=60) for _ in slow)
        assert http.post("/api/calculator", json=TEXTS).status_code == 200
        assert not any(future.done() for future in slow)
        release.set()


def test_a_lone_surrogate_is_no_crash(client):
    body = json.dumps({"candidates": "a \ud800", "references": "a"})
    answer = client().post("/api/calculator", content=body, headers={"Content-Type": "application/json"})
    assert answer.json()["summary"]["rouge1"]["value"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(client, encoding):
    files = [("files", ("a.txt", "café\r\nau lait\r\n|||\r\nthé\r\n".encode(encoding))), ("files", ("b.txt", b"milk"))]
    assert client().post("/api/calculator/read", files=files).json() == {"texts": ["café\nau lait", "thé", "milk"]}


@pytest.mark.parametrize("content", [b"", b"caf\xe9", b"%PDF-1.7", "café".encode("utf-16-le")])
def test_a_file_that_is_not_text_is_named(client, content):
    answer = client().post("/api/calculator/read", files={"files": ("mine.txt", content)})
    assert (answer.status_code, answer.json()["error"]["place"][:8]) == (422, "mine.txt")


def test_the_examples_teach_what_they_say():
    values = [
        tg.calculate("rouge1", example["candidates"], example["references"]).summary["rouge1"].value
        for example in EXAMPLES.values()
    ]
    assert values[0] > 0.9 > 0.7 > values[1] > 0.4 > 0.1 > values[2]


def test_only_the_librarys_words_are_changed_and_never_the_users(client):
    stopwords = ["prediction tokenize=zh"]
    answer = ask(client, candidates=["", "a"], references=["a"], metrics=["rouge1"], stopwords=stopwords)
    shown = answer["html"]["warnings"]
    assert "the candidate is empty in 1 of 2 comparisons (candidate 1)" in shown
    assert "the chosen tokeniser splits or changes them: prediction tokenize=zh." in shown


def test_advice_names_a_control_that_the_page_has(client):
    text = "きょうはこうえんへいきました"
    shown = ask(client, candidates=[text], references=[text], metrics=["bleu"], tokenize="whitespace")["html"][
        "warnings"
    ]
    assert "tokeniser does not split the Japanese text; " in shown
    assert "Use the “Tokeniser” “Characters” under “Preprocessing and settings”." in shown


@pytest.mark.parametrize(
    ("fields", "place", "cause"),
    [
        ({"beta": 1001}, "beta", "it must be at most 1,000, not 1,001."),
        ({"skip": 1.5}, "skip", "it must be a whole number, not 1.5."),
        ({"candidates": 3}, "candidates", "it must be text or a list, not 3."),
        ({"candidates": ["a", None]}, "candidates[1]", "it must be text, not None."),
        ({"stopwords": "a.txt"}, "stopwords", "it must be true or false or a list, not 'a.txt'."),
        ({"betta": 1}, "betta", "there is no such setting."),
        ({"metrics": ["faithfulness"]}, "faithfulness", "there is no source to check the candidates against."),
        ({"contexts": "a"}, "“Source”", "none of these metrics reads it."),
    ],
)
def test_refusals_are_in_plain_words(client, fields, place, cause):
    error = ask(client, 422, **fields)["error"]
    assert (error["place"], error["cause"]) == (place, cause)


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_each_averaged_row_is_what_its_explanation_comes_to(client, average):
    http, answer = client(), ask(client, metrics=list(LEXICAL), mode="average", average=average)
    for row in answer["rows"]:
        texts = {"candidate": answer["candidates"][row["candidate"] - 1], "references": answer["references"]}
        explained = http.post("/api/calculator/explain", json={"metric": row["metric"], "average": True, **texts})
        assert explained.json()["value"] == pytest.approx(row["value"]), row


def test_headings_and_names_tell_the_beta_and_the_skip(client):
    shown = ask(client, metrics=["rouge1", "rougeS"], beta=2, skip=4)["html"]
    assert list(shown["names"].values()) == ["ROUGE-1", "ROUGE-S (skips\xa0≤\xa04)"]
    assert "F2 or score" in shown["rows"]
    assert "average F2" in shown["ranking"]
    assert not any("F1" in shown[name] for name in ("rows", "ranking", "parts"))


def test_error_rates_follow_the_settings_and_count_their_units(client):
    texts = {"candidates": "The cat, sat on it", "references": "the cat sat down"}
    (row,) = ask(client, **texts, metrics=["wer"], lowercase=True, no_punct=True)["rows"]
    assert [row[name] for name in ("value", "matches", "candidate_units", "reference_units")] == [0.5, 3, 5, 4]


def test_the_csv_holds_the_summary_and_the_ranking(client):
    body = {"candidates": ["a", "a x y z"], "references": "a", "metrics": ["rouge1"]}
    for average, value in (("macro", 0.7), ("micro", 4 / 7)):
        text = client().post("/api/calculator/export?format=csv", json=body | {"average": average}).text
        rows = list(csv.DictReader(io.StringIO(text)))
        assert [float(row["summary.value"]) for row in rows] == pytest.approx([value] * 2)
        assert [row["ranking.rank"] for row in rows] == ["1", "2"]
