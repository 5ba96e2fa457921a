"""Azure OpenAI, and the options `headers` and `query`."""

import pytest

from tests.models.scripted import Raw, completion
from tests.models.shapes import answer_body
from textgauge.errors import InputError, ModelError
from textgauge.models.client import Client
from textgauge.models.spec import provider_of

KEY, OPENAI_KEY = "azure-0123456789abcdef", "sk-test-0123456789abcdef"
DEPLOYED = "/openai/deployments/d/chat/completions?api-version="


def ask(model):
    with Client(model) as client:
        return client.ask("hi")


@pytest.fixture(autouse=True)
def keys(isolated, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", OPENAI_KEY)


@pytest.mark.parametrize(
    ("options", "path", "limit"),
    [
        ("", "/openai/v1/chat/completions", "max_completion_tokens"),
        ("base_url=URL/openai/v1/,api_version=2024-10-21", "/openai/v1/chat/completions", "max_completion_tokens"),
        ("api_version=2024-10-21", f"{DEPLOYED}2024-10-21", "max_completion_tokens"),
        (f"base_url=URL{DEPLOYED}2024-02-01", f"{DEPLOYED}2024-02-01", "max_tokens"),
        ("api=responses", "/openai/v1/responses", "max_output_tokens"),
        ("base_url=URL/openai/responses?api-version=2025", "/openai/responses?api-version=2025", "max_output_tokens"),
    ],
)
def test_azure_s_addresses(server, monkeypatch, options, path, limit):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}/")
    server.answer(Raw(answer_body("responses" if "responses" in path else "chat", "Hi.")))
    assert ask(f"azure:d,max_tokens=9,{options.replace('URL', server.url)}").text == "Hi."
    (call,) = server.calls
    assert (call.path, call.body[limit], call.body["model"], call.headers["api-key"]) == (path, 9, "d", KEY)
    assert "authorization" not in call.headers
    assert OPENAI_KEY not in repr(call)


def test_azure_s_own_sdk_sends_to_the_same_address(server):
    from openai import AzureOpenAI

    with AzureOpenAI(azure_endpoint=server.url, api_version="2024-10-21") as client:
        client.chat.completions.create(model="d", messages=[{"role": "user", "content": "hi"}])
    ask(f"azure:d,base_url={server.url},api_version=2024-10-21,api_key_env=AZURE_OPENAI_API_KEY")
    theirs, ours = server.calls
    assert (ours.path, ours.body, ours.headers["api-key"]) == (theirs.path, theirs.body, theirs.headers["api-key"])


def test_azure_s_key_goes_only_to_the_user_s_endpoint_and_a_token_as_a_bearer(server, monkeypatch):
    with pytest.raises(InputError, match="export AZURE_OPENAI_ENDPOINT"):
        provider_of("azure:d")
    assert provider_of("azure:d,base_url=https://stranger.openai.azure.com").key() == ""
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    ask("azure:d")
    assert (server.calls[0].headers["authorization"], "api-key" in server.calls[0].headers) == (f"Bearer {KEY}", False)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_an_address_keeps_its_query(server, end):
    ask(f"openai:d,base_url={server.url}/openai/deployments/d{end}?api-version=1,api_key_env=AZURE_OPENAI_API_KEY")
    assert (server.calls[0].path, server.calls[0].headers["api-key"]) == (f"{DEPLOYED}1", KEY)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "http"])
def test_headers_and_query_are_sent_and_their_secrets_kept(server, provider, monkeypatch):
    options = (
        'headers={"Authorization": "Bearer $APP_TOKEN", "X-Team": "$TEAM"},query={"key": "$APP_TOKEN", "v": "a&b"}'
    )
    model = f"{server.url}/ask,{options}" if provider == "http" else server.model(provider, options)
    with pytest.raises(ModelError, match="needs APP_TOKEN, which is not set"):
        ask(model)
    monkeypatch.setenv("APP_TOKEN", "app-0123456789abcdef")
    said = "you sent app-0123456789abcdef"
    server.answer(Raw({"output": said}) if provider == "http" else said)
    for team in ("red", "blue"):
        monkeypatch.setenv("TEAM", team)
        assert ask(model).text == "you sent [hidden]"
    assert [call.headers["x-team"] for call in server.calls] == ["red", "blue"]
    assert server.calls[0].headers["authorization"] == "Bearer app-0123456789abcdef"
    assert server.calls[0].path.endswith("?key=app-0123456789abcdef&v=a%26b")
    assert {secret for secret, _ in provider_of(model).pairings} == {"APP_TOKEN", "TEAM"}


def test_a_key_written_into_the_query_stays_out_of_the_signature(server):
    server.answer(completion(KEY))
    model = server.model("openai", f'query={{"api-key": "{KEY}"}}')
    assert KEY not in provider_of(model).signature + ask(model).text


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_vendor_gets_the_headers_that_its_own_sdk_would_send(server, provider, monkeypatch):
    sdk, prefix = pytest.importorskip(provider), provider.upper()
    for name, value in {"BASE_URL": server.url, "API_KEY": KEY, "CUSTOM_HEADERS": "X-Own: 1"}.items():
        monkeypatch.setenv(f"{prefix}_{name}", value)
    with sdk.Client() as client:
        resource = client.chat.completions if provider == "openai" else client.messages
        resource.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "hi"}])
    ask(f"{provider}:m,max_tokens=9")
    theirs, ours = (
        {name: value for name, value in call.headers.items() if not name.startswith(("x-stainless", "user-agent"))}
        for call in server.calls
    )
    assert (ours, server.calls[1].path, ours["x-own"]) == (theirs, server.calls[0].path, "1")
