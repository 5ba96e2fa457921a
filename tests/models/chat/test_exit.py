"""The process aborts if Python shuts down while a thread is inside torch."""

import subprocess
import sys

import pytest

PROGRAM = """
import time
from textgauge.models import background

class Model:
    def answer(self):
        return "done"

    def generate(self):
        while not background.exiting.is_set():
            time.sleep(0.01)

    def __del__(self):
        time.sleep(0.2)
        print("freed")

async def start():
    background.in_thread(lambda: time.sleep(3600))  # a user's function is not waited for
    background.in_thread(Model().METHOD, awaited_at_exit=True)

background.submit(start()).result()
"""


@pytest.mark.parametrize("method", ["answer", "generate"])
def test_a_local_model_is_stopped_and_freed_before_python_shuts_down(method):
    done = subprocess.run([sys.executable, "-c", PROGRAM.replace("METHOD", method)], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"freed", b"")
