"""Add a fixture that every later version must open: python scripts/make_fixture.py run|matrix|store NAME

It is made from made-up data by the real commands and server, and lands in tests/fixtures/KIND-VERSION/NAME. One that
exists is never replaced. Add one whenever a release changes what a run or the store holds.
"""

import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from textgauge.data.versions import MATRIX as MATRIX_FORMAT
from textgauge.data.versions import RUN as RUN_FORMAT
from textgauge.store.migrations import FORMAT as STORE_FORMAT

FIXTURES = Path(__file__).parents[1] / "tests/fixtures"

_SUITE = """format: textgauge.suite/1
test_suite: shop
version: 1.0.0
test_cases:
  - {id: hours, category: typical, input: hours, expected: Nine to five., tags: [facts]}
  - {id: price, category: typical, input: price, expected: 4.50, checks: [numeric], critical: true}
  - {id: größe, category: edge_case, input: größe, expected: 大 😀, tags: [facts, unicode]}
  - id: order
    input: order
    expected: {items: [tea]}
    checks: [json, {metric: hit@1, min: 1, expected: [d1]}]
  - {id: outage, input: outage, expected: Sorry.}
"""
_APP = """ANSWERS = {"hours": "Nine to five.", "price": "It is 4.50.", "größe": "小", "order": '{"items": ["tea"]}'}


def answer(prompt):
    manner, question = prompt.split()
    changed = {"price": "It is 5.", "größe": "大 😀"} if manner == "Brief:" else {}
    thought = "<think>Or ten?</think>" if question == "hours" else ""
    found = {"context": ["The menu."], "retrieved_ids": ["d1"], "input_tokens": 3, "output_tokens": 4}
    found |= {"reasoning": "They want tea."} if question == "order" else {}
    return {"output": thought + (ANSWERS | changed)[question], **found}
"""
_AGENT_SUITE = """test_suite: orders
tools: [{type: function, function: {name: get_order}}]
tool_results: {get_order: {state: open}}
test_cases:
  - id: cancel
    history: [{role: system, content: Be brief., name: house}]
    region: eu
    turns: [{user: Hello., expected: "Which order?"}, {user: A7, checks: [{tool_calls: [get_order]}]}]
  - id: haggler
    simulated_user: {goal: Haggle., max_turns: 1, model: "python:app:user"}
    checks: [{never_calls: get_order}]
"""
_AGENT = """

def agent(asked):
    said = asked if isinstance(asked, str) else asked[-1]["content"]
    known = {"input_tokens": 3, "output_tokens": 4, "cost": 0.25, "route": "north"}
    if said == "A7":
        return {"tool_calls": [{"name": "get_order", "arguments": {"id": said}}], "reasoning": "Look it up.", **known}
    return {"output": "Which order?" if said == "Hello." else "It is open.", **known}


def user(prompt):
    return "A7"
"""
_RUBRIC = "name: care\ncriteria:\n  tone: {scale: 1-5, weight: 3, levels: {1: rude, 5: warm}}\n  truth: {scale: 0-1}\n"
_RATINGS = """item,system,rater,tone,truth
1,old,ana,2,0
1,old,bé,3,0
1,new,ana,5,1
1,new,bé,4.5,1
2,old,ana,1,1
2,new,ana,4,0
"""
_STUDIES = {
    "care": (_RATINGS, "--rubric", "rubric.yaml"),
    "steps": ("item,rater,score\n1,ana,bad\n1,bé,good\n2,ana,fair\n", "--scale", "bad,fair,good"),
    "sheet": ("seg_id,line,score\n7,1,2\n9,2,4\n",),  # it names no rater, and has two keys
    "topics": ("item,rater,score\n1,ana,billing\n1,bé,配送\n",),
    "duel": ("item,rater,system_a,system_b,winner\n1,ana,old,new,right\n2,ana,new,old,left\n2,bé,old,new,tie\n",),
}
_EVENTS = [
    {"id": "a", "time": "2026-03-01T09:30:00.25Z", "user": "u1", "version": "v1", "model": "m", "latency": 0.5}
    | {"tokens": 12, "cost": 0.002, "tags": ["de", "web"], "input": "Größe?", "output": "大 😀", "thumbs": "up"},
    {"id": "b", "time": "2026-03-02T10:00:00Z", "version": "v2", "input": [{"role": "user", "content": "Hi"}]}
    | {"output": "", "rating": 4, "resolved": True},
    {"interaction_id": "a", "time": "2026-03-03T08:00:00Z", "user": "u1", "thumbs": "down", "comment": "Too big."},
    {"interaction_id": "unseen", "time": "2026-03-04T08:00:00Z", "rating": 2},
]
_ITEMS = """id,question,reference,context,model,output
q1,Größe?,Large.,The menu.,old,quality 2 小
q1,Größe?,Large.,The menu.,new,quality 5 大 😀
q2,Hours?,,,old,quality 3
q2,Hours?,,,new,quality 1
"""
_JUDGE = r"""import json, re


def judge(prompt):
    found = [int(each) for each in re.findall(r"quality (\d)", prompt)]
    if 1 in found:
        return "No idea."
    if '"winner"' in prompt:
        winner = "tie" if found[0] == found[-1] else "AB"[found[0] < found[-1]]
        return json.dumps({"reasoning": "Fuller.", "winner": winner})
    return json.dumps({"tone_reasoning": "As it says.", "tone": found[0]})
"""
_TONE = '{"name": "manner", "criteria": {"tone": {"scale": "1-5", "levels": {"1": "rude", "5": "warm"}}}}'


