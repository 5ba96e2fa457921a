"""BEIR's relevance judgments: a table of query-id, corpus-id and score. Its runs are plain JSON."""

from textgauge.data.files import File, head_text
from textgauge.data.formats.spaced import fields_of, first_lines
from textgauge.data.formats.trec import BEIR_HEADER
from textgauge.data.formats.trec import read_trec as read_trec
from textgauge.data.table import Reading


def recognises(file: File, reading: Reading) -> bool:
    return fields_of(next(first_lines(head_text(file, reading.encoding)), "")) == BEIR_HEADER
