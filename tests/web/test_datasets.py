import io
import json
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

from tests.models.fixtures import isolated  # noqa: F401
from tests.web.rating import with_judge
from tests.web.server import MARKUP
from tests.web.uploading import Desk
from textgauge import web

SAMPLES = Path(web.__file__).parent / "static/datasets/samples"
TICKETS = {"tickets.csv": (SAMPLES / "tickets.csv").read_bytes()}
TRANSLATIONS = {name: (SAMPLES / name).read_bytes() for name in ("hasty.txt", "careful.txt")}
REFERENCE = {"reference.txt": (SAMPLES / "reference.txt").read_bytes()}


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def saved(method):
    file = io.BytesIO()
    getattr(pd.read_csv(SAMPLES / "tickets.csv"), method)(file, index=False)
    return file.getvalue()


BY_MODEL = {"task": "classification", "systems": "model", "by": ["channel"]}
CASES = {
    "translation": (TRANSLATIONS, REFERENCE, {"task": "translation", "lang": "en", "level": 0.9, "seed": 7}),
    "comparison": (
        TRANSLATIONS,
        REFERENCE,
        {"metrics": ["ter", "rougeL:stem=true,part=recall"], "baseline": "careful", "test": "randomization"},
    ),
    "long file": (TICKETS, {}, {**BY_MODEL, "metrics": ["f1", "accuracy"], "baseline": "keywords", "cluster": "id"}),
    "xlsx": ({"t.xlsx": saved("to_excel")}, {}, {**BY_MODEL, "metrics": ["recall"]}),
    "parquet": ({"t.parquet": saved("to_parquet")}, {}, {**BY_MODEL, "metrics": ["precision"]}),
    # Alone, each of these cells would read as another label than it does among the rest.
    "mixed labels": ({"l.csv": "gold,pred\n1,1\n1,a\n007,7\ntrue,true\n2,2.0\n"}, {}, {"task": "classification"}),
    "label sets": (
        {"l.jsonl": lines({"gold": [0, 1], "pred": [1]}, {"gold": [], "pred": []}, {"gold": [2], "pred": [0, 1, 2]})},
        {},
        {"task": "classification"},
    ),
    "probabilities": ({"p.csv": "gold,p_1,p_x\n1,.8,.2\nx,.6,.4\nx,.1,.9\n"}, {}, {"metrics": ["log_loss", "brier"]}),
    "speech": (TRANSLATIONS, REFERENCE, {"task": "speech"}),
    "captions": (TRANSLATIONS, REFERENCE, {"task": "captioning", "metrics": ["cider"]}),
    "diversity": ({"r.txt": "i do not know\ni do not care\nask me again\n"}, {}, {"task": "diversity"}),
    "counts": ({"c": "tp=8 fp=2 fn=4 tn=6"}, {}, {"input_format": "counts"}),
    "extraction": (
        {"e.jsonl": lines({"gold": {"a": 1, "b": "x"}, "out": {"a": 1}}, {"gold": {"a": 2}, "out": {"a": 3}})},
        {},
        {"task": "extraction", "fields": ["prediction=out"]},
    ),
    "qa": (
        {"q.csv": "answer,response\nCafé Rouge,the café\n1815,1815\n".encode("cp1252")},
        {},
        {"task": "qa", "encoding": "cp1252"},
    ),
    "encodings and a key": (
        {"a.csv": "custom_id,prediction\n2,系统\n1,学习\n".encode("gbk")},
        {"r.csv": "custom_id,reference\n1,学习\n2,系统\n".encode()},
        {"metrics": ["chrf"], "encoding": ["a.csv=gbk"]},
    ),
    "ranking": (
        {"a.run": "1 Q0 d1 1 2.0 a\n1 Q0 d2 2 1.0 a\n2 Q0 d3 1 1.0 a\n"},
        {"qrels.txt": "1 0 d2 1\n2 0 d3 2\n3 0 d4 1\n"},
        {"task": "ranking"},
    ),
    "tagging": ({"n.conll": "Ann B-PER B-PER\nLee I-PER O\n\nin O O\nOslo B-LOC B-LOC\n"}, {}, {}),
}


