"""The program as a whole: its version, its help, what it loads, and how it falls back."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

import textgauge as tg
from tests.backends import BACKENDS, using
from textgauge import backend


def python(program, **settings):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, **settings)


@pytest.mark.parametrize("backend", BACKENDS)
def test_version_names_the_backend(cli, backend):
    with using(backend):
        assert cli("--version").out == f"textgauge {tg.__version__} ({backend})\n"


def test_every_command_has_help_with_examples(cli):
    overview = cli("--help").out
    commands = re.findall(r"^  (\w+)  ", overview.partition("Commands:")[2], re.MULTILINE)
    assert {"score", "compare", "explain", "metrics"} <= set(commands)
    for command in commands:
        assert f"Examples:\n    textgauge {command}" in cli(command, "--help").out
    assert cli("score", "--no-such-flag").status == 2


def test_metrics_lists_and_describes(cli):
    assert {"bleu", "chrf++", "rouge9", "rougeLsum"} <= {
        each["name"] for each in cli("metrics", "-f", "json").json["metrics"]
    }
    assert re.search(r"stem +false +true or false", cli("metrics", "rougel").out)
    assert 'did you mean "chrf"' in cli("metrics", "chrff").error


def test_without_the_native_module_the_twins_run_and_say_so():
    program = """
import sys
sys.modules["textgauge._native"] = None
import textgauge as tg
print(tg.score("rouge1", ["a b"], ["a c"]).value, tg.score("rouge1", ["a"], ["a"]).value)
"""
    done = python(program, env={name: value for name, value in os.environ.items() if name != "TEXTGAUGE_BACKEND"})
    assert (done.stdout, done.stderr.count("the Python kernels run")) == ("0.5 1.0\n", 1)


def test_scoring_needs_no_network_and_no_heavy_library(write, tmp_path):
    write("a.txt", [f"line {n} of the text" for n in range(40)])
    program = """
import sys
def refuse(event, arguments):
    assert not event.startswith("socket."), event
sys.addaudithook(refuse)
from textgauge.cli.main import run
assert run("score a.txt -r a.txt -m bleu -m chrf -m rougeLsum:stem=true,stopwords=english -o out.json".split()) == 0
print(*sorted({"scipy", "torch", "pydantic", "yaml", "openai", "anthropic", "pandas", "nltk"} & set(sys.modules)))
"""
    assert python(program, cwd=tmp_path).stdout == "\n"


def test_a_progress_bar_shows_on_a_terminal_only():
    program = """
import time
from textgauge.cli.output import progress_bar
with progress_bar("Working") as report:
    for share in (0.2, 0.4, 0.6):
        time.sleep(0.3)
        report and report(share)
"""
    assert python(program).stderr == ""
    reader, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", program], stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"Working" in os.read(reader, 65536)
    for descriptor in (reader, terminal):
        os.close(descriptor)


def test_a_missing_extra_says_how_to_install_it(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert re.fullmatch(
        r'error: .*"tables" extra.*pip install "\.\[tables\]"\n', cli("score", write("a.parquet", "x")).error
    )


def test_every_public_name_imports():
    for module in ("textgauge", "textgauge.metrics"):
        exec(f"from {module} import *", {})
    assert "RougeL" in dir(tg.metrics)
    typed = re.findall(r"^    from textgauge\S* import (\w+) as", Path(tg.__file__).read_text(), re.MULTILINE)
    assert {*typed, "__version__"} == set(tg.__all__)


def test_the_program_makes_its_settings_before_numpy_loads():
    """OpenBLAS reads its number of threads once, and collecting garbage during imports costs a tenth of a command."""
    code = "import sys, textgauge.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_small_score_loads_no_feature_that_it_does_not_use(tmp_path):
    (tmp_path / "a.txt").write_text("a b „c“ d\n", encoding="utf-8")
    arguments = ["score", str(tmp_path / "a.txt"), "-r", str(tmp_path / "a.txt"), "-m", "bleu"]
    unused = {"scoring.averages", "scoring.comparison", "stats.experiments", "core.claims", "data.conversations"}
    if backend.name() == "native":
        unused.add("regex")
    program = (
        f"import sys, textgauge.cli.main as main; main.run({arguments})\n"
        f"assert not (loaded := {{name.removeprefix('textgauge.') for name in sys.modules}} & {unused}), loaded"
    )
    assert "bleu" in subprocess.check_output([sys.executable, "-c", program], text=True)
