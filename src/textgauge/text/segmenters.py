"""Tokenisers that need a dictionary or a model: MeCab and SentencePiece."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, lru_cache
from hashlib import sha256

from textgauge.errors import InputError, import_extra
from textgauge.messages import with_options
from textgauge.text.offsets import Token, Traced

# MeCab silently stops reading at a NUL, and neither library takes a lone surrogate. Each is a token by itself.
_UNSAFE = re.compile("([\0\ud800-\udfff])")


class Segmenter(ABC):
    facts: dict[str, str]  # for a signature

    @abstractmethod
    def _tokens(self, text: str) -> list[str]: ...

    @abstractmethod
    def _located(self, text: str) -> list[Token]: ...

    def spaced(self, text: str) -> str:
        """The text with a space between its tokens."""
        pieces = _UNSAFE.split(text.rstrip())
        return " ".join(piece if odd % 2 else " ".join(self._tokens(piece)) for odd, piece in enumerate(pieces))

    def locate(self, traced: Traced) -> Iterator[Token]:
        done = 0
        for odd, piece in enumerate(_UNSAFE.split(traced.text.rstrip())):
            for token in [Token(piece, 0, 1)] if odd % 2 else self._located(piece):
                start = traced.origins[done + min(token.start, len(piece) - 1)].start
                end = traced.origins[done + token.end - 1].end if token.end > token.start else start
                yield from (Token(word, start, end) for word in token.text.split())
            done += len(piece)


class _Mecab(Segmenter):
    def __init__(self, library: str, dictionary: str, rule: str) -> None:
        purpose = f"tokenize={rule}"
        arguments = import_extra(dictionary, "languages", purpose).MECAB_ARGS
        self._tagger = import_extra(library, "languages", purpose).Tagger(f"{arguments} -Owakati")
        self.facts = {"mecab": f"{self._tagger.version()}-{dictionary}"}

    def _tokens(self, text: str) -> list[str]:
        spaced: str | None = self._tagger.parse(text.strip())
        if spaced is None:
            raise InputError(
                f"MeCab cannot split a text of {len(text)} characters: {self._tagger.what()}",
                fix=with_options("score it sentence by sentence, or use {tokenize=char}."),
            )
        return spaced.split()

    def _located(self, text: str) -> list[Token]:
        return Traced.of(text).locate(self._tokens(text))


class _SentencePiece(Segmenter):
    def __init__(self, model: bytes) -> None:
        self._processor = import_extra("sentencepiece", "languages", "tokenize=spm").SentencePieceProcessor()
        self._processor.LoadFromSerializedProto(model)
        self.facts = {"spm_sha256": sha256(model).hexdigest()[:12]}

    def _tokens(self, text: str) -> list[str]:
        return list(self._processor.EncodeAsPieces(text))

    def _located(self, text: str) -> list[Token]:
        # Pieces spell the normalised text, whose characters SentencePiece can trace back.
        normal, offsets = self._processor.Normalize(text, with_offsets=True)
        tokens, done, spelled = [], 0, b""
        for piece in self._tokens(text):
            if self._processor.IsByte(self._processor.PieceToId(piece)):  # <0xE3>: one byte of an unknown character
                spelled += bytes([int(piece[3:5], 16)])
                width, size = 1, len(spelled.decode(errors="ignore"))
                spelled = b"" if size else spelled
            else:
                width = size = len(piece)
            tokens.append(Token(piece, offsets[min(done, len(normal))], offsets[min(done + width, len(normal))]))
            done += size
        return tokens


@cache
def mecab(rule: str) -> Segmenter:
    """The segmenter of ja-mecab or ko-mecab, with the dictionary that sacrebleu uses."""
    return _Mecab("MeCab", "ipadic", rule) if rule == "ja-mecab" else _Mecab("mecab_ko", "mecab_ko_dic", rule)


@lru_cache(maxsize=2)
def sentence_piece(model: bytes) -> Segmenter:
    try:
        return _SentencePiece(model)
    except (RuntimeError, ValueError):
        fix = "give the .model file that SentencePiece's trainer wrote."
        raise InputError("this is not a SentencePiece model.", place="spm_model", fix=fix) from None
