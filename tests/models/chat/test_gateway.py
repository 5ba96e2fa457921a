"""Gemini, Vertex, Bedrock and Ollama against the scripted server, with made-up credentials."""

import base64
import json
import socket
from dataclasses import replace

import pytest

from tests.models.scripted import CUT, Raw, error, loopback_socket
from tests.models.shapes import SIGNATURE, answer_body, check_request
from textgauge.errors import InputError, ModelError
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy
from textgauge.models.spec import provider_of

NAMES = {
    "gemini": "gemini-3-flash",
    "vertex": "gemini-3-flash,project=p",
    "bedrock": "us.anthropic.claude-sonnet-4-5-20250929-v1:0,region=us-east-1",
    "ollama": "qwen3",
}
every_scheme = pytest.mark.parametrize("scheme", NAMES)
KEY, OTHER_KEY = "made-up-0123456789abcdef", "made-up-for-this-server"
PARAMETERS = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_order", "description": "Find it.", "parameters": PARAMETERS}}]
QUESTION = {"role": "user", "content": "Where is A7?"}


@pytest.fixture(autouse=True)
def offline(isolated, monkeypatch, tmp_path):
    """No cloud's SDK looks for a real login, and a name other than loopback's fails the test."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "GEMINI_API_KEY", "OLLAMA_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, KEY)
    look_up, others = socket.getaddrinfo, []

    def only_loopback(host, *arguments, **keywords):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise OSError("not loopback")
        return look_up(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert not others


def converse_shapes():
    import botocore.session

    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")


def answer(scheme, text="Fine.", calls=False, ending="complete"):
    """Of the vendor's own types."""
    if scheme == "ollama":
        body = answer_body("chat", text, [("get_order", '{"id": "A7"}')] if calls else (), "hm")
        if ending != "complete":
            body["choices"][0]["finish_reason"] = {"truncated": "length", "refused": "content_filter"}.get(ending)
        return Raw(body)
    if scheme == "bedrock":
        from botocore.validate import validate_parameters

        content = [{"reasoningContent": {"reasoningText": {"text": "hm", "signature": SIGNATURE}}}, {"text": text}]
        if calls:
            content.append({"toolUse": {"toolUseId": "id0", "name": "get_order", "input": {"id": "A7"}}})
        reasons = {"truncated": "max_tokens", "refused": "guardrail_intervened", "failed": "malformed_tool_use"}
        body = {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": reasons.get(ending, "tool_use" if calls else "end_turn"),
            "usage": {"inputTokens": 7, "cacheReadInputTokens": 3, "outputTokens": 5, "totalTokens": 15},
            "metrics": {"latencyMs": 1},
        }
        validate_parameters(body, converse_shapes().output_shape)
        return Raw(body)
    from google.genai.types import GenerateContentResponse

    parts = [{"text": "hm", "thought": True}, {"text": text}]
    if calls:
        parts.append({"functionCall": {"name": "get_order", "args": {"id": "A7"}}, "thoughtSignature": SIGNATURE})
    reason = {"truncated": "MAX_TOKENS", "refused": "SAFETY", "failed": "OTHER"}.get(ending, "STOP")
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2, "totalTokenCount": 15}
    body = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]}
    GenerateContentResponse.model_validate_json(json.dumps(body := body | {"usageMetadata": usage}))
    return Raw(body)


def ask(server, scheme, *messages, options="", schema=None, tools=TOOLS, **policy):
    address = f"base_url={server.url}," if server else ""
    with Client(f"{scheme}:{NAMES[scheme]},{address}{options}", Policy(**policy)) as client:
        return client.ask(Request(messages or [QUESTION], schema, tools=tools))


@every_scheme
def test_a_step_of_tools_with_its_signed_reasoning(server, scheme):
    server.answer(answer(scheme, "Let me check.", calls=True), answer(scheme, "On its way."))
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(b'IMG').decode()}"}}
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ["Where is A7?", image]}]
    first = ask(server, scheme, *asked)
    assert (first.status, first.text, first.reasoning) == ("complete", "Let me check.", "hm")
    assert (list(map(str, first.tool_calls)), first.input_tokens, first.output_tokens) == (
        ['get_order(id="A7")'],
        10,
        5,
    )
    assert first.extras == answer(scheme, "Let me check.", calls=True).body
    assert ask(server, scheme, *asked) == replace(first, cached=True)

    result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "shipped"}
    assert ask(server, scheme, *asked, *first.messages, result).text == "On its way."
    body = server.calls[1].body
    for piece in (
        "Be brief.",
        "SU1H",
        "Find it.",
        "Let me check.",
        "shipped",
        "hm" if scheme == "ollama" else SIGNATURE,
    ):
        assert piece in json.dumps(body)
    if scheme == "ollama":
        body["messages"][2].pop("reasoning_content", None)
        check_request("chat", body)


@every_scheme
def test_a_history_of_another_model_and_the_settings_are_sent(server, scheme):
    server.answer(answer(scheme))
    history = [QUESTION, {"role": "assistant", "tool_calls": [{"name": "get_order", "arguments": "{broken"}]}]
    history.append({"role": "tool", "content": "try again", "is_error": True})
    assert ask(server, scheme, *history, options="max_tokens=77,temperature=0.25,stop=HALT").complete
    assert ask(server, scheme, schema={**PARAMETERS, "required": ["id"]}, tools=(), max_total_tokens=9000).complete
    first, second = (json.dumps(call.body) for call in server.calls)
    assert all(piece in first for piece in ("77", "0.25", "HALT", "try again"))
    assert all(piece in second for piece in ("4096", "required"))


