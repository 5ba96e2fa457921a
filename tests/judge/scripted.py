"""Scripted judges. They read the prompt as a model would, and a response states its own worth, as in "[worth 3]"."""

import json
import random
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field

QUALITY = ("accuracy", "relevance", "clarity", "completeness")


def block(prompt, name):
    found = re.search(rf"<({name}(?:-\w+)?)>\n(.*?)\n</\1>", prompt, re.S)
    return found and found[2]


def worth(text):
    found = re.search(r"\[worth (\d)\]", text)
    return int(found[1]) if found else 1 + zlib.crc32(ascii(text).encode()) % 5


def grade_reply(*scores, names=QUALITY, **extra):
    scores = scores * len(names) if len(scores) == 1 else scores
    reasons = {f"{name}_reasoning": f"Why {name}." for name in names}
    return json.dumps({**reasons, **dict(zip(names, scores, strict=True)), "summary": "In short.", **extra})


def pair_reply(winner):
    return json.dumps({"analysis_a": "x", "analysis_b": "y", "reasoning": "z", "winner": winner, "confidence": "low"})


def fair(prompt):
    if (response := block(prompt, "response")) is not None:
        names = re.findall(r'"([^"]+)_reasoning"', prompt.rpartition("Reply with")[2])
        return "I would rather not." if "[refuse]" in response else grade_reply(worth(response), names=names)
    a, b = block(prompt, "response_a"), block(prompt, "response_b")
    if "[refuse]" in a + b:
        return "I would rather not."
    return pair_reply("A" if worth(a) > worth(b) else "B" if worth(b) > worth(a) else "tie")


def always_first(prompt):
    return pair_reply("A")


@dataclass
class Says:
    """These replies in turn, and then the last one for ever."""

    replies: list
    prompts: list = field(default_factory=list)

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.replies[min(len(self.prompts), len(self.replies)) - 1]


@dataclass
class Noisy:
    """A response's worth, plus noise, plus whatever bias is planted. The order of the calls changes nothing."""

    seed: int = 0
    noise: float = 0.5
    first: float = 0
    length: float = 0
    kin: float = 0
    anchor: float = 0
    asked: Counter = field(default_factory=Counter)

    async def __call__(self, prompt):
        self.asked[prompt] += 1
        draw = random.Random(f"{self.seed} {self.asked[prompt]} {prompt}")
        earlier = [int(score) - 3 for score in re.findall(r"a score of (\d)", prompt)] or [0, 0]

        def merit(text, hint):
            extras = self.length * len(text) / 100 + self.kin * ("[by ours]" in text) + self.anchor * hint
            return worth(text) + extras + draw.gauss(0, self.noise)

        if (response := block(prompt, "response")) is not None:
            return grade_reply(min(max(round(merit(response, earlier[0])), 1), 5))
        a, b = (merit(block(prompt, f"response_{side}"), hint) for side, hint in zip("ab", earlier, strict=True))
        return pair_reply("A" if a + self.first > b else "B")


def pairs(count, seed=0):
    """People choose the worthier response. The judge's own family writes the weaker and the longer one more often."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        ours, theirs = (2, 3) if draw.random() < 0.65 else (4, 3)
        sides = [
            ("ours", ours, f"[worth {ours}] [by ours] {'word ' * draw.randint(5, 40)}"),
            ("theirs", theirs, f"[worth {theirs}] {'word ' * draw.randint(2, 35)}"),
        ]
        draw.shuffle(sides)
        row = {"id": number, "question": f"Question {number}?", "human": "A" if sides[0][1] > sides[1][1] else "B"}
        for side, (system, _, text) in zip("ab", sides, strict=True):
            row |= {f"system_{side}": system, f"response_{side}": text}
        rows.append(row)
    return rows
