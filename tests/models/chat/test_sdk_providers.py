"""Both official SDKs against the scripted server."""

import asyncio
import time
from email.utils import formatdate

import pytest

from tests.models.scripted import CUT, HANG, Raw, Says, busy, error, loopback_socket
from textgauge.errors import InputError, ModelError
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.faults import wait_asked
from textgauge.models.policy import Policy
from textgauge.models.spec import provider_of

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])
KEY = "sk-test-0123456789abcdef"
SCHEMA = {"type": "object", "properties": {"score": {"enum": [1, 2]}}}


def ask(model, request="hi", **policy):
    with Client(model, Policy(**policy)) as client:
        return client.ask(request)


@both
def test_a_reply_has_its_text_tokens_and_latency(server, provider):
    reply = ask(server.model(provider))
    assert (reply.text, reply.status, reply.input_tokens, reply.output_tokens) == ("HI", "complete", 10, 5)
    assert reply.latency > 0


@pytest.mark.parametrize(("provider", "needed"), [("openai", set()), ("anthropic", {"max_tokens"})])
def test_no_setting_is_sent_unasked(server, provider, needed):
    ask(server.model(provider))
    assert server.calls[0].body.keys() == {"model", "messages"} | needed


def test_openai_settings_and_schema(server):
    options = 'temperature=0,top_p=0.5,max_tokens=9,seed=4,stop=["a,b"],effort=low,extra={"top_k": 3, "x": "y,z"}'
    ask(server.model("openai", options), Request.of("hi", schema=SCHEMA, repeat=2))
    assert server.calls[0].body == {
        "model": "m",
        "messages": [{"role": "user", "content": "hi"}],
        **{"temperature": 0, "top_p": 0.5, "max_tokens": 9, "seed": 6, "stop": ["a,b"], "reasoning_effort": "low"},
        **{"top_k": 3, "x": "y,z"},
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA, "strict": True}},
    }


def test_anthropic_settings_schema_and_system_message(server):
    messages = [{"role": "system", "content": "be brief"}, {"role": "user", "content": "hi"}]
    ask(server.model("anthropic", "temperature=0.3,max_tokens=50000,stop=END,effort=low"), Request(messages, SCHEMA))
    assert server.calls[0].body == {
        **{"model": "m", "system": "be brief", "messages": messages[1:]},
        **{"max_tokens": 50000, "temperature": 0.3, "stop_sequences": ["END"]},
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}},
    }


@both
def test_the_schema_can_be_withheld(server, provider):
    ask(server.model(provider, "structured=false"), Request.of("hi", schema=SCHEMA))
    assert not server.calls[0].body.keys() & {"response_format", "output_config"}


def test_openai_itself_gets_its_own_name_for_the_limit_and_is_told_not_to_store():
    payload = provider_of("openai:m,max_tokens=9").payload(Request.of("hi"))
    assert (payload["max_completion_tokens"], payload["store"], "max_tokens" in payload) == (9, False, False)


@both
def test_a_hosted_model_without_a_key_is_refused_before_a_client_exists(provider):
    with pytest.raises(ModelError, match=f"{provider.upper()}_API_KEY is not set"):
        provider_of(f"{provider}:m").key()


@both
@pytest.mark.parametrize("ending", ["truncated", "refused"])
def test_refusals_and_cut_off_replies_are_told_apart_and_not_cached(server, provider, ending):
    server.answer(Says("I can", ending), "whole")
    reply = ask(server.model(provider))
    assert (reply.status, reply.output_tokens, len(server.calls)) == (ending, 5, 1)
    assert {"truncated": "cut off", "refused": "refused"}[ending] in reply.error
    assert ask(server.model(provider)).text == "whole"


@both
@pytest.mark.parametrize(
    "fault", [busy(), error(529), error(500), error(408), CUT, Raw("<html>"), Raw({"choices": []})]
)
def test_a_passing_fault_is_retried(server, provider, fault):
    server.answer(fault, fault, "fine")
    assert (ask(server.model(provider)).text, len(server.calls)) == ("fine", 3)


@both
def test_a_time_out_is_retried_and_then_reported(server, provider):
    server.answer(HANG)
    reply = ask(server.model(provider), timeout=0.3, retries=1)
    assert (reply.status, reply.error) == ("failed", "timed out after 0.3 s (2 attempts)")


@both
def test_the_sdk_adds_no_retries_of_its_own_and_a_failure_is_not_cached(server, provider):
    server.answer(error(500, "on fire"))
    reply = ask(server.model(provider), retries=2)
    assert (reply.status, reply.error, len(server.calls)) == ("failed", "HTTP 500: on fire (3 attempts)", 3)
    server.answer("fine")
    assert ask(server.model(provider)).text == "fine"


