import gzip
import random
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

import textgauge as tg
from tests.peers.wordnet import WORDNET, needs_wordnet, nltk_wordnet
from textgauge.text import wordnet

SHIPPED = files(wordnet)


def table(folder):
    """Unpacked, because versions of zlib pack differently."""
    return gzip.decompress((folder / wordnet.TABLE).read_bytes())


@needs_wordnet
def test_the_shipped_table_equals_a_rebuild(tmp_path):
    script = Path(__file__).parents[2] / "scripts/build_wordnet_table.py"
    subprocess.run([sys.executable, script, "--source", WORDNET, "--target", tmp_path], check=True)
    assert table(tmp_path).splitlines() == table(SHIPPED).splitlines()
    assert (tmp_path / "NOTICE").read_text() == (SHIPPED / "NOTICE").read_text()


def test_princetons_notice_is_beside_the_table_and_in_it():
    notice = (SHIPPED / "NOTICE").read_text()
    assert "WordNet 3.0 Copyright 2006 by Princeton University." in notice
    assert 'PROVIDED "AS IS"' in notice
    assert table(SHIPPED).decode().startswith("".join(f"# {line}".strip() + "\n" for line in notice.splitlines()))


@needs_wordnet
def test_the_synonyms_are_nltks():
    peer, rng = nltk_wordnet(), random.Random(0)
    lemmas = rng.sample(sorted(peer.all_lemma_names()), 1500)
    irregular = rng.sample(sorted(form for forms in peer._exception_map.values() for form in forms), 500)
    endings = ["s", "es", "ed", "ing", "er", "est", "ies", "ves", "men"]
    inflected = [lemma[: rng.choice([None, -1])] + rng.choice(endings) for lemma in lemmas]
    for word in [*lemmas, *irregular, *inflected, "offer", "aurar", "involucra", "s", "ing", "=", "#", "é", "zzzz"]:
        names = {name for synset in peer.synsets(word) for name in synset.lemma_names()}
        assert set(wordnet.synonyms(word).split()) == {word} | {n for n in names if "_" not in n and n == n.lower()}


def test_a_lost_table_is_an_error_and_never_a_lower_score(monkeypatch):
    wordnet._lines.cache_clear()
    wordnet.synonyms.cache_clear()
    monkeypatch.setattr(wordnet, "TABLE", "lost.gz")
    with pytest.raises(tg.TextgaugeError, match=r"(?s)synonym table cannot be read.*stages=exact\+stem"):
        tg.score("meteor", ["the car"], ["the auto"])
    assert tg.score("meteor:stages=exact+stem", ["the car"], ["the auto"]).value == 0.25