@pytest.fixture
def desk(client):
    return Desk(client())


@pytest.mark.parametrize(("outputs", "references", "asked"), CASES.values(), ids=CASES)
def test_the_command_gives_the_same_numbers_and_each_explanation_the_lists(
    desk, cli, write, outputs, references, asked
):
    answer = desk.score(outputs, references, **asked)
    for name, content in (outputs | references).items():
        write(name, content)
    command = shlex.split(answer["command"])[1:]
    assert answer["result"] == cli(*command, "--format", "json", "--per-example", "each.jsonl").json
    assert desk.get(answer, "/examples/export", format="jsonl").text == Path("each.jsonl").read_text()

    system = answer["result"]["systems"][-1]
    for spec in system["scores"]:
        chosen = {"system": system["name"], "metric": spec}
        for example in desk.get(answer, "/examples", limit=5, **chosen).json()["examples"]:
            opened = desk.get(answer, f"/examples/{example['index']}", **chosen).json()
            assert opened["example"] == example
            assert opened["explanation"]["value"] == pytest.approx(example["value"])


def test_the_page_names_the_join_and_takes_an_encoding_for_each_file(desk):
    outputs, references, asked = CASES["encodings and a key"]
    answer = desk.score(outputs, references, **asked)
    assert answer["result"]["systems"][0]["scores"]["chrf"]["value"] == 1
    assert "a.csv is joined to r.csv on" in answer["html"]["summary"]
    assert "a.csv is joined to r.csv on" in desk.get(answer, "/export", format="html").text
    assert "does not say which" in desk.score(outputs, references, status=422, encoding="gbk")["error"]["cause"]


def test_downloads(desk, cli, write):
    answer = desk.score(TICKETS, **BY_MODEL, metrics=["accuracy"], baseline="keywords")
    write("tickets.csv", TICKETS["tickets.csv"])
    for format in ("json", "csv"):
        assert (
            desk.get(answer, "/export", format=format).text
            == cli(*shlex.split(answer["command"])[1:], "-f", format).out
        )
    assert "Confusion matrix" in desk.get(answer, "/export", format="html").text
    pages = PdfReader(io.BytesIO(desk.get(answer, "/export", format="pdf").content)).pages
    assert "trained is better than keywords" in "".join(page.extract_text() for page in pages)
    assert len(pd.read_csv(io.BytesIO(desk.get(answer, "/examples/export").content))) == 80


def test_each_tab_has_its_own_charts(desk):
    html = desk.score(TICKETS, **BY_MODEL, metrics=["accuracy"], baseline="keywords")["html"]
    assert "trained is better than keywords on accuracy" in html["verdict"]
    assert "accuracy by system" in html["summary"]
    assert "channel</" not in html["summary"]
    assert "<figcaption>accuracy by channel</" in html["slices"]
    assert "accuracy by channel: difference from keywords" in html["slices"]
    assert "by system" not in html["slices"]
    assert '<figure class="chart"><figcaption>Confusion matrix' in html["details"]


def values(desk, answer, key="value", **asked):
    return [each[key] for each in desk.get(answer, "/examples", limit=200, **asked).json()["examples"]]


def test_the_worst_follow_the_metrics_direction(desk):
    answer = desk.score(TRANSLATIONS, REFERENCE, metrics=["chrf", "ter"], baseline="careful")
    for spec, sign in (("chrf", 1), ("ter", -1)):
        chosen = {"system": "hasty", "metric": spec}
        listed = values(desk, answer, **chosen)
        assert len(set(listed)) > 10
        assert listed == sorted(listed, key=lambda value: sign * value)
        assert values(desk, answer, order="best", **chosen) == listed[::-1]
        changes = [sign * each for each in values(desk, answer, "delta", order="worsened", **chosen)]
        assert changes == sorted(changes)
        assert changes[-1] < 0
        assert len(changes) == answer["result"]["differences"]["hasty"][spec]["losses"]
    assert "no baseline" in desk.get(answer, "/examples", 422, order="worsened", system="careful").text


