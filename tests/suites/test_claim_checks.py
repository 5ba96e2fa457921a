"""`faithfulness` and `citations` in a suite. The judge is scripted: it goes by shared words."""

import json

import pytest

import textgauge as tg
from tests.judge.rag_judge import claim, literal, numbered, words
from tests.judge.scripted import block
from tests.suites.builders import record
from textgauge.render.blocks import Highlighted
from textgauge.reports.suites.run import run_report
from textgauge.suites.api import prepare

TRAIN, FARE = "The train leaves at noon.", "Tickets cost nine euros."
RETRIEVED = {"context": [TRAIN, FARE], "retrieved_ids": ["d1", "d2"]}
CITATIONS = {"citations": r"\[(\w+)\]", "judge": True}


def run(answer, check, retrieved=RETRIEVED, judge=literal):
    case = {"id": 1, "input": "When?", "checks": [check]}
    return tg.run_suite([case], lambda _: {"output": answer, **retrieved}, judge=judge)


def marked(finished):
    blocks = (block for block in run_report(finished.report) if isinstance(block, Highlighted))
    return [piece for block in blocks for piece, is_marked in block.pieces() if is_marked]


def test_a_failure_names_and_marks_the_unsupported_claim():
    finished = run(f"<think>Hm.</think>{TRAIN} Lunch is served.", {"metric": "faithfulness", "min": 1, "judge": True})
    (case,) = finished.cases
    supported, other = case["checks"][0]["claims"]
    assert "'Lunch is served' [26:41] is not found" in case["reason"]
    assert [case["actual"][other["start"] : other["end"]]] == marked(finished) == ["Lunch is served"]
    assert (supported["verdict"], supported["evidence"][0]["passage"]) == ("supported", 0)


@pytest.mark.parametrize(
    ("retrieved", "passed"),
    [({}, False), ({"context": []}, False), ({"tool_calls": [{"name": "search", "result": TRAIN}]}, True)],
)
def test_the_context_is_what_was_retrieved_or_what_tools_returned(retrieved, passed):
    assert run(TRAIN, {"metric": "faithfulness", "min": 1, "judge": True}, retrieved).cases[0]["passed"] is passed


@pytest.mark.parametrize(
    ("answer", "passed", "reason"),
    [
        ("The train leaves at noon [d1]. Tickets cost nine euros [d2].", True, "2 citations"),
        ("The train leaves at noon. [d1] Tickets cost nine euros.[d2] Uncited words.", True, "2 citations"),
        ("[d1] The train leaves at noon.\n[d2] Tickets cost nine euros.", True, "2 citations"),
        ("The train leaves at noon.\n\n[d1]", True, "1 citation"),
        ("The train leaves at noon [d2].", False, "d2 does not support 'The train leaves at noon [d2].'"),
        ("The train leaves at noon [d1][d2].", False, "d2 does not support"),
        ("The train leaves at noon [d12].", False, "d12 was not retrieved"),
        ("[d9]", False, "d9 was not retrieved"),
        (TRAIN, False, "cites nothing"),
        ("The train leaves [d1]. [refuse]", False, "refuse was not retrieved"),
    ],
)
def test_citations(answer, passed, reason):
    (entry,) = run(answer, CITATIONS).cases[0]["checks"]
    assert (entry["passed"], reason in entry["reason"]) == (passed, True), entry["reason"]


def test_two_passages_may_each_support_a_part_of_a_sentence():
    def joint(prompt):
        text, passages = block(prompt, "response"), numbered(prompt, "passage")
        found = (
            claim(text, "supported", *passages)
            if words(text) <= words(" ".join(passages))
            else claim(text, "not found")
        )
        return json.dumps({"claims": [found]})

    check = {"citations": True, "judge": True}
    answers = [f"The train leaves at noon and tickets cost nine euros {cited}." for cited in ("[d1, d2]", "[d1]")]
    assert [run(answer, check, judge=joint).cases[0]["passed"] for answer in answers] == [True, False]


@pytest.mark.parametrize(
    ("cited", "retrieved", "passed"),
    [
        ("2", {"context": [FARE, TRAIN]}, True),
        ("b", {"context": {"a": FARE, "b": TRAIN}}, True),
        ("7", {"context": [{"id": 7, "text": TRAIN}, {"id": 8, "text": FARE}], "retrieved_ids": [8, 7]}, True),
        ("d1", {"context": TRAIN, "retrieved_ids": ["d1"]}, True),
        ("d1", {"context": [TRAIN], "retrieved_ids": ["d0", "d1"]}, None),
        ("d1", {"retrieved_ids": ["d1"]}, None),
        ("1", {}, False),
    ],
)
def test_which_passage_an_id_stands_for(cited, retrieved, passed):
    assert run(f"The train leaves at noon [{cited}].", CITATIONS, retrieved).cases[0]["passed"] is passed


def test_a_citation_is_stored_with_its_places_and_marked():
    finished = run("Tickets cost nine euros [d2]. Lunch is served [d1].", CITATIONS)
    good, bad = finished.cases[0]["checks"][0]["citations"]
    assert (good["id"], good["evidence"][0]["text"], bad["verdict"]) == ("d2", FARE[:-1], "not found")
    assert marked(finished) == ["Lunch is served [d1]."]


def test_an_unusable_judge_never_passes_a_citation():
    assert run("The train leaves [d1].", CITATIONS, judge=lambda _: "Fine.").cases[0]["passed"] is None


def test_a_dry_run_counts_the_calls_for_recorded_citations():
    outputs = {1: {"output": "The train leaves [d1]. Tickets cost nine [d2].", **RETRIEVED}}
    assert prepare([{"id": 1, "checks": [CITATIONS]}], outputs=outputs, judge=literal).estimate()["calls"] == 2


@pytest.mark.parametrize(
    ("pattern", "words"), [(r"\[\w+\]", "no group"), ("(", "not a valid pattern"), (7, "cannot be used")]
)
def test_a_bad_pattern_is_refused(pattern, words):
    with pytest.raises(tg.InputError, match=words):
        run("", {"citations": pattern})


def test_a_judge_that_finds_no_claim_does_not_pass_the_citations():
    reply = {"output": "It is free [d7].", "context": ["It costs $5."], "retrieved_ids": ["d7"]}
    case = record(reply, checks=[{"citations": True, "judge": lambda prompt: '{"claims": []}'}])
    assert (case["passed"], "no claim" in case["reason"]) == (None, True)
