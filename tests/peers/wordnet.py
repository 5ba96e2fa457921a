"""NLTK's own WordNet reader on the files of Debian's wordnet-base, so that nothing is downloaded."""

import io
import os
import warnings
from functools import cache
from pathlib import Path

import pytest

WORDNET = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
HAS_WORDNET = (WORDNET / "data.noun").is_file()

needs_wordnet = pytest.mark.skipif(not HAS_WORDNET, reason=f"no WordNet 3.0 at {WORDNET}: install wordnet-base")


@cache
def nltk_wordnet():
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

    class DebianReader(WordNetCorpusReader):
        """Debian's package lacks the names of the lexicographers' files and the sense index. METEOR uses neither."""

        def open(self, file):
            if file == "lexnames":
                return io.StringIO("".join(f"{number} unnamed 0\n" for number in range(45)))
            return super().open(file)

        def map_wn(self, version="wordnet"):
            return None

    nltk.data.path.append(str(WORDNET))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        return DebianReader(str(WORDNET), None)
