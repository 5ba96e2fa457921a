"""The commands write HTML and PDF with their charts and warnings, and without secrets."""

import io
import json
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
from pypdf import PdfReader

import textgauge as tg
from tests.models.scripted import error
from tests.render.reading import pages_of, text_of
from textgauge.render.blocks import Bars, Heading, Heatmap, Highlighted, Lines, Number, Series, Table, Verdict
from textgauge.render.html.document import write_html
from textgauge.rubrics.loading import load_rubric
from textgauge.web.exports import report_file

MARKUP = '</style></title><img src=x onerror="window.injected=1"><script>window.injected=1</script>'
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
    write("pairs.jsonl", [{"question": f"q{n}", "response_a": f"a{n}", "response_b": f"b{n}"} for n in range(8)])
    write("first.py", ["def reply(prompt):", """    return '{"reasoning": "", "winner": "A", "confidence": "low"}'"""])
    write("answers.jsonl", [{"question": f"q{n}", "response": f"a{n}"} for n in range(4)])
    grade = {
        key: 4 if key == name else "" for name in load_rubric("quality").names for key in (f"{name}_reasoning", name)
    }
    write("same.py", ["def reply(prompt):", f"    return {json.dumps(grade | {'summary': ''})!r}"])
    events = [
        {"id": n, "time": f"2026-03-0{1 + n // 5}T10:00Z", "version": f"v{1 + n % 2}", "thumbs": n % 3 > 0}
        for n in each
    ]
    cli("feedback", "import", write("events.jsonl", events))
    cli("run", "suite.json", "--outputs", "outputs.jsonl", "--save-baseline", "base.json")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command(cli, command):
    title, *charts = COMMANDS[command]
    plain, *others = (cli(*command.split(), "-o", f"out.{suffix}") for suffix in ("txt", "html", "pdf"))
    assert plain.status in (0, 1), plain.err
    assert [each.status for each in others] == [plain.status] * 2
    page, pdf = Path("out.html").read_text(), text_of(Path("out.pdf").read_bytes())
    drawn = re.findall(r'<svg class="wide"[^>]* aria-label="(.*?)"', page)
    assert f"<title>{title}</title>" in page
    assert pdf.startswith(title)
    for chart in charts:
        assert any(each.endswith(chart) for each in drawn), drawn
        assert chart in pdf
    for figure in re.findall(r"\[[-+\d.]+, [-+\d.]+\]", Path("out.txt").read_text()):
        assert figure in page
        assert figure in pdf
    for warning in re.findall("warning: (.*)", others[0].err):
        assert warning in unescape(page)
        assert "".join(warning.split()) in pdf.replace(" ", "")


@pytest.mark.usefixtures("files")
def test_a_file_has_the_warnings_of_its_own_command(cli):
    assert "warning: " in cli("compare", *TEXTS.split(), "-f", "html").err
    assert '<ul class="warnings">' in cli("compare", *TEXTS.split(), "-f", "html").out
    assert '<ul class="warnings">' not in cli("explain", "-m", "rouge1", "cat", "cat", "-f", "html").out


@pytest.mark.usefixtures("files")
def test_a_gate_comes_first(cli):
    for suffix in ("html", "pdf"):
        assert cli("run", "suite.json", "--outputs", "outputs.jsonl", "-o", f"out.{suffix}").status == 1
    assert '<main class="report"><p class="verdict failed">The gate failed\n5 cases' in Path("out.html").read_text()
    assert pages_of(Path("out.pdf").read_bytes())[0].splitlines()[2] == "The gate failed"


@pytest.mark.usefixtures("files")
def test_no_secret_is_in_a_file(cli, monkeypatch, server):
    key = "sk-hunter2-from-the-environment"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.answer(*[f"I saw {key}"] * 20, error(400, f"bad {key}"))
    model = server.model(options='extra={"token":"hunter2-in-the-body"}')
    for suffix in ("html", "pdf"):
        outcome = cli("run", "suite.json", "--model", model, "-o", f"out.{suffix}")
        assert Path(f"out.{suffix}").exists(), outcome.err
    for text in (Path("out.html").read_text(), text_of(Path("out.pdf").read_bytes())):
        assert "I saw [hidden]" in text
        assert "bad [hidden]" in text
        assert "hunter2" not in text


