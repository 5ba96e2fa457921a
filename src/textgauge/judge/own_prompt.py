"""A user's own prompt, and the criteria that it asks for."""

import os
import re
from dataclasses import dataclass

from textgauge.data.files import read_text
from textgauge.data.names import fold
from textgauge.errors import InputError, shown
from textgauge.models.templates import PLACEHOLDER
from textgauge.rubrics.loading import load_rubric
from textgauge.rubrics.rubric import OVERALL, Rubric

PromptSource = str | os.PathLike[str]

_GRADING, _PAIRWISE = {"response"}, {"response_a", "response_b"}
_KEY = re.compile(r'"([^"\n]+)"\s*:')
_NO_CRITERION = re.compile("confidence|summary|reason|justification|explanation|analysis|feedback|comment", re.I)
_NESTED = re.compile(r'"([^"\n]+)"\s*:\s*\{+\s*(?:"\w+"\s*:[^{}]*?)?"score"')
_BESIDE = r'"{}"\s*:\s*(?:\{{[^}}]*?"score"\s*:\s*)?"?[^\d,"\n]{{0,30}}?'
_NUMBER = r"(\d+(?:\.\d+)?)(?!\.?\d)"
_LENGTH_UNIT = r"[ -]*(?:\w+ )?(?:sentence|word|line|paragraph|bullet|character)"
# As in "1-10", "1 (poor) to 10" and "0 or 1", but not "1-2 sentences".
_RANGE = rf"(-?){_NUMBER}\s*(?:\([^()]*\)\s*)?(?:-|–|to|and|or(?= 1\b))\s*{_NUMBER}(?!{_LENGTH_UNIT})"
_IN_PROSE = re.compile(rf"\b(?:scale|score|rate|rating|grade)\b[^.\d\n]{{0,80}}?{_RANGE}", re.I)


@dataclass(frozen=True)
class OwnPrompt:
    text: str
    pairwise: bool

    @staticmethod
    def is_file(source: PromptSource) -> bool:
        return not (isinstance(source, str) and (PLACEHOLDER.search(source) or "\n" in source))

    @classmethod
    def load(cls, source: PromptSource) -> "OwnPrompt":
        """From a file, or from text that holds a placeholder or a line break."""
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"{shown(source)} is not a prompt.", place="prompt", fix="give a file, or the text.")
        if not cls.is_file(source):
            text, place = str(source), "prompt"
        else:
            place = os.fspath(source)
            text = re.sub("\r+\n?", "\n", read_text(place))
        responses = set(PLACEHOLDER.findall(text)) & (_GRADING | _PAIRWISE)
        if responses not in (_GRADING, _PAIRWISE):
            has = " and ".join(f"{{{name}}}" for name in sorted(responses)) or "no place for the response"
            fix = "put in {response} to grade, or both {response_a} and {response_b} to compare."
            raise InputError(f"this prompt has {has}.", place=place, fix=fix)
        return cls(text, responses == _PAIRWISE)

    @classmethod
    def for_task(cls, source: PromptSource | None, *, pairwise: bool) -> "OwnPrompt | None":
        """Refuses a prompt of the other kind, which would go unused."""
        own = None if source is None else cls.load(source)
        if own and own.pairwise != pairwise:
            cause = "this prompt compares two responses" if own.pairwise else "this prompt grades one response"
            fix = "to compare, put in {response_a} and {response_b}." if pairwise else "to grade, put in {response}."
            raise InputError(f"{cause}.", place=shown(str(source)).strip("'"), fix=fix)
        return own

    def rubric(self) -> Rubric | None:
        """The criteria in the JSON that the prompt asks for, each on the scale written beside it.

        Failing that, it is the one scale that the prose gives, or else 1 to 5.

        >>> OwnPrompt('{response} Reply {"tone_reasoning": "...", "tone": <0 to 10>}', False).rubric().scale
        (0, 10)
        """
        keys = list(dict.fromkeys(_KEY.findall(self.text)))
        explained = [key for key in keys if f"{key}_reasoning" in keys]
        ranged = [key for key in keys if self._scale(key) and not _NO_CRITERION.search(key)]
        for names in (_NESTED.findall(self.text), explained, ranged, [key for key in keys if key == "score"]):
            if names := [name for name in dict.fromkeys(names) if not fold(name).startswith(OVERALL)]:
                criteria = [{"name": name, "scale": self._scale(name) or self._scale_in_prose()} for name in names]
                return load_rubric({"name": "prompt", "criteria": criteria})
        return None

    def _scale(self, key: str) -> str | None:
        found = re.search(_BESIDE.format(re.escape(key)) + _RANGE, self.text)
        return _spelled(found) if found else None

    def _scale_in_prose(self) -> str | None:
        """The widest, if it holds all the others, which then describe its bands."""
        prose = re.sub(rf"{_KEY.pattern}[^,}}\n]*", ".", self.text)
        ranges = {(float(each[1] + each[2]), float(each[3])): _spelled(each) for each in _IN_PROSE.finditer(prose)}
        return ranges.get((min(low for low, _ in ranges), max(high for _, high in ranges))) if ranges else None


def _spelled(found: re.Match[str]) -> str:
    return f"{found[1]}{found[2]} to {found[3]}"