@both
def test_retry_after_is_obeyed_and_is_no_part_of_the_latency(server, provider):
    server.answer(error(429, headers={"Retry-After": "0.5"}), "fine")
    with Client(server.model(provider)) as client:
        reply = client.ask("hi")
        end = time.monotonic()
    first, second = server.calls
    assert second.time - first.time >= 0.5
    assert reply.latency <= end - first.time - 0.5


def test_retry_after_in_all_its_forms():
    assert wait_asked({"retry-after": "3", "retry-after-ms": "250"}) == 0.25
    assert wait_asked({"retry-after": formatdate(time.time() + 60, usegmt=True)}) == pytest.approx(60, abs=5)
    assert [wait_asked({"retry-after": each}) for each in ("soon", "nan", "-4")] == [None, None, 0]


@both
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (error(401, "bad key"), "_API_KEY"),
        (error(404, "no such model"), "model's name"),
        (error(400, "The model `m` does not exist"), "model's name"),
        (error(429, "pay up", code="insufficient_quota"), "credit"),
        (error(429, headers={"retry-after": "7200"}), "7200 s"),
        (error(400, "Unsupported value: 'temperature' must be 1"), "must be 1(.|\n)*leave it out"),
    ],
)
def test_a_fault_that_dooms_every_call_stops_at_once(server, provider, fault, words):
    server.answer(fault)
    with Client(server.model(provider, "temperature=0"), Policy(concurrency=2)) as client:
        with pytest.raises(ModelError, match=words):
            client.ask_all([Request.of(str(number)) for number in range(50)])
        assert len(server.calls) <= 2


@both
@pytest.mark.parametrize("message", ["maximum context length exceeded; lower max_tokens", "flagged by the filter"])
def test_a_bad_request_fails_alone(server, provider, message):
    server.script = lambda call: error(400, message) if call.prompt == "bad" else "fine"
    with Client(server.model(provider, "max_tokens=5")) as client:
        replies = client.ask_all([Request.of("bad"), Request.of("good")])
    assert ([reply.status for reply in replies], len(server.calls)) == (["failed", "complete"], 2)


@both
def test_an_address_where_nothing_listens_stops_the_run(provider):
    with loopback_socket() as held, pytest.raises(ModelError, match="cannot be reached after 3 attempts"):
        ask(f"{provider}:m,base_url=http://127.0.0.1:{held.getsockname()[1]}")


@both
def test_the_key_is_sent_and_goes_nowhere_else(server, provider, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_LOGIN", f"{KEY}\n")
    model = server.model(provider, "api_key_env=MY_LOGIN")
    server.answer(f"you sent {KEY}", error(400, f"odd {KEY}"), error(401, f"wrong {KEY}"))
    assert ask(model, "a").text == "you sent [hidden]"
    assert ask(model, "b").error == "HTTP 400: odd [hidden]"
    with pytest.raises(ModelError) as caught:
        ask(model, "c")
    assert KEY not in f"{caught.value} {caught.value!r} {caught.value.__cause__}"
    assert any(value.endswith(KEY) for value in server.calls[0].headers.values())
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_address_can_come_from_the_environment_and_is_in_the_signature(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1/")
    signature = provider_of("openai:llama3:8b@x, Temperature=0 ,input_price=1,output_price=2").signature
    assert signature == "openai:llama3:8b@x,base_url=http://127.0.0.1:1/v1,temperature=0"
    assert provider_of(signature).signature == signature


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("gpt", "names no provider"),
        ("opnai:m", 'did you mean "openai"'),
        ("openai:", "no name"),
        ("openai:m,temprature=1", 'did you mean "temperature"'),
        ("openai:m,temperature=hot", "a number"),
        ("openai:m,input_price=1", "both prices"),
        ("anthropic:m,seed=1", 'no option "seed"'),
        ("openai:m,base_url=127.0.0.1:8080", "not an http"),
        ('openai:m,extra={"stream": true}', "stream"),
        ("openai:m,extra={oops}", "not valid JSON"),
        (f"openai:m,api_key={KEY}", "does not belong"),
        (f"openai:m,{KEY}", "option=value"),
        (f"openai:m,base_url=http://me:{KEY}@127.0.0.1/v1", "password"),
    ],
)
def test_a_bad_spec_is_explained_without_being_quoted(spec, words):
    with pytest.raises(InputError, match=words) as caught:
        provider_of(spec)
    assert KEY not in str(caught.value)


def test_an_sdk_is_imported_apart_from_the_calls_under_way(server, monkeypatch):
    """A judge's or a simulated user's would otherwise add seconds to the latency of the system's calls."""
    from textgauge.models.providers import sdk

    loops, import_extra = [], sdk.import_extra

    def noting(*arguments):
        loops.append(asyncio._get_running_loop())
        return import_extra(*arguments)

    monkeypatch.setattr(sdk, "import_extra", noting)
    with Client(server.model()) as client:
        assert (client.ask("yes").text, set(loops)) == ("YES", {None})