@every_scheme
@pytest.mark.parametrize("ending", ["truncated", "refused", "failed"])
def test_an_unfinished_reply_is_no_answer(server, scheme, ending):
    server.answer(answer(scheme, ending=ending))
    assert ask(server, scheme).status == ending


@every_scheme
def test_only_our_policy_retries(server, scheme):
    server.answer(error(503, "on fire"))
    assert (ask(server, scheme, retries=1).error, len(server.calls)) == ("HTTP 503: on fire (2 attempts)", 2)
    server.answer(error(429, headers={"retry-after-ms": "1"}), CUT, Raw("<html>"), answer(scheme))
    assert (ask(server, scheme).text, len(server.calls)) == ("Fine.", 6)


@every_scheme
def test_a_fault_that_dooms_every_call_stops_at_once(server, scheme):
    server.answer(error(401), Raw("", 307, {"location": f"{server.url}/elsewhere"}))
    with pytest.raises(ModelError, match="no key was sent"):
        ask(server, scheme)
    with pytest.raises(ModelError, match="redirects"):
        ask(server, scheme)
    assert len(server.calls) == 2
    with loopback_socket() as held, pytest.raises(ModelError, match="cannot be reached"):
        ask(None, scheme, options=f"base_url=http://127.0.0.1:{held.getsockname()[1]}", retries=0)


@every_scheme
def test_another_address_gets_only_what_its_spec_names(server, scheme, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    monkeypatch.setenv("ITS_KEY", OTHER_KEY)
    server.answer(answer(scheme, f"you sent {OTHER_KEY}"))
    ask(server, scheme, cache=False)
    reply = ask(server, scheme, options='api_key_env=ITS_KEY,headers={"X-Team": "a"},query={"tier": "b c"}')
    assert KEY not in repr([server.calls, server.lookups])
    assert OTHER_KEY not in repr([server.calls[0], reply])
    call = server.calls[1]
    assert (OTHER_KEY in repr(call.headers), call.headers["x-team"], call.path[-9:]) == (True, "a", "?tier=b+c")


@pytest.mark.parametrize(
    ("scheme", "variable", "header", "value"),
    [
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key", KEY),
        ("bedrock", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "authorization", f"AWS4-HMAC-SHA256 Credential={KEY}/"),
        ("ollama", "OLLAMA_HOST", "authorization", f"Bearer {KEY}"),
    ],
)
def test_the_address_in_the_environment_gets_the_vendor_s_key(server, monkeypatch, scheme, variable, header, value):
    monkeypatch.setenv(variable, server.url.removeprefix("http://") if scheme == "ollama" else server.url)
    server.answer(answer(scheme, f"you sent {KEY}"))
    assert ask(None, scheme).text == "you sent [hidden]"
    assert server.calls[0].headers[header].startswith(value)


def test_vertex_logs_in_with_the_default_credentials(server, monkeypatch, tmp_path):
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.url)
    with pytest.raises(ModelError, match="there is no login"):
        ask(None, "vertex")
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "a@example.invalid", "private_key": pem.decode()}
    (tmp_path / "absent").write_text(json.dumps(account | {"project_id": "p", "token_uri": f"{server.url}/token"}))
    server.answer(Raw({"access_token": OTHER_KEY, "expires_in": 3600}), answer("vertex", f"you sent {OTHER_KEY}"))
    assert ask(None, "vertex", options="location=europe-west4").text == "you sent [hidden]"
    call = server.calls[-1]
    assert call.headers["authorization"] == f"Bearer {OTHER_KEY}"
    assert "/projects/p/locations/europe-west4/publishers/google/models/gemini-3-flash:generateContent" in call.path


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("vertex:m", "no project"),
        ("bedrock:m", "no region"),
        ("bedrock:m,region=example.invalid/", "not the name of a region"),
        ("vertex:m,project=p,location=example.invalid/", "not the name of a region"),
    ],
)
def test_a_cloud_needs_its_place(spec, words):
    with pytest.raises(InputError, match=words):
        provider_of(spec)


def test_what_would_not_be_sent_is_refused_before_any_call(server):
    with pytest.raises(ModelError, match="seed"):
        ask(server, "bedrock", options="seed=1")
    with pytest.raises(InputError, match='did you mean "top_k"'):
        ask(server, "gemini", options='extra={"topk": 1}')
    with pytest.raises(InputError, match="data: URL"):
        ask(server, "gemini", {"role": "user", "content": [{"type": "image_url", "image_url": {"url": server.url}}]})
    assert not server.calls
    assert not server.lookups


def test_a_prompt_that_ollama_cut_is_no_answer(server):
    server.answer(answer("ollama"))
    assert "cut the prompt" in ask(server, "ollama", {"role": "user", "content": "word " * 3000}).error


def test_code_that_gemini_ran_itself_is_a_call():
    from pydantic_ai import messages

    from textgauge.models.providers.gateway.conversion import reply_from

    parts = [
        messages.NativeToolCallPart("code_execution", {"code": "1+1"}, "c1"),
        messages.NativeToolReturnPart("code_execution", "2", "c1"),
        messages.TextPart("It is 2."),
    ]
    reply = reply_from(messages.ModelResponse(parts, finish_reason="stop"), "gemini", {})
    assert list(map(str, reply.tool_calls)) == ['code_execution(code="1+1")']
    assert ([message["content"] for message in reply.messages], reply.function_calls) == ([None, "2", "It is 2."], [])
