import io
import re
import subprocess
import sys

import pytest

from textgauge.compat.sacrebleu.__main__ import main

TEXTS = {
    "a.txt": ["The cat sat on the mat.", "Hello there, World", "", "他昨天去了北京。"],
    "b.txt": ["The cat is on the mat.", "Hello there world", "Yes", "他去了北京"],
    "r.txt": ["The cat sat on a mat.", "Hello there, big world", "Yes.", "他昨天到了北京。"],
}
TABBED = ["\t".join(row) for row in zip(TEXTS["r.txt"], TEXTS["b.txt"], strict=True)]


def printed(module, words, stdin=b""):
    command = [sys.executable, "-X", "utf8", "-m", module, *words.split()]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.decode()


@pytest.fixture
def call(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, lines in (TEXTS | {"two.tsv": TABBED}).items():
        write(name, lines)

    def run(words, stdin="a.txt"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / stdin).read_bytes())))
        try:
            status = main(words.split())
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return status, re.sub(r'\+textgauge[^" ]*', "", out), err

    return run


@pytest.mark.parametrize(
    "words",
    [
        "r.txt -i a.txt",
        "r.txt b.txt -i a.txt -m ter chrf bleu -w 4",
        "r.txt -i a.txt -m bleu chrf ter -b -w 3",
        "r.txt -i a.txt -m chrf bleu ter -f text --short",
        "r.txt -i a.txt -m bleu chrf -b -f text",
        "r.txt -i a.txt -l en-zh -lc -f text",
        "r.txt -i a.txt -tok intl -s floor -sv 0.2 -f text",
        "r.txt -i a.txt -m chrf -cw 2 -cc 4 --chrf-beta 1 --chrf-lowercase --chrf-whitespace",
        "r.txt -i a.txt -m ter --ter-normalized --ter-asian-support --ter-no-punct --ter-case-sensitive",
        "two.tsv -nr 2 -i a.txt -w 3",
        "r.txt -i a.txt -sl",
        "r.txt b.txt -i a.txt -sl -m chrf -b",
        "r.txt -i a.txt b.txt -m bleu chrf",
    ],
)
def test_it_prints_what_sacrebleu_prints(call, words):
    status, out, _ = call(words)
    assert (status, out) == (0, printed("sacrebleu", words + " -nc"))
    assert re.search(r"\d\.\d", out)


def test_several_systems_are_a_table(call):
    assert re.search(r"b.txt +\d+\.\d\d\n", call("r.txt -i a.txt b.txt -w 2 -f text")[1])
    assert r"\begin{tabular}" in call("r.txt -i a.txt b.txt -f latex")[1]
    assert '"system": "System 2"' in call("r.txt", "two.tsv")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-t wmt22 -l en-de -i a.txt", "-t: test sets are not downloaded"),
        ("r.txt -i a.txt b.txt --paired-bs", "textgauge compare"),
        ("r.txt -i short.txt", "short.txt: it has 1 line, but r.txt (reference 1) has 4"),
        ("r.txt -i a.txt -nr 2", "r.txt:1: this line has 1 field"),
        ("r.txt -i absent.txt", "absent.txt"),
        ("-i a.txt r.txt", "name a file of references"),
    ],
)
def test_what_it_cannot_do_is_refused(call, write, words, cause):
    write("short.txt", ["One"])
    status, out, err = call(words)
    assert (status, out) == (2, "")
    assert cause in err


def test_it_runs_as_a_module_on_standard_input(call):
    ours = printed("textgauge.compat.sacrebleu", "r.txt -b -w 4", "\r\n".join(TEXTS["a.txt"]).encode("utf-8-sig"))
    assert ours == printed("sacrebleu", "r.txt -i a.txt -b -w 4")


def test_the_functions_are_in_compat_too():
    from textgauge.compat import sacrebleu

    assert sacrebleu.compat.corpus_chrf(["a b"], [["a b"]]).score == 100
