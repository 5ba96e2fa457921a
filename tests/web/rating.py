"""What the tests of the Rate page share."""

import csv
import io
import json
import time

SYSTEMS = {"zebra-large": 5, "yak-medium": 3, "xerus-small": 1}  # and how good each is

# Reads the quality that `rows` writes into each response. It is held back while there is a file called "hold".
JUDGE = r"""
import json, pathlib, re, time

def judge(prompt):
    while pathlib.Path("hold").exists() and len(pathlib.Path("calls").read_text()) >= 8:
        time.sleep(0.02)
    with open("calls", "a") as calls:
        calls.write(".")
    if "Question 2?" in prompt and pathlib.Path("broken").exists():
        return "<img src=x onerror=window.injected=1>"
    found = [int(digit) for digit in re.findall(r"quality (\d)", prompt)]
    if '"winner"' in prompt:
        return json.dumps({"winner": "tie" if found[0] == found[-1] else "AB"[found[0] < found[-1]]})
    return json.dumps(dict.fromkeys(["accuracy", "relevance", "clarity", "completeness", "tone"], found[0]))

def lax(prompt):
    while pathlib.Path("hang").exists():
        time.sleep(0.02)
    with open("prompts", "a") as prompts:
        prompts.write(json.dumps(prompt) + "\n")
    caught = "quality 1" in prompt or (pathlib.Path("corrected").exists() and "quality 3" in prompt)
    scores = dict.fromkeys(["accuracy", "relevance", "clarity", "completeness", "tone"], 5)
    return json.dumps({"safe_reasoning": "<b>Looks fine.</b>", "safe": not caught, "winner": "A", **scores})

def first(prompt):
    return '{"winner": "A"}'
"""
SAFE = '{"criteria": {"safe": "yes/no"}}'
TONE = '{"criteria": ["tone"]}'


def with_judge(folder):
    (folder / "scripted.py").write_text(JUDGE)
    (folder / "calls").write_text("")
    return "python:scripted:judge"


def rows(n):
    return [
        {"id": f"case-{item}", "question": f"Question {item}?", "model": system, "output": f"Of quality {quality}."}
        for item in range(1, n + 1)
        for system, quality in SYSTEMS.items()
    ]


def conversation(n, answer="Of quality 5."):
    call = {"id": "toolu_1", "type": "function", "function": {"name": "get_order", "arguments": f'{{"id": {n}}}'}}
    return [
        {"role": "user", "content": f"Where is order {n}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "toolu_1", "content": '{"status": "sent"}'},
        {"role": "assistant", "content": answer},
    ]


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()


def upload(http, route, content, name="items.csv", **form):
    content = content if isinstance(content, bytes) else as_csv(content)
    return http.post(f"/api/rate/{route}", files={"file": (name, content)}, data=form)


def start(http, records, name="items.csv", **form):
    answer = upload(http, "studies", records, name, **{"study": "pilot", "rater": ["Ana", "Ben"], **form})
    assert answer.status_code == 201, answer.text
    return answer.json()


def status(http, study="pilot"):
    return http.get("/api/rate/study", params={"study": study}).json()


def sheet(http, rater):
    return http.get(f"/api{rater['link']}").json()


def put(http, rater, number, **answers):
    return http.put(f"/api{rater['link']}/items/{number}", json={"answers": answers})


def quality(text):
    return int(text[-2])


def rate(http, rater, most=None, off=0):
    """By the quality that is written in each response; `off` by a point on every third."""
    own = sheet(http, rater)
    for item in own["items"][:most]:
        scores = list(map(quality, item["responses"]))
        if own["task"] == "pick":
            answers = {"winner": "ab"[scores[0] < scores[1]]}
        else:
            answers = {
                criterion["name"]: max(scores[0] - off * (item["number"] % 3 == 0), 1) for criterion in own["criteria"]
            }
        assert put(http, rater, item["number"], **answers).status_code == 204


def wait_for_judge(http, until=lambda run: run["state"] != "running", study="pilot"):
    deadline = time.monotonic() + 120
    while not until(run := status(http, study)["judge"]["run"]):
        assert time.monotonic() < deadline, run
        time.sleep(0.05)
    return run


def result(http, part, study="pilot"):
    return http.get("/api/rate/results", params={"study": study, "part": part}).json()


def export(http, table, format="csv", study="pilot"):
    answer = http.get("/api/rate/export", params={"study": study, "table": table, "format": format})
    assert answer.status_code == 200, answer.text
    return answer
