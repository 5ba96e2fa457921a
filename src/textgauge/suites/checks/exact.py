"""The output equals a text, strictly or loosely."""

import regex

from textgauge.errors import shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Trial, Verdict
from textgauge.suites.checks.json_equal import compare_json
from textgauge.suites.checks.output import OutputCheck
from textgauge.text.normal_forms import normalized

_APOSTROPHE = regex.compile(r"(?<=\p{L})['’](?=\p{L})")
# What changes a meaning stays: a number's sign and separators, and the marks of C#, 5% and R&D.
_PUNCTUATION = regex.compile(
    r"(?:(?<=\d)[.,:/](?=\d)|(?<!\w)-?\.(?=\d)|(?<!\w)-(?=\p{Sc}?\d)|(?<=\w)#|[%&@])(*SKIP)(*F)|[\p{P}`]"
)


def normalize(text: str) -> str:
    """
    >>> normalize("  **Oslo.**"), normalize("-8"), normalize("2.5!"), normalize("?")
    ('oslo', '-8', '2.5', '?')
    """
    folded = normalized("NFKC", text).casefold().replace("−", "-")
    return " ".join(_PUNCTUATION.sub(" ", _APOSTROPHE.sub("", folded)).split() or folded.split())


def composed(text: str) -> str:
    """Two spellings of an accent, or of the end of a line, are one text."""
    return normalized("NFC", text).replace("\r\n", "\n")


class Exact(OutputCheck):
    """The output equals this after trimming."""

    def canonical(self, text: str) -> str:
        return composed(text).strip()

    def check(self, trial: Trial) -> Verdict:
        wanted = self.wanted(trial.case)
        if isinstance(wanted, list | dict):
            return compare_json(self.subject(trial), wanted, self.canonical)
        equal = self.canonical(self.text(trial)) == self.canonical(as_text(wanted))
        return Verdict(equal, f"{'equals' if equal else 'differs from'} {shown(wanted)}")


class Normalized(Exact):
    """The output equals this but for letter case, punctuation and spacing."""

    def canonical(self, text: str) -> str:
        return normalize(text)