def test_slices_and_pages(desk):
    answer = desk.score(TICKETS, **BY_MODEL, metrics=["accuracy"])
    chosen = {"by": "channel", "slice": "email", "order": "file"}
    assert values(desk, answer, "label", **chosen) == [str(each) for each in range(3, 41, 3)]
    page = desk.get(answer, "/examples", offset=10, limit=2, **chosen).json()
    assert (page["total"], [each["label"] for each in page["examples"]]) == (13, ["33", "36"])
    assert desk.get(answer, "/examples", offset=99).json()["examples"] == []
    for asked in ({"by": "channel", "slice": "post"}, {"by": "id"}, {"system": "x"}, {"metric": "bleu"}):
        desk.get(answer, "/examples", 422, **asked)
    for index in (-1, 40):
        desk.get(answer, f"/examples/{index}", 422)


def test_an_unscored_example_comes_last_with_its_reason(desk):
    rows = lines({"probabilities": []}, {"probabilities": [0.5]}, {"probabilities": [0.1, 0.1]})
    answer = desk.score({"p.jsonl": rows}, metrics=["perplexity"])
    assert values(desk, answer) == [pytest.approx(10), pytest.approx(2), None]
    (reason,) = answer["result"]["systems"][0]["scores"]["perplexity"]["unscored"]
    listed = desk.get(answer, "/examples", order="unscored").json()
    assert (listed["unscored"], [each["unscored"] for each in listed["examples"]]) == ({reason: 1}, [reason])
    assert reason in listed["html"]
    opened = desk.get(answer, "/examples/0").json()
    assert opened["explanation"] is None
    assert f"Not scored: {reason}" in opened["html"]


def test_the_choices_are_what_the_files_hold(desk):
    found = desk.inspect(TICKETS, systems="model")
    assert (found["task"], found["systems"], found["problem"]) == ("classification", ["keywords", "trained"], None)
    assert {each["name"]: each["values"] for each in found["files"][0]["columns"]}["channel"] == 2
    assert [each["spec"] for each in found["metrics"] if each["ticked"]] == found["usual"]
    assert desk.inspect(TRANSLATIONS, REFERENCE)["task"] == "translation"
    assert desk.inspect(*CASES["ranking"][:2])["task"] == "ranking"

    nested = {"a.jsonl": lines({"reply": "a", "gold": "a", "meta": {"topic": "x"}})}
    found = desk.inspect(nested, task="translation")
    assert [each["name"] for each in found["files"][0]["columns"]] == ["reply", "gold", "meta", "meta.topic"]
    assert found["problem"]["place"] == "a.jsonl:1"
    assert found["problem"]["fix"] == 'call its column "prediction", or name it with “Prediction column”.'
    assert desk.inspect(nested, fields=["prediction=reply"])["problem"] is None


def test_a_slow_metric_is_offered_but_not_ticked(desk):
    offered = {each["spec"]: each["ticked"] for each in desk.inspect(TICKETS, task="generation")["metrics"]}
    assert (offered["bleu"], offered["bertscore"]) == (True, False)


def test_a_model_that_the_server_offers_is_one_choice(client):
    offered = Desk(client(metrics=["bertscore:model=mine"])).inspect(TRANSLATIONS, REFERENCE)["metrics"]
    assert [each["label"] for each in offered if "bertscore" in each["spec"]] == ["BERTScore (slow)"]


def graded(n):
    return {"a.jsonl": lines(*({"input": f"Question {at}?", "output": f"Of quality {at % 5 + 1}."} for at in range(n)))}


def test_a_judge_keeps_to_the_servers_cap(client, tmp_path):
    desk = Desk(client(metrics=[f"judge:model={with_judge(tmp_path)}"], limits={"max_calls": 8}))
    answer = desk.score(graded(5), metrics=["judge"])
    assert [each["value"] for each in answer["result"]["systems"][0]["scores"].values()] == [3]
    assert desk.get(answer, "/examples/0").json()["explanation"]["value"] == 1
    assert "budget of 8 calls" in desk.score(graded(5), status=502, metrics=["judge"])["error"]["cause"]


