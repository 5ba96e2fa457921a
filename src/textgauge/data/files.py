"""Open a file, and turn its bytes into text. Every reader starts here."""

import codecs
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any

import webencodings

from textgauge.errors import InputError, nearest, shown
from textgauge.messages import Advice, Option, Place

STANDARD_INPUT = "-"
GZIP_START = b"\x1f\x8b"
LONGEST_LINE = 128_000_000  # bytes of UTF-8
CHUNK_BYTES = 1 << 18
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class File:
    """A file that can be read again and again."""

    path: str  # as the user knows it
    content: str | bytes  # a path that holds from any folder, or else the bytes themselves

    @staticmethod
    def at(path: str) -> "File":
        """A pipe is read into memory."""
        if path != STANDARD_INPUT and Path(path).is_file():
            return File(path, str(Path(path).absolute()))
        return File(path, read_bytes(path))

    @property
    def name(self) -> str:
        return display_name(self.path)

    @property
    def suffix(self) -> str:
        return bare_name(self.path).suffix.lower()

    @cached_property
    def head(self) -> bytes:
        """Enough of its start to tell its format by."""
        return next(byte_chunks(self.content, self.name, _HEAD_BYTES), b"")

    def chunks(self) -> Iterator[bytes]:
        return byte_chunks(self.content, self.name, CHUNK_BYTES)

    def whole(self) -> bytes:
        return b"".join(self.chunks())

    def seekable(self) -> str | IO[bytes]:
        """For the formats that are read from their end."""
        if isinstance(self.content, str):
            with Path(self.content).open("rb") as file:
                if file.read(len(GZIP_START)) != GZIP_START:
                    return self.content
        return io.BytesIO(self.whole())


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def bare_name(path: str) -> PurePath:
    """The file's name without its folder or a final .gz."""
    name = PurePath(PurePath(path).name)
    return PurePath(name.stem) if name.suffix.lower() == ".gz" else name


def byte_chunks(source: str | bytes, name: str, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """The content of a path, of standard input or of bytes, unpacked if it is gzipped."""
    try:
        with ExitStack() as stack:
            file: Any = io.BytesIO(source) if isinstance(source, bytes) else _open(source, name, stack)
            start = file.read(len(GZIP_START))
            if start == GZIP_START:
                yield from _unpacked(_Rewound(start, file), name, size)
            else:
                yield from iter(partial(_Rewound(start, file).read, size), b"")
    except OSError as error:
        fix = "check the path and its permissions."
        raise InputError(f"it cannot be read: {error.strerror}.", place=name, fix=fix) from None


def _open(path: str, name: str, stack: ExitStack) -> IO[bytes]:
    try:
        return sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(Path(path).open("rb"))
    except FileNotFoundError:
        raise InputError("there is no such file.", place=name, fix=_nearby_file(Path(name))) from None
    except IsADirectoryError:
        raise InputError("this is a folder.", place=name, fix="name the files in it.") from None
    except ValueError:
        raise InputError("no file can have this name.", place=shown(name), fix="check the path.") from None


def _nearby_file(path: Path) -> str:
    try:
        guess = nearest(path.name, (other.name for other in path.parent.iterdir()))
    except OSError:
        guess = None
    return f'did you mean "{path.with_name(guess)}"?' if guess else "check the path."


@dataclass
class _Rewound:
    """A file from its start again, though it may be a pipe."""

    start: bytes
    rest: IO[bytes]

    def read(self, size: int) -> bytes:
        data, self.start = self.start[:size], self.start[size:]
        return data + self.rest.read(size - len(data))


def _unpacked(file: Any, name: str, size: int) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        yield from iter(partial(gzip.GzipFile(fileobj=file, mode="rb").read, size), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        cause = f"this gzip file is damaged or cut short ({error})."
        raise InputError(cause, place=name, fix="copy or download it again.") from None


def codec_named(name: str, place: str = Option("encoding")) -> codecs.CodecInfo:
    try:
        "a".encode(name)  # unlike a lookup, this refuses base64 and its like
    except (LookupError, ValueError):
        fix = "use a name such as utf-8, cp1252 or shift_jis."
        raise InputError(f'"{name}" is not a text encoding.', place=place, fix=fix) from None
    return codecs.lookup(name)


def _decoder(encoding: str | None) -> webencodings.IncrementalDecoder:
    """It goes by the byte order mark, else by the named encoding, else by UTF-8."""
    codec = codec_named(encoding or "utf-8")
    return webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), errors="strict")


def _decoded(chunks: Iterable[bytes], name: str, decoder: Any, *, is_whole: bool = True) -> Iterator[str]:
    line = 1
    for chunk in chain(chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=is_whole and not chunk)
        except UnicodeError as error:
            _refuse_nuls(chunk.decode("latin-1"), name)
            raise _undecodable(error, Place(name, line)) from None
        if b"\0" in chunk:
            _refuse_nuls(text, name)
        yield text
        line += chunk.count(b"\n")


