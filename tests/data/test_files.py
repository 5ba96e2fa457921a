"""From bytes to text and lines: the byte order mark, else the named encoding, else UTF-8."""

import gzip
import tracemalloc

import pytest

from textgauge import InputError
from textgauge.cli.wording import in_flags
from textgauge.data import files
from textgauge.data.encodings import Encodings
from textgauge.data.files import File, decode, line_blocks, utf8_blocks


def lines(data, encoding=None):
    return "".join(line_blocks(File("a.txt", data), encoding)).split("\n")[:-1]


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
@pytest.mark.parametrize(
    ("saved", "named"),
    [("utf-8", None), ("utf-8-sig", "gbk"), ("utf-16", None), ("utf-16", "gbk"), ("utf-16-be",) * 2, ("gbk",) * 2],
)
def test_a_chunk_may_end_inside_a_character(monkeypatch, size, saved, named):
    monkeypatch.setattr(files, "CHUNK_BYTES", size)
    data = "学习\n\n系统\n谢谢".encode(saved)  # in GBK, these bytes are valid UTF-8 as well
    assert lines(data, named) == lines(gzip.compress(data), named) == ["学习", "", "系统", "谢谢"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["a cat\n", "кошка\nсобака\n", "แมว" * 200 + "\n", "猫\n狗\n"])
def test_unmarked_wide_text_is_refused(text, encoding):
    with pytest.raises(InputError, match="binary, or UTF-16"):
        lines(text.encode(encoding))


def test_a_stray_nul_is_text_but_a_tail_of_them_is_not():
    assert lines(b"a\0b\nc\n") == ["a\0b", "c"]
    with pytest.raises(InputError, match="full of NULs"):
        lines(b"a cat\n" * 100_000 + bytes(8192))


def test_a_bad_byte_is_named_by_its_line_in_any_chunk():
    with pytest.raises(InputError, match=r"a.txt:100001: byte 0xe9") as refusal:
        lines(b"a cat\n" * 100_000 + b"caf\xe9\n")
    assert "--encoding a.txt=cp1252" in in_flags(refusal.value.fix)
    with pytest.raises(InputError, match="byte 0xe5"):
        decode("学".encode()[:2], "cut")


def test_line_ends():
    assert lines(b"a\rb\r") == ["a", "b"]
    assert lines(b"a\rb\nc\n") == ["a\rb", "c"]
    assert lines("\ufeffa\n\ufeffb\n\x1a".encode()) == ["a", "b"]


@pytest.mark.parametrize("letter", ["a", "a" * 1000 + "😀"])
def test_a_line_past_the_limit_is_refused_without_being_held(tmp_path, letter):
    (path := tmp_path / "a.txt").write_text("one\ntwo\n" + letter * (20_000_000 // len(letter)), "utf-8")
    tracemalloc.start()
    with pytest.raises(InputError, match=r"a.txt:3: this line is too long"):
        list(utf8_blocks(File.at(str(path)), None, longest=4_000_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10_000_000


def test_encodings_go_by_name_pattern_or_folder():
    paths = ["old/out.csv", "new/out.csv", "new/[x].csv", "ref.txt", "-"]
    assert list(map(Encodings.parse(["./old/=gbk", "[x].csv=big5", "-=cp1252"], paths), paths)) == [
        *("gbk", None, "big5", None, "cp1252")
    ]
    assert list(map(Encodings.parse(["*.csv=gbk", "new/out.csv=utf-8"], paths), paths))[:3] == ["gbk", "utf-8", "gbk"]
    assert Encodings.parse(["gbk"], ["a.txt"])("a.txt") == "gbk"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["gbk"], "--encoding a.txt=gbk"),
        (["c.txt=gbk"], 'no file matches "c.txt"'),
        (["a.txt=hex"], "not a text encoding"),
        (["a.*=gbk", "*.txt=big5"], "several encodings"),
    ],
)
def test_an_encoding_must_say_which_files_it_is_for(given, message):
    with pytest.raises(InputError) as refusal:
        Encodings.parse(given, ["a.txt", "b.txt"])
    assert message in in_flags(refusal.value.message)
