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
from functools import partial
from pathlib import Path

import anthropic
import openai
import yaml

from benchmarks import instant_server
from benchmarks.harness import Peer, Race, Run, measured_command
from textgauge import run_suite


def case_number(n: int, wrong: bool) -> dict:
    texts = {"input": f"where is order {n}?", "expected": f"WHERE IS ORDER {n + wrong}?"}
    return {"id": f"case-{n}", "category": "typical", **texts}


_CASES = [case_number(n, wrong=n % 2 == 1) for n in range(1000)]
_AGENT_CASES = _CASES[:200]
_MANY, _MOST_MEGABYTES = 100_000, 400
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


def get_order(id: str) -> dict:
    return {"id": id, "state": "open"}


def cancel_order(id: str) -> str:
    return f"{id} is cancelled"


_FUNCTIONS = {function.__name__: function for function in (get_order, cancel_order)}
_PARAMETERS = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
_TOOLS = [{"type": "function", "function": {"name": name, "parameters": _PARAMETERS}} for name in _FUNCTIONS]


def bare_agent(url: str) -> Run:
    async def ask(client: openai.AsyncOpenAI, text: str) -> str:
        messages = [{"role": "user", "content": text}]
        while True:
            message = (
                (await client.chat.completions.create(model="m", messages=messages, tools=_TOOLS)).choices[0].message
            )
            if not message.tool_calls:
                return message.content
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                result = _FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})

    async def loop() -> list[float]:
        cases = iter(_AGENT_CASES)

        async def worker() -> int:
            return sum([await ask(client, case["input"]) == case["expected"] for case in cases])

        async with openai.AsyncOpenAI(base_url=url, api_key="local") as client:
            return [sum(await asyncio.gather(*(worker() for _ in range(_CONCURRENCY)))) / len(_AGENT_CASES)]

    return lambda: asyncio.run(loop())


def of_an_agent(url: str, folder: Path) -> Race:
    suite = {"tools": _TOOLS, "tool_results": f"python:{__name__}", "test_cases": _AGENT_CASES}
    (folder / "agent.json").write_text(json.dumps(suite))
    ours = whole_run(folder / "agent.json", f"openai:m,base_url={url}", None)
    peer = Peer("bare async openai loop", bare_agent(url), 1 / 2)
    return Race(f"{len(_AGENT_CASES)} three-step agent cases, CPU time", ours, [peer], time.process_time)


def of_many_cases(url: str, folder: Path) -> Iterator[Race]:
    """The whole command, for its peak memory. The first run of each size fills its cache, and the second reads it."""
    peaks: list[float] = []

    def run(size: int) -> list[float]:
        suite = folder / f"{size}.jsonl"
        with suite.open("w") as file:
            file.writelines(json.dumps(case_number(n, wrong=n % 10 == 0)) + "\n" for n in range(size))
        options = ["--model", f"openai:m,base_url={url}", "--min-pass-rate", 0, "--format", "json"]
        kept = ["--results", folder / "many", "--cache", folder / f"{size}-cache"]
        printed, _, peak = measured_command("run", suite, *options, *kept)
        peaks.append(peak)
        return [json.loads(printed)["overall"]["accuracy"]]

    tenth = Peer("a tenth of the cases", partial(run, _MANY // 10))
    yield Race(f"{_MANY:,} single-turn cases, cached", partial(run, _MANY), [tenth], seconds=0)
    if peaks:
        verdict = "met" if max(peaks) < _MOST_MEGABYTES else "MISSED"
        print(f"    peak memory, fresh or cached: {max(peaks):.0f} MB, target {_MOST_MEGABYTES} MB {verdict}")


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
        yield of_an_agent(f"{url}/v1", folder)
        yield from of_many_cases(f"{url}/v1", folder)
