"""Write files so that a kill or a full disk loses nothing."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from textgauge.data.private import open_private
from textgauge.errors import InputError


def encode(text: str) -> bytes:
    r"""UTF-8. A lone surrogate is spelled \udXXX, which inside a JSON string means the same."""
    return text.encode("utf-8", "backslashreplace")


def encoded(text: str | bytes | Iterable[str]) -> Iterable[bytes]:
    return [text] if isinstance(text, bytes) else map(encode, [text] if isinstance(text, str) else text)


def check_location(path: str | Path) -> None:
    """Refuse a path at which there cannot be a file."""
    target = Path(path)
    if target.is_dir():
        raise InputError("this is a folder.", place=str(path), fix="name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f'there is no folder "{target.parent}".', place=str(path), fix="create it first.")


def check_writable(path: str | Path) -> None:
    """Write where `write_atomically` will, and leave no trace. Only a write finds a full disk or a read-only one."""
    target = Path(path)
    try:
        check_location(path)
        if target.is_fifo():  # to open and close it would tell its reader that all is said
            if not os.access(target, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        elif target.exists() and not target.is_file():
            with target.open("wb", buffering=0) as device:
                device.write(b"")
        else:
            draft = _draft_of(target.resolve())
            try:
                draft.write_bytes(b"\n")
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from None


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")


def _unwritable(path: str | Path, error: OSError) -> InputError:
    fix = "check the folder's permissions and the free space."
    return InputError(f"it cannot be written: {error.strerror}.", place=str(path), fix=fix)


def write_atomically(path: str | Path, text: str | bytes | Iterable[str], *, private: bool = False) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole. Long text comes in pieces.

    A file keeps its mode. Only its owner can read a new one that is `private`.
    """
    target = Path(path)
    pieces = encoded(text)
    try:
        if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
            with suppress(BrokenPipeError), target.open("wb") as file:  # its reader may have had enough
                file.writelines(pieces)
            return
        target = target.resolve()
        draft = _draft_of(target)
        try:
            with open(draft, "xb", opener=open_private if private or target.exists() else None) as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from None
