"""Where keys go. Every address here is a loopback server of the test's own."""

import json
from pathlib import Path

import pytest

import textgauge as tg
from tests.judge.scripted import grade_reply
from tests.models.scripted import Raw, ScriptedServer, error
from textgauge.models.client import Client
from textgauge.models.spec import provider_of

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def secrets(monkeypatch, isolated):
    for vendor in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "AUTH_TOKEN", "ADMIN_KEY"):
            monkeypatch.setenv(f"{vendor}_{name}", f"vendor-{name.lower()}")
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Team: vendor-team\nUser-Agent: vendor-agent")
    monkeypatch.setenv("MINE", "my-own-key")


@pytest.fixture
def other():
    second = ScriptedServer()
    yield second
    second.stop()


def ask(model):
    with Client(model) as client:
        return client.ask("hi")


def sent(server):
    return json.dumps([*server.lookups, *(call.headers for call in server.calls)])


@both
@pytest.mark.parametrize("options", ["", "api_key_env=MINE"])
def test_another_address_gets_nothing_of_the_vendors(server, other, monkeypatch, provider, options):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", other.url)
    assert ask(server.model(provider, options)).complete
    assert ("vendor-" in sent(server), "my-own-key" in sent(server)) == (False, bool(options))


@both
def test_the_address_in_the_vendors_variable_gets_them(server, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url + ("/v1/" if provider == "openai" else ""))
    ask(server.model(provider))
    assert ("vendor-api_key" in sent(server), server.calls[0].headers["x-team"]) == (True, "vendor-team")


@pytest.mark.parametrize(
    ("address", "gets"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
    ],
)
def test_who_the_vendor_is(address, gets):
    assert bool(provider_of(f"openai:m,base_url={address}").key()) == gets  # nothing is sent


def test_a_401_says_why_no_key_was_sent(server):
    server.answer(error(401))
    with pytest.raises(tg.ModelError, match=r"no key was sent.*api_key_env"):
        ask(server.model())


@both
def test_no_redirect_is_followed(server, other, provider):
    server.answer(Raw("", 307, {"location": other.url + "/v1/chat/completions"}))
    with pytest.raises(tg.ModelError, match="redirects"):
        ask(server.model(provider, "api_key_env=MINE"))
    assert other.calls == []


@pytest.mark.parametrize("provider", ["openai", "anthropic", None])
def test_loopback_goes_through_no_proxy(server, other, monkeypatch, provider):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    server.answer("fine" if provider else Raw("fine"))
    assert ask(server.model(provider) if provider else server.url).text == "fine"
    assert (other.calls, other.lookups) == ([], [])


def judged_by(model):
    check = {"metric": f"judge:model={json.dumps(model)}", "min": 3}
    return {"test_cases": [{"id": 1, "input": "q", "checks": [check]}]}


@pytest.mark.parametrize("kind", ["sdk", "header"])
def test_a_suite_file_alone_sends_no_secret(server, other, write, cli, kind):
    server.answer(grade_reply(5) if kind == "sdk" else Raw({"output": grade_reply(5)}))
    model = server.model(options="api_key_env=MINE") if kind == "sdk" else server.url + ',headers={"X-A": "$MINE"}'
    command = ["run", write("s.json", json.dumps(judged_by(model))), "--model", "python:string:capwords"]
    for pairs in ([], [f"MINE={other.url}"], [f"MINE={server.url[:-1]}"], [f"YOURS={server.url}"]):
        refused = cli(*command, *(word for pair in pairs for word in ("--send-key", pair)))
        assert (refused.status, f"--send-key MINE={server.url}" in refused.err, sent(server)) == (2, True, "[]")
    assert (cli(*command, "--send-key", f"MINE={server.url}").status, "my-own-key" in sent(server)) == (0, True)


@pytest.mark.parametrize("option", ["extra", "headers"])
def test_a_suite_file_alone_sends_no_file(server, write, option):
    write("login.json", '{"token": "mine"}')
    model = server.model(options="extra=login.json") if option == "extra" else f"{server.url},headers=login.json"
    with pytest.raises(tg.InputError, match=r"would send login\.json"):
        tg.run_suite(write("s.json", json.dumps(judged_by(model))), str)
    assert server.calls == []


def test_the_caller_can_pair_them_in_the_model_or_in_a_suite_of_its_own(server, write):
    server.answer(grade_reply(5))
    model = server.model(options="api_key_env=MINE")
    path = write("s.json", json.dumps(judged_by(model)))
    assert tg.run_suite(path, model).passed
    assert tg.run_suite(path, str, send_key={"MINE": server.url}).passed
    assert tg.run_suite(judged_by(model), str).passed


@pytest.mark.parametrize("kind", ["prompt", "rubric", "body", "cases"])
@pytest.mark.parametrize("file", ["../outside.json", ".hidden/file.json", "link.json", "mine.json"])
def test_a_suite_file_alone_sends_only_the_open_files_of_its_project(server, tmp_path, monkeypatch, kind, file):
    (tmp_path / "project/.hidden").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    if file == "link.json":
        Path(file).symlink_to("../outside.json")
    contents = {
        "prompt": "PRIVATE {response}",
        "rubric": {"criteria": {"tone": "PRIVATE"}},
        "body": {"input": "{input}", "note": "PRIVATE"},
        "cases": [{"id": 1, "input": "PRIVATE"}],
    }
    Path(file).write_text(json.dumps(contents[kind]), "utf-8")
    model = server.url + (f",body={file}" if kind == "body" else "")
    spec = f"judge:model={json.dumps(model)}" + (f",{kind}={file}" if kind in ("prompt", "rubric") else "")
    cases = file if kind == "cases" else [{"id": 1, "input": "q"}]
    Path("s.json").write_text(json.dumps({"checks": [{"metric": spec, "min": 3}], "test_cases": cases}), "utf-8")
    server.answer(Raw({"output": "no verdict"}))
    allowed = {}
    if file != "mine.json":
        with pytest.raises(tg.InputError, match=f"would send {file} to {server.url}"):
            tg.run_suite("s.json", str)
        assert server.calls == []
        allowed = {file: server.url}
    tg.run_suite("s.json", str, send_key=allowed)
    assert "PRIVATE" in json.dumps(server.calls[0].body)