def _undecodable(error: UnicodeError, start: Place) -> InputError:
    choose = Option("encoding", "cp1252", key=STANDARD_INPUT if start.source == "standard input" else start.source)
    fix = "save it as UTF-8." + Advice(" Or give its encoding: ", choose, " suits Windows in a Western language.")
    if not isinstance(error, UnicodeDecodeError):
        return InputError(f"this is not valid text ({error}).", place=start.source, fix=fix)
    line = (start.number or 1) + error.object.count(b"\n", 0, error.start)
    encoding = "here" if error.encoding == "charmap" else error.encoding.upper()
    cause = f"byte 0x{error.object[error.start]:02x} is not valid {encoding}, so the file has another encoding."
    return InputError(cause, place=Place(start.source, line), fix=fix)


def _refuse_nuls(text: str, name: str) -> None:
    """A stray NUL may be part of a model's output. Many, or one at every line end, are not."""
    nuls = text.count("\0")
    if nuls > max(len(text) // 100, 1) or 0 < text.count("\n") <= text.count("\n\0") + text.count("\0\n"):
        cause = "this file is full of NULs, so it is binary, or UTF-16 without a byte order mark."
        fix = "save it as UTF-8." + Advice(" For UTF-16, try ", Option("encoding", "utf-16-le", key=name), ".")
        raise InputError(cause, place=name, fix=fix)


def read_with_newlines(path: str, encoding: str | None = None) -> str:
    """`read_text`, with every end of a line as a newline."""
    text = read_text(path, encoding)
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def read_bytes(path: str) -> bytes:
    return b"".join(byte_chunks(path, display_name(path)))


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text, without a byte order mark. Saving a file twice can leave two."""
    return "".join(_decoded([data], name, _decoder(encoding))).lstrip("\ufeff")


def read_text(path: str, encoding: str | None = None) -> str:
    return decode(read_bytes(path), display_name(path), encoding)


def head_text(file: File, encoding: str | None) -> str:
    """The start of the text, whose last line may be cut short."""
    return "".join(_decoded([file.head], file.name, _decoder(encoding), is_whole=False)).lstrip("\ufeff")


def line_blocks(file: File, encoding: str | None, longest: int | None = LONGEST_LINE) -> Iterator[str]:
    """The text in blocks of whole lines, each ended by LF or CRLF. A bare CR ends lines only in a file without LF."""
    return (text_of(block, file, encoding) for block in utf8_blocks(file, encoding, longest))


def utf8_blocks(file: File, encoding: str | None, longest: int | None = LONGEST_LINE) -> Iterator[bytes]:
    """As `line_blocks`, for a parser that takes UTF-8 and checks it. A file in UTF-8 needs no decoding for that."""
    decoder = _decoder(encoding)
    start = "".join(_decoded([file.head], file.name, decoder, is_whole=False))
    ends_in_cr = "\n" not in start and "\r" in start.removesuffix("\r" if len(file.head) == _HEAD_BYTES else "")
    chunks = file.chunks()
    if not (decoder.encoding and decoder.encoding.name == "utf-8"):
        chunks = (text.encode(errors="surrogatepass") for text in _decoded(chunks, file.name, _decoder(encoding)))
    unfinished, count = bytearray(), 0
    for chunk in chunks:
        chunk = chunk.replace(b"\r", b"\n") if ends_in_cr else chunk
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join((unfinished, memoryview(chunk)[:end]))
            unfinished, count = bytearray(), count + 1
        unfinished += chunk[end:]
        if longest and len(unfinished) > longest:
            unfinished.clear()
            line = 1 + sum(block.count(b"\n") for block in islice(utf8_blocks(file, encoding), count))
            cause = f"this line is too long: the limit is {longest:,} bytes."
            fix = "put one example on each line. If it is a whole JSON document, end the file's name in .json."
            raise InputError(cause, place=Place(file.name, line), fix=fix)
    if last := unfinished.removesuffix(b"\x1a").removeprefix(codecs.BOM_UTF8):  # 0x1a ends a file under DOS
        yield b"%s\n" % last


def text_of(block: bytes, file: File, encoding: str | None) -> str:
    """One of a file's `utf8_blocks` as text. Files joined with `cat` have byte order marks in the middle."""
    try:
        text = block.decode()
    except UnicodeDecodeError as error:
        for _ in _decoded(file.chunks(), file.name, _decoder(encoding)):  # which knows the line
            pass
        raise _undecodable(UnicodeError(error.reason), Place(file.name)) from None
    if b"\0" in block:
        _refuse_nuls(text, file.name)
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff") if "\ufeff" in text else text
