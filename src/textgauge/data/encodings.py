"""Which of a command's files is in which encoding."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePath

from textgauge.data.files import codec_named
from textgauge.errors import InputError, counted, first_few
from textgauge.messages import Option


@dataclass(frozen=True)
class Encodings:
    """Call it with a path for that file's encoding, or for None where the user named none."""

    patterns: tuple[tuple[str, str], ...] = ()  # each with its encoding

    @staticmethod
    def parse(assignments: Iterable[str], paths: Iterable[str | os.PathLike[str]]) -> "Encodings":
        """From PATTERN=NAME, for a command that reads these files. A bare name serves if there is only one.

        >>> encodings = Encodings.parse(["*.csv=cp1252"], ["old/out.csv", "ref.txt"])
        >>> encodings("old/out.csv"), encodings("ref.txt")
        ('cp1252', None)
        """
        files, patterns = list(dict.fromkeys(os.fspath(path) for path in paths)), []
        for assignment in assignments:
            pattern, _, name = assignment.rpartition("=")
            place = Option("encoding", name, key=pattern or None)
            codec_named(name, place)
            if not pattern and len(files) > 1:
                cause = f"this reads {counted(len(files), 'file')}, and the encoding does not say which it is for."
                one, every = Option("encoding", name, key=files[0]), Option("encoding", name, key="*")
                raise InputError(cause, place=place, fix="name the file, as in " + one + "; for all, " + every + ".")
            if pattern and not any(_matches(file, pattern) for file in files):
                fix = f"name one of the files that are read: {first_few(files, 5)}."
                raise InputError(f'no file matches "{pattern}".', place=place, fix=fix)
            patterns.append((pattern or "*", name))
        encodings = Encodings(tuple(patterns))
        for file in files:
            encodings(file)
        return encodings

    def __call__(self, path: str | os.PathLike[str]) -> str | None:
        """A file's own name outranks a pattern, so that one file can be an exception."""
        file = os.fspath(path)
        matching = [(pattern, name) for pattern, name in self.patterns if _matches(file, pattern)]
        own = [name for pattern, name in matching if PurePath(pattern) == PurePath(file)]
        own = own or [name for pattern, name in matching if pattern == PurePath(file).name]
        names = own or [name for _, name in matching]
        if len({codec_named(name).name for name in names}) > 1:
            cause = f"it is given several encodings: {', '.join(names)}."
            raise InputError(cause, place=file, fix="give it one with " + Option("encoding", names[0], key=file) + ".")
        return names[0] if names else None


def _matches(file: str, pattern: str) -> bool:
    """By its path, its name, or a folder that it is in."""
    path, wanted = PurePath(file), str(PurePath(pattern))
    spellings = [str(path), path.name, os.path.abspath(file), *map(str, path.parents[:-1])]  # noqa: PTH100
    return any(spelling == wanted or fnmatch(spelling, wanted) for spelling in spellings)
