"""Read a file's text however it was saved, and write one safely. Every reader and writer ends up here."""

import codecs
import sys
from pathlib import Path

from textgauge.errors import InputError, nearest, shown

STANDARD_INPUT = "-"

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
GZIP_START = b"\x1f\x8b"


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def read_bytes(path: str) -> bytes:
    """The content of a file or of standard input, unpacked if it is gzipped."""
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    except FileNotFoundError:
        raise InputError("there is no such file.", place=path, fix=_nearby_file(Path(path))) from None
    except IsADirectoryError:
        raise InputError("this is a folder.", place=path, fix="name the files in it.") from None
    except OSError as error:
        raise unreadable(error, path) from None
    except ValueError:
        raise InputError("no file can have this name.", place=shown(path), fix="check the path.") from None
    return _unpack(data, display_name(path)) if data.startswith(GZIP_START) else data


def _nearby_file(path: Path) -> str:
    try:
        guess = nearest(path.name, (other.name for other in path.parent.iterdir()))
    except OSError:
        guess = None
    return f'did you mean "{path.with_name(guess)}"?' if guess else "check the path."


def _unpack(data: bytes, name: str) -> bytes:
    import gzip
    import zlib

    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise damaged_gzip(error, name) from None


def unreadable(error: OSError, name: str) -> InputError:
    return InputError(f"it cannot be read: {error.strerror}.", place=name, fix="check the path and its permissions.")


def damaged_gzip(error: Exception, name: str) -> InputError:
    cause = f"this gzip file is damaged or cut short ({error})."
    return InputError(cause, place=name, fix="copy or download it again.")


def marked_encoding(data: bytes) -> str | None:
    return next((each for mark, each in _BYTE_ORDER_MARKS if data.startswith(mark)), None)


def unmarked_utf16(data: bytes) -> str | None:
    """UTF-16 without a mark gives itself away by its high bytes, which are zero for ASCII and small for alphabets."""
    sample = data[:4096]
    if len(data) % 2 or sample.count(0) < 2:
        return None
    for encoding, high, low in (("utf-16-le", sample[1::2], sample[::2]), ("utf-16-be", sample[::2], sample[1::2])):
        if high.count(0) > 2 * low.count(0):
            alphabetic = sum(byte <= 0x20 and byte != 0x0A for byte in high) >= 0.9 * len(high)
            if alphabetic or ((0, 0x0A) in zip(high, low, strict=True) and not is_utf8(data)):
                return encoding
    return None


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text, without a byte order mark. An encoding that the bytes do not show is never guessed."""
    # One --encoding serves all the files of a run, and other encodings almost never pass for UTF-8 by chance.
    if encoding and not data.isascii() and b"\0" not in data and is_utf8(data):
        encoding = "utf-8"
    encoding = marked_encoding(data) or encoding or unmarked_utf16(data) or "utf-8"
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"byte 0x{data[error.start]:02x} is not valid {encoding.upper()}, so the encoding is unknown.",
            place=f"{name}:{line}",
            fix="save it as UTF-8. Commands with --encoding can read it as it is: cp1252 is usual for Western Windows.",
        ) from None
    except (LookupError, ValueError):
        fix = "use a name such as utf-8, cp1252 or shift_jis."
        raise InputError(f'"{encoding}" is not a text encoding.', place="encoding", fix=fix) from None


def codec_named(name: str, place: str = "encoding") -> codecs.CodecInfo:
    try:
        "a".encode(name)  # unlike a lookup, this refuses base64 and its like
    except (LookupError, ValueError):
        fix = "use a name such as utf-8, cp1252 or shift_jis."
        raise InputError(f'"{name}" is not a text encoding.', place=place, fix=fix) from None
    return codecs.lookup(name)


def read_text(path: str, encoding: str | None = None) -> str:
    return decode(read_bytes(path), display_name(path), encoding)
