import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import UploadFile

from tests.web.server import MARKUP
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.guard import MAX_BODY
from textgauge.web.problems import ForbiddenError
from textgauge.web.responses import Body
from textgauge.web.server import create_app
from textgauge.web.settings import Settings, Ticket, kept_token, token_file
from textgauge.web.workbench import slow

TOKEN = "0123456789abcdefghij"


class Echo(Body):
    text: str


def with_echo(http):
    @http.app.post("/api/echo")
    def echo(body: Echo):
        return {"length": len(body.text)}

    @http.app.post("/api/take")
    def take(file: UploadFile):
        return {"length": file.size}

    return http


def test_the_page_of_the_api_lists_every_route(client):
    http = client()
    page = http.get("/api").text
    operations = [
        (path, operation)
        for path, by in http.get("/api/openapi.json").json()["paths"].items()
        for operation in by.values()
    ]
    assert operations
    assert [
        path for path, operation in operations if f"<code>{path}</code>" not in page or not operation.get("description")
    ] == []


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1:8000", 200),
        ("LOCALHOST:1", 200),
        ("[::1]:8000", 200),
        ("other.example", 403),
        ("127.0.0.1.other.example", 403),
        ("other.example@localhost", 403),
        ("192.0.2.1", 403),
        ("[", 403),
        ("", 403),
    ],
)
def test_host(client, host, status):
    assert client().get("/api/metrics", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_origin(client, headers, status):
    assert with_echo(client()).post("/api/echo", json={"text": ""}, headers=headers).status_code == status


def test_another_site_may_link_to_a_page(client):
    assert client().get("/api", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


@pytest.mark.parametrize("settings", [{"host": "192.0.2.1"}, {"names": ["proxy.example"]}])
def test_a_server_that_others_can_reach_has_no_open_page(client, settings):
    assert client(**settings).get("/", headers={"Authorization": ""}).status_code == 401


def test_on_loopback_only_the_calculator_and_the_lessons_are_open(client):
    http = with_echo(client())
    del http.headers["Authorization"]
    paths = http.get("/api/openapi.json").json()["paths"]
    calls = [(method, path) for path, by in paths.items() if not path.startswith("/api/rater/") for method in by]
    calls += [("get", page) for page in ("/", "/learn", "/datasets", "/runs", "/rate", "/rate/study", "/feedback")]
    for method, path in calls:
        is_open = path in ("/", "/learn", "/api/metrics") or path.startswith(("/api/calculator", "/api/learn/"))
        assert (http.request(method, path).status_code == 401) == (not is_open or path == "/api/learn/grade"), path


def test_the_calculator_runs_a_model_only_with_the_token(client, tmp_path):
    (tmp_path / "paid.py").write_text("def judge(prompt):\n    open('called', 'w').close()\n    return 'Hm.'\n")
    http = client(metrics=["judge:model=python:paid.py:judge"])
    form = {"candidates": ["a"], "references": ["a"], "metrics": ["rouge1", "JUDGE"]}
    pair = {"candidate": "a", "references": ["a"], "metric": "judge"}
    for route, body in (("", form), ("/export?format=json", form), ("/explain", pair)):
        assert http.post(f"/api/calculator{route}", json=body, headers={"Authorization": ""}).status_code == 401
    assert not (tmp_path / "called").exists()
    http.post("/api/calculator/explain", json=pair)
    assert (tmp_path / "called").exists()


def test_the_token_is_kept_in_a_private_file_and_replaced_once_others_could_read_it(tmp_path):
    path = token_file(str(tmp_path / "store.db"))
    token = kept_token(path)
    assert (kept_token(path), path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (token, 0o600, 0o700)
    path.chmod(0o644)
    assert kept_token(path) != token
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_ticket_is_only_for_a_connection_of_this_user(tmp_path, monkeypatch):
    row = "0: 0100007F:{:04X} 0100007F:1F40 01 0:0 0:0 0 {} 0 1\n".format
    (tmp_path / "tcp").write_text("heading\n" + row(50_000, os.getuid() + 1) + row(50_001, os.getuid()))
    monkeypatch.setattr("textgauge.web.settings._SOCKET_TABLES", [tmp_path / "tcp"])
    ticket = Ticket()
    tries = [(ticket.code, 50_000), (ticket.code, 50_002), ("é", 50_001), (ticket.code, 50_001), (ticket.code, 50_001)]
    assert [ticket.redeem(code, port, 8000) for code, port in tries] == [False, False, False, True, False]


def test_every_route_but_a_raters_needs_the_token(client):
    http = client(token=TOKEN)
    paths = http.get("/api/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()["paths"]
    calls = [(method, path) for path, by in paths.items() if not path.startswith("/api/rater/") for method in by]
    for method, path in [*calls, ("get", "/"), ("get", "/api"), ("get", "/api/openapi.json")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}):
            assert http.request(method, path, headers=headers).status_code == 401, path
    assert http.get("/static/workbench.css").status_code == 200


def test_the_link_trades_its_token_for_a_cookie(client):
    http = client(token=TOKEN)
    assert "not this server" in http.get("/api?token=wrong").text
    answer = http.get(f"/api?token={TOKEN}&x=1")
    assert (answer.status_code, str(answer.url)) == (200, "http://127.0.0.1:8000/api?x=1")
    assert "HttpOnly" in answer.history[0].headers["set-cookie"]
    assert http.get("/api/metrics").status_code == 200


@pytest.fixture(scope="module")
def server(serve):
    return serve("--allow-host", "proxy.example")


def test_a_proxy_name_gets_a_token_at_the_start(server):
    headers = {"Host": "proxy.example", "Origin": "https://proxy.example"}
    assert server.http.get("/api/metrics", headers=headers).status_code == 401
    headers["Authorization"] = f"Bearer {server.link.partition('token=')[2]}"
    assert server.http.get("/api/metrics", headers=headers).status_code == 200


def test_ctrl_c_does_not_wait_for_a_slow_request(serve, tmp_path):
    judge = "import time\n\ndef answer(prompt):\n    print('asked', flush=True)\n    time.sleep(600)\n"
    (tmp_path / "judge.py").write_text(judge)
    server = serve("--model", "python:judge.py:answer", folder=tmp_path)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(server.http.post, "/api/learn/grade", json={"response": "a"})
        assert server.process.stdout.readline() == "asked\n"
        assert server.http.get("/learn").status_code == 200
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 130
        assert isinstance(slow.exception(), httpx.TransportError)
    assert "Traceback" not in server.log


def test_a_port_in_use_is_a_clear_error(server, cli):
    assert "another --port" in cli("serve", "--port", server.port).error


def test_head_is_get_without_the_body(server):
    assert server.http.head("/learn").status_code == 401
    headers = {"Authorization": f"Bearer {server.link.partition('token=')[2]}"}
    head, get = (server.http.request(method, "/learn", headers=headers) for method in ("HEAD", "GET"))
    assert (head.status_code, head.content, int(head.headers["content-length"])) == (200, b"", len(get.content))
    assert server.http.head("/api/calculator", headers=headers).headers["allow"] == "POST"


@pytest.mark.parametrize("flags", [["--model", "nothing"], ["-m", "blue"], ["--token", ""], ["--store", "text.txt"]])
def test_a_mistake_shows_at_the_start(cli, write, flags):
    write("text.txt", "not a store " * 20)
    assert "fix:" in cli("serve", "--port", 0, *flags).error


def test_oversized_input_is_refused(client):
    http = with_echo(client(max_upload=3 * MAX_BODY))
    large = b'{"text": "' + b"a" * MAX_BODY + b'"}'
    json = {"Content-Type": "application/json"}
    for content in (large, iter([large])):  # with its length declared, and without
        answer = http.post("/api/echo", content=content, headers=json)
        assert (answer.status_code, "limit of 2 MB" in answer.json()["error"]["cause"]) == (413, True)
    assert http.post("/api/take", files={"file": large}).json() == {"length": len(large)}
    fix = http.post("/api/take", files={"file": large * 3}).json()["error"]["fix"]
    assert fix.endswith("ask for the server to be started with a larger limit.")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"{", "not valid JSON"),
        (b'{"text": 1}', "it must be text, not 1"),
        (b'{"text": "", "txet": ""}', "no such setting"),
        (b'{"text": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
    ],
)
def test_a_bad_body_is_refused_in_the_usual_shape(client, content, said):
    answer = with_echo(client()).post("/api/echo", content=content, headers={"Content-Type": "application/json"})
    assert answer.status_code == 422
    assert said in answer.text
    assert set(answer.json()["error"]) == {"cause", "place", "fix"}


def test_a_refusal_shows_text_as_text(client):
    assert "<img src=x" not in client().get("/", headers={"Host": MARKUP}).text


def test_slow_requests_leave_room_for_the_others(tmp_path):
    app, release = create_app(Settings(store=str(tmp_path / "s.db"), token=TOKEN)), threading.Event()

    @app.get("/api/slow", dependencies=[slow("test")])
    def wait():
        return release.wait(60)

    async def crowd():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as http:
            http.headers["Authorization"] = f"Bearer {TOKEN}"
            calls = [asyncio.create_task(http.get("/api/slow")) for _ in range(60)]
            await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
            quick = await http.get("/api/metrics")
            release.set()
            return quick, await asyncio.gather(*calls)

    quick, answers = asyncio.run(crowd())
    assert quick.status_code == 200
    assert [response.json() for response in answers if response.status_code != 503] == [True] * 10


@pytest.mark.parametrize(
    "spec",
    [
        "rouge1:stopwords=words.txt",
        'ROUGE1:StopWords="words.txt"',
        "bleu:tokenize=spm,spm-model=model.spm",
        "bertscore:model=some/model",
        "bertscore:rescale=baseline.tsv",
        "bertscore:trust_remote_code=true",
        "bertscore:revision=main",
        "perplexity:train=corpus.txt",
        "judge:model=python:app:answer",
        'judge:model=["http://127.0.0.1:1/"]',
        "judge:rubric=rubric.yaml",
    ],
)
def test_a_request_cannot_name_what_is_on_the_server(spec):
    with pytest.raises(ForbiddenError, match="serve --metric"):
        AllowedMetrics().spec(spec)


@pytest.mark.parametrize(
    "spec",
    ["ndcg@10", 'rouge1:stopwords=["a"],part=recall', "rougeL:stopwords=english", "bleu:tokenize=zh,spm_model=none"],
)
def test_other_options_pass(spec):
    assert AllowedMetrics().spec(spec) == spec


def test_an_offered_metric_brings_its_file(tmp_path):
    (words := tmp_path / "words.txt").write_text("the\n")
    allowed = AllowedMetrics([f"rouge1:stopwords={words}"])
    assert allowed.spec("rouge1") == allowed.spec(f"rouge1:stopwords={words}") == f"rouge1:stopwords={words}"
    assert allowed.spec("rouge1:stem=true") == f"rouge1:stopwords={words},stem=true"
    assert allowed.spec("rouge1:stopwords=english") == "rouge1:stopwords=english"
    for spec in (f"rouge2:stopwords={words}", "rouge1:stopwords=other.txt"):
        with pytest.raises(ForbiddenError):
            allowed.spec(spec)
