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
from tests.render.commands import COMMANDS, TEXTS
from tests.render.reading import pages_of, text_of
from textgauge.render.blocks import Bars, Heading, Heatmap, Highlighted, Lines, Number, Series, Table, Verdict
from textgauge.render.html.blocks import write_html
from textgauge.web.responses import report_file

MARKUP = '</style></title><img src=x onerror="window.injected=1"><script>window.injected=1</script>'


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
    model = server.model(options='api_key_env=OPENAI_API_KEY,extra={"token":"hunter2-in-the-body"}')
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
