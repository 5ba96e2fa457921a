"""A whole run of 1,000 cases, from the suite's file to the stored report, against a bare loop on the SDK.

The server is another process, so its work counts for neither side.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import anthropic
import openai
import yaml

from benchmarks import instant_server
from benchmarks.harness import Peer, Race, Run
from textgauge import run_suite

_CASES = [
    {
        "id": f"case-{n}",
        "category": "typical",
        "input": f"where is order {n}?",
        "expected": f"WHERE IS ORDER {n + n % 2}?",
    }
    for n in range(1000)
]
_CONCURRENCY = 8


def bare_loop(provider: str, url: str) -> Run:
    async def ask(client: openai.AsyncOpenAI | anthropic.AsyncAnthropic, text: str) -> str:
        messages = [{"role": "user", "content": text}]
        if provider == "openai":
            return (await client.chat.completions.create(model="m", messages=messages)).choices[0].message.content
        return (await client.messages.create(model="m", messages=messages, max_tokens=100)).content[0].text

    async def loop() -> list[float]:
        cases = iter(_CASES)

        async def worker() -> int:
            return sum([await ask(client, case["input"]) == case["expected"] for case in cases])

        cls = openai.AsyncOpenAI if provider == "openai" else anthropic.AsyncAnthropic
        async with cls(base_url=url, api_key="local") as client:
            return [sum(await asyncio.gather(*(worker() for _ in range(_CONCURRENCY)))) / len(_CASES)]

    return lambda: asyncio.run(loop())


def whole_run(suite: Path, model: str, cache: Path | None) -> Run:
    """With no `cache`, each run starts an empty one and fills it."""

    def run() -> list[float]:
        folder = cache or tempfile.mkdtemp(dir=suite.parent)
        done = run_suite(suite, model, results=suite.with_name("results"), cache=folder, concurrency=_CONCURRENCY)
        return [done.report["overall"]["accuracy"]]

    return run


def of_provider(provider: str, url: str, folder: Path) -> Iterator[Race]:
    model, bare = f"{provider}:m,base_url={url}", bare_loop(provider, url)
    name = f"bare async {provider} loop"
    fresh = whole_run(folder / "suite.json", model, None)
    yield Race(f"1,000 cases on {provider}, CPU time", fresh, [Peer(name, bare, 1 / 2.5)], time.process_time)
    for kind in ("json", "yaml"):
        cached = whole_run(folder / f"suite.{kind}", model, folder / "cache")
        cached()
        yield Race(f"1,000 cached cases on {provider}, from {kind.upper()}", cached, [Peer(name, bare, 2)])


def races() -> Iterator[Race]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as name,
        subprocess.Popen([sys.executable, instant_server.__file__], **pipes) as server,
    ):
        folder, url = Path(name), f"http://127.0.0.1:{int(server.stdout.readline())}"
        (folder / "suite.json").write_text(json.dumps({"test_cases": _CASES}))
        (folder / "suite.yaml").write_text(yaml.safe_dump({"test_cases": _CASES}))
        yield from of_provider("openai", f"{url}/v1", folder)
        yield from of_provider("anthropic", url, folder)
