"""Texts as a model's token ids: the same ids under every version of transformers."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Array, Mask
from textgauge.errors import import_extra
from textgauge.models.local.batches import ONE_AT_A_TIME
from textgauge.models.local.checkpoints import Checkpoint
from textgauge.models.local.loading import load_tokenizer
from textgauge.text.characters import compiled
from textgauge.text.offsets import Token

_TEXTS_PER_CALL = 1024
_MARGIN = 1 / 8  # of a window, at each edge that cuts the text: these tokens are only context
_NO_LIMIT = 10**9  # transformers spells "unknown" as a huge length
# These share RoBERTa's tokeniser in transformers 5, but had their own in 4, which bert-score gave no leading space.
_NO_LEADING_SPACE = ("bart", "led", "longformer", "mvp", "blenderbot", "deberta")


def context_length(checkpoint: Checkpoint) -> int | None:
    """How many tokens the model takes at once, where its config says."""
    config = checkpoint.config.get("text_config") or checkpoint.config
    for key in ("max_position_embeddings", "n_positions", "max_seq_len", "n_ctx", "seq_length"):
        if isinstance(length := config.get(key), int) and length > 0:
            return length - 2 if length % 8 == 2 and config.get("pad_token_id") == 1 else length  # RoBERTa skips two
    return None


def encodable(text: str) -> str:
    """A lone surrogate is no character, and tokenisers refuse it. Its stand-in keeps every offset."""
    return text if text.isascii() else compiled("[\ud800-\udfff]").sub("\ufffd", text)


class Pieces:
    """A model's tokeniser, applied to each text as it stands and adding nothing."""

    def __init__(self, checkpoint: Checkpoint, trust_remote_code: bool) -> None:
        self.tokenizer = load_tokenizer(checkpoint, trust_remote_code=trust_remote_code)
        self.tokenizer.truncation_side = "right"

    def _call(self, texts: Sequence[str], **settings: Any) -> Any:
        settings = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False} | settings
        with ONE_AT_A_TIME:
            return self.tokenizer([encodable(text) for text in texts], **settings)

    def ids(self, texts: Sequence[str], **settings: Any) -> list[Array]:
        calls = (texts[start : start + _TEXTS_PER_CALL] for start in range(0, len(texts), _TEXTS_PER_CALL))
        return [np.array(ids, np.int32) for some in calls for ids in self._call(some, **settings)["input_ids"]]

    def spelling(self, token: int) -> str:
        """A token as people read it: " dog", where the vocabulary has "Ġdog". Part of a character stays raw."""
        piece: str = self.tokenizer.convert_ids_to_tokens(token) or f"<{token}>"
        decoded: str = self.tokenizer.convert_tokens_to_string([piece])
        return piece if not decoded or "\ufffd" in decoded else decoded

    def locate(self, text: str, **settings: Any) -> list[Token]:
        """The tokens of `ids`, with their places in `text`. One that the tokeniser adds covers nothing."""
        encoded = self._call([text], return_offsets_mapping=self.tokenizer.is_fast, **settings)
        spellings = [self.spelling(token) for token in encoded["input_ids"][0]]
        spans = encoded["offset_mapping"][0] if self.tokenizer.is_fast else _search(text, spellings)
        return [Token(spelling, start, end) for spelling, (start, end) in zip(spellings, spans, strict=True)]


def _search(text: str, spellings: list[str]) -> list[tuple[int, int]]:
    """Offsets for a tokeniser that gives none: each piece where it next stands, if it is spelled as in the text."""
    spans, end = [], 0
    for spelling in spellings:
        piece = spelling.strip().removeprefix("##")
        found = text.find(piece, end)
        start, end = (found, found + len(piece)) if found >= 0 and not text[end:found].strip() else (end, end)
        spans.append((start, end))
    return spans


class Framed(NamedTuple):
    ids: Array  # with the special tokens
    truncated: bool


class Window(NamedTuple):
    ids: Array  # with the special tokens
    kept: slice  # the tokens that take their vectors from this window


