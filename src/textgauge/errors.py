"""The exceptions and the warning class, with the helpers that word them."""

import importlib
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from types import FrameType, ModuleType
from typing import ClassVar

from textgauge.messages import Message

_PACKAGE_FOLDER = str(Path(__file__).parent)

_SHORT_WORD = 4  # letters
_LONG_WORD = 10  # from this many letters, a misspelling may have two slips
_DOUBLED = re.compile(r"([^\W\d])\1")
_ENDINGS = ("s", "es", "ed", "er", "ing")


class TextgaugeError(Exception):
    """Anything that textgauge refuses or fails to do. The arguments are its attributes too.

    Args:
        cause: What went wrong.
        place: Where, such as a file and line, or an argument.
        fix: How to mend it.

    >>> print(TextgaugeError("the disk is full.", place="runs/", fix="free some space."))
    runs/: the disk is full.
      fix: free some space.
    """

    exit_status: ClassVar[int] = 2

    def __init__(self, cause: str, *, place: str | None = None, fix: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = place
        self.fix = fix

    def __str__(self) -> str:
        return str(self.message)

    @property
    def message(self) -> Message:
        """The whole text, for a front end to word."""
        place = Message(self.place, ": ") if self.place else ""
        return Message(place, self.cause, Message("\n  fix: ", self.fix) if self.fix else "")

    def reword(self, wording: Callable[[str], str]) -> None:
        self.cause = wording(self.cause)
        self.place, self.fix = wording(self.place or "") or None, wording(self.fix or "") or None


class InputError(TextgaugeError, ValueError):
    """The data, a spec or an option cannot be used as given. It is also a `ValueError`.

    Args:
        cause, place, fix: As for `TextgaugeError`.

    >>> import textgauge as tg
    >>> try:
    ...     tg.score("bleu", [], [])
    ... except tg.InputError as error:
    ...     print(error.place, "-", error.cause)
    predictions - there are no examples to score.
    """


class ExampleError(InputError):
    """One example is at fault. `column` and `index` let the command line name the file and line instead."""

    def __init__(
        self, cause: str, column: str = "", index: int = 0, *, item: int | None = None, fix: str | None = None
    ) -> None:
        place = f"{column}[{index}]" if item is None else f"{column}[{index}][{item}]"
        super().__init__(cause, place=place, fix=fix)
        self.column = column
        self.index = index
        self.item = item
        self.system = ""


class NotStreamableError(InputError):
    """This input must be read whole. `cause` says why, and `fix` what would let it stream."""


class MissingExtraError(TextgaugeError, ImportError):
    """An optional dependency is not installed."""


class ModelError(TextgaugeError):
    """A model or a service failed. A provider raises it to stop the whole run.

    Args:
        cause, place, fix: As for `TextgaugeError`.

    >>> ModelError("the key was refused.", fix="set ECHO_API_KEY.").fix
    'set ECHO_API_KEY.'
    """

    exit_status: ClassVar[int] = 3


class ScoreWarning(UserWarning):
    """A score was computed, but it may not mean what it seems to.

    >>> import textgauge as tg
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     score = tg.score("rouge1", ["", "a dog"], ["a cat", "a dog"])
    >>> caught[0].category.__name__, score.flagged
    ('ScoreWarning', {'empty_prediction': 1})
    """


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra ({error}): in textgauge\'s folder, run pip install ".[{extra}]"'
        ) from error


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is a misspelling of. A word that is merely like one has none.

    >>> [nearest(word, ["bleu", "ter", "brier"]) for word in ("blue", "BLEU4", "wer", "cider", "bleurt")]
    ['bleu', 'bleu', None, None, None]
    """
    typed = _letters(word)
    slips = {choice: _slips(typed, _letters(choice)) for choice in choices}
    close = {choice: count for choice, count in slips.items() if count is not None}
    # Of equally close ones, a choice that the word only leaves unfinished goes first.
    return min(close, key=lambda choice: (close[choice], not _letters(choice).startswith(typed)), default=None)


def _letters(word: str) -> str:
    """Without case and separators, which nobody remembers."""
    return re.sub(r"[\s_-]", "", word.casefold())


def _slips(typed: str, meant: str) -> float | None:
    """How many slips of the hand lead from one to the other, or None if they are different words."""
    if typed == meant:
        return 0
    shorter, longer = sorted((typed, meant), key=len)
    if len(shorter) < 2:
        return None
    short, long = (_DOUBLED.sub(r"\1", word) for word in (shorter, longer))
    if long == short:
        return 0.5
    if long in (stem + ending for stem in (short, short.removesuffix("e")) for ending in _ENDINGS):
        return 1
    allowed = 1 if len(shorter) < _LONG_WORD else 2
    if len(longer) - len(shorter) > allowed + 2:
        return None
    slips = min(_edits(typed, meant), _edits(short, long) + 0.5 if len(shorter) > _SHORT_WORD else math.inf)
    if slips >= allowed + 1:
        return None
    if len(shorter) > _SHORT_WORD or sorted(typed) == sorted(meant):
        return slips
    # Short names lie close together: wer and ter, mae and map, or rmse and mse are different things.
    is_other_letter = len(typed) == len(meant) and (len(typed) == 2 or (typed + meant).isalpha())
    return None if is_other_letter or typed[0] != meant[0] else slips


def _edits(first: str, second: str) -> int:
    """The edit distance, in which swapping two neighbours is one edit."""
    rows = [list(range(len(second) + 1))]
    for i, ours in enumerate(first, 1):
        row = [i]
        for j, theirs in enumerate(second, 1):
            row.append(min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (ours != theirs)))
            if i > 1 and j > 1 and ours == second[j - 2] and theirs == first[i - 2]:
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows = [rows[-1], row]
    return rows[-1][-1]


def suggest(word: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """A fix for a misspelt name: the nearest choice, then `otherwise` or else all the choices."""
    choices = list(choices)
    rest = otherwise or f"choose from {', '.join(choices)}."
    guess = nearest(word, choices)
    return f'did you mean "{guess}"? Otherwise ' + rest if guess else rest


def shown(value: object, limit: int = 60) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "line"), counted(2037, "line")
    ('1 line', '2037 lines')
    """
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def first_few(names: Iterable[str], most: int = 3) -> str:
    """
    >>> first_few("ab"), first_few("abcd")
    ('a, b', 'a, b, c, ...')
    """
    head = list(islice(names, most + 1))
    return ", ".join(head[:most]) + (", ..." if len(head) > most else "")


def warn(messages: Iterable[str]) -> None:
    """Raise each distinct message once, at the first caller outside this package."""
    for message in dict.fromkeys(messages):
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, ScoreWarning, stacklevel=level)


@contextmanager
def errors_worded(wording: Callable[[str], str]) -> Iterator[None]:
    """Within this, `wording` is applied to each part of an error."""
    try:
        yield
    except TextgaugeError as error:
        error.reword(wording)
        raise


@contextmanager
def fixes_worded(wording: Callable[[str], str]) -> Iterator[None]:
    """As `errors_worded`, for a Python function, whose errors keep their places. It also serves as a decorator."""
    try:
        yield
    except TextgaugeError as error:
        error.fix = error.fix and wording(error.fix)
        raise
