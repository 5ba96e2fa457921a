"""A loopback server that speaks both providers' protocols, and fails as a test tells it to."""

import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

CUT = object()  # close the connection in the middle of the answer
HANG = object()  # say nothing until the server stops
TRICKLE = object()  # keep sending, and never finish


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Raw:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    held_open: bool = False  # the body is sent in small chunks, and never ended


def error(status, message="it failed", headers=None, **details):
    return Raw({"error": {"message": message, **details}}, status, headers or {})


def completion(content="fine", finish="stop", usage=(10, 5), message=None, **fields):
    counts = dict(zip(("prompt_tokens", "completion_tokens", "total_tokens"), usage, strict=False))
    choice = {"message": {"content": content, **(message or {})}, "finish_reason": finish}
    return Raw({"choices": [choice], "usage": counts, **fields})


def busy(status=429):
    return error(status, "try later", {"retry-after-ms": "1"})


@dataclass
class Says:
    text: str
    ending: str = "complete"

    def to(self, call):
        if call.path.partition("?")[0].endswith("/messages"):
            stop = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}[self.ending]
            usage = {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 5}
            content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": self.text}]
            return Raw({"type": "message", "content": content, "stop_reason": stop, "usage": usage})
        message = {"content": None, "refusal": self.text} if self.ending == "refused" else {"content": self.text}
        choice = {"message": message, "finish_reason": "length" if self.ending == "truncated" else "stop"}
        return Raw({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"]))
        body = dict(parse_qsl(sent.decode())) if "urlencoded" in self.headers["content-type"] else json.loads(sent)
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body, time.monotonic())
        self.server.calls.append(call)
        answer = self.server.script(call)
        if answer is TRICKLE:
            self._trickle()
            return
        if answer is HANG:
            self.server.stopping.wait()
        if answer is CUT or answer is HANG:
            self.wfile.write(b'HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n{"cho')
            self.close_connection = True
            return
        answer = Says(answer) if isinstance(answer, str) else answer
        self._send(answer.to(call) if isinstance(answer, Says) else answer)

    def do_GET(self):
        self.server.lookups.append({name.lower(): value for name, value in self.headers.items()})
        page = self.server.pages.get(self.path)
        self._send(Raw("", 404) if page is None else Raw(page))

    def _trickle(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
        try:
            while not self.server.stopping.wait(0.01):
                self.wfile.write(b": ping\n\n")
        except ConnectionError:
            self.server.hung_up.set()
        self.close_connection = True

    def _send(self, raw):
        content = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        if raw.held_open:
            self.send_header("content-type", raw.headers["content-type"])
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for piece in (content[start : start + 5] for start in range(0, len(content), 5)):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.server.stopping.wait()
            return
        for name, value in {"content-type": "application/json", "content-length": len(content), **raw.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # tests kill their clients
            super().handle()

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """`script` maps a call to a text, a `Says`, a `Raw`, CUT or HANG. At first it shouts the prompt back."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.pages = {}  # what a GET finds, by path
        self.lookups = []  # the headers of each GET
        self.hung_up = threading.Event()
        self.script = lambda call: call.prompt.upper()
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def model(self, provider="openai", options="", name="m"):
        return f"{provider}:{name},base_url={self.url}{'/v1' if provider == 'openai' else ''},{options}"

    def answer(self, *answers):
        """These in turn, and then the last one for ever."""
        waiting = list(answers)
        self.script = lambda call: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    @property
    def prompts(self):
        return [call.prompt for call in self.calls]

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()


def loopback_socket():
    """Bound but not listening: a port of the test's own at which connections are refused."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held
