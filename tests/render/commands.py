"""A command for each kind of report, with its title and charts, and the files that they read."""

import json

import pytest

from textgauge.rubrics.loading import load_rubric

TEXTS = "texts.jsonl --systems model --by topic -m chrf"
COMMANDS = {
    f"score {TEXTS}": ("Scores", "chrf by system", "chrf by topic"),
    "score labels.csv --task classification -m accuracy -m ece": ("Scores", "Confusion matrix", "Reliability"),
    f"compare {TEXTS}": ("Comparison of systems", "b minus a", "chrf by topic: difference from a"),
    "calculate cat dog -r cat": ("Calculation", "Lengths, in words"),
    "explain -m rouge1 cat cat": ("Explanation of a score",),
    "run suite.json --outputs outputs.jsonl": (
        "Test run",
        *(f"Pass rate by {x}" for x in ("suite", "category", "tag")),
    ),
    "diff base.json base.json": ("Changes between two runs", "Change on the paired cases"),
    "ratings summary ratings.csv": ("Mean ratings", "clarity by system"),
    "ratings agreement ratings.csv": ("Agreement between raters", "Agreement by criterion"),
    "ratings rank votes.csv": ("Ranking from votes", "Bradley-Terry strength"),
    "ratings correlate ratings.csv --scores each.csv": ("Metrics against ratings", "Correlation with clarity"),
    "judge calibrate judged.csv --human ratings.csv": ("Calibration of the judge", "Confusion, clarity"),
    "judge pairwise votes.csv": ("The judge's preferences", "Win rates"),
    "judge grade answers.jsonl --model python:same:reply": ("The judge's grades", "of answers"),
    "judge audit pairs.jsonl --model python:first:reply": ("Audit of the judge", "biases"),
    "feedback report": ("Production feedback", "thumbs up % by version", "thumbs up % by day", "v2 minus v1"),
}


@pytest.fixture
def files(cli, write):
    each = range(24)
    texts = [
        {"id": n, "model": model, "topic": n % 2, "output": "one two three"[n % step :], "gold": "one two three"}
        for model, step in (("a", 7), ("b", 3))
        for n in each
    ]
    write("texts.jsonl", texts)
    write("labels.csv", ["gold,pred,p0,p1", *(f"{n % 2},{int(n > 12)},{1 - n / 25},{n / 25}" for n in each)])
    cases = [{"id": n, "input": f"hi {n}", "expected": "yes", "category": "ab"[n % 2], "tags": ["t"]} for n in each]
    write("suite.json", json.dumps({"test_cases": cases}))
    write("outputs.jsonl", [{"id": n, "output": "yes" if n % 5 else "no"} for n in each])
    for name, raters in (("ratings.csv", (1, 2, 3)), ("judged.csv", (4,))):
        rows = (f"{n},{s},r{r},clarity,{1 + (n + (n * r % 3 == 1)) % 5}" for n in each for s in "ab" for r in raters)
        write(name, ["item,system,rater,criterion,score", *rows])
    write("each.csv", ["item,system,bleu", *(f"{n},{s},{n % 5 + n % 3}" for n in each for s in "ab")])
    write("votes.csv", ["item,system_a,system_b,rater,winner", *(f"{n},x,y,r,{'AAB'[n % 3]}" for n in each)])
    votes = (f"{n},{a},{b},r,{'AAB'[(n + n // 5 * (a == 'x')) % 3]}" for n in range(23) for a, b in ("xy", "xz", "zy"))
    write("three.csv", ["item,system_a,system_b,rater,winner", *votes])
    write("pairs.jsonl", [{"question": f"q{n}", "response_a": f"a{n}", "response_b": f"b{n}"} for n in range(8)])
    write("first.py", ["def reply(prompt):", """    return '{"reasoning": "", "winner": "A", "confidence": "low"}'"""])
    write("answers.jsonl", [{"question": f"q{n}", "response": f"a{n}", "topic": n % 2} for n in range(6)])
    grade = {
        key: 4 if key == name else "" for name in load_rubric("quality").names for key in (f"{name}_reasoning", name)
    }
    reply = json.dumps(grade | {"summary": ""})
    write("judged.jsonl", [{"response": f"q{n}", "label": n % 3 > 0} for n in range(40)])
    write("strict.py", ["def reply(prompt):", """    return '{"pass": %s}' % str("q1" in str(prompt)).lower()"""])
    write("same.py", ["def reply(prompt):", f"    return {reply!r}.replace('4', '1' if 'q1' in str(prompt) else '4')"])
    events = [
        {"id": n, "time": f"2026-03-0{1 + n // 5}T10:00Z", "version": f"v{1 + n % 2}", "thumbs": n % 3 > 0}
        for n in each
    ]
    cli("feedback", "import", write("events.jsonl", events))
    cli("run", "suite.json", "--outputs", "outputs.jsonl", "--save-baseline", "base.json")
    write("others.jsonl", [{"id": n, "output": "yes" if n % 3 else "no"} for n in each])
    cli("run", "suite.json", "--outputs", "others.jsonl", "--save-baseline", "other.json")
