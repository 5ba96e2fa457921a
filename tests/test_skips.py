import os
import subprocess
import sys
from pathlib import Path

_TESTS = """
import pytest
from tests.shared import shared_path

def test_data():
    shared_path()

def test_program():
    pytest.skip("no such program")
"""


def test_no_skips_fails_every_skip_but_that_for_the_public_data(tmp_path):
    (tmp_path / "test_two.py").write_text(_TESTS)
    environment = os.environ | {"TEXTGAUGE_DATA": str(tmp_path / "none"), "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "--no-skips"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert "FAILED test_two.py::test_program" in done.stdout
    assert "1 failed, 1 skipped" in done.stdout
