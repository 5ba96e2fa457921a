"""Fixtures for whatever calls a model. Import them into a conftest.py."""

import os
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from scripts import install_chat_server
from tests.models.scripted import ScriptedServer, loopback_socket
from textgauge.models import caller

_STARTUP_SECONDS = 120


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No real key or address, a cache of the test's own, and no modules left from another test's folder."""
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "ANTHROPIC_", "AZURE_", "AWS_", "GOOGLE_", "GEMINI_", "OLLAMA_", "TEXTGAUGE_CACHE")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", ",".join(filter(None, ["127.0.0.1", os.environ.get("NO_PROXY")])))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(caller, "_FIRST_WAIT", 0.002)
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if Path(vars(sys.modules[name]).get("__file__") or "/").is_relative_to(tmp_path):
            del sys.modules[name]


@pytest.fixture
def server():
    scripted = ScriptedServer()
    yield scripted
    scripted.stop()


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The address of a real llama-server with SmolLM2, on one thread."""
    yield from _serve(tmp_path_factory)


@pytest.fixture(scope="session")
def llama_server_with_tools(tmp_path_factory):
    yield from _serve(tmp_path_factory, "--jinja", "--chat-template-file", Path(__file__).with_name("tools.jinja"))


def _serve(tmp_path_factory, *options):
    if not (install_chat_server.SERVER.exists() and install_chat_server.WEIGHTS.exists()):
        pytest.skip("llama-server is not installed: run scripts/install_chat_server.py")
    with loopback_socket() as held:
        port = held.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    command = [install_chat_server.SERVER, "-m", install_chat_server.WEIGHTS, "--host", "127.0.0.1", "--port", port]
    command += ["-c", 2048, "-np", 1, "-t", 1, "-tb", 1, "--offline", "--no-ui", *options]
    with log.open("wb") as file, subprocess.Popen(list(map(str, command)), stdout=file, stderr=file) as process:
        try:
            _wait_until_healthy(f"http://127.0.0.1:{port}", process, log)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _wait_until_healthy(url, process, log):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + _STARTUP_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), opener.open(f"{url}/health", timeout=5):
            return
        time.sleep(0.1)
    pytest.fail(f"llama-server did not start:\n{log.read_text()[-2000:]}")
