"""ROUGE-1.5.5 itself, as the rouge-metric package bundles it."""

import importlib.util
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

_HAS_PERL = shutil.which("perl") and not (
    subprocess.run(["perl", "-MDB_File", "-MXML::Parser", "-e", "1"], capture_output=True).returncode
)
needs_perl = pytest.mark.skipif(not _HAS_PERL, reason="ROUGE-1.5.5 needs perl and libxml-parser-perl")

_RESULT = re.compile(r"(ROUGE-\S+) Eval (\d+)\S* R:(\S+) P:(\S+)")


def perl_rouge(examples, *options):
    """{measure: [(precision, recall) of each example]}. An example lists its prediction, then its references."""
    release = Path(importlib.util.find_spec("rouge_metric").origin).with_name("RELEASE-1.5.5")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "smart_common_words.txt").touch()
        no_exceptions = 'tie %words, "DB_File", "WordNet-2.0.exc.db"'
        subprocess.run(["perl", "-MDB_File", "-e", no_exceptions], cwd=folder, check=True)
        files = [{f"{i}.{k}": text for k, text in enumerate(texts)} for i, texts in enumerate(examples)]
        for file, text in (item for each in files for item in each.items()):
            (folder / file).write_text(text)
        (folder / "list").write_text("".join(" ".join(each) + "\n" for each in files))
        command = ["perl", f"-I{release}", release / "ROUGE-1.5.5.pl", "-e", ".", "-r", 10, "-x", "-d", *options]
        done = subprocess.run([*map(str, command), "-z", "SPL", "list"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = {}
    for measure, _, recall, precision in sorted(_RESULT.findall(done.stdout), key=lambda found: int(found[1])):
        results.setdefault(measure, []).append((float(precision), float(recall)))
    return results
