"""Rebuild METEOR's synonym table and its notice from WordNet 3.0, as Debian's wordnet-base installs it.

    sudo apt-get install wordnet-base
    .venv/bin/python scripts/build_wordnet_table.py

textgauge.text.wordnet describes the format.
"""

import argparse
import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from textgauge.text.wordnet import ITSELF, TABLE, VERSION

PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
HEADING = f"{TABLE} is derived from WordNet {VERSION}: it keeps only synonyms and irregular forms."


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="ascii").splitlines()


def notice(source: Path) -> list[str]:
    """Princeton's licence, which heads each data file as indented, numbered lines."""
    numbered = [line for line in read_lines(source / "data.adv") if line.startswith(" ")]
    return [HEADING, "", *(re.sub(r"^ +\d+", "", line).strip() for line in numbered)]


def synsets(path: Path) -> Iterator[list[str]]:
    for line in read_lines(path):
        if not line.startswith(" "):
            _offset, _file, _type, count, *fields = line.split()
            yield [re.sub(r"\(\w+\)$", "", lemma) for lemma in fields[: 2 * int(count, 16) : 2]]


def synonym_lines(path: Path, letter: str) -> Iterator[str]:
    synonyms: dict[str, set[str]] = defaultdict(set)
    for lemmas in synsets(path):
        # METEOR lower-cases its texts and matches single words, so no other lemma could ever match.
        matchable = {lemma for lemma in lemmas if "_" not in lemma and lemma == lemma.lower()}
        for lemma in lemmas:
            synonyms[lemma.lower()] |= matchable
    for lemma, words in synonyms.items():
        if words:
            yield " ".join([lemma, letter, *sorted(ITSELF if word == lemma else word for word in words)])


def exception_lines(path: Path, letter: str) -> Iterator[str]:
    lemmas_of = {form: lemmas for form, *lemmas in map(str.split, read_lines(path))}  # as in NLTK, the last line wins
    return (" ".join([form, letter.upper(), *lemmas]) for form, lemmas in lemmas_of.items())


def build(source: Path, target: Path) -> None:
    licence = notice(source)
    if not any(line.startswith(f"WordNet {VERSION} Copyright") for line in licence):
        raise SystemExit(f"{source} does not hold WordNet {VERSION}.")
    lines: list[str] = []
    for letter, name in PARTS_OF_SPEECH.items():
        lines += synonym_lines(source / f"data.{name}", letter)
        lines += exception_lines(source / f"{name}.exc", letter)
    table = [*(f"# {line}".strip() for line in licence), *sorted(lines), ""]
    (target / TABLE).write_bytes(gzip.compress("\n".join(table).encode("ascii"), mtime=0))
    (target / "NOTICE").write_bytes("\n".join([*licence, ""]).encode("ascii"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--target", type=Path, default=Path(__file__).parents[1] / "src/textgauge/text/wordnet")
    arguments = parser.parse_args()
    if not (arguments.source / "data.noun").is_file():
        parser.error(f"there is no WordNet in {arguments.source}. Install wordnet-base, or give --source.")
    build(arguments.source, arguments.target)
