"""What holds for every command: repeated flags, full disks, closed pipes, overwriting, and the wording of options."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from textgauge.cli import main
from textgauge.cli.files import protect, write_table
from textgauge.cli.output import Destination, Format
from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.render.blocks import Bars, Number, Series, Table

FEEDBACK = Path(__file__).parents[2] / "examples" / "feedback.csv"
SCORE = ["score", "data.csv", "-m", "exact_match"]
FAILING_GATE = ["feedback", "report", "--recent", "2026-03-04"]


@pytest.fixture(autouse=True)
def _data(cli, write):
    write("data.csv", "prediction,reference\na,a\nb,c\n")


@pytest.fixture
def _stored(cli):
    assert cli("feedback", "import", FEEDBACK).status == 0


def program(arguments, unbuffered="", **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | settings
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([sys.executable, "-m", "textgauge", *arguments], env=environment, check=False, **settings)


def commands(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))
    if not hasattr(command, "commands"):
        yield path, command


def test_every_flag_of_one_value_is_refused_twice(cli):
    tried = 0
    for path, command in commands(typer.main.get_command(main._app([]))):
        for flag in command.params:
            if flag.param_type_name == "option" and not (flag.multiple or flag.is_flag):
                assert "given 2 times" in cli(*path, f"{flag.opts[0]}=1", flag.opts[-1], "2").error, (path, flag.opts)
                tried += 1
    assert tried > 200


def test_what_may_repeat_still_may(cli):
    assert cli(*SCORE, "-m", "chrf").status == 0
    assert cli("explain", "-f", "json", "--", "-f", "-f").status == 0
    assert cli("calculate", "a", "-r", "--mode", "--mode", "best").status == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [["--version"], ["score", "--help"], ["init"], SCORE], ids=" ".join)
def test_a_full_disk_is_an_error(arguments, unbuffered):
    with Path("/dev/full").open("w") as full:
        done = program(arguments, unbuffered, stdout=full)
    assert done.returncode == 2
    assert "error: standard output: it cannot be written: No space left" in done.stderr
    assert "Exception" not in done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [["score", "--help"], [*SCORE, "-f", "json"]], ids=" ".join)
def test_a_disk_that_fills_midway_is_an_error(arguments, unbuffered):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with Path("out").open("w") as out:
        done = program(arguments, unbuffered, stdout=out, preexec_fn=limit)
    assert (done.returncode, Path("out").stat().st_size) == (2, 100)
    assert "standard output: it cannot be written" in done.stderr


def test_a_closed_standard_output_is_an_error():
    done = program(SCORE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, "standard output: it cannot be written" in done.stderr) == (2, True)


@pytest.mark.usefixtures("_stored")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["score", "--help"], 0),
        (["feedback", "sample", "-n", "1000"], 0),
        (FAILING_GATE, 1),
        ([*FAILING_GATE, "-o", "/dev/stdout"], 1),
        (["score", "absent.csv"], 2),
    ],
)
def test_a_closed_pipe_leaves_the_status_as_it_is(arguments, status, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    done = program(arguments, unbuffered, stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == status


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_overwritten_under_another_name(cli, link):
    link("data.csv", "other.csv")
    assert "would overwrite" in cli(*SCORE, "-o", "other.csv").error
    assert "would overwrite" in cli(*SCORE, "--per-example", "other.csv").error
    assert "would overwrite" in cli("feedback", "import", "data.csv", "-o", "other.csv").error
    assert not Path("textgauge.db").exists()


@pytest.mark.usefixtures("_stored")
@pytest.mark.parametrize("arguments", [SCORE, ["metrics"], ["feedback", "export"], ["ratings", "list"]], ids=" ".join)
def test_no_command_overwrites_the_store(cli, arguments):
    os.link("textgauge.db", "copy")
    for name in ("copy", "textgauge.db-wal"):
        cli(*arguments, "-o", name).error  # noqa: B018
    assert Path("copy").samefile("textgauge.db")


def test_redirected_streams_are_files_too():
    before = Path("data.csv").read_text()
    with Path("data.csv").open() as given:
        done = program(["score", "-", "--input-format", "csv", "-m", "chrf", "-o", "data.csv"], stdin=given)
    assert "would overwrite" in done.stderr
    with Path("data.csv").open("a") as out:
        assert "a file that this command reads" in program(SCORE, stdout=out).stderr
    assert Path("data.csv").read_text() == before
    with Path("out.csv").open("w") as out:
        assert "would overwrite" in program([*SCORE, "--per-example", "out.csv"], stdout=out).stderr


def test_two_new_results_are_one_file_only_where_the_disk_says_so(monkeypatch):
    if not Path("DATA.CSV").exists():
        protect((), "Out.csv", "out.csv")
        shutil.copy("data.csv", "Data.csv")
        protect(["data.csv"], "Data.csv")
    protect((), os.devnull, os.devnull)

    def ignoring_case(path):
        return path.name.lower() in [other.name.lower() for other in path.parent.iterdir()]

    monkeypatch.setattr(Path, "exists", ignoring_case)
    with pytest.raises(InputError, match="would overwrite"):
        protect((), "Out.csv", "out.csv")


@pytest.mark.parametrize("format", [format for format in Format if format not in ("pdf", "chart-pdf", "png")])
def test_options_are_flags_in_every_format(format, capsys, monkeypatch):
    monkeypatch.setattr("textgauge.cli.output._running.has_charts", True)  # whichever command ran last
    message = "add " + Option("sheet", "A") + "."
    chart = Bars("chart", ["a"], [Series("", [Number(1.0)])], notes=[message])
    report = [message, Table(message, ["why"], [[message]], [message]), chart]
    Destination(format).send(report=lambda: report, data=lambda: {"a": (message,)}, records=lambda: [{"a": message}])
    printed = capsys.readouterr().out.replace("-{}", "-")
    assert "--sheet A" in printed
    assert "sheet=" not in printed


def test_options_are_flags_in_tables_of_examples():
    write_table([{"reason": "add " + Option("sheet", "A")}], "rows.jsonl")
    assert json.loads(Path("rows.jsonl").read_text()) == {"reason": "add --sheet A"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.usefixtures("_stored")
def test_a_note_that_cannot_be_written_is_no_success():
    with Path("/dev/full").open("w") as full:
        assert program(["feedback", "sample"], stderr=full).returncode == 2
        assert program(FAILING_GATE, stderr=full).returncode == 1
