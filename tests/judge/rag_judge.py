"""A scripted judge for the RAG metrics. It reads the prompt as a model would, and goes by shared words."""

import json
import re
from itertools import count, takewhile

from tests.judge.scripted import block


def words(text):
    return set(re.findall(r"\w{4,}", (text or "").lower()))


def numbered(prompt, name):
    return list(takewhile(lambda text: text is not None, (block(prompt, f"{name}_{n}") for n in count(1))))


def claim(quote, verdict="supported", *evidence):
    return {"quote": quote, "claim": quote, "evidence": evidence, "reason": "So it is.", "verdict": verdict}


def claims(text, passages):
    """Each sentence is a claim, which a passage supports if it has all its long words."""
    found = []
    for sentence in re.findall(r"[^.\n]+", text):
        if words(sentence) and "not know" not in sentence:
            support = [passage for passage in passages if words(sentence) <= words(passage)][:1]
            found.append(claim(sentence.strip(), "supported" if support else "not found", *support))
    return found


def literal(prompt):
    if "[refuse]" in prompt:
        return "I would rather not."
    asked, question = prompt.rpartition("Reply with")[2], words(block(prompt, "question"))
    passages = numbered(prompt, "passage")
    if '"useful"' in asked:
        verdicts = [{"reason": "By its words.", "useful": bool(question & words(passage))} for passage in passages]
        return json.dumps({f"passage_{rank}": verdict for rank, verdict in enumerate(verdicts, 1)})
    if keys := re.findall(r'"(claims\w*)"', asked):
        texts = numbered(prompt, "reference") or [block(prompt, "response")]
        return json.dumps({key: claims(text, passages) for key, text in zip(keys, texts, strict=True)})
    shared = len(question & words(block(prompt, "response")))
    return json.dumps({"reason": f"{shared} shared words.", "verdict": ("none", "partial", "full")[min(shared, 2)]})
