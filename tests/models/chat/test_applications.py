"""The user's own code: a function, or an HTTP application."""

import asyncio
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest

from tests.models.scripted import CUT, HANG, Raw, busy, loopback_socket
from textgauge.errors import InputError, ModelError
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy

TOKEN = "app-0123456789abcdef"
CHAT = [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}]


def ask(model, request="hi", **policy):
    with Client(model, Policy(**policy)) as client:
        return client.ask(request)


@dataclass
class Passage:
    text: str


@pytest.mark.parametrize(
    ("returned", "text"),
    [("", ""), (3, "3"), ({"a": "é"}, '{"a": "é"}'), ({"output": [1]}, "[1]"), (np.float32(0.5), "0.5")],
)
def test_what_a_function_returns_becomes_text(returned, text):
    assert ask(lambda prompt: returned).text == text


def test_a_function_may_say_what_it_retrieved_and_spent():
    returned = {"output": "o", "context": [Passage("p")], "retrieved_ids": np.array([4]), "output_tokens": 2}
    reply = ask(lambda prompt: returned)
    assert (reply.context, reply.retrieved_ids, reply.output_tokens) == ([{"text": "p"}], [4], 2)


def test_a_function_gets_its_own_copy_of_several_messages():
    assert ask(lambda messages: messages.pop()["content"], Request(CHAT)).text == "u"
    assert len(CHAT) == 2


async def leaves(prompt):
    sys.exit(4)


async def cancels_itself(prompt):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda prompt: None, "no output"),
        (lambda prompt: object(), "neither text nor JSON"),
        (lambda prompt: 1 / 0, "ZeroDivisionError"),
        (lambda prompt: next(iter([])), "StopIteration"),
        (lambda prompt: sys.exit(4), "SystemExit"),
        (leaves, "SystemExit"),
        (cancels_itself, "CancelledError"),
    ],
)
def test_a_bug_fails_its_call_and_is_not_retried(function, words):
    reply = ask(function)
    assert (reply.status, words in reply.error, "attempts" in reply.error) == ("failed", True, False)


def test_a_connection_error_is_retried_and_a_key_in_it_is_hidden(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", TOKEN)

    def application(prompt):
        raise ConnectionResetError(f"with {TOKEN}")

    assert ask(application, retries=2).error == "ConnectionResetError: with [hidden] (3 attempts)"


def test_a_function_that_hangs_is_given_up_and_not_started_again():
    release = threading.Event()
    assert ask(lambda prompt: release.wait(), timeout=0.05).error == "timed out after 0.05 s"
    release.set()


def test_an_async_function_that_hangs_is_cancelled_and_retried():
    async def application(prompt):
        await asyncio.sleep(60)

    assert ask(application, timeout=0.05, retries=1).error == "timed out after 0.05 s (2 attempts)"


@pytest.mark.parametrize("spec", ["python:kiosk.bot:Bot.answer", "python:kiosk/bot.py:Bot.answer"])
def test_a_function_by_name(write, spec):
    write("kiosk/bot.py", "class Bot:\n    @staticmethod\n    async def answer(prompt):\n        return prompt * 2\n")
    assert ask(spec).text == "hihi"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("python:bot", "module:function"),
        ("python:nowhere:f", "No module named"),
        ("python:nowhere.py:f", "no such file"),
        ("python:bot:anser", 'did you mean "answer"'),
        ("python:bot:LIMIT", "not a function"),
        ("python:bot:pair", "one argument"),
        ("python:broken:f", "SyntaxError"),
    ],
)
def test_a_function_that_cannot_be_used(write, spec, words):
    write("bot.py", "LIMIT = 1\ndef answer(prompt): ...\ndef pair(a, b): ...\n")
    write("broken.py", "def f(:\n")
    with pytest.raises(InputError, match=words):
        Client(spec)


@pytest.mark.parametrize(
    ("answer", "text"), [({"output": "é"}, "é"), ("plain é", "plain é"), ('"quoted"', "quoted"), ("1.50", "1.50")]
)
def test_an_application_with_no_options(server, answer, text):
    server.answer(Raw(answer))
    assert ask(f"{server.url}/ask?a=1,2").text == text
    assert (server.calls[0].path, server.calls[0].body) == ("/ask?a=1,2", {"input": "hi"})