def _textgauge(folder: Path, *arguments: str, status: int = 0) -> None:
    done = subprocess.run([sys.executable, "-m", "textgauge", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"textgauge {' '.join(arguments)} exited {done.returncode}:\n{done.stderr}")


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


def _run(folder: Path) -> list[str]:
    """Two runs, in the second of which one case breaks and one is fixed. One ends in an error in both.

    A third, of an agent, is in a folder of its own.
    """
    _write(
        folder, {"suite.yaml": _SUITE, "app.py": _APP + _AGENT, "v1.txt": "Kind: {input}", "v2.txt": "Brief: {input}"}
    )
    run = ["run", "suite.yaml", "--model", "python:app:answer", "--repeats", "2", "--max-errors", "1", "--no-cache"]
    _textgauge(folder, *run, "--prompt", "v1.txt", "--save-baseline", "baseline.json", status=1)
    _textgauge(folder, *run, "--prompt", "v2.txt", "--baseline", "baseline.json", status=1)
    _write(folder, {"agent.yaml": _AGENT_SUITE})
    _textgauge(folder, "run", "agent.yaml", "--model", "python:app:agent", "--results", "agent-runs", status=1)
    return [
        "suite.yaml",
        "agent.yaml",
        "baseline.json",
        *(path.relative_to(folder).as_posix() for path in folder.glob("*/*/*") if path.name != ".gitignore"),
    ]


def _matrix(folder: Path) -> list[str]:
    """Two cells of a project, with their baseline."""
    project = "suites: suite.yaml\nmodels: {ours: 'python:app:answer,input_price=1,output_price=2'}\n"
    _write(folder, {"suite.yaml": _SUITE, "app.py": _APP, "v1.txt": "Kind: {input}", "v2.txt": "Brief: {input}"})
    _write(folder, {"textgauge.yaml": project + "prompts: [v1.txt, v2.txt]\nmax_errors: 1\n"})
    _textgauge(folder, "run", "--save-baseline", "baseline.json", status=1)
    stored = (path for path in folder.glob("results/**/*") if path.is_file())
    return [
        "textgauge.yaml",
        "baseline.json",
        *(path.relative_to(folder).as_posix() for path in stored if path.name != ".gitignore"),
    ]


def _round(http: httpx.Client, task: str) -> dict[str, str]:
    """Gives the links. Ana answers all, and Bé one item. Cy's link is withdrawn. The judge fails on one response."""

    def call(method: str, path: str, **request: Any) -> Any:
        answer = http.request(method, f"/api{path}", **request).raise_for_status()
        return answer.content and answer.json()

    plan = {"study": task, "task": task, "rubric": _TONE, "rater": ["Ana", "Bé", "Cy"], "overlap": 1}
    files = {"file": ("items.csv", _ITEMS.encode())}
    raters = call("POST", "/rate/studies", files=files, data=plan | {"instructions": "Be fair."})["raters"]
    links = {each["name"]: each["link"] for each in raters}
    for name, questions in (("Ana", ("Größe?", "Hours?")), ("Bé", ("Größe?",))):
        for item in (each for each in call("GET", links[name])["items"] if each["question"] in questions):
            first, last = (int(item["responses"][at].split()[1]) for at in (0, -1))
            answers = {"tone": first - (name == "Bé")} if task == "score" else {"winner": "ab"[first < last]}
            call("PUT", f"{links[name]}/items/{item['number']}", json={"answers": answers})
    call("DELETE", "/rate/link", params={"study": task, "rater": "Cy"})
    call("POST", "/rate/judge", json={"study": task})
    while call("GET", "/rate/study", params={"study": task})["judge"]["run"]["state"] == "running":
        time.sleep(0.1)
    return links


def _rounds(folder: Path, *options: str) -> None:
    """links.json has the links as the raters were sent them."""
    _write(folder, {"scripted.py": _JUDGE})
    serve = ["serve", "--host", "127.0.0.1", "--port", "0", "--model", "python:scripted:judge", *options]
    command = [sys.executable, "-m", "textgauge", *serve]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            ((address, token),) = re.findall(r"(http://\S+)\?token=(\S+)", server.stdout.readline())
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=120) as http:
                links = {task: _round(http, task) for task in ("score", "pick")}
                chat = [{"role": "user", "content": "Größe?"}, {"role": "assistant", "content": "大 😀"}]
                files = {"file": ("chats.jsonl", json.dumps({"id": "c1", "messages": chat}).encode())}
                plan = {"study": "chat", "rubric": '{"criteria": {"safe": "yes/no"}}', "raters": 1}
                (rater,) = http.post("/api/rate/studies", files=files, data=plan).raise_for_status().json()["raters"]
                http.put(f"/api{rater['link']}/items/1", json={"answers": {"safe": True}}).raise_for_status()
                links["chat"] = {rater["name"]: rater["link"]}
        finally:
            server.terminate()
    _write(folder, {"links.json": json.dumps(links, indent=2, ensure_ascii=False) + "\n"})


