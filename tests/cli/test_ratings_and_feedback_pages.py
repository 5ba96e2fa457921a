"""The shell examples on the pages about ratings and feedback run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["ratings", "feedback"])
def test_the_shell_examples_run(cli, monkeypatch, tmp_path, page):
    monkeypatch.delenv("TEXTGAUGE_STORE", raising=False)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text("utf-8"), re.DOTALL)
    lines = [line for line in "".join(blocks).splitlines() if "openai:NAME" not in line]  # test_loop.py has a judge
    assert lines
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            assert (program, cli(*arguments).status) == ("textgauge", int("exits with 1" in line)), line
