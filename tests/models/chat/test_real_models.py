"""SmolLM2, through both SDKs on a real llama-server and in this process."""

import json

import pytest

import textgauge as tg
from scripts.install_chat_server import MODEL
from textgauge.errors import InputError
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy

CAPITAL = "What is the capital of France?"
STORY = "Tell me a long story."
PATIENT = Policy(timeout=600)


def served(provider, url, options=""):
    return f"{provider}:smol,base_url={url}{'/v1' if provider == 'openai' else ''},temperature=0,{options}"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_suite_on_a_real_server(llama_server, provider):
    cases = [
        {"id": "right", "input": CAPITAL, "expected": "Paris"},
        {"id": "wrong", "input": CAPITAL, "expected": "Oslo"},
        {"id": "cut", "input": STORY, "checks": [{"contains": "Oslo", "negate": True}]},
        {"id": "long", "input": "word " * 3000, "expected": "x"},
    ]
    suite = {"evaluation_type": "contains", "test_cases": cases}
    model = served(provider, llama_server, "max_tokens=9,stop=.")
    run = tg.run_suite(suite, model)
    outcomes = [(case["passed"], case["reply"]) for case in run.cases]
    assert outcomes == [(True, "complete"), (False, "complete"), (None, "truncated"), (None, "failed")]
    assert (run.cases[2]["output_tokens"], run.report["usage"]["calls"]) == (9, 3)
    assert run.cases[0]["input_tokens"] > 8
    assert "HTTP 400" in run.cases[3]["reason"]


@pytest.mark.parametrize(
    "model",
    [
        "openai:smol,base_url=URL/v1,stream=true",
        "openai:smol,base_url=URL/v1,api=responses",
        "openai:smol,base_url=URL/v1,api=responses,stream=true",
        "anthropic:smol,base_url=URL,stream=true",
        "ollama:smol,base_url=URL",
    ],
)
def test_streams_and_the_other_apis_on_a_real_server(llama_server, model):
    with Client(f"{model.replace('URL', llama_server)},temperature=0,max_tokens=12") as client:
        asked = [{"role": "user", "content": CAPITAL}]
        first = client.ask(Request(asked))
        second = client.ask(Request([*asked, *first.messages, {"role": "user", "content": "And of Italy?"}]))
        story = client.ask(STORY)
    assert ("Paris" in first.text, "Rome" in second.text) == (True, True)
    assert second.input_tokens > first.input_tokens > 8
    assert (story.status, story.output_tokens) == ("truncated", 12)


def test_structured_output_is_enforced(llama_server):
    properties = {"score": {"enum": [1, 2, 3]}}
    schema = {"type": "object", "properties": properties, "required": ["score"], "additionalProperties": False}
    with Client(served("openai", llama_server, "max_tokens=40")) as client:
        assert json.loads(client.ask(Request.of(STORY, schema=schema)).text)["score"] in (1, 2, 3)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_real_server_keeps_to_a_cap_and_its_cache_holds(llama_server, provider):
    model = served(provider, llama_server)
    with Client(model, Policy(max_total_tokens=80)) as client, pytest.raises(tg.ModelError, match="budget left"):
        client.ask(STORY)
    assert 0 < client.usage.input_tokens + client.usage.output_tokens <= 80
    assert "smollm2.gguf" in client.provider.listing(5)
    for cached in (False, True):
        with Client(model, Policy(max_total_tokens=10_000)) as client:
            reply = client.ask(CAPITAL)
        assert (reply.status, reply.cached) == ("complete", cached)


def test_a_forced_end_token_does_not_complete_a_reply():
    with Client("hf:distilbert/distilgpt2,max_tokens=4,temperature=0,device=cpu", PATIENT) as client:
        client.ask("Once")
        config = client.provider._model.generation_config
        config.forced_eos_token_id = config.eos_token_id
        reply = client.ask("Once upon")
    assert (reply.status, reply.output_tokens) == ("truncated", 4)


def test_in_process():
    with Client(f"hf:{MODEL},max_tokens=12,device=cpu", PATIENT) as client:
        answer, story, too_long = client.ask_all([Request.of(each) for each in (CAPITAL, STORY, "word " * 9000)])
        assert client.ask(CAPITAL).cached
    assert (answer.status, answer.text) == ("complete", "The capital of France is Paris.")
    assert (story.status, story.output_tokens) == ("truncated", 12)
    assert (too_long.status, "context holds 8192" in too_long.error) == ("failed", True)
    assert ",revision=" in client.signature


def test_a_seed_repeats_in_process_and_repeats_differ():
    with Client("hf:distilbert/distilgpt2,max_tokens=6,temperature=1,seed=1,device=cpu", PATIENT) as client:
        first, again, other = (client.ask(Request.of("Once", repeat=repeat)) for repeat in (0, 0, 1))
        with pytest.raises(InputError, match="no chat template"):
            client.ask(Request([{"role": "system", "content": "a"}, {"role": "user", "content": "b"}]))
    assert not again.cached
    assert first.text == again.text != other.text
