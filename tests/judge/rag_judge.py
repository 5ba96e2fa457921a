"""A scripted judge for the RAG metrics. It reads the prompt as a model would, and goes by shared words."""

import json
import re

from tests.judge.scripted import block


def words(text):
    return set(re.findall(r"\w{4,}", (text or "").lower()))


def literal(prompt):
    if "[refuse]" in prompt:
        return "I would rather not."
    shared = len(words(block(prompt, "question")) & words(block(prompt, "response")))
    return json.dumps({"reason": f"{shared} shared words.", "verdict": ("none", "partial", "full")[min(shared, 2)]})