def test_scoring_is_followed_and_stopped(client, tmp_path):
    (tmp_path / "hold").touch()
    with client(metrics=[f"judge:model={with_judge(tmp_path)}"]) as http, ThreadPoolExecutor() as pool:
        asked = {"outputs": [Desk(http).upload(graded(200))["files"][0]["id"]], "metrics": ["judge"]}
        answer, deadline = pool.submit(http.post, "/api/datasets/results?job=mine", json=asked), time.monotonic() + 60
        try:
            while not (done := http.get("/api/datasets/jobs/mine").json()["done"]):
                assert time.monotonic() < deadline
                time.sleep(0.02)
            assert http.delete("/api/datasets/jobs/mine").status_code == 204
        finally:
            (tmp_path / "hold").unlink()
        assert (done < 0.2, answer.result().status_code) == (True, 409)
        assert len((tmp_path / "calls").read_text()) < 200
        assert http.get("/api/datasets/jobs/mine").json() == {"done": None}


@pytest.mark.parametrize(
    ("outputs", "references", "asked", "place", "words"),
    [
        ({"my out.txt": "a\nb\n"}, {"ref.txt": "a\n"}, {}, "my out.txt:2", "my out.txt has 2 lines, but ref.txt has 1"),
        ({"a.jsonl": '{"pred": "a", "ref": "a"}\n{"pred": 1, "ref": "a"}'}, {}, {}, "a.jsonl:2", "1"),
        ({"a.txt": b"a\ncaf\xe9"}, {"b.txt": "a\nb"}, {}, "a.txt:2", "“Western (Windows)” under “Encoding”"),
        ({"a.txt": "a"}, {}, {}, "a.txt", "with “References”"),
        ({"a.txt": ""}, {}, {}, "a.txt", "no examples"),
        ({"a.xlsx": b"PK\x03\x04 and no more"}, {}, {}, "a.xlsx", "not a readable xlsx"),
        ({"a.parquet": b"PAR1 PAR1"}, {}, {}, "a.parquet", "not a readable Parquet"),
        (TICKETS, {}, {"by": ["topic"]}, "tickets.csv", "Slice by"),
        (TRANSLATIONS, REFERENCE, {"baseline": "carefull"}, "“Baseline”", 'did you mean "careful"'),
    ],
)
def test_an_error_names_the_users_file_and_the_pages_controls(desk, outputs, references, asked, place, words):
    error = desk.score(outputs, references, status=422, **asked)["error"]
    assert error["place"] == place
    assert words in f"{error['cause']} {error['fix']}"
    assert "--" not in str(error)
    assert "textgauge-" not in str(error)


def test_the_second_systems_fault_names_the_second_file(desk):
    outputs = {"a.jsonl": '"x"\n"y"\n', "b.jsonl": '"x"\nnull\n'}
    assert desk.score(outputs, {"r.txt": "x\ny\n"}, status=422)["error"]["place"] == "b.jsonl:2"


@pytest.mark.parametrize("spec", ["perplexity:train=tickets.csv", "rouge1:stopwords=tickets.csv", "bertscore:model=x"])
def test_a_spec_cannot_name_a_file_or_a_model(desk, spec):
    desk.score(TRANSLATIONS, REFERENCE, status=403, metrics=[spec])


def test_users_text_stays_text(desk):
    rows = lines(*({"id": f"{MARKUP}{n}", "pred": MARKUP, "gold": MARKUP, MARKUP: f"{MARKUP}{n}"} for n in range(2)))
    answer = desk.score({"a.jsonl": rows}, metrics=["accuracy", "rouge1"], by=[MARKUP])
    pieces = [
        *answer["html"].values(),
        *(desk.get(answer, path).json()["html"] for path in ("/examples", "/examples/0")),
    ]
    assert "<img" not in "".join(pieces)
    assert "&lt;img" in pieces[-1]
    assert shlex.split(answer["command"])[-1] == MARKUP