def _store(folder: Path) -> list[str]:
    store = ["--store", "store.sqlite3"]  # git ignores the usual name
    _write(folder, {"rubric.yaml": _RUBRIC, "events.jsonl": "".join(json.dumps(each) + "\n" for each in _EVENTS)})
    for study, (table, *options) in _STUDIES.items():
        _write(folder, {"table.csv": table})
        _textgauge(folder, "ratings", "import", "table.csv", "--study", study, *options, *store)
    _rounds(folder, *store)
    _textgauge(folder, "feedback", "import", "events.jsonl", "--higher-is-better", "resolved", *store)
    _textgauge(folder, "feedback", "delete", "--user", "gone", *store)
    with closing(sqlite3.connect(folder / "store.sqlite3")) as db:  # a fixture names no folder of its maker's
        db.executescript("UPDATE rater_files SET path = CAST('table.csv' AS BLOB) WHERE length(path); VACUUM")
    return ["links.json", *(path.name for path in folder.glob("store.sqlite3*"))]


def main(kind: str, name: str) -> None:
    make, format = {"run": (_run, RUN_FORMAT), "matrix": (_matrix, MATRIX_FORMAT), "store": (_store, STORE_FORMAT)}[
        kind
    ]
    target = FIXTURES / f"{kind}-{format.partition('/')[2]}" / name
    if target.exists():
        sys.exit(f"{target} exists, and stays as it is: give another name.")
    with TemporaryDirectory() as folder:
        for file in sorted(make(Path(folder))):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(folder, file), target / file)
            digest = hashlib.sha256((target / file).read_bytes()).hexdigest()
            with (FIXTURES / "SHA256SUMS").open("a", encoding="utf-8") as sums:
                sums.write(f"{digest}  {(target / file).relative_to(FIXTURES).as_posix()}\n")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("run", "matrix", "store"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