def test_a_pdf_goes_through_a_pipe_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTGAUGE_FONTS", str(tmp_path))
    command = [sys.executable, "-m", "textgauge", "explain", "-m", "rouge1", "café 猫", "café", "-f", "pdf"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert "café [U+732B]" in text_of(done.stdout)
    assert re.fullmatch(r"warning: no usable font .* 猫 \(U\+732B\)\..*\n", done.stderr.decode())
    about = PdfReader(io.BytesIO(done.stdout)).metadata
    assert (about.author, about["/Keywords"]) == (f"textgauge {tg.__version__}", "textgauge.document/1")


@pytest.mark.parametrize("command", ["score absent.txt", "ratings rank absent.csv", "run absent.yaml"])
def test_a_pdf_is_refused_before_any_work(cli, monkeypatch, command):
    with monkeypatch.context() as patched:
        patched.setattr(sys.stdout, "isatty", lambda: True)
        outcome = cli(*command.split(), "-f", "pdf")
    assert (outcome.status, outcome.out) == (2, "")
    assert "a terminal cannot show a PDF" in outcome.err
    monkeypatch.setitem(sys.modules, "typst", None)
    outcome = cli(*command.split(), "-o", "out.pdf")
    assert outcome.status == 2
    assert re.fullmatch(r'error: writing a PDF needs the "web" extra .* pip install "\.\[web\]"\n', outcome.err)


def test_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTGAUGE_FONTS", str(tmp_path))
    page, pdf = (report_file(kind, "v1.0.html", "猫", ["Text"], ["Careful."]) for kind in ("html", "pdf"))
    assert page.headers["content-disposition"].endswith("''v1.0.html")
    assert b"Careful." in page.body
    assert (pdf.media_type, "Careful." in text_of(pdf.body)) == ("application/pdf", True)
    assert "猫" in json.loads(pdf.headers["textgauge-warnings"])[0]
    with pytest.raises(tg.InputError, match="cannot be written"):
        report_file("docx", "a", "", [])


@pytest.mark.parametrize("phone", [False, True])
def test_in_a_browser_it_asks_for_nothing_and_fits(tmp_path, visit, phone):
    series = [Series(MARKUP, [Number(0.5, interval=(0, 1), mark=MARKUP)])] * 2
    charts = [kind(MARKUP, [MARKUP], series, MARKUP, notes=[MARKUP]) for kind in (Bars, Bars, Lines)]
    report = [Verdict(MARKUP, True), Heading(MARKUP), MARKUP, Highlighted(MARKUP, MARKUP * 9, [(2, 9)]), *charts]
    report += [
        Heatmap(MARKUP, [MARKUP], [MARKUP], [[1]], MARKUP, MARKUP),
        Table(MARKUP, [MARKUP], [[MARKUP]], drawn=True),
    ]
    report += [
        Table(MARKUP, ["score"] * count, [[Number(0.5, True, (0, 1))] * count], keys=["k"]) for count in (10, 26)
    ]
    (tmp_path / "a.html").write_text(write_html(MARKUP, report, [MARKUP]))
    page, asked = visit((tmp_path / "a.html").as_uri(), phone=phone, dark=phone), []
    page.on("request", lambda request: asked.append(request.url))
    page.reload()
    assert (asked, page.title(), page.locator("script, button").count()) == ([page.url], MARKUP, 0)
    assert page.locator("svg:visible").count() == 4
    assert page.locator("main").evaluate("x => getComputedStyle(x).color") == (
        "rgb(231, 234, 238)" if phone else "rgb(27, 33, 41)"
    )
    if not phone:
        page.set_viewport_size({"width": 688, "height": 900})  # A4 between its margins
        page.emulate_media(media="print")
        assert page.locator("table:last-of-type").evaluate_all("x => x.slice(1).map(t => t.offsetWidth)") == [688, 688]