class EncoderPieces(Pieces):
    """Tokenises as bert-score did under transformers 4, with which its layers and baselines were found."""

    def __init__(self, checkpoint: Checkpoint, trust_remote_code: bool, truncate: bool) -> None:
        super().__init__(checkpoint, trust_remote_code)
        self._truncate = truncate
        tokenizer = self.tokenizer
        self.limit = int(min(tokenizer.model_max_length, context_length(checkpoint) or _NO_LIMIT, _NO_LIMIT))
        self._frame = [-1 if token is None else token for token in (tokenizer.cls_token_id, tokenizer.sep_token_id)]
        self.added = tokenizer.num_special_tokens_to_add()
        byte_level = type(tokenizer).__name__.startswith(("RobertaTokenizer", "GPT2Tokenizer"))
        self._prefix = " " if byte_level and checkpoint.config.get("model_type") not in _NO_LEADING_SPACE else ""
        if tokenizer.is_fast:
            _compose_first(tokenizer.backend_tokenizer)

    def is_frame(self, ids: Array) -> Mask:
        """Which tokens are [CLS] or [SEP], under whatever name."""
        marks: Mask = (ids == self._frame[0]) | (ids == self._frame[1])
        return marks

    def _prepared(self, text: str) -> str:
        return self._prefix + stripped if (stripped := text.strip()) else ""

    def _framing(self, spare: int = 0) -> dict[str, Any]:
        if not self._truncate:
            return {"add_special_tokens": True}
        return {"add_special_tokens": True, "truncation": True, "max_length": self.limit + spare}

    def framed(self, texts: Sequence[str]) -> list[Framed]:
        """Each text's ids between the model's special tokens. With `truncate` they are cut to the model's limit."""
        prepared = [self._prepared(text) for text in texts]
        if not self._truncate:
            return [Framed(ids, False) for ids in self.ids(prepared, **self._framing())]
        return [
            Framed(ids, False) if len(ids) <= self.limit else Framed(self.ids([text], **self._framing())[0], True)
            for text, ids in zip(prepared, self.ids(prepared, **self._framing(spare=1)), strict=True)
        ]

    @cached_property
    def _leading(self) -> int:
        """How many of the special tokens come before a text."""
        encoded = self._call(["a"], add_special_tokens=True, return_special_tokens_mask=True)
        leading: int = encoded["special_tokens_mask"][0].index(0)
        return leading

    def windows(self, ids: Array) -> list[Window]:
        """A framed text as overlapping windows that the model can take. Their kept tokens, in order, are `ids`."""
        if len(ids) <= self.limit:
            return [Window(ids, slice(None))]
        leading, width = self._leading, self.limit - self.added
        before, body, after = np.split(ids, [leading, len(ids) - self.added + leading])
        margin = int(width * _MARGIN)
        # A fixed stride from the start, so that two texts which begin alike are cut alike.
        starts = range(0, len(body) - 2 * margin, width - 2 * margin)
        return [
            Window(
                np.concatenate([before, body[start : start + width], after]),
                slice(leading + margin if start else 0, None if start == starts[-1] else leading + width - margin),
            )
            for start in starts
        ]

    def unknown_share(self, ids: Array) -> float:
        """The share of a text's tokens that the vocabulary lacks. Punctuation says too little to count as known."""
        unknown = int(np.count_nonzero(ids == self.tokenizer.unk_token_id))
        if not unknown:
            return 0.0
        own = ids[~np.isin(ids, self.tokenizer.all_special_ids)]
        tokens, counts = np.unique(own, return_counts=True)
        is_word = [any(map(str.isalnum, self.spelling(token))) for token in tokens.tolist()]
        return unknown / (unknown + int(counts[np.array(is_word, np.bool_)].sum()))

    def locate_framed(self, text: str) -> list[Token]:
        """The tokens of `framed`, with their places in `text`."""
        prepared = self._prepared(text)
        shift = len(text) - len(text.lstrip()) - len(self._prefix)
        located = []
        for token in self.locate(prepared, **self._framing()):
            covered = prepared[token.start : token.end]
            start = token.end - len(covered.lstrip() or covered)
            span = (max(start + shift, 0), token.end + shift) if covered else (0, 0)
            located.append(Token(token.text.strip() or token.text, *span))
        return located


def _compose_first(backend: Any) -> None:
    """BERT's Python tokeniser puts text in Unicode's composed form, and the fast one does not."""
    normalizers = import_extra("tokenizers", "neural", "a local model").normalizers
    if isinstance(backend.normalizer, normalizers.BertNormalizer):
        backend.normalizer = normalizers.Sequence([normalizers.NFC(), backend.normalizer])


plain_pieces = lru_cache(maxsize=4)(Pieces)
encoder_pieces = lru_cache(maxsize=4)(EncoderPieces)
