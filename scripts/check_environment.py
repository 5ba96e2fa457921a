"""Run the tests in another environment, which is kept under build/.

Usage: check_environment.py oldest|newest|clang [ARGUMENTS FOR PYTEST]

oldest  The oldest Python, with every dependency and build tool at its lower bound in pyproject.toml.
newest  The newest release of everything, on the Python that NEWEST_PYTHON names, or else on conda-forge's newest.
clang   The kernel tests, on kernels compiled by clang++, or by the compiler that CLANG names.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PROJECT = PYPROJECT["project"]

OLDER_PEERS = {"sentence-transformers": "5.1.0"}  # the pinned release refuses the oldest transformers

# Packages, with their modules, that have no wheel for Python 3.15 yet. The tests that need them are skipped there.
WITHOUT_WHEELS = {"mecab-python3": "MeCab", "orjson": "orjson", "pot": "ot", "pystemmer": "Stemmer", "werx": "werx"}


def run(*command: object, **variables: str) -> None:
    if status := subprocess.run(list(map(str, command)), cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(status)


def lower_bounds(requirements: Sequence[str]) -> dict[str, str]:
    """Each package's name, with the oldest version that is allowed."""
    bounds = {}
    for requirement in requirements:
        if not (found := re.match(r"([\w.-]+)(?:\[.*?\])?>=([\d.]+)", requirement)):
            sys.exit(f'pyproject.toml: "{requirement}" has no lower bound.')
        bounds[found[1]] = found[2]
    return bounds


class Environment:
    def __init__(self, name: str, python: object) -> None:
        self.folder = ROOT / "build" / name
        self.python = self.folder / "venv/bin/python"
        if not self.python.exists():
            run(sys.executable, "-m", "uv", "venv", "--quiet", "--python", python, self.folder / "venv")

    def pins(self, name: str, versions: dict[str, str]) -> Path:
        path = self.folder / name
        path.write_text("".join(f"{package}=={version}\n" for package, version in versions.items()))
        return path

    def install(self, extras: str, *options: object, **variables: str) -> None:
        command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", self.python, *options]
        build = f"--config-settings-package=textgauge:build-dir={self.folder}/cmake"
        run(*command, build, "--editable", f".[{extras}]", TEXTGAUGE_REQUIRE_NATIVE="1", **variables)

    def test(self, arguments: Sequence[str], **variables: str) -> None:
        run(self.python, "-m", "pytest", *arguments, OMP_NUM_THREADS="1", TEXTGAUGE_BACKEND="native", **variables)


def oldest(arguments: Sequence[str]) -> None:
    environment = Environment("oldest", PROJECT["requires-python"].removeprefix(">="))
    extras = [extra for name, extra in PROJECT["optional-dependencies"].items() if name != "all"]
    bounds = lower_bounds([*PROJECT["dependencies"], *(requirement for extra in extras for requirement in extra)])
    build_pins = environment.pins("build-pins.txt", lower_bounds(PYPROJECT["build-system"]["requires"]))
    peer_pins = environment.pins("peer-pins.txt", OLDER_PEERS)
    options = ["--group=test-tools", f"--build-constraints={build_pins}", f"--overrides={peer_pins}"]
    environment.install("all", *options, "-c", environment.pins("pins.txt", bounds))
    environment.test(arguments)


def newest(arguments: Sequence[str]) -> None:
    environment = Environment("newest", os.environ.get("NEWEST_PYTHON") or python_from_conda_forge())
    left_out = environment.folder / "left-out.txt"
    left_out.write_text("\n".join(WITHOUT_WHEELS))
    print(f"Not installed, and so not tested: {', '.join(WITHOUT_WHEELS)}", flush=True)
    environment.install("all", "--group=test-tools", "--upgrade", f"--excludes={left_out}")
    environment.test(["-p", "tests.without", *arguments], TEXTGAUGE_TESTS_WITHOUT=" ".join(WITHOUT_WHEELS.values()))


def python_from_conda_forge() -> Path:
    folder = ROOT / "build/newest-python"
    if not folder.exists():
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba, or name a Python: make test-newest NEWEST_PYTHON=python3.15")
        run("micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", "python")
    return folder / "bin/python"


def clang(arguments: Sequence[str]) -> None:
    if not (compiler := shutil.which(os.environ.get("CLANG", "clang++"))):
        sys.exit("Install clang, or name it: make test-clang CLANG=clang++-19")
    environment = Environment("clang", sys.executable)
    environment.install("tables", "hypothesis", "pystemmer", "pytest", CXX=compiler)
    environment.test(["tests/kernels", *arguments])


if __name__ == "__main__":
    checks = {check.__name__: check for check in (oldest, newest, clang)}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    checks[sys.argv[1]](sys.argv[2:])
