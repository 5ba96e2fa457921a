"""The steps of the guides that are not shell commands."""

import json
import re

import yaml

import textgauge as tg
from tests.manual.samples import ROOT
from tests.web import rating
from tests.web.server import Server


def test_the_shipped_items_make_a_rating_round(cli, tmp_path):
    server = Server(tmp_path)
    try:
        items = (ROOT / "examples/ratings/items.csv").read_bytes()
        for rater in rating.start(server.http, items, name="items.csv")["raters"]:
            for item in rating.sheet(server.http, rater)["items"]:
                answers = dict.fromkeys(("accuracy", "relevance", "clarity", "completeness"), 4)
                rating.put(server.http, rater, item["number"], **answers)
    finally:
        server.kill()
    systems = cli("ratings", "summary", "--study", "pilot", "-f", "json").json["systems"]
    assert {system["name"]: system["n"] for system in systems} == {"old": 6, "new": 6}


def test_the_rag_guides_checks_catch_an_unsupported_answer():
    guide = (ROOT / "docs/guides/rag.md").read_text("utf-8")
    rows = map(json.loads, (ROOT / "examples/rag.jsonl").read_text("utf-8").splitlines()[:2])
    replies = {row["question"]: {"output": row["response"], "context": row["contexts"]} for row in rows}
    suite = yaml.safe_load(re.search(r"```yaml\n(.*?)```", guide, re.S)[1])
    suite["test_cases"] = [{"id": n, "input": question, "relevant": ["d1"]} for n, question in enumerate(replies)]
    run = tg.run_suite(suite, lambda question: {**replies[question], "retrieved_ids": ["d1", "d2"]})
    assert [case["passed"] for case in run.cases] == [False, True]