def test_a_body_template_paths_and_headers(server, write, monkeypatch):
    monkeypatch.setenv("APP", TOKEN)
    write("body.json", '{"q": "Q: {input}", "k": "{k}", "turns": "{messages}", "fixed": {"n": 1}}')
    server.answer(Raw({"data": [{"text": "yes"}], "sources": [{"id": 1, "text": TOKEN}, {"id": 2, "text": "b"}]}))
    paths = "reply=data[0].text,context=sources.*.text,retrieved_ids=sources.*.id"
    client = Client(f'{server.url},body=body.json,{paths},headers={{"Authorization": "Bearer ${{APP}}", "X-A": "b"}}')
    awkward = 'say "{k}",\n\\ then stop'
    reply = client.ask(Request([{"role": "user", "content": awkward}], fields={"k": 3}))
    assert (reply.text, reply.context, reply.retrieved_ids) == ("yes", ["[hidden]", "b"], [1, 2])
    turns = [{"role": "user", "content": awkward}]
    assert server.calls[0].body == {"q": f"Q: {awkward}", "k": 3, "turns": turns, "fixed": {"n": 1}}
    assert server.calls[0].headers["authorization"] == f"Bearer {TOKEN}"


def test_keys_that_a_shell_has_written_out_stay_out_of_the_signature(server, monkeypatch):
    signature = Client(f'{server.url}/?api_key={TOKEN}&v=2,headers={{"X-Api-Key": "{TOKEN}", "X-Shop": "a"}}').signature
    assert (TOKEN in signature, "v=2" in signature, '"X-Shop":"a"' in signature) == (False, True, True)
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    assert TOKEN not in Client(f'{server.url},body={{"q": "{{input}}", "login": {{"as": "{TOKEN}"}}}}').signature


@pytest.mark.parametrize("fault", [busy(), busy(503), CUT, HANG])
def test_an_application_is_retried(server, fault):
    server.answer(fault, Raw("fine"))
    assert ask(server.url, timeout=0.5).text == "fine"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Raw("who?", 401), "headers"),
        (Raw("", 404), "address"),
        (Raw("", 307, {"location": "/elsewhere"}), "redirects"),
        (Raw({"answer": "a"}), 'nothing at "output"'),
    ],
)
def test_an_application_that_is_set_up_wrongly_stops_the_run(server, answer, words):
    server.answer(answer)
    with pytest.raises(ModelError, match=words):
        ask(server.url)
    assert len(server.calls) == 1


def test_once_it_has_answered_a_403_is_one_requests_fault(server):
    server.answer(Raw("fine"), Raw("blocked", 403))
    client = Client(server.url)
    assert (client.ask("a").text, client.ask("b").error) == ("fine", "HTTP 403: blocked")


def test_what_cannot_be_sent_is_refused_before_a_call(server):
    with pytest.raises(ModelError, match="NOT_SET_HERE"):
        ask(f'{server.url},headers={{"A": "$NOT_SET_HERE"}}')
    with pytest.raises(InputError, match='did you mean "input"'):
        ask(f'{server.url},body={{"q": "{{inptu}}"}}')
    with pytest.raises(InputError, match="several messages"):
        ask(f'{server.url},body={{"q": "{{input}}"}}', Request(CHAT))
    with pytest.raises(InputError, match="no placeholder"):
        ask(f'{server.url},body={{"q": "input"}}')
    assert server.calls == []


def test_an_application_that_is_not_running():
    with loopback_socket() as held, pytest.raises(ModelError, match="cannot be reached"):
        ask(f"http://127.0.0.1:{held.getsockname()[1]}")


def test_a_variable_in_a_header_is_in_the_cache_key_unless_it_is_a_key(server, monkeypatch):
    server.script = lambda call: Raw({"output": call.headers["x-tenant"]})
    model = server.url + ',headers={"X-Tenant": "$TENANT", "Authorization": "Bearer $LOGIN", "X-App": "$APP_KEY"}'

    def asked(tenant, key):
        for name, value in {"TENANT": tenant, "LOGIN": key, "APP_KEY": key}.items():
            monkeypatch.setenv(name, value)
        reply = ask(model, app_version="1")
        return reply.text, reply.cached

    assert asked("north", TOKEN) == ("north", False)
    assert asked("south", TOKEN) == ("south", False)
    assert asked("north", "") == asked("north", TOKEN[::-1]) == ("north", True)
