"""Install textgauge as users do, into a clean environment, and run it from outside the checkout.

Usage: check_install.py [wheel] [git] [no-compiler]. `git` installs the last commit; the others, the working tree.
The wheel is left in dist/.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import jsonschema
import yaml

ROOT = Path(__file__).resolve().parent.parent
WAYS = ("wheel", "git", "no-compiler")
METRICS = ("bleu", "chrf", "ter", "rougeL", "meteor")
PAGES = ("/", "/learn", "/datasets", "/runs", "/rate", "/feedback", "/api")
SCHEMAS = {
    "project.schema.json": "textgauge.yaml",
    "suite.schema.json": "evaluation/test_cases/generation/support.yaml",
}
OWN_TEST = """
import sys

def test_the_plugin_is_loaded_and_nothing_heavy_with_it(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("textgauge.pytest_plugin")
    assert not {"numpy", "pydantic", "yaml", "textgauge._native"} & set(sys.modules)
"""


def run(*command: object, folder: Path, **variables: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("TEXTGAUGE_", "PYTHONP"))}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def scores(python: Path, folder: Path) -> list[object]:
    files = ["careful.txt", "hasty.txt", "-r", "reference.txt", *(f"--metric={metric}" for metric in METRICS)]
    return json.loads(run(python, "-m", "textgauge", "score", *files, "--format", "json", folder=folder))["systems"]


def check_workbench(program: Path, folder: Path) -> None:
    """Every page with all that it loads, and the calculator's PDF."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [program, "serve", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address, _, token = server.stdout.readline().split()[-1].partition("/?token=")
            direct.addheaders = [("Authorization", f"Bearer {token}")]
            for page in PAGES:
                for path in re.findall(r'"(/static/[^"]+)"', direct.open(address + page).read().decode()):
                    direct.open(address + path)
            body = json.dumps({"candidates": "the cat sat", "references": "a cat sat"}).encode()
            export = f"{address}/api/calculator/export?format=pdf"
            answer = direct.open(urllib.request.Request(export, body, {"Content-Type": "application/json"}))
            assert answer.read().startswith(b"%PDF")
        finally:
            server.terminate()


def check_schemas(folder: Path) -> None:
    """The schemas that `init` wrote are the published ones, and its files follow them."""
    for schema, document in SCHEMAS.items():
        written = json.loads((folder / "evaluation" / schema).read_bytes())
        assert written == json.loads((ROOT / "docs" / schema).read_bytes()), f"docs/{schema} is not the installed one"
        jsonschema.validate(yaml.safe_load((folder / document).read_bytes()), written)


def check_pytest_plugin(python: Path, folder: Path) -> None:
    """pytest finds it by its entry point. It runs the project's cases when asked, and otherwise stays out."""
    (folder / "test_own.py").write_text(OWN_TEST)
    assert re.search(r"^1 passed in", run(python, "-m", "pytest", "--quiet", folder=folder), re.MULTILINE)
    (folder / "test_own.py").unlink()
    report = run(python, "-m", "pytest", "--textgauge", "--verbose", folder=folder)
    assert re.search(r"textgauge.yaml::.* PASSED", report), report


def check(way: str, sdist: Path, folder: Path) -> None:
    shutil.copytree(ROOT / "examples/translation", folder)
    run(sys.executable, "-m", "venv", "--without-pip", "env", folder=folder)
    python, program = folder / "env/bin/python", folder / "env/bin/textgauge"
    source, variables = sdist.as_uri(), {}
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", sdist, folder=folder)
        (ROOT / "dist").mkdir(exist_ok=True)
        source = Path(shutil.copy(next(folder.glob("*.whl")), ROOT / "dist")).as_uri()
    elif way == "git":
        source = f"git+{ROOT.as_uri()}"
    else:
        variables = {"CC": "/no/compiler", "CXX": "/no/compiler"}
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run(*pip, f"textgauge[web] @ {source}", "pytest", folder=folder, **variables)

    version = run(program, "--version", folder=folder).strip()
    assert version.endswith("(python)" if way == "no-compiler" else "(native)"), version
    assert scores(python, folder) == scores(Path(sys.executable), folder)
    run(program, "init", folder=folder)
    suite = [
        "evaluation/test_cases",
        "--prompt",
        "evaluation/prompts/v1.0.0",
        "--model",
        "python:evaluation/app.py:answer",
    ]
    run(program, "run", *suite, "-o", "run.html", folder=folder)
    check_schemas(folder)
    check_pytest_plugin(python, folder)
    check_workbench(program, folder)
    print(f"{way}: {version} passes: scores, a suite, the schemas, the pytest plug-in, the workbench", flush=True)


def main(*ways: str) -> None:
    if not set(ways) <= set(WAYS):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(sys.executable, "-m", "build", "--sdist", "--outdir", scratch, ROOT, folder=scratch)
        for way in ways or WAYS:
            check(way, next(scratch.glob("*.tar.gz")), scratch / way)


if __name__ == "__main__":
    main(*sys.argv[1:])
